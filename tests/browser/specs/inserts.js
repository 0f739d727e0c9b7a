// Optimistic inserts.

import {
  assert,
  fails,
  NEW,
  onDisk,
  range,
  record,
  same,
  SCORED,
  setup,
  slowWrite,
  SOURCES,
  test,
  titles,
  watch,
} from '../kit.js';

const keys = (view) => view.getSnapshot().rows.map(({ key }) => key);
const first = (view) => view.getSnapshot().rows[0];
/** What the snapshots showed, less those that showed the same as the one before. */
const history = (snapshots) =>
  snapshots
    .map(({ rows }) => rows.map((row) => row.item?.title ?? row.state).join())
    .filter((text, at, all) => text !== all[at - 1]);

function send({ posts, list }, options, params = NEW) {
  const slow = slowWrite();
  const optimistic = { title: 'hi', clientId: 'c1' };
  const done = posts.insert(slow.write, {
    optimistic,
    into: [{ list, params }],
    matchBy: 'clientId',
    useResult: true,
    ...options,
  });
  return { ...slow, done };
}

const SAVED = { title: 'hi', clientId: 'c1' };

for (const [name, options, reply] of [
  ['its result', {}, (item) => item],
  ['a result that is not used', { useResult: false }, (item) => item],
  ['matchBy alone', { useResult: false }, () => 'ok'],
]) {
  for (const kind of ['feed', 'page']) {
    test(`a row of a ${kind} shows at once, and is swapped by ${name} with no blink or double`, async () => {
      const app = setup({ count: 2 });
      const view = await watch(app.list[kind](NEW, { size: 5 }));
      const snapshots = record(view);
      const sending = send(app, options);
      const { id, key, saving, item } = first(view);
      same([saving, key, item.id, view.getSnapshot().total], [true, id, id, 3]);
      await sending.begun;
      sending.resolve(reply(app.backend.add(3, SAVED)));
      await sending.done;
      const { rows, total, newCount = 0 } = await view.settled();
      same([rows[0].id, rows[0].key, rows[0].saving, rows[0].item.id, total, newCount], ['3', key, undefined, 3, 3, 0]);
      same(history(snapshots), ['post 2,post 1', 'hi,post 2,post 1']);
      await app.cache.flush();
      assert.notInclude(JSON.stringify([await onDisk(app.name), app.backend.log]), key);
    });
  }
}

for (const way of ['a change stream', 'a refresh']) {
  test(`matchBy knows the item when ${way} brings it before the write resolves`, async () => {
    const app = setup({ count: 2 });
    const view = await watch(app.list[way === 'a refresh' ? 'page' : 'feed'](NEW));
    const snapshots = record(view);
    const sending = send(app);
    const { key } = first(view);
    await sending.begun;
    const item = app.backend.add(3, SAVED);
    const where = { collection: 'posts', list: 'all', params: NEW };
    if (way === 'a refresh') await view.refresh();
    else
      await app.cache.apply([
        { op: 'put', ...where, item },
        { op: 'list-add', ...where, entry: 3 },
      ]);
    same([first(view).id, first(view).key, first(view).saving, view.getSnapshot().newCount ?? 0], ['3', key, true, 0]);
    sending.resolve(item);
    await sending.done;
    await view.settled();
    same([history(snapshots), view.getSnapshot().total], [['post 2,post 1', 'hi,post 2,post 1'], 3]);
  });
}

test('in a window, each row moves down by the new ones above it', async () => {
  const app = setup({ count: 4, list: { ids: SCORED, scoreField: 'score' } });
  const view = await watch(app.list.window({}, { start: 1, count: 10 }));
  const sent = [1.2, 2.5, 0.5, 1.7, 0.2].map((score) =>
    send(app, { optimistic: { title: `${score}`, clientId: `${score}`, score } }, {}),
  );
  const { rowAt } = view.getSnapshot();
  same(
    range(1, 8).map((position) => rowAt(position)?.item.title),
    ['post 3', '2.5', 'post 2', '1.7', '1.2', 'post 1', '0.5', '0.2'],
  );
  sent.forEach(({ resolve }, index) => resolve(app.backend.add(5 + index)));
  await Promise.all(sent.map(({ done }) => done));
});

test('a row goes to its score, or to the end, and only into the params that it names', async () => {
  const scored = setup({ count: 3, list: { ids: SCORED, scoreField: 'score' } });
  const view = await watch(scored.list.page());
  const sending = send(scored, { optimistic: { ...SAVED, score: 1.5 } }, {});
  same(titles(view), ['post 3', 'post 2', 'hi', 'post 1']);
  sending.resolve(scored.backend.add(4, { ...SAVED, score: 1.5 }));

  const app = setup({ count: 2 });
  const [old, other] = [await watch(app.list.feed({ sort: 'old' })), await watch(app.list.feed(NEW))];
  const snapshots = record(old);
  const last = send(app, { into: [{ list: app.list, params: { sort: 'old' }, at: 'end' }] });
  last.resolve(app.backend.add(3, SAVED));
  app.backend.take();
  await last.done;
  await old.settled();
  same(
    [history(snapshots), titles(other)],
    [
      ['post 1,post 2', 'post 1,post 2,hi'],
      ['post 2', 'post 1'],
    ],
  );
  assert.isTrue(app.backend.take('/ids').every((url) => url.includes('sort=old')));
});

test('a failed row goes or, with keepOnError, stays until it is retried or discarded', async () => {
  const app = setup({ count: 1 });
  const view = await watch(app.list.feed(NEW));
  const error = new Error('down');
  const fail = async (options) => {
    const sending = send(app, options);
    await sending.begun;
    sending.reject(error);
    assert.strictEqual(await sending.done.catch((thrown) => thrown), error);
    await view.settled();
  };
  await fail();
  same([titles(view), view.getSnapshot().total], [['post 1'], 1]);
  await fail({ keepOnError: true });
  const { key, saving, saveError } = first(view);
  same([saving, saveError], [undefined, error]);
  await fails(
    app.posts.update(key, () => assert.fail()),
    'config',
    /temporary ID/,
  );
  await fail({ keepOnError: true });
  same(keys(view), [key, '1']);
  app.posts.discard(key);
  same(keys(view), ['1']);

  await fail({ keepOnError: true });
  const before = keys(view);
  const retry = send(app);
  same([keys(view), first(view).saving, first(view).saveError], [before, true, undefined]);
  retry.resolve(app.backend.add(2, SAVED));
  await retry.done;
  same([keys(view), first(view).id], [before, '2']);
});

test('a logout drops the rows that are not saved', async () => {
  const app = setup({ count: 1, list: { ids: SOURCES.whole } });
  const view = await watch(app.list.feed(NEW));
  const sending = send(app, { keepOnError: true });
  await sending.begun;
  await app.cache.clear();
  sending.reject(new Error('down'));
  await sending.done.catch(() => {});
  same(titles(await view.refresh()), ['post 1']);
});

test('an insert that cannot work is refused before it is sent', async () => {
  const { posts, list, cache } = setup();
  const insert = (options) => posts.insert(() => assert.fail(), options);
  const foreign = cache.collection('users').list('all', { ids: SOURCES.whole });
  await fails(insert({ optimistic: {} }), 'config', /needs `into`/);
  await fails(insert({ matchBy: 'a' }), 'config', /need `optimistic`/);
  await fails(insert({ optimistic: {}, into: [{ list }], matchBy: 'a' }), 'config', /nothing at `matchBy`/);
  await fails(insert({ optimistic: {}, into: [{ list: foreign }] }), 'config', /lists of posts/);
  await fails(insert({ into: [{ list, at: 'top' }] }), 'config', /\{ list, params \}/);
});

test('once a refresh has brought the item, no page counts it twice', async () => {
  const app = setup();
  const views = await Promise.all([1, 2].map((page) => watch(app.list.page(NEW, { page, size: 4 }))));
  const sending = send(app);
  await sending.begun;
  const item = app.backend.add(31, SAVED);
  await Promise.all(views.map((view) => view.refresh()));
  same(
    views.map((view) => view.getSnapshot().total),
    [31, 31],
  );
  sending.resolve(item);
});

test('a message whose reply was lost turns out to be saved, in a feed that holds new rows too', async () => {
  const app = setup({ count: 1 });
  const view = await watch(app.list.feed(NEW));
  const [snapshots, sending] = [record(view), send(app, { keepOnError: true })];
  const { key } = first(view);
  await sending.begun;
  app.backend.add(2, SAVED);
  sending.reject(new Error('the reply was lost'));
  await sending.done.catch(() => {});
  const { rows, newCount } = await view.settled();
  same([rows[0].id, rows[0].key, rows[0].saveError, newCount], ['2', key, undefined, 0]);
  same(history(snapshots), ['post 1', 'hi,post 1']);
});
