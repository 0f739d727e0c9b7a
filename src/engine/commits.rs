//! Writing to the disk, behind the screen.

use super::disk::{Dirty, Health, Missed, STORAGE_DEADLINE, Writing};
use super::{Effect, Engine, Level, Timer};
use crate::base::{Error, Millis, Tick};
use crate::json::Json;
use crate::store::{Commit, Message, Notice, Outcome, Reach, Target};

/// How long a commit waits for more to write, and for the screen to be drawn.
const COMMIT_DELAY: Millis = 10.0;
/// The quota never lowers the budget below this.
const LEAST_BUDGET: u64 = 1 << 20;

impl<J: Json> Engine<J> {
    pub(super) fn begin_erase(&mut self) {
        let random = self.next_random();
        let epoch = self.disk.ledger.next_epoch(random);
        self.disk.epochs.push(epoch);
        (self.disk.erase, self.disk.due) = (Some(epoch), true);
    }

    /// Queues notices, which memory has taken in, for the disk and the other tabs.
    pub(super) fn queue_notices(&mut self, mut notices: Vec<Notice>, tick: Tick) {
        self.disk.since.get_or_insert(tick);
        self.disk.notices.append(&mut notices);
        self.disk.due = true;
    }

    /// Starts a job that ends when the notices so far are on disk, or the disk has failed.
    pub(super) fn when_durable(&mut self, must_succeed: bool) -> u32 {
        let job = self.next_serial();
        self.disk.jobs.push((job, must_succeed));
        self.disk.due = true;
        if self.disk.jobs.len() == 1 && self.disk.writing.is_some() {
            // It also waits for the commit before its own.
            self.arm(Timer::Storage(0), STORAGE_DEADLINE);
        }
        job
    }

    /// Starts a job that ends when all so far has been written, or the disk has failed.
    pub fn flush(&mut self) -> u32 {
        let job = self.next_serial();
        self.disk.dirty.push_back(Dirty::Flush(job));
        self.disk.due = true;
        job
    }

    pub(super) fn start_commit(&mut self) {
        let disk = &mut self.disk;
        if disk.health == Health::Hung || !disk.is_in_use() {
            return self.give_up_writing();
        }
        if disk.writing.is_some() {
            return;
        }
        let is_urgent = disk.erase.is_some() || !disk.notices.is_empty() || !disk.jobs.is_empty();
        // Puts wait for the first look at the ledger, which is their lease.
        let may_put = !disk.ledger_is_unknown() || disk.health == Health::Failed;
        if !disk.due {
            if !disk.dirty.is_empty() && !std::mem::replace(&mut disk.scheduled, true) {
                self.arm(Timer::Commit, COMMIT_DELAY);
            }
            return;
        }
        let (mut puts, mut jobs) = (Vec::new(), std::mem::take(&mut disk.jobs));
        if may_put {
            self.collect_puts(&mut puts, &mut jobs);
            self.views.handles().into_iter().for_each(|view| self.record_recent(view));
        }
        let disk = &mut self.disk;
        (disk.due, disk.scheduled) = (!disk.dirty.is_empty(), false);
        let mut recent = std::mem::take(&mut disk.recent);
        if disk.ledger_is_unknown() {
            puts.clear();
            recent.clear();
        }
        if puts.is_empty() && recent.is_empty() && !is_urgent && (jobs.is_empty() || disk.hits.is_empty()) {
            return jobs.into_iter().for_each(|(job, _)| self.effect(Effect::Done(job, None)));
        }
        let mut notices = std::mem::take(&mut disk.notices);
        if notices.iter().any(|notice| notice.target().is_some_and(Target::is_item)) {
            notices.push(Notice::Stale(Target::new(Reach::OtherBusters, "", &self.keys.buster, "")));
        }
        for put in puts
            .iter()
            .filter(|put| put.params.is_none() && (disk.erase.is_some() || !disk.has_stored(&put.collection)))
        {
            if !notices
                .iter()
                .rev()
                .take(8)
                .any(|notice| matches!(notice, Notice::Stored(name) if *name == put.collection))
            {
                notices.push(Notice::Stored(put.collection.clone()));
            }
        }
        let (erase, since, hits, known, budget) = (
            disk.erase.take(),
            disk.since.take(),
            std::mem::take(&mut disk.hits),
            disk.ledger.clone(),
            disk.budget,
        );
        let commit = Commit {
            keys: self.keys.clone(),
            known,
            birth: self.next_random(),
            erase,
            notices,
            puts,
            recent,
            hits,
            budget,
        };
        let number = self.next_serial();
        self.arm(Timer::Storage(number), STORAGE_DEADLINE);
        self.effect(Effect::Commit(Box::new(commit.clone())));
        let told = std::mem::take(&mut self.disk.told);
        self.disk.writing = Some(Writing { number, commit, since, told, jobs });
    }

    /// Whether to answer a commit that the quota has refused with [`make_room`](crate::store::make_room),
    /// and another try. Where the last room made did not help, the rest stays stored.
    pub fn may_make_room(&mut self) -> bool {
        !std::mem::replace(&mut self.disk.made_room, true)
    }

    /// Room has been made after `error`, and `bytes` are left. That is the budget from now on.
    pub fn handle_room(&mut self, error: Error, bytes: u64, evicted: u32) {
        self.disk.budget = self.disk.budget.min(LEAST_BUDGET.max(bytes / 8 * 9));
        self.report(error);
        self.note_evictions(Level::Disk, evicted);
    }

    /// Answers [`Effect::Commit`].
    pub fn handle_commit(&mut self, result: Result<Outcome, Error>) {
        let Some(Writing { number, commit, since, told, jobs }) = self.disk.writing.take() else {
            return;
        };
        self.disarm(Timer::Storage(number));
        let outcome = match result {
            Ok(outcome) => outcome,
            Err(error) => {
                let disk = &mut self.disk;
                let (mut notices, mut jobs) = (commit.notices, jobs);
                notices.append(&mut disk.notices);
                jobs.append(&mut disk.jobs);
                (disk.notices, disk.jobs, disk.told) = (notices, jobs, disk.told + told);
                (disk.since, disk.erase) = (since.or(disk.since), disk.erase.or(commit.erase));
                disk.due = false;
                self.storage_failed(Some(error));
                self.give_up_writing();
                return;
            }
        };
        self.storage_answered();
        if self.disk.jobs.is_empty() {
            self.disarm(Timer::Storage(0));
        }
        let Outcome { before, after, bytes, evicted } = outcome;
        let changed = before.seq != after.seq;
        // The notices stay in view while the ledger before them is taken in.
        let mut later = std::mem::replace(&mut self.disk.notices, commit.notices);
        let count = self.disk.notices.len();
        self.disk.notices.append(&mut later);
        self.sync(before);
        if !self.disk.epochs.contains(&after.epoch) {
            self.disk.epochs.push(after.epoch);
        }
        let later = self.disk.notices.split_off(count.min(self.disk.notices.len()));
        let notices = std::mem::replace(&mut self.disk.notices, later);

        if changed {
            let message = Message {
                birth: after.birth,
                seq: after.seq,
                epoch: after.epoch,
                cleared: commit.erase.is_some(),
                notices,
            };
            self.effect(Effect::Broadcast(message.write()));
        }
        self.disk.first_seq.get_or_insert(after.seq);
        if after.birth != self.disk.ledger.birth || after.seq > self.disk.ledger.seq {
            self.disk.ledger = after;
        }
        self.disk.made_room &= commit.puts.is_empty();
        self.disk_bytes = bytes as f64;
        if self.disk.notices.is_empty()
            && self.disk.erase.is_none()
            && std::mem::take(&mut self.disk.missed) != Missed::Nothing
        {
            self.effect(Effect::Missed(Missed::Nothing));
        }
        self.note_evictions(Level::Disk, evicted);
        jobs.into_iter().for_each(|(job, _)| self.effect(Effect::Done(job, None)));
    }
}
