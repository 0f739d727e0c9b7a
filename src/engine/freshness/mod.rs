//! Freshness: when things were last invalidated, and which writes are under way.
//!
//! Each request takes a *lease* when it starts: the tick at that moment. An invalidation notes its
//! own tick on what it covers. A copy whose lease is older than that is stale, however late its
//! reply arrived. [`judge`] is that rule, with the rules of age beside it.

mod intents;
mod judge;

pub(crate) use intents::{INTENT_LIFE, Intents};
pub(crate) use judge::{Evidence, Verdict, judge};

use crate::base::stamp::FIRST_TICK;
use crate::base::{Check, Set, Tick};
use crate::store::{Origin, Reach};

/// One invalidation, as this engine takes it in.
#[derive(Clone, Copy)]
pub(crate) struct Revocation {
    pub(crate) tick: Tick,
    pub(crate) origin: Origin,
    /// Whether a write makes it as it begins or ends, so that it may wait out a quiet time.
    pub(crate) is_of_write: bool,
    /// The collection whose rules will tell which of its orders in memory it concerns.
    pub(crate) followed_in: Option<crate::engine::handles::CollectionId>,
}

impl Revocation {
    /// Notes its tick in `urged_at`, unless it may wait.
    pub(crate) fn urge(self, urged_at: &mut Tick) {
        if !self.is_of_write {
            *urged_at = self.tick;
        }
    }
}

#[derive(Default)]
pub(crate) struct Freshness {
    last_notice: Tick,
    all_revoked_at: Tick,
    reset_at: Tick,
    /// The ticks of the invalidations that refetch nothing by themselves.
    lazy: Set<Tick>,
}

impl Freshness {
    /// The tick of the last notice of any kind.
    pub(crate) fn last_notice(&self) -> Tick {
        self.last_notice.max(FIRST_TICK)
    }

    /// The tick of the last invalidation of everything.
    pub(crate) fn all_revoked_at(&self) -> Tick {
        self.all_revoked_at.max(FIRST_TICK)
    }

    /// The tick of the last reset. Versions from before it say nothing.
    pub(crate) fn reset_at(&self) -> Tick {
        self.reset_at
    }

    pub(crate) fn note_notices(&mut self, tick: Tick) {
        self.last_notice = tick;
    }

    /// What the last notice has made stale is fetched only by a view that checks it after now.
    pub(crate) fn make_lazy(&mut self) {
        self.lazy.insert(self.last_notice);
    }

    /// Whether a view that made `check` need not act on the invalidation at `revoked_at`.
    pub(crate) fn excuses(&self, revoked_at: Tick, check: &Check) -> bool {
        revoked_at > check.tick && self.lazy.contains(&revoked_at)
    }

    pub(crate) fn note_revocation(&mut self, reach: Reach, tick: Tick) {
        if matches!(reach, Reach::All | Reach::Reset) {
            self.all_revoked_at = tick;
        }
        if reach == Reach::Reset {
            self.reset_at = tick;
        }
    }
}
