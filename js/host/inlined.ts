// The engine's chunk. It holds the module as text, so that no bundler has to know of wasm.

import { gzipBase64 } from '../../build/inlined.js';
import { start as startWith } from './index.js';

export { Host, migrate, reads } from './index.js';

function inflate(): Promise<ArrayBuffer> {
  const text = atob(gzipBase64);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return new Response(new Response(bytes).body!.pipeThrough(new DecompressionStream('gzip'))).arrayBuffer();
}

export const start: typeof startWith = async (wasm) => startWith(wasm ?? (await inflate()));
