//! When an order was last invalidated, and so which of its IDs are stale.

use std::ops::Range;

use crate::base::{Stamp, Tick};
use crate::engine::freshness::Revocation;

#[derive(Default)]
pub(super) struct Validity {
    revoked_at: Tick,
    urged_at: Tick,
    /// As `revoked_at`, leaving out the changes that its rule has followed.
    unfollowed_at: Tick,
    end_revoked_at: Tick,
    denied_at: Tick,
    /// The leases of what was last fetched for a view that was about to open.
    warmed: Range<Tick>,
}

impl Validity {
    /// Everything before `tick` is stale.
    pub(super) fn revoke(&mut self, tick: Tick) {
        (self.revoked_at, self.unfollowed_at, self.urged_at) = (tick, tick, tick);
    }

    /// The same for an invalidation that a write may have made.
    pub(super) fn take(&mut self, revocation: Revocation) {
        (self.revoked_at, self.unfollowed_at) = (revocation.tick, revocation.tick);
        revocation.urge(&mut self.urged_at);
    }

    /// The same for a change that the order's rule has followed. Gives whether that is news.
    pub(super) fn follow(&mut self, tick: Tick) -> bool {
        let is_news = self.revoked_at < tick;
        self.revoked_at = self.revoked_at.max(tick);
        is_news
    }

    /// An end that was seen before `tick` says nothing of the length.
    pub(super) fn revoke_end(&mut self, tick: Tick) {
        self.end_revoked_at = self.end_revoked_at.max(tick);
    }

    /// The backend has refused the order, so that nothing from before `tick` may be shown.
    pub(super) fn deny(&mut self, tick: Tick) {
        self.denied_at = tick;
    }

    pub(super) fn warm(&mut self, leases: Range<Tick>) {
        self.warmed = leases;
    }

    /// IDs with an earlier lease are stale.
    pub(super) fn revoked_at(&self) -> Tick {
        self.revoked_at
    }

    /// The same, leaving out the invalidations that writes make as they begin and end.
    pub(super) fn urged_at(&self) -> Tick {
        self.urged_at
    }

    /// IDs with an earlier lease say nothing of where the list ends.
    pub(super) fn end_floor(&self) -> Tick {
        self.revoked_at.max(self.end_revoked_at)
    }

    pub(super) fn denied_at(&self) -> Tick {
        self.denied_at
    }

    /// Whether the rule has followed every change since.
    pub(super) fn is_followed(&self, stamp: Stamp) -> bool {
        stamp.lease >= self.unfollowed_at
    }

    pub(super) fn is_warm(&self, stamp: Stamp) -> bool {
        stamp.arrived > 0 && self.warmed.contains(&stamp.lease)
    }
}
