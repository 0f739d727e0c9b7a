//! The stored format, which `docs/stored-format.md` describes, and the write transaction.

mod budget;
mod commit;
mod ledger;
pub mod lists;
mod notice;
mod recent;
mod record;
mod terms;

pub use budget::{Hits, USAGE, is_kept, make_room, queue_of_base};
pub use commit::{Commit, Committed, Put, Transaction};
pub use ledger::Ledger;
pub use notice::{Intent, Message, Notice, Origin, Owner, Reach, Target};
pub use recent::{MAX_RECENT, MAX_RECENT_ROWS, RecentView};
pub use record::{Head, Keys, Presence, Record};
pub use terms::TERMS;
