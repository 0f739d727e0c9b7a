// Holds the head start to the engine: for random sources, params and replies, it either abstains, or
// sends the engine's own requests and shows the engine's own rows.

import { assert, createCache, defer, freshPackage, range, record, same, seeded, test } from '../kit.js';

const SEEDS = 600;

/** The options of a collection and its list, a view, and a backend that answers alike each time. */
function invent(seed) {
  const { pick, chance } = seeded(seed + 1);
  const rarely = (usual, ...others) => (chance(12) ? pick(...others) : usual);
  const [size, length] = [pick(1, 3, 10, 30), pick(0, 2, 3, 12, 60)];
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
  const cursor = rarely('/more?after=1', 'token', 0, '', false, {}, 7);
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

  const page = (limit, isWhole) => {
    const ids = range(0, length).slice(1).slice(0, Math.min(limit, cap)).map(idOf);
    const rows = spoil(ids.map((id) => (isWhole ? row(id, held) : isBare ? id : row(id, listed))));
    return { rows, total, next: ids.length < length ? cursor : null };
  };
  const ownLimit = pick(5, 25, Infinity);
  const paging = pick(
    'offset={offset}&limit={limit}',
    'page={page}&n={limit}',
    'after={cursor}&n={limit}',
    'last={lastId}&n={limit}',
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
  };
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
    rarely(
      { url: '/items?n={count}&ids={ids}' },
      { url: '/items?ids={ids}', maxBatch: 2 },
      { url: '/items?ids={ids}', maxUrlLength: 20 },
      { url: '/items?ids={ids}', join: ';' },
    ),
  );
  const [declared, kind, start] = [
    pick('offset', 'cursor', 'all'),
    pick('page', 'page', 'feed', 'window'),
    rarely(0, 1),
  ];
  const items = (ids) => spoilItems(ids.map((id) => row(id, held)));

  return (create) => {
    const log = [];
    const fetch = async ({ url, method, headers }) => {
      log.push(`${method} ${url} ${[...headers]}`);
      const { pathname, searchParams: query } = new URL(url);
      if (pathname === '/items') return Response.json(items(query.get('ids').split(/[,;]/)));
      const body = page(+(query.get('limit') ?? query.get('n') ?? ownLimit), pathname.startsWith('/pages'));
      return Response.json(body, { status, headers: total === undefined ? {} : { 'x-total': `${total}` } });
    };
    const source = (key) =>
      isFunction
        ? ({ signal, ...request }) => {
            log.push(`${key} ${JSON.stringify(request)} ${signal.aborted}`);
            const { rows, next } = page(declared === 'all' ? Infinity : request.limit, key === 'pages');
            return total === undefined && !hasNext
              ? rows
              : { [key === 'ids' ? key : 'items']: rows, total, ...(hasNext && { next }) };
          }
        : { ...http, url: `/${key}${address}${paging}` };
    const cache = create({
      name: `${seed} ${Math.random()}`,
      fetch,
      persist: false,
      retry: 0,
      headers: { user: 'ann' },
    });
    defer(cache.close);
    const byFunction = (ids) => (log.push(`items ${JSON.stringify(ids)}`), items(ids));
    const list = cache
      .collection('posts', { items: itemSource === 'function' ? byFunction : itemSource, idField, versionField })
      .list('all', { ...Object.fromEntries(keys.map((key) => [key, source(key)])), paging: declared, scoreField });
    const view = list[kind](
      params,
      { page: { page: 1 + start, size }, feed: { size }, window: { start, count: size } }[kind],
    );
    record(view);
    return { view, log };
  };
}

const shown = ({ status, rows, items, total, hasNextPage, isStale, error }) => ({
  status,
  ids: rows.map(({ id }) => id),
  items,
  total,
  hasNextPage,
  isStale,
  error: error?.code,
});

test('the head start abstains, or gives the engine’s own requests and rows', async () => {
  const fresh = await freshPackage();
  await createCache({ name: 'model', persist: false }).ready;
  const cases = range(0, SEEDS).map((seed) => {
    const open = invent(seed);
    return { seed, early: open(fresh.createCache), engine: open(createCache) };
  });
  defer(fresh.serve);
  let [sent, covered] = [0, 0];
  await Promise.all(cases.map(({ engine }) => engine.view.settled()));
  for (const { seed, early, engine } of cases) {
    same(early.log, engine.log.slice(0, early.log.length), `the requests of seed ${seed}`);
    sent += early.log.length > 0;
    if (early.view.getSnapshot().status !== 'complete') continue;
    covered++;
    same(shown(early.view.getSnapshot()), shown(engine.view.getSnapshot()), `the rows of seed ${seed}`);
  }
  assert(covered > SEEDS / 5 && sent > covered && sent < SEEDS, `it sent for ${sent}, and showed ${covered}`);

  await fresh.serve();
  for (const { seed, early, engine } of cases) {
    const outcome = async ({ view, log }) => [shown(await view.settled()), log];
    same(await outcome(early), await outcome(engine), `seed ${seed}, once the engine has taken over`);
  }
});
