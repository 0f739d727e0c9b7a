// Reads the first views' records while the wasm compiles. This only guesses which keys the engine
// will ask for: the engine judges the records, and a wrong guess costs one more transaction.
// `docs/stored-format.md` has the keys and the bodies.

import { STORE } from './database.js';
import type { Spec } from './watch.js';

const BLOCK = 128;
const MAX_ROWS = 500;

/** Stored records by key; `undefined` for a key that has none. */
export type Records = Map<string, unknown>;

/** Reads the records of `specs`, from lists to items, in one transaction. */
export function readEarly(database: IDBDatabase, scope: string, buster: string, specs: Spec[]): Promise<Records> {
  const quote = JSON.stringify;
  const transaction = database.transaction(STORE);
  const store = transaction.objectStore(STORE);
  const requests = new Map<string, IDBRequest>();
  return new Promise((resolve, reject) => {
    let last: IDBRequest;
    const get = (key: string) => requests.get(key) ?? (requests.set(key, (last = store.get(key))), last);
    const guesses: (() => void)[] = [];
    get(quote(scope));
    get('usage');
    for (const { collection, list, query, kind, ids, start = 0, count = 0 } of specs) {
      const prefix = quote(scope) + quote(buster) + quote(collection);
      const getItems = (ids: unknown[]) => ids.slice(0, MAX_ROWS).forEach((id) => get(`${prefix}#${id as string}`));
      const getList = (part: string, choose: (lines: string[][]) => unknown[]) => {
        const request = get(prefix + quote(list) + query!.key + part);
        guesses.push(() => {
          const body = (request.result as { body?: unknown } | undefined)?.body;
          if (typeof body === 'string') getItems(choose(body.split('\n').map((line) => line.split('\t'))));
        });
      };
      const chain = (lines: string[][], from: number, rows: number) =>
        lines
          .slice(3 + from, -1)
          .slice(0, rows)
          .map(([id]) => id);
      if (ids) {
        getItems(ids);
        continue;
      }
      getList('#c0', (lines) => chain(lines, start, count));
      if (kind === 'feed') getList('#f0', (lines) => chain(lines, Number(lines[0]![4]), Number(lines[0]![5])));
      for (let block = start - (start % BLOCK); kind !== 'feed' && block < start + 2 * count; block += BLOCK) {
        const isWanted = ([index, , , id]: string[]) =>
          id && block + +index! >= start && block + +index! < start + count;
        getList(`#g${block / BLOCK}`, (lines) =>
          lines
            .slice(1)
            .filter(isWanted)
            .map((fields) => fields[3]),
        );
      }
    }
    const finish = () => resolve(new Map([...requests].map(([key, request]) => [key, request.result])));
    transaction.onabort = reject;
    last!.onsuccess = () => {
      const before = last;
      guesses.forEach((guess) => guess());
      if (last === before) finish();
      else last.onsuccess = finish;
    };
  });
}
