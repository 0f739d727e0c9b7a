// One panel for each kind of list.

import { useFeed, usePage, useWindow } from 'pagefill/react';
import { useState } from 'react';
import type { Search } from '../feature.js';
import { Pager, SearchControls } from './controls.js';
import { all, byYear, voted } from './data.js';
import { FeatureRow, ROW_HEIGHT, Rows } from './rows.js';

const SIZE = 12;
const counted = (total: number | undefined) =>
  total !== undefined && <small>{total.toLocaleString('en')} features</small>;

export function Pages() {
  const [{ search, page }, go] = useState<{ search: Search; page: number }>({
    search: { sort: 'votes', q: '' },
    page: 1,
  });
  const snapshot = usePage(all, search, { page, size: SIZE });
  return (
    <>
      <div className="bar">
        <SearchControls search={search} onChange={(search) => go({ search, page: 1 })} />
        <Pager page={page} hasNext={snapshot.hasNextPage} onChange={(page) => go({ search, page })} />
        {counted(snapshot.total)}
      </div>
      <Rows snapshot={snapshot} size={SIZE} />
    </>
  );
}

export function Feed() {
  const feed = useFeed(voted, {}, { size: SIZE });
  return (
    <>
      <div className="bar">
        <button name="new" aria-disabled={!feed.newCount} onClick={feed.showNew}>
          Show {feed.newCount} new
        </button>
        <small>The features voted for most recently. New rows wait, so yours stay put.</small>
      </div>
      <Rows snapshot={feed} size={SIZE} />
      <div className="bar">
        <button name="more" aria-disabled={!feed.hasNextPage} onClick={() => void feed.fetchNextPage()}>
          {feed.nextPageError ? 'Try again' : feed.isFetchingNextPage ? 'Loading…' : 'See more'}
        </button>
      </div>
    </>
  );
}

export function Table() {
  const [search, setSearch] = useState<Search>({ sort: 'name', q: '' });
  return (
    <>
      <div className="bar">
        <SearchControls search={search} onChange={setSearch} />
        <small>The whole data set. Drag the scroll bar anywhere.</small>
      </div>
      <Scroller key={JSON.stringify(search)} search={search} />
    </>
  );
}

function Scroller({ search }: { search: Search }) {
  const [top, setTop] = useState(0);
  const [start, count] = [Math.max(Math.floor(top / ROW_HEIGHT) - SIZE, 0), 3 * SIZE];
  const { rowAt, total = SIZE } = useWindow(all, search, { start, count });
  const positions = Array.from({ length: Math.min(count, total - start) }, (_, index) => start + index);
  return (
    <div
      className="scroller"
      tabIndex={0}
      role="region"
      aria-label="All features"
      style={{ height: SIZE * ROW_HEIGHT }}
      onScroll={({ currentTarget }) => setTop(currentTarget.scrollTop)}
    >
      <ol className="rows" style={{ height: total * ROW_HEIGHT, paddingTop: start * ROW_HEIGHT }}>
        {positions.map((position) => (
          <FeatureRow key={position} row={rowAt(position)} />
        ))}
      </ol>
    </div>
  );
}

export function Dates() {
  const [{ page, ...range }, go] = useState({ from: '2019-06-01', to: '2021-03-01', page: 1 });
  const snapshot = usePage(byYear, range, { page, size: SIZE });
  const field = (name: keyof typeof range, label: string) => (
    <label>
      {label}
      <input
        type="date"
        name={name}
        min="1990-01-01"
        max="2099-12-31"
        defaultValue={range[name]}
        required
        onChange={({ target }) => target.validity.valid && go({ ...range, [name]: target.value, page: 1 })}
      />
    </label>
  );
  return (
    <>
      <div className="bar">
        {field('from', 'First released from')}
        {field('to', 'until')}
        <Pager page={page} hasNext={snapshot.hasNextPage} onChange={(page) => go({ ...range, page })} />
        <small>Each year is cached alone, and shared by every range.</small>
      </div>
      <Rows snapshot={snapshot} size={SIZE} />
    </>
  );
}
