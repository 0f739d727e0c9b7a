// Keeps pagefill and TanStack Query in step, so that lists can move over one at a time.

import { INSPECT, type Linked } from '../base/inspect.js';
import type { Id } from '../types/index.js';

type Key = readonly unknown[];
type Invalidate = (filters?: { queryKey?: Key; exact?: boolean }, options?: object) => Promise<void>;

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
  const client = queryClient as { invalidateQueries: Invalidate };
  const links = connections.map((connection) => {
    const linked = (connection.collection as { [INSPECT]?: Linked } | undefined)?.[INSPECT];
    if (!linked?.runtime || !Array.isArray(connection.queryKey))
      throw new TypeError('pagefill: each entry of `connect` needs a `queryKey` and a `collection`');
    return { ...connection, runtime: linked.runtime };
  });
  let isConnected = true;

  const original = client.invalidateQueries;
  const wrapper: Invalidate = async (filters, options) => {
    const { queryKey: key = [], exact } = filters ?? {};
    const invalidations = (isConnected && !isEchoing ? links : []).map(
      async ({ queryKey, collection: { name }, ids, runtime }) => {
        const isWider = key.length < queryKey.length;
        if (!overlap(key, queryKey) || (exact && isWider)) return;
        const some = isWider ? undefined : ids?.(key);
        const items = some == null ? [{ op: 'invalidate-all' }] : [some].flat().map((id) => ({ op: 'invalidate', id }));
        const changes = [...items, { op: 'list-invalidate' }].map((change) => ({ ...change, collection: name }));
        // A cache that is paused or closed is no reason for the app's mutation to fail.
        if (runtime.session) await runtime.change((host) => host.change(changes)).catch(runtime.notifier.report);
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
