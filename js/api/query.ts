import type { Definition, Query } from '../base/spec.js';
import { show } from '../base/values.js';
import type { ListOptions, Params } from '../types/index.js';
import { check, copyJson, name, object, refuse } from './check.js';

/** A date, or ISO 8601 in which no zone means UTC. */
function readTime(value: unknown, where: string): number {
  const isText = typeof value === 'string' && /^\d{4}(-\d\d){0,2}($|[T ])/.test(value);
  const text = isText && (/[T ][\d:.]+$/.test(value) ? `${value}Z` : value);
  const time = text ? Date.parse(text) : value instanceof Date ? +value : NaN;
  return time >= -62e12 && time < 2534e11 ? time : refuse(`${where} must be a date or ISO 8601; got ${show(value)}`);
}

/** The query of a view, with that of its base if its list has `within`. */
export function queryOf({ options, base }: Definition, params: unknown): Query {
  const query = makeQuery(options, params);
  if (base) query.base = { ...makeQuery(base.options, options.within!.params?.(query.params)), list: base.list! };
  return query;
}

/**
 * Copies `params`, so that the app may change its own. A query that is only to be matched against
 * others `isPartial`.
 */
export function makeQuery(options: ListOptions<Params>, params: unknown = {}, isPartial = false): Query {
  check(params, 'params', object);
  const query: Query = { key: '', params: copyJson(params, 'params') as Params };
  if (options.bucket) {
    // Every range shares the buckets, so neither their keys nor their requests may depend on it.
    const { from, to, ...rest } = query.params;
    query.params = rest;
    if (!isPartial) query.from = readTime(from, 'params.from');
    if (!isPartial && to != null) query.to = readTime(to, 'params.to');
  }
  query.key = JSON.stringify(query.params);
  for (const key of isPartial ? [] : (['ids', 'pages', 'since'] as const)) {
    const source = options[key];
    if (typeof source === 'object' && typeof source.url === 'function') {
      check((query[`${key}Url`] = source.url(query.params)), `what ${key}.url returns`, name);
    }
  }
  return query;
}
