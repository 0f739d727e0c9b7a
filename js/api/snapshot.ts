import type { Rows } from '../base/rows.js';
import type { Spec } from '../base/spec.js';
import { sameArray } from '../base/values.js';
import type { FeedSnapshot, Row, Snapshot, WindowSnapshot } from '../types/index.js';

type AnySnapshot = Snapshot<unknown>;

/** The rows of each window's snapshot by position, from its start. */
const places = new WeakMap<object, [start: number, ...rows: (Row<unknown> | undefined)[]]>();

/**
 * The snapshot of `source`, whose rows have been made. It is `last`, or shares its arrays, as far as
 * nothing has changed. `withIncluded` adds what is included to a row.
 */
export function makeSnapshot(
  source: Rows,
  { kind, start = 0, query }: Spec,
  last: AnySnapshot | undefined,
  withIncluded?: (row: Row<unknown>) => Row<unknown>,
  isFetchingIncluded = false,
): AnySnapshot {
  const { status } = source;
  const rows: Row<unknown>[] = [];
  const items: unknown[] = [];
  const missing: string[] = [];
  const placed: [number, ...(Row<unknown> | undefined)[]] = [start];
  let { error } = source;
  let isStale = status.stale;
  let pending = false;
  let failed = false;
  for (const slot of source.slots) {
    const row = slot.row && withIncluded ? withIncluded(slot.row) : slot.row;
    error ??= row?.state === 'error' ? row.error : slot.error;
    if (!row) {
      if (slot.state === 'missing') missing.push(slot.id);
      continue;
    }
    rows.push(row);
    if (kind === 'window' && slot.position >= start) placed[slot.position - start + 1] = row;
    if (row.state === 'ready') {
      items.push(row.item);
      isStale ||= row.stale;
    } else if (row.state === 'pending') pending = true;
    else failed = true;
  }
  const unlisted = source.error ? 'error' : rows.length || status.baseItems ? 'filling' : 'loading';
  const keep = <T>(array: T[], old?: readonly T[]) => (old && sameArray(array, old) ? old : array);
  const snapshot: AnySnapshot = {
    status: status.listed ? (pending ? 'filling' : failed ? 'error' : 'complete') : unlisted,
    rows: keep(rows, last?.rows),
    items: keep(items, last?.items),
    missing: keep(missing, last?.missing),
    total: status.total ?? (kind === 'window' && !status.listed ? last?.total : undefined),
    hasNextPage: status.hasNext,
    hasPreviousPage: start > 0 || status.hasPrevious,
    isStale,
    isFetching: status.fetching || isFetchingIncluded,
    error,
    meta: source.meta,
  };
  if (query?.base) {
    const { baseItems: items, baseTotal: total } = status;
    const old = last?.progress;
    const progress =
      old?.items === items && old?.total === total ? old : items === undefined ? items : { items, total };
    Object.assign(snapshot, { progress });
  }
  if (kind === 'feed') {
    const { wantsMore, wantsPrevious, newCount } = status;
    Object.assign(snapshot, {
      newCount,
      isFetchingNextPage: wantsMore && !source.error,
      nextPageError: wantsMore ? source.error : undefined,
      isFetchingPreviousPage: wantsPrevious && !source.error,
      previousPageError: wantsPrevious ? source.error : undefined,
    } satisfies Partial<FeedSnapshot<unknown>>);
  } else if (kind === 'window') {
    let rowAt = (last as WindowSnapshot<unknown> | undefined)?.rowAt;
    if (!rowAt || !sameArray([...placed], places.get(rowAt))) {
      rowAt = (index) => (index >= start ? (placed[index - start + 1] as Row<unknown> | undefined) : undefined);
      places.set(rowAt, placed);
    }
    Object.assign(snapshot, { rowAt });
  }
  return last && sameArray(Object.values(snapshot), Object.values(last)) ? last : snapshot;
}
