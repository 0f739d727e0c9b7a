'use client';

import { useEffect, useLayoutEffect, useMemo, useState, useSyncExternalStore } from 'react';
import {
  type AnyView,
  type HookOptions,
  initialFor,
  type ItemResult,
  itemResult,
  keyOf,
  type Result,
  resultOf,
} from './hooks.js';
import type {
  Collection,
  FeedOptions,
  FeedView,
  Id,
  InitialData,
  List,
  PageOptions,
  PageView,
  ViewOptions,
  WindowOptions,
  WindowView,
} from '../types/index.js';

export type { HookOptions, ItemResult, Result } from './hooks.js';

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
  const isLoading = snapshot.status === 'loading';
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

/** One item. With no ID yet, it stays `pending`. */
export function useItem<T>(
  collection: Collection<T>,
  id: Id | null | undefined,
  options: ViewOptions & HookOptions = {},
): ItemResult<T> {
  const { enabled, keepPreviousData, ...rest } = options;
  const view = useMade(collection, [id], rest.initialData, (initialData) =>
    collection.byIds(id == null ? [] : [id], { ...rest, initialData }),
  );
  const result = useView(view, { enabled, keepPreviousData });
  return useMemo(() => itemResult(result, id), [result, id]);
}
