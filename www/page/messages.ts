// All that the demo tells pagefill about its messages.

import type { Message } from '../message.js';
import { cache, meter } from './data.js';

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

/** The same `clientId` again is a retry. */
export const send = (text: string, clientId = `${Date.now()}-${Math.random()}`) =>
  messages.insert(() => call<Message>('POST', '', { text, clientId }), {
    optimistic: { text, clientId },
    into: [{ list: history }],
    matchBy: 'clientId',
    keepOnError: true,
    useResult: true,
  });

export const edit = (id: string, text: string) =>
  messages.update(id, () => call<Message>('PATCH', `/${id}`, { text }), {
    optimistic: (message) => ({ ...message, text }),
    serial: true,
    useResult: true,
    lists: [],
  });

export const remove = (ids: string[]) =>
  messages.remove(ids, () => call<{ deleted: number[] }>('POST', '/delete', { ids }), {
    optimistic: true,
    removed: ({ deleted }) => deleted,
  });

export const restore = (ids: number[]) =>
  messages.insert(() => call<Message[]>('POST', '/restore', { ids }), { useResult: true });
