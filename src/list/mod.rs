//! A list's order, as runs of entries.
//!
//! A [`Chain`] is one [`Run`] from the head, which any kind of paging can grow. A [`Grid`] holds
//! runs at positions, for lists that can be jumped into. A [`Feed`] is a chain that keeps the
//! reader's place. [`bucket`] and [`merge`] make one list of many; only their leaves are stored.
//!
//! A feed that goes both ways has a [`Place`] in [`Spans`], which may lie anywhere in the list. A
//! [`Walk`] loads a new one.

pub mod bucket;
mod chain;
mod feed;
mod grid;
mod line;
pub mod merge;
mod pager;
mod place;
mod push;
mod run;
mod seam;
mod span;
mod spans;
mod walk;

pub use chain::Chain;
pub use feed::Feed;
pub use grid::{BLOCK, Block, Extent, Grid, Slot};
pub use pager::{Pager, Stretch};
pub use place::{Location, Manner, Place};
pub use push::Push;
pub use run::{Edition, Mark, Run};
pub use span::{Segment, Span};
pub use spans::Spans;
pub use walk::{Origin, Step, Walk};

/// The most IDs that one list may hold.
pub const MAX_IDS: usize = 2_000_000;
