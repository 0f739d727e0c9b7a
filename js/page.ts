// What the page around the cache does: focus, connectivity, freezing, and Web Locks.

export type PageEvent = 'focus' | 'online' | 'pause' | 'resume';

export const isVisible = (): boolean => globalThis.document?.visibilityState !== 'hidden';

export const hasLocks = (): boolean => !!globalThis.navigator?.locks;

/** Calls `listener` for the events of the page or worker. Returns the function that stops. */
export function watchPage(listener: (event: PageEvent) => void): () => void {
  const events: [EventTarget | undefined, string, PageEvent][] = [
    [globalThis, 'focus', 'focus'],
    [globalThis.document, 'visibilitychange', 'focus'],
    [globalThis, 'online', 'online'],
    [globalThis, 'pagehide', 'pause'],
    [globalThis.document, 'freeze', 'pause'],
    [globalThis, 'pageshow', 'resume'],
    [globalThis.document, 'resume', 'resume'],
  ];
  const stops = events.map(([target, type, event]) => {
    const handle = () => (event !== 'focus' || isVisible()) && listener(event);
    target?.addEventListener?.(type, handle);
    return () => target?.removeEventListener?.(type, handle);
  });
  return () => stops.forEach((stop) => stop());
}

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
