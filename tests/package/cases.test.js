// The tables in `tests/cases/`, which `tests/native/cases.rs` holds the Rust side to.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { buildSync } from 'esbuild';

const contents = "export * from './js/base/json.ts'; export * from './js/api/query.ts'";
const [{ text }] = buildSync({
  stdin: { contents, resolveDir: '.' },
  bundle: true,
  format: 'esm',
  write: false,
}).outputFiles;
const { valueAt, makeQuery } = await import(`data:text/javascript,${encodeURIComponent(text)}`);
const cases = (name) => JSON.parse(readFileSync(`tests/cases/${name}.json`, 'utf8')).cases;

test('paths read as the table says', () => {
  for (const [value, path, found] of cases('paths')) assert.deepEqual(valueAt(value, path) ?? null, found, path);
});

test('times read as the table says', () => {
  for (const [from, millis] of cases('times')) {
    const read = () => makeQuery({ bucket: 'day' }, { from }).from;
    if (millis === null) assert.throws(read, { code: 'config' }, from);
    else assert.equal(read(), millis, from);
  }
});
