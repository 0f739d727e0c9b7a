import { createCache } from 'pagefill';
import type { Visitor } from '../page/visit.js';
import { first, type Item, KEPT, SIZE } from './peer.js';

const items = createCache({ name: 'bench', scope: 'public' }).collection<Item>('items');
const rows = { path: 'items', total: 'total', firstPage: 0 };
const url = '/search?page={page}&size={limit}';
const base = items.list('base', { pages: { url: `${url}&total=${KEPT}`, maxLimit: SIZE, ...rows } });
const lists = {
  within: items.list('within', { pages: { url, ...rows }, within: { list: base }, rule: () => ({}) }),
  GET: items.list('all', { pages: { url, ...rows } }),
  POST: items.list('posted', { pages: { url: '/search', body: { page: '{page}', size: '{limit}' }, ...rows } }),
  facets: items.list('faceted', { pages: { url, meta: 'facets', ...rows } }),
};

export const start: Visitor = {
  open(page, source) {
    const { subscribe, getSnapshot } = lists[source ?? 'GET'].page({}, { page: page + 1, size: SIZE });
    return first(subscribe, () => (getSnapshot().status === 'complete' ? getSnapshot().items : undefined));
  },
  save: (write) => items.update(0, write, { optimistic: (item) => ({ ...item, title: 'new' }) }),
};
