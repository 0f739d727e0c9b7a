// The same list, kept whole.

import { createCache, type Rule } from 'pagefill';
import { backend, first, type Item, KEPT, type Peer, SIZE } from './peer.js';

export const start: Peer = () => {
  const cache = createCache({ name: 'bench', scope: 'public', staleTime: Infinity });
  const items = cache.collection<Item>('items');
  const base = items.list('all', {
    pages: async ({ offset, limit }) => ({
      items: await backend.items(Array.from({ length: Math.min(limit, KEPT - offset) }, (_, index) => offset + index)),
      total: KEPT,
    }),
    staleTime: Infinity,
  });
  const list = items.list<{ rule: Rule<Item> }>('within', { within: { list: base }, rule: ({ rule }) => rule });
  // As in an app, the screen before stays until the next is there.
  const open = (rule: Rule<Item>, page = 0) => {
    const { subscribe, getSnapshot } = list.page({ rule }, { page: page + 1, size: SIZE });
    subscribe(() => {});
    return first(subscribe, () => (getSnapshot().status === 'complete' ? getSnapshot().items : undefined));
  };
  return {
    open: (page) => open({ orderBy: [{ id: 'asc' }] }, page),
    // A filter that has been open before would be shown from the record of recent views.
    filter: (tag) =>
      open({ where: { tags: { has: tag }, id: { gt: -1 - Math.random() } }, orderBy: [{ score: 'desc' }] }),
    flush: () => cache.flush(),
    started: () => cache.ready,
  };
};
