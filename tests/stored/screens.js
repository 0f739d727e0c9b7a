// What a second dump holds: the spans of a chat, metas, a long feed and the recent views.

import { range } from '../browser/backend.js';

export { AT } from './scenario.js';

const ALL = range(600, 1);

/** A backend whose IDs fall, and whose cursors are IDs. */
function serve({ aroundId, firstId, cursor, offset, limit, params }) {
  const above = (id) => ALL.indexOf(+id);
  const start = aroundId
    ? above(aroundId) - limit / 2
    : firstId
      ? above(firstId) - limit
      : cursor
        ? above(cursor) + 1
        : offset;
  const ids = ALL.slice(start, start + limit);
  const metas = params.q && { meta: { for: params.q }, entryMeta: ids.map((id) => (id % 2 ? `a\t${id}` : null)) };
  return {
    ids,
    total: ALL.length,
    next: ids.at(-1) > 1 ? ids.at(-1) : null,
    previous: start ? ids[0] : null,
    ...metas,
  };
}

export function define(cache, ids = serve, items = (asked) => asked.map((id) => ({ id }))) {
  const posts = cache.collection('posts', { items });
  const list = (name, paging) => posts.list(name, { ids, paging, staleTime: Infinity });
  const [grid, cursor] = [list('grid', 'offset'), list('cursor', 'cursor')];
  return {
    page: grid.page({}, { page: 2, size: 2 }),
    search: grid.page({ q: 'x' }, { size: 2 }),
    feed: cursor.feed({ q: 'y' }, { size: 100 }),
    chat: cursor.feed({}, { size: 4, around: 300 }),
    elsewhere: cursor.feed({}, { size: 4, around: 100 }),
    latest: cursor.feed({}, { size: 3 }),
    first: cursor.page({}, { size: 5 }),
  };
}

export async function write(createCache, name) {
  const cache = createCache({ name, scope: 'ann' });
  const views = define(cache);
  for (const view of Object.values(views)) {
    view.subscribe(() => {});
    await view.settled();
  }
  await views.feed.fetchNextPage().then(views.feed.fetchNextPage);
  await views.chat.fetchPreviousPage();
  await cache.flush();
}

/** For each view: its first and last ID, its count of ready rows, and its metas. */
export async function read(views) {
  const shown = {};
  for (const [name, view] of Object.entries(views)) {
    const { rows, items, meta, total, isStale, error } = await view.settled();
    const ends = [rows[0]?.id, rows.at(-1)?.id, items.length, total].join();
    shown[name] = error?.message ?? (isStale ? 'stale' : meta ? [ends, meta.for, rows[1].meta] : ends);
  }
  return shown;
}
