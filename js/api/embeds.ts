// Puts the newest copies of the records that an item embeds in the place of those that it came with.

import { mapAt } from '../base/json.js';
import { freeze, isObject, sameArray } from '../base/values.js';

/** For an item: what was last made of it, and from which records. Views and reads share that. */
const made = new WeakMap<object, [item: unknown, records: unknown[]]>();

export interface Embed {
  path: string;
  /** The newest copy of an embedded record, if one is held. */
  newestOf: (record: unknown) => unknown;
}

/** A field that only the embedded copy has stays. What `parse` has made an instance of a class is whole. */
const merge = (record: unknown, newest: unknown) =>
  isObject(record) && newest?.constructor === Object ? { ...record, ...newest } : (newest ?? record);

export function withEmbeds(item: unknown, embeds: Embed[]): unknown {
  if (!isObject(item)) return item;
  const records: unknown[] = [];
  for (const { path, newestOf } of embeds) mapAt(item, path, (record) => (records.push(newestOf(record)), record));
  const [last, lastRecords] = made.get(item) ?? [item, records.map(() => undefined)];
  // A view that has yet to get a record keeps what another view has made.
  if (
    sameArray(
      records.map((record, index) => record ?? lastRecords[index]),
      lastRecords,
    )
  )
    return last;
  const follow = (whole: unknown, { path, newestOf }: Embed) =>
    mapAt(whole, path, (record) => merge(record, newestOf(record)));
  const next = freeze(embeds.reduce(follow, item));
  // Where nothing has changed, the item keeps its identity.
  made.set(item, [JSON.stringify(next) === JSON.stringify(last) ? last : next, records]);
  return made.get(item)![0];
}
