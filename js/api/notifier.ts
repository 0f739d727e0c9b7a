import { PagefillError } from '../base/error.js';
import { show } from '../base/values.js';
import type { CacheEvent } from '../types/index.js';

/** Runs the app's subscribers and listeners, but never while the engine is running. */
export class Notifier {
  readonly listeners = new Set<{ listener: (event: CacheEvent) => void }>();
  readonly #tasks: (() => void)[] = [];
  #isNotifying = false;
  readonly #logged = new Set<string>();

  /** Queues a task that runs the app's code, for when the engine has returned. */
  later(task: () => void): void {
    this.#tasks.push(task);
  }

  /** Runs `task`, and only after it the tasks that it queues: `atOnce`, or with the next ones. */
  quietly(task: () => void, atOnce = true): void {
    const wasNotifying = this.#isNotifying;
    this.#isNotifying = true;
    try {
      task();
    } finally {
      this.#isNotifying = wasNotifying;
    }
    if (atOnce) this.notify();
  }

  /** Runs the queued tasks, and those that they queue. */
  notify(): void {
    if (this.#isNotifying) return;
    this.#isNotifying = true;
    for (const task of this.#tasks) this.guard(task);
    this.#tasks.length = 0;
    this.#isNotifying = false;
  }

  /** Runs a subscriber, whose failure must not keep the others from running. */
  guard(task: () => void): void {
    try {
      task();
    } catch (cause) {
      console.error(cause);
      this.report(new PagefillError('config', `a subscriber threw ${show(cause)}`, { cause }), true);
    }
  }

  emit(event: CacheEvent): void {
    for (const { listener } of [...this.listeners]) {
      try {
        listener(event);
      } catch (error) {
        console.error(error);
      }
    }
  }

  /** An error that nobody else would hear of goes to the console, once for each cause. */
  readonly report = (error: PagefillError, isShown?: boolean): void => {
    // IDs, URLs and excerpts of replies do not make it another cause.
    const cause = error.code + error.status + error.message.replace(/(; got |\((https?:)?\/).*|\d/gs, '');
    if (!isShown && !this.listeners.size && this.#logged.size < this.#logged.add(cause).size) console.error(error);
    this.emit({ type: 'error', error });
  };
}
