// All that the demo tells pagefill about its features.

import { type Cache, createCache, type TimeRange } from 'pagefill';
import type { Facets, Feature, Highlight, Search } from '../feature.js';
import { Meter } from './network.js';

const ID_PAGE = { path: 'ids', total: 'total', maxLimit: 500 };
const PAGING = 'offset={offset}&limit={limit}';

/** With `wholePages`, a page that has not been seen takes one round trip. */
export function define(cache: Cache, wholePages = false) {
  const features = cache.collection<Feature>('features', {
    items: { url: '/api/features?ids={ids}' },
    versionField: 'version',
  });
  const all = features.list<Search>('all', {
    ids: { url: `/api/ids?sort={sort}&q={q}&${PAGING}`, ...ID_PAGE },
    pages: wholePages ? { ...ID_PAGE, url: `/api/pages?sort={sort}&q={q}&${PAGING}`, path: 'items' } : undefined,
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

export const vote = (id: number): Promise<Feature> =>
  features.update(id, () => meter.json<Feature>(`/api/features/${id}/vote`, { method: 'POST' }), {
    optimistic: (feature) => ({ ...feature, votes: feature.votes + 1 }),
    useResult: true,
    lists: [all],
  });
