// An admin table over the chat's messages: inline edits, a bulk delete with undo, and an export.

import type { ReadyRow } from 'pagefill';
import { usePage, useWrite } from 'pagefill/react';
import { useRef, useState } from 'react';
import type { Message } from '../message.js';
import { usePageNumber } from './address.js';
import { Pager } from './controls.js';
import { exportCsv } from './csv.js';
import { edit, remove, restore, table } from './messages.js';
import { reasonOf } from './network.js';
import { Notice } from './rows.js';

function TextCell({ row }: { row: ReadyRow<Message> }) {
  const [draft, setDraft] = useState<string>();
  const { run, error, reset } = useWrite((text: string) => edit(row.id, text));

  async function save(): Promise<void> {
    if (draft === undefined) return;
    setDraft(undefined);
    // What the backend has refused goes back into the field, to be mended.
    if ((await run(draft)).error) setDraft((newer) => newer ?? draft);
  }

  return (
    <>
      <input
        name="text"
        aria-label={`Text of message ${row.id}`}
        aria-invalid={!!error}
        value={draft ?? row.item.text}
        onChange={({ target }) => setDraft(target.value)}
        onBlur={() => error || void save()}
        onKeyDown={({ key }) => (key === 'Enter' ? void save() : key === 'Escape' && (setDraft(undefined), reset()))}
      />
      <small className={error ? 'failed' : ''} role="status">
        {error ? reasonOf(error) : row.saving ? 'Saving…' : row.item.pinned && 'Pinned'}
      </small>
    </>
  );
}

function Export({ total }: { total: number | undefined }) {
  const [count, setCount] = useState(0);
  const controller = useRef<AbortController>(undefined);
  const { run, isPending, error } = useWrite(
    () => (setCount(0), exportCsv((controller.current = new AbortController()).signal, setCount)),
  );
  return (
    <>
      <button name="export" onClick={() => (isPending ? controller.current?.abort() : void run())}>
        {isPending ? 'Cancel' : 'Export CSV'}
      </button>
      <progress aria-label="Export" max={total} value={error ? 0 : count} />
      {!!error && <small role="status">{controller.current?.signal.aborted ? 'Cancelled.' : reasonOf(error)}</small>}
    </>
  );
}

export function Admin() {
  const [{ page }, go] = usePageNumber();
  const view = usePage(table, {}, { page, size: 12, keepPreviousData: 'complete' });
  const [selected, setSelected] = useState<string[]>([]);
  const removal = useWrite(async (ids: string[]) => {
    const { deleted } = await remove(ids);
    setSelected([]);
    return { deleted, kept: ids.length - deleted.length };
  });
  const undo = useWrite((ids: number[]) => restore(ids).then(removal.reset));
  const [done, error] = [removal.data, removal.error ?? undo.error];
  const toggle = (id: string) =>
    setSelected(selected.includes(id) ? selected.filter((other) => other !== id) : [...selected, id]);

  return (
    <>
      <div className="bar">
        <Pager page={page} hasNext={view.hasNextPage} onChange={(page) => go({ page })} />
        <small className="total">{view.total?.toLocaleString('en')} messages</small>
        <button
          name="delete"
          aria-disabled={!selected.length}
          onClick={() => selected.length && (undo.reset(), void removal.run(selected))}
        >
          Delete {selected.length}
        </button>
        <Export total={view.total} />
        <small className="outcome" role="status">
          {error
            ? reasonOf(error)
            : done && `Deleted ${done.deleted.length}.${done.kept ? ` Kept ${done.kept} pinned.` : ''}`}
        </small>
        {!!done?.deleted.length && (
          <button name="undo" onClick={() => void undo.run(done.deleted)}>
            Undo
          </button>
        )}
      </div>
      <Notice view={view} empty="The list ends before this page." />
      <ol className="rows admin" aria-busy={view.status !== 'complete'}>
        {view.rows.map((row) =>
          row.state === 'ready' ? (
            <li key={row.key} className="row" data-id={row.id}>
              <input
                type="checkbox"
                aria-label={`Select message ${row.id}`}
                checked={selected.includes(row.id)}
                onChange={() => toggle(row.id)}
              />
              <TextCell row={row} />
            </li>
          ) : (
            <li key={row.key} className={row.state === 'error' ? 'row failed' : 'row skeleton'}>
              {row.state === 'error' && 'This row could not be loaded.'}
            </li>
          ),
        )}
      </ol>
    </>
  );
}
