// A failure is no answer, and a refusal costs only what is refused.

import {
  assert,
  fails,
  ids,
  isError,
  NEW,
  onDisk,
  PAGES,
  patch,
  until,
  range,
  same,
  setup,
  SOURCES,
  states,
  test,
  watch,
} from '../kit.js';

test('a source function that gives nothing has failed', async () => {
  const { cache } = setup();
  for (const nothing of [null, undefined]) {
    const things = cache.collection(`${nothing}`, { items: () => nothing });
    await fails(things.get(1), 'bad-response', /from the source function/);
    await fails(things.list('all', { ids: () => nothing }).ids(), 'bad-response');
  }
});

test('a reply with errors proves no absence and no emptiness', async () => {
  const { posts, list, backend } = setup({ posts: { items: { url: '/items?ids={ids}', path: 'rows' } } });
  for (const complaint of [{ errors: [{ message: 'down' }] }, { error: 'down' }]) {
    backend.intercept = () => ({ rows: null, ...complaint });
    await fails(list.ids(NEW), 'bad-response', /reports an error/);
    backend.intercept = () => ({ rows: [{ id: 1 }, null], ...complaint });
    same(states(await posts.byIds([1, 2]).refresh()).at(-1), 'error');
  }
  backend.intercept = () => ({ rows: null, errors: [], error: null });
  same([await list.ids(NEW), await posts.get(2)], [[], undefined]);
});

for (const status of [400, 403]) {
  test(`one ID that gets ${status} fails alone, and a batch that is refused whole takes three requests`, async () => {
    const { posts, backend } = setup({ count: 64 });
    backend.intercept = (_, { ids }) => (ids.split(',').includes('7') ? new Response('', { status }) : undefined);
    const { rows } = await posts.byIds(range(1, 32)).settled();
    same([rows.filter(({ error }) => error).map(({ id }) => id), backend.take().length], [['7'], 11]);
    backend.intercept = () => new Response('', { status });
    same([new Set(states(await posts.byIds(range(33, 64)).settled())), backend.take().length], [new Set(['error']), 3]);
  });
}

function merged(lists, size) {
  const kit = setup({ count: 100 });
  const page = ({ params: { user }, offset, limit }) => {
    if (typeof lists[user] === 'number') throw { status: lists[user] };
    return lists[user].slice(offset, offset + limit).map((id) => ({ id, score: id }));
  };
  const list = kit.posts.list('user', { ids: page, scoreField: 'score' });
  const over = () => lists.map((_, user) => ({ user }));
  return { ...kit, feed: kit.posts.list('home', { merge: { list, over } }).feed({}, { size }) };
}

for (const status of [403, 404, 410]) {
  test(`a list of a merge that answers ${status} counts as empty`, async () => {
    const { feed, errors } = merged([[9, 5], status, [7]], 5);
    const snapshot = await feed.settled();
    same([ids(snapshot), snapshot.error, errors.map((error) => error.status)], [[9, 7, 5], undefined, [status]]);
  });
}

test('a pinned post takes its place in a merge', async () => {
  const { feed } = merged(
    [
      [2, 90, 70, 50, 30, 10, 1],
      [80, 60, 40, 20],
    ],
    3,
  );
  same(ids(await watch(feed)), [90, 80, 70]);
  while (feed.getSnapshot().hasNextPage) await feed.fetchNextPage();
  same(ids(feed), [90, 80, 70, 60, 50, 40, 30, 20, 10, 2, 1]);
});

test('a row outside its bucket shows, and is reported', async () => {
  const { posts, errors } = setup();
  const days = {
    '2026-01-02': [{ id: 2, at: '2026-01-01T23:30:00Z' }],
    '2026-01-01': [{ id: 1, at: '2026-01-01T12:00:00Z' }],
  };
  const list = posts.list('days', {
    ids: ({ bucket }) => days[bucket],
    paging: 'all',
    scoreField: 'at',
    bucket: 'day',
  });
  same(await list.ids({ from: '2026-01-01', to: '2026-01-03' }), ['2', '1']);
  isError(errors[0], 'bad-response', /the time of 2 is outside its bucket, 2026-01-02/);
});

const single = { items: { url: '/items?ids={id}' } };

test('a 429 holds back every request to its source, and no other', async () => {
  const { posts, list, backend, errors } = setup({ posts: single, cache: { retry: 3 } });
  backend.intercept = (url) =>
    url.startsWith('/items') ? new Response('', { status: 429, headers: { 'retry-after': 3600 } }) : undefined;
  await fails(posts.getMany(range(1, 500)), 'limit');
  await fails(posts.get(501), 'limit');
  same([backend.take().length, (await list.ids(NEW)).length], [6, 30]);
  assert.isAtMost(errors.length, 6);
});

test('after a short 429, the requests behind it wait, and then go', async () => {
  const { posts, backend } = setup({ posts: single, cache: { retry: 1 } });
  const times = [];
  backend.intercept = () =>
    times.push(performance.now()) === 1
      ? new Response('', { status: 429, headers: { 'retry-after': 0.4 } })
      : undefined;
  same((await posts.getMany(range(1, 30))).length, 30);
  assert.isBelow(times.filter((time) => time - times[0] < 390).length, 12);
});

test('one expired login calls a failing `onUnauthorized` once, and a later read calls it again', async () => {
  let calls = 0;
  const onUnauthorized = () => Promise.reject(++calls);
  const { posts, backend } = setup({ posts: single, cache: { onUnauthorized, persist: false } });
  backend.intercept = () => new Response('', { status: 401 });
  await fails(posts.getMany(range(1, 100)), 'http');
  same([calls, backend.take().length], [1, 6]);
  await fails(posts.get(1), 'http');
  same(calls, 2);
});

test('a `next` URL of another origin gets no body, and its 401 is not the app’s', async () => {
  let calls = 0;
  const ids = { url: '/ids', body: { secret: 'yes' }, path: 'rows', next: 'next' };
  const { list, backend } = setup({ list: { ids }, cache: { onUnauthorized: () => calls++ } });
  backend.intercept = () => ({ rows: [1], next: `${document.documentElement.dataset.otherOrigin}/unauthorized` });
  const sent = [];
  patch(window, 'fetch', (fetch) => (request) => (sent.push([request.method, !!request.body]), fetch(request)));
  same([(await fails(list.ids(), 'http')).status, calls, sent], [401, 0, [['GET', false]]]);
});

test('a write to what has `persist: false` leaves no ID and no params on disk, and still reaches the other tabs', async () => {
  const open = (more) => setup({ posts: { persist: false }, list: { ids: SOURCES.offset, pages: PAGES }, ...more });
  const kit = open();
  const other = open({ name: kit.name, backend: kit.backend });
  kit.backend.add('secret-id');
  const view = await watch(other.posts.byIds([30, 29]));
  const leaks = async () => (await onDisk(kit.name)).some(({ key, body }) => /secret/.test(key + body));
  const lists = [{ list: kit.list, params: { sort: 'secret-param' } }];
  same(await kit.posts.update('secret-id', leaks, { lists }), false);
  await kit.list.add({ sort: 'secret-param' }, 'secret-id');
  await kit.posts.update(30, () => kit.backend.edit(30, { title: 'new' }));
  await until(view, ({ items }) => items[0].title === 'new');
  await other.posts.invalidate(1);
  same(await leaks(), false);
});
