// How the cost grows with the size of a view, and what stays in memory afterwards.

import { type CacheOptions, createCache } from 'pagefill';
import { parseExact } from '../../js/base/json.js';
import { backend, idsOf, type Item, itemOf, nextTask, SIZE } from '../peers/peer.js';

export const range = (from: number, count: number) => Array.from({ length: count }, (_, index) => from + index);

export async function timed(task: () => unknown): Promise<number> {
  const began = performance.now();
  await task();
  return performance.now() - began;
}

export function expect(isTrue: unknown): void {
  if (!isTrue) throw new Error('the rows are wrong');
}

/** Runs `task` on a new cache over a list of a million items, and then deletes it. */
export async function withList<T>(
  options: Partial<CacheOptions>,
  task: (made: ReturnType<typeof define>) => Promise<T>,
): Promise<T> {
  const name = crypto.randomUUID();
  const made = define({ name, scope: 'public', ...options });
  await made.cache.flush();
  const result = await task(made);
  await made.cache.close();
  await new Promise((resolve) => (indexedDB.deleteDatabase(`pagefill:${name}`).onsuccess = resolve));
  return result;
}

function define(options: CacheOptions) {
  const cache = createCache(options);
  const items = cache.collection<Item>('items', { items: (ids) => backend.items(ids) });
  const list = items.list('all', {
    ids: ({ offset, limit }) => nextTask().then(() => ({ ids: range(offset, limit), total: 1e6 })),
  });
  return { cache, items, list };
}

/** The time for `count` IDs in one view to fill in. */
export const fillIn = (count: number) =>
  withList({}, ({ items }) => {
    const view = items.byIds(range(0, count));
    return timed(async () => {
      const stop = view.subscribe(() => {});
      expect((await view.settled()).items[count - 1]?.id === count - 1);
      stop();
    });
  });

/** The bytes of the JS heap and of wasm memory. */
async function footprint(): Promise<number> {
  const { gc, wasmMemory } = window as unknown as {
    gc: (options: object) => Promise<void>;
    wasmMemory: WebAssembly.Memory;
  };
  for (let pass = 0; pass < 3; pass++) await gc({ type: 'major', execution: 'async' });
  return (
    (performance as unknown as { memory: { usedJSHeapSize: number } }).memory.usedJSHeapSize +
    wasmMemory.buffer.byteLength
  );
}

/** Scrolls a window down under a budget of 4 MiB. Gives the time and the footprint at each of `stops`. */
export const scroll = (stops: number[]) =>
  withList({ maxMemoryBytes: 4 * 2 ** 20 }, async ({ cache, list }) => {
    const view = list.window({}, { start: 0, count: SIZE });
    const stop = view.subscribe(() => {});
    const results = [];
    let [start, time] = [0, 0];
    for (const end of stops) {
      time += await timed(async () => {
        for (; start < end; start += SIZE) {
          view.setRange(start, SIZE);
          expect((await view.settled()).rowAt(start)?.state === 'ready');
        }
        await cache.flush();
      });
      results.push({ time, bytes: await footprint() });
    }
    stop();
    return results;
  });

/** The footprint after each of three rounds of opening and closing 10,000 views. */
export const leak = () =>
  withList({}, async ({ list }) => {
    const bytes = [];
    for (let opened = 100; opened <= 30_000; opened += 100) {
      await Promise.all(range(0, 100).map((index) => list.page({}, { page: 1 + (index % 20), size: SIZE }).settled()));
      await new Promise((resolve) => setTimeout(resolve));
      if (opened % 10_000 === 0) bytes.push(await footprint());
    }
    return bytes;
  });

/**
 * The time to append a feed's 5th and 200th page, and its five neighbours. From each is taken the
 * time to make, in a plain loop, the arrays `rows` and `items` of its snapshots.
 */
export const append = () =>
  withList({}, async ({ cache, list }) => {
    const feed = list.feed({}, { size: SIZE });
    let snapshots = 0;
    const stop = feed.subscribe(() => snapshots++);
    await feed.settled();
    const times = [];
    for (let page = 2; page <= 202; page++) {
      await cache.flush();
      const before = feed.getSnapshot().rows;
      const made = new Set([before]);
      const leave = feed.subscribe(({ rows }) => made.add(rows));
      const time = await timed(feed.fetchNextPage);
      leave();
      made.delete(before);
      expect(snapshots && feed.getSnapshot().items.length === page * SIZE);
      const arrays = await timed(() =>
        made.forEach((rows) => expect([rows.map((row) => row), rows.map((row) => row.state === 'ready' && row.item)])),
      );
      times[page] = time - arrays;
    }
    stop();
    return { fifth: times.slice(3, 8), last: times.slice(198) };
  });

/** The time to parse a page with no wide integer: as pagefill does, and with `JSON.parse` alone. */
export async function parse() {
  const text = JSON.stringify(idsOf(0).map(itemOf));
  const run = (read: (text: string) => unknown) => timed(() => range(0, 200).forEach(() => expect(read(text))));
  return { exact: (await run(parseExact)) / 200, plain: (await run(JSON.parse)) / 200 };
}

/** The footprint of a feed with `maxRows` after each of `stops` pages, under a budget of 1 MiB. */
export const endlessFeed = (stops: number[]) =>
  withList({ maxMemoryBytes: 2 ** 20 }, async ({ cache, items }) => {
    const list = items.list('endless', {
      paging: 'cursor',
      ids: ({ lastId = -1, limit }) => nextTask().then(() => range(+lastId + 1, limit)),
    });
    const feed = list.feed({}, { size: 20, maxRows: 200 });
    const stop = feed.subscribe(() => {});
    await feed.settled();
    const bytes = [];
    for (let page = 2; page <= stops.at(-1)!; page++) {
      expect((await feed.fetchNextPage()).items.at(-1)?.id === page * 20 - 1);
      if (stops.includes(page)) bytes.push(await cache.flush().then(footprint));
    }
    stop();
    return bytes;
  });
