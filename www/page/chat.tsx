// A chat: a newest-first feed, drawn from the bottom up.

import type { Row } from 'pagefill';
import { useFeed } from 'pagefill/react';
import { useState } from 'react';
import type { Message } from '../message.js';
import { useLink } from './address.js';
import { history, messages, send } from './messages.js';
import { reasonOf } from './network.js';
import { Notice } from './rows.js';
import { useSteadyScroller } from './steady.js';

/** This near to an edge, in pixels, the next page is loaded. */
const EDGE = 200;

/** A failure shows on the message's own row. */
const post = (text: string, clientId?: string) => void send(text, clientId).catch(() => {});

function Line({ row, isLinked }: { row: Row<Message>; isLinked: boolean }) {
  if (row.state !== 'ready')
    return (
      <li className={row.state === 'error' ? 'failed' : 'skeleton'} aria-current={isLinked || undefined}>
        {row.state === 'error' && 'Not loaded.'}
      </li>
    );
  const { text, clientId } = row.item;
  return (
    <li data-id={row.id} aria-current={isLinked || undefined}>
      <span>{text}</span>
      {row.saveError ? (
        <small className="failed" role="alert">
          Not sent. {reasonOf(row.saveError)}{' '}
          <button name="resend" onClick={() => post(text, clientId)}>
            Try again
          </button>{' '}
          <button name="discard" onClick={() => messages.discard(row.key)}>
            Discard
          </button>
        </small>
      ) : row.saving ? (
        <small>Sending…</small>
      ) : (
        <a href={`#chat?at=${row.id}`} aria-label={`Link to message ${row.id}`}>
          #{row.id}
        </a>
      )}
    </li>
  );
}

function Room({ at }: { at: string | undefined }) {
  const [isAtBottom, setAtBottom] = useState(!at);
  const feed = useFeed(history, {}, { size: 30, around: at, maxRows: 120, newRows: isAtBottom ? 'show' : 'hold' });
  const { ref, remember } = useSteadyScroller(isAtBottom && !feed.hasPreviousPage);
  const showNewest = () => (feed.showNew(), setAtBottom(true));

  function onScroll(): void {
    const { scrollTop, scrollHeight, clientHeight } = ref.current!;
    const below = scrollHeight - scrollTop - clientHeight;
    remember();
    setAtBottom(below < 2 && !feed.hasPreviousPage);
    if (scrollTop < EDGE && feed.hasNextPage && !feed.isFetchingNextPage) void feed.fetchNextPage();
    if (below < EDGE && feed.hasPreviousPage && !feed.isFetchingPreviousPage) void feed.fetchPreviousPage();
  }

  return (
    <>
      <Notice view={feed} empty="Nobody has written yet." />
      <ol className="chat" ref={ref} onScroll={onScroll} tabIndex={0} aria-label="Messages" aria-busy={feed.isFetching}>
        {feed.rows.toReversed().map((row) => (
          <Line key={row.key} row={row} isLinked={row.id === at} />
        ))}
      </ol>
      <form className="bar" action={(form) => (showNewest(), post(form.get('text') as string))}>
        <input name="text" aria-label="Message" placeholder="Write a message" autoComplete="off" required />
        <button>Send</button>
        <button type="button" name="newest" aria-disabled={isAtBottom} onClick={showNewest}>
          {feed.newCount ? `${feed.newCount} new` : 'Newest'}
        </button>
      </form>
    </>
  );
}

export function Chat() {
  const [{ at }] = useLink();
  return <Room key={at} at={at} />;
}
