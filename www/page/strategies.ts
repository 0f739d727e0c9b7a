// Three ways to show a page, each on a metered line of its own.

import { createCache } from 'pagefill';
import type { Feature, Search } from '../feature.js';
import { define } from './data.js';
import { Meter } from './network.js';

export const SIZE = 50;

export interface Place extends Search {
  page: number;
}

/** A row's name, and where it came from. A pending row is `undefined`. */
export type Shown = ({ name: string; source: string } | undefined)[];

export interface Strategy {
  name: string;
  meter: Meter;
  /** Shows the page, and resolves once it is known to be current. Each call of `show` says whether all rows are there. */
  visit(place: Place, show: (rows: Shown, isFull: boolean) => void): Promise<void>;
}

const named = (items: Feature[], source: string) => items.map(({ name }) => ({ name, source }));

/** Fetches whole pages. With a `cache`, it shows the last copy meanwhile, as TanStack Query and SWR do. */
function wholePages(name: string, cache?: Map<string, Feature[]>): Strategy {
  const meter = new Meter();
  return {
    name,
    meter,
    async visit({ sort, q, page }, show) {
      const url = `/api/pages?${new URLSearchParams({ sort, q, offset: String((page - 1) * SIZE), limit: String(SIZE) })}`;
      const held = cache?.get(url);
      show(named(held ?? [], 'memory'), !!held);
      const { items } = await meter.json<{ items: Feature[] }>(url);
      cache?.set(url, items);
      show(named(items, held ? 'memory' : 'network'), true);
    },
  };
}

function pagefill(): Strategy {
  const meter = new Meter();
  // Like the others, it starts empty and checks with the backend on every visit.
  const { all } = define(
    createCache({ name: 'compare', fetch: meter.fetch, persist: false, minRefreshInterval: 0, retry: 0 }),
    true,
  );
  return {
    name: 'pagefill',
    meter,
    async visit({ page, ...search }, show) {
      const view = all.page(search, { page, size: SIZE });
      const stop = view.subscribe(({ rows, status }) =>
        show(
          rows.map((row) => (row.state === 'ready' ? { name: row.item.name, source: row.source } : undefined)),
          status === 'complete',
        ),
      );
      await view.settled().finally(stop);
    },
  };
}

export const STRATEGIES = [wholePages('No cache'), wholePages('Page cache', new Map()), pagefill()];
