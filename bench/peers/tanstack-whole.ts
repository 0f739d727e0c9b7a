// A query a page, and the whole client persisted as one value, as in TanStack's IndexedDB example.

import { QueryClient, QueryObserver } from '@tanstack/query-core';
import {
  type PersistedClient,
  type Persister,
  persistQueryClientRestore,
  persistQueryClientSave,
} from '@tanstack/query-persist-client-core';
import { del, get, set } from 'idb-keyval';
import { backend, first, type Peer } from './peer.js';

export const start: Peer = async () => {
  const queryClient = new QueryClient({ defaultOptions: { queries: { staleTime: Infinity, gcTime: Infinity } } });
  const persister: Persister = {
    persistClient: (client) => set('client', client),
    restoreClient: () => get<PersistedClient>('client'),
    removeClient: () => del('client'),
  };
  await persistQueryClientRestore({ queryClient, persister });
  return {
    open(page) {
      const observer = new QueryObserver(queryClient, { queryKey: ['page', page], queryFn: () => backend.page(page) });
      return first(
        (listener) => observer.subscribe(listener),
        () => observer.getCurrentResult().data,
      );
    },
    // Its subscription would save after every change. One save for all of them is its best case.
    flush: () => persistQueryClientSave({ queryClient, persister }),
  };
};
