import { makeCache } from './api/cache.js';
import { refuse } from './api/check.js';
import * as client from './head-start/client/index.js';
import * as chunk from './host/index.js';
import type { Cache, CacheOptions } from './types/index.js';

export { PagefillError, type ErrorCode } from './base/error.js';
export type * from './types/index.js';

/** Creates a cache whose module, `pagefill/pagefill.wasm`, the app serves itself. */
export function createCache(options: CacheOptions & Required<Pick<CacheOptions, 'wasm'>>): Cache {
  if (!options?.wasm)
    refuse('pagefill/slim needs the option "wasm": the URL, bytes or module of pagefill/pagefill.wasm');
  return makeCache(
    options,
    () => chunk,
    () => client,
  );
}
