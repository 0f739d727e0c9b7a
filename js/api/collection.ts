import { INSPECT, type Linked } from '../base/inspect.js';
import type { Definition } from '../base/spec.js';
import * as checks from './check.js';
import { check, checkIds, copyArgument, refuse } from './check.js';
import { idOf } from './initial.js';
import { makeList } from './list.js';
import { read } from './read.js';
import type { Owner, Runtime } from './runtime.js';
import type { Collection, CollectionOptions, ListOptions, Params, ViewOptions } from '../types/index.js';
import { makeView } from './view.js';
import { runWrite } from './writes.js';

function ownerOf(runtime: Runtime, handle: object, where: string): Owner {
  const owner = (handle as { [INSPECT]?: Owner })[INSPECT];
  return owner?.runtime === runtime ? owner : refuse(`${where} must be a collection of this cache`);
}

/** Defines a collection, and makes the handle that the app holds. */
export function defineCollection(
  runtime: Runtime,
  name: string,
  options: CollectionOptions<unknown>,
): Collection<unknown> {
  check(name, "a collection's name", checks.name);
  check(options, `collection("${name}")`, checks.collectionOptions);
  let { items } = options;
  if (typeof items === 'object' && typeof items.url === 'function') items = { ...items, url: items.url({}) };
  const changesWith =
    options.changesWith &&
    ownerOf(runtime, options.changesWith, `collection("${name}").changesWith`).definition.collection;
  if (changesWith === name) refuse(`collection("${name}").changesWith must be another collection`);
  const embeds = Object.entries(options.embeds ?? {}).map(([path, other]) => {
    const { definition } = ownerOf(runtime, other, `collection("${name}").embeds.${path}`);
    const leadsBack = (own: Definition): unknown => own.collection === name || own.embeds?.some(leadsBack);
    return leadsBack(definition) ? refuse(`collection("${name}") cannot embed itself`) : definition;
  });
  const definition = runtime.define({
    collection: name,
    embeds,
    list: undefined,
    options: { ...options },
    engineOptions: copyArgument(() => ({ ...options, items, changesWith }), `collection("${name}")`),
  });
  return makeCollection({ runtime, definition, includes: [] });
}

function makeCollection(owner: Owner): Collection<unknown> {
  const { runtime, definition } = owner;
  const { collection } = definition;
  const byIds = (ids: unknown, options: ViewOptions = {}) => {
    check(options, 'byIds', checks.viewOptions);
    return makeView(owner, { kind: 'ids', collection, ids: checkIds(ids) }, options.initialData);
  };
  const getMany = async (ids: unknown) =>
    read('items', owner, { kind: 'ids', collection, ids: checkIds(ids), read: true });

  const handle: Collection<unknown> = {
    name: collection,
    list: (name, options) => makeList(owner, name, options as ListOptions<Params>) as never,
    get: async (id) => (await getMany([id]))[0],
    getMany,
    byIds,
    item: (id, options) => byIds([id], options),
    include(relations) {
      check(relations, 'include', checks.object);
      const includes = Object.entries(relations).map(([name, relation]) => {
        check(relation, `include.${name}`, checks.relation);
        if (relation.many && !relation.by) refuse(`include.${name} has \`many\`, so it needs \`by\``);
        return { ...relation, name, from: ownerOf(runtime, relation.from, `include.${name}.from`) };
      });
      return makeCollection({ ...owner, includes: [...owner.includes, ...includes] });
    },
    set(items) {
      check(items, 'the argument of set', checks.array);
      const copies = copyArgument(() => items, 'the argument of set');
      const { session } = runtime;
      for (const item of copies) idOf(item, definition);
      session?.noteChange();
      session?.tell(({ core }) => core.set(collection, copies));
    },
    async patch(id, fields) {
      check(id, 'an ID', checks.id);
      check(fields, 'the fields of patch', checks.object);
      const changes = [{ op: 'patch', collection, id, fields: copyArgument(() => fields, 'the fields of patch') }];
      await runtime.change((host) => host.change(changes));
    },
    discard(key) {
      check(key, "a row's key", checks.name);
      runtime.session?.tell(({ core }) => core.discard(key));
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
  return Object.defineProperty(handle, INSPECT, { value: owner satisfies Linked });
}
