import { PagefillError } from '../base/error.js';
import type { Spec } from '../base/spec.js';
import type { Read } from '../host/reads.js';
import { chunk, type EngineChunk } from './loader.js';
import type { Owner } from './runtime.js';
import { Watch } from './watch.js';

/** Holds a view of `spec` for one of the engine's reads, until it is closed or `signal` aborts. */
export function openRead(owner: Owner, spec: Spec, signal?: AbortSignal) {
  signal?.throwIfAborted();
  const { runtime } = owner;
  const session = runtime.need();
  const { epoch } = session;
  const viewer = new Watch(spec.warms ? owner : { ...owner, includes: [] }, spec, undefined, true);
  let isOpen = true;
  let abort: ((reason: unknown) => void) | undefined;
  const close = () => {
    signal?.removeEventListener('abort', close);
    if (isOpen) viewer.release();
    isOpen = false;
    abort?.(signal?.reason);
  };
  const unlessAborted = <T>(promise: Promise<T>) =>
    new Promise<T>((resolve, reject) => (signal?.throwIfAborted(), void promise.then(resolve, (abort = reject))));
  const settle = async () => {
    const snapshot = await unlessAborted(viewer.settle());
    if (runtime.session?.epoch === epoch) return snapshot;
    throw new PagefillError('closed', 'the cache was cleared or closed, or its scope changed, during the read');
  };
  viewer.hold();
  signal?.addEventListener('abort', close);
  /** Runs `task` once the engine is there. */
  const run = async <T>(task: Task<T>): Promise<T> => {
    if (!chunk) await unlessAborted(session.ask(() => {}));
    return task(chunk!.reads, { viewer, settle });
  };
  return { run, close };
}

type Task<T> = (reads: EngineChunk['reads'], read: Read) => Promise<T> | T;

/** Runs one of the engine's reads on a view of `spec`. */
export async function read<T>(owner: Owner, spec: Spec, task: Task<T>, signal?: AbortSignal): Promise<T> {
  const { run, close } = openRead(owner, spec, signal);
  return run(task).finally(close);
}
