// Items that the app gives, as far as they are handled with no engine: on a server, and before the
// engine has loaded.

import { idAt } from '../base/json.js';
import { type Cell, Rows } from '../base/rows.js';
import type { Definition, Spec } from '../base/spec.js';
import { isId, show } from '../base/values.js';
import type { InitialData } from '../types/index.js';
import { readArgument, refuse } from './check.js';
import type { Runtime } from './runtime.js';

/** For each cache, the epoch in which it was first given each array of items. */
const epochs = new WeakMap<Runtime, WeakMap<object, object>>();

/** Whether `data` belongs to the cache's present scope. It must not outlive a logout. */
export function mayShow({ items }: InitialData, runtime: Runtime): boolean {
  const epoch = runtime.session?.epoch;
  if (!epoch) return !runtime.isActive;
  const known = epochs.get(runtime) ?? new WeakMap<object, object>();
  epochs.set(runtime, known);
  if (!known.has(items)) known.set(items, epoch);
  return known.get(items) === epoch;
}

/** The ID of a raw item that the app gave. */
export function idOf(item: unknown, { options: { idField = 'id' } }: Definition): string {
  const id = idAt(item, idField);
  return isId(id)
    ? String(id)
    : refuse(`an item needs a string or an exact integer at "${String(idField)}"; got ${show(id)}`);
}

const textOf = (value: unknown, where: string) => readArgument(() => JSON.stringify(value), where);

/** The rows of a view of `spec` that has nothing but `data`. */
export function initialRows(
  { items, total, next, meta, entryMeta }: InitialData,
  spec: Spec,
  definition: Definition,
): Rows {
  const { start = 0, count = 0 } = spec;
  const texts = new Map<string, string>();
  for (const item of items) {
    const id = idOf(item, definition);
    texts.set(id, textOf(item, `item ${id}`));
  }
  const ids = spec.ids ? [...new Set(spec.ids.map(String))] : [...texts.keys()];
  const hasNext =
    next !== undefined ? next !== null : total !== undefined ? start + ids.length < total : ids.length >= count;
  const cells = ids
    .slice(0, spec.ids || spec.kind === 'feed' ? undefined : count)
    .map((id): Cell | string => (texts.has(id) ? [id, texts.get(id)!] : id));
  if (spec.ids) return Rows.of(cells, start, 'memory', { total: ids.length });
  if (entryMeta && entryMeta.length !== items.length) refuse('initialData.entryMeta must have a value for each item');
  const jsonOf = (value: unknown) => (value == null ? undefined : textOf(value, 'initialData'));
  const rows = Rows.of(cells, start, 'memory', { total, hasNext, meta: jsonOf(meta) });
  rows.slots.forEach((slot, index) => (slot.meta = jsonOf(entryMeta?.[index])));
  return rows;
}
