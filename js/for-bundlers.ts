// The default entry under the export condition `module`, which bundlers set.
//
// Rollup refuses a dynamic import where it is to write one file, unless that module is in the file
// anyway, and no condition tells Rollup from esbuild. But only Rollup keeps dead code that is inside
// a `try`. So there the engine is bundled with the app, and everywhere else it stays a chunk.

import { start } from './engine-export.js';
import { createCache as create } from './index.js';

export { PagefillError } from './index.js';
// A binding of its own, since bundlers skip a file that only re-exports.
export const createCache = create;

try {
  if (false) void start;
} catch {
  // Nothing has run.
}
