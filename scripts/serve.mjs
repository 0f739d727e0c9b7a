// Loopback servers for the tests and the benchmark.

import { once } from 'node:events';
import { createServer } from 'node:http';
import { extname } from 'node:path';

/** @type {Record<string, string>} */
const TYPES = { '.js': 'text/javascript', '.css': 'text/css', '.wasm': 'application/wasm' };

/**
 * Serves `files` by path, and leaves the rest to `handle`.
 * @param {Record<string, string | Uint8Array>} files
 * @param {import('node:http').RequestListener} [handle]
 * @param {{ port?: number, headers?: Record<string, string> }} [options] The headers go with each file.
 */
export async function serve(files, handle, { port: wanted = 0, headers } = {}) {
  const server = createServer((request, response) => {
    const { pathname } = new URL(request.url ?? '', 'http://host');
    const file = files[pathname];
    if (file === undefined) return handle ? handle(request, response) : response.writeHead(404).end();
    const type = TYPES[extname(pathname)] ?? 'text/html; charset=utf-8';
    return response.writeHead(200, { 'content-type': type, ...headers }).end(file);
  });
  await once(server.listen(wanted, '127.0.0.1'), 'listening');
  const { port } = /** @type {import('node:net').AddressInfo} */ (server.address());
  const close = () => new Promise((resolve) => server.close(resolve).closeAllConnections());
  return { port, url: `http://127.0.0.1:${port}`, close };
}

/** A port that nothing listens on. */
export async function freePort() {
  const { port, close } = await serve({});
  await close();
  return port;
}
