// Progressive fill: IDs first, hits at once, misses in one batch.

import {
  assert,
  fails,
  ids,
  isError,
  NEW,
  nextEvent,
  patch,
  range,
  record,
  same,
  setup,
  SOURCES,
  states,
  test,
  titles,
  until,
  watch,
} from '../kit.js';

const FIVE = { size: 5 };

test('a cold page costs two requests, and fills in in list order', async () => {
  const { list, backend } = setup();
  const view = list.page(NEW, FIVE);
  const snapshots = record(view);
  const { total, hasNextPage, hasPreviousPage, isFetching, isStale } = await view.settled();
  same(backend.take(), ['/ids?offset=0&limit=5', '/items?ids=30,29,28,27,26']);
  same([...new Set(snapshots.map(({ status }) => status))], ['loading', 'filling', 'complete']);
  same(ids(view), range(30, 26));
  same(states(view), Array(5).fill('network'));
  same([total, hasNextPage, hasPreviousPage, isFetching, isStale], [30, true, false, false, false]);
});

for (const [paging, source] of Object.entries(SOURCES)) {
  test(`pages of a list by ${paging} are right, and are stored`, async () => {
    const first = setup({ count: 12, list: { ids: source } });
    const expected = [range(12, 8), range(7, 3), [2, 1], []];
    for (const page of [2, 1, 3, 4]) {
      const snapshot = await first.list.page(NEW, { page, size: 5 }).settled();
      same([snapshot.status, ids(snapshot), snapshot.hasNextPage], ['complete', expected[page - 1], page < 3]);
    }
    const { list, backend } = await first.reopen();
    backend.intercept = () => Promise.reject(new TypeError('offline'));
    const snapshot = await list.page(NEW, { page: 2, size: 5 }).settled();
    same([snapshot.status, ids(snapshot), snapshot.error.code], ['complete', expected[1], 'network']);
    same(states(snapshot), Array(5).fill('disk'));
  });
}

test('reading 1,2,3 and then 2,3,4 asks for 4 alone', async () => {
  const { posts, backend, cache } = setup();
  await posts.getMany([1, 2, 3]);
  same(
    (await posts.getMany([4, '3', 2, 99])).map((post) => post?.id),
    [4, 3, 2, undefined],
  );
  same(backend.take().slice(0, 2), ['/items?ids=1,2,3', '/items?ids=4,99']);
  assert.include(cache.stats(), { memoryHits: 2, diskHits: 0, misses: 5, hitRatio: 2 / 7, storage: 'indexeddb' });
});

test('hits from both levels show while the batch of misses is held back', async () => {
  const first = setup();
  await first.posts.getMany([1, 3]);
  const { posts, list, backend } = await first.reopen();
  await posts.get(2);
  backend.take();
  const batch = backend.hold('/items');
  const view = list.page({ sort: 'old' }, FIVE);
  record(view);
  await batch.arrived;
  const before = view.getSnapshot();
  same([before.status, states(before)], ['filling', ['disk', 'memory', 'disk', 'pending', 'pending']]);
  same(backend.take('/items'), ['/items?ids=4,5']);
  batch.release();
  const after = await view.settled();
  same(
    titles(after),
    range(1, 5).map((id) => `post ${id}`),
  );
  assert.strictEqual(after.rows[0], before.rows[0]);
});

test('memory hits show in the same tick, before any subscription, and making a view starts nothing', async () => {
  const { list, backend, cache } = setup();
  await list.page(NEW, FIVE).settled();
  backend.take();
  const { getSnapshot } = list.page(NEW, FIVE);
  same(states(getSnapshot()), Array(5).fill('memory'));
  assert.strictEqual(getSnapshot(), getSnapshot());
  same(list.page(NEW, { page: 2, size: 5 }).getSnapshot().status, 'loading');
  await cache.flush();
  same(backend.take(), []);
});

test('a reload shows the stored page before any request answers', async () => {
  const first = setup();
  await first.list.page(NEW, FIVE).settled();
  const { list, backend } = await first.reopen();
  backend.hold('/ids');
  const snapshot = await until(list.page(NEW, FIVE), ({ status }) => status === 'complete');
  same([ids(snapshot), snapshot.isStale, snapshot.isFetching], [range(30, 26), true, true]);
});

for (const paging of ['offset', 'cursor']) {
  test(`settled waits for the refresh of a stored page by ${paging}`, async () => {
    const first = setup({ list: { ids: SOURCES[paging] } });
    await first.list.page(NEW, FIVE).settled();
    const { list, backend } = await first.reopen();
    backend.add(31);
    const [gate, view] = [backend.hold('/ids'), list.page(NEW, FIVE)];
    const settled = view.settled();
    await until(view, ({ status }) => status === 'complete');
    gate.release();
    same(ids(await settled), range(31, 27));
  });
}

test('IDs that the backend does not know drop out', async () => {
  const { list, backend } = setup();
  backend.posts.delete(28);
  const snapshot = await list.page(NEW, FIVE).settled();
  same([snapshot.status, ids(snapshot), snapshot.missing], ['complete', [30, 29, 27, 26], ['28']]);
});

test('five views of one page, and reads of its items, make one request each', async () => {
  const { list, posts, backend } = setup();
  await Promise.all(range(1, 5).map(() => list.page(NEW, FIVE).settled()));
  same(backend.take().length, 2);
  await Promise.all([posts.get(1), posts.item(1).settled(), posts.byIds([2, 1]).settled(), posts.getMany([3, 2])]);
  same(backend.take(), ['/items?ids=1,2,3']);
});

test('a request is aborted when the last view that wants it has left', async () => {
  const { posts, backend, cache } = setup();
  const gate = backend.hold('/items');
  const stops = [posts.item(1), posts.item(1)].map((view) => view.subscribe(() => {}));
  const { signal } = await gate.arrived;
  stops[0]();
  await posts.get(2);
  await cache.flush();
  assert.isFalse(signal.aborted);
  stops[1]();
  await new Promise((resolve) => signal.addEventListener('abort', resolve));
});

test('function sources get IDs as the backend spelt them, with params and a signal', async () => {
  const calls = [];
  const { list } = setup({
    posts: {
      items: (asked, { signal }) => (calls.push([asked, signal.aborted]), asked.toReversed().map((id) => ({ id }))),
    },
    list: { ids: ({ params, offset, limit }) => (calls.push([params, offset, limit]), { ids: [7, 'x'], total: 9 }) },
  });
  const { items, total } = await list.page({ day: new Date(0) }, { page: 2, size: 2 }).settled();
  same([items, total], [[{ id: 7 }, { id: 'x' }], 9]);
  same(calls, [
    [{ day: new Date(0) }, 2, 2],
    [[7, 'x'], false],
  ]);
});

test('transient failures are retried, others are not, and neither is stored', async () => {
  const { posts, backend } = setup({ cache: { retry: 1 } });
  const statuses = [503, undefined, 400, 500, 500];
  backend.intercept = () => {
    const status = statuses.shift();
    return status && new Response('no', { status });
  };
  same((await posts.get(1)).id, 1);
  assert.include(await fails(posts.get(2), 'http', /400/), { status: 400, url: '/items?ids=2' });
  const { status, rows } = await posts.byIds([1, 2]).settled();
  same([status, rows.map(({ state }) => state), backend.take().length], ['error', ['ready', 'error'], 5]);
  same((await posts.get(2)).id, 2);
});

test('parse runs once a revision, and an item that it refuses fails alone', async () => {
  let calls = 0;
  const parse = (raw) => (calls++, raw.id === 3 ? assert.fail('no') : { ...raw, seen: new Date(0) });
  const { posts } = setup({ posts: { parse } });
  const { rows, items } = await posts.byIds([1, 2, 3]).settled();
  isError(rows[2].error, 'bad-response', /`parse` refused item 3/);
  assert.strictEqual(await posts.get(1), items[0]);
  same([calls, items[0].seen], [3, new Date(0)]);
});

test('set stores what the app has, and persist: false stores nothing', async () => {
  const first = setup();
  first.posts.set([{ id: 1, title: 'mine' }]);
  const secrets = (cache) => cache.collection('secrets', { items: { url: '/items?ids={ids}' }, persist: false });
  await secrets(first.cache).get(2);
  const { posts, cache, backend } = await first.reopen();
  same((await posts.get(1)).title, 'mine');
  await secrets(cache).get(2);
  same(backend.take(), ['/items?ids=2', '/items?ids=2']);
});

test('defining a collection or a list again replaces its options and keeps its data', async () => {
  const { cache, posts, list, backend } = setup();
  await list.page(NEW, FIVE).settled();
  backend.take();
  cache
    .collection('posts', { items: { url: '/items?ids={ids}', maxBatch: 1 } })
    .list('all', { ids: SOURCES.offset, staleTime: 60_000 });
  await posts.getMany([30, 1, 2]);
  same(ids(await list.page(NEW, FIVE).settled()), range(30, 26));
  same(backend.take(), ['/items?ids=1', '/items?ids=2']);
});

test('initialData shows at once, is stored, and is not fetched', async () => {
  const { list, posts, backend } = setup({ list: { staleTime: 60_000 } });
  const view = list.page(NEW, { size: 2, initialData: { items: [{ id: 30 }, { id: 29 }], total: 30 } });
  const first = view.getSnapshot();
  assert.strictEqual(first, view.getServerSnapshot());
  same([first.status, ids(first), first.total], ['complete', [30, 29], 30]);
  assert.strictEqual((await view.settled()).rows[0], first.rows[0]);
  same([await posts.get(29), backend.take()], [{ id: 29 }, []]);
});

test('an inactive, paused or closed cache holds nothing, and says why', async () => {
  const inactive = setup({ cache: { active: false } });
  same((await inactive.list.page(NEW).settled()).status, 'loading');
  await fails(inactive.posts.get(1), 'config', /inactive/);
  const { posts, list, cache, backend } = setup({ cache: { scope: null } });
  const view = await watch(list.page(NEW, FIVE));
  for (const task of [() => posts.get(1), cache.clear, posts.invalidate, () => posts.update(1, assert.fail)])
    await fails(task, 'closed', /paused/);
  same([view.getSnapshot().status, backend.take()], ['loading', []]);
  cache.setScope('ann');
  same(ids(await view.settled()), range(30, 26));
  await cache.close();
  await fails(posts.get(1), 'closed', /closed/);
});

test('onEvent hears of requests and hits', async () => {
  const { posts, cache } = setup();
  const [request, hit] = ['request', 'hit'].map((wanted) => nextEvent(cache, ({ type }) => type === wanted));
  await posts.getMany([1, 2]);
  await posts.get(1);
  assert.deepInclude(await request, { collection: 'posts', ids: ['1', '2'], url: '/items?ids=1,2' });
  assert.include(await hit, { collection: 'posts', level: 'memory', count: 1 });
});

test('20,000 IDs that resolve together make few snapshots', async () => {
  const { posts } = setup({ count: 20_000 });
  const view = posts.byIds(range(1, 20_000));
  const began = performance.now();
  const snapshots = record(view);
  same((await view.settled()).items.length, 20_000);
  // One for each eighth of the rows, beside one for each 100 ms that the machine takes.
  assert.isBelow(snapshots.length, 20 + (performance.now() - began) / 100);
});

test('adding 500 items to 5,000 stored ones writes 500 records', async () => {
  const { posts, cache } = setup({ count: 5500 });
  await posts.getMany(range(1, 5000));
  await cache.flush();
  const keys = [];
  patch(
    IDBObjectStore.prototype,
    'put',
    (put) =>
      function (value) {
        keys.push(value.key);
        return put.call(this, value);
      },
  );
  await posts.getMany(range(5001, 5500));
  await cache.flush();
  same(keys.filter((key) => key !== 'usage').length, 500);
});

test('a new parse reaches a live view when that is refreshed', async () => {
  const { cache, posts } = setup();
  const view = await watch(posts.item(1));
  cache.collection('posts', { items: { url: '/items?ids={ids}' }, parse: () => ({ title: 'parsed' }) });
  same(titles(await view.refresh()), ['parsed']);
});

test('the counts and their hit ratio outlast a pause', async () => {
  const { cache, posts } = setup();
  await posts.get(1).then(() => posts.get(1));
  cache.setScope(null);
  assert.include(cache.stats(), { memoryHits: 1, misses: 1, hitRatio: 0.5, storage: 'memory' });
});
