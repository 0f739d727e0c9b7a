// What takes real tabs, real reloads, or control of the browser.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { ENGINES, startBrowser } from '../support/browser.js';
import { startSite } from '../support/site.js';

/* global kit, app, view, gate, slow */

const site = await startSite('tests/browser/app.js');
after(site.close);
const same = assert.deepEqual;

const showPage = async () => {
  window.view = await kit.watch(app.list.page(kit.NEW, { size: 3 }));
  await app.cache.flush();
  return kit.states(view);
};
const shows = (title) => kit.until(view, ({ items }) => items[0]?.title === title).then(({ rows }) => rows[0].stale);
const itemRequests = () => app.backend.take('/items');

/** Each is given `open`, which opens a tab on the test's own cache. */
const TESTS = {
  async 'a second tab on a stored page makes no item request'(open) {
    await (await open()).run(showPage);
    const second = await open();
    same([await second.run(showPage), await second.run(itemRequests)], [['disk', 'disk', 'disk'], []]);
  },

  async 'after a real reload, the page shows from one transaction, with the backend down'(open) {
    const tab = await open({ down: 'after the first load' });
    await tab.run(showPage);
    await tab.reload();
    same(await tab.run(() => window.firstPage), { states: ['disk', 'disk', 'disk'], transactions: 1 });
  },

  async 'tabs share a fetch, once their engines run'(open) {
    const [a, b] = [await open(), await open()];
    for (const tab of [a, b]) await tab.run(() => app.cache.ready);
    await a.run(() => {
      window.gate = app.backend.hold('/items');
      kit.record(app.posts.item(1));
      return gate.arrived.then(() => void (new BroadcastChannel(app.name).onmessage = gate.release));
    });
    const shown = await b.run(async () => {
      // This tab waits for the lock however slow the machine is, and only then does the reply land.
      kit.retime(450, 20_000);
      const settled = app.posts.item(1).settled();
      while (!(await navigator.locks.query()).pending.length);
      new BroadcastChannel(app.name).postMessage('');
      return [kit.titles(await settled), app.backend.take()];
    });
    same(shown, [['post 1'], []]);
  },

  async 'a tab that is left in the old account stores nothing, though it has missed the news'(open) {
    const [first, second] = [await open({ scope: 'ann' }), await open({ scope: 'ann', deaf: true })];
    for (const tab of [first, second]) await tab.run(() => app.cache.ready);
    await first.run(async () => (await app.cache.clear(), app.cache.setScope(null)));
    await (await open({ scope: 'dee' })).run(showPage);
    await second.run(async () => {
      const superseded = kit.nextEvent(app.cache, ({ type }) => type === 'scope');
      await app.cache.flush();
      await app.posts.invalidate(1);
      await kit.watch(app.list.page(kit.NEW, { size: 3 }));
      await Promise.all([app.cache.flush(), superseded]);
    });
    same(await (await open({ scope: 'ann' })).run(showPage), ['network', 'network', 'network']);
  },

  async 'a write that ends before the engine runs is on disk, whatever becomes of localStorage'(open) {
    const tab = await open();
    await tab.run(showPage);
    await tab.run(async () => {
      await app.cache.close();
      const { createCache } = await kit.freshPackage();
      const posts = createCache({ name: app.name, scope: '' }).collection('posts');
      await posts.update(30, () => {});
      Object.keys(localStorage).forEach((key) => key.includes(`${app.name}",""] `) && localStorage.removeItem(key));
    });
    await tab.close();
    const next = await open();
    same(await next.run(async () => (await app.cache.ready, await app.posts.get(30), app.backend.take())), [
      '/items?ids=30',
    ]);
  },

  async 'a write that starts as the page goes is sent, and the next page knows of it'(open) {
    const tab = await open();
    await tab.run(showPage);
    await tab.run(() =>
      addEventListener('pagehide', () => {
        void app.posts.update(30, () => (localStorage.setItem(app.name, 'sent'), new Promise(() => {})));
      }),
    );
    await tab.reload();
    await tab.run(showPage);
    same(await tab.run(() => [localStorage.getItem(app.name), view.getSnapshot().rows[0].stale]), ['sent', true]);
  },

  async 'a tab whose fetch hangs holds nobody up'(open) {
    const hanging = await open();
    await hanging.run(() => app.cache.ready);
    await hanging.run(() => (kit.record(app.posts.item(1)), app.backend.hold('/items').arrived.then(() => {})));
    same(await (await open()).run(async () => (await app.posts.get(1)).id), 1);
  },

  async 'tabs see each other’s writes and pushes'(open) {
    const [a, b] = [await open(), await open()];
    await a.run(showPage);
    // A write with no engine would make the lists stale too.
    await b.run(() => app.cache.ready);
    await a.run(() => void (app.backend.edit(30, { title: 'new' }), app.backend.add(31)));
    await b.run(() =>
      app.posts.update(30, () => app.backend.edit(30, { title: 'new' }), { useResult: true, lists: [] }),
    );
    await a.run(shows, 'new');
    await b.run(() => app.list.add(kit.NEW, 31));
    same(await a.run(shows, 'post 31'), false);
  },

  async 'a slow reply in one tab is not stored as fresh after another tab’s invalidation'(open) {
    const [a, b] = [await open({ deaf: true }), await open()];
    await a.run(() => {
      window.gate = app.backend.hold('/items');
      window.read = app.posts.get(1);
      return gate.arrived.then(() => {});
    });
    await b.run(() => (app.backend.edit(1, { title: 'new' }), app.posts.invalidate([1])));
    await a.run(() => (gate.release(), window.read.then(app.cache.flush)));
    same(await b.run(async () => (await app.posts.get(1)).title), 'new');
  },

  async 'after a tab dies in the middle of a write, no copy counts as fresh'(open) {
    const [a, b] = [await open(), await open()];
    await a.run(() => ((window.slow = kit.slowWrite()), app.posts.update(1, slow.write), slow.begun));
    await a.close();
    same(await b.run(async () => (await app.posts.item(1).settled()).isStale), true);
  },

  async 'clear at logout, with a reply in flight and a second tab open, leaves nothing'(open) {
    const [a, b] = [await open(), await open()];
    await a.run(showPage);
    await a.run(
      () => ((window.gate = app.backend.hold('/items')), kit.record(app.posts.item(1)), gate.arrived.then(() => {})),
    );
    await a.run(() => void (window.emptied = kit.until(view, ({ rows }) => !rows.length)));
    await b.run(() => app.cache.clear());
    await a.run(() => (gate.release(), window.emptied.then(app.cache.flush)));
    await a.reload();
    same(
      await a.run(async () => (await kit.onDisk(app.name)).map(({ key }) => key).filter((key) => key.includes('#'))),
      [],
    );
  },

  async 'a tab keeps a row that another evicts'(open) {
    const [a, b] = [await open(), await open({ maxDiskBytes: 1000 })];
    await a.run(showPage);
    await b.run(() => app.posts.getMany(kit.range(1, 25)).then(app.cache.flush));
    same(await b.run(async () => (await kit.onDisk(app.name)).some(({ key }) => key.endsWith('#30'))), false);
    same(await a.run(async () => kit.ids(await view.settled())), [30, 29, 28]);
  },

  async 'tabs share a change stream, and when its tab closes another goes on from the last event'(open) {
    const [a, b] = [await open(), await open()];
    const follow = () => void app.cache.follow({ url: `/stream?name=${app.name}` });
    const send = (to, id) => {
      const change = { op: 'put', collection: 'posts', item: { id: 30, title: `event ${id}` } };
      return kit.send(app.name, to, `id: ${id}\ndata: ${JSON.stringify(change)}\n\n`);
    };
    await a.run(follow);
    await a.run(() => kit.send(app.name, 0, ''));
    await b.run(follow);
    await b.run(showPage);
    same(await b.run(send, 0, 1), [{}]);
    await b.run(shows, 'event 1');
    await a.close();
    same(await b.run(send, 1, 2), [{}, { lastId: '1' }]);
    await b.run(shows, 'event 2');
  },

  async 'a module that cannot load is one error, leaves nothing hanging, and lets writes go out'(open) {
    const outcome = await (
      await open()
    ).run(async () => {
      const { createCache } = await import('/slim.js');
      const cache = createCache({ name: app.name, scope: 'public', wasm: '/nowhere.wasm' });
      const events = [];
      cache.onEvent(({ error }) => events.push(error.code));
      const posts = cache.collection('posts', { items: (ids) => ids.map((id) => ({ id })) });
      const codeOf = (promise) => promise.catch(({ code }) => code);
      const codes = await Promise.all([cache.ready, posts.list('all', { ids: () => [] }).ids()].map(codeOf));
      const [{ error }, written] = [await posts.item(1).settled(), await posts.update(1, () => 'sent')];
      await cache.close();
      return [
        codes,
        error.code,
        written,
        events,
        await createCache({ name: 'b', scope: 'public', wasm: '/pagefill.wasm' }).ready.then(() => 'loads'),
      ];
    });
    same(outcome, [['wasm', 'wasm'], 'wasm', 'sent', ['wasm'], 'loads']);
  },
};

/** These need Chromium's DevTools protocol. */
const CHROMIUM_TESTS = {
  async 'in a service worker the default entry points to pagefill/slim, which runs'(open) {
    const [plain, slim] = await (
      await open()
    ).run(async () => {
      const { serviceWorker } = navigator;
      await serviceWorker.register('/service-worker.js', { type: 'module' });
      const registration = await serviceWorker.ready;
      registration.active.postMessage('');
      const { data } = await new Promise((resolve) => (serviceWorker.onmessage = resolve));
      await registration.unregister();
      return data;
    });
    assert.match(plain, /in a service worker, use pagefill\/slim/);
    same(slim, 'runs');
  },

  async 'a frozen tab holds nobody up, and catches up when it resumes'(open) {
    const a = await open();
    await a.run(showPage);
    await a.run(
      () => (
        app.backend.edit(30, { title: 'new' }),
        kit.record(app.posts.item(1)),
        app.backend.hold('/items').arrived.then(() => {})
      ),
    );
    const [b, session] = [await open(), await a.page.createCDPSession()];
    await session.send('Page.setWebLifecycleState', { state: 'frozen' });
    same(await b.run(async () => (await app.posts.update(30, () => app.posts.get(1))).id), 1);
    await session.send('Page.setWebLifecycleState', { state: 'active' });
    await a.run(shows, 'new');
  },

  async 'offline, stored pages show and others fail; back online, they load'(open) {
    const tab = await open({ real: true });
    await tab.run(() =>
      app.list
        .page({ name: `a ${app.name}` })
        .settled()
        .then(() => {}),
    );
    await tab.page.setOfflineMode(true);
    const offline = await tab.run(async () => {
      window.view = await kit.watch(app.list.page({ name: `b ${app.name}` }));
      return [kit.ids(await app.list.page({ name: `a ${app.name}` }).refresh()), view.getSnapshot().error.code];
    });
    same(offline, [[1], 'network']);
    await tab.page.setOfflineMode(false);
    await tab.run(shows, 'post 1');
  },

  async 'and so it does when that happens in the middle of writes'(open) {
    const tab = await open();
    const session = await tab.page.createCDPSession();
    await tab.run(showPage);
    await tab.run(() => {
      const write = async (id) => {
        while (!window.isDone)
          await app.posts.update(id, () => fetch('/cached').then(() => app.backend.edit(id, {})), { useResult: true });
      };
      window.writing = Promise.all([28, 29, 30].map(write));
    });
    for (let round = 0; round < 20; round++) {
      await session.send('Storage.clearDataForOrigin', { origin: site.url, storageTypes: 'all' });
      await tab.run(() => app.cache.flush());
    }
    const storage = await tab.run(async () => {
      window.isDone = true;
      await window.writing;
      await app.posts.invalidate(1);
      return app.cache.stats().storage;
    });
    same(storage, 'indexeddb');
  },

  async 'when site data is cleared while open, views go on, and storing starts again'(open) {
    const tab = await open();
    await tab.run(showPage);
    await (
      await tab.page.createCDPSession()
    ).send('Storage.clearDataForOrigin', { origin: site.url, storageTypes: 'all' });
    same(await tab.run(() => app.posts.get(1).then(view.settled).then(kit.ids)), [30, 29, 28]);
    same(await tab.run(async () => kit.states(await (await app.reopen()).posts.item(1).settled())), ['disk']);
  },
};

async function run(t, browser, url, tests) {
  for (const [name, body] of Object.entries(tests).filter(([name]) => new RegExp(process.env.ONLY ?? '').test(name))) {
    await t.test(name, { timeout: 60_000 }, async (t) => {
      const cacheName = crypto.randomUUID();
      await body(async (options) => {
        const tab = await browser.open(
          `${url}/?${new URLSearchParams({ options: JSON.stringify({ name: cacheName, ...options }) })}`,
        );
        t.after(() => tab.close().catch(() => {}));
        return tab;
      });
    });
  }
}

for (const engine of ENGINES) {
  test(engine, async (t) => {
    const browser = await startBrowser(engine);
    t.after(browser.close);
    await run(t, browser, site.url, { ...TESTS, ...(engine === 'chromium' && CHROMIUM_TESTS) });
  });
}

test('at the real quota, flush settles, room is made, and pages load', async (t) => {
  const browser = await startBrowser('chromium');
  t.after(browser.close);
  const tab = await browser.open(`${site.url}/?options={}`);
  await (
    await tab.page.createCDPSession()
  ).send('Storage.overrideQuotaForOrigin', { origin: `http://localhost:${site.port}`, quotaSize: 2e6 });
  await tab.page.goto(`http://localhost:${site.port}/?options={}`);
  const { errors, evicted } = await tab.run(async () => {
    const noise = () => btoa(String.fromCharCode(...crypto.getRandomValues(new Uint8Array(7500))));
    const posts = app.cache.collection('posts', { items: (ids) => ids.map((id) => ({ id, noise: noise() })) });
    let evicted = 0;
    app.cache.onEvent(({ type, level, count }) => (evicted += type === 'eviction' && level === 'disk' ? count : 0));
    for (let id = 0; id < 500; id += 10) await posts.getMany(kit.range(id, id + 9)).then(app.cache.flush);
    return { errors: app.errors.map(({ message }) => message), evicted };
  });
  assert.match(errors[0], /QuotaExceededError/);
  assert.ok(evicted > 0);
  // Chromium may free the space only later. A logout removes the data all the same.
  const left = await tab.run(() =>
    app.cache
      .clear()
      .catch(() => {})
      .then(() => kit.onDisk(app.name)),
  );
  same(
    left.filter(({ rank }) => rank),
    [],
  );
});
