// Feeds that open in the middle, grow both ways, drop rows, and show new ones.

import { Backend, fails, ids, isError, NEW, range, record, same, setup, SOURCES, states, test, watch } from '../kit.js';

/** The posts around, before or after one, as a backend whose IDs fall finds them. */
function slice({ order }, { around, before, after, limit }) {
  const above = (id) => order.filter((other) => other > +id).length;
  const start = Math.max(
    around ? above(around) - (limit >> 1) : before ? above(before) - limit : after ? above(after - 1) : 0,
    0,
  );
  const rows = order.slice(start, before ? above(before) : start + +limit);
  return { rows, isFirst: start === 0, isLast: start + rows.length >= order.length };
}

const link = (name, id, query) => `/both?${name}=${id}&limit=${query.limit}`;

/** For each backend: its source, and its reply. */
const SHAPES = {
  Discord: [{ url: '/both?around={aroundId}&before={firstId}&after={lastId}&limit={limit}' }, ({ rows }) => rows],
  Mastodon: [{ url: '/both?before={firstId}&after={lastId}&limit={limit}' }, ({ rows }) => rows],
  Stripe: [
    { url: '/both?before={firstId}&after={lastId}&limit={limit}', path: 'data', hasMore: 'has_more' },
    ({ rows, isFirst, isLast }, query) => ({ data: rows, has_more: query.before ? !isFirst : !isLast }),
  ],
  'Link headers': [
    { url: '/both?around={aroundId}&limit={limit}', next: { header: 'link' }, previous: { header: 'link' } },
    ({ rows, isFirst, isLast }, query) => {
      const links = [
        !isFirst && `<${link('before', rows[0], query)}>; rel="prev"`,
        !isLast && `<${link('after', rows.at(-1), query)}>; rel="next"`,
      ];
      return Response.json(rows, { headers: { link: links.filter(Boolean).join() } });
    },
  ],
  Django: [
    { url: '/both?around={aroundId}&limit={limit}', path: 'results', next: 'next', previous: 'previous' },
    ({ rows, isFirst, isLast }, query) => ({
      results: rows,
      previous: isFirst ? null : link('before', rows[0], query),
      next: isLast ? null : link('after', rows.at(-1), query),
    }),
  ],
  Relay: [
    {
      url: '/both?around={aroundId}&before={previousCursor}&after={cursor}&limit={limit}&last={previousLimit}',
      ...{
        path: 'nodes',
        next: 'endCursor',
        previous: 'startCursor',
        hasMore: 'hasNextPage',
        hasPrevious: 'hasPreviousPage',
      },
    },
    // It may say `false` of the way that was not asked for.
    ({ rows, isFirst, isLast }, query) => ({
      ...{ nodes: rows, startCursor: rows[0], endCursor: rows.at(-1) },
      ...{ hasPreviousPage: !isFirst && !query.after, hasNextPage: !isLast && !query.before },
    }),
  ],
};

function chat({ shape = 'Discord', count = 100, ...options } = {}) {
  const [source, reply] = SHAPES[shape];
  const backend = new Backend(count);
  backend.intercept = (url, query) => {
    if (query.last && query.limit) return new Response('both `first` and `last`', { status: 400 });
    return url.startsWith('/both') ? reply(slice(backend, { limit: query.last, ...query }), query) : undefined;
  };
  return setup({ backend, ...options, list: { ids: source, ...options.list } });
}

for (const shape of Object.keys(SHAPES)) {
  test(`a feed on ${shape} opens at its anchor, and reaches both ends within maxRows`, async () => {
    const { list, errors } = chat({ shape });
    const feed = list.feed({}, { size: 10, around: 50, maxRows: 30 });
    const snapshots = record(feed);
    same(ids(await feed.settled()), range(55, 46));
    same(ids(await feed.fetchPreviousPage()), range(65, 46));
    while (feed.getSnapshot().hasNextPage) await feed.fetchNextPage();
    same(ids(feed), range(30, 1));
    while (feed.getSnapshot().hasPreviousPage) await feed.fetchPreviousPage();
    same([ids(feed), errors], [range(100, 71), []]);
    for (const shown of snapshots.map(ids).filter(({ length }) => length)) same(shown, range(shown[0], shown.at(-1)));
  });
}

test('a function source gets and gives the same names', async () => {
  const [backend, calls] = [new Backend(30), []];
  const source = ({ aroundId, firstId, previousCursor, cursor, limit }) => {
    calls.push([aroundId, firstId, previousCursor, cursor]);
    const { rows, isFirst, isLast } = slice(backend, {
      around: aroundId,
      before: previousCursor?.id,
      after: cursor,
      limit,
    });
    return { ids: rows, previous: isFirst ? null : { id: rows[0] }, next: isLast ? null : rows.at(-1) };
  };
  const feed = await watch(
    setup({ backend, list: { ids: source, paging: 'cursor' } }).list.feed({}, { size: 4, around: 25 }),
  );
  same([ids(await feed.fetchPreviousPage()), feed.getSnapshot().hasPreviousPage], [range(30, 24), false]);
  same(calls, [
    [25, undefined, undefined, undefined],
    [undefined, 27, { id: 27 }, undefined],
  ]);
});

test('a param with the name of a placeholder that pagefill fills in is refused', async () => {
  const { list, backend } = setup({ list: { ids: { ...SOURCES.max_id, url: '/ids?x={firstId}&after={lastId}' } } });
  isError((await list.feed({ firstId: 5 }).settled()).error, 'config', /give the param `firstId` another name/);
  same(backend.take(), []);
});

test('stored neighbours show offline, whether a plain feed or an anchored one has left them', async () => {
  const first = chat();
  await first.list.feed({}, { size: 20 }).settled();
  await first.list.feed({}, { size: 10, around: 30 }).settled();
  const { list, backend } = await first.reopen();
  backend.intercept = () => Response.error();
  for (const around of [90, 30]) {
    const shown = await list.feed({}, { size: 4, around }).settled();
    same([ids(shown), states(shown)[0], shown.hasPreviousPage], [range(around + 2, around - 1), 'disk', true]);
  }
});

test('stretches that meet join, and a refresh asks only for the one that shows', async () => {
  const { list, backend } = chat({ list: { staleTime: 60_000 } });
  await list.feed({}, { size: 10, around: 38 }).settled();
  const feed = await watch(list.feed({}, { size: 10, around: 50 }));
  await feed.fetchNextPage();
  backend.take();
  feed.fetchNextPage();
  same(ids(feed), range(55, 34));
  const other = await watch(list.feed({ room: 2 }, { size: 10, around: 50, maxRows: 10 }));
  for (let page = 0; page < 3; page++) await other.fetchNextPage();
  backend.take();
  await list.invalidate({ room: 2 });
  same([ids(await other.settled()), backend.take('/both')], [range(25, 16), ['/both?around=20&limit=10']]);
});

test('a deleted anchor opens where the backend says', async () => {
  for (const shape of ['Discord', 'Mastodon']) {
    const { list, backend } = chat({ shape });
    backend.remove(50);
    same(
      ids(await list.feed({}, { size: 2, around: 50 }).settled())
        .join()
        .includes('51,49'),
      true,
      shape,
    );
  }
});

test('away from the start, new rows only count, and showNew() jumps to them', async () => {
  const { list, backend } = chat();
  const feed = await watch(list.feed({}, { size: 4, around: 50, newRows: 'show' }));
  await list.add({}, backend.add(101).id, { reveal: true });
  same([ids(feed), feed.getSnapshot().newCount], [range(52, 49), 1]);
  feed.showNew();
  const { newCount, hasPreviousPage } = await feed.settled();
  same([ids(feed), newCount, hasPreviousPage], [range(101, 98), 0, false]);
  await list.add({}, backend.add(102).id);
  same(ids(feed), range(102, 98));
});

test('a previous page that fails says so, holds up no next page, and can be tried again', async () => {
  const { list, backend } = chat();
  const [feed, serve] = [await watch(list.feed({}, { size: 2, around: 50 })), backend.intercept];
  backend.intercept = (url, query) => (query.before ? new Response('', { status: 500 }) : serve(url, query));
  const failing = feed.fetchPreviousPage();
  same(feed.getSnapshot().isFetchingPreviousPage, true);
  same([(await failing).previousPageError.status, feed.getSnapshot().nextPageError], [500, undefined]);
  same(ids(await feed.fetchNextPage()), range(51, 48));
  backend.intercept = serve;
  same([ids(await feed.fetchPreviousPage()), feed.getSnapshot().previousPageError], [range(53, 48), undefined]);
});

test('such a feed reads ahead too', async () => {
  const { list, backend } = chat({ list: { readAhead: 1 } });
  const gate = backend.hold('/items?ids=49,48');
  const feed = await watch(list.feed({}, { size: 2, around: 50 }));
  await gate.arrived;
  gate.release();
  feed.fetchNextPage();
  same(ids(feed), range(51, 48));
});

test('each misuse says what to do', async () => {
  const errorOf = async (ids, options) =>
    Promise.reject((await setup({ list: { ids } }).list.feed(NEW, options).settled()).error);
  await fails(errorOf(SOURCES.offset, { maxRows: 50 }), 'config', /use `window\(\)`/);
  await fails(errorOf(SOURCES.max_id, { around: 5 }), 'config', /\{firstId\} beside \{lastId\}/);
  await fails(errorOf({ ...SOURCES['next URL'], previous: 'back' }, { around: 5 }), 'config', /\{aroundId\}/);
  await fails(
    errorOf(() => [], { around: 5 }),
    'config',
    /paging: 'cursor'/,
  );
  await fails(() => setup().list.feed(NEW, { maxRows: 5 }), 'config', /at least its size/);
  await fails(() => setup().list.feed(NEW).setNewRows(true), 'config', /hold, show/);
});

test("newRows: 'show' shows what came while the feed was closed, and setNewRows changes it", async () => {
  const first = setup({ list: { ids: SOURCES.max_id } });
  await first.list.feed({}, { size: 2 }).settled();
  first.backend.add(31);
  const { list, backend } = await first.reopen();
  const feed = await watch(list.feed({}, { size: 2, newRows: 'show' }));
  same([ids(feed), feed.getSnapshot().newCount], [[31, 30, 29], 0]);
  feed.setNewRows('hold');
  await list.add({}, backend.add(32).id);
  same([ids(feed), feed.getSnapshot().newCount], [[31, 30, 29], 1]);
  feed.setNewRows('show');
  same([ids(feed), feed.getSnapshot().newCount], [[32, 31, 30, 29], 0]);
});
