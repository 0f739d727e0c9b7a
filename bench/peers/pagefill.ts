import { createCache } from 'pagefill';
import { backend, first, type Item, type Peer, SIZE, type Store } from './peer.js';

/** With `hasPages`, the list has a source of whole pages too. */
export const startWith = (hasPages: boolean): Store => {
  const cache = createCache({ name: 'bench', scope: 'public', staleTime: Infinity });
  const list = cache.collection<Item>('items', { items: (ids) => backend.items(ids) }).list('all', {
    ids: async ({ offset }) => ({ ids: await backend.ids(offset / SIZE), total: 1e6 }),
    pages: hasPages ? async ({ offset }) => ({ items: await backend.page(offset / SIZE), total: 1e6 }) : undefined,
    staleTime: Infinity,
  });
  return {
    open(page) {
      const { subscribe, getSnapshot } = list.page({}, { page: page + 1, size: SIZE });
      return first(subscribe, () => (getSnapshot().status === 'complete' ? getSnapshot().items : undefined));
    },
    flush: () => cache.flush(),
    started: () => cache.ready,
  };
};

export const start: Peer = () => startWith(false);
