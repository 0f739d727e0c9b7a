// Relations to many and nested ones, summaries with their details, and keys of several fields.

import {
  assert,
  createCache,
  defer,
  fails,
  NEW,
  same,
  setup,
  slowWrite,
  test,
  titles,
  VERSIONED,
  watch,
} from '../kit.js';

test('relations to many and nested ones take one batch for each collection and level', async () => {
  const { cache, posts, backend } = setup();
  const calls = [];
  const define = (name, make) =>
    cache.collection(name, { items: (ids) => (calls.push([name, ...ids]), ids.filter((id) => id < 9).map(make)) });
  const [tags, teams] = ['tags', 'teams'].map((name) => define(name, (id) => ({ id })));
  const users = define('users', (id) => ({ id, team: id + 2 })).include({ team: { from: teams, by: 'team' } });
  backend.edit(1, { tags: [2, 9, 1], user: 1 });
  backend.edit(2, { tags: [1, 3], user: 2 });
  const view = posts
    .include({ tags: { from: tags, by: 'tags', many: true }, author: { from: users, by: 'user' } })
    .byIds([1, 2, 3]);
  const { rows } = (await watch(view)).getSnapshot();
  const shown = rows.map(({ included: { tags, author } }) => [
    tags.map(({ item }) => item.id),
    author?.included.team.item.id,
  ]);
  same(shown, [
    [[2, 1], 3],
    [[1, 3], 4],
    [[], undefined],
  ]);
  same(
    calls.filter((call) => call.join() !== 'tags,9'),
    [
      ['tags', 2, 9, 1, 3],
      ['users', 1, 2],
      ['teams', 3, 4],
    ],
  );
  teams.set([{ id: 3, name: 'new' }]);
  const [first, second] = (await view.settled()).rows;
  assert.notStrictEqual(first, rows[0]);
  assert.strictEqual(first.included.tags, rows[0].included.tags);
  assert.strictEqual(second, rows[1]);
  await fails(() => posts.include({ tags: { from: tags, many: true } }), 'config', /needs `by`/);
});

const withDetails = (app, options) => ({
  ...app,
  details: app.cache.collection('details', {
    items: { url: '/items?full&ids={ids}' },
    changesWith: app.posts,
    ...options,
  }),
});

for (const [from, to] of [
  ['posts', 'details'],
  ['details', 'posts'],
]) {
  test(`each change of ${from} reaches ${to}`, async () => {
    const app = withDetails(setup());
    const { backend, cache } = app;
    const view = await watch(app[to].item(1));
    const changes = [
      () => app[from].invalidate(1),
      () => app[from].invalidate(),
      () => app[from].update(1, () => backend.posts.get(1), { useResult: true }),
      () => cache.apply([{ op: 'put', collection: from, item: backend.posts.get(1) }]),
    ];
    for (const [index, change] of changes.entries()) {
      backend.edit(1, { title: `edit ${index}` });
      await change();
      same(titles(await view.settled()), [`edit ${index}`]);
    }
    const slow = slowWrite();
    const removal = app[from].remove(1, slow.write);
    await slow.begun;
    same(view.getSnapshot().rows[0].stale, true);
    slow.resolve(backend.remove(1));
    await removal;
    same(view.getSnapshot().missing, ['1']);
  });
}

for (const versionField of ['version', undefined]) {
  test(`a newer version in an ID page reaches a detail with the versionField ${versionField}`, async () => {
    const { list, details, backend } = withDetails(
      setup({ posts: { versionField: 'version' }, list: { ids: VERSIONED } }),
      { versionField },
    );
    const [page, detail] = [await watch(list.page(NEW, { size: 2 })), await watch(details.byIds([30, 29]))];
    backend.edit(30, { title: 'new' });
    backend.take();
    await list.invalidate();
    await page.settled();
    same([titles(await detail.settled()), backend.take('/items?full')], [['new', 'post 29'], ['/items?full&ids=30']]);
  });
}

test('a stored detail is stale after a page that never defined it has changed the summary', async () => {
  const first = withDetails(setup());
  await first.details.getMany([1, 2]);
  const second = await first.reopen();
  await second.posts.update(1, () => second.backend.edit(1, { title: 'new' }));
  const { details, backend } = withDetails(await second.reopen());
  backend.take();
  same([(await details.getMany([1, 2]))[0].title, backend.take()], ['new', ['/items?full&ids=1']]);
});

test('changesWith takes only another collection of the same cache', async () => {
  const { cache, posts } = setup();
  await fails(() => cache.collection('a', { changesWith: setup().posts }), 'config', /of this cache/);
  await fails(() => cache.collection('posts', { changesWith: posts }), 'config', /another collection/);
});

test('a key of several fields keeps apart rows that share one', async () => {
  const hits = [
    { id: 1, type: 'user' },
    { id: 1, type: 'repo' },
  ];
  const urls = [];
  const fetch = async ({ url }) => {
    const { pathname, search } = new URL(url);
    urls.push(pathname + search);
    return Response.json(pathname === '/ids' ? [hits[0], ['repo', 1]] : hits);
  };
  const cache = createCache({ name: crypto.randomUUID(), scope: 'public', fetch });
  defer(cache.close);
  const found = cache.collection('hits', {
    idField: ['type', 'id'],
    items: { url: '/hits?keys={ids}', each: '{id.0}:{id.1}' },
  });
  const { rows, items } = await found
    .list('all', { ids: { url: '/ids' } })
    .page()
    .settled();
  same(
    [rows.map(({ id }) => id), items, urls],
    [['["user",1]', '["repo",1]'], hits, ['/ids', '/hits?keys=user:1,repo:1']],
  );
  found.set([{ id: 2, type: 'user' }]);
  same(await found.get('["user",2]'), { id: 2, type: 'user' });
  await fails(() => found.set([{ id: 3 }]), 'config', /"type,id"/);
  await fails(() => cache.collection('none', { idField: [] }), 'config', /array of paths/);
});
