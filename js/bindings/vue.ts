import {
  computed,
  type ComputedRef,
  getCurrentInstance,
  type MaybeRefOrGetter,
  onMounted,
  shallowRef,
  toRaw,
  toValue,
  watch,
} from 'vue';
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

/** A snapshot with its view's methods, as one ref for each member, so that it can be destructured. */
export type Refs<R> = { readonly [K in keyof R]: K extends Method ? R[K] : ComputedRef<R[K]> };
type Method =
  | 'settled'
  | 'refresh'
  | 'fetchNextPage'
  | 'fetchPreviousPage'
  | 'setNewRows'
  | 'showNew'
  | 'setRange'
  | 'run'
  | 'reset';

function toRefs<R extends object>(result: ComputedRef<R>, view?: ComputedRef<object>): Refs<R> {
  // A method reads no ref, so an effect that calls one does not come to depend on the snapshot.
  let current = view?.value as R;
  if (view) watch(view, (next) => (current = next as R), { flush: 'sync' });
  const entries = (Object.keys(result.value) as (keyof R & string)[]).map((key) => [
    key,
    typeof result.value[key] === 'function' && key !== 'rowAt'
      ? (...values: unknown[]) => (current[key] as (...values: unknown[]) => unknown)(...values)
      : computed(() => result.value[key]),
  ]);
  return Object.fromEntries(entries) as Refs<R>;
}

function useResult(view: ComputedRef<AnyView>, options: MaybeRefOrGetter<HookOptions>): ComputedRef<Result<AnyView>> {
  // A server never mounts, and a client must hydrate with what the server showed.
  const instance = getCurrentInstance();
  const isLive = shallowRef(!instance || (typeof document !== 'undefined' && !instance.vnode.el));
  if (!isLive.value) onMounted(() => (isLive.value = true));

  const follow = (view: ComputedRef<AnyView | undefined>) => {
    const changes = shallowRef({});
    watch(
      () => isLive.value && toValue(options).enabled !== false && view.value,
      (watched, _, onCleanup) => watched && onCleanup(watched.subscribe(() => (changes.value = {}))),
      { immediate: true },
    );
    return computed(
      () => (void changes.value, isLive.value ? view.value?.getSnapshot() : view.value?.getServerSnapshot()),
    );
  };
  const snapshot = follow(view) as ComputedRef<Snapshot<unknown>>;
  const shown = computed<AnyView | undefined>((last) =>
    isUnready(snapshot.value, toValue(options).keepPreviousData) ? last : view.value,
  );
  const previous = follow(
    computed(() => (shown.value !== view.value && toValue(options).keepPreviousData ? shown.value : undefined)),
  );
  return computed(() => resultOf(view.value, snapshot.value, previous.value));
}

/** The view that `make` gives, which stays for as long as the value of `inputs` does. */
function useMade<V, O extends ViewOptions & HookOptions>(
  options: MaybeRefOrGetter<O>,
  inputs: (options: O) => unknown[],
  make: (options: Omit<O, keyof HookOptions>) => V,
): ComputedRef<V> {
  const owners = new WeakMap<object, string>();
  let made: [string, V] | undefined;
  return computed(() => {
    const rest = { ...toValue(options) };
    const key = keyOf(inputs(rest));
    delete rest.enabled;
    delete rest.keepPreviousData;
    const initialData: InitialData | undefined = initialFor(toRaw(rest.initialData), key, owners);
    if (made?.[0] !== key) made = [key, make({ ...rest, initialData })];
    return made[1];
  });
}

/** Subscribes to a view, or to whichever one a ref or getter gives. */
export function useView<V extends AnyView>(
  view: MaybeRefOrGetter<V>,
  options: MaybeRefOrGetter<HookOptions> = {},
): Refs<Result<V>> {
  const raw = computed(() => toRaw(toValue(view)));
  return toRefs(useResult(raw, options) as ComputedRef<Result<V>>, raw);
}

/** A numbered page of a list. Params and options may be refs or getters, and compare by value. */
export function usePage<T, P, Extra, Meta = unknown, EntryMeta = unknown>(
  list: List<T, P, Extra, Meta, EntryMeta>,
  params?: MaybeRefOrGetter<NoInfer<P>>,
  options: MaybeRefOrGetter<PageOptions & HookOptions> = {},
): Refs<Result<PageView<T, Extra, Meta, EntryMeta>>> {
  return useView(
    useMade(
      options,
      ({ page, size }) => [toValue(params), page, size],
      (rest) => list.page(toValue(params), rest),
    ),
    options,
  );
}

/** The `total` of a list, with no rows. Params and options may be refs or getters, and compare by value. */
export function useCount<T, P>(
  list: Pick<List<T, P>, 'count'>,
  params?: MaybeRefOrGetter<NoInfer<P>>,
  options: MaybeRefOrGetter<HookOptions> = {},
): Refs<Result<View<never>>> {
  return useView(
    useMade(
      options,
      () => [toValue(params)],
      () => list.count(toValue(params)),
    ),
    options,
  );
}

/** A "see more" list. Params and options may be refs or getters, and compare by value. */
export function useFeed<T, P, Extra, Meta = unknown, EntryMeta = unknown>(
  list: List<T, P, Extra, Meta, EntryMeta>,
  params?: MaybeRefOrGetter<NoInfer<P>>,
  options: MaybeRefOrGetter<FeedOptions & HookOptions> = {},
): Refs<Result<FeedView<T, Extra, Meta, EntryMeta>>> {
  const view = useMade(
    options,
    ({ size, around, maxRows }) => [toValue(params), size, around, maxRows],
    (rest) => list.feed(toValue(params), rest),
  );
  watch(
    () => toValue(options).newRows,
    (mode = 'hold') => view.value.setNewRows(mode),
  );
  return useView(view, options);
}

/** A range of a list, for virtual scrolling. Move it through `start` and `count`, or `setRange`. */
export function useWindow<T, P, Extra, Meta = unknown, EntryMeta = unknown>(
  list: List<T, P, Extra, Meta, EntryMeta>,
  params: MaybeRefOrGetter<NoInfer<P> | undefined>,
  options: MaybeRefOrGetter<WindowOptions & HookOptions>,
): Refs<Result<WindowView<T, Extra, Meta, EntryMeta>>> {
  const view = useMade(
    options,
    () => [toValue(params)],
    (rest) => list.window(toValue(params), rest),
  );
  watch([() => toValue(options).start, () => toValue(options).count], ([start, count]) =>
    view.value.setRange(start, count),
  );
  return useView(view, options);
}

/** One item. With no ID yet, it stays `pending`. */
export function useItem<T, Extra = unknown>(
  collection: Collection<T, Extra>,
  id: MaybeRefOrGetter<Id | null | undefined>,
  options: MaybeRefOrGetter<ViewOptions & HookOptions> = {},
): Refs<ItemResult<T, Extra>> {
  const ids = () => [toValue(id)].filter((one) => one != null);
  const view = useMade(options, ids, (rest) => collection.byIds(ids(), rest));
  const result = useResult(view, options) as ComputedRef<Result<View<T, Extra>>>;
  return toRefs(
    computed(() => itemResult(result.value, toValue(id))),
    view,
  );
}

/** The items with these IDs, which may be a ref or a getter, and compare by value. */
export function useItems<T, Extra = unknown>(
  collection: Collection<T, Extra>,
  ids: MaybeRefOrGetter<readonly Id[]>,
  options: MaybeRefOrGetter<ViewOptions & HookOptions> = {},
): Refs<Result<View<T, Extra>>> {
  return useView(
    useMade(
      options,
      () => [toValue(ids)],
      (rest) => collection.byIds(toValue(ids), rest),
    ),
    options,
  );
}

/** Gives a write, or any other function, the state that its button needs. */
export function useWrite<Args extends unknown[], R>(
  write: (...args: Args) => PromiseLike<R> | R,
): Refs<WriteResult<Args, R>> {
  const state = shallowRef<WriteState<R>>(IDLE);
  return { ...toRefs(computed(() => state.value)), ...trackWrite(write, (next) => (state.value = next)) };
}
