// The default entry under the export condition `production`, which `vite build` sets.
//
// Before version 8, Vite refuses to split the code of a worker, and no condition tells a worker from
// a page. So Vite is given the engine as a file to copy, which it does in both. It knows
// `import.meta.env` as it builds, and drops the other branch. Any other bundler takes that one.

import { makeCache } from './api/cache.js';
import { importChunk, importUrl } from './api/import-chunk.js';
import type { Cache, CacheOptions } from './types/index.js';

export { PagefillError } from './base/error.js';

declare global {
  interface ImportMeta {
    env?: { SSR?: boolean };
  }
}

const importEngine = () =>
  import.meta.env?.SSR === false
    ? importUrl(new URL('./engine.js', import.meta.url).href)
    : import('./host/inlined.js');

export function createCache(options: CacheOptions): Cache {
  return makeCache(options, () => importChunk(importEngine));
}
