//! A [`slab::Slab`] whose keys are the `u32` handles that the engine passes around.

use std::ops::{Index, IndexMut};

/// Values behind small handles, which are reused once freed.
pub struct Slab<T>(slab::Slab<Box<T>>);

impl<T> Default for Slab<T> {
    fn default() -> Self {
        Self(slab::Slab::new())
    }
}

impl<T> Slab<T> {
    /// Stores `value`, and gives its handle.
    pub fn insert(&mut self, value: T) -> u32 {
        self.0.insert(Box::new(value)) as u32
    }

    /// Frees a handle.
    pub fn remove(&mut self, handle: u32) {
        self.0.try_remove(handle as usize);
    }

    /// The value, if the handle is in use.
    pub fn get(&self, handle: u32) -> Option<&T> {
        self.0.get(handle as usize).map(Box::as_ref)
    }

    /// Every handle in use.
    pub fn handles(&self) -> Vec<u32> {
        self.0.iter().map(|(handle, _)| handle as u32).collect()
    }
}

impl<T> Index<u32> for Slab<T> {
    type Output = T;

    fn index(&self, handle: u32) -> &T {
        &self.0[handle as usize]
    }
}

impl<T> IndexMut<u32> for Slab<T> {
    fn index_mut(&mut self, handle: u32) -> &mut T {
        &mut self.0[handle as usize]
    }
}
