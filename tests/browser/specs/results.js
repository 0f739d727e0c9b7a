// What the backend really did, and what it said went wrong.

import { assert, ids, NEW, same, setup, slowWrite, test, titles, watch } from '../kit.js';

const VERSIONS = { posts: { versionField: 'version' } };

test('useResult finds the item in an envelope, and one that throws only costs a request', async () => {
  const { posts, backend, errors } = setup();
  const view = await watch(posts.item(1));
  backend.take();
  await posts.update(1, () => ({ data: backend.edit(1, { title: 'a' }) }), { useResult: ({ data }) => data });
  same([titles(await view.settled()), backend.take()], [['a'], []]);
  await posts.update(1, () => void backend.edit(1, { title: 'b' }), { useResult: ({ data }) => data });
  same([titles(await view.settled()), errors.map(({ code }) => code)], [['b'], ['config']]);
});

test('the total follows a removal, and the rows that were not removed come back at once', async () => {
  const { posts, list, backend } = setup({ count: 5 });
  const view = await watch(list.page(NEW, { size: 3 }));
  const [slow, gate] = [slowWrite(), backend.hold('/ids')];
  const removal = posts.remove([5, 4, 3], slow.write, { optimistic: true, removed: ({ deleted }) => deleted });
  same([ids(view), view.getSnapshot().total], [[], 2]);
  [5, 3].forEach((id) => backend.remove(id));
  slow.resolve({ deleted: [5, '3'] });
  await removal;
  same([titles(view), view.getSnapshot().total], [['post 4'], 3]);
  gate.release();
  same([ids(await view.settled()), view.getSnapshot().total], [[4, 2, 1], 3]);
});

test('a patch keeps the other fields, and needs no request', async () => {
  const { cache, posts, backend, reopen } = setup();
  const view = await watch(posts.item(1));
  backend.take();
  await posts.patch(1, JSON.parse('{ "read": true, "__proto__": 1 }'));
  await cache.apply([{ op: 'patch', collection: 'posts', id: 1, fields: { likes: 2 } }]);
  await posts.update(1, () => ({ likes: 3 }), { useResult: 'merge', optimistic: (post) => ({ ...post, likes: 9 }) });
  const { items, isStale } = await view.settled();
  same([items[0].title, items[0].read, items[0].likes, isStale], ['post 1', true, 3, false]);
  same([await (await reopen()).posts.get(1), backend.take()], [items[0], []]);
});

test('a patch makes no stale copy fresh, and with no copy it invalidates', async () => {
  const first = setup();
  await first.posts.getMany([1, 2]);
  const { posts, backend } = await first.reopen();
  await posts.get(1);
  for (const id of [1, 2]) backend.edit(id, { title: 'missed', read: true });
  await posts.invalidate(1);
  for (const id of [1, 2]) await posts.patch(id, { read: true });
  const [row] = posts.item(1).getSnapshot().rows;
  same([row.item.read, row.stale], [true, true]);
  same(
    (await posts.getMany([1, 2])).map(({ title }) => title),
    ['missed', 'missed'],
  );
});

test('a patch with a version is taken whole only if that is the next', async () => {
  const { posts, backend } = setup(VERSIONS);
  const view = await watch(posts.item(1));
  backend.take();
  await posts.patch(1, { version: backend.edit(1, { title: 'a' }).version, title: 'a' });
  await posts.patch(1, { version: 1, title: 'late' });
  same([titles(await view.settled()), backend.take()], [['a'], []]);
  backend.edit(1, { title: 'missed' });
  await posts.patch(1, { version: backend.edit(1, { read: true }).version, read: true });
  same(titles(await view.settled()), ['missed']);
});

test('serial writes go out in turn, also after a failure, while all their edits show', async () => {
  const { posts, backend } = setup();
  const view = await watch(posts.item(1));
  const [a, b, other] = [slowWrite(), slowWrite(), slowWrite()];
  const edit = (id, { write }, mark) =>
    posts.update(id, write, { serial: true, optimistic: (post) => ({ ...post, title: post.title + mark }) });
  let isSent = false;
  void b.begun.then(() => (isSent = true));
  const writes = [edit(1, a, 'a').catch(() => {}), edit('1', b, 'b'), edit(2, other, 'c')];
  await Promise.all([a.begun, other.begun]);
  same([titles(view), view.getSnapshot().rows[0].saving, isSent], [['post 1ab'], true, false]);
  a.reject(new Error('no'));
  await b.begun;
  other.resolve();
  b.resolve(backend.edit(1, { title: 'last' }));
  await Promise.all(writes);
  same([titles(await view.settled()), view.getSnapshot().rows[0].saving], [['last'], undefined]);
});

test('lists with params leave the other orders alone', async () => {
  const { posts, list, backend } = setup();
  const views = await Promise.all(['old', 'new'].map((sort) => watch(list.page({ sort }, { size: 1 }))));
  backend.take();
  await posts.update(9, () => {}, { lists: [{ list, params: { sort: 'old' } }] });
  await Promise.all(views.map((view) => view.settled()));
  same(backend.take(), ['/ids?sort=old&offset=0&limit=1']);
});

test("error.body has a failed reply's JSON, or its text up to the limit", async () => {
  const { posts, backend } = setup();
  const long = JSON.stringify('x'.repeat(70_000));
  for (const [text, body] of [
    ['{"title":["too long"]}', { title: ['too long'] }],
    ['<h1>No</h1>', '<h1>No</h1>'],
    ['', undefined],
    [long, long.slice(0, 65_536)],
  ]) {
    backend.intercept = () => new Response(text, { status: 422 });
    assert.deepEqual((await posts.get(1).catch((error) => error)).body, body);
  }
});
