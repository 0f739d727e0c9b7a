// Runs the measurements that the arguments name, or all. It prints the missed targets, and fails where a
// ratio is clearly worse than its baseline. With `--write`, it puts them in the docs and makes them the baselines.

import { readFileSync, writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { CONTESTS, reloads } from './contests.js';
import { hasRegressed, hasTarget, isMet, nameOf, plot, type Result, row, table } from './report.js';
import { SOLOS } from './solos.js';
import { browser } from './stage.js';

const all = { ...CONTESTS, ...SOLOS };
const writes = process.argv.includes('--write');
const names = writes || process.argv.length < 3 ? Object.keys(all) : process.argv.slice(2);
const results: Result[] = [];
const regressions: Result[] = [];
const BASELINES = 'bench/baselines.json';
const baselines = JSON.parse(readFileSync(BASELINES, 'utf8')) as Record<string, number>;
const isWorse = (result: Result) => hasTarget(result) && hasRegressed(result, baselines[nameOf(result)]);
/** Noise seldom strikes again, so a ratio counts as worse only if it is so in this many tries. */
const TRIES = 3;

try {
  for (const name of names) {
    if (!Object.hasOwn(all, name))
      throw new Error(`There is no measurement "${name}". There are: ${Object.keys(all).join(', ')}.`);
    const measured = await all[name]!();
    console.log(measured.map(row).join('\n'));
    results.push(...measured);
    let worse = measured.filter(isWorse);
    for (let tries = 1; worse.length && tries < TRIES; tries++) {
      const suspects = worse.map(nameOf);
      worse = (await all[name]!()).filter((again) => suspects.includes(nameOf(again)) && isWorse(again));
    }
    regressions.push(...worse);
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
    const ratios = results.filter(hasTarget).map((result) => [nameOf(result), +result.ratio.toPrecision(3)]);
    if (!regressions.length) writeFileSync(BASELINES, `${JSON.stringify(Object.fromEntries(ratios), null, 2)}\n`);
  }
} finally {
  await browser.close();
}
for (const result of results) if (!isMet(result)) console.log('Missed:', row(result));
for (const result of regressions) console.log(`Worse than its baseline, ${baselines[nameOf(result)]}:`, row(result));
process.exit(regressions.length ? 1 : 0);
