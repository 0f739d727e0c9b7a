// Rows. Each is as tall pending as ready, so nothing moves as a page fills in.

import type { Row, Snapshot } from 'pagefill';
import { memo, useState } from 'react';
import type { Feature } from '../feature.js';
import { vote } from './data.js';

/** As `--row` in style.css. */
export const ROW_HEIGHT = 52;

const BROWSERS = { chrome: 'Chrome', firefox: 'Firefox', safari: 'Safari' };

function summary({ support, released, description, note }: Feature): string {
  const shipped = Object.entries(BROWSERS).flatMap(([key, name]) => {
    const [statement] = [support[key]].flat() as ({ version_added?: string | false } | undefined)[];
    return statement?.version_added ? `${name} ${statement.version_added}` : [];
  });
  return [note, released ?? 'not shipped', ...shipped, description].filter(Boolean).join(' · ');
}

function VoteButton({ id, name, votes }: Feature) {
  const [hasFailed, setFailed] = useState(false);
  const send = () =>
    void vote(id).then(
      () => setFailed(false),
      () => setFailed(true),
    );
  return (
    <button className="vote" onClick={send} aria-label={`Vote for ${name}, which has ${votes} votes`}>
      {hasFailed ? 'failed' : '▲'} <span>{votes}</span>
    </button>
  );
}

/** With no `row`, its ID is not known yet. */
export const FeatureRow = memo(function FeatureRow({ row }: { row: Row<Feature> | undefined }) {
  if (row?.state === 'error') return <li className="row failed">Not stored here, and the backend did not answer.</li>;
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

/** The rows of a view or, until it has IDs, `size` empty ones. */
export function Rows({ snapshot: { rows, status, error }, size }: { snapshot: Snapshot<Feature>; size: number }) {
  const shown = status === 'loading' ? Array<undefined>(size).fill(undefined) : rows;
  return (
    <ol
      className="rows"
      aria-busy={status === 'loading' || status === 'filling'}
      style={{ minHeight: size * ROW_HEIGHT }}
    >
      {shown.map((row, index) => (
        <FeatureRow key={row?.id ?? `slot ${index}`} row={row} />
      ))}
      {!shown.length && <li className="row failed">{error?.message ?? 'Nothing matches.'}</li>}
    </ol>
  );
}
