// What backends do that makes a cache silently wrong.

import { assert, fails, ids, isError, NEW, range, same, setup, SOURCES, states, test, watch } from '../kit.js';

const other = document.documentElement.dataset.otherOrigin;
const real = { fetch: undefined };

test('a batch that is cut to a page size is asked for again, and only then are IDs missing', async () => {
  const { posts, backend } = setup();
  backend.intercept = (_, { ids }) =>
    ids
      .split(',')
      .flatMap((id) => backend.posts.get(+id) ?? [])
      .slice(0, 2);
  const snapshot = await posts.byIds([1, 2, 99, 3, 4, 5]).settled();
  same([ids(snapshot), snapshot.missing], [range(1, 5), ['99']]);
  same(
    backend.take(),
    ['1,2,99,3,4,5', '99,3,4,5', '99,5', '99'].map((asked) => `/items?ids=${asked}`),
  );
});

test('a backend that ignores the ID filter is a bad response, and no empty batch is sent', async () => {
  const { posts, backend } = setup();
  same([await posts.getMany([]), backend.take()], [[], []]);
  backend.intercept = () => [{ id: 1 }, { id: 2 }];
  await fails(posts.getMany([1, 7]), 'bad-response', /ignore the ID filter/);
});

test('batches keep to maxBatch, maxUrlLength and concurrency', async () => {
  const { posts, backend } = setup({
    posts: { items: { url: '/items?ids={ids}', maxBatch: 4, maxUrlLength: 19, concurrency: 1 } },
  });
  const gate = backend.hold('/items');
  const read = posts.getMany(range(5, 13));
  await gate.arrived;
  same(backend.log.length, 1);
  gate.release();
  await read;
  same(
    backend.take(),
    ['5,6,7,8', '9,10,11', '12,13'].map((asked) => `/items?ids=${asked}`),
  );
});

test('64-bit integers stay exact in IDs, relation keys, versions and cursors', async () => {
  const [a, b] = ['1297873308628307970', '1297873308628307971'];
  const source = (url) => ({ url, body: { ids: '{ids}' } });
  const { cache, posts, backend } = setup({ posts: { items: source('/items'), versionField: 'version' } });
  const bodies = [];
  backend.intercept = async (url, _, request) => {
    bodies.push(await request.text());
    if (url === '/users') return new Response(`[{"id":${b}}]`);
    if (url === '/items')
      return new Response(
        `[{"id":${bodies.at(-1).includes(a) ? a : b},"by":${b},"version":${b},"x":0.12345678901234567}]`,
      );
    return new Response(bodies.at(-1) === '{}' ? `{"rows":[${a}],"next":${a}}` : `{"rows":[${b}],"next":null}`);
  };
  const full = posts.include({ author: { from: cache.collection('users', { items: source('/users') }), by: 'by' } });
  const feed = await watch(
    full.list('all', { ids: { ...SOURCES.cursor, url: '/ids', body: { after: '{cursor}' } } }).feed({}, { size: 1 }),
  );
  const { rows, items } = await feed.fetchNextPage();
  same([rows.map(({ id }) => id), rows[0].included.author.item.id], [[a, b], b]);
  same(items[0], { id: a, by: b, version: b, x: 0.12345678901234566 });
  assert.includeMembers(bodies, [`{"ids":[${a}]}`, `{"after":${a}}`, `{"ids":[${b}]}`]);
  await cache.apply([{ op: 'put', collection: 'posts', item: { id: a, version: a } }]);
  same((await posts.get(a)).version, b);
});

test('an error, a login page or a stub with status 200 is an error that shows what came', async () => {
  const items = { url: '/items?ids={ids}', path: 'data', ok: { path: 'code', equals: 0 } };
  const { posts, backend } = setup({ posts: { items } });
  const cases = [
    [new Response('<!doctype html><title>Sign in</title>'), /no JSON; got <!doctype html><title>Sign in/],
    [new Response(''), /an empty body/],
    [{ code: 500, message: 'down', data: null }, /reports an error.*down/],
    [{ code: 0 }, /nothing at "data"/],
    [{ code: 0, data: { error: 'busy' } }, /busy/],
    [{ code: 0, data: [{ error: 'shard' }] }, /shard/],
  ];
  for (const [reply, message] of cases) {
    backend.intercept = () => reply;
    await fails(posts.get(1), 'bad-response', message);
  }
  backend.intercept = () => ({ code: 0, data: null });
  same(await posts.get(1), undefined);
});

test('a shard error in a slot is no deletion', async () => {
  const items = {
    url: '/items?ids={ids}',
    idField: '_id',
    unwrap: '_source',
    missing: { path: 'found', equals: false },
  };
  const { posts, backend } = setup({ posts: { items } });
  backend.intercept = () => [
    { _id: '1', found: true, _source: {} },
    { _id: '2', found: false },
    { _id: '3', error: {} },
  ];
  const snapshot = await posts.byIds([1, 2, 3]).settled();
  same([states(snapshot), snapshot.missing], [['network', 'error'], ['2']]);
});

test('a byte-order mark, odd whitespace, another key order or a wrong content type reads like a clean reply', async () => {
  const bodies = ['\ufeff[{"id":1,"a":"é"}]', '\r\n\t[ {\r\n"a" : "\\u00e9" , "id":1.0 } ]\r\n'];
  for (const [index, type] of ['text/html; charset=iso-8859-1', 'application/octet-stream'].entries()) {
    const { posts, backend } = setup();
    backend.intercept = () =>
      new Response(new TextEncoder().encode(bodies[index]), { headers: { 'content-type': type } });
    same(await posts.get(1), { id: 1, a: 'é' });
  }
});

for (const past of [400, 404, 416, 'the last page again']) {
  test(`a list ends at ${past}`, async () => {
    const { list, backend } = setup({ list: { ids: { url: '/ids?page={page}&limit={limit}', endStatus: [400] } } });
    backend.intercept = (url, { page, limit }) => {
      if (!url.startsWith('/ids')) return undefined;
      const pages = Math.ceil(20 / limit);
      if (page > pages && past > 0) return new Response('', { status: past });
      return range(1, 20)
        .slice((Math.min(page, pages) - 1) * limit)
        .slice(0, limit);
    };
    const feed = await watch(list.feed({}, { size: 10 }));
    for (let more = 0; more < 4; more++) await feed.fetchNextPage();
    same([ids(feed), feed.getSnapshot().hasNextPage, feed.getSnapshot().error], [range(1, 20), false, undefined]);
  });
}

test('no row is skipped where the server clamps the limit, or filters after paging', async () => {
  const clamped = setup();
  clamped.backend.intercept = (_, { offset }) =>
    offset && { rows: clamped.backend.order.slice(+offset, +offset + 7), total: 30 };
  same(ids(await clamped.list.page(NEW, { page: 2, size: 12 }).settled()), range(18, 7));
  const filtered = setup({ list: { ids: SOURCES.cursor } });
  filtered.backend.intercept = (_, { after = 0 }) =>
    [
      { rows: [9], next: 1 },
      { rows: [], next: 2 },
      { rows: [8], next: null },
    ][after];
  same(await filtered.list.ids(), ['9', '8']);
});

test('a total may be a string or an estimate, and an unknown one is undefined', async () => {
  const { list, posts, backend } = setup({ posts: { items: (asked) => asked.map((id) => ({ id })) } });
  const totals = [];
  for (const total of ['40', 1, 'many', null]) {
    backend.intercept = () => ({ rows: [1, 2], total });
    totals.push((await list.page({ sort: `${total}` }, { size: 2 }).settled()).total);
  }
  same(totals, [40, undefined, undefined, undefined]);
  backend.intercept = (_, __, request) => fetch(request);
  const hidden = posts.list('hidden', {
    ids: { url: `${other}/hidden-total?offset={offset}&limit={limit}`, total: { header: 'X-Total-Count' } },
  });
  assert.include(await hidden.page({}, { size: 2 }).settled(), {
    total: undefined,
    hasNextPage: true,
    status: 'complete',
  });
});

test('the HTTP cache never answers for the backend, after a logout too', async () => {
  const { list, cache, name } = setup({ cache: real, list: { ids: { url: '/cached?for={name}' } } });
  same(await list.ids({ name }), ['1']);
  await cache.clear();
  same(await list.ids({ name }), ['2']);
});

const ODD = [
  'a,b',
  'a&b=c',
  '#',
  'a/b',
  '100%',
  '%41',
  '"',
  "'",
  'a b+',
  '..',
  '漢字😀',
  '__proto__',
  '{id}',
  '\t\n\\',
];

test('an odd ID or param stays one value, in a URL, a body and on disk', async () => {
  const asked = [];
  const first = setup({
    posts: { items: { url: '/items?{ids}', each: 'id={id}', join: '&' } },
    list: { ids: { url: '/ids?q={q}', body: { q: '{q}', text: '<{q}>' } } },
  });
  first.backend.intercept = async (_, { q }, request) => {
    if (!q) return new URL(request.url).searchParams.getAll('id').map((id) => ({ id }));
    asked.push([q, await request.json()]);
    return ODD;
  };
  for (const q of ODD) await first.list.page({ q }).settled();
  same(
    asked,
    ODD.map((q) => [q, { q, text: `<${q}>` }]),
  );
  first.backend.intercept = () => Promise.reject(new Error('offline'));
  const { list } = await first.reopen();
  for (const q of ODD)
    same(
      (await list.page({ q }).settled()).items,
      ODD.map((id) => ({ id })),
    );
});

test('a value that its place cannot carry is a config error, and fails alone', async () => {
  const { cache, posts, backend } = setup();
  const { rows } = await posts.byIds([1, 'a,b', 2]).settled();
  same(
    rows.map(({ state }) => state),
    ['ready', 'error', 'ready'],
  );
  isError(rows[1].error, 'config', /cannot carry the ID "a,b"/);
  backend.take();
  await fails(cache.collection('single', { items: { url: '/items/{id}' } }).get('..'), 'config', /another URL/);
  await fails(
    posts.list('a', { ids: { url: '/ids', headers: { tag: '{tag}' } } }).ids({ tag: 'a\r\nb: c' }),
    'config',
    /cannot carry/,
  );
  same(backend.take(), []);
});

test('null drops its parameter, arrays join, dates are ISO 8601, and key order does not matter', async () => {
  const { list, backend } = setup({
    list: { ids: { ...SOURCES.whole, url: ({ path }) => `${path}?a={a}&b={b}&c={c}` }, staleTime: 60_000 },
  });
  await list.ids({ path: '/ids', a: undefined, b: [1, 'x'], c: new Date(0) });
  await list.ids({ c: new Date(0), b: [1, 'x'], a: undefined, path: '/ids' });
  same(backend.take(), ['/ids?b=1,x&c=1970-01-01T00:00:00.000Z']);
});

test('a next URL on another origin gets none of the headers', async () => {
  const fetch = (request) =>
    request.url.includes('/whoami') ? window.fetch(request) : Response.json({ ids: ['first'], next });
  const ids = { url: '/start', path: 'ids', next: 'next' };
  let next = '/whoami';
  same(await setup({ cache: { fetch, headers: { authorization: 'ann' } }, list: { ids } }).list.ids(), [
    'first',
    'ann',
  ]);
  next = `${other}/whoami`;
  same(await setup({ cache: { fetch, headers: { authorization: 'ann' } }, list: { ids } }).list.ids(), [
    'first',
    'nobody',
  ]);
  same(await setup({ cache: { fetch }, list: { ids: { ...ids, headers: { authorization: 'ann' } } } }).list.ids(), [
    'first',
    'nobody',
  ]);
});

test('credentials and the headers of a source reach the request', async () => {
  const items = { url: '/items?ids={ids}', headers: { 'x-count': '{count}' } };
  const { posts, backend } = setup({
    cache: { credentials: 'include', headers: new Headers({ a: 'b' }) },
    posts: { items },
  });
  await posts.getMany([1, 2]);
  const [{ credentials, headers }] = backend.requests;
  same([credentials, headers.get('a'), headers.get('x-count')], ['include', 'b', '2']);
});
