// Calls that outlive the page. It imports no code of the cache, and reaches it through `INSPECT`.

import { INSPECT, type Inspected } from '../base/inspect.js';
import type { Cache } from '../types/index.js';
import { type Handlers, random, Shift } from './shift.js';

const MAX_CALLS = 10_000;
const MAX_BYTES = 2 ** 20;

/** What a handler gets beside its arguments. */
export interface CallContext {
  /** The same for every attempt of a call, also after a reload: send it as the idempotency key. */
  key: string;
  /** Give it to the write, so that `discard` can take that back. */
  signal: AbortSignal;
}

/** A handler makes one write from its arguments, which are JSON. */
export type OutboxHandlers = Record<string, (args: never, context: CallContext) => unknown>;

/** A call that has yet to succeed. */
export type OutboxCall<H extends OutboxHandlers = OutboxHandlers> = {
  [Name in keyof H & string]: {
    readonly key: string;
    readonly name: Name;
    readonly args: Parameters<H[Name]>[0];
    readonly state: 'waiting' | 'failed';
    /** What is kept of the error, if it has failed. */
    readonly error?: {
      readonly message: string;
      readonly code?: string;
      readonly status?: number;
      readonly body?: unknown;
    };
  };
}[keyof H & string];

/** Stores calls until they have succeeded. */
export interface Outbox<H extends OutboxHandlers> {
  /** Stores a call, and makes it. Settles as its handler does. */
  run<Name extends keyof H & string>(name: Name, args: Parameters<H[Name]>[0]): Promise<Awaited<ReturnType<H[Name]>>>;
  /** The calls of the scope, from all its tabs, in the order in which they were made. */
  getSnapshot(this: void): readonly OutboxCall<H>[];
  /** Calls `listener` now, and after each change. Returns the function that stops. */
  subscribe(this: void, listener: (calls: readonly OutboxCall<H>[]) => void): () => void;
  /** Makes a call that has failed again. */
  retry(key: string): void;
  /** Forgets a call. If it still waits, its edit rolls back. */
  discard(key: string): void;
  /** Resolves once the calls so far are on disk. */
  flush(): Promise<void>;
}

/** Makes the outbox of `cache`, which takes over the calls that earlier pages have left. */
export function createOutbox<H extends OutboxHandlers>(cache: Cache, handlers: H): Outbox<H> {
  const inspected = (cache as unknown as { [INSPECT]: Inspected })[INSPECT];
  const door = inspected.runtime;
  if (inspected.outbox) throw new door.Error('config', 'a cache has one outbox: give it all the handlers');
  const listeners = new Set<() => void>();
  let shift: Shift | undefined;
  let stored: unknown;
  let snapshot: OutboxCall<H>[] | undefined;
  let last = 0;

  const changed = () => {
    if (snapshot) queueMicrotask(() => listeners.forEach((deliver) => door.notifier.guard(deliver)));
    snapshot = undefined;
  };
  const follow = () => {
    const session = door.session?.isSuperseded ? undefined : door.session;
    if (session && session === shift?.session && session.epoch === shift.epoch)
      return session.tell((host) => host.writes.waiting.resume());
    shift?.end();
    stored = shift?.stored ?? stored;
    shift = session && new Shift(door, session, handlers satisfies Handlers, changed, stored);
    changed();
  };
  const getSnapshot = () =>
    (snapshot ??= [...(shift?.calls.values() ?? [])]
      .sort((a, b) => (a.order < b.order ? -1 : 1))
      .map(
        ({ key, name, args, error }) =>
          ({ key, name, args, state: error ? 'failed' : 'waiting', ...(error && { error }) }) as OutboxCall<H>,
      ));

  const outbox: Outbox<H> = {
    async run(name, args): Promise<never> {
      if (!Object.hasOwn(handlers, name)) throw new door.Error('config', `the outbox has no handler "${name}"`);
      if (!shift) throw new door.Error('closed', 'the cache is closed or paused, or another tab has left its scope');
      let json;
      try {
        json = JSON.stringify({ args });
      } catch (cause) {
        throw new door.Error('config', `the arguments of "${name}" must be JSON`, { cause });
      }
      if (shift.calls.size >= MAX_CALLS || new Blob([json]).size > MAX_BYTES)
        throw new door.Error('limit', 'the outbox takes 10,000 calls, of 1 MiB each');
      // It never goes back, whatever the clock does.
      if (!last) for (const { order } of shift.calls.values()) last = Math.max(last, parseInt(order));
      last = Math.max(last + 1, Date.now() * 1000);
      const key = random() + random();
      return (await shift.add({
        key,
        name,
        ...(JSON.parse(json) as { args: unknown }),
        order: `${last} ${key}`,
      })) as never;
    },
    getSnapshot,
    subscribe(listener) {
      const deliver = () => listener(getSnapshot());
      listeners.add(deliver);
      deliver();
      return () => void listeners.delete(deliver);
    },
    retry: (key) => void shift?.claim((call) => call.key === key && call.error),
    discard: (key) => shift?.discard(key),
    flush: async () => void (await shift?.stored),
  };
  door.onScope.add(follow);
  follow();
  return (inspected.outbox = outbox);
}
