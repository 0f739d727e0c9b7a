// The chat's messages, and their routes. It starts with one message for each of 3,000 features.

import type { IncomingMessage } from 'node:http';
import type { Message } from '../message.js';
import { bodyOf, count, limitOf, pageOf, refuse } from './http.js';
import type { Store } from './store.js';

const MAX_TEXT = 200;
const [collection, list] = ['messages', 'history'];

function checked(text: unknown): string {
  if (typeof text !== 'string' || !text.trim()) refuse(422, 'A message cannot be empty.');
  return text.length <= MAX_TEXT ? text : refuse(422, `A message has at most ${MAX_TEXT} characters.`);
}

export class Chat {
  /** Each one's ID is its index. */
  private readonly messages: Message[];
  private readonly deleted = new Set<Message>();

  constructor(private readonly store: Store) {
    const shipped = store.sorted('released')!.slice(0, 3000).toReversed();
    this.messages = shipped.map(({ name, released }, id) => ({
      id,
      version: 1,
      text: `${name} first shipped on ${released}.`,
      pinned: id % 10 === 7,
    }));
  }

  post(text: string, clientId?: string): Message {
    const known = clientId && this.messages.findLast((message) => message.clientId === clientId);
    if (known) return known;
    const item = { id: this.messages.length, version: 1, text, pinned: false, clientId };
    this.messages.push(item);
    this.store.publish([
      { op: 'put', collection, item },
      { op: 'list-add', collection, list, entry: item.id },
      { op: 'list-invalidate', collection, list: 'table' },
    ]);
    return item;
  }

  private find(ids: unknown): Message[] {
    if (!Array.isArray(ids)) refuse(400, 'ids must be an array');
    return ids.flatMap((id) => (/^\d+$/.test(String(id)) && this.messages[Number(id)]) || []);
  }

  /** Newest first. */
  private ids(query: URLSearchParams): { ids: number[]; total: number } {
    const all = this.messages.flatMap((message) => (this.deleted.has(message) ? [] : message.id)).reverse();
    const [limit, total] = [limitOf(query), all.length];
    const newerThan = (id: number) => all.filter((other) => other > id).length;
    const from = (start: number, end = start + limit) => ({ ids: all.slice(Math.max(start, 0), end), total });
    if (query.has('around')) return from(newerThan(count(query, 'around', 0)) - (limit >> 1));
    if (query.has('older_than')) return from(newerThan(count(query, 'older_than', 0) - 1));
    if (query.has('newer_than')) return from(newerThan(count(query, 'newer_than', 0)) - limit);
    return { ids: pageOf(all, query), total };
  }

  private setDeleted(messages: Message[], isDeleted: boolean): number[] {
    messages.forEach((message) => this.deleted[isDeleted ? 'add' : 'delete'](message));
    const op = isDeleted ? 'delete' : 'invalidate';
    this.store.publish([
      ...messages.map((message) => ({ op, collection, id: message.id, version: ++message.version }) as const),
      { op: 'list-invalidate', collection },
    ]);
    return messages.map(({ id }) => id);
  }

  /** Answers a `route` such as `PATCH /api/messages/:id`. */
  async answer(route: string, id: string, query: URLSearchParams, request: IncomingMessage): Promise<unknown> {
    const visible = (ids: unknown) => this.find(ids).filter((message) => !this.deleted.has(message));
    switch (route) {
      case 'GET /api/messages/ids':
        return this.ids(query);
      case 'GET /api/messages':
        return visible(query.get('ids')?.split(','));
      case 'POST /api/messages': {
        const { text, clientId } = await bodyOf(request);
        return this.post(checked(text), typeof clientId === 'string' ? clientId : undefined);
      }
      case 'PATCH /api/messages/:id': {
        const item = visible([id])[0] ?? refuse(404, `There is no message ${id}.`);
        Object.assign(item, { text: checked((await bodyOf(request)).text), version: item.version + 1 });
        this.store.publish([{ op: 'put', collection, item }]);
        return item;
      }
      case 'POST /api/messages/delete': {
        const all = visible((await bodyOf(request)).ids);
        const pinned = all.filter(({ pinned }) => pinned).map(({ id }) => id);
        return {
          deleted: this.setDeleted(
            all.filter(({ pinned }) => !pinned),
            true,
          ),
          pinned,
        };
      }
      case 'POST /api/messages/restore':
        return this.find(this.setDeleted(this.find((await bodyOf(request)).ids), false));
      default:
        return refuse(404, 'no such route');
    }
  }
}
