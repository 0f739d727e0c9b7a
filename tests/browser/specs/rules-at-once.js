// What a view with a rule shows follows from its order and its items, however those have come.

import { board, RULE } from '../board.js';
import { assert, ids, isError, nextEvent, range, record, same, slowWrite, test, until, watch } from '../kit.js';

const shown = (view) => [ids(view), view.getSnapshot().total];
const columns = (list, size = 10, kind = 'page') =>
  Promise.all(['todo', 'done'].map((status) => watch(list[kind]({ status }, { size }))));
const offline = () => Promise.reject(new TypeError('offline'));

test('a card that someone else has moved leaves its old column when it is fetched for its new one', async () => {
  const { list, backend, errors } = board();
  const [todo, done] = await columns(list);
  backend.edit(5, { status: 'done' });
  for (const view of [todo, done]) view.subscribe(() => assert(!ids(todo).includes(5) || !ids(done).includes(5)));
  await done.refresh();
  await until(done, (snapshot) => ids(snapshot).includes(5));
  same([shown(todo), errors], [[[9, 7, 3, 1], 4], []]);
});

test('a card stays moved when a read has overtaken its write', async () => {
  const { list, tasks, backend, change } = board();
  const [[todo, done], write] = [await columns(list), slowWrite()];
  const moving = change(5, { status: 'done' }, write.write);
  await Promise.all([todo.refresh(), done.refresh()]);
  const result = backend.edit(5, { status: 'done' });
  await tasks.item(5).refresh();
  const gate = backend.hold('/ids');
  write.resolve(result);
  await moving;
  same(
    [ids(todo), ids(done)],
    [
      [9, 7, 3, 1],
      [10, 8, 6, 5, 4, 2],
    ],
  );
  gate.release();
});

test('a card stays moved over a reload, before its columns are refreshed', async () => {
  const first = board();
  await columns(first.list);
  await first.cache.flush();
  first.backend.failure = offline;
  await first.change(5, { status: 'done' });
  await first.cache.close();
  const views = await columns(board({ name: first.name, backend: first.backend }).list);
  same(views.map(shown), [
    [[9, 7, 3, 1], 4],
    [[10, 8, 6, 5, 4, 2], 6],
  ]);
});

test('a pushed card that is not held makes the totals stale, here and in another tab', async () => {
  for (const op of ['put', 'patch']) {
    const { list, cache, backend, name } = board({ count: 30 });
    const views = [...(await columns(list, 2)), ...(await columns(board({ name, backend }).list, 2))];
    const item = backend.edit(1, { status: 'done', votes: 999 });
    await cache.apply({ op, collection: 'tasks', id: 1, item, fields: item });
    await Promise.all(views.map((view, index) => until(view, ({ total }) => total === [14, 16][index % 2])));
    same(ids(await views[3].settled()), [1, 30]);
  }
});

test('700 cards that are moved at once all stay moved', async () => {
  const { list, tasks, backend } = board({ count: 1400 });
  const [todo, done] = await columns(list, 1400);
  const [all, gate] = [ids(todo), backend.hold('/ids')];
  await tasks.update(all, () => all.map((id) => backend.edit(id, { status: 'done' })), {
    optimistic: (task) => ({ ...task, status: 'done' }),
    useResult: true,
  });
  same(
    [shown(todo), shown(done)],
    [
      [[], 0],
      [range(1, 1400).reverse(), 1400],
    ],
  );
  gate.release();
});

test('a rule reads an embedded record as the view shows it', async () => {
  let users;
  const { list, cache, backend } = board({
    count: 4,
    rule: ({ q }) => ({ ...RULE({}), where: { 'assignee.team': q } }),
    options: (cache) => ({ embeds: { assignee: (users = cache.collection('users')) } }),
  });
  for (const id of range(1, 4)) backend.edit(id, { title: 'ab'[id % 2], assignee: { id: id % 2, team: 'ab'[id % 2] } });
  await list.prefetch({}, { pages: 'all' });
  const a = await watch(list.page({ q: 'a' }));
  backend.failure = offline;
  await cache.apply({ op: 'put', collection: users.name, item: { id: 0, team: 'b' } });
  same(
    [shown(a), shown(list.page({ q: 'b' }))],
    [
      [[], 0],
      [[4, 3, 2, 1], 4],
    ],
  );
});

test('a rule that throws is the error of its view', async () => {
  const { list } = board({ rule: () => null.status });
  isError((await list.page({}).settled()).error, 'config', /the rule of list "board" threw TypeError/);
});

test('a list that a write names is refreshed, whatever its rule says', async () => {
  const { list, tasks, backend } = board();
  const [todo] = await columns(list);
  backend.take();
  await tasks.update(5, () => backend.edit(5, { title: 'new' }), {
    useResult: true,
    lists: [{ list, params: { status: 'todo' } }],
  });
  await todo.settled();
  same(backend.take('/ids').length, 1);
});

test('your own move does not wait behind `newCount` where the rule is partial', async () => {
  const { list, change } = board({ rule: (params) => ({ ...RULE(params), partial: true }) });
  const [, done] = await columns(list, 10, 'feed');
  await change(5, { status: 'done', votes: 500 });
  same([ids(await done.settled())[0], done.getSnapshot().newCount], [5, 0]);
});

test('a dragged card keeps its place when the backend renumbers its column', async () => {
  const { list, backend, change } = board();
  const [todo] = await columns(list);
  const gate = backend.hold('/ids');
  await change(
    3,
    { votes: 60 },
    () => (
      backend.edit(5, { votes: 30 }),
      backend.edit(3, { votes: 70 }),
      backend.edit(7, { votes: 80 }),
      backend.posts.get(3)
    ),
  );
  same(ids(todo), [9, 7, 3, 5, 1]);
  gate.release();
});

test('a failed write leaves what is proven, and makes it stale', async () => {
  const { list, backend, change } = board();
  await list.prefetch({}, { pages: 'all' });
  backend.failure = offline;
  const views = await columns(list);
  await change(5, { status: 'done' }, offline).catch(() => {});
  same(
    views.map((view) => [ids(view).length, view.getSnapshot().isStale]),
    [
      [5, true],
      [5, true],
    ],
  );
});

const FIELDS = [
  { price: '9.00', level: 'high', at: '2026-01-30T12:00:00Z', tags: [], name: 'Élan', owner: null },
  { price: '10.00', level: 'low', at: '2026-01-31T12:00:00Z', tags: [1], name: 'apple', owner: 'ann' },
  { price: '1.14', level: 'medium', at: '2026-02-01T00:00:00Z', tags: [1, 2], name: 'Zebra', owner: 'bob' },
];
const [number, byId] = [{ types: { price: 'number' } }, [{ id: 'asc' }]];

// With no IDs, it is left open.
for (const [rule, wanted] of [
  [{ where: { owner: '' } }],
  [{ where: { owner: { in: [] } } }],
  [{ where: { votes: { gte: null } } }],
  [{ where: { price: { lte: '10' } }, text: 'binary' }],
  [{ where: { price: { lte: '10' } }, ...number }, [1, 2, 3]],
  [{ where: { price: 1.14 } }, [3]],
  [{ orderBy: [{ price: 'asc' }], text: 'binary' }],
  [{ orderBy: [{ price: 'asc' }], ...number }, [3, 1, 2]],
  [{ orderBy: [{ level: 'asc' }], types: { level: ['low', 'medium', 'high'] } }, [2, 3, 1]],
  [{ where: { at: { lte: '2026-01-31' } } }],
  [{ where: { at: { lte: '2026-01-31' } }, types: { at: 'date' } }, [1, 2]],
  [{ where: { at: { gte: '2026-01-31' } } }, [2, 3]],
  [{ where: { at: { lt: '2026-02-01' } } }, [1, 2]],
  [{ orderBy: [{ name: 'asc' }], text: { locale: 'en' } }, [2, 1, 3]],
  [{ where: { or: [{ owner: null }, { level: 'medium' }] } }, [1, 3]],
  [{ where: { tags: { hasAny: [2, 3] } } }, [3]],
  [{ where: { tags: { hasAll: [1] } } }, [2, 3]],
  [{ where: { tags: { empty: true }, owner: { empty: true } } }, [1]],
  [{ where: { name: { contains: 'PL' } } }, [2]],
  [{ where: { name: { contains: 'él' } } }],
  [{ where: { name: { contains: 'él' } }, text: { locale: 'en' } }, [1]],
]) {
  test(`${JSON.stringify(rule)} ${wanted ? 'proves its rows' : 'is left open'}`, async () => {
    const { list, backend } = board({ count: 3, rule: ({ q }) => (q ? { orderBy: byId, ...rule } : RULE({})) });
    FIELDS.forEach((fields, index) => backend.edit(index + 1, fields));
    await list.prefetch({}, { pages: 'all' });
    const snapshot = list.page({ q: 'x' }).getSnapshot();
    same(snapshot.status === 'complete' ? ids(snapshot) : undefined, wanted);
  });
}

test('a param that the template drops is no filter for the rule', async () => {
  const { list } = board({ count: 3 });
  await list.prefetch({}, { pages: 'all' });
  same(shown(list.page({ status: null, sort: 'due' })), [[1, 2, 3], 3]);
});

test('a rule that can never tell says so once', async () => {
  const { list, backend, errors } = board({ count: 1, rule: () => ({ where: { tags: null } }) });
  backend.edit(1, { tags: [] });
  await (await watch(list.page())).refresh();
  same(
    errors.map(({ message }) => /can never tell at tags/.test(message)),
    [true],
  );
});

test('a mismatch turns the rule off only for its own shape of filter and sort', async () => {
  const rule = ({ q, ...params }) => (q ? { where: { label: q } } : RULE(params));
  const { list, cache, backend, change } = board({ rule });
  for (const id of range(1, 10)) backend.edit(id, { label: 'other' });
  const [reported, [todo]] = [nextEvent(cache, ({ error }) => error), await columns(list)];
  const labelled = list.page({ q: 'post' });
  record(labelled);
  isError((await reported).error, 'config', /is wrong.*label/);
  same((await labelled.settled()).rows.length, 10);
  const moving = change(1, { votes: 99 });
  same(ids(todo)[0], 1);
  await moving;
});

test('a backend that hides rows unless asked is reported, and proves nothing more', async () => {
  const { list, cache, backend } = board();
  backend.edit(3, { status: 'archived' });
  const { intercept } = backend;
  backend.intercept = (url, query) => {
    const reply = intercept(url, query);
    return reply && !query.status ? { ids: reply.ids.filter((id) => id !== 3), total: 9 } : reply;
  };
  await list.prefetch({}, { pages: 'all' });
  const reported = nextEvent(cache, ({ error }) => error);
  same(ids(await watch(list.page({ status: 'archived' }))), [3]);
  isError((await reported).error, 'config', /lists 3 only for a narrower filter/);
  assert.notEqual(list.page({ status: 'archived', sort: 'due' }).getSnapshot().total, 0);
});
