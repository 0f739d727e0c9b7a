// Options as the engine takes them. Its types for them are generated from `src/engine/options.rs`.

import type * as Engine from '../../build/core.js';
import type { Shared } from '../base/scope.js';
import type { Definition, Spec } from '../base/spec.js';
import { show } from '../base/values.js';
import type { CacheOptions, CollectionOptions, Freshness, ListOptions, Params } from '../types/index.js';
import { withRule, withRuleAndTest } from './rules.js';
import type { Runner } from './runner.js';

const MAX_MERGED_LISTS = 10_000;

/** The engine has one spelling for "off". */
export const forEngine = <O extends Freshness>({ refetchInterval, ...options }: O) => ({
  ...options,
  refetchInterval: refetchInterval === false ? 0 : refetchInterval,
});

/** A list's options. A merge names its list, and its `over` gives that list's queries. */
export function listForEngine({ engineOptions, merged }: Definition, shared: Shared) {
  if (!merged) return forEngine(engineOptions);
  const over = async ({ params }: { params: Params }) => {
    const sets: unknown = await engineOptions.merge!.over(params);
    if (!Array.isArray(sets))
      throw new shared.Error('config', `what merge.over returns must be an array; got ${show(sets)}`);
    if (sets.length > MAX_MERGED_LISTS) throw new shared.Error('limit', 'a merge has more than 10,000 lists');
    return sets.map((set) => withRule(shared.makeQuery(merged.options, set, false), merged, shared));
  };
  return { ...forEngine(engineOptions), merge: { list: { collection: merged.collection, name: merged.list }, over } };
}

/** The engine reads a list's `since` as a list of its own, which has this name. */
export const sinceOf = (list: string): string => `${list}\nsince`;

/** A view as the engine takes it. A base that has no params has every item, so it needs no rule to say so. */
export function specForEngine(spec: Spec, runner: Runner): Spec {
  const [{ collection, query }, { shared }] = [spec, runner];
  const own = query && shared.catalog.find(collection, spec.list)!;
  if (!query?.base) return own?.options.rule ? { ...spec, query: withRule(query!, own, shared) } : spec;
  const { key, list, sinceUrl } = query.base;
  const definition = shared.catalog.find(collection, list)!;
  const { rule = key === '{}' ? {} : undefined } = withRule(query.base, definition, shared);
  const since = definition.options.since && { list: sinceOf(list), key, pagesUrl: sinceUrl };
  const base = { ...query.base, rule, since };
  return { ...spec, query: { ...withRuleAndTest(query, own!, runner), base } };
}

/** The definitions as an engine must be told of them: a merge after its list, whichever was defined first. */
export function inOrder(definitions: Iterable<Definition>): Definition[] {
  const seen = new Set<Definition>();
  const visit = (definition: Definition | undefined): Definition[] =>
    !definition || seen.has(definition) ? [] : (seen.add(definition), [...visit(definition.merged), definition]);
  return [...definitions].flatMap(visit);
}

/** Fails to compile if the engine reads an option that the API does not have. */
type Offers<Api, Read extends keyof Api> = Pick<Api, Read>;

export type Checked = [
  Offers<Freshness, keyof Engine.PolicyOptions>,
  Offers<CacheOptions, keyof Engine.CacheOptions>,
  Offers<CollectionOptions<unknown>, keyof Engine.CollectionOptions>,
  Offers<ListOptions<unknown>, keyof Engine.ListOptions>,
];
