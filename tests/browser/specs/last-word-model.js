// After any history, once the backend is quiet and the guards' time is over, a refresh shows what a
// cache that holds nothing would show.

import { openCache, patch, record, same, seeded, test } from '../kit.js';

const SEEDS = 240;
const IDS = [1, 2, 3, 4, 5];
const MINUTE = 60_000;

/** It omits empty fields, reuses IDs, can be restored from a backup, and may answer errors with 200. */
class Backend {
  rows = new Map();
  fault;

  constructor(random, versions) {
    Object.assign(this, { random, versions });
    IDS.forEach((id) => this.write(id));
    this.backup = new Map(this.rows);
  }

  write(id) {
    const { pick, chance } = this.random;
    const count = (this.rows.get(id)?.version ?? 0) + 1;
    const time = new Date(Date.now()).toISOString().slice(0, 19);
    const labels = [{ name: pick('a', 'b'), ...(chance(50) && { private: true }) }];
    const version = { none: undefined, count, time }[this.versions];
    const row = JSON.parse(JSON.stringify({ id, version, labels, assignee: pick('ann', 'bob', undefined) }));
    return this.rows.set(id, row).get(id);
  }

  fetch = async ({ url }) => {
    const { pathname, searchParams } = new URL(url);
    if (this.fault === 503) return new Response('', { status: 503 });
    if (this.fault === 200) return Response.json({ data: { rows: null }, errors: [{ message: 'down' }] });
    const all = [...this.rows.values()].sort((a, b) => a.id - b.id);
    const rows = {
      '/items': () => all.filter(({ id }) => searchParams.get('ids').split(',').includes(`${id}`)),
      '/ids': () => all.map(({ id, version }) => ({ id, version })),
      '/pages': () => all,
    }[pathname]();
    return Response.json({ data: { rows } });
  };
}

function open(name, backend, sources, persist = true) {
  const { cache } = openCache({ name, fetch: backend.fetch, persist });
  const source = (url) => ({ url, path: 'data.rows' });
  const things = cache.collection('things', {
    items: sources === 'pages alone' ? undefined : source('/items?ids={ids}'),
    versionField: backend.versions === 'none' ? undefined : 'version',
  });
  const options = {
    ids: sources.includes('ids') ? source('/ids') : undefined,
    pages: sources.includes('pages') ? source('/pages') : undefined,
  };
  const lists = ['one', 'two'].map((name) => things.list(name, options));
  const viewOf = (at) => (lists[at] ? lists[at].page() : things.byIds(IDS));
  return { cache, things, lists, viewOf, views: new Map() };
}

async function run(seed, clock) {
  const [random, name, log] = [seeded(seed), crypto.randomUUID(), []];
  const backend = new Backend(random, random.pick('none', 'count', 'time'));
  const sources = random.pick('ids', 'pages', 'ids and pages', 'pages alone');
  const places = sources === 'pages alone' ? [0, 1] : [0, 1, 2];
  let app = open(name, backend, sources);
  const watch = (at) => app.views.has(at) || record(app.views.set(at, app.viewOf(at)).get(at));
  for (let step = 0; step < 16; step++) {
    const [id, options] = [random.pick(...IDS), { useResult: random.chance(50) }];
    const steps = {
      watch: () => watch(random.pick(...places)),
      get: () => void app.things.get(id).catch(() => {}),
      write: () =>
        backend.rows.has(id)
          ? app.things.update(id, () => backend.write(id), options)
          : app.things.insert(() => backend.write(id) && (options.useResult ? backend.rows.get(id) : 'ok'), options),
      remove: () => app.things.remove(id, () => backend.rows.delete(id)),
      'another writes': () => backend.write(id),
      'another removes': () => backend.rows.delete(id),
      push: () => app.cache.apply({ op: 'put', collection: 'things', item: backend.write(id) }),
      restore: () => (backend.rows = new Map(backend.backup)),
      fault: () => (backend.fault = random.pick(200, 503, undefined, undefined)),
      invalidate: () => app.lists[0].invalidate(),
      wait: () => (clock.ahead += random.pick(1000, 2 * MINUTE, 8 * 24 * 60 * MINUTE)),
      reload: async () => (await app.cache.close(), (app = open(name, backend, sources))),
    };
    log.push(step ? random.pick(...Object.keys(steps)) : 'watch');
    await steps[log.at(-1)]();
    await app.cache.flush();
  }
  backend.fault = undefined;
  await app.things.invalidate([]);
  clock.ahead += 6 * MINUTE;
  const empty = open(crypto.randomUUID(), backend, sources, false);
  const shown = ({ status, items, missing, isStale, error }) => ({ status, items, missing, isStale, error });
  for (const at of places) {
    watch(at);
    const [got, expected] = [await app.views.get(at).refresh(), await empty.viewOf(at).settled()];
    same(shown(got), shown(expected), `seed ${seed}, ${sources}, versions ${backend.versions}, view ${at}: ${log}`);
  }
  await Promise.all([app.cache.close(), empty.cache.close()]);
}

for (let first = 0; first < SEEDS; first += 40) {
  test(`a refresh shows what an empty cache would, from seed ${first}`, async () => {
    const clock = { ahead: 0 };
    patch(Date, 'now', (now) => () => now() + clock.ahead);
    for (let seed = first; seed < first + 40; seed++) await run(seed, clock);
  });
}
