// Asks a source once. `js/host/answer.ts` says what the outcome means.

import type { CacheOptions } from '../types/index.js';
import { isResponse, plainCopy, tagOf } from './values.js';

export const MAX_REPLY_BYTES = 64 * 1024 * 1024;

/** What came of one attempt. It has failed if it has the key `thrown`. */
export interface Outcome {
  /** What `fetch` resolved to, with as much of its body as was read. */
  response?: Response;
  text?: string;
  bytes?: number;
  /** A copy of what a source function returned or, if that is no data, the value itself. */
  body?: unknown;
  returned?: unknown;
  thrown?: unknown;
}

/** `url` made absolute. `fetch` would do it, but not under Node or jsdom. */
export const locate = (url: string, base?: string): string =>
  new URL(url, base || (globalThis.document?.baseURI ?? globalThis.location?.href)).href;

/** A request with the cache's credentials. `src/browser/http.rs` makes the engine's alike. */
export const makeRequest = ({ credentials }: CacheOptions, url: string, init: RequestInit): Request =>
  // The browser's cache must not answer for the backend, whatever an earlier reply has allowed. It answers only a GET.
  new Request(locate(url), {
    cache: /^get$/i.test(init.method ?? 'GET') ? 'no-cache' : 'default',
    credentials,
    ...init,
  });

/** Sends `request` with the cache's headers, and through its `fetch`. */
export async function sendAsApp(options: CacheOptions, scope: string, request: Request): Promise<Response> {
  const shared = typeof options.headers === 'function' ? await options.headers({ scope }) : options.headers;
  const own = [...request.headers];
  const pairs = shared instanceof Headers ? shared : Object.entries(shared ?? {});
  for (const [name, value] of [['accept', 'application/json'] as const, ...pairs, ...own]) {
    if (value != null) request.headers.set(name, value);
  }
  // The scope may have changed while `headers` ran, and with it the token.
  request.signal.throwIfAborted();
  return (options.fetch ?? fetch)(request);
}

/** Gives `take` the body's text piece by piece, with each piece's bytes, until it returns false. */
export async function readText(response: Response, take: (text: string, bytes: number) => boolean): Promise<void> {
  const reader = response?.body?.getReader();
  const decoder = new TextDecoder();
  for (let chunk; reader && !(chunk = await reader.read()).done;) {
    if (!take(decoder.decode(chunk.value, { stream: true }), chunk.value.length)) return reader.cancel();
  }
}

export async function fetchOutcome(send: () => Promise<Response> | Response): Promise<Outcome> {
  let response;
  let [text, bytes] = ['', 0];
  try {
    response = await send();
    await readText(response, (more, size) => ((text += more), (bytes += size) <= MAX_REPLY_BYTES));
    return { response, text, bytes };
  } catch (thrown) {
    return { response, thrown };
  }
}

/** What tells a request from any other, before it has the cache's headers. */
export const keyOfRequest = ({ method, url, headers }: Request, body?: string): string =>
  JSON.stringify([method, url, [...headers], body]);

/** The same for the calls of one source function. */
export const keyOfCall = (argument: object, params: unknown): string => JSON.stringify([argument, params]);

/** A source function, as the engine hands it back. */
export type Callable = (argument: never, context: { signal: AbortSignal }) => unknown;

/** Calls a source of items with its IDs or, given `params`, a list's source with its paging. */
export async function callOutcome(
  source: Callable,
  argument: object,
  params: unknown,
  signal: AbortSignal,
): Promise<Outcome> {
  try {
    const call = source as (argument: object, context?: object) => unknown;
    const returned = await (params ? call({ ...argument, params, signal }) : call(argument, { signal }));
    if (isResponse(returned)) return await fetchOutcome(() => returned);
    // A forgotten `return`, or a swallowed error, must not read as "none of these exist".
    return /Array|Object/.test(tagOf(returned)) ? { body: plainCopy(returned) } : { returned };
  } catch (thrown) {
    return { thrown };
  }
}
