// Runs the checks that the arguments name or, with none, the quick ones. `rest` stands for the others.

import { readdirSync, writeFileSync } from 'node:fs';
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
    npx('tsc', '-p', 'js');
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
  browser: () => nodeTests('tests/browser', { ENGINES: 'chromium' }),
  engines: () => nodeTests('tests/browser', { ENGINES: 'firefox,webkit' }, PORTABLE),
  backends: () => nodeTests('tests/backends'),
  consumers: () => nodeTests('tests/consumers'),
};

const QUICK = ['lint', 'native', 'wasm', 'package', 'browser'];
const GROUPS = new Map([
  ['quick', QUICK],
  ['rest', Object.keys(CHECKS).filter((name) => !QUICK.includes(name))],
]);
const names = (process.argv.length > 2 ? process.argv.slice(2) : QUICK).flatMap((name) => GROUPS.get(name) ?? name);
for (const name of names)
  if (!Object.hasOwn(CHECKS, name)) fail(`There is no check "${name}". There are: ${Object.keys(CHECKS).join(', ')}.`);

process.chdir(root);
needPackages();
needRust();
needBindgen();
run('node', ['scripts/build.mjs']);
for (const name of names) {
  console.error(`\n== ${name}`);
  const start = Date.now();
  CHECKS[name]?.();
  console.error(`== ${name} took ${Math.round((Date.now() - start) / 1000)} s`);
}
console.error(`\nPassed: ${names.join(', ')}`);
