import { INSPECT, type Inspected } from '../base/inspect.js';
import type { Cache } from '../types/index.js';
import * as checks from './check.js';
import { check, copyArgument } from './check.js';
import { defineCollection } from './collection.js';
import { Runtime } from './runtime.js';

/** Makes the cache that the app holds. */
export function makeCache(...[options, loadEngine, loadClient]: ConstructorParameters<typeof Runtime>): Cache {
  check(options, 'createCache', checks.cacheOptions);
  const runtime = new Runtime({ ...options }, loadEngine, loadClient);
  const { listeners } = runtime.notifier;
  const listen = () => runtime.session?.host?.listen();

  const cache: Cache = {
    get ready() {
      return runtime.loader?.ready ?? Promise.resolve();
    },
    collection: (name, options = {}) => defineCollection(runtime, name, options) as never,
    stats() {
      const { session, counts } = runtime;
      const storage = session?.database && !session.failure && options.persist !== false ? 'indexeddb' : 'memory';
      const none = { memoryHits: 0, diskHits: 0, misses: 0, requests: 0, hitRatio: 0 };
      return session?.host?.stats() ?? { ...none, ...counts, memoryBytes: 0, diskBytes: 0, storage };
    },
    onEvent(listener) {
      check(listener, 'a listener', checks.callable);
      const entry = { listener };
      listeners.add(entry);
      listen();
      return () => (listeners.delete(entry), listen());
    },
    setScope(scope) {
      check(scope, 'a scope', checks.scope);
      runtime.setScope(scope);
    },
    async apply(given) {
      check(given, 'the argument of apply', checks.changes);
      const changes: readonly unknown[] = Array.isArray(given) ? given : [given];
      const copies = [...changes.keys()].map((index) => {
        try {
          return copyArgument(() => changes[index], 'it');
        } catch (error) {
          // It is reported in its turn, and loses no other.
          return error;
        }
      });
      await runtime.change((host) => host.apply(copies));
    },
    follow(options) {
      check(options, 'follow', checks.followOptions);
      const stream = { ...options };
      const update = () => runtime.session?.host?.follow();
      runtime.streams.add(stream);
      update();
      return () => (runtime.streams.delete(stream), update());
    },
    async flush() {
      runtime.loader?.soon();
      await (runtime.closing ?? runtime.session?.ask((host) => host.flush()));
    },
    async clear() {
      if (runtime.isActive) await runtime.clear();
    },
    close: () => runtime.close(),
  };
  const door: Inspected = {
    runtime,
    inspect: () => runtime.session?.host?.core.inspect(),
    reopen: () => runtime.session && runtime.setScope(runtime.session.scope),
  };
  return Object.defineProperty(cache, INSPECT, { value: door });
}
