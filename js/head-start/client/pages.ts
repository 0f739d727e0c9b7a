// Reads the pages of a view, and goes on until it has all its IDs.

import type { Status } from '../../../build/core.js';
import { valueAt } from '../../base/json.js';
import type { Definition, Spec } from '../../base/spec.js';
import { locate, type Outcome } from '../../base/transport.js';
import { isId, isObject } from '../../base/values.js';
import type { Id, Params } from '../../types/index.js';
import { bodyOf, entriesOf, type Entry } from './reply.js';
import type { AskedPage, Pager } from '../pager.js';
import { type Described, uses, usesToken } from '../request.js';
import { need } from '../understood.js';

/** How many known rows a feed by offset asks for again. */
const OVERLAP = 5;

export interface Listed {
  entries: Entry[];
  /** Whether the entries have their items. */
  isWhole: boolean;
  /** It is `fetching` where the engine has more to find out. */
  status: Partial<Status>;
}

const jsonOf = (value: unknown) => (value == null ? undefined : JSON.stringify(value));

/** The values that say where the first page of a feed starts, if that goes both ways. */
export function anchorOf({ around, maxRows }: Spec, http: Described, paging: string): Params {
  const isCall = !http.url;
  need(
    (around ?? maxRows) === undefined || (paging === 'cursor' && (isCall || http.previous || uses(http, 'firstId'))),
  );
  if (around === undefined) return {};
  if (isCall || uses(http, 'aroundId')) return { aroundId: around };
  // It takes the page after the anchor, and the page before that.
  need(uses(http, 'firstId') && !http.next && !http.hasMore && !/Score/.test(http.url as string));
  return { lastId: around };
}

/** `depth` is how many rows a feed has been asked for. `onReply` sees each reply first. */
export async function loadIds(
  spec: Spec,
  depth: number,
  list: Definition,
  collection: Definition,
  pager: Pager,
  onReply: (outcome: Outcome) => void,
): Promise<Listed> {
  const { kind, start = 0, count = 0, around, maxRows = Infinity } = spec;
  const { scoreField } = list.options;
  const { paging, http, isSized } = pager;
  const isWhole = !!list.options.pages;
  const byPosition = paging === 'offset' || paging === 'page';
  // A row may have moved, so the engine names its neighbour, and expects the row itself first.
  const byId = uses(http, 'lastId') && !uses(http, 'lastScore') && !uses(http, 'cursor');
  need(depth <= maxRows);

  async function read(asked: AskedPage) {
    const { offset, limit, token } = asked;
    const outcome = await asked.outcome;
    onReply(outcome);
    const body = bodyOf(outcome, http);
    const isEnvelope = !asked.url && isObject(body);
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
    const followsUrl = paging === 'cursor' && http.next && !usesToken(http);
    need(!more || !followsUrl || /[/?]/.test(cursor as string));
    const [reached, isShort] = [offset + length, isSized ? length < limit : !length];
    need(
      !(total! < reached) &&
        !Number.isNaN(total) &&
        (length <= limit || !isSized || !byPosition) &&
        valueAt(body, 'first') !== false,
    );
    const hasEnded =
      paging === 'all' || (more === undefined ? isShort && (total ?? 0) === reached && (byPosition || !offset) : !more);
    // The engine checks each of these before it shows a row.
    need(
      !(
        offset &&
        byPosition &&
        (!length || (isShort && (total !== reached || (paging === 'page' && !http.maxLimit))))
      ) && !(hasEnded && !around && total! > reached),
    );
    const seemsLast = !hasEnded && more === undefined && (total === undefined ? isShort : total === reached);
    const last = entries.at(byId ? -2 : -1);
    const onward = (offset: number) => {
      const base = followsUrl ? outcome.response!.url || locate(asked.next ?? asked.url!) : '';
      const url = followsUrl ? new URL(cursor as string, base) : undefined;
      // Another origin gets none of the app's headers, which is for the engine to see to.
      need(!url || url.origin === new URL(locate(asked.url!)).origin);
      need(last && (byId || uses(http, 'lastId') || uses(http, 'cursor') || !uses(http, 'lastScore')));
      const lastScore = scoreField && valueAt(last.item, scoreField);
      const after = { cursor: cursor ?? undefined, lastId: last.id, lastScore };
      return pager.ask(offset, pager.first.limit + +byId, after, url?.href);
    };
    return { entries, total, hasEnded, seemsLast, onward, meta: jsonOf(at(paths.meta)) };
  }

  let asked = pager.first;
  let page = await read(asked);
  if (paging === 'page' && !isSized && !http.maxLimit)
    page = await read((asked = pager.askStart(page.entries.length || count)));
  const { offset, limit, token } = asked;
  const [top, second] = page.entries;
  const before = 'lastId' in token && (need(second), await read(pager.ask(0, limit + 1, { firstId: second.id })));
  need(!before || before.entries.pop()?.id === top!.id);
  const entries = [...(before ? before.entries : []), ...page.entries];
  const anchor = entries.findIndex(({ id }) => `${id}` === `${around}`);
  need(around === undefined || anchor >= 0);
  const first = around === undefined ? start - offset : Math.max(anchor - (count >> 1), 0);
  const end = first + depth;
  let { total, meta } = page;
  while (entries.length < end && !page.hasEnded && !page.seemsLast) {
    const { length } = entries;
    need(around === undefined || anchor >= count >> 1);
    const back = paging === 'offset' ? Math.min(OVERLAP, length) : +byId;
    need(!byPosition || (length % limit === 0 && (paging === 'page' || kind === 'feed')));
    const from = around === undefined ? offset + length - back : 0;
    page = await read(byPosition ? pager.ask(from, limit + back) : page.onward(from));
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
