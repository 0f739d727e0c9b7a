// The one door from a cache to `pagefill/devtools`. It is no public API.

export type { Held, Inspection } from '../../build/core.js';

export const INSPECT = Symbol.for('pagefill.inspect');
