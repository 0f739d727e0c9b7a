// Builds the package into dist/, and holds its size to the budget.

import { copyFileSync, cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { fail, needBindgen, needPackages, needRust, needWasmOpt, output, root, run } from './tools.mjs';

/** The most that the default entry may weigh, in bytes of gzip. */
const BUDGET = +(process.env.TMPB ?? 110_000);
const ENTRIES = ['index', 'slim', 'react', 'vue', 'devtools'];

process.chdir(root);
needPackages();
needRust();
needBindgen();
needWasmOpt();

// Panic messages would otherwise hold the paths of the machine that built them.
const remaps = [process.env.CARGO_HOME ?? join(homedir(), '.cargo'), root].map(
  (path) => `--remap-path-prefix=${path}=`,
);
const env = { ...process.env, CARGO_ENCODED_RUSTFLAGS: remaps.join('\x1f') };
run('cargo', ['build', '--quiet', '--locked', '--release', '--lib', '--target', 'wasm32-unknown-unknown'], { env });
const target = JSON.parse(output('cargo', ['metadata', '--no-deps', '--format-version', '1'])).target_directory;
const module = join(target, 'wasm32-unknown-unknown/release/pagefill.wasm');
run('wasm-bindgen', [
  module,
  '--target',
  'web',
  '--omit-default-module-path',
  '--out-dir',
  'build',
  '--out-name',
  'core',
]);

rmSync('dist', { recursive: true, force: true });
mkdirSync('dist');
run('wasm-opt', ['build/core_bg.wasm', '-Oz', '--strip-debug', '--strip-producers', '-o', 'dist/pagefill.wasm']);
const wasm = readFileSync('dist/pagefill.wasm');
writeFileSync('build/inlined.js', `export default '${gzipSync(wasm, { level: 9 }).toString('base64')}';\n`);
writeFileSync('build/inlined.d.ts', 'declare const inlined: string;\nexport default inlined;\n');

const { build } = await import('esbuild');
await build({
  entryPoints: ENTRIES.map((name) => `js/${name}.ts`),
  outdir: 'dist',
  bundle: true,
  format: 'esm',
  target: 'es2022',
  minify: true,
  external: ['react', 'vue'],
});

run('node', [
  'node_modules/typescript/bin/tsc',
  '-p',
  'js',
  '--noEmit',
  'false',
  '--declaration',
  '--emitDeclarationOnly',
  '--outDir',
  'build/types',
]);
for (const name of [...ENTRIES, 'error', 'hooks']) copyFileSync(`build/types/${name}.d.ts`, `dist/${name}.d.ts`);
cpSync('build/types/types', 'dist/types', { recursive: true });

/** @param {string} path */
const gzipped = (path) => gzipSync(readFileSync(path), { level: 9 }).length;
for (const name of [...ENTRIES.map((name) => `${name}.js`), 'pagefill.wasm']) {
  console.error(`${name.padEnd(14)} ${(gzipped(`dist/${name}`) / 1000).toFixed(1).padStart(6)} KB gzip`);
}
if (gzipped('dist/index.js') > BUDGET) fail(`The default entry is over its budget of ${BUDGET / 1000} KB gzip.`);
