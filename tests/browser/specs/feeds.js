// "See more" feeds, under each way of paging.

import { assert, ids, isError, NEW, range, record, same, setup, SOURCES, test, titles, until, watch } from '../kit.js';

for (const [paging, source] of Object.entries(SOURCES).filter(([paging]) => paging !== 'whole')) {
  /** A watched feed that is `pages` deep. */
  const open = async (pages, { size = 10, count = 30 } = {}) => {
    const kit = setup({ count, list: { ids: source, minRefreshInterval: 0 } });
    const feed = await watch(kit.list.feed(NEW, { size }));
    for (let page = 1; page < pages; page++) await feed.fetchNextPage();
    return { ...kit, feed };
  };

  test(`a feed by ${paging} has no row twice after an insert on top`, async () => {
    const { feed, backend } = await open(1);
    backend.add(31);
    same(ids(await feed.fetchNextPage()), range(30, 11));
  });

  test(`a feed by ${paging} skips no row after a deletion above`, async () => {
    const { feed, backend } = await open(1);
    backend.remove(25);
    same(
      ids(await feed.fetchNextPage())
        .filter((id) => id !== 25)
        .slice(0, 19),
      range(30, 11).filter((id) => id !== 25),
    );
  });

  test(`a refreshed feed by ${paging} keeps its last row, and new rows wait`, async () => {
    const { feed, backend } = await open(3, { size: 5 });
    backend.add(31);
    const { newCount } = await feed.refresh();
    same([ids(feed), newCount], [range(30, 16), 1]);
    feed.showNew();
    same([ids(await feed.settled()), feed.getSnapshot().newCount], [range(31, 16), 0]);
  });

  test(`a feed by ${paging} that shrinks to one page has no next page`, async () => {
    const { feed, backend } = await open(2, { size: 2, count: 3 });
    backend.remove(2);
    same([ids(await feed.refresh()), feed.getSnapshot().hasNextPage], [[3, 1], false]);
  });

  // Pages by number cannot overlap, so after a rest the last one is read again to see whether the list has shifted.
  const requestsPerPage = paging === 'page number' ? 2 : 1;

  test(`three calls of fetchNextPage in a tick load one page by ${paging}`, async () => {
    const { feed, backend } = await open(1);
    backend.take();
    await Promise.all([feed.fetchNextPage(), feed.fetchNextPage(), feed.fetchNextPage()]);
    same([ids(feed), backend.take('/ids').length], [range(30, 11), requestsPerPage]);
  });

  test(`a feed by ${paging} comes back at its depth, and fetches no fresh item`, async () => {
    const first = await open(6, { size: 5, count: 40 });
    assert.isAtMost(
      first.backend.take('/ids').length,
      paging === 'page number' ? 11 : 7,
      'ID requests grow as the pages do',
    );
    same(ids(first.list.feed(NEW, { size: 5 })), range(40, 11));
    const { list, backend } = await first.reopen();
    const feed = list.feed(NEW, { size: 5 });
    const snapshots = record(feed);
    same(ids(await feed.settled()), range(40, 11));
    same(snapshots.find(({ rows }) => rows.length).rows.length, 30);
    same(backend.take('/items'), []);
    same(ids(await feed.fetchNextPage()), range(40, 6));
  });

  test(`invalidating a feed by ${paging} and loading more in one tick does both`, async () => {
    const { feed, list, backend } = await open(1);
    backend.remove(27);
    await Promise.all([list.invalidate(), feed.fetchNextPage()]);
    same(
      ids(await feed.settled()).slice(0, 19),
      range(30, 11).filter((id) => id !== 27),
    );
  });
}

test('only the failed page of a refresh is retried', async () => {
  const { list, backend } = setup({ cache: { retry: 1 }, list: { ids: SOURCES.cursor } });
  const feed = await watch(list.feed(NEW, { size: 5 }));
  await feed.fetchNextPage();
  await feed.fetchNextPage();
  backend.take();
  backend.intercept = () => (backend.log.length === 2 ? new Response('', { status: 503 }) : undefined);
  await list.invalidate();
  await feed.settled();
  same(
    backend.take(),
    ['', 'after=26&', 'after=26&', 'after=21&'].map((after) => `/ids?${after}limit=5`),
  );
});

test('an edit made while the next page loads stays', async () => {
  const { list, posts, backend } = setup();
  const feed = await watch(list.feed(NEW, { size: 2 }));
  const gate = backend.hold('/ids');
  const next = feed.fetchNextPage();
  await gate.arrived;
  assert.isTrue(feed.getSnapshot().isFetchingNextPage);
  await posts.update(30, () => backend.edit(30, { title: 'edited' }), { useResult: true });
  gate.release();
  await next;
  same(titles(await feed.settled()), ['edited', 'post 29', 'post 28', 'post 27']);
});

test('a next page that fails keeps the rows, and can be asked for again', async () => {
  const { list, backend } = setup();
  const feed = await watch(list.feed(NEW, { size: 5 }));
  backend.intercept = () => new Response('', { status: 500 });
  const { nextPageError, status, isFetchingNextPage } = await feed.fetchNextPage();
  isError(nextPageError, 'http');
  same([status, ids(feed), isFetchingNextPage], ['complete', range(30, 26), false]);
  backend.intercept = () => undefined;
  same([ids(await feed.fetchNextPage()), feed.getSnapshot().error], [range(30, 21), undefined]);
});

test('across a gap, showNew starts the feed again from the head', async () => {
  const { list, backend } = setup({ list: { ids: SOURCES.max_id } });
  const feed = await watch(list.feed(NEW, { size: 5 }));
  range(31, 100).forEach((id) => backend.add(id));
  assert.isAbove((await feed.refresh()).newCount, 0);
  same(ids(feed), range(30, 26));
  feed.showNew();
  same(ids(await feed.settled()), range(100, 96));
});

test('a cursor that loops ends in an error, with the rows kept', async () => {
  const { list, backend } = setup({ list: { ids: SOURCES.cursor } });
  backend.intercept = (url) => (url.startsWith('/ids') ? { rows: [3, 2], next: 'again' } : undefined);
  const feed = await watch(list.feed(NEW, { size: 2 }));
  isError((await feed.fetchNextPage()).nextPageError, 'bad-response', /loops/);
  same(ids(feed), [3, 2]);
});

test('a subscriber that loads more at each page reaches the end of a warm feed', async () => {
  const { list } = setup({ list: { staleTime: Infinity } });
  await list.prefetch(NEW, { pages: 'all' });
  const feed = list.feed(NEW, { size: 2 });
  const isLast = ({ status, hasNextPage }) => status === 'complete' && (!hasNextPage || void feed.fetchNextPage());
  same(ids(await until(feed, isLast)), range(30, 1));
});

test('a feed counts the rows that came while its refresh was under way', async () => {
  const { list, backend } = setup({ list: { ids: SOURCES.cursor } });
  const feed = await watch(list.feed(NEW, { size: 5 }));
  range(31, 37).forEach((id) => backend.add(id));
  const gate = backend.hold('/ids');
  await Promise.all([list.invalidate(), gate.arrived]);
  range(38, 39).forEach((id) => backend.add(id));
  await list.invalidate();
  gate.release();
  assert.include(await feed.settled(), { newCount: 9, isStale: false });
});
