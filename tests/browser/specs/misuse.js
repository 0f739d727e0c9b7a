// Wrong options and input past a limit: each is refused, by name.

import { assert, fails, isError, NEW, range, same, setup, createCache, SOURCES, test, watch, ids } from '../kit.js';

test('a misspelt or wrong option throws at once, naming it', async () => {
  const { cache, posts, list } = setup();
  const cases = [
    [() => createCache(), /createCache must be an object/],
    [() => createCache({}), /name must be a string/],
    [() => createCache({ name: 'a', staletime: 1 }), /no option "staletime".*staleTime/],
    [() => createCache({ name: 'a', timeout: '5s' }), /timeout must be a number above 0; got "5s"/],
    [() => cache.collection('a', { items: '/items' }), /items must be a function or an object/],
    [() => cache.collection('a', { items: { url: '/a', maxbatch: 1 } }), /no option "maxbatch"/],
    [() => posts.list('a', {}), /needs `ids`, `pages`, `within` or `merge`/],
    [() => posts.list('a', { ids: SOURCES.whole, bucket: 'week' }), /one of hour, day, month, year/],
    [() => posts.list('a', { ids: SOURCES.whole, bucket: 'day', scoreField: 'at' }).page({}), /params.from/],
    [() => list.page(NEW, { page: 0 }), /page must be a whole number from 1/],
    [() => list.page({ sort: new Map() }), /params.sort must be a JSON value or a date/],
    [() => list.window(NEW, { start: 0 }), /count must be/],
    [() => posts.item(1.5), /an ID must be a string or an exact integer/],
    [() => posts.get(2 ** 60), /exact integer/],
    [() => posts.set([{ key: 1 }]), /needs a string or an exact integer at "id"/],
    [() => posts.include({ author: { from: list } }), /must be a collection/],
    [() => posts.update(1, () => {}, { optimistic: true }), /optimistic must be a function/],
    [() => posts.update(1, Promise.resolve()), /must be a function/],
  ];
  for (const [task, message] of cases) await fails(task, 'config', message);
});

test('a write that names what is no list of its cache is refused before it is sent, on a server too', async () => {
  const stranger = setup().list;
  for (const active of [true, false]) {
    const { posts } = setup({ cache: { active } });
    const write = () => assert.fail('it was sent');
    await fails(posts.update(1, write, { lists: [stranger] }), 'config', /update.lists must hold lists of this cache/);
    await fails(posts.remove(1, write, { lists: [null] }), 'config', /remove.lists must hold lists/);
    await fails(posts.insert(write, { into: [{ list: posts }] }), 'config', /insert.into must hold lists/);
  }
});

test('a source that cannot work gives a config error, and sends nothing', async () => {
  const { cache, posts, list, backend } = setup();
  isError((await list.page({ srot: 'old' }).settled()).error, 'config', /placeholder \{sort\}.*\{srot\}/);
  await fails(posts.list('d', { ids: { url: '/ids?offset={offset}&limit={limt}' } }).ids(), 'config', /\{limit\}/);
  await fails(posts.list('e', { ids: { url: '/ids', body: { query: '{posts{id}}' } } }).ids(), 'config', /\{\{id\}\}/);
  await fails(posts.list('a', { ids: { url: '/ids?after={cursor}' } }).ids(), 'config', /needs `next`/);
  await fails(posts.list('b', { ids: { url: 'http://' } }).ids(), 'config', /not a URL/);
  await fails(
    posts.list('c', { ids: { url: '/ids', method: 'GET', body: {} } }).ids(),
    'config',
    /no request can be made/,
  );
  await fails(cache.collection('a', { items: { url: '/items' } }).get(1), 'config', /needs \{ids\} or \{id\}/);
  await fails(cache.collection('b').get(1), 'config', /no `items` source/);
  same(backend.take(), []);
});

test('a source function that returns no data is an error, not an absence', async () => {
  for (const returned of [undefined, new Response('<html>'), 'text', [1]]) {
    await fails(setup({ posts: { items: () => returned } }).posts.get(1), 'bad-response');
  }
});

test('views and ranges past a limit are refused', async () => {
  const { posts, list } = setup();
  await fails(() => list.page(NEW, { size: 10_001 }), 'limit', /10,000/);
  await fails(() => list.window(NEW, { start: 0, count: 1 }).setRange(0, 10_001), 'limit', /10,000/);
  await fails(() => list.page(NEW, { page: 2 ** 52 }), 'limit', /2\^53/);
  await fails(() => posts.byIds(range(0, 250_000)), 'limit', /250,000/);
  await fails(posts.get('x'.repeat(2049)), 'limit', /2 KiB/);
  const hourly = posts.list('hourly', { ids: () => [], bucket: 'hour', scoreField: 'at' });
  await fails(hourly.ids({ from: '2000-01-01', to: '2020-01-01' }), 'limit', /100,000 buckets/);
  const merged = posts.list('merged', { merge: { list: hourly, over: () => Array(10_001).fill({}) } });
  await fails(merged.ids(), 'limit', /10,000 lists/);
});

test('replies past a limit are refused, with what was loaded kept', async () => {
  const { list, backend } = setup({ cache: { retry: 3 }, list: { ids: { ...SOURCES.cursor, total: 'total' } } });
  const feed = await watch(list.feed({}, { size: 2 }));
  const cases = [
    [{ rows: ['x'.repeat(2049)] }, /2 KiB/],
    [{ rows: [1], next: 'x'.repeat(65_537) }, /64 KiB/],
    [new Response('{"rows":[1],"total":9007199254740992}'), /2\^53/],
    [{ rows: range(100, 2_000_100), next: null }, /2,000,000/],
    [new Response('', { status: 429, headers: { 'retry-after': '61' } }), /60 s/],
  ];
  for (const [reply, message] of cases) {
    backend.intercept = () => reply;
    isError((await feed.fetchNextPage()).nextPageError, 'limit', message);
    same(ids(feed), [30, 29]);
  }
});
