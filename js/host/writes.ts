import type { PagefillError } from '../base/error.js';
import { idAt, parseExact } from '../base/json.js';
import type { NamedList, Write, WriteOutcome } from '../base/spec.js';
import { isId, itemKey, plainCopy, show } from '../base/values.js';
import { predict } from './optimistic.js';
import type { Runner } from './runner.js';
import { type Waiter, Waiting } from './waiting.js';

const keysOf = ({ collection, ids }: Write) => ids.map((id) => itemKey(collection, id));

/** The app's writes that an engine has seen begin. */
export class Writes {
  private readonly numbers = new Map<Write, number>();
  /** For each item, its writes in the order in which they were called. */
  private readonly lines = new Map<string, Set<Write>>();
  /** What starts each serial write that waits for earlier ones. */
  private readonly serial = new Map<Write, () => void>();
  private readonly onIdle: (() => void)[] = [];

  readonly waiting: Waiting;
  /** The writes that wait, and have never been sent. */
  private readonly unsent = new Set<Write>();

  constructor(
    private readonly runner: Runner,
    remark: (collection: string) => void,
  ) {
    this.waiting = new Waiting(runner, {
      begin: (spec) => (this.unsent.delete(spec), runner.job(runner.core.beginWrite(this.numbers.get(spec)!))),
      pause: (spec) => runner.core.pauseWrite(this.numbers.get(spec)!),
      remark,
    });
  }

  /** Shows a write that may have to wait, and puts it in that line. */
  wait(waiter: Waiter): void {
    const { write } = waiter;
    if (!this.runner.scope.unsent.has(waiter.cancel)) return;
    const { idField } = this.runner.shared.catalog.find(write.collection)!.options;
    const id = write.draft && idAt(write.draft.copy, idField);
    if (isId(id)) write.draft!.id = id;
    try {
      this.waiting.add(waiter, () => (this.unsent.add(write), this.show(write, true)));
    } catch (error) {
      waiter.cancel(error);
    }
  }

  private refuse(message: string, cause?: unknown): PagefillError {
    return new this.runner.shared.Error('config', message, { cause });
  }

  /** Has the engine show what a write is expected to do. Gives its number. */
  private show(spec: Write, waits = false): number {
    const { kind, name, collection, ids, matchBy, useResult, into, lists, edit, removes, draft } = spec;
    const { core } = this.runner;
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
      waits,
      keepsId: draft?.id !== undefined,
    });
    this.numbers.set(spec, number);
    if (edit ?? removes) predict(core, this.runner.shared, spec);
    return number;
  }

  /** Resolves when the app may write. */
  begin(spec: Write): Promise<void> {
    const [number, { core }] = [this.show(spec), this.runner];
    for (const key of keysOf(spec)) this.lines.set(key, (this.lines.get(key) ?? new Set<Write>()).add(spec));
    return new Promise((resolve) => {
      this.serial.set(spec, () => resolve(this.runner.job(core.beginWrite(number))));
      this.startIfDue(spec);
    });
  }

  private startIfDue(spec: Write): void {
    const start = this.serial.get(spec);
    const isFirst = (key: string) => this.lines.get(key)!.values().next().value === spec;
    if (start && (!spec.serial || keysOf(spec).every(isFirst)) && this.serial.delete(spec)) start();
  }

  /** The next writes start in the same step, so that nothing is fetched in between. */
  private leaveLines(spec: Write): void {
    this.serial.delete(spec);
    this.waiting.remove(spec);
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
    const { core } = this.runner;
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
      number === undefined
        ? core.apply(invalidations(), false)
        : core.endWrite(number, this.unsent.delete(spec) ? { isRefused: true } : this.read(spec, spec.outcome!));
    if (spec.edit ?? spec.removes) predict(core, this.runner.shared, spec);
    this.leaveLines(spec);
    await this.runner.job(job);
    if (this.numbers.delete(spec) && !this.numbers.size) this.onIdle.splice(0).forEach((resolve) => resolve());
  }

  /** Resolves when all have ended. Gives nothing if none is under way. */
  idle(): Promise<void> | undefined {
    return this.numbers.size ? new Promise((resolve) => this.onIdle.push(resolve)) : undefined;
  }
}
