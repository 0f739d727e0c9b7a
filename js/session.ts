import { Core } from '../build/core.js';
import { Distrust } from './distrust.js';
import { readEarly, type Records } from './early.js';
import { type ErrorCode, PagefillError } from './error.js';
import { hasLocks, holdLock, isVisible } from './page.js';
import type { Cell, Edit, Rows } from './rows.js';
import type { Runtime } from './runtime.js';
import { type Answer, type Callable, callAnswer, fetchAnswer, locate, sendAsApp } from './transport.js';
import type { CacheEvent } from './types/index.js';
import type { Spec, Watch } from './watch.js';

const EVENT_KEYS = ['type', 'collection', 'list', 'url', 'ids', 'level', 'count'];
const CODES: ErrorCode[] = ['config', 'network', 'timeout', 'http', 'bad-response', 'storage', 'limit', 'closed'];

/**
 * One scope's engine, and its host: the second half of this class is what `src/browser/host.rs`
 * calls. Those methods never run the app's code at once, and so never come back into the engine.
 */
export class Session {
  /** The engine, from when the wasm has loaded until the session has ended. */
  core: Core | undefined;
  /** Why there will be no engine. */
  failure: PagefillError | undefined;
  /** Goes up whenever memory may have changed. */
  changes = 0;
  /** Stands for the scope's data until it is cleared. */
  epoch = {};
  readonly watches = new Map<number, Watch>();
  /** Names what the scope's tabs share. */
  readonly key: string;
  readonly hasDisk = 'indexedDB' in globalThis;
  private queue: (() => void)[] = [];
  private isScheduled = false;
  private target: Rows | undefined;
  private early: Promise<Records | undefined> | undefined;
  private readonly earlySpecs: Spec[] = [];
  private readonly channel: BroadcastChannel | undefined;
  private readonly note: Distrust | undefined;
  private readonly jobs = new Map<number, (error?: PagefillError) => void>();
  private readonly timers = new Map<number, ReturnType<typeof setTimeout>>();
  private readonly requests = new Map<number, AbortController>();
  private readonly locks = new Map<number, AbortController>();
  private readonly writes = new Set<Promise<unknown>>();

  constructor(
    private readonly runtime: Runtime,
    readonly scope: string,
    isLoaded: boolean,
  ) {
    const { name, buster = '', persist } = runtime.options;
    this.key = `pagefill:${JSON.stringify([name, scope])}`;
    if (this.hasDisk && persist !== false && !isLoaded) {
      const read = (database: IDBDatabase) => readEarly(database, scope, buster, this.earlySpecs);
      this.early = runtime.database
        .open()
        .then(read)
        .catch(() => undefined);
    }
    if (this.hasDisk && globalThis.BroadcastChannel) {
      this.channel = new BroadcastChannel(this.key);
      (this.channel as { unref?: () => void }).unref?.();
      this.channel.onmessage = ({ data }) => {
        this.early = undefined;
        this.tell((core) => core.message(String(data)));
      };
    }
    if (this.hasDisk) this.note = new Distrust(this.key);
  }

  /** Makes the engine or, with a `failure`, gives up on it. Then runs what has waited. */
  start(failure?: PagefillError): void {
    const { options, definitions, listeners } = this.runtime;
    this.failure = failure;
    if (!failure) {
      const seed = Math.floor(Math.random() * 2 ** 53);
      const core = new Core(this, options, this.scope, seed, this.hasDisk, hasLocks(), this.note?.found ?? 0);
      for (const { collection, list, given } of definitions.values()) core.define(collection, list, given);
      core.listen(listeners.size > 0);
      this.core = core;
    }
    for (const task of this.queue.splice(0)) task();
    this.dispatch();
  }

  /** Notes a view that is to be watched, so that its records can be read while the wasm loads. */
  expect(spec: Spec): void {
    if (!this.core) this.earlySpecs.push(spec);
  }

  /** Runs `command` now or, in turn, once the engine is there. What it changes is shown at once. */
  tell(command: (core: Core) => void, failed?: (error: PagefillError) => void): void {
    const { core, failure } = this;
    if (failure) return failed?.(failure);
    if (!core) return void this.queue.push(() => this.tell(command, failed));
    this.changes++;
    try {
      command(core);
    } catch (error) {
      (failed ?? this.runtime.report)(error as PagefillError);
    }
    core.publish();
    if (!this.isScheduled) {
      this.isScheduled = true;
      void Promise.resolve().then(() => this.dispatch(0));
    }
    this.runtime.notify();
  }

  /** Runs a command that starts a job, and waits for the job. */
  job(command: (core: Core) => number): Promise<void> {
    return new Promise((resolve, reject) =>
      this.tell((core) => this.jobs.set(command(core), (error) => (error ? reject(error) : resolve())), reject),
    );
  }

  /** Patches `rows` to what a view of `spec` would show from memory. */
  peek(spec: Spec, rows: Rows): void {
    this.target = rows;
    this.core!.peek(spec);
  }

  /** Keeps the engine until `write` has ended, so that its last invalidation reaches this scope. */
  outlive<T>(write: Promise<T>): Promise<T> {
    const forget = () => this.writes.delete(ended);
    const ended: Promise<unknown> = write.then(forget, forget);
    this.writes.add(ended);
    return write;
  }

  /** Releases the locks, which a frozen or hidden page must not hold. */
  unlock(): void {
    for (const lock of this.locks.values()) lock.abort();
  }

  /** Writes what is left, and ends. Resolves without waiting for the app's own writes. */
  async retire(): Promise<void> {
    const flush = () => this.job((core) => core.flush()).catch(() => {});
    this.dispatch();
    const flushed = flush();
    const ended = Promise.all([flushed, ...this.writes]).then(async () => {
      await flush();
      this.core?.free();
      this.core = undefined;
      this.failure = new PagefillError('closed', 'the cache was closed, or its scope changed');
      this.timers.forEach((timer) => clearTimeout(timer));
      this.requests.forEach((request) => request.abort());
      this.jobs.forEach((end) => end(this.failure));
      this.unlock();
      this.channel?.close();
      this.runtime.ended(this);
    });
    await (this.writes.size ? flushed : ended);
  }

  private answer(number: number, wanted: string, ask: (signal: AbortSignal) => Promise<Answer>): void {
    const controller = new AbortController();
    this.requests.set(number, controller);
    void Promise.resolve().then(async () => {
      const answer = controller.signal.aborted || (await ask(controller.signal));
      if (this.requests.delete(number)) this.tell((core) => core.reply(number, answer, wanted));
    });
  }

  // What the driver calls.

  dispatch(changes = 1): void {
    this.isScheduled = false;
    this.changes += changes;
    this.core?.dispatch();
    this.runtime.notify();
  }

  database(failed?: IDBDatabase): IDBDatabase | Promise<IDBDatabase> {
    const { database } = this.runtime;
    return this.core ? (!failed && database.current) || database.open(failed) : Promise.reject(this.failure!);
  }

  hasEarly(): boolean {
    return !!this.early;
  }

  async readEarly(keys?: string[]): Promise<unknown[] | undefined> {
    const records = keys && (await this.early);
    if (!this.early || !records || !keys.every((key) => records.has(key))) return (this.early = undefined);
    // The records serve the first pass only. After it, the engine looks at the ledger again.
    if (!this.timers.has(-1)) {
      const drop = () => ((this.early = undefined), this.tell((core) => core.resume()));
      this.timers.set(-1, setTimeout(drop));
    }
    return keys.map((key) => records.get(key));
  }

  locate = locate;
  isVisible = isVisible;

  send(number: number, request: Request, home: string, wanted: string): void {
    const send = (signal: AbortSignal) =>
      request.url.startsWith(home)
        ? sendAsApp(this.runtime.options, this.scope, request, signal)
        : fetch(new Request(request, { signal, credentials: 'omit' }));
    this.answer(number, wanted, (signal) => fetchAnswer(() => send(signal), request.url));
  }

  call(number: number, source: Callable, argument: string, params: unknown): void {
    this.answer(number, '', (signal) => callAnswer(source, argument, params, signal));
  }

  abort(number: number): void {
    const request = this.requests.get(number);
    this.requests.delete(number);
    this.runtime.later(() => request?.abort());
  }

  authorize(): void {
    void this.runtime.authorize().then((succeeded) => this.tell((core) => core.authorized(succeeded)));
  }

  timer(timer: number, delay: number): void {
    clearTimeout(this.timers.get(timer));
    this.timers.delete(timer);
    const fire = () => (this.timers.delete(timer), this.tell((core) => core.timer(timer)));
    if (delay >= 0) this.timers.set(timer, setTimeout(fire, Math.ceil(delay)));
  }

  lock(collection: number, name: string): void {
    this.locks.get(collection)?.abort();
    if (!name) return;
    const controller = new AbortController();
    this.locks.set(collection, controller);
    holdLock(this.key + name, controller.signal, (waited) => this.tell((core) => core.locked(collection, waited)));
  }

  broadcast(message: string): void {
    this.channel?.postMessage(message);
  }

  distrust(level: number): void {
    this.note?.set(level);
  }

  cleared(): void {
    this.epoch = {};
    this.runtime.later(() => this.runtime.cleared(this));
  }

  done(job: number, error?: PagefillError): void {
    this.jobs.get(job)?.(error);
    this.jobs.delete(job);
  }

  report(error: PagefillError): void {
    this.runtime.later(() => this.runtime.report(error));
  }

  event(values: unknown[]): void {
    const members = EVENT_KEYS.map((key, index) => [key, values[index]]).filter(([, value]) => value !== undefined);
    this.runtime.later(() => this.runtime.emit(Object.fromEntries(members) as CacheEvent));
  }

  error(code: number, message: string, status: number, url: string, cause: unknown): PagefillError {
    const details = { status: status || undefined, url: url || undefined, cause };
    return new PagefillError(CODES[code]!, url ? `${message.trim()} (${url.slice(0, 200)})` : message, details);
  }

  patch(view: number, length: number, flags: number, total: number, newCount: number, error?: PagefillError): void {
    if (view >= 0) this.target = this.watches.get(view)?.touch();
    this.target?.patch(length, flags, total, newCount, error);
  }

  row(
    index: number,
    position: number,
    flags: number,
    cell: Cell | string,
    edits?: Edit[],
    error?: PagefillError,
  ): void {
    this.target?.row(index, position, flags, cell, edits, error);
  }
}
