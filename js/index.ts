import { makeCache } from './api/cache.js';
import { importChunk } from './api/import-chunk.js';
import type { Cache, CacheOptions } from './types/index.js';

export { PagefillError, type ErrorCode } from './base/error.js';
export type * from './types/index.js';

/** Creates a cache. It can be used at once: the engine loads behind it. */
export function createCache(options: CacheOptions): Cache {
  return makeCache(
    options,
    () => importChunk(() => import('./host/inlined.js')),
    () => import('./head-start/client/index.js'),
  );
}
