// Lists with a rule: new filters and sorts, moves, and a session of both.

import { BTreeIndex, createCollection, createLiveQueryCollection, eq, localOnlyCollectionOptions } from '@tanstack/db';
import { QueryClient, QueryObserver } from '@tanstack/query-core';
import { createCache } from 'pagefill';
import { seeded } from '../../www/feature.js';
import { first, type Item, itemOf, nextTask, SIZE } from '../peers/peer.js';
import { expect, range, timed } from './scaling.js';
import { Line, sleep, type Walked } from './session.js';

const [COLUMNS, OWNERS] = [4, 5];
const SORTS = ['score', 'due', 'id'] as const;

type Task = Item & { status: number; owner: number; due: number };
interface Search {
  status?: number;
  owner?: number | undefined;
  sort: (typeof SORTS)[number];
}

class Backend extends Line {
  readonly tasks: Task[];
  requests = 0;

  constructor(count: number, latency: number) {
    super(latency);
    this.tasks = range(0, count).map((id) => ({
      ...itemOf(id),
      status: id % COLUMNS,
      owner: (id >> 2) % OWNERS,
      due: (id * 7919) % count,
    }));
  }

  select({ status, owner, sort }: Search): Task[] {
    const passes = (task: Task) => task.status === (status ?? task.status) && task.owner === (owner ?? task.owner);
    return this.tasks.filter(passes).sort((a, b) => b[sort] - a[sort] || a.id - b.id);
  }

  async page<T>(search: Search, offset: number, limit: number, row: (task: Task) => T) {
    this.requests++;
    // Its work is not the client's.
    await nextTask();
    const all = this.select(search);
    return this.reply({ rows: all.slice(offset, offset + limit).map(row), total: all.length });
  }

  move(id: number, status: number): Promise<Task> {
    this.requests++;
    return this.reply((this.tasks[id] = { ...this.tasks[id]!, status }));
  }
}

/** A cache that holds all the backend's tasks. */
async function held(backend: Backend) {
  const cache = createCache({ name: crypto.randomUUID(), scope: 'public' });
  const tasks = cache.collection<Task>('tasks', {
    items: (ids) => (backend.requests++, backend.reply(ids.map((id) => backend.tasks[+id]))),
  });
  const list = tasks.list<Search>('all', {
    ids: ({ params, offset, limit }) =>
      backend.page(params, offset, limit, ({ id }) => id).then(({ rows, total }) => ({ ids: rows, total })),
    rule: ({ status, owner, sort }) => ({ where: { status, owner }, orderBy: [{ [sort]: 'desc' }, { id: 'asc' }] }),
  });
  await list.prefetch({ sort: 'id' }, { pages: 'all', size: 500 });
  await cache.flush();
  const move = (id: number, status: number) =>
    tasks.update(id, () => backend.move(id, status), { optimistic: (task) => ({ ...task, status }), useResult: true });
  return { cache, list, move };
}

/** The same with a kept list, and how long that took to load. */
async function kept(backend: Backend) {
  const cache = createCache({ name: crypto.randomUUID(), scope: 'public', persist: false });
  const tasks = cache.collection<Task>('tasks');
  const base = tasks.list('all', {
    pages: ({ offset, limit }) =>
      Promise.resolve({ items: backend.tasks.slice(offset, offset + limit), total: backend.tasks.length }).then(
        (page) => nextTask().then(() => page),
      ),
    rule: () => ({ orderBy: [{ id: 'asc' }] }),
  });
  const list = tasks.list<Search>('within', {
    within: { list: base },
    rule: ({ status, owner, sort }) => ({ where: { status, owner }, orderBy: [{ [sort]: 'desc' }] }),
  });
  await cache.ready;
  const count = list.count({ sort: 'id' });
  const load = await timed(
    async () => (count.subscribe(() => {}), expect((await count.settled()).total === backend.tasks.length)),
  );
  const move = (id: number, status: number) =>
    tasks.update(id, () => backend.move(id, status), { optimistic: (task) => ({ ...task, status }), useResult: true });
  return { cache, list, move, load };
}

const WAYS = { held, kept };

export async function loadToCount(count: number) {
  const { cache, load } = await kept(new Backend(count, 0));
  await cache.close();
  return load;
}

const idsOf = (tasks: readonly { id: number }[]) => tasks.map(({ id }) => id).join();

/** For each of eight new filters and sorts of 10,000 tasks: the time to its first page, here and in TanStack DB. */
export async function newFilter(way: keyof typeof WAYS) {
  const backend = new Backend(10_000, 0);
  const { cache, list } = await WAYS[way](backend);
  const peer = createCollection(
    localOnlyCollectionOptions({ getKey: (task: Task) => task.id, initialData: backend.tasks }),
  );
  await peer.preload();
  for (const field of ['status', ...SORTS] as const) peer.createIndex((task) => task[field], { indexType: BTreeIndex });
  const times: [number, number][] = [];
  for (const search of range(0, 8).map((index) => ({ status: index % COLUMNS, sort: SORTS[index >> 2]! }))) {
    const [wanted, shown] = [idsOf(backend.select(search).slice(0, SIZE)), [] as (readonly Task[])[]];
    const view = list.page(search, { size: SIZE });
    const own = await timed(() => view.subscribe(({ items }) => shown.push(items))());
    await view.settled();
    const other = await timed(async () => {
      const query = createLiveQueryCollection((q) =>
        q
          .from({ task: peer })
          .where(({ task }) => eq(task.status, search.status))
          .orderBy(({ task }) => task[search.sort], 'desc')
          .orderBy(({ task }) => task.id)
          .limit(SIZE),
      );
      shown.push(await query.toArrayWhenReady());
    });
    expect(shown.length === 2 && shown.every((tasks) => idsOf(tasks) === wanted));
    times.push([own, other]);
  }
  await cache.close();
  return times;
}

/** The times until 21 optimistic moves show in 20 open views, with `count` tasks held. */
export async function moves(way: keyof typeof WAYS, count: number) {
  const backend = new Backend(count, 0);
  const { cache, list, move } = await WAYS[way](backend);
  const views = range(0, 20).map((index) =>
    list.page({ status: index % COLUMNS, owner: index >> 2, sort: 'due' }, { size: 20 }),
  );
  const times = [];
  views.forEach((view) => view.subscribe(() => {}));
  for (let step = 0; step < 21; step++) {
    await Promise.all(views.map((view) => view.settled())).then(() => cache.flush());
    const { id } = views[0]!.getSnapshot().items[0]!;
    let moving;
    times.push(await timed(() => void (moving = move(id, 1))));
    expect(views[0]!.getSnapshot().items[0]!.id !== id);
    await Promise.resolve(moving);
  }
  await cache.close();
  return times;
}

/** The requests of one move, its own included, on a board of four columns of 100 cards. */
export async function moveRequests() {
  const backend = new Backend(400, 0);
  const { cache, list, move } = await held(backend);
  const columns = range(0, COLUMNS).map((status) => list.feed({ status, sort: 'due' }, { size: 20 }));
  for (const column of columns) {
    column.subscribe(() => {});
    while ((await column.settled()).hasNextPage) await column.fetchNextPage();
  }
  backend.requests = 0;
  await move(0, 1).then(() => Promise.all(columns.map((column) => column.settled())));
  expect(columns.map((column) => column.getSnapshot().items.length).join() === '99,101,100,100');
  await cache.close();
  return backend.requests;
}

const [CARDS, STEPS, PAUSE] = [25, 60, 350];

interface Triager {
  open(search: Search): { subscribe: (listener: () => void) => () => void; read: () => readonly Task[] | undefined };
  /** Shows at once. */
  move(task: Task, search: Search): Promise<unknown>;
}

const TRIAGERS = {
  async pagefill(backend: Backend): Promise<Triager> {
    const { list, move } = await held(backend);
    return {
      open(search) {
        const { subscribe, getSnapshot } = list.page(search, { size: CARDS });
        return { subscribe, read: () => (getSnapshot().status === 'complete' ? getSnapshot().items : undefined) };
      },
      move: ({ id }, { status }) => move(id, status!),
    };
  },

  async tanstack(backend: Backend): Promise<Triager> {
    const client = new QueryClient({ defaultOptions: { queries: { staleTime: Infinity } } });
    const query = (search: Search, limit = CARDS) => ({
      queryKey: [search.status, search.owner, search.sort],
      queryFn: async () => (await backend.page(search, 0, limit, (task) => task)).rows,
    });
    await Promise.all(
      range(0, COLUMNS).map((status) => client.prefetchQuery(query({ status, sort: 'score' }, Infinity))),
    );
    return {
      open(search) {
        const observer = new QueryObserver(client, query(search));
        return { subscribe: (listener) => observer.subscribe(listener), read: () => observer.getCurrentResult().data };
      },
      async move(task, search) {
        const { status, sort } = search;
        client.setQueriesData<Task[]>({ queryKey: [task.status] }, (rows) => rows?.filter(({ id }) => id !== task.id));
        client.setQueryData<Task[]>(query(search).queryKey, (rows = []) =>
          [...rows, task].sort((a, b) => b[sort] - a[sort]),
        );
        await backend.move(task.id, status!);
        for (const column of [task.status, status]) void client.invalidateQueries({ queryKey: [column] });
      },
    };
  },
};

/** A person works on a board of 500 tasks. */
export async function triage(contestant: keyof typeof TRIAGERS): Promise<Walked> {
  await createCache({ name: 'warm', scope: 'public' }).ready;
  const [backend, random] = [new Backend(500, 100), seeded(8)];
  const triager = await TRIAGERS[contestant](backend);
  const below = (limit: number) => Math.floor(random() * limit);
  let [search, waited, stops]: [Search, number, (() => void)[]] = [{ sort: 'score' }, 0, []];
  for (let step = 0; step < STEPS; step++) {
    const [roll, began] = [step ? random() : 1, performance.now()];
    if (roll < 0.35) search = { ...search, owner: [...range(0, OWNERS), undefined][below(OWNERS + 1)] };
    else if (roll < 0.6) search = { ...search, sort: SORTS[below(SORTS.length)]! };
    const columns = range(0, COLUMNS).map((status) => triager.open({ ...search, status }));
    const earlier = stops;
    stops = columns.map(({ subscribe }) => subscribe(() => {}));
    earlier.forEach((stop) => stop());
    const shown = await Promise.all(columns.map(async ({ subscribe, read }) => first(subscribe, read)));
    const from = below(COLUMNS);
    if (roll >= 0.6) void triager.move(shown[from]![below(10)]!, { ...search, status: (from + 1) % COLUMNS });
    waited += performance.now() - began;
    await sleep(PAUSE);
    columns.forEach(({ read }, status) =>
      expect(idsOf(read()!.slice(0, CARDS)) === idsOf(backend.select({ ...search, status }).slice(0, CARDS))),
    );
  }
  stops.forEach((stop) => stop());
  return { wait: waited / STEPS, bytes: await backend.gzipBytes() };
}
