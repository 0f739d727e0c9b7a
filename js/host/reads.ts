// Reads and pre-warming: views that end by themselves.

import type { Viewer } from '../base/scope.js';
import type { Spec } from '../base/spec.js';
import type { PrefetchOptions, Progress, Snapshot } from '../types/index.js';

/** A held view. Its `settle` rejects if the scope has gone meanwhile. */
export interface Read {
  viewer: Viewer & { retarget(change: Partial<Spec>): void; onChange: (() => void) | undefined };
  settle: () => Promise<Snapshot<unknown>>;
}

function unlessFailed(snapshot: Snapshot<unknown>): Snapshot<unknown> {
  if (snapshot.status === 'error') throw snapshot.rows.find((row) => row.state === 'error')?.error ?? snapshot.error!;
  return snapshot;
}

export async function items({ viewer, settle }: Read): Promise<unknown[]> {
  const { rows } = unlessFailed(await settle());
  const found = new Map(rows.map((row) => [row.id, row.state === 'ready' ? row.item : undefined]));
  return viewer.spec.ids!.map((id) => found.get(String(id)));
}

export async function ids({ viewer, settle }: Read, onProgress?: (progress: Progress) => void): Promise<string[]> {
  let [pages, items] = [0, 0];
  viewer.onChange = () => {
    const { loaded, total } = viewer.rowsToPatch().status;
    if (loaded !== items) onProgress?.({ pages: ++pages, items: (items = loaded), total });
  };
  const { rows, error } = unlessFailed(await settle());
  // A refresh that has failed leaves the old order.
  if (error && viewer.spec.fresh) throw error;
  return rows.map((row) => row.id);
}

export async function* iterate({ viewer, settle }: Read): AsyncGenerator<unknown[], void, undefined> {
  for (;;) {
    const { items, hasNextPage, error } = unlessFailed(await settle());
    if (error && viewer.spec.fresh) throw error;
    if (items.length) yield [...items];
    if (!hasNextPage) return;
    viewer.retarget({ start: viewer.spec.start! + viewer.spec.count! });
  }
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
    viewer.retarget({ start: viewer.spec.start! + viewer.spec.count! });
  }
}
