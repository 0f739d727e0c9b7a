//! Storage: what is to be read and written, the ledger as last seen, and the disk's health. It
//! knows items and orders only by their handles; their owners turn them into records and back.
//!
//! This file has the state, and how the engine goes on when the disk fails.

mod commits;
mod reads;
mod tabs;

pub(crate) use reads::Wanted;

use std::collections::VecDeque;

use super::effect::{Effect, Missed, Timer};
use super::handles::{Cached, Job};
use super::io::Io;
use super::options::Surroundings;
use crate::base::{Code, Error, Millis, Set, Tick};
use crate::json::Json;
use crate::store::{Commit, Hits, Keys, Ledger, Message, Notice, Reach, RecentView, Target};

/// How long anything waits for storage. It is under 2 s, so that the page has time to go on.
const DEADLINE: Millis = 1800.0;
/// Past this many notices that the disk would not take, one that covers everything stands for them.
const MAX_UNWRITTEN: usize = 1000;

#[derive(Clone, Copy, PartialEq)]
enum Health {
    /// There is no IndexedDB.
    Absent,
    /// Nothing is to be stored, so far.
    Unused,
    Working,
    /// It has missed a deadline, and not answered since.
    Hung,
    Failed,
}

/// What it means that the disk has answered.
#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) enum Recovery {
    /// It was working anyway.
    None,
    /// What was taken for absent meanwhile may be stored.
    Back,
    /// The same, and the ledger had never been read. What is in memory may predate a `clear()`.
    FirstAnswer,
}

/// What a job makes of a failure of the disk.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum OnFailure {
    GoOn,
    Fail,
}

/// When the next commit starts.
#[derive(Clone, Copy, PartialEq)]
enum Schedule {
    Unplanned,
    OnTimer,
    Now,
}

#[derive(Clone, Copy)]
enum Queued {
    Put(Cached),
    /// A job that ends once all before it is written.
    Flush(Job),
}

/// What must reach the disk before the app goes on.
#[derive(Default)]
struct Urgent {
    notices: Vec<Notice>,
    /// The tick of the first notice.
    since: Option<Tick>,
    /// How many of the notices were broadcast without the disk.
    broadcast_count: usize,
    /// The epoch that a `clear()` is to bring.
    erase: Option<u64>,
    jobs: Vec<(Job, OnFailure)>,
    /// Whether a job needs a commit even if that is empty, to see the ledger.
    wants_commit: bool,
}

/// A commit under way.
struct Writing {
    number: u32,
    urgent: Urgent,
    has_puts: bool,
}

pub(crate) struct Storage<J> {
    keys: Keys,
    health: Health,
    missed: Missed,
    /// Whether the tab's term is over. See `store/terms.rs`.
    is_superseded: bool,
    budget: u64,
    bytes: u64,
    /// Whether room has been made, and no commit has gone through since.
    has_made_room: bool,

    /// The ledger as last seen. Memory has taken in all of it.
    ledger: Ledger,
    /// The sequence number at which it was first seen.
    first_seq: Option<u64>,
    /// The epochs that this engine has been in, or has left behind.
    epochs: Vec<u64>,
    /// Copies with an earlier lease were fetched while the ledger could not be read.
    ledger_known_at: Tick,

    reads: reads::Reads,

    urgent: Urgent,
    queue: VecDeque<Queued>,
    unsaved: Set<Cached>,
    recent: Vec<RecentView>,
    is_recent_scheduled: bool,
    hits: Hits,
    schedule: Schedule,
    writing: Option<Writing>,
    commits: std::marker::PhantomData<Commit<J>>,
}

impl<J: Json> Storage<J> {
    pub(crate) fn new(keys: Keys, budget: u64, surroundings: &Surroundings) -> Self {
        Self {
            keys,
            health: if surroundings.has_disk { Health::Unused } else { Health::Absent },
            missed: Missed::Nothing,
            is_superseded: false,
            budget,
            bytes: 0,
            has_made_room: false,
            ledger: Ledger::default(),
            // Whatever other tabs have done since the head start looked is taken in as news.
            first_seq: surroundings.is_disk_empty.then_some(0),
            epochs: vec![0],
            ledger_known_at: 0,
            reads: reads::Reads::default(),
            urgent: Urgent::default(),
            queue: VecDeque::new(),
            unsaved: Set::default(),
            recent: Vec::new(),
            is_recent_scheduled: false,
            hits: Hits::default(),
            schedule: Schedule::Unplanned,
            writing: None,
            commits: std::marker::PhantomData,
        }
    }

    pub(crate) fn is_working(&self) -> bool {
        self.health == Health::Working
    }

    pub(crate) fn supersede(&mut self) {
        self.is_superseded = true;
    }

    /// Whether what this tab fetches may go to the other tabs.
    pub(crate) fn shares_data(&self) -> bool {
        // Only a cache with no scope has other tabs but no disk, and those may be other users'.
        !self.is_superseded && self.health != Health::Absent
    }

    pub(crate) fn is_hung(&self) -> bool {
        self.health == Health::Hung
    }

    fn is_in_use(&self) -> bool {
        !matches!(self.health, Health::Absent | Health::Unused)
    }

    fn is_erasing(&self) -> bool {
        self.urgent.erase.is_some()
            || self.writing.as_ref().is_some_and(|writing| writing.urgent.erase.is_some())
    }

    /// Whether to ask it. One that failed is asked again, since that is quick.
    pub(crate) fn is_readable(&self) -> bool {
        matches!(self.health, Health::Working | Health::Failed) && !self.is_erasing()
    }

    /// Whether all has been read and written that can be.
    pub(crate) fn is_idle(&self) -> bool {
        self.reads.is_idle() && (!self.is_working() || (self.writing.is_none() && self.queue.is_empty()))
    }

    /// A request's lease is the ledger as known when it starts, so it waits until one is.
    pub(crate) fn lets_requests_start(&self) -> bool {
        !self.is_working() || self.first_seq.is_some()
    }

    /// Whether a copy with this lease may be stored. One from before the ledger was known may
    /// predate a `clear()`.
    pub(crate) fn may_store(&self, lease: Tick) -> bool {
        lease >= self.ledger_known_at
    }

    pub(crate) fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.bytes
    }

    /// The last tick, up to `now`, before which the disk has all of this engine's notices.
    pub(crate) fn durable_tick(&self, now: Tick) -> Tick {
        let writing = self.writing.as_ref().and_then(|writing| writing.urgent.since);
        writing.or(self.urgent.since).map_or(now, |since| since - 1)
    }

    /// Something is to be stored.
    pub(crate) fn start_using(&mut self) {
        if self.health == Health::Unused {
            self.health = Health::Working;
            self.read_ledger();
        }
    }

    /// Takes on what an earlier engine could not tell the disk. Gives what to announce.
    pub(crate) fn make_up_for(&mut self, io: &mut Io<J>, missed: Missed) -> Option<Notice> {
        if missed == Missed::Nothing || self.health == Health::Absent {
            return None;
        }
        self.start_using();
        self.missed = missed;
        if missed == Missed::Clear {
            self.erase(io);
            return None;
        }
        Some(Notice::Stale(Target::new(Reach::All, "", "", "")))
    }

    /// A read or a commit has gone through.
    pub(crate) fn answered(&mut self, io: &mut Io<J>) -> Recovery {
        if std::mem::replace(&mut self.health, Health::Working) == Health::Working {
            return Recovery::None;
        }
        if !self.urgent.notices.is_empty() || self.urgent.erase.is_some() {
            self.schedule = Schedule::Now;
        }
        if self.first_seq.is_some() {
            return Recovery::Back;
        }
        self.ledger_known_at = io.next_tick();
        Recovery::FirstAnswer
    }

    /// Reports a failure, unless the disk was failing already.
    pub(crate) fn failed(&mut self, io: &mut Io<J>, error: Option<Error>) {
        if let Some(error) = error.filter(|_| self.is_working()) {
            io.report(error);
        }
        self.health = Health::Failed;
    }

    /// Takes a deadline's timer. Gives whether the disk has missed it, and so counts as hung.
    pub(crate) fn handle_deadline(&mut self, io: &mut Io<J>, timer: Timer) -> bool {
        let is_missed = match (timer, &self.writing) {
            (Timer::Storage(number), writing) => {
                self.reads.is_current(number)
                    || writing.as_ref().is_some_and(|writing| writing.number == number)
            }
            (_, Some(writing)) => !writing.urgent.jobs.is_empty() || !self.urgent.jobs.is_empty(),
            (_, None) => false,
        };
        if !is_missed {
            return false;
        }
        let error = Error::new(Code::Storage, &["IndexedDB did not answer within 2 s; going on in memory"]);
        self.failed(io, Some(error));
        self.health = Health::Hung;
        if let Some(Writing { urgent, .. }) = &mut self.writing {
            let (cleared, epoch) = (urgent.erase.is_some(), urgent.erase.unwrap_or(0));
            let message = Message { cleared, epoch, notices: urgent.notices.clone(), ..Message::default() };
            urgent.broadcast_count = urgent.notices.len();
            self.urgent.jobs.append(&mut urgent.jobs);
            self.broadcast_without_disk(io, &message);
        }
        true
    }

    /// Tells the other tabs and the next start-up of what the disk has not taken.
    fn broadcast_without_disk(&mut self, io: &mut Io<J>, message: &Message) {
        if !message.cleared && message.notices.iter().all(|notice| matches!(notice, Notice::Stored(_))) {
            return;
        }
        if self.is_in_use() {
            self.missed = if self.is_erasing() { Missed::Clear } else { Missed::Invalidation };
            io.effect(Effect::Missed(self.missed));
        }
        self.broadcast(io, message.clone(), self.shares_data());
    }

    fn broadcast(&self, io: &mut Io<J>, mut message: Message, shares_data: bool) {
        if !shares_data {
            message.notices = message.notices.iter().filter_map(Notice::without_data).collect();
        }
        io.effect(Effect::Broadcast(message.write()));
    }

    /// Whether nothing can be written now, so that what waits must [`Storage::give_up_writing`].
    pub(crate) fn cannot_write(&self) -> bool {
        self.is_hung() || !self.is_in_use()
    }

    /// Lets all that waits for the disk go on without it. The notices are kept for later. Gives
    /// what is not going to be saved.
    pub(crate) fn give_up_writing(&mut self, io: &mut Io<J>) -> Vec<Cached> {
        let is_in_use = self.is_in_use();
        let urgent = &mut self.urgent;
        let jobs = std::mem::take(&mut urgent.jobs);
        urgent.wants_commit = false;
        let message = Message {
            cleared: (urgent.erase.is_some() && self.missed != Missed::Clear)
                || jobs.iter().any(|(_, on_failure)| *on_failure == OnFailure::Fail),
            epoch: urgent.erase.unwrap_or(0),
            notices: urgent.notices.get(urgent.broadcast_count..).unwrap_or(&[]).to_vec(),
            ..Message::default()
        };
        if !is_in_use {
            *urgent = Urgent::default();
        } else if urgent.notices.len() > MAX_UNWRITTEN {
            // The disk may have the start of a write, and must hear of its end.
            let known: Set<u64> = self.ledger.intents().map(|intent| intent.write).collect();
            urgent.notices.retain(|notice| matches!(notice, Notice::Release(write) if known.contains(write)));
            urgent.notices.push(Notice::Stale(Target::new(Reach::Reset, "", "", "")));
        }
        urgent.broadcast_count = urgent.notices.len();
        self.broadcast_without_disk(io, &message);
        for (job, on_failure) in jobs {
            let message =
                "IndexedDB could not be erased; that is tried again when it answers, or at the next start";
            let fails = on_failure == OnFailure::Fail && is_in_use;
            io.effect(Effect::Done(job, fails.then(|| Error::new(Code::Storage, &[message]))));
        }
        self.drop_queue(io)
    }

    fn drop_queue(&mut self, io: &mut Io<J>) -> Vec<Cached> {
        let mut dropped = Vec::new();
        while let Some(queued) = self.queue.pop_front() {
            match queued {
                Queued::Flush(job) => io.effect(Effect::Done(job, None)),
                Queued::Put(cached) => dropped.extend(self.unsaved.take(&cached)),
            }
        }
        dropped
    }

    /// Forgets all that was to be read or written of the scope's data.
    pub(crate) fn clear(&mut self, io: &mut Io<J>) {
        self.drop_queue(io);
        self.reads = reads::Reads::default();
        self.read_ledger();
        self.urgent.drop_data();
        self.recent.clear();
    }
}

impl Urgent {
    /// Drops the notices that carry data, which must not outlive a `clear()`.
    fn drop_data(&mut self) {
        self.notices.retain(|notice| !matches!(notice, Notice::Push(..) | Notice::Position(..)));
        self.broadcast_count = 0;
    }
}
