import type { PagefillError } from '../base/error.js';
import { parseExact } from '../base/json.js';
import type { Edit } from '../base/rows.js';
import type { Query, WriteOutcome, WriteSpec } from '../base/spec.js';
import { isId, plainCopy, show } from '../base/values.js';
import type { Runner } from './runner.js';

/** A list that a write names. With no `query`, it means all its orders. */
interface Named {
  collection: string;
  name: string | undefined;
  query?: Query;
  at?: unknown;
}

/** An optimistic insert's item, which gets its temporary ID when it is first shown. */
export interface Draft {
  item: Record<string, unknown>;
  idField: unknown;
}

const keysOf = ({ collection, ids }: WriteSpec) => ids.map((id) => JSON.stringify(collection) + id);

/** The app's writes that an engine has seen begin. */
export class Writes {
  private readonly numbers = new Map<WriteSpec, number>();
  /** For each item, its writes in the order in which they were called. */
  private readonly lines = new Map<string, Set<WriteSpec>>();
  /** What starts each serial write that waits for earlier ones. */
  private readonly waiting = new Map<WriteSpec, () => void>();
  private onIdle: (() => void) | undefined;

  constructor(private readonly runner: Runner) {}

  private refuse(message: string, cause?: unknown): PagefillError {
    return new this.runner.shared.Error('config', message, { cause });
  }

  private named(spec: WriteSpec, option: 'lists' | 'into'): Named[] | undefined {
    const { catalog, makeQuery } = this.runner.shared;
    return spec[option]?.map((entry): Named => {
      const { list, params, at, ...rest } = (catalog.handles.has(entry) ? { list: entry } : entry) as Record<
        string,
        object
      >;
      const definition = catalog.handles.get(list!)!;
      if (Object.keys(rest).length || ![undefined, 'start', 'end'].includes(at as never))
        throw this.refuse(`${spec.kind}.${option} must hold lists of this cache, each bare or as { list, params }`);
      const query = params || option === 'into' ? makeQuery(definition.options, params, true) : undefined;
      return { collection: definition.collection, name: definition.list, query, at };
    });
  }

  /** The app's edit, which leaves the item as it is if it throws or gives nothing. */
  private guarded(edit: (item: unknown) => unknown): Edit {
    return (item, id) => {
      try {
        return edit(item) ?? item;
      } catch (cause) {
        this.runner.shared.notifier.report(this.refuse(`an optimistic edit of item ${id} threw ${show(cause)}`, cause));
        return item;
      }
    };
  }

  /** Resolves when the app may write. */
  begin(spec: WriteSpec): Promise<void> {
    const { kind, collection, ids, optimistic, matchBy, keepOnError, useResult } = spec;
    const into = this.named(spec, 'into');
    const options = { collection, ids, useResult, matchBy, into, lists: this.named(spec, 'lists') ?? into };
    const isDraft = kind === 'insert' && !!optimistic;
    if (isDraft && !into?.length) throw this.refuse('an optimistic insert needs `into`: the lists to show it in');
    if (!isDraft && (matchBy || keepOnError)) throw this.refuse('`matchBy` and `keepOnError` need `optimistic`');
    if (into?.some((list) => list.collection !== collection))
      throw this.refuse(`insert.into must hold lists of ${collection}`);
    const { idField = 'id' } = this.runner.shared.catalog.find(collection)!.options;
    const draft = isDraft && {
      optimistic: plainCopy(optimistic),
      shown: { item: { ...optimistic }, idField } satisfies Draft,
    };
    const edit = typeof optimistic === 'function' ? this.guarded(optimistic as (item: unknown) => unknown) : optimistic;
    const { core } = this.runner;
    const number = core.queueWrite({ ...options, optimistic: edit, ...draft, remove: kind === 'remove' });
    this.numbers.set(spec, number);
    for (const key of keysOf(spec)) this.lines.set(key, (this.lines.get(key) ?? new Set<WriteSpec>()).add(spec));
    return new Promise((resolve) => {
      this.waiting.set(spec, () => resolve(this.runner.job(core.beginWrite(number))));
      this.startIfDue(spec);
    });
  }

  private startIfDue(spec: WriteSpec): void {
    const start = this.waiting.get(spec);
    const isFirst = (key: string) => this.lines.get(key)!.values().next().value === spec;
    if (start && (!spec.serial || keysOf(spec).every(isFirst)) && this.waiting.delete(spec)) start();
  }

  /** The next writes start in the same step, so that nothing is fetched in between. */
  private leaveLines(spec: WriteSpec): void {
    this.waiting.delete(spec);
    const lines = keysOf(spec).map((key) => {
      const line = this.lines.get(key);
      if (line?.delete(spec) && !line.size) this.lines.delete(key);
      return line;
    });
    for (const [next] of lines.filter((line) => !!line)) if (next) this.startIfDue(next);
  }

  /** An outcome as `Core.endWrite` takes it. What cannot be read is reported, and only invalidates. */
  private read({ kind, useResult, removed, keepOnError }: WriteSpec, outcome: WriteOutcome): object {
    if ('error' in outcome) return keepOnError ? { keptError: outcome.error } : {};
    try {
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
      const { notifier } = this.runner.shared;
      if (useResult || removed)
        notifier.later(() =>
          notifier.report(this.refuse(`the result of ${kind} cannot be read: ${show(cause)}`, cause)),
        );
      return removed ? {} : { result: undefined };
    }
  }

  /** Ends a write. One that another engine began only invalidates. */
  async end(spec: WriteSpec, outcome: WriteOutcome): Promise<void> {
    const { core } = this.runner;
    const { collection, ids } = spec;
    const number = this.numbers.get(spec);
    const invalidations = () => [
      ...(this.named(spec, 'lists') ?? [{ collection } as Named]).map(({ collection, name, query }) => ({
        op: 'list-invalidate',
        collection,
        list: name,
        query,
      })),
      ...ids.map((id) => ({ op: 'invalidate', collection, id })),
    ];
    const job =
      number === undefined ? core.apply(invalidations(), false) : core.endWrite(number, this.read(spec, outcome));
    this.leaveLines(spec);
    await this.runner.job(job);
    if (this.numbers.delete(spec) && !this.numbers.size) this.onIdle?.();
  }

  /** Resolves when all have ended. Gives nothing if none is under way. */
  idle(): Promise<void> | undefined {
    return this.numbers.size ? new Promise((resolve) => (this.onIdle = resolve)) : undefined;
  }
}
