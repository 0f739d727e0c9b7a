// `pagefill/tanstack`, against the real QueryClient.

import { QueryClient, QueryObserver } from '@tanstack/query-core';
import { connect } from 'pagefill/tanstack';
import { assert, defer, fails, NEW, same, setup, test, titles, watch } from '../kit.js';

async function connected() {
  const [app, client] = [setup(), new QueryClient()];
  const disconnect = connect(client, [
    { queryKey: ['posts'], collection: app.posts, ids: ([, kind, id]) => (kind === 'detail' ? id : undefined) },
  ]);
  const view = await watch(app.list.page(NEW, { size: 2 }));
  /** The item requests that follow from `task`, and how many there are for the order. */
  const after = async (task) => {
    app.backend.take();
    await task();
    const log = await view.settled().then(() => app.backend.take());
    return [log.filter((url) => url.startsWith('/items')), log.filter((url) => url.startsWith('/ids')).length];
  };
  return { ...app, view, client, disconnect, after };
}

test('invalidateQueries reaches the collection though no query has its key', async () => {
  const { client, disconnect, after } = await connected();
  const invalidate = (filters) => after(() => client.invalidateQueries(filters));
  same(await invalidate({ queryKey: ['posts'] }), [['/items?ids=30,29'], 1]);
  same(await invalidate({ queryKey: ['posts', 'detail', 29] }), [['/items?ids=29'], 1]);
  same(await invalidate(), [['/items?ids=30,29'], 1]);
  same(await invalidate({ queryKey: ['users'] }), [[], 0]);
  disconnect();
  same(await invalidate({ queryKey: ['posts'] }), [[], 0]);
});

test("pagefill's writes invalidate the queries, once, and nothing comes back", async () => {
  const { client, posts, backend, after, cache } = await connected();
  let fetches = 0;
  const observer = new QueryObserver(client, { queryKey: ['posts', 'count'], queryFn: () => ++fetches });
  defer(observer.subscribe(() => {}));
  await observer.refetch();
  same(await after(() => posts.update(30, () => backend.edit(30), { useResult: true, lists: [] })), [[], 0]);
  same(fetches, 2);
  cache.setScope(null);
  await client.invalidateQueries({ queryKey: ['posts'] });
  assert.throws(() => connect(client, [{ queryKey: 'posts', collection: posts }]), /needs a `queryKey`/);
});

test('invalidateQueries resolves after the refetch, and throws its error if asked to', async () => {
  const { client, backend, view } = await connected();
  backend.edit(30, { title: 'new' });
  await client.invalidateQueries({ queryKey: ['posts'] });
  same(titles(view), ['new', 'post 29']);
  backend.intercept = () => new Response('', { status: 500 });
  await client.invalidateQueries();
  await fails(client.invalidateQueries({}, { throwOnError: true }), 'http');
});

test('invalidateQueries follows its predicate', async () => {
  const { client, after } = await connected();
  const invalidate = (predicate) => after(() => client.invalidateQueries({ predicate }));
  client.setQueryData(['posts', 'detail', 29], { id: 29 });
  same(await invalidate(({ queryKey }) => queryKey[0] === 'users'), [[], 0]);
  same(await invalidate(({ queryKey }) => queryKey[0] === 'posts'), [['/items?ids=30,29'], 1]);
  same(await invalidate(({ state }) => state.data.id === 29), [['/items?ids=29'], 1]);
});

test("with refetchType: 'none' rows go stale, and are fetched at the next check", async () => {
  const { client, after, view } = await connected();
  same(await after(() => client.invalidateQueries({ refetchType: 'none' })), [[], 0]);
  same(
    view.getSnapshot().rows.map(({ stale }) => stale),
    [true, true],
  );
  same(await after(() => dispatchEvent(new Event('online'))), [['/items?ids=30,29'], 1]);
});
