// A query a page, and the whole client persisted as one value, as in TanStack's IndexedDB example.

import {
  type PersistedClient,
  type Persister,
  persistQueryClientRestore,
  persistQueryClientSave,
} from '@tanstack/query-persist-client-core';
import { del, get, set } from 'idb-keyval';
import type { Peer } from './peer.js';
import { newClient, opener } from './tanstack-page.js';

export const start: Peer = async () => {
  const queryClient = newClient();
  const persister: Persister = {
    persistClient: (client) => set('client', client),
    restoreClient: () => get<PersistedClient>('client'),
    removeClient: () => del('client'),
  };
  await persistQueryClientRestore({ queryClient, persister });
  return {
    open: opener(queryClient),
    // Its subscription would save after every change. One save for all of them is its best case.
    flush: () => persistQueryClientSave({ queryClient, persister }),
  };
};
