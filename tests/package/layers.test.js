// The engine's parts may use only those in earlier rows, so their imports form no cycle.

import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { test } from 'node:test';

const ROWS = [
  ['handles', 'stats'],
  ['effect'],
  ['options', 'io'],
  ['catalog', 'freshness', 'storage', 'eviction'],
  ['context'],
  ['items', 'orders'],
  ['network', 'writes'],
  ['views'],
  ['mod', 'routes'],
];
const rowOf = (part) => ROWS.findIndex((row) => row.includes(part));

test('no part of the engine uses a later one, or the engine itself', () => {
  const files = readdirSync('src/engine', { recursive: true }).filter((file) => file.endsWith('.rs'));
  assert.ok(files.length > 30);
  for (const file of files) {
    const part = file.split(/[/.]/)[0];
    assert.notEqual(rowOf(part), -1, `${part} is in no row`);
    if (rowOf(part) === ROWS.length - 1) continue;
    const code = readFileSync(`src/engine/${file}`, 'utf8').replace(/\/\/.*|#\[cfg\(test\)\][^]*/g, '');
    const isTop = file === `${part}.rs` || file === `${part}/mod.rs`;
    for (const [, used] of code.matchAll(isTop ? /(?:crate::engine|super)::(\w+|\{)/g : /crate::engine::(\w+|\{)/g)) {
      assert.ok(rowOf(used) !== -1 && rowOf(used) < rowOf(part), `${file} uses ${used}`);
    }
  }
});
