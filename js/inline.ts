// The entry for builds that must be one file. It has no `import()`, so the engine is in the app's bundle.

import { makeCache } from './api/cache.js';
import * as client from './head-start/client/index.js';
import * as chunk from './host/inlined.js';
import type { Cache, CacheOptions } from './types/index.js';

export { PagefillError, type ErrorCode } from './base/error.js';
export type * from './types/index.js';

/** Creates a cache, whose engine has come with the app. */
export function createCache(options: CacheOptions): Cache {
  return makeCache(
    options,
    () => chunk,
    () => client,
  );
}
