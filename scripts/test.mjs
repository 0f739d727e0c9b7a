// Runs the checks that the arguments name or, with none, the quick ones. `rest` stands for the others.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { openSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { constants, setPriority } from 'node:os';
import { CHROMIUM_FLAGS, chromedriver, chromium, firefox, geckodriver } from './browsers.mjs';
import { fail, needBindgen, needPackages, needRust, needWasmPack, root, run } from './tools.mjs';

/** @param {string} tool @param {string[]} args */
const npx = (tool, ...args) => run(`node_modules/.bin/${tool}`, args);

/** Runs the tests of a folder, one file at a time. @param {string} folder @param {object} [settings] */
function nodeTests(folder, settings = {}, wanted = /./) {
  const files = readdirSync(folder).filter((name) => name.endsWith('.test.js') && wanted.test(name));
  run('node', ['--test', '--test-concurrency=1', '--test-reporter=spec', ...files.map((name) => `${folder}/${name}`)], {
    timeout: 2_700_000,
    env: { ...settings, ...process.env },
  });
}

/** @param {object} settings */
const nativeTests = (settings) =>
  run('cargo', ['test', '--locked', '--lib', '--test', 'native'], { env: { ...settings, ...process.env } });

/** The browser tests that run in any engine. The demo's run in Chromium alone. */
const PORTABLE = /^(specs|tabs|outbox)\./;

/** @type {Record<string, () => void>} */
const CHECKS = {
  lint() {
    run('cargo', ['fmt', '--all', '--check']);
    for (const target of [[], ['--target=wasm32-unknown-unknown']]) {
      run('cargo', ['clippy', '--quiet', '--locked', '--all-targets', ...target, '--', '-D', 'warnings']);
    }
    npx('prettier', '--check', '.');
    npx('eslint', '--max-warnings=0', '.');
    // The build has checked `js/`.
    npx('tsc', '-p', '.');
    npx('madge', '--circular', '--extensions', 'ts', 'js');
  },
  native: () => nativeTests({ SHORT: '1' }),
  models: () => nativeTests({}),
  wasm() {
    const options = {
      'goog:chromeOptions': { binary: chromium(), args: CHROMIUM_FLAGS },
      'moz:firefoxOptions': { binary: firefox() },
    };
    writeFileSync('build/webdriver.json', JSON.stringify(options));
    const env = {
      ...process.env,
      WASM_BINDGEN_TEST_WEBDRIVER_JSON: `${root}build/webdriver.json`,
      WASM_BINDGEN_TEST_TIMEOUT: '120',
    };
    const browsers = ['--chrome', '--chromedriver', chromedriver(), '--firefox', '--geckodriver', geckodriver()];
    run(needWasmPack(), ['test', '--mode', 'no-install', '--headless', ...browsers, '--', '--test', 'wasm'], {
      env: { ...env, PATH: process.env.PATH },
    });
  },
  package: () => nodeTests('tests/package'),
  browser: () => nodeTests('tests/browser', { ENGINES: 'chromium', PART: 'quick' }),
  chromium: () => nodeTests('tests/browser', { ENGINES: 'chromium', PART: 'rest' }, /^specs\./),
  engines: () => nodeTests('tests/browser', { ENGINES: 'firefox,webkit' }, PORTABLE),
  backends: () => nodeTests('tests/backends'),
  consumers: () => nodeTests('tests/consumers'),
};

const QUICK = ['lint', 'native', 'package', 'browser', 'wasm'];
/** These need no browser and wait for nothing, so they use the time in which the browser tests wait. */
const BESIDE = ['lint', 'native', 'package'];
const GROUPS = new Map([
  ['quick', QUICK],
  ['rest', Object.keys(CHECKS).filter((name) => !QUICK.includes(name))],
]);
const names = (process.argv.length > 2 ? process.argv.slice(2) : QUICK).flatMap((name) => GROUPS.get(name) ?? name);
for (const name of names)
  if (!Object.hasOwn(CHECKS, name)) fail(`There is no check "${name}". There are: ${Object.keys(CHECKS).join(', ')}.`);

/** Starts checks in a process that yields to all others. Gives what waits for them. @param {string[]} names */
function startBeside(names) {
  const log = openSync('build/beside.log', 'w');
  const env = { ...process.env, IS_BUILT: '1' };
  const child = spawn('node', ['scripts/test.mjs', ...names], { env, stdio: ['ignore', log, log] });
  setPriority(child.pid ?? 0, constants.priority.PRIORITY_LOW);
  process.on('exit', () => child.kill());
  const ended = once(child, 'exit');
  return async () => {
    await ended;
    process.stderr.write(readFileSync('build/beside.log'));
    if (child.exitCode !== 0) fail(`Failed: ${names.join(' or ')}`);
  };
}

process.chdir(root);
needPackages();
needRust();
needBindgen();
if (!process.env.IS_BUILT) run('node', ['scripts/build.mjs']);
const beside = names.filter((name) => names.includes('browser') && BESIDE.includes(name));
const finishBeside = beside.length ? startBeside(beside) : undefined;
for (const name of names.filter((name) => !beside.includes(name))) {
  console.error(`\n== ${name}`);
  const start = Date.now();
  CHECKS[name]?.();
  console.error(`== ${name} took ${Math.round((Date.now() - start) / 1000)} s`);
}
await finishBeside?.();
console.error(`\nPassed: ${names.join(', ')}`);
