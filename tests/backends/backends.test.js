// Each recipe against its real server, from the packed package in a real browser.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { bundle } from '../../scripts/packed.mjs';
import { freePort, serve } from '../../scripts/serve.mjs';
import { ENGINES, startBrowser } from '../support/browser.js';
import { POSTS, SERVERS } from './servers.js';

const site = await serve({
  '/': '',
  '/kit.js': await bundle('tests/browser/kit.js'),
  '/recipes.js': await bundle('tests/backends/recipes.js'),
});
const browsers = [];
for (const engine of ENGINES) browsers.push(await startBrowser(engine));
after(() => Promise.all([site, ...browsers].map((its) => its.close())));

/** Runs in the page. */
async function browse(recipe, base, isUp) {
  const [{ createCache }, recipes] = [await import('/kit.js'), await import('/recipes.js')];
  const cache = createCache({ name: recipe, retry: 0 });
  let posts;
  const list = recipes[recipe]({ collection: (...args) => (posts = cache.collection(...args)) }, base);
  const page = async (page) => {
    const { items, total, hasNextPage, error } = await list.page({ query: '' }, { page, size: 40 }).settled();
    return { items, total, hasNextPage, error: error?.code };
  };
  const result = { second: await page(2) };
  if (isUp) {
    Object.assign(result, {
      read: await posts.getMany([130, 999, 1]),
      last: await page(4),
      past: (await page(9)).items,
    });
    const feed = list.feed({ query: '' }, { size: 30 });
    for (let snapshot = await feed.settled(); snapshot.hasNextPage && !snapshot.error;)
      snapshot = await feed.fetchNextPage();
    result.feed = feed.getSnapshot().items;
  }
  await cache.close();
  return result;
}

for (const [recipe, start] of Object.entries(SERVERS)) {
  test(`${recipe} pages, batches, feeds, and shows what is stored once it is down`, async () => {
    const port = await freePort();
    const base = `http://127.0.0.1:${port}`;
    const stop = await start(base, port);
    const tabs = await Promise.all(browsers.map((browser) => browser.open(site.url)));
    const second = { items: POSTS.slice(40, 80), total: 130, hasNextPage: true };
    const last = { items: POSTS.slice(120), total: 130, hasNextPage: false };
    try {
      for (const tab of tabs) {
        assert.deepEqual(await tab.run(browse, recipe, base, true), {
          second,
          read: [POSTS[129], null, POSTS[0]],
          last,
          past: [],
          feed: POSTS,
        });
      }
    } finally {
      await stop();
    }
    for (const tab of tabs) {
      await tab.reload();
      assert.deepEqual(await tab.run(browse, recipe, base, false), { second: { ...second, error: 'network' } });
    }
  });
}
