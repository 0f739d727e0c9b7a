import { parseExact } from './json.js';
import type { CacheOptions } from '../types/index.js';
import { plainCopy, show, tagOf } from './values.js';

export const MAX_REPLY_BYTES = 64 * 1024 * 1024;

/** The outcome of one attempt, which `src/browser/http.rs` reads. */
export interface Answer {
  /** Why there is no reply. */
  failure?: string;
  code?: 'config' | 'limit';
  thrown?: unknown;
  response?: Response;
  status?: number;
  url?: string;
  body?: unknown;
  /** The body as it came. */
  text?: string;
  /** What came in the place of JSON. */
  excerpt?: string;
  wide?: Record<string, true>;
  retryAfter?: number;
}

/** `url` made absolute. `fetch` would do it, but not under Node or jsdom. */
export const locate = (url: string, base?: string): string =>
  new URL(url, base || (globalThis.document?.baseURI ?? globalThis.location?.href)).href;

/** The URLs on other origins whose last reply the browser's cache may not use again. */
const uncacheable = new Set<string>();

function mayBeReused({ headers, ok, redirected }: Response): boolean {
  const control = headers.get('cache-control') ?? '';
  const hasLifetime =
    /max-age=(?!0\b)|stale-while/i.test(control) || headers.has('expires') || headers.has('last-modified');
  return !ok || redirected || (hasLifetime && !/no-(cache|store)/i.test(control));
}

/** Sends `request` with the cache's headers and credentials, and through its `fetch`. */
export async function sendAsApp(options: CacheOptions, scope: string, request: Request, signal: AbortSignal) {
  const shared = typeof options.headers === 'function' ? await options.headers({ scope }) : options.headers;
  const headers = new Headers({ accept: 'application/json' });
  for (const [name, value] of [
    ...(shared instanceof Headers ? shared : Object.entries(shared ?? {})),
    ...request.headers,
  ]) {
    if (value != null) headers.set(name, value);
  }
  // The scope may have changed while `headers` ran, and with it the token.
  signal.throwIfAborted();
  // The browser's cache must not answer for the backend. But to say so also turns off its cache of
  // preflights, so it is left unsaid where the last reply for that URL could not be reused anyway.
  const { url, method } = request;
  const cache = method === 'GET' && request.cache === 'default' && !uncacheable.has(url) ? 'no-cache' : request.cache;
  const response = await (options.fetch ?? fetch)(
    new Request(request, { headers, signal, cache, credentials: options.credentials }),
  );
  if (uncacheable.size > 1000) uncacheable.clear();
  uncacheable[response?.type === 'cors' && !mayBeReused(response) ? 'add' : 'delete'](url);
  return response;
}

/** Gives `take` the body's text piece by piece, with each piece's bytes, until it returns false. */
export async function readText(response: Response, take: (text: string, bytes: number) => boolean): Promise<void> {
  const reader = response.body?.getReader();
  const decoder = new TextDecoder();
  for (let chunk; reader && !(chunk = await reader.read()).done;) {
    if (!take(decoder.decode(chunk.value, { stream: true }), chunk.value.length)) return reader.cancel();
  }
}

/** How long a response asks to be left alone. */
export function retryAfterOf({ headers }: Partial<Response>): number | undefined {
  const wait = headers?.get?.('retry-after');
  const millis = wait ? (+wait >= 0 ? +wait * 1000 : Date.parse(wait) - Date.now()) : NaN;
  return millis >= 0 ? millis : undefined;
}

export async function fetchAnswer(send: () => Promise<Response>, url: string): Promise<Answer> {
  let response;
  let [text, bytes] = ['', 0];
  try {
    response = await send();
    if (typeof response?.headers?.get !== 'function' || response.body === undefined) {
      return { code: 'config', failure: `\`fetch\` must resolve to a Response; got ${show(response)}` };
    }
    await readText(response, (more, size) => ((text += more), (bytes += size) <= MAX_REPLY_BYTES));
  } catch (thrown) {
    return { failure: `${response ? 'the reply broke off' : 'the request failed'}: ${show(thrown)}`, thrown };
  }
  if (bytes > MAX_REPLY_BYTES) return { code: 'limit', failure: 'the reply is larger than 64 MiB' };
  const answer: Answer = { response, text, url: response.url || url, wide: {}, retryAfter: retryAfterOf(response) };
  try {
    answer.body = parseExact(text, answer.wide);
  } catch (error) {
    answer.excerpt = text.trim().slice(0, 200);
    if (response.ok && answer.excerpt) answer.excerpt += ` (${show(error)})`;
  }
  return answer;
}

/** A source function, as the engine hands it back. */
export type Callable = (argument: never, context: { signal: AbortSignal }) => unknown;

/** Calls a source of items with its IDs or, given `params`, a list's source with its paging. */
export async function callAnswer(
  source: Callable,
  argument: object,
  params: unknown,
  signal: AbortSignal,
): Promise<Answer> {
  try {
    const call = source as (argument: object, context?: object) => unknown;
    const body = await (params ? call({ ...argument, params, signal }) : call(argument, { signal }));
    // A forgotten `return` or `.json()` must not read as "none of these exist".
    const isData = body === null || /Array|Object/.test(tagOf(body));
    return isData ? { body: plainCopy(body) } : { excerpt: `${show(body)} from the source function` };
  } catch (thrown) {
    const { status, code, name } = Object(thrown) as Record<string, unknown>;
    if (typeof status === 'number' && status >= 300)
      return { status, thrown, excerpt: show(thrown), retryAfter: retryAfterOf(thrown as Response) };
    const isFinal = name === 'PagefillError' && (code === 'config' || code === 'limit');
    return { failure: `the source function threw ${show(thrown)}`, thrown, ...(isFinal && { code }) };
  }
}
