// A person pages, sorts and filters. Each contestant takes the same steps in turn, over its own copy of the data.

import { QueryClient, QueryObserver } from '@tanstack/query-core';
import { createCache, type ListOptions } from 'pagefill';
import { seeded } from '../../www/feature.js';
import { first, type Item, itemOf } from '../peers/peer.js';
import { expect, range } from './scaling.js';

const [ITEMS, SIZE, STEPS, LATENCY, PAUSE, EDITS] = [3000, 25, 120, 100, 350, 3];
const [SORTS, FILTERS] = [3, 4];

type Versioned = Item & { version: number };
interface Search {
  sort: number;
  /** 0 is all of the items, and each other one a third. */
  filter: number;
}
type Place = Search & { page: number };

export interface Walked {
  /** The mean time to a full page. */
  wait: number;
  bytes: number;
}

export const sleep = (millis: number) => new Promise((resolve) => setTimeout(resolve, millis));

/** The line to a backend inside the page. It delays replies, and counts their bytes. */
export class Line {
  readonly #replies: string[] = [];

  constructor(private readonly latency: number) {}

  async reply<T>(body: T): Promise<T> {
    this.#replies.push(JSON.stringify(body));
    await sleep(this.latency);
    return body;
  }

  async gzipBytes(): Promise<number> {
    const gzip = (text: string) =>
      new Response(new Blob([text]).stream().pipeThrough(new CompressionStream('gzip'))).blob();
    return (await Promise.all(this.#replies.map(gzip))).reduce((sum, { size }) => sum + size, 0);
  }
}

class Backend extends Line {
  readonly #versions = range(0, ITEMS).map(() => 1);
  /** Each sort is a shuffle, so that no two have much of a page in common. */
  readonly #sorts = range(1, SORTS).map((seed) => {
    const ranks = range(0, ITEMS).map(seeded(seed));
    return range(0, ITEMS).sort((a, b) => ranks[a]! - ranks[b]!);
  });

  edit(id: number): void {
    this.#versions[id]!++;
  }

  order({ sort, filter }: Search): number[] {
    return this.#sorts[sort]!.filter((id) => !filter || id % 3 === filter - 1);
  }

  item = (id: number): Versioned => ({ ...itemOf(id), version: this.#versions[id]! });

  page<T>(search: Search, offset: number, row: (id: number) => T) {
    const order = this.order(search);
    return { rows: order.slice(offset, offset + SIZE).map(row), total: order.length };
  }
}

/** Opens a page as a component does, and gives its store. */
type Open = (place: Place) => {
  subscribe: (listener: () => void) => () => void;
  read: () => readonly Item[] | undefined;
};

function pagefill(backend: Backend, readAhead: number, hasPages: boolean): Open {
  const pages: ListOptions<Search>['pages'] = ({ params, offset }) => {
    const { rows, total } = backend.page(params, offset, backend.item);
    return backend.reply({ items: rows, total });
  };
  const list = createCache({ name: crypto.randomUUID(), scope: 'public', readAhead })
    .collection<Versioned>('items', {
      items: (ids) => backend.reply(ids.map((id) => backend.item(+id))),
      versionField: 'version',
    })
    .list<Search>('all', {
      ids: ({ params, offset }) => {
        const { rows, total } = backend.page(params, offset, (id) => ({ id, version: backend.item(id).version }));
        return backend.reply({ ids: rows, total });
      },
      pages: hasPages ? pages : undefined,
    });
  return ({ page, ...search }) => {
    const { subscribe, getSnapshot } = list.page(search, { page: page + 1, size: SIZE });
    return { subscribe, read: () => (getSnapshot().status === 'complete' ? getSnapshot().items : undefined) };
  };
}

function tanstack(backend: Backend, prefetches: boolean): Open {
  const client = new QueryClient();
  const query = (place: Place) => ({
    queryKey: [place],
    queryFn: () => backend.reply(backend.page(place, place.page * SIZE, backend.item)),
  });
  return (place) => {
    const observer = new QueryObserver(client, query(place));
    const next = { ...place, page: place.page + 1 };
    const read = () => {
      const rows = observer.getCurrentResult().data?.rows;
      if (rows && prefetches && !client.getQueryState([next])) void client.prefetchQuery(query(next));
      return rows;
    };
    return { subscribe: (listener) => observer.subscribe(listener), read };
  };
}

function step(place: Place, random: () => number): Place {
  const other = (now: number, count: number) => (now + 1 + Math.floor(random() * (count - 1))) % count;
  const roll = random();
  if (roll < 0.75) return { ...place, page: place.page + (roll < 0.6 || !place.page ? 1 : -1) };
  if (roll < 0.87) return { ...place, sort: other(place.sort, SORTS), page: 0 };
  return { ...place, filter: other(place.filter, FILTERS), page: 0 };
}

async function walk(start: (backend: Backend) => Open): Promise<Walked> {
  const [backend, random] = [new Backend(LATENCY), seeded(7)];
  const open = start(backend);
  let [place, waited, leave] = [{ sort: 0, filter: 0, page: 0 }, 0, () => {}];
  for (let count = 0; count < STEPS; count++, place = step(place, random)) {
    const began = performance.now();
    leave();
    const { subscribe, read } = open(place);
    leave = subscribe(() => {});
    const items = await first(subscribe, read);
    waited += performance.now() - began;
    expect(items.map(({ id }) => id).join() === backend.page(place, place.page * SIZE, Number).rows.join());
    await sleep(PAUSE);
    range(0, EDITS).forEach(() => backend.edit(Math.floor(random() * ITEMS)));
  }
  leave();
  return { wait: waited / STEPS, bytes: await backend.gzipBytes() };
}

const CONTESTANTS = {
  pagefill: (backend: Backend) => pagefill(backend, 1, true),
  idsAlone: (backend: Backend) => pagefill(backend, 1, false),
  noReadAhead: (backend: Backend) => pagefill(backend, 0, true),
  tanstack: (backend: Backend) => tanstack(backend, false),
  prefetching: (backend: Backend) => tanstack(backend, true),
};

export async function session(contestant: keyof typeof CONTESTANTS): Promise<Walked> {
  await createCache({ name: 'warm', scope: 'public' }).ready;
  return walk(CONTESTANTS[contestant]);
}
