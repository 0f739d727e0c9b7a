//! What the engine knows of the disk, and how it goes on when that fails.

use serde::{Deserialize, Serialize};
use tsify::Tsify;

use super::{Effect, Engine};
use crate::base::stamp::FIRST_TICK;
use crate::base::{Code, Error, Millis, Tick};
use crate::json::Json;
use crate::store::{Commit, Hits, Ledger, Message, Notice, Reach, Target};

/// How long anything waits for storage. It is under 2 s, so that the page has time to go on.
pub(super) const STORAGE_DEADLINE: Millis = 1800.0;
/// Past this many notices that the disk would not take, one that covers everything stands for them.
const MAX_UNWRITTEN: usize = 1000;

/// What the disk is known to lack.
#[derive(Clone, Copy, PartialEq, PartialOrd, Default, Debug, Serialize, Deserialize, Tsify)]
#[serde(rename_all = "lowercase")]
pub enum Missed {
    /// Nothing.
    #[default]
    Nothing,
    /// An invalidation, so all of it is stale.
    Invalidation,
    /// A `clear()`, so none of it may be shown.
    Clear,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Health {
    /// There is no IndexedDB.
    Absent,
    /// Nothing is to be stored, so far.
    Unused,
    Working,
    /// It has missed a deadline, and not answered since.
    Hung,
    Failed,
}

#[derive(Clone, Copy)]
pub(super) enum Dirty {
    Item(u32),
    Order(u32),
    /// A job that ends once all before it is written.
    Flush(u32),
}

/// A commit under way.
pub(super) struct Writing<J> {
    pub(super) number: u32,
    pub(super) commit: Commit<J>,
    /// The tick of its first notice.
    pub(super) since: Option<Tick>,
    /// How many of its notices other tabs have been told of.
    pub(super) told: usize,
    pub(super) jobs: Vec<(u32, bool)>,
}

pub(super) struct Disk<J> {
    pub(super) health: Health,
    /// The ledger as last seen. Memory has taken in all of it.
    pub(super) ledger: Ledger,
    /// The sequence number at which it was first seen.
    pub(super) first_seq: Option<u64>,
    /// The epochs that this engine has been in, or has left behind.
    pub(super) epochs: Vec<u64>,
    /// The ticks of the last invalidation of anything, of everything, and of the last reset.
    pub(super) last_event: Tick,
    pub(super) revoked_at: Tick,
    pub(super) reset_at: Tick,
    /// Copies with an earlier lease were fetched while the ledger could not be read. They may
    /// predate a `clear()`, so they are not stored.
    pub(super) blind_until: Tick,
    pub(super) notices: Vec<Notice>,
    /// The tick of the first of them.
    pub(super) since: Option<Tick>,
    /// How many of them other tabs have been told of.
    pub(super) told: usize,
    pub(super) erase: Option<u64>,
    /// The jobs that wait for the notices, each with whether it fails if the disk does.
    pub(super) jobs: Vec<(u32, bool)>,
    pub(super) dirty: std::collections::VecDeque<Dirty>,
    /// Whether room has been made, and no commit has gone through since.
    pub(super) made_room: bool,
    pub(super) writing: Option<Writing<J>>,
    /// Whether the next commit is to start now.
    pub(super) due: bool,
    pub(super) scheduled: bool,
    pub(super) recent: Vec<crate::store::RecentView>,
    pub(super) recent_scheduled: bool,
    pub(super) hits: Hits,
    pub(super) budget: u64,
    pub(super) missed: Missed,
}

impl<J> Disk<J> {
    pub(super) fn new(exists: bool, budget: u64) -> Self {
        Self {
            health: if exists { Health::Unused } else { Health::Absent },
            ledger: Ledger::default(),
            first_seq: None,
            epochs: vec![0],
            last_event: FIRST_TICK,
            revoked_at: FIRST_TICK,
            reset_at: 0,
            blind_until: 0,
            notices: Vec::new(),
            since: None,
            told: 0,
            erase: None,
            jobs: Vec::new(),
            dirty: std::collections::VecDeque::default(),
            made_room: false,
            writing: None,
            due: false,
            scheduled: false,
            recent: Vec::new(),
            recent_scheduled: false,
            hits: Hits::default(),
            budget,
            missed: Missed::Nothing,
        }
    }

    pub(super) fn is_working(&self) -> bool {
        self.health == Health::Working
    }

    pub(super) fn is_in_use(&self) -> bool {
        !matches!(self.health, Health::Absent | Health::Unused)
    }

    fn is_erasing(&self) -> bool {
        self.erase.is_some() || self.writing.as_ref().is_some_and(|writing| writing.commit.erase.is_some())
    }

    /// Whether to ask it. One that failed is asked again, since that is quick.
    pub(super) fn is_readable(&self) -> bool {
        matches!(self.health, Health::Working | Health::Failed) && !self.is_erasing()
    }

    pub(super) fn is_idle(&self) -> bool {
        !self.is_working() || (self.writing.is_none() && self.dirty.is_empty())
    }

    pub(super) fn ledger_is_unknown(&self) -> bool {
        self.first_seq.is_none()
    }

    /// A request's lease is the ledger as known when it starts, so it waits until one is.
    pub(super) fn lets_requests_start(&self) -> bool {
        !self.is_working() || !self.ledger_is_unknown()
    }

    pub(super) fn has_stored(&self, collection: &str) -> bool {
        self.ledger.standing.iter().any(|notice| matches!(notice, Notice::Stored(name) if name == collection))
    }

    /// The last tick, up to `now`, before which the disk has all of this engine's notices.
    pub(super) fn durable_tick(&self, now: Tick) -> Tick {
        self.writing.as_ref().and_then(|writing| writing.since).or(self.since).map_or(now, |since| since - 1)
    }

    pub(super) fn note_hit(&mut self, key: &str) {
        if self.is_working() {
            self.hits.add(key);
        }
    }

    /// Whether the write with this name has ended here, but not yet on disk.
    pub(super) fn is_releasing(&self, write: u64) -> bool {
        let writing = self.writing.as_ref().map_or(&[][..], |writing| &writing.commit.notices);
        writing.iter().chain(&self.notices).any(|notice| *notice == Notice::Release(write))
    }
}

impl<J: Json> Engine<J> {
    pub(super) fn use_disk(&mut self, wanted: bool) {
        if wanted && self.disk.health == Health::Unused {
            (self.disk.health, self.reads.sync) = (Health::Working, true);
        }
    }

    /// Makes up for what the disk lacks, as soon as it takes a commit.
    pub(super) fn make_up_for(&mut self, missed: Missed) {
        if missed == Missed::Nothing || self.disk.health == Health::Absent {
            return;
        }
        self.use_disk(true);
        self.disk.missed = if missed > self.disk.missed { missed } else { self.disk.missed };
        if missed == Missed::Clear {
            self.begin_erase();
        } else {
            self.announce(vec![Notice::Stale(Target::new(Reach::All, "", "", ""))]);
        }
    }

    pub(super) fn storage_answered(&mut self) {
        let was = std::mem::replace(&mut self.disk.health, Health::Working);
        if was != Health::Working {
            // What was taken for absent meanwhile may be stored.
            for item in self.items.handles() {
                let item = &mut self.items[item];
                if item.copy.is_none() && item.read_at < Tick::MAX {
                    (item.read_at, item.failure) = (0, None);
                }
            }
            self.views.handles().into_iter().for_each(|view| self.touch_view(view));
            self.disk.due |= !self.disk.notices.is_empty() || self.disk.erase.is_some();
            if self.disk.ledger_is_unknown() {
                self.disk.blind_until = self.next_tick();
                for order in self.orders.handles() {
                    self.orders[order].is_blind = true;
                }
            }
        }
    }

    /// Reports a failure, unless the disk was failing already.
    pub(super) fn storage_failed(&mut self, error: Option<Error>) {
        if let Some(error) = error.filter(|_| self.disk.is_working()) {
            self.report(error);
        }
        self.disk.health = Health::Failed;
    }

    pub(super) fn storage_deadline(&mut self, number: u32) {
        let writing = self.disk.writing.as_ref();
        if self.reads.is_current(number)
            || writing.is_some_and(|writing| {
                writing.number == number || (number == 0 && writing.jobs.len() + self.disk.jobs.len() > 0)
            })
        {
            self.storage_failed(Some(Error::new(
                Code::Storage,
                &["IndexedDB did not answer within 2 s; going on in memory"],
            )));
            self.disk.health = Health::Hung;
            self.abandon_reads();
            if let Some(writing) = &mut self.disk.writing {
                let message = Message {
                    cleared: writing.commit.erase.is_some(),
                    epoch: writing.commit.erase.unwrap_or(0),
                    notices: writing.commit.notices.clone(),
                    ..Message::default()
                };
                writing.told = writing.commit.notices.len();
                self.disk.jobs.append(&mut writing.jobs);
                self.tell_instead(&message);
            }
        }
    }

    /// Tells the other tabs and the next start-up of what the disk has not taken.
    fn tell_instead(&mut self, message: &Message) {
        if !message.cleared && message.notices.iter().all(|notice| matches!(notice, Notice::Stored(_))) {
            return;
        }
        let missed = if self.disk.is_erasing() { Missed::Clear } else { Missed::Invalidation };
        if self.disk.is_in_use() {
            self.disk.missed = missed;
            self.effect(Effect::Missed(missed));
        }
        self.effect(Effect::Broadcast(message.write()));
    }

    /// Lets all that waits for the disk go on without it. The notices are kept for later.
    pub(super) fn give_up_writing(&mut self) {
        let disk = &mut self.disk;
        let cleared = disk.erase.is_some() && disk.missed != Missed::Clear
            || disk.jobs.iter().any(|(_, must_succeed)| *must_succeed);
        let notices = disk.notices.get(disk.told..).unwrap_or(&[]).to_vec();
        let message = Message { cleared, epoch: disk.erase.unwrap_or(0), notices, ..Message::default() };
        if !disk.is_in_use() {
            (disk.notices, disk.since, disk.erase) = (Vec::new(), None, None);
        } else if disk.notices.len() > MAX_UNWRITTEN {
            disk.notices = vec![Notice::Stale(Target::new(Reach::Reset, "", "", ""))];
        }
        disk.told = disk.notices.len();
        self.tell_instead(&message);
        for (job, must_succeed) in std::mem::take(&mut self.disk.jobs) {
            let error = Error::new(
                Code::Storage,
                &["IndexedDB could not be erased; that is tried again when it answers, or at the next start"],
            );
            self.effect(Effect::Done(job, Some(error).filter(|_| must_succeed && self.disk.is_in_use())));
        }
        self.drop_dirty();
    }
}
