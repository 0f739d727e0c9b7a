//! Small things that every other module uses.

pub mod entry;
pub mod error;
pub mod fields;
mod hash;
pub mod page;
pub mod slab;
pub mod stamp;
pub mod time;
pub mod version;
mod warnings;

pub use entry::{Entry, Id, Meta, ids, places};
pub use error::{Code, Error};
pub use hash::hash;
pub use page::{Ask, Motive, Page, Paging, Shape, Side, Token};
pub use slab::{Slab, Table};
pub use stamp::{Check, Failure, Millis, Stamp, Tick};
pub use version::Version;
pub use warnings::Warnings;

/// The most IDs that one list may hold.
pub const MAX_IDS: usize = 2_000_000;

/// A hash map. Its keys are short IDs, for which the standard hasher is slow.
pub type Map<K, V> = rustc_hash::FxHashMap<K, V>;
/// A hash set, likewise.
pub type Set<K> = rustc_hash::FxHashSet<K>;
