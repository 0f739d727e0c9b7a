// The page of `outbox.test.js`: counters in a kept list, whose writes go through an outbox.

import { createCache } from 'pagefill';
import { createOutbox } from 'pagefill/outbox';

const name = new URLSearchParams(location.search).get('name');
const isOnline = () => !localStorage.getItem('offline');
Object.defineProperty(navigator, 'onLine', { get: isOnline });
const send = (...request) => (isOnline() ? fetch(...request) : Promise.reject(new TypeError('offline')));

const cache = createCache({ name, scope: 'ann', fetch: send, retry: 0, minRefreshInterval: 0 });
cache.onEvent(() => {});
const counters = cache.collection('counters', { items: { url: '/items?ids={ids}' } });
const all = counters.list('all', { pages: { url: '/items' } });
const view = counters.list('top', { within: { list: all }, rule: () => ({ orderBy: [{ count: 'desc' }] }) }).page();
view.subscribe(() => {});
const outbox = createOutbox(cache, {
  add: (args, { key, signal }) =>
    counters.update(args.id, () => send('/add', { method: 'POST', body: JSON.stringify({ ...args, key }) }), {
      optimistic: (counter) => ({ ...counter, count: counter.count + 1 }),
      useResult: true,
      whenOffline: 'wait',
      signal,
    }),
});
Object.assign(window, { outbox, view });
