// The browser and the servers. Each peer, at each size, has an origin and so a storage of its own.

import { writeFileSync } from 'node:fs';
import type { RequestListener } from 'node:http';
import { gzipSync } from 'node:zlib';
import type { Page } from 'puppeteer-core';
import { launch } from '../scripts/browsers.mjs';
import { demoApi } from '../scripts/demo.mjs';
import { bundleSplit } from '../scripts/packed.mjs';
import { serve } from '../scripts/serve.mjs';
import type { Alone } from './page/alone.js';
import type { Contest } from './page/contest.js';
import { idsOf, itemOf } from './peers/peer.js';

export const PEERS = {
  pagefill: 'pagefill',
  'pagefill-pages': 'pagefill with `pages`',
  'pagefill-kept': 'pagefill with `within`',
  'tanstack-page': 'TanStack, a query a page',
  indexeddb: 'Bare IndexedDB',
  dexie: 'Dexie',
  'tanstack-item': 'TanStack per item',
  'tanstack-whole': 'TanStack whole client',
  apollo: 'Apollo',
  fetch: 'Plain fetch',
  'visit-pagefill': 'pagefill',
  'visit-tanstack': 'TanStack Query',
};
export type PeerName = keyof typeof PEERS;

const HTML = `<!doctype html><link rel="icon" href="data:,"><script>performance.mark('start')</script><script type="module" src="/main.js"></script>`;
// Isolation gives the page a precise clock.
const headers = {
  'cache-control': 'max-age=3600',
  'content-encoding': 'gzip',
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-embedder-policy': 'require-corp',
};

export const browser = await launch('chromium', ['--js-flags=--expose-gc', '--enable-precise-memory-info']);

async function host(scripts: Record<string, string>, handle: RequestListener): Promise<string> {
  const files = Object.entries({ '/': HTML, ...scripts }).map(
    ([path, text]) => [path, gzipSync(text, { level: 9 })] as const,
  );
  return (await serve(Object.fromEntries(files), handle, { headers })).url;
}

/** The backend of a peer that is opened with `?remote`. */
const remote: RequestListener = (request, response) => {
  const { pathname, searchParams: query } = new URL(request.url!, 'http://host');
  const ids = query.get('ids')?.split(',').map(Number);
  const page = idsOf(Number(query.get('page')));
  const found = { items: page.map(itemOf), total: Number(query.get('total') ?? 1e6), facets: { tag: { css: 7 } } };
  const body = pathname === '/search' ? found : pathname === '/save' ? {} : (ids?.map(itemOf) ?? page);
  response.writeHead(200, { 'content-encoding': 'gzip' }).end(gzipSync(JSON.stringify(body)));
};

/** A new origin for `peer`. */
export async function hostPeer(peer: PeerName): Promise<string> {
  writeFileSync(
    'build/peer.ts',
    `import { enter } from '../bench/page/${peer.startsWith('visit') ? 'visit' : 'contest'}.js';\nimport { start } from '../bench/peers/${peer}.js';\nenter(start);`,
  );
  return host(
    await bundleSplit('build/peer.ts', {
      minify: true,
      define: { 'globalThis.__DEV__': 'false' },
      conditions: ['production'],
    }),
    remote,
  );
}

/** The functions of `window[name]`, to be called from here. */
function calling<T>(page: Page, name: string): T {
  const call = (key: string | symbol, args: unknown[]) =>
    page.evaluate(`${name}.${String(key)}(...${JSON.stringify(args)})`);
  return new Proxy(
    {},
    { get: (_, key) => (key === 'then' ? undefined : (...args: unknown[]) => call(key, args)) },
  ) as T;
}

export const contestIn = (page: Page): Contest => calling(page, 'contest');

/** Runs `task` in a new tab at `url`. */
export async function inTab<T>(url: string, task: (page: Page) => Promise<T>): Promise<T> {
  const page = await browser.newPage();
  await page.goto(url);
  return task(page).finally(() => page.close());
}

/** Runs measurements of pagefill alone, in a new tab, over a new backend with the demo's data. */
export async function alone<T>(task: (alone: Alone) => Promise<T>): Promise<T> {
  return inTab(await host(await bundleSplit('bench/page/alone.ts'), await demoApi(0)), (page) =>
    task(calling(page, 'alone')),
  );
}

const filled = new Map<string, string>();

/** The origin at which `peer` has stored `items`. */
export async function stored(peer: PeerName, items: number): Promise<string> {
  const key = `${peer} ${items}`;
  if (!filled.has(key)) {
    filled.set(key, await hostPeer(peer));
    await inTab(filled.get(key)!, (page) => contestIn(page).fill(items));
  }
  return filled.get(key)!;
}
