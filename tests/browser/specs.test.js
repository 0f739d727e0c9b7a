// Has Mocha run the tests of `specs/` inside each browser, against the packed package.

import assert from 'node:assert';
import { test } from 'node:test';
import { ENGINES, startBrowser } from '../support/browser.js';
import { startSite } from '../support/site.js';

const alias = { react: 'react-18', 'react-dom': 'react-dom-18' };
const define = { 'process.env.NODE_ENV': '"production"' };
const oldestGrids = {
  'ag-grid-community': 'ag-grid-35',
  '@mui/x-data-grid': 'mui-grid-8',
  '@mui/material': 'mui-material-7',
};
const peers = [
  ['AG Grid 35.0 and MUI X 8.0', 'chromium', 'only-grids', { alias: oldestGrids, loader: { '.css': 'empty' } }],
  ['React 19, production', 'chromium', 'only-react', { define }],
  ['React 18, development', 'chromium', 'only-react', { alias }],
  ['React 18, production', 'chromium', 'only-react', { alias, define }],
];
// `PART=quick` leaves out the models' further seeds and the other versions of the peers. `PART=rest` has only those.
const { ONLY, PART } = process.env;
const tests = { quick: '^(?!.*from seed [1-9])', rest: 'from seed [1-9]' }[PART] ?? '';
const hasPeers = ENGINES.includes('chromium') && PART !== 'quick';
const runs = [...ENGINES.map((engine) => [engine, engine, 'index']), ...(hasPeers ? peers : [])];

for (const [name, engine, page, options] of runs) {
  test(name, async (t) => {
    const site = await startSite(`tests/browser/specs/${page}.js`, options);
    t.after(site.close);
    const browser = await startBrowser(engine);
    t.after(browser.close);
    const tab = await browser.open(site.url);
    // `ONLY=feed` narrows a run.
    await tab.run((pattern) => window.startSpecs(pattern), ONLY ?? (page === 'index' ? tests : ''));
    let count = 0;
    for (let result; (result = await tab.run(() => window.nextResult())); count++) {
      await t.test(result.title, () => assert.ifError(result.error));
    }
    assert.ok(count > 0 || ONLY, 'no test has run');
  });
}
