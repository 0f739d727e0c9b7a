// What `src/browser/host.rs` calls, but for the views' patches. None of it runs the app's code at
// once, so none comes back into the engine.

import type { Fault, Missed } from '../../build/core.js';
import type { PagefillError } from '../base/error.js';
import { bodyOf, parseExact } from '../base/json.js';
import type { EarlyRequest } from '../base/spec.js';
import { type Callable, callOutcome, fetchOutcome, keyOfCall, keyOfRequest, locate } from '../base/transport.js';
import type { CacheEvent } from '../types/index.js';
import { type Answer, answerOf } from './answer.js';
import { holdLock } from './locks.js';

import { isVisible, mayReadAhead } from './page.js';
import type { Runner } from './runner.js';

/** A request of the head start's that is older than this is not taken over. */
export const MAX_EARLY_AGE = 30_000;

export class Effects {
  /** The head start's requests for pages that the engine has yet to make, each with its lease. */
  early: [EarlyRequest, number][] = [];
  /** The items whose optimistic edits apply to another copy now, which rules have yet to see. */
  readonly unpredicted: { collection: string; ids: string[] }[] = [];
  readonly jobs = new Map<number, (error?: PagefillError) => void>();
  private readonly timers = new Map<number, ReturnType<typeof setTimeout>>();
  private readonly requests = new Map<number, AbortController>();
  private readonly locks = new Map<number, AbortController>();
  private hasEnded = false;

  constructor(
    private readonly runner: Runner,
    /** Another tab has cleared the scope. */
    readonly cleared: () => void,
  ) {}

  /** Gives the engine the answer to its request `number`, unless it aborts that first. */
  expect(number: number, controller: AbortController, coming: Promise<Answer | undefined>, lease?: number): void {
    const { runner } = this;
    this.requests.set(number, controller);
    void coming.then(
      (answer) => this.requests.delete(number) && runner.run(() => runner.core.reply(number, answer, lease)),
    );
  }

  /** Answers a request with what the head start has sent, if that is the same. Gives whether it has. */
  private replay(number: number, keyOf: () => string, source?: Callable): boolean {
    this.early = this.early.filter(
      ([{ sentAt, controller }]) => Date.now() - sentAt < MAX_EARLY_AGE && !controller.signal.aborted,
    );
    const key = this.early.length && keyOf();
    const isSame = ([request]: [EarlyRequest, number]) => request.key === key && request.source === source;
    const found = this.early.findLast(isSame);
    if (!found) return false;
    const [{ controller, ended, url }, lease] = found;
    this.early = this.early.filter((own) => !isSame(own));
    this.expect(
      number,
      controller,
      ended.then((outcome) => answerOf(outcome, url)),
      lease,
    );
    return true;
  }

  private ask(number: number, ask: (signal: AbortSignal) => Promise<Answer>): void {
    const controller = this.requests.get(number) ?? new AbortController();
    const { signal } = controller;
    this.expect(
      number,
      controller,
      Promise.resolve().then(() => (signal.aborted ? undefined : ask(signal))),
    );
  }

  /** Releases the locks, which a frozen or hidden page must not hold. */
  releaseLocks(): void {
    for (const lock of this.locks.values()) lock.abort();
  }

  /** Stops all that is under way. The jobs fail with `error`. */
  end(error: PagefillError): void {
    this.hasEnded = true;
    this.timers.forEach((timer) => clearTimeout(timer));
    this.requests.forEach((request) => request.abort());
    this.jobs.forEach((end) => end(error));
    this.releaseLocks();
  }

  locate = locate;

  dispatch(): void {
    this.runner.dispatch();
  }

  /** The connection: a new one, if the last has `failed`. */
  database(failed?: IDBDatabase): IDBDatabase | Promise<IDBDatabase> {
    const database = this.runner.scope.database!;
    if (this.hasEnded) return Promise.reject(new Error('the cache is closed'));
    // Once it is closed here, the browser would not tell its other transactions that it was lost.
    if (failed && failed === database.current) failed.dispatchEvent(new Event('close'));
    return database.current ?? database.open();
  }

  term(): Promise<number> {
    return this.runner.scope.awaitTerm();
  }

  rebased(collection: string, id: string): void {
    this.unpredicted.push({ collection, ids: [id] });
  }

  superseded(): void {
    this.runner.scope.checkTerm();
  }

  credentials(): RequestCredentials {
    return this.runner.shared.options.credentials ?? 'same-origin';
  }

  /** The signal for the request that is about to be sent under this number. */
  signal(number: number): AbortSignal {
    const controller = new AbortController();
    this.requests.set(number, controller);
    return controller.signal;
  }

  send(number: number, request: Request, body: string | undefined, isForeign: boolean): void {
    if (this.replay(number, () => keyOfRequest(request, body))) return;
    const { url } = request;
    const answerTo = async (send: () => Promise<Response>) => answerOf(await fetchOutcome(send), url);
    if (!isForeign) {
      const { send } = this.runner.scope;
      return this.ask(number, () => answerTo(() => send(request)));
    }
    this.ask(number, async () => {
      const answer = await answerTo(() => fetch(request));
      const note = `\`next\` points to another origin, ${new URL(url).origin}, which gets no headers, credentials or body; to stay on the source's own, set \`keepOrigin: true\``;
      if (answer.failure) return { ...answer, failure: `${answer.failure}; ${note}` };
      return answer.response?.ok ? answer : { ...answer, body: undefined, excerpt: `(${note})`, isForeign };
    });
  }

  call(number: number, source: Callable, argument: string, params: unknown): void {
    const parsed = parseExact(argument) as object;
    if (this.replay(number, () => keyOfCall(parsed, params), source)) return;
    this.ask(number, async (signal) => answerOf(await callOutcome(source, parsed, params, signal)));
  }

  abort(number: number): void {
    const request = this.requests.get(number);
    this.requests.delete(number);
    this.runner.shared.notifier.later(() => request?.abort());
  }

  authorize(): void {
    const { runner } = this;
    void runner.authorize().then((succeeded) => runner.run(() => runner.core.authorized(succeeded)));
  }

  setTimer(timer: number, delay: number): void {
    this.clearTimer(timer);
    const fire = () => (
      this.timers.delete(timer),
      this.runner.run(() => this.runner.core.timer(timer, isVisible(), mayReadAhead()))
    );
    this.timers.set(timer, setTimeout(fire, Math.ceil(delay)));
  }

  clearTimer(timer: number): void {
    clearTimeout(this.timers.get(timer));
    this.timers.delete(timer);
  }

  lock(lock: number, name: string): void {
    const [controller, { runner }] = [new AbortController(), this];
    this.locks.set(lock, controller);
    holdLock(runner.scope.key + name, controller.signal, (waited) =>
      runner.run(() => runner.core.locked(lock, waited)),
    );
  }

  unlock(lock: number): void {
    this.locks.get(lock)?.abort();
    this.locks.delete(lock);
  }

  broadcast(message: string): void {
    this.runner.scope.channel?.postMessage(message);
  }

  noteMissed(missed: Missed): void {
    this.runner.scope.note?.set(missed);
  }

  done(job: number, error?: PagefillError): void {
    this.jobs.get(job)?.(error);
    this.jobs.delete(job);
  }

  report(error: PagefillError, isShown: boolean): void {
    const { notifier } = this.runner.shared;
    notifier.later(() => notifier.report(error, isShown));
  }

  event(event: CacheEvent): void {
    const { notifier } = this.runner.shared;
    notifier.later(() => notifier.emit(event));
  }

  error({ code, message, status, url }: Fault, cause: unknown, text?: string): PagefillError {
    const details = { status: status || undefined, url: url || undefined, cause, body: bodyOf(text) };
    return new this.runner.shared.Error(code, url ? `${message.trim()} (${url.slice(0, 200)})` : message, details);
  }
}
