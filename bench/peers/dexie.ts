import Dexie, { type Table } from 'dexie';
import { backend, filtered, type Item, type Peer } from './peer.js';

export const start: Peer = () => {
  const database = new Dexie('dexie') as Dexie & { items: Table<Item>; pages: Table<{ page: number; ids: number[] }> };
  database.version(1).stores({ items: 'id', pages: 'page' });
  const { items, pages } = database;
  return {
    async open(page) {
      const stored = await database.transaction('r', items, pages, async () => {
        const ids = (await pages.get(page))?.ids;
        return ids && ((await items.bulkGet(ids)) as Item[]);
      });
      if (stored) return stored;
      const fetched = await backend.page(page);
      await Promise.all([items.bulkPut(fetched), pages.put({ page, ids: fetched.map(({ id }) => id) })]);
      return fetched;
    },
    filter: async (tag) => filtered(await items.toArray(), tag),
    flush: () => pages.get(0),
  };
};
