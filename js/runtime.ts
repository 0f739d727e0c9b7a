import { show } from './check.js';
import { Database } from './database.js';
import { PagefillError } from './error.js';
import type { Follower } from './follow.js';
import { watchPage } from './page.js';
import { Session } from './session.js';
import type { CacheEvent, CacheOptions, CollectionOptions, ListOptions, Params, Stats } from './types/index.js';
import { isLoaded, loadWasm, type WasmSource } from './wasm.js';
import type { Watch } from './watch.js';

/** A collection or a list. There is one for each name, whose options a redefinition replaces. */
export interface Definition {
  readonly collection: string;
  readonly list: string | undefined;
  options: CollectionOptions<unknown> & ListOptions<Params>;
  /** The options as the engine takes them. */
  given: object;
}

/** What `stats` in `src/bindings.rs` gives. */
type Counts = [number, number, number, number, number, number, number];

/** All that a cache keeps from one scope to the next. */
export class Runtime {
  readonly ready: Promise<void>;
  readonly database: Database;
  /** None while the cache is inactive, paused or closed. */
  session: Session | undefined;
  readonly isActive: boolean;
  /** Set once it is closed. */
  closing: Promise<void> | undefined;
  readonly definitions = new Map<string, Definition>();
  /** The definitions behind the collections and lists that the app holds. */
  readonly handles = new WeakMap<object, Definition>();
  readonly listeners = new Set<{ listener: (event: CacheEvent) => void }>();
  readonly watched = new Set<Watch>();
  /** Those of them that nothing holds any more. */
  readonly leaving = new Set<Watch>();
  private leaveTimer: typeof setTimeout | undefined;
  readonly followers = new Set<Follower>();
  private readonly sessions = new Set<Session>();
  /** The first four counts, of the scopes before this one. */
  private counts: number[] = [];
  private readonly tasks: (() => void)[] = [];
  private isNotifying = false;
  private authorizing: Promise<boolean> | undefined;
  private readonly leavePage: (() => void) | undefined;

  constructor(
    readonly options: CacheOptions,
    wasm: WasmSource,
  ) {
    this.isActive = options.active ?? ('document' in globalThis || 'WorkerGlobalScope' in globalThis);
    this.database = new Database(options.name);
    const scope = options.scope === undefined ? '' : options.scope;
    // The database opens in another process, so it is set going first.
    if (this.isActive && scope !== null && options.persist !== false && 'indexedDB' in globalThis)
      this.database.open().catch(() => {});
    this.ready = this.isActive ? loadWasm(wasm) : Promise.resolve();
    this.ready.catch(this.report);
    this.setScope(scope);
    this.leavePage = this.isActive
      ? watchPage((event) => {
          if (event === 'pause') this.sessions.forEach((session) => session.unlock());
          this.followers.forEach((follower) => follower.hear(event));
          if (this.session?.core)
            this.session.tell((core) =>
              event === 'pause' ? core.flush() : event === 'resume' ? core.resume() : core.wake(event === 'focus'),
            );
        })
      : undefined;
  }

  /** Why there is no session. */
  absence(): PagefillError {
    return this.isActive
      ? new PagefillError('closed', this.closing ? 'the cache is closed' : 'the cache is paused: its scope is null')
      : new PagefillError('config', 'the cache is inactive, as on a server; pass `active: true` to use it there');
  }

  /** Runs a job that an inactive cache has no need for. A paused one has no scope to do it in. */
  async job(command: Parameters<Session['job']>[0]): Promise<void> {
    if (this.isActive && !this.session) throw this.absence();
    await this.session?.job(command);
  }

  define(collection: string, list: string | undefined, options: Definition['options'], given: object): Definition {
    const key = JSON.stringify([collection, list]);
    const definition = Object.assign(this.definitions.get(key) ?? { collection, list }, { options, given });
    // A merge must be defined after its list, so a redefinition that brings one goes to the end.
    if (options.merge) this.definitions.delete(key);
    this.definitions.set(key, definition);
    this.session?.core?.define(collection, list, given);
    return definition;
  }

  find(collection: unknown, list?: unknown): Definition | undefined {
    return this.definitions.get(JSON.stringify([collection, list]));
  }

  setScope(scope: string | null): void {
    if (!this.isActive || this.closing || scope === (this.session?.scope ?? null)) return;
    void this.replaceSession(scope === null ? undefined : new Session(this, scope, isLoaded));
  }

  close(): Promise<void> {
    if (!this.closing) {
      let closed: (retired: Promise<void>) => void;
      this.closing = new Promise((resolve) => (closed = resolve));
      this.leavePage?.();
      closed!(this.replaceSession(undefined).then(() => this.ended()));
    }
    return this.closing;
  }

  private async replaceSession(next: Session | undefined): Promise<void> {
    const old = this.session;
    const { memoryHits, diskHits, misses, requests } = this.stats();
    this.counts = [memoryHits, diskHits, misses, requests];
    this.session = next;
    let retired: Promise<void> | undefined;
    // No subscriber may run while some views are in the old scope and some in the new.
    this.quietly(() => {
      if (next) this.sessions.add(next);
      if (isLoaded) next?.start();
      else if (next)
        this.ready.then(
          () => next.start(),
          (error: PagefillError) => next.start(error),
        );
      [...this.watched].forEach((watch) => watch.move());
      this.followers.forEach((follower) => follower.restart());
      retired = old?.retire();
    });
    await retired;
  }

  /** Has `watch` leave in the next task, unless it is held again. */
  leaveSoon(watch: Watch): void {
    this.leaving.add(watch);
    // A fake timer of a test may never fire, so another `setTimeout` means another timer.
    if (this.leaveTimer === setTimeout) return;
    this.leaveTimer = setTimeout;
    setTimeout(() => {
      this.leaveTimer = undefined;
      for (const its of this.leaving) if (this.leaving.delete(its)) its.leave();
    });
  }

  /** A session has ended. */
  ended(session?: Session): void {
    this.sessions.delete(session!);
    if (this.closing && !this.sessions.size) this.database.close();
  }

  /** A session's scope has been cleared, here or in another tab. */
  cleared(session: Session): void {
    if (session !== this.session) return;
    this.followers.forEach((follower) => follower.sleep());
    this.watched.forEach((watch) => watch.touch());
  }

  stats(): Stats {
    const { session } = this;
    const mayStore = session?.hasDisk && !session.failure && this.options.persist !== false;
    const now = (session?.core?.stats() ?? [0, 0, 0, 0, 0, 0, mayStore]) as Counts;
    const [memoryHits, diskHits, misses, requests, memoryBytes, diskBytes, hasDisk] = now.map(
      (count, index) => count + (this.counts[index] ?? 0),
    ) as Counts;
    const hits = memoryHits + diskHits;
    const hitRatio = hits && hits / (hits + misses);
    return {
      memoryHits,
      diskHits,
      misses,
      hitRatio,
      requests,
      memoryBytes,
      diskBytes,
      storage: hasDisk ? 'indexeddb' : 'memory',
    };
  }

  /** Calls `onUnauthorized`, unless that is running. Resolves to whether it went well. */
  authorize(): Promise<boolean> {
    return (this.authorizing ??= new Promise<boolean>((resolve) => {
      const timer = setTimeout(resolve, Math.min(this.options.timeout ?? 30_000, 2 ** 31 - 1), false);
      void Promise.resolve()
        .then(this.options.onUnauthorized)
        .then(
          () => resolve(true),
          () => resolve(false),
        )
        .then(() => clearTimeout(timer));
    }).finally(() => (this.authorizing = undefined)));
  }

  /** Queues a task that runs the app's code, for when the engine has returned. */
  later(task: () => void): void {
    this.tasks.push(task);
  }

  /** Runs `task`, and only after it the tasks that it queues: `atOnce`, or with the next ones. */
  quietly(task: () => void, atOnce = true): void {
    const wasNotifying = this.isNotifying;
    this.isNotifying = true;
    task();
    this.isNotifying = wasNotifying;
    if (atOnce) this.notify();
  }

  /** Runs the queued tasks, and those that they queue. */
  notify(): void {
    if (this.isNotifying) return;
    this.isNotifying = true;
    for (const task of this.tasks) this.guard(task);
    this.tasks.length = 0;
    this.isNotifying = false;
  }

  /** Runs a subscriber, whose failure must not keep the others from running. */
  guard(task: () => void): void {
    try {
      task();
    } catch (cause) {
      console.error(cause);
      this.report(new PagefillError('config', `a subscriber threw ${show(cause)}`, { cause }));
    }
  }

  emit(event: CacheEvent): void {
    for (const { listener } of [...this.listeners]) {
      try {
        listener(event);
      } catch (error) {
        console.error(error);
      }
    }
  }

  readonly report = (error: PagefillError): void => this.emit({ type: 'error', error });
}
