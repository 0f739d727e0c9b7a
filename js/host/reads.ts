// Reads and pre-warming: views that end by themselves.

import type { Shared, Viewer } from '../base/scope.js';
import type { Spec } from '../base/spec.js';
import type { PrefetchOptions, Snapshot } from '../types/index.js';

export interface Read extends Pick<Shared, 'Error'> {
  viewer: Viewer & { retarget(change: Partial<Spec>): void; onChange: (() => void) | undefined };
  options: Pick<PrefetchOptions, 'pages' | 'signal' | 'onProgress'>;
  /** Whether the cache is still in the scope that was asked, and has not been cleared. */
  isCurrent: () => boolean;
}

/** Holds the view until `close`, or until the signal aborts. `settle` rejects if the scope has gone. */
function open({ viewer, options: { signal }, isCurrent, Error }: Read) {
  let isOpen = true;
  let abort: ((reason: unknown) => void) | undefined;
  const checkScope = () => {
    if (!isCurrent())
      throw new Error('closed', 'the cache was cleared or closed, or its scope changed, during the read');
  };
  const close = () => {
    signal?.removeEventListener('abort', close);
    if (isOpen) viewer.release();
    isOpen = false;
    abort?.(signal?.reason);
  };
  const settle = async () => {
    signal?.throwIfAborted();
    const snapshot = await new Promise<Snapshot<unknown>>(
      (resolve, reject) => void viewer.settle().then(resolve, (abort = reject)),
    );
    checkScope();
    return snapshot;
  };
  signal?.throwIfAborted();
  checkScope();
  viewer.hold();
  signal?.addEventListener('abort', close);
  return { settle, close };
}

/** Gives the snapshot of one range of rows after the other, to the list's end. */
async function* ranges(read: Read): AsyncGenerator<Snapshot<unknown>, void, undefined> {
  const { viewer } = read;
  const { settle, close } = open(read);
  try {
    for (;;) {
      const snapshot = await settle();
      yield snapshot;
      if (!snapshot.hasNextPage) return;
      read.options.signal?.throwIfAborted();
      viewer.retarget({ start: viewer.spec.start! + viewer.spec.count! });
    }
  } finally {
    close();
  }
}

function unlessFailed(snapshot: Snapshot<unknown>, { fresh }: Spec): Snapshot<unknown> {
  const { status, rows, error } = snapshot;
  if (status === 'error') throw rows.find((row) => row.state === 'error')?.error ?? error!;
  // A refresh that has failed leaves the old order.
  if (error && fresh) throw error;
  return snapshot;
}

async function rowsOf(read: Read) {
  const { settle, close } = open(read);
  return unlessFailed(await settle().finally(close), read.viewer.spec).rows;
}

export async function items(read: Read): Promise<unknown[]> {
  const found = new Map((await rowsOf(read)).map((row) => [row.id, row.state === 'ready' ? row.item : undefined]));
  return read.viewer.spec.ids!.map((id) => found.get(String(id)));
}

export async function ids(read: Read): Promise<string[]> {
  const { onProgress } = read.options;
  let [pages, items] = [0, 0];
  read.viewer.onChange = () => {
    const { loaded, total } = read.viewer.rowsToPatch().status;
    if (loaded !== items) onProgress?.({ pages: ++pages, items: (items = loaded), total });
  };
  return (await rowsOf(read)).map((row) => row.id);
}

export async function* iterate(read: Read): AsyncGenerator<unknown[], void, undefined> {
  for await (const snapshot of ranges(read)) {
    const { items } = unlessFailed(snapshot, read.viewer.spec);
    if (items.length) yield [...items];
  }
}

export async function prefetch(read: Read): Promise<void> {
  const { pages = 1, signal, onProgress } = read.options;
  let [page, items] = [0, 0];
  for await (const { error, total, rows } of ranges(read)) {
    signal?.throwIfAborted();
    if (error) throw error;
    page++;
    items += rows.length;
    onProgress?.({ pages: page, items, total });
    signal?.throwIfAborted();
    if (page === pages) return;
  }
}
