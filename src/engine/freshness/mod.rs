//! Freshness: when things were last invalidated, and which writes are under way.
//!
//! Each request takes a *lease* when it starts: the tick at that moment. An invalidation notes its
//! own tick on what it covers. A copy whose lease is older than that is stale, however late its
//! reply arrived. [`judge`] is that rule, with the rules of age beside it.

mod judge;

pub(crate) use judge::{Evidence, Verdict, judge};

use super::effect::Timer;
use super::io::Io;
use crate::base::stamp::FIRST_TICK;
use crate::base::{Check, Map, Millis, Set, Tick};
use crate::json::Json;
use crate::store::{Intent, Notice, Owner, Reach, Target};

/// How long a write's intent holds, should its tab die.
pub(crate) const INTENT_LIFE: Millis = 30_000.0;

#[derive(Default)]
pub(crate) struct Freshness {
    last_notice: Tick,
    all_revoked_at: Tick,
    reset_at: Tick,
    /// The ticks of the invalidations that refetch nothing by themselves.
    lazy: Set<Tick>,
    /// What each write under way may change, here and in other tabs.
    writes: Map<u64, Vec<Target>>,
    /// How many of those targets name each item, by collection and ID.
    written_items: Map<String, Map<String, usize>>,
    /// The other targets, each with how many writes have it.
    written_widely: Vec<(Target, usize)>,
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

    pub(crate) fn is_under_way(&self, write: u64) -> bool {
        self.writes.contains_key(&write)
    }

    /// Whether a write under way may be changing the copy of `owner`.
    pub(crate) fn is_being_written<J: Json>(&self, owner: Owner) -> bool {
        !self.writes.is_empty() && self.count_writes::<J>(owner) > 0
    }

    /// The same, leaving out `write`.
    pub(crate) fn has_other_writes<J: Json>(&self, owner: Owner, write: u64) -> bool {
        let own = self.writes.get(&write).into_iter().flatten();
        self.count_writes::<J>(owner) > own.filter(|target| target.covers::<J>(owner)).count()
    }

    fn count_writes<J: Json>(&self, owner: Owner) -> usize {
        let items = self.written_items.get(owner.collection).filter(|_| owner.params.is_none());
        let wide = self.written_widely.iter().filter(|(target, _)| target.covers::<J>(owner));
        items.and_then(|items| items.get(owner.name)).unwrap_or(&0)
            + wide.map(|(_, count)| count).sum::<usize>()
    }

    fn counter(&mut self, target: &Target) -> &mut usize {
        if target.is_item() {
            let items = self.written_items.entry(target.collection.clone()).or_default();
            return items.entry(target.name.clone()).or_default();
        }
        let index = self.written_widely.iter().position(|(known, _)| known == target).unwrap_or_else(|| {
            self.written_widely.push((target.clone(), 0));
            self.written_widely.len() - 1
        });
        &mut self.written_widely[index].1
    }

    /// Takes in that a write has begun.
    pub(crate) fn hold<J>(&mut self, io: &mut Io<J>, intent: &Intent) {
        let targets = self.writes.entry(intent.write).or_default();
        if targets.is_empty() {
            io.arm(Timer::Intent(intent.write), (intent.expires - io.now()).clamp(0.0, INTENT_LIFE));
        }
        if !targets.contains(&intent.target) {
            targets.push(intent.target.clone());
            *self.counter(&intent.target) += 1;
        }
    }

    /// Takes in that a write has ended. Gives the targets that no other write has.
    pub(crate) fn release<J>(&mut self, io: &mut Io<J>, write: u64) -> Vec<Target> {
        io.disarm(Timer::Intent(write));
        let mut targets = self.writes.remove(&write).unwrap_or_default();
        targets.retain(|target| {
            let count = self.counter(target);
            *count -= 1;
            *count == 0
        });
        for target in targets.iter().filter(|target| target.is_item()) {
            self.written_items.get_mut(&target.collection).map(|items| items.remove(&target.name));
        }
        self.written_widely.retain(|(_, count)| *count > 0);
        targets
    }

    /// What to announce when a writer is taken for dead, and its write for perhaps done.
    pub(crate) fn expiry_notices(&self, write: u64) -> Vec<Notice> {
        let Some(targets) = self.writes.get(&write) else { return Vec::new() };
        targets.iter().cloned().map(Notice::Stale).chain([Notice::Release(write)]).collect()
    }
}
