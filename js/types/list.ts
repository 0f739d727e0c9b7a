import type { Freshness } from './freshness.js';
import type { Rule } from './rule.js';
import type { Entry, HttpListSource, Id, IdFunction, PageFunction } from './sources.js';
import type { FeedOptions, FeedView, PageOptions, PageView, View, WindowOptions, WindowView } from './views.js';

/** A list's params: JSON values or dates. The order of the keys does not matter. */
export type Params = Record<string, unknown>;

/** The params of a bucketed list. */
export interface TimeRange {
  /** Inclusive: a date or ISO 8601. */
  from: Date | string;
  /** Exclusive; now by default. */
  to?: Date | string | undefined;
}

/** Any list, whatever its items and params. */
export interface AnyList {
  /** The name that it was defined with. */
  readonly name: string;
  invalidate(): Promise<void>;
}

/** The options of a list. `staleTime` is 0 by default, whatever the collection's is. */
export interface ListOptions<P, T = unknown> extends Freshness {
  /** The source of ID pages. */
  ids?: HttpListSource<P> | IdFunction<P>;
  /** The source of whole pages: alone, or beside `ids` to load a cold page in one round trip. */
  pages?: HttpListSource<P> | PageFunction<P>;
  /** The source of the list's items that have changed after `{since}`, a value of `versionField`. It refreshes a base. */
  since?: HttpListSource<P> | PageFunction<P & { since: string | number }>;
  /** Makes this list a filter and sort, by its `rule`, of another that is kept whole: its base. */
  within?: { list: AnyList; params?: (params: P) => object };
  /** How function sources are paged: `'offset'` by default. */
  paging?: 'offset' | 'cursor' | 'all';
  /** The path of an entry's score: a number or a time. */
  scoreField?: string;
  /** Which way the scores run: `'desc'` by default. */
  order?: 'asc' | 'desc';
  /** Caches each span of the UTC calendar alone. Scores are times; params are a {@link TimeRange}. */
  bucket?: 'hour' | 'day' | 'month' | 'year';
  /** How long a bucket that has ended stays fresh: a day by default. */
  bucketStaleTime?: number;
  /** What the backend filters and sorts by under these params, or `null` where that cannot be said. */
  rule?: (params: P) => Rule<T> | null;
  /** Makes this list one merge by score of `list`, under each set of params that `over` gives. */
  merge?: { list: AnyList; over: (params: P) => PromiseLike<readonly object[]> | readonly object[] };
}

/** How far pre-warming or `ids` has got. */
export interface Progress {
  pages: number;
  items: number;
  /** The length of the list, if it is known. */
  total: number | undefined;
}

/** The options of `iterate`. */
export interface IterateOptions {
  /** Rows in a request: 100 by default. */
  size?: number;
  /** Gives no order from before the call. */
  fresh?: boolean;
  /** Cancels it, with the signal's reason. */
  signal?: AbortSignal;
}

/** The options of `ids`. */
export interface IdsOptions extends IterateOptions {
  /** Called after each page. */
  onProgress?: (progress: Progress) => void;
}

/** The options of pre-warming. */
export interface PrefetchOptions {
  /** How many pages to warm: 1 by default. */
  pages?: number | 'all';
  /** The page to start at, from 1. It then loads as a view of that page would, not behind the screen. */
  startPage?: number;
  /** Rows in a page: 20 by default. */
  size?: number;
  /** Cancels it. The promise then rejects with the signal's reason. */
  signal?: AbortSignal;
  /** Called after each page. */
  onProgress?: (progress: Progress) => void;
}

/** The orders of a collection's items: one for each set of params. The metas are what its source says beside IDs. */
export interface List<T, P = Params, Extra = unknown, Meta = unknown, EntryMeta = unknown> extends AnyList {
  /** A numbered page. On a cursor list, page N walks the IDs before it. */
  page(params?: P, options?: PageOptions): PageView<T, Extra, Meta, EntryMeta>;
  /** A "see more" list. Its depth outlives the view. */
  feed(params?: P, options?: FeedOptions): FeedView<T, Extra, Meta, EntryMeta>;
  /** A range that can be moved, for virtual scrolling. */
  window(params: P | undefined, options: WindowOptions): WindowView<T, Extra, Meta, EntryMeta>;
  /** A view of the list's `total`, with no rows. */
  count(params?: P): View<never>;
  /** Resolves to all the list's IDs, and fetches no item. */
  ids(params?: P, options?: IdsOptions): Promise<string[]>;
  /** Gives every item once, a page at a time. */
  iterate(params?: P, options?: IterateOptions): AsyncGenerator<T[], void, undefined>;
  /** Warms the first pages, behind visible work. */
  prefetch(params?: P, options?: PrefetchOptions): Promise<void>;
  /** Pushes an entry into a cached list: by score, else on top. `reveal` skips `showNew()`. */
  add(params: P | undefined, entry: Entry, options?: { reveal?: boolean }): Promise<void>;
  /** Takes an ID out of a cached list. */
  delete(params: P | undefined, id: Id): Promise<void>;
  /** Marks stale every order whose params include these. Items stay. */
  invalidate(params?: Partial<P>): Promise<void>;
}
