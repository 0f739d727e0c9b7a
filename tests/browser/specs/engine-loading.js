// An engine that cannot be fetched, that stalls, or that crashes.

import {
  assert,
  freshPackage,
  ids,
  NEW,
  nextEvent,
  patch,
  record,
  retime,
  same,
  setup,
  test,
  titles,
  until,
  watch,
} from '../kit.js';

const codeOf = (promise) => promise.catch(({ code }) => code);
const page = ({ list }) => list.page(NEW, { size: 2 });

/** A reload of a stored page, whose engine is answered with `status` or, with none, not at all. */
async function reload(status, options) {
  const [first, fresh] = [setup(), await freshPackage()];
  await page(first).settled();
  if (status) await fresh.serve(status);
  return { ...(await first.reopen({ ...options, fresh })), ...fresh };
}

for (const [name, again] of Object.entries({
  'a later view': ({ posts }) => record(posts.item(1)),
  'a reconnect': () => dispatchEvent(new Event('online')),
})) {
  test(`when the engine cannot be fetched the rows stay, with one error, and ${name} tries again`, async () => {
    const kit = await reload(404);
    const view = page(kit);
    const failed = await until(view, ({ error }) => error);
    same([failed.error.code, failed.status, ids(failed), failed.isFetching], ['wasm', 'complete', [30, 29], false]);
    same([await codeOf(kit.cache.ready), await codeOf(kit.list.ids(NEW)), kit.errors.length], ['wasm', 'wasm', 1]);
    const recovered = until(view, ({ error, isStale }) => !error && !isStale);
    await kit.serve();
    again(kit);
    assert.strictEqual((await recovered).items, failed.items);
    await kit.cache.ready;
  });
}

for (const [name, status] of Object.entries({ 'cannot be fetched': 404, stalls: undefined })) {
  test(`when the engine ${name} a write goes out, and other tabs and the next start hear of it`, async () => {
    const { posts, backend, name, cache } = await reload(status);
    const other = setup({ name, backend });
    const watched = await watch(other.posts.item(30));
    retime(2000, 1);
    same(
      (await posts.update(29, () => backend.edit(30, { title: 'new' }) && backend.edit(29, { title: 'new' }))).id,
      29,
    );
    await until(watched, ({ items }) => items[0].title === 'new');
    same((await setup({ name, backend }).posts.get(29)).title, 'new');

    const emptied = until(watched, ({ rows }) => !rows.length);
    same(await codeOf(cache.clear()), 'wasm');
    await emptied;
  });
}

test('a download that stalls fails at the timeout, and is still used if it then comes', async () => {
  const kit = await reload(undefined, { cache: { timeout: 300 } });
  const view = await watch(page(kit));
  same([view.getSnapshot().error.code, titles(view)], ['wasm', ['post 30', 'post 29']]);
  const recovered = until(view, ({ error, isStale }) => !error && !isStale);
  await kit.serve();
  same(titles(await recovered), ['post 30', 'post 29']);
});

test('a write is seen by an engine that comes during it', async () => {
  const { posts, backend, serve, cache } = await reload();
  await posts.update(30, async () => {
    await serve().then(() => cache.ready);
    await posts.get(30);
    backend.edit(30, { title: 'new' });
  });
  same((await posts.get(30)).title, 'new');
});

test('only a module that does not compile points to the Content-Security-Policy', async () => {
  const messageOf = ({ cache }) => cache.ready.catch(({ message }) => message);
  assert.notInclude(await messageOf(await reload(404)), 'wasm-unsafe-eval');
  assert.include(await messageOf(await reload(200, { cache: { wasm: new Uint8Array(8) } })), 'wasm-unsafe-eval');
});

test('a read can be aborted while the engine is on its way', async () => {
  const { list } = await reload();
  const controller = new AbortController();
  const reading = list.ids(NEW, { signal: controller.signal });
  controller.abort('enough');
  same(await reading.catch((reason) => reason), 'enough');
});

test('an engine that comes late is told of a list before the merge of it, whichever was defined first', async () => {
  const { posts, serve } = await reload();
  const ids = () => [{ id: 1, score: 1 }];
  posts.list('merged', { ids });
  const list = posts.list('part', { ids, scoreField: 'score' });
  const merged = posts.list('merged', { merge: { list, over: () => [{}] } });
  await serve();
  same(await merged.ids(), ['1']);
});

test('a panic reaches onEvent with its message, and leaves nothing hanging', async () => {
  const { cache, posts, serve } = await reload(200);
  await serve().then(() => cache.ready);
  const reported = nextEvent(cache, ({ type }) => type === 'error');
  // The engine reads the clock while it is borrowed, so a clock that calls back makes it panic.
  const restore = patch(Date, 'now', (now) => () => (restore(), cache.stats(), now()));
  const reading = codeOf(posts.get(1));
  const { error } = await reported;
  assert.match(error.message, /bug in pagefill: panicked at src\/.*borrowed/s);
  same([error.code, await reading, await posts.update(1, () => 'sent')], ['wasm', 'wasm', 'sent']);
});
