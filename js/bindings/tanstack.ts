// Keeps pagefill and TanStack Query in step, so that lists can move over one at a time.

import { INSPECT, type Linked } from '../base/inspect.js';
import type { Id } from '../types/index.js';

type Key = readonly unknown[];
type Activity = 'all' | 'active' | 'inactive';

interface Filters {
  queryKey?: Key;
  exact?: boolean;
  predicate?: (query: Query) => boolean;
  type?: Activity;
  refetchType?: Activity | 'none';
}

interface Query {
  queryKey: Key;
}

interface QueryCache {
  findAll(filters: Filters): Query[];
  build(client: Client, options: { queryKey: Key; gcTime: number }): Query;
}

interface Client {
  invalidateQueries: (filters?: Filters, options?: { throwOnError?: boolean }) => Promise<void>;
  getQueryCache(): QueryCache;
}

/** Says that the queries under `queryKey` are about the items of `collection`. */
export interface Connection {
  queryKey: Key;
  collection: { readonly name: string };
  /** The IDs that an invalidated key is about, or `undefined` for all. */
  ids?: ((queryKey: Key) => Id | readonly Id[] | null | undefined) | undefined;
}

/** Whether the two agree in all that both have, so that some query could match both. */
function overlap(a: unknown, b: unknown): boolean {
  if (typeof a !== 'object' || typeof b !== 'object' || !a || !b) return a === b;
  return Object.entries(a).every(([key, value]) => !(key in b) || overlap(value, (b as Record<string, unknown>)[key]));
}

/** The keys under a connection's own that `filters` is about. */
function keysOf(client: Client, filters: Filters, own: Key): Key[] {
  const { queryKey = [], exact, predicate } = filters;
  const isWider = queryKey.length < own.length;
  if (!overlap(queryKey, own) || (exact && isWider)) return [];
  const key = isWider ? own : queryKey;
  if (!predicate) return [key];
  // The collection has no query, so the predicate sees a stand-in, from a cache of its own.
  const cache = client.getQueryCache();
  const standIn = new (cache.constructor as new () => QueryCache)().build(client, { queryKey: key, gcTime: Infinity });
  try {
    if (predicate(standIn)) return [key];
  } catch {
    // It counts on data, which only real queries have.
  }
  return cache.findAll({ queryKey: key, exact, predicate }).map((query) => query.queryKey);
}

/** Set while a write of pagefill's invalidates queries, which must not come back. */
let isEchoing = false;

/**
 * Makes `invalidateQueries` reach the collections, and their writes the queries. Returns the function
 * that disconnects. TanStack has no event for a key with no query, so this wraps the client's method.
 */
export function connect(
  queryClient: { invalidateQueries(filters?: never, options?: never): Promise<void> },
  connections: readonly Connection[],
): () => void {
  const client = queryClient as Client;
  const links = connections.map((connection) => {
    const linked = (connection.collection as { [INSPECT]?: Linked } | undefined)?.[INSPECT];
    if (!linked?.runtime || !Array.isArray(connection.queryKey))
      throw new TypeError('pagefill: each entry of `connect` needs a `queryKey` and a `collection`');
    return { ...connection, runtime: linked.runtime };
  });
  let isConnected = true;

  const original = client.invalidateQueries;
  const wrapper: Client['invalidateQueries'] = async (filters, options) => {
    const invalidations = (isConnected && !isEchoing ? links : []).map(
      async ({ queryKey, collection: { name }, ids, runtime }) => {
        const keys = keysOf(client, filters ?? {}, queryKey);
        // A cache that is paused or closed is no reason for the app's mutation to fail.
        if (!keys.length || !runtime.session) return;
        const items = keys.flatMap((key) => {
          const some = key === queryKey ? undefined : ids?.(key);
          return some == null ? [{ op: 'invalidate-all' }] : [some].flat().map((id) => ({ op: 'invalidate', id }));
        });
        // Only what is watched is ever refetched, and that is what TanStack calls active.
        const lazy = /none|inactive/.test(filters?.refetchType ?? filters?.type ?? '');
        const changes = [...items, { op: 'list-invalidate' }].map((change) => ({ ...change, collection: name, lazy }));
        await runtime.change((host) => host.change(changes)).catch(runtime.notifier.report);
        const error = lazy ? undefined : await runtime.session?.host?.settleAll(name);
        if (error && options?.throwOnError) throw error;
      },
    );
    await Promise.all([original.call(client, filters, options), ...invalidations]);
  };
  client.invalidateQueries = wrapper;

  const stops = links.map(({ queryKey, collection, runtime }) => {
    const echo = (written: string) => {
      if (written !== collection.name) return;
      isEchoing = true;
      try {
        void client.invalidateQueries({ queryKey });
      } finally {
        isEchoing = false;
      }
    };
    runtime.onWrite.add(echo);
    return () => runtime.onWrite.delete(echo);
  });
  return () => {
    isConnected = false;
    stops.forEach((stop) => stop());
    if (client.invalidateQueries === wrapper) client.invalidateQueries = original;
  };
}
