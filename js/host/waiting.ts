// Writes that wait for the network. They go out one at a time, in the order in which they were made.

import { type Call, INSPECT } from '../base/inspect.js';
import type { Write } from '../base/spec.js';
import { itemKey, show } from '../base/values.js';
import type { Runner } from './runner.js';

const SUPERSEDED = 'another tab has left the scope before the write was sent';

const FIRST_BACKOFF = 1000;
const MAX_BACKOFF = 30_000;

/** A write in the line, and what settles it. */
export interface Waiter {
  write: Write;
  /** Calls the app's function. */
  attempt: () => Promise<unknown>;
  resolve(sent: unknown): void;
  /** It is in the scope's `unsent` for as long as the write may be taken back. */
  cancel: (error: unknown) => void;
}

/** What the line asks of the engine's side of writes. */
interface Steps {
  /** Resolves when the app may send it. */
  begin(write: Write): Promise<void>;
  /** An attempt has failed, and the write's edit stays. */
  pause(write: Write): void;
  /** Which rows wait has changed. */
  remark(collection: string): void;
}

const keysOf = ({ collection, ids, draft }: Write) =>
  [...ids, ...(draft ? [draft.key, draft.id ?? draft.key] : [])].map((id) => itemKey(collection, id));

const callOf = ({ signal }: Write) => (signal as { [INSPECT]?: Call } | undefined)?.[INSPECT];

function statusOf(error: unknown): number {
  const { status, response } = Object(error) as { status?: number; response?: { status?: number } };
  return status ?? response?.status ?? 0;
}

/** `fetch` has no other error for the network than `TypeError`. The last code is that of axios. */
function isPassing(error: unknown): boolean {
  const { name, code } = Object(error) as { name?: string; code?: string };
  return (
    [408, 429, 502, 503, 504].includes(statusOf(error)) ||
    ['TypeError', 'TimeoutError'].includes(name!) ||
    ['network', 'timeout', 'ERR_NETWORK'].includes(code!)
  );
}

const isOffline = () => globalThis.navigator?.onLine === false;

export class Waiting {
  private readonly line: Waiter[] = [];
  /** For each row, how many writes in the line name it. */
  private readonly counts = new Map<string, number>();
  private current: Waiter | undefined;
  /** Set while the first write rests after a failure: with a timer or, until the user has logged in, with none. */
  private rest: { timer?: ReturnType<typeof setTimeout> } | undefined;
  private failures = 0;

  constructor(
    private readonly runner: Runner,
    private readonly steps: Steps,
  ) {}

  /** Whether a write of this row is in the line, and not being sent. */
  holds(collection: string, id: string): boolean {
    const key = itemKey(collection, id);
    return this.counts.get(key)! > +!!(this.current && keysOf(this.current.write).includes(key));
  }

  /** Whether a write in the line names one of this one's items. */
  isAheadOf(write: Write): boolean {
    return this.line.length > 0 && keysOf(write).some((key) => this.counts.has(key));
  }

  /** Takes a write in. `display` shows its edit. */
  add(waiter: Waiter, display: () => void): void {
    const { write } = waiter;
    if (!write.whenOffline && isOffline())
      return waiter.cancel(
        new this.runner.shared.Error('network', 'the browser is offline, and an earlier write of this item waits'),
      );
    // The outbox makes its stored calls again a moment after it starts, and those were made first.
    const order = callOf(write)?.order;
    const isLater = (other: Waiter) => other !== this.current && (callOf(other.write)?.order as string) > order!;
    const index =
      order && this.line.length && isLater(this.line.at(-1)!) ? this.line.findIndex(isLater) : this.line.length;
    this.line.splice(index, 0, waiter);
    this.count(write, 1);
    display();
    this.advance();
  }

  /** A write has ended. The next begins in the same step, so that nothing is fetched in between. */
  remove(write: Write): void {
    const index = this.line.findIndex((waiter) => waiter.write === write);
    if (index < 0) return;
    if (this.line.splice(index, 1)[0] === this.current) this.current = undefined;
    this.count(write, -1);
    if (index) return this.advance();
    this.failures = 0;
    this.resume();
  }

  /** Tries the first write at once. */
  resume(): void {
    clearTimeout(this.rest?.timer);
    this.rest = undefined;
    this.advance();
  }

  private count(write: Write, by: number): void {
    for (const key of new Set(keysOf(write))) {
      const count = (this.counts.get(key) ?? 0) + by;
      if (count) this.counts.set(key, count);
      else this.counts.delete(key);
    }
  }

  private advance(): void {
    const [first, { scope, shared }] = [this.line[0], this.runner];
    if (!first || this.current || this.rest || !scope.unsent.has(first.cancel)) return;
    if (scope.isSuperseded) return first.cancel(new shared.Error('closed', SUPERSEDED));
    if (isOffline() || callOf(first.write)?.isHeld()) return;
    this.current = first;
    this.steps.remark(first.write.collection);
    this.send(first, scope.epoch).catch(first.cancel);
  }

  private async send(waiter: Waiter, epoch: object): Promise<void> {
    const { scope, shared } = this.runner;
    const { write, cancel } = waiter;
    await this.steps.begin(write);
    if (scope.isSuperseded) throw new shared.Error('closed', SUPERSEDED);
    if (!scope.unsent.delete(cancel)) return;
    const { timeout = 30_000, onUnauthorized } = shared.options;
    let timer: ReturnType<typeof setTimeout> | undefined;
    const late = new Promise((_, reject) => {
      const error = () => new shared.Error('timeout', `the write has had no answer in ${timeout} ms`);
      if (write.whenOffline) timer = setTimeout(() => reject(error()), Math.min(timeout, 2 ** 31 - 1));
    });
    try {
      waiter.resolve(await Promise.race([waiter.attempt(), late]));
    } catch (error) {
      // Nobody may be left to make a stored call again, so an expired login must not end it.
      const needsLogin = statusOf(error) === 401 && !!callOf(write);
      if (!write.whenOffline || !(needsLogin || isPassing(error))) throw error;
      write.signal?.throwIfAborted();
      if (shared.session !== scope || scope.epoch !== epoch)
        throw new shared.Error('closed', 'the scope has gone before the write could be sent again');
      scope.unsent.add(cancel);
      const rest: typeof this.rest = (this.rest = {});
      const delay = Math.min(FIRST_BACKOFF * 2 ** this.failures++, MAX_BACKOFF);
      const wait = (millis: number) =>
        this.rest === rest && (rest.timer = setTimeout(() => this.runner.run(() => this.resume()), millis));
      if (!needsLogin) wait(delay);
      else if (onUnauthorized) void this.runner.authorize().then((isDone) => isDone && wait(delay - FIRST_BACKOFF));
      this.current = undefined;
      this.runner.run(() => (this.steps.pause(write), this.steps.remark(write.collection)));
      const message = `a write has failed, and waits to be sent again: ${show(error)}`;
      shared.notifier.report(
        error instanceof shared.Error ? error : new shared.Error('network', message, { cause: error }),
      );
    } finally {
      clearTimeout(timer);
    }
  }
}
