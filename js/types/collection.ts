import type { Freshness } from './freshness.js';
import type { AnyList, List, ListOptions, Params } from './list.js';
import type { HttpItemSource, Id, ItemFunction } from './sources.js';
import type { Row, View, ViewOptions } from './views.js';

/** The options of a collection. */
export interface CollectionOptions<T> extends Freshness {
  /** The source of items by ID. Optional where every list has `pages`. */
  items?: HttpItemSource | ItemFunction;
  /** The path of an item's ID: `'id'` by default. With several, the ID is the JSON text of their values. */
  idField?: string | readonly string[];
  /** A collection whose items are the same things, such as their summaries. A change of either reaches both. */
  changesWith?: Relation['from'];
  /** For each path at which an item holds a record or an array of them, their collection. */
  embeds?: Record<string, Relation['from']>;
  /** The path of a number or timestamp that grows with each edit. */
  versionField?: string;
  /** How long a matching version in an ID page keeps a copy fresh: a day by default. */
  trustVersionFor?: number;
  /** Validates or revives a raw JSON item, once per revision. If it throws, the row is an error. */
  parse?(this: void, raw: unknown): T;
  /** With no version: how long after a write to refresh once more. */
  replicaLag?: number;
}

/** A list under some params. */
export interface ListWithParams {
  list: AnyList;
  params?: object | undefined;
}

/** Finds items in the JSON of a `Response`. Its parameter may have any type. */
type ReadsJson = { find(json: unknown): unknown }['find'];

/** What every write takes. `R` is what it returns. */
export interface WriteOptions<R = unknown> {
  /**
   * Stores what the write returns, an item or an array of them, instead of refetching. A function
   * finds those in an envelope. A `Response` is read as JSON. `'merge'` is for a reply that has only some fields.
   */
  useResult?: boolean | 'merge' | ([R] extends [Response] ? ReadsJson : (result: R) => unknown);
  /** The lists to mark stale: all of the collection's by default, none with `[]`. */
  lists?: readonly (AnyList | ListWithParams)[];
  /** Keeps the write until the network is back, and sends it again after a passing failure. It may thus arrive twice. */
  whenOffline?: 'wait' | undefined;
  /** Rolls back a write that still waits. It then rejects with the signal's reason. */
  signal?: AbortSignal | undefined;
}

/** The options of `insert`. */
export interface InsertOptions<T, R = unknown> extends WriteOptions<R> {
  /** The item to show at once, as `parse` would give it. It needs no ID. */
  optimistic?: unknown extends T ? object : Partial<T>;
  /** The lists that get it: at its score, or else `at` their start or end. They are the default of `lists`. With none, rules place it. */
  into?: readonly (ListWithParams & { at?: 'start' | 'end' })[];
  /** The path of a field that the real item has too, such as an ID that the client has made up. */
  matchBy?: string;
  /** If the write fails, keeps the row with `saveError`, until `discard` or an insert that matches it. */
  keepOnError?: boolean;
}

/** Where a part or a related item comes from. */
export interface Relation<U = unknown> {
  /** Its collection. */
  from: { readonly name: string; get(id: Id): Promise<U | undefined> };
  /** The path of its ID in the item. By default, it has the item's own ID. */
  by?: string;
  /** Whether `by` finds many IDs: an array of them, or one in each element of an array, as `labels.id` does. */
  many?: boolean;
}

type RelatedRow<R> = R extends { from: Collection<infer U, infer Extra> }
  ? Row<U, Extra>
  : R extends Relation<infer U>
    ? Row<U>
    : never;

/** What `include` adds to a ready row. */
export interface Included<R> {
  /** Each relation's own row, or `undefined` if there is none. With `many`, an array of rows. */
  readonly included: {
    readonly [K in keyof R]: R[K] extends { many: true } ? readonly RelatedRow<R[K]>[] : RelatedRow<R[K]> | undefined;
  };
}

/** The items of one kind, each cached once. */
export interface Collection<T, Extra = unknown> {
  /** The name that it was defined with. */
  readonly name: string;
  /** Defines a list. Defining it again replaces its options, and keeps its data. */
  list<P extends object = Params, Meta = unknown, EntryMeta = unknown>(
    name: string,
    options: ListOptions<P, T>,
  ): List<T, P, Extra, Meta, EntryMeta>;
  /** A fresh copy, fetched if need be; `undefined` for an unknown ID. */
  get(id: Id): Promise<T | undefined>;
  /** The same for many, in the order asked. */
  getMany(ids: readonly Id[]): Promise<(T | undefined)[]>;
  /** A view of given IDs, such as a search engine's hits. */
  byIds(ids: readonly Id[], options?: ViewOptions): View<T, Extra>;
  /** A view of one item. */
  item(id: Id, options?: ViewOptions): View<T, Extra>;
  /** The same collection, whose views' ready rows also have `included`. */
  include<R extends Record<string, Relation>>(relations: R): Collection<T, Extra & Included<R>>;
  /** Stores raw items that the app already has. */
  set(items: readonly unknown[]): void;
  /** Merges raw top-level fields into the copy that is held. With none held, it invalidates. */
  patch(id: Id, fields: object): Promise<void>;
  /** Marks these items stale, or all of them, durably. What is watched is refreshed. */
  invalidate(ids?: Id | readonly Id[]): Promise<void>;
  /** Invalidates, calls `write`, and invalidates again. `optimistic` shows at once. With `serial`, it waits for earlier writes of these IDs. */
  update<R>(
    ids: Id | readonly Id[],
    write: () => PromiseLike<R> | R,
    options?: WriteOptions<R> & { optimistic?: (item: T) => T; serial?: boolean },
  ): Promise<R>;
  /** Like `update`, for a write that deletes. With `optimistic`, the rows go at once. `removed` says which really went. */
  remove<R>(
    ids: Id | readonly Id[],
    write: () => PromiseLike<R> | R,
    options?: WriteOptions<R> & { optimistic?: boolean; serial?: boolean; removed?: (result: R) => readonly Id[] },
  ): Promise<R>;
  /** Like `update`, for a write that creates. */
  insert<R>(write: () => PromiseLike<R> | R, options?: InsertOptions<T, R>): Promise<R>;
  /** Takes out the row of an insert that has failed, by its `key`. */
  discard(key: string): void;
}
