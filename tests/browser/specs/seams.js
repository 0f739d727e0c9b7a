// Lists that shift between two requests. `tests/native/seams.rs` has the rarer cases, and the model.

import { assert, ids, isError, NEW, PAGES, range, record, same, seeded, setup, SOURCES, test, watch } from '../kit.js';

const BY_POSITION = ['offset', 'offset with no total', 'page number'];
const WHOLE_READS = {
  ids: async (list) => (await list.ids(NEW)).map(Number),
  iterate: async (list) => (await Array.fromAsync(list.iterate(NEW))).flat().map(({ id }) => id),
};

/** Deletes the `gone` rows, and puts the `added` ones on top. */
function replace(backend, gone, added) {
  gone.forEach((id) => backend.remove(id));
  added.forEach((id) => backend.add(id));
}

/** Reads a feed to its end, with `change` before each "see more". Gives its last snapshot. */
async function scroll({ list }, change = () => {}, size = 10) {
  const feed = await watch(list.feed(NEW, { size }));
  let snapshot = feed.getSnapshot();
  for (let page = 1; snapshot.hasNextPage && !snapshot.error; page++) {
    change(page);
    snapshot = await feed.fetchNextPage();
  }
  return snapshot;
}

/** Holds that the feed ends with no error, and has each of the first `count` rows that is left. */
async function assertNoneLost(kit, count, change) {
  const snapshot = await scroll(kit, change);
  const lost = kit.backend.order.filter((id) => id <= count && !ids(snapshot).includes(id));
  same([lost, snapshot.error, kit.errors], [[], undefined, []]);
}

for (const paging of BY_POSITION) {
  const open = (count) => setup({ count, list: { ids: SOURCES[paging] } });

  test(`a feed by ${paging} that has lost its seam once still finds the next`, async () => {
    const kit = open(150);
    await assertNoneLost(kit, 150, (page) => {
      if (page === 1) replace(kit.backend, range(149, 138), range(201, 212));
      if (page === 3) replace(kit.backend, range(129, 125), []);
    });
  });

  test(`a feed by ${paging} of whose first page one row is left blames no tie-breaker`, async () => {
    const kit = open(150);
    await assertNoneLost(kit, 150, (page) => page === 1 && replace(kit.backend, range(149, 141), range(201, 212)));
  });

  test(`iterate by ${paging} gives every row, though each page is removed as it comes`, async () => {
    const [{ list, backend }, seen] = [open(35), []];
    for await (const page of list.iterate(NEW, { size: 10 })) {
      seen.push(...page.map(({ id }) => id));
      page.forEach(({ id }) => backend.remove(id));
    }
    same(seen, range(35, 1));
  });

  for (const [name, read] of Object.entries(WHOLE_READS)) {
    test(`${name} by ${paging} skips no row where one goes above and one comes below between two pages`, async () => {
      for (const before of [2, 3, 4]) {
        const [{ list, backend }, kept] = [open(450), range(449, 1)];
        let requests = 0;
        backend.intercept = (url) => {
          if (!url.startsWith('/ids') || ++requests !== before) return;
          replace(backend, [450], [451]);
          backend.order = [...kept, 451];
        };
        same((await read(list)).slice(-450), [...kept, 451]);
      }
    });
  }
}

test('a feed follows the total through one burst after another', async () => {
  const { list, backend } = setup({ count: 100 });
  const [feed, firstIds] = [await watch(list.feed(NEW, { size: 10 })), [101, 201, 301]];
  backend.intercept = (url) => {
    const first = url.startsWith('/ids') && firstIds.shift();
    if (first) replace(backend, [], range(first, first + 44));
  };
  same([ids(await feed.fetchNextPage()), firstIds], [range(100, 81), []]);
});

for (const [fate, change] of Object.entries({
  'has moved to the end': (backend) => (backend.order = [...backend.order.filter((id) => id !== 91), 91]),
  'is deleted': (backend) => backend.remove(91),
})) {
  test(`a feed by {lastId} goes on when its last row ${fate}`, async () => {
    const kit = setup({ count: 100, list: { ids: SOURCES.max_id } });
    // The backend looks the row up, and finds nothing after one that is gone.
    kit.backend.intercept = (url, { after, limit }) => {
      const start = kit.backend.order.indexOf(+after) + 1;
      if (after) return { rows: start ? kit.backend.order.slice(start, start + +limit) : [] };
    };
    await assertNoneLost(kit, 100, (page) => page === 1 && change(kit.backend));
  });
}

test('a feed by {lastScore} alone shows the rows that are tied across an edge, or says why it cannot', async () => {
  const read = (cap) => {
    const source = { url: '/ids?below={lastScore}&limit={limit}', path: 'rows' };
    const kit = setup({ list: { ids: source, scoreField: 'score' } });
    const entries = range(30, 1).map((id) => ({ id, score: Math.floor(id / 7) }));
    kit.backend.intercept = (url, { below = Infinity, limit }) =>
      limit && { rows: entries.filter(({ score }) => score < +below).slice(0, Math.min(limit, cap)) };
    return scroll(kit);
  };
  same(ids(await read(Infinity)), range(30, 1));
  isError((await read(6)).error, 'config', /add \{lastId\}/);
});

test('a numbered page has its own rows, whatever the server caps it at', async () => {
  for (const page of [1, 2, 3]) {
    const { list, backend } = setup({ count: 50, list: { ids: SOURCES['page number'] } });
    backend.intercept = (url, query) => {
      const limit = Math.min(query.limit, 10);
      if (limit) return { rows: backend.order.slice(Math.max(query.page - 1, 0) * limit).slice(0, limit), total: 50 };
    };
    same(ids(await list.page(NEW, { page, size: 20 }).settled()), backend.order.slice((page - 1) * 20, page * 20));
  }
});

test('a large window asks for each numbered page once, in whatever order they come', async () => {
  const source = { ...PAGES, url: '/pages?page={page}&limit={limit}', maxLimit: 50, firstPage: 1 };
  const { list, posts, backend } = setup({ count: 608, list: { pages: source } });
  const [second, last] = [backend.hold('/pages?page=2&'), backend.hold('/pages?page=13&')];
  void last.arrived.then(last.release).then(second.release);
  const view = await watch(list.window(NEW, { start: 0, count: 2000 }));
  same([ids(view), backend.take().length], [range(608, 1), 13]);
  await posts.insert(async () => backend.add(609), { useResult: true });
  same([ids(await view.settled()), backend.take('/pages').length], [range(609, 1), 13]);
});

for (const status of [400, 409]) {
  test(`a refusal of the row that one feed names, with ${status}, is no error in the other views of its list`, async () => {
    const source = { url: '/ids?around={aroundId}&before={firstId}&after={lastId}&limit={limit}', path: 'rows' };
    const { list, backend } = setup({ count: 100, list: { ids: source } });
    backend.intercept = (url, { around, before, after, limit }) => {
      const [named, { order }] = [+(around ?? before ?? after), backend];
      if (named && !backend.posts.has(named)) return new Response('', { status });
      const index = order.indexOf(named);
      if (around) return { rows: order.slice(Math.max(index - (limit >> 1), 0)).slice(0, limit) };
      if (before) return { rows: order.slice(Math.max(index - limit, 0), index) };
    };
    const feed = await watch(list.feed(NEW, { size: 1, around: 30 }));
    replace(backend, range(40, 20), []);
    const page = list.page(NEW, { page: 9, size: 4 });
    const snapshots = record(page);
    await Promise.all([feed.fetchNextPage(), page.settled()]);
    same([ids(page), snapshots.filter(({ error }) => error)], [range(68, 65), []]);
    assert.isTrue(backend.log.some((url) => /after=[23]\d&/.test(url)));
  });
}

/** Has the backend take the hidden rows out of each page that it has cut. Gives a function for the rest. */
function hide(backend, isHidden, total) {
  const shown = (rows = backend.order) => rows.filter((id) => !isHidden(id));
  backend.intercept = (url, { limit, page, offset = (page - 1) * limit }) =>
    limit && { rows: shown(backend.order.slice(+offset, +offset + +limit)), more: +offset + +limit < total, total };
  return shown;
}

for (const place of ['offset={offset}', 'page={page}']) {
  const source = (end) => ({ url: `/ids?${place}&limit={limit}`, path: 'rows', firstPage: 1, ...end });

  for (const end of [{ hasMore: 'more' }, { total: 'total' }, { hasMore: 'more', total: 'total' }]) {
    test(`a list by ${place} with ${Object.keys(end).join(' and ')} gets past any rows that its pages hide`, async () => {
      for (const seed of range(1, 40)) {
        const { below, pick, chance } = seeded(seed);
        const [size, share, first] = [pick(3, 10, 20), pick(0, 10, 50, 80), 1 + below(60)];
        const run = range(first, first + below(50));
        // With a total alone, a long run of empty pages that takes in the last is the end.
        const mayHide = (id) => end.hasMore || (seed % 2 ? id > 1 : id % (4 * size));
        const isHidden = (id) => mayHide(id) && (run.includes(id) || chance(share));
        const hidden = range(1, 60).filter(isHidden);
        const { list, backend } = setup({ count: 60, list: { ids: source(end) }, cache: { persist: false } });
        const shown = hide(backend, (id) => hidden.includes(id), 60);
        const snapshot = await scroll({ list }, undefined, size);
        const story = `seed ${seed}, ${shown(range(60, 1))}: ${backend.take('/ids').join(' ')}`;
        same([ids(snapshot), snapshot.error], [shown(range(60, 1)), undefined], story);
      }
    });
  }

  const rule = () => ({ orderBy: [{ id: 'desc' }] });
  const LONG = { count: 2000, list: { ids: source({ total: 'total' }), rule } };

  test(`a kept list by ${place} is whole after many empty pages, and ends below a total that is too high`, async () => {
    for (const [isHidden, total] of [
      [(id) => id > 20 && id < 1800, 2000],
      [(id) => id < 1800, 90_000],
    ]) {
      const { posts, list, backend } = setup(LONG);
      const shown = hide(backend, isHidden, total);
      const kept = posts.list('kept', { within: { list }, rule });
      const { rows, error } = (await watch(kept.page({}, { size: 300 }))).getSnapshot();
      same([rows.map(({ id }) => +id), error], [shown(), undefined]);
    }
  });

  test(`a feed by ${place} that has ended far below its total goes on when the list grows, after a reload too`, async () => {
    let least = 1966;
    let kit = setup(LONG);
    const shown = hide(kit.backend, (id) => id < least, 1e12);
    same(ids(await scroll(kit)), range(2000, 1966));
    for (const reloads of [false, true]) {
      least -= 25;
      if (reloads) kit = await kit.reopen();
      await kit.list.invalidate();
      const snapshot = await scroll(kit);
      same([ids(snapshot), snapshot.error], [shown(), undefined]);
      assert.isBelow(kit.backend.take('/ids').length, 50);
    }
  });
}
