// Scopes, busters, logout and revoked access.

import {
  assert,
  fails,
  ids,
  isError,
  NEW,
  onDisk,
  patch,
  record,
  same,
  SCORED,
  setup,
  slowWrite,
  states,
  test,
  until,
  titles,
  watch,
} from '../kit.js';

const status = (code) => new Response('', { status: code });

test('setScope aborts, drops edits and empties views at once; watched ones reload in the new scope', async () => {
  const { cache, posts, backend } = setup({ cache: { scope: 'ann', headers: async ({ scope }) => ({ user: scope }) } });
  backend.intercept = (_, { ids }, request) => [{ id: +ids, title: request.headers.get('user') }];
  const view = await watch(posts.item(1));
  const gate = backend.hold('/items');
  const read = posts.get(2);
  const { signal } = await gate.arrived;
  const slow = slowWrite();
  const write = posts.update(1, slow.write, { optimistic: (post) => ({ ...post, title: 'edit' }) });
  await slow.begun;
  cache.setScope('bob');
  same([titles(view), signal.aborted], [[], true]);
  await fails(read, 'closed');
  same(titles(await view.settled()), ['bob']);
  slow.resolve();
  await write;
  cache.setScope('ann');
  same(titles(await view.settled()), ['ann']);
});

test('no scope or buster reads the data of another, and each finds its own again', async () => {
  let kit = setup();
  const sources = [];
  for (const cache of [{}, { scope: 'x' }, { buster: 'x' }, { scope: '"x' }, {}, { scope: 'x' }]) {
    kit = await kit.reopen({ cache });
    sources.push(...states(await kit.posts.item(1).settled()));
  }
  same(sources, ['network', 'network', 'network', 'network', 'disk', 'disk']);
});

test('clear erases its scope alone, fences replies, and leaves views empty until refreshed', async () => {
  const other = setup({ cache: { scope: 'bob' } });
  await other.posts.get(7);
  const { cache, posts, list, backend, name } = await other.reopen({ cache: { scope: 'ann' } });
  const view = await watch(list.page(NEW, { size: 2 }));
  const gate = backend.hold('/items');
  record(posts.item(1));
  await gate.arrived;
  await cache.clear();
  backend.take();
  gate.release();
  dispatchEvent(new Event('online'));
  await cache.flush();
  same([ids(view), backend.take()], [[], []]);
  same(
    (await onDisk(name)).map(({ key }) => key).filter((key) => key.includes('#')),
    ['"bob""""posts"#7'],
  );
  same(ids(await view.refresh()), [30, 29]);
});

test('initialData does not outlive a logout', async () => {
  const { cache, list } = setup();
  const view = await watch(list.page(NEW, { initialData: { items: [{ id: 30, title: 'private' }] } }));
  await cache.clear();
  same(titles(view), []);
});

test('headers are never stored', async () => {
  const { cache, list, name } = setup({ cache: { headers: { authorization: 'secret' } } });
  await list.page(NEW).settled();
  await cache.flush();
  assert.notInclude(JSON.stringify(await onDisk(name)), 'secret');
});

for (const code of [403, 404, 410]) {
  test(`${code} on a list drops its order, on disk too`, async () => {
    const { list, backend, reopen } = setup();
    const view = await watch(list.page(NEW));
    backend.intercept = (url) => (url.startsWith('/ids') ? status(code) : undefined);
    assert.include(isError((await view.refresh()).error, 'http'), { status: code });
    same([view.getSnapshot().status, ids(view)], ['error', []]);
    backend.intercept = () => status(500);
    same(ids(await (await reopen()).list.page(NEW).settled()), []);
  });
}

test('403 on items hides those rows, absence erases the body, and 401 keeps the data', async () => {
  const { posts, backend, cache, name } = setup();
  await posts.getMany([1, 2, 3]);
  backend.intercept = (_, { ids }) => ({ 1: status(403), 2: [], 3: status(401) })[ids];
  const shown = [];
  for (const id of [1, 2, 3]) shown.push(states(await posts.item(id).refresh()));
  same(shown, [['error'], [], ['memory']]);
  await cache.flush();
  same(JSON.stringify(await onDisk(name)).match(/post \d/g), ['post 3']);
});

test('on 401, onUnauthorized is called once for all requests, and each is retried once', async () => {
  let [token, calls] = ['old', 0];
  const onUnauthorized = async () => {
    await Promise.all([gates[0].released, gates[1].released]);
    [token, calls] = ['new', calls + 1];
  };
  const { posts, list, backend } = setup({ cache: { headers: () => ({ token }), onUnauthorized } });
  backend.intercept = (_, { ids }, { headers }) =>
    headers.get('token') === 'old' || ids === '2' ? status(401) : undefined;
  const gates = [backend.hold('/items'), backend.hold('/ids')];
  const results = Promise.all([posts.get(1), list.ids(NEW)]);
  await Promise.all(gates.map(({ arrived }) => arrived));
  gates.forEach(({ release }) => release());
  same([(await results)[0].id, calls], [1, 1]);
  backend.take();
  await fails(posts.get(2), 'http', /401/);
  same(backend.take().length, 2);
});

test('403 on a list takes its rows out of a merged feed', async () => {
  const { posts, list, backend } = setup({ list: { ids: SCORED, scoreField: 'score' } });
  const feed = await watch(posts.list('merged', { merge: { list, over: () => [{}] } }).feed());
  backend.intercept = () => status(403);
  same([ids(await feed.refresh()), feed.getSnapshot().status], [[], 'complete']);
});

test('a write that outlasts a change of scope and back leaves no old copy fresh', async () => {
  const { cache, posts, backend } = setup({ cache: { persist: false } });
  const slow = slowWrite();
  const write = posts.update(1, slow.write);
  await slow.begun;
  cache.setScope(null);
  cache.setScope('');
  await posts.get(1);
  slow.resolve(backend.edit(1, { title: 'new' }));
  await write;
  same((await posts.get(1)).title, 'new');
});

/** A cache with no scope, whose backend titles each post with the name of `user`. */
function unscoped(user, options) {
  const kit = setup({ ...options, cache: { scope: undefined, ...options?.cache }, posts: { persist: true } });
  kit.backend.intercept = (_, { ids }) => ids && [{ id: +ids, title: user }];
  return kit;
}

test('with no scope nothing is stored or read, and the console says so once', async () => {
  const warnings = [];
  patch(console, 'warn', () => (text) => warnings.push(text));
  const earlier = setup();
  await earlier.posts.get(1);
  await earlier.cache.close();
  const { name } = earlier;
  const before = await onDisk(name);
  for (const user of ['ann', 'bob']) {
    const { posts, cache } = unscoped(user, { name });
    same([(await posts.get(1)).title, cache.stats().storage], [user, 'memory']);
    await posts.update(1, () => {});
    await cache.close();
  }
  same(await onDisk(name), before);
  unscoped('ann', { cache: { persist: false } });
  same(warnings.length, 2);
  assert.match(warnings[0], /has no `scope`, so it stores nothing/);

  await unscoped('ann', { name }).cache.clear();
  assert.notInclude(JSON.stringify(await onDisk(name)), 'post 1');
});

test('with no scope, tabs pass on invalidations but no item and no entry', async () => {
  patch(console, 'warn', () => () => {});
  const ann = unscoped('ann');
  const bob = unscoped('bob', { name: ann.name });
  await watch(ann.list.page(NEW, { size: 1 }));
  const view = bob.list.page(NEW, { size: 1 });
  const snapshots = record(view);
  await view.settled();
  const gates = [bob.backend.hold('/ids'), bob.backend.hold('/items?ids=30')];
  await ann.list.add(NEW, 77);
  await ann.cache.apply({ op: 'put', collection: 'posts', item: { id: 30, title: 'secret' } });
  for (const gate of gates) await gate.arrived.then(gate.release);
  same(titles(await view.settled()), ['bob']);
  assert.notMatch(JSON.stringify(snapshots), /secret|ann|77/);
});

for (const [name, leave] of Object.entries({
  'a change of scope': (cache) => cache.setScope('bob'),
  'a pause': (cache) => cache.setScope(null),
  'clear()': (cache) => cache.clear(),
})) {
  test(`a write that has not begun is never sent after ${name}`, async () => {
    const { cache, posts } = setup({ cache: { scope: 'ann' } });
    const [slow, sent] = [slowWrite(), []];
    const first = posts.update(1, slow.write, { serial: true });
    await slow.begun;
    const later = [posts.update(1, () => sent.push(1), { serial: true }), posts.update(2, () => sent.push(2))];
    const refused = later.map((write) => fails(write, 'closed', /before the write was sent/));
    await Promise.all([leave(cache), ...refused]);
    slow.resolve('done');
    same([await first, sent], ['done', []]);
  });
}

test("after a logout in one tab, another's views are closed until they are refreshed", async () => {
  const one = setup();
  const view = await watch(setup({ name: one.name }).list.page(NEW, { size: 1 }));
  await one.cache.clear();
  const { error, rows } = await until(view, ({ status }) => status === 'error');
  await one.cache.flush();
  same([error.code, rows, view.getSnapshot().status], ['closed', [], 'error']);
  assert.include(await view.refresh(), { status: 'complete', error: undefined });
});
