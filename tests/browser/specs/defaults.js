// What must be right with no option set.

import {
  assert,
  createCache,
  defer,
  fails,
  freshPackage,
  ids,
  isError,
  NEW,
  patch,
  range,
  record,
  same,
  send,
  setup,
  SOURCES,
  states,
  test,
  titles,
  until,
  watch,
} from '../kit.js';

test('a write that gives a Response which is not ok has failed, and rolls back', async () => {
  const { posts, list } = setup();
  const view = await watch(list.page(NEW, { size: 2 }));
  const refuse = () => Response.json({ error: 'locked' }, { status: 500 });
  const error = await fails(posts.remove(30, refuse, { optimistic: true }), 'http');
  same([error.status, error.body, titles(view)], [500, { error: 'locked' }, ['post 30', 'post 29']]);
  await fails(setup({ cache: { active: false } }).posts.update(1, refuse), 'http');
});

test('with useResult, a Response is read as JSON, and the app can still read it', async () => {
  const { posts, backend, errors } = setup();
  const view = await watch(posts.item(1));
  const write = (title) => () => Response.json({ data: backend.edit(1, { title }) });
  const response = await posts.update(1, write('new'), { useResult: ({ data }) => data });
  same([titles(await view.settled()), backend.take().length, (await response.json()).data.id], [['new'], 1, 1]);
  await posts.update(1, () => (write('newer')(), new Response(null, { status: 204 })), { useResult: true });
  same([titles(await view.settled()), errors], [['newer'], []]);
});

test('a source function may give a Response', async () => {
  const items = ([id]) => (id === 1 ? Response.json([{ id }]) : Response.json({ why: 'no' }, { status: 422 }));
  const { posts, list } = setup({ posts: { items }, list: { ids: () => Response.json({ ids: [1], total: 1 }) } });
  same((await list.page().settled()).items, [{ id: 1 }]);
  same((await fails(posts.get(2), 'http', /422/)).body, { why: 'no' });
});

test('an item cannot be changed in place, but an optimistic edit may change its own copy', async () => {
  class Post {
    constructor(raw) {
      Object.assign(this, raw);
    }
  }
  for (const parse of [undefined, (raw) => new Post(raw)]) {
    const { posts, backend } = setup({ posts: { parse } });
    backend.edit(1, { tags: [{ name: 'a' }] });
    const view = await watch(posts.item(1));
    const [post] = view.getSnapshot().items;
    assert.throws(() => (post.title = 'mine'), TypeError);
    assert.throws(() => (post.tags[0].name = 'mine'), TypeError);
    const optimistic = (own) => (own.tags.push('b'), own);
    await posts.update(1, () => same(view.getSnapshot().items[0].tags.length, 2), { optimistic });
  }
});

test('a change between the first page and the opening of the stream is seen', async () => {
  const [name, opening] = [crypto.randomUUID(), Promise.withResolvers()];
  const fetch = (request) =>
    request.url.includes('/stream') ? opening.promise.then(() => window.fetch(request)) : kit.backend.fetch(request);
  const kit = setup({ cache: { fetch } });
  defer(kit.cache.follow({ url: `/stream?name=${name}` }));
  const view = await watch(kit.list.page(NEW, { size: 2 }));
  kit.backend.add(31);
  kit.backend.edit(30, { title: 'new' });
  opening.resolve();
  await send(name, 0, '\n');
  await until(view, ({ items }) => items[0]?.id === 31 && items[1].title === 'new');
});

for (const [name, read] of Object.entries({
  get: (posts) => posts.get(1),
  'a view': async (posts) => (await posts.item(1).settled()).items[0],
  'a subscriber': async (posts) => (await until(posts.item(1), ({ status }) => status !== 'filling')).items[0],
})) {
  test(`an item that parse refused is fetched again for ${name}, after a reload too`, async () => {
    const parse = (post) => (post.title.trim(), post);
    const kit = setup({ posts: { parse } });
    kit.backend.edit(1, { title: null });
    for (const count of [1, 1]) {
      same([states(await kit.posts.item(1).settled()), kit.backend.take().length], [['error'], count]);
      await kit.cache.flush().then(() => new Promise(setTimeout));
    }
    kit.backend.edit(1, { title: 'mended' });
    same((await read((await kit.reopen()).posts)).title, 'mended');
  });
}

test('an error that reaches no view and no listener goes to the console, once', async () => {
  const logged = [];
  patch(console, 'error', () => (error) => logged.push(error));
  const { backend } = setup();
  const cache = createCache({ name: crypto.randomUUID(), persist: false, fetch: backend.fetch, retry: 0 });
  defer(cache.close);
  const posts = cache.collection('posts', { items: () => Promise.reject(new Error('down')) });
  const list = posts.list('all', { ids: { ...SOURCES.offset, total: 'count' } });
  same((await list.page().settled()).status, 'error');
  await cache.apply([1, 2].map((id) => ({ op: 'move', id })));
  same(logged.length, 2);
  isError(logged[0], 'bad-response', /`total` finds no count/);
  isError(logged[1], 'bad-response', /a change was left out/);
});

for (const persist of [false, true]) {
  test(`two tied collections stop chasing a version that moves with every request, ${persist ? 'stored' : 'in memory'}`, async () => {
    let version = 0;
    const options = { items: () => (version < 50 ? [{ id: 1, version: ++version }] : []), versionField: 'version' };
    const { cache, posts } = setup({ posts: options, cache: { persist } });
    const views = [
      await watch(posts.item(1)),
      await watch(cache.collection('details', { ...options, changesWith: posts }).item(1)),
    ];
    for (let before; before !== version;) {
      before = version;
      for (const view of views) await view.settled();
    }
    assert.isAtMost(version, 5);
    same(views.map((view) => view.getSnapshot().isStale).sort(), [false, true]);
  });
}

test('an engine that cannot load keeps a bounded queue, and misses nothing when it comes', async () => {
  const fresh = await freshPackage();
  await fresh.serve(404);
  const { cache, posts, backend } = setup({ fresh });
  const view = await watch(posts.item(1));
  for (const id of range(100, 2100)) posts.set([{ id, title: 'dropped' }]);
  backend.edit(1, { title: 'new' });
  await posts.update(1, () => {});
  await fresh.serve();
  dispatchEvent(new Event('online'));
  await until(view, ({ items, isStale }) => items[0]?.title === 'new' && !isStale);
  same([await posts.get(100), cache.stats().storage], [undefined, 'indexeddb']);
});

test('where reading indexedDB throws, the cache works in memory', async () => {
  const fresh = await freshPackage();
  const own = Object.getOwnPropertyDescriptor(window, 'indexedDB');
  Object.defineProperty(window, 'indexedDB', { get: () => assert.fail('denied'), configurable: true });
  defer(() => Object.defineProperty(window, 'indexedDB', own));
  await fresh.serve();
  const { cache, list } = setup({ fresh });
  same([ids(await list.page(NEW, { size: 1 }).settled()), cache.stats().storage], [[30], 'memory']);
});

test('an optional param that is left out counts as undefined', async () => {
  const { list, backend } = setup();
  same(ids(await list.page({ locale: 'de' }, { size: 1 }).settled()), [30]);
  same(backend.take('/ids'), ['/ids?offset=0&limit=1']);
});

test('an ID that the backend spells otherwise fails alone', async () => {
  const { posts } = setup({ posts: { items: (ids) => ids.map((id) => ({ id: id.toLowerCase() })) } });
  const { rows } = await posts.byIds(['0a-1', '0B-2']).settled();
  same(states({ rows }), ['network', 'error']);
  isError(rows[1].error, 'bad-response', /answers the ID 0B-2 as 0b-2/);
});

test('a 429 that shows no Retry-After is given seconds', async () => {
  const { posts, backend } = setup({ cache: { retry: 3, timeout: 1e6 } });
  await posts.get(2);
  backend.intercept = () => new Response('', { status: 429 });
  const waits = [];
  patch(
    window,
    'setTimeout',
    (set) => (task, delay) => set(task, delay > 2000 && delay < 1e5 ? +!waits.push(delay) : delay),
  );
  await fails(posts.get(1), 'http', /429/);
  same(
    waits.map((wait, index) => wait >= 2400 * 2 ** index),
    [true, true, true],
  );
});

test('nesting has stated limits', async () => {
  const nested = (depth) => JSON.parse(`{"id":1,"a":${'['.repeat(depth - 1)}${']'.repeat(depth - 1)}}`);
  same((await setup({ posts: { items: () => [nested(1000)] } }).posts.get(1)).id, 1);
  for (const depth of [1001, 5000])
    await fails(setup({ posts: { items: () => [nested(depth)] } }).posts.get(1), 'limit', /nested more than 1,000/);
  await fails(() => setup().list.page(nested(40)), 'limit', /nested more than 32/);
});

test('a burst of writes shows in every snapshot that is asked for, and subscribers hear its end', async () => {
  const { posts, backend } = setup();
  const view = await watch(posts.item(1));
  const [snapshots, sent] = [record(view), []];
  const optimistic = (post) => ({ ...post, score: post.score + 1 });
  const vote = (turn) => posts.update(1, () => sent.push(turn), { optimistic, serial: true });
  backend.take();
  const writes = range(1, 100).map(vote);
  same(view.getSnapshot().items[0].score, 101);
  await Promise.resolve();
  same([snapshots.at(-1).items[0].score, snapshots.length < 30], [101, true]);
  await Promise.all(writes).then(view.settled);
  same([sent, backend.take().length], [range(1, 100), 1]);
});
