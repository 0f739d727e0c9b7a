// What the React and the Vue bindings share. They import nothing else but types, so that they
// work with `pagefill` and `pagefill/slim` alike.

import type { PagefillError } from '../base/error.js';
import type { InitialData, Row, Snapshot, View } from '../types/index.js';

/** What every hook takes. */
export interface HookOptions {
  /** While this is `false`, nothing is fetched: the view shows what memory has. */
  enabled?: boolean | undefined;
  /** After a change of params or page, keeps the old rows until the new IDs are known. */
  keepPreviousData?: boolean | undefined;
}

/** A view's snapshot, with its methods. */
export type Result<V extends { getSnapshot: () => unknown }> = ReturnType<V['getSnapshot']> &
  Omit<V, 'subscribe' | 'getSnapshot' | 'getServerSnapshot'> & {
    /** Whether the rows are those of the view before, because of `keepPreviousData`. */
    readonly isPreviousData: boolean;
  };

/** The state of one item. */
export interface ItemResult<T> {
  readonly item: T | undefined;
  /** `'missing'` if the backend does not know the ID. */
  readonly state: Row<T>['state'] | 'missing';
  readonly error: PagefillError | undefined;
}

export type AnyView = View<unknown>;

/** A text that is the same for values that are the same, whatever the order of their keys. */
export const keyOf = (value: unknown): string =>
  JSON.stringify(value, (_, member: unknown) =>
    member && typeof member === 'object' && !Array.isArray(member)
      ? Object.fromEntries(Object.entries(member).sort(([a], [b]) => (a < b ? -1 : 1)))
      : member,
  );

/** `data`, unless its items were first given for another `key`: they are not every page's rows. */
export function initialFor(
  data: InitialData | undefined,
  key: string,
  owners: WeakMap<object, string>,
): InitialData | undefined {
  if (data?.items && !owners.has(data.items)) owners.set(data.items, key);
  return data?.items && owners.get(data.items) !== key ? undefined : data;
}

/**
 * What a hook gives. While `view` has no IDs, `previous` lends its rows: as it shows them now, so
 * that none outlives a logout.
 */
export function resultOf(view: AnyView, snapshot: Snapshot<unknown>, previous?: Snapshot<unknown>): Result<AnyView> {
  const isPreviousData = snapshot.status === 'loading' && !!previous && previous.status !== 'loading';
  const methods = Object.entries(view).filter(([name]) => !/^(subscribe|get\w*Snapshot)$/.test(name));
  const shown = isPreviousData ? { ...previous, isFetching: snapshot.isFetching } : snapshot;
  return { ...shown, ...Object.fromEntries(methods), isPreviousData } as Result<AnyView>;
}

export function itemResult<T>({ rows: [row], status, error }: Snapshot<T>, id: unknown): ItemResult<T> {
  const state =
    row?.state ?? (status === 'complete' && id != null ? 'missing' : status === 'error' ? 'error' : 'pending');
  return { item: row?.state === 'ready' ? row.item : undefined, state, error };
}
