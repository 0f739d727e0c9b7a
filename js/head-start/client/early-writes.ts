// Shows the optimistic writes that no engine has seen yet.

import { valueAt } from '../../base/json.js';
import type { Rows, Slot } from '../../base/rows.js';
import type { Shared } from '../../base/scope.js';
import type { Spec, Write } from '../../base/spec.js';

/** Changes `rows`, which are those of a view of `spec`, as `write` is expected to. */
export function showWrite(rows: Rows, spec: Spec, write: Write, { catalog }: Shared): void {
  const { collection, ids, edit, draft, removes, into, outcome } = write;
  const hasFailed = outcome && 'error' in outcome;
  if (collection !== spec.collection || (hasFailed && !write.keepOnError)) return;
  const { slots, status } = rows;
  const recount = (by: number) => spec.list && status.total !== undefined && (status.total += by);
  const marks = hasFailed
    ? { saveError: outcome.error }
    : !outcome && { saving: true, ...(write.whenOffline && { waiting: true }) };
  for (const slot of slots.filter(({ id }) => ids.some((own) => `${own}` === id))) {
    if (edit) Object.assign(slot, { edits: [...(slot.edits ?? []), edit], marks: { key: slot.id, ...marks } });
    if (removes && slot.state !== 'removed') [slot.state] = ['removed', recount(-1)] as const;
  }

  const destination = into?.find(({ name, query }) => name === spec.list && query!.key === spec.query!.key);
  if (!draft || !destination) return;
  const { scoreField, order } = catalog.find(collection, spec.list)!.options;
  const scoreOf = (item: unknown) => (scoreField && valueAt(item, scoreField)) as number;
  const score = scoreOf(draft.item);
  const follows = (slot: Slot) => {
    const other = scoreOf(slot.draft ?? (slot.cell && JSON.parse(slot.cell[1])));
    return score == null ? destination.at !== 'end' : order === 'asc' ? other > score : other < score;
  };
  const index = [...slots.map(follows), true].indexOf(true);
  recount(1);
  if ((!index && (spec.start || status.hasPrevious)) || (index === slots.length && status.hasNext)) return;
  const { key: id, item } = draft;
  slots.splice(index, 0, {
    id,
    state: 'ready',
    stale: false,
    source: 'memory',
    draft: item,
    marks: { key: id, ...marks },
  } as Slot);
  slots.forEach((slot, at) => (slot.position = (spec.start ?? 0) + at));
}
