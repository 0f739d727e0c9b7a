//! The writes under way, here and in other tabs.
//!
//! Such a write makes copies stale, and never stops them from being fetched. Only its own
//! invalidations wait, for its first two seconds, so that a quick write costs one refresh.

use std::collections::VecDeque;

use crate::base::{Check, Map, Millis, Stamp, Tick};
use crate::engine::effect::Timer;
use crate::engine::io::Io;
use crate::json::Json;
use crate::store::{Intent, Notice, Owner, Target};

/// How long a write's intent holds, should its tab die.
pub(crate) const INTENT_LIFE: Millis = 30_000.0;
/// For how long its start causes no request.
const QUIET_TIME: Millis = 2000.0;
const MAX_ENDED: usize = 1000;

/// How many writes have a target.
#[derive(Clone, Copy, Default)]
pub(crate) struct Tally {
    writes: usize,
    /// How many of those are in their quiet time, and when the first of such a run began.
    quiet: usize,
    since: Tick,
}

impl Tally {
    pub(crate) fn are_under_way(self) -> bool {
        self.writes > 0
    }

    /// Whether a stale copy waits for the end of those that are quiet: no other invalidation has `urged`
    /// it, and no `check` since they began is unanswered.
    pub(crate) fn hold_back(self, stamp: Stamp, urged_at: Tick, check: &Check) -> bool {
        self.quiet > 0
            && stamp.lease >= urged_at
            && (check.tick < self.since || stamp.answered() > check.tick)
    }
}

struct Write {
    targets: Vec<Target>,
    is_quiet: bool,
}

#[derive(Default)]
pub(crate) struct Intents {
    writes: Map<u64, Write>,
    /// For the targets that name an item, by its collection and its ID.
    items: Map<String, Map<String, Tally>>,
    wide: Vec<(Target, Tally)>,
    /// The latest writes that have ended. Tabs whose disks fail pass notices on, so a start may come after its end.
    ended: VecDeque<u64>,
}

impl Intents {
    pub(crate) fn is_under_way(&self, write: u64) -> bool {
        self.writes.contains_key(&write)
    }

    pub(crate) fn has_ended(&self, write: u64) -> bool {
        self.ended.contains(&write)
    }

    /// What a write may change.
    pub(crate) fn targets(&self, write: u64) -> &[Target] {
        self.writes.get(&write).map_or(&[], |write| &write.targets)
    }

    /// The sum of the tallies that cover the copy of `owner`.
    pub(crate) fn covering<J: Json>(&self, owner: Owner) -> Tally {
        let mut sum = Tally { since: Tick::MAX, ..Tally::default() };
        if self.writes.is_empty() {
            return sum;
        }
        let item = self
            .items
            .get(owner.collection)
            .filter(|_| owner.params.is_none())
            .and_then(|ids| ids.get(owner.name));
        let wide = self.wide.iter().filter(|(target, _)| target.covers::<J>(owner)).map(|(_, tally)| tally);
        for tally in wide.chain(item) {
            (sum.writes, sum.quiet) = (sum.writes + tally.writes, sum.quiet + tally.quiet);
            sum.since = sum.since.min(if tally.quiet > 0 { tally.since } else { Tick::MAX });
        }
        sum
    }

    /// Whether a write under way may be changing the copy of `owner`.
    pub(crate) fn is_being_written<J: Json>(&self, owner: Owner) -> bool {
        self.covering::<J>(owner).are_under_way()
    }

    /// The same, leaving out `write`.
    pub(crate) fn has_other_writes<J: Json>(&self, owner: Owner, write: u64) -> bool {
        self.covering::<J>(owner).writes
            > self.targets(write).iter().filter(|own| own.covers::<J>(owner)).count()
    }

    fn tally(&mut self, target: &Target) -> &mut Tally {
        if target.is_item() {
            return self
                .items
                .entry(target.collection.clone())
                .or_default()
                .entry(target.name.clone())
                .or_default();
        }
        let index = self.wide.iter().position(|(known, _)| known == target).unwrap_or_else(|| {
            self.wide.push((target.clone(), Tally::default()));
            self.wide.len() - 1
        });
        &mut self.wide[index].1
    }

    /// Takes in that a write has begun. Gives whether that is news of its target.
    pub(crate) fn hold<J>(&mut self, io: &mut Io<J>, intent: &Intent) -> bool {
        let write = self.writes.entry(intent.write).or_insert_with(|| {
            let life = (intent.expires - io.now()).clamp(0.0, INTENT_LIFE);
            let quiet_time = life - (INTENT_LIFE - QUIET_TIME);
            io.arm(Timer::Intent(intent.write), life);
            if quiet_time > 0.0 {
                io.arm(Timer::Quiet(intent.write), quiet_time);
            }
            Write { targets: Vec::new(), is_quiet: quiet_time > 0.0 }
        });
        let (is_new, is_quiet) = (!write.targets.contains(&intent.target), write.is_quiet);
        if is_new {
            write.targets.push(intent.target.clone());
            let tally = self.tally(&intent.target);
            if tally.quiet == 0 {
                tally.since = io.tick();
            }
            (tally.writes, tally.quiet) = (tally.writes + 1, tally.quiet + usize::from(is_quiet));
        }
        is_new
    }

    /// Ends a write's quiet time. Gives the targets for which no other write is in its own.
    pub(crate) fn end_quiet(&mut self, write: u64) -> Vec<Target> {
        let Some(write) = self.writes.get_mut(&write).filter(|write| write.is_quiet) else {
            return Vec::new();
        };
        write.is_quiet = false;
        let mut targets = write.targets.clone();
        targets.retain(|target| {
            let tally = self.tally(target);
            tally.quiet -= 1;
            tally.quiet == 0
        });
        targets
    }

    /// Takes in that a write has ended. Gives the targets for which that changes anything.
    pub(crate) fn release<J>(&mut self, io: &mut Io<J>, write: u64) -> Vec<Target> {
        let Some(Write { mut targets, is_quiet }) = self.writes.remove(&write) else { return Vec::new() };
        self.ended.truncate(MAX_ENDED);
        self.ended.push_front(write);
        io.disarm(Timer::Intent(write));
        io.disarm(Timer::Quiet(write));
        targets.retain(|target| {
            let tally = self.tally(target);
            (tally.writes, tally.quiet) = (tally.writes - 1, tally.quiet - usize::from(is_quiet));
            let Tally { writes, quiet, .. } = *tally;
            if let Some(ids) =
                self.items.get_mut(&target.collection).filter(|_| writes == 0 && target.is_item())
            {
                ids.remove(&target.name);
            }
            writes == 0 || (is_quiet && quiet == 0)
        });
        self.wide.retain(|(_, tally)| tally.writes > 0);
        targets
    }

    /// What to announce when a writer is taken for dead, and its write for perhaps done.
    pub(crate) fn expiry_notices(&self, write: u64) -> Vec<Notice> {
        Notice::all_stale(self.targets(write).to_vec(), self.is_under_way(write).then_some(write))
    }
}
