// `iterate` and `ids`.

import { assert, fails, NEW, PAGES, range, same, setup, slowWrite, SOURCES, test, watch } from '../kit.js';

async function collect(pages, each) {
  const all = [];
  for await (const items of pages) {
    all.push(...items.map(({ id }) => id));
    await each?.(all);
  }
  return all;
}

for (const [paging, source] of Object.entries(SOURCES)) {
  test(`iterate by ${paging} gives each item once while the list shifts`, async () => {
    const { posts, list, backend } = setup({ count: 60, list: { ids: source } });
    await watch(list.page(NEW));
    let newest = 60;
    const all = await collect(list.iterate(NEW, { size: 10 }), async ({ length }) => {
      if (length % 20) await posts.remove(61 - length, () => backend.remove(61 - length));
      else await posts.insert(() => [backend.add(++newest), backend.add(++newest)]);
    });
    same(
      all.filter((id) => id <= 60),
      range(60, 1),
    );
    same(new Set(all).size, all.length);
  });
}

test('iterate holds a page of items at a time, and asks for each page once', async () => {
  const { cache, list, backend } = setup({
    count: 2000,
    cache: { maxMemoryBytes: 1, persist: false },
    posts: { items: undefined },
    list: { pages: PAGES },
  });
  let most = 0;
  same(await collect(list.iterate(NEW), () => (most = Math.max(most, cache.stats().memoryBytes))), range(2000, 1));
  // The last finds out that the list ends where its total says.
  same(backend.take().length, 21);
  assert.isBelow(most, 10_000);
});

test('iterate goes through a merge, and stops on an abort, a failure or a logout', async () => {
  const { cache, posts, list, backend } = setup();
  const part = posts.list('part', {
    ids: ({ params }) =>
      range(30, 1)
        .filter((id) => id % 2 === params.odd)
        .map((id) => ({ id, score: id })),
    paging: 'all',
    scoreField: 'score',
  });
  const merged = posts.list('merged', { merge: { list: part, over: () => [{ odd: 0 }, { odd: 1 }] } });
  same(await collect(merged.iterate({}, { size: 7, fresh: true })), range(30, 1));
  const controller = new AbortController();
  backend.take();
  same(
    await collect(list.iterate(NEW, { size: 5, signal: controller.signal }), () => controller.abort('enough')).catch(
      (reason) => reason,
    ),
    'enough',
  );
  same(backend.take().length, 1);
  await fails(
    collect(list.iterate(NEW, { size: 5 }), () => cache.clear()),
    'closed',
  );
  await fails(
    collect(list.iterate(NEW, { size: 5 }), () => (backend.intercept = () => new Response('', { status: 500 }))),
    'http',
  );
});

test('ids takes a size, tells its progress, and can be cancelled', async () => {
  const { list, backend } = setup({ count: 2500 });
  const progress = [];
  same((await list.ids(NEW, { size: 1000, onProgress: (step) => progress.push(step) })).length, 2500);
  same(
    [backend.take().length, progress],
    [3, [1000, 2000, 2500].map((items, index) => ({ pages: index + 1, items, total: 2500 }))],
  );
  const [controller, gate] = [new AbortController(), backend.hold('/ids')];
  const reading = list.ids({ sort: 'old' }, { signal: controller.signal });
  const request = await gate.arrived;
  const aborted = new Promise((resolve) => (request.signal.onabort = resolve));
  controller.abort('no');
  same(await reading.catch((reason) => reason), 'no');
  await aborted;
});

test('with fresh, ids gives no order from before the call, even during a write or when offline', async () => {
  const { posts, list, backend } = setup({ count: 2, list: { staleTime: 60_000 } });
  await list.ids(NEW);
  backend.add(3);
  same(
    [await list.ids(NEW), await list.ids(NEW, { fresh: true })],
    [
      ['2', '1'],
      ['3', '2', '1'],
    ],
  );
  const slow = slowWrite();
  const write = posts.update(1, slow.write);
  backend.add(4);
  same((await list.ids(NEW, { fresh: true }))[0], '4');
  slow.resolve();
  await write;
  backend.intercept = () => Promise.reject(new TypeError('offline'));
  await fails(list.ids(NEW, { fresh: true }), 'network');
});

test('prefetch with startPage warms just that page, and its view asks for nothing', async () => {
  const { list, backend } = setup({ list: { minRefreshInterval: 0 } });
  await list.prefetch(NEW, { startPage: 7, size: 2 });
  const view = list.page(NEW, { page: 7, size: 2 });
  same(view.getSnapshot().status, 'complete');
  same([(await view.settled()).isStale, backend.take()], [false, ['/ids?offset=12&limit=2', '/items?ids=18,17']]);
});
