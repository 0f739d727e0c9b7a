// A project of issues whose backend only pages them, by falling ID, and says which have changed.

import { Backend, openCache, range } from './kit.js';

/** Each issue was last changed a minute after the one before, and the last a day ago. */
export function projectBackend(count) {
  const backend = new Backend(0);
  /** Makes or changes an issue. Times come to the second. */
  backend.save = (id, fields, at = Date.now()) => {
    const issue = {
      id,
      title: `issue ${id}`,
      project: 1,
      votes: id % 7,
      labels: [{ id: id % 3 }],
      ...backend.posts.get(id),
      ...fields,
    };
    return backend.posts.set(id, { ...issue, updated: `${new Date(at).toISOString().slice(0, 19)}Z` }).get(id);
  };
  for (const id of count ? range(1, count) : []) backend.save(id, {}, Date.now() - 864e5 - (count - id) * 60_000);
  backend.all = () => [...backend.posts.values()].filter(({ project }) => project === 1).sort((a, b) => b.id - a.id);
  backend.intercept = (url, { since, page, offset, limit, label }) => {
    if (backend.isOffline) return Promise.reject(new TypeError('offline'));
    if (url.startsWith('/items')) return undefined;
    const all = backend
      .all()
      .filter(({ updated, labels }) => (!since || updated > since) && (!label || labels[0].id === +label));
    const size = Math.min(limit, 50);
    const start = +(offset ?? (page - 1) * size);
    return { rows: all.slice(start, start + size), total: backend.total ?? all.length };
  };
  return backend;
}

export const TRIAGE = ({ label, sort = 'votes' }) => ({
  where: { 'labels.id': label === undefined ? undefined : { hasAny: [label] } },
  orderBy: [{ [sort]: 'desc' }],
});

/** What a view of `triage` is to show of these issues, which come by falling ID. */
export const triaged = (issues, { label, sort = 'votes' }) =>
  issues
    .filter(({ labels }) => label === undefined || labels[0].id === label)
    .toSorted((a, b) => b[sort] - a[sort])
    .map(({ id }) => id);

export const source = (query = '') => ({
  url: `/issues?project={project}${query}&page={page}&limit={limit}`,
  path: 'rows',
  total: 'total',
  maxLimit: 50,
  firstPage: 1,
});

export function project({
  count = 120,
  backend = projectBackend(count),
  name = crypto.randomUUID(),
  list,
  base,
  items,
  cache: options,
} = {}) {
  const { cache, errors } = openCache({ name, fetch: backend.fetch, minRefreshInterval: 0, ...options });
  const issues = cache.collection('issues', { versionField: 'updated', items });
  const everything = issues.list('everything', {
    pages: source(),
    since: source('&since={since}'),
    rule: ({ project }) => ({ where: { project }, orderBy: [{ id: 'desc' }] }),
    ...base,
  });
  const triage = issues.list('triage', {
    within: { list: everything, params: () => ({ project: 1 }) },
    rule: TRIAGE,
    ...list,
  });
  const change = (id, fields, write = () => backend.save(id, fields), options) =>
    issues.update(id, write, { optimistic: (issue) => ({ ...issue, ...fields }), useResult: true, ...options });
  return { name, backend, cache, errors, issues, everything, triage, change };
}
