//! When a copy is from, and whether that is too long ago.

use super::Error;

/// Milliseconds: since 1970, or a duration.
pub type Millis = f64;

/// An engine's logical clock. Ticks order events; the time never does.
pub type Tick = u64;

/// The tick that everything is revoked at to begin with, so that tick 0 always means stale.
pub const FIRST_TICK: Tick = 1;

/// The provenance of an item's copy, or of a run of IDs.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Stamp {
    /// When its request was sent.
    pub at: Millis,
    /// The tick at which its request began. An invalidation after that revokes it.
    pub lease: Tick,
    /// The tick at which it arrived here, or 0 if it came from the disk.
    pub arrived: Tick,
}

/// A moment at which a view looked at the age of its data.
#[derive(Clone, Copy, Default)]
pub struct Check {
    /// The time then.
    pub at: Millis,
    /// The tick then.
    pub tick: Tick,
    /// If not 0, only a reply to a request begun after this tick will do.
    pub force: Tick,
}

impl Stamp {
    /// Whether `check` found this older than `limit`. What arrived since the check never is, and
    /// a stamp from the future always is.
    pub fn is_older(&self, limit: Millis, check: &Check, now: Millis) -> bool {
        self.arrived < check.tick && (check.at - self.at >= limit || self.at > now)
    }

    /// The lease of the request that brought this, or 0 if none of this engine's did.
    pub fn answered(&self) -> Tick {
        if self.arrived > 0 { self.lease } else { 0 }
    }

    /// When this engine asked for it, if it did.
    pub fn fetched_at(self) -> Option<Millis> {
        (self.arrived > 0).then_some(self.at)
    }

    /// Whether a reply with this stamp takes the place of `old`. What the disk gave while the
    /// request was under way has the later lease, but is the better only after an invalidation.
    pub fn replaces(&self, old: &Self, revoked_at: Tick) -> bool {
        self.lease >= old.lease || (old.arrived == 0 && self.lease >= revoked_at)
    }

    /// Whether this says something that `other` may lack. Ticks tell where one was requested after the
    /// other had come. Else, as for copies from the disk, the times do.
    pub fn is_newer_than(&self, other: &Self) -> bool {
        let follows = |a: &Self, b: &Self| a.answered() > b.lease.max(b.arrived);
        !follows(other, self) && (follows(self, other) || self.at >= other.at)
    }

    /// The stamp of what rests on both this and `other`.
    pub fn oldest(self, other: Self) -> Self {
        Self {
            at: self.at.min(other.at),
            lease: self.lease.min(other.lease),
            arrived: self.arrived.min(other.arrived),
        }
    }

    /// Whether `check` insists on a newer reply than this.
    pub fn is_forced(&self, check: &Check) -> bool {
        check.force > 0 && (self.arrived == 0 || self.lease < check.force)
    }
}

/// What is left of `interval` since `last`. Nothing is, if the clock has jumped back.
pub fn remaining(interval: Millis, last: Millis, now: Millis) -> Millis {
    if last > now { 0.0 } else { (last + interval - now).max(0.0) }
}

/// A request that has failed for good.
#[derive(Clone)]
pub struct Failure {
    /// `None` where a replica never caught up.
    pub error: Option<Error>,
    /// The request's stamp.
    pub stamp: Stamp,
}

impl Failure {
    /// Whether it still speaks against asking again: it came after the tick `since`, and its
    /// request began no earlier than `lease`.
    pub fn stands(&self, since: Tick, lease: Tick) -> bool {
        self.stamp.arrived > since && self.stamp.lease >= lease
    }
}
