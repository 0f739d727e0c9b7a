// Ages, versions and invalidation.

import {
  assert,
  fails,
  ids,
  isError,
  NEW,
  range,
  record,
  same,
  setup,
  skip,
  SOURCES,
  states,
  test,
  titles,
  until,
  VERSIONED,
  watch,
} from '../kit.js';

const MINUTE = 60_000;
const versioned = { posts: { versionField: 'version' }, list: { ids: VERSIONED, minRefreshInterval: 0 } };

test('past staleTime a copy shows at once and is refreshed; an unchanged one keeps its identity', async () => {
  const { posts, backend } = setup();
  const [, unchanged] = await posts.getMany([1, 2]);
  backend.edit(1, { title: 'new' });
  skip(6 * MINUTE);
  const view = posts.byIds([1, 2]);
  const [first] = record(view);
  same([titles(first), first.isStale, first.rows[0].stale], [['post 1', 'post 2'], true, true]);
  const last = await view.settled();
  same([titles(last), last.isStale], [['new', 'post 2'], false]);
  assert.strictEqual(last.items[1], unchanged);
});

test('past maxAge a copy is not shown, but a watched row is never blanked', async () => {
  const { posts, backend } = setup({ cache: { maxAge: MINUTE } });
  await posts.get(1);
  const watched = await watch(posts.item(2));
  skip(2 * MINUTE);
  backend.intercept = () => new Response('', { status: 500 });
  same(states(await posts.item(1).settled()), ['error']);
  dispatchEvent(new Event('online'));
  const { status, error } = await watched.settled();
  same([status, titles(watched), error.code], ['complete', ['post 2'], 'http']);
});

test('a stamp from the future is stale', async () => {
  const { posts, backend } = setup();
  await posts.get(1);
  skip(-60 * MINUTE);
  await posts.get(1);
  same(backend.take().length, 2);
});

test('a key is refreshed by age once each minRefreshInterval, and later if still watched', async () => {
  const { posts, backend } = setup({ posts: { staleTime: 0, minRefreshInterval: MINUTE } });
  for (let reader = 0; reader < 5; reader++) await posts.item(1).settled();
  same(backend.take().length, 1);
  backend.edit(1, { title: 'new' });
  skip(MINUTE - 2000);
  await until(posts.item(1), ({ items }) => items[0].title === 'new');
  await posts.item(1).refresh();
  same(backend.take().length, 2);
});

for (const [event, option] of [
  ['focus', 'refetchOnFocus'],
  ['online', 'refetchOnReconnect'],
]) {
  test(`${event} refreshes only what is watched and stale, unless ${option} is off`, async () => {
    const [on, off] = [setup(), setup({ cache: { [option]: false } })];
    await on.posts.get(1);
    const views = [await watch(on.posts.item(2)), await watch(off.posts.item(2))];
    skip(6 * MINUTE);
    await watch(on.posts.item(3));
    [on, off].forEach(({ backend }) => backend.take());
    dispatchEvent(new Event(event));
    await Promise.all(views.map((view) => view.settled()));
    same([on.backend.take(), off.backend.take()], [['/items?ids=2'], []]);
  });
}

test('polling follows the order, and fetches no fresh item', async () => {
  const { list, backend } = setup({ list: { refetchInterval: 20, minRefreshInterval: 0 } });
  const view = await watch(list.page(NEW, { size: 2 }));
  backend.take();
  backend.add(31);
  await until(view, ({ items }) => items[0]?.id === 31);
  same(backend.take('/items'), ['/items?ids=31']);
});

test('versions in the ID page revalidate a page with one request, and only edited items are fetched', async () => {
  const first = setup(versioned);
  await first.list.page({}, { size: 5 }).settled();
  const { list, backend } = await first.reopen();
  backend.take();
  backend.edit(28, { title: 'new' });
  skip(60 * MINUTE);
  const snapshot = await list.page({}, { size: 5 }).settled();
  same([snapshot.items[2].title, snapshot.isStale], ['new', false]);
  same(backend.take(), ['/ids?versions=1&offset=0&limit=5', '/items?ids=28']);
});

test('a lagging replica never takes an item back, and retries are capped', async () => {
  const { posts, backend } = setup(versioned);
  const old = backend.posts.get(1);
  backend.edit(1, { title: 'new' });
  const view = await watch(posts.item(1));
  backend.intercept = () => [old];
  same(titles(await view.refresh()), ['new']);
  same(backend.take().length, 5);
});

test('replicaLag refreshes once more after a write', async () => {
  const { posts, backend } = setup({ posts: { replicaLag: 50 } });
  const view = await watch(posts.item(1));
  const replica = [[backend.posts.get(1)]];
  backend.intercept = () => replica.pop();
  await posts.update(1, () => void backend.edit(1, { title: 'new' }));
  await until(view, ({ items }) => items[0].title === 'new');
});

test('a reply from before an invalidation is fetched again, and the new value wins', async () => {
  const { posts, backend } = setup();
  const gate = backend.hold('/items');
  const view = posts.item(1);
  const snapshots = record(view);
  await gate.arrived;
  backend.edit(1, { title: 'new' });
  await posts.invalidate([1]);
  const read = posts.get(1);
  gate.release();
  same([(await read).title, titles(await view.settled())], ['new', ['new']]);
  assert.isFalse(snapshots.some(({ rows: [row] }) => row?.item?.title === 'post 1' && !row.stale));
});

test('an invalidation outlives a reload', async () => {
  const first = setup();
  await first.posts.getMany([1, 2]);
  await first.posts.invalidate([1]);
  const second = await first.reopen();
  await second.posts.getMany([1, 2]);
  await second.posts.invalidate();
  await (await second.reopen()).posts.getMany([1, 2]);
  same(
    first.backend.take(),
    ['1,2', '1', '1,2'].map((asked) => `/items?ids=${asked}`),
  );
});

test('invalidating a list reaches the orders whose params include those given, and no item', async () => {
  const { list, backend } = setup({ list: { staleTime: MINUTE } });
  const views = [await watch(list.page({ sort: 'old', tag: 1 })), await watch(list.page({ tag: 1, sort: 'new' }))];
  backend.take();
  await list.invalidate({ sort: 'old' });
  await Promise.all(views.map((view) => view.settled()));
  same(backend.take(), ['/ids?sort=old&offset=0&limit=20']);
});

test('with the network down, a read takes a copy that is only old, but none that is invalidated', async () => {
  const { posts, backend } = setup();
  await posts.getMany([1, 2]);
  await posts.invalidate([2]);
  skip(6 * MINUTE);
  backend.intercept = () => Promise.reject(new TypeError('offline'));
  same((await posts.get(1)).id, 1);
  await fails(posts.get(2), 'network', /offline/);
});

test('an unknown ID is missing only for staleTime', async () => {
  const { posts, backend } = setup();
  same([await posts.get(99), await posts.get(99), backend.take().length], [undefined, undefined, 1]);
  backend.add(99);
  skip(6 * MINUTE);
  same((await posts.get(99)).id, 99);
});

test('a failed refresh sets the error, and leaves the rows', async () => {
  const { list, backend } = setup({ list: { ids: SOURCES.cursor } });
  const view = await watch(list.page({}, { size: 3 }));
  backend.intercept = () => new Response('<html>Sign in</html>');
  isError((await view.refresh()).error, 'bad-response', /Sign in/);
  same([view.getSnapshot().status, ids(view)], ['complete', range(30, 28)]);
  backend.intercept = () => undefined;
  same((await view.refresh()).error, undefined);
});
