// What `for-bundlers.ts` is to `index.ts`, for `production.ts`.

import { start } from './engine-export.js';
import { createCache as create } from './production.js';

export { PagefillError } from './production.js';
export const createCache = create;

// Before version 8, Vite builds with Rollup, and it is to leave the engine out.
if (import.meta.env?.SSR !== false) {
  try {
    if (false) void start;
  } catch {
    // Nothing has run.
  }
}
