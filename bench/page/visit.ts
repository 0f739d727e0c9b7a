// A first visit that is more than a plain first page. The URL's query names it.

import { type Item, verify } from '../peers/peer.js';

/** With `POST` a list's source has a body, and with `facets` a meta. `within` has a base beside it. */
type Source = 'POST' | 'facets' | 'within';

export interface Visitor {
  /** Resolves to a full page, from 0. */
  open(page: number, source?: Source): Promise<readonly Item[]> | readonly Item[];
  /** Saves an item, with an optimistic edit. */
  save(write: () => Promise<unknown>): Promise<unknown>;
}

const PAUSE = 300;

export function enter(visitor: Visitor) {
  const open = async (page: number, source?: Source) => {
    const items = await visitor.open(page, source);
    const end = performance.now();
    return (verify(items, page), end);
  };
  const sinceStart = async (end: Promise<number>) => (await end) - performance.getEntriesByName('start')[0]!.startTime;
  const afterFirstPage = async (act: () => Promise<number>) => {
    await open(0).then(() => new Promise((resolve) => setTimeout(resolve, PAUSE)));
    const began = performance.now();
    return (await act()) - began;
  };
  const visits = {
    plain: () => sinceStart(open(0)),
    within: () => sinceStart(open(0, 'within')),
    link: () => sinceStart(open(6)),
    post: () => sinceStart(open(0, 'POST')),
    facets: () => sinceStart(open(0, 'facets')),
    next: () => afterFirstPage(() => open(1)),
    save: () =>
      afterFirstPage(() => visitor.save(() => fetch('/save', { method: 'POST' })).then(() => performance.now())),
  };
  Object.assign(window, { waited: visits[location.search.slice(1) as keyof typeof visits]() });
}
