// Choosing one tab among those of a scope, to keep a connection for all.

import { hasLocks, holdLock } from './locks.js';

/** How often a leader says that it lives, and how long the others wait to hear that. */
const BEAT = 1000;
const SILENCE = 3000;
/** How long a new tab waits for a leader to answer. */
const ELECTION = 100;

/** Calls `run` whenever this tab becomes the leader of `name`. Its signal aborts when that ends. */
export function lead(name: string, signal: AbortSignal, run: (leading: AbortSignal) => void): void {
  if (hasLocks()) holdLock(name, signal, () => run(signal));
  else if (globalThis.BroadcastChannel) elect(name, signal, run);
  else run(signal);
}

/**
 * On plain HTTP there are no Web Locks, and a browser keeps only six connections to a host. So the
 * tabs agree by messages: of two leaders, the one with the higher random rank stays.
 */
function elect(name: string, signal: AbortSignal, run: (leading: AbortSignal) => void): void {
  const [channel, rank] = [new BroadcastChannel(`${name} leader`), Math.random()];
  let leading: AbortController | undefined;
  let timer: ReturnType<typeof setTimeout> | undefined;
  const after = (delay: number, task: () => void) => (clearTimeout(timer), (timer = setTimeout(task, delay)));
  const beat = () => (channel.postMessage(rank), after(BEAT, beat));
  const takeOver = () => (beat(), run((leading = new AbortController()).signal));
  const standBy = (delay: number) => (leading?.abort(), (leading = undefined), after(delay * (1 + rank), takeOver));

  channel.onmessage = ({ data }: MessageEvent<number | 'joins' | 'leaves'>) => {
    if (leading && !(typeof data === 'number' && data > rank)) beat();
    else if (data !== 'joins') standBy(data === 'leaves' ? ELECTION : SILENCE);
  };
  signal.addEventListener('abort', () => {
    if (leading) channel.postMessage('leaves');
    leading?.abort();
    clearTimeout(timer);
    channel.close();
  });
  channel.postMessage('joins');
  standBy(ELECTION);
}
