import type { Counts } from '../../build/core.js';
import { Catalog } from '../base/catalog.js';
import { Database } from '../base/database.js';
import { PagefillError } from '../base/error.js';
import type { Shared } from '../base/scope.js';
import type { Definition } from '../base/spec.js';
import type { ClientChunk } from '../head-start/index.js';
import type { Host } from '../host/index.js';
import type { CacheOptions, FollowOptions } from '../types/index.js';
import { copyJson } from './check.js';
import { chunk, type EngineChunk, Loader } from './loader.js';
import { Notifier } from './notifier.js';
import { makeQuery } from './query.js';
import { Session } from './session.js';
import { Terms } from './terms.js';

/** What the runtime asks of the state behind a view. */
export interface Watched {
  /** The cache has gone into another scope, or into none. */
  move(): void;
  leave(): void;
}

/** What the views of a collection have in common. */
export interface Owner {
  runtime: Runtime;
  definition: Definition;
  /** The relations of `include`. */
  includes: { name: string; from: Owner; by?: string; many?: boolean }[];
}

/** Whether this is a browser's window or worker. Servers have many of their globals, and serve many users. */
const isBrowser = () => 'document' in globalThis || ('importScripts' in globalThis && 'indexedDB' in globalThis);

/** Says where a definition's data is from, as far as templates do. */
function templatesOf(definition: Definition | undefined): string | undefined {
  const { items, ids, pages } = definition?.engineOptions ?? {};
  const { url, body, headers } = Object(items ?? ids ?? pages) as Record<string, unknown>;
  return typeof url === 'string' ? JSON.stringify([url, body, headers]) : undefined;
}

/** All that a cache keeps from one scope to the next. */
export class Runtime implements Shared {
  readonly catalog = new Catalog();
  readonly notifier = new Notifier();
  readonly streams = new Set<FollowOptions>();
  readonly onWrite = new Set<(collection: string) => void>();
  readonly onScope = new Set<() => void>();
  readonly Error = PagefillError;
  readonly makeQuery = makeQuery;
  readonly copyJson = copyJson;
  readonly database: Database | undefined;
  readonly terms: Terms | undefined;
  /** An inactive cache has none, and no session to need one. */
  readonly loader!: Loader;
  counts: Counts | undefined;
  /** None while the cache is inactive, paused or closed. */
  session: Session | undefined;
  readonly isActive: boolean;
  /** Set once it is closed. */
  closing: Promise<void> | undefined;
  readonly watched = new Set<Watched>();
  /** Those of them that nothing holds any more. */
  readonly leaving = new Set<Watched>();
  /** The present session, and those that have yet to end. */
  readonly #sessions = new Set<Session>();
  #hasReported = false;
  #leftAt = 0;
  /** The scope that it was in last, or null before the first. */
  #lastScope: string | undefined | null = null;

  constructor(
    readonly options: CacheOptions,
    load: () => Promise<EngineChunk> | EngineChunk,
    readonly loadClient: () => Promise<ClientChunk> | ClientChunk,
  ) {
    this.isActive = options.active ?? isBrowser();
    if (!this.isActive) return;
    if ('indexedDB' in globalThis)
      this.database = new Database(
        options.name,
        () => (this.loader.now(), this.loader.ready.then(() => chunk!.migrate)),
      );
    this.terms = this.database && new Terms(this, this.database);
    const { scope, persist } = options;
    if (persist !== false && scope === undefined)
      console.warn(
        `pagefill: "${options.name}" has no \`scope\`, so it stores nothing. Give a user's ID, or 'public'.`,
      );
    // The database opens in another process, so it is set going first.
    if (persist !== false && scope != null) this.database?.open().catch(() => {});
    this.loader = new Loader(load, options, (error) => {
      globalThis[error ? 'addEventListener' : 'removeEventListener']?.('online', this.retry);
      this.notifier.quietly(() => this.#sessions.forEach((session) => (error ? session.fail(error) : session.start())));
      if (error && !this.#hasReported) this.notifier.report(error, this.watched.size > 0);
      this.#hasReported = !!error;
    });
    this.setScope(scope);
  }

  /** If the engine has failed to load, tries again. */
  readonly retry = (): void => {
    if (this.loader?.retry()) this.#sessions.forEach((session) => (session.failure = undefined));
  };

  /** The session, for something that needs one. */
  need(): Session {
    if (this.session) return this.session;
    throw this.absence();
  }

  /** Why there is no session. */
  absence(): PagefillError {
    return this.isActive
      ? new PagefillError('closed', this.closing ? 'the cache is closed' : 'the cache is paused: its scope is null')
      : new PagefillError('config', 'the cache is inactive, as on a server: see `active`');
  }

  /** Runs a change, which an inactive cache has no need for. */
  async change(command: (host: Host) => Promise<void>): Promise<void> {
    if (this.isActive) await this.need().change(command);
  }

  define(wanted: Definition): Definition {
    const { collection, list } = wanted;
    const [before, after] = [this.catalog.find(collection, list), wanted].map(templatesOf);
    this.session?.host?.define(wanted);
    const definition = this.catalog.define(wanted);
    if (before && after && before !== after) {
      this.session?.headStart?.abort();
      this.session?.change((host) => host.change([{ op: 'drop', collection, list }])).catch(() => {});
    }
    return definition;
  }

  setScope(scope: string | undefined | null): void {
    if (!this.isActive || this.closing) return;
    const old = this.session;
    const isSame = scope === (old ? old.scope : null);
    const next = scope === null ? undefined : isSame && !old!.isSuperseded ? old : new Session(this, scope);
    // The steps go first, since subscribers may take others. What the old scope has fetched is still to be stored.
    let retired: (flushed?: Promise<void>) => void = () => {};
    if (old && !isSame) this.terms?.take('leave', old, old.host && new Promise((resolve) => (retired = resolve)));
    if (next) this.terms?.take('open', next);
    if (next !== old) retired(this.#replaceSession(next));
    else next?.tellScope();
  }

  restart(term: number): void {
    void this.#replaceSession(Object.assign(new Session(this, this.session!.scope), { term }));
  }

  /** Erases the scope or, while the cache is paused, the one that it was in last. */
  async clear(): Promise<void> {
    const scope = this.#lastScope;
    if (this.closing || scope === null) throw this.absence();
    const erase = (scope: string | undefined) => {
      const session = new Session(this, scope);
      this.#begin(session);
      return session.clear().finally(() => this.#retire(session));
    };
    // A logout must not leave behind what is stored under the empty scope.
    await Promise.all([this.session?.clear() ?? erase(scope), scope === undefined && this.database && erase('')]);
  }

  close(): Promise<void> {
    if (this.closing) return this.closing;
    let closed: (retired: Promise<void>) => void;
    this.closing = new Promise((resolve) => (closed = resolve));
    this.loader?.now();
    closed!(this.#replaceSession(undefined));
    return this.closing;
  }

  #begin(session: Session): void {
    this.#sessions.add(session);
    session.start();
    this.retry();
  }

  /** Resolves once the session has written what is left. It does not wait for the app's own writes. */
  async #retire(session: Session | undefined): Promise<void> {
    const end = () => {
      session?.channel?.close();
      this.#sessions.delete(session!);
      if (this.closing && !this.#sessions.size) void this.terms?.close().then(() => this.database!.close());
    };
    session?.headStart?.abort();
    await (session?.ask((host) => host.retire(end)).catch(end) ?? end());
  }

  async #replaceSession(next: Session | undefined): Promise<void> {
    const old = this.session;
    let retired: Promise<void> | undefined;
    this.session = next;
    if (next) this.#lastScope = next.scope;
    old?.cancelWrites();
    // No subscriber may run while some views are in the old scope and some in the new.
    this.notifier.quietly(() => {
      if (next) this.#begin(next);
      [...this.watched].forEach((watch) => watch.move());
      retired = this.#retire(old);
    });
    (next ?? old)?.tellScope();
    await retired;
  }

  /** Has `watch` leave in the next task, unless it is held again. */
  leaveSoon(watch: Watched): void {
    const { leaving } = this;
    // A timer costs as much as a view, so those of one moment share one.
    if (!leaving.size || this.#leftAt !== Date.now())
      setTimeout(() => leaving.forEach((watch) => leaving.delete(watch) && watch.leave()));
    leaving.add(watch);
    this.#leftAt = Date.now();
  }
}
