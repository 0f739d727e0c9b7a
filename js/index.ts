import { makeCache } from './cache.js';
import type { Cache, CacheOptions } from './types/index.js';
import { unpack } from './unpack.js';

export { PagefillError, type ErrorCode } from './error.js';
export type * from './types/index.js';

/** Creates a cache. It can be used at once: the wasm loads behind it. */
export function createCache(options: CacheOptions): Cache {
  return makeCache(options, () => options.wasm ?? unpack());
}
