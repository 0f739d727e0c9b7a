// The network's controls, and the cache's figures.

import { mountDevtools } from 'pagefill/devtools';
import { useEffect, useState } from 'react';
import { all, cache, meter } from './data.js';
import { kilobytes, network } from './network.js';
import { runTask } from './notices.js';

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
      <Switch name="offline" label="Offline" isOn={network.wasCut} set={(isOn) => network.setOffline(isOn)} />
      <Switch name="failing" label="Writes fail" set={(isOn) => (network.failsWrites = isOn)} />
    </div>
  );
}

const Switch = ({
  name,
  label,
  isOn,
  set,
}: {
  name: string;
  label: string;
  isOn?: boolean;
  set: (isOn: boolean) => unknown;
}) => (
  <label>
    <input
      type="checkbox"
      role="switch"
      name={name}
      defaultChecked={isOn}
      onChange={({ target }) => set(target.checked)}
    />
    {label}
  </label>
);

async function warm(signal: AbortSignal, say: (text: string) => void): Promise<string> {
  const onProgress = ({ items }: { items: number }) => say(`${items} features so far.`);
  await all.prefetch({ sort: 'name', q: '', area: '' }, { pages: 20, size: 100, signal, onProgress });
  return 'done.';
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
      <button name="warm" onClick={() => runTask('Pre-warming', warm)}>
        Pre-warm 2,000 by name
      </button>
      <button name="clear" onClick={() => void cache.clear().catch(console.error)}>
        Clear
      </button>
      <button name="devtools" aria-pressed={inspects} onClick={() => setInspects(!inspects)}>
        Devtools
      </button>
    </div>
  );
}
