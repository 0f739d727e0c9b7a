// Packs the module into text for the default entry. `unpack/src/lib.rs` is the inverse.
//
// Gzip has one table of symbols for opcodes and operands alike. With each kind of operand in a
// stream of its own, the same module takes an eighth less.

import { gzipAsync } from '@gfx/zopfli';

const STREAMS = 8;

/** The stream of an opcode's operand. `STREAMS` more means that an alignment comes first. */
const OPERANDS = Uint8Array.from({ length: 256 }, (_, opcode) => {
  if (opcode === 0x0c || opcode === 0x0d) return 1; // br, br_if
  if (opcode === 0x10) return 2; // call
  if (opcode === 0x20) return 3; // local.get
  if (opcode === 0x21 || opcode === 0x22) return 4; // local.set, local.tee
  if (opcode >= 0x28 && opcode <= 0x3e) return 5 + STREAMS; // loads and stores
  if (opcode === 0x41) return 6; // i32.const
  if (opcode === 0x42) return 7; // i64.const
  return 0;
});

/** Where the code section's content starts and ends. @param {Buffer} wasm */
function findCode(wasm) {
  for (let at = 8; ;) {
    const id = wasm.readUInt8(at++);
    let size = 0;
    for (let shift = 0, byte = 128; byte > 127; shift += 7) size |= ((byte = wasm.readUInt8(at++)) & 127) << shift;
    if (id === 10) return { start: at, end: at + size };
    at += size;
  }
}

/** Base64, with no padding, of the gzip of the module's streams. @param {Buffer} wasm */
export async function pack(wasm) {
  const { start, end } = findCode(wasm);
  const streams = Array.from({ length: STREAMS }, () => /** @type {number[]} */ ([]));
  // Other operands are taken for opcodes. That costs a few bytes, and both ways agree on it.
  let [stream, after] = [0, 0];
  wasm.forEach((byte, at) => {
    streams[stream % STREAMS]?.push(byte);
    const operand = at >= start && at < end ? (OPERANDS[byte] ?? 0) : 0;
    if (stream) stream = byte < 128 ? 0 : stream;
    else if (after) [stream, after] = [after, 0];
    else [stream, after] = operand >= STREAMS ? [0, operand] : [operand, 0];
  });
  const header = Buffer.alloc(4 * (3 + STREAMS));
  const starts = streams.map((_, index) => OPERANDS.length + header.length + streams.slice(0, index).flat().length);
  [wasm.length, start, end, ...starts].forEach((word, index) => header.writeUInt32BE(word, 4 * index));
  const zipped = await gzipAsync(Buffer.concat([OPERANDS, header, Buffer.from(streams.flat())]), {
    numiterations: 8,
    blocksplittingmax: 0,
  });
  return Buffer.from(zipped).toString('base64').replace(/=+$/, '');
}
