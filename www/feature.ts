// What the demo's backend and its page agree on.

/** A web platform feature. `votes`, `votedAt`, `status` and `note` are the demo's own. */
export interface Feature {
  id: number;
  version: number;
  name: string;
  /** The first part of its name, such as `css`. */
  area: string;
  description: string;
  /** The day on which a browser first shipped it, if one has. */
  released: string | null;
  deprecated: boolean;
  /** For each browser, MDN's statement of its support. */
  support: Record<string, unknown>;
  docs: string | null;
  votes: number;
  /** The number of the last vote for it, among all votes. */
  votedAt: number;
  status: Status;
  note: string;
}

export const STATUSES = ['idea', 'planned', 'done'] as const;
export type Status = (typeof STATUSES)[number];

export const SORTS = ['votes', 'name', 'released'] as const;
export type Sort = (typeof SORTS)[number];

export interface Search {
  sort: Sort;
  q: string;
  /** Empty for all. */
  area: string;
  status?: Status;
  deprecated?: boolean | undefined;
}

/** A seeded generator of numbers from 0 up to 1 (Park and Miller's). */
export function seeded(seed: number): () => number {
  let state = seed * 7919;
  return () => (state = (state * 48_271) % 0x7fff_ffff) / 0x7fff_ffff;
}

/** A rank from 0 up to `count`, about as Zipf's law has it: low ones come far more often. */
export const popular = (random: () => number, count: number): number => Math.floor((count + 1) ** random()) - 1;

/** How many of a search's hits are in each area, such as `css`. */
export type Facets = Record<string, number>;

/** A hit's name in three parts: before the match, the match, and after it. */
export type Highlight = [string, string, string];
