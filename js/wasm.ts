import init from '../build/core.js';
import { show } from './check.js';
import { PagefillError } from './error.js';
import type { CacheOptions } from './types/index.js';

/** Gives the module, in a form that can be instantiated. */
export type WasmSource = () => CacheOptions['wasm'] | Promise<Uint8Array>;

let loading: Promise<void> | undefined;

/** Whether the module runs. There is one instance, for all caches. */
export let isLoaded = false;

/** Loads the module, unless that has begun. After a failure, the next call tries again. */
export function loadWasm(source: WasmSource): Promise<void> {
  return (loading ??= (async () => init({ module_or_path: (await source())! }))().then(
    () => void (isLoaded = true),
    (cause) => {
      loading = undefined;
      const advice = "a Content-Security-Policy must allow 'wasm-unsafe-eval'";
      throw new PagefillError('wasm', `the wasm module cannot load (${advice}): ${show(cause)}`, { cause });
    },
  ));
}
