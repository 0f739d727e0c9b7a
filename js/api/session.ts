import type { Missed } from '../../build/core.js';
import type { Database } from '../base/database.js';
import { PagefillError } from '../base/error.js';
import { messageOf, messageOfWrites, MissedNote, saysCleared, withAllStale } from '../base/missed.js';
import type { Scope, Shared, Viewer } from '../base/scope.js';
import type { Write } from '../base/spec.js';
import { sendAsApp } from '../base/transport.js';
import { type ClientChunk, HeadStart } from '../head-start/index.js';
import type { Host } from '../host/index.js';
import { chunk, type Loader } from './loader.js';
import type { Terms } from './terms.js';

/** The longest that a `clear()` waits for the engine to load. */
const ENGINE_DEADLINE = 2000;
/** The longest that a write with no engine waits for the disk. */
const DISK_DEADLINE = 1800;
/** The most commands that are kept for an engine that has failed to load. */
const MAX_QUEUE = 1000;

/** What a session asks of the state behind a view. */
export interface Watched extends Viewer {
  /** Shows an error of the engine's or, with none, that the head start's rows may be out of date. */
  markStale(error?: PagefillError): void;
}

/** A cache's time in one scope. Until the engine runs, commands wait here in a queue. */
export class Session implements Scope {
  /** The engine, from when it has loaded until the session has ended. */
  host: Host | undefined;
  /** Why there is no engine, and none is on its way. */
  failure: PagefillError | undefined;
  readonly headStart: HeadStart | undefined;
  /** Whether anything has been changed or invalidated, here or in another tab. */
  hasChanged = false;
  epoch = {};
  /** The number of its term, or 0 while the disk has not given it one. */
  term = 0;
  isTermKnown: Promise<unknown> | undefined;
  isSuperseded = false;
  readonly key: string;
  readonly database: Database | undefined;
  readonly channel: BroadcastChannel | undefined;
  readonly note: MissedNote | undefined;
  readonly watched = new Set<Watched>();
  /** For each item, a promise that the backend has answered all its writes so far. */
  readonly answers = new Map<string, Promise<unknown>>();
  /** What rejects each write that has not begun. */
  readonly unsent = new Set<(error: PagefillError) => void>();
  readonly earlyWrites = new Set<Write>();
  readonly writesKey: string;
  /** The writes under way that the note under that key has. */
  readonly #noted = new Set<Write>();
  /** The queue outlasts a failure to load, so that an engine that comes later still misses nothing. */
  readonly #queue: ((host: Host) => void)[] = [];
  /** What rejects the promises that wait for an engine. */
  readonly #waiting = new Set<(error: PagefillError) => void>();

  constructor(
    readonly shared: Shared & {
      session: Session | undefined;
      terms: Terms | undefined;
      loader: Loader;
      onScope: Set<() => void>;
      loadClient: () => Promise<ClientChunk> | ClientChunk;
    },
    readonly scope: string | undefined,
  ) {
    this.key = `pagefill:${JSON.stringify([shared.options.name, scope])}`;
    this.writesKey = `${this.key} ${Math.random()}`;
    this.database = scope === undefined ? undefined : shared.database;
    this.note = this.database && new MissedNote(this.key);
    if (shared.database && globalThis.BroadcastChannel) {
      this.channel = new BroadcastChannel(this.key);
      this.channel.onmessage = ({ data }: MessageEvent<string>) =>
        shared.notifier.quietly(() => {
          this.noteChange();
          if (!this.host && saysCleared(data)) this.clearedElsewhere();
          this.tell((host) => host.core.message(data));
        });
    }
    if (!chunk && this.note?.read() !== 'clear')
      this.headStart = new HeadStart(this, shared.loadClient(), (request) =>
        this.tell((host) => host.keepPage(request)),
      );
  }

  /** Makes the engine, which takes over from the head start and runs what has waited. */
  start(): void {
    if (this.host || !chunk) return;
    this.failure = undefined;
    (this.host = new chunk.Host(this)).start(this.headStart?.stop(), this.#queue.splice(0));
    this.earlyWrites.clear();
  }

  fail(failure: PagefillError): void {
    this.host = undefined;
    this.failure = failure;
    this.#waiting.forEach((reject) => reject(failure));
    this.watched.forEach((watch) => watch.markStale(failure));
  }

  /** Runs `command` now or, in turn, once the engine is there. What it changes is shown at once. */
  tell(command: (host: Host) => void): void {
    if (this.host) this.host.run(command);
    else if (this.#queue.push(command) > MAX_QUEUE && this.failure) {
      // An engine starts with nothing in memory, so it needs only the views, and to trust no earlier copy.
      this.headStart?.abort();
      this.earlyWrites.forEach((write) => write.outcome && this.earlyWrites.delete(write));
      this.#queue.splice(0, Infinity, (host) => host.resume(this.watched));
    }
  }

  /** The same for a command with a result. It rejects if the engine fails first, and does not hurry it. */
  ask<T>(command: (host: Host) => T | Promise<T>): Promise<T> {
    let fail: (error: PagefillError) => void;
    return new Promise<T>((resolve, reject) => {
      this.#waiting.add((fail = reject));
      if (this.failure) reject(this.failure);
      this.tell((host) => void (async () => command(host))().then(resolve, reject));
    }).finally(() => this.#waiting.delete(fail));
  }

  /** Runs a command that changes what is cached. If there is no engine for it, the disk has missed that. */
  async change(command: (host: Host) => Promise<void>): Promise<void> {
    this.noteChange();
    try {
      await this.ask(command);
    } catch (error) {
      if (this.failure?.code === 'wasm') this.miss('invalidation');
      throw error;
    }
  }

  /**
   * Takes the start or the end of a write. With no engine its start waits for nothing: the other tabs
   * are told, and a note in localStorage tells the next start, should this tab die. A browser may save
   * that late, so its end waits for the disk.
   */
  async write(write: Write, command: (host: Host) => Promise<void>): Promise<void> {
    if (this.host && write.isLast) this.#noteWrite(write);
    if (this.host)
      return this.change(command).catch((error: PagefillError) => (this.failure ? undefined : Promise.reject(error)));
    this.earlyWrites.add(write);
    this.tell((host) => void command(host).catch(() => {}));
    this.#noteWrite(write);
    const show = () => this.shared.notifier.quietly(() => this.#markAllStale());
    show();
    if (!this.headStart?.client) this.headStart?.loading.then(show, show);
    if (write.outcome && this.database && (this.term || this.shared.options.persist !== false))
      await new Promise((resolve) => {
        setTimeout(resolve, DISK_DEADLINE);
        this.database!.update(JSON.stringify(this.scope), withAllStale).then(resolve, resolve);
      });
  }

  /** Tells the other tabs and the next start of the start or the end of a write, with no wait. */
  #noteWrite(write: Write): void {
    this.#noted[write.outcome ? 'delete' : 'add'](write);
    this.channel?.postMessage(messageOfWrites([write]));
    try {
      if (this.database) localStorage.setItem(this.writesKey, messageOfWrites([...this.#noted]));
    } catch {
      this.note!.set('invalidation');
    }
  }

  #markAllStale(): void {
    this.hasChanged = true;
    this.headStart?.forgetPages();
    if (this.host) this.host.holdover.end();
    else this.watched.forEach((watch) => watch.markStale());
  }

  /** The head start cannot follow a change, so the engine is needed now. */
  noteChange(): void {
    this.#markAllStale();
    this.shared.loader.now();
  }

  /** Erases the scope. With no engine yet, the other tabs and the next start are told at once. */
  async clear(): Promise<void> {
    let clearing!: Promise<void>;
    this.shared.notifier.quietly(() => {
      this.#cleared();
      this.shared.terms?.take('clear', this);
      if (!this.host) this.miss('clear');
      clearing = this.change((host) => host.clear());
    });
    await new Promise((resolve, reject) => {
      const late = () =>
        this.host ?? reject(new PagefillError('wasm', 'the engine has not loaded, so the disk is erased later'));
      const timer = this.host ? undefined : setTimeout(late, ENGINE_DEADLINE);
      void clearing.then(resolve, reject).finally(() => clearTimeout(timer));
    });
  }

  /** The number of its term, once the steps so far are stored. If its opening has failed, that is tried again. */
  async awaitTerm(): Promise<number> {
    await this.isTermKnown;
    if (!this.term && !this.isSuperseded && this.shared.session === this)
      this.shared.terms!.take('open', this, undefined, true);
    await this.isTermKnown;
    return this.term;
  }

  checkTerm(): void {
    this.shared.terms?.check();
  }

  /** Another tab has cleared or left the scope, or opened another. */
  supersede(): void {
    if (this.isSuperseded || this.scope === undefined) return;
    this.isSuperseded = true;
    this.host?.supersede();
    this.tellScope();
    this.shared.notifier.emit({ type: 'scope' });
  }

  miss(missed: Missed): void {
    this.note?.set(missed);
    this.channel?.postMessage(messageOf(missed));
  }

  clearedElsewhere(): void {
    const error = new PagefillError('closed', 'another tab has cleared the cache');
    this.#cleared();
    this.watched.forEach((watch) => watch.markStale(error));
  }

  /** A write that has not begun must not go out as the next user's. */
  cancelWrites(): void {
    const message = 'the cache was cleared or closed, or its scope changed, before the write was sent';
    this.unsent.forEach((reject) => reject(new PagefillError('closed', message)));
  }

  tellScope(): void {
    this.shared.onScope.forEach((listener) => listener());
  }

  #cleared(): void {
    this.epoch = {};
    this.earlyWrites.clear();
    this.cancelWrites();
    this.tellScope();
    this.headStart?.abort();
    this.watched.forEach((watch) => watch.touch());
  }

  readonly send = (request: Request) => sendAsApp(this.shared.options, this.scope ?? '', request);
}
