// `initialData`, beside what the cache knows.

import { assert, ids, NEW, range, same, SCORED, setup, skip, SOURCES, test, titles } from '../kit.js';

const bare = (...list) => list.map((id) => ({ id, title: 'given' }));
const lasting = { list: { staleTime: Infinity } };

test('a window that moves before it is watched keeps its initialData where that belongs', async () => {
  const view = setup(lasting).list.window(NEW, { start: 0, count: 2, initialData: { items: bare(30, 29), total: 30 } });
  view.setRange(5, 2);
  same(ids(await view.settled()), [25, 24]);
});

for (const kind of ['page', 'feed']) {
  test(`after a reload, old initialData of a ${kind} does not undo a write`, async () => {
    const first = setup(lasting);
    await first.posts.update(30, () => first.backend.edit(30, { title: 'new' }));
    await first.posts.insert(() => first.backend.add(31));
    const view = (await first.reopen()).list[kind](NEW, { size: 2, initialData: { items: bare(30, 29), total: 30 } });
    await view.settled();
    view.showNew?.();
    same(titles(await view.settled()).slice(0, 2), ['post 31', 'new']);
  });
}

test('initialData that is newer than the copy held shows in its place', async () => {
  const { posts, backend } = setup();
  await posts.get(1);
  skip(1000);
  const item = backend.edit(1, { title: 'new' });
  same(titles(await posts.item(1, { initialData: { items: [item], updatedAt: Date.now() } }).settled()), ['new']);
});

test('initialData stays when the first request fails', async () => {
  const { list, backend } = setup({ list: { ids: SOURCES.cursor } });
  backend.intercept = () => new Response('', { status: 500 });
  const view = list.page({}, { page: 2, size: 2, initialData: { items: bare(28, 27) } });
  const snapshot = await view.settled();
  same([snapshot.status, ids(snapshot), snapshot.error.status], ['complete', [28, 27], 500]);
  assert.strictEqual(view.getSnapshot(), snapshot);
});

test('a merged feed goes on from its initialData', async () => {
  const { posts, list } = setup({ list: { ids: SCORED, scoreField: 'score' } });
  const items = [30, 29].map((id) => ({ id, score: id }));
  const feed = posts
    .list('merged', { merge: { list, over: () => [{}] } })
    .feed({}, { size: 2, initialData: { items, total: 30 } });
  same(ids(await feed.fetchNextPage()), range(30, 27));
});

test('a feed goes on from the score of the last row of its initialData', async () => {
  const source = { url: '/ids?scores=1&after={lastScore}&limit={limit}', path: 'rows' };
  const { list } = setup({ list: { ids: source, scoreField: 'score', staleTime: Infinity } });
  const items = [30, 29].map((id) => ({ id, score: id }));
  const feed = list.feed({}, { size: 2, initialData: { items, next: true } });
  same(ids(await feed.fetchNextPage()), range(30, 27));
});
