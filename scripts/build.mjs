// Builds the package into dist/, and prints its size.

import { copyFileSync, cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { needBindgen, needPackages, needRust, output, root, run } from './tools.mjs';

const ENTRIES = ['index', 'slim', 'react', 'vue', 'devtools'];

process.chdir(root);
needPackages();
needRust();
needBindgen();
const { build } = await import('esbuild');
const { minify } = await import('terser');
const { pack } = await import('./inline.mjs');
const { optimise, shrink } = await import('./shrink.mjs');

// The module is to hold no path of the machine that built it, and no place of any panic. Stable
// Rust takes the flag for the second only with RUSTC_BOOTSTRAP.
const remaps = [process.env.CARGO_HOME ?? join(homedir(), '.cargo'), root].map(
  (path) => `--remap-path-prefix=${path}=`,
);
const env = {
  ...process.env,
  RUSTC_BOOTSTRAP: '1',
  CARGO_ENCODED_RUSTFLAGS: [...remaps, '-Zlocation-detail=none'].join('\x1f'),
};
for (const crate of ['pagefill', 'unpack']) {
  // Cargo leaves link-time optimisation out where it also builds an rlib.
  run(
    'cargo',
    [
      'rustc',
      '--quiet',
      '--locked',
      '--release',
      '-p',
      crate,
      '--crate-type=cdylib',
      '--target=wasm32-unknown-unknown',
    ],
    { env },
  );
}
const built = join(
  JSON.parse(output('cargo', ['metadata', '--no-deps', '--format-version', '1'])).target_directory,
  'wasm32-unknown-unknown/release',
);
run('wasm-bindgen', [
  join(built, 'pagefill.wasm'),
  '--target=web',
  '--omit-default-module-path',
  '--out-dir=build',
  '--out-name=core',
]);

rmSync('dist', { recursive: true, force: true });
mkdirSync('dist');
shrink('build/core_bg.wasm', 'dist/pagefill.wasm', 'build/core.js');
copyFileSync(join(built, 'unpack.wasm'), 'build/unpack.wasm');
optimise('build/unpack.wasm');
const [packed, unpacker] = [await pack(readFileSync('dist/pagefill.wasm')), [...readFileSync('build/unpack.wasm')]];
writeFileSync(
  'build/inlined.js',
  `export const packed = '${packed}';\nexport const unpacker = [${unpacker.join()}];\n`,
);
writeFileSync('build/inlined.d.ts', 'export const packed: string;\nexport const unpacker: number[];\n');

const { outputFiles } = await build({
  entryPoints: ENTRIES.map((name) => `js/${name}.ts`),
  outdir: 'dist',
  bundle: true,
  format: 'esm',
  target: 'es2022',
  external: ['react', 'vue'],
  write: false,
});
for (const { path, text } of outputFiles) {
  const { code = '' } = await minify(text, { module: true, ecma: 2020, compress: { passes: 3, directives: false } });
  writeFileSync(path, code);
}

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

for (const name of [...ENTRIES.map((name) => `${name}.js`), 'pagefill.wasm']) {
  const bytes = gzipSync(readFileSync(`dist/${name}`), { level: 9 }).length;
  console.error(`${name.padEnd(14)} ${(bytes / 1000).toFixed(1).padStart(6)} KB gzip`);
}
