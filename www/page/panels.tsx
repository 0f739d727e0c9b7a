// One panel for each kind of list.

import { useFeed, usePage, useWindow } from 'pagefill/react';
import { useLayoutEffect, useRef, useState } from 'react';
import type { Search } from '../feature.js';
import { searchOf, useDays, usePlace } from './address.js';
import { DayField, Message, Pager, SearchControls } from './controls.js';
import { all, byYear, voted } from './data.js';
import { featureRow, line, Notice, Rows, SIZE } from './rows.js';

const DAY = 86_400_000;
const NO_MATCH = 'No feature has that in its name.';

export function Pages() {
  const [place, go] = usePlace();
  const view = usePage(all, searchOf(place), { page: place.page, size: SIZE });
  return (
    <>
      <div className="bar">
        <SearchControls place={place} go={go} />
        <Pager place={place} hasNext={view.hasNextPage} go={go} />
        {view.total !== undefined && <small>{view.total.toLocaleString('en')} features</small>}
      </div>
      <Rows view={view} empty={NO_MATCH} children={featureRow} />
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
      <Rows view={feed} empty="Nobody has voted yet." children={featureRow} />
      <div className="bar">
        <button name="more" aria-disabled={!feed.hasNextPage} onClick={() => void feed.fetchNextPage()}>
          {feed.nextPageError ? 'Try again' : feed.isFetchingNextPage ? 'Loading…' : 'See more'}
        </button>
      </div>
    </>
  );
}

export function Table() {
  const [place, go] = usePlace();
  const search = searchOf(place);
  return (
    <>
      <div className="bar">
        <SearchControls place={place} go={go} />
        <small>The whole data set. Drag the scroll bar anywhere.</small>
      </div>
      <Scroller key={JSON.stringify(search)} search={search} />
    </>
  );
}

const rowHeight = () => parseFloat(getComputedStyle(document.body).getPropertyValue('--row'));

function Scroller({ search }: { search: Search }) {
  // Its place and its height outlast the rows: after Clear, Back or a reload.
  const [key, ref] = [`table ${JSON.stringify(search)}`, useRef<HTMLDivElement>(null)];
  const [kept] = useState(
    () => JSON.parse(sessionStorage.getItem(key) ?? `{"top":0,"total":${SIZE}}`) as { top: number; total: number },
  );
  const [top, setTop] = useState(kept.top);
  const [start, count] = [Math.max(Math.floor(top) - SIZE, 0), 3 * SIZE];
  const view = useWindow(all, search, { start, count });
  const { rowAt, total = kept.total, status } = view;
  // A phone that is turned has rows of another height.
  useLayoutEffect(() => {
    const [narrow, restore] = [
      matchMedia('(max-width: 600px)'),
      () => (ref.current!.scrollTop = kept.top * rowHeight()),
    ];
    restore();
    narrow.addEventListener('change', restore);
    return () => narrow.removeEventListener('change', restore);
  }, [kept]);
  useLayoutEffect(() => sessionStorage.setItem(key, JSON.stringify(Object.assign(kept, { top, total }))));
  const positions = Array.from({ length: Math.min(count, total - start) }, (_, index) => start + index);
  // A position with no row is a skeleton only while one may still come.
  const isWaiting = status === 'loading' || status === 'filling';
  return (
    <>
      <Notice view={view} empty={NO_MATCH} />
      <div
        className="scroller"
        ref={ref}
        tabIndex={0}
        role="region"
        aria-label="All features"
        onScroll={() => setTop(ref.current!.scrollTop / rowHeight())}
      >
        <ol
          className="rows"
          style={{ height: `calc(${total} * var(--row))`, paddingTop: `calc(${start} * var(--row))` }}
        >
          {positions.map((at) =>
            rowAt(at) || isWaiting ? line(rowAt(at), at, featureRow) : <li key={`gap ${at}`} className="row" />,
          )}
        </ol>
      </div>
    </>
  );
}

const isDay = (text: string) => /^(199|20\d)\d-/.test(text) && new Date(text).toJSON()?.slice(0, 10) === text;

export function Dates() {
  const [place, go] = useDays();
  const { first, last, page } = place;
  const impossible = [first, last].find((day) => !isDay(day));
  const field = (name: 'first' | 'last', label: string) => (
    <DayField name={name} label={label} day={place[name]} onChange={(day) => go({ ...place, [name]: day, page: 1 })} />
  );
  const trouble =
    impossible !== undefined
      ? `“${impossible}” is no day from 1990 to 2099.`
      : first > last && 'The first day is after the last one.';
  // `to` does not count, so it is the day after the last.
  // Each year is a request, and nothing is announced more than a year ahead.
  const end = Math.min(Date.parse(last), Math.max(Date.parse(first), Date.now() + 366 * DAY));
  const range = trouble ? { from: '1990' } : { from: first, to: new Date(end + DAY) };
  const view = usePage(byYear, range, { page, size: SIZE, enabled: !trouble });
  return (
    <>
      <div className="bar">
        {field('first', 'First released from')}
        {field('last', 'up to and including')}
        <Pager place={place} hasNext={view.hasNextPage} go={go} />
        <small>Each year is cached alone, and shared by every range.</small>
      </div>
      {trouble ? (
        <Message text={`${trouble} Choose another.`} />
      ) : (
        <Rows view={view} empty="No feature was first released on those days." children={featureRow} />
      )}
    </>
  );
}
