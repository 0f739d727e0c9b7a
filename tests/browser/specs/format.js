// What a release stored must open, whole, in every later one. A dump is never edited.

import dump from '../../stored/format-1.json';
import { AT, define, read } from '../../stored/scenario.js';
import { assert, createCache, defer, patch, same, settle, test } from '../kit.js';

test('a database of format 1 opens whole', async () => {
  const name = crypto.randomUUID();
  const request = indexedDB.open(`pagefill:${name}`, 1);
  request.onupgradeneeded = () => {
    const store = request.result.createObjectStore('records', { keyPath: 'key' });
    store.createIndex('rank', 'rank');
    dump.forEach((record) => store.put(record));
  };
  (await settle(request)).close();
  patch(Date, 'now', () => () => AT + 1000);
  const requests = [];
  const fetch = (request) => (requests.push(request), Promise.reject(new Error('offline')));
  const cache = createCache({ name, scope: 'ann', buster: 'v2', fetch, retry: 0 });
  defer(cache.close);
  const codes = [];
  cache.onEvent(({ error }) => codes.push(error?.code));

  same(await read(define(cache)), {
    page: ['300', '299', 'stale 298', 'stale 297'],
    missing: ['296', '999'],
    chain: 300,
    feed: ['300', '299', 'stale 298', 'stale 297'],
    bucket: ['2', '1'],
    invalidated: 'stale',
    odd: { id: 'a\t"b', version: 1, text: 'é😀' },
  });
  const bytes = dump.filter(({ rank }) => rank).reduce((sum, { head }) => sum + parseInt(head), 0);
  assert.closeTo(cache.stats().diskBytes, bytes, 100);
  const resumed = new Promise((resolve) =>
    cache.onEvent(() => requests.at(-1)?.url.endsWith('/changes') && resolve(requests.at(-1))),
  );
  defer(cache.follow({ url: '/changes' }));
  same((await resumed).headers.get('last-event-id'), '41');
  assert.notInclude(codes, 'storage');
});
