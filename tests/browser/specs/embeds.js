// Records inside items, and beside the rows of a reply.

import {
  assert,
  createCache,
  defer,
  fails,
  freshPackage,
  isError,
  onDisk,
  record,
  same,
  slowWrite,
  test,
  until,
  watch,
} from '../kit.js';

function tracker({ name = crypto.randomUUID(), hasSource = true, create = createCache, state } = {}) {
  state ??= {
    log: [],
    users: { 1: { id: 1, name: 'Ann', bio: 'long' }, 2: { id: 2, name: 'Bob', bio: 'short' } },
    issues: [
      {
        id: 10,
        assignee: { id: 1, name: 'Ann' },
        labels: [
          { id: 'a', text: 'bug' },
          { id: 'b', text: 'ui' },
        ],
      },
      { id: 11, assignee: { id: 2, name: 'Bob' }, labels: [] },
      { id: 12, assignee: null, labels: [{ id: 'a', text: 'bug' }] },
    ],
  };
  const cache = create({ name, scope: '', retry: 0 });
  defer(cache.close);
  const errors = [];
  cache.onEvent(({ error }) => error && errors.push(error));
  const byIds = (ids) => (state.log.push(`users ${ids}`), ids.map((id) => state.users[id]));
  const users = cache.collection('users', { items: hasSource ? byIds : undefined });
  const labels = cache.collection('labels');
  const issues = cache.collection('issues', {
    items: (ids) =>
      state.isDown ? Promise.reject(new Error('down')) : state.issues.filter(({ id }) => ids.includes(id)),
    embeds: { assignee: users, labels },
  });
  const list = issues.list('all', { pages: () => state.issues, paging: 'all' });
  return { name, state, cache, users, labels, issues, list, errors };
}

const names = (shown) => (shown.getSnapshot?.() ?? shown).items.map(({ assignee }) => assignee?.name);
const rename = ({ users, state }, options) =>
  users.update(1, () => (state.users[1] = { ...state.users[1], name: 'Anna' }), options);

test('embedded records take no request, and follow their collection', async () => {
  const { list, labels, users, state, errors } = tracker();
  const view = await watch(list.page());
  const before = view.getSnapshot();
  same([before.items, state.log, await labels.get('b')], [state.issues, [], { id: 'b', text: 'ui' }]);
  const write = slowWrite();
  const writing = users.update(1, write.write, { optimistic: (user) => ({ ...user, name: 'Anna' }) }).catch(() => {});
  const during = view.getSnapshot();
  same([names(during), during.rows[0].item], [['Anna', 'Bob', undefined], during.items[0]]);
  assert.isTrue(during.items[1] === before.items[1] && during.rows[2] === before.rows[2]);
  write.reject('no');
  await writing;
  same(names(view), ['Ann', 'Bob', undefined]);
  await labels.patch('a', { text: 'fault' });
  same([view.getSnapshot().items.map(({ labels }) => labels[0]?.text), errors], [['fault', undefined, 'fault'], []]);
});

for (const hasSource of [true, false]) {
  test(`a write shows in the items that are older, also after a reload, ${hasSource ? 'with' : 'without'} a source`, async () => {
    const kit = tracker({ hasSource });
    await watch(kit.issues.item(10));
    await rename(kit, { useResult: true });
    same((await kit.issues.get(10)).assignee.name, 'Anna');
    await kit.cache.close();
    const next = tracker({ name: kit.name, state: kit.state, hasSource }).issues.item(10);
    const later = record(next);
    await next.settled();
    same([new Set(later.flatMap(names)), kit.state.log], [new Set(['Anna']), []]);
    kit.state.issues[0].assignee.name = 'Annie';
    same(names(await next.refresh()), ['Annie']);
  });

  test(`each item keeps the copy that came in it, ${hasSource ? 'with' : 'without'} a source`, async () => {
    const { state, users, issues, list } = tracker({ hasSource });
    const profile = { nick: 'a', city: 'Oslo' };
    state.users[1] = { id: 1, name: 'Ann' };
    state.issues[0].assignee = { id: 1, name: 'Ann', role: 'viewer', profile };
    state.issues[1].assignee = { id: 1, name: 'Ann', role: 'admin', profile: { nick: 'a' } };
    const view = await watch(list.page());
    same([view.getSnapshot().items, await issues.getMany([10, 11, 12])], [state.issues, state.issues]);
    const write = slowWrite();
    const edit = (user) => ({ ...user, profile: { ...user.profile, nick: 'b' } });
    const writing = users.update(1, write.write, { optimistic: edit, useResult: 'merge' });
    const shown = () => view.getSnapshot().items.flatMap(({ assignee }) => assignee ?? []);
    const edited = [
      { id: 1, name: 'Ann', role: 'viewer', profile: { nick: 'b', city: 'Oslo' } },
      { id: 1, name: 'Ann', role: 'admin', profile: { nick: 'b' } },
    ];
    same(shown(), edited);
    same((await issues.get(10)).assignee.profile, profile);
    write.resolve({ profile: { nick: 'b' } });
    await writing;
    same(shown(), edited);
  });
}

test('what a collection with `persist: false` embeds is not stored', async () => {
  const { name, cache, users, labels } = tracker();
  const secrets = cache.collection('secrets', {
    items: (ids) => ids.map((id) => ({ id, by: { id: 1, name: 'Deep Throat' }, labels: [{ id: 'a', text: 'leak' }] })),
    embeds: { by: users, labels },
    persist: false,
  });
  await secrets.get(1);
  same((await labels.get('a')).text, 'leak');
  await cache.flush();
  assert.notMatch(JSON.stringify(await onDisk(name)), /Throat|leak/);
});

test('a deleted record leaves its items, in every tab and after a reload, and only those go stale', async () => {
  const kit = tracker();
  const open = () => tracker({ name: kit.name, state: kit.state });
  const [view, other] = [await watch(kit.issues.byIds([10, 11])), await watch(open().issues.byIds([10, 11]))];
  await kit.issues.get(12);
  kit.state.isDown = true;
  await kit.labels.remove('a', () => {});
  const shown = ({ rows }) => rows.map(({ item, stale }) => `${item.labels.map(({ id }) => id)} ${stale}`).join();
  for (const own of [view, other]) await until(own, (snapshot) => shown(snapshot) === 'b true, false');
  await kit.cache.close();
  same(shown(await open().issues.item(12).settled()), ' true');
});

test('`include` finds a record by an object that has its key', async () => {
  const { cache } = tracker();
  const people = cache.collection('people', {
    idField: ['type', 'id'],
    items: (ids) => ids.map(JSON.parse).map(([type, id]) => ({ type, id, name: 'Ann' })),
  });
  const notes = cache.collection('notes', { items: () => [{ id: 1, by: { type: 'user', id: 9 } }] });
  const { rows } = await notes
    .include({ author: { from: people, by: 'by' } })
    .item(1)
    .settled();
  same(rows[0].included.author.item.name, 'Ann');
});

const DOUBTS = {
  'a write with no result': (kit) => rename(kit),
  'an invalidation of it': ({ users }) => users.invalidate([1]),
  'an invalidation of all': ({ users }) => users.invalidate(),
};
for (const [how, doubt] of Object.entries(DOUBTS)) {
  test(`after ${how}, a record with no source comes anew with its items, also after a reload`, async () => {
    const kit = tracker({ hasSource: false });
    const view = await watch(kit.list.page());
    kit.state.issues[0].assignee.name = 'Anna';
    await doubt(kit);
    same(names(await view.settled())[0], 'Anna');
    await kit.cache.close();
    const next = tracker({ name: kit.name, state: kit.state, hasSource: false });
    same((await next.issues.get(10)).assignee.name, 'Anna');
  });
}

test('another tab follows a record with no source, when it takes the new item from the disk', async () => {
  const kit = tracker({ hasSource: false });
  const view = await watch(kit.list.page());
  const other = tracker({ name: kit.name, state: kit.state, hasSource: false });
  const page = await watch(other.list.page());
  kit.state.issues[0].assignee.name = 'Anna';
  await rename(kit);
  await Promise.all([view, page].map((own) => until(own, (snapshot) => names(snapshot)[0] === 'Anna')));
});

test('a summary wipes no fuller copy, answers no read, and tells of a change', async () => {
  const { list, users, state } = tracker();
  await users.get(1);
  const view = await watch(list.page());
  same([(await users.get(1)).bio, (await users.get(2)).bio, state.log], ['long', 'short', ['users 1', 'users 2']]);
  state.users[1].name = state.issues[0].assignee.name = 'Anna';
  await list.invalidate();
  same([names(await view.settled())[0], (await users.get(1)).bio], ['Anna', 'long']);
});

const ARRIVALS = {
  set: ({ issues }, item) => issues.set([item]),
  useResult: ({ issues }, item) => issues.insert(() => item, { useResult: true }),
  put: ({ cache }, item) => cache.apply({ op: 'put', collection: 'issues', item }),
  patch: ({ issues }, { labels }) => issues.get(11).then(() => issues.patch(11, { labels })),
};
for (const [how, arrive] of Object.entries(ARRIVALS)) {
  test(`records that come through ${how} are stored`, async () => {
    const kit = tracker();
    await arrive(kit, { id: 20, labels: [{ id: 'c', text: 'new' }] });
    same((await kit.labels.get('c')).text, 'new');
  });
}

test('a record with no ID is reported and stays in its item, and no collection embeds itself', async () => {
  const { list, state, errors, cache, issues } = tracker();
  state.issues[0].assignee = { name: 'Nobody' };
  same(names(await list.page().settled())[0], 'Nobody');
  isError(errors[0], 'bad-response', /collection "users" was left out: a row has no ID/);
  await fails(() => cache.collection('users', { embeds: { best: issues } }), 'config', /cannot embed itself/);
});

function jsonApi(create, whole) {
  const log = [];
  const link = (type, id) => ({ type, id });
  const body = {
    data: [
      {
        id: '1',
        relationships: {
          author: { data: link('people', '9') },
          tags: { data: [link('tags', '9'), link('tags', '3')] },
        },
      },
    ],
    included: [
      { ...link('people', '9'), name: 'Ann' },
      { ...link('tags', '9'), name: 'css' },
      { ...link('tags', '3'), name: 'js' },
    ],
  };
  const fetch = async ({ url }) => {
    log.push(new URL(url).pathname);
    return Response.json(url.includes('/people') ? [{ ...body.included[0], email: 'a@b' }] : body);
  };
  const cache = create({ name: crypto.randomUUID(), scope: '', fetch });
  defer(cache.close);
  const [people, tags] = ['people', 'tags'].map((name) =>
    cache.collection(name, { items: { url: `/${name}?ids={ids}` } }),
  );
  const also = [people, tags].map((into) => ({
    into,
    whole,
    path: 'included',
    where: { path: 'type', equals: into.name },
  }));
  const view = cache
    .collection('articles')
    .include({
      author: { from: people, by: 'relationships.author.data.id' },
      tags: { from: tags, by: 'relationships.tags.data.id', many: true },
    })
    .list('all', { pages: { url: '/articles', path: 'data', also } })
    .page();
  const namesOf = ({ rows: [row] }) =>
    row?.included && [row.included.author, ...row.included.tags].map(({ item }) => item?.name).join();
  return { log, view, namesOf, people };
}

for (const isEarly of [false, true]) {
  test(`a side-loaded record answers \`get\` only if it is whole${isEarly ? ', before the engine runs' : ''}`, async () => {
    for (const whole of [undefined, true]) {
      const fresh = isEarly && (await freshPackage());
      const { log, view, namesOf, people } = jsonApi(fresh ? fresh.createCache : createCache, whole);
      if (fresh) defer(fresh.serve);
      await until(view, (snapshot) => namesOf(snapshot) === 'Ann,css,js');
      same(
        [(await people.get('9')).email, log],
        whole ? [undefined, ['/articles']] : ['a@b', ['/articles', '/people']],
      );
    }
  });
}

test('with `also`, a page and what it includes take one round trip', async () => {
  const { log, view, namesOf } = jsonApi(createCache);
  same([namesOf(await view.settled()), log], ['Ann,css,js', ['/articles']]);
});

test('so they do before the engine runs, and embedded records wait for no engine either', async () => {
  const fresh = await freshPackage();
  const { log, view, namesOf } = jsonApi(fresh.createCache);
  const { list, state } = tracker({ create: fresh.createCache });
  defer(fresh.serve);
  const page = list.page();
  const early = await until(page, ({ status }) => status === 'complete');
  await until(view, (snapshot) => namesOf(snapshot) === 'Ann,css,js');
  const [snapshots, included] = [record(page), record(view)];
  await fresh.serve();
  assert.strictEqual((await page.settled()).items, early.items);
  same([namesOf(await view.settled()), log, state.log], ['Ann,css,js', ['/articles'], []]);
  same(new Set(snapshots.map(({ status }) => status)), new Set(['complete']));
  same(new Set(included.map(namesOf)), new Set(['Ann,css,js']));
});
