// All that the demo tells pagefill about its messages.

import type { Message } from '../message.js';
import { cache, meter } from './data.js';
import { draftOf, setDraft } from './drafts.js';
import { failureOf } from './network.js';
import { notify } from './notices.js';

export const messages = cache.collection<Message>('messages', {
  items: { url: '/api/messages?ids={ids}' },
  versionField: 'version',
});

export const history = messages.list('history', {
  ids: {
    url: '/api/messages/ids?around={aroundId}&newer_than={firstId}&older_than={lastId}&limit={limit}',
    path: 'ids',
  },
});

export const table = messages.list('table', {
  ids: { url: '/api/messages/ids?offset={offset}&limit={limit}', path: 'ids', total: 'total' },
});

interface Deletion {
  deleted: number[];
  pinned: number[];
}

const call = <T>(method: string, path: string, body: object) =>
  meter.json<T>(`/api/messages${path}`, { method, body: JSON.stringify(body) });

/** The texts that are not known to be sent, by their `clientId`. A reload keeps them. */
const outbox = JSON.parse(sessionStorage.getItem('outbox') ?? '{}') as Record<string, string | undefined>;

export function setUnsent(clientId: string, text?: string): void {
  if (outbox[clientId] !== text)
    sessionStorage.setItem('outbox', JSON.stringify(Object.assign(outbox, { [clientId]: text })));
}

/** The same `clientId` again is a retry. A failure shows on the message's own row. */
export function send(
  text: string,
  clientId = `${Date.now()}-${Math.random()}`,
  write = () => call('POST', '', { text, clientId }),
) {
  setUnsent(clientId, text);
  const options = {
    optimistic: { text, clientId },
    into: [{ list: history }],
    matchBy: 'clientId',
    keepOnError: true,
    useResult: true,
  };
  messages.insert(write, options).then(
    () => setUnsent(clientId),
    () => {},
  );
}

/** The `clientId`s of the unsent messages that are not among the `shown` ones. */
export const unsentBeside = (shown: readonly Message[]): string[] =>
  Object.keys(outbox).filter((id) => outbox[id] && !shown.some(({ clientId }) => clientId === id));

/** Puts unsent messages back among the rows, after what has emptied the cache's memory. */
export function showUnsent(clientIds: string[], reason: string): void {
  const error = Object.assign(new Error(reason), { code: 'emptied', hasLeft: true });
  for (const clientId of clientIds) send(outbox[clientId]!, clientId, () => Promise.reject(error));
}

showUnsent(unsentBeside([]), 'The page was reloaded.');

/** What the backend refuses goes back into its field, to be mended, unless something newer is there. */
export async function edit(id: string, text: string): Promise<void> {
  notify(`edit ${id}`);
  if (draftOf(id) === text) setDraft(id);
  const optimistic = (message: Message) => ({ ...message, text });
  await messages
    .update(id, () => call('PATCH', `/${id}`, { text }), { optimistic, serial: true, useResult: true, lists: [] })
    .catch((error: Error) => {
      setDraft(id, draftOf(id) ?? text);
      notify(`edit ${id}`, `Your edit of message ${id}, “${text}”: ${failureOf(error, 'saved')}`, {
        'Try again': () => edit(id, text).catch(() => {}),
      });
      throw error;
    });
}

function restore(key: string, ids: number[]): void {
  messages
    .insert(() => call('POST', '/restore', { ids }), { useResult: true })
    .catch((error) => notify(key, failureOf(error, 'undone'), { Undo: () => restore(key, ids) }));
}

/** The reply to a delete has been lost, so the messages that are left tell what it has done. */
async function outcomeOf(ids: string[], error: unknown): Promise<Deletion> {
  if (!(error as { hasLeft?: boolean }).hasLeft) throw error;
  const left = await meter.json<Message[]>(`/api/messages?ids=${ids.join()}`).catch(() => undefined);
  if (!left?.every(({ pinned }) => pinned)) throw error;
  const pinned = left.map(({ id }) => id);
  return { deleted: ids.map(Number).filter((id) => !pinned.includes(id)), pinned };
}

export function remove(ids: string[]): void {
  const key = `delete ${ids.join()}`;
  const write = () => call<Deletion>('POST', '/delete', { ids }).catch((error: unknown) => outcomeOf(ids, error));
  messages
    .remove(ids, write, { optimistic: true, removed: ({ pinned }) => ids.filter((id) => !pinned.includes(+id)) })
    .then(
      ({ deleted, pinned }) => {
        const gone = ids.length - deleted.length - pinned.length;
        const text = `Deleted ${deleted.length}.${pinned.length ? ` Kept ${pinned.length} pinned.` : ''}${gone ? ` Someone else had deleted ${gone}.` : ''}`;
        notify(key, text, deleted.length ? { Undo: () => restore(key, deleted) } : {});
      },
      (error) => notify(key, failureOf(error, 'deleted'), { 'Try again': () => remove(ids) }),
    );
}
