import { MutationObserver, QueryClient, QueryObserver } from '@tanstack/query-core';
import type { Visitor } from '../page/visit.js';
import { first, type Item, SIZE } from './peer.js';

const client = new QueryClient();

export const start: Visitor = {
  open(page, source) {
    const body = JSON.stringify({ page, size: SIZE });
    const ask = () =>
      source === 'POST' ? fetch('/search', { method: source, body }) : fetch(`/search?page=${page}&size=${SIZE}`);
    const queryFn = async () => (await ask()).json() as Promise<{ items: Item[] }>;
    const observer = new QueryObserver(client, { queryKey: [page], queryFn });
    return first(
      (listener) => observer.subscribe(listener),
      () => observer.getCurrentResult().data?.items,
    );
  },
  save: (mutationFn) => new MutationObserver(client, { mutationFn }).mutate(),
};
