// All that the demo tells pagefill about its messages.

import type { Message } from '../message.js';
import { cache, meter } from './data.js';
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

const reloaded = Object.assign(new Error('The page was reloaded.'), { code: 'reload', hasLeft: true });
for (const [clientId, text] of Object.entries(outbox)) send(text!, clientId, () => Promise.reject(reloaded));

export async function edit(id: string, text: string): Promise<void> {
  notify(`edit ${id}`);
  const optimistic = (message: Message) => ({ ...message, text });
  await messages
    .update(id, () => call('PATCH', `/${id}`, { text }), { optimistic, serial: true, useResult: true, lists: [] })
    .catch((error: Error) => {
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

export function remove(ids: string[]): void {
  const key = `delete ${ids.join()}`;
  const write = () => call<{ deleted: number[]; pinned: number[] }>('POST', '/delete', { ids });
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
