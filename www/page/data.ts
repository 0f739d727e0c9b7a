// All that the demo tells pagefill about its features.

import { type Cache, createCache, type TimeRange } from 'pagefill';
import type { Facets, Feature, Highlight, Search } from '../feature.js';
import { failureOf, Meter } from './network.js';
import { notify } from './notices.js';

const ID_PAGE = { path: 'ids', total: 'total', maxLimit: 500 };
const PAGING = 'offset={offset}&limit={limit}';
const QUERY = `sort={sort}&q={q}&area={area}&status={status}&deprecated={deprecated}&${PAGING}`;

/** With `wholePages`, a page that has not been seen takes one round trip. */
export function define(cache: Cache, wholePages = false) {
  const features = cache.collection<Feature>('features', {
    items: { url: '/api/features?ids={ids}' },
    versionField: 'version',
  });
  const all = features.list<Search>('all', {
    ids: { url: `/api/ids?${QUERY}`, ...ID_PAGE },
    pages: wholePages ? { ...ID_PAGE, url: `/api/pages?${QUERY}`, path: 'items' } : undefined,
    rule: ({ sort, q, area, status, deprecated }) => ({
      where: { area: area || undefined, status, deprecated },
      partial: !!q,
      orderBy: [{ [sort]: sort === 'name' ? 'asc' : 'desc' }, { id: 'asc' }],
      nulls: 'low',
      text: 'nocase',
    }),
  });
  return { features, all };
}

export const meter = new Meter();
export const cache = createCache({ name: 'demo', scope: 'public', fetch: meter.fetch, retry: 1, readAhead: 1 });
export const { features, all } = define(cache);

export const voted = features.list('voted', {
  ids: { url: '/api/ids?sort=votedAt&score=votedAt&before={lastScore}&limit={limit}', path: 'ids' },
  scoreField: 'votedAt',
});

export const byYear = features.list<TimeRange>('byYear', {
  ids: { url: `/api/ids?sort=released&score=released&since={bucketStart}&until={bucketEnd}&${PAGING}`, ...ID_PAGE },
  scoreField: 'released',
  bucket: 'year',
});

export const hits = features.list<{ q: string; area: string }, Facets, Highlight>('hits', {
  ids: {
    url: `/api/search?q={q}&area={area}&${PAGING}`,
    path: 'hits',
    total: 'total',
    meta: 'facets',
    entryMeta: 'highlight',
  },
});

/** Shows the vote at once. If the write fails, that goes back, and a notice says why. */
export function vote({ id, name }: Feature): void {
  const key = `vote ${id}`;
  notify(key);
  features
    .update(id, () => meter.json(`/api/features/${id}/vote`, { method: 'POST' }), {
      optimistic: (old) => ({ ...old, votes: old.votes + 1 }),
      useResult: true,
      serial: true,
      lists: [all],
    })
    .catch((error) => notify(key, `Your vote for ${name}: ${failureOf(error, 'counted')}`));
}
