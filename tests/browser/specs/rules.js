// Lists that know their filter and sort.

import { board, RULE } from '../board.js';
import {
  assert,
  freshPackage,
  ids,
  isError,
  nextEvent,
  range,
  record,
  same,
  slowWrite,
  test,
  until,
  watch,
} from '../kit.js';

const shown = (view) => [ids(view), view.getSnapshot().total];
const settle = (...views) => Promise.all(views.map((view) => view.settled()));
const OPEN = {
  page: (list, params, size) => list.page(params, { size }),
  feed: (list, params, size) => list.feed(params, { size }),
  window: (list, params, count) => list.window(params, { start: 0, count }),
};
const columns = (list, open = OPEN.page, size = 10) =>
  Promise.all(['todo', 'done'].map((status) => watch(open(list, { status }, size))));

for (const [kind, open] of Object.entries(OPEN)) {
  test(`in a ${kind}, a moved row is in its new place at once, and a failure moves it back`, async () => {
    const { list, change, errors } = board();
    const [todo, done] = await columns(list, open);
    const counts = [];
    for (const view of [todo, done]) view.subscribe(() => counts.push(ids(todo).length + ids(done).length));
    const write = slowWrite();
    const moving = change(5, { status: 'done', votes: 500 }, write.write).catch(() => {});
    same(
      [shown(todo), shown(done)],
      [
        [[9, 7, 3, 1], 4],
        [[5, 10, 8, 6, 4, 2], 6],
      ],
    );
    write.reject(new Error('no'));
    await moving;
    same(
      [shown(todo), shown(done)],
      [
        [[9, 7, 5, 3, 1], 5],
        [[10, 8, 6, 4, 2], 5],
      ],
    );
    await Promise.all([change(5, { status: 'done' }), change(4, { status: 'todo' }), change(5, { votes: 0 })]);
    const wanted = [
      [[9, 7, 4, 3, 1], 5],
      [[10, 8, 6, 2, 5], 5],
    ];
    same([shown(todo), shown(done)], wanted);
    await settle(todo, done);
    same([[shown(todo), shown(done)], new Set(counts), errors], [wanted, new Set([10]), []]);
  });
}

for (const useResult of [true, undefined]) {
  test(`a move that ends before the engine runs shows in both columns at once, ${useResult ? 'with' : 'without'} its result`, async () => {
    const fresh = await freshPackage();
    const { list, tasks, backend } = board({ fresh });
    const feeds = ['todo', 'done'].map((status) => list.feed({ status }, { size: 9 }));
    await Promise.all(feeds.map((feed) => until(feed, ({ status }) => status === 'complete')));
    const fields = { status: 'done', votes: 500 };
    await tasks.update(5, () => backend.edit(5, fields), { optimistic: (task) => ({ ...task, ...fields }), useResult });
    const seen = new Set();
    for (const feed of feeds) feed.subscribe(() => seen.add(JSON.stringify(feeds.map(shown))));
    await fresh.serve();
    await until(feeds[1], ({ rows }) => rows[0].id === '5');
    await settle(...feeds);
    same([...seen], ['[[[9,7,5,3,1],5],[[10,8,6,4,2],5]]', '[[[9,7,3,1],4],[[5,10,8,6,4,2],6]]']);
  });
}

test('a row goes by its optimistic copy, and then by the result', async () => {
  const { list, change, backend } = board();
  const [, done] = await columns(list);
  const moving = change(5, { status: 'done' }, () => backend.edit(5, { status: 'done', votes: 999 }));
  same(ids(done), [10, 8, 6, 5, 4, 2]);
  await moving;
  same(ids(done), [5, 10, 8, 6, 4, 2]);
});

test('an insert needs no `into`, and a row beyond what is loaded is only counted', async () => {
  const { list, tasks, backend, change } = board();
  const [todo, done] = await columns(list, OPEN.page, 3);
  const fields = { title: 'new', status: 'done', votes: 90 };
  const snapshots = record(done);
  const inserting = tasks.insert(() => backend.add(11, fields), { optimistic: fields, useResult: true });
  same(
    [done.getSnapshot().items.map(({ title }) => title), shown(todo)],
    [
      ['post 10', 'new', 'post 8'],
      [[9, 7, 5], 5],
    ],
  );
  await inserting.then(done.settled);
  same(new Set(snapshots.slice(1).map(({ rows, total }) => `${rows.map(({ key }) => key)} ${total}`)).size, 1);
  const moving = change(9, { status: 'done', votes: 1 });
  same(shown(done), [[10, 11, 8], 7]);
  await moving;
});

test('a change feed and another tab move a row too', async () => {
  const { list, cache, backend, name } = board();
  const [todo, done] = await columns(list);
  const gate = backend.hold('/ids');
  void cache.apply({ op: 'put', collection: 'tasks', item: backend.edit(9, { status: 'done' }) });
  backend.edit(8, { status: 'todo' });
  void cache.apply({ op: 'patch', collection: 'tasks', id: 8, fields: { status: 'todo' } });
  same(
    [ids(todo), ids(done)],
    [
      [8, 7, 5, 3, 1],
      [10, 9, 6, 4, 2],
    ],
  );
  gate.release();
  await settle(todo, done);
  const other = board({ name, backend });
  await other.cache.apply({ op: 'put', collection: 'tasks', item: backend.edit(1, { status: 'done' }) });
  await until(done, (snapshot) => ids(snapshot).includes(1));
  same(ids(await todo.settled()), [8, 7, 5, 3]);
});

test('a write refreshes only the orders that its row has left, entered or moved in', async () => {
  const { list, tasks, backend, change } = board({ count: 200 });
  const [todo, done] = await columns(list, OPEN.feed, 4);
  for (let page = 1; page < 25; page++) await todo.fetchNextPage();
  const after = async (write) => {
    backend.take();
    await write().catch(() => {});
    await settle(todo, done);
    return [...new Set(backend.take().map((url) => /todo|done|items/.exec(url)[0]))].sort();
  };
  same(await after(() => change(5, { title: 'renamed' })), []);
  same(await after(() => change(200, { votes: 1975 })), ['done']);
  same(await after(() => change(5, { status: 'done' }, () => new Response('', { status: 422 }))), ['items']);
  same(await after(() => tasks.update(5, () => {})), ['done', 'items', 'todo']);
  assert.isFalse(todo.getSnapshot().isStale);
});

test('a list that is held whole answers every filter and sort at once, offline too', async () => {
  const { list, backend, change } = board();
  await list.prefetch({}, { pages: 'all' });
  await change(3, { status: 'done' });
  backend.failure = () => Promise.reject(new TypeError('offline'));
  const view = list.page({ status: 'done', sort: 'due' }, { size: 4 });
  assert.include(view.getSnapshot(), { status: 'complete', total: 6, hasNextPage: true });
  same(ids(view), [2, 3, 4, 6]);
  same([ids(await view.settled()), view.getSnapshot().error.code], [[2, 3, 4, 6], 'network']);
});

test('a list is still held whole after a page far past its end', async () => {
  const { list } = board();
  await watch(list.page({}, { size: 20 }));
  await list.page({}, { page: 900, size: 20 }).settled();
  same(shown(list.page({ status: 'done' }, { size: 10 })), [[10, 8, 6, 4, 2], 5]);
});

test('the start of a wider list proves the start of a narrower one in the same sort, and no more', async () => {
  const { list, tasks } = board({ count: 30 });
  await watch(list.page({}, { size: 6 }));
  const peek = (params) => list.page(params, { size: 5 }).getSnapshot();
  same([ids(peek({ status: 'done' })), peek({ status: 'done' }).status], [[30, 28, 26], 'filling']);
  same(peek({ status: 'done', sort: 'due' }).status, 'loading');
  void tasks.invalidate(27);
  void list.invalidate();
  same([ids(peek({ status: 'done' })), peek({ status: 'done' }).isStale], [[30, 28, 26], true]);
});

test('with `partial`, a row leaves but none enters, and with null nothing is predicted', async () => {
  const { list, change } = board({ rule: (params) => (params.q === 'p' ? null : { ...RULE(params), partial: true }) });
  const [todo, done] = await columns(list);
  const plain = await watch(list.page({ status: 'todo', q: 'p' }));
  const moving = change(9, { status: 'done' });
  same(
    [ids(todo), ids(done), ids(plain)],
    [
      [7, 5, 3, 1],
      [10, 8, 6, 4, 2],
      [9, 7, 5, 3, 1],
    ],
  );
  await moving;
  same([ids(await done.settled())[1], ids(await plain.settled())[0]], [9, 7]);
});

test('a tie with no last key is not predicted', async () => {
  const { list, backend } = board({ rule: ({ status }) => ({ where: { status }, orderBy: [{ votes: 'desc' }] }) });
  backend.edit(6, { votes: 80 });
  await list.prefetch({}, { pages: 'all' });
  same(ids(list.page({ status: 'done' })), [10]);
});

const WRONG = {
  orderBy: [() => ({ orderBy: [{ votes: 'asc' }] }), /rule of list "board" is wrong.* 9 before 7.*votes/],
  where: [() => ({ where: { status: 'done' } }), /rule of list "board" is wrong.* lists 9.*status/],
};
for (const [part, [rule, message]] of Object.entries(WRONG)) {
  test(`a wrong \`${part}\` is reported once, and the backend's order stands`, async () => {
    const { list, cache, errors, change } = board({ rule });
    const reported = nextEvent(cache, ({ error }) => error);
    const view = await watch(list.page({ status: 'todo' }));
    isError((await reported).error, 'config', message);
    const moving = change(1, { votes: 99 });
    same(ids(view), [9, 7, 5, 3, 1]);
    await moving;
    same([ids(await view.settled()), errors.length], [[1, 9, 7, 5, 3], 1]);
  });
}

test('a copy that is only out of date is fetched again, and the rule stays in use', async () => {
  const { list, tasks, backend, errors, change } = board();
  await tasks.getMany(range(1, 10));
  backend.edit(2, { status: 'todo' });
  const view = list.page({ status: 'todo' });
  await until(
    view,
    ({ items, isFetching }) => !isFetching && items.length === 6 && items.every(({ status }) => status === 'todo'),
  );
  const moving = change(1, { votes: 99 });
  same([ids(view)[0], errors], [1, []]);
  await moving;
});

test('a predicted order is not stored', async () => {
  const first = board();
  await first.list.prefetch({}, { pages: 'all' });
  first.backend.failure = () => Promise.reject(new TypeError('offline'));
  same(ids(await first.list.page({ status: 'todo' }).settled()).length, 5);
  await first.cache.close();
  const { list } = board({ name: first.name, backend: first.backend, rule: () => null });
  same((await list.page({ status: 'todo' }).settled()).status, 'error');
});

test('a rule that cannot be read is an error that names the cause', async () => {
  const errorOf = async (rule) =>
    (
      await board({ rule: () => rule })
        .list.page()
        .settled()
    ).error;
  isError(await errorOf({ where: { votes: { above: 1 } } }), 'config', /"board".*`above` for votes/);
  isError(await errorOf({ orderBy: [{ votes: 'up' }] }), 'config', /orderBy.*"up"/);
  isError(await errorOf({ filter: {} }), 'config', /no option "filter"/);
  isError(await errorOf({ nulls: 'top' }), 'config', /`nulls` must be one of low, .*"top"/);
});
