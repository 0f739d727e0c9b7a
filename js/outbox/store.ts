// The outbox's records. `docs/stored-format.md` has their layout.

import type { Database } from '../base/database.js';

/** The version of that layout. A record with a later one is left alone. */
const VERSION = '1';

/** A call as it is stored. */
export interface Stored {
  key: string;
  name: string;
  args: unknown;
  /** Sorts the calls as they were made. */
  order: string;
  /** The name of the lock of the tab that makes it. A call that has failed has none. */
  owner?: string;
  error?: { message: string; code?: string; status?: number; body?: unknown };
}

/** Runs `task` on the calls of a scope, in one transaction. It is given them all if it `reads`. */
export async function transact(
  database: Database,
  scope: string,
  reads: boolean,
  task: (calls: Stored[], put: (call: Stored, goes?: boolean) => void) => void,
): Promise<void> {
  const prefix = `outbox:${JSON.stringify(scope)}`;
  const transaction = (await database.open()).transaction('records', 'readwrite', { durability: 'strict' });
  const store = transaction.objectStore('records');
  const run = (records: { head: string; body: string }[]) =>
    task(
      records.flatMap(({ head, body }) => (head === VERSION ? (JSON.parse(body) as Stored) : [])),
      (call, goes) => {
        const key = prefix + call.order;
        if (goes) store.delete(key);
        else store.put({ key, rank: 0, head: VERSION, body: JSON.stringify(call) });
      },
    );
  if (reads) {
    const request = store.getAll(IDBKeyRange.bound(prefix, `${prefix}\uffff`));
    request.onsuccess = () => run(request.result as never);
  } else run([]);
  await new Promise((resolve, reject) => {
    transaction.oncomplete = resolve;
    transaction.onabort = () => reject(transaction.error!);
  });
}
