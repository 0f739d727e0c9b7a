// The default entry for a bundler that sets the export condition `module` but not `browser`.
//
// That is Rollup as it comes, which refuses a dynamic import where it is to write one file, and any
// build for a server, where nothing is downloaded. So the engine is imported with the rest.

import { makeCache } from './api/cache.js';
import * as chunk from './host/inlined.js';
import type { Cache, CacheOptions } from './types/index.js';

export { PagefillError } from './base/error.js';

export function createCache(options: CacheOptions): Cache {
  return makeCache(options, () => chunk);
}
