// A list never ends, or looks complete, on a guess.

import { assert, fails, ids, isError, NEW, range, same, setup, SOURCES, test, watch } from '../kit.js';

const other = document.documentElement.dataset.otherOrigin;
const anyItem = { items: (asked) => asked.map((id) => ({ id })) };
const extent = ({ total, hasNextPage, error }) => ({ total, hasNextPage, error });

/** A list over `source`, whose replies come from `serve`. */
function served(source, serve, options) {
  const kit = setup({ posts: anyItem, list: { ids: source }, ...options });
  kit.backend.intercept = (_, query, request) => serve(query, request);
  return kit;
}

async function readOn(feed) {
  let snapshot = (await watch(feed)).getSnapshot();
  while (snapshot.hasNextPage && !snapshot.error) snapshot = await feed.fetchNextPage();
  return snapshot;
}

const NUMBERED = { url: '/ids?page={page}&limit={limit}', path: 'rows', total: 'total' };
for (const [name, sizeOf] of Object.entries({ ignores: () => 10, clamps: (limit) => Math.min(limit, 10) })) {
  for (const total of [25, undefined]) {
    const serve = ({ page, limit }) => ({
      rows: range(1, 25).slice((page - 1) * sizeOf(limit), page * sizeOf(limit)),
      total,
    });
    test(`numbered pages of a server that ${name} the size give every row, with the total ${total}`, async () => {
      for (const size of [5, 7, 10, 20]) {
        const { list, backend } = served(NUMBERED, serve);
        same(ids(await readOn(list.feed({}, { size }))), range(1, 25), `a feed of ${size}`);
        assert.includeMembers(
          [`${size}`, '10'],
          backend.take().map((url) => url.split('=').at(-1)),
        );
      }
      same(await served(NUMBERED, serve).list.ids(), range(1, 25).map(String));
      same(ids(await served(NUMBERED, serve).list.page({}, { page: 3, size: 8 }).settled()), range(17, 24));
    });
  }
}

test('a window in the middle of numbered pages with no {limit} loads', async () => {
  const { list } = served({ ...NUMBERED, url: '/ids?page={page}' }, ({ page }) => ({
    rows: range(page * 10 - 9, page * 10),
    total: 50,
  }));
  same(ids(await list.window({}, { start: 25, count: 2 }).settled()), [26, 27]);
});

test('a backend that ignores the paging parameter is a bad response that names it', async () => {
  const open = () =>
    served({ ...NUMBERED, url: '/ids?skip={offset}&limit={limit}' }, () => ({ rows: range(1, 8), total: 100 })).list;
  const pages = open();
  await pages.page({}, { size: 8 }).settled();
  const second = await pages.page({}, { page: 2, size: 8 }).settled();
  same(ids(second), []);
  isError(second.error, 'bad-response', /ignore `skip=\{offset\}`/);
  const feed = await readOn(open().feed({}, { size: 8 }));
  same([ids(feed), feed.total], [range(1, 8), 100]);
  isError(feed.error, 'bad-response', /ignore `skip=\{offset\}`/);
});

test('a list that ends well short of its total says so once', async () => {
  const { list, errors } = served({ ...SOURCES.cursor, total: 'total' }, () => ({
    rows: range(1, 8),
    total: 100,
    next: null,
  }));
  await (await watch(list.feed())).refresh();
  same(errors.length, 1);
  isError(errors[0], 'bad-response', /ends after 8 rows, but its total is 100: the backend may/);
});

const BARE = { list: { ids: SOURCES['offset with no total'] }, count: 100 };

test('a list that gains exactly a page on top does not end', async () => {
  const { list, backend } = setup(BARE);
  await list.page(NEW).settled();
  range(101, 120).forEach((id) => backend.add(id));
  const second = await list.page(NEW, { page: 2 }).settled();
  same([ids(second), extent(second)], [range(100, 81), { total: undefined, hasNextPage: true, error: undefined }]);
});

test('a page past the end that repeats the last one is empty', async () => {
  const { list } = served({ url: NUMBERED.url }, ({ page }) => (page > 1 ? range(11, 20) : range(1, 10)));
  for (const page of [1, 2]) await list.page({}, { page, size: 10 }).settled();
  const third = await list.page({}, { page: 3, size: 10 }).settled();
  same([ids(third), extent(third)], [[], { total: 20, hasNextPage: false, error: undefined }]);
});

test('a null entry does not make its page the last', async () => {
  const all = range(1, 100).with(24, null);
  for (const url of ['/ids?offset={offset}&limit={limit}', NUMBERED.url]) {
    const { list } = served({ url }, ({ page, limit, offset = (page - 1) * limit }) =>
      all.slice(offset, +offset + +limit),
    );
    const shown = [];
    for (let page = 1, hasNextPage = true; hasNextPage; page++) {
      const snapshot = await list.page({}, { page }).settled();
      shown.push(...ids(snapshot));
      ({ hasNextPage } = snapshot);
    }
    same([shown, ids(await readOn(list.feed()))], [all.filter(Boolean), all.filter(Boolean)]);
  }
});

for (const [name, renew] of Object.entries({
  refresh: (view) => view.refresh(),
  invalidate: (_, list) => list.invalidate(),
})) {
  for (const paging of ['offset with no total', 'cursor']) {
    for (const count of [5, 10]) {
      test(`after ${name}, a window of ${count} by ${paging} forgets a total that came from the end`, async () => {
        const { list, backend } = setup({ count: 7, list: { ids: SOURCES[paging] } });
        const view = await watch(list.window(NEW, { start: 0, count: 10 }));
        same(view.getSnapshot().total, 7);
        view.setRange(0, count);
        range(8, 100).forEach((id) => backend.add(id));
        await renew(view, list);
        same(extent(await view.settled()), { total: undefined, hasNextPage: true, error: undefined });
      });
    }
  }
}

test('a status of endStatus for a request that is wrong is an error, on any page', async () => {
  for (const page of [1, 3]) {
    const { list } = served({ ...NUMBERED, endStatus: [400] }, () => new Response('bad filter', { status: 400 }));
    isError((await list.page({}, { page }).settled()).error, 'http', /400 bad filter/);
  }
});

test('the total on a 416 counts, and on the first page it means an empty list', async () => {
  const source = { url: '/ids?offset={offset}&limit={limit}', total: { header: 'Content-Range' } };
  for (const [page, total] of [
    [9, 57],
    [1, 0],
  ]) {
    const { list } = served(
      source,
      () => new Response('', { status: 416, headers: { 'content-range': `*/${total}` } }),
    );
    same(extent(await list.page({}, { page }).settled()), { total, hasNextPage: false, error: undefined });
  }
});

test('a Link may be relative', async () => {
  const link = (request) => (request.url.endsWith('/page2') ? {} : { link: '<page2>; rel="next"' });
  const { list, backend } = served({ url: '/v1/ids', next: { header: 'Link' } }, (_, request) =>
    Response.json([request.url.length], { headers: link(request) }),
  );
  same([(await list.ids()).length, backend.take()], [2, ['/v1/ids', '/v1/page2']]);
});

for (const [option, header] of Object.entries({ next: 'Link', total: 'X-Total-Count' })) {
  test(`${header}, hidden from another origin, is an event that names the cure`, async () => {
    const url = `${other}/hidden-total?limit={limit}${option === 'total' ? '&offset={offset}' : ''}`;
    const { list, errors } = served({ url, [option]: { header } }, (_, request) => fetch(request));
    await list.page({}, { size: 2 }).refresh();
    same(errors.length, 1);
    isError(errors[0], 'bad-response', new RegExp(`${header}.*Access-Control-Expose-Headers`));
  });
}

test('an empty list may have no array, where its total or omitsEmpty says so', async () => {
  const spring = { url: NUMBERED.url, path: '_embedded.posts', total: 'page.totalElements' };
  same(await served(spring, () => ({ page: { totalElements: 0 } })).list.ids(), []);
  await fails(served(spring, () => ({ page: { totalElements: 5 } })).list.ids(), 'bad-response', /nothing at/);
  await fails(served(SOURCES.cursor, () => ({})).list.ids(), 'bad-response', /omitsEmpty/);
  same(await served({ ...SOURCES.cursor, omitsEmpty: true }, () => ({})).list.ids(), []);
  const posts = { items: { url: '/items?ids={ids}', path: 'posts', omitsEmpty: true } };
  same(await served(SOURCES.cursor, () => ({}), { posts }).posts.get(1), undefined);
});

test('an empty object as the cursor is the end, and a real loop keeps every row that came', async () => {
  const open = (last) =>
    served(SOURCES.cursor, ({ after }) => (after ? { rows: [4], next: last } : { rows: [1, 2, 3], next: 'a' })).list;
  const [ended, looping] = [
    await readOn(open({}).feed({}, { size: 3 })),
    await readOn(open('a').feed({}, { size: 3 })),
  ];
  same([ids(ended), ended.error, ids(looping)], [range(1, 4), undefined, range(1, 4)]);
  isError(looping.nextPageError, 'bad-response', /cursor loops.*`after=\{cursor\}`/);
});

test('hasMore ends a list whose last page has a cursor too', async () => {
  const serve = ({ after }) => ({ rows: [after ? 2 : 1], next: after ? 'b' : 'a', info: { more: !after } });
  for (const source of [SOURCES.cursor, SOURCES.max_id]) {
    const { list, backend } = served({ ...source, hasMore: 'info.more' }, serve);
    // By ID, one request finds that a page has no room for an overlap.
    same([await list.ids(), backend.take().length], [['1', '2'], source === SOURCES.cursor ? 2 : 3]);
  }
  await fails(served({ ...SOURCES.cursor, hasMore: 'more' }, serve).list.ids(), 'bad-response', /`hasMore` finds no/);
});

test('a next URL on another origin is named in its error, and keepOrigin stays at home', async () => {
  const serve = ({ after }) => ({ rows: [after ? 2 : 1], link: after ? null : `${other}/nowhere?after=1` });
  await fails(
    served({ ...SOURCES['next URL'], endStatus: [] }, () => ({ rows: [1], link: `${other}/unauthorized` })).list.ids(),
    'http',
    /401.*another origin.*keepOrigin/,
  );
  await fails(
    served(SOURCES['next URL'], () => ({ rows: [1], link: `${other}/cached` })).list.ids(),
    'network',
    /another origin.*keepOrigin/,
  );
  const { list, backend } = served({ ...SOURCES['next URL'], keepOrigin: true }, serve, {
    cache: { headers: { token: 'a' } },
  });
  same(
    [await list.ids(), backend.requests[1].url, backend.requests[1].headers.get('token')],
    [['1', '2'], `${location.origin}/nowhere?after=1`, 'a'],
  );
});

test('each of several ok tests can fail a reply', async () => {
  const ok = [
    { path: 'timed_out', equals: false },
    { path: 'shards.failed', equals: 0 },
  ];
  const open = (more) =>
    served({ ...SOURCES.whole, url: '/ids', ok }, () => ({
      rows: [1],
      timed_out: false,
      shards: { failed: 0 },
      ...more,
    })).list;
  same(await open().ids(), ['1']);
  await fails(open({ timed_out: true }).ids(), 'bad-response', /timed_out/);
  await fails(open({ shards: { failed: 1 } }).ids(), 'bad-response', /shards.failed/);
});
