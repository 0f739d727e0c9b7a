//! The two containers that the engine is built of. There is one map type because each further
//! instantiation of a hash table costs download size.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};
use std::ops::{Index, IndexMut};
use std::rc::Rc;

/// From text to a handle or a position.
pub type Map = HashMap<Rc<str>, u32, BuildHasherDefault<Fnv>>;

/// FNV-1a with a final mix. It is unseeded, so that its values can be stored.
#[derive(Default)]
pub struct Fnv(u64);

impl Hasher for Fnv {
    fn write(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            self.0 = (self.0 ^ u64::from(byte) ^ 0x9e00).wrapping_mul(0x100_0000_01b3);
        }
    }

    fn finish(&self) -> u64 {
        let mixed = (self.0 ^ (self.0 >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        mixed ^ (mixed >> 32)
    }
}

/// The stable hash of `text`.
pub fn hash(text: &str) -> u64 {
    let mut hasher = Fnv::default();
    hasher.write(text.as_bytes());
    hasher.finish()
}

/// Values behind small handles, which are reused once freed.
pub struct Slab<T> {
    slots: Vec<Option<Box<T>>>,
    free: Vec<u32>,
}

impl<T> Default for Slab<T> {
    fn default() -> Self {
        Self { slots: Vec::new(), free: Vec::new() }
    }
}

impl<T> Slab<T> {
    /// Stores `value`, and gives its handle.
    pub fn insert(&mut self, value: T) -> u32 {
        let handle = self.free.pop().unwrap_or_else(|| {
            self.slots.push(None);
            self.slots.len() as u32 - 1
        });
        self.slots[handle as usize] = Some(Box::new(value));
        handle
    }

    /// Frees a handle.
    pub fn remove(&mut self, handle: u32) {
        if self.slots[handle as usize].take().is_some() {
            self.free.push(handle);
        }
    }

    /// The value, if the handle is in use.
    pub fn get(&self, handle: u32) -> Option<&T> {
        self.slots.get(handle as usize)?.as_deref()
    }

    /// Every handle in use.
    pub fn handles(&self) -> Vec<u32> {
        let mut handles = Vec::new();
        for (handle, slot) in self.slots.iter().enumerate() {
            if slot.is_some() {
                handles.push(handle as u32);
            }
        }
        handles
    }
}

impl<T> Index<u32> for Slab<T> {
    type Output = T;

    fn index(&self, handle: u32) -> &T {
        self.get(handle).unwrap()
    }
}

impl<T> IndexMut<u32> for Slab<T> {
    fn index_mut(&mut self, handle: u32) -> &mut T {
        self.slots[handle as usize].as_mut().unwrap()
    }
}
