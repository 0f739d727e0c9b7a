// What must neither hang nor stay broken, and what must not cost more than it should.

import {
  assert,
  fails,
  ids,
  isError,
  NEW,
  patch,
  range,
  same,
  setup,
  skip,
  SOURCES,
  states,
  test,
  titles,
  until,
  VERSIONED,
  watch,
} from '../kit.js';

const other = document.documentElement.dataset.otherOrigin;
const versioned = { posts: { versionField: 'version' } };

function revoked(value) {
  const { proxy, revoke } = Proxy.revocable(value, {});
  revoke();
  return proxy;
}

const HOSTILE = {
  'a revoked Proxy': () => [revoked({ id: 1 })],
  'a getter that throws': () => Object.defineProperty([], 0, { enumerable: true, get: () => assert.fail('read') }),
};
for (const [name, make] of Object.entries(HOSTILE)) {
  test(`${name} from the app is an error, and breaks nothing`, async () => {
    const { cache, posts, list, errors } = setup();
    await fails(cache.collection('odd', { items: make }).get(1), 'network');
    await fails(posts.list('odd', { ids: make }).ids(), 'network');
    await fails(cache.collection('thrown', { items: () => Promise.reject(revoked({})) }).get(1), 'network');
    errors.length = 0;
    await posts.update(1, make, { useResult: true });
    await cache.apply(make());
    same(
      errors.map(({ message }) => /cannot be read/.test(message)),
      [true, true],
    );
    await fails(list.add(NEW, { id: 1, more: make() }), 'config', /cannot be read/);
    await fails(() => posts.set(make()), 'config', /cannot be read/);
    await fails(() => list.page(NEW, { initialData: { items: make() } }), 'config', /cannot be read/);
    same(ids(await list.page(NEW, { size: 2 }).settled()), [30, 29]);
  });
}

test('a getter may call back into the cache', async () => {
  const item = () => Object.defineProperty({}, 'id', { enumerable: true, get: () => (cache.stats(), 1) });
  const { cache, posts, errors } = setup({ posts: { items: () => [item()] } });
  await posts.get(1);
  await posts.update(1, item, { useResult: true });
  await cache.apply([{ op: 'put', collection: 'posts', item: item() }]);
  await cache.close();
  same(errors, []);
});

const UNDO = {
  refresh: ({ posts }) => posts.item(13).refresh(),
  invalidate: ({ posts }) => posts.invalidate([13]),
  'invalidating all': ({ posts }) => posts.invalidate(),
  set: ({ posts, backend }) => posts.set([backend.posts.get(13)]),
  insert: ({ posts, backend }) => posts.insert(() => backend.posts.get(13)),
  'insert with useResult': ({ posts, backend }) => posts.insert(() => backend.posts.get(13), { useResult: true }),
};
for (const [name, undo] of Object.entries(UNDO)) {
  test(`${name} brings back a removed item that the backend still has, before and after a reload`, async () => {
    for (const [before, after] of [
      [false, false],
      [true, false],
      [false, true],
      [true, true],
    ]) {
      let kit = setup(versioned);
      await kit.posts.getMany([12, 13]);
      await kit.posts.remove([12, 13], () => kit.backend.remove(12));
      if (before) kit = await kit.reopen();
      await undo(kit);
      if (after) kit = await kit.reopen();
      same(ids(await kit.posts.byIds([12, 13]).settled()), [13], `reloaded before: ${before}, after: ${after}`);
    }
  });
}

test('an insert that returns nothing may have undone any removal', async () => {
  const { posts } = setup(versioned);
  const view = await watch(posts.item(13));
  await posts.remove(13, () => {});
  await posts.insert(() => {});
  same(ids(await view.settled()), [13]);
});

test('a misspelt param is an error unless the right one is undefined, in either order', async () => {
  for (const order of [
    [{ srot: 1 }, { srot: 1, sort: undefined }],
    [{ srot: 1, sort: undefined }, { srot: 1 }],
  ]) {
    const { list } = setup();
    for (const params of order) {
      const { error, rows } = (await watch(list.page(params, { size: 2 }))).getSnapshot();
      same([error?.code, rows.length], 'sort' in params ? [undefined, 2] : ['config', 0]);
    }
  }
});

test('a push or an invalidation reaches the params that make the same URL', async () => {
  const { list, backend } = setup({ list: { staleTime: Infinity } });
  const [view, neighbour] = [
    await watch(list.page({ sort: '7' }, { size: 2 })),
    await watch(list.page({ sort: '70' }, { size: 2 })),
  ];
  await list.add({ sort: 7 }, backend.add(31).id);
  same(
    [ids(await view.settled()), ids(neighbour)],
    [
      [31, 30],
      [30, 29],
    ],
  );
  backend.add(32);
  await list.invalidate({ sort: 7 });
  same(
    [ids(await view.settled()), ids(neighbour)],
    [
      [32, 31],
      [30, 29],
    ],
  );
});

test('the logout recipe can run twice, and in either order', async () => {
  const first = setup();
  await first.posts.get(1);
  first.cache.setScope(null);
  for (let run = 0; run < 2; run++) await first.cache.clear().then(() => first.cache.setScope(null));
  same(states(await (await first.reopen()).posts.item(1).settled()), ['network']);
});

test('clear() commits strictly', async () => {
  const { cache, posts } = setup();
  await posts.get(1).then(cache.flush);
  const durabilities = [];
  patch(
    IDBDatabase.prototype,
    'transaction',
    (transaction) =>
      function (...args) {
        if (args[1] === 'readwrite') durabilities.push(args[2]?.durability);
        return transaction.apply(this, args);
      },
  );
  await cache.clear();
  same(durabilities.at(-1), 'strict');
});

for (const kind of ['page', 'feed']) {
  test(`a stored ${kind} shows offline when IndexedDB answers after its deadline`, async () => {
    const first = setup();
    await first.list[kind](NEW, { size: 2 }).settled();
    await first.cache.close();
    first.backend.intercept = () => Promise.reject(new TypeError('offline'));
    let answer;
    patch(
      IDBFactory.prototype,
      'open',
      (open) =>
        function (...args) {
          const [request, late] = [open.apply(this, args), {}];
          answer = () => Object.assign(late, { result: request.result }).onsuccess();
          return late;
        },
    );
    const view = await watch((await first.reopen()).list[kind](NEW, { size: 2 }));
    same(view.getSnapshot().status, 'error');
    answer();
    same(titles(await until(view, ({ status }) => status === 'complete')), ['post 30', 'post 29']);
  });
}

const SPELLINGS = [
  '2026-01-02T03:04:05Z[UTC]',
  '2026-01-02T04:04:05+01:00[Europe/Paris]',
  '2026-01-02 03:04:05 +0000 UTC',
  [2026, 1, 2, 3, 4, 5],
];
test('the spellings of a time that real backends use are the same version', async () => {
  const { list, backend, errors, posts } = setup({ ...versioned, list: { ids: SOURCES.whole } });
  backend.edit(1, { version: '2026-01-02T03:04:05Z' });
  await posts.get(1);
  skip(3_600_000);
  for (const [sort, version] of SPELLINGS.entries()) {
    backend.intercept = (url) => (url.startsWith('/ids') ? { rows: [{ id: 1, version }] } : undefined);
    backend.take();
    same(
      [(await list.page({ sort }).settled()).isStale, backend.take('/items'), errors],
      [false, [], []],
      `${version}`,
    );
  }
});

test('a version that cannot be read is none, with one event that names the field and the value', async () => {
  for (const version of ['', '0000-00-00 00:00:00', 'infinity']) {
    const { list, backend, errors } = setup({ ...versioned, list: { ids: VERSIONED } });
    [29, 28].forEach((id) => backend.edit(id, { version }));
    same([ids(await list.page({}, { size: 3 }).settled()), errors.length], [[30, 29, 28], 1]);
    isError(errors[0], 'bad-response', new RegExp(`"version" is "${version}"`));
  }
});

test('trustVersionFor bounds how long a matching version keeps a copy', async () => {
  const options = {
    cache: { minRefreshInterval: 0 },
    posts: { versionField: 'version', trustVersionFor: 3_600_000 },
    list: { ids: VERSIONED },
  };
  const { list, backend } = setup(options);
  const shown = async () => titles(await list.page({}, { size: 1 }).settled());
  await shown();
  backend.edit(30, { title: 'sticky', version: 1 });
  skip(3_000_000);
  same(await shown(), ['post 30']);
  skip(1_000_000);
  same(await shown(), ['sticky']);
});

test('a reply that is no JSON has the parser’s words in its error', async () => {
  const { posts, backend } = setup();
  const text = '[{"id":12345678901234567890},,]';
  backend.intercept = () => new Response(text);
  const { message } = await Promise.resolve(text)
    .then(JSON.parse)
    .catch((error) => error);
  assert.include((await fails(posts.get(1), 'bad-response')).message, message);
});

test('a source function that throws a Response keeps its Retry-After', async () => {
  const busy = () => Promise.reject(new Response('', { status: 429, headers: { 'retry-after': '61' } }));
  await fails(setup({ cache: { retry: 1 }, posts: { items: busy } }).posts.get(1), 'limit', /Retry-After/);
});

test('on another origin too, the HTTP cache never answers for the backend', async () => {
  for (const control of ['max-age=3600', 'max-age=600, no-cache="set-cookie"']) {
    const url = `${other}/cached-anywhere?for=${Math.random()}&control=${encodeURIComponent(control)}`;
    const { cache, list } = setup({ cache: { fetch: undefined }, list: { ids: { url } } });
    for (const count of range(1, 3)) same(await list.invalidate().then(() => list.ids()), [`${count}`]);
    same(await cache.clear().then(() => list.ids()), ['4']);
  }
});
