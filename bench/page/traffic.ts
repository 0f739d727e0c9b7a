// What goes over the network, and what hits.

import { type CacheOptions, createCache } from 'pagefill';
import { type Feature, popular, seeded, SORTS } from '../../www/feature.js';
import { Meter, network } from '../../www/page/network.js';
import { itemOf, SIZE } from '../peers/peer.js';

const QUERY = 'sort={sort}&offset={offset}&limit={limit}';

function define(meter: Meter, options: Partial<CacheOptions>, wholePages = false) {
  const cache = createCache({ name: crypto.randomUUID(), scope: 'public', fetch: meter.fetch, ...options });
  const features = cache.collection<Feature>('features', {
    items: { url: '/api/features?ids={ids}' },
    versionField: 'version',
  });
  const list = features.list('all', {
    ids: { url: `/api/ids?${QUERY}`, path: 'ids', total: 'total' },
    pages: wholePages ? { url: `/api/pages?${QUERY}`, path: 'items', total: 'total' } : undefined,
  });
  return { cache, features, list };
}

/** The time to a cold page at 100 ms of latency, with `pages` and with a plain fetch. */
export async function coldPage() {
  network.latency = 100;
  const meter = new Meter();
  const { cache, list } = define(meter, {}, true);
  await cache.flush();
  const began = performance.now();
  const { items } = await list.page({ sort: 'name' }, { size: SIZE }).settled();
  const pagefill = performance.now() - began;
  await cache.close();
  const again = performance.now();
  const page = await meter.json<{ items: Feature[] }>(`/api/pages?sort=name&offset=0&limit=${SIZE}`);
  const plain = performance.now() - again;
  if (JSON.stringify(items) !== JSON.stringify(page.items)) throw new Error('the rows are wrong');
  return { pagefill, plain };
}

/** The gzip bytes of 300 page views, with five edits between each two. */
export async function browse() {
  network.latency = 0;
  const [pagefill, ideal, pageCache, unmetered] = [new Meter(), new Meter(), new Meter(), new Meter()];
  const { cache, list } = define(pagefill, { minRefreshInterval: 0 });
  const [random, seen] = [seeded(4), new Set<string>()];
  for (let view = 0; view < 300; view++) {
    const [sort, page] = [SORTS[Math.floor(random() * SORTS.length)]!, popular(random, 20)];
    const { items } = await list.page({ sort }, { page: page + 1, size: SIZE }).settled();
    const query = `sort=${sort}&offset=${page * SIZE}&limit=${SIZE}`;
    const { ids } = await ideal.json<{ ids: Feature[] }>(`/api/ids?${query}`);
    const unseen = ids.filter(({ id, version }) => !seen.has(`${id} ${version}`) && seen.add(`${id} ${version}`));
    if (unseen.length) await ideal.json(`/api/features?ids=${unseen.map(({ id }) => id).join()}`);
    // A page that has not changed costs a page cache nothing, as with an ETag.
    const isSame = seen.has(JSON.stringify(ids));
    seen.add(JSON.stringify(ids));
    const truth = await (isSame ? unmetered : pageCache).json<{ items: Feature[] }>(`/api/pages?${query}`);
    if (JSON.stringify(items) !== JSON.stringify(truth.items)) throw new Error('the rows are wrong');
    await unmetered.json('/api/simulate?votes=5', { method: 'POST' });
  }
  await cache.close();
  return { pagefill: pagefill.bytes, ideal: ideal.bytes, pageCache: pageCache.bytes };
}

/** The hit ratio of 10,000 reads and writes on 2,000 warm items. One in a hundred is a write. */
export async function readMostly() {
  network.latency = 0;
  const meter = new Meter();
  const { cache, features, list } = define(meter, {});
  await list.prefetch({ sort: 'name' }, { pages: 20, size: 100 });
  const ids = (await meter.json<{ ids: Feature[] }>('/api/ids?sort=name&limit=500')).ids.map(({ id }) => id);
  for (let offset = 500; offset < 2000; offset += 500)
    ids.push(
      ...(await meter.json<{ ids: Feature[] }>(`/api/ids?sort=name&limit=500&offset=${offset}`)).ids.map(
        ({ id }) => id,
      ),
    );
  const random = seeded(5);
  // A read that waits for the network is a miss here, even where a stale copy was held.
  let [reads, misses] = [0, 0];
  for (let step = 0; step < 10_000; step++) {
    const id = ids[popular(random, ids.length)]!;
    const { requests } = cache.stats();
    if (random() < 0.01) await features.update(id, () => meter.json(`/api/features/${id}/vote`, { method: 'POST' }));
    else await features.get(id).then(() => (reads++, (misses += cache.stats().requests - requests)));
  }
  await cache.close();
  return 1 - misses / reads;
}

/** The hit ratios of pagefill and of LRU, with room for 500 of 10,000 items, on skewed reads. */
export async function evict(withScans: boolean) {
  const [random, room] = [seeded(6), 500];
  const padded = (id: number) => ({ id, body: itemOf(0).body.padEnd(1000 - String(id).length) });
  const cache = createCache({ name: 'evict', persist: false, maxMemoryBytes: room * JSON.stringify(padded(0)).length });
  const items = cache.collection('items', { items: (ids) => ids.map((id) => padded(+id)) });
  // The reads below never yield, so the engine could not start in between.
  await cache.ready;
  const lru = new Set<number>();
  let [hits, reads, scanned] = [0, 0, 10_000];
  for (let step = 0; step < 40_000; step++) {
    // Of every 2,000 reads, the last 600 are a scroll through items that are never seen again.
    const id = withScans && step % 2000 >= 1400 ? scanned++ : popular(random, 10_000);
    await items.get(id);
    reads++;
    hits += +lru.delete(id);
    if (lru.add(id).size > room) lru.delete(lru.values().next().value!);
  }
  const { hitRatio } = cache.stats();
  await cache.close();
  return { pagefill: hitRatio, lru: hits / reads };
}
