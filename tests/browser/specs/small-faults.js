// Limits, requests and early writes at the edges of what the other files cover.

import {
  assert,
  fails,
  freshPackage,
  ids,
  NEW,
  PAGES,
  record,
  same,
  send,
  setup,
  slowWrite,
  test,
  titles,
  until,
  VERSIONED,
  watch,
} from '../kit.js';

test('a reply of too many IDs is refused before any is read', async () => {
  const { list, backend } = setup();
  // The first row is no ID, so only a refusal by length gives `limit`.
  backend.intercept = () => new Response(`{"rows":[true${',1'.repeat(2_000_000)}]}`);
  await fails(list.ids(NEW), 'limit', /more than 2,000,000 IDs/);
});

test('an optimistic write shows on `initialData` at once, before the engine runs', async () => {
  const fresh = await freshPackage();
  const { posts, list, backend } = setup({ fresh });
  const initialData = { items: [30, 29].map((id) => backend.posts.get(id)), total: 30 };
  const view = list.page(NEW, { size: 2, initialData });
  const snapshots = record(view);
  const [edit, removal] = [slowWrite(), slowWrite()];
  const writing = posts.update(30, edit.write, { optimistic: (post) => ({ ...post, title: 'mine' }) });
  // The first write may have to wait for the head start's chunk.
  await until(view, ({ rows }) => rows[0].saving);
  same([titles(view), view.getSnapshot().rows[0].saving], [['mine', 'post 29'], true]);
  const removing = posts.remove(29, removal.write, { optimistic: true }).catch(() => {});
  same(ids(view), [30]);
  removal.reject(new Error('no'));
  await removing;
  same(ids(view), [30, 29]);
  await fresh.serve();
  await view.settled();
  edit.resolve(backend.edit(30, { title: 'mine' }));
  await writing;
  same(new Set(snapshots.slice(1).map((snapshot) => titles(snapshot)[0])), new Set(['mine']));
});

const AGAIN = {
  'its order': ({ list }) => list.invalidate(),
  'its ID': ({ posts }) => posts.invalidate(30),
};
for (const [key, list] of Object.entries({ ids: { ids: VERSIONED }, pages: { pages: PAGES, staleTime: 1e9 } })) {
  for (const [by, ask] of Object.entries(AGAIN)) {
    test(`a copy that \`parse\` has refused is fetched again though \`${key}\` has its version, after a refresh by ${by}`, async () => {
      const parse = (post) => (post.isBad ? assert.fail() : post);
      const kit = setup({ list, posts: { versionField: 'version', parse } });
      kit.backend.posts.get(30).isBad = true;
      const view = await watch(kit.list.page(NEW, { size: 1 }));
      await ask(kit);
      await view.settled();
      delete kit.backend.posts.get(30).isBad;
      dispatchEvent(new Event('focus'));
      same(titles(await view.settled()), ['post 30']);
    });
  }
}

for (const isEarly of [false, true]) {
  test(`only a GET asks the browser to check its cache${isEarly ? ', before the engine runs' : ''}`, async () => {
    const fresh = isEarly ? await freshPackage() : undefined;
    const { posts, cache, backend } = setup({ fresh });
    const posted = cache.collection('posted', { items: { url: '/items?ids={ids}', body: { ids: '{ids}' } } });
    await posts.get(1);
    await posted.get(1);
    same(
      backend.requests.map(({ method, cache }) => `${method} ${cache}`),
      ['GET no-cache', 'POST default'],
    );
  });
}

test('an event with an ID and no data moves the stream’s position', async () => {
  const { cache, name } = setup({ cache: { fetch: (request) => fetch(request) } });
  cache.follow({ url: `/stream?name=${name}` });
  await send(name, 0, 'id: 41\n\n', { end: true });
  same((await send(name, 1, ''))[1].lastId, '41');
});
