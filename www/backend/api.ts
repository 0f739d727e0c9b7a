// The demo's HTTP API. `docs/getting-started.md` lists its routes.

import type { IncomingMessage, RequestListener, ServerResponse } from 'node:http';

import { setTimeout } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { type Feature, STATUSES } from '../feature.js';
import { Chat } from './chat.js';
import { DATA_VERSION } from './features.js';
import { bodyOf, count, MAX_ROWS, pageOf, refuse } from './http.js';
import { search } from './search.js';
import { type LogEntry, Store } from './store.js';

const MAX_LATENCY = 5000;
const MAX_NOTE = 200;
const CORS = {
  'access-control-allow-origin': '*',
  'access-control-allow-headers': '*',
  'access-control-allow-methods': '*',
  'access-control-max-age': '600',
};

/** The features that `query` asks for, and how many there are in all. */
function select(store: Store, query: URLSearchParams): { rows: Feature[]; total: number } {
  let all = store.sorted(query.get('sort') ?? 'name') ?? refuse(400, 'sort must be name, released, votes or votedAt');
  const [text, since, until] = [query.get('q')?.toLowerCase(), query.get('since'), query.get('until')];
  const before = count(query, 'before', Number.MAX_SAFE_INTEGER);
  if (text) all = all.filter(({ name }) => name.toLowerCase().includes(text));
  for (const field of ['area', 'status', 'deprecated'] as const)
    if (query.get(field)) all = all.filter((feature) => `${feature[field]}` === query.get(field));
  const newer = count(query, 'newer', 0);
  if (newer) all = all.filter(({ version }) => version > newer);
  if (query.has('before')) all = all.filter(({ votedAt }) => votedAt < before);
  if (since && until)
    all = all.filter(({ released }) => released && released >= since.slice(0, 10) && released < until.slice(0, 10));
  return { rows: pageOf(all, query), total: all.length };
}

async function answer(
  store: Store,
  chat: Chat,
  request: IncomingMessage,
  { pathname, searchParams: query }: URL,
): Promise<unknown> {
  const [, id = ''] = /(\d+)/.exec(pathname) ?? [];
  const feature = () => store.features[+id] ?? refuse(404, `there is no feature ${id}`);
  const route = `${request.method} ${pathname.replace(/\d+/, ':id')}`;
  if (request.headers['x-fail'] && request.method !== 'GET') refuse(500, 'it was asked to fail');
  switch (route) {
    case 'GET /api/search':
      return search(store, query);
    case 'GET /api/ids': {
      const { rows, total } = select(store, query);
      const score = query.get('score') as keyof Feature | null;
      return {
        ids: rows.map((row) => ({ id: row.id, version: row.version, ...(score && { [score]: row[score] }) })),
        total,
      };
    }
    case 'GET /api/pages': {
      const { rows, total } = select(store, query);
      return { items: rows, total };
    }
    case 'GET /api/features':
      return (query.get('ids')?.match(/[^,]+/g) ?? []).flatMap((id) => (/^\d+$/.test(id) && store.features[+id]) || []);
    case 'POST /api/features/:id/vote':
      return store.vote(feature());
    case 'PATCH /api/features/:id': {
      const { note, status: given } = await bodyOf(request);
      const status = STATUSES.find((status) => status === given);
      if (status) return store.edit(feature(), { status });
      const isValid = typeof note === 'string' && note.length <= MAX_NOTE;
      return isValid
        ? store.edit(feature(), { note })
        : refuse(400, `give a status, or a note of at most ${MAX_NOTE} characters`);
    }
    case 'POST /api/simulate':
      return Array.from({ length: Math.min(count(query, 'votes', 1), MAX_ROWS) }, () => store.simulateVotes().id);
    case 'GET /api/about':
      return { features: store.features.length, data: DATA_VERSION };
    default:
      return chat.answer(route, id, query, request);
  }
}

/** Replays the log from the client's last event, or sends a reset, and then follows it. */
function stream(store: Store, request: IncomingMessage, response: ServerResponse, only: string | null): void {
  const send = ({ id, changes }: LogEntry) =>
    changes.every(({ collection = only }) => !only || collection === only) &&
    response.write(`id: ${id}\ndata: ${JSON.stringify(changes)}\n\n`);
  const lastId = request.headers['last-event-id'];
  const index = store.log.findIndex(({ id }) => id === lastId);
  response.writeHead(200, { ...CORS, 'content-type': 'text/event-stream' }).flushHeaders();
  if (index >= 0) store.log.slice(index + 1).forEach(send);
  else send({ id: store.log.at(-1)!.id, changes: lastId ? [{ op: 'reset' }] : [] });
  store.on('change', send);
  response.on('close', () => store.off('change', send));
}

/** The API over a new store, in which others vote every `voteInterval` milliseconds, or never. */
export function createApi(voteInterval: number): RequestListener {
  const store = new Store().setMaxListeners(0);
  const chat = new Chat(store);
  if (voteInterval)
    setInterval(() => chat.post(`A simulated vote for ${store.simulateVotes().name}.`), voteInterval).unref();
  const handle = async (request: IncomingMessage, response: ServerResponse) => {
    const url = new URL(request.url ?? '', 'http://host');
    if (request.method === 'OPTIONS') return response.writeHead(204, CORS).end();
    if (url.pathname === '/api/changes') return stream(store, request, response, url.searchParams.get('of'));
    await setTimeout(Math.min(Number(request.headers['x-latency']) || 0, MAX_LATENCY));
    const [status, body] = await answer(store, chat, request, url).then(
      (body) => [200, body] as const,
      ({ status = 500, message }: Error & { status?: number }) => [status, { error: message }] as const,
    );
    const zips = /gzip/.test(String(request.headers['accept-encoding']));
    const bytes = zips ? gzipSync(JSON.stringify(body)) : Buffer.from(JSON.stringify(body));
    const headers = {
      'content-type': 'application/json',
      'content-length': bytes.length,
      ...(zips && { 'content-encoding': 'gzip' }),
    };
    return response.writeHead(status, { ...CORS, ...headers }).end(bytes);
  };
  return (request, response) => void handle(request, response);
}
