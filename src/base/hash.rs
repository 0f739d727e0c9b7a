//! The hash that the stored format names.

/// FNV-1a with a final mix. It is unseeded, so that its values can be stored.
pub fn hash(text: &str) -> u64 {
    let mut hash = 0u64;
    for &byte in text.as_bytes() {
        hash = (hash ^ u64::from(byte) ^ 0x9e00).wrapping_mul(0x100_0000_01b3);
    }
    let mixed = (hash ^ (hash >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    mixed ^ (mixed >> 32)
}
