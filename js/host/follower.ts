import { createParser, type EventSourceMessage } from 'eventsource-parser';
import type { PagefillError } from '../base/error.js';
import { isVisible, type PageEvent } from './page.js';
import { parseExact } from '../base/json.js';
import { makeRequest, MAX_REPLY_BYTES, readText } from '../base/transport.js';
import { show } from '../base/values.js';
import { retryAfterOf } from './answer.js';
import { prepareChanges } from './changes.js';
import type { Runner } from './runner.js';
import { hasLocks, holdLock } from './locks.js';
import { StatusRelay } from './stream-status.js';
import type { FollowOptions } from '../types/index.js';

/** The wait before a new connection, unless the server names another. */
const DEFAULT_WAIT = 1000;
/** However short a wait the server names, connections in a row are spaced by this, and ever more. */
const LEAST_WAIT = 100;
/** The longest that doubling the wait makes it. */
const MAX_BACKOFF = 30_000;
/** A connection that lasts this long has worked, even if nothing happened. */
const STEADY = 1000;

/** How a connection ended. */
interface Ending {
  error?: PagefillError;
  /** A wait that the server asked for, which nothing cuts short. */
  wait?: number | undefined;
}

/**
 * Follows one stream of changes. Of a scope's tabs, only the leader connects: the others hear from
 * it. The last event's ID is stored with its changes, so any tab can go on from there.
 *
 * On plain HTTP there are no Web Locks to choose a leader, and a browser keeps only six connections
 * to a host. So there each tab connects for as long as it is visible.
 */
export class Follower {
  private readonly url: string;
  private running: AbortController | undefined;
  private status: StatusRelay | undefined;
  /** Ends the wait before the next connection. */
  private hurry: (() => void) | undefined;
  /** The last event's ID: `''` if the stream gave none, and `undefined` before its first connection. */
  private position: string | undefined;
  /** Whether the server has ended the stream for good. */
  private hasEnded = false;
  /** The server's `retry`, and the time before which it wants no connection. */
  private retry: number | undefined;
  private notBefore = 0;

  constructor(
    private readonly runner: Runner,
    private readonly stream: FollowOptions,
  ) {
    this.url = stream.url;
    this.start();
  }

  private start(): void {
    if (!hasLocks() && !isVisible()) return;
    const { signal } = (this.running = new AbortController());
    const { scope } = this.runner;
    // With no scope, the other tabs may be other users'.
    const isShared = hasLocks() && !!scope.database;
    this.status = new StatusRelay(scope, this.stream, isShared, () =>
      this.runner.run(() => this.runner.core.wake('stream')),
    );
    const run = () => void this.run(signal).catch(() => signal.aborted || this.stop());
    if (isShared) holdLock(scope.key + this.url, signal, run);
    else queueMicrotask(run);
  }

  stop(): void {
    this.running?.abort();
    this.status?.close();
    this.running = this.status = undefined;
  }

  hear(event: PageEvent): void {
    if (event === 'pause' || (event === 'hide' && !hasLocks())) this.stop();
    else if (event === 'hide') return;
    else if ((event === 'resume' || event === 'focus') && !this.running && !this.hasEnded) this.start();
    else this.hurry?.();
  }

  private async run(signal: AbortSignal): Promise<void> {
    const { runner } = this;
    this.status?.set('connecting', signal);
    await new Promise((resolve) => runner.run(() => resolve(runner.job(runner.core.catchUp()))));
    if (signal.aborted) return;
    this.position = runner.core.position(this.url) ?? this.position;
    /** How many connections in a row have ended at once, and the last error reported. */
    let [misses, reported, hasAuthorized, backoff] = [0, '', false, 0];
    while ((await this.wait(backoff, signal), !signal.aborted)) {
      const [began, before] = [Date.now(), this.position];
      const ending = await this.connect(signal);
      this.status?.set(ending ? 'connecting' : 'closed', signal);
      if (!ending) return void (this.hasEnded = true);
      const { error, wait = this.retry ?? 0 } = ending;
      if (signal.aborted) return;
      if (error?.status === 401 && runner.shared.options.onUnauthorized && !hasAuthorized) {
        [hasAuthorized, backoff] = [true, 0];
        if (await runner.authorize()) continue;
      }
      if (error && error.code !== reported) this.runner.shared.notifier.report(error);
      const hasWorked = !error && (Date.now() - began >= STEADY || this.position !== (before ?? ''));
      [misses, reported] = [hasWorked ? 0 : misses + 1, error?.code ?? ''];
      hasAuthorized &&= !!error;
      this.notBefore = Date.now() + wait;
      // What is no stream at all is unlikely to become one soon.
      const doubled = Math.max(this.retry ?? DEFAULT_WAIT, LEAST_WAIT) * 2 ** Math.max(misses - 1, 0);
      backoff =
        (error?.code === 'bad-response' ? MAX_BACKOFF : Math.min(doubled, MAX_BACKOFF)) * (1 + Math.random() / 4);
    }
  }

  /** Reads one connection to its end. Gives nothing if the server says not to come back. */
  private async connect(signal: AbortSignal): Promise<Ending | undefined> {
    const { runner, url, position } = this;
    const apply = (changes: object[], id: string) => {
      const hasMoved = id !== this.position;
      if (signal.aborted || (!changes.length && !hasMoved)) return;
      if (hasMoved) changes.push({ op: 'position', url, id });
      this.position = id;
      runner.run(() => runner.core.apply(changes, false));
    };
    const events: EventSourceMessage[] = [];
    let [id, hasSeenField, isTooLarge] = [position ?? '', false, false];
    const parser = createParser({
      maxBufferSize: MAX_REPLY_BYTES,
      onId: (last) => ([id, hasSeenField] = [last, true]),
      onEvent: (event) => (hasSeenField = events.push(event) > 0),
      onRetry: (retry) => ([this.retry, hasSeenField] = [retry, true]),
      onComment: () => (hasSeenField = true),
      onError: ({ type }) => (isTooLarge ||= type === 'max-buffer-size-exceeded'),
    });
    try {
      // A header's value is bytes, and the standard has this one in UTF-8.
      const lastId = Array.from(new TextEncoder().encode(id), (byte) => String.fromCharCode(byte)).join('');
      const headers = { accept: 'text/event-stream', ...(lastId && { 'last-event-id': lastId }) };
      const response = await runner.scope.send(
        makeRequest(runner.shared.options, url, { headers, cache: 'no-store', signal }),
      );
      const { status, ok } = response;
      if (status === 204) return undefined;
      const type = response.headers.get('content-type') ?? 'text/plain';
      // A server that was written by hand may well call its stream plain text.
      if (!ok || !/^text\/(event-stream|plain)/i.test(type)) {
        void response.body?.cancel();
        const what = ok ? `${type}, not text/event-stream` : `status ${status}`;
        const error = new this.runner.shared.Error(
          ok ? 'bad-response' : 'http',
          `the change stream answered with ${what}`,
          { status, url },
        );
        return { error, wait: retryAfterOf(response) };
      }
      let isStream = false;
      const open = () => {
        // Only now that later changes will be heard of can the missed ones be made up for.
        if (!isStream)
          apply(position ? [] : [{ op: position === '' ? 'reset' : 'invalidate-everything' }], position ?? '');
        if (!isStream) this.status?.set('open', signal);
        isStream = true;
      };
      if (/event-stream/i.test(type)) open();
      await readText(response, (text) => {
        parser.feed(text);
        if (hasSeenField) open();
        if (isStream)
          apply(
            events.splice(0).flatMap((event) => this.read(event)),
            id,
          );
        return !signal.aborted && !isTooLarge;
      });
      if (!isStream)
        return {
          error: new this.runner.shared.Error('bad-response', 'the change stream answered with no events', {
            status,
            url,
          }),
        };
      if (!isTooLarge) return {};
      apply([], '');
      return { error: new this.runner.shared.Error('limit', 'an event is larger than 64 MiB', { url }) };
    } catch (cause) {
      return {
        error: new this.runner.shared.Error('network', `the change stream failed: ${show(cause)}`, { cause, url }),
      };
    }
  }

  private read({ event: name = 'message', data }: EventSourceMessage): object[] {
    if (!data) return [];
    const isPlain = name === 'message';
    try {
      const changes = [parseExact(data)].flat();
      // An event with a name of its own, such as `ping`, counts only if it plainly holds changes.
      return isPlain || changes.every((change) => Object(change) === change && 'op' in (change as object))
        ? prepareChanges(changes, this.runner.shared)
        : [];
    } catch (cause) {
      const error = new this.runner.shared.Error(
        'bad-response',
        `a change was left out: it is no JSON; got ${show(data)}`,
        { cause },
      );
      if (isPlain) this.runner.shared.notifier.report(error);
      return [];
    }
  }

  /** Waits for as long as the server asked, and for `backoff` unless the page wakes. */
  private async wait(backoff: number, signal: AbortSignal): Promise<void> {
    const sleep = (delay: number, mayHurry: boolean) =>
      new Promise<void>((resolve) => {
        if (delay <= 0 || signal.aborted) return resolve();
        const wake = () => (clearTimeout(timer), signal.removeEventListener('abort', wake), resolve());
        const timer = setTimeout(wake, Math.min(delay, 2 ** 31 - 1));
        signal.addEventListener('abort', wake);
        this.hurry = mayHurry ? wake : undefined;
      });
    const asked = Math.max(this.notBefore - Date.now(), 0);
    await sleep(asked, false);
    await sleep(backoff - asked, true);
  }
}
