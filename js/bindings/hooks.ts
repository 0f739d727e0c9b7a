// What the React and the Vue bindings share. They import nothing else but types, so that they
// work with `pagefill` and `pagefill/slim` alike.

import type { PagefillError } from '../base/error.js';
import type { InitialData, Row, Snapshot, View } from '../types/index.js';

/** What every hook takes. */
export interface HookOptions {
  /** While this is `false`, nothing is fetched: the view shows what memory has. */
  enabled?: boolean | undefined;
  /** After a change of params or page, keeps the old rows until the new IDs are known or, with `'complete'`, their rows. */
  keepPreviousData?: boolean | 'complete' | undefined;
}

/** A view's snapshot, with its methods. */
export type Result<V extends { getSnapshot: () => unknown }> = ReturnType<V['getSnapshot']> &
  Omit<V, 'subscribe' | 'getSnapshot' | 'getServerSnapshot'> & {
    /** Whether the rows are those of the view before, because of `keepPreviousData`. */
    readonly isPreviousData: boolean;
  };

/** The state of one item. */
export interface ItemResult<T, Extra = unknown> {
  readonly item: T | undefined;
  /** `'missing'` if the backend does not know the ID. */
  readonly state: Row<T>['state'] | 'missing';
  readonly error: PagefillError | undefined;
  /** What `include` adds, once the item is here. */
  readonly included: (Extra extends { included: infer Included } ? Included : never) | undefined;
  /** Whether this copy is old or invalidated. */
  readonly stale: boolean;
  readonly isFetching: boolean;
  /** Asks for the item again. */
  readonly refresh: () => Promise<Snapshot<T, Extra>>;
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

/** Whether a view that has not been shown yet leaves the screen to the one before. */
export const isUnready = ({ status }: Snapshot<unknown>, keeps: HookOptions['keepPreviousData']): boolean =>
  status === 'loading' || (status === 'filling' && keeps === 'complete');

/**
 * What a hook gives. While `view` is not ready, `previous` lends its rows: as it shows them now, so
 * that none outlives a logout.
 */
export function resultOf(view: AnyView, snapshot: Snapshot<unknown>, previous?: Snapshot<unknown>): Result<AnyView> {
  const isPreviousData = !!previous && previous.status !== 'loading';
  const methods = Object.entries(view).filter(([name]) => !/^(subscribe|get\w*Snapshot)$/.test(name));
  const shown = isPreviousData ? { ...previous, isFetching: snapshot.isFetching } : snapshot;
  return { ...shown, ...Object.fromEntries(methods), isPreviousData } as Result<AnyView>;
}

export function itemResult<T, Extra>(result: Result<View<T, Extra>>, id: unknown): ItemResult<T, Extra> {
  const {
    rows: [row],
    status,
    error,
    isFetching,
    refresh,
  } = result;
  const state =
    row?.state ?? (status === 'complete' && id != null ? 'missing' : status === 'error' ? 'error' : 'pending');
  const { item, included, stale = false } = (row ?? {}) as Partial<ItemResult<T, Extra>>;
  return { item, state, error, included, stale, isFetching, refresh };
}
