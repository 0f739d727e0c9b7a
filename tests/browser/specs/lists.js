// Windows, sorted sets, buckets, merges, parts, whole pages and pre-warming.

import {
  assert,
  fails,
  ids,
  isError,
  NEW,
  PAGES,
  range,
  record,
  same,
  SCORED,
  setup,
  SOURCES,
  states,
  test,
  until,
  watch,
} from '../kit.js';

const offline = () => Promise.reject(new TypeError('offline'));
const slots = ({ rowAt }, from, to) => range(from, to).map((index) => rowAt(index)?.id);

test('a window jumps anywhere in a million rows at the cost of its range', async () => {
  const asked = [];
  const options = {
    posts: { items: (batch) => batch.map((id) => ({ id })) },
    list: {
      ids: ({ offset, limit }) => (asked.push([offset, limit]), { ids: range(offset, offset + limit - 1), total: 1e6 }),
    },
  };
  const first = setup(options);
  const view = await watch(first.list.window({}, { start: 0, count: 25 }));
  view.setRange(700_000, 25);
  same([view.getSnapshot().total, view.getSnapshot().rowAt(700_000)], [1e6, undefined]);
  same(slots(await view.settled(), 699_999, 700_001), [undefined, '700000', '700001']);
  same(asked.splice(0), [
    [0, 25],
    [700_000, 25],
  ]);
  range(1, 30).forEach((step) => view.setRange(step * 1000, 25));
  await view.settled();
  same(asked, [[30_000, 25]], 'quick changes coalesce');

  const { list } = await first.reopen({ list: { ids: offline } });
  same(states(await list.window({}, { start: 700_010, count: 2 }).settled()), ['disk', 'disk']);
});

test('a window that is larger than its list is refreshed with no request past the end', async () => {
  const { list, backend } = setup({ list: { ids: { ...SOURCES.offset, maxLimit: 500 } } });
  const view = await watch(list.window(NEW, { start: 0, count: 2000 }));
  backend.take();
  await list.invalidate().then(view.settled);
  same([ids(view).length, backend.take('/ids').length], [30, 1]);
});

test('a missing item leaves a hole in a window, and shifts no row', async () => {
  const { list, backend } = setup();
  backend.posts.delete(29);
  same(slots(await list.window(NEW, { start: 0, count: 3 }).settled(), 0, 2), ['30', undefined, '28']);
});

test('pushes that arrive as 5 then 4 read 1,2,3,4,5, after a reload too', async () => {
  const first = setup({ count: 3, list: { ids: SCORED, scoreField: 'score', order: 'asc', staleTime: 60_000 } });
  first.backend.order.reverse();
  const view = await watch(first.list.page());
  for (const id of [5, 4]) await first.list.add({}, first.backend.add(id));
  same([ids(await view.settled()), view.getSnapshot().total], [range(1, 5), 5]);
  await first.list.delete({}, 2);
  const { list, backend } = await first.reopen();
  same(ids(await list.page().settled()), [1, 3, 4, 5]);
  same(backend.take('/ids').length, 1);
});

test('a push never creates a partial list', async () => {
  const { list, backend } = setup({ list: { ids: SCORED, scoreField: 'score', staleTime: 60_000 } });
  await list.add({}, backend.add(31));
  same(list.page().getSnapshot().status, 'loading');
  same(ids(await list.page({}, { size: 3 }).settled()), [31, 30, 29]);
  await list.add({}, { id: 0, score: 0 });
  same(ids(await list.page({}, { page: 2, size: 3 }).settled()), [28, 27, 26]);
});

test('a push into a feed waits behind newCount, unless it is revealed', async () => {
  const { list, backend } = setup();
  const feed = await watch(list.feed(NEW, { size: 2 }));
  await list.add(NEW, backend.add(31).id);
  same([ids(feed), feed.getSnapshot().newCount], [[30, 29], 1]);
  await list.add(NEW, backend.add(32).id, { reveal: true });
  same(ids(feed), range(32, 29));
});

/** Posts on these days of 2020, in a list of monthly buckets. */
function bucketed(days) {
  const url = '/ids?scores=1&since={bucketStart}&until={bucketEnd}&offset={offset}&limit={limit}';
  const kit = setup({ count: 0, list: { ids: { ...SCORED, url }, scoreField: 'score', bucket: 'month' } });
  days.forEach((day, index) => kit.backend.add(index + 1, { score: Date.parse(`2020-${day}`) + index }));
  return { ...kit, months: () => kit.backend.take('/ids').map((asked) => +/since=2020-(\d+)/.exec(asked)[1]) };
}

test('a range loads its buckets and trims them, and another range reuses them', async () => {
  const { list, months, reopen, backend } = bucketed(['01-10', '01-20', '01-31', '02-01', '02-19', '02-20', '03-01']);
  same(ids(await list.page({ from: '2020-01-20', to: new Date('2020-02-20') }).settled()), [5, 4, 3, 2]);
  same(months(), [2, 1]);
  same(await list.ids({ from: '2020-01-01', to: '2020-02-02' }), [4, 3, 2, 1].map(String));
  same(months(), []);
  backend.intercept = offline;
  same(ids(await (await reopen()).list.page({ from: '2020-01-25', to: '2020-02-20' }).settled()), [5, 4, 3]);
});

test('a page goes on across empty buckets, and a large bucket is itself paged', async () => {
  const { list, months } = bucketed([...Array(40).fill('01-05'), '06-01']);
  const feed = await watch(list.feed({ from: '2020-01-01', to: '2020-07-01' }, { size: 5 }));
  same([ids(feed), months()], [range(41, 37), range(6, 1)]);
  same(ids(await feed.fetchNextPage()), range(41, 32));
  same(months(), [1]);
});

test('a range that starts deep in a bucket gets there in few requests', async () => {
  const { list, months } = bucketed([...Array(3).fill('01-05'), ...Array(300).fill('01-25')]);
  same(ids(await list.page({ from: '2020-01-01', to: '2020-01-10' }, { size: 2 }).settled()), [3, 2]);
  assert.isAtMost(months().length, 7);
});

test('a merge of followed users reads no list further than the page needs, and is stored', async () => {
  const define = ({ cache, posts }) => {
    const follows = cache.collection('follows', { items: () => [{ id: 'me', users: [0, 1, 3] }] });
    const byUser = posts.list('byUser', { ids: { ...SCORED, url: `${SCORED.url}&user={user}` }, scoreField: 'score' });
    const over = async ({ id }) => (await follows.get(id)).users.map((user) => ({ user }));
    return posts.list('timeline', { merge: { list: byUser, over } }).feed({ id: 'me' }, { size: 6 });
  };
  const first = setup({ count: 200 });
  first.backend.posts.forEach((post) => (post.user = post.id % 4));
  const expected = range(200, 1).filter((id) => id % 4 !== 2);
  const feed = await watch(define(first));
  same(ids(feed), expected.slice(0, 6));
  same(first.backend.take('/ids').length, 3);
  for (let page = 2; page <= 4; page++) await feed.fetchNextPage();
  same(ids(feed), expected.slice(0, 24));
  same(first.backend.take('/ids').length, 3);
  first.backend.intercept = offline;
  same(states(await define(await first.reopen()).settled()), Array(6).fill('disk'));
});

test('a merge without scores is refused', async () => {
  const { posts, list, backend } = setup();
  await fails(() => posts.list('merged', { merge: { list, over: () => [] } }), 'config', /needs `scoreField`/);
  const claimed = posts.list('claimed', { ids: SOURCES.whole, scoreField: 'score' });
  const { error } = await posts
    .list('merged', { merge: { list: claimed, over: () => [NEW] } })
    .page()
    .settled();
  isError(error, 'bad-response', /has no score/);
  same(backend.take('/items'), []);
});

test('parts and relations fill in after the post, batched, each on its own clock', async () => {
  const { cache, posts, backend } = setup();
  const asked = [];
  const gate = Promise.withResolvers();
  const part = (name, options) =>
    cache.collection(name, {
      items: (batch) => (asked.push([name, ...batch]), gate.promise.then(() => batch.map((id) => ({ id })))),
      ...options,
    });
  [7, 7, undefined].forEach((authorId, index) => backend.edit(index + 1, { authorId }));
  const likes = part('likes', { staleTime: 0, minRefreshInterval: 0 });
  const full = posts.include({ author: { from: part('users'), by: 'authorId' } }).include({ likes: { from: likes } });
  const view = full.byIds([1, 2, 3]);
  const early = await until(view, ({ status }) => status === 'complete');
  same([early.rows[0].included.author.state, early.rows[2].included.author], ['pending', undefined]);
  gate.resolve();
  const { rows } = await view.settled();
  same([rows[1].included.author.item, rows[2].included.likes.item], [{ id: 7 }, { id: 3 }]);
  same(asked.splice(0).sort().map(String), ['likes,1,2,3', 'users,7']);
  await full.byIds([1, 2]).settled();
  same([asked.map(String), backend.take().length], [['likes,1,2'], 1]);
});

test('whole pages alone serve a list, item by item', async () => {
  const first = setup({ posts: { items: undefined }, list: { pages: PAGES } });
  same(ids(await first.list.page({}, { size: 3 }).settled()), [30, 29, 28]);
  same([(await first.posts.get(29)).id, first.backend.take()], [29, ['/pages?offset=0&limit=3']]);
  first.backend.intercept = offline;
  same(states(await (await first.reopen()).list.page({}, { size: 3 }).settled()), ['disk', 'disk', 'disk']);
});

test('a cold page takes one round trip with pages, and a new sort over warm items takes IDs', async () => {
  const { list, backend } = setup({ count: 5, list: { ids: SOURCES.offset, pages: PAGES } });
  await list.page(NEW).settled();
  same(ids(await list.page({ sort: 'old' }).settled()), range(1, 5));
  same(backend.take(), ['/pages?offset=0&limit=20', '/ids?sort=old&offset=0&limit=20']);
});

test('pre-warming reports progress, and leaves pages that need no item', async () => {
  const { list, backend, cache } = setup();
  const progress = [];
  await list.prefetch(NEW, { pages: 'all', size: 12, onProgress: ({ items, total }) => progress.push([items, total]) });
  same(progress, [
    [12, 30],
    [24, 30],
    [30, 30],
  ]);
  backend.take();
  same(states(list.page(NEW, { page: 3, size: 12 })), Array(6).fill('memory'));
  await list.page({ sort: 'old' }, { size: 30 }).settled();
  same([backend.take('/items'), cache.stats().misses], [[], 0]);
});

test('pre-warming waits behind visible work, and can be cancelled', async () => {
  const { list, posts, backend, cache } = setup();
  const [visible, warm] = [backend.hold('/items'), backend.hold('/ids')];
  record(posts.item(1));
  await visible.arrived;
  const controller = new AbortController();
  const warming = list.prefetch(NEW, { pages: 'all', signal: controller.signal }).catch((error) => error);
  await cache.apply([]);
  same(backend.take(), ['/items?ids=1']);
  visible.release();
  const { signal } = await warm.arrived;
  controller.abort('enough');
  same(await warming, 'enough');
  await cache.flush();
  assert.isTrue(signal.aborted);
});
