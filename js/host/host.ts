// Runs the engine of one scope.

import { Core, type Counts } from '../../build/core.js';
import type { PagefillError } from '../base/error.js';
import type { Cell } from '../base/rows.js';
import type { Scope, Shared, Viewer } from '../base/scope.js';
import type { Definition, EarlyRequest } from '../base/spec.js';
import type { FollowOptions, Stats } from '../types/index.js';
import { answerOf } from './answer.js';
import { Holdover } from './holdover.js';
import { prepareChanges } from './changes.js';
import { Effects, MAX_EARLY_AGE } from './effects.js';
import { Follower } from './follower.js';
import { hasLocks } from './locks.js';
import { markDatabase, takeNotes } from './notes.js';
import { forEngine, inOrder, listForEngine, sinceOf } from './options.js';
import { predict } from './optimistic.js';
import { type PageEvent, watchPage } from './page.js';
import type { Runner } from './runner.js';
import { Views } from './views.js';
import { Writes } from './writes.js';

/** After this many commands in one tick, subscribers hear of the rest together, at its end. */
const BURST = 16;

/** What the head start has done. */
interface Handover {
  readonly requests: EarlyRequest[];
  /** The items that it has shown, by their JSON. */
  readonly cells: Map<string, Cell>;
  /** Whether it has seen that nothing is stored for the scope. */
  readonly isDiskEmpty: boolean;
}

const hosts = new Set<Host>();
let panic: string | undefined;

/** A bug has broken the module, and with it every engine. */
export function panicked(message: string): void {
  panic = message;
  // The module is still on the stack.
  queueMicrotask(() => hosts.forEach((host) => host.crash()));
}

export class Host implements Runner {
  private engine!: Core;
  private isInEngine = false;
  changes = 0;
  readonly shared: Shared;
  readonly views = new Views(
    this,
    () => this.follow(true),
    (collection, id): boolean => this.writes.waiting.holds(collection, id),
  );
  readonly writes = new Writes(this, (collection) => this.views.remark(collection));
  readonly holdover: Holdover = new Holdover(this);
  private readonly effects = new Effects(this, () => (this.follow(false), this.scope.clearedElsewhere()));
  private readonly followers = new Map<FollowOptions, Follower>();
  /** After `clear()`, streams must not fill the cache again until something is watched anew. */
  private isFollowing = false;
  private state: 'running' | 'retiring' | 'ended' = 'running';
  /** How many commands have run since the last dispatch. */
  private commands = 0;
  private authorizing: Promise<boolean> | undefined;
  private readonly leavePage = watchPage((event) => this.hear(event));

  constructor(readonly scope: Scope) {
    this.shared = scope.shared;
    (scope.channel as { unref?: () => void } | undefined)?.unref?.();
    hosts.add(this);
  }

  get core(): Core {
    if (this.isInEngine) throw new this.shared.Error('config', '`where.test` must not use the cache');
    return this.engine;
  }

  fromEngine<T>(task: () => T): T {
    this.isInEngine = true;
    try {
      return task();
    } finally {
      this.isInEngine = false;
    }
  }

  /** Makes the engine. It takes over the head start's requests, and runs the commands that have waited. */
  start(handover: Handover | undefined, commands: ((host: Host) => void)[]): void {
    if (panic) return this.crash();
    const { options, catalog, notifier } = this.shared;
    const surroundings = {
      seed: Math.floor(Math.random() * 2 ** 53),
      hasDisk: !!this.scope.database,
      hasLocks: hasLocks(),
      canAuthorize: !!options.onUnauthorized,
      missed: this.scope.note?.claim() ?? 'nothing',
      isDiskEmpty: handover?.isDiskEmpty ?? false,
    };
    this.engine = new Core(this.effects, this.views, forEngine(options), this.scope.scope ?? '', surroundings);
    this.views.shown = handover?.cells;
    if (this.scope.isSuperseded) this.core.supersede();
    for (const definition of inOrder(catalog.definitions.values())) this.define(definition);
    this.listen();
    markDatabase(this.scope);
    notifier.quietly(() => {
      const replies = handover?.requests.flatMap((request) => this.takeOver(request)) ?? [];
      const notes = takeNotes(this.scope, (message) => this.core.message(message));
      this.follow(true);
      // The answers that have come are for the views among the commands, so they go last.
      [...commands, ...replies].forEach((command) => this.run(command));
      void this.holdover.start(this.views, this.writes);
      if (notes) void this.job(this.core.catchUp()).then(notes, () => {});
      this.dispatch();
    });
  }

  /** Takes over a request for items. Gives the command that delivers its answer, if that has come. */
  private takeOver({ batch, controller, url, sentAt, outcome, ended }: EarlyRequest) {
    if (!batch) return [];
    const number = Date.now() - sentAt < MAX_EARLY_AGE ? this.core.takeOver(batch) : undefined;
    if (number === undefined) controller.abort();
    else if (outcome) return () => this.core.reply(number, answerOf(outcome, url));
    else
      this.effects.expect(
        number,
        controller,
        ended.then((outcome) => answerOf(outcome, url)),
      );
    return [];
  }

  /** Keeps a request for a page, for when the engine wants to send the same. It is as fresh as now. */
  keepPage(request: EarlyRequest): void {
    this.effects.early.push([request, this.core.tick()]);
  }

  run(command: (host: this) => void): void {
    this.changes++;
    if (!this.commands++) void Promise.resolve().then(() => this.commands && this.dispatch(0));
    this.enter(() => (command(this), this.commands <= BURST && this.core.publish()));
  }

  publish(): void {
    if (this.commands > BURST && this.state !== 'ended' && !panic) this.core.publish();
  }

  /** Goes on from commands that were not kept. */
  resume(watched: Iterable<Viewer>): void {
    this.core.apply([{ op: 'invalidate-everything' }], true);
    for (const viewer of watched) this.views.watch(viewer);
  }

  dispatch(changes = 1): void {
    this.commands = 0;
    this.changes += changes;
    this.enter(() => this.core.dispatch());
  }

  /** Calls into the engine, and then tells the app. */
  private enter(task: () => void): void {
    if (this.state === 'ended' || panic) return;
    const [{ core }, { notifier }] = [this, this.shared];
    try {
      task();
      for (const { unpredicted } = this.effects; unpredicted.length; core.dispatch())
        for (const item of unpredicted.splice(0)) predict(core, this.shared, item);
    } catch (error) {
      // After a panic, what the module throws says nothing more.
      if (!panic) notifier.report(error as PagefillError);
    }
    notifier.notify();
  }

  job(number: number): Promise<void> {
    return new Promise((resolve, reject) =>
      this.effects.jobs.set(number, (error) => (error ? reject(error) : resolve())),
    );
  }

  define(definition: Definition): void {
    const { collection, list, engineOptions } = definition;
    if (list === undefined) this.core.defineCollection(collection, forEngine(engineOptions));
    else this.core.defineList(collection, list, listForEngine(definition, this.shared));
    const { since, paging } = engineOptions;
    if (since) this.core.defineList(collection, sinceOf(list!), { pages: since, paging } as object);
  }

  /** Tells the engine whether anybody wants its events. */
  listen(): void {
    this.core.listen(this.shared.notifier.listeners.size > 0);
  }

  /** Applies the changes of `cache.apply`, where one that is malformed is only reported. */
  apply(changes: unknown[]): Promise<void> {
    return this.job(this.core.apply(prepareChanges(changes, this.shared), false));
  }

  /** Applies changes that the API has made up. */
  change(changes: object[]): Promise<void> {
    return this.job(this.core.apply(changes, true));
  }

  /** Resolves, once the views of a collection have settled, to the first of their errors. */
  async settleAll(collection: string): Promise<PagefillError | undefined> {
    const snapshots = await Promise.all(this.views.of(collection).map((viewer) => viewer.settle()));
    return snapshots.find(({ error }) => error)?.error;
  }

  flush(): Promise<void> {
    return this.job(this.core.flush());
  }

  clear(): Promise<void> {
    this.follow(false);
    return this.job(this.core.clear());
  }

  /** Gives up all that it does for the scope's other tabs. */
  supersede(): void {
    this.follow(false);
    this.effects.releaseLocks();
    this.run(({ core }) => (core.supersede(), this.writes.waiting.resume()));
  }

  /** Starts or stops following the cache's streams. With no argument, it only takes in which they are. */
  follow(isFollowing?: boolean): void {
    if (isFollowing === this.isFollowing) return;
    this.isFollowing = (isFollowing ?? this.isFollowing) && this.state === 'running' && !this.scope.isSuperseded;
    const streams = this.isFollowing ? this.shared.streams : new Set<FollowOptions>();
    for (const [stream, follower] of this.followers) {
      if (!streams.has(stream) && this.followers.delete(stream)) follower.stop();
    }
    for (const stream of streams)
      if (!this.followers.has(stream)) this.followers.set(stream, new Follower(this, stream));
  }

  private hear(event: PageEvent): void {
    if (event === 'pause') this.effects.releaseLocks();
    this.followers.forEach((follower) => follower.hear(event));
    if (event === 'hide') return;
    if (event === 'online') this.run(() => this.writes.waiting.resume());
    if (event === 'resume') this.scope.checkTerm();
    this.run(({ core }) => (event === 'pause' ? core.flush() : event === 'resume' ? core.resume() : core.wake(event)));
  }

  /** The counts, those of earlier scopes included, and their hit ratio. */
  private counts({ memoryHits, diskHits, misses, requests }: Counts): Counts & Pick<Stats, 'hitRatio'> {
    const counts = { memoryHits, diskHits, misses, requests };
    for (const key of Object.keys(counts) as (keyof Counts)[]) counts[key] += this.shared.counts?.[key] ?? 0;
    const hits = counts.memoryHits + counts.diskHits;
    return { ...counts, hitRatio: hits && hits / (hits + counts.misses) };
  }

  stats(): Stats {
    const { counts, memoryBytes, diskBytes, hasDisk } = this.core.stats();
    return { ...this.counts(counts), memoryBytes, diskBytes, storage: hasDisk ? 'indexeddb' : 'memory' };
  }

  authorize(): Promise<boolean> {
    const { timeout = 30_000, onUnauthorized } = this.shared.options;
    return (this.authorizing ??= new Promise<boolean>((resolve) => {
      const timer = setTimeout(resolve, Math.min(timeout, 2 ** 31 - 1), false);
      void Promise.resolve()
        .then(onUnauthorized)
        .then(
          () => resolve(true),
          () => resolve(false),
        )
        .then(() => clearTimeout(timer));
    }).finally(() => (this.authorizing = undefined)));
  }

  /**
   * Writes what is left, and resolves. The engine stays until the app's writes have ended, so that
   * their last invalidations reach this scope, and only then is `ended` called.
   */
  async retire(ended: () => void): Promise<void> {
    this.follow(false);
    this.state = 'retiring';
    this.shared.counts = this.counts(this.core.stats().counts);
    const writing = this.writes.idle();
    this.core.dispatch();
    const flushed = this.flush();
    const end = Promise.all([flushed, writing]).then(async () => {
      await new Promise((resolve) => this.run(() => resolve(this.flush())));
      this.end(new this.shared.Error('closed', 'the cache was closed, or its scope changed'));
      this.core.free();
      ended();
    });
    end.catch(ended);
    await (writing ? flushed : end);
  }

  crash(): void {
    const error = new this.shared.Error('wasm', `the engine has crashed, which is a bug in pagefill: ${panic}`);
    this.shared.notifier.quietly(() => this.end(error));
    this.shared.notifier.report(error);
  }

  private end(error: PagefillError): void {
    this.follow(false);
    this.state = 'ended';
    hosts.delete(this);
    this.leavePage();
    this.effects.end(error);
    this.scope.fail(error);
  }
}
