// When the engine loads. Its download would slow the first page on a thin line, so it waits for the
// head start: until that has shown what it can, or something else needs the engine, or a deadline.

import { PagefillError } from '../base/error.js';
import { show } from '../base/values.js';
import type * as Chunk from '../host/index.js';
import type { CacheOptions } from '../types/index.js';

export type EngineChunk = typeof Chunk;

/** The longest that the download waits for a first view, and then for the first page. */
const MAX_DELAY = 1000;

let loading: Promise<void> | undefined;
/** The engine's code, once it runs. There is one instance of the module, for all caches. */
export let chunk: EngineChunk | undefined;

export class Loader {
  #state: 'waiting' | 'loading' | 'failed' | 'done' = 'waiting';
  #ready!: Promise<void>;
  #settle!: (error?: PagefillError) => void;
  /** How many views and writes are under way with no engine, once there has been one. */
  #holds: number | undefined;
  #timer: ReturnType<typeof setTimeout> | undefined;
  readonly #load;
  readonly #options;
  readonly #settled;

  /** `settled` is called when the engine can run, and with an error when it cannot. */
  constructor(
    load: () => Promise<EngineChunk> | EngineChunk,
    options: CacheOptions,
    settled: (error?: PagefillError) => void,
  ) {
    this.#load = load;
    this.#options = options;
    this.#settled = settled;
    this.#wait();
    // With no IndexedDB this is a test or a server, where nothing is downloaded.
    if (chunk || !('indexedDB' in globalThis)) this.now();
  }

  get ready(): Promise<void> {
    this.soon();
    return this.#ready;
  }

  #wait(): void {
    this.#state = 'waiting';
    this.#ready = new Promise((resolve, reject) => (this.#settle = (error) => (error ? reject(error) : resolve())));
    this.#ready.catch(() => {});
    this.#after(MAX_DELAY, this.now);
  }

  #after(delay: number, task: () => void): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(task, Math.min(delay, 2 ** 31 - 1));
  }

  /** Holds the download back while `showing` runs. Somebody waits for that. */
  waitFor(showing: Promise<unknown>): void {
    if (this.#holds === undefined && this.#state === 'waiting') this.#after(MAX_DELAY, this.now);
    this.#holds = (this.#holds ?? 0) + 1;
    void showing.catch(() => {}).then(() => (this.#holds!--, this.soon()));
  }

  /** Loads the engine, unless the head start has work by the end of this tick. */
  soon(): void {
    void Promise.resolve().then(() => this.#holds || this.now());
  }

  readonly now = (): void => {
    if (this.#state !== 'waiting') return;
    this.#state = 'loading';
    const { timeout = 30_000, wasm } = this.#options;
    this.#after(timeout, () => this.#end('it has stalled'));
    loading ??= (async () => {
      const code = await this.#load();
      await code.start(wasm);
      chunk = code;
    })();
    loading.then(
      () => this.#end(),
      (cause) => {
        loading = undefined;
        // A service worker may not call `import()`.
        this.#end(
          show(cause) + ('ServiceWorkerGlobalScope' in globalThis ? '; in a service worker, use pagefill/slim' : ''),
          cause,
        );
      },
    );
  };

  /** After a failure, gets ready for another attempt. Gives whether it did. */
  retry(): boolean {
    if (this.#state !== 'failed') return false;
    this.#wait();
    this.soon();
    return true;
  }

  #end(why?: string, cause?: unknown): void {
    const error = why ? new PagefillError('wasm', `the engine cannot load: ${why}`, { cause }) : undefined;
    // It may have come after its deadline.
    if (!error) this.retry();
    this.#state = error ? 'failed' : 'done';
    clearTimeout(this.#timer);
    this.#settle(error);
    this.#settled(error);
  }
}
