// Lists within a base that is kept whole; counts; `since`.

import { board } from '../board.js';
import {
  assert,
  fails,
  ids,
  isError,
  NEW,
  onDisk,
  patch,
  range,
  record,
  same,
  seeded,
  setup,
  skip,
  slowWrite,
  SOURCES,
  test,
  until,
  watch,
} from '../kit.js';
import { project, projectBackend, source, triaged } from '../project.js';

const shown = (view) => [ids(view), view.getSnapshot().total];
const wanted = (backend, params, count) => [
  triaged(backend.all(), params).slice(0, count),
  triaged(backend.all(), params).length,
];

test('a list within a base is never complete with a part of it, and says how far it is', async () => {
  const { triage, backend } = project();
  const view = triage.page({}, { size: 5 });
  const snapshots = record(view);
  await view.settled();
  const filling = snapshots.filter(({ progress }) => progress?.items);
  same(
    new Set(filling.map(({ status, progress }) => `${status} ${progress.items}/${progress.total}`)),
    new Set(['filling 50/120', 'filling 100/120']),
  );
  for (const snapshot of snapshots.filter(({ status }) => status === 'complete'))
    same([ids(snapshot), snapshot.total], wanted(backend, {}, 5));
  same([view.getSnapshot().status, view.getSnapshot().progress, backend.take().length], ['complete', undefined, 3]);
});

test('a base whose load has failed halfway loses no row that has slipped up meanwhile', async () => {
  const { triage, backend } = project({ count: 90, base: { staleTime: Infinity } });
  backend.save(1, { project: 2 });
  const answer = backend.intercept;
  backend.intercept = (url, query) => (query.page > 1 ? new Response('', { status: 409 }) : answer(url, query));
  const view = triage.page({ sort: 'id' }, { size: 200 });
  await until(view, ({ error }) => error);
  // The total stays as it was, and issue 40 is now on the first page.
  backend.posts.delete(90);
  backend.save(1, { project: 1 });
  backend.intercept = answer;
  dispatchEvent(new Event('online'));
  const whole = await until(view, ({ status }) => status === 'complete');
  same(ids(whole).slice(-89), range(89, 1));
});

test('once the base is whole, every kind of view is answered at once, with no request', async () => {
  const { triage, backend } = project();
  await watch(triage.page({}));
  backend.take();
  skip(3600_000);
  const params = { label: 1, sort: 'id' };
  const [all, total] = wanted(backend, params, Infinity);
  const [page, feed, window, count] = [
    triage.page(params, { page: 2, size: 7 }),
    triage.feed(params, { size: 7 }),
    triage.window(params, { start: 30, count: 20 }),
    triage.count(params),
  ];
  same(
    [page, feed, window, count].map(shown),
    [all.slice(7, 14), all.slice(0, 7), all.slice(30), []].map((rows) => [rows, total]),
  );
  [page, feed, window, count].forEach(record);
  same(ids(await feed.fetchNextPage()), all.slice(0, 14));
  window.setRange(3, 2);
  same(ids(window), all.slice(3, 5));
  same((await triage.ids(params)).map(Number), all);
  await triage.prefetch(params, { pages: 'all' });
  same(backend.take(), []);
});

test('`iterate` gives the rows of a list within a base', async () => {
  const { triage, backend } = project();
  const all = [];
  for await (const items of triage.iterate({ label: 2 }, { size: 15 })) all.push(...items.map(({ id }) => id));
  same(all, triaged(backend.all(), { label: 2 }));
});

test('writes move rows and counts at once, and one with a result causes no request', async () => {
  const { triage, issues, backend, change, cache } = project();
  const [view, count] = await Promise.all([
    watch(triage.page({ label: 0 }, { size: 3 })),
    watch(triage.count({ label: 0 })),
  ]);
  backend.take();
  const write = slowWrite();
  const failing = change(1, { votes: 99, labels: [{ id: 0 }] }, write.write).catch(() => {});
  same([ids(view)[0], count.getSnapshot().total], [1, 41]);
  write.resolve(backend.save(1, { votes: 99, labels: [{ id: 0 }] }));
  await failing;
  const fields = { title: 'new', project: 1, votes: 100, labels: [{ id: 0 }] };
  const inserting = issues.insert(() => backend.save(121, fields), { optimistic: fields, useResult: true });
  same([view.getSnapshot().items[0].title, count.getSnapshot().total], ['new', 42]);
  await inserting;
  await issues.remove(111, () => backend.posts.delete(111), { optimistic: true });
  await change(90, { project: 2 });
  await Promise.all([view.settled(), cache.flush()]);
  same([shown(view), count.getSnapshot().total, backend.take()], [wanted(backend, { label: 0 }, 3), 40, []]);
});

test('offline, after a reload and after a failed write, the rows are only stale', async () => {
  const first = project();
  await watch(first.triage.page({}));
  await first.cache.close();
  first.backend.isOffline = true;
  const { triage, backend, change } = project({ name: first.name, backend: first.backend });
  const view = await watch(triage.page({ label: 2 }, { size: 4 }));
  await change(5, { votes: 99 }, () => Promise.reject(new TypeError('offline'))).catch(() => {});
  const other = triage.page({ label: 1 }, { size: 4 });
  same([shown(view), shown(other)], [wanted(backend, { label: 2 }, 4), wanted(backend, { label: 1 }, 4)]);
  assert.include(other.getSnapshot(), { status: 'complete', isStale: true });
});

test('its own source answers while the base is loading, and is not asked afterwards', async () => {
  const pages = {
    ...source('&label={label}'),
    url: source('&label={label}').url.replace('/issues?project={project}&', '/own?'),
  };
  const { triage, backend } = project({ list: { pages } });
  const [gate, view] = [backend.hold('/issues'), triage.page({ label: 1, sort: 'id' }, { size: 3 })];
  record(view);
  same(ids(await until(view, ({ status }) => status === 'complete')), [118, 115, 112]);
  gate.release();
  await until(view, ({ progress }) => !progress);
  backend.take();
  await view.refresh();
  await watch(triage.page({ label: 2 }));
  same([ids(view), backend.take('/own')], [[118, 115, 112], []]);
});

test('over a whole base, nothing is left open', async () => {
  const backend = projectBackend(4);
  [{ owner: 'Émile' }, { owner: null }, { owner: '' }, {}].forEach((fields, index) => backend.save(index + 1, fields));
  const { triage } = project({ backend, list: { rule: (rule) => rule } });
  await watch(triage.page({}));
  for (const [rule, rows] of [
    [{ orderBy: [{ owner: 'asc' }] }, [3, 1, 4, 2]],
    [{ orderBy: [{ owner: 'desc' }] }, [1, 3, 4, 2]],
    [{ where: { owner: '' } }, [3]],
    [{ where: { owner: { in: [] } } }, []],
    [{ where: { owner: { not: '' } } }, [4, 2, 1]],
    [{ where: { owner: { contains: 'éM' } } }, [1]],
  ])
    same(ids(triage.page(rule)), rows, JSON.stringify(rule));
});

test('over a whole base, numbers that come as text sort by their value', async () => {
  const backend = projectBackend(5);
  ['10.00', 'free', '9.50', '', '-2'].forEach((price, index) => backend.save(index + 1, { price }));
  const { triage } = project({ backend, list: { rule: (rule) => rule } });
  const orderBy = [{ price: 'asc' }];
  same(ids(await watch(triage.page({ orderBy }))), [4, 5, 3, 1, 2]);
  same(ids(triage.page({ orderBy, text: 'binary' })), [4, 5, 1, 3, 2]);
});

for (const paging of ['page', 'offset']) {
  test(`after its first page, a base by {${paging}} loads five at a time, and loses no row if it shifts meanwhile`, async () => {
    for (const shift of [() => {}, (backend) => backend.posts.delete(990), (backend) => backend.save(1001, {})]) {
      const url = `/issues?project={project}&${paging}={${paging}}&limit={limit}`;
      const { triage, backend } = project({ count: 1000, base: { pages: { ...source(), url, firstPage: undefined } } });
      const [answer, waiting, most] = [backend.intercept, [], []];
      // The latest request is answered first, whenever no more come.
      backend.intercept = async (...request) => {
        await new Promise((resolve) => waiting.push(resolve) > 1 || setTimeout(release));
        return answer(...request);
      };
      const release = () => {
        if (most.push(waiting.length) === 2) shift(backend);
        for (const resolve of waiting.splice(0).reverse()) resolve();
      };
      const view = await watch(triage.page({ sort: 'id' }, { size: 2000 }));
      const old = (ids) => ids.filter((id) => id <= 1000 && id !== 990);
      same([old(ids(view)), most[0], Math.max(...most)], [old(triaged(backend.all(), { sort: 'id' })), 1, 5]);
      assert.isAtMost(backend.take().length, 32);
    }
  });
}

test('a feed within a base opens around a row, and keeps to maxRows', async () => {
  const { triage, backend, change } = project();
  const all = triaged(backend.all(), { sort: 'id' });
  const feed = await watch(triage.feed({ sort: 'id' }, { size: 4, around: 60, maxRows: 8 }));
  same([ids(feed), feed.getSnapshot().hasPreviousPage], [[62, 61, 60, 59], true]);
  await change(100, { project: 2 });
  same(ids(await feed.fetchPreviousPage()), all.slice(54, 62));
  same(ids(await feed.fetchNextPage()), all.slice(58, 66));
  feed.showNew();
  same(ids(feed), all.slice(0, 4));
  same(ids(await watch(triage.feed({ sort: 'id' }, { size: 2, around: 999 }))), [120, 119]);
});

test('`where.test` filters beside the other conditions, and follows writes', async () => {
  const rule = ({ label }) => ({ where: { 'labels.id': { has: label }, test: ({ id, votes }) => votes > id } });
  const { triage, change } = project({ list: { rule } });
  const [view, count] = [await watch(triage.page({ label: 1 })), await watch(triage.count({ label: 1 }))];
  same(shown(view), [[], 0]);
  await change(5, { votes: 9 });
  const changing = change(4, { votes: 9 });
  same([shown(view), count.getSnapshot().total], [[[4], 1], 1]);
  await changing;
  await change(4, { votes: 1 });
  same([shown(view), count.getSnapshot().total], [[[], 0], 0]);
});

test('a `where.test` that throws or uses the cache is reported, and one beside a source is refused', async () => {
  const test = ({ id }) => (id === 2 ? issues.item(1).getSnapshot() : id === 3 ? null.votes : true);
  const { triage, issues, errors } = project({ count: 4, list: { rule: () => ({ where: { test } }) } });
  same(ids(await watch(triage.page({}))), [4, 1]);
  same(errors.map(({ message }) => /must not use the cache|TypeError/.exec(message)[0]).sort(), [
    'TypeError',
    'must not use the cache',
  ]);
  const own = project({ list: { pages: source(), rule: () => ({ where: { test } }) } });
  isError((await own.triage.page({}).settled()).error, 'config', /only for a list with `within`, and with no/);
});

test('the disk evicts a base after all else, and whole', async () => {
  const { cache, triage, issues, name } = project({ cache: { maxDiskBytes: 40_000 } });
  const stored = async (pattern) => (await cache.flush(), await onDisk(name)).filter(({ key }) => pattern.test(key));
  await triage.page({}).settled();
  const base = (await stored(/"issues"/)).length;
  assert.isAbove(base, 120);
  const others = cache.collection('others', { items: (ids) => ids.map((id) => ({ id, text: 'x'.repeat(500) })) });
  await others.getMany(range(1, 200));
  same((await stored(/"issues"/)).length, base);
  assert.isBelow((await stored(/"others"/)).length, 60);

  const posts = range(1001, 1080).map((id) => ({ id, text: 'x'.repeat(300) }));
  const second = issues.list('second', { paging: 'all', pages: () => posts });
  await watch(issues.list('in', { within: { list: second }, rule: () => ({}) }).page());
  same([(await stored(/#\d{1,3}$|everything/)).length, (await stored(/#\d{4}$/)).length], [0, 80]);
});

test('a base that is too large, or no base, is an error that says so', async () => {
  const { triage, backend, issues, everything, cache } = project();
  backend.total = 100_001;
  isError((await triage.page({}).settled()).error, 'limit', /100,000/);
  same(backend.take().length, 1);
  await fails(async () => issues.list('a', { within: { list: everything } }), 'config', /within needs a `rule`/);
  await fails(
    async () => cache.collection('other').list('a', { within: { list: everything }, rule: () => ({}) }),
    'config',
    /same collection/,
  );
});

const CHANGES = {
  'twenty edits and a new row': [
    2,
    (backend) =>
      [121, ...Array.from({ length: 20 }, (_, index) => index * 5 + 1)].forEach((id) =>
        backend.save(id, { votes: 50 + id }),
      ),
  ],
  'one row deleted and one added': [5, (backend) => (backend.posts.delete(111), backend.save(121, { votes: 9 }))],
  "an edit that is older than the user's own": [
    2,
    async (backend, change) => (backend.save(3, { votes: 70 }, Date.now() - 5000), change(4, { votes: 60 })),
  ],
  'a slow transaction': [2, (backend) => backend.save(3, { votes: 70 }, Date.now() - 45_000)],
};
for (const [what, [requests, make]] of Object.entries(CHANGES)) {
  test(`\`since\` brings ${what}, in ${requests} requests`, async () => {
    const first = project();
    first.backend.save(120, {}, Date.now() - 10_000);
    await watch(first.triage.page({}));
    await make(first.backend, first.change);
    await first.cache.close();
    skip(3600_000);
    first.backend.take();
    const { triage, backend, errors } = project({ name: first.name, backend: first.backend });
    const view = await watch(triage.page({}, { size: 30 }));
    same([shown(view), view.getSnapshot().isStale, errors], [wanted(backend, {}, 30), false, []]);
    const log = backend.take();
    same(log.length, requests, `${log}`);
  });
}

for (const [versions, returns] of [
  ['times', 1],
  ['counts', 2],
]) {
  test(`with ${versions} for versions, return number ${returns} asks only for the changes, though the newest came last`, async () => {
    const backend = projectBackend(0);
    for (const id of range(1, 120)) backend.save(id, {}, Date.now() - 864e5 - id * 90_000);
    if (versions === 'counts') for (const issue of backend.posts.values()) issue.updated = 1000 - issue.id;
    const answer = backend.intercept;
    backend.intercept = (...request) => (skip(10), answer(...request));
    const name = crypto.randomUUID();
    for (let visit = 0; visit <= returns; visit++) {
      const { triage, cache } = project({ name, backend });
      backend.take();
      same(shown(await watch(triage.page({}, { size: 3 }))), wanted(backend, {}, 3));
      await cache.close();
      skip(120_000);
    }
    same(backend.take().length, 2);
  });
}

test('`refresh()` reads a base again, whatever `since` could say', async () => {
  const { triage, backend } = project();
  const view = await watch(triage.page({}));
  backend.take();
  await view.refresh();
  same(
    backend.take().map((url) => url.includes('since')),
    [false, false, false],
  );
});

for (const [name, ids] of Object.entries(SOURCES)) {
  test(`a count by ${name} has the total, fetches no item, and holds no page up`, async () => {
    const { list, backend, cache } = setup({ list: { ids } });
    const count = await watch(list.count(NEW));
    same(
      [count.getSnapshot().status, count.getSnapshot().rows, count.getSnapshot().total, backend.take('/items')],
      ['complete', [], 30, []],
    );
    await cache.clear();
    const views = [list.count(NEW), list.page(NEW, { size: 25 })];
    const gate = backend.hold('/items');
    views.forEach(record);
    await until(views[1], ({ rows }) => rows.length);
    same(views[1].getSnapshot().rows.length, 25);
    gate.release();
  });
}

test('a count follows an optimistic move', async () => {
  const { list, change, backend } = board();
  const [, count] = await Promise.all([watch(list.page({ status: 'todo' })), watch(list.count({ status: 'done' }))]);
  backend.take();
  const moving = change(5, { status: 'done' });
  same(count.getSnapshot().total, 6);
  await moving;
  same((await count.settled()).total, 6);
});

async function run(seed, clock) {
  const count = seed % 3 ? 70 : 320;
  const [random, backend, name, log] = [seeded(seed), projectBackend(count), crypto.randomUUID(), []];
  const options = {
    backend,
    name,
    items: random.pick(undefined, { url: '/items?ids={ids}' }),
    base: random.pick({}, { since: undefined }),
  };
  const failures = [];
  const open = () => {
    const tab = project(options);
    const all = tab.triage.page({ sort: 'id' }, { size: 1000 });
    tab.views = [
      [{ sort: 'id' }, 1000, all],
      ...[0, 1].map((label) => [{ label }, 6, tab.triage.page({ label }, { size: 6 })]),
    ];
    for (const [params, size, view] of tab.views) {
      view.subscribe((snapshot) => {
        const { status, items } = all.getSnapshot();
        const expected = triaged(items, params);
        const isRight = `${ids(view)} ${view.getSnapshot().total}` === `${expected.slice(0, size)} ${expected.length}`;
        if (status === 'complete' && snapshot.status === 'complete' && !isRight)
          failures.push(`${ids(view)} is not ${expected}`);
      });
    }
    return tab;
  };
  const tabs = [open(), open()];
  for (let step = 0, next = count + 1; step < 14; step++) {
    const [at, id, fields] = [
      random.below(2),
      random.pick(...backend.posts.keys()),
      { votes: random.below(20), labels: [{ id: random.below(3) }] },
    ];
    const write = (task) => () => (backend.isOffline ? Promise.reject(new TypeError('offline')) : task());
    const steps = {
      edit: () =>
        tabs[at]
          .change(
            id,
            fields,
            write(() => backend.save(id, fields)),
            { useResult: random.chance(70) },
          )
          .catch(() => {}),
      insert: () =>
        tabs[at].issues
          .insert(
            write(() => backend.save(next++, fields)),
            { useResult: true },
          )
          .catch(() => {}),
      remove: () =>
        tabs[at].issues
          .remove(
            id,
            write(() => backend.posts.delete(id)),
            { optimistic: true },
          )
          .catch(() => {}),
      'another edits': () => backend.save(id, fields, Date.now() - random.below(50_000)),
      'another adds': () => backend.save(next++, fields),
      'another removes': () => backend.posts.delete(id),
      invalidate: () => tabs[at].everything.invalidate(),
      offline: () => (backend.isOffline = random.chance(40)),
      reload: async () => (await tabs[at].cache.close(), (tabs[at] = open())),
    };
    log.push(random.pick(...Object.keys(steps)));
    clock.ahead += 55_000;
    await steps[log.at(-1)]();
    if (random.chance(50)) await tabs[at].views[0][2].settled();
  }
  backend.isOffline = false;
  for (const tab of tabs) {
    await tab.everything.invalidate();
    for (const [params, size, view] of tab.views) {
      await view.settled();
      same([shown(view), failures], [wanted(backend, params, size), []], `seed ${seed}: ${log}`);
    }
  }
  await Promise.all(tabs.map(({ cache }) => cache.close()));
}

for (let first = 0; first < 60; first += 15) {
  test(`each complete view within a base is a plain filter and sort of it, from seed ${first}`, async () => {
    const clock = { ahead: 0 };
    patch(Date, 'now', (now) => () => now() + clock.ahead);
    for (let seed = first; seed < first + 15; seed++) await run(seed, clock);
  });
}
