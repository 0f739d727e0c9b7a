// What shows before the engine runs, and how the engine takes over.

import {
  assert,
  freshPackage,
  ids,
  NEW,
  onDisk,
  PAGES,
  patch,
  range,
  record,
  retime,
  same,
  SCORED,
  setup,
  skip,
  slowWrite,
  SOURCES,
  states,
  test,
  titles,
  until,
  watch,
} from '../kit.js';

const isFull = ({ status }) => status === 'complete';
const firstVisit = async (options) => {
  const fresh = await freshPackage();
  return { ...setup({ ...options, fresh }), ...fresh };
};

/** Reloads, into a page whose engine does not come until `serve` is called. */
async function reload(kit, more) {
  const fresh = await freshPackage();
  const next = await kit.reopen({ ...more, fresh });
  kit.backend.take();
  return { ...next, ...fresh };
}

/** Checks that once `count` rows are ready, no later snapshot has fewer. */
function assertNoBlink(snapshots, count) {
  const counts = snapshots.map(({ items }) => items.length);
  same(new Set(counts.slice(counts.indexOf(count))), new Set([count]));
}

for (const [name, list, requests] of [
  ['ids', { ids: SOURCES.offset }, ['/ids?offset=0&limit=3', '/items?ids=30,29,28']],
  ['pages', { ids: SOURCES.offset, pages: PAGES }, ['/pages?offset=0&limit=3']],
]) {
  test(`a first visit with ${name} shows the page before the engine is even asked for, and sends nothing twice`, async () => {
    let parsed = 0;
    const kit = await firstVisit({ list, posts: { parse: (raw) => (parsed++, { ...raw }) } });
    // However slow the machine is, the deadline does not pass.
    retime(1000, 50_000);
    const [view, gate] = [kit.list.page(NEW, { size: 3 }), kit.backend.hold(requests.at(-1))];
    const snapshots = record(view);
    await gate.arrived;
    assert.isFalse(await kit.isAsked());
    gate.release();
    const early = await until(view, isFull);
    assert.include(early, { total: 30, hasNextPage: true, isStale: false, isFetching: false });
    await kit.serve();
    assert.strictEqual(await view.settled(), early);
    assert.strictEqual(await kit.posts.get(30), early.items[0]);
    assertNoBlink(snapshots, 3);
    same([kit.backend.take(), parsed, kit.cache.stats().requests], [requests, 3, requests.length]);
    same(states(await (await kit.reopen()).posts.item(28).settled()), ['disk']);
  });
}

test('on a first visit, the request does not wait for the database to open', async () => {
  const fresh = await freshPackage();
  patch(IDBFactory.prototype, 'open', () => () => ({}));
  const { list, backend } = setup({ list: { pages: PAGES }, fresh });
  const gate = backend.hold('/pages');
  record(list.page(NEW, { size: 3 }));
  await gate.arrived;
  assert.isFalse(await fresh.isAsked());
  await fresh.serve(404);
});

for (const status of [200, 404]) {
  test(`the first page does not wait for the head start's chunk, and all is sent once if that gets a ${status}`, async () => {
    const fresh = await freshPackage('head-start.js');
    // However slow the machine is, the engine's deadline does not pass.
    retime(1000, 50_000);
    const { list, posts, backend } = setup({ list: { pages: PAGES }, fresh });
    const gate = backend.hold('/pages');
    const views = [list.page(NEW, { size: 3 }), posts.item(7)];
    views.forEach(record);
    await gate.arrived;
    gate.release();
    await fresh.serve(status);
    await Promise.all(views.map((view) => view.settled()));
    same(views.map(ids), [[30, 29, 28], [7]]);
    same(backend.take().sort(), ['/items?ids=7', '/pages?offset=0&limit=3']);
  });
}

for (const held of ['/ids', '/items']) {
  test(`behind a backend that hangs at ${held}, the engine loads and takes the request over`, async () => {
    const { list, backend, serve, cache, asked } = await firstVisit();
    const [gate, view] = [backend.hold(held), list.feed(NEW, { size: 2 })];
    record(view);
    await Promise.all([gate.arrived, asked()]);
    await serve().then(() => cache.ready);
    gate.release();
    same(
      [ids(await view.settled()), backend.take()],
      [
        [30, 29],
        ['/ids?offset=0&limit=2', '/items?ids=30,29'],
      ],
    );
  });
}

test('the engine alone retries and reports a request of the head start that failed', async () => {
  const { list, backend, serve, asked, errors } = await firstVisit({ cache: { retry: 1 } });
  backend.intercept = () => new Response('', { status: 503 });
  const view = list.page(NEW);
  record(view);
  await asked();
  same([view.getSnapshot().status, errors], ['loading', []]);
  await serve();
  same([(await view.settled()).error.status, backend.take().length, errors.length], [503, 2, 1]);
});

test('views of one moment share their requests, what they include too', async () => {
  const { cache, posts, backend, serve } = await firstVisit();
  const likes = cache.collection('likes', {
    items: (asked) => (backend.log.push(`likes ${asked}`), asked.map((id) => ({ id }))),
  });
  const full = posts.include({ likes: { from: likes } });
  const views = [full.item(1), full.item(2), full.byIds([2, 3])];
  await Promise.all(views.map((view) => until(view, ({ rows }) => rows[0]?.included?.likes.state === 'ready')));
  await serve();
  await Promise.all(views.map((view) => view.settled()));
  same(backend.take(), ['/items?ids=1,2,3', 'likes 1,2,3']);
});

const POSTED = { url: '/ids', body: { offset: '{offset}', limit: '{limit}' }, path: 'rows', total: 'total' };
const BOTH_WAYS = ({ aroundId, limit }) => range(aroundId + 1, aroundId + 2 - limit);
const FIRST_VIEWS = {
  'a link to page 7': [{}, ({ list }) => list.page(NEW, { page: 7, size: 2 }), [18, 17]],
  'a window': [{}, ({ list }) => list.window(NEW, { start: 11, count: 2 }), [19, 18]],
  'a POST': [{ ids: POSTED }, ({ list }) => list.page({}, { page: 2, size: 2 }), [28, 27]],
  'a search with a meta': [
    { ids: { ...SOURCES.offset, meta: 'total' } },
    ({ list }) => list.page(NEW, { size: 1 }),
    [30],
  ],
  'a feed around a row': [
    { ids: BOTH_WAYS, paging: 'cursor' },
    ({ list }) => list.feed({}, { size: 3, around: 9 }),
    [10, 9, 8],
  ],
  'a feed with maxRows': [
    { ids: { ...SOURCES.max_id, url: `${SOURCES.max_id.url}&before={firstId}` } },
    ({ list }) => list.feed({}, { size: 2, maxRows: 9 }),
    [30, 29],
  ],
  'a view of IDs': [{}, ({ posts }) => posts.byIds([4, 2]), [4, 2]],
};
for (const [name, [list, open, wanted]] of Object.entries(FIRST_VIEWS)) {
  test(`on a first visit, ${name} waits for no engine, which then sends nothing twice`, async () => {
    const kit = await firstVisit({ list });
    kit.backend.intercept = async (url, _, request) =>
      request.method === 'POST'
        ? kit.backend.fetch(new Request(`/ids?${new URLSearchParams(await request.json())}`))
        : undefined;
    const view = open(kit);
    const snapshots = record(view);
    const early = await until(view, isFull);
    same(ids(early), wanted);
    kit.backend.take();
    await kit.serve();
    const late = await view.settled();
    assert.strictEqual(late.rows, early.rows);
    same([late.meta, kit.backend.take()], [early.meta, []]);
    assertNoBlink(snapshots, wanted.length);
  });
}

for (const source of ['offset', 'page number', 'cursor', 'max_id', 'next URL']) {
  test(`by ${source}, a feed's next pages wait for no engine`, async () => {
    const { list, backend, serve } = await firstVisit({ list: { ids: SOURCES[source] } });
    const feed = list.feed(NEW, { size: 6 });
    await until(feed, isFull);
    const growing = record(feed);
    await feed.fetchNextPage();
    same(ids(await feed.fetchNextPage()), range(30, 13));
    const counts = growing.map(({ items }) => items.length);
    same(
      counts,
      counts.toSorted((a, b) => a - b),
    );
    const snapshots = record(feed);
    same(backend.take().length, 6);
    await serve();
    // The engine takes those replies, but sees for itself that no row has slipped between two numbered pages.
    const checks = source === 'page number' ? ['/ids?page=1&limit=6', '/ids?page=2&limit=6'] : [];
    same([ids(await feed.settled()), backend.take()], [range(30, 13), checks]);
    assertNoBlink(snapshots, 18);
  });
}

test('get waits for no engine on a first visit, which then holds the item', async () => {
  const { posts, backend, serve, cache } = await firstVisit();
  same(
    (await posts.getMany([2, 1])).map(({ id }) => id),
    [2, 1],
  );
  await serve().then(() => cache.ready);
  same([(await posts.get(2)).id, backend.take()], [2, ['/items?ids=2,1']]);
});

test('a list with an option that the head start does not know is left to the engine', async () => {
  const { list, backend, asked, serve } = await firstVisit({
    list: { ids: SCORED, scoreField: 'score', bucketStaleTime: 1 },
  });
  const view = list.page({}, { size: 1 });
  record(view);
  await asked();
  same(backend.take(), []);
  await serve();
  same(ids(await view.settled()), [30]);
});

test('with no engine, writes go out and show at once, and one that fails rolls back', async () => {
  const { posts, list, backend, serve } = await firstVisit();
  const view = list.page(NEW, { size: 3 });
  await until(view, isFull);
  const [edit, removal, insert] = [slowWrite(), slowWrite(), slowWrite()];
  const writes = [
    posts.update(30, edit.write, { optimistic: (post) => ({ ...post, title: 'edit' }) }),
    posts.remove(29, removal.write, { optimistic: true }).catch((reason) => reason),
    posts.insert(insert.write, { optimistic: { title: 'draft' }, into: [{ list, params: NEW }] }),
  ];
  same([titles(view), view.getSnapshot().total], [['draft', 'edit', 'post 28'], 30]);
  await Promise.all([edit.begun, removal.begun, insert.begun]);
  removal.reject('refused');
  edit.resolve(backend.edit(30, { title: 'edit' }));
  await Promise.all(writes.slice(0, 2));
  same(titles(view), ['draft', 'edit', 'post 29', 'post 28']);
  const snapshots = record(view);
  await serve();
  insert.resolve(backend.add(31, { title: 'draft' }));
  await writes[2];
  same(titles(await view.settled()), ['draft', 'edit', 'post 29']);
  same(new Set(snapshots.map((snapshot) => titles(snapshot).slice(0, 3).join())), new Set(['draft,edit,post 29']));
});

for (const kind of ['page', 'feed']) {
  test(`an insert that ends before the engine runs stays in its ${kind}`, async () => {
    const first = setup();
    await first.list[kind](NEW, { size: 3 }).settled();
    const { posts, list, backend, serve, cache } = await reload(first);
    const view = list[kind](NEW, { size: 3 });
    await until(view, isFull);
    const optimistic = { title: 'new' };
    await posts.insert(() => backend.add(31, optimistic), {
      optimistic,
      into: [{ list, params: NEW }],
      useResult: true,
    });
    const snapshots = record(view);
    await serve();
    same(ids(await view.settled())[0], 31);
    same(new Set(snapshots.map(({ items, total }) => `${items[0].title} ${total}`)), new Set(['new 31']));
    await cache.flush().then(view.settled);
    backend.add(32);
    await list.invalidate();
    same((await view.settled()).newCount, kind === 'feed' ? 1 : undefined);
  });
}

test('a write whose tab dies before its engine has come is not undone by the stored copy', async () => {
  const first = setup();
  await first.posts.get(30);
  const dying = await reload(first);
  // Its tab hears of nothing, and tells nobody.
  const restore = patch(BroadcastChannel.prototype, 'postMessage', () => () => {});
  const write = slowWrite();
  void dying.posts.update(30, write.write);
  await write.begun;
  restore();
  first.backend.edit(30, { title: 'new' });
  const next = setup({ name: first.name, backend: first.backend });
  same((await next.posts.get(30)).title, 'new');
  write.resolve();
});

test('with the engine running, a cold page asks the backend while it reads the disk', async () => {
  const { list, posts, backend, cache } = setup();
  await posts.get(1).then(cache.flush);
  backend.take();
  let asked;
  patch(
    IDBObjectStore.prototype,
    'get',
    (get) =>
      function (key) {
        const request = get.call(this, key);
        request.addEventListener('success', () => (asked ??= backend.log.length));
        return request;
      },
  );
  await list.page(NEW, { size: 2 }).settled();
  same(asked, 1);
});

const OPEN = {
  page: (list) => list.page(NEW, { size: 3 }),
  feed: (list) => list.feed(NEW, { size: 3 }),
};
for (const [paging, source] of Object.entries(SOURCES)) {
  for (const [kind, open] of Object.entries(OPEN)) {
    test(`the reply for a ${kind} by ${paging} replaces what the disk has given meanwhile`, async () => {
      const first = setup({ list: { ids: source } });
      await open(first.list).settled();
      const { list, backend, cache } = await first.reopen();
      await cache.ready;
      backend.take();
      backend.order.splice(0, 2, 29, 30);
      const [gate, view] = [backend.hold('/ids'), open(list)];
      same(ids(await until(view, isFull)), [30, 29, 28]);
      gate.release();
      await view.settled();
      same([ids(view), view.getSnapshot().isStale, backend.take('/ids').length], [[29, 30, 28], false, 1]);
    });
  }
}

const BETWEEN = {
  'an invalidation': ({ posts }) => posts.invalidate([30]),
  'a write': ({ posts }) => posts.update(30, () => {}),
  'a change in another tab': ({ name, backend }) => setup({ name, backend }).posts.invalidate([30]),
};
for (const [name, change] of Object.entries(BETWEEN)) {
  test(`${name} wins over a reply that the head start got before it`, async () => {
    const kit = await firstVisit();
    const view = kit.list.page(NEW, { size: 2 });
    await until(view, isFull);
    kit.backend.edit(30, { title: 'new' });
    kit.backend.take();
    const changing = change(kit);
    await until(view, ({ isStale }) => isStale);
    await Promise.all([kit.serve(), changing]);
    same([titles(await view.settled()), kit.backend.take('/items')], [['new', 'post 29'], ['/items?ids=30']]);
  });
}

const LOGOUTS = {
  'clear()': ({ cache }) => cache.clear(),
  'clear() in another tab': ({ name, backend }) => setup({ name, backend }).cache.clear(),
  setScope: ({ cache }) => cache.setScope(null),
};
for (const [name, logOut] of Object.entries(LOGOUTS)) {
  test(`${name} takes the head start's rows away with no engine, for good`, async () => {
    const kit = await firstVisit();
    const view = kit.list.page(NEW, { size: 2 });
    await until(view, isFull);
    const loggingOut = logOut(kit);
    await until(view, ({ rows }) => !rows.length);
    const snapshots = record(view);
    kit.backend.intercept = () => new Response('', { status: 401 });
    await Promise.all([kit.serve(), kit.cache.ready, loggingOut]);
    await kit.cache.close();
    same(snapshots.flatMap(ids), []);
    if (name !== 'setScope') assert.notInclude(JSON.stringify(await onDisk(kit.name)), 'post 30');
  });
}

const MONTHLY = {
  ids: { ...SCORED, url: '/ids?scores=1&since={bucketStart}&until={bucketEnd}' },
  bucket: 'month',
  scoreField: 'score',
};
const VIEWS = {
  page: ({ list }) => list.page(NEW, { page: 2, size: 3 }),
  'page by cursor': ({ posts }) => posts.list('cursor', { ids: SOURCES.cursor }).page({}, { page: 2, size: 3 }),
  window: ({ list }) => list.window(NEW, { start: 10, count: 3 }),
  feed: ({ list }) => list.feed(NEW, { size: 3 }),
  'range of buckets': ({ posts }) =>
    posts.list('monthly', MONTHLY).page({ from: '1970-01-01', to: '1970-03-01' }, { size: 3 }),
  merge: ({ posts }) => {
    const list = posts.list('scored', { ids: SCORED, scoreField: 'score' });
    return posts.list('merged', { merge: { list, over: () => [{}] } }).feed({}, { size: 3 });
  },
  'view of IDs': ({ posts }) => posts.byIds([3, 99, 1, 2]),
};
for (const [name, open] of Object.entries(VIEWS)) {
  test(`on a reload, a ${name} shows its stored rows as stale until the engine has judged them`, async () => {
    const first = setup();
    const before = (await watch(open(first))).getSnapshot();
    let parsed = 0;
    const kit = await reload(first, { posts: { parse: (raw) => (parsed++, { ...raw }) } });
    const view = open(kit);
    const snapshots = record(view);
    const early = await until(view, isFull);
    const extent = ({ total, hasNextPage, missing, items }) => ({ total, hasNextPage, missing, items });
    same([extent(early), states(early), kit.backend.take()], [extent(before), ['disk', 'disk', 'disk'], []]);
    same([early.isFetching, early.rows.map(({ stale }) => stale)], [true, [true, true, true]]);
    await kit.serve();
    const judged = await view.settled();
    assert.strictEqual(judged.items, early.items);
    same([judged.isStale, judged.isFetching, parsed, kit.backend.take('/items')], [false, false, 3, []]);
    assertNoBlink(snapshots, 3);
  });
}

test('on a reload a feed has its depth, and "see more" before the engine adds one page', async () => {
  const first = setup();
  await (await watch(VIEWS.feed(first))).fetchNextPage();
  const kit = await reload(first);
  const feed = VIEWS.feed(kit);
  same(ids(await until(feed, isFull)), range(30, 25));
  const [next] = await Promise.all([feed.fetchNextPage(), kit.serve()]);
  same(ids(next), range(30, 22));
});

const forbid = (kit, prefix, view) => {
  kit.backend.intercept = (url) => (url.startsWith(prefix) ? new Response('', { status: 403 }) : undefined);
  return view.refresh();
};
const page = ({ list }) => list.page(NEW, { size: 3 });

/** Each does something before the reload, and gives the options of the reload and the titles that may show. */
const HIDDEN = {
  'another scope': () => [{ cache: { scope: 'bob' } }],
  'another buster': () => [{ cache: { buster: 'v2' } }],
  'a cleared scope': ({ cache }) => cache.clear().then(() => []),
  'a clear() that the disk missed': ({ name }) => (localStorage.setItem(`pagefill:["${name}",""]`, '2.1'), []),
  'an order past maxAge': () => (skip(5000), [{ list: { maxAge: 1000 } }]),
  'items past maxAge': () => (skip(5000), [{ posts: { maxAge: 1000 }, list: { maxAge: 1e6 } }]),
  'a cache that does not persist': () => [{ cache: { persist: false } }],
  'a list that does not persist': () => [{ list: { persist: false } }],
  'items that do not persist': () => [{ posts: { persist: false }, list: { persist: true } }],
  'a denied list': (kit) => forbid(kit, '/ids', page(kit)).then(() => []),
  'a denied item': (kit) => forbid(kit, '/items', kit.posts.item(29)).then(() => [{}, ['post 30', 'post 28']]),
  'a deleted item': ({ posts }) => posts.remove(29, () => {}).then(() => [{}, ['post 30', 'post 28']]),
  'a row that was taken out of its list': ({ list }) => list.delete(NEW, 29).then(() => []),
};
for (const [name, prepare] of Object.entries(HIDDEN)) {
  test(`the head start shows nothing of ${name}`, async () => {
    const earlier = setup();
    await page(earlier).settled();
    const first = await earlier.reopen();
    const [options, allowed = []] = await prepare(first);
    first.backend.intercept = () => Promise.reject(new TypeError('down'));
    const kit = await reload(first, options);
    const snapshots = record(page(kit));
    await kit.asked();
    same([...new Set(snapshots.flatMap(titles))], allowed);
  });
}
