// Rows. Each is as tall pending as ready, so nothing moves as a page fills in.

import type { Row, Snapshot } from 'pagefill';
import { memo, useEffect, useState } from 'react';
import type { Feature } from '../feature.js';
import { Message } from './controls.js';
import { vote } from './data.js';
import { reasonOf } from './network.js';

/** As `--row` in style.css. */
export const ROW_HEIGHT = 52;

const MESSAGE_TIME = 4000;

const BROWSERS = { chrome: 'Chrome', firefox: 'Firefox', safari: 'Safari' };

function summary({ support, released, description, note }: Feature): string {
  const shipped = Object.entries(BROWSERS).flatMap(([key, name]) => {
    const [statement] = [support[key]].flat() as ({ version_added?: string | false } | undefined)[];
    return statement?.version_added ? `${name} ${statement.version_added}` : [];
  });
  return [note, released ?? 'not shipped', ...shipped, description].filter(Boolean).join(' · ');
}

function VoteButton({ id, name, votes }: Feature) {
  const [failure, setFailure] = useState<{ reason: string }>();
  useEffect(() => {
    const timer = failure && setTimeout(setFailure, MESSAGE_TIME, undefined);
    return () => clearTimeout(timer);
  }, [failure]);
  const send = () => (setFailure(undefined), void vote(id).catch((error) => setFailure({ reason: reasonOf(error) })));
  return (
    <>
      <small className="failed" role="status">
        {failure && `Not counted. ${failure.reason}`}
      </small>
      <button className="vote" onClick={send} aria-label={`Vote for ${name}, which has ${votes} votes`}>
        ▲ <span>{votes}</span>
      </button>
    </>
  );
}

/** With no `row`, its ID is not known yet. */
export const FeatureRow = memo(function FeatureRow({ row }: { row: Row<Feature> | undefined }) {
  if (row?.state === 'error') return <li className="row failed">This row could not be loaded.</li>;
  if (row?.state !== 'ready') return <li className="row skeleton" aria-label="Loading" />;
  return (
    <li className="row" data-id={row.id}>
      <div>
        <b>{row.item.name}</b>
        <small>{summary(row.item)}</small>
      </div>
      <span className={`source ${row.source}`}>{row.source}</span>
      <VoteButton {...row.item} />
    </li>
  );
});

type Watched<T = unknown> = Snapshot<T> & { refresh: () => unknown; settled: () => unknown };

/** Says why a view has no rows, or old ones. It keeps its height, so that nothing moves. */
export function Notice({
  view: { status, error, isFetching, rows, refresh, settled },
  empty,
}: {
  view: Watched;
  empty: string;
}) {
  // After `clear()`, in any tab, a view stays empty until somebody asks for it again.
  const isIdle = status === 'loading' && !isFetching;
  useEffect(() => void (isIdle && settled()), [isIdle, settled]);

  const hasItems = rows.some(({ state }) => state === 'ready');
  const trouble =
    error && `${reasonOf(error)} ${hasItems ? 'These rows may be out of date.' : 'These rows are not stored here.'}`;
  return <Message text={trouble ?? (status === 'complete' && !rows.length ? empty : '')} onRetry={error && refresh} />;
}

/** The rows of a view or, until it has IDs, `size` empty ones. */
export function Rows({ view, size, empty }: { view: Watched<Feature>; size: number; empty: string }) {
  const { rows, status } = view;
  const shown = status === 'loading' ? Array<undefined>(size).fill(undefined) : rows;
  return (
    <>
      <Notice view={view} empty={empty} />
      <ol
        className="rows"
        aria-busy={status === 'loading' || status === 'filling'}
        style={{ minHeight: size * ROW_HEIGHT }}
      >
        {shown.map((row, index) => (
          <FeatureRow key={row?.id ?? `slot ${index}`} row={row} />
        ))}
      </ol>
    </>
  );
}
