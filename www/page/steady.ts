// Keeps what the reader sees in its place while rows come and go above it. Safari does not do that itself.

import { useLayoutEffect, useRef } from 'react';

/** Before the first rows, it puts the one that is `aria-current` in the middle, or else goes to the bottom. */
export function useSteadyScroller(sticksToBottom: boolean) {
  const ref = useRef<HTMLOListElement>(null);
  const seen = useRef<{ row: HTMLElement; top: number; scrollTop: number }>(undefined);

  function remember(): void {
    const { children, scrollTop } = ref.current!;
    const row = [...(children as HTMLCollectionOf<HTMLElement>)].find(({ offsetTop }) => offsetTop >= scrollTop);
    seen.current = row && { row, top: row.offsetTop, scrollTop };
  }

  useLayoutEffect(() => {
    const [scroller, last] = [ref.current!, seen.current];
    const current = scroller.querySelector<HTMLElement>('[aria-current]');
    if (last?.row.isConnected && !sticksToBottom) {
      const shift = last.row.offsetTop - last.top;
      // Not from the present `scrollTop`: the browser has changed that if the list has got shorter.
      if (shift) scroller.scrollTop = last.scrollTop + shift;
    } else
      scroller.scrollTop = current && !last ? current.offsetTop - scroller.clientHeight / 2 : scroller.scrollHeight;
    remember();
  });

  return { ref, remember };
}
