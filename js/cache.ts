import { prepareChanges } from './changes.js';
import * as rules from './check.js';
import { check } from './check.js';
import { defineCollection } from './collection.js';
import { Follower } from './follow.js';
import { INSPECT, type Inspection } from './inspect.js';
import { Runtime } from './runtime.js';
import type { Cache, CacheOptions } from './types/index.js';
import type { WasmSource } from './wasm.js';

/** Makes the cache that the app holds. */
export function makeCache(options: CacheOptions, wasm: WasmSource): Cache {
  check(options, 'createCache', rules.cacheOptions);
  const runtime = new Runtime({ ...options }, wasm);
  const { listeners, followers } = runtime;
  const listen = () => runtime.session?.core?.listen(listeners.size > 0);

  const cache: Cache = {
    ready: runtime.ready,
    collection: (name, options = {}) => defineCollection(runtime, name, options) as never,
    stats: () => runtime.stats(),
    onEvent(listener) {
      check(listener, 'a listener', rules.callable);
      const entry = { listener };
      listeners.add(entry);
      listen();
      return () => (listeners.delete(entry), listen());
    },
    setScope(scope) {
      check(scope, 'a scope', rules.scope);
      runtime.setScope(scope);
    },
    async apply(changes) {
      check(changes, 'the argument of apply', rules.array);
      const prepared = prepareChanges(runtime, changes);
      await runtime.job((core) => core.apply(prepared, false));
    },
    follow(options) {
      check(options, 'follow', rules.followOptions);
      const follower = new Follower(runtime, options.url);
      followers.add(follower);
      follower.restart();
      return () => (followers.delete(follower), follower.stop());
    },
    flush: async () => runtime.closing ?? runtime.session?.job((core) => core.flush()),
    async clear() {
      const { session } = runtime;
      try {
        await runtime.job((core) => core.clear());
      } catch (error) {
        // With no engine to erase the disk, the next one that starts must.
        if (session?.failure) session.distrust(2);
        throw error;
      }
    },
    close: () => runtime.close(),
  };
  const inspect = () => runtime.session?.core?.inspect() as Inspection | undefined;
  return Object.defineProperty(cache, INSPECT, { value: inspect });
}
