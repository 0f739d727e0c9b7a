// A search with facets and highlights.

import { usePage } from 'pagefill/react';
import { useState } from 'react';
import type { Facets } from '../feature.js';
import { usePlace } from './address.js';
import { Pager, SearchField } from './controls.js';
import { hits } from './data.js';
import { Rows, SIZE } from './rows.js';

export function Search() {
  const [place, go] = usePlace();
  const [q, { area, page }] = [place.q.trim(), place];
  // The old hits stay while someone types, but never under another page's number.
  const [shownPage, setShownPage] = useState(page);
  const view = usePage(hits, { q, area }, { page, size: SIZE, keepPreviousData: page === shownPage });
  if (view.rows.length && !view.isPreviousData && page !== shownPage) setShownPage(page);
  // Picking a facet leaves the counts as they are. Those of another search are not this one's.
  const [known, setKnown] = useState<{ q: string; facets: Facets }>({ q, facets: {} });
  if (view.meta && !view.isPreviousData && view.meta !== known.facets) setKnown({ q, facets: view.meta });
  return (
    <>
      <div className="bar">
        <SearchField placeholder="Search names and notes" place={place} go={go} />
        <Pager place={place} hasNext={view.hasNextPage} go={go} />
      </div>
      <div className="bar facets">
        {Object.keys({ ...known.facets, ...(area && { [area]: 0 }) }).map((name) => (
          <button
            key={name}
            name={name}
            aria-pressed={name === area}
            onClick={() => go({ ...place, area: name === area ? '' : name, page: 1 })}
          >
            {name} <small>{known.q === q && known.facets[name]?.toLocaleString('en')}</small>
          </button>
        ))}
      </div>
      <Rows view={view} empty="Nothing matches.">
        {({ item, meta }) => (
          <div className="hit">
            <b>
              {meta?.[0]}
              <mark>{meta?.[1]}</mark>
              {meta?.[2]}
            </b>
            <small>{item.released ?? 'not shipped'}</small>
          </div>
        )}
      </Rows>
    </>
  );
}
