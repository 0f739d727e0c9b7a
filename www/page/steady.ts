// Keeps what the reader sees in its place while rows come and go above it. Safari does not do that itself.

import { useLayoutEffect, useRef } from 'react';

/** Before the first rows, it puts the one that is `aria-current` in the middle, or else goes to the bottom. */
export function useSteadyScroller(sticksToBottom: boolean) {
  const ref = useRef<HTMLOListElement>(null);
  const seen = useRef<{ row: Element; top: number }>(undefined);

  function remember(): void {
    const { children, scrollTop } = ref.current!;
    const row = [...(children as HTMLCollectionOf<HTMLElement>)].find(({ offsetTop }) => offsetTop >= scrollTop);
    seen.current = row && { row, top: row.offsetTop };
  }

  useLayoutEffect(() => {
    const [scroller, last] = [ref.current!, seen.current];
    const current = scroller.querySelector<HTMLElement>('[aria-current]');
    if (last?.row.isConnected && !sticksToBottom) {
      const shift = (last.row as HTMLElement).offsetTop - last.top;
      if (shift) scroller.scrollTop += shift;
    } else
      scroller.scrollTop = current && !last ? current.offsetTop - scroller.clientHeight / 2 : scroller.scrollHeight;
    remember();
  });

  return { ref, remember };
}
