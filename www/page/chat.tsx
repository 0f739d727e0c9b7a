// A chat: a newest-first feed, drawn from the bottom up.

import type { Row } from 'pagefill';
import { useFeed, useItem } from 'pagefill/react';
import { type KeyboardEvent, useEffect, useState } from 'react';
import type { Message } from '../message.js';
import { useLink } from './address.js';
import { Message as Note } from './controls.js';
import { setDraft, useDraft } from './drafts.js';
import { history, messages, send, setUnsent, showUnsent, unsentBeside } from './messages.js';
import { failureOf } from './network.js';
import { Notice } from './rows.js';
import { useSteadyScroller } from './steady.js';

/** This near to an edge, in pixels, the next page is loaded. */
const EDGE = 200;
const [SIZE, MAX_ROWS] = [30, 120];

/** The list is one Tab stop. The arrow keys go through its links and buttons. */
function onKeyDown(event: KeyboardEvent<HTMLElement>): void {
  const [step, list] = [{ ArrowUp: -1, ArrowDown: 1 }[event.key], event.currentTarget];
  const stops = [...list.querySelectorAll<HTMLElement>('a, button')];
  const at = stops.indexOf(event.target as HTMLElement);
  if (!step) return;
  event.preventDefault();
  (at < 0 ? stops.find(({ offsetTop }) => offsetTop >= list.scrollTop) : stops[at + step])?.focus();
}

function Line({ row, isLinked, onEdit }: { row: Row<Message>; isLinked: boolean; onEdit: (text: string) => void }) {
  const sent = row.state === 'ready' && !row.saving && !row.saveError && row.item.clientId;
  useEffect(() => void (sent && setUnsent(sent)), [sent]);
  if (row.state !== 'ready')
    return (
      <li className={row.state === 'error' ? 'failed' : 'skeleton'} aria-current={isLinked || undefined}>
        {row.state === 'error' && 'Not loaded.'}
      </li>
    );
  const { text, clientId } = row.item;
  const discard = () => (messages.discard(row.key), setUnsent(clientId!));
  const actions = { 'Try again': () => send(text, clientId), Edit: () => (discard(), onEdit(text)), Discard: discard };
  return (
    <li data-id={row.id} aria-current={isLinked || undefined}>
      <span>{text}</span>
      {row.saveError ? (
        <small className="failed" role="alert">
          {failureOf(row.saveError, 'sent')}
          {Object.entries(actions).map(([label, act]) => (
            <button key={label} name={label} tabIndex={-1} onClick={act}>
              {label}
            </button>
          ))}
        </small>
      ) : row.saving ? (
        <small>Sending…</small>
      ) : (
        <a href={`#chat?at=${row.id}`} tabIndex={-1} aria-label={`Link to message ${row.id}`}>
          #{row.id}
        </a>
      )}
    </li>
  );
}

function Room({ at, goTo }: { at: string | undefined; goTo: (at?: string) => void }) {
  const draft = useDraft('chat') ?? '';
  const write = (text: string) => setDraft('chat', text);
  const isGone = useItem(messages, at).state === 'missing';
  const [isAtBottom, setAtBottom] = useState(!at);
  const feed = useFeed(
    history,
    {},
    { size: SIZE, around: at, maxRows: MAX_ROWS, newRows: isAtBottom ? 'show' : 'hold' },
  );
  const { ref, remember } = useSteadyScroller(isAtBottom && !feed.hasPreviousPage);
  const lost = feed.status === 'complete' && !feed.hasPreviousPage ? unsentBeside(feed.items).join() : '';
  useEffect(() => void (lost && showUnsent(lost.split(','), 'The cache was cleared.')), [lost]);
  const showNewest = () => (at ? goTo() : (feed.showNew(), setAtBottom(true)));

  function onScroll(): void {
    const { scrollTop, scrollHeight, clientHeight } = ref.current!;
    const below = scrollHeight - scrollTop - clientHeight;
    remember();
    const touchesEnd = below < 2 && !feed.hasPreviousPage;
    setAtBottom(touchesEnd && !feed.newCount);
    // The messages that wait come in below the reader. So many that they would push those out come a page at a time.
    if (touchesEnd && feed.newCount > MAX_ROWS - SIZE) goTo(feed.rows[0]?.id);
    else if (touchesEnd && feed.newCount) feed.showNew();
    if (scrollTop < EDGE && feed.hasNextPage && !feed.isFetchingNextPage) void feed.fetchNextPage();
    if (below < EDGE && feed.hasPreviousPage && !feed.isFetchingPreviousPage) void feed.fetchPreviousPage();
  }

  return (
    <>
      {isGone && <Note text={`Message ${at} has been deleted, or never existed. These are the nearest.`} />}
      <Notice view={feed} empty="Nobody has written yet." />
      <ol
        className="chat"
        ref={ref}
        onScroll={onScroll}
        onKeyDown={onKeyDown}
        tabIndex={0}
        aria-label="Messages"
        aria-busy={feed.isFetching}
      >
        {feed.rows.toReversed().map((row) => (
          <Line key={row.key} row={row} isLinked={row.id === at} onEdit={(text) => write(`${text} ${draft}`.trim())} />
        ))}
      </ol>
      <form className="bar" onSubmit={(event) => (event.preventDefault(), send(draft), write(''), showNewest())}>
        <input
          value={draft}
          onChange={({ target }) => write(target.value)}
          name="text"
          aria-label="Message"
          placeholder="Write a message"
          autoComplete="off"
          required
        />
        <button>Send</button>
        <button type="button" name="newest" aria-disabled={isAtBottom} onClick={showNewest}>
          {feed.newCount ? `${feed.newCount} new` : 'Newest'}
        </button>
      </form>
    </>
  );
}

export function Chat() {
  const [{ at }, go] = useLink();
  return <Room key={at} at={at} goTo={(at) => go({ at })} />;
}
