// Reads and pre-warming: views that end by themselves.

import type { Viewer } from '../base/scope.js';
import type { Spec } from '../base/spec.js';
import type { PrefetchOptions, Snapshot } from '../types/index.js';

/** A held view. Its `settle` rejects if the scope has gone meanwhile. */
export interface Read {
  viewer: Viewer & { retarget(change: Partial<Spec>): void };
  settle: () => Promise<Snapshot<unknown>>;
}

export async function items({ viewer, settle }: Read): Promise<unknown[]> {
  const { rows, status, error } = await settle();
  if (status === 'error') throw rows.find((row) => row.state === 'error')?.error ?? error!;
  const found = new Map(rows.map((row) => [row.id, row.state === 'ready' ? row.item : undefined]));
  return viewer.spec.ids!.map((id) => found.get(String(id)));
}

export async function ids({ settle }: Read): Promise<string[]> {
  const { rows, status, error } = await settle();
  if (status === 'error') throw error!;
  return rows.map((row) => row.id);
}

export async function prefetch(
  { viewer, settle }: Read,
  { pages = 1, signal, onProgress }: PrefetchOptions,
): Promise<void> {
  for (let page = 1, items = 0; ; page++) {
    const { error, total, hasNextPage, rows } = await settle();
    signal?.throwIfAborted();
    if (error) throw error;
    onProgress?.({ pages: page, items: (items += rows.length), total });
    signal?.throwIfAborted();
    if (page === pages || !hasNextPage) return;
    viewer.retarget({ start: page * viewer.spec.count! });
  }
}
