// One peer's page. It opens the first page as it loads, as an app would, and then takes orders.

import { backend, filtered, type Item, itemOf, KEPT, nextTask, type Peer, SIZE, verify } from '../peers/peer.js';

const FILL_STEP = 10;

const sinceStart = () => performance.now() - performance.getEntriesByName('start')[0]!.startTime;

export function enter(start: Peer) {
  if (location.search === '?remote') {
    const ask = async <T>(path: string) => (await fetch(path)).json() as Promise<T>;
    backend.ids = (page) => ask<number[]>(`/ids?page=${page}`);
    backend.items = (ids) => ask<Item[]>(`/items?ids=${ids.join()}`);
  }
  const load = async () => {
    const store = await start();
    const items = await store.open(0);
    const found = location.search === '?filter' && (await store.filter!('view'));
    const time = sinceStart();
    await store.started?.();
    const startTime = sinceStart();
    verify(items, 0);
    const all = () => Array.from({ length: KEPT }, (_, id) => itemOf(id));
    if (found && JSON.stringify(found) !== JSON.stringify(filtered(all(), 'view'))) throw new Error('wrong filter');
    return { store, time, startTime };
  };
  let loading = load();

  async function openAll(from: number, count: number): Promise<void> {
    const { store } = await loading;
    await Promise.all(Array.from({ length: count }, async (_, index) => store.open(from + index)));
  }

  const contest = {
    /** The time from before the script was asked for to the full page, and until all code runs; the requests. */
    loaded: async () => ({ time: (await loading).time, startTime: (await loading).startTime, calls: backend.calls }),

    /** Starts the peer again, with its memory empty and its code warm. */
    restart: async () => void (await (loading = load())),

    async fill(items: number): Promise<void> {
      const { store } = await loading;
      for (let page = 0; page < items / SIZE; page += FILL_STEP) {
        await openAll(page, FILL_STEP);
        if (store.shed) await store.flush().then(() => store.shed?.());
      }
      // People reload the page that they are on.
      await store.open(0);
      await store.flush();
    },

    /** The mean time to open `pages`, one by one, with what is put off until afterwards. None may be fetched. */
    async open(pages: number[]): Promise<number> {
      const { store } = await loading;
      const [calls, opened, began] = [backend.calls, [] as (readonly Item[])[], performance.now()];
      for (const page of pages) opened.push(await store.open(page));
      await new Promise((resolve) => setTimeout(resolve));
      const time = (performance.now() - began) / pages.length;
      pages.forEach((page, index) => verify(opened[index]!, page));
      if (backend.calls > calls) throw new Error('a stored page was fetched');
      return time;
    },

    /** Opens `pages`, which may be fetched. */
    async warm(pages: number[]): Promise<void> {
      for (const page of pages) await openAll(page, 1);
    },

    /** Fetches and stores 500 items. */
    async add(firstPage: number): Promise<void> {
      await openAll(firstPage, 500 / SIZE);
      await nextTask();
      await (await loading).store.flush();
    },
  };
  Object.assign(window, { contest });
  return contest;
}

export type Contest = ReturnType<typeof enter>;
