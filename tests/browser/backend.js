// A backend that lives in the page, behind `fetch`, so that a test decides when each reply lands.

export const range = (from, to) =>
  Array.from({ length: Math.abs(to - from) + 1 }, (_, index) => from + index * Math.sign(to - from));

export class Backend {
  /** The posts by ID. */
  posts = new Map();
  /** The IDs, in the list's order. */
  order = [];
  /** The paths and queries asked for, decoded. */
  log = [];
  requests = [];
  /** Answers before the routes do, unless it gives nothing. */
  intercept = () => undefined;
  #gates = [];

  /** Has the posts from `count` down to 1. */
  constructor(count) {
    for (let id = 1; id <= count; id++) this.posts.set(id, { id, title: `post ${id}`, version: 1, score: id });
    this.order = [...this.posts.keys()].reverse();
  }

  add(id, fields) {
    this.posts.set(id, { id, title: `post ${id}`, version: 1, score: id, ...fields });
    this.order.unshift(id);
    return this.posts.get(id);
  }

  edit(id, fields) {
    const post = this.posts.get(id);
    this.posts.set(id, { ...post, version: post.version + 1, ...fields });
    return this.posts.get(id);
  }

  remove(id) {
    this.posts.delete(id);
    this.order = this.order.filter((other) => other !== id);
  }

  /** The requests since the last call, of those that start with `prefix`. */
  take(prefix = '') {
    return this.log.splice(0).filter((url) => url.startsWith(prefix));
  }

  /** Holds back the next reply for a URL with `prefix`. It says what was true when it was asked for. */
  hold(prefix) {
    const gate = { prefix };
    gate.arrived = new Promise((resolve) => (gate.arrive = resolve));
    gate.released = new Promise((resolve) => (gate.release = resolve));
    this.#gates.push(gate);
    return gate;
  }

  fetch = async (request) => {
    const { pathname, search, searchParams } = new URL(request.url);
    const url = decodeURIComponent(pathname + search);
    this.log.push(url);
    this.requests.push(request);
    const query = Object.fromEntries(searchParams);
    const answer = (await this.intercept(url, query, request)) ?? this.#serve(pathname, query);
    const response = answer instanceof Response ? answer : Response.json(answer);
    const index = this.#gates.findIndex(({ prefix }) => url.startsWith(prefix));
    const [gate] = index < 0 ? [] : this.#gates.splice(index, 1);
    gate?.arrive(request);
    await gate?.released;
    return response;
  };

  #serve(path, { ids, sort, offset, page, limit, after, user, since, until, versions, scores }) {
    if (path === '/items') return ids.split(',').flatMap((id) => this.posts.get(+id) ?? []);
    let order = sort === 'old' ? this.order.toReversed() : this.order;
    const post = (id) => this.posts.get(id);
    if (user) order = order.filter((id) => post(id).user === +user);
    if (since) order = order.filter((id) => post(id).score >= Date.parse(since) && post(id).score < Date.parse(until));
    const below = order.findIndex((id) => id < +after);
    const start = after ? (below < 0 ? order.length : below) : +(offset ?? (page ? (page - 1) * limit : 0));
    const part = order.slice(start, limit ? start + +limit : undefined);
    const entry = (id) => (versions ? { id, version: post(id).version } : scores ? { id, score: post(id).score } : id);
    const next = start + part.length < order.length ? part.at(-1) : null;
    const link = next && `${path}?after=${next}&limit=${limit}`;
    return { rows: part.map(path === '/pages' ? post : entry), total: order.length, next, link };
  }
}

const rows = { path: 'rows' };

/** The backend's list, under each way of paging. */
export const SOURCES = {
  offset: { url: '/ids?sort={sort}&offset={offset}&limit={limit}', total: 'total', ...rows },
  'offset with no total': { url: '/ids?sort={sort}&offset={offset}&limit={limit}', ...rows },
  'page number': { url: '/ids?sort={sort}&page={page}&limit={limit}', total: 'total', ...rows },
  cursor: { url: '/ids?after={cursor}&limit={limit}', next: 'next', ...rows },
  max_id: { url: '/ids?after={lastId}&limit={limit}', ...rows },
  'next URL': { url: '/ids?limit={limit}', next: 'link', ...rows },
  whole: { url: '/ids?sort={sort}', ...rows },
};
export const PAGES = { ...SOURCES.offset, url: '/pages?offset={offset}&limit={limit}' };
export const VERSIONED = { ...SOURCES.offset, url: '/ids?versions=1&offset={offset}&limit={limit}' };
export const SCORED = { ...SOURCES.offset, url: '/ids?scores=1&offset={offset}&limit={limit}' };
