// Finds the programs that the build and the tests need, and sets up those that are missing. They
// are kept in a cache outside the checkout: PAGEFILL_TOOLS, or ~/.cache/pagefill.

import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('..', import.meta.url));
export const cache =
  process.env.PAGEFILL_TOOLS ?? join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'pagefill');
export const isRoot = process.getuid?.() === 0;

const TARGET = 'wasm32-unknown-unknown';
const RUST = '1.96.0';

/** @param {string} message @returns {never} */
export function fail(message) {
  console.error(`\n${message}`);
  process.exit(1);
}

/**
 * Runs a program in the checkout, and ends the process if it fails.
 * @param {string} program @param {string[]} args @param {import('node:child_process').SpawnSyncOptions} [options]
 */
export function run(program, args, options) {
  const { status, error } = spawnSync(program, args, { cwd: root, stdio: ['ignore', 2, 2], ...options });
  if (status !== 0) fail(`Failed: ${program} ${args.join(' ')}${error ? ` (${error.message})` : ''}`);
}

/**
 * What a program prints. If it fails, that is nothing or, where it `mustWork`, the end of the process.
 * @param {string} program @param {string[]} args
 */
export function output(program, args, mustWork = false) {
  const { status, stdout, stderr } = spawnSync(program, args, { cwd: root, encoding: 'utf8' });
  if (status !== 0 && mustWork) fail(`Failed: ${program} ${args.join(' ')}\n${stderr}`);
  return status === 0 ? stdout.trim() : '';
}

/** The path of the first of these programs that is on PATH. @param {string[]} names */
export function which(...names) {
  const folders = (process.env.PATH ?? '').split(delimiter);
  return names.flatMap((name) => folders.map((folder) => join(folder, name))).find((path) => existsSync(path));
}

/** Puts a folder of the tool cache first on PATH. @param {string} name */
export function use(name) {
  process.env.PATH = join(cache, name, 'bin') + delimiter + process.env.PATH;
}

/** Installs from conda-forge, if micromamba is there. @param {string} name @param {string[]} packages */
export function conda(name, packages) {
  if (!which('micromamba')) return false;
  console.error(`Installing ${packages.join(', ')} from conda-forge into ${join(cache, name)}`);
  const verb = existsSync(join(cache, name, 'conda-meta')) ? 'install' : 'create';
  run('micromamba', [
    verb,
    '-y',
    '-q',
    '-p',
    join(cache, name),
    '--override-channels',
    '-c',
    'conda-forge',
    ...packages,
  ]);
  return true;
}

/** Installs Debian's packages, if this user may. @param {string[]} packages */
export function apt(...packages) {
  if (!isRoot || !which('apt-get')) return false;
  run('apt-get', ['update', '-qq']);
  run('apt-get', ['install', '-y', '-qq', ...packages], { env: { ...process.env, DEBIAN_FRONTEND: 'noninteractive' } });
  return true;
}

/**
 * The path of a program, which `install` is to bring if it is missing.
 * @param {string[]} names @param {() => unknown} install @param {string} advice
 */
export function need(names, install, advice) {
  if (!which(...names)) install();
  return which(...names) ?? fail(`${names[0]} is missing. ${advice}`);
}

export function needPackages() {
  if (!existsSync(join(root, 'node_modules/esbuild')))
    run('npm', ['ci', '--ignore-scripts', '--include=dev', '--no-audit', '--no-fund']);
}

/** A Rust that can build wasm: the one that is there, else conda-forge's, else rustup's. */
export function needRust() {
  const hasTarget = () => existsSync(output('rustc', ['--print', 'target-libdir', '--target', TARGET]));
  if (hasTarget()) return;
  use('rust');
  if (!hasTarget() && !conda('rust', [`rust=${RUST}`, `rust-std-${TARGET}=${RUST}`]) && which('rustup')) {
    run('rustup', ['target', 'add', TARGET], { timeout: 300_000 });
  }
  if (!hasTarget())
    fail(
      `Rust with the ${TARGET} target is missing. Install rustup (https://rustup.rs) or micromamba, and run this again.`,
    );
}

/** wasm-bindgen's programs, which must have the very version of the crate. */
export function needBindgen() {
  const version = /^wasm-bindgen = "=(.+)"/m.exec(readFileSync(join(root, 'Cargo.toml'), 'utf8'))?.[1];
  const name = `wasm-bindgen-${version}`;
  use(name);
  if (output('wasm-bindgen', ['--version']).split(' ')[1] === version) return;
  console.error(`Building wasm-bindgen ${version}. This takes a few minutes, once.`);
  run('cargo', [
    'install',
    'wasm-bindgen-cli',
    '--quiet',
    '--version',
    `${version}`,
    '--debug',
    '--root',
    join(cache, name),
  ]);
}

export function needWasmPack() {
  use('wasm-pack');
  const install = () =>
    conda('wasm-pack', ['wasm-pack']) ||
    run('cargo', ['install', 'wasm-pack', '--debug', '--root', join(cache, 'wasm-pack')]);
  return need(['wasm-pack'], install, 'Install it with `cargo install wasm-pack`.');
}
