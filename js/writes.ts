import { callable, check, checkIds, refuse, writeOptions } from './check.js';
import type { WriteOptions } from './types/index.js';
import type { Owner } from './watch.js';

/** Invalidates durably, lets the app `write`, and invalidates again. */
export async function runWrite<R>(
  { runtime, definition }: Owner,
  kind: keyof typeof writeOptions,
  ids: unknown,
  write: () => PromiseLike<R> | R,
  options: WriteOptions & { optimistic?: unknown } = {},
): Promise<R> {
  check(write, `the write of ${kind}`, callable);
  check(options, kind, writeOptions[kind]);
  const spec = {
    collection: definition.collection,
    ids: checkIds([ids].flat()),
    remove: kind === 'remove',
    optimistic: options.optimistic,
    lists: options.lists?.map((handle) => {
      const { collection, list } = runtime.handles.get(handle) ?? {};
      return list ? { collection, name: list } : refuse(`${kind}.lists must hold lists of this cache`);
    }),
  };
  const { session } = runtime;
  if (!runtime.isActive) return write();
  if (!session) throw runtime.absence();

  const run = async () => {
    let number: number | undefined;
    try {
      await session.job((core) => (number = core.beginWrite(spec)));
    } catch (error) {
      if (!session.failure) throw error;
      // With no engine to invalidate, the next one that starts must trust nothing.
      session.distrust(1);
      return write();
    }
    let result: R | undefined;
    let succeeded = false;
    try {
      result = await write();
      succeeded = true;
      return result;
    } finally {
      await session.job((core) => core.endWrite(number!, succeeded, result, !!options.useResult));
      if (runtime.session !== session && runtime.session?.scope === session.scope) {
        // The cache has left the scope and come back, with an engine that has yet to hear of this.
        const { collection, ids } = spec;
        const changes = [
          { op: 'list-invalidate', collection },
          ...ids.map((id) => ({ op: 'invalidate', collection, id })),
        ];
        await runtime.job((core) => core.apply(changes, false));
      }
    }
  };
  return session.outlive(run());
}
