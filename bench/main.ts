// Runs the measurements that the arguments name, or all. With `--write`, it puts them in the docs.

import { readFileSync, writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { CONTESTS, reloads } from './contests.js';
import { isMet, plot, type Result, row, table } from './report.js';
import { SOLOS } from './solos.js';
import { browser } from './stage.js';

const all = { ...CONTESTS, ...SOLOS };
const writes = process.argv.includes('--write');
const names = writes || process.argv.length < 3 ? Object.keys(all) : process.argv.slice(2);
const results: Result[] = [];

try {
  for (const name of names) {
    if (!Object.hasOwn(all, name))
      throw new Error(`There is no measurement "${name}". There are: ${Object.keys(all).join(', ')}.`);
    const measured = await all[name]!();
    console.log(measured.map(row).join('\n'));
    results.push(...measured);
  }
  for (const [items, times] of reloads)
    console.log(`Reload, ${items} stored:`, times.map(([peer, time]) => `${peer} ${time.toFixed(1)} ms`).join(', '));
  if (writes) {
    const machine = `Measured in ${await browser.version()}, headless, on ${cpus().length} cores of ${cpus()[0]?.model}.`;
    const page = readFileSync('docs/benchmarks.md', 'utf8');
    writeFileSync(
      'docs/benchmarks.md',
      page.replace(/(<!-- results -->)[^]*(<!-- end -->)/, `$1\n\n${machine}\n\n${table(results)}\n\n$2`),
    );
    writeFileSync('docs/reload.svg', plot(reloads));
  }
} finally {
  await browser.close();
}
process.exit(results.every(isMet) ? 0 : 1);
