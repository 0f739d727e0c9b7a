// The network's controls, and the cache's figures.

import { mountDevtools } from 'pagefill/devtools';
import { useEffect, useState } from 'react';
import { all, cache, meter } from './data.js';
import { kilobytes, network } from './network.js';

const WARM_PAGES = 20;
const STATS_INTERVAL = 250;

export function NetworkControls() {
  const [latency, setLatency] = useState(network.latency);
  return (
    <div className="bar">
      <label>
        Latency
        <input
          type="range"
          name="latency"
          min="0"
          max="2000"
          step="50"
          value={latency}
          onChange={({ target }) => setLatency((network.latency = target.valueAsNumber))}
        />
        <output>{latency} ms</output>
      </label>
      <label>
        <input
          type="checkbox"
          role="switch"
          name="offline"
          onChange={({ target }) => network.setOffline(target.checked)}
        />
        Offline
      </label>
    </div>
  );
}

function Warming() {
  const [running, setRunning] = useState<AbortController>();
  const [pages, setPages] = useState(0);
  const start = () => {
    const controller = new AbortController();
    setRunning(controller);
    setPages(0);
    all
      .prefetch(
        { sort: 'name', q: '' },
        { pages: WARM_PAGES, size: 100, signal: controller.signal, onProgress: (progress) => setPages(progress.pages) },
      )
      .catch(() => setPages(0))
      .finally(() => setRunning(undefined));
  };
  return (
    <>
      <button name="warm" onClick={() => (running ? running.abort() : start())}>
        {running ? 'Cancel' : 'Pre-warm 2,000 by name'}
      </button>
      <progress aria-label="Pre-warming" max={WARM_PAGES} value={pages} />
    </>
  );
}

export function CacheControls() {
  const [stats, setStats] = useState(() => cache.stats());
  const [inspects, setInspects] = useState(false);
  useEffect(() => {
    const timer = setInterval(() => setStats(cache.stats()), STATS_INTERVAL);
    return () => clearInterval(timer);
  }, []);
  useEffect(() => (inspects ? mountDevtools(cache, { open: true }) : undefined), [inspects]);
  const figures = {
    'Hit ratio': `${Math.round(stats.hitRatio * 100)}%`,
    Downloaded: kilobytes(meter.bytes),
    'In memory': kilobytes(stats.memoryBytes),
    'On disk': kilobytes(stats.diskBytes),
  };
  return (
    <div className="bar cache">
      <dl>
        {Object.entries(figures).map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
      <Warming />
      <button name="clear" onClick={() => void cache.clear().catch(console.error)}>
        Clear
      </button>
      <button name="devtools" aria-pressed={inspects} onClick={() => setInspects(!inspects)}>
        Devtools
      </button>
    </div>
  );
}
