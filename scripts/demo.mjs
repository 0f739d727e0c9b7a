// Builds the demo against the packed package, and serves it with its backend.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import { bundle, bundleSplit } from './packed.mjs';
import { serve } from './serve.mjs';
import { root } from './tools.mjs';

/** The demo's API. @param {number} voteInterval @returns {Promise<import('node:http').RequestListener>} */
export async function demoApi(voteInterval) {
  const outfile = join(root, 'build/demo-api.mjs');
  await build({ entryPoints: ['www/backend/api.ts'], outfile, bundle: true, platform: 'node', format: 'esm' });
  /** @type {typeof import('../www/backend/api.js')} */
  const { createApi } = await import(pathToFileURL(outfile).href);
  return createApi(voteInterval);
}

/** @param {{ port?: number, voteInterval: number }} options */
export async function startDemo({ port, voteInterval }) {
  const files = {
    '/': readFileSync('www/page/index.html'),
    '/style.css': readFileSync('www/page/style.css'),
    ...(await bundleSplit('www/page/main.tsx', { minify: true })),
  };
  const worker = await bundle('www/page/sw.ts', { define: { FILES: JSON.stringify(Object.keys(files)) } });
  return serve({ ...files, '/sw.js': worker }, await demoApi(voteInterval), { port });
}
