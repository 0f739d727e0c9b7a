// Programs that tests start, and that end with them.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout } from 'node:timers/promises';

/** Starts a server, and resolves once `url` answers. Gives the function that stops it. */
export async function startServer(url, program, args, options) {
  const child = spawn(program, args, { detached: true, stdio: ['ignore', 'pipe', 'pipe'], ...options });
  let log = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (log = (log + text).slice(-4000)));
  const isRunning = () => child.exitCode === null && child.signalCode === null;
  const stop = () => isRunning() && process.kill(-child.pid, 'SIGKILL') && once(child, 'close');
  process.on('exit', stop);
  child.on('close', () => process.off('exit', stop));
  // A server gives no event when it is ready, so it is asked.
  for (const deadline = Date.now() + 120_000; isRunning() && Date.now() < deadline; await setTimeout(100)) {
    const response = await fetch(url).catch(() => undefined);
    if (response && response.status < 500) return stop;
  }
  stop();
  throw new Error(`${program} did not start:\n${log}`);
}
