// Builds the package, and runs the benchmark with this command's arguments.

import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { root, run } from './tools.mjs';

process.chdir(root);
run('node', ['scripts/build.mjs']);
const { build } = await import('esbuild');
const outfile = join(root, 'build/bench.mjs');
await build({
  entryPoints: ['bench/main.ts'],
  outfile,
  bundle: true,
  platform: 'node',
  format: 'esm',
  // build/ is beside scripts/ as bench/ is, so these imports stay right.
  external: ['../scripts/*'],
});
await import(pathToFileURL(outfile).href);
