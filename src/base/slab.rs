//! Containers whose keys are typed handles.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

/// A small number that stands for a value.
pub trait Handle: Copy + From<u32> + Into<u32> {}

impl<K: Copy + From<u32> + Into<u32>> Handle for K {}

/// A [`slab::Slab`] that gives out handles of the type `K`, and reuses them once freed.
pub struct Slab<K, T>(slab::Slab<Box<T>>, PhantomData<K>);

impl<K, T> Default for Slab<K, T> {
    fn default() -> Self {
        Self(slab::Slab::new(), PhantomData)
    }
}

impl<K: Handle, T> Slab<K, T> {
    /// Stores `value`, and gives its handle.
    pub fn insert(&mut self, value: T) -> K {
        K::from(self.0.insert(Box::new(value)) as u32)
    }

    /// Frees a handle.
    pub fn remove(&mut self, handle: K) {
        self.0.try_remove(handle.into() as usize);
    }

    /// The value, if the handle is in use.
    pub fn get(&self, handle: K) -> Option<&T> {
        self.0.get(handle.into() as usize).map(Box::as_ref)
    }

    /// The same, to be changed.
    pub fn get_mut(&mut self, handle: K) -> Option<&mut T> {
        self.0.get_mut(handle.into() as usize).map(Box::as_mut)
    }

    /// The handle that the next value gets.
    pub fn next_handle(&self) -> K {
        K::from(self.0.vacant_key() as u32)
    }

    /// Every value.
    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.0.iter().map(|(_, value)| &**value)
    }

    /// The same, to be changed.
    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.0.iter_mut().map(|(_, value)| &mut **value)
    }

    /// Every handle in use.
    pub fn handles(&self) -> Vec<K> {
        self.0.iter().map(|(handle, _)| K::from(handle as u32)).collect()
    }
}

/// The trap's stack names the caller, so the module need not hold the file and line of each.
fn freed() -> ! {
    panic!("a handle was used after it was freed")
}

impl<K: Handle, T> Index<K> for Slab<K, T> {
    type Output = T;

    fn index(&self, handle: K) -> &T {
        self.get(handle).unwrap_or_else(|| freed())
    }
}

impl<K: Handle, T> IndexMut<K> for Slab<K, T> {
    fn index_mut(&mut self, handle: K) -> &mut T {
        self.get_mut(handle).unwrap_or_else(|| freed())
    }
}

/// A value for each handle that something else gives out. It is the default until it is changed.
pub struct Table<K, T> {
    values: Vec<T>,
    default: T,
    keys: PhantomData<K>,
}

impl<K, T: Default> Default for Table<K, T> {
    fn default() -> Self {
        Self { values: Vec::new(), default: T::default(), keys: PhantomData }
    }
}

impl<K: Handle, T> Index<K> for Table<K, T> {
    type Output = T;

    fn index(&self, handle: K) -> &T {
        self.values.get(handle.into() as usize).unwrap_or(&self.default)
    }
}

impl<K: Handle, T: Default> IndexMut<K> for Table<K, T> {
    fn index_mut(&mut self, handle: K) -> &mut T {
        let index = handle.into() as usize;
        if index >= self.values.len() {
            self.values.resize_with(index + 1, T::default);
        }
        &mut self.values[index]
    }
}
