//! A list's order.
//!
//! | Type | Is | Keeps true |
//! |---|---|---|
//! | [`Segment`] | What one reply gave, with its stamp and tokens | A bounded size |
//! | [`Span`] | Segments with no gap | No ID twice |
//! | [`Spans`] | All that is held of one order | At most one span at the head; one total |
//! | [`Reader`] | Which entries one feed shows | Nothing of it is in the spans |
//! | [`Walk`] | A span that is loaded aside, and then takes the place of older ones | |
//! | [`Grid`] | Entries by position, for a list that can be jumped into | |
//!
//! Three rules hold for all of them:
//!
//! - **A list ends on evidence.** `pager.rs` decides that, and `doubt.rs` checks what may be a lie.
//!   `short.rs` tells a cap from hidden rows, and `empty.rs` those from a total that is too high.
//! - **Rows are joined only at a seam.** `seam.rs` makes those, and `search.rs` looks for one where a
//!   list has shifted. `spans.rs` applies each push to the replies that predate it.
//! - **Every request has a cause, and every cause comes to an end.** `fetch.rs` has the fuel.
//!
//! [`bucket`] and [`merge`] make one list of many; only their leaves are stored.

pub mod bucket;
mod doubt;
mod edge;
mod empty;
mod fetch;
mod grid;
mod line;
pub mod merge;
mod pager;
mod push;
mod reader;
mod seam;
mod search;
mod short;
mod span;
mod spans;
mod walk;

pub use doubt::{Doubt, Landmarks, Resolution};
pub use edge::{Next, Route, TokenAt};
pub use fetch::{Fetch, Step};
pub use grid::{BLOCK, Block, Extent, Grid, Slot};
pub use pager::{Pager, Stretch};
pub use push::Push;
pub use reader::{FeedOptions, Location, Reader};
pub use span::{Identity, MAX_SEGMENT, Segment, Span};
pub use spans::{Arrival, Pushed, Spans, Taken};
pub use walk::{Start, Walk};

pub use crate::base::MAX_IDS;

/// An entry for each letter, for the unit tests.
#[cfg(test)]
fn letters(ids: &str) -> Vec<crate::base::Entry> {
    ids.chars().map(|id| crate::base::Entry::new(&id.to_string(), false)).collect()
}
