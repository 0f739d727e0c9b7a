// Change feeds: `apply`, and `follow` over real server-sent events.

import { assert, defer, ids, isError, NEW, nextEvent, same, send, setup, test, titles, until, watch } from '../kit.js';

const collection = 'posts';

test('with everything prefetched and the log applied, readers never miss', async () => {
  const { cache, list, backend } = setup({ list: { staleTime: Infinity } });
  await list.prefetch(NEW, { pages: 'all' });
  backend.take();
  await cache.apply([
    { op: 'put', collection, item: backend.add(31) },
    { op: 'list-add', collection, list: 'all', params: NEW, entry: 31 },
    { op: 'put', collection, item: backend.edit(30, { title: 'new' }) },
    { op: 'delete', collection, id: 29 },
    { op: 'list-delete', collection, list: 'all', params: NEW, id: 29 },
  ]);
  same(titles(await list.page(NEW, { size: 3 }).settled()), ['post 31', 'new', 'post 28']);
  same(ids(await list.feed(NEW, { size: 3 }).settled()), [31, 30, 28]);
  same([backend.take(), cache.stats().hitRatio], [[], 1]);
});

test('a change with a version that is already held changes nothing', async () => {
  const { cache, posts, backend } = setup({ posts: { versionField: 'version' } });
  const old = backend.posts.get(1);
  backend.edit(1, { title: 'new' });
  await posts.get(1);
  await cache.apply([
    { op: 'put', collection, item: old },
    { op: 'invalidate', collection, id: 1, version: 2 },
    { op: 'delete', collection, id: 1, version: 1 },
  ]);
  same([(await posts.get(1)).title, backend.take().length], ['new', 1]);
});

test('reset makes everything stale', async () => {
  const { cache, list, backend } = setup({ list: { staleTime: Infinity } });
  const view = await watch(list.page(NEW, { size: 2 }));
  backend.take();
  await cache.apply([{ op: 'reset' }]);
  await view.settled();
  same(backend.take().sort(), ['/ids?offset=0&limit=2', '/items?ids=30,29']);
});

test('a malformed change is reported, and loses no other', async () => {
  const { cache, posts, errors } = setup();
  const bad = [
    null,
    { op: 'upsert', collection },
    { op: 'put', collection, item: {} },
    { op: 'delete', collection },
    { op: 'put' },
  ];
  await cache.apply([...bad, { op: 'put', collection, item: { id: 1, title: 'new' } }]);
  same([(await posts.get(1)).title, errors.length], ['new', bad.length]);
  errors.forEach((error) => isError(error, 'bad-response', /a change was left out/));
});

const put = (title) => JSON.stringify({ op: 'put', collection, item: { id: 1, title } });

async function following() {
  const fetch = (request) => (request.url.includes('/stream') ? window.fetch(request) : kit.backend.fetch(request));
  const kit = setup({ cache: { fetch, headers: { authorization: 'ann' } } });
  const view = await watch(kit.posts.item(1));
  defer(kit.cache.follow({ url: `/stream?name=${kit.name}` }));
  return { ...kit, shows: (title) => until(view, ({ items }) => items[0].title === title) };
}

test('follow sends the headers, and resumes with Last-Event-ID', async () => {
  const { name, shows, backend, cache } = await following();
  // The first connection has the item checked again.
  backend.edit(1, { title: 'missed' });
  await shows('missed');
  backend.take();
  const reported = nextEvent(cache, ({ type }) => type === 'error');
  await send(name, 0, `: hello\r\ndata: {no\r\n\r\nid: 7\r\ndata: [\r\ndata: ${put('one')}]\r\n\r\n`, { end: true });
  await shows('one');
  isError((await reported).error, 'bad-response', /no JSON/);
  same(await send(name, 1, `id: 8\ndata: ${put('two')}\n\n`), [{ user: 'ann' }, { user: 'ann', lastId: '7' }]);
  await shows('two');
  same(backend.take(), []);
});

test('where events have no IDs, a reconnect is a reset', async () => {
  const { name, shows, backend } = await following();
  await send(name, 0, `data: ${put('one')}\n\n`);
  await shows('one');
  backend.edit(1, { title: 'missed' });
  await send(name, 0, '', { end: true });
  assert.isFalse((await shows('missed')).isStale);
});
