// React forgets the state of a component that suspends before it has mounted. So its view waits
// here, watched, and the next attempt finds it again and sends nothing twice.

import type { Snapshot } from '../types/index.js';
import type { AnyView } from './hooks.js';

/** How long a view that is ready waits for its component, which may never come back. */
const PATIENCE = 5000;
/** React renders for at least 5 ms before it lets another task run. */
const SHORTER_THAN_A_RENDER = 4;
const USER_EVENTS = ['click', 'keydown', 'submit'];

interface Waiting {
  view: AnyView;
  /** Set while it is not ready. */
  promise?: Promise<void> | undefined;
  release: () => void;
}

const waiting = new WeakMap<object, Map<string, Waiting>>();

export const findWaiting = (owner: object, key: string): Waiting | undefined => waiting.get(owner)?.get(key);

/**
 * Calls `task` once a boundary can be reset. React renders a component that throws an unknown number
 * of times, and does not say when it has done. But it has when the user acts, or when three tasks in
 * a row find no rendering between them.
 */
function afterRendering(task: () => void): void {
  // jsdom has none.
  const channel = globalThis.MessageChannel && new MessageChannel();
  const end = () => {
    for (const type of USER_EVENTS) removeEventListener(type, end, true);
    channel?.port1.close();
    task();
  };
  for (const type of USER_EVENTS) addEventListener(type, end, true);
  if (!channel) return;
  const ping = (quiet: number) => channel.port2.postMessage([quiet, performance.now()]);
  channel.port1.onmessage = ({ data: [quiet, sentAt] }: MessageEvent<[number, number]>) =>
    performance.now() - sentAt > SHORTER_THAN_A_RENDER ? ping(0) : quiet < 3 ? ping(quiet + 1) : end();
  ping(0);
}

/**
 * A promise that `view` passes. It is watched until its component has taken over or, if it `fails`,
 * until React has shown that, so that the boundary's reset tries again.
 */
export function waitFor(
  owner: object,
  key: string,
  view: AnyView,
  passes: (snapshot: Snapshot<unknown>) => boolean,
  fails: (snapshot: Snapshot<unknown>) => boolean,
): Promise<void> {
  const old = findWaiting(owner, key);
  if (old?.promise && old.view === view) return old.promise;
  const all = waiting.get(owner) ?? new Map<string, Waiting>();
  let resolve!: () => void;
  const promise = new Promise<void>((done) => (resolve = done));
  const entry: Waiting = {
    view,
    promise,
    release: () => (unsubscribe(), all.get(key) === entry && all.delete(key)),
  };
  const unsubscribe = view.subscribe((snapshot) => {
    if (fails(snapshot)) afterRendering(entry.release);
    if (!entry.promise || !passes(snapshot)) return;
    entry.promise = undefined;
    setTimeout(entry.release, PATIENCE);
    resolve();
  });
  waiting.set(owner, all.set(key, entry));
  return promise;
}
