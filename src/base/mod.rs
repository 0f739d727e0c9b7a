//! Small things that every other module uses.

pub mod entry;
pub mod error;
pub mod fields;
pub mod map;
pub mod page;
pub mod slab;
pub mod stamp;
pub mod time;
pub mod vec;
pub mod version;

pub use entry::{Entry, Id};
pub use error::{Code, Error};
pub use map::{Map, hash};
pub use page::{Ask, Page, Paging, Shape, Token};
pub use slab::Slab;
pub use stamp::{Check, Millis, Stamp, Tick};
pub use vec::{Gather, Keep, Queue};
pub use version::Version;
