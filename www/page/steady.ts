// Keeps what the reader sees in its place while rows come and go above it. Safari does not do that itself.

import { useLayoutEffect, useRef } from 'react';

/** Before the first rows, it puts the one that is `aria-current` in the middle, or else goes to the bottom. */
export function useSteadyScroller(sticksToBottom: boolean) {
  const ref = useRef<HTMLOListElement>(null);
  /** The rows from the top of the view down. The first that is still there is kept in place. */
  const seen = useRef<{ row: HTMLElement; top: number; scrollTop: number }[]>([]);

  function remember(): void {
    const { children, scrollTop, clientHeight } = ref.current!;
    const rows = [...(children as HTMLCollectionOf<HTMLElement>)].filter(({ offsetTop }) => offsetTop >= scrollTop);
    // The linked row stays put while it is in sight, however much the skeletons around it grow.
    const linked = rows.filter(({ ariaCurrent, offsetTop }) => ariaCurrent && offsetTop < scrollTop + clientHeight);
    seen.current = [...linked, ...rows].map((row) => ({ row, top: row.offsetTop, scrollTop }));
  }

  useLayoutEffect(() => {
    const [scroller, last] = [ref.current!, seen.current.find(({ row }) => row.isConnected) ?? seen.current[0]];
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
