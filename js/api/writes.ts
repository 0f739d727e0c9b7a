import { PagefillError } from '../base/error.js';
import { bodyOf } from '../base/json.js';
import type { WriteOutcome, WriteSpec } from '../base/spec.js';
import { fetchOutcome } from '../base/transport.js';
import { isResponse } from '../base/values.js';
import { callable, check, checkIds, refuse, writeOptions } from './check.js';
import type { Owner } from './runtime.js';
import type { Session } from './session.js';

/** Calls the app's write. One that gives a `Response` which is not ok has failed. */
async function send<R>(write: () => PromiseLike<R> | R, { useResult }: WriteSpec) {
  const result = await write();
  if (!isResponse(result) || (result.ok && !useResult)) return { result };
  // The app may read the body too.
  const { text = '' } = await fetchOutcome(() => result.clone());
  const { ok, status, url } = result;
  if (ok) return { result, text };
  const message = `the write has failed: status ${status} ${text.slice(0, 200)}`;
  throw new PagefillError('http', message, { status, url: url || undefined, body: bodyOf(text) });
}

/** Puts a write in line for its items. Gives what it has to wait for, if it is serial. */
function queue({ answers }: Session, { collection, ids, serial }: WriteSpec, answered: Promise<void>) {
  const earlier = ids.map((id) => {
    const key = JSON.stringify(collection) + id;
    const before = answers.get(key);
    const all: Promise<unknown> = answered
      .then(() => before)
      .then(() => answers.get(key) === all && answers.delete(key));
    answers.set(key, all);
    return before;
  });
  return serial ? earlier : [];
}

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
  const unique = new Map(checkIds([ids].flat()).map((id) => [`${id}`, id]));
  const spec: WriteSpec = { ...options, kind, collection, ids: [...unique.values()] };
  const { handles } = runtime.catalog;
  for (const option of ['lists', 'into'] as const) {
    if (spec[option]?.some((list) => !handles.has(list) && !handles.has((list as { list: object })?.list)))
      refuse(`${kind}.${option} must hold lists of this cache`);
  }
  if (!runtime.isActive) return (await send(write, spec)).result;

  const session = runtime.need();
  let answer!: () => void;
  const earlier = queue(session, spec, new Promise((resolve) => (answer = resolve)));
  let cancel!: (error: PagefillError) => void;
  let outcome: WriteOutcome | undefined;
  try {
    const sent = await new Promise<Awaited<ReturnType<typeof send<R>>>>((resolve, reject) => {
      session.unsent.add((cancel = (error) => ((outcome = { error }), reject(error))));
      Promise.all([session.changeInTime((host) => host.writes.begin(spec)), ...earlier]).then(() => {
        session.unsent.delete(cancel);
        if (!outcome) send(write, spec).then(resolve, cancel);
      }, reject);
    });
    outcome = sent;
    return sent.result;
  } finally {
    session.unsent.delete(cancel);
    answer();
    if (outcome) runtime.onWrite.forEach((listener) => listener(collection));
    // The cache may have left the scope and come back, with an engine that has yet to hear of this.
    for (const heir of new Set(outcome && [session, runtime.session])) {
      if (heir && heir.scope === session.scope) await heir.changeInTime((host) => host.writes.end(spec, outcome!), 0);
    }
  }
}
