// Writes and optimistic edits.

import {
  assert,
  ids,
  isError,
  NEW,
  onDisk,
  record,
  same,
  setup,
  slowWrite,
  SOURCES,
  test,
  titles,
  watch,
} from '../kit.js';

const append = (text) => ({ optimistic: (post) => ({ ...post, title: post.title + text }) });

test('a write invalidates on disk before it goes out', async () => {
  const { posts, cache, name, backend } = setup();
  await posts.get(1);
  await cache.flush();
  const result = await posts.update(1, async () => {
    // A tab that opens now must not trust the old copy.
    const { rows } = await setup({ name, backend }).posts.item(1).settled();
    return rows[0].stale;
  });
  assert.isTrue(result);
});

test('after a write its item and the lists are fetched again, and the other items stay', async () => {
  const { posts, list, backend } = setup({ list: { staleTime: 60_000 } });
  const view = await watch(list.page(NEW, { size: 3 }));
  backend.take();
  await posts.update(29, () => void backend.edit(29, { title: 'new' }));
  same(titles(await view.settled()), ['post 30', 'new', 'post 28']);
  same(backend.take().sort(), ['/ids?offset=0&limit=3', '/items?ids=29']);
});

test('useResult stores what the write returns, and lists names what goes stale', async () => {
  const { posts, list, backend, reopen } = setup({ list: { staleTime: 60_000 } });
  const other = posts.list('other', { ids: SOURCES.cursor, staleTime: 60_000 });
  const views = [await watch(list.page(NEW, { size: 1 })), await watch(other.page({}, { size: 1 }))];
  backend.take();
  await posts.update(30, () => backend.edit(30, { title: 'new' }), { useResult: true, lists: [other] });
  await Promise.all(views.map((view) => view.settled()));
  same([titles(views[0]), (await (await reopen()).posts.get(30)).title], [['new'], 'new']);
  same(backend.take(), ['/ids?limit=1']);
});

test('insert and remove change the lists', async () => {
  const { posts, list, backend } = setup();
  const view = await watch(list.page(NEW, { size: 2 }));
  same((await posts.insert(() => backend.add(31), { useResult: true })).id, 31);
  same(ids(await view.settled()), [31, 30]);
  const removing = posts.remove(30, () => backend.remove(30), { optimistic: true });
  same(ids(view), [31]);
  await removing;
  same([ids(await view.settled()), await posts.get(30)], [[31, 29], undefined]);
  same(backend.take('/items'), ['/items?ids=30,29']);
});

test('optimistic edits stack, roll back one by one, and are never stored', async () => {
  const { posts, backend, cache, name } = setup();
  const view = await watch(posts.item(1));
  const snapshots = record(view);
  const [a, b] = [slowWrite(), slowWrite()];
  const writes = [
    posts.update(1, a.write, append(' a')).catch((error) => error),
    posts.update(1, b.write, append(' b')),
  ];
  same(titles(view), ['post 1 a b']);
  await b.begun;
  await cache.flush();
  assert.notInclude(JSON.stringify(await onDisk(name)), 'post 1 a');
  a.reject('refused');
  same([await writes[0], titles(view)], ['refused', ['post 1 b']]);
  b.resolve(backend.edit(1, { title: 'post 1 B' }));
  await writes[1];
  await view.settled();
  const shown = snapshots.flatMap(titles).filter((title, index, all) => title !== all[index - 1]);
  same(shown, ['post 1', 'post 1 a', 'post 1 a b', 'post 1 b', 'post 1 B']);
});

test('a write that rejects may have committed, so its item is fetched again', async () => {
  const { posts, backend } = setup();
  await posts.get(1);
  await posts
    .update(1, () => (backend.edit(1, { title: 'new' }), Promise.reject(new Error('timeout'))))
    .catch(() => {});
  same((await posts.get(1)).title, 'new');
});

test('where the results of two writes cross, the item is fetched again', async () => {
  const { posts, backend } = setup();
  const [a, b] = [slowWrite(), slowWrite()];
  const writes = [a, b].map(({ write }) => posts.update(1, write, { useResult: true }));
  await b.begun;
  const first = backend.edit(1, { title: 'a' });
  b.resolve(backend.edit(1, { title: 'b' }));
  await writes[1];
  a.resolve(first);
  await writes[0];
  same((await posts.get(1)).title, 'b');
});

test('set over a known item counts as stale', async () => {
  const { posts } = setup();
  await posts.get(1);
  posts.set([{ id: 1, title: 'older' }]);
  assert.isTrue(posts.item(1).getSnapshot().isStale);
  same((await posts.get(1)).title, 'post 1');
});

test('an optimistic function that changes its argument spoils nothing', async () => {
  const { posts } = setup();
  const view = await watch(posts.item(1));
  const write = posts.update(1, () => Promise.reject('refused'), {
    optimistic: (post) => Object.assign(post, { title: 'edit' }),
  });
  same(titles(view), ['edit']);
  await write.catch(() => {});
  same(titles(await view.settled()), ['post 1']);
});

test('an optimistic function that throws is reported, and leaves the row and the write alone', async () => {
  const { posts, errors } = setup();
  const view = await watch(posts.item(1));
  const write = posts.update(1, () => 'sent', { optimistic: () => assert.fail('a bug') });
  same([titles(view), await write], [['post 1'], 'sent']);
  isError(errors[0], 'config', /optimistic edit of item 1 threw .*a bug/);
});
