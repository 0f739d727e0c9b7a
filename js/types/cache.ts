import type { PagefillError } from '../base/error.js';
import type { Collection, CollectionOptions } from './collection.js';
import type { Freshness } from './freshness.js';
import type { Entry, Id } from './sources.js';

/** Request headers. One whose value is `undefined` or `null` is left out. */
export type HeaderValues = Headers | Record<string, string | null | undefined>;

/** The options of a cache. */
export interface CacheOptions extends Freshness {
  /** Names the stored data. */
  name: string;
  /** Whose data this is: a user's ID, or `'public'`. With none, nothing is stored. `null` pauses the cache. */
  scope?: string | null | undefined;
  /** Data stored under another value is not read. Change it when the items' shape changes. */
  buster?: string;
  /** An inactive cache holds nothing. By default, it is active in a browser's window or worker. */
  active?: boolean;
  /** For HTTP sources. A function is called for each attempt. Never stored. */
  headers?: HeaderValues | ((context: { scope: string }) => PromiseLike<HeaderValues> | HeaderValues);
  /** For HTTP sources, as in `fetch`. */
  credentials?: 'omit' | 'same-origin' | 'include';
  /** Sends the requests of HTTP sources, in place of the global `fetch`. */
  fetch?: (request: Request) => Promise<Response>;
  /** Called once for all requests that get a 401. Each is then retried once. */
  onUnauthorized?: () => unknown;
  /** Whether focus refreshes the stale data that is watched. It does by default. */
  refetchOnFocus?: boolean;
  /** Whether going online refreshes the stale data that is watched. It does by default. */
  refetchOnReconnect?: boolean;
  /** How often to retry after a network error, a timeout, 408, 429 or 5xx: 3 by default. */
  retry?: number;
  /** How long one attempt may take: 30 seconds by default. */
  timeout?: number;
  /** In bytes of JSON: 16 MiB by default. What is watched stays in memory. */
  maxMemoryBytes?: number;
  /** In bytes of JSON, for all scopes of this `name`: 128 MiB by default. */
  maxDiskBytes?: number;
  /** The module, served by the app. `pagefill/slim` needs it. */
  wasm?: string | URL | ArrayBuffer | ArrayBufferView | WebAssembly.Module;
}

/** Counts since the cache was created. Each item that a view or read needs counts once. */
export interface Stats {
  memoryHits: number;
  diskHits: number;
  misses: number;
  /** Hits among all, from 0 to 1. */
  hitRatio: number;
  /** Requests sent, retries included. */
  requests: number;
  memoryBytes: number;
  diskBytes: number;
  /** `'memory'` where IndexedDB is absent, unused or failing. */
  storage: 'indexeddb' | 'memory';
}

/** What `onEvent` hears of. A request has `ids` if it is for items, and else a `list`. */
export type CacheEvent =
  | { type: 'request'; collection: string; list?: string; url?: string; ids?: string[] }
  | { type: 'hit'; collection: string; level: 'memory' | 'disk'; count: number }
  | { type: 'eviction'; level: 'memory' | 'disk'; count: number }
  | { type: 'scope' }
  | { type: 'error'; error: PagefillError };

/** One line of a backend's log. */
export type Change =
  | { op: 'put'; collection: string; item: unknown }
  | { op: 'patch'; collection: string; id: Id; fields: object }
  | { op: 'invalidate' | 'delete'; collection: string; id: Id; version?: string | number }
  | { op: 'list-add'; collection: string; list: string; params?: object; entry: Entry; reveal?: boolean }
  | { op: 'list-delete'; collection: string; list: string; params?: object; id: Id }
  | { op: 'list-invalidate'; collection: string; list?: string; params?: object }
  | { op: 'reset'; collection?: string };

/** How a change stream stands. It is `connecting` again after it has broken off. */
export type StreamStatus = 'connecting' | 'open' | 'closed';

/** The options of `follow`. */
export interface FollowOptions {
  /** The URL of the server-sent events. */
  url: string;
  /** Hears each change of the stream's status, whichever tab has the connection. */
  onStatus?: ((status: StreamStatus) => void) | undefined;
}

/** A cache: memory over IndexedDB. */
export interface Cache {
  /** Resolves when the engine runs. Nobody has to await it. After a failure, it is the next attempt's. */
  readonly ready: Promise<void>;
  /** Defines a collection. Defining it again replaces its options, and keeps its data. */
  collection<T = unknown>(name: string, options?: CollectionOptions<T>): Collection<T>;
  /** The counts so far. */
  stats(): Stats;
  /** Hears of requests, hits, evictions and errors. Returns the function that unsubscribes. */
  onEvent(listener: (event: CacheEvent) => void): () => void;
  /** Aborts requests, drops optimistic edits and empties views. Watched ones then reload. */
  setScope(scope: string | null): void;
  /** Takes changes from the backend's log. A malformed one is reported, and loses no other. */
  apply(changes: Change | readonly Change[]): Promise<void>;
  /** Takes changes from server-sent events. Returns the function that stops. */
  follow(options: FollowOptions): () => void;
  /** Waits for the writes to disk. */
  flush(): Promise<void>;
  /** Erases this scope, in every tab. Views stay empty until refreshed or subscribed anew. */
  clear(): Promise<void>;
  /** Flushes, and releases everything. */
  close(): Promise<void>;
}
