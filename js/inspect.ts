// The one door from a cache to `pagefill/devtools`. It is no public API.

export const INSPECT = Symbol.for('pagefill.inspect');

/** An item or an order in memory, from `src/engine/stats.rs`. */
export interface Held {
  collection: string;
  /** An item's ID, or a list's name. */
  name: string;
  params?: string;
  at: number;
  stale: boolean;
  watched: boolean;
  stored: boolean;
}

export interface Inspection {
  held: Held[];
  maxMemoryBytes: number;
  maxDiskBytes: number;
}
