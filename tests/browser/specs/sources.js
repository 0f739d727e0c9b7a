// Repeated query keys, a first cursor, and pages that come in reverse.

import { createCache, defer, freshPackage, ids, isError, range, same, setup, SOURCES, test, until } from '../kit.js';

const LABELLED = { ...SOURCES.whole, url: '/ids?label={labels*}&sort=new' };

for (const when of ['with', 'before']) {
  test(`{name*} repeats its query parameter, ${when} the engine`, async () => {
    const fresh = when === 'before' ? await freshPackage() : undefined;
    if (!fresh) await createCache({ name: 'warm', persist: false }).ready;
    const { list, backend } = setup({ list: { ids: LABELLED }, fresh });
    for (const labels of [[1, 'a,b&c'], [], 7])
      await until(list.page({ labels }), ({ status }) => status === 'complete');
    const queries = backend.requests.map(({ url }) => new URL(url)).filter(({ pathname }) => pathname === '/ids');
    same(
      queries.map(({ search }) => search),
      ['?label=1&label=a%2Cb%26c&sort=new', '?sort=new', '?label=7&sort=new'],
    );
  });
}

test('{name*} outside a query is an error', async () => {
  const { list } = setup({ list: { ids: { url: '/ids', body: { label: '{labels*}' } } } });
  isError((await list.page({ labels: [1] }).settled()).error, 'config', /repeats a query parameter/);
});

const CURSORS = {
  Solr: (mark, rest) => (rest.length ? `at ${rest.at(-1)}` : mark),
  Crossref: () => 'the same scroll',
};
for (const [name, nextOf] of Object.entries(CURSORS)) {
  test(`${name}: the first page has firstCursor, and no rows with the same cursor end the list`, async () => {
    const source = { url: '/search?mark={cursor}&rows={limit}', path: 'docs', next: 'next', firstCursor: '*' };
    const { list, backend } = setup({ list: { ids: source } });
    const left = range(5, 1);
    backend.intercept = (_, { mark, rows }) => {
      const docs = mark ? left.splice(0, +rows) : undefined;
      return docs ? { docs, next: nextOf(mark, docs) } : new Response('', { status: 400 });
    };
    same([await list.ids({}, { size: 2 }), backend.log[0]], [['5', '4', '3', '2', '1'], '/search?mark=*&rows=2']);
  });
}

/** A token lies between two events. Going forward in time, the oldest event comes first. */
function matrix(options, scoreField) {
  const fetch = async ({ url }) => {
    const { dir, from = '21', limit } = Object.fromEntries(new URL(url).searchParams);
    const all = dir === 'b' ? range(20, 1).filter((id) => id < +from) : range(1, 20).filter((id) => id >= +from);
    const chunk = all.slice(0, +limit).map((id) => ({ id, ts: id }));
    const end = all.length > chunk.length ? `${chunk.at(-1).id + (dir === 'b' ? 0 : 1)}` : undefined;
    return Response.json({ chunk, start: from, end });
  };
  const cache = createCache({ name: crypto.randomUUID(), persist: false, fetch });
  defer(cache.close);
  const pages = {
    url: '/messages?dir={direction}&from={cursor}&from={previousCursor}&limit={limit}',
    path: 'chunk',
    next: 'end',
    previous: 'start',
    ...options,
  };
  return cache.collection('events').list('room', { pages, scoreField });
}

test('Matrix: a page before that comes in reverse is turned round', async () => {
  const list = matrix({ reversed: { next: 'b', previous: 'f' } });
  const feed = list.feed({}, { size: 3, maxRows: 6 });
  await until(feed, ({ status }) => status === 'complete');
  for (let page = 0; page < 4; page++) await feed.fetchNextPage();
  await list.invalidate().then(feed.settled);
  const firsts = [];
  while (feed.getSnapshot().hasPreviousPage && firsts.length < 9) {
    const shown = ids(await feed.fetchPreviousPage());
    same(shown, range(shown[0], shown[0] - 5));
    firsts.push(shown[0]);
  }
  same([firsts.at(-1), feed.getSnapshot().error], [20, undefined]);
});

test('where scores show that the page before has come in reverse, the error names `reversed`', async () => {
  const entries = (from, to) => range(from, to).map((id) => ({ id, score: id }));
  const source = ({ firstId }) => (firstId ? entries(firstId + 1, firstId + 3) : entries(11, 9));
  const { list } = setup({ list: { ids: source, paging: 'cursor', scoreField: 'score' } });
  const feed = list.feed({}, { size: 3, around: 10 });
  await until(feed, ({ status }) => status === 'complete');
  const snapshot = await feed.fetchPreviousPage();
  isError(snapshot.previousPageError, 'config', /reverse order: set `reversed`/);
  same(ids(snapshot), [11, 10, 9]);
});
