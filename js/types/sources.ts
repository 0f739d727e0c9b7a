/** An item's ID. `7` and `"7"` are the same item. */
export type Id = string | number;

/** A bare ID, or an object with the ID and perhaps a version and a score. */
export type Entry = Id | object;

/** Says that the value at `path` is `equals` or, with no `equals`, that it is not null. */
export interface Test {
  path: string;
  equals?: unknown;
}

/** A dotted path into the body, or a response header. */
export type Locator = string | { header: string };

/** Where a reply has the records of another collection. */
export interface SideLoaded {
  /** Their collection. */
  into: { readonly name: string; get(id: Id): Promise<unknown> };
  /** The dotted path to them, from the reply's root. */
  path: string;
  /** Which of those there to take. All by default. */
  where?: Test;
  /** Whether they have all their fields, so that they answer `get` and `item` too. */
  whole?: boolean;
}

/** What every description of an HTTP request has. Strings may hold `{placeholders}`. */
export interface HttpSource<P> {
  /** The URL's template, or a function of the params that returns one. */
  url: string | ((params: P) => string);
  /** `GET` by default, or `POST` where there is a `body`. */
  method?: string;
  /** Sent as JSON. A string that is just one placeholder takes that value's type. */
  body?: unknown;
  /** Added to the cache's headers. */
  headers?: Record<string, string>;
  /** The dotted path to the rows: an array, or a map by ID. The root by default. */
  path?: string;
  /** What a good reply has, for backends that report errors with status 200. */
  ok?: Test | readonly Test[];
  /** Whether the backend leaves an empty array out, so that nothing at `path` means no rows. */
  omitsEmpty?: boolean;
  /** Overrides the collection's `idField`. */
  idField?: string | readonly string[];
  /** The records that come beside the rows. */
  also?: readonly SideLoaded[];
}

/** How to fetch items by ID over HTTP: with `{ids}` in batches, or with `{id}` one by one. */
export interface HttpItemSource extends HttpSource<Record<string, never>> {
  /** How one ID is spelt in `{ids}`: `'{id}'` by default. `{i}` is its index. */
  each?: string;
  /** What stands between two IDs in `{ids}`: `','` by default. */
  join?: string;
  /** The most IDs in one request: 100 by default. */
  maxBatch?: number;
  /** Batches are split to keep URLs within this: 2000 by default. */
  maxUrlLength?: number;
  /** The most requests under way: 6 by default. */
  concurrency?: number;
  /** The path to the item inside a row. */
  unwrap?: string;
  /** What a "not found" row has. */
  missing?: Test;
  /** Statuses that mean that none was found. With `{id}`, 404 and 410 by default. */
  missingStatus?: readonly number[];
}

/** How to fetch a list's pages over HTTP. The placeholders choose the paging. */
export interface HttpListSource<P> extends HttpSource<P> {
  /** Where the length of the list stands. `Content-Range` is understood. */
  total?: Locator;
  /** Where the next cursor or URL stands. `Link` is understood. */
  next?: Locator;
  /** The path of a flag that says whether there is a next page. It overrules `next`. */
  hasMore?: string;
  /** Where the cursor or URL of the page before stands. `Link` is understood. */
  previous?: Locator;
  /** The path of a flag that says whether there is a page before. It overrules `previous`. */
  hasPrevious?: string;
  /** The path of what the reply says of the whole list, such as facets: up to 256 KiB of JSON. */
  meta?: string;
  /** The path, in each row, of what the list says of it, such as a highlight: up to 16 KiB of JSON. */
  entryMeta?: string;
  /** Asks for a `next` URL on the origin of `url`, for a backend behind a proxy that names another. */
  keepOrigin?: boolean;
  /** The number of the first page: 1 by default. */
  firstPage?: number;
  /** The `{cursor}` of the first page, such as Solr's `'*'`. */
  firstCursor?: string | number;
  /** Whether the page before comes as a page of the reversed list. An object gives the values of `{direction}`. */
  reversed?: boolean | { next: string; previous: string };
  /** The largest page that the backend serves. */
  maxLimit?: number;
  /** Statuses that mean "past the end". On the first page, only 404 and 416 can. */
  endStatus?: readonly number[];
  /** The path to the item inside a row of a whole page. */
  unwrap?: string;
}

/** Fetches raw items, in any order. An ID that is left out is unknown to the backend. */
export type ItemFunction = (
  ids: Id[],
  context: { signal: AbortSignal },
) => PromiseLike<readonly unknown[] | Response> | readonly unknown[] | Response;

/** What a list's function is asked for. */
export interface PageRequest<P> {
  params: P;
  offset: number;
  limit: number;
  /** The `next` of the page before, as it was returned; `undefined` for the first page. */
  cursor: unknown;
  /** The last ID of the page before. */
  lastId: Id | undefined;
  /** The last score of the page before. */
  lastScore: string | number | undefined;
  /** For a feed that opens in the middle: the ID to give the rows around. */
  aroundId?: Id;
  /** For the page before: the `previous` of the page after it, as it was returned. */
  previousCursor?: unknown;
  /** For the page before: the first ID of the page after it. */
  firstId?: Id;
  /** For the page before: the first score of the page after it. */
  firstScore?: string | number;
  /** For a bucketed list: the bucket's name, such as `2026-01`. */
  bucket?: string;
  /** When the bucket starts, in ISO 8601. */
  bucketStart?: string;
  /** When the next bucket starts, in ISO 8601. */
  bucketEnd?: string;
  signal: AbortSignal;
}

/** What a page may say beside its rows. */
export interface PageExtent {
  /** The length of the whole list. */
  total?: number | null | undefined;
  /** The next page's cursor, or `null` at the end. */
  next?: unknown;
  /** The cursor of the page before, or `null` at the start. */
  previous?: unknown;
  /** What there is to say of the whole list, such as facets. */
  meta?: unknown;
  /** What there is to say of each row, in the rows' order. */
  entryMeta?: readonly unknown[] | undefined;
}

type Answer<Rows, Key extends string> = Rows | (Record<Key, Rows> & PageExtent) | Response;

/** Fetches a page of entries. */
export type IdFunction<P> = (
  request: PageRequest<P>,
) => PromiseLike<Answer<readonly Entry[], 'ids'>> | Answer<readonly Entry[], 'ids'>;

/** Fetches a page of raw items. */
export type PageFunction<P> = (
  request: PageRequest<P>,
) => PromiseLike<Answer<readonly unknown[], 'items'>> | Answer<readonly unknown[], 'items'>;
