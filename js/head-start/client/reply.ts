// Reads a reply that is plainly good. Any other is left to the engine.

import { idAt, mayBeWide, valueAt } from '../../base/json.js';
import type { Definition, EarlyRequest } from '../../base/spec.js';
import { MAX_REPLY_BYTES, type Outcome } from '../../base/transport.js';
import { isId, isObject } from '../../base/values.js';
import type { Id, Test } from '../../types/index.js';
import { type Described, uses } from '../request.js';
import { need } from '../understood.js';

const MAX_ID_LENGTH = 500;
const MAX_ROWS = 100_000;

export interface Entry {
  id: Id;
  version?: unknown;
  /** The row, and the item in it. */
  row?: unknown;
  item?: unknown;
  /** What the list says of it, as JSON. */
  meta?: string | undefined;
  /** Whether it came beside a page, and may lack fields. */
  isPartial?: boolean;
}

export function passes(root: unknown, test: Test): boolean {
  const found = valueAt(root, test.path) ?? null;
  return 'equals' in test ? found === test.equals : found !== null;
}

/** The JSON of a reply. */
export function bodyOf({ response, text, bytes, body }: Outcome, { ok = [] }: Described): unknown {
  const json: unknown =
    response?.status === 200 && bytes! <= MAX_REPLY_BYTES && !mayBeWide(text!) ? JSON.parse(text!) : body;
  need([ok].flat().every((test) => passes(json, test)));
  need(['errors', 'error'].every((key) => ![valueAt(json, key) || []].flat().length));
  return json;
}

/** The entries of `rows`, each with an ID of its own. */
export function entriesOf(rows: unknown, source: Described, { options }: Definition, areItems: boolean): Entry[] {
  need(Array.isArray(rows) && rows.length <= MAX_ROWS);
  const idField = source.idField ?? options.idField;
  const entries = rows.map((row: unknown) => {
    const item = areItems ? valueAt(row, source.unwrap ?? '') : row;
    const id = isObject(item)
      ? (idAt(item, idField) ?? idAt(row, idField))
      : !areItems && !Array.isArray(idField) && row;
    need(isId(id) && `${id}`.length < MAX_ID_LENGTH);
    return { id, version: options.versionField && valueAt(item, options.versionField), row, item };
  });
  need(new Set(entries.map(({ id }) => `${id}`)).size === rows.length);
  return entries;
}

/** The items that a batch has brought, by their IDs. */
export async function readBatch({ batch, source, ended }: EarlyRequest, collection: Definition) {
  const http = source ? {} : (collection.engineOptions.items as Described);
  const isSingle = !source && !uses(http, 'ids');
  const rows = valueAt(bodyOf(await ended, http), http.path ?? '');
  const entries = entriesOf(isSingle && isObject(rows) ? [rows] : rows, http, collection, true);
  // A backend that sends others has ignored the IDs.
  need(entries.every((entry) => batch!.ids.some((id) => `${id}` === `${entry.id}`)));
  return new Map(entries.map((entry) => [`${entry.id}`, entry]));
}
