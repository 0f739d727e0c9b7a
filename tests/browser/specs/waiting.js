// Writes that wait for the network, and the outbox.

import { createOutbox } from 'pagefill/outbox';
import stored from '../../stored/outbox-1.json';
import { board } from '../board.js';
import {
  assert,
  defer,
  fails,
  ids,
  isError,
  nextEvent,
  onDisk,
  openCache,
  retime,
  same,
  setup,
  slowWrite,
  test,
  until,
  watch,
} from '../kit.js';

/** Takes the browser offline. Gives the function that brings it back. */
function goOffline() {
  Object.defineProperty(navigator, 'onLine', { value: false, configurable: true });
  defer(() => delete navigator.onLine);
  return () => (delete navigator.onLine, dispatchEvent(new Event('online')));
}

const status = (code) => new Response('no', { status: code });
const vote = { optimistic: (task) => ({ ...task, votes: task.votes + 1 }), useResult: true, whenOffline: 'wait' };
const marks = (view) => view.getSnapshot().rows.map(({ saving, waiting }) => `${!!saving} ${!!waiting}`);
const voted = (backend, id) => backend.edit(id, { votes: backend.posts.get(id).votes + 1 });
const callsAre = (outbox, passes) =>
  new Promise((resolve) => defer(outbox.subscribe((calls) => passes(calls) && resolve(calls))));

test("a write waits while the browser is offline, over other people's changes, and makes nothing stale", async () => {
  const { tasks, backend, cache, list } = board();
  const [view, todo, send] = [await watch(tasks.item(5)), await watch(list.page({ status: 'todo' })), slowWrite()];
  const reconnect = goOffline();
  let calls = 0;
  const writing = tasks.update(5, () => (calls++, send.write()), vote);
  await cache.flush();
  same(
    [view.getSnapshot().items[0].votes, marks(view), todo.getSnapshot().isStale, calls],
    [51, ['true true'], false, 0],
  );
  await cache.apply({ op: 'put', collection: 'tasks', item: backend.edit(5, { votes: 500 }) });
  same([view.getSnapshot().items[0].votes, ids(todo)[0]], [501, 5]);
  reconnect();
  same(marks(view), ['true false']);
  const result = voted(backend, 5);
  await view.refresh();
  same(view.getSnapshot().items[0].votes, 501, 'once sent, it is not applied to a copy that has it');
  send.resolve(result);
  await writing;
  same([view.getSnapshot().items[0].votes, marks(view), calls], [501, ['false false'], 1]);
});

for (const [name, failure] of Object.entries({
  'a TypeError': () => undefined.member,
  'status 503': () => status(503),
  'no answer': () => new Promise(() => {}),
})) {
  test(`a write that waits is sent again after ${name}, which \`onEvent\` hears of`, async () => {
    const { posts, backend, errors, cache } = setup({ cache: { timeout: name === 'no answer' ? 77 : 30_000 } });
    await cache.ready;
    retime(1000, 0);
    const attempts = [failure, () => backend.edit(5, { title: 'new' })];
    same((await posts.update(5, () => attempts.shift()(), { whenOffline: 'wait' })).title, 'new');
    same(errors.length, 1);
  });
}

test('writes that wait go out in order, and one that is refused or aborted holds up no other', async () => {
  const { tasks, backend, cache } = board();
  const view = await watch(tasks.byIds([1, 2, 3, 4]));
  const [reconnect, sent, controller] = [goOffline(), [], new AbortController()];
  const write = (id, options, answer = () => voted(backend, id)) =>
    tasks
      .update(id, () => (sent.push(id), answer()), { ...vote, ...options })
      .then(
        () => 'done',
        (error) => error.code ?? error,
      );
  const writes = [write(3), write(1, {}, () => status(422)), write(4, { signal: controller.signal }), write(2)];
  same(await write(3, { whenOffline: undefined }), 'network');
  controller.abort('taken back');
  same(await writes[2], 'taken back');
  reconnect();
  writes.push(write(2, { whenOffline: undefined }));
  same(
    [await Promise.all(writes), sent],
    [
      ['done', 'http', 'taken back', 'done', 'done'],
      [3, 1, 2, 2],
    ],
  );
  await cache.flush();
  same(
    (await view.settled()).items.map(({ votes }) => votes),
    [10, 22, 31, 40],
  );
});

test('a row that was made offline with its own ID can be edited offline', async () => {
  const { tasks, list, backend } = board();
  const [todo, done] = await Promise.all(['todo', 'done'].map((status) => watch(list.page({ status }))));
  const [reconnect, task] = [goOffline(), { id: 77, title: 'new', status: 'todo', votes: 999 }];
  const options = { useResult: true, whenOffline: 'wait' };
  const writes = [tasks.insert(() => backend.add(77, task), { ...options, optimistic: task })];
  same([ids(todo)[0], marks(todo)[0]], [77, 'true true']);
  await todo.settled();
  writes.push(
    tasks.update(77, () => backend.edit(77, { status: 'done' }), {
      ...options,
      optimistic: (own) => ({ ...own, status: 'done' }),
    }),
  );
  same([ids(todo)[0], ids(done)[0], done.getSnapshot().items[0].status], [9, 77, 'done']);
  reconnect();
  await Promise.all(writes);
  same([ids(await todo.settled())[0], ids(await done.settled())[0]], [9, 77]);
});

/** A board with an outbox. `answer` may refuse a call. */
function withOutbox(options, answer = () => undefined) {
  const [kit, keys] = [board(options), []];
  const outbox = createOutbox(kit.cache, {
    move: ({ id, status }, { key, signal }) =>
      kit.tasks.update(id, () => (keys.push(key), answer() ?? kit.backend.edit(id, { status })), {
        optimistic: (task) => ({ ...task, status }),
        useResult: true,
        whenOffline: 'wait',
        signal,
      }),
  });
  return { ...kit, outbox, keys };
}
const MOVE = { id: 5, status: 'done' };

test('the outbox shows a call again after a reload, offline too, and sends it under its key', async () => {
  const first = withOutbox();
  const columns = ({ list }) => Promise.all(['todo', 'done'].map((status) => watch(list.page({ status }))));
  const [, before] = await columns(first);
  const reconnect = goOffline();
  first.backend.failure = () => Promise.reject(new TypeError('offline'));
  const running = first.outbox.run('move', MOVE).catch(({ code }) => code);
  assert.include(ids(before), 5);
  await first.outbox.flush();
  const [{ key }] = first.outbox.getSnapshot();
  await first.cache.close();
  same(await running, 'closed');
  const second = withOutbox(first);
  const [todo, done] = await columns(second);
  await until(done, (snapshot) => ids(snapshot).includes(5));
  same([ids(todo), second.outbox.getSnapshot()], [[9, 7, 3, 1], [{ key, name: 'move', args: MOVE, state: 'waiting' }]]);
  first.backend.failure = undefined;
  reconnect();
  await callsAre(second.outbox, (calls) => !calls.length);
  await second.outbox.flush();
  same(
    [first.keys, second.keys, (await onDisk(first.name)).filter(({ key }) => key.startsWith('outbox'))],
    [[], [key], []],
  );
});

test('a call that is refused stays as failed, until `retry` or `discard`', async () => {
  const answers = [status(422), status(422)];
  const { outbox, keys, backend } = withOutbox({}, () => answers.shift());
  for (const id of [5, 7]) await fails(outbox.run('move', { ...MOVE, id }), 'http');
  const calls = await callsAre(outbox, (calls) => calls.every(({ state }) => state === 'failed'));
  same(
    calls.map(({ error }) => error.status),
    [422, 422],
  );
  outbox.retry(calls[0].key);
  outbox.discard(calls[1].key);
  await callsAre(outbox, (calls) => !calls.length);
  same([keys[2], backend.posts.get(5).status, backend.posts.get(7).status], [calls[0].key, 'done', 'todo']);
});

test('after a 401 a call waits until the scope is set, and the others wait behind it', async () => {
  const answers = [status(401)];
  const { outbox, cache, keys } = withOutbox({}, () => answers.shift());
  const refused = nextEvent(cache, ({ error }) => error?.status === 401);
  const runs = [5, 7].map((id) => outbox.run('move', { ...MOVE, id }));
  await refused;
  await cache.flush();
  same([keys.length, outbox.getSnapshot().map(({ state }) => state)], [1, ['waiting', 'waiting']]);
  cache.setScope('');
  await Promise.all(runs);
  same([keys.length, keys[0]], [3, keys[1]]);
});

test('calls stay under their scope, and `clear()` erases them', async () => {
  const { outbox, cache, keys, name } = withOutbox();
  await cache.ready;
  let reconnect = goOffline();
  outbox.run('move', MOVE).catch(() => {});
  cache.setScope('bob');
  reconnect();
  await Promise.all([outbox.flush(), cache.flush()]);
  same([outbox.getSnapshot(), keys], [[], []]);
  cache.setScope('');
  await callsAre(outbox, (calls) => !calls.length && keys.length);
  reconnect = goOffline();
  outbox.run('move', MOVE).catch(() => {});
  await cache.clear();
  reconnect();
  await outbox.flush();
  same(
    [outbox.getSnapshot(), keys.length, (await onDisk(name)).filter(({ key }) => key.startsWith('outbox'))],
    [[], 1, []],
  );
});

test('`clear()` erases the calls in a page that has no outbox', async () => {
  const first = withOutbox();
  await first.cache.ready;
  goOffline();
  first.outbox.run('move', MOVE).catch(() => {});
  await first.outbox.flush();
  await first.cache.close();
  await board(first).cache.clear();
  same(
    (await onDisk(first.name)).filter(({ key }) => key.startsWith('outbox')),
    [],
  );
});

test('with no scope a call is sent from memory, and bad calls are refused at once', async () => {
  const { cache, errors } = openCache({ name: crypto.randomUUID(), scope: undefined, persist: false });
  const outbox = createOutbox(cache, { echo: (args) => args });
  same(await outbox.run('echo', [1]), [1]);
  await outbox.flush();
  isError(errors[0], 'storage', /would not survive/);
  await fails(outbox.run('echo', 'x'.repeat(2 ** 20)), 'limit');
  await fails(outbox.run('echo', 1n), 'config', /must be JSON/);
  await fails(outbox.run('other'), 'config', /no handler "other"/);
});

test('the stored calls of layout 1 open whole, and one with no handler stays as failed', async () => {
  const { cache, name } = board();
  await cache.flush();
  await cache.close();
  const request = indexedDB.open(`pagefill:${name}`);
  const database = await new Promise((resolve) => (request.onsuccess = () => resolve(request.result)));
  const transaction = database.transaction('records', 'readwrite');
  for (const record of stored) transaction.objectStore('records').put(record);
  await new Promise((resolve) => (transaction.oncomplete = resolve));
  database.close();
  const { outbox, keys } = withOutbox({ name });
  const calls = await callsAre(outbox, (calls) => calls.length === 2 && calls.every(({ error }) => error));
  same(
    [keys, calls.map(({ key, error }) => [key, error.status ?? error.code])],
    [
      ['first'],
      [
        ['second', 422],
        ['third', 'config'],
      ],
    ],
  );
});
