// The floor: no library, JSON text, and one transaction from the page's IDs to its items.

import { backend, type Item, type Peer } from './peer.js';

const result = <T>(request: IDBRequest<T>) =>
  new Promise<T>((resolve) => (request.onsuccess = () => resolve(request.result)));

export const start: Peer = async () => {
  const opening = indexedDB.open('bare');
  opening.onupgradeneeded = () => opening.result.createObjectStore('records');
  const database = await result(opening);
  const records = (mode?: IDBTransactionMode) => database.transaction('records', mode).objectStore('records');
  return {
    async open(page) {
      const reading = records();
      const ids = (await result(reading.get(`page ${page}`))) as number[] | undefined;
      if (ids) {
        const requests = ids.map((id) => reading.get(`item ${id}`) as IDBRequest<string>);
        await result(requests.at(-1)!);
        return requests.map((request) => JSON.parse(request.result) as Item);
      }
      const items = await backend.page(page);
      const writing = records('readwrite');
      for (const item of items) writing.put(JSON.stringify(item), `item ${item.id}`);
      writing.put(
        items.map(({ id }) => id),
        `page ${page}`,
      );
      return items;
    },
    flush: () => result(records().get('')),
  };
};
