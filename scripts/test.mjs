// Runs the checks that the arguments name or, with none, all but `backends` and `consumers`.

import { readdirSync, writeFileSync } from 'node:fs';
import { CHROMIUM_FLAGS, chromedriver, chromium, firefox, geckodriver } from './browsers.mjs';
import { fail, needBindgen, needPackages, needRust, needWasmPack, root, run } from './tools.mjs';

/** @param {string} tool @param {string[]} args */
const npx = (tool, ...args) => run(`node_modules/.bin/${tool}`, args);

/** Runs the tests of a folder, one file at a time. @param {string} folder */
function nodeTests(folder) {
  const files = readdirSync(folder).filter((name) => name.endsWith('.test.js'));
  run('node', ['--test', '--test-concurrency=1', '--test-reporter=spec', ...files.map((name) => `${folder}/${name}`)], {
    timeout: 2_700_000,
  });
}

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
  native: () => run('cargo', ['test', '--locked', '--lib', '--test', 'native']),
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
  browser: () => nodeTests('tests/browser'),
  backends: () => nodeTests('tests/backends'),
  consumers: () => nodeTests('tests/consumers'),
};

const names = process.argv.length > 2 ? process.argv.slice(2) : ['lint', 'native', 'wasm', 'package', 'browser'];
for (const name of names)
  if (!Object.hasOwn(CHECKS, name)) fail(`There is no check "${name}". There are: ${Object.keys(CHECKS).join(', ')}.`);

process.chdir(root);
needPackages();
needRust();
needBindgen();
run('node', ['scripts/build.mjs']);
for (const name of names) {
  console.error(`\n== ${name}`);
  CHECKS[name]?.();
}
console.error(`\nPassed: ${names.join(', ')}`);
