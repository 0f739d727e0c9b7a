// Three ways to show a page, each on a metered line of its own.

import { createCache } from 'pagefill';
import type { Feature } from '../feature.js';
import { type Place, searchOf } from './address.js';
import { define } from './data.js';
import { Meter } from './network.js';

export const SIZE = 50;

export interface Shown {
  /** Each row's name, and where it came from. A pending row is `undefined`. */
  rows: ({ name: string; source: string } | undefined)[];
  isFull: boolean;
  error?: unknown;
}

export interface Strategy {
  name: string;
  meter: Meter;
  /** Shows the page, and goes on doing so until `signal` aborts. */
  visit(place: Place, signal: AbortSignal, show: (shown: Shown) => void): void;
}

const named = (items: Feature[], source: string) => items.map(({ name }) => ({ name, source }));

const urlOf = ({ sort, q, area, page }: Place) =>
  `/api/pages?${new URLSearchParams({ sort, q: q.trim(), area, offset: String((page - 1) * SIZE), limit: String(SIZE) })}`;

/**
 * Fetches whole pages. With a `cache`, it shows the last copy meanwhile, as TanStack Query and SWR do, and
 * then fetches the next page.
 */
function wholePages(name: string, cache?: Map<string, Feature[]>): Strategy {
  const meter = new Meter();
  const underWay = new Map<string, Promise<Feature[]>>();
  function load(url: string): Promise<Feature[]> {
    const request = () =>
      meter
        .json<{ items: Feature[] }>(url)
        .then(({ items }) => (cache?.set(url, items), items))
        .finally(() => underWay.delete(url));
    return underWay.get(url) ?? underWay.set(url, request()).get(url)!;
  }
  function visit(place: Place, signal: AbortSignal, show: (shown: Shown) => void) {
    const [held, next] = [cache?.get(urlOf(place)), urlOf({ ...place, page: place.page + 1 })];
    const meanwhile = { rows: named(held ?? [], 'memory'), isFull: !!held };
    show(meanwhile);
    load(urlOf(place)).then(
      (items) => {
        show({ rows: named(items, held ? 'memory' : 'network'), isFull: true });
        if (cache && !cache.has(next) && items.length === SIZE && !signal.aborted) load(next).catch(() => {});
      },
      (error: unknown) => show({ ...meanwhile, error }),
    );
  }
  return { name, meter, visit };
}

const meter = new Meter();
// Like the others, it starts empty and checks with the backend on every visit.
const cache = createCache({
  name: 'compare',
  fetch: meter.fetch,
  persist: false,
  minRefreshInterval: 0,
  retry: 0,
  readAhead: 1,
});
const { all } = define(cache, true);

export const follow = () => cache.follow({ url: '/api/changes?of=features' });

const pagefill: Strategy = {
  name: 'pagefill',
  meter,
  visit(place, signal, show) {
    const stop = all.page(searchOf(place), { page: place.page, size: SIZE }).subscribe(({ rows, status, error }) =>
      show({
        rows: rows.map((row) => (row.state === 'ready' ? { name: row.item.name, source: row.source } : undefined)),
        isFull: status === 'complete',
        error,
      }),
    );
    signal.addEventListener('abort', stop);
  },
};

export const STRATEGIES = [wholePages('No cache'), wholePages('Page cache', new Map()), pagefill];
