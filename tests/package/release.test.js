// Holds the build to the last release: `release/` has its API report and its type tests, as they were.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { typeErrors } from '../support/types.js';

const report = readFileSync('tests/package/release/api-report.txt', 'utf8');
const specifier = (entry) => (entry === 'index' ? 'pagefill' : `pagefill/${entry}`);

/** What an app hands in, so that today's type must take the release's. It gets all others. */
const GIVEN =
  /Options$|Source$|Function$|^(Change|Entry|Freshness|HeaderValues|Id|InitialData|Locator|PageExtent|Params|Relation|Test|TimeRange)$/;

/** The release's declarations, in one folder. */
const declarations = Object.fromEntries(
  [...report.matchAll(/^\/\/ dist\/(\S+)\.d\.ts\n(.*?)(?=^\/\/ dist|$(?![^]))/gms)].map(([, path, text]) => [
    `old-${path.replace('/', '-')}.d.ts`,
    text.replace(
      /from '(\.\.?)\/(.*?)'/g,
      (_, dots, to) => `from './old-${dots === '.' && path.includes('/') ? 'types-' : ''}${to.replace('/', '-')}'`,
    ),
  ]),
);

test('every value of the release is still exported', async () => {
  for (const [, entry, names] of report.matchAll(/^\/\/ dist\/(\w+)\.js: (.*)/gm)) {
    const today = await import(`../../dist/${entry}.js`);
    assert.deepEqual(
      names.split(', ').filter((name) => !(name in today)),
      [],
    );
  }
});

test('no type of the release is removed or narrowed', () => {
  const lines = ['type Item = { id: number };', 'type Fits<From extends To, To> = From;'];
  for (const entry of ['index', 'slim', 'react', 'vue', 'devtools']) {
    lines.push(
      `import * as old_${entry} from './old-${entry}.js';`,
      `import * as new_${entry} from '${specifier(entry)}';`,
    );
  }
  const types = Object.entries(declarations).flatMap(([file, text]) => {
    const entry = /types|error/.test(file) ? 'index' : /hooks/.test(file) ? 'react' : /^old-(\w+)/.exec(file)[1];
    return [...text.matchAll(/^export (?:interface|type) (\w+)(<\w+(?: =)?)?/gm)].map(([, name, generic]) => ({
      entry,
      name,
      generic,
    }));
  });
  for (const { entry, name, generic } of types.filter(({ name }) => name !== 'AnyView')) {
    const [old, today] = ['old', 'new'].map(
      (age) =>
        `${age}_${entry}.${name}${!generic ? '' : /Result$|Refs/.test(name) && name !== 'ItemResult' ? `<${age}_index.View<Item>>` : '<Item>'}`,
    );
    // TypeScript cannot compare what `include` gives in general. The release's type tests use it.
    const taken = /^(Cache|Collection)$/.test(name) ? `Omit<${old}, 'collection' | 'include'>` : old;
    lines.push(`export type ${name}Fits = Fits<${GIVEN.test(name) ? `${old}, ${today}` : `${today}, ${taken}`}>;`);
    lines.push(`export type ${name}Keys = Fits<keyof ${old}, keyof ${today}>;`);
  }
  assert.ok(types.length > 40);
  const errors = typeErrors({ ...declarations, 'fits.ts': lines.join('\n') });
  assert.deepEqual(errors, []);
});

test("the release's type tests compile", () => {
  assert.deepEqual(typeErrors({ 'inference.ts': readFileSync('tests/package/release/inference.txt', 'utf8') }), []);
});
