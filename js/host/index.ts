// The engine's side of the package, short of the module's bytes.

import init, { type InitInput, onPanic } from '../../build/core.js';
import { panicked } from './host.js';

export { Host } from './host.js';
export { migrate } from './migrate.js';
export * as reads from './reads.js';

/** Starts the module. */
export async function start(wasm: unknown): Promise<void> {
  await init({ module_or_path: wasm as InitInput }).catch((error: unknown) => {
    if (error instanceof WebAssembly.CompileError)
      error.message += " (a Content-Security-Policy must allow 'wasm-unsafe-eval')";
    throw error;
  });
  onPanic(panicked);
}
