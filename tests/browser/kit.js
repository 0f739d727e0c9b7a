// What the tests that run inside a page share.

import { assert, config } from 'chai';
import { createCache, PagefillError } from 'pagefill';
import { Backend, SOURCES } from './backend.js';

export * from './backend.js';
export { assert, createCache };
export const same = assert.deepEqual;

/** The params that `SOURCES` need. */
export const NEW = { sort: null };

config.truncateThreshold = 0;

const cleanups = [];

/** Runs `task` when the test ends. */
export const defer = (task) => void cleanups.push(task);

export async function cleanUp() {
  for (const task of cleanups.splice(0).reverse()) await task();
}

/** Mocha's, once `specs/mocha.js` has set it up. */
export const test = window.it;

/** Replaces a member until the test ends, or until the function given is called. */
export function patch(object, key, replace) {
  const original = object[key];
  const restore = () => void (object[key] = original);
  object[key] = replace(original);
  defer(restore);
  return restore;
}

/** Makes the timers of `from` ms take `to`. If none is set by the end of the test, that fails. */
export function retime(from, to) {
  let count = 0;
  patch(window, 'setTimeout', (set) => (task, delay) => set(task, delay === from ? (count++, to) : delay));
  defer(() => assert(count, `no timer of ${from} ms was set`));
}

/** Moves the clock. */
export const skip = (millis) => patch(Date, 'now', (now) => () => now() + millis);

/** A cache that closes when the test ends, and the errors that it reports. With `fresh`, it is of that package. */
export function openCache(options, fresh) {
  const cache = (fresh?.createCache ?? createCache)({ scope: '', retry: 0, ...options });
  defer(() => Promise.all([fresh?.serve(), cache.close()]));
  const errors = [];
  cache.onEvent((event) => event.type === 'error' && errors.push(event.error));
  return { cache, errors };
}

/**
 * A cache with the collection `posts` and its `list`, over a backend of `count` posts. `reopen`
 * does what a reload does. With `fresh`, the engine has yet to load.
 */
export function setup({
  count = 30,
  backend = new Backend(count),
  name = crypto.randomUUID(),
  fresh,
  ...options
} = {}) {
  const { cache, errors } = openCache({ name, fetch: backend.fetch, ...options.cache }, fresh);
  const posts = cache.collection('posts', { items: { url: '/items?ids={ids}' }, ...options.posts });
  const list = posts.list('all', options.list?.pages ? options.list : { ids: SOURCES.offset, ...options.list });
  const reopen = (more) => cache.close().then(() => setup({ backend, name, ...options, ...more }));
  return { name, backend, cache, posts, list, errors, reopen };
}

/** A copy of the package whose engine, or other `held` file, does not come until `serve` is called. */
export async function freshPackage(held = 'engine.js') {
  const folder = `/fresh/${crypto.randomUUID()}`;
  const ask = async (path) => (await fetch(`${folder}/${path}`)).json();
  const { createCache } = await import(`${folder}/index.js?held=${held}`);
  return {
    createCache,
    serve: (status = 200) => ask(`serve?status=${status}`),
    asked: () => ask('asked'),
    isAsked: () => ask('state'),
  };
}

/** A seeded source of choices. */
export function seeded(seed) {
  let state = seed * 2654435761 + 1;
  const below = (limit) => Math.floor(((state = (state * 48271) % 0x7fffffff) / 0x7fffffff) * limit);
  return { below, pick: (...values) => values[below(values.length)], chance: (percent) => below(100) < percent };
}

/** Subscribes until the test ends. Gives every snapshot. */
export function record(view) {
  const snapshots = [];
  defer(view.subscribe((snapshot) => snapshots.push(snapshot)));
  return snapshots;
}

/** Subscribes until the test ends, and resolves to the view once it has settled. */
export async function watch(view) {
  record(view);
  await view.settled();
  return view;
}

/** Resolves to the first snapshot that passes. The view stays watched. */
export const until = (view, passes) =>
  new Promise((resolve) => defer(view.subscribe((snapshot) => passes(snapshot) && resolve(snapshot))));

/** Resolves to the next event that passes. */
export const nextEvent = (cache, passes) =>
  new Promise((resolve) => defer(cache.onEvent((event) => passes(event) && resolve(event))));

const snapshotOf = (shown) => shown.getSnapshot?.() ?? shown;
export const ids = (shown) => snapshotOf(shown).rows.map(({ id }) => +id);
export const titles = (shown) => snapshotOf(shown).items.map(({ title }) => title);
/** For each row, its source or else its state. */
export const states = (shown) => snapshotOf(shown).rows.map((row) => row.source ?? row.state);

export function isError(error, code, message = /./) {
  assert.instanceOf(error, PagefillError);
  assert.equal(error.code, code, error.message);
  assert.match(error.message, message);
  return error;
}

/** Checks that `task`, a function or a promise, fails in this way. */
export async function fails(task, code, message) {
  const attempt = async () => void (await (typeof task === 'function' ? task() : task));
  return isError(await attempt().catch((error) => error), code, message);
}

/** A write that ends when the test says so. `begun` resolves once it has been called. */
export function slowWrite() {
  const [begun, ended] = [Promise.withResolvers(), Promise.withResolvers()];
  return { ...ended, begun: begun.promise, write: () => (begun.resolve(), ended.promise) };
}

export const settle = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

/** Makes one request of a cache's object store, behind the cache's back. */
export async function onDisk(name, ask = (store) => store.getAll()) {
  const database = await settle(indexedDB.open(`pagefill:${name}`));
  const result = settle(ask(database.transaction('records', 'readwrite').objectStore('records')));
  return result.finally(() => database.close());
}

/** Writes to a connection of a real stream of server-sent events. Gives all its connections. */
export const send = async (name, to, text, more) =>
  (await fetch(`/send?${new URLSearchParams({ name, to, text, ...more })}`)).json();

/** An element to render into, each text that it has had, and a way to wait for one. */
export function mountPoint() {
  const element = document.body.appendChild(document.createElement('div'));
  const [texts, waiting] = [[], new Set()];
  const observer = new MutationObserver(() => (texts.push(element.textContent), waiting.forEach((check) => check())));
  observer.observe(element, { subtree: true, childList: true, characterData: true });
  defer(() => (observer.disconnect(), element.remove()));
  const shows = (text) =>
    new Promise((resolve) => {
      const check = () => element.textContent === text && resolve();
      waiting.add(check);
      check();
    });
  return { element, texts, shows };
}
