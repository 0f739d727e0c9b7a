// Random writes in two real tabs, with lost replies, offline spells, reloads and closed tabs.

import assert from 'node:assert/strict';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { bundle } from '../../scripts/packed.mjs';
import { serve } from '../../scripts/serve.mjs';
import { ENGINES, startBrowser } from '../support/browser.js';

/* global outbox, view */

const SEEDS = 4;
const IDS = [1, 2, 3];
const files = {
  '/': '<!doctype html><script type="module" src="/page.js"></script>',
  '/page.js': await bundle('tests/browser/offline-app.js'),
};

/** It honours the key, refuses every seventh call, and loses the first reply to every fourth. */
function backend() {
  const [applied, keys] = [[], new Set()];
  const itemOf = (id) => ({ id, count: applied.filter((call) => call.id === id).length });
  async function handle(request, response) {
    if (request.method !== 'POST') return response.end(JSON.stringify(IDS.map(itemOf)));
    const call = JSON.parse(await text(request).catch(() => 'null'));
    if (!call || call.number % 7 === 6) return response.writeHead(422).end();
    const isNew = keys.size < keys.add(call.key).size;
    if (isNew) applied.push(call);
    if (isNew && call.number % 4 === 3) response.writeHead(504).end();
    else response.end(JSON.stringify(itemOf(call.id)));
  }
  return { applied, itemOf, handle };
}

const setOffline = (isOffline) => {
  localStorage[isOffline ? 'setItem' : 'removeItem']('offline', 1);
  if (!isOffline) dispatchEvent(new Event('online'));
};

/** Reconnects after each change, which cuts the backoff short, until no call waits. */
const drain = () =>
  new Promise((resolve) => {
    const timer = setInterval(() => dispatchEvent(new Event('online')), 50);
    outbox
      .flush()
      .then(() =>
        outbox.subscribe(
          (calls) =>
            calls.every(({ error }) => error) && (clearInterval(timer), resolve(calls.map(({ args }) => args.number))),
        ),
      );
  });

async function run(browser, seed) {
  let state = seed + 1;
  const below = (limit) => (state = (state * 48271) % 0x7fffffff) % limit;
  const [{ applied, itemOf, handle }, made] = [backend(), []];
  const site = await serve(files, handle);
  const open = () => browser.open(`${site.url}/?name=${seed}`);
  const [tabs, pages] = [
    [await open(), await open()],
    [0, 1],
  ];
  for (let step = 0; step < 24; step++) {
    const [at, choice] = [below(2), below(10)];
    if (choice < 6) {
      const args = { id: IDS[below(3)], number: made.length, page: pages[at] };
      made.push(args);
      await tabs[at].run((args) => (outbox.run('add', args).catch(() => {}), outbox.flush()), args);
    } else if (choice < 8) {
      const isOffline = !below(2);
      for (const tab of tabs) await tab.run(setOffline, isOffline);
    } else {
      pages[at] = step + 2;
      if (choice === 8) await tabs[at].reload();
      else tabs[at] = (await tabs[at].close(), await open());
    }
  }
  for (const tab of tabs) await tab.run(setOffline, false);
  const failed = await Promise.all(tabs.map((tab) => tab.run(drain)));
  const numbers = (calls) => calls.map(({ number }) => number);
  const [good, bad] = [false, true].map((isRefused) => made.filter(({ number }) => (number % 7 === 6) === isRefused));
  assert.deepEqual(failed, [numbers(bad), numbers(bad)], `seed ${seed}`);
  for (const page of new Set(made.map(({ page }) => page))) {
    const ofPage = (calls) => numbers(calls.filter((call) => call.page === page));
    assert.deepEqual(ofPage(applied), ofPage(good), `seed ${seed}, page ${page}`);
  }
  const wanted = JSON.stringify(IDS.map(itemOf).sort((a, b) => b.count - a.count));
  for (const tab of tabs) {
    await tab.run(
      (wanted) =>
        new Promise((resolve) => view.subscribe(({ items }) => JSON.stringify(items) === wanted && resolve())),
      wanted,
    );
    await tab.close();
  }
  await site.close();
}

for (const engine of ENGINES.filter((engine) => engine !== 'webkit')) {
  test(
    `${engine}: every stored call is applied once and in order, or is listed as failed`,
    { timeout: 120_000 },
    async (t) => {
      const browser = await startBrowser(engine);
      t.after(browser.close);
      for (let seed = 0; seed < (+process.env.SEEDS || SEEDS); seed++) await run(browser, seed);
    },
  );
}
