// `readAhead`, and the choice between IDs and whole pages.

import {
  assert,
  defer,
  fails,
  ids,
  NEW,
  PAGES,
  patch,
  range,
  record,
  same,
  setup,
  SOURCES,
  states,
  test,
  watch,
} from '../kit.js';

/** Resolves when the items with these IDs are in memory. */
async function held(posts, wanted, cache) {
  const has = () => posts.byIds(wanted).getSnapshot().status === 'complete';
  while (!has()) await cache.flush().then(() => new Promise((resolve) => setTimeout(resolve)));
}

/** Takes over the timers of the rests. `end` fires those that run, and gives their lengths. */
function rests() {
  const running = new Map();
  let id = 1e9;
  patch(
    window,
    'setTimeout',
    (set) => (task, delay) => ([100, 600].includes(delay) ? (running.set(++id, [task, delay]), id) : set(task, delay)),
  );
  defer(() => assert(id > 1e9, 'no timer of a rest was set'));
  patch(window, 'clearTimeout', (clear) => (id) => running.delete(id) || clear(id));
  return async function end(cache) {
    await cache.flush();
    const all = [...running.values()];
    running.clear();
    all.forEach(([task]) => task());
    await cache.flush();
    return all.map(([, delay]) => delay);
  };
}

const reading = (options) => setup({ ...options, list: { readAhead: 1, ...options?.list } });

test('a page reads the IDs and the misses of the next ones ahead, and shows nothing of that', async () => {
  const { cache, posts, list, backend } = reading({ list: { readAhead: 2, ids: SOURCES.offset, pages: PAGES } });
  await posts.get(26);
  const snapshots = record(await watch(list.page(NEW, { size: 3 })));
  backend.take();
  await held(posts, range(27, 22), cache);
  const log = backend.take();
  same(log.slice(0, 2), ['/ids?offset=3&limit=3', '/ids?offset=6&limit=3']);
  same(
    log
      .slice(2)
      .flatMap((url) => url.split('=')[1].split(','))
      .sort(),
    ['22', '23', '24', '25', '27'],
  );
  same([snapshots.length, states(list.page(NEW, { page: 3, size: 3 }))], [1, ['memory', 'memory', 'memory']]);
});

test('a view joins the request that reads its page ahead, which `settled` does not wait for', async () => {
  const { list, backend } = reading();
  const gate = backend.hold('/ids?offset=3');
  const first = await watch(list.page(NEW, { size: 3 }));
  await gate.arrived;
  same((await first.settled()).isFetching, false);
  const next = list.page(NEW, { page: 2, size: 3 }).settled();
  gate.release();
  same([ids(await next), backend.take('/ids?offset=3').length], [[27, 26, 25], 1]);
});

for (const [paging, source] of Object.entries(SOURCES)) {
  test(`a feed by ${paging} has its next page at once, and skips no row after a shift`, async () => {
    const { cache, posts, list, backend } = reading({ count: 40, list: { ids: source } });
    const feed = await watch(list.feed(NEW, { size: 10 }));
    await held(posts, range(30, 21), cache);
    same(ids(feed), range(40, 31));
    [41, 42].forEach((id) => backend.add(id));
    const more = feed.fetchNextPage();
    same([ids(feed), feed.getSnapshot().status], [range(40, 21), 'complete']);
    await more;
    while (feed.getSnapshot().hasNextPage) await feed.fetchNextPage();
    same(ids(feed), range(40, 1));
  });
}

test('a window reads ahead in the direction of travel', async () => {
  const { cache, posts, list } = reading({ count: 200 });
  const view = await watch(list.window(NEW, { start: 100, count: 25 }));
  await held(posts, range(75, 51), cache);
  view.setRange(50, 25);
  await held(posts, range(175, 151), cache);
  same(states(posts.byIds([110])), ['pending']);
});

test('with whole pages alone, those are read ahead, but not past the end', async () => {
  const end = rests();
  const { cache, posts, list, backend } = setup({
    count: 5,
    cache: { readAhead: 3 },
    posts: { items: undefined },
    list: { pages: PAGES },
  });
  await watch(list.page(NEW, { size: 3 }));
  await end(cache);
  await held(posts, [2, 1], cache);
  same(backend.take(), ['/pages?offset=0&limit=3', '/pages?offset=3&limit=2']);
});

for (const status of [500, 403]) {
  test(`a ${status} while reading ahead stays off the screen, and the next view tries again`, async () => {
    const { cache, list, backend } = reading();
    backend.intercept = (url) => (url.includes('offset=3') ? new Response('', { status }) : undefined);
    const failed = new Promise((resolve) => cache.onEvent(({ type }) => type === 'error' && resolve()));
    const snapshots = record(await watch(list.page(NEW, { size: 3 })));
    await failed;
    backend.intercept = () => undefined;
    same([ids(await list.page(NEW, { page: 2, size: 3 }).settled()), snapshots.length], [[27, 26, 25], 1]);
  });
}

for (const [state, object, key, value] of [
  ['hidden', document, 'visibilityState', 'hidden'],
  ['offline', navigator, 'onLine', false],
  ['saving data', navigator, 'connection', { saveData: true }],
]) {
  test(`nothing is read ahead while ${state}`, async () => {
    const end = rests();
    const { cache, posts, list, backend } = reading();
    Object.defineProperty(object, key, { value, configurable: true });
    try {
      await watch(list.page(NEW, { size: 3 }));
      same([await end(cache), backend.take('/ids').length], [[100], 1]);
    } finally {
      delete object[key];
    }
    dispatchEvent(new Event('online'));
    await end(cache);
    await held(posts, [27], cache);
  });
}

test('typing and writes make a view rest longer, and what is held is not asked for again', async () => {
  const end = rests();
  const now = Date.now();
  patch(Date, 'now', () => () => now);
  const { cache, posts, list, backend } = reading();
  await list.page({ sort: 'o' }, { size: 3 }).settled();
  const view = await watch(list.page({ sort: 'old' }, { size: 3 }));
  await new Promise((resolve) => setTimeout(resolve));
  same(await end(cache), [600]);
  await held(posts, [4, 5, 6], cache);
  backend.take();
  for (const id of [1, 4]) await posts.update(id, () => backend.edit(id));
  await view.settled();
  same(await end(cache), [600]);
  assert.notMatch(backend.take().join(), /offset=3|ids=4/);
});

test('readAhead must be a small whole number', async () => {
  await fails(() => setup({ cache: { readAhead: true } }), 'config', /readAhead must be a whole number from 0/);
  await fails(() => setup({ list: { readAhead: 101 } }), 'limit', /readAhead is above 100/);
});

test('an unknown page comes whole though most of its items are held, and its refresh as IDs', async () => {
  const { posts, list, backend } = setup({ list: { ids: SOURCES.offset, pages: PAGES } });
  await posts.getMany(range(30, 22));
  backend.take();
  await (await watch(list.page(NEW, { size: 10 }))).settled();
  await list.invalidate();
  await list.page(NEW, { size: 10 }).settled();
  same(backend.take(), ['/pages?offset=0&limit=10', '/ids?offset=0&limit=10']);
});

test('an invalidation does not put off the first reading ahead', async () => {
  const end = rests();
  const { cache, list } = reading();
  const view = await watch(list.page(NEW, { size: 3 }));
  await list.invalidate();
  await view.settled();
  same(await end(cache), [100]);
});
