// What a release stored must open, whole, in every later one. A dump is never edited.

import screens1 from '../../stored/format-1-screens.json';
import dump1 from '../../stored/format-1.json';
import screens2 from '../../stored/format-2-screens.json';
import dump2 from '../../stored/format-2.json';
import { AT, define, read } from '../../stored/scenario.js';
import * as screens from '../../stored/screens.js';
import { assert, createCache, defer, freshPackage, ids, onDisk, patch, same, settle, test, until } from '../kit.js';

/** Makes a database of `records`, and gives its name and its connection. */
async function restore(records, format) {
  const name = crypto.randomUUID();
  const request = indexedDB.open(`pagefill:${name}`, format);
  request.onupgradeneeded = () => {
    const store = request.result.createObjectStore('records', { keyPath: 'key' });
    store.createIndex('rank', 'rank');
    records.forEach((record) => store.put(record));
  };
  patch(Date, 'now', () => () => AT + 1000);
  const connection = await settle(request);
  // As every release does.
  connection.onversionchange = () => connection.close();
  defer(() => connection.close());
  return { name, connection };
}

function open(options, create = createCache) {
  const cache = create({ scope: 'ann', retry: 0, ...options });
  defer(cache.close);
  const codes = [];
  cache.onEvent(({ error }) => error && codes.push(error.code));
  return { cache, codes };
}

const offline = () => Promise.reject(new Error('offline'));

const SCREENS = {
  page: '598,597,2,600',
  search: ['600,599,2,600', 'x', 'a\t599'],
  feed: ['600,301,300,600', 'y', 'a\t599'],
  chat: '302,299,4,600',
  elsewhere: '102,99,4,600',
  latest: '600,598,3,600',
  first: '600,596,5,600',
};

for (const [format, dump, ofScreens] of [
  [1, dump1, screens1],
  [2, dump2, screens2],
]) {
  test(`a database of format ${format} opens whole, though a tab of its release has it open`, async () => {
    const { name } = await restore(dump, format);
    const requests = [];
    const { cache, codes } = open({ name, buster: 'v2', fetch: (request) => (requests.push(request), offline()) });

    same(await read(define(cache)), {
      page: ['300', '299', 'stale 298', 'stale 297'],
      missing: ['296', '999'],
      chain: 300,
      feed: ['300', '299', 'stale 298', 'stale 297'],
      bucket: ['2', '1'],
      invalidated: 'stale',
      odd: { id: 'a\t"b', version: 1, text: 'é😀' },
    });
    await cache.flush();
    const bytes = (await onDisk(name)).filter(({ rank }) => rank).reduce((sum, { head }) => sum + parseInt(head), 0);
    same(cache.stats().diskBytes, bytes);
    const resumed = new Promise((resolve) =>
      cache.onEvent(() => requests.at(-1)?.url.endsWith('/changes') && resolve(requests.at(-1))),
    );
    defer(cache.follow({ url: '/changes' }));
    same((await resumed).headers.get('last-event-id'), '41');
    assert.notInclude(codes, 'storage');
  });

  test(`the spans and metas of format ${format} show offline, and its cursors lead on`, async () => {
    const { name } = await restore(ofScreens, format);
    const { cache, codes } = open({ name });
    same(await screens.read(screens.define(cache, offline, offline)), SCREENS);
    const { chat, feed } = screens.define(cache);
    await Promise.all([chat.settled(), feed.settled()]);
    await chat.fetchPreviousPage().then(chat.fetchPreviousPage).then(chat.fetchNextPage);
    same([ids(chat)[0], ids(chat).at(-1), ids(await feed.fetchNextPage()).at(-1), codes], [310, 295, 201, []]);
  });
}

test('a migration that is cut off leaves format 1 whole, and the next start does it', async () => {
  const { name } = await restore(screens1, 1);
  let puts = 0;
  const restorePut = patch(
    IDBObjectStore.prototype,
    'put',
    (put) =>
      function (record) {
        const request = put.call(this, record);
        if (++puts === 5) this.transaction.abort();
        return request;
      },
  );
  const first = open({ name });
  await first.cache.flush();
  await first.cache.close();
  restorePut();
  same([first.codes, await onDisk(name)], [['storage'], screens1]);
  same(await screens.read(screens.define(open({ name }).cache, offline, offline)), SCREENS);
});

test('with the engine yet to load, the migration waits for it, and the recent views are kept', async () => {
  const { name } = await restore(screens1, 1);
  const [first, second] = [await freshPackage(), await freshPackage()];
  const { cache } = open({ name }, first.createCache);
  await first.asked();
  await first.serve();
  await cache.flush().then(cache.close);
  const { page } = screens.define(open({ name }, second.createCache).cache, offline, offline);
  defer(second.serve);
  same(ids(await until(page, ({ status }) => status === 'complete')), [598, 597]);
});
