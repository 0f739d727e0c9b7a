import type { WriteOutcome, WriteSpec } from '../base/spec.js';
import { callable, check, checkIds, refuse, writeOptions } from './check.js';
import type { Owner } from './runtime.js';

/** Invalidates durably, lets the app `write`, and invalidates again. */
export async function runWrite<R>(
  { runtime, definition: { collection } }: Owner,
  kind: WriteSpec['kind'],
  ids: unknown,
  write: () => PromiseLike<R> | R,
  options: object = {},
): Promise<R> {
  check(write, `the write of ${kind}`, callable);
  check(options, kind, writeOptions[kind]);
  const spec: WriteSpec = { ...options, kind, collection, ids: checkIds([ids].flat()) };
  const { handles } = runtime.catalog;
  for (const option of ['lists', 'into'] as const) {
    if (spec[option]?.some((list) => !handles.has(list) && !handles.has((list as { list: object })?.list)))
      refuse(`${kind}.${option} must hold lists of this cache`);
  }
  if (!runtime.isActive) return write();

  const session = runtime.need();
  const { writes } = runtime;
  const named = new Set(spec.serial ? spec.ids.map(String) : []);
  const earlier = [...(spec.serial ? writes : [])].flatMap(([other, answered]) =>
    other.collection === collection && other.ids.some((id) => named.has(`${id}`)) ? answered : [],
  );
  let answer!: () => void;
  writes.set(spec, new Promise((resolve) => (answer = () => (writes.delete(spec), resolve()))));
  let outcome: WriteOutcome | undefined;
  try {
    await session.changeInTime((host) => host.writes.begin(spec));
    if (earlier.length) await Promise.all(earlier);
    try {
      const result = await write();
      outcome = { result };
      return result;
    } catch (error) {
      outcome = { error };
      throw error;
    }
  } finally {
    answer();
    if (outcome) runtime.onWrite.forEach((listener) => listener(collection));
    // The cache may have left the scope and come back, with an engine that has yet to hear of this.
    for (const heir of new Set(outcome && [session, runtime.session])) {
      if (heir?.scope === session.scope) await heir.changeInTime((host) => host.writes.end(spec, outcome!), 0);
    }
  }
}
