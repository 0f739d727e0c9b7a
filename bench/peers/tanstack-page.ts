// A query a page, and no persister: what most people run.

import { QueryClient, QueryObserver } from '@tanstack/query-core';
import { backend, first, type Peer, type Store } from './peer.js';

export const newClient = () =>
  new QueryClient({ defaultOptions: { queries: { staleTime: Infinity, gcTime: Infinity } } });

export const opener =
  (client: QueryClient): Store['open'] =>
  (page) => {
    const observer = new QueryObserver(client, { queryKey: ['page', page], queryFn: () => backend.page(page) });
    return first(
      (listener) => observer.subscribe(listener),
      () => observer.getCurrentResult().data,
    );
  };

export const start: Peer = () => ({ open: opener(newClient()), flush: () => Promise.resolve() });
