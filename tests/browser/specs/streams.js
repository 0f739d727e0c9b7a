// Change streams that would storm or mislead.

import { assert, defer, isError, patch, same, send, setup, test, until, watch } from '../kit.js';

const events = (text, init) => new Response(text, { headers: { 'content-type': 'text/event-stream' }, ...init });
const put = (title) => JSON.stringify({ op: 'put', collection: 'posts', item: { id: 1, title } });

/**
 * Follows a stream whose connections `serve` answers. Long waits end at once, until there have been
 * `count` connections. Gives the sum of the waits before each.
 */
async function follow(count, serve) {
  const [waits, requests, done] = [[0], [], Promise.withResolvers()];
  const fetch = (request) => {
    if (!request.url.endsWith('/changes')) return kit.backend.fetch(request);
    if (requests.push(request) === count) return (done.resolve(), new Promise(() => {}));
    waits.push(0);
    return serve(requests.length);
  };
  const kit = setup({ cache: { fetch } });
  await watch(kit.posts.item(1));
  await kit.cache.flush();
  kit.backend.take();
  patch(window, 'setTimeout', (set) => (task, delay) => {
    const isWait = task.length === 0 && /removeEventListener/.test(task);
    if (isWait) waits[waits.length - 1] += delay;
    return set(task, isWait ? 0 : delay);
  });
  defer(kit.cache.follow({ url: '/changes' }));
  await done.promise;
  return { ...kit, waits: waits.slice(1), requests };
}

for (const [type, body] of Object.entries({ 'application/json': '[]', 'text/html': '<p>', 'text/plain': '{"a":1}' })) {
  test(`a stream that answers with ${type} is one event, no reset, and a slow retry`, async () => {
    const { errors, waits, backend } = await follow(3, () => new Response(body, { headers: { 'content-type': type } }));
    same([errors.length, backend.take()], [1, []]);
    isError(errors[0], 'bad-response', /change stream/);
    waits.forEach((wait) => assert.isAtLeast(wait, 30_000));
  });
}

test('retry: 0 does not make a storm', async () => {
  const { waits } = await follow(6, () => events('retry: 0\n\n'));
  waits.forEach((wait, index) => assert.isAtLeast(wait, 100 * 2 ** index));
});

test('a long retry and Retry-After are waited out', async () => {
  assert.isAtLeast((await follow(2, () => events('retry: 60000\n\n'))).waits[0], 59_000);
  assert.isAtLeast(
    (await follow(2, () => events('', { status: 429, headers: { 'retry-after': '90' } }))).waits[0],
    89_000,
  );
});

test('an event ID outside ASCII is sent back in UTF-8', async () => {
  const { requests } = await follow(2, () => events('id: é日\ndata: []\n\n'));
  same(requests[1].headers.get('last-event-id'), '\xc3\xa9\xe6\x97\xa5');
});

test('after 204, resuming the page does not connect again', async () => {
  let connections = 0;
  const ended = Promise.withResolvers();
  const fetch = async () => (connections++, ended.resolve(), new Response(null, { status: 204 }));
  const { cache } = setup({ cache: { fetch } });
  defer(cache.follow({ url: '/changes' }));
  await ended.promise.then(() => cache.apply([]));
  for (const type of ['pagehide', 'pageshow']) dispatchEvent(new Event(type));
  // A connection would follow a lock and a commit.
  for (let turn = 0; turn < 5; turn++) await navigator.locks.query().then(() => cache.apply([]));
  same(connections, 1);
});

const overRealStream = (options) => {
  const kit = setup({
    ...options,
    cache: { fetch: (request) => (request.url.includes('/stream') ? fetch(request) : kit.backend.fetch(request)) },
  });
  return { ...kit, stop: kit.cache.follow({ url: `/stream?name=${kit.name}` }) };
};
const shows = ({ posts }, title) => until(posts.item(1), ({ items }) => items[0]?.title === title);

test('a named event counts only if it holds changes', async () => {
  const kit = overRealStream();
  await send(
    kit.name,
    0,
    `event: ping\ndata: 12:00\n\nevent: ping\ndata: {}\n\nevent: change\ndata: ${put('one')}\n\n`,
  );
  await shows(kit, 'one');
  same(kit.errors, []);
});

test('with no Web Locks, a tab follows only while it is visible, and goes on from the last event', async () => {
  const { get } = Object.getOwnPropertyDescriptor(Navigator.prototype, 'locks');
  Object.defineProperty(Navigator.prototype, 'locks', { get: () => undefined });
  defer(() => Object.defineProperty(Navigator.prototype, 'locks', { get }));
  const show = (state) => {
    Object.defineProperty(document, 'visibilityState', { value: state, configurable: true });
    document.dispatchEvent(new Event('visibilitychange'));
  };
  defer(() => delete document.visibilityState);
  show('visible');
  const kit = overRealStream();
  await send(kit.name, 0, `id: 1\ndata: ${put('one')}\n\n`);
  await shows(kit, 'one');
  await kit.cache.apply([]);
  show('hidden');
  const hidden = overRealStream({ name: kit.name, backend: kit.backend });
  await hidden.cache.flush();
  hidden.stop();
  show('visible');
  same(await send(kit.name, 1, ''), [{}, { lastId: '1' }]);
});

test('onStatus hears of each connection, in a follower too, and of the end', async () => {
  const [opened, heard] = [[], [[], []]];
  let changed;
  const fetch = () => events(new ReadableStream({ start: (controller) => opened.push(controller) }));
  const leader = setup({ cache: { fetch } });
  const reach = async (count) => {
    while (heard.some((statuses, tab) => tab < stops.length && statuses.length < count))
      await new Promise((resolve) => (changed = resolve));
  };
  const listen = ({ cache }, tab) =>
    cache.follow({ url: '/changes', onStatus: (status) => (heard[tab].push(status), changed?.()) });
  const stops = [listen(leader, 0)];
  await reach(2);
  stops.push(listen(setup({ name: leader.name, cache: { fetch } }), 1));
  await reach(2);
  opened[0].enqueue(new TextEncoder().encode('retry: 1\n\n'));
  opened[0].close();
  await reach(4);
  same(opened.length, 2);
  stops.forEach((stop) => stop());
  await reach(5);
  same(heard, Array(2).fill(['connecting', 'open', 'connecting', 'open', 'closed']));
});

test('a view that has failed loads again when the change stream comes back', async () => {
  const { cache, posts, backend } = setup();
  backend.intercept = () => Promise.reject(new TypeError('down'));
  const view = await watch(posts.item(1));
  const attempts = [
    () => events('retry: 0\nid: 1\ndata: []\n\n'),
    () => ((backend.intercept = () => undefined), events(': hello\n\n')),
  ];
  backend.intercept = (url) => (url === '/changes' ? attempts.shift()() : Promise.reject(new TypeError('down')));
  defer(cache.follow({ url: '/changes' }));
  same((await until(view, ({ status }) => status === 'complete')).items[0].id, 1);
});
