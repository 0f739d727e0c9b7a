// The one door from a cache to `pagefill/devtools`. It is no public API.

export const INSPECT = Symbol.for('pagefill.inspect');

/** An item or an order in memory. `name` is an item's ID, or the name of a list, which has `params`. */
export type Held = [
  collection: string,
  name: string,
  params: string | undefined,
  at: number,
  stale: boolean,
  watched: boolean,
  stored: boolean,
];

/** What `inspect` in `src/bindings.rs` gives. */
export type Inspection = [budgets: [memory: number, disk: number], ...held: Held[]];
