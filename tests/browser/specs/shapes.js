// The documented shapes of backends that people have, by description alone. These are mocks.

import * as recipes from '../../backends/recipes.js';
import { assert, createCache, defer, range, same, test } from '../kit.js';

const reply = (body, status = 200, headers = {}) => Response.json(body, { status, headers });
const define = (options, list) => (cache, base) => {
  const prefixed = (source) => source && { ...source, url: base + source.url };
  const { ids, pages } = list;
  return cache
    .collection('things', { ...options, items: prefixed(options.items) })
    .list('all', { ids: prefixed(ids), pages: prefixed(pages) });
};

// Each backend lists the IDs from 1 to 25, and no longer knows 3. `at(from, count)` is a part of the
// list, and `known(ids)` the IDs that have an item, in another order.
const ALL = range(1, 25);
const at = (from, count) => ALL.slice(+from, +from + +count);
const known = (ids) =>
  ids
    .map(Number)
    .filter((id) => id !== 3)
    .reverse();
const thing = (id) => ({ id, name: `thing ${id}` });
const things = (ids, most) => known(ids).slice(0, most).map(thing);
const bare = (ids) => ids.map((id) => ({ id }));
const last = (path) => +/\d+(?=\D*$)/.exec(path)[0];

const SHAPES = {
  'Hacker News': [
    recipes.hackerNews,
    ({ path }) => (path.includes('topstories') ? ALL : (things([last(path)])[0] ?? { id: last(path), deleted: true })),
  ],
  'Met Museum': [
    define(
      { idField: 'objectID', items: { url: '/objects/{id}' } },
      { ids: { url: '/search', path: 'objectIDs', total: 'total' } },
    ),
    ({ path }) =>
      path === '/search'
        ? { total: 25, objectIDs: ALL }
        : last(path) === 3
          ? reply({}, 404)
          : { objectID: last(path), name: `thing ${last(path)}` },
  ],
  'Guild Wars 2': [
    define({ items: { url: '/items?ids={ids}', maxBatch: 200, missingStatus: [404] } }, { ids: { url: '/items' } }),
    ({ ids }) => (ids ? reply(things(ids.split(',')), ids === '3' ? 404 : 206) : ALL),
  ],
  WordPress: [
    recipes.wordPress,
    ({ include, page, per_page: size = 10 }) =>
      include
        ? things(include.split(','), +size)
        : (page - 1) * size >= 25
          ? reply({}, 400)
          : reply(bare(at((page - 1) * size, size)), 200, { 'x-wp-total': 25 }),
  ],
  Supabase: [
    recipes.supabase,
    ({ id, offset, limit }) =>
      id
        ? things(JSON.parse(`[${id.slice(4, -1)}]`))
        : offset >= 25
          ? reply({}, 416)
          : reply(bare(at(offset, limit)), 206, { 'content-range': `${offset}-9/25` }),
  ],
  Strapi: [
    define(
      {
        idField: 'documentId',
        items: { url: '/api?{ids}', each: 'filters[documentId][$in][{i}]={id}', join: '&', path: 'data' },
      },
      {
        ids: {
          url: '/api?pagination[start]={offset}&pagination[limit]={limit}',
          path: 'data',
          total: 'meta.pagination.total',
        },
      },
    ),
    (query) => {
      const ids = ALL.flatMap((index) => query[`filters[documentId][$in][${index - 1}]`] ?? []);
      const data = ids.length ? known(ids) : at(query['pagination[start]'], query['pagination[limit]']);
      return {
        data: data.map((id) => ({ ...thing(id), id: 99, documentId: `${id}` })),
        meta: { pagination: { total: 25 } },
      };
    },
  ],
  Directus: [
    define(
      { items: { url: '/items?filter[id][_in]={ids}', path: 'data' } },
      { ids: { url: '/items?fields=id&offset={offset}&limit={limit}', path: 'data', total: 'meta.filter_count' } },
    ),
    ({ 'filter[id][_in]': ids, offset, limit }) => ({
      data: ids ? things(ids.split(',')) : bare(at(offset, limit)),
      meta: { filter_count: 25 },
    }),
  ],
  PocketBase: [
    define(
      { items: { url: '/records?filter={ids}', each: 'id="{id}"', join: '||', path: 'items' } },
      { ids: { url: '/records?fields=id&page={page}&perPage={limit}', path: 'items', total: 'totalItems' } },
    ),
    ({ filter, page, perPage }) => ({
      items: filter
        ? things(filter.split('||').map((test) => /^id="(\d+)"$/.exec(test)[1]))
        : bare(at((page - 1) * perPage, perPage)),
      totalItems: 25,
    }),
  ],
  Elasticsearch: [
    recipes.elasticsearch,
    ({ body: { ids, size, search_after: after = [0, 0] } }) =>
      ids
        ? {
            docs: ids.map((_id) =>
              _id === '3' ? { _id, found: false } : { _id, found: true, _source: { name: `thing ${_id}` } },
            ),
          }
        : {
            timed_out: false,
            _shards: { failed: 0 },
            hits: { total: { value: 25 }, hits: at(after[1], size).map((id) => ({ _id: `${id}`, sort: [1.5, id] })) },
          },
  ],
  Mastodon: [
    recipes.mastodon,
    ({ max_id: after = 0, limit }) => {
      const part = at(after, limit);
      const link = `</favourites?min_id=1>; rel="prev", </favourites?limit=${limit}&max_id=${part.at(-1)}>; rel="next"`;
      return reply(things(part).reverse(), 200, part.length ? { link } : {});
    },
  ],
  PubMed: [
    define(
      { idField: 'uid', items: { url: '/esummary?id={ids}', path: 'result', missing: { path: 'error' } } },
      {
        ids: {
          url: '/esearch?retstart={offset}&retmax={limit}',
          path: 'esearchresult.idlist',
          total: 'esearchresult.count',
        },
      },
    ),
    ({ id, retstart, retmax }) => {
      if (!id) return { esearchresult: { count: '25', idlist: at(retstart, retmax).map(String) } };
      const uids = id.split(',');
      const rows = uids.map((uid) => [uid, uid === '3' ? { uid, error: 'none' } : { uid, name: `thing ${uid}` }]);
      return { result: { uids, ...Object.fromEntries(rows) } };
    },
  ],
  'Spring Data': [
    define(
      { items: { url: '/things?ids={ids}', path: 'content' } },
      { ids: { url: '/things?page={page}&size={limit}', firstPage: 0, path: 'content', total: 'page.totalElements' } },
    ),
    ({ ids, page, size }) => ({
      content: ids ? things(ids.split(','), 4) : bare(at(page * size, size)),
      page: { totalElements: 25 },
    }),
  ],
  'MyBatis-Plus': [
    recipes.envelope,
    ({ body, current, size }) => ({
      code: 0,
      data: body ? things(body.ids) : { records: bare(at((current - 1) * size, size)), total: 25 },
    }),
  ],
};

for (const [name, [recipe, serve]] of Object.entries(SHAPES)) {
  test(`the shape of ${name} pages and fills in`, async () => {
    const fetch = async (request) => {
      const { pathname, searchParams } = new URL(request.url);
      const body = request.method === 'POST' ? await request.json() : undefined;
      const answer = serve({ ...Object.fromEntries(searchParams), path: pathname, body });
      return answer instanceof Response ? answer : reply(answer);
    };
    const cache = createCache({ name: crypto.randomUUID(), scope: 'public', fetch, retry: 0 });
    defer(cache.close);
    const list = recipe(cache, '');
    const names = known(ALL)
      .reverse()
      .map((id) => `thing ${id}`);
    const feed = list.feed({ query: 'x' }, { size: 10 });
    for (let snapshot = await feed.settled(); snapshot.hasNextPage && !snapshot.error;)
      snapshot = await feed.fetchNextPage();
    same([feed.getSnapshot().error, feed.getSnapshot().items.map((item) => item.name)], [undefined, names]);
    const past = await list.page({ query: 'x' }, { page: 5, size: 10 }).settled();
    assert.deepInclude(past, { status: 'complete', rows: [], hasNextPage: false });
  });
}
