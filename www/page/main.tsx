import { useEffect, useState } from 'react';
import { createRoot } from 'react-dom/client';
import { useScreen } from './address.js';
import { Admin } from './admin.js';
import { Board } from './board.js';
import { Chat } from './chat.js';
import { Compare } from './compare.js';
import { cache } from './data.js';
import { keepFocus } from './focus.js';
import { Notices } from './notices.js';
import { Dates, Feed, Pages, Table } from './panels.js';
import { Search } from './search.js';
import { CacheControls, NetworkControls } from './toolbar.js';

const PANELS = { Board, Compare, Pages, Feed, Table, Dates, Search, Chat, Admin };

function App() {
  const screen = useScreen();
  const [name, Panel] = Object.entries(PANELS).find(([name]) => name.toLowerCase() === screen) ?? ['Board', Board];
  // Compare has a cache and a change stream of its own.
  const usesCache = Panel !== Compare;
  const [stream, setStream] = useState('closed');
  useEffect(() => (usesCache ? cache.follow({ url: '/api/changes', onStatus: setStream }) : undefined), [usesCache]);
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
        {usesCache && (
          <small className="stream" role="status">
            {stream === 'open' ? 'Live' : 'Connecting…'}
          </small>
        )}
      </nav>
      <main>
        {usesCache && <CacheControls />}
        <Panel />
      </main>
      <Notices />
      <footer>
        The features of the web platform, from MDN’s{' '}
        <a href="https://github.com/mdn/browser-compat-data">browser-compat-data</a> (CC0). The votes are simulated, and
        keep changing the order.
      </footer>
    </>
  );
}

keepFocus();
// Only a secure origin has service workers.
if (isSecureContext) void navigator.serviceWorker.register('/sw.js');
createRoot(document.querySelector('#app')!).render(<App />);
