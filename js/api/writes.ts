import { PagefillError } from '../base/error.js';
import { bodyOf } from '../base/json.js';
import type { NamedList, Write, WriteOutcome } from '../base/spec.js';
import { fetchOutcome } from '../base/transport.js';
import { isResponse, itemKey, plainCopy, show } from '../base/values.js';
import { callable, check, checkIds, refuse, writeOptions } from './check.js';
import { makeQuery } from './query.js';
import type { Owner } from './runtime.js';
import type { Session } from './session.js';

/** Calls the app's write. One that gives a `Response` which is not ok has failed. */
async function send<R>(write: () => PromiseLike<R> | R, { useResult }: Write) {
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
function queue({ answers }: Session, { collection, ids, serial }: Write, answered: Promise<void>) {
  const earlier = ids.map((id) => {
    const key = itemKey(collection, id);
    const before = answers.get(key);
    const all: Promise<unknown> = answered
      .then(() => before)
      .then(() => answers.get(key) === all && answers.delete(key));
    answers.set(key, all);
    return before;
  });
  return serial ? earlier : [];
}

type Options = Partial<Record<'optimistic' | 'lists' | 'into', unknown>>;

/** Checks a call of `insert`, `update` or `remove`, and copies what it was given. */
function describe({ runtime, definition }: Owner, kind: Write['kind'], ids: unknown, options: Options): Write {
  check(options, kind, writeOptions[kind]);
  const { collection } = definition;
  const { handles } = runtime.catalog;
  const [lists, into] = (['lists', 'into'] as const).map((option) =>
    (options[option] as Record<string, object>[] | undefined)?.map((entry): NamedList => {
      const { list, params, at, ...rest } = handles.has(entry) ? ({ list: entry } as typeof entry) : { ...entry };
      const named = handles.get(list!);
      if (!named || Object.keys(rest).length || ![undefined, 'start', 'end'].includes(at as never))
        refuse(`${kind}.${option} must hold lists of this cache, or { list, params }`);
      const query = params || option === 'into' ? makeQuery(named.options, params, true) : undefined;
      return { collection: named.collection, name: named.list, query, at };
    }),
  );
  const unique = new Map(checkIds([ids].flat()).map((id) => [`${id}`, id]));
  const name = Math.floor(Math.random() * 2 ** 53);
  const write: Write = { ...options, kind, name, collection, ids: [...unique.values()], lists: lists ?? into, into };
  const { optimistic } = options;
  const { idField = 'id' } = definition.options;
  if (kind === 'remove') write.removes = !!optimistic;
  else if (typeof optimistic === 'function') {
    // An edit that throws, or gives nothing, leaves the item as it is.
    write.edit = (item, id) => {
      try {
        return (optimistic as (item: unknown) => unknown)(item) ?? item;
      } catch (cause) {
        runtime.notifier.report(
          new PagefillError('config', `an optimistic edit of item ${id} threw ${show(cause)}`, { cause }),
        );
        return item;
      }
    };
  } else if (optimistic) {
    const [key, item]: [string, Record<string, unknown>] = [`pagefill-draft-${name}`, { ...optimistic }];
    if (typeof idField === 'string' && !idField.includes('.')) item[idField] ??= key;
    write.draft = { key, item, copy: plainCopy(optimistic) };
  }
  if (write.draft && !into?.length && !runtime.catalog.hasRules(collection))
    refuse('an optimistic insert needs `into`, or a list with a `rule`');
  if (!write.draft && (write.matchBy || write.keepOnError)) refuse('`matchBy` and `keepOnError` need `optimistic`');
  if (into?.some((list) => list.collection !== collection)) refuse(`insert.into must hold lists of ${collection}`);
  if (write.ids.some((id) => `${id}`.startsWith('pagefill-draft-')))
    refuse('a row that is not saved yet has only a temporary ID');
  return write;
}

/** Invalidates durably, lets the app `perform` the write, and invalidates again. */
export async function runWrite<R>(
  owner: Owner,
  kind: Write['kind'],
  ids: unknown,
  perform: () => PromiseLike<R> | R,
  options: object = {},
): Promise<R> {
  check(perform, `the write of ${kind}`, callable);
  const { runtime } = owner;
  const write = describe(owner, kind, ids, options);
  const { signal } = write;
  signal?.throwIfAborted();
  if (!runtime.isActive) return (await send(perform, write)).result;

  const session = runtime.need();
  write.isLast = (globalThis as { event?: Event }).event?.type === 'pagehide';
  let answer!: () => void;
  const answered = new Promise<void>((resolve) => (answer = resolve));
  const earlier = queue(session, write, answered);
  const { host, earlyWrites } = session;
  const waits =
    write.whenOffline ?? host?.writes.waiting.isAheadOf(write) ?? [...earlyWrites].some((own) => own.whenOffline);
  if (!host && !waits) runtime.loader.waitFor(answered);
  let cancel!: (error: unknown) => void;
  const abort = () => session.unsent.has(cancel) && cancel(signal!.reason);
  signal?.addEventListener('abort', abort);
  let outcome: WriteOutcome | undefined;
  try {
    const sent = await new Promise<Awaited<ReturnType<typeof send<R>>>>((resolve, reject) => {
      // eslint-disable-next-line @typescript-eslint/prefer-promise-reject-errors -- a signal's reason may be anything
      session.unsent.add((cancel = (error) => ((outcome = { error }), session.unsent.delete(cancel), reject(error))));
      if (waits) {
        if (!host) earlyWrites.add(write);
        runtime.notifier.quietly(() => session.noteChange());
        return session.tell(({ writes }) =>
          writes.wait({ write, attempt: () => send(perform, write), resolve, cancel }),
        );
      }
      const go = () => {
        if (session.unsent.delete(cancel) && !outcome) send(perform, write).then(resolve, cancel);
      };
      const begun = session.write(write, (host) => host.writes.begin(write));
      if (write.isLast && !earlier.some(Boolean)) go();
      Promise.all([begun, ...earlier]).then(go, reject);
    });
    outcome = sent;
    return sent.result;
  } finally {
    session.unsent.delete(cancel);
    signal?.removeEventListener('abort', abort);
    answer();
    write.outcome = outcome;
    if (outcome) runtime.onWrite.forEach((listener) => listener(write.collection));
    // The cache may have left the scope and come back, with an engine that has yet to hear of this.
    for (const heir of new Set(outcome && [session, runtime.session])) {
      if (heir && heir.scope === session.scope) await heir.write(write, (host) => host.writes.end(write));
    }
  }
}
