// Each recipe against its real server, from the packed package in a real browser.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { bundle, scratch } from '../../scripts/packed.mjs';
import { freePort, serve } from '../../scripts/serve.mjs';
import { ENGINES, startBrowser } from '../support/browser.js';
import { djangoOnPostgres, gitea, POSTS, SERVERS, startDjango } from './servers.js';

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
  const cache = createCache({ name: recipe, scope: 'public', retry: 0 });
  let posts;
  const list = recipes[recipe]({ collection: (...args) => (posts = cache.collection(...args)) }, base);
  // WordPress wraps a title, and some servers add fields.
  const plain = (item) => item && { id: item.id, title: item.title.rendered ?? item.title };
  const page = async (page) => {
    const { items, total, hasNextPage, error } = await list.page({ query: '' }, { page, size: 40 }).settled();
    return { items: items.map(plain), total, hasNextPage, error: error?.code };
  };
  const result = { second: await page(2) };
  if (isUp) {
    Object.assign(result, {
      read: (await posts.getMany([130, 999, 1])).map(plain),
      last: await page(4),
      past: (await page(9)).items,
    });
    const feed = list.feed({ query: '' }, { size: 30 });
    for (let snapshot = await feed.settled(); snapshot.hasNextPage && !snapshot.error;)
      snapshot = await feed.fetchNextPage();
    result.feed = feed.getSnapshot().items.map(plain);
  }
  await cache.close();
  return result;
}

/** Runs in the page: down to the end of a feed that drops rows, and back up with nothing held above. */
async function bothWays(recipe, base) {
  const [{ createCache }, recipes] = [await import('/kit.js'), await import('/recipes.js')];
  const cache = createCache({ name: `${recipe} both ways`, scope: 'public', retry: 0 });
  const list = recipes[recipe](cache, base);
  const feed = list.feed({}, { size: 25, maxRows: 50 });
  const stop = feed.subscribe(() => {});
  const edges = [];
  const note = ({ items, error }) => edges.push(error?.message ?? `${items[0].id}-${items.at(-1).id}/${items.length}`);
  for (note(await feed.settled()); feed.getSnapshot().hasNextPage && edges.length < 20;)
    note(await feed.fetchNextPage());
  await list.invalidate();
  for (await feed.settled(); feed.getSnapshot().hasPreviousPage && edges.length < 20;)
    note(await feed.fetchPreviousPage());
  stop();
  await cache.close();
  return edges;
}

/** Runs in the page. */
async function search(base) {
  const [{ createCache }, { meilisearchFacets }] = [await import('/kit.js'), await import('/recipes.js')];
  const cache = createCache({ name: 'facets', scope: 'public' });
  const { meta, rows } = await meilisearchFacets(cache, base).page({ query: '12' }, { size: 1 }).settled();
  await cache.close();
  return [meta, rows[0].id, rows[0].meta.title];
}

/** Runs in the page. For each filter and sort: the rows that the rule proves, and then the server's. */
async function proofs(base, isPostgres) {
  const [{ createCache }, { djangoRule }] = [await import('/kit.js'), await import('/recipes.js')];
  const cache = createCache({ name: `rule ${base}`, scope: 'public' });
  const [list, shown, errors] = [djangoRule(cache, base, isPostgres), [[], []], []];
  cache.onEvent(({ error }) => error && errors.push(error.message));
  await list.prefetch({ sort: 'id' }, { pages: 'all' });
  for (const sort of ['title', '-title', 'due', '-due', 'price', 'priority']) {
    const view = list.page({ status: 'todo', sort }, { size: 30 });
    [view.getSnapshot(), await view.settled()].forEach(({ rows }, index) =>
      shown[index].push(rows.map(({ id }) => id)),
    );
  }
  await cache.close();
  return [...shown, errors];
}

const DOWN_AND_UP = [
  '1-25/25',
  '1-50/50',
  '26-75/50',
  '51-100/50',
  '76-125/50',
  '81-130/50',
  '56-105/50',
  '31-80/50',
  '6-55/50',
  '1-50/50',
];

/** What only some servers are asked. */
const EXTRAS = {
  async django(tab, base) {
    assert.deepEqual(await tab.run(bothWays, 'djangoCursor', base), DOWN_AND_UP);
    const [proven, sent, errors] = await tab.run(proofs, base, false);
    assert.deepEqual([proven, sent.flat().length, errors], [sent, 180, []]);
  },
  relay: async (tab, base) => assert.deepEqual(await tab.run(bothWays, 'relay', base), DOWN_AND_UP),
  meilisearch: async (tab, base) =>
    assert.deepEqual(await tab.run(search, base), [{ tag: { even: 6, odd: 5 } }, '12', [{ start: 5, length: 2 }]]),
};

test("django's rule proves the server's rows on PostgreSQL too", async (t) => {
  const port = await freePort();
  const base = `http://127.0.0.1:${port}`;
  t.after(await djangoOnPostgres(base, port));
  for (const browser of browsers) {
    const [proven, sent, errors] = await (await browser.open(site.url)).run(proofs, base, true);
    assert.deepEqual([proven, sent.flat().length, errors], [sent, 180, []]);
  }
});

test('JSON:API gives a page with its authors, and people by ID', async (t) => {
  const port = await freePort();
  const base = `http://127.0.0.1:${port}`;
  t.after(await startDjango(`${base}/people/`, port, { DATABASE: `${scratch()}/articles.db` }, 'json_api_app'));
  const read = async (base) => {
    const [{ createCache }, { jsonApi }] = [await import('/kit.js'), await import('/recipes.js')];
    const { people, articles } = jsonApi(createCache({ name: base, scope: 'public' }), base);
    const { rows, total } = await articles.page({}, { page: 2, size: 2 }).settled();
    const named = [...rows.map(({ included }) => included.author.item), ...(await people.getMany([1, 2, 9]))];
    return [total, named.map((person) => person?.attributes.name)];
  };
  for (const browser of browsers)
    assert.deepEqual(await (await browser.open(site.url)).run(read, base), [
      7,
      ['person 1', 'person 2', 'person 1', 'person 2', null],
    ]);
});

/** Runs in the page: the newest issues with one of two labels, how many have, and the requests for that. */
async function triage(base) {
  const [{ createCache }, recipes] = [await import('/kit.js'), await import('/recipes.js')];
  const asked = [];
  const note = (request) => (asked.push(request.url.includes('since=') ? 'since' : 'page'), fetch(request));
  // An issue is no older than the test, so the overlap is cut short.
  const cache = createCache({ name: 'gitea', scope: 'public', retry: 0, fetch: note });
  const list = recipes.gitea({ collection: (name, own) => cache.collection(name, { ...own, replicaLag: 1 }) }, base);
  const view = list.page({ repo: 'app', labels: ['bug', 'docs'] }, { size: 3 });
  const { items, total, error, isStale } = await view.settled();
  await cache.close();
  return { titles: items.map(({ title }) => title), total, error: error?.code, isStale, asked: asked.join() };
}

test('Gitea’s issues are kept, filtered as it cannot, and refreshed by `since`, also after a deletion', async (t) => {
  const port = await freePort();
  const base = `http://127.0.0.1:${port}`;
  const { stop, call } = await gitea(base, port);
  t.after(stop);
  const tabs = await Promise.all(browsers.map((browser) => browser.open(site.url)));
  const expect = async (numbers, total, asked, rest = { isStale: false }) => {
    for (const tab of tabs) {
      const { asked: got, ...shown } = await tab.run(triage, base);
      assert.deepEqual(shown, { titles: numbers.map((number) => `issue ${number}`), total, ...rest });
      assert.match(got, asked);
    }
  };
  await expect([120, 118, 117], 80, /^(page,?){3,4}$/);
  await call('PUT', '/issues/119/labels', { labels: [1] });
  await call('POST', '/issues', { title: 'issue 121', labels: [2] });
  await expect([121, 120, 119], 82, /^(since,)+page$/);
  await call('DELETE', '/issues/120');
  await call('POST', '/issues', { title: 'issue 122', labels: [3] });
  await expect([121, 119, 118], 81, /^(since,)+(page,?){4,5}$/);
  await stop();
  await expect([121, 119, 118], 81, /^since$/, { isStale: true, error: 'network' });
});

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
        await EXTRAS[recipe]?.(tab, base);
        const result = await tab.run(browse, recipe, base, true);
        // Relay has no total, so that is known only once the end has been seen.
        if (recipe === 'relay') result.second.total ??= 130;
        assert.deepEqual(result, { second, read: [POSTS[129], null, POSTS[0]], last, past: [], feed: POSTS });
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
