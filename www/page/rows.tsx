// Rows. Each is as tall pending as ready, so nothing moves as a page fills in.

import type { ReadyRow, Row, Snapshot } from 'pagefill';
import { Fragment, type ReactNode, useEffect } from 'react';
import type { Feature } from '../feature.js';
import { Message } from './controls.js';
import { vote } from './data.js';
import { reasonOf } from './network.js';

export const SIZE = 12;
export const PAST_THE_END = 'The list ends before this page.';

const BROWSERS = { chrome: 'Chrome', firefox: 'Firefox', safari: 'Safari' };

function summary({ support, released, description, note }: Feature): string {
  const shipped = Object.entries(BROWSERS).flatMap(([key, name]) => {
    const [statement] = [support[key]].flat() as ({ version_added?: string | false } | undefined)[];
    return statement?.version_added ? `${name} ${statement.version_added}` : [];
  });
  return [note, released ?? 'not shipped', ...shipped, description].filter(Boolean).join(' · ');
}

/** A name that wraps after its dots and underscores. */
export const wrapping = (name: string) =>
  name.split(/(?<=[._])/).map((part, index) => (
    <Fragment key={index}>
      {part}
      <wbr />
    </Fragment>
  ));

export const featureRow = ({ item, source }: ReadyRow<Feature>) => (
  <>
    <div>
      <b title={item.name}>{wrapping(item.name)}</b>
      <small>{summary(item)}</small>
    </div>
    <span className={`source ${source}`}>{source}</span>
    <button
      name="vote"
      className="vote"
      onClick={() => vote(item)}
      aria-label={`Vote for ${item.name}, which has ${item.votes} votes`}
    >
      ▲ <span>{item.votes}</span>
    </button>
  </>
);

type Draw<T, Meta> = (row: ReadyRow<T, unknown, Meta>) => ReactNode;

/** A row in any state. With no `row`, its ID is not known yet. */
export const line = <T, Meta>(row: Row<T, unknown, Meta> | undefined, index: number, draw: Draw<T, Meta>) => (
  <li
    key={row?.key ?? `slot ${index}`}
    className={`row ${row?.state === 'error' ? 'failed' : row?.state === 'ready' ? '' : 'skeleton'}`}
    data-id={row?.state === 'ready' ? row.id : undefined}
  >
    {row?.state === 'ready' ? draw(row) : row?.state === 'error' && 'This row could not be loaded.'}
  </li>
);

type Watched<T = unknown, Meta = unknown> = Snapshot<T, unknown, unknown, Meta> & {
  refresh: () => unknown;
  settled: () => unknown;
  isPreviousData: boolean;
};

/** After `clear()`, in any tab, a view stays empty until somebody asks for it again. The demo has no login. */
export function useReopened({ status, error, isFetching, settled }: Watched): boolean {
  const isCleared = (status === 'loading' && !isFetching) || error?.code === 'closed';
  useEffect(() => void (isCleared && settled()), [isCleared, settled]);
  return isCleared;
}

/** Says why a view has no rows, or old ones. It keeps its height, so that nothing moves. */
export function Notice({ view, empty }: { view: Watched; empty: string }) {
  const { status, error, items, rows, refresh } = view;
  const isCleared = useReopened(view);
  if (error && !isCleared)
    return (
      <Message
        text={`${reasonOf(error)} These rows ${items.length ? 'may be out of date' : 'are not stored here'}.`}
        onRetry={refresh}
      />
    );
  return <Message text={status !== 'complete' || rows.length ? '' : view.hasPreviousPage ? PAST_THE_END : empty} />;
}

/** The rows of a view or, until it has IDs, empty ones. */
export function Rows<T, Meta>({
  view,
  empty,
  children,
}: {
  view: Watched<T, Meta>;
  empty: string;
  children: Draw<T, Meta>;
}) {
  const { rows, status, isPreviousData } = view;
  const shown = status === 'loading' ? Array<undefined>(SIZE).fill(undefined) : rows;
  return (
    <>
      <Notice view={view} empty={empty} />
      <ol className="rows" aria-busy={status === 'loading' || status === 'filling' || isPreviousData}>
        {shown.map((row, index) => line(row, index, children))}
      </ol>
    </>
  );
}
