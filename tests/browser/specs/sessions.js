// Seeded sessions through the public API: random views, writes and shifts, with replies that are
// reordered or fail. At rest, every view has the backend's rows and total.

import { assert, ids, NEW, range, record, same, seeded, setup, SOURCES, test } from '../kit.js';

const nextTask = () => new Promise((resolve) => setTimeout(resolve));

async function runSession(seed) {
  const { pick, chance, below } = seeded(seed + 1);
  const source = pick(...Object.keys(SOURCES));
  const { list, posts, backend, cache } = setup({
    count: pick(3, 7, 30),
    list: { ids: SOURCES[source] },
    cache: { minRefreshInterval: 0, persist: chance(30) },
  });
  const [views, held, writes] = [[], [], []];
  let lastId = 1000;
  backend.intercept = () => (chance(10) ? new Response('', { status: 500 }) : undefined);
  const shift = () =>
    chance(60) || !backend.order.length
      ? range(0, pick(0, 4, 19)).forEach(() => backend.add(++lastId))
      : backend.remove(pick(...backend.order));
  const open = () => {
    const [kind, size, page] = [pick('page', 'window', 'window', 'feed'), pick(2, 5, 10), pick(1, 1, 2, 3)];
    const start = kind === 'feed' ? 0 : (page - 1) * size;
    const view = list[kind](NEW, { page: { page, size }, window: { start, count: size }, feed: { size } }[kind]);
    record(view);
    views.push({ view, kind, start, size });
  };
  open();
  for (let step = 0; step < 15; step++) {
    const shown = pick(...views);
    pick(
      open,
      shift,
      () => void held.push(backend.hold(pick('/ids', '/items'))),
      () => held.splice(below(held.length), 1)[0]?.release(),
      () => writes.push(posts.insert(shift)),
      () => void shown.view.refresh(),
      () => void shown.view.fetchNextPage?.(),
      () => shown.view.setRange?.((shown.start = below(20)), shown.size),
    )();
    if (chance(70)) await nextTask();
  }
  backend.intercept = () => undefined;
  held.forEach(({ release }) => release());
  await Promise.all([...writes, ...views.map(({ view }) => view.settled())]);
  await (chance(50)
    ? Promise.all([list.invalidate(), posts.invalidate()])
    : Promise.all(views.map(({ view }) => view.refresh())));
  for (const { view } of views) await view.settled().then(() => view.showNew?.());
  for (const { view, kind, start, size } of views) {
    const snapshot = await view.settled();
    const place = `seed ${seed}, ${source}: a ${kind} of ${size} from ${start}`;
    const count = kind === 'feed' ? Math.max(snapshot.rows.length, size) : size;
    same([ids(snapshot), snapshot.error], [backend.order.slice(start, start + count), undefined], place);
    assert.oneOf(
      snapshot.total,
      SOURCES[source].total ? [backend.order.length] : [backend.order.length, undefined],
      place,
    );
  }
  await cache.close();
}

test('at rest, every view of a random session has the backend’s rows and total', async () => {
  for (const first of range(0, 7)) await Promise.all(range(0, 24).map((seed) => runSession(first * 25 + seed)));
});
