// Prints a dump of what this version stores, for a new format: `node tests/stored/dump.js scenario`,
// and the same for `screens`.

import { bundle } from '../../scripts/packed.mjs';
import { serve } from '../../scripts/serve.mjs';
import { startBrowser } from '../support/browser.js';

const site = await serve({
  '/': '',
  '/kit.js': await bundle('tests/browser/kit.js'),
  '/scenario.js': await bundle(`tests/stored/${process.argv[2]}.js`),
});
const browser = await startBrowser('chromium');
const records = await (
  await browser.open(site.url)
).run(async () => {
  const [{ createCache, onDisk }, { AT, write }] = [await import('/kit.js'), await import('/scenario.js')];
  Date.now = () => AT;
  await write(createCache, 'dump');
  return onDisk('dump');
});
console.log(`[\n${records.map((record) => JSON.stringify(record)).join(',\n')}\n]`);
await Promise.all([browser.close(), site.close()]);
