// A search with facets and highlights.

import { usePage } from 'pagefill/react';
import { useHits } from './address.js';
import { Pager } from './controls.js';
import { hits } from './data.js';
import { Notice } from './rows.js';

export function Search() {
  const [{ page, q, area }, go] = useHits();
  const view = usePage(hits, { q, area }, { page, size: 12, keepPreviousData: true });
  return (
    <>
      <div className="bar">
        <input
          type="search"
          aria-label="Search"
          placeholder="Search names and notes"
          value={q}
          onChange={({ target }) => go({ q: target.value, area, page: 1 })}
        />
        <Pager page={page} hasNext={view.hasNextPage} onChange={(page) => go({ q, area, page })} />
      </div>
      <div className="bar facets">
        {Object.entries({ ...(area && { [area]: 0 }), ...view.meta }).map(([name, count]) => (
          <button
            key={name}
            name={name}
            aria-pressed={name === area}
            onClick={() => go({ q, area: name === area ? '' : name, page: 1 })}
          >
            {name} <small>{count.toLocaleString('en')}</small>
          </button>
        ))}
      </div>
      <Notice view={view} empty="Nothing matches." />
      <ol className="rows" aria-busy={view.status !== 'complete' || view.isPreviousData}>
        {view.rows.map((row) => (
          <li key={row.key} className="row" data-id={row.id}>
            <div>
              <b>
                {row.meta?.[0]}
                <mark>{row.meta?.[1]}</mark>
                {row.meta?.[2]}
              </b>
              <small>{row.state === 'ready' ? (row.item.released ?? 'not shipped') : '…'}</small>
            </div>
          </li>
        ))}
      </ol>
    </>
  );
}
