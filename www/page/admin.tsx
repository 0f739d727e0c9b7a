// An admin table over the chat's messages: inline edits, a bulk delete with undo, and an export.

import type { ReadyRow } from 'pagefill';
import { useItems, usePage, useWrite } from 'pagefill/react';
import { type KeyboardEvent, useEffect, useState } from 'react';
import type { Message } from '../message.js';
import { usePlace } from './address.js';
import { Pager } from './controls.js';
import { exportCsv } from './csv.js';
import { setDraft, useDraft } from './drafts.js';
import { edit, messages, remove, table } from './messages.js';
import { reasonOf } from './network.js';
import { runTask } from './notices.js';
import { Rows, SIZE } from './rows.js';

function TextCell({ row }: { row: ReadyRow<Message> }) {
  const draft = useDraft(row.id);
  const { run, error, reset } = useWrite((text: string) => edit(row.id, text));
  // A refused draft may be sent again by its notice's "Try again".
  useEffect(() => void (draft === undefined && error && reset()), [draft, error, reset]);
  const save = () => draft !== undefined && void run(draft);

  function onKeyDown(event: KeyboardEvent): void {
    if (event.key === 'Escape') setDraft(row.id);
    if (event.key !== 'Enter') return;
    event.preventDefault();
    save();
  }

  return (
    <>
      <textarea
        name="text"
        rows={1}
        aria-label={`Text of message ${row.id}`}
        aria-invalid={!!error}
        value={draft ?? row.item.text}
        onChange={({ target }) => (setDraft(row.id, target.value), reset())}
        onBlur={() => error || save()}
        onKeyDown={onKeyDown}
      />
      <small className={error ? 'failed' : ''}>
        {error ? reasonOf(error) : row.saving ? 'Saving…' : row.item.pinned && 'Pinned'}
      </small>
    </>
  );
}

export function Admin() {
  const [place, go] = usePlace();
  const live = usePage(table, {}, { page: place.page, size: SIZE });
  // While someone edits or selects, the table shows the IDs that it had when they began.
  const [hold, setHold] = useState<{ page: number; ids: string[]; ticked: string[] }>();
  const held = hold?.page === place.page ? hold : undefined;
  const still = useItems(messages, held?.ids ?? []);
  const ids = live.rows.map(({ id }) => id);
  const ticked = held?.ticked.filter((id) => still.rows.some((row) => row.id === id)) ?? [];
  const tick = (ticked: string[]) => setHold({ page: place.page, ids, ...held, ticked });
  const waiting = held && ids.some((id) => !held.ids.includes(id));

  return (
    <>
      <div className="bar">
        <Pager place={place} hasNext={live.hasNextPage} go={(next) => (setHold(undefined), go(next))} />
        <small className="total">{live.total !== undefined && `${live.total.toLocaleString('en')} messages`}</small>
        <button
          name="delete"
          aria-disabled={!ticked.length}
          onClick={() => ticked.length && (remove(ticked), setHold(undefined))}
        >
          Delete {ticked.length}
        </button>
        <button name="export" onClick={() => runTask('Export', exportCsv)}>
          Export CSV
        </button>
        <button name="new" aria-disabled={!waiting} onClick={() => waiting && setHold(undefined)}>
          Show new rows
        </button>
      </div>
      <div
        className="admin"
        onFocus={({ target }) => target.matches('input, textarea') && tick(ticked)}
        onBlur={({ currentTarget, relatedTarget }) =>
          ticked.length || !document.hasFocus() || currentTarget.contains(relatedTarget) || setHold(undefined)
        }
      >
        <Rows view={held ? still : live} empty="There are no messages.">
          {(row) => (
            <>
              <input
                type="checkbox"
                aria-label={`Select message ${row.id}`}
                checked={ticked.includes(row.id)}
                onChange={({ target }) =>
                  tick(target.checked ? [...ticked, row.id] : ticked.filter((id) => id !== row.id))
                }
              />
              <TextCell row={row} />
            </>
          )}
        </Rows>
      </div>
    </>
  );
}
