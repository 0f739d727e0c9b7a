// The budgets of memory and disk.

import { assert, onDisk, patch, range, same, setup, states, test, watch } from '../kit.js';

const KB = 1000;
const items = (ids) => ids.map((id) => ({ id, text: 'é'.repeat(KB / 2) }));
const open = (cache, more) => setup({ cache, posts: { items }, ...more });

async function scan({ posts, cache }, from, to) {
  for (let id = from; id < to; id += 20) {
    await posts.getMany(range(id, id + 19));
    await cache.flush();
  }
}

async function storedBytes(name) {
  const records = (await onDisk(name)).filter(({ rank }) => rank);
  return new Blob(records.map(({ body }) => body)).size;
}

test('memory stays within its budget, keeps what is watched, and one long scroll flushes nothing hot', async () => {
  const kit = open({ maxMemoryBytes: 100 * KB, persist: false });
  const watched = await watch(kit.posts.item(0));
  for (let round = 0; round < 2; round++) await kit.posts.getMany(range(1, 20));
  await scan(kit, 100, 1100);
  assert.closeTo(kit.cache.stats().memoryBytes, 95 * KB, 5 * KB);
  same(states(kit.posts.byIds([0, 1, 20, 100])), ['memory', 'memory', 'memory', 'pending']);
  same(watched.getSnapshot().status, 'complete');
});

test('past the disk budget and after a reload, the most useful items are still there', async () => {
  let kit = open({ maxDiskBytes: 200 * KB });
  for (let round = 0; round < 2; round++) await kit.posts.getMany(range(1, 20));
  for (let from = 100; from < 1000; from += 300) {
    kit = await kit.reopen();
    await scan(kit, from, from + 300);
    assert.closeTo(await storedBytes(kit.name), 175 * KB, 25 * KB);
  }
  same(states(await (await kit.reopen()).posts.byIds([1, 20, 100]).settled()), ['disk', 'disk', 'network']);
});

test('instances and scopes share the disk budget of their name', async () => {
  const name = crypto.randomUUID();
  const fill = (scope, from) => scan(open({ maxDiskBytes: 200 * KB, scope }, { name }), from, from + 200);
  await Promise.all([fill('a', 0), fill('a', 1000)]);
  await fill('b', 2000);
  assert.closeTo(await storedBytes(name), 175 * KB, 25 * KB);
});

test('a hit costs no disk write of its own', async () => {
  const first = open();
  await scan(first, 0, 100);
  const { posts, cache } = await first.reopen();
  let puts = 0;
  patch(
    IDBObjectStore.prototype,
    'put',
    (put) =>
      function (value) {
        puts++;
        return put.call(this, value);
      },
  );
  for (const id of [...range(0, 99), ...range(0, 99)]) await posts.get(id);
  same([puts, cache.stats().hitRatio], [0, 1]);
});
