// What the API and the engine's host know of each other. The engine's chunk imports no code that
// has state or identity, such as `PagefillError`, so that it can be one file of its own.

import type { Counts, Missed } from '../../build/core.js';
import type { CacheEvent, CacheOptions, FollowOptions, ListOptions, Params, Snapshot } from '../types/index.js';
import type { Catalog } from './catalog.js';
import type { Database } from './database.js';
import type { PagefillError } from './error.js';
import type { MissedNote } from './missed.js';
import type { Rows } from './rows.js';
import type { Query, Spec, Write } from './spec.js';

/** Runs the app's subscribers and listeners, but never while the engine is running. */
export interface Notifying {
  readonly listeners: ReadonlySet<unknown>;
  later(task: () => void): void;

  quietly(task: () => void, atOnce?: boolean): void;
  notify(): void;
  emit(event: CacheEvent): void;
  /** `isShown` says that a view or a caller has the error too. */
  readonly report: (error: PagefillError, isShown?: boolean) => void;
}

/** What a cache keeps from one scope to the next. */
export interface Shared {
  readonly options: CacheOptions;
  /** None where there is no IndexedDB. */
  readonly database: Database | undefined;
  readonly catalog: Catalog;
  readonly session: Scope | undefined;
  readonly notifier: Notifying;
  /** The calls of `follow` that have not been stopped. */
  readonly streams: ReadonlySet<FollowOptions>;
  /** The counts of the scopes that it has left. */
  counts: Counts | undefined;
  readonly Error: typeof PagefillError;
  readonly makeQuery: (options: ListOptions<Params>, params: unknown, isPartial: boolean) => Query;
  readonly copyJson: (value: unknown, where: string) => unknown;
}

/** A cache's time in one scope. */
export interface Scope {
  readonly shared: Shared;
  /** None where the app has not said whose data it is. */
  readonly scope: string | undefined;
  /** None without a scope, or without IndexedDB. */
  readonly database: Database | undefined;
  /** Names what the scope's tabs share. */
  readonly key: string;
  readonly note: MissedNote | undefined;
  readonly channel: BroadcastChannel | undefined;
  /** The key in localStorage of its note of the writes that no engine has seen. */
  readonly writesKey: string;
  /** The writes that have gone out with no engine. */
  readonly earlyWrites: ReadonlySet<Write>;
  /** What rejects each write that has not begun, or that waits. */
  readonly unsent: Set<(error: PagefillError) => void>;
  /** Stands for the scope's data until it is cleared. */
  readonly epoch: object;
  /** Whether another tab has cleared or left the scope, or opened another, so that it may not store. */
  readonly isSuperseded: boolean;
  /** Resolves to the number under which it stores. */
  awaitTerm(): Promise<number>;
  /** Finds out whether it has been superseded unnoticed. */
  checkTerm(): void;
  /** Sends a request with the cache's headers, and through its `fetch`. */
  readonly send: (request: Request) => Promise<Response>;
  /** Tells the next start and the other tabs of something that no engine has taken. */
  miss(missed: Missed): void;
  /** Another tab has cleared the scope. */
  clearedElsewhere(): void;
  /** There is no engine any more. */
  fail(error: PagefillError): void;
}

/** The state behind a view. */
export interface Viewer {
  spec: Spec;
  /** Gives the engine's rows, which are about to change. */
  rowsToPatch(): Rows;
  /** Has the subscribers told, once the engine has returned. */
  touch(): void;
  /** Its `initialData` with the range that this belongs to, the first time that it is asked for. */
  takeSeed(): object | undefined;
  current(): Snapshot<unknown>;
  hold(): void;
  release(): void;
  settle(): Promise<Snapshot<unknown>>;
}
