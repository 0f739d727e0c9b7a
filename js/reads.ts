// Reads and pre-warming: views that end by themselves.

import { PagefillError } from './error.js';
import type { Id, PrefetchOptions, Snapshot } from './types/index.js';
import { type Owner, type Spec, Watch } from './watch.js';

/** Runs `task` with a held watch. Its `settle` rejects if the scope has gone meanwhile. */
async function reading<T>(
  owner: Owner,
  spec: Spec,
  task: (settle: () => Promise<Snapshot<unknown>>, watch: Watch) => Promise<T>,
): Promise<T> {
  const { runtime } = owner;
  const epoch = runtime.session?.epoch;
  if (!epoch) throw runtime.absence();
  const watch = new Watch(owner, spec, undefined, true);
  watch.hold();
  try {
    return await task(async () => {
      const snapshot = await watch.settle();
      if (runtime.session?.epoch === epoch) return snapshot;
      throw new PagefillError('closed', 'the cache was cleared or closed, or its scope changed, during the read');
    }, watch);
  } finally {
    watch.release();
  }
}

export const readItems = (owner: Owner, ids: Id[]): Promise<unknown[]> =>
  reading(
    { ...owner, includes: [] },
    { kind: 'ids', collection: owner.definition.collection, ids, read: true },
    async (settle) => {
      const { rows, status, error } = await settle();
      if (status === 'error') throw rows.find((row) => row.state === 'error')?.error ?? error!;
      const items = new Map(rows.map((row) => [row.id, row.state === 'ready' ? row.item : undefined]));
      return ids.map((id) => items.get(String(id)));
    },
  );

export const readIds = (owner: Owner, spec: Spec): Promise<string[]> =>
  reading({ ...owner, includes: [] }, spec, async (settle) => {
    const { rows, status, error } = await settle();
    if (status === 'error') throw error!;
    return rows.map((row) => row.id);
  });

export function prefetch(owner: Owner, spec: Spec, { pages = 1, signal, onProgress }: PrefetchOptions): Promise<void> {
  signal?.throwIfAborted();
  const size = spec.count!;
  let abort: (() => void) | undefined;
  return reading(owner, spec, async (settle, watch) => {
    for (let page = 1, items = 0; ; page++) {
      const snapshot = await new Promise<Snapshot<unknown> | undefined>((resolve, reject) => {
        signal?.removeEventListener('abort', abort!);
        signal?.addEventListener('abort', (abort = () => resolve(undefined)));
        settle().then(resolve, reject);
      });
      signal?.throwIfAborted();
      const { error, total, hasNextPage, rows } = snapshot!;
      if (error) throw error;
      onProgress?.({ pages: page, items: (items += rows.length), total });
      signal?.throwIfAborted();
      if (page === pages || !hasNextPage) return;
      watch.retarget({ start: page * size }, (core, view) => core.setRange(view, page * size, size));
    }
  }).finally(() => signal?.removeEventListener('abort', abort!));
}
