// The measurements against peers. Their runs take turns, and each figure is a median.

import type { Page } from 'puppeteer-core';
import { KEPT } from './peers/peer.js';
import { median, type Reloads, type Result, rounded } from './report.js';
import { browser, contestIn, hostPeer, inTab, type PeerName, PEERS, stored } from './stage.js';

const LIBRARIES: PeerName[] = ['dexie', 'tanstack-item', 'tanstack-whole', 'apollo'];
/** Bare IndexedDB is the floor, and no peer. */
const STORING: PeerName[] = ['pagefill', 'indexeddb', ...LIBRARIES];

type Times = Record<PeerName, number>;

async function takeTurns(
  peers: PeerName[],
  rounds: number,
  measure: (peer: PeerName, round: number) => Promise<number[]>,
): Promise<Times> {
  const samples = peers.map((): number[] => []);
  for (let round = 0; round < rounds; round++) {
    for (const [index, peer] of peers.entries()) samples[index]!.push(...(await measure(peer, round)));
  }
  return Object.fromEntries(peers.map((peer, index) => [peer, median(samples[index]!)])) as Times;
}

async function repeat<T>(count: number, measure: (index: number) => Promise<T>): Promise<T[]> {
  const samples = [];
  for (let index = 0; index < count; index++) samples.push(await measure(index));
  return samples;
}

const both = (times: Times, peer: PeerName) =>
  `${rounded(times.pagefill)} ms; ${PEERS[peer]} ${rounded(times[peer])} ms`;

function faster(work: string, times: Times, peer: PeerName, atLeast?: number): Result {
  return { work, figures: both(times, peer), ratio: times[peer] / times.pagefill, unit: '#× as fast', atLeast };
}

function slower(work: string, times: Times, peer: PeerName, atMost?: number): Result {
  return { work, figures: both(times, peer), ratio: times.pagefill / times[peer], unit: '#× as long', atMost };
}

/** Two times that are to be level. */
function against(work: string, own: number, other: number): Result {
  return {
    work,
    figures: `${rounded(own)} ms; ${rounded(other)} ms`,
    ratio: own / other,
    unit: '#× as long',
    atMost: 1,
  };
}

async function reloadTimes(page: Page) {
  await page.reload();
  const { calls, ...times } = await contestIn(page).loaded();
  if (calls) throw new Error(`${page.url()} fetched a stored page`);
  return times;
}

export const reloads: Reloads = new Map();

async function reload(items: number, whole?: number): Promise<Result[]> {
  for (const peer of STORING) await stored(peer, items);
  const starts: number[] = [];
  const times = await takeTurns(STORING, 5, async (peer) =>
    inTab(await stored(peer, items), async (page) => {
      // A tab's first loads also start a process and warm its caches, so they are left out.
      const samples = (await repeat(7, () => reloadTimes(page))).slice(2);
      if (peer === 'pagefill') starts.push(...samples.map(({ startTime }) => startTime));
      return samples.map(({ time }) => time);
    }),
  );
  reloads.set(
    items,
    STORING.map((peer) => [PEERS[peer], times[peer]]),
  );
  const work = `Reload, ${rounded(items)} stored`;
  const [best] = LIBRARIES.toSorted((a, b) => times[a] - times[b]);
  return [
    faster(`${work}: the best peer`, times, best!, 1),
    ...(whole ? [faster(`${work}: whole-client persister`, times, 'tanstack-whole', whole)] : []),
    ...(items === 10_000 ? [untilEngine(work, starts, times.pagefill)] : []),
  ];
}

function untilEngine(work: string, starts: number[], firstPage: number): Result {
  const figures = `${rounded(median(starts))} ms; the first page ${rounded(firstPage)} ms`;
  return { work: `${work}: until the engine runs`, figures, ratio: median(starts) / firstPage, unit: '#× as long' };
}

const pages = (from: number, count: number) => Array.from({ length: count }, (_, index) => from + index);

async function contest(
  peers: PeerName[],
  rounds: number,
  measure: (tab: ReturnType<typeof contestIn>, round: number, page: Page) => Promise<number[]>,
) {
  for (const peer of peers) await stored(peer, 10_000);
  return takeTurns(peers, rounds, async (peer, round) =>
    inTab(await stored(peer, 10_000), (page) => measure(contestIn(page), round, page)),
  );
}

interface TraceEvent {
  name: string;
  pid: number;
  tid: number;
  dur?: number;
  args: { name?: string };
}

/** The longest task of any page's main thread during `work`, from Chromium's trace. */
async function longestTask(page: Page, work: () => Promise<void>): Promise<number> {
  // The garbage of the preparation is not part of the work.
  await page.evaluate('gc(), gc()');
  await page.tracing.start({ categories: ['disabled-by-default-devtools.timeline'] });
  await work();
  const { traceEvents } = JSON.parse(new TextDecoder().decode(await page.tracing.stop())) as {
    traceEvents: TraceEvent[];
  };
  const threads = traceEvents.filter(({ args }) => args.name === 'CrRendererMain');
  const tasks = traceEvents.filter(
    ({ name, pid, tid }) => name === 'RunTask' && threads.some((tab) => tab.pid === pid && tab.tid === tid),
  );
  return tasks.map(({ dur = 0 }) => dur / 1000).reduce((a, b) => Math.max(a, b));
}

/** Opens `peer` on an empty origin, over a slow line and on a slow machine. */
async function firstVisit<T>(peer: PeerName, query: string, measure: (page: Page) => Promise<T>): Promise<T> {
  const page = await browser.newPage();
  await page.emulateNetworkConditions({ download: 1.6e6 / 8, upload: 750e3 / 8, latency: 150 });
  await page.emulateCPUThrottling(4);
  await page.goto(`${await hostPeer(peer)}/?${query}`);
  return measure(page).finally(() => page.close());
}

const VISITS = {
  link: 'a link to page 7',
  post: 'a source that is a POST',
  facets: 'a search with facets',
  next: '"next", 300 ms after the first page',
  save: 'saving, 300 ms after the first page',
};

export const CONTESTS: Record<string, () => Promise<Result[]>> = {
  'reload-small': () => reload(1000),
  'reload-medium': () => reload(10_000, 2),
  'reload-large': () => reload(100_000, 8),

  async 'reload-kept'() {
    const measure = (peer: PeerName, query: string) => {
      return takeTurns(['pagefill-kept', peer], 3, async (own) =>
        inTab(`${await stored(own, KEPT)}/?${query}`, async (page) =>
          (await repeat(6, () => reloadTimes(page))).slice(2).map(({ time }) => time),
        ),
      );
    };
    const [open, filter] = [await measure('pagefill', ''), await measure('dexie', 'filter')];
    return [
      against('Reload to a page of a kept list of 10,000; of a plain list', open['pagefill-kept'], open.pagefill),
      against('The same and then a new filter; Dexie’s `toArray`', filter['pagefill-kept'], filter.dexie),
    ];
  },

  async 'visit-kept'() {
    const visit = (query: string) =>
      firstVisit('visit-pagefill', query, (page) => page.evaluate('waited') as Promise<number>);
    const times = await repeat(5, async () => [await visit('within'), await visit('plain')]);
    const [within, plain] = [0, 1].map((index) => median(times.map((pair) => pair[index]!)));
    return [against('First visit, a list with `within` and `pages`; with `pages` alone', within!, plain!)];
  },

  async memory() {
    const many = pages(0, 100).map((index) => index % 20);
    const times = await contest(['pagefill', 'tanstack-item', 'tanstack-page'], 5, async (tab) => {
      await tab.warm(many);
      // The browser is still optimising the code for a dozen rounds, at a pace that depends on the machine's load.
      return (await repeat(40, () => tab.open(many))).slice(5);
    });
    return [
      faster('A page from memory', times, 'tanstack-item', 5),
      faster('A page from memory', times, 'tanstack-page'),
    ];
  },

  async disk() {
    // Each page is read once to warm the code, and then once more into an empty memory.
    const read = (stride: number) =>
      contest(['pagefill', 'indexeddb'], 5, async (tab) => {
        await tab.open(pages(1, 199));
        await tab.restart();
        return repeat(stride > 1 ? 5 : 19, (step) =>
          tab.open(pages(1 + 10 * step, 10).map((page) => (page * stride) % 200)),
        );
      });
    return [
      slower('A page from disk, cache running', await read(1), 'indexeddb', 1.5),
      slower('The same, jumping about in the list', await read(37), 'indexeddb'),
    ];
  },

  async task() {
    const times = await contest(['pagefill', 'tanstack-whole'], 7, (tab, round, page) =>
      tab.open(pages(0, 200)).then(async () => [await longestTask(page, () => tab.add(200 + 10 * round))]),
    );
    return [slower('Longest task while adding 500 items to 10,000', times, 'tanstack-whole', 0.3)];
  },

  async visits() {
    const results = [];
    for (const [query, name] of Object.entries(VISITS)) {
      const times = await takeTurns(['visit-pagefill', 'visit-tanstack'], 7, async (peer) => [
        await firstVisit(peer, query, (page) => page.evaluate('waited') as Promise<number>),
      ]);
      results.push(
        slower(`First visit, ${name}`, { ...times, pagefill: times['visit-pagefill'] }, 'visit-tanstack', 1.25),
      );
    }
    return results;
  },

  async 'first-visit'() {
    const starts: number[] = [];
    const times = await takeTurns(['pagefill-pages', 'pagefill', 'tanstack-page', 'tanstack-item'], 9, async (peer) => {
      const { time, startTime } = await firstVisit(peer, 'remote', (page) => contestIn(page).loaded());
      if (peer === 'pagefill-pages') starts.push(startTime);
      return [time];
    });
    return [
      slower('First visit, a list with `pages`', { ...times, pagefill: times['pagefill-pages'] }, 'tanstack-page', 1.2),
      slower('First visit, `ids` alone', times, 'tanstack-page'),
      slower('First visit, `ids` alone', times, 'tanstack-item'),
      untilEngine('First visit', starts, times['pagefill-pages']),
    ];
  },
};
