// Work whose cost could grow with its square. Each gives its time for `count` of the work.

import type { Change } from 'pagefill';
import { type Item, itemOf, nextTask } from '../peers/peer.js';
import { expect, range, timed, withList } from './scaling.js';

const SIZE = 20;
const ignore = () => {};

export const watchPages = (count: number) =>
  withList({}, ({ list }) =>
    timed(async () => {
      const views = range(1, count).map((page) => list.page({}, { page, size: SIZE }));
      const stops = views.map((view) => view.subscribe(ignore));
      const snapshots = await Promise.all(views.map((view) => view.settled()));
      expect(snapshots.every(({ items }, index) => items[SIZE - 1]?.id === (index + 1) * SIZE - 1));
      stops.forEach((stop) => stop());
    }),
  );

export const deepFeed = (count: number) =>
  withList({}, async ({ list }) => {
    const feed = list.feed({}, { size: SIZE });
    const stop = feed.subscribe(ignore);
    const grow = await timed(async () => {
      await feed.settled();
      for (let page = 1; page < count; page++) await feed.fetchNextPage();
    });
    const refresh = await timed(feed.refresh);
    expect(feed.getSnapshot().items.length === count * SIZE);
    stop();
    return { grow, refresh };
  });

/** The requests that refresh the order of a feed of 500 rows. */
export const refreshRequests = () =>
  withList({}, async ({ cache, list }) => {
    const feed = list.feed({}, { size: SIZE });
    const stop = feed.subscribe(ignore);
    while ((await feed.settled()).rows.length < 500) await feed.fetchNextPage();
    const { requests } = cache.stats();
    await list.invalidate().then(feed.settled);
    expect(feed.getSnapshot().rows.length === 500 && !feed.getSnapshot().isStale);
    stop();
    return cache.stats().requests - requests;
  });

/** A feed over a merge of ten lists, or over a month of daily buckets. */
export const compositeFeed = (count: number, kind: 'merge' | 'buckets') =>
  withList({}, async ({ items }) => {
    const [day, perDay] = [86_400_000, 400];
    const part = items.list<{ part: number }>('part', {
      ids: ({ params, offset, limit }) =>
        range(offset, limit)
          .map((index) => index * 10 + params.part)
          .map((id) => ({ id, score: -id })),
      scoreField: 'score',
    });
    const merged = items.list('merged', { merge: { list: part, over: () => range(0, 10).map((part) => ({ part })) } });
    const days = items.list('days', {
      ids: ({ bucketEnd, offset, limit }) => {
        const end = Date.parse(bucketEnd!);
        const entry = (index: number) => ({ id: (31 - end / day) * perDay + index, score: end - 1 - index });
        return {
          ids: range(0, perDay)
            .slice(offset, offset + limit)
            .map(entry),
          total: perDay,
        };
      },
      scoreField: 'score',
      bucket: 'day',
    });
    const feed = (kind === 'merge' ? merged : days).feed(
      kind === 'merge' ? {} : { from: '1970-01-01', to: '1970-02-01' },
      { size: SIZE },
    );
    const stop = feed.subscribe(ignore);
    const time = await timed(async () => {
      await feed.settled();
      for (let page = 1; page < count; page++) await feed.fetchNextPage();
    });
    expect(
      feed.getSnapshot().items.length === count * SIZE &&
        feed.getSnapshot().items.every(({ id }, index) => id === index),
    );
    stop();
    return time;
  });

export const pushMany = (count: number) =>
  withList({}, async ({ cache, list }) => {
    const view = list.page({}, { size: SIZE });
    const stop = view.subscribe(ignore);
    await view.settled();
    const changes = range(1e6, count).map((entry): Change => ({
      op: 'list-add',
      collection: 'items',
      list: 'all',
      entry,
    }));
    const time = await timed(() => cache.apply(changes));
    expect(view.getSnapshot().rows[0]?.id === String(1e6 + count - 1));
    stop();
    return time;
  });

export const updateMany = (count: number) =>
  withList({}, async ({ items, list }) => {
    const view = list.page({}, { size: SIZE });
    const stop = view.subscribe(ignore);
    await Promise.all([view.settled(), items.getMany(range(0, count))]);
    const update = (id: number) => items.update(id, () => ({ ...itemOf(id), title: 'new' }), { useResult: true });
    const time = await timed(() => Promise.all(range(0, count).map(update)));
    expect(view.getSnapshot().items.every(({ title }) => title === 'new'));
    stop();
    return time;
  });

/** Collections, with one `get` each. */
export const manyCollections = (count: number) =>
  withList({}, ({ cache }) =>
    timed(async () => {
      const get = (id: number) => cache.collection<{ id: number }>(`c${id}`, { items: () => [{ id }] }).get(id);
      expect((await Promise.all(range(0, count).map(get))).every((item, id) => item?.id === id));
    }),
  );

/** Optimistic inserts that are all under way at once, and are answered in a task each. */
export const insertMany = (count: number) =>
  withList({}, async ({ items, list }) => {
    const view = list.feed({}, { size: SIZE });
    const stop = view.subscribe(ignore);
    await view.settled();
    const options = { optimistic: { title: 'new' }, into: [{ list }], lists: [], useResult: true };
    const insert = (id: number) => items.insert(() => nextTask().then(() => itemOf(id)), options);
    const time = await timed(() => Promise.all(range(1e6, count).map(insert)));
    expect(view.getSnapshot().items.length === SIZE + count);
    stop();
    return time;
  });

export const updateInTurn = (count: number) =>
  withList({}, async ({ items }) => {
    const view = items.item(0);
    const stop = view.subscribe(ignore);
    await view.settled();
    const update = (turn: number) => {
      const edit = (item: Item) => ({ ...item, title: `${turn}` });
      return items.update(0, () => edit(itemOf(0)), { optimistic: edit, serial: true, useResult: true });
    };
    const time = await timed(() => Promise.all(range(1, count).map(update)));
    expect(view.getSnapshot().items[0]?.title === `${count}`);
    stop();
    return time;
  });
