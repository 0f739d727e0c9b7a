//! Writing to the disk, behind the screen.

use super::{DEADLINE, OnFailure, Queued, Schedule, Storage, Urgent, Writing};
use crate::base::{Error, Millis, Tick};
use crate::engine::effect::{Effect, Missed, Timer};
use crate::engine::handles::{Cached, Job};
use crate::engine::io::Io;
use crate::json::Json;
use crate::store::{Commit, Committed, MAX_RECENT, Message, Notice, Put, Reach, RecentView, Target};

/// How long a commit waits for more to write, and for the screen to be drawn.
const COMMIT_DELAY: Millis = 10.0;
/// How long the record of recent views waits for a commit that happens anyway.
const RECENT_DELAY: Millis = 1000.0;
/// The most records in one transaction, so that none is a long task.
const MAX_PUTS: usize = 100;
/// The quota never lowers the budget below this.
const LEAST_BUDGET: u64 = 1 << 20;

impl<J: Json> Storage<J> {
    /// Notes that the records of an item or order are out of date.
    pub(crate) fn save(&mut self, cached: Cached) {
        if self.is_in_use() && self.unsaved.insert(cached) {
            self.queue.push_back(Queued::Put(cached));
        }
    }

    pub(crate) fn is_unsaved(&self, cached: Cached) -> bool {
        self.unsaved.contains(&cached)
    }

    /// Counts a hit towards keeping a record.
    pub(crate) fn note_hit(&mut self, key: &str) {
        if self.is_working() {
            self.hits.add(key);
        }
    }

    /// Queues notices, which memory took in at `tick`, for the disk and the other tabs.
    pub(crate) fn queue_notices(&mut self, mut notices: Vec<Notice>, tick: Tick) {
        self.urgent.since.get_or_insert(tick);
        self.urgent.notices.append(&mut notices);
        self.schedule = Schedule::Now;
    }

    /// Has the scope's records erased, under a new epoch.
    pub(crate) fn erase(&mut self, io: &mut Io<J>) {
        let epoch = self.ledger.next_epoch(io.next_random());
        self.epochs.push(epoch);
        (self.urgent.erase, self.schedule) = (Some(epoch), Schedule::Now);
    }

    /// Starts a job that ends when the notices so far are on disk, or the disk has failed.
    pub(crate) fn when_durable(&mut self, io: &mut Io<J>, on_failure: OnFailure) -> Job {
        let job = io.next_serial();
        self.urgent.jobs.push((job, on_failure));
        (self.urgent.wants_commit, self.schedule) = (true, Schedule::Now);
        if self.urgent.jobs.len() == 1 && self.writing.is_some() {
            io.arm(Timer::Jobs, DEADLINE);
        }
        job
    }

    /// Starts a job that ends when all so far has been written, or the disk has failed.
    pub(crate) fn flush(&mut self, io: &mut Io<J>) -> Job {
        let job = io.next_serial();
        self.queue.push_back(Queued::Flush(job));
        self.schedule = Schedule::Now;
        job
    }

    /// Has a commit follow soon, for the recent views. Gives whether one can.
    pub(crate) fn expect_recent(&mut self, io: &mut Io<J>) -> bool {
        if self.is_working() && !std::mem::replace(&mut self.is_recent_scheduled, true) {
            io.arm(Timer::Recent, RECENT_DELAY);
        }
        self.is_working()
    }

    pub(crate) fn add_recent(&mut self, view: RecentView) {
        if self.recent.len() == MAX_RECENT {
            self.recent.remove(0);
        }
        self.recent.push(view);
    }

    pub(crate) fn drop_recent(&mut self, collection: &str) {
        self.recent.retain(|view| view.collection != collection);
    }

    /// Takes [`Timer::Commit`] or [`Timer::Recent`].
    pub(crate) fn handle_commit_timer(&mut self, timer: Timer) {
        self.schedule = Schedule::Now;
        self.is_recent_scheduled &= timer != Timer::Recent;
    }

    /// Whether to start a commit now. If that is to be later, it sets the timer.
    pub(crate) fn is_commit_due(&mut self, io: &mut Io<J>) -> bool {
        if self.writing.is_none() && self.schedule == Schedule::Unplanned && !self.queue.is_empty() {
            self.schedule = Schedule::OnTimer;
            io.arm(Timer::Commit, COMMIT_DELAY);
        }
        self.writing.is_none() && self.schedule == Schedule::Now
    }

    /// Puts wait for the first look at the ledger, since a commit checks them against what was seen there.
    pub(crate) fn takes_puts(&self) -> bool {
        self.first_seq.is_some() || !self.is_working()
    }

    /// What to save next in a commit that has `count` records, if there is room.
    pub(crate) fn next_unsaved(&mut self, count: usize) -> Option<Cached> {
        // A change goes to the disk with its notice, so that other tabs find it there.
        let most = if self.urgent.notices.is_empty() { MAX_PUTS } else { 10 * MAX_PUTS };
        loop {
            match *self.queue.front().filter(|_| count < most)? {
                Queued::Put(cached) => return Some(cached),
                Queued::Flush(job) => self.urgent.jobs.push((job, OnFailure::GoOn)),
            }
            self.queue.pop_front();
        }
    }

    /// The records of what [`Storage::next_unsaved`] gave are in the commit.
    pub(crate) fn saved(&mut self, cached: Cached) {
        self.queue.pop_front();
        self.unsaved.remove(&cached);
    }

    pub(crate) fn start_commit(&mut self, io: &mut Io<J>, mut puts: Vec<Put<J>>) {
        self.schedule = if self.queue.is_empty() { Schedule::Unplanned } else { Schedule::Now };
        let mut recent = std::mem::take(&mut self.recent);
        if self.first_seq.is_none() || self.is_superseded {
            puts.clear();
            recent.clear();
        }
        let mut urgent = std::mem::take(&mut self.urgent);
        let is_needed = urgent.erase.is_some() || !urgent.notices.is_empty() || urgent.wants_commit;
        if puts.is_empty()
            && recent.is_empty()
            && !is_needed
            && (urgent.jobs.is_empty() || self.hits.is_empty())
        {
            return urgent.end_jobs(io);
        }
        self.add_implied_notices(&mut urgent, &puts);
        let (number, has_puts) = (io.next_serial(), !puts.is_empty());
        let commit = Commit {
            keys: self.keys.clone(),
            known: self.ledger.clone(),
            birth: io.next_random(),
            erase: urgent.erase,
            notices: urgent.notices.clone(),
            puts,
            recent,
            hits: std::mem::take(&mut self.hits),
            now: io.now(),
            budget: self.budget,
        };
        io.arm(Timer::Storage(number), DEADLINE);
        io.effect(Effect::Commit(Box::new(commit)));
        self.writing = Some(Writing { number, urgent, has_puts });
    }

    /// An item's invalidation also reaches other busters, and a collection's first put is noted.
    fn add_implied_notices(&self, urgent: &mut Urgent, puts: &[Put<J>]) {
        if urgent.notices.iter().any(|notice| notice.target().is_some_and(Target::is_item)) {
            urgent.notices.push(Notice::Stale(Target::new(Reach::OtherBusters, "", &self.keys.buster, "")));
        }
        let mut collections: Vec<&String> = Vec::new();
        for Put { collection, .. } in puts.iter().filter(|put| put.params.is_none()) {
            if (urgent.erase.is_some() || !self.ledger.has_stored(collection))
                && !collections.contains(&collection)
            {
                collections.push(collection);
                urgent.notices.push(Notice::Stored(collection.clone()));
            }
        }
    }

    pub(crate) fn is_committing(&self) -> bool {
        self.writing.is_some()
    }

    /// Whether to make room after the quota has refused a commit. Where the last room that was
    /// made did not help, the rest stays stored.
    pub(crate) fn may_make_room(&mut self) -> bool {
        !std::mem::replace(&mut self.has_made_room, true)
    }

    /// Room has been made, and `bytes` are left. That is about the budget from now on.
    pub(crate) fn lower_budget(&mut self, bytes: u64) {
        self.budget = self.budget.min(LEAST_BUDGET.max(bytes / 8 * 9));
    }

    /// Puts what a failed commit had back in line. Gives what is not going to be saved.
    pub(crate) fn commit_failed(&mut self, io: &mut Io<J>, error: Error) -> Vec<Cached> {
        let Some(Writing { number, urgent, .. }) = self.writing.take() else { return Vec::new() };
        io.disarm(Timer::Storage(number));
        let mut later = std::mem::replace(&mut self.urgent, urgent);
        let urgent = &mut self.urgent;
        urgent.notices.append(&mut later.notices);
        urgent.jobs.append(&mut later.jobs);
        urgent.broadcast_count += later.broadcast_count;
        (urgent.since, urgent.erase) = (urgent.since.or(later.since), later.erase.or(urgent.erase));
        self.schedule = Schedule::Unplanned;
        self.failed(io, Some(error));
        self.give_up_writing(io)
    }

    /// Ends a commit. The ledger as it was just before has been taken in.
    pub(crate) fn finish_commit(&mut self, io: &mut Io<J>, outcome: Committed) {
        let Some(Writing { number, mut urgent, has_puts }) = self.writing.take() else { return };
        let Committed { before, after, bytes, is_superseded, .. } = outcome;
        if is_superseded {
            io.effect(Effect::Superseded);
        }
        io.disarm(Timer::Storage(number));
        if self.urgent.jobs.is_empty() {
            io.disarm(Timer::Jobs);
        }
        if !self.epochs.contains(&after.epoch) {
            self.epochs.push(after.epoch);
        }
        if before.seq != after.seq {
            let (cleared, notices) = (urgent.erase.is_some(), std::mem::take(&mut urgent.notices));
            let message =
                Message { birth: after.birth, seq: after.seq, epoch: after.epoch, cleared, notices };
            self.broadcast(io, message, self.shares_data() && !is_superseded);
        }
        self.first_seq.get_or_insert(after.seq);
        if after.birth != self.ledger.birth || after.seq > self.ledger.seq {
            self.ledger = after;
        }
        self.has_made_room &= !has_puts;
        self.bytes = bytes;
        let has_caught_up = self.urgent.notices.is_empty() && self.urgent.erase.is_none();
        if has_caught_up && std::mem::take(&mut self.missed) != Missed::Nothing {
            io.effect(Effect::Missed(Missed::Nothing));
        }
        urgent.end_jobs(io);
    }
}

impl Urgent {
    fn end_jobs<J>(self, io: &mut Io<J>) {
        for (job, _) in self.jobs {
            io.effect(Effect::Done(job, None));
        }
    }
}
