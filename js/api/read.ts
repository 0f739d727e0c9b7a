import { PagefillError } from '../base/error.js';
import type { Spec } from '../base/spec.js';
import type { Read } from '../host/reads.js';
import { chunk, type EngineChunk } from './loader.js';
import type { Owner } from './runtime.js';
import { Watch } from './watch.js';

/** Runs one of the engine's reads on a view of `spec`, which is held until that ends or `signal` aborts. */
export async function read<T>(
  owner: Owner,
  spec: Spec,
  task: (reads: EngineChunk['reads'], read: Read) => Promise<T>,
  signal?: AbortSignal,
): Promise<T> {
  signal?.throwIfAborted();
  const { runtime } = owner;
  const session = runtime.need();
  const { epoch } = session;
  const viewer = new Watch(spec.kind === 'warm' ? owner : { ...owner, includes: [] }, spec, undefined, true);
  const settle = async () => {
    const snapshot = await viewer.settle();
    if (runtime.session?.epoch === epoch) return snapshot;
    throw new PagefillError('closed', 'the cache was cleared or closed, or its scope changed, during the read');
  };
  let abort!: () => void;
  viewer.hold();
  return new Promise<T>((resolve, reject) => {
    signal?.addEventListener('abort', (abort = () => reject(signal.reason as Error)));
    const start = () => task(chunk!.reads, { viewer, settle });
    (chunk ? start() : session.ask(() => {}).then(start)).then(resolve, reject);
  }).finally(() => (signal?.removeEventListener('abort', abort), viewer.release()));
}
