// The options that the head start understands. A view with any other is left to the engine.

const FRESHNESS = 'staleTime maxAge minRefreshInterval refetchInterval persist readAhead';
const HTTP = 'url method body headers path ok also omitsEmpty idField unwrap';

export const COLLECTION = `${FRESHNESS} items idField embeds changesWith versionField parse replicaLag trustVersionFor`;
export const LIST = `${FRESHNESS} ids pages paging scoreField order rule`;
export const ITEM_SOURCE = `${HTTP} each join maxBatch maxUrlLength concurrency missingStatus`;
export const LIST_SOURCE = `${HTTP} total next hasMore previous hasPrevious meta entryMeta keepOrigin firstPage firstCursor reversed maxLimit endStatus`;

/** Leaves the view to the engine, unless this holds. */
export function need(condition: unknown): asserts condition {
  if (!condition) throw new Error();
}

/** The same, unless `options` has only those of these `names`. A function has none. */
export const needOnly = (options: object, names: string): void =>
  need(Object.entries(options).every(([key, value]) => value === undefined || names.split(' ').includes(key)));
