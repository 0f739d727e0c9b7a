import inlined from '../build/inlined.js';
import { makeCache } from './cache.js';
import type { Cache, CacheOptions } from './types/index.js';

export { PagefillError, type ErrorCode } from './error.js';
export type * from './types/index.js';

/** The module is in this file, as base64 of gzip, so that no bundler has to know of it. */
function inflate(): Response {
  const text = atob(inlined);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  const module = new Response(bytes).body!.pipeThrough(new DecompressionStream('gzip'));
  return new Response(module, { headers: { 'content-type': 'application/wasm' } });
}

/** Creates a cache. It can be used at once: the wasm loads behind it. */
export function createCache(options: CacheOptions): Cache {
  return makeCache(options, () => options.wasm ?? inflate());
}
