// The measurements of pagefill against itself, or against a model.

import { writeFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { bundleSplit } from '../scripts/packed.mjs';
import type { Walked } from './page/session.js';
import { median, type Result, rounded } from './report.js';
import { alone } from './stage.js';

const ms = (time: number) => `${rounded(time)} ms`;
const kb = (bytes: number) => `${rounded(bytes / 1000)} KB`;
const percent = (ratio: number) => `${rounded(100 * ratio)}%`;

function compare(
  work: string,
  [a, b]: [number, number],
  show: (value: number) => string,
  bounds: Partial<Result>,
): Result {
  return { work, figures: `${show(a)}; ${show(b)}`, ratio: a / b, unit: '#×', ...bounds };
}

/** The medians of two things that `measure` gives together. */
async function medians(rounds: number, measure: () => Promise<[number, number]>): Promise<[number, number]> {
  const samples = [];
  for (let round = 0; round < rounds; round++) samples.push(await measure());
  return [median(samples.map(([a]) => a)), median(samples.map(([, b]) => b))];
}

const requests = (work: string, ratio: number, atMost: number): Result => ({
  work,
  figures: 'Requests',
  ratio,
  unit: '#',
  atMost,
});

export const SOLOS: Record<string, () => Promise<Result[]>> = {
  fill: () =>
    alone(async ({ fillIn }) => {
      const times = await medians(5, async () => [await fillIn(20_000), await fillIn(2000)]);
      return [compare('20,000 IDs in one view filling in; 2,000', times, ms, { atMost: 12 })];
    }),

  cold: () =>
    alone(async ({ coldPage }) => {
      const times = await medians(15, () => coldPage().then(({ pagefill, plain }) => [pagefill, plain]));
      return [compare('A cold page with `pages`, at 100 ms latency; plain fetch', times, ms, { atMost: 1.1 })];
    }),

  scroll: () =>
    alone(async ({ scroll }) => {
      const [short, early, long, late] = await scroll([10_000, 20_000, 100_000, 200_000]);
      const [again] = await scroll([10_000]);
      return [
        compare(
          'Scrolling a window through 100,000 rows; 10,000',
          [long!.time, Math.min(short!.time, again!.time)],
          ms,
          { atMost: 12 },
        ),
        compare('JS heap and wasm memory after 200,000 rows; after 20,000', [late!.bytes, early!.bytes], kb, {
          atMost: 1.2,
        }),
      ];
    }),

  leak: () =>
    alone(async ({ leak }) => {
      const [, before, after] = await leak();
      return [
        compare('The same after 10,000 more views have opened and closed; before', [after!, before!], kb, {
          atMost: 1.01,
        }),
      ];
    }),

  feed: () =>
    alone(async ({ append }) => {
      const times = await medians(7, () => append().then(({ last, fifth }) => [median(last), median(fifth)]));
      return [compare("Appending a feed's 200th page; its 5th", times, ms, { atMost: 2 })];
    }),

  refresh: () =>
    alone(async ({ refreshRequests }) => [
      requests('Refreshing a feed of 500 rows by `{offset}`', await refreshRequests(), 5),
    ]),

  rules: () =>
    alone(async ({ newFilter, moves, moveRequests }) => {
      const filters = await newFilter('held');
      const [own, peer] = [median(filters.map(([time]) => time)), median(filters.map(([, time]) => time))];
      const [few, many] = [median(await moves('held', 1000)), median(await moves('held', 10_000))];
      return [
        compare('A new filter and sort of 10,000 held items; TanStack DB with indexes', [own, peer], ms, {
          atMost: 0.5,
        }),
        compare('The first of those; TanStack DB’s first', filters[0]!, ms, {}),
        compare('An optimistic move with 20 views and 10,000 items; with 1,000', [many, few], ms, { atMost: 2 }),
        requests('One move on a board of four columns of 100 cards', await moveRequests(), 4),
      ];
    }),

  kept: () =>
    alone(async ({ newFilter, moves, comeBack, loadToCount, loadIntoMemory }) => {
      const filters = await newFilter('kept');
      const [own, peer] = [median(filters.map(([time]) => time)), median(filters.map(([, time]) => time))];
      const [few, many] = [median(await moves('kept', 10_000)), median(await moves('kept', 100_000))];
      const counts = await medians(3, async () => [await loadToCount(100_000), await loadToCount(10_000)]);
      const loads = await medians(3, async () => [await loadIntoMemory(100_000), await loadIntoMemory(10_000)]);
      const back = await comeBack();
      return [
        compare('A new filter and sort of a kept list of 10,000; TanStack DB with indexes', [own, peer], ms, {
          atMost: 0.25,
        }),
        compare('The first of those; TanStack DB’s first', filters[0]!, ms, {}),
        compare('An edit with 20 views of a kept list of 100,000; of 10,000', [many, few], ms, { atMost: 2 }),
        compare('Loading a kept list of 100,000; of 10,000', counts, ms, { atMost: 12 }),
        compare('The same with versions, for a sorted page', loads, ms, { atMost: 12 }),
        requests('A return to a kept list of 10,000 after 20 changes', back.requests, 2),
        compare('Its gzip bytes; the whole list', [back.bytes, back.whole], kb, { atMost: 0.02 }),
      ];
    }),

  async 'kept-load'() {
    const [many, few] = [await alone((page) => page.loadKept(100_000)), await alone((page) => page.loadKept(10_000))];
    const task = (work: string, time: number) => ({ work, figures: ms(time), ratio: time, unit: '# ms', atMost: 100 });
    return [
      compare('Loading and storing a kept list of 100,000; of 10,000', [many.time, few.time], ms, { atMost: 12 }),
      task('The longest task of the former', many.task),
      task('The same, as it is read from the disk', many.diskTask),
      { work: 'Its wasm memory', figures: 'Bytes an item', ratio: many.bytes, unit: '#', atMost: 1080 },
    ];
  },

  outbox: () =>
    alone(async ({ replay }) => {
      const [many, few] = [await replay(1000), await replay(100)];
      return [
        compare('1,000 stored calls showing again; 100', [many.time, few.time], ms, { atMost: 12 }),
        requests('Refreshes of a watched list while 1,000 calls are sent', many.refreshes, 5),
      ];
    }),

  triage: () =>
    alone(async ({ triage }) => {
      const [own, peer] = [await triage('pagefill'), await triage('tanstack')];
      return [
        compare('Triage session, mean wait; TanStack Query, tuned by hand', [own.wait, peer.wait], ms, { atMost: 0.2 }),
        compare('Triage session, gzip bytes; the same peer', [own.bytes, peer.bytes], kb, { atMost: 0.5 }),
      ];
    }),

  endless: () =>
    alone(async ({ endlessFeed }) => {
      const [early, late] = await endlessFeed([200, 2000]);
      return [
        compare('The memory of a feed with `maxRows` after 2,000 pages; after 200', [late!, early!], kb, {
          atMost: 1.2,
        }),
      ];
    }),

  growth: () =>
    alone(
      async ({
        watchPages,
        deepFeed,
        compositeFeed,
        pushMany,
        updateMany,
        manyCollections,
        insertMany,
        updateInTurn,
      }) => {
        const tenfold = async (work: string, count: number, measure: (count: number) => Promise<number>, atMost = 15) =>
          compare(work, await medians(3, async () => [await measure(10 * count), await measure(count)]), ms, {
            atMost,
          });
        return [
          await tenfold('1,000 watched pages of one list; 100', 100, watchPages, 12),
          await tenfold('A feed growing 500 pages deep; 50', 50, async (count) => (await deepFeed(count)).grow, 12),
          await tenfold('Its refresh at 500 pages; at 50', 50, async (count) => (await deepFeed(count)).refresh),
          await tenfold(
            'A feed over a merge growing 500 pages deep; 50',
            50,
            (count) => compositeFeed(count, 'merge'),
            12,
          ),
          await tenfold('The same over buckets', 50, (count) => compositeFeed(count, 'buckets'), 12),
          await tenfold('10,000 `list-add` changes in one `apply()`; 1,000', 1000, pushMany),
          await tenfold('2,000 `update()`s at once; 200', 200, updateMany),
          await tenfold('2,000 collections with one `get` each; 200', 200, manyCollections),
          await tenfold('400 optimistic inserts at once; 40', 40, insertMany),
          await tenfold('4,000 queued `serial` optimistic updates; 400', 400, updateInTurn),
        ];
      },
    ),

  session: () =>
    alone(async ({ session }) => {
      const [pagefill, tanstack, prefetching] = [
        await session('pagefill'),
        await session('tanstack'),
        await session('prefetching'),
      ];
      const [idsAlone, noReadAhead] = [await session('idsAlone'), await session('noReadAhead')];
      const wait = (work: string, a: Walked, b: Walked, atMost?: number) =>
        compare(work, [a.wait, b.wait], ms, { atMost });
      const bytes = (work: string, a: Walked, atMost?: number) =>
        compare(work, [a.bytes, tanstack.bytes], kb, { atMost });
      return [
        wait('Paging session, mean wait; TanStack, a query a page', pagefill, tanstack, 0.35),
        wait('The same; TanStack with its next page prefetched', pagefill, prefetching, 1),
        bytes('Paging session, gzip bytes; TanStack, a query a page', pagefill, 0.5),
        wait('Mean wait with `ids` alone; TanStack, a query a page', idsAlone, tanstack),
        bytes('Bytes with `ids` alone; TanStack, a query a page', idsAlone),
        wait('Mean wait with no read-ahead; TanStack, a query a page', noReadAhead, tanstack),
        bytes('Bytes with no read-ahead; TanStack, a query a page', noReadAhead),
      ];
    }),

  browse: () =>
    alone(async ({ browse, readMostly }) => {
      const { pagefill, ideal, pageCache } = await browse();
      const hits = await readMostly();
      return [
        compare('Gzip bytes of a browsing session; the ideal', [pagefill, ideal], kb, { atMost: 1.05 }),
        compare('The same with an equally fresh page cache; with pagefill', [pageCache, pagefill], kb, {}),
        {
          work: 'Hit ratio, warm, with 1% writes',
          figures: '10,000 operations',
          ratio: 100 * hits,
          unit: '#%',
          atLeast: 95,
        },
      ];
    }),

  evict: () =>
    alone(async ({ evict }) => {
      const [skewed, scans] = [await evict(false), await evict(true)];
      return [
        compare('Hit ratio on skewed reads; LRU', [skewed.pagefill, skewed.lru], percent, { atLeast: 1 }),
        compare('The same with scans mixed in; LRU', [scans.pagefill, scans.lru], percent, { atLeast: 1.1 }),
      ];
    }),

  parse: () =>
    alone(async ({ parse }) => {
      const times = await medians(15, () => parse().then(({ exact, plain }) => [exact, plain]));
      return [compare('Parsing a page with the check for 64-bit integers; without', times, ms, {})];
    }),

  async size() {
    writeFileSync('build/entry.ts', "export * from 'pagefill';");
    const files = Object.values(await bundleSplit('build/entry.ts', { minify: true }));
    const [entry = 0, ...chunks] = files.map((text) => gzipSync(text, { level: 9 }).length);
    const size = (work: string, bytes: number, atMost: number) => ({
      work,
      figures: `${bytes.toLocaleString('en')} bytes`,
      ratio: bytes / 1000,
      unit: '# KB',
      atMost,
    });
    return [
      size('Gzip that loads before the app can run', entry, 19),
      size(
        'All that is downloaded',
        chunks.reduce((sum, bytes) => sum + bytes, entry),
        310,
      ),
    ];
  },
};
