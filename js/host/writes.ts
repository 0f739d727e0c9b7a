import type { PagefillError } from '../base/error.js';
import { parseExact } from '../base/json.js';
import type { NamedList, Write, WriteOutcome } from '../base/spec.js';
import { isId, plainCopy, show } from '../base/values.js';
import { predict } from './optimistic.js';
import type { Runner } from './runner.js';

const keysOf = ({ collection, ids }: Write) => ids.map((id) => JSON.stringify(collection) + id);

/** The app's writes that an engine has seen begin. */
export class Writes {
  private readonly numbers = new Map<Write, number>();
  /** For each item, its writes in the order in which they were called. */
  private readonly lines = new Map<string, Set<Write>>();
  /** What starts each serial write that waits for earlier ones. */
  private readonly waiting = new Map<Write, () => void>();
  private readonly onIdle: (() => void)[] = [];

  constructor(private readonly runner: Runner) {}

  private refuse(message: string, cause?: unknown): PagefillError {
    return new this.runner.shared.Error('config', message, { cause });
  }

  /** Resolves when the app may write. */
  begin(spec: Write): Promise<void> {
    const { kind, name, collection, ids, matchBy, useResult, into, lists, edit, removes, draft } = spec;
    const { core, holdover } = this.runner;
    holdover.end();
    const shown = { optimistic: edit ?? removes ?? draft?.copy, shown: draft?.item, key: draft?.key };
    const number = core.queueWrite({
      name,
      collection,
      ids,
      useResult,
      matchBy,
      into,
      lists,
      ...shown,
      remove: kind === 'remove',
    });
    this.numbers.set(spec, number);
    predict(core, this.runner.shared, spec);
    for (const key of keysOf(spec)) this.lines.set(key, (this.lines.get(key) ?? new Set<Write>()).add(spec));
    return new Promise((resolve) => {
      this.waiting.set(spec, () => resolve(this.runner.job(core.beginWrite(number))));
      this.startIfDue(spec);
    });
  }

  private startIfDue(spec: Write): void {
    const start = this.waiting.get(spec);
    const isFirst = (key: string) => this.lines.get(key)!.values().next().value === spec;
    if (start && (!spec.serial || keysOf(spec).every(isFirst)) && this.waiting.delete(spec)) start();
  }

  /** The next writes start in the same step, so that nothing is fetched in between. */
  private leaveLines(spec: Write): void {
    this.waiting.delete(spec);
    const lines = keysOf(spec).map((key) => {
      const line = this.lines.get(key);
      if (line?.delete(spec) && !line.size) this.lines.delete(key);
      return line;
    });
    for (const [next] of lines.filter((line) => !!line)) if (next) this.startIfDue(next);
  }

  /** An outcome as `Core.endWrite` takes it. What cannot be read is reported, and only invalidates. */
  private read({ kind, useResult, removed, keepOnError }: Write, outcome: WriteOutcome): object {
    try {
      if ('error' in outcome) {
        const isRefused = [400, 403, 422].includes((outcome.error as { status?: number } | undefined)?.status ?? 0);
        return { isRefused, ...(keepOnError && { keptError: outcome.error }) };
      }
      const { text } = outcome;
      const reply = text ? parseExact(text) : outcome.result;
      // A reply with no body, as to status 204, has no items.
      const result = text === '' ? [] : plainCopy(typeof useResult === 'function' ? useResult(reply) : reply);
      const ids = removed && plainCopy<unknown>(removed(outcome.result));
      if (removed && !(Array.isArray(ids) && ids.every(isId)))
        throw new TypeError(`\`removed\` must return an array of IDs; got ${show(ids)}`);
      return {
        result,
        ids,
        usage: text === '' ? 'ignore' : useResult === 'merge' ? 'merge' : useResult ? 'store' : 'ignore',
      };
    } catch (cause) {
      if ('error' in outcome) return {};
      const { notifier } = this.runner.shared;
      if (useResult || removed)
        notifier.later(() =>
          notifier.report(this.refuse(`the result of ${kind} cannot be read: ${show(cause)}`, cause)),
        );
      return removed ? {} : { result: undefined };
    }
  }

  /** Ends a write. One that another engine began only invalidates. */
  async end(spec: Write): Promise<void> {
    const { core, holdover } = this.runner;
    holdover.end();
    const { collection, ids } = spec;
    const number = this.numbers.get(spec);
    const invalidations = () => [
      ...(spec.lists ?? [{ collection } as NamedList]).map(({ collection, name, query }) => ({
        op: 'list-invalidate',
        collection,
        list: name,
        query,
      })),
      ...ids.map((id) => ({ op: 'invalidate', collection, id })),
    ];
    const job =
      number === undefined ? core.apply(invalidations(), false) : core.endWrite(number, this.read(spec, spec.outcome!));
    predict(core, this.runner.shared, spec);
    this.leaveLines(spec);
    await this.runner.job(job);
    if (this.numbers.delete(spec) && !this.numbers.size) this.onIdle.splice(0).forEach((resolve) => resolve());
  }

  /** Resolves when all have ended. Gives nothing if none is under way. */
  idle(): Promise<void> | undefined {
    return this.numbers.size ? new Promise((resolve) => this.onIdle.push(resolve)) : undefined;
  }
}
