// The page that browser tests run in, and the routes that need a real server.

import { readFileSync } from 'node:fs';
import { bundle, packed } from '../../scripts/packed.mjs';
import { serve } from '../../scripts/serve.mjs';

const CORS = {
  'access-control-allow-origin': '*',
  'access-control-allow-headers': '*, authorization',
  'access-control-max-age': 600,
};

/** Answers a message with how each entry's engine has fared. */
const SERVICE_WORKER = `
  import * as plain from '/index.js';
  import * as slim from '/slim.js';
  const fate = ({ createCache }, wasm) =>
    createCache({ name: 'worker', scope: 'public', wasm }).ready.then(() => 'runs', ({ message }) => message);
  onmessage = async ({ source }) => source.postMessage([await fate(plain), await fate(slim, '/pagefill.wasm')]);`;

const dist = (name) => readFileSync(`${packed().folder}/node_modules/pagefill/dist/${name}`);

/** For each fresh copy of the package: the status that its engine gets, and who waits for that. */
const copies = new Map();

/**
 * `/fresh/<name>/index.js` is a copy of the package that no page has loaded. Its `engine.js` is held
 * back until `serve?status=` says how to answer. `asked` answers once the engine has been asked for.
 * `index.js?held=` names the file that is held back, if that is another.
 */
async function serveFresh(pathname, query, response) {
  const [, , name, file] = pathname.split('/');
  if (!copies.has(name)) copies.set(name, { waiting: [], held: query.get('held') ?? 'engine.js' });
  const copy = copies.get(name);
  if (file === 'serve') copy.status = +query.get('status');
  if (file === copy.held) copy.isAsked = true;
  copy.waiting.splice(0).forEach((resume) => resume());
  while ((file === copy.held && !copy.status) || (file === 'asked' && !copy.isAsked))
    await new Promise((resume) => copy.waiting.push(resume));
  response.writeHead(file === copy.held ? copy.status : 200, {
    'content-type': 'text/javascript',
    'cache-control': 'no-store',
  });
  response.end(file.endsWith('.js') ? dist(file) : `${!!copy.isAsked}`);
}

/** `options` are esbuild's. */
export async function startSite(entry, options) {
  const counts = new Map();
  const streams = new Map();
  let endlessClosed;
  const routes = {
    /** A page of one ID: how often this URL has been asked for. Browsers may cache it for an hour. */
    '/cached': (response, count) =>
      response.writeHead(200, { 'cache-control': 'max-age=3600' }).end(JSON.stringify([count])),
    /** The request's authorization and cookie, as the ID of a page's one row. */
    '/whoami': (response, _, __, { authorization = 'nobody' }) =>
      response.writeHead(200, CORS).end(JSON.stringify({ ids: [authorization], next: null })),
    '/cached-anywhere': (response, count, query) =>
      response.writeHead(200, { ...CORS, 'cache-control': query.get('control') }).end(JSON.stringify([count])),
    '/unauthorized': (response) => response.writeHead(401, CORS).end(),
    '/hidden-total': (response) => response.writeHead(200, { ...CORS, 'x-total-count': 50 }).end('[1,2]'),
    '/busy': (response, count) =>
      count === 1 ? response.writeHead(429, { 'retry-after': '1' }).end() : response.end('[{"id":1}]'),
    '/cut': (response) =>
      response.writeHead(200, { 'content-length': 100 }).write('[{"id":1},', () => response.destroy()),
    '/stalled': (response) => response.writeHead(200, { 'content-type': 'application/json' }).write('[{"id":1},'),
    '/endless'(response) {
      endlessClosed = new Promise((resolve) => response.on('close', resolve));
      // WebKit reads with no back-pressure, in the process that also serves IndexedDB, so this is paced.
      const pump = () => setTimeout(() => response.write(Buffer.alloc(1 << 20, ' ')), 15);
      response.writeHead(200, { 'content-type': 'application/json' }).on('drain', pump);
      pump();
    },
    /** Answers once the browser has hung up on the last endless reply. */
    '/endless-closed': (response) => endlessClosed.then(() => response.end()),
    /** A stream of server-sent events, which `/send` writes to once it is open. */
    '/stream'(response, count, query, headers) {
      const stream = streamOf(query);
      response.writeHead(200, { 'content-type': 'text/event-stream' }).write('retry: 10\n\n');
      stream.connections.push({ response, lastId: headers['last-event-id'], user: headers.authorization });
      stream.waiting.splice(0).forEach((resume) => resume());
    },
    /** Writes `text` to connection number `to` of a stream, and perhaps ends it. Tells of all of them. */
    async '/send'(response, _, query) {
      const { connections, waiting } = streamOf(query);
      while (!connections[query.get('to')]) await new Promise((resume) => waiting.push(resume));
      connections[query.get('to')].response[query.has('end') ? 'end' : 'write'](query.get('text'));
      response.end(JSON.stringify(connections.map(({ lastId, user }) => ({ lastId, user }))));
    },
  };
  const streamOf = (query) => {
    if (!streams.has(query.get('name'))) streams.set(query.get('name'), { connections: [], waiting: [] });
    return streams.get(query.get('name'));
  };
  const handle = (request, response) => {
    const { pathname, searchParams } = new URL(request.url, 'http://host');
    if (pathname.startsWith('/fresh/')) return void serveFresh(pathname, searchParams, response);
    if (request.method === 'OPTIONS' || !routes[pathname])
      return response.writeHead(routes[pathname] ? 204 : 404, CORS).end();
    counts.set(request.url, (counts.get(request.url) ?? 0) + 1);
    routes[pathname](response, counts.get(request.url), searchParams, request.headers);
  };
  const script = await bundle(entry, options);
  const other = await serve({}, handle);
  const files = {
    '/': `<!doctype html><html data-other-origin="${other.url}"><script type="module" src="/page.js"></script>`,
    '/page.js': script,
    '/index.js': dist('index.js'),
    '/service-worker.js': SERVICE_WORKER,
    '/slim.js': dist('slim.js'),
    '/head-start.js': dist('head-start.js'),
    '/pagefill.wasm': dist('pagefill.wasm'),
  };
  const site = await serve(files, handle);
  return { ...site, close: () => Promise.all([site.close(), other.close()]) };
}
