// Runs each test of `specs/` inside each browser, against the packed package.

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
    const names = await tab.run(() => [...window.specs.keys()]);
    // `ONLY=feed` narrows a run.
    for (const name of names.filter((name) => new RegExp(process.env.ONLY ?? '').test(name))) {
      await t.test(name, () => tab.run((name) => window.specs.get(name)(), name));
    }
  });
}
