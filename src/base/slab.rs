//! Values behind small handles.

use std::ops::{Index, IndexMut};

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
