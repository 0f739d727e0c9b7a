import type { PagefillError } from '../base/error.js';
import { isPending, Rows } from '../base/rows.js';
import type { Spec } from '../base/spec.js';
import type { Preview } from '../head-start/client/preview.js';
import type { InitialData, Snapshot } from '../types/index.js';
import type { Includes } from './include.js';
import { initialRows, mayShow } from './initial.js';
import type { Owner } from './runtime.js';
import { makeSnapshot } from './snapshot.js';

type AnySnapshot = Snapshot<unknown>;

/** What a view shows: the engine's rows or, until those have caught up, the head start's or its `initialData`. */
export class Display {
  #snapshot: AnySnapshot | undefined;
  #rows = new Rows();
  #preview: Preview | undefined;
  /** The epoch that the rows are from. */
  #epoch: object | undefined;
  #initial: [Rows, AnySnapshot] | undefined;
  /** The same with the writes that no engine has seen. */
  #edited: [Rows, AnySnapshot] | undefined;
  #failedInitial: AnySnapshot | undefined;
  readonly #owner;
  readonly #view;
  readonly #data;
  readonly #includes;

  constructor(owner: Owner, view: { spec: Spec }, data: InitialData | undefined, includes: Includes | undefined) {
    this.#owner = owner;
    this.#view = view;
    this.#data = data;
    this.#includes = includes;
  }

  /** The engine's rows. It forgets what was shown in another scope, or before a `clear()`. Closing forgets nothing. */
  get rows(): Rows {
    const { session, closing } = this.#owner.runtime;
    if (this.#epoch === session?.epoch || closing) return this.#rows;
    this.#epoch = session?.epoch;
    this.#snapshot = this.#preview = undefined;
    return (this.#rows = new Rows());
  }

  /** The error that shows in the place of rows. */
  get failure(): PagefillError | undefined {
    return this.rows && this.#snapshot?.status === 'error' ? this.#snapshot.error : undefined;
  }

  /** The rows that show now. */
  get shown(): Rows {
    const { rows } = this;
    return this.#preview?.rows ?? rows;
  }

  /** The head start's rows, for as long as they show. */
  get preview(): Preview | undefined {
    return this.rows && this.#preview;
  }

  set preview(next: Preview) {
    if (this.preview) next.rows.succeed(this.#preview!.rows);
    this.#preview = next;
  }

  serverSnapshot(): AnySnapshot {
    if (!this.#initial) {
      const { definition } = this.#owner;
      const rows = this.#data ? initialRows(this.#data, this.#view.spec, definition) : new Rows();
      rows.make(definition.options.parse);
      this.#initial = [rows, makeSnapshot(rows, this.#view.spec, undefined, this.#includes?.withIncluded)];
    }
    return this.#initial[1];
  }

  /** Lays the writes that no engine has seen over its `initialData`. */
  showEarlyWrites(): void {
    const [data, owner, view, includes] = [this.#data, this.#owner, this.#view, this.#includes];
    const client = owner.runtime.session?.headStart?.client;
    if (!data || !client) return;
    const [rows, [earlier, last]] = [initialRows(data, view.spec, owner.definition), this.#edited ?? this.#initial!];
    if (!client.showWrites(rows, view.spec)) return;
    rows.succeed(earlier);
    rows.make(owner.definition.options.parse);
    this.#edited = [rows, makeSnapshot(rows, view.spec, last, includes?.withIncluded)];
  }

  /** The snapshot of `initialData`, for as long as `rows` have nothing better. */
  #initialSnapshot(rows: Rows, isWatched: boolean): AnySnapshot | undefined {
    const [initialRows, snapshot] = this.#edited ?? this.#initial!;
    const { error } = rows;
    const hasMore = rows.status.listed && (isWatched || !rows.slots.some(isPending));
    if (!hasMore && !error) return snapshot;
    if (!hasMore && !rows.slots.length && ![403, 404, 410].includes(error!.status!)) {
      if (this.#failedInitial?.error !== error || this.#failedInitial!.rows !== snapshot.rows)
        this.#failedInitial = { ...snapshot, isStale: true, error };
      return this.#failedInitial;
    }
    return void rows.succeed(initialRows);
  }

  /** The snapshot of the rows as they are. `onRefusal` hears of the IDs whose items `parse` has refused. */
  update(isWatched: boolean, hasEngine: boolean, onRefusal: (ids: string[]) => void): AnySnapshot {
    const [data, includes, owner] = [this.#data, this.#includes, this.#owner];
    const { parse } = owner.definition.options;
    if (this.#preview && ((hasEngine && !isWatched) || this.#preview.givesWayTo(this.#rows))) {
      this.#rows.succeed(this.#preview.rows);
      this.#preview = undefined;
    }
    const rows = this.shown;
    const hasInitial = data && mayShow(data, owner.runtime);
    const initial =
      !this.#snapshot &&
      (hasInitial ? this.#initialSnapshot(rows, isWatched) : !data && !rows.changes && this.serverSnapshot());
    if (initial) return initial;
    const hasChanged = rows.changes > 0 || !this.#snapshot;
    const refused = hasChanged || includes ? rows.make(parse) : [];
    if (refused.length && hasEngine) {
      onRefusal(refused);
      rows.make(parse);
    }
    if (includes?.update(rows, hasChanged) || hasChanged) {
      const last = this.#snapshot ?? (data && !hasInitial ? undefined : this.#initial?.[1]);
      this.#snapshot = makeSnapshot(rows, this.#view.spec, last, includes?.withIncluded, includes?.isFetching());
    }
    return this.#snapshot!;
  }
}
