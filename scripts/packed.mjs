// The package as users get it: packed, and installed outside the checkout.

import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { build } from 'esbuild';
import { output, run } from './tools.mjs';

/** A folder that goes when the process ends. */
export function scratch() {
  const folder = mkdtempSync(join(tmpdir(), 'pagefill-'));
  process.on('exit', () => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
  return folder;
}

/** @type {{ tarball: string, folder: string } | undefined} */
let installed;

/** The tarball of what was last built, and a project that has nothing else. */
export function packed() {
  if (installed) return installed;
  const folder = scratch();
  const tarball = join(folder, output('npm', ['pack', '--silent', '--ignore-scripts', '--pack-destination', folder]));
  writeFileSync(join(folder, 'package.json'), '{}');
  // The peers are optional. Offline, npm would try to resolve those that its cache happens to know.
  run('npm', ['install', '--silent', '--offline', '--no-audit', '--legacy-peer-deps', tarball], { cwd: folder });
  return (installed = { tarball, folder });
}

/** @param {string} entry @param {import('esbuild').BuildOptions} [options] */
async function bundleFiles(entry, options) {
  const resolveDir = packed().folder;
  /** @type {import('esbuild').Plugin} */
  const installedPackage = {
    name: 'installed',
    setup: ({ onResolve, resolve }) =>
      onResolve({ filter: /^pagefill/ }, ({ path, kind, pluginData }) =>
        pluginData ? undefined : resolve(path, { kind, resolveDir, pluginData: true }),
      ),
  };
  const { outputFiles } = await build({
    entryPoints: { main: entry },
    bundle: true,
    format: 'esm',
    jsx: 'automatic',
    // The checkout's `sideEffects: false` is about the package.
    ignoreAnnotations: entry.startsWith('tests/'),
    nodePaths: ['node_modules'],
    plugins: [installedPackage],
    ...options,
    write: false,
  });
  return outputFiles;
}

/**
 * Bundles a file of the checkout for a browser, against the installed package.
 * @param {string} entry @param {import('esbuild').BuildOptions} [options]
 */
export const bundle = async (entry, options) => (await bundleFiles(entry, options))[0]?.text ?? '';

/**
 * The same with code splitting, as apps are built. Gives `/main.js` and its chunks, by their paths.
 * @param {string} entry @param {import('esbuild').BuildOptions} [options]
 */
export async function bundleSplit(entry, options) {
  const files = await bundleFiles(entry, { splitting: true, outdir: '/', ...options });
  return Object.fromEntries(files.map(({ path, text }) => [path, text]));
}
