// Scopes, busters, logout and revoked access.

import {
  assert,
  fails,
  ids,
  isError,
  NEW,
  onDisk,
  record,
  same,
  SCORED,
  setup,
  slowWrite,
  states,
  test,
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
  same([ids(await feed.refresh()), feed.getSnapshot().status], [[], 'error']);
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
