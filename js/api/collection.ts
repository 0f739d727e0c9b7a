import * as rules from './check.js';
import { check, checkIds, copyArgument, refuse } from './check.js';
import { idOf } from './initial.js';
import { makeList } from './list.js';
import { read } from './read.js';
import type { Owner, Runtime } from './runtime.js';
import type { Collection, CollectionOptions, ListOptions, Params, ViewOptions } from '../types/index.js';
import { makeView } from './view.js';
import { runWrite } from './writes.js';

/** Defines a collection, and makes the handle that the app holds. */
export function defineCollection(
  runtime: Runtime,
  name: string,
  options: CollectionOptions<unknown>,
): Collection<unknown> {
  check(name, "a collection's name", rules.name);
  check(options, `collection("${name}")`, rules.collectionOptions);
  let { items } = options;
  if (typeof items === 'object' && typeof items.url === 'function') items = { ...items, url: items.url({}) };
  const definition = runtime.define({
    collection: name,
    list: undefined,
    options: { ...options },
    engineOptions: copyArgument(() => ({ ...options, items }), `collection("${name}")`),
  });
  return makeCollection({ runtime, definition, includes: [] });
}

function makeCollection(owner: Owner): Collection<unknown> {
  const { runtime, definition } = owner;
  const { collection } = definition;
  const byIds = (ids: unknown, options: ViewOptions = {}) => {
    check(options, 'byIds', rules.viewOptions);
    return makeView(owner, { kind: 'ids', collection, ids: checkIds(ids) }, options.initialData);
  };
  const getMany = async (ids: unknown) =>
    read(owner, { kind: 'ids', collection, ids: checkIds(ids), read: true }, (reads, read) => reads.items(read));

  const handle: Collection<unknown> = {
    name: collection,
    list: (name, options) => makeList(owner, name, options as ListOptions<Params>) as never,
    get: async (id) => (await getMany([id]))[0],
    getMany,
    byIds,
    item: (id, options) => byIds([id], options),
    include(relations) {
      check(relations, 'include', rules.object);
      const includes = Object.entries(relations).map(([name, relation]) => {
        check(relation, `include.${name}`, rules.relation);
        const from = runtime.catalog.handles.get(relation.from);
        return from && !from.list
          ? { name, from, by: relation.by }
          : refuse(`include.${name}.from must be a collection of this cache`);
      });
      return makeCollection({ ...owner, includes: [...owner.includes, ...includes] });
    },
    set(items) {
      check(items, 'the argument of set', rules.array);
      const copies = copyArgument(() => items, 'the argument of set');
      const { session } = runtime;
      for (const item of copies) idOf(item, definition);
      session?.noteChange();
      session?.tell(({ core }) => core.set(collection, copies));
    },
    async invalidate(ids) {
      const changes =
        ids === undefined
          ? [{ op: 'invalidate-all', collection }]
          : checkIds([ids].flat()).map((id) => ({ op: 'invalidate', collection, id }));
      await runtime.change((host) => host.change(changes));
    },
    update: (ids, write, options) => runWrite(owner, 'update', ids, write, options),
    remove: (ids, write, options) => runWrite(owner, 'remove', ids, write, options),
    insert: (write, options) => runWrite(owner, 'insert', [], write, options),
  };
  runtime.catalog.handles.set(handle, definition);
  return handle;
}
