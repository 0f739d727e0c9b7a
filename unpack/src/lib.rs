//! Restores the module that the default entry holds as text. `scripts/inline.mjs` packs it, and
//! `js/unpack.ts` calls these two steps, with gunzip between them. They are wasm because a loop
//! over every byte takes several times as long in JavaScript that has only just been loaded.

#![cfg(target_arch = "wasm32")]
#![no_std]

use core::cell::Cell;

/// Bytes in each half of the workspace.
const HALF: usize = 1 << 19;
const STREAMS: usize = 8;
const ALPHABET: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/// The input of a step, and then its output. `js/unpack.ts` puts it in memory.
type Workspace = [[Cell<u8>; HALF]; 2];

/// Decodes `len` characters of base64, and gives the number of bytes.
#[unsafe(no_mangle)]
extern "C" fn decode([input, output]: &Workspace, len: usize) -> usize {
    let mut values = [0u8; 256];
    for (value, &char) in (0..).zip(ALPHABET) {
        values[usize::from(char)] = value;
    }
    let (mut bits, mut count, mut at) = (0u32, 0, 0);
    for char in input.iter().take(len).map(Cell::get) {
        let value = values[usize::from(char)];
        (bits, count) = (bits << 6 | u32::from(value), count + 6);
        if count >= 8 {
            count -= 8;
            output[at % HALF].set((bits >> count) as u8);
            at += 1;
        }
    }
    at
}

/// Weaves the streams of the input into a module again, and gives its length.
///
/// The input begins with the stream of each opcode's operand, in 256 bytes, and then `u32`s: the
/// module's length, the bounds of its code, and where each stream starts. Stream 0 has the
/// opcodes, and all that is outside the code. An operand is one LEB128 number.
#[unsafe(no_mangle)]
extern "C" fn weave([input, output]: &Workspace) -> usize {
    let byte = |at: usize| input[at % HALF].get();
    let word = |index: usize| (0..4).fold(0, |word, at| word << 8 | usize::from(byte(256 + 4 * index + at)));
    let (len, code) = (word(0), word(1)..word(2));
    let mut cursors: [usize; STREAMS] = core::array::from_fn(|stream| word(3 + stream));
    // The stream of the next byte, and that of the operand after an alignment.
    let (mut stream, mut after) = (0, 0);
    for at in 0..len {
        let value = byte(cursors[stream % STREAMS]);
        cursors[stream % STREAMS] += 1;
        output[at % HALF].set(value);
        if stream > 0 {
            stream = if value < 128 { 0 } else { stream };
        } else if after > 0 {
            (stream, after) = (after, 0);
        } else if code.contains(&at) {
            let operand = usize::from(byte(value.into()));
            (stream, after) = if operand >= STREAMS { (0, operand) } else { (operand, 0) };
        }
    }
    len
}

#[cfg(not(test))]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    core::arch::wasm32::unreachable()
}
