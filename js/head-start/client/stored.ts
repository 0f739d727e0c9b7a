// Reads what a view showed last time. `docs/stored-format.md` has the keys and the records.

import { STORE } from '../../base/database.js';
import type { Cell } from '../../base/rows.js';
import type { Spec } from '../../base/spec.js';

/** The most rows that are read ahead of the engine. */
const MAX_ROWS = 500;

interface StoredRecord {
  head: string;
  body: string;
}

/** A view to read, and the earliest times from which its order and its items may be shown. */
export interface Wanted {
  spec: Spec;
  orderSince: number;
  itemsSince: number;
}

export interface StoredView {
  /** As `Rows.of` takes them. */
  cells: (Cell | string | [string])[];
  total: number | undefined;
  hasNext: boolean;
  newCount: number;
}

const quote = JSON.stringify;

const fieldsOf = (line: string) =>
  line.split('\t').map((field) => field.replace(/\\(.)/g, (_, char: string) => ({ t: '\t', n: '\n' })[char] ?? char));

/** The view's line among the recent ones. */
function recall(recent: string[], prefix: string, { spec, orderSince }: Wanted) {
  const { kind, list, query, start = 0, count = 0 } = spec;
  const name = `${prefix}${quote(list)}${query!.key}${query!.from ?? ''}/${query!.to ?? ''}`;
  for (const line of recent) {
    const [order, lineKind, from, size, at, total, hasNext, newCount, ...ids] = fieldsOf(line).slice(0, -1);
    const skip = start - +from!;
    const spare = +size! - skip - count;
    const fits = kind === 'window' ? skip >= 0 && spare >= 0 : !skip && !spare;
    if (order !== name || lineKind !== kind || !fits || !(+at! >= orderSince)) continue;
    const shown = kind === 'feed' ? ids : ids.slice(skip, skip + count);
    return {
      ids: shown,
      total: total ? +total : undefined,
      hasNext: hasNext === '1' || skip + shown.length < ids.length,
      newCount: +newCount!,
    };
  }
  return undefined;
}

function cellOf(id: string, record: StoredRecord | undefined, since: number): StoredView['cells'][number] {
  try {
    const [, , , at, presence] = record!.head.split('\t');
    if (!(+at! >= since)) return id;
    if (presence !== '0') return [id];
    const item: unknown = JSON.parse(record!.body);
    return typeof item === 'object' && item ? [id, record!.body, item] : id;
  } catch {
    // It is not there, or it is damaged, which the engine will report.
    return id;
  }
}

/**
 * Reads the views in one transaction, with null for one of whose list nothing is stored, and `undefined`
 * for one that only the engine can read. Resolves to nothing if nothing at all is stored for the scope.
 */
export function readStored(
  database: IDBDatabase,
  scope: string,
  buster: string,
  views: Wanted[],
): Promise<(StoredView | null | undefined)[] | undefined> {
  const transaction = database.transaction(STORE);
  const store = transaction.objectStore(STORE);
  let last: IDBRequest;
  const get = (key: string) => (last = store.get(quote(scope) + key) as IDBRequest<StoredRecord | undefined>);
  // The transaction stays open for as long as only its own requests are awaited.
  const answered = () =>
    new Promise((resolve, reject) => {
      last.onsuccess = resolve;
      transaction.onabort = reject;
    });

  return (async () => {
    const ledger = get('');
    const record = get('@');
    await answered();
    if (!ledger.result) return undefined;
    // The engine trusts no record without a whole ledger.
    if (!/^[1-9]\d*(\t\d+){3}\t$/.test(ledger.result.head)) return [];
    const recent = record.result?.body.split('\n') ?? [];
    const found = views.map((view) => {
      const { collection, ids, list, query, around, maxRows } = view.spec;
      const prefix = quote(buster) + quote(collection);
      const named = ids && [...new Set(ids.map(String))];
      const shown = named
        ? { ids: named, total: named.length, hasNext: false, newCount: 0 }
        : (around ?? maxRows) === undefined && recall(recent, quote(scope) + prefix, view);
      const order = `${quote(scope)}${prefix}${quote(list)}${query?.key}`;
      if (!shown) {
        const any = (last = store.getKey(IDBKeyRange.bound(`${order}#`, `${order}$`)));
        return () => (any.result ? undefined : null);
      }
      const requests = shown.ids.slice(0, MAX_ROWS).map((id) => get(`${prefix}#${id}`));
      return () => ({ ...shown, cells: shown.ids.map((id, at) => cellOf(id, requests[at]?.result, view.itemsSince)) });
    });
    if (last! !== record) await answered();
    return found.map((finish) => finish());
  })();
}
