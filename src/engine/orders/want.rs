//! What a view asks of its list, and what it is told.

use super::Watch;
use crate::base::{Check, Error, Meta, Millis, Side, Stamp, Tick};
use crate::engine::handles::{Holding, Mode, Priority, ViewId};
use crate::engine::options::ViewKind;
use crate::list::{FeedOptions, Reader};

/// What the app has asked of a feed since it was last read.
#[derive(Clone, Copy, Default)]
pub(crate) struct Steps {
    /// A page more, on each side.
    pub(crate) pages: [bool; 2],
    /// This many rows at least.
    pub(crate) least: usize,
    pub(crate) shows_new: bool,
    /// That a page which has failed is to hold up no other.
    pub(crate) gives_up: bool,
}

impl Steps {
    /// Has `reader` want the rows that they ask for.
    pub(crate) fn ask_of(self, reader: &mut Reader) {
        if self.gives_up {
            reader.want_nothing();
        }
        reader.want_rows(self.least);
        // A plain feed that has no rows yet has no next page either.
        let may_go_on = !reader.is_new() || reader.options().goes_back();
        for side in Side::BOTH.into_iter().filter(|side| self.pages[*side] && may_go_on) {
            reader.want_more(side);
        }
    }
}

/// What a feed wants, beside what any view does.
#[derive(Clone)]
pub(crate) struct FeedWant {
    /// Names its reader, for as long as the app holds the feed.
    pub(crate) key: u32,
    pub(crate) options: FeedOptions,
    pub(crate) steps: Steps,
    /// It shows its new rows at once if its head has this lease, or a later one.
    pub(crate) live_from: Tick,
}

/// What a view wants of a list.
pub(crate) struct Want {
    pub(crate) view: ViewId,
    pub(crate) kind: ViewKind,
    pub(crate) mode: Mode,
    pub(crate) start: u64,
    pub(crate) count: u32,
    pub(crate) check: Check,
    /// The tick at which it came to want these rows.
    pub(crate) wanted_at: Tick,
    /// IDs with an earlier lease are to be fetched again, to repair something.
    pub(crate) refetch_before: Tick,
    /// Whether this is its first reading.
    pub(crate) is_new: bool,
    /// Whether it shows these rows already.
    pub(crate) is_shown: bool,
    /// Whether it is a window that is still moving, and so asks for nothing.
    pub(crate) is_moving: bool,
    pub(crate) holding: Holding,
    /// Whether it has its rows fetched again for the sake of their items.
    pub(crate) needs_items: bool,
    pub(crate) feed: Option<FeedWant>,
    /// Whether it warms rows that a view is about to show.
    pub(crate) warms: bool,
    /// Whether it refreshes a whole list by itself, with `since`.
    pub(crate) renews: bool,
}

/// How a view's order stands.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct OrderState {
    /// Whether all the IDs wanted are known.
    pub(crate) is_complete: bool,
    pub(crate) total: Option<u64>,
    pub(crate) has_next: bool,
    pub(crate) is_stale: bool,
    pub(crate) is_revoked: bool,
    /// How many reads and requests it waits for.
    pub(crate) waits: u32,
    pub(crate) is_fetching: bool,
    pub(crate) is_reading: bool,
    /// Whether it is time for that view to do so.
    pub(crate) wants_renewal: bool,
    /// Whether a refresh is held back, by `minRefreshInterval` or by a write.
    pub(crate) is_deferred: bool,
    /// The oldest lease among what it waits to have refreshed, or 0 where it has nothing yet.
    pub(crate) answered_lease: Option<Tick>,
    /// The oldest time and lease among the IDs shown.
    pub(crate) oldest: Option<(Millis, Tick)>,
    /// The stamp of the latest reply of its orders.
    pub(crate) latest: Option<Stamp>,
    pub(crate) error: Option<Error>,
    pub(crate) new_count: u32,
    pub(crate) wants_more: bool,
    /// How many IDs a read of them all has so far.
    pub(crate) loaded: u32,
    pub(crate) has_previous: bool,
    pub(crate) wants_previous: bool,
    pub(crate) meta: Option<Meta>,
}

impl Want {
    /// Whether it only looks, and starts nothing.
    pub(super) fn is_peek(&self) -> bool {
        self.mode == Mode::Peek
    }

    /// Whether it reads ahead, and so takes any IDs that are held, however stale.
    pub(super) fn is_ahead(&self) -> bool {
        self.mode == Mode::Ahead
    }

    pub(super) fn priority(&self) -> Priority {
        self.kind.priority(self.mode)
    }

    /// The position of the first entry that it takes. A sweep looks through them all.
    pub(crate) fn first(&self) -> u64 {
        if self.kind == ViewKind::Sweep { 0 } else { self.start }
    }
}

impl OrderState {
    /// The oldest lease among the IDs shown, or 0 if there are none.
    pub(crate) fn lease(&self) -> Tick {
        self.oldest.map_or(0, |(_, lease)| lease)
    }

    pub(crate) fn show_reader(&mut self, reader: &Reader, has_next: bool) {
        (self.has_previous, self.has_next, self.new_count) =
            (!reader.reaches_start(), has_next, reader.new_count() as u32);
        (self.wants_previous, self.wants_more) =
            (reader.awaits()[Side::Before], reader.awaits()[Side::After]);
    }

    fn wait(&mut self, answered_lease: Tick) {
        self.waits += 1;
        self.answered_lease =
            Some(self.answered_lease.map_or(answered_lease, |other| other.min(answered_lease)));
    }

    pub(super) fn wait_for_disk(&mut self) {
        self.is_reading = true;
        self.wait(0);
    }

    pub(super) fn wait_for_network(&mut self, answered_lease: Tick) {
        self.is_fetching = true;
        self.wait(answered_lease);
    }
}

/// What comes of a reading, beside the entries.
#[derive(Default)]
pub(crate) struct Findings {
    pub(crate) state: OrderState,
    /// The orders that the view now watches.
    pub(crate) watches: Vec<Watch>,
    /// When to read again, for a refresh that had to wait.
    pub(crate) wake_after: Option<Millis>,
    /// Whether the rows are from before and after a shift, and so must be fetched again as one.
    pub(crate) is_torn: bool,
}
