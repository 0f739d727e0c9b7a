// Which options the head start understands. A view with any other is left to the engine.

import type { CollectionOptions, HttpItemSource, HttpListSource, ListOptions, Params } from '../types/index.js';

type Freshness = 'staleTime' | 'maxAge' | 'minRefreshInterval' | 'refetchInterval' | 'persist' | 'readAhead';
type Http = 'url' | 'method' | 'body' | 'headers' | 'path' | 'ok' | 'also' | 'omitsEmpty' | 'idField' | 'unwrap';
type OfCollection = 'items' | 'embeds' | 'changesWith' | 'versionField' | 'parse' | 'replicaLag' | 'trustVersionFor';
type OfList = 'ids' | 'pages' | 'paging' | 'scoreField' | 'order' | 'rule' | 'within' | 'since';
type OfItemSource = 'each' | 'join' | 'maxBatch' | 'maxUrlLength' | 'concurrency' | 'missingStatus';
type OfEdges = 'total' | 'next' | 'hasMore' | 'previous' | 'hasPrevious' | 'firstPage' | 'firstCursor' | 'endStatus';
type OfListSource = OfEdges | 'meta' | 'entryMeta' | 'keepOrigin' | 'reversed' | 'maxLimit';
type Understood = Freshness | Http | OfCollection | OfList | OfItemSource | OfListSource;

type Option = keyof (CollectionOptions<unknown> & ListOptions<Params> & HttpItemSource & HttpListSource<Params>);

/** A new option does not compile until it is here or above. */
const FOR_THE_ENGINE: Record<Exclude<Option, Understood>, 1> = { merge: 1, bucket: 1, bucketStaleTime: 1, missing: 1 };

/** Leaves the view to the engine, unless this holds. */
export function need(condition: unknown): asserts condition {
  if (!condition) throw new Error();
}

/** The same, unless it understands all of `options`. */
export const needUnderstood = (options: object): void =>
  need(Object.entries(options).every(([key, value]) => value === undefined || !(key in FOR_THE_ENGINE)));
