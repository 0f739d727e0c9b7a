// A board. Its list has a rule, so a card moves, and a filter or a sort shows, with no wait.

import { useFeed } from 'pagefill/react';
import { useEffect } from 'react';
import { type Feature, type Search, type Status, STATUSES } from '../feature.js';
import { useBoard } from './address.js';
import { Choice, SORT_LABELS } from './controls.js';
import { all, move } from './data.js';
import { Rows } from './rows.js';

const PROJECTS = { mathml: 'MathML', http: 'HTTP', webassembly: 'WebAssembly' };
const SHOWN = { '': 'All', false: 'In use', true: 'Deprecated' };

function Card({ id, name, votes, status }: Feature) {
  const button = (name: string, label: string, to: Status | undefined) => (
    <button name={name} aria-label={`Move ${name}`} aria-disabled={!to} onClick={() => to && move(id, to)}>
      {label}
    </button>
  );
  return (
    <>
      <div draggable onDragStart={({ dataTransfer }) => dataTransfer.setData('text/x-card', `${id}`)}>
        <b>{name.replace(/^\w+\./, '')}</b>
        <small>{votes} votes</small>
      </div>
      {button('left', '←', STATUSES[STATUSES.indexOf(status) - 1])}
      {button('right', '→', STATUSES[STATUSES.indexOf(status) + 1])}
    </>
  );
}

function Column({ search, status }: { search: Search; status: Status }) {
  const feed = useFeed(all, { ...search, status }, { size: 20, newRows: 'show' });
  return (
    <section
      data-status={status}
      onDragOver={(event) => event.dataTransfer.types.includes('text/x-card') && event.preventDefault()}
      onDrop={({ dataTransfer }) => move(+dataTransfer.getData('text/x-card'), status)}
    >
      <h2>
        {status} <small>{feed.total}</small>
      </h2>
      <Rows view={feed} empty="No cards.">
        {({ item }) => <Card {...item} />}
      </Rows>
      {feed.hasNextPage && <button onClick={() => void feed.fetchNextPage()}>See more</button>}
    </section>
  );
}

export function Board() {
  const [place, go] = useBoard();
  const { area, sort, deprecated } = place;
  // Held whole, the project answers every filter and sort. Watched, it stays whole while others vote.
  useEffect(() => all.window({ area, sort: 'name', q: '' }, { start: 0, count: 2000 }).subscribe(() => {}), [area]);
  const search = { area, sort, q: '', deprecated: deprecated ? deprecated === 'true' : undefined };
  return (
    <>
      <div className="bar">
        <Choice label="Project" name="area" options={PROJECTS} place={place} go={go} />
        <Choice label="Show" name="deprecated" options={SHOWN} place={place} go={go} />
        <Choice label="Sort" name="sort" options={SORT_LABELS} place={place} go={go} />
        <small>Drag a card, or use its arrows.</small>
      </div>
      <div className="board">
        {STATUSES.map((status) => (
          <Column key={status} search={search} status={status} />
        ))}
      </div>
    </>
  );
}
