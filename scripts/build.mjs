// Builds the package into dist/, and prints its size.

import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { needBindgen, needPackages, needRust, output, root, run } from './tools.mjs';

/** Each file of dist/ and its source. Each is whole, but for the two chunks that the entries import. */
const FILES = {
  index: 'js/index.ts',
  inline: 'js/inline.ts',
  'head-start': 'js/head-start/client/index.ts',
  engine: 'js/host/inlined.ts',
  slim: 'js/slim.ts',
  react: 'js/bindings/react.ts',
  vue: 'js/bindings/vue.ts',
  tanstack: 'js/bindings/tanstack.ts',
  'ag-grid': 'js/bindings/ag-grid.ts',
  mui: 'js/bindings/mui.ts',
  devtools: 'js/devtools/index.ts',
  outbox: 'js/outbox/index.ts',
};
const DECLARATIONS = [
  'index.d.ts',
  'inline.d.ts',
  'slim.d.ts',
  'base/error.d.ts',
  'types',
  'bindings',
  'devtools/index.d.ts',
  'outbox/index.d.ts',
];

process.chdir(root);
needPackages();
needRust();
needBindgen();
const { build } = await import('esbuild');
const { gzipAsync } = await import('@gfx/zopfli');
const { minify } = await import('terser');

async function buildWasm() {
  // The module is to hold no path of the machine that built it.
  const crates = join(process.env.CARGO_HOME ?? join(homedir(), '.cargo'), 'registry/src');
  const remaps = [crates, root].map((path) => `--remap-path-prefix=${path}=`);
  const env = { ...process.env, CARGO_ENCODED_RUSTFLAGS: remaps.join('\x1f') };
  // Cargo leaves link-time optimisation out where it also builds an rlib.
  const target = 'wasm32-unknown-unknown';
  run('cargo', ['rustc', '--quiet', '--locked', '--release', '--crate-type=cdylib', `--target=${target}`], { env });
  const { target_directory } = JSON.parse(output('cargo', ['metadata', '--no-deps', '--format-version', '1']));
  const built = join(target_directory, target, 'release/pagefill.wasm');
  run('wasm-bindgen', [built, '--target=web', '--omit-default-module-path', '--out-dir=build', '--out-name=core']);
  const strip = ['--strip-debug', '--strip-producers', '--strip-target-features'];
  // Inlining large functions saves bytes, but gzip does better without it.
  const optimise = ['-Oz', '--one-caller-inline-max-function-size=40', '--low-memory-unused'];
  run('node', [
    'node_modules/binaryen/bin/wasm-opt',
    'build/core_bg.wasm',
    '-o',
    'dist/pagefill.wasm',
    ...optimise,
    ...strip,
  ]);
  const text = Buffer.from(await gzipAsync(readFileSync('dist/pagefill.wasm'), { numiterations: 5 })).toString(
    'base64',
  );
  writeFileSync('build/inlined.js', `export const gzipBase64 = '${text}';\n`);
  writeFileSync('build/inlined.d.ts', 'export const gzipBase64: string;\n');
}

async function buildScripts() {
  /** @type {import('esbuild').Plugin} */
  const chunks = {
    name: 'chunks',
    setup({ onResolve }) {
      onResolve({ filter: /host\/inlined\.js$/ }, () => ({ path: './engine.js', external: true }));
      onResolve({ filter: /client\/index\.js$/ }, () => ({ path: './head-start.js', external: true }));
    },
  };
  const { outputFiles } = await build({
    entryPoints: FILES,
    outdir: 'dist',
    bundle: true,
    format: 'esm',
    target: 'es2022',
    external: ['react', 'vue', '@mui/x-data-grid'],
    plugins: [chunks],
    write: false,
  });
  for (const { path, text } of outputFiles) {
    const { code = '' } = await minify(text, {
      module: true,
      ecma: 2020,
      // Functions that are left where they are compress better, once the app's bundler has renamed them.
      compress: { passes: 3, directives: false, reduce_funcs: false },
      format: { comments: /webpackIgnore|@vite-ignore/ },
    });
    writeFileSync(path, code);
  }
}

function buildDeclarations() {
  const emit = ['--noEmit', 'false', '--declaration', '--emitDeclarationOnly', '--outDir', 'build/types'];
  rmSync('build/types', { recursive: true, force: true });
  run('node', ['node_modules/typescript/bin/tsc', '-p', 'js', ...emit]);
  for (const path of DECLARATIONS) cpSync(`build/types/${path}`, `dist/${path}`, { recursive: true });
}

rmSync('dist', { recursive: true, force: true });
mkdirSync('dist');
await buildWasm();
await buildScripts();
buildDeclarations();

for (const name of [...Object.keys(FILES).map((name) => `${name}.js`), 'pagefill.wasm']) {
  const bytes = gzipSync(readFileSync(`dist/${name}`), { level: 9 }).length;
  console.error(`${name.padEnd(16)} ${(bytes / 1000).toFixed(1).padStart(6)} KB gzip`);
}
