// Stands between `for-bundlers.ts` and the engine. esbuild loads up front every chunk that a file in
// use imports, even for dead code, but it drops this file whole.

export { start } from './host/inlined.js';
