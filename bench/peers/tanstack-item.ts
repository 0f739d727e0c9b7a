// A query an item, with the per-query persister and a batcher.

import { QueriesObserver, QueryClient, QueryObserver } from '@tanstack/query-core';
import { experimental_createQueryPersister } from '@tanstack/query-persist-client-core';
import { create, keyResolver, windowScheduler } from '@yornaath/batshit';
import { del, get, set } from 'idb-keyval';
import { backend, first, type Item, type Peer } from './peer.js';

export const start: Peer = () => {
  const { persisterFn } = experimental_createQueryPersister({
    storage: { getItem: get, setItem: set, removeItem: del },
  });
  const client = new QueryClient({
    defaultOptions: { queries: { staleTime: Infinity, gcTime: Infinity, persister: persisterFn } },
  });
  const batcher = create({
    fetcher: (ids: number[]) => backend.items(ids),
    resolver: keyResolver('id'),
    scheduler: windowScheduler(0),
  });
  const openItems = (ids: number[]) => {
    const observer = new QueriesObserver(
      client,
      ids.map((id) => ({ queryKey: ['item', id], queryFn: () => batcher.fetch(id) })),
    );
    return first(
      (listener) => observer.subscribe(listener),
      () => {
        const results = observer.getCurrentResult();
        return results.every(({ data }) => data) ? results.map(({ data }) => data as Item) : undefined;
      },
    );
  };
  return {
    open(page) {
      const observer = new QueryObserver(client, { queryKey: ['ids', page], queryFn: () => backend.ids(page) });
      const ids = first(
        (listener) => observer.subscribe(listener),
        () => observer.getCurrentResult().data,
      );
      return Array.isArray(ids) ? openItems(ids) : ids.then(openItems);
    },
    // It stores a query in a timer, and a read waits for the writes before it.
    flush: () => new Promise((resolve) => setTimeout(resolve, 10)).then(() => get('')),
    shed: () => client.clear(),
  };
};
