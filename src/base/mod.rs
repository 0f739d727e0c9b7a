//! Small things that every other module uses.

pub mod entry;
pub mod error;
pub mod fields;
pub mod page;
pub mod stamp;
pub mod table;
pub mod time;
pub mod version;

pub use entry::{Entry, Id};
pub use error::{Code, Error};
pub use page::{Ask, Page, Paging, Shape, Token};
pub use stamp::{Check, Millis, Stamp, Tick};
pub use version::Version;
