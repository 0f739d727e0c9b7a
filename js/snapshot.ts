import { Flag, type Rows, sameArray, Status } from './rows.js';
import type { FeedSnapshot, Row, Snapshot, WindowSnapshot } from './types/index.js';
import type { Spec } from './watch.js';

type AnySnapshot = Snapshot<unknown>;

/** The rows of each window's snapshot by position, from its start. */
const places = new WeakMap<object, [start: number, ...rows: (Row<unknown> | undefined)[]]>();

/**
 * The snapshot of `source`, whose rows have been made. It is `last`, or shares its arrays, as far as
 * nothing has changed. `dress` adds what is included to a row.
 */
export function makeSnapshot(
  source: Rows,
  { kind, start = 0 }: Spec,
  last: AnySnapshot | undefined,
  dress?: (row: Row<unknown>) => Row<unknown>,
  partsFetching = false,
): AnySnapshot {
  const { flags } = source;
  const rows: Row<unknown>[] = [];
  const items: unknown[] = [];
  const missing: string[] = [];
  const placed: [number, ...(Row<unknown> | undefined)[]] = [start];
  let { error } = source;
  let isStale = !!(flags & Status.Stale);
  let pending = false;
  let failed = false;
  for (const slot of source.slots) {
    const row = slot.row && dress ? dress(slot.row) : slot.row;
    error ??= row?.state === 'error' ? row.error : slot.error;
    if (!row) {
      if ((slot.flags & Flag.State) === Flag.Missing) missing.push(slot.id);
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
  const unlisted = source.error ? 'error' : rows.length ? 'filling' : 'loading';
  const keep = <T>(array: T[], old?: readonly T[]) => (old && sameArray(array, old) ? old : array);
  const snapshot: AnySnapshot = {
    status: flags & Status.Listed ? (pending ? 'filling' : failed ? 'error' : 'complete') : unlisted,
    rows: keep(rows, last?.rows),
    items: keep(items, last?.items),
    missing: keep(missing, last?.missing),
    total: source.total ?? (kind === 'window' ? last?.total : undefined),
    hasNextPage: !!(flags & Status.HasNext),
    hasPreviousPage: start > 0,
    isStale,
    isFetching: !!(flags & Status.Fetching) || partsFetching,
    error,
  };
  if (kind === 'feed') {
    const wantsMore = !!(flags & Status.WantsMore);
    Object.assign(snapshot, {
      newCount: source.newCount,
      isFetchingNextPage: wantsMore && !source.error,
      nextPageError: wantsMore ? source.error : undefined,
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
