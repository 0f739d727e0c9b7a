// A board of tasks, whose backend filters and sorts as its list's rule says.

import { Backend, openCache, range } from './kit.js';

export const RULE = ({ status, sort = 'votes' }) => ({
  where: { status },
  orderBy: [{ [sort]: 'desc' }, { id: 'asc' }],
});

/** Odd tasks are to do, and even ones done. Their votes rise with their IDs, and their `due` falls. */
function boardBackend(count) {
  const backend = new Backend(count);
  for (const id of range(1, count))
    backend.edit(id, { status: id % 2 ? 'todo' : 'done', votes: id * 10, due: 1000 - id });
  backend.intercept = (url, { status, sort = 'votes', q = '', offset, limit }) => {
    if (backend.failure) return backend.failure(url);
    if (!url.startsWith('/ids')) return undefined;
    const all = [...backend.posts.values()].filter(
      (task) => (!status || task.status === status) && task.title.includes(q),
    );
    all.sort((a, b) => b[sort] - a[sort] || a.id - b.id);
    return { ids: all.slice(+offset, +offset + +limit).map(({ id }) => id), total: all.length };
  };
  return backend;
}

export function board({
  count = 10,
  backend = boardBackend(count),
  name = crypto.randomUUID(),
  rule = RULE,
  fresh,
  options = () => ({}),
} = {}) {
  const { cache, errors } = openCache({ name, fetch: backend.fetch, minRefreshInterval: 0 }, fresh);
  const tasks = cache.collection('tasks', { items: { url: '/items?ids={ids}' }, ...options(cache) });
  const url = '/ids?status={status}&sort={sort}&q={q}&offset={offset}&limit={limit}';
  const list = tasks.list('board', { ids: { url, path: 'ids', total: 'total' }, rule });
  /** Changes a task optimistically. `write` is what the backend does. */
  const change = (id, fields, write = () => backend.edit(id, fields)) =>
    tasks.update(id, write, { optimistic: (task) => ({ ...task, ...fields }), useResult: true });
  return { name, backend, cache, tasks, list, errors, change };
}
