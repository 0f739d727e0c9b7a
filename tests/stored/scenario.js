// What a dump holds: `write` stores every kind of record, and `read` asks for all of it again.

import { Backend, SCORED, SOURCES, VERSIONED } from '../browser/backend.js';

export const AT = Date.parse('2026-06-01');

export function define(cache) {
  const posts = cache.collection('posts', { items: { url: '/items?ids={ids}' }, versionField: 'version' });
  const list = (name, ids, more) => posts.list(name, { ids, staleTime: Infinity, ...more });
  const monthly = { ...SCORED, url: '/ids?scores=1&since={bucketStart}&until={bucketEnd}' };
  return {
    posts,
    grid: list('grid', VERSIONED),
    cursor: list('cursor', SOURCES.cursor),
    buckets: list('buckets', monthly, { bucket: 'month', scoreField: 'score' }),
  };
}

const RANGE = { from: '1970-01-01T00:00:00.001Z', to: '1970-01-01T00:00:00.003Z' };

/** Leaves a write under way, as a tab that dies does. */
export async function write(createCache, name) {
  const backend = new Backend(300);
  const streamed = new Response('id: 41\ndata: []\n\n');
  const fetch = (request) => (request.url.endsWith('/changes') ? streamed.clone() : backend.fetch(request));
  const other = createCache({ name, scope: 'bob', fetch });
  await define(other).posts.get(1).then(other.clear).then(other.close);

  const cache = createCache({ name, scope: 'ann', buster: 'v2', fetch });
  const { posts, grid, cursor, buckets } = define(cache);
  const stop = cache.follow({ url: '/changes' });
  await new Promise((resolve) =>
    new BroadcastChannel(`pagefill:["${name}","ann"]`).addEventListener(
      'message',
      ({ data }) => data.includes('\t41\t') && resolve(),
    ),
  );
  stop();
  await grid.page({}, { size: 4 }).settled();
  await cursor.ids();
  const feed = cursor.feed({ q: 'x' }, { size: 2 });
  await feed.settled().then(feed.fetchNextPage);
  await buckets.page(RANGE).settled();
  await grid.page({ old: true }, { size: 1 }).settled();
  // Once its view has left, it is not fetched again.
  await new Promise((resolve) => setTimeout(resolve));
  await grid.invalidate({ old: true });
  await cache.apply({ op: 'put', collection: 'posts', item: { id: 'a\t"b', version: 1, text: 'é😀' } });
  await posts.get(999);
  await cache.apply([
    { op: 'invalidate', collection: 'posts', id: 298, version: 2 },
    { op: 'delete', collection: 'posts', id: 296, version: 2 },
  ]);
  await new Promise((begun) => posts.update(297, () => new Promise(begun), { lists: [] }));
  await cache.flush();
}

export async function read({ posts, grid, cursor, buckets }) {
  const shown = async (view) =>
    (await view.settled()).rows.map(({ id, item, stale }) => (stale ? `stale ${id}` : `${item?.id}`));
  return {
    page: await shown(grid.page({}, { size: 4 })),
    missing: (await posts.byIds([296, 999]).settled()).missing,
    chain: (await cursor.ids()).length,
    feed: await shown(cursor.feed({ q: 'x' }, { size: 2 })),
    bucket: await shown(buckets.page(RANGE)),
    invalidated: (await grid.page({ old: true }, { size: 1 }).settled()).isStale ? 'stale' : 'fresh',
    odd: await posts.get('a\t"b'),
  };
}
