// The page of `tabs.test.js`: a cache over its own copy of the backend, set up as the URL says.

import * as kit from './kit.js';

const { name, deaf, down, real, ...cache } = JSON.parse(new URLSearchParams(location.search).get('options'));
if (deaf) window.BroadcastChannel = undefined;

const backend = new kit.Backend(30);
cache.fetch = (request) => (/\/(stream|cached)/.test(request.url) ? fetch(request) : backend.fetch(request));
const app = kit.setup({ name, backend, cache, list: real && { ids: { url: '/cached?for={name}' } } });
Object.assign(window, { kit, app });

if (down && performance.getEntriesByType('navigation')[0].type === 'reload') {
  backend.intercept = () => Promise.reject(new TypeError('down'));
  const transactions = new Set();
  kit.patch(
    IDBObjectStore.prototype,
    'get',
    (get) =>
      function (key) {
        // That of the opening of the scope runs beside the page's.
        if (key !== 'terms') transactions.add(this.transaction);
        return get.call(this, key);
      },
  );
  const isFull = ({ status }) => status === 'complete';
  window.firstPage = kit
    .until(app.list.page(kit.NEW, { size: 3 }), isFull)
    .then((snapshot) => ({ states: kit.states(snapshot), transactions: transactions.size }));
}
