import { createCache } from 'pagefill';

export const search = createCache({ name: 'guides', scope: 'public' })
  .collection('features', { items: { url: '/api/features?ids={ids}' } })
  .list('search', {
    ids: { url: '/api/ids?sort={sort}&q={q}&offset={offset}&limit={limit}', path: 'ids', total: 'total' },
  });
