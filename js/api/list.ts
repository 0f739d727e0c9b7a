import type { Definition, Spec } from '../base/spec.js';
import * as checks from './check.js';
import { check, copyArgument, refuse } from './check.js';
import { makeQuery, queryOf } from './query.js';
import { read } from './read.js';
import type { FeedView, List, ListOptions, Params, WindowView } from '../types/index.js';
import { makeView } from './view.js';
import type { Owner } from './runtime.js';

const PAGE_SIZE = 20;
const SWEEP_SIZE = 100;

/** How many feeds have been made. */
let places = 0;

/** Checks the options of a list, and copies them for the engine. */
function prepare(
  { runtime, definition }: Owner,
  where: string,
  options: ListOptions<Params>,
): Pick<Definition, 'engineOptions' | 'merged' | 'base'> {
  check(options, where, checks.listOptions);
  const { ids, pages, merge, bucket, scoreField, within, since } = options;
  const base = within && runtime.catalog.handles.get(within.list);
  if (within && !(options.rule && base?.collection === definition.collection && !base.base))
    refuse(`${where}.within needs a \`rule\`, and a list of the same collection`);
  if (since && !definition.options.versionField) refuse(`${where}.since needs \`versionField\``);
  if (options.rule && (merge || bucket)) refuse(`${where} takes no \`rule\` beside \`merge\` or \`bucket\``);
  if (!merge) {
    if (!ids && !pages && !base) refuse(`${where} needs \`ids\`, \`pages\`, \`within\` or \`merge\``);
    if (bucket && !scoreField) refuse(`${where} has \`bucket\`, so it needs \`scoreField\``);
    return { engineOptions: copyArgument(() => ({ ...options }), where), merged: undefined, base };
  }
  const child = runtime.catalog.handles.get(merge.list);
  if (!child?.list || child.collection !== definition.collection) {
    refuse(`${where}.merge.list must be a list of the same collection`);
  }
  if (ids || pages || bucket) refuse(`${where} takes no \`ids\`, \`pages\` or \`bucket\` beside \`merge\``);
  if (!child.options.scoreField && !child.options.merge) {
    refuse(`${where}.merge.list needs \`scoreField\``);
  }
  return { engineOptions: { ...options, merge: { ...merge } }, merged: child };
}

/** Defines a list, and makes the handle that the app holds. */
export function makeList(owner: Owner, name: string, options: ListOptions<Params>): List<unknown> {
  const { runtime } = owner;
  const { collection } = owner.definition;
  check(name, "a list's name", checks.name);
  const definition = runtime.define({
    collection,
    list: name,
    options: { ...options },
    ...prepare(owner, `list("${name}")`, options),
  });

  const spec = (kind: Spec['kind'], params: unknown, start = 0, count = 0): Spec => {
    if (start + count > Number.MAX_SAFE_INTEGER) refuse('a position is above 2^53 - 1', 'limit');
    return { kind, collection, list: name, query: queryOf(definition, params), start, count };
  };
  const change = async (op: string, params: unknown, rest: object) => {
    const query = makeQuery(definition.options, params, true);
    const changes = [{ op, collection, list: name, query, ...copyArgument(() => rest, 'the entry') }];
    await runtime.change((host) => host.change(changes));
  };

  const list: List<unknown> = {
    name,
    page(params, options = {}) {
      check(options, 'page', checks.pageOptions);
      const { page = 1, size = PAGE_SIZE } = options;
      return makeView(owner, spec('page', params, (page - 1) * size, size), options.initialData);
    },
    feed(params, options = {}) {
      check(options, 'feed', checks.feedOptions);
      const { size = PAGE_SIZE, around, maxRows, newRows } = options;
      if (maxRows! < size) refuse(`feed.maxRows must be at least its size, ${size}`);
      const feed = { ...spec('feed', params, 0, size), around, maxRows, place: ++places, live: newRows === 'show' };
      return makeView(owner, feed, options.initialData) as FeedView<unknown>;
    },
    window(params, options) {
      check(options, 'window', checks.windowOptions);
      return makeView(
        owner,
        spec('window', params, options.start, options.count),
        options.initialData,
      ) as WindowView<unknown>;
    },
    count: (params) => makeView(owner, spec('count', params, 0, 1), undefined) as never,
    async ids(params, options = {}) {
      check(options, 'ids', checks.idsOptions);
      return read('ids', owner, { ...spec('allids', params, 0, options.size), fresh: options.fresh }, options);
    },
    async *iterate(params, options = {}) {
      check(options, 'iterate', checks.iterateOptions);
      const { size = SWEEP_SIZE, fresh } = options;
      yield* await read('iterate', owner, { ...spec('sweep', params, 0, size), fresh, read: true }, options);
    },
    async prefetch(params, options = {}) {
      check(options, 'prefetch', checks.prefetchOptions);
      const { startPage, size = PAGE_SIZE } = options;
      // With `startPage`, somebody is about to look at it, so it loads as that page would.
      const warm = startPage ? spec('page', params, (startPage - 1) * size, size) : spec('warm', params, 0, size);
      await read('prefetch', owner, { ...warm, warms: true }, options);
    },
    async add(params, entry, options = {}) {
      check(options, 'add', checks.addOptions);
      await change('list-add', params, { entry, ...options });
    },
    delete: (params, id) => change('list-delete', params, { id }),
    invalidate: (params) => change('list-invalidate', params, {}),
  };
  runtime.catalog.handles.set(list, definition);
  return list;
}
