// A tab's time with the calls of one scope. It holds a lock, whose name is in the calls that it makes, and
// takes over those of any tab whose lock is free.

import { type Call, INSPECT, type OutboxDoor } from '../base/inspect.js';
import { type Stored, transact } from './store.js';

export type Handlers = Record<string, (args: never, context: { key: string; signal: AbortSignal }) => unknown>;
type Session = NonNullable<OutboxDoor['session']>;

export const random = (): string => Math.random().toString(36).slice(2);

export class Shift {
  /** All the scope's calls, by their key. */
  calls = new Map<string, Stored>();
  /** Resolves when the disk has all that it has been given. */
  stored: Promise<unknown>;
  readonly epoch: object;
  readonly #owner = `pagefill outbox ${random()}`;
  readonly #ended = new AbortController();
  /** Those that this tab is making. */
  readonly #running = new Map<string, [AbortController, Promise<unknown>]>();
  /** The owners whose locks it waits for. */
  readonly #awaited = new Set<string>();
  readonly #channel: BroadcastChannel | undefined;
  /** Whether stored calls may be about to go in front of the new ones. */
  #isStarting = true;
  #isReading = false;

  constructor(
    private readonly door: OutboxDoor,
    readonly session: Session,
    private readonly handlers: Handlers,
    private readonly changed: () => void,
    /** What the shift before has yet to store. */
    earlier: unknown,
  ) {
    this.epoch = session.epoch;
    this.#channel = session.channel && new BroadcastChannel(`${session.key} outbox`);
    this.#channel?.addEventListener('message', () => this.#read());
    const locked = new Promise((resolve) => {
      const hold = () => (resolve(0), new Promise((release) => this.#ended.signal.addEventListener('abort', release)));
      const all = () => Promise.allSettled([...this.#running.values()].map(([, settled]) => settled));
      this.#lock(this.#owner, () => hold().then(all)).catch(resolve);
    });
    // What a logout has left for the next start to erase must not be sent.
    const erased = session.note?.read() === 'clear' && session.ask((host) => host.flush());
    this.stored = Promise.allSettled([locked, erased, earlier]);
    this.#read();
    void this.stored.then(() => {
      this.#isStarting = false;
      session.tell((host) => host.writes.waiting.resume());
    });
  }

  #lock(name: string, task: () => unknown): Promise<unknown> {
    return (
      globalThis.navigator?.locks?.request(name, { signal: this.#ended.signal }, task) ?? Promise.resolve().then(task)
    );
  }

  /** Runs a transaction after those so far. If that fails, the calls go on from memory. */
  #transact(reads: boolean, task: Parameters<typeof transact>[3], tells = true): Promise<unknown> {
    const { database, scope, channel } = this.session;
    const run = async () => {
      if (!database) throw new Error('the cache has no scope, or no IndexedDB');
      // What has been cleared stays so.
      if (this.epoch === this.session.epoch) await transact(database, scope!, reads, task);
      if (tells && channel && !this.#ended.signal.aborted) this.#channel!.postMessage(0);
    };
    return (this.stored = this.stored.then(run).catch((cause: unknown) => {
      const message = 'the outbox cannot store a call, which would not survive a reload';
      if (!reads) this.door.notifier.report(new this.door.Error('storage', message, { cause }));
    }));
  }

  #put(call: Stored, goes?: boolean): void {
    if (goes) this.calls.delete(call.key);
    else this.calls.set(call.key, call);
    void this.#transact(false, (_, put) => put(call, goes));
    this.changed();
  }

  /** Takes in what other tabs have done. */
  #read(): void {
    if (this.#isReading) return;
    this.#isReading = true;
    let found: Stored[] | undefined;
    const before = new Map(this.calls);
    const reading = this.#transact(true, (calls) => ((this.#isReading = false), (found = calls)), false);
    this.stored = reading.then(async () => {
      if (!found || this.#ended.signal.aborted) return void (this.#isReading = false);
      const stored = new Map(found.map((call) => [call.key, call]));
      for (const key of new Set([...before.keys(), ...stored.keys()])) {
        const [call, own] = [stored.get(key), this.calls.get(key)];
        // What this tab has changed since is still on its way to the disk.
        if (own !== before.get(key)) continue;
        if (call) this.calls.set(key, own && JSON.stringify(own) === JSON.stringify(call) ? own : call);
        else if (this.calls.delete(key)) this.#running.get(key)?.[0].abort();
      }
      this.changed();
      const owners = new Set(
        found.flatMap(({ owner }) => (owner && owner !== this.#owner && !this.#awaited.has(owner) ? owner : [])),
      );
      const held = owners.size ? (await navigator.locks?.query())?.held?.map(({ name }) => name) : [];
      for (const owner of owners) {
        const isOrphan = (call: Stored) => call.owner === owner;
        this.#awaited.add(owner);
        if (held?.includes(owner)) this.#lock(owner, () => this.claim(isOrphan)).catch(() => {});
        else if (held ?? this.#isStarting) await this.#claimNow(isOrphan);
      }
    });
  }

  /** Makes those of the stored calls that pass, unless another tab has been quicker. */
  claim(passes: (call: Stored) => unknown): Promise<unknown> {
    return (this.stored = this.stored.then(() => this.#claimNow(passes)));
  }

  async #claimNow(passes: (call: Stored) => unknown): Promise<void> {
    const take = (calls: Stored[]) =>
      calls.filter(passes).map((call) => ({ ...call, owner: this.#owner, error: undefined }));
    const { database, scope } = this.session;
    let taken = take([...this.calls.values()]);
    if (database && !this.#ended.signal.aborted)
      await transact(database, scope!, true, (calls, put) => (taken = take(calls)).forEach((call) => put(call))).catch(
        () => {},
      );
    if (this.#ended.signal.aborted) return;
    this.#channel?.postMessage(0);
    for (const call of taken) {
      this.calls.set(call.key, call);
      this.#make(call).catch(() => {});
    }
    this.changed();
  }

  /** Stores a new call, and makes it. */
  add(call: Stored): Promise<unknown> {
    const own = { ...call, owner: this.#owner };
    this.#put(own);
    return this.#make(own);
  }

  discard(key: string): void {
    const call = this.calls.get(key);
    this.#running.get(key)?.[0].abort();
    if (call) this.#put(call, true);
  }

  #make(call: Stored): Promise<unknown> {
    const { key, name, args, order } = call;
    const controller = new AbortController();
    const signal = Object.assign(controller.signal, {
      [INSPECT]: { order, isHeld: () => this.#isStarting } satisfies Call,
    });
    const handle = async () => {
      if (!Object.hasOwn(this.handlers, name))
        throw new this.door.Error('config', `the outbox has no handler "${name}"`);
      return await this.handlers[name]!(structuredClone(args) as never, { key, signal });
    };
    const result = handle();
    const fail = (error: unknown) => {
      const { message = String(error), code, status, body } = Object(error) as NonNullable<Stored['error']>;
      // It is for the next tab in its scope, or it has been discarded.
      if (code !== 'closed' && !signal.aborted)
        this.#put({ ...call, owner: undefined, error: { message, code, status, body } });
    };
    const settled = result.then(() => this.#put(call, true), fail).then(() => this.stored);
    this.#running.set(key, [controller, settled]);
    void settled.then(() => this.#running.get(key)?.[0] === controller && this.#running.delete(key));
    return result;
  }

  /** Its calls stay stored. Those that are being sent may still end, and only then is its lock free. */
  end(): void {
    const reason = new this.door.Error('closed', 'the scope has gone, and the call waits for it');
    for (const [controller] of this.#running.values()) controller.abort(reason);
    this.#ended.abort();
    this.#channel?.close();
    // A call that was on its way to the disk may have come after the erasure.
    if (this.epoch !== this.session.epoch && this.session.database) {
      const { database, scope } = this.session;
      const erase = () => transact(database, scope!, true, (calls, put) => calls.forEach((call) => put(call, true)));
      this.stored = this.stored.then(erase).catch(() => {});
    }
  }
}
