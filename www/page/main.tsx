import { useState, useSyncExternalStore } from 'react';
import { createRoot } from 'react-dom/client';
import { Compare } from './compare.js';
import { cache } from './data.js';
import { Dates, Feed, Pages, Table } from './panels.js';
import { CacheControls, NetworkControls } from './toolbar.js';

const PANELS = { Compare, Pages, Feed, Table, Dates };

const onHashChange = (listener: () => void) => (
  addEventListener('hashchange', listener),
  () => removeEventListener('hashchange', listener)
);

function App() {
  const hash = useSyncExternalStore(onHashChange, () => location.hash.slice(1));
  const [name, Panel] = Object.entries(PANELS).find(([name]) => name.toLowerCase() === hash) ?? ['Compare', Compare];
  // A cleared view stays empty, so the panel is made anew.
  const [clears, setClears] = useState(0);
  return (
    <>
      <header>
        <div>
          <h1>pagefill</h1>
          <p>Ask for a page of IDs, show what you hold, fetch only the rest.</p>
        </div>
        <NetworkControls />
      </header>
      <nav>
        {Object.keys(PANELS).map((panel) => (
          <a key={panel} href={`#${panel.toLowerCase()}`} aria-current={panel === name ? 'page' : undefined}>
            {panel}
          </a>
        ))}
      </nav>
      <main>
        {Panel !== Compare && <CacheControls onCleared={() => setClears(clears + 1)} />}
        <Panel key={clears} />
      </main>
      <footer>
        The features of the web platform, from MDN’s{' '}
        <a href="https://github.com/mdn/browser-compat-data">browser-compat-data</a> (CC0). The votes are simulated, and
        keep changing the order.
      </footer>
    </>
  );
}

cache.follow({ url: '/api/changes' });
createRoot(document.querySelector('#app')!).render(<App />);
