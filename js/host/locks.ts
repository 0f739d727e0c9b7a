// Web Locks, through which the tabs of a scope take turns.

export const hasLocks = (): boolean => !!globalThis.navigator?.locks;

/**
 * Takes a Web Lock, and holds it until `signal` aborts. `granted` hears whether another tab had
 * it. Where locks are refused, it is called as if there were no other tab.
 */
export function holdLock(name: string, signal: AbortSignal, granted: (waited: boolean) => void): void {
  const hold = (waited: boolean) =>
    signal.aborted ||
    new Promise((release) => {
      signal.addEventListener('abort', release);
      granted(waited);
    });
  const { locks } = navigator;
  locks
    .request(name, { ifAvailable: true }, (lock) =>
      lock ? hold(false) : locks.request(name, { signal }, () => hold(true)),
    )
    .catch(() => hold(false));
}
