// The public surface. `UPDATE=1 npm test -- package` writes the report anew.

import assert from 'node:assert/strict';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import ts from 'typescript';
import { typeErrors } from '../support/types.js';

const REPORT = 'tests/package/api-report.txt';
const ENTRIES = ['index', 'slim', 'react', 'vue', 'tanstack', 'ag-grid', 'mui', 'devtools', 'outbox'];
const files = readdirSync('dist', { recursive: true })
  .filter((name) => name.endsWith('.d.ts'))
  .sort()
  .map((name) => `dist/${name}`);
const program = ts.createProgram(files, { module: ts.ModuleKind.NodeNext, types: [], skipLibCheck: true });
const checker = program.getTypeChecker();
const typesOf = (entry) =>
  JSON.parse(readFileSync('package.json')).exports[entry === 'index' ? '.' : `./${entry}`].types.slice(2);
const exportsOf = (entry) =>
  checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(typesOf(entry))));
const declarations = files
  .map((name) => `// ${name}\n${ts.createPrinter({ removeComments: true }).printFile(program.getSourceFile(name))}`)
  .join('\n');

test('the build has the API of the committed report', async () => {
  const values = await Promise.all(
    ENTRIES.map(
      async (entry) => `// dist/${entry}.js: ${Object.keys(await import(`../../dist/${entry}.js`)).join(', ')}\n`,
    ),
  );
  const report = `${values.join('')}\n${declarations}`;
  if (process.env.UPDATE) writeFileSync(REPORT, report);
  assert.equal(report, readFileSync(REPORT, 'utf8'));
});

test('every export has a doc comment, and no `any` shows', () => {
  const resolved = (symbol) => (symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol);
  const bare = ENTRIES.flatMap(exportsOf).filter((symbol) => !resolved(symbol).getDocumentationComment(checker).length);
  assert.deepEqual(
    bare.map(({ name }) => name),
    [],
  );
  assert.doesNotMatch(declarations, /\bany\b/);
});

test('items, params and included are inferred', () => {
  assert.deepEqual(typeErrors({ 'inference.ts': readFileSync('tests/package/inference.ts', 'utf8') }), []);
});
