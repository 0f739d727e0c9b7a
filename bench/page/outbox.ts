// Stored calls after a reload.

import { createCache } from 'pagefill';
import { createOutbox } from 'pagefill/outbox';
import { first } from '../peers/peer.js';
import { range, timed } from './scaling.js';

/** The time until `count` stored calls show again, and how often a list is refreshed while they are sent. */
export async function replay(count: number) {
  const [name, all] = [crypto.randomUUID(), range(0, count).map((id) => ({ id, votes: 0 }))];
  let refreshes = 0;
  const open = () => {
    const cache = createCache({ name, scope: 'public' });
    const posts = cache.collection<(typeof all)[number]>('posts');
    const list = posts.list('all', { pages: () => (refreshes++, all), paging: 'all' });
    const outbox = createOutbox(cache, {
      vote: (id: number, { signal }) =>
        posts.update(id, () => (all[id] = { id, votes: 1 }), {
          optimistic: (post) => ({ ...post, votes: 1 }),
          useResult: true,
          whenOffline: 'wait',
          signal,
        }),
    });
    const view = list.window({}, { start: 0, count });
    view.subscribe(() => {});
    return { cache, outbox, view };
  };
  const before = open();
  await before.view.settled();
  Object.defineProperty(navigator, 'onLine', { value: false, configurable: true });
  for (const { id } of all) before.outbox.run('vote', id).catch(() => {});
  await before.outbox.flush();
  await before.cache.close();
  const { cache, outbox, view } = open();
  const time = await timed(() =>
    first(view.subscribe, () => view.getSnapshot().items.filter(({ votes }) => votes).length === count || undefined),
  );
  refreshes = 0;
  Reflect.deleteProperty(navigator, 'onLine');
  dispatchEvent(new Event('online'));
  await first(outbox.subscribe, () => !outbox.getSnapshot().length || undefined);
  await view.settled();
  await cache.close();
  return { time, refreshes };
}
