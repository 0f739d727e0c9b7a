// One panel for each kind of list.

import { useFeed, usePage, useWindow } from 'pagefill/react';
import { type UIEvent, useState } from 'react';
import type { Search } from '../feature.js';
import { useDays, usePlace } from './address.js';
import { DayField, Message, Pager, SearchControls } from './controls.js';
import { all, byYear, voted } from './data.js';
import { FeatureRow, Notice, ROW_HEIGHT, Rows } from './rows.js';

const SIZE = 12;
const DAY = 86_400_000;
const NO_MATCH = 'No feature has that in its name.';
const PAST_THE_END = 'The list ends before this page.';
const counted = (total: number | undefined) =>
  total !== undefined && <small>{total.toLocaleString('en')} features</small>;

export function Pages() {
  const [{ page, ...search }, go] = usePlace();
  const view = usePage(all, search, { page, size: SIZE });
  return (
    <>
      <div className="bar">
        <SearchControls search={search} onChange={(search) => go({ ...search, page: 1 })} />
        <Pager page={page} hasNext={view.hasNextPage} onChange={(page) => go({ ...search, page })} />
        {counted(view.total)}
      </div>
      <Rows view={view} size={SIZE} empty={page > 1 ? PAST_THE_END : NO_MATCH} />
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
      <Rows view={feed} size={SIZE} empty="Nobody has voted yet." />
      <div className="bar">
        <button name="more" aria-disabled={!feed.hasNextPage} onClick={() => void feed.fetchNextPage()}>
          {feed.nextPageError ? 'Try again' : feed.isFetchingNextPage ? 'Loading…' : 'See more'}
        </button>
      </div>
    </>
  );
}

export function Table() {
  const [{ sort, q }, go] = usePlace();
  const search = { sort, q };
  return (
    <>
      <div className="bar">
        <SearchControls search={search} onChange={(search) => go({ ...search, page: 1 })} />
        <small>The whole data set. Drag the scroll bar anywhere.</small>
      </div>
      <Scroller key={JSON.stringify(search)} search={search} />
    </>
  );
}

const startAt = (top: number) => Math.max(Math.floor(top / ROW_HEIGHT) - SIZE, 0);

function Scroller({ search }: { search: Search }) {
  const [start, setStart] = useState(0);
  const count = 3 * SIZE;
  const view = useWindow(all, search, { start, count });
  const { rowAt, total = SIZE, status } = view;
  const positions = Array.from({ length: Math.min(count, total - start) }, (_, index) => start + index);
  // A position with no row is a skeleton only while one may still come.
  const isWaiting = status === 'loading' || status === 'filling';

  function onScroll({ currentTarget: scroller }: UIEvent<HTMLElement>) {
    const next = startAt(scroller.scrollTop);
    const focused = [...scroller.querySelectorAll('.row')].findIndex((row) => row.contains(document.activeElement));
    // A row that scrolls out of the window hands the focus to the scroller.
    if (focused >= 0 && (start + focused < next || start + focused >= next + count))
      scroller.focus({ preventScroll: true });
    setStart(next);
  }

  return (
    <>
      <Notice view={view} empty={NO_MATCH} />
      <div
        className="scroller"
        tabIndex={0}
        role="region"
        aria-label="All features"
        style={{ height: SIZE * ROW_HEIGHT }}
        onScroll={onScroll}
      >
        <ol className="rows" style={{ height: total * ROW_HEIGHT, paddingTop: start * ROW_HEIGHT }}>
          {positions.map((position) =>
            rowAt(position) || isWaiting ? (
              <FeatureRow key={position} row={rowAt(position)} />
            ) : (
              <li key={position} className="row" />
            ),
          )}
        </ol>
      </div>
    </>
  );
}

export function Dates() {
  const [{ page, ...days }, go] = useDays();
  const isBackwards = days.first > days.last;
  // `to` does not count, so it is the day after the last.
  const range = { from: days.first, to: new Date(Date.parse(days.last) + DAY) };
  const view = usePage(byYear, range, { page, size: SIZE, enabled: !isBackwards });
  const field = (name: keyof typeof days, label: string) => (
    <DayField name={name} label={label} day={days[name]} onChange={(day) => go({ ...days, [name]: day, page: 1 })} />
  );
  return (
    <>
      <div className="bar">
        {field('first', 'First released from')}
        {field('last', 'up to and including')}
        <Pager page={page} hasNext={view.hasNextPage} onChange={(page) => go({ ...days, page })} />
        <small>Each year is cached alone, and shared by every range.</small>
      </div>
      {isBackwards ? (
        <Message text="The first day is after the last one, so the range has no days. Change either of them." />
      ) : (
        <Rows
          view={view}
          size={SIZE}
          empty={page > 1 ? PAST_THE_END : 'No feature was first released on those days.'}
        />
      )}
    </>
  );
}
