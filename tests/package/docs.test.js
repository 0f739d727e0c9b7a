// The examples and the links of the README and the docs.

import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { typeErrors } from '../support/types.js';

const pages = [
  'README.md',
  ...readdirSync('docs')
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];
const read = (path) => readFileSync(path, 'utf8');

test('every TypeScript example compiles', () => {
  const sources = { 'globals.d.ts': read('tests/package/globals.d.ts') };
  for (const page of pages) {
    for (const [index, [, code]] of [...read(page).matchAll(/^```tsx?\n(.*?)^```/gms)].entries()) {
      // An example that opens with a file's name can be imported by the others.
      sources[/^\/\/ (?:\w+\/)*(\w+\.tsx?)\n/.exec(code)?.[1] ?? `${page.replace(/\W/g, '-')}-${index}.tsx`] = code;
    }
  }
  assert.ok(Object.keys(sources).length > 20);
  assert.deepEqual(typeErrors(sources), []);
});

test('the recipes are the tested code', () => {
  const regions = [...read('tests/backends/recipes.js').matchAll(/\/\/ #region\n(.*?) *\/\/ #endregion/gs)];
  assert.equal(regions.length, 17);
  for (const [, code] of regions)
    assert.ok((read('docs/backends.md') + read('docs/related.md')).includes(code.replace(/^ {2}/gm, '')), code);
});

test('every relative link leads to a file', () => {
  for (const page of pages) {
    for (const [, target] of read(page).matchAll(/\]\((?!https?:|#)([^)#]+)/g))
      assert.ok(existsSync(join(dirname(page), target)), `${page}: ${target}`);
  }
});
