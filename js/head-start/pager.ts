// Asks for the pages of a view with the very requests that the engine would send, were nothing cached.

import type { Definition, Spec } from '../base/spec.js';
import type { Callable, Outcome } from '../base/transport.js';
import { isObject } from '../base/values.js';
import type { Params } from '../types/index.js';
import { type Described, fill, type Http, uses, usesToken } from './request.js';
import { need, needUnderstood } from './understood.js';

/** A window asks for whole multiples of this many rows. */
const WINDOW_STEP = 25;
const NO_TOKEN = Object.fromEntries(
  'cursor lastId lastScore aroundId firstId firstScore previousCursor previousLimit'
    .split(' ')
    .map((name) => [name, null]),
);

export type Send = (what: Http | Callable, argument: object) => Promise<Outcome>;

/** A page that has been asked for. `token` has the values that say where a page by cursor starts. */
export interface AskedPage {
  offset: number;
  limit: number;
  token: Params;
  /** The URL of its template, and the one that a reply gave in its place. */
  url: string | undefined;
  next: string | undefined;
  outcome: Promise<Outcome>;
}

export interface Pager {
  paging: string;
  /** Empty for a source function. */
  http: Described;
  /** Whether a page is of the size that is asked for. */
  isSized: boolean;
  ask(offset: number, limit: number, token?: Params, next?: string): AskedPage;
  /** Asks for the page that the view starts in, where the backend's pages have `size` rows. */
  askStart(size: number): AskedPage;
  first: AskedPage;
}

function pagingOf(source: Described | Callable, declared = 'offset'): string {
  if (typeof source === 'function') return declared;
  needUnderstood(source);
  need(source.next || !uses(source, 'cursor'));
  if (usesToken(source)) return 'cursor';
  return (
    ['offset', 'page'].find((name) => uses(source, name)) ??
    (source.next ? 'cursor' : (need(!uses(source, 'limit')), 'all'))
  );
}

/** Sends the first request of a view of `list`. For a feed that goes both ways, `anchor` says where that starts. */
export function startPaging(
  spec: Spec,
  list: Definition,
  send: Send,
  anchor?: (http: Described, paging: string) => Params,
): Pager {
  const { kind, start = 0, count = 0 } = spec;
  const { params, ...query } = spec.query!;
  needUnderstood(list.options);
  const keys = (['pages', 'ids'] as const).filter((key) => list.options[key]);
  const [source, other = source] = keys.map((key) => {
    const own = list.engineOptions[key] as Described | Callable;
    return typeof own === 'function' ? own : { ...own, url: query[`${key}Url`] ?? own.url };
  }) as [Described | Callable, Described?];
  const paging = pagingOf(source, list.options.paging);
  const isCall = typeof source === 'function';
  const http = isCall ? {} : source;
  const [byPosition, isSized] = [paging === 'offset' || paging === 'page', isCall || uses(http, 'limit')];

  need(count && kind !== 'count' && pagingOf(other, list.options.paging) === paging);
  // On its way to a later page, the engine asks for IDs alone.
  need((byPosition && isSized) || !start || !keys[1]);
  const firstToken = anchor?.(http, paging);

  const ask: Pager['ask'] = (offset, limit, token = {}, next) => {
    const argument = { offset, limit, ...token };
    // A param that is left out may be a misspelt one, unless all that are given are in use.
    const mayLack = Object.keys(params).every((name) => uses(http, name));
    need((!(limit > http.maxLimit!) || !isSized) && !(http.reversed && token.firstId));
    const own = {
      ...NO_TOKEN,
      ...(!Object.keys(token).length && { cursor: http.firstCursor }),
      ...(isObject(http.reversed) && { direction: http.reversed.next }),
      page: offset / limit + (http.firstPage ?? 1),
      ...argument,
    };
    need(Object.keys(own).every((name) => params[name] == null || !uses(http, name)));
    const request = isCall ? undefined : fill(http, { ...params, ...own }, undefined, mayLack);
    const outcome = send(request ? { ...request, url: next ?? request.url } : (source as Callable), argument);
    return { offset, limit, token, url: request?.url, next, outcome };
  };
  const askStart = (size: number) => {
    const step = paging === 'page' ? size : kind === 'window' ? Math.min(count, WINDOW_STEP) : 1;
    const offset = byPosition ? start - (start % step) : 0;
    const limit = paging === 'offset' ? Math.ceil((start + count) / step) * step - offset : size;
    return ask(offset, limit, firstToken);
  };
  // Where the backend chooses the size of its pages, and the source does not say it, the first page tells.
  const size = paging === 'page' && !isSized ? http.maxLimit : count;
  return {
    paging,
    http,

    isSized,
    ask,
    askStart,
    first: size ? askStart(size) : ask(0, count),
  };
}
