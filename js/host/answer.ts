// Turns the outcome of an attempt into what the engine takes.

import { parseExact } from '../base/json.js';
import { MAX_REPLY_BYTES, type Outcome } from '../base/transport.js';
import { show } from '../base/values.js';

/** What `src/browser/http.rs` reads. */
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
  isForeign?: boolean;
}

/** How long a response asks to be left alone. */
export function retryAfterOf({ headers }: Partial<Response>): number | undefined {
  const wait = headers?.get?.('retry-after');
  const millis = wait ? (+wait >= 0 ? +wait * 1000 : Date.parse(wait) - Date.now()) : NaN;
  return millis >= 0 ? millis : undefined;
}

function fetchAnswer(outcome: Outcome, url: string): Answer {
  const { response, text = '', bytes = 0, thrown } = outcome;
  const hasFailed = 'thrown' in outcome;
  if (hasFailed && !response) return { failure: `the request failed: ${show(thrown)}`, thrown };
  if (typeof response?.headers?.get !== 'function' || response.body === undefined)
    return { code: 'config', failure: `\`fetch\` must resolve to a Response; got ${show(response)}` };
  if (hasFailed) return { failure: `the reply broke off: ${show(thrown)}`, thrown };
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

function callAnswer(outcome: Outcome): Answer {
  const { body, returned, thrown } = outcome;
  if ('body' in outcome) return { body };
  if ('returned' in outcome) return { excerpt: `${show(returned)} from the source function` };
  const { status, code, name } = Object(thrown) as Record<string, unknown>;
  if (typeof status === 'number' && status >= 300)
    return { status, thrown, excerpt: show(thrown), retryAfter: retryAfterOf(thrown as Response) };
  const isFinal = name === 'PagefillError' && (code === 'config' || code === 'limit');
  return { failure: `the source function threw ${show(thrown)}`, thrown, ...(isFinal && { code }) };
}

/** The answer to a request for `url` or, with none, to the call of a source function. */
export function answerOf(outcome: Outcome, url?: string): Answer {
  try {
    return url || outcome.response ? fetchAnswer(outcome, url ?? '') : callAnswer(outcome);
  } catch {
    // Even looking at what a source threw may throw.
    return { failure: 'the source threw a value that cannot be read' };
  }
}
