// Nothing that the cache holds outvotes the backend for ever.

import {
  assert,
  fails,
  ids,
  NEW,
  onDisk,
  PAGES,
  same,
  setup,
  skip,
  test,
  titles,
  until,
  VERSIONED,
  watch,
} from '../kit.js';

const MINUTE = 60_000;
const versioned = (more) => setup({ posts: { versionField: 'version' }, ...more });

test('a field that a row has dropped goes once the copy that had it is stale, and no array is merged by position', async () => {
  const { posts, list, backend } = setup({ posts: { items: undefined }, list: { pages: PAGES } });
  const view = await watch(list.page(NEW, { size: 1 }));
  const fields = { assignee: 'ann', labels: [{ name: 'a', private: true }] };
  await posts.update(30, () => backend.edit(30, fields), { useResult: true });
  await view.settled();
  backend.posts.set(30, { id: 30, labels: [{ name: 'b' }] });
  await view.refresh();
  same(view.getSnapshot().items[0].labels, [{ name: 'b' }]);
  skip(6 * MINUTE);
  same((await view.refresh()).items, [backend.posts.get(30)]);
});

for (const isReloaded of [false, true]) {
  const when = isReloaded ? ', over a reload' : '';
  test(`an insert that does not say what it has made ends an absence${when}`, async () => {
    let kit = setup();
    same([await kit.posts.get(31), (await kit.posts.get(1)).id], [undefined, 1]);
    if (isReloaded) kit = await kit.reopen();
    await kit.posts.insert(() => void kit.backend.add(31));
    kit.backend.take();
    same([(await kit.posts.getMany([31, 1])).map(({ id }) => id), kit.backend.take()], [[31, 1], ['/items?ids=31']]);
  });

  test(`an order that newly names a removed item shows it${when}`, async () => {
    let kit = versioned();
    await kit.posts.get(1);
    await kit.posts.remove(1, () => {});
    if (isReloaded) kit = await kit.reopen();
    same(
      ids(
        await kit.posts
          .list('trash', { ids: () => [1], paging: 'all' })
          .page()
          .settled(),
      ),
      [1],
    );
  });

  test(`a lower version is refused for a minute, and its row is stale meanwhile${when}`, async () => {
    let kit = versioned({ list: { ids: VERSIONED } });
    kit.backend.edit(30, { version: 9, title: 'lost' });
    await kit.list.page(NEW, { size: 1 }).settled();
    kit.backend.edit(30, { version: 2, title: 'restored' });
    if (isReloaded) kit = await kit.reopen();
    const refused = await kit.posts.item(30).refresh();
    same([titles(refused), refused.isStale], [['lost'], true]);
    skip(2 * MINUTE);
    same(titles(await kit.list.page(NEW, { size: 1 }).settled()), ['restored']);
    const next = await kit.reopen();
    same([(await next.posts.get(30)).title, next.backend.take().at(-1)], ['restored', '/items?ids=30']);
  });

  test(`an insert’s own result wins over an earlier item with its ID${when}`, async () => {
    let kit = versioned();
    kit.backend.edit(30, { version: 9 });
    await kit.posts.get(30);
    if (isReloaded) kit = await kit.reopen();
    await kit.posts.insert(() => kit.backend.edit(30, { version: 1, title: 'anew' }), { useResult: true });
    same((await kit.posts.get(30)).title, 'anew');
    same((await (await kit.reopen()).posts.get(30)).title, 'anew');
  });
}

test('a version that was announced for an item with no record is as old after a reload as it was before', async () => {
  let kit = versioned();
  await kit.cache.apply({ op: 'invalidate', collection: 'posts', id: 30, version: 9 });
  await kit.cache.flush();
  kit = await kit.reopen();
  same((await kit.posts.item(30).settled()).isStale, true);
  await kit.cache.apply({ op: 'invalidate', collection: 'posts', id: 29, version: 9 });
  kit = await kit.reopen();
  skip(2 * MINUTE);
  same([(await kit.posts.item(29).settled()).isStale, kit.backend.take().at(-1)], [false, '/items?ids=29']);
});

test('a row whose version has fallen takes no field from the copy that it replaces', async () => {
  const posts = { items: undefined, versionField: 'version' };
  const { cache, list, backend } = setup({ posts, list: { pages: PAGES } });
  const item = { ...backend.posts.get(30), version: 9, assignee: 'ann' };
  await cache.apply({ op: 'put', collection: 'posts', item });
  skip(2 * MINUTE);
  same((await list.page(NEW, { size: 1 }).settled()).items, [backend.posts.get(30)]);
});

const PUSHES = {
  put: (item) => ({ op: 'put', item }),
  patch: ({ id, ...fields }) => ({ op: 'patch', id, fields }),
  invalidate: ({ id, version }) => ({ op: 'invalidate', id, version }),
};
for (const [op, change] of Object.entries(PUSHES)) {
  test(`a second edit in one second shows in every tab after \`${op}\``, async () => {
    const kit = versioned();
    const version = '2026-01-01T00:00:00Z';
    kit.backend.edit(30, { version });
    const other = versioned({ name: kit.name, backend: kit.backend });
    const views = [await watch(kit.posts.item(30)), await watch(other.posts.item(30))];
    await kit.cache.apply({ collection: 'posts', ...change(kit.backend.edit(30, { version, title: 'second' })) });
    for (const view of views) await until(view, (snapshot) => titles(snapshot)[0] === 'second');
  });
}

test('a version vouches for a copy for a day, and not for one that was fetched at its time', async () => {
  const { list, backend } = versioned({ list: { ids: VERSIONED } });
  backend.edit(30, { version: new Date().toISOString().slice(0, 19) });
  const fetched = async () => (await list.page(NEW, { size: 2 }).settled(), backend.take('/items'));
  await fetched();
  skip(6 * MINUTE);
  same(await fetched(), ['/items?ids=30']);
  skip(6 * MINUTE);
  same(await fetched(), []);
  skip(24 * 60 * MINUTE);
  same(await fetched(), ['/items?ids=30,29']);
});

test('what was held for another template is dropped, and only then', async () => {
  const { cache, backend, name } = setup();
  backend.intercept = (_, { project, ids }) => (ids ? [{ id: 1, title: `of ${project}` }] : [+project]);
  const define = (project) => cache.collection('issues', { items: { url: `/items?project=${project}&ids={ids}` } });
  await define(1).get(1).then(cache.flush);
  same([(await define(1).get(1)).title, backend.take().length], ['of 1', 1]);
  const second = define(2);
  same([second.item(1).getSnapshot().items, (await second.get(1)).title], [[], 'of 2']);
  await cache.flush();
  assert.notInclude(JSON.stringify(await onDisk(name)), 'of 1');
  const list = (project) => second.list('all', { ids: { url: `/ids?project=${project}` }, staleTime: 1e9 });
  same([await list(1).ids(), await list(2).ids()], [['1'], ['2']]);
});

test('`ids` rejects where the order was invalidated and cannot be fetched, and not where it is only old', async () => {
  const { list, backend } = setup({ count: 3, cache: { minRefreshInterval: 0 } });
  await list.ids(NEW);
  backend.intercept = () => new Response('', { status: 503 });
  same(await list.ids(NEW), ['3', '2', '1']);
  await list.invalidate();
  await fails(list.ids(NEW), 'http');
});
