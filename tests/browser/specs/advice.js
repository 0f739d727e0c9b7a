// The errors of a first attempt name the list, the option, what came, and the likely value.

import { isError, same, setup, test } from '../kit.js';

const URL = '/x?offset={offset}&limit={limit}';

async function errorOf(source, reply) {
  const { list, backend, errors } = setup({ list: { ids: { url: URL, ...source } } });
  backend.intercept = (url) => (url.startsWith('/x') ? reply : undefined);
  return (await list.page().settled()).error ?? errors[0];
}

for (const [mistake, source, reply, message] of [
  ['no path', {}, { data: { results: [1] } }, /`path`.*try `path: 'data.results'`.*got \{"data"/],
  ['no path, beside other objects', {}, { data: { results: [1] }, meta: { page: 1 } }, /try `path: 'data.results'`/],
  ['no path, beside a count', {}, { count: 1, tags: [], rows: [1] }, /try `path: 'rows'`/],
  ['a wrong path', { path: 'items' }, { results: [1] }, /"items".*try `path: 'results'`/],
  ['no idField', {}, [{ userId: 2, _id: 'a' }], /"_id":"a".*try `idField: '_id'`/],
  ['a nested ID', {}, [{ cursor: 'c', node: { id: 1 } }], /try `idField: 'node.id'`/],
  [
    'a wrong total',
    { path: 'rows', total: 'total' },
    { rows: [1], meta: { totalPages: 1, totalCount: 1 } },
    /`total`.*try `total: 'meta.totalCount'`/,
  ],
  [
    'a wrong next',
    { url: '/x?after={cursor}', path: 'rows', next: 'next' },
    { rows: [1], page: { next_cursor: 'c' } },
    /`next`.*try `next: 'page.next_cursor'`/,
  ],
]) {
  test(`${mistake} gets advice`, async () => {
    isError(isError(await errorOf(source, reply), 'bad-response', message), 'bad-response', /^list "all": /);
  });
}

test('a last page that leaves its cursor out is no mistake', async () => {
  same(
    await errorOf({ url: '/x?after={cursor}', path: 'rows', next: 'next' }, { rows: [1], hasNext: false, nextPage: 0 }),
    undefined,
  );
});

test('a batch with a wrong path names its collection', async () => {
  const { posts, backend } = setup();
  backend.intercept = () => ({ data: [{ id: 1 }], count: 1 });
  isError(await posts.get(1).catch((error) => error), 'bad-response', /^collection "posts": .*try `path: 'data'`/);
});

test("GraphQL's braces are told how to stay text", async () => {
  isError(await errorOf({ body: { query: '{posts{node{id}}}' } }, []), 'config', /write \{\{id\}\}/);
  const { posts } = setup({ posts: { items: { url: '/x', body: { query: '{posts{id}}', ids: '{ids}' } } } });
  isError(await posts.get(1).catch((error) => error), 'config', /write \{\{id\}\}/);
});
