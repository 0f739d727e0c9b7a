// Has Mocha run the tests of `specs/` inside each browser, against the packed package.

import assert from 'node:assert';
import { after, test } from 'node:test';
import { ENGINES, startBrowser } from '../support/browser.js';
import { startSite } from '../support/site.js';

const site = await startSite('tests/browser/specs/index.js');
after(site.close);

for (const engine of ENGINES) {
  test(engine, async (t) => {
    const browser = await startBrowser(engine);
    t.after(browser.close);
    const tab = await browser.open(site.url);
    // `ONLY=feed` narrows a run.
    await tab.run((pattern) => window.startSpecs(pattern), process.env.ONLY ?? '');
    let count = 0;
    for (let result; (result = await tab.run(() => window.nextResult())); count++) {
      await t.test(result.title, () => assert.ifError(result.error));
    }
    assert.ok(count > 0, 'no test has run');
  });
}
