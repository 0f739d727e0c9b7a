// A board over a kept list. It filters, sorts and moves cards with no wait, offline too.

import type { ReadyRow } from 'pagefill';
import { useCount, useFeed } from 'pagefill/react';
import { useSyncExternalStore } from 'react';
import { type Feature, type Search, type Status, STATUSES } from '../feature.js';
import { useBoard } from './address.js';
import { Choice, SearchField, SORT_LABELS } from './controls.js';
import { isOffline, reasonOf } from './network.js';
import { cards, move, type Move, outbox } from './project.js';
import { line, useReopened, wrapping } from './rows.js';

const PROJECTS = { mathml: 'MathML', http: 'HTTP', webassembly: 'WebAssembly' };
const SHOWN = { '': 'All', false: 'In use', true: 'Deprecated' };
const CARD = 'text/x-card';

function card({ item, saving, waiting }: ReadyRow<Feature>) {
  const { id, votes, status } = item;
  const name = item.name.replace(/^\w+\./, '');
  // The second click of a double click would hit the card that has taken this one's place.
  const button = (side: string, label: string, to: Status | undefined) => (
    <button
      name={side}
      aria-label={`Move ${name} ${side}`}
      aria-disabled={!to}
      onClick={({ detail }) => to && detail < 2 && move({ id, name, status: to })}
    >
      {label}
    </button>
  );
  return (
    <>
      <div draggable onDragStart={({ dataTransfer }) => dataTransfer.setData(CARD, JSON.stringify({ id, name }))}>
        <b>{wrapping(name)}</b>
        <small>
          {votes} votes{saving && (waiting && isOffline() ? ' · Waiting' : ' · Saving…')}
        </small>
      </div>
      {button('left', '←', STATUSES[STATUSES.indexOf(status) - 1])}
      {button('right', '→', STATUSES[STATUSES.indexOf(status) + 1])}
    </>
  );
}

function Column({ search, status }: { search: Search; status: Status }) {
  const feed = useFeed(cards, { ...search, status }, { size: 20 });
  useReopened(feed);
  return (
    <section
      data-status={status}
      onDragOver={(event) => event.dataTransfer.types.includes(CARD) && event.preventDefault()}
      onDrop={({ dataTransfer }) => move({ ...(JSON.parse(dataTransfer.getData(CARD)) as Move), status })}
    >
      <h2>
        {status} <small>{feed.total}</small>
      </h2>
      <ol className="rows" aria-busy={feed.status !== 'complete'}>
        {feed.rows.map((row, index) => line(row, index, card))}
      </ol>
      {feed.total === 0 && <small>No cards.</small>}
      {feed.hasNextPage && <button onClick={() => void feed.fetchNextPage()}>See more</button>}
    </section>
  );
}

/** One line for all columns: how far the project has loaded, or why it cannot be refreshed. */
function Summary({ search }: { search: Search }) {
  const count = useCount(cards, search);
  const { total, progress, error, refresh } = count;
  const trouble = !useReopened(count) && error && reasonOf(error);
  return (
    <p className="summary" role="status">
      {progress && !trouble && (
        <progress aria-label="Loading the project" value={progress.items} max={progress.total} />
      )}
      <b className="total">{total !== undefined && `${total} cards`}</b>
      {trouble ? (
        <>
          <span className="failed">{`${trouble} ${progress ? 'This project is not stored here.' : 'Cards may be out of date.'}`}</span>
          <button onClick={() => void refresh()}>Try again</button>
        </>
      ) : (
        <small>Drag a card, or use its arrows. Then switch to Offline, move some more, and reload.</small>
      )}
    </p>
  );
}

/** The moves that the backend has not taken yet. They outlast a reload. */
function Moves() {
  const calls = useSyncExternalStore(outbox.subscribe, outbox.getSnapshot);
  return (
    <div className="notices moves" role="status">
      {calls.map(({ key, args, state, error }) => (
        <p key={key} data-state={state}>
          <span>
            <b>{args.name}</b> to “{args.status}”:{' '}
            {state === 'failed' ? `Not saved. ${reasonOf(error)}` : 'Waiting to be saved.'}
          </span>
          {state === 'failed' && (
            <button name="again" onClick={() => void outbox.retry(key)}>
              Try again
            </button>
          )}
          <button name="discard" onClick={() => void outbox.discard(key)}>
            Discard
          </button>
        </p>
      ))}
    </div>
  );
}

export function Board() {
  const [place, go] = useBoard();
  const { area, sort, q, deprecated } = place;
  const search = { area, sort, q: q.trim(), deprecated: deprecated ? deprecated === 'true' : undefined };
  return (
    <>
      <div className="bar">
        <Choice label="Project" name="area" options={PROJECTS} place={place} go={go} />
        <Choice label="Show" name="deprecated" options={SHOWN} place={place} go={go} />
        <Choice label="Sort" name="sort" options={SORT_LABELS} place={place} go={go} />
        <SearchField placeholder="Name or description" place={place} go={go} />
      </div>
      <Summary search={search} />
      <div className="board">
        {STATUSES.map((status) => (
          <Column key={status} search={search} status={status} />
        ))}
      </div>
      <Moves />
    </>
  );
}
