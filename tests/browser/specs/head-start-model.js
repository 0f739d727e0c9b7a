// Holds the head start to the engine: for random sources, params and replies, it either abstains, or
// sends the engine's own requests and shows the engine's own rows.

import { assert, createCache, defer, freshPackage, range, record, same, seeded, test, until } from '../kit.js';

const SEEDS = 1000;

/** The options of a collection and its list, a view, and a backend that answers alike each time. */
function invent(seed) {
  const { pick, chance } = seeded(seed + 1);
  const rarely = (usual, ...others) => (chance(12) ? pick(...others) : usual);
  const [size, length] = [pick(1, 3, 3, 10, 30), pick(0, 2, 3, 12, 60, 60, 200)];
  const idOf = rarely(
    pick(
      (n) => n,
      (n) => `p${n}`,
    ),
    (n) => `a,${n}`,
    (n) => `é ${n}!`,
    (n) => n % 2,
    (n) => `${n}`,
    (n) => n - 0.5,
  );
  const [idField, versionField, scoreField] = [
    rarely('id', 'key', 'keys.-1'),
    pick(undefined, 'v'),
    rarely(undefined, 'score'),
  ];
  const [listed, held] = [rarely(1, 2, 'soon', null), rarely(1, 2, null)];
  const row = (id, v) => ({ id, key: id, keys: [0, id], v, score: length % 2 ? 5 : '2026-01-01' });
  const [isBare, cap] = [chance(40), rarely(Infinity, 2, 10)];
  const total = rarely(pick(length, undefined), `${length}`, 1, length + 5, null, 'many');
  const oddCursor = rarely(undefined, 'token', 0, '', false, {}, 7);
  const spoil = rarely(
    (rows) => rows,
    (rows) => [null, ...rows],
    (rows) => rows.slice(1),
    (rows) => [...rows, ...rows],
    () => ({}),
  );
  const spoilItems = rarely(
    (rows) => rows,
    (rows) => rows.slice(0, 1),
    (rows) => [...rows, row('other')],
    (rows) => rows.toReversed(),
  );
  const status = rarely(200, 206, 400, 404, 500);

  const all = range(0, length).slice(1).map(idOf);
  const indexOf = (id) => all.findIndex((own) => `${own}` === `${id}`);
  /** `place` has what a request says of where its page starts. */
  const page = (place, size, isWhole, urlOf) => {
    const limit = Math.min(size, cap);
    const { offset, page, after, last, around, first } = place;
    const end = first ? Math.max(indexOf(first), 0) : undefined;
    const byRow = around ? indexOf(around) - (limit >> 1) : last ? indexOf(last) + 1 : undefined;
    const byPosition = +(after ?? offset ?? (page ? (page - (http.firstPage ?? 1)) * limit : 0)) || 0;
    const from = Math.max(first ? end - limit : (byRow ?? byPosition), 0);
    const ids = all.slice(from, end ?? from + limit);
    const rows = spoil(ids.map((id) => (isWhole ? row(id, held) : isBare ? id : row(id, listed))));
    const reached = from + ids.length;
    const next = reached < length ? (oddCursor ?? urlOf?.(reached) ?? reached) : null;
    return { rows, total, next, more: reached < length, facets: { from: 'all' } };
  };
  const ownLimit = pick(5, 25, Infinity);
  const paging = pick(
    'offset={offset}&limit={limit}',
    'page={page}&n={limit}',
    'after={cursor}&n={limit}',
    'last={lastId}&n={limit}',
    'last={lastId}&first={firstId}&n={limit}',
    'last={lastId}&first={firstId}&around={aroundId}&n={limit}',
    'n={limit}',
    'page={page}',
    'all',
  );
  const http = {
    path: rarely('rows', 'nothing', undefined),
    total: pick(undefined, 'total', { header: 'X-Total' }),
    next: /cursor|^n=/.test(paging) || chance(10) ? rarely('next', undefined) : undefined,
    ...rarely(
      {},
      { maxLimit: 2 },
      { firstPage: 0 },
      { method: 'POST' },
      { headers: { a: 'b' } },
      { headers: { a: '{q}' } },
      { ok: { path: 'total' } },
      { ok: { path: 'total', equals: 12 } },
      { endStatus: [206] },
      { idField: 'key' },
      { body: {} },
    ),
    ...pick({}, {}, { meta: 'facets' }, { entryMeta: 'keys' }, { hasMore: 'more' }),
  };
  const isPost = chance(25);
  const template = Object.fromEntries(paging.split('&').map((pair) => [...pair.split('='), 1].slice(0, 2)));
  const address = rarely(
    '?q={q}&',
    '/{q}?',
    '?q={q}{q}&x&',
    '?{{q}}&',
    '?q={q.a}&',
    '?q={other}&',
    '?q={ids}&',
    '?a=b c&',
  );
  const params = {
    q: pick('css', 'a&b=c #é!*', 7, true, null, '', rarely('x', ['a', 'b'], new Date(0), '..', { a: 1 }, 1e21)),
  };
  const [isFunction, hasNext, keys] = [chance(30), chance(50), pick(['ids'], ['pages'], ['ids', 'pages'])];
  const itemSource = pick(
    'function',
    { url: '/items?ids={ids}' },
    { url: '/items', body: { ids: '{ids}' } },
    rarely(
      { url: '/items?n={count}&ids={ids}' },
      { url: '/items?ids={ids}', maxBatch: 2 },
      { url: '/items?ids={ids}', maxUrlLength: 20 },
      { url: '/items?ids={ids}', join: ';' },
    ),
  );
  const [declared, kind, start, nextPages] = [
    pick('offset', 'cursor', 'all'),
    pick('page', 'page', 'feed', 'feed', 'window'),
    pick(0, 0, 1, 6),
    pick(0, 1, 2),
  ];
  const goesBack = isFunction ? declared === 'cursor' : paging.includes('first');
  const feed = { size, ...(goesBack && pick({}, { around: idOf(pick(1, 8, 30)) }, { maxRows: 3 * size })) };
  const items = (ids) => spoilItems(ids.map((id) => row(id, held)));

  return (create) => {
    const log = [];
    // The engine asks for the items of each page as it comes, so the two may cut their batches differently.
    const batch = (ids, how) => (log.push(...ids.map((id) => `item ${JSON.stringify(id)} ${how}`)), items(ids));
    const fetch = async (request) => {
      const { url, method, headers } = request;
      const text = await request.text();
      const { pathname, searchParams } = new URL(url);
      const query = { ...Object.fromEntries(searchParams), ...JSON.parse(text || '{}') };
      if (pathname === '/items')
        return Response.json(
          batch(query.ids.split?.(/[,;]/) ?? query.ids, [method, ...Object.keys(query), ...headers]),
        );
      log.push(`${method} ${url} ${[...headers]} ${text}`);
      const limit = +(query.limit ?? query.n ?? ownLimit);
      const urlOf = paging === 'n={limit}' ? (after) => `${pathname}?after=${after}&n=${limit}` : undefined;
      const body = page(query, limit, pathname.startsWith('/pages'), urlOf);
      return Response.json(body, { status, headers: total === undefined ? {} : { 'x-total': `${total}` } });
    };
    const source = (key) =>
      isFunction
        ? ({ signal, ...request }) => {
            log.push(`${key} ${JSON.stringify(request)} ${signal.aborted}`);
            const { offset, cursor, lastId: last, aroundId: around, firstId: first, limit } = request;
            const place = { offset: { offset }, cursor: { after: cursor, last, around, first }, all: {} }[declared];
            const { rows, next } = page(place, declared === 'all' ? Infinity : limit, key === 'pages');
            return total === undefined && !hasNext
              ? rows
              : { [key === 'ids' ? key : 'items']: rows, total, ...(hasNext && { next }) };
          }
        : isPost
          ? { ...http, url: `/${key}`, body: { q: '{q}', text: 'is {q}', ...template } }
          : { ...http, url: `/${key}${address}${paging}` };
    const cache = create({
      name: `${seed} ${Math.random()}`,
      fetch,
      persist: false,
      retry: 0,
      headers: { user: 'ann' },
    });
    defer(cache.close);
    const byFunction = (ids) => batch(ids, 'by a function');
    const list = cache
      .collection('posts', { items: itemSource === 'function' ? byFunction : itemSource, idField, versionField })
      .list('all', { ...Object.fromEntries(keys.map((key) => [key, source(key)])), paging: declared, scoreField });
    const view = list[kind](params, { page: { page: 1 + start, size }, feed, window: { start, count: size } }[kind]);
    record(view);
    const hasRested = ({ status, isFetching }) => status !== 'loading' && status !== 'filling' && !isFetching;
    /** Resolves to the view's last snapshot. It is a person who asks for the next page, once the last shows. */
    const browse = async () => {
      for (let count = kind === 'feed' ? nextPages : 0; count--;) {
        await until(view, hasRested);
        await view.fetchNextPage();
      }
      progress.isDone = true;
      return view.settled();
    };
    const progress = { isDone: false };
    // How often a backend that cuts batches short is asked for an item depends on its batch.
    const sent = () => (spoilItems([1, 2]).length < 2 ? [...new Set(log)] : log).toSorted();
    return { view, log, sent, progress, last: browse() };
  };
}

const shown = ({ status, rows, items, total, hasNextPage, isStale, error, meta }) => ({
  status,
  rows: rows.map(({ id, meta }) => [id, meta]),
  items,
  total,
  hasNextPage,
  isStale,
  meta,
  error: error?.code,
});

test('the head start abstains, or gives the engine’s own requests and rows', async function () {
  this.timeout(120_000);
  const fresh = await freshPackage();
  await createCache({ name: 'model', persist: false }).ready;
  const cases = range(0, SEEDS).map((seed) => {
    const open = invent(seed);
    return { seed, early: open(fresh.createCache), engine: open(createCache) };
  });
  defer(fresh.serve);
  let [sent, covered] = [0, 0];
  await Promise.all(cases.map(({ engine }) => engine.last));
  for (const { seed, early, engine } of cases) {
    assert.includeMembers(engine.log, early.log, `the requests of seed ${seed}`);
    sent += early.log.length > 0;
    const snapshot = early.view.getSnapshot();
    if (snapshot.status !== 'complete' || snapshot.isFetching || !early.progress.isDone) continue;
    covered++;
    same(shown(snapshot), shown(await engine.last), `the rows of seed ${seed}`);
  }
  assert(covered > SEEDS / 5 && sent > covered && sent < SEEDS, `it sent for ${sent}, and showed ${covered}`);

  await fresh.serve();
  for (const { seed, early, engine } of cases) {
    const where = `seed ${seed}, once the engine has taken over`;
    const [own, wanted] = [shown(await early.last), shown(await engine.last)];
    same(new Set(early.sent()), new Set(engine.sent()), `the requests of ${where}`);
    // A feed that goes on later checks its last page again, which one that goes on at once need not.
    assert.isAtMost(early.sent().length, engine.sent().length, `the number of requests of ${where}`);
    same(own, wanted, `the rows of ${where}`);
  }
});
