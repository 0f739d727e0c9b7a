// What the page around the cache does: focus, connectivity and freezing.

export type PageEvent = 'focus' | 'hide' | 'online' | 'pause' | 'resume';

export const isVisible = (): boolean => globalThis.document?.visibilityState !== 'hidden';

export function mayReadAhead(): boolean {
  const { onLine, connection } = (globalThis.navigator ?? {}) as {
    onLine?: boolean;
    connection?: { saveData?: boolean };
  };
  return isVisible() && onLine !== false && !connection?.saveData;
}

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
    const handle = () => listener(event === 'focus' && !isVisible() ? 'hide' : event);
    target?.addEventListener?.(type, handle);
    return () => target?.removeEventListener?.(type, handle);
  });
  return () => stops.forEach((stop) => stop());
}
