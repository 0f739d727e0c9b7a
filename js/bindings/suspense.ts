// React forgets the state of a component that suspends before it has mounted. So its view waits
// here, watched, and the next attempt finds it again and sends nothing twice.

import type { Snapshot } from '../types/index.js';
import type { AnyView } from './hooks.js';

/** How long a view that is ready waits for its component, which may never come back. */
const PATIENCE = 5000;

interface Waiting {
  view: AnyView;
  /** Set while it is not ready. */
  promise?: Promise<void> | undefined;
  release: () => void;
  /** How often its error has been thrown. */
  throws: number;
}

const waiting = new WeakMap<object, Map<string, Waiting>>();

export const findWaiting = (owner: object, key: string): Waiting | undefined => waiting.get(owner)?.get(key);

/** A promise that `view` passes. It is watched until its component has taken over. */
export function waitFor(
  owner: object,
  key: string,
  view: AnyView,
  passes: (snapshot: Snapshot<unknown>) => boolean,
): Promise<void> {
  const old = findWaiting(owner, key);
  if (old?.promise && old.view === view) return old.promise;
  const all = waiting.get(owner) ?? new Map<string, Waiting>();
  let resolve!: () => void;
  const promise = new Promise<void>((done) => (resolve = done));
  const entry: Waiting = {
    view,
    promise,
    throws: 0,
    release: () => (unsubscribe(), all.get(key) === entry && all.delete(key)),
  };
  const unsubscribe = view.subscribe((snapshot) => {
    if (!entry.promise || !passes(snapshot)) return;
    entry.promise = undefined;
    setTimeout(entry.release, PATIENCE);
    resolve();
  });
  waiting.set(owner, all.set(key, entry));
  return promise;
}

/**
 * React renders once more before it gives an error to a boundary. After that the view goes, so that
 * the boundary's reset tries again.
 */
export function noteThrow(owner: object, key: string): void {
  const entry = findWaiting(owner, key);
  if (entry && ++entry.throws > 1) queueMicrotask(entry.release);
}
