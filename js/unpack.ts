// The default entry holds the module as text, so that no bundler has to know of it.
// `unpack/src/lib.rs` has the format.

import { packed, unpacker } from '../build/inlined.js';

const HALF = 1 << 19;
const PAGE = 1 << 16;

interface Unpacker {
  memory: WebAssembly.Memory;
  decode: (workspace: number, length: number) => number;
  weave: (workspace: number) => number;
}

/** The module's bytes. */
export async function unpack(): Promise<Uint8Array> {
  const { instance } = await WebAssembly.instantiate(new Uint8Array(unpacker));
  const { memory, decode, weave } = instance.exports as unknown as Unpacker;
  const workspace = memory.grow((2 * HALF) / PAGE) * PAGE;
  const input = new Uint8Array(memory.buffer, workspace);
  const output = (length: number) => input.slice(HALF, HALF + length);

  new TextEncoder().encodeInto(packed, input);
  const { writable, readable } = new DecompressionStream('gzip');
  const [writer, reader] = [writable.getWriter(), readable.getReader()];
  void writer.write(output(decode(workspace, packed.length)));
  void writer.close();
  for (let at = 0, chunk; !(chunk = await reader.read()).done; at += chunk.value.length) input.set(chunk.value, at);
  return output(weave(workspace));
}
