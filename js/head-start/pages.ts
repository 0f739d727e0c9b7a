// Loads the IDs of a view with the very requests that the engine would send, were nothing cached.

import type { Status } from '../../build/core.js';
import { valueAt } from '../base/json.js';
import type { Definition, Spec } from '../base/spec.js';
import { type Callable, locate, type Outcome } from '../base/transport.js';
import { isId, isObject } from '../base/values.js';
import type { Id, Params } from '../types/index.js';
import { bodyOf, entriesOf, type Entry } from './reply.js';
import { type Described, fill, type Http, uses } from './request.js';
import { LIST, LIST_SOURCE, need, needOnly } from './understood.js';

/** A window asks for whole multiples of this many rows. */
const WINDOW_STEP = 25;
/** How many known rows a feed by offset asks for again. */
const OVERLAP = 5;
const NO_TOKEN = Object.fromEntries(
  'cursor lastId lastScore aroundId firstId firstScore previousCursor previousLimit'
    .split(' ')
    .map((name) => [name, null]),
);

export type Send = (what: Http | Callable, argument: object) => Promise<Outcome>;

export interface Listed {
  entries: Entry[];
  /** Whether the entries have their items. */
  isWhole: boolean;
  /** It is `fetching` where the engine has more to find out. */
  status: Partial<Status>;
}

function pagingOf(source: Described | Callable, declared = 'offset'): string {
  if (typeof source === 'function') return declared;
  needOnly(source, LIST_SOURCE);
  need(source.next || !uses(source, 'cursor'));
  if (['cursor', 'lastId', 'lastScore'].some((name) => uses(source, name))) return 'cursor';
  return (
    ['offset', 'page'].find((name) => uses(source, name)) ??
    (source.next ? 'cursor' : (need(!uses(source, 'limit')), 'all'))
  );
}

const jsonOf = (value: unknown) => (value == null ? undefined : JSON.stringify(value));

/** `depth` is how many rows a feed has been asked for. */
export async function loadIds(
  spec: Spec,
  depth: number,
  list: Definition,
  collection: Definition,
  send: Send,
): Promise<Listed> {
  const { kind, start = 0, count = 0, around, maxRows = Infinity } = spec;
  const { params, ...query } = spec.query!;
  const { scoreField } = list.options;
  needOnly(list.options, LIST);
  const keys = (['pages', 'ids'] as const).filter((key) => list.options[key]);
  const [source, other = source] = keys.map((key) => {
    const own = list.engineOptions[key] as Described | Callable;
    return typeof own === 'function' ? own : { ...own, url: query[`${key}Url`] ?? own.url };
  }) as [Described | Callable, Described?];
  const [paging, isWhole, isCall] = [
    pagingOf(source, list.options.paging),
    keys[0] === 'pages',
    typeof source === 'function',
  ];
  const http: Described = typeof source === 'function' ? {} : source;
  const [byPosition, isSized] = [paging === 'offset' || paging === 'page', isCall || uses(http, 'limit')];
  const goesBack = around !== undefined || maxRows < Infinity;
  need(count && depth <= maxRows && pagingOf(other, list.options.paging) === paging);
  // On its way to a later page, the engine asks for IDs alone.
  need((byPosition && isSized) || !start || !keys[1]);
  need(!goesBack || (paging === 'cursor' && (isCall || http.previous || uses(http, 'firstId'))));

  /** Asks for one page. `token` has the values that say where a page by cursor starts. */
  async function ask(offset: number, limit: number, token: Params = {}, next?: string) {
    const argument = { offset, limit, ...token };
    const page = offset / limit + (http.firstPage ?? 1);
    // A param that is left out may be a misspelt one, unless all that are given are in use.
    const mayLack = Object.keys(params).every((name) => uses(http, name));
    need((!(limit > http.maxLimit!) || !isSized) && !(http.reversed && token.firstId));
    const fixed = {
      ...(!Object.keys(token).length && { cursor: http.firstCursor }),
      ...(isObject(http.reversed) && { direction: http.reversed.next }),
    };
    const request =
      typeof source === 'function'
        ? source
        : fill(http, { ...params, ...NO_TOKEN, ...fixed, page, ...argument }, undefined, mayLack);
    const outcome = await send(next ? { ...(request as Http), url: next } : request, argument);
    const body = bodyOf(outcome, http);
    const isEnvelope = isCall && isObject(body);
    const paths: Described = isEnvelope
      ? {
          path: isWhole ? 'items' : 'ids',
          total: 'total',
          meta: 'meta',
          next: 'next' in body || token.cursor ? 'next' : undefined,
        }
      : http;
    const at = (locator: Described['total']) =>
      typeof locator === 'object' ? outcome.response!.headers.get(locator.header) : locator && valueAt(body, locator);
    const entries = entriesOf(valueAt(body, paths.path ?? ''), http, collection, isWhole);
    entries.forEach((entry, index) => {
      need(!scoreField || valueAt(entry.item, scoreField) != null);
      entry.meta = jsonOf(
        isEnvelope ? valueAt(body.entryMeta, `${index}`) : http.entryMeta && valueAt(entry.row, http.entryMeta),
      );
    });

    const [reported, flag, { length }] = [at(paths.total), at(paths.hasMore), entries];
    const total = reported == null ? undefined : Number(/^(.*\/)?(\d{1,15})$/.exec(`${reported as Id}`)?.[2]);
    let cursor = at(paths.next);
    if (/^link$/i.test((paths.next as { header: string })?.header))
      cursor =
        (need(cursor),
        /<([^<>]*)>\s*;\s*rel="?next"?\s*(,|$)/.exec(cursor as string)?.[1] ?? need(!/next/i.test(cursor as string)));
    const more = paths.hasMore ? (need(typeof flag === 'boolean'), flag) : paths.next ? cursor != null : undefined;
    need(
      !more ||
        !paths.next ||
        (cursor && JSON.stringify(cursor).length < 9999 && (isId(cursor) || Object.keys(cursor).length)),
    );
    const followsUrl =
      paging === 'cursor' && http.next && !['cursor', 'lastId', 'lastScore'].some((name) => uses(http, name));
    need(!more || !followsUrl || /[/?]/.test(cursor as string));
    const [reached, isShort] = [offset + length, isSized ? length < limit : !length];
    need(
      !(total! < reached) &&
        !Number.isNaN(total) &&
        (length <= limit || !isSized || !byPosition) &&
        valueAt(body, 'first') !== false,
    );
    const hasEnded = paging === 'all' || (more === undefined ? isShort && (total ?? 0) === reached : !more);
    // The engine checks each of these before it shows a row.
    need(
      !(offset && byPosition && (!length || (isShort && total !== reached))) &&
        !(hasEnded && !around && total! > reached),
    );
    const seemsLast = !hasEnded && more === undefined && (total === undefined ? isShort : total === reached);
    const last = entries.at(-1);
    const onward = (): Parameters<typeof ask> => {
      const base = followsUrl ? outcome.response!.url || locate(next ?? (request as Http).url) : '';
      const url = followsUrl ? new URL(cursor as string, base) : undefined;
      // Another origin gets none of the app's headers, which is for the engine to see to.
      need(!url || url.origin === new URL(locate((request as Http).url)).origin);
      const lastScore = scoreField && valueAt(last!.item, scoreField);
      return [0, limit, { cursor: cursor ?? undefined, lastId: last!.id, lastScore }, url?.href];
    };
    return { entries, total, hasEnded, seemsLast, onward, meta: jsonOf(at(paths.meta)) };
  }

  let [offset, limit] = [0, count];
  if (paging === 'page' && !isSized) limit = http.maxLimit ?? ((await ask(0, count)).entries.length || count);
  if (byPosition) {
    const step = paging === 'page' ? limit : kind === 'window' ? Math.min(count, WINDOW_STEP) : 1;
    offset = start - (start % step);
    if (paging === 'offset') limit = Math.ceil((start + count) / step) * step - offset;
  }
  const isPair = around !== undefined && !isCall && !uses(http, 'aroundId');
  need(!isPair || (uses(http, 'firstId') && !http.next && !http.hasMore && !/Score/.test(http.url as string)));
  let page = await ask(offset, limit, around === undefined ? {} : { [isPair ? 'lastId' : 'aroundId']: around });
  const entries = [...(isPair ? (await ask(0, limit, { firstId: page.entries[0]!.id })).entries : []), ...page.entries];
  const anchor = entries.findIndex(({ id }) => `${id}` === `${around}`);
  need(around === undefined || anchor >= 0);
  const first = around === undefined ? start - offset : Math.max(anchor - (count >> 1), 0);
  const end = first + depth;
  let { total, meta } = page;
  while (entries.length < end && !page.hasEnded && !page.seemsLast) {
    const { length } = entries;
    need(around === undefined || anchor >= count >> 1);
    const back = paging === 'offset' ? Math.min(OVERLAP, length) : 0;
    need(!byPosition || (length % limit === 0 && (paging === 'page' || kind === 'feed')));
    const [, ...onward] = byPosition ? [0, limit + back] : page.onward();
    page = await ask(around === undefined ? offset + length - back : 0, ...(onward as [number]));
    // The list must not have shifted.
    const isKnown = ({ id }: Entry, index: number) =>
      entries.findIndex((own) => own.id === id) === (index < back ? length - back + index : -1);
    need(page.entries.length > back && page.entries.every(isKnown) && (!byPosition || page.total === total));
    entries.push(...page.entries.slice(back));
    meta = page.meta ?? meta;
  }
  if (page.hasEnded && around === undefined) total = offset + entries.length;
  const hasNext = entries.length > end || !(page.hasEnded || (page.seemsLast && total));
  const isUnsure =
    (page.seemsLast && entries.length <= end) || (around !== undefined && first + (count >> 1) !== anchor);
  const status = { total, meta, hasNext, hasPrevious: around !== undefined, fetching: isUnsure };
  return {
    entries: entries.slice(first, end),
    isWhole,
    status: { ...status, listed: page.hasEnded || entries.length >= end },
  };
}
