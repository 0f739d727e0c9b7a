import { prepareChanges } from './changes.js';
import { show } from './check.js';
import { PagefillError } from './error.js';
import { EventParser } from './events.js';
import { parseExact } from './json.js';
import { hasLocks, holdLock, type PageEvent } from './page.js';
import type { Runtime } from './runtime.js';
import type { Session } from './session.js';
import { locate, MAX_REPLY_BYTES, readText, sendAsApp } from './transport.js';

const FIRST_WAIT = 1000;
const MAX_WAIT = 30_000;

/**
 * Follows one stream of changes. Of a scope's tabs, only the one with the lock connects: the others
 * hear from it. The last event's ID is stored with its changes, so any tab can go on from there.
 */
export class Follower {
  private running: AbortController | undefined;
  private isAsleep = false;
  /** Ends the wait before the next connection. */
  private hurry: (() => void) | undefined;
  /** The last ID by epoch, for where there is no disk: `''` if the stream gave none. */
  private readonly positions = new WeakMap<object, string>();

  constructor(
    private readonly runtime: Runtime,
    private readonly url: string,
  ) {}

  stop(): void {
    this.running?.abort();
    this.running = undefined;
    this.hurry?.();
  }

  restart(): void {
    this.stop();
    this.isAsleep = false;
    const { session } = this.runtime;
    if (!session) return;
    const { signal } = (this.running = new AbortController());
    const lead = () => void this.run(session, signal).catch(() => signal.aborted || this.stop());
    if (hasLocks() && session.hasDisk) holdLock(session.key + this.url, signal, lead);
    else lead();
  }

  /** After `clear()`, the stream must not fill the cache again until something is watched anew. */
  sleep(): void {
    this.stop();
    this.isAsleep = true;
  }

  wake(): void {
    if (this.isAsleep) this.restart();
  }

  hear(event: PageEvent): void {
    if (event === 'pause') this.stop();
    else if (event === 'resume' && !this.running && !this.isAsleep) this.restart();
    else this.hurry?.();
  }

  private async run(session: Session, signal: AbortSignal): Promise<void> {
    const { runtime, url } = this;
    const { epoch } = session;
    await session.job((core) => core.catchUp());
    let position = (session.core!.position(url) as string | undefined) ?? this.positions.get(epoch);
    let failures = 0;
    let retry = FIRST_WAIT;
    const apply = (changes: object[], id: string) => {
      if (signal.aborted || (!changes.length && id === position)) return;
      if (id !== position) changes.push({ op: 'position', url, id });
      this.positions.set(epoch, (position = id));
      session.tell((core) => core.apply(changes, false));
    };

    while (!signal.aborted) {
      // An ID that no header can carry is as good as none.
      const parser = new EventParser(position && /^[ -~]+$/.test(position) ? position : '');
      try {
        const headers = { accept: 'text/event-stream', ...(parser.id && { 'last-event-id': parser.id }) };
        const request = new Request(locate(url), { headers, cache: 'no-store' });
        const response = await sendAsApp(runtime.options, session.scope, request, signal);
        const { status } = response;
        if (status === 204) return;
        if (!response.ok || response.headers.get('content-type')?.includes('html')) {
          void response.body?.cancel();
          const [code, what] = response.ok
            ? (['bad-response', 'a web page'] as const)
            : (['http', `status ${status}`] as const);
          throw new PagefillError(code, `the change stream answered with ${what}`, { status, url });
        }
        // Only now that later changes will be heard of can the missed ones be made up for.
        apply(position === undefined || parser.id ? [] : [{ op: 'reset' }], parser.id);
        failures = 0;
        await readText(response, (text) => {
          apply(
            parser.take(text).flatMap((data) => this.read(data)),
            parser.id,
          );
          return !signal.aborted && parser.pending <= MAX_REPLY_BYTES;
        });
        if (parser.pending > MAX_REPLY_BYTES) {
          apply([], '');
          throw new PagefillError('limit', 'an event is larger than 64 MiB', { url });
        }
      } catch (cause) {
        if (signal.aborted) return;
        const error =
          cause instanceof PagefillError
            ? cause
            : new PagefillError('network', `the change stream failed: ${show(cause)}`, { cause, url });
        if (!failures++) {
          if (error.status === 401 && runtime.options.onUnauthorized && (await runtime.authorize())) continue;
          runtime.report(error);
        } else if (failures === 2 && error.status === 401 && runtime.options.onUnauthorized) runtime.report(error);
      }
      retry = parser.retry ?? retry;
      await this.wait(Math.min(retry * 2 ** Math.max(failures - 1, 0), MAX_WAIT) * (1 + Math.random() / 4), signal);
    }
  }

  private read(data: string): object[] {
    try {
      return prepareChanges(this.runtime, [parseExact(data)].flat());
    } catch (cause) {
      this.runtime.report(
        new PagefillError('bad-response', `a change was left out: it is no JSON; got ${show(data)}`, { cause }),
      );
      return [];
    }
  }

  private wait(delay: number, signal: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      if (signal.aborted) return resolve();
      const timer = setTimeout((this.hurry = () => (clearTimeout(timer), resolve())), delay);
    });
  }
}
