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
  same,
  SCORED,
  setup,
  skip,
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
    patch(window, 'setTimeout', (set) => (task, delay) => set(task, delay === 1000 ? 50_000 : delay));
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
