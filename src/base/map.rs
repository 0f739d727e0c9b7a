//! A hash table from text to a number, with linear probing. The standard one is several times as
//! large in the download, and slower where the compiler optimises for size.

use std::rc::Rc;

/// FNV-1a with a final mix. It is unseeded, so that its values can be stored.
pub fn hash(text: &str) -> u64 {
    let mut hash = 0u64;
    for &byte in text.as_bytes() {
        hash = (hash ^ u64::from(byte) ^ 0x9e00).wrapping_mul(0x100_0000_01b3);
    }
    let mixed = (hash ^ (hash >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    mixed ^ (mixed >> 32)
}

#[derive(Clone)]
struct Slot {
    key: Rc<str>,
    hash: usize,
    value: u32,
}

/// From text to a handle or a position.
#[derive(Clone, Default)]
pub struct Map {
    /// A power of two of them, at most half in use.
    slots: Vec<Option<Slot>>,
    len: usize,
}

impl Map {
    /// A map that takes `len` keys without growing.
    pub fn with_room(len: usize) -> Self {
        let mut slots = Vec::new();
        slots.resize_with(if len > 0 { (2 * len).next_power_of_two() } else { 0 }, || None);
        Self { slots, len: 0 }
    }

    /// The slot that has `key`, or else the one that would take it.
    fn find(&self, key: &str, hash: usize) -> usize {
        let mask = self.slots.len().saturating_sub(1);
        let mut at = hash & mask;
        while let Some(Some(slot)) = self.slots.get(at)
            && (slot.hash != hash || *slot.key != *key)
        {
            at = (at + 1) & mask;
        }
        at
    }

    /// The value of `key`.
    pub fn get(&self, key: &str) -> Option<u32> {
        Some(self.slots.get(self.find(key, hash(key) as usize))?.as_ref()?.value)
    }

    /// Adds `key`, and gives whether it is new. If not, it keeps its value.
    pub fn insert(&mut self, key: &Rc<str>, value: u32) -> bool {
        if 2 * self.len >= self.slots.len() {
            let mut old = std::mem::replace(&mut self.slots, Self::with_room(2 * self.len.max(4)).slots);
            for slot in old.iter_mut().filter_map(Option::take) {
                let at = self.find(&slot.key, slot.hash);
                self.slots[at] = Some(slot);
            }
        }
        let hash = hash(key) as usize;
        let at = self.find(key, hash);
        let is_new = self.slots[at].is_none();
        if is_new {
            self.slots[at] = Some(Slot { key: key.clone(), hash, value });
            self.len += 1;
        }
        is_new
    }

    /// Takes `key` out.
    pub fn remove(&mut self, key: &str) {
        let mut at = self.find(key, hash(key) as usize);
        if self.slots.get_mut(at).and_then(Option::take).is_none() {
            return;
        }
        self.len -= 1;
        // The slots that follow may have been pushed past this one, so each is placed anew.
        loop {
            at = (at + 1) % self.slots.len();
            let Some(slot) = self.slots[at].take() else { return };
            let place = self.find(&slot.key, slot.hash);
            self.slots[place] = Some(slot);
        }
    }

    /// The values, in no order.
    pub fn values(&self) -> impl Iterator<Item = u32> {
        self.slots.iter().flatten().map(|slot| slot.value)
    }
}
