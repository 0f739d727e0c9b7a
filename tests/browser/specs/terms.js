// Tabs share a cookie, so only the scope that was opened last may store. Each cache here stands for a tab.

import { mountDevtools } from 'pagefill/devtools';
import { assert, defer, ids, NEW, nextEvent, onDisk, same, send, setup, states, test, until, watch } from '../kit.js';

/** Opens a tab whose engine runs, and whose opening is stored. */
async function open(name, scope, more) {
  const tab = setup({ name, cache: { scope, ...more } });
  tab.events = [];
  tab.cache.onEvent(({ type }) => type === 'scope' && tab.events.push(type));
  await tab.cache.ready;
  if (scope !== null) await tab.posts.invalidate(99);
  return tab;
}

const superseded = ({ cache }) => nextEvent(cache, ({ type }) => type === 'scope');

/** Whether the tab stores an item that it fetches. */
async function stores({ name, posts, cache }, scope, id) {
  await posts.get(id);
  await cache.flush();
  return (await onDisk(name)).some(({ key }) => key === `"${scope}""""posts"#${id}`);
}

const ENDINGS = {
  'clears the scope': ({ cache }) => cache.clear(),
  'leaves it': ({ cache }) => cache.setScope(null),
  'leaves it for the public one': ({ cache }) => cache.setScope('public'),
  'changes to another': ({ cache }) => cache.setScope('dee'),
  'loads in another': ({ name }) => open(name, 'dee'),
  'loads in another, and stores nothing itself': ({ name }) => open(name, 'dee', { persist: false }),
};
for (const [how, end] of Object.entries(ENDINGS)) {
  test(`a tab is superseded when another ${how}, until its scope is opened again`, async () => {
    const first = await open(undefined, 'ann');
    const second = await open(first.name, 'ann');
    await Promise.all([superseded(second), end(first)]);
    await second.posts.invalidate(98);
    second.backend.edit(30, { title: 'private to dee' });
    const view = await watch(second.list.page(NEW, { size: 1 }));
    await second.list.add(NEW, 'stray');
    same([await stores(second, 'ann', 1), second.events], [false, ['scope']]);
    assert.notMatch(JSON.stringify(await onDisk(first.name)), /private|stray/);
    second.backend.edit(30, { title: 'ann is back' });
    first.cache.setScope('ann');
    await until(view, ({ items }) => items[0]?.title === 'ann is back');
    same([ids(view), await stores(second, 'ann', 2)], [[30], true]);
  });
}

test('a public page, a paused one, one with no scope and one that closes supersede nobody', async () => {
  const ann = await open(undefined, 'ann');
  const everybody = await open(ann.name, 'public');
  await open(ann.name, null);
  await open(ann.name, undefined, { persist: false });
  await (await open(ann.name, 'ann')).cache.close();
  same([await stores(ann, 'ann', 1), ann.events], [true, []]);
  same([await stores(everybody, 'public', 1), everybody.events], [false, ['scope']]);
  everybody.cache.setScope('public');
  same([await stores(everybody, 'public', 2), await stores(ann, 'ann', 2)], [true, true]);
});

test('the tab that clears goes on storing, unless it was superseded before', async () => {
  const ann = await open(undefined, 'ann');
  await ann.cache.clear();
  same([await stores(ann, 'ann', 1), ann.events], [true, []]);
  await Promise.all([superseded(ann), open(ann.name, 'dee')]);
  await ann.cache.clear();
  same(await stores(ann, 'ann', 2), false);
});

test('the invalidations of a superseded tab count, and its pushes carry no row', async () => {
  const ann = await open(undefined, 'ann');
  const other = await open(ann.name, 'ann');
  await Promise.all([superseded(other), ann.cache.clear()]);
  const view = await watch(ann.list.page(NEW, { size: 2 }));
  const seen = [];
  defer(view.subscribe((snapshot) => seen.push(...ids(snapshot))));
  ann.backend.add(31);
  await other.list.add(NEW, 777);
  await until(view, (snapshot) => ids(snapshot)[0] === 31 && states(snapshot)[0] === 'network');
  assert.notInclude(seen, 777);
});

test('a superseded tab gives up its change stream and its locks', async () => {
  const ann = await open(undefined, 'ann', { fetch: (request) => fetch(request) });
  const closed = Promise.withResolvers();
  ann.cache.follow({ url: `/stream?name=${ann.name}`, onStatus: (status) => status === 'closed' && closed.resolve() });
  await send(ann.name, 0, ': hello\n\n');
  await Promise.all([closed.promise, open(ann.name, 'dee')]);
  const { held } = await navigator.locks.query();
  same(
    held.filter(({ name }) => name.includes(ann.name)),
    [],
  );
});

test('the devtools’ Clear opens the scope again', async () => {
  const first = await open(undefined, 'ann');
  const second = await open(first.name, 'ann');
  const view = await watch(second.posts.item(1));
  second.backend.edit(1, { title: 'anew' });
  defer(mountDevtools(first.cache, { open: true }));
  const buttons = [...document.querySelector('.pagefill-devtools').shadowRoot.querySelectorAll('button')];
  buttons.find(({ textContent }) => textContent === 'Clear').click();
  await until(view, ({ items }) => items[0]?.title === 'anew');
  same(await stores(second, 'ann', 2), true);
});
