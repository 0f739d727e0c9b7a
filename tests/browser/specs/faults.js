// Failures of storage, of the network and of the app's own code.

import {
  assert,
  defer,
  fails,
  ids,
  isError,
  NEW,
  nextEvent,
  onDisk,
  patch,
  range,
  same,
  settle,
  setup,
  states,
  test,
  titles,
  watch,
} from '../kit.js';

const never = () => new Promise(() => {});
const thrower = (name) => () => () => {
  throw new DOMException('no', name);
};

/** Checks that pages load and writes go out, with one storage error. */
async function assertGoesOn({ list, posts, cache, errors }, message) {
  same(ids(await list.page(NEW, { size: 2 }).settled()), [30, 29]);
  same(await posts.update(1, () => 'sent'), 'sent');
  await cache.flush();
  same([errors.length, cache.stats().storage], [1, 'memory']);
  isError(errors[0], 'storage', message);
}

test('with IndexedDB denied, the cache works in memory', async () => {
  patch(IDBFactory.prototype, 'open', thrower('SecurityError'));
  const kit = setup();
  await assertGoesOn(kit, /SecurityError/);
  await fails(kit.cache.clear(), 'storage', /could not be erased/);
});

test('when open never answers, the page loads from the network, and the next start trusts nothing', async () => {
  const first = setup();
  await first.posts.get(1);
  await first.cache.close();
  const restore = patch(IDBFactory.prototype, 'open', () => () => ({}));
  const second = await first.reopen();
  await assertGoesOn(second, /did not answer/);
  first.backend.edit(1, { title: 'new' });
  await second.cache.close();
  restore();
  same((await (await second.reopen()).posts.get(1)).title, 'new');
});

test('a cache whose disk recovers leaves the note of another whose disk has not', async () => {
  const first = setup();
  await first.posts.getMany([1, 2]);
  await first.cache.flush();
  // Neither hears of the other, as when one is frozen.
  patch(BroadcastChannel.prototype, 'postMessage', () => () => {});
  const second = setup({ name: first.name, backend: first.backend });
  await second.posts.get(1);
  const restore = patch(IDBDatabase.prototype, 'transaction', thrower('UnknownError'));
  await second.posts.update(1, () => first.backend.edit(1, { title: 'new' }));
  await second.cache.close();
  await first.posts.invalidate([2]);
  restore();
  await first.posts.invalidate([2]);
  same((await (await first.reopen()).posts.get(1)).title, 'new');
});

test('when open is blocked, the page loads, and the disk is used once it is free', async () => {
  const name = crypto.randomUUID();
  const blocker = await settle(indexedDB.open(`pagefill:${name}`));
  indexedDB.deleteDatabase(`pagefill:${name}`);
  const kit = setup({ name });
  await assertGoesOn(kit, /did not answer/);
  blocker.close();
  while (kit.cache.stats().storage === 'memory') await onDisk(name);
  await kit.posts.get(5);
  same(states(await (await kit.reopen()).posts.item(5).settled()), ['disk']);
});

test('a lost connection is opened anew', async () => {
  const first = setup();
  await first.posts.getMany([1, 2]);
  let database;
  patch(
    IDBDatabase.prototype,
    'transaction',
    (transaction) =>
      function (...args) {
        return transaction.apply((database = this), args);
      },
  );
  const { posts, errors } = await first.reopen();
  await posts.get(1);
  database.close();
  same([states(await posts.item(2).settled()), errors], [['disk'], []]);
});

test('when the database is deleted while open, views go on, and storing starts again', async () => {
  const { list, posts, cache, name, reopen, errors } = setup();
  const view = await watch(list.page(NEW, { size: 2 }));
  await cache.flush();
  await settle(indexedDB.deleteDatabase(`pagefill:${name}`));
  await posts.get(1);
  same([ids(await view.settled()), errors], [[30, 29], []]);
  same(states(await (await reopen()).posts.item(1).settled()), ['disk']);
});

test('a damaged record is reported and fetched again, and the others stay', async () => {
  const first = setup();
  await first.list.page(NEW, { size: 4 }).settled();
  await first.cache.close();
  const damage = { '#30': { body: '{"id":' }, '#29': { head: 7 }, '#28': { body: 0 }, '#g0': { body: 'x\n' } };
  for (const record of await onDisk(first.name)) {
    await onDisk(first.name, (store) => store.put({ ...record, ...damage[/#\w+$/.exec(record.key)] }));
  }
  const second = await first.reopen();
  same(states(await second.list.page(NEW, { size: 4 }).settled()), ['network', 'network', 'network', 'disk']);
  same(second.errors.map((error) => isError(error, 'storage', /damaged/)).length, 4);
  same(states(await (await second.reopen()).list.page(NEW, { size: 4 }).settled()), Array(4).fill('disk'));
});

test('a database of a newer format is left untouched', async () => {
  const name = crypto.randomUUID();
  const request = indexedDB.open(`pagefill:${name}`, 99);
  request.onupgradeneeded = () => request.result.createObjectStore('records').put('future', 'key');
  (await settle(request)).close();
  const kit = setup({ name });
  await assertGoesOn(kit, /VersionError/);
  await kit.cache.close();
  same(await onDisk(name), ['future']);
});

test('when the quota only aborts the transaction, flush settles, room is made, and pages load', async () => {
  const { posts, cache, errors, name } = setup({ count: 200 });
  await posts.getMany(range(1, 190));
  await cache.flush();
  const restore = patch(
    IDBObjectStore.prototype,
    'put',
    () =>
      function () {
        restore();
        Object.defineProperty(this.transaction, 'error', { value: new DOMException('full', 'QuotaExceededError') });
        this.transaction.abort();
        return {};
      },
  );
  await posts.getMany(range(191, 200));
  await cache.flush();
  same(errors.map((error) => isError(error, 'storage')).length, 1);
  const keys = (await onDisk(name)).map(({ key }) => key);
  assert.isBelow(keys.length, 160);
  assert.include(keys, '"""""posts"#200');
});

const realItems = (path, cache) =>
  setup({ cache: { fetch: undefined, ...cache }, posts: { items: { url: `${path}?ids={ids}&for=${Math.random()}` } } });

test('429 is retried after its Retry-After', async () => {
  const delays = [];
  patch(window, 'setTimeout', (set) => (task, delay) => (delays.push(delay), set(task, delay)));
  same(await realItems('/busy', { retry: 1 }).posts.get(1), { id: 1 });
  assert.include(delays, 1000);
});

test('a body that is cut short, never ends or has no end is one error, and nothing is stored of it', async () => {
  const cut = await realItems('/cut')
    .posts.get(1)
    .catch((error) => error);
  // Firefox ends such a body as if it were whole.
  isError(cut, cut.code === 'network' ? 'network' : 'bad-response');
  await fails(realItems('/stalled', { timeout: 200 }).posts.get(1), 'timeout', /200 ms/);
  const { posts, errors } = realItems('/endless', { retry: 3 });
  await fails(posts.get(1), 'limit', /64 MiB/);
  same([errors.length, states(posts.item(1))], [1, ['pending']]);
  await fetch('/endless-closed');
});

test('a subscriber that throws is reported, and keeps no other from running', async () => {
  patch(console, 'error', () => () => {});
  const { posts, cache } = setup();
  const view = posts.item(1);
  const reported = nextEvent(cache, ({ type }) => type === 'error');
  defer(view.subscribe(({ status }) => status === 'complete' && assert.fail('oops')));
  same(titles(await watch(view)), ['post 1']);
  isError((await reported).error, 'config', /a subscriber threw .*oops/);
});

test('a subscriber may call back into the cache', async () => {
  const { posts } = setup();
  const inner = new Promise((resolve) =>
    defer(posts.item(1).subscribe(({ status }) => status === 'complete' && resolve(posts.getMany([1, 2])))),
  );
  same((await inner).length, 2);
});

test('what a source or fetch throws is judged by its status, whatever it is', async () => {
  for (const [thrown, code] of [
    [{ status: 404 }, 'http'],
    [new Error('no'), 'network'],
    ['text', 'network'],
    [undefined, 'network'],
  ]) {
    const error = await fails(setup({ posts: { items: () => Promise.reject(thrown) } }).posts.get(1), code);
    assert.strictEqual(error.cause, thrown);
    await fails(setup({ cache: { fetch: () => Promise.reject(thrown) } }).posts.get(1), 'network');
  }
  await fails(setup({ cache: { fetch: () => ({ data: [] }) } }).posts.get(1), 'config', /Response/);
});

test('a source, headers or onUnauthorized that never settles times out', async () => {
  await fails(setup({ cache: { timeout: 50 }, posts: { items: never } }).posts.get(1), 'timeout');
  await fails(setup({ cache: { timeout: 50, headers: never } }).posts.get(1), 'timeout');
  const fetch = async () => new Response('', { status: 401 });
  await fails(setup({ cache: { timeout: 500, fetch, onUnauthorized: never } }).posts.get(1), 'http', /401/);
});
