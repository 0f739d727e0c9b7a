// Loading a kept list, and coming back to it.

import { createCache } from 'pagefill';
import { type Item, itemOf, KEPT, nextTask } from '../peers/peer.js';
import { expect, range, timed } from './scaling.js';
import { Line } from './session.js';

type Dated = Item & { updated: string };

const MINUTE = 60_000;

/** Loads a base of `all` into the cache called `name`, or into memory alone. With a `line`, the replies go over that. */
async function load(name: string | undefined, all: Dated[], line?: Line) {
  const cache = createCache({ name: name ?? 'memory', scope: 'public', persist: !!name, maxDiskBytes: 2 ** 28 });
  const items = cache.collection<Dated>('items', { versionField: 'updated' });
  let requests = 0;
  const page = async (rows: Dated[], offset: number, limit: number) => {
    const reply = { items: rows.slice(offset, offset + limit), total: rows.length };
    requests++;
    await (line?.reply(reply) ?? nextTask());
    return reply;
  };
  const base = items.list('all', {
    pages: ({ offset, limit }) => page(all, offset, limit),
    since: ({ params, offset, limit }) =>
      page(
        all.filter(({ updated }) => updated > params.since),
        offset,
        limit,
      ),
    rule: () => ({ orderBy: [{ id: 'asc' }] }),
  });
  const list = items.list('within', { within: { list: base }, rule: () => ({ orderBy: [{ updated: 'desc' }] }) });
  await cache.ready;
  const view = list.page();
  const time = await timed(() => (view.subscribe(() => {}), view.settled()));
  const { total, items: [latest] = [] } = view.getSnapshot();
  expect(total === all.length && all.every(({ updated }) => updated <= latest!.updated));
  await cache.close();
  return { time, requests };
}

/** Each was changed a minute after the one before, and the last a day ago. */
function datedItems(count: number): Dated[] {
  const last = Date.now() - 24 * 60 * MINUTE;
  return range(0, count).map((id) => ({ ...itemOf(id), updated: new Date(last - (count - id) * MINUTE).toJSON() }));
}

/** The longest task during `work`, or 50 ms: the browser reports none that is shorter. */
async function longestTask(work: () => Promise<unknown>): Promise<number> {
  const tasks: PerformanceEntry[] = [];
  const observer = new PerformanceObserver((list) => tasks.push(...list.getEntries()));
  await nextTask();
  observer.observe({ type: 'longtask' });
  await work().then(nextTask);
  tasks.push(...observer.takeRecords());
  observer.disconnect();
  return Math.max(50, ...tasks.map(({ duration }) => duration));
}

export const loadIntoMemory = async (count: number) => (await load(undefined, datedItems(count))).time;

/** Loads `count` items from the backend, and then from the disk. */
export async function loadKept(count: number) {
  const [name, all] = [crypto.randomUUID(), datedItems(count)];
  let time = 0;
  const task = await longestTask(async () => ({ time } = await load(name, all)));
  const { wasmMemory } = window as unknown as { wasmMemory: WebAssembly.Memory };
  const bytes = wasmMemory.buffer.byteLength / count;
  return { time, task, bytes, diskTask: await longestTask(() => load(name, all)) };
}

/** The requests and the bytes of a return after 20 changes, and the bytes of the whole list in one reply. */
export async function comeBack() {
  const [name, all, line, whole] = [crypto.randomUUID(), datedItems(KEPT), new Line(0), new Line(0)];
  await load(name, all);
  await load(name, all);
  for (const id of range(0, 20)) all[id * 400] = { ...all[id * 400]!, updated: new Date().toJSON() };
  const { requests } = await load(name, all, line);
  await whole.reply(all);
  return { requests, bytes: await line.gzipBytes(), whole: await whole.gzipBytes() };
}
