import type { Spec } from '../base/spec.js';
import { check, callable, newRows, windowOptions } from './check.js';
import type { FeedView, InitialData, Snapshot, View, WindowView } from '../types/index.js';
import type { Owner } from './runtime.js';
import { Watch } from './watch.js';

type AnySnapshot = Snapshot<unknown>;

/** Makes the view that the app holds, of the kind that `spec` names. */
export function makeView(owner: Owner, spec: Spec, data: InitialData | undefined): View<unknown> {
  const watch = new Watch(owner, spec, data);
  const subscribers = new Set<() => void>();
  let isDelivering = false;
  watch.onChange = () =>
    [...subscribers].forEach((deliver) => subscribers.has(deliver) && owner.runtime.notifier.guard(deliver));

  const view: View<unknown> = {
    subscribe(listener) {
      check(listener, 'a subscriber', callable);
      let last: AnySnapshot | undefined;
      const deliver = () => {
        const snapshot = watch.current();
        if (snapshot === last) return;
        isDelivering = true;
        try {
          listener((last = snapshot));
        } finally {
          isDelivering = false;
        }
      };
      watch.hold();
      subscribers.add(deliver);
      owner.runtime.notifier.guard(deliver);
      return () => void (subscribers.delete(deliver) && watch.release());
    },
    getSnapshot: () => watch.current(),
    getServerSnapshot: () => watch.serverSnapshot(),
    settled: () => watch.settle(),
    refresh: () => watch.refresh(),
  };

  if (spec.kind === 'feed') {
    /** Calls in one tick mean one page, even where memory could give each of them its own. */
    const onceInTick = (load: () => Promise<AnySnapshot>) => {
      let loading: Promise<AnySnapshot> | undefined;
      return () => {
        // A subscriber that has seen a page arrive means the one after.
        if (loading && !isDelivering) return loading;
        void Promise.resolve().then(() => (loading = undefined));
        return (loading = load());
      };
    };
    Object.assign(view, {
      fetchNextPage: onceInTick(() => watch.nextPage()),
      fetchPreviousPage: onceInTick(() => watch.settle((core, view) => core.previousPage(view))),
      showNew() {
        watch.hold();
        watch.tell((core, view) => core.showNew(view));
        watch.release();
      },
      setNewRows(mode: unknown) {
        check(mode, 'the argument of setNewRows', newRows);
        const live = (watch.spec.live = mode === 'show');
        watch.tell((core, view) => core.setLive(view, live));
      },
    } satisfies Record<Exclude<keyof FeedView<unknown>, keyof View<unknown>>, unknown>);
  } else if (spec.kind === 'window') {
    const setRange: WindowView<unknown>['setRange'] = (start, count) => {
      check({ start, count }, 'setRange', windowOptions);
      if (start === watch.spec.start && count === watch.spec.count) return;
      watch.retarget({ start, count });
    };
    Object.assign(view, { setRange });
  }
  return view;
}
