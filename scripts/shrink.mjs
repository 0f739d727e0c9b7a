// Makes the module and its glue smaller than the compiler leaves them.

import { readFileSync, writeFileSync } from 'node:fs';
import binaryen from 'binaryen';
import { fail, output } from './tools.mjs';

/** The libraries' functions that panic. None of them returns. */
const PANICS =
  /^<?(core|alloc|std|wasm_bindgen)\b.*::(panicking::(begin_)?panic(?!_count)|\w+_fail(ed)?\b|panic_(already|access)|handle_(alloc_)?error|capacity_overflow|throw_(str|null))/;

/** Most strings that leave the module are short IDs and keys, for which a call of TextDecoder is slow. */
const SHORT_STRINGS = `
    if (len < 64) {
        const memory = getUint8ArrayMemory0(), codes = new Array(len);
        let at = 0;
        while (at < len && (codes[at] = memory[(ptr >>> 0) + at]) < 128) at++;
        if (at === len) return String.fromCharCode.apply(null, codes);
    }`;

/** Runs wasm-opt on a file, in place, and gives what it prints. @param {string} path @param {string[]} flags */
export function optimise(path, ...flags) {
  const strip = ['--strip-debug', '--strip-producers', '--strip-target-features'];
  // Inlining large functions saves bytes, but gzip does better without it.
  const args = [
    path,
    '-o',
    path,
    '-Oz',
    '--one-caller-inline-max-function-size=40',
    '--low-memory-unused',
    ...flags,
    ...strip,
  ];
  return output('node', ['node_modules/binaryen/bin/wasm-opt', ...args], true);
}

/** Writes the module at `from` to `to`, and gives `glue` the short names that it now has. @param {string} from @param {string} to @param {string} glue */
export function shrink(from, to, glue) {
  // A panic traps, and nothing shows its message. Trapping at once leaves out the code that formats it.
  const module = binaryen.readBinary(readFileSync(from));
  for (let index = 0; index < module.getNumFunctions(); index++) {
    const reference = module.getFunctionByIndex(index);
    const { name, body } = binaryen.getFunctionInfo(reference);
    if (!body || !PANICS.test(name)) continue;
    // @ts-expect-error: binaryen's types lack `Function`.
    binaryen.Function.setBody(reference, module.unreachable());
  }
  writeFileSync(to, module.emitBinary());

  /** @type {{ imports: [module: string, name: string, short: string][], exports: [name: string, short: string][] }} */
  const { imports, exports } = JSON.parse(
    optimise(to, '--flatten', '--rereloop', '-Oz', '-Oz', '--minify-imports-and-exports-and-modules'),
  );
  const [imported, exported] = [new Map(imports.map(([, name, short]) => [name, short])), new Map(exports)];
  const text = readFileSync(glue, 'utf8')
    .replace(/^ {8}(__wb\w+): function\(.*?^ {8}\}[^\n]*\n/gms, (all, name) =>
      imported.has(name) ? all.replace(name, () => `${imported.get(name)}`) : '',
    )
    .replace(/\bwasm\.(\w+)/g, (_, name) => `wasm.${exported.get(name) ?? fail(`The module does not export ${name}.`)}`)
    .replace('"./core_bg.js"', 'a')
    .replace('function getStringFromWasm0(ptr, len) {', (start) => start + SHORT_STRINGS);
  if (!text.includes(SHORT_STRINGS)) fail('The glue of wasm-bindgen has changed.');
  writeFileSync(glue, text);
}
