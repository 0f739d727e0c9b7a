// Reads a reply that is plainly good. Any other gives `undefined` or throws, and is left to the engine.

import { idAt, mayBeWide, valueAt } from '../base/json.js';
import type { Definition } from '../base/spec.js';
import { MAX_REPLY_BYTES, type Outcome } from '../base/transport.js';
import { isId, isObject } from '../base/values.js';
import type { HttpItemSource, HttpListSource, Id, Params } from '../types/index.js';
import type { PagePlan } from './request.js';

/** With no total and no `next`, a page this long may be the server's cap and not the list's end. */
const LEAST_CAP = 10;
const MAX_ID_LENGTH = 500;

type Described = Partial<HttpItemSource & HttpListSource<Params>>;

export interface Entry {
  id: Id;
  version: unknown;
  row: unknown;
}

/** The JSON of a good reply. It throws on any other text. */
const bodyOf = ({ response, text, bytes, body }: Outcome): unknown =>
  response?.status === 200 && bytes! <= MAX_REPLY_BYTES && !mayBeWide(text!) ? JSON.parse(text!) : body;

/** The entries at the source's `path`, each with an ID of its own. */
function readEntries(body: unknown, source: Described, collection: Definition) {
  const { idField, versionField } = collection.options;
  const isUnusual =
    source.ok ??
    source.hasMore ??
    source.unwrap ??
    source.missing ??
    source.meta ??
    source.entryMeta ??
    source.previous;
  const rows = valueAt(body, source.path ?? '');
  if (isUnusual || !Array.isArray(rows)) return undefined;
  const entries = rows.map((row: unknown) => ({
    id: (isObject(row) ? idAt(row, source.idField ?? idField) : row) as Id,
    version: isObject(row) && versionField ? valueAt(row, versionField) : undefined,
    row,
  }));
  const ids = entries.flatMap(({ id }) => (isId(id) && `${id}`.length < MAX_ID_LENGTH ? `${id}` : []));
  return new Set(ids).size === rows.length ? entries : undefined;
}

/** The items of a batch by ID, if it has just those that were asked for. */
export function readItems(outcome: Outcome, ids: Id[], collection: Definition): Map<string, Entry> | undefined {
  const { items } = collection.options;
  const source = typeof items === 'object' ? items : {};
  const entries = readEntries(bodyOf(outcome), source, collection) ?? [];
  const found = new Map(entries.map((entry) => [`${entry.id}`, entry]));
  return found.size === ids.length && ids.every((id) => isObject(found.get(`${id}`)?.row)) ? found : undefined;
}

/** A view's `count` rows from the first page of a list, and what it says of the list's length. */
export function readPage(outcome: Outcome, plan: PagePlan, count: number, list: Definition, collection: Definition) {
  const body = bodyOf(outcome);
  const { paging, limit, isSized, whole } = plan;
  const isEnvelope = typeof plan.source === 'function' && isObject(body);
  const ofFunction = isEnvelope ? { path: whole ? 'items' : 'ids', total: 'total' } : {};
  if (isEnvelope && (body.meta ?? body.entryMeta)) return undefined;
  const source: Described = typeof plan.source === 'object' ? plan.source : ofFunction;
  const next = source.next ?? (isEnvelope && 'next' in body ? 'next' : undefined);
  const entries = readEntries(body, source, collection);
  const { scoreField } = list.options;
  const isGood = ({ row }: Entry) =>
    scoreField ? isObject(row) && Number.isFinite(valueAt(row, scoreField)) : !whole || isObject(row);
  if (!entries?.every(isGood) || typeof next === 'object') return undefined;

  const { length } = entries;
  const locator = source.total;
  const reported =
    typeof locator === 'object' ? outcome.response!.headers.get(locator.header) : locator && valueAt(body, locator);
  const total =
    locator === undefined || reported == null
      ? undefined
      : Number(/^(.*\/)?(\d{1,15})$/.exec(`${reported as Id}`)?.[2]);
  const cursor = next === undefined ? undefined : (valueAt(body, next) ?? null);
  const isUrl = typeof cursor === 'string' && /[/?]/.test(cursor);
  const followsUrl =
    paging === 'cursor' && typeof plan.source === 'object' && !/\{cursor\}/.test(`${source.url as string}`);
  if (cursor != null && !(isId(cursor) && cursor !== '' && `${cursor}`.length < 9999 && (isUrl || !followsUrl)))
    return undefined;

  const isShort = total === undefined ? isSized && length < Math.min(limit, LEAST_CAP) : total === length;
  const hasEnded = paging === 'all' || (cursor === undefined ? isShort : cursor === null);
  const isConsistent = total === undefined || (hasEnded ? total === length : total > length);
  const mayBeLonger = paging === 'all' || paging === 'cursor';
  if (!isConsistent || (!hasEnded && length < count) || (length > limit && !mayBeLonger)) return undefined;
  return { entries: entries.slice(0, count), total: hasEnded ? length : total, hasNext: !hasEnded || length > count };
}
