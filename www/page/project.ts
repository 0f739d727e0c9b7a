// The board's data: each project is kept whole, and moves go through the outbox.

import { createOutbox } from 'pagefill/outbox';
import type { Search, Status } from '../feature.js';
import { cache, features, meter } from './data.js';

const PROJECT = '/api/pages?area={area}&offset={offset}&limit={limit}';
const PAGE = { path: 'items', total: 'total', maxLimit: 500 };

const project = features.list<{ area: string }>('project', {
  pages: { url: PROJECT, ...PAGE },
  since: { url: `${PROJECT}&newer={since}`, ...PAGE },
  rule: ({ area }) => ({ where: { area }, orderBy: [{ name: 'asc' }, { id: 'asc' }], text: 'nocase' }),
});

/** The backend has no filter on descriptions. It needs none: the kept project answers. */
export const cards = features.list<Search>('cards', {
  within: { list: project, params: ({ area }) => ({ area }) },
  rule: ({ sort, q, status, deprecated }) => ({
    where: { status, deprecated, ...(q && { or: [{ name: { contains: q } }, { description: { contains: q } }] }) },
    orderBy: [{ [sort]: sort === 'name' ? 'asc' : 'desc' }, { id: 'asc' }],
  }),
});

export interface Move {
  id: number;
  /** For the list of moves that wait. */
  name: string;
  status: Status;
}

// A move that arrives twice does no harm, so it needs no idempotency key.
export const outbox = createOutbox(cache, {
  move: ({ id, status }: Move, { signal }) =>
    features.update(
      id,
      () => meter.fetch(new Request(`/api/features/${id}`, { method: 'PATCH', body: JSON.stringify({ status }) })),
      { optimistic: (card) => ({ ...card, status }), useResult: true, whenOffline: 'wait', signal },
    ),
});

/** A failure stays in the outbox, whose calls the board lists. */
export const move = (call: Move): void => void outbox.run('move', call).catch(() => {});
