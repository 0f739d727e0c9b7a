import { createCache } from 'pagefill';
import { backend, first, type Item, type Peer, SIZE } from './peer.js';

export const start: Peer = () => {
  const cache = createCache({ name: 'bench', staleTime: Infinity });
  const list = cache.collection<Item>('items', { items: (ids) => backend.items(ids) }).list('all', {
    ids: async ({ offset }) => ({ ids: await backend.ids(offset / SIZE), total: 1e6 }),
    staleTime: Infinity,
  });
  return {
    open(page) {
      const { subscribe, getSnapshot } = list.page({}, { page: page + 1, size: SIZE });
      return first(subscribe, () => (getSnapshot().status === 'complete' ? getSnapshot().items : undefined));
    },
    flush: () => cache.flush(),
  };
};
