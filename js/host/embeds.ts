// Puts the newest copies of the records that an item embeds in the place of those that it came with.

import { idAt, valueAt, valuesAt } from '../base/json.js';
import type { Definition } from '../base/spec.js';
import { freeze, isObject, sameArray } from '../base/values.js';
import type { Id, ReadyRow, Row, Snapshot } from '../types/index.js';

/** The IDs of each snapshot's ready rows. */
const shown = new WeakMap<object, Set<string>>();
/** For an item: what was last made of it, and from which records. Views and reads share that. */
const made = new WeakMap<object, [item: unknown, records: unknown[]]>();

/** A path at which items embed records, and the rows of those records' own collection. */
export interface Embed {
  by?: string;
  from: { definition: Definition };
  rows: Map<string, Row<unknown>>;
  view: { isReading(): boolean };
}

const rowOf = (record: unknown, { from, rows }: Embed) =>
  rows.get(`${idAt(record, from.definition.options.idField) as Id}`);

/** The newest copy of an embedded record, if one is held. */
function newestOf(record: unknown, embed: Embed): unknown {
  const row = rowOf(record, embed);
  return row?.state === 'ready' ? row.item : undefined;
}

/** `root` with each value at a dotted path changed, through any arrays. What stays the same keeps its identity. */
function mapAt(root: unknown, path: string, change: (value: unknown) => unknown): unknown {
  if (Array.isArray(root) && valueAt(root, path || '.') === undefined) {
    const elements = root.map((element) => mapAt(element, path, change));
    return sameArray(elements, root) ? root : elements;
  }
  if (!path || typeof root !== 'object' || !root) return path || root == null ? root : change(root);
  const key = Object.hasOwn(root, path) ? path : path.split('.')[0]!;
  const old = valueAt(root, key);
  const member = mapAt(old, path.slice(key.length + 1), change);
  return member === old
    ? root
    : Object.setPrototypeOf({ ...root, [key]: member }, Object.getPrototypeOf(root) as object);
}

/** A field that only the embedded copy has stays. What `parse` has made an instance of a class is whole. */
const merge = (record: unknown, newest: unknown) =>
  isObject(record) && newest?.constructor === Object ? { ...record, ...newest } : (newest ?? record);

export function withEmbeds(item: unknown, embeds: Embed[]): unknown {
  if (!isObject(item)) return item;
  const records = embeds.flatMap((embed) => valuesAt(item, embed.by!).map((record) => newestOf(record, embed)));
  const [last, lastRecords] = made.get(item) ?? [item, records.map(() => undefined)];
  // A view that has yet to get a record keeps what another view has made.
  if (
    sameArray(
      records.map((record, index) => record ?? lastRecords[index]),
      lastRecords,
    )
  )
    return last;
  const follow = (whole: unknown, embed: Embed) =>
    mapAt(whole, embed.by!, (record) => merge(record, newestOf(record, embed)));
  const next = freeze(embeds.reduce(follow, item));
  // Where nothing has changed, the item keeps its identity.
  made.set(item, [JSON.stringify(next) === JSON.stringify(last) ? last : next, records]);
  return made.get(item)![0];
}

/** Whether the disk may be about to give a newer record than the row has. A row that shows in `last` stays. */
export function awaitsEmbeds({ id, item }: ReadyRow<unknown>, embeds: Embed[], last?: Snapshot<unknown>): boolean {
  const isOpen = (embed: Embed) =>
    embed.view.isReading() && valuesAt(item, embed.by!).some((record) => rowOf(record, embed)?.state === 'pending');
  if (!embeds.some(isOpen)) return false;
  if (last && !shown.has(last))
    shown.set(last, new Set(last.rows.flatMap((row) => (row.state === 'ready' ? row.id : []))));
  return !last || !shown.get(last)!.has(id);
}
