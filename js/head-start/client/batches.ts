// Asks for items, in the batches that the engine would send.

import type { Definition, EarlyRequest } from '../../base/spec.js';
import type { Callable } from '../../base/transport.js';
import type { Id } from '../../types/index.js';
import { type Described, type fill, type Http, uses } from '../request.js';
import { need, needUnderstood } from '../understood.js';
import { gathering } from './gathering.js';

const MAX_BATCH = 100;
/** The most requests for items that it has one view send. */
const MAX_BATCHES = 6;

/** What the entry has for making requests. */
export interface Sender {
  readonly fill: typeof fill;
  prepare(what: Http | Callable, argument: object): { send(): EarlyRequest };
}

/** The request for a batch of items. */
function fillItems({ fill }: Sender, source: Described, ids: Id[]): Http {
  const { each = '{id}', join = ',', maxUrlLength = 2000 } = source;
  needUnderstood(source);
  // No backend splits such IDs, and no place needs them escaped.
  need(ids.every((id) => /^\w[\w-]*$/.test(`${id}`)) && /^[^{}]*(\{id\}[^{}]*)+$/.test(each) && !/[\w-]/.test(join));
  const spelt = ids.map((id) => each.replaceAll('{id}', `${id}`)).join(join);
  const http = fill(source, { count: ids.length, ...(uses(source, 'ids') ? { ids } : { id: ids[0] }) }, spelt);
  need(encodeURI(http.url).length <= maxUrlLength && (uses(source, 'ids') || uses(source, 'id')));
  return http;
}

/** Gives the request for each ID. */
function send(sender: Sender, { collection, engineOptions }: Definition, all: Id[]): EarlyRequest[] {
  const source = engineOptions.items as Described | Callable;
  const http: Described = typeof source === 'function' ? {} : source;
  const isSingle = http === source && !uses(http, 'ids');
  const size = isSingle ? 1 : (http.maxBatch ?? MAX_BATCH);
  need(all.length <= size * (http.concurrency ?? (isSingle ? MAX_BATCH : MAX_BATCHES)));
  const batches = all.flatMap((_, index) => (index % size ? [] : [all.slice(index, index + size)]));
  // If one of them cannot be made, none is sent.
  const prepared = batches.map((ids) =>
    sender.prepare(http === source ? fillItems(sender, http, ids) : (source as Callable), [...ids]),
  );
  return batches.flatMap((ids, index) => {
    const request = Object.assign(prepared[index]!.send(), { batch: { collection, ids } });
    return ids.map(() => request);
  });
}

/** A function that asks for an item of `collection` once, together with all that are wanted in the same tick. */
export function batcherOf(sender: Sender, collection: Definition): (id: Id) => Promise<EarlyRequest> {
  const asked = new Map<string, Promise<EarlyRequest>>();
  const join = gathering(undefined, (ids: Id[]) => send(sender, collection, ids));
  return (id) => asked.get(`${id}`) ?? asked.set(`${id}`, join(id)).get(`${id}`)!;
}
