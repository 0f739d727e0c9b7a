import type { PagefillError } from '../base/error.js';
import type { Id } from './sources.js';

/** What every row has. */
export interface RowBase<EntryMeta = unknown> {
  readonly id: string;
  /** For React's and Vue's `key`: the ID or, for a row that an optimistic insert has brought, its temporary one. */
  readonly key: string;
  /** Set while an optimistic insert or edit of it is under way. */
  readonly saving?: boolean;
  /** Set beside that while its write waits for the network, or for its turn. */
  readonly waiting?: boolean;
  /** What its insert threw, where that has `keepOnError`. */
  readonly saveError?: unknown;
  /** What the list says of this row, through `entryMeta`. */
  readonly meta?: EntryMeta;
}

/** A row whose item is here. `Extra` is what `include` adds. */
export type ReadyRow<T, Extra = unknown, EntryMeta = unknown> = RowBase<EntryMeta> & {
  readonly state: 'ready';
  readonly item: T;
  /** Whether this copy is old or invalidated. */
  readonly stale: boolean;
  /** Where this view first got the item from. */
  readonly source: 'memory' | 'disk' | 'network';
} & Extra;

/** One place in a view. A row that did not change keeps its identity. */
export type Row<T, Extra = unknown, EntryMeta = unknown> =
  | ReadyRow<T, Extra, EntryMeta>
  | (RowBase<EntryMeta> & { readonly state: 'pending' })
  | (RowBase<EntryMeta> & { readonly state: 'error'; readonly error: PagefillError });

/** What a view shows at one moment. */
export interface Snapshot<T, Extra = unknown, Meta = unknown, EntryMeta = unknown> {
  /** No IDs yet; some rows pending; all rows ready; or the IDs or some rows failed. */
  readonly status: 'loading' | 'filling' | 'complete' | 'error';
  /** In the list's order. */
  readonly rows: readonly Row<T, Extra, EntryMeta>[];
  /** The items of the ready rows. */
  readonly items: readonly T[];
  /** IDs that are listed but unknown to the backend. They are left out of `rows`. */
  readonly missing: readonly string[];
  /** The length of the list, if the backend gives it or its end has been seen. */
  readonly total: number | undefined;
  readonly hasNextPage: boolean;
  readonly hasPreviousPage: boolean;
  /** Whether the order or any row is stale. */
  readonly isStale: boolean;
  /** Whether a request for this view is under way or queued. */
  readonly isFetching: boolean;
  /** What failed. A failed refresh sets this, and leaves the rows and the status. */
  readonly error: PagefillError | undefined;
  /** What the list says of itself, through `meta`. */
  readonly meta?: Meta | undefined;
  /** For a list with `within`, while its base is loading: how many items that has, and is to have. */
  readonly progress?: { readonly items: number; readonly total: number | undefined } | undefined;
}

/** What a feed shows at one moment. */
export interface FeedSnapshot<T, Extra = unknown, Meta = unknown, EntryMeta = unknown> extends Snapshot<
  T,
  Extra,
  Meta,
  EntryMeta
> {
  /** How many rows have arrived on top, and wait for `showNew()`. */
  readonly newCount: number;
  readonly isFetchingNextPage: boolean;
  /** Why the next page did not come. `fetchNextPage()` tries again. */
  readonly nextPageError: PagefillError | undefined;
  readonly isFetchingPreviousPage: boolean;
  /** Why the previous page did not come. `fetchPreviousPage()` tries again. */
  readonly previousPageError: PagefillError | undefined;
}

/** What a window shows at one moment. */
export interface WindowSnapshot<T, Extra = unknown, Meta = unknown, EntryMeta = unknown> extends Snapshot<
  T,
  Extra,
  Meta,
  EntryMeta
> {
  /** The row at a position of the list; `undefined` for one that is not loaded, or missing. */
  readonly rowAt: (index: number) => Row<T, Extra, EntryMeta> | undefined;
}

/** Something to watch. Making one starts nothing. Its functions work unbound. */
export interface View<T, Extra = unknown, S = Snapshot<T, Extra>> {
  /** Calls `listener` at once and on each change. Returns the function that unsubscribes. */
  readonly subscribe: (listener: (snapshot: S) => void) => () => void;
  /** The same object until something changes. It shows memory hits before any subscription. */
  readonly getSnapshot: () => S;
  /** What a server renders: `initialData`, or `loading`. */
  readonly getServerSnapshot: () => S;
  /** Watches until nothing is in flight. It resolves even if something failed. */
  readonly settled: () => Promise<S>;
  /** Asks again for the order and the items, and resolves like `settled()`. */
  readonly refresh: () => Promise<S>;
}

/** A numbered page. */
export type PageView<T, Extra = unknown, Meta = unknown, EntryMeta = unknown> = View<
  T,
  Extra,
  Snapshot<T, Extra, Meta, EntryMeta>
>;

/** A "see more" list. */
export interface FeedView<T, Extra = unknown, Meta = unknown, EntryMeta = unknown> extends View<
  T,
  Extra,
  FeedSnapshot<T, Extra, Meta, EntryMeta>
> {
  /** Adds a page at the bottom, and resolves like `settled()`. */
  readonly fetchNextPage: () => Promise<FeedSnapshot<T, Extra, Meta, EntryMeta>>;
  /** Adds a page on top, where the feed does not reach the list's start. */
  readonly fetchPreviousPage: () => Promise<FeedSnapshot<T, Extra, Meta, EntryMeta>>;
  /** Changes the option `newRows`. */
  readonly setNewRows: (mode: 'hold' | 'show') => void;
  /** Shows the rows that have arrived on top. Across a gap, the feed starts again from them. */
  readonly showNew: () => void;
}

/** A movable range of a list, for virtual scrolling. */
export interface WindowView<T, Extra = unknown, Meta = unknown, EntryMeta = unknown> extends View<
  T,
  Extra,
  WindowSnapshot<T, Extra, Meta, EntryMeta>
> {
  /** Moves the window to `count` rows from position `start`. */
  readonly setRange: (start: number, count: number) => void;
}

/** Rows that the app already has, as from server rendering. */
export interface InitialData {
  /** Raw items, in order. */
  items: readonly unknown[];
  total?: number | undefined;
  /** The cursor after them, or `null` at the end. */
  next?: unknown;
  /** When they were fetched, in milliseconds since 1970. Now by default. */
  updatedAt?: number | undefined;
  /** What the list says of itself. */
  meta?: unknown;
  /** What it says of each of the items. */
  entryMeta?: readonly unknown[] | undefined;
}

/** What every view takes. */
export interface ViewOptions {
  /** Shown synchronously: before the wasm loads, and on a server. */
  initialData?: InitialData | undefined;
}

/** The options of a feed. */
export interface FeedOptions extends ViewOptions {
  /** Rows in a page: 20 by default. */
  size?: number | undefined;
  /** The ID of the row to open at. */
  around?: Id | undefined;
  /** The most rows to show. Those at the far end go, and can be fetched again. */
  maxRows?: number | undefined;
  /** Whether rows that come on top wait for `showNew()`, as they do by default, or show at once. */
  newRows?: 'hold' | 'show' | undefined;
}

/** The options of a numbered page. */
export interface PageOptions extends ViewOptions {
  /** Rows in a page: 20 by default. */
  size?: number | undefined;
  /** Counted from 1, which is the default. */
  page?: number | undefined;
}

/** The options of a window. */
export interface WindowOptions extends ViewOptions {
  /** The position of the first row, from 0. */
  start: number;
  count: number;
}
