import type { PagefillError } from '../base/error.js';
import type { WriteSpec } from '../base/spec.js';
import type { WriteOptions } from '../types/index.js';
import { callable, check, checkIds, copyArgument, refuse, writeOptions } from './check.js';
import type { Owner } from './runtime.js';

/** Invalidates durably, lets the app `write`, and invalidates again. */
export async function runWrite<R>(
  { runtime, definition: { collection } }: Owner,
  kind: keyof typeof writeOptions,
  ids: unknown,
  write: () => PromiseLike<R> | R,
  options: WriteOptions & { optimistic?: unknown } = {},
): Promise<R> {
  check(write, `the write of ${kind}`, callable);
  check(options, kind, writeOptions[kind]);
  const spec: WriteSpec = {
    ...options,
    kind,
    collection,
    ids: checkIds([ids].flat()),
    lists: options.lists?.map((handle) => {
      const { collection, list } = runtime.catalog.handles.get(handle) ?? {};
      return list ? { collection: collection!, name: list } : refuse(`${kind}.lists must hold lists of this cache`);
    }),
  };
  if (!runtime.isActive) return write();
  const session = runtime.need();
  await session.changeInTime((host) => host.writes.begin(spec));
  let outcome: { result?: unknown } | undefined;
  try {
    const returned = await write();
    outcome = {};
    try {
      outcome.result = copyArgument(() => returned, `the result of ${kind}`);
    } catch (error) {
      if (spec.useResult) runtime.notifier.report(error as PagefillError);
      spec.useResult = false;
    }
    return returned;
  } finally {
    // The cache may have left the scope and come back, with an engine that has yet to hear of this.
    for (const heir of new Set([session, runtime.session])) {
      if (heir?.scope === session.scope) await heir.changeInTime((host) => host.writes.end(spec, outcome), 0);
    }
  }
}
