'use client';

import { useEffect, useLayoutEffect, useMemo, useState, useSyncExternalStore } from 'react';
import {
  type AnyView,
  type HookOptions,
  initialFor,
  type ItemResult,
  isUnready,
  itemResult,
  keyOf,
  type Result,
  resultOf,
} from './hooks.js';
import { findWaiting, waitFor } from './suspense.js';
import { IDLE, trackWrite, type WriteResult, type WriteState } from './write.js';
import type {
  Collection,
  FeedOptions,
  FeedView,
  Id,
  InitialData,
  List,
  PageOptions,
  PageView,
  Snapshot,
  View,
  ViewOptions,
  WindowOptions,
  WindowView,
} from '../types/index.js';

export type { HookOptions, ItemResult, Result } from './hooks.js';
export type { WriteResult } from './write.js';

/** What the list hooks that suspend take. */
export interface SuspenseOptions {
  /** How long to suspend: until the IDs are known, as by default, or until their rows are in too. */
  until?: 'ids' | 'complete' | undefined;
}

const idle = () => () => {};
const nothing = () => undefined;
/** React 18 warns of a layout effect on a server. */
const useBrowserLayoutEffect = typeof document === 'undefined' ? useEffect : useLayoutEffect;

/** Subscribes to a view. Make the view once, outside the component or with `useMemo`. */
export function useView<V extends AnyView>(
  view: V,
  { enabled = true, keepPreviousData = false }: HookOptions = {},
): Result<V> {
  const snapshot = useSyncExternalStore(enabled ? view.subscribe : idle, view.getSnapshot, view.getServerSnapshot);
  const isLoading = isUnready(snapshot, keepPreviousData);
  const [shown] = useState<{ view?: AnyView }>({});
  useEffect(() => {
    if (!isLoading) shown.view = view;
  }, [shown, view, isLoading]);
  const lender = keepPreviousData && isLoading && shown.view !== view ? shown.view : undefined;
  const previous = useSyncExternalStore(
    (enabled && lender?.subscribe) || idle,
    lender?.getSnapshot ?? nothing,
    nothing,
  );
  return useMemo(() => resultOf(view, snapshot, previous) as Result<V>, [view, snapshot, previous]);
}

/** The view that `make` gives, which stays for as long as `owner` and the value of `inputs` do. */
function useMade<V>(
  owner: object,
  inputs: unknown[],
  data: InitialData | undefined,
  make: (data?: InitialData) => V,
): V {
  const key = keyOf(inputs);
  const [owners] = useState(() => new WeakMap<object, string>());
  return useMemo(() => make(initialFor(data, key, owners)), [owner, key]);
}

/** Calls `apply` when `values` are no longer those that `view` was made with or last given. */
function useChange(view: object, values: unknown[], apply: () => void): void {
  const key = keyOf(values);
  // An effect also runs again when Suspense or Activity shows the component, which changes nothing.
  const applied = useMemo(() => ({ key }), [view]);
  useBrowserLayoutEffect(() => {
    if (applied.key !== key) apply();
    applied.key = key;
  }, [applied, key]);
}

/** A numbered page of a list. Params compare by value. */
export function usePage<T, P, Extra, Meta = unknown, EntryMeta = unknown>(
  list: List<T, P, Extra, Meta, EntryMeta>,
  params?: NoInfer<P>,
  options: PageOptions & HookOptions = {},
): Result<PageView<T, Extra, Meta, EntryMeta>> {
  const { enabled, keepPreviousData, ...rest } = options;
  const view = useMade(list, [params, rest.page, rest.size], rest.initialData, (initialData) =>
    list.page(params, { ...rest, initialData }),
  );
  return useView(view, { enabled, keepPreviousData });
}

/** A "see more" list. Params compare by value. */
export function useFeed<T, P, Extra, Meta = unknown, EntryMeta = unknown>(
  list: List<T, P, Extra, Meta, EntryMeta>,
  params?: NoInfer<P>,
  options: FeedOptions & HookOptions = {},
): Result<FeedView<T, Extra, Meta, EntryMeta>> {
  const { enabled, keepPreviousData, ...rest } = options;
  const view = useMade(list, [params, rest.size, rest.around, rest.maxRows], rest.initialData, (initialData) =>
    list.feed(params, { ...rest, initialData }),
  );
  useChange(view, [rest.newRows], () => view.setNewRows(rest.newRows ?? 'hold'));
  return useView(view, { enabled, keepPreviousData });
}

/** A range of a list, for virtual scrolling. Move it through `start` and `count`, or `setRange`. */
export function useWindow<T, P, Extra, Meta = unknown, EntryMeta = unknown>(
  list: List<T, P, Extra, Meta, EntryMeta>,
  params: NoInfer<P> | undefined,
  options: WindowOptions & HookOptions,
): Result<WindowView<T, Extra, Meta, EntryMeta>> {
  const { enabled, keepPreviousData, ...rest } = options;
  const view = useMade(list, [params], rest.initialData, (initialData) =>
    list.window(params, { ...rest, initialData }),
  );
  useChange(view, [rest.start, rest.count], () => view.setRange(rest.start, rest.count));
  return useView(view, { enabled, keepPreviousData });
}

/** The `total` of a list, with no rows. Params compare by value. */
export function useCount<T, P>(
  list: Pick<List<T, P>, 'count'>,
  params?: NoInfer<P>,
  options: HookOptions = {},
): Result<View<never>> {
  return useView(
    useMade(list, [params], undefined, () => list.count(params)),
    options,
  );
}

/** One item. With no ID yet, it stays `pending`. */
export function useItem<T, Extra = unknown>(
  collection: Collection<T, Extra>,
  id: Id | null | undefined,
  options: ViewOptions & HookOptions = {},
): ItemResult<T, Extra> {
  const result = useItems(collection, id == null ? [] : [id], options);
  return useMemo(() => itemResult(result, id), [result, id]);
}

/** The items with these IDs, which compare by value. */
export function useItems<T, Extra = unknown>(
  collection: Collection<T, Extra>,
  ids: readonly Id[],
  options: ViewOptions & HookOptions = {},
): Result<View<T, Extra>> {
  const { enabled, keepPreviousData, ...rest } = options;
  const view = useMade(collection, [ids], rest.initialData, (initialData) =>
    collection.byIds(ids, { ...rest, initialData }),
  );
  return useView(view, { enabled, keepPreviousData });
}

/** Like `useMade` and `useView`, but it suspends `until` the view is that far, or throws why it will not be. */
function useSuspended<V extends AnyView>(
  owner: object,
  inputs: unknown[],
  { until = 'ids', initialData }: SuspenseOptions & ViewOptions,
  make: (data?: InitialData) => V,
): [V, Result<V>] {
  if (until !== 'ids' && until !== 'complete') throw new TypeError("pagefill: `until` must be 'ids' or 'complete'");
  const key = keyOf([inputs, until]);
  const view = useMade(
    owner,
    [inputs, until],
    initialData,
    (data) => (findWaiting(owner, key)?.view as V | undefined) ?? make(data),
  );
  const result = useView(view);
  const [shown] = useState<{ view?: AnyView }>({});
  useEffect(() => {
    shown.view = view;
    findWaiting(owner, key)?.release();
  }, [shown, view, owner, key]);

  // Rows that come later, as a feed's next page does, fill in.
  const waitsFor = shown.view === view ? undefined : until === 'complete' && until;
  const fails = ({ status, rows, items }: Snapshot<unknown>) => status === 'error' && !(waitsFor ? items : rows).length;
  if (fails(result)) throw result.error!;
  if (!isUnready(result, waitsFor)) return [view, result];
  // React then leaves the nearest Suspense boundary to the browser.
  if (typeof document === 'undefined')
    throw new Error('pagefill: on a server, a hook that suspends needs `initialData`');
  // eslint-disable-next-line @typescript-eslint/only-throw-error -- React 18 has no `use`
  throw waitFor(owner, key, view, (snapshot) => !isUnready(snapshot, waitsFor), fails);
}

/** Like `usePage`, but it suspends until the page's IDs are known. */
export function useSuspensePage<T, P, Extra, Meta = unknown, EntryMeta = unknown>(
  list: List<T, P, Extra, Meta, EntryMeta>,
  params?: NoInfer<P>,
  { until, ...rest }: PageOptions & SuspenseOptions = {},
): Result<PageView<T, Extra, Meta, EntryMeta>> {
  const inputs = ['page', params, rest.page, rest.size];
  return useSuspended(list, inputs, { ...rest, until }, (initialData) =>
    list.page(params, { ...rest, initialData }),
  )[1];
}

/** Like `useFeed`, but it suspends until the first IDs are known. */
export function useSuspenseFeed<T, P, Extra, Meta = unknown, EntryMeta = unknown>(
  list: List<T, P, Extra, Meta, EntryMeta>,
  params?: NoInfer<P>,
  { until, ...rest }: FeedOptions & SuspenseOptions = {},
): Result<FeedView<T, Extra, Meta, EntryMeta>> {
  const inputs = ['feed', params, rest.size, rest.around, rest.maxRows];
  const [view, result] = useSuspended(list, inputs, { ...rest, until }, (initialData) =>
    list.feed(params, { ...rest, initialData }),
  );
  useChange(view, [rest.newRows], () => view.setNewRows(rest.newRows ?? 'hold'));
  return result;
}

/** Like `useItem`, but it suspends until the item is here, or known to be missing. */
export function useSuspenseItem<T, Extra = unknown>(
  collection: Collection<T, Extra>,
  id: Id,
  options: ViewOptions = {},
): ItemResult<T, Extra> {
  const [, result] = useSuspended(collection, [id], { ...options, until: 'complete' }, (initialData) =>
    collection.item(id, { ...options, initialData }),
  );
  return useMemo(() => itemResult(result, id), [result, id]);
}

/** Gives a write, or any other function, the state that its button needs. */
export function useWrite<Args extends unknown[], R>(
  write: (...args: Args) => PromiseLike<R> | R,
): WriteResult<Args, R> {
  const [state, setState] = useState<WriteState<R>>(IDLE);
  const [latest] = useState({ write });
  useBrowserLayoutEffect(() => void (latest.write = write));
  const [methods] = useState(() => trackWrite((...args: Args) => latest.write(...args), setState));
  return useMemo(() => ({ ...state, ...methods }), [state, methods]);
}
