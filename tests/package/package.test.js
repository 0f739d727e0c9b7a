// The tarball: its size, its shape, and how it behaves under Node.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { buildSync } from 'esbuild';
import { packed } from '../../scripts/packed.mjs';
import { root } from '../../scripts/tools.mjs';

const { folder, tarball } = packed();
const installed = join(folder, 'node_modules/pagefill');
const bundled = (contents) =>
  buildSync({ stdin: { contents, resolveDir: folder }, bundle: true, minify: true, format: 'esm', write: false })
    .outputFiles[0].text;
const inNode = (source) =>
  execFileSync('node', ['--input-type=module', '-e', source], { cwd: folder, encoding: 'utf8', timeout: 20_000 });

test('the entry has no engine, and does not grow unnoticed', () => {
  const stdin = { contents: "export * from 'pagefill'", resolveDir: folder };
  const { outputFiles } = buildSync({
    stdin,
    bundle: true,
    minify: true,
    format: 'esm',
    splitting: true,
    outdir: '/',
    write: false,
  });
  const [entry] = outputFiles.map(({ text }) => gzipSync(text, { level: 9 }).length);
  assert.deepEqual(
    outputFiles
      .slice(1)
      .map(({ path }) => /\/(.*)-/.exec(path)[1])
      .sort(),
    ['engine', 'head-start'],
  );
  assert.doesNotMatch(outputFiles[0].text, /WebAssembly/);
  assert.ok(entry <= 19_000, `the entry is ${entry} bytes`);
});

test('the import that bundlers must leave alone says so', () => {
  assert.match(readFileSync(join(installed, 'dist/index.js'), 'utf8'), /import\(\s*\/\* webpackIgnore: true \*\//);
});

test('no chunk has a PagefillError of its own', () => {
  assert.match(readFileSync(join(installed, 'dist/index.js'), 'utf8'), /name="PagefillError"/);
  for (const name of ['engine', 'head-start'])
    assert.doesNotMatch(readFileSync(join(installed, `dist/${name}.js`), 'utf8'), /name="PagefillError"/);
});

test('devtools add nothing to a bundle that does not import them, and hold no second engine', () => {
  assert.doesNotMatch(bundled("export * from 'pagefill'"), /Hit ratio/);
  const devtools = bundled("export * from 'pagefill/devtools'");
  assert.match(devtools, /Hit ratio/);
  assert.doesNotMatch(devtools, /WebAssembly/);
});

test('it installs nothing else, and holds no path of the machine that built it', () => {
  assert.deepEqual(
    readdirSync(join(folder, 'node_modules')).filter((name) => !name.startsWith('.')),
    ['pagefill'],
  );
  const wasm = readFileSync(join(installed, 'dist/pagefill.wasm'));
  for (const path of [root, `${homedir()}/`]) assert.ok(!wasm.includes(path), path);
});

test('publint and attw find nothing', () => {
  execFileSync('node_modules/.bin/publint', ['--strict', tarball]);
  execFileSync('node_modules/.bin/attw', [
    '--profile',
    'esm-only',
    '--exclude-entrypoints',
    'pagefill.wasm',
    '--',
    tarball,
  ]);
});

test('under Node it is inactive, and with active: true it runs and keeps no process alive', () => {
  const printed = inNode(`
    import { createCache } from 'pagefill';
    const posts = (options) => createCache({ name: 'a', scope: 'public', ...options }).collection('posts', { items: (ids) => ids.map((id) => ({ id })) });
    console.log(await posts().get(1).catch((error) => error.code));
    const view = posts({ active: true }).item(1);
    view.subscribe(() => {});
    console.log((await view.settled()).items);`);
  assert.equal(printed, 'config\n[ { id: 1 } ]\n');
});

test('pagefill/slim takes the module as bytes or compiled', () => {
  for (const wasm of ['bytes', 'new WebAssembly.Module(bytes)']) {
    const printed = inNode(`
      import { readFileSync } from 'node:fs';
      import { createCache } from 'pagefill/slim';
      const bytes = readFileSync(new URL(import.meta.resolve('pagefill/pagefill.wasm')));
      console.log(await createCache({ name: 'a', scope: 'public', active: true, wasm: ${wasm} }).collection('a', { items: () => [{ id: 1 }] }).get(1));`);
    assert.equal(printed, '{ id: 1 }\n');
  }
});
