//! Writing to the disk, behind the screen, and going on when the disk fails.

use super::order::{Load, Part};
use super::reads::part_key;
use super::{Effect, Engine, Timer};
use crate::base::stamp::FIRST_TICK;
use crate::base::{Code, Error, Gather, Millis, Queue, Tick};
use crate::json::Json;
use crate::store::{Commit, Head, Hits, Ledger, Message, Notice, Outcome, Owner, Put, Reach, Target, lists};

/// How long anything waits for storage. It is under 2 s, so that the page has time to go on.
pub(super) const STORAGE_DEADLINE: Millis = 1800.0;
/// How long a commit waits for more to write, and for the screen to be drawn.
const COMMIT_DELAY: Millis = 10.0;
/// The most records in one transaction, so that none is a long task.
const MAX_PUTS: usize = 100;
/// Past this many notices that the disk would not take, one that covers everything stands for them.
const MAX_UNWRITTEN: usize = 1000;

/// The quota never lowers the budget below this.
const LEAST_BUDGET: u64 = 1 << 20;

/// What the disk is known to lack.
#[derive(Clone, Copy, PartialEq, PartialOrd, Default, Debug)]
pub enum Distrust {
    /// Nothing.
    #[default]
    None,
    /// An invalidation, so all of it is stale.
    Stale,
    /// A `clear()`, so none of it may be shown.
    Erase,
}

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

#[derive(Clone, Copy)]
enum Dirty {
    Item(u32),
    Order(u32),
    /// A job that ends once all before it is written.
    Flush(u32),
}

/// A commit under way.
struct Writing<J> {
    number: u32,
    commit: Commit<J>,
    /// The tick of its first notice.
    since: Option<Tick>,
    /// How many of its notices other tabs have been told of.
    told: usize,
    jobs: Vec<(u32, bool)>,
}

pub(super) struct Disk<J> {
    health: Health,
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
    since: Option<Tick>,
    /// How many of them other tabs have been told of.
    pub(super) told: usize,
    pub(super) erase: Option<u64>,
    /// The jobs that wait for the notices, each with whether it fails if the disk does.
    jobs: Vec<(u32, bool)>,
    dirty: Queue<Dirty>,
    /// Whether room has been made, and no commit has gone through since.
    made_room: bool,
    writing: Option<Writing<J>>,
    /// Whether the next commit is to start now.
    pub(super) due: bool,
    scheduled: bool,
    hits: Hits,
    budget: u64,
    distrust: Distrust,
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
            dirty: Queue::default(),
            made_room: false,
            writing: None,
            due: false,
            scheduled: false,
            hits: Hits::default(),
            budget,
            distrust: Distrust::None,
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
    pub(super) fn distrust_disk(&mut self, distrust: Distrust) {
        if distrust == Distrust::None || self.disk.health == Health::Absent {
            return;
        }
        self.use_disk(true);
        self.disk.distrust = if distrust > self.disk.distrust { distrust } else { self.disk.distrust };
        if distrust == Distrust::Erase {
            self.begin_erase();
        } else {
            self.announce(vec![Notice::Stale(Target::new(Reach::All, "", "", ""))]);
        }
    }

    pub(super) fn begin_erase(&mut self) {
        let epoch = self.next_random();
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

    pub(super) fn save_item(&mut self, handle: u32) {
        let item = &mut self.items[handle];
        if self.disk.is_in_use()
            && self.collections[item.collection as usize].policy.persist
            && !std::mem::replace(&mut item.dirty, true)
        {
            self.disk.dirty.push_back(Dirty::Item(handle));
        }
    }

    pub(super) fn save_order(&mut self, order: u32) {
        if self.disk.is_in_use()
            && self.stores_order(order)
            && !std::mem::replace(&mut self.orders[order].dirty, true)
        {
            self.disk.dirty.push_back(Dirty::Order(order));
        }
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
        }
        let disk = &mut self.disk;
        (disk.due, disk.scheduled) = (!disk.dirty.is_empty(), false);
        if disk.ledger_is_unknown() {
            puts.clear();
        }
        if puts.is_empty() && !is_urgent && (jobs.is_empty() || disk.hits.is_empty()) {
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
            hits,
            budget,
        };
        let number = self.next_serial();
        self.arm(Timer::Storage(number), STORAGE_DEADLINE);
        self.effect(Effect::Commit(Box::new(commit.clone())));
        let told = std::mem::take(&mut self.disk.told);
        self.disk.writing = Some(Writing { number, commit, since, told, jobs });
    }

    fn collect_puts(&mut self, puts: &mut Vec<Put<J>>, jobs: &mut Vec<(u32, bool)>) {
        // A change goes to the disk with its notice, so that other tabs find it there.
        let most = if self.disk.notices.is_empty() { MAX_PUTS } else { 10 * MAX_PUTS };
        while let Some(dirty) = self.disk.dirty.front().filter(|_| puts.len() < most) {
            match dirty {
                Dirty::Flush(job) => jobs.push((job, false)),
                Dirty::Item(item) if self.items[item].unchecked => return,
                Dirty::Item(item) => self.item_put(item).into_iter().add_to(puts),
                Dirty::Order(order) if self.orders[order].reading > 0 => return,
                Dirty::Order(order) => self.order_puts(order, puts),
            }
            self.disk.dirty.pop_front();
        }
    }

    fn put(key: String, owner: Owner, mut head: Head, body: J) -> Put<J> {
        head.bytes += key.len() as u32;
        Put {
            key,
            collection: owner.collection.into(),
            name: owner.name.into(),
            params: owner.params.map(Into::into),
            head,
            body,
        }
    }

    fn item_put(&mut self, handle: u32) -> Option<Put<J>> {
        self.items[handle].dirty = false;
        self.memory.review_item(handle);
        let item = &self.items[handle];
        let copy = item.copy.as_ref().filter(|copy| copy.stamp.lease >= self.disk.blind_until)?;
        let head = Head {
            bytes: copy.body.as_ref().map_or(0, |body| body.bytes),
            seq: 0,
            stale: item.is_revoked(),
            at: copy.stamp.at,
            presence: copy.presence,
            version: copy.version.clone(),
            announced: item.announced.clone().filter(|_| item.is_behind()),
        };
        let body = copy.body.as_ref().map_or_else(|| J::from_text(""), |body| body.text.clone());
        Some(Self::put(self.item_key(handle), self.item_owner(handle), head, body))
    }

    fn order_puts(&mut self, handle: u32, puts: &mut Vec<Put<J>>) {
        let order = &mut self.orders[handle];
        order.dirty = false;
        let floor = order.revoked_at;
        let mut bodies = Vec::new();
        for block in order.grid.blocks.iter_mut().filter(|block| block.dirty && block.loaded) {
            block.dirty = false;
            bodies.push((Part::Grid, block.number, lists::write_block(block, &order.grid.extent, floor)));
        }
        for (part, stored) in [Part::Chain, Part::Feed].into_iter().zip(&mut order.stored) {
            let (hidden, depth, has_gap) = (order.feed.hidden, order.feed.depth, order.feed.ahead.is_some());
            let run = if part == Part::Feed { &mut order.feed.chain.run } else { &mut order.chain.run };
            let Some(run) =
                run.as_mut().filter(|_| std::mem::take(&mut stored.dirty) && stored.load == Load::All)
            else {
                continue;
            };
            let (len, outline) = (run.entries().len(), &mut stored.outline);
            outline.digests.truncate(
                (run.saved / lists::CHUNK).saturating_sub(1).min(len.saturating_sub(1) / lists::CHUNK),
            );
            for number in outline.digests.len() + 1..len.div_ceil(lists::CHUNK) {
                let body = lists::write_chunk(run, number);
                outline.digests.push(lists::digest(&body));
                bodies.push((part, number as u64, body));
            }
            (outline.hidden, outline.depth) = if part == Part::Feed { (hidden, depth) } else { (0, 0) };
            run.saved = len;
            bodies.push((
                part,
                0,
                lists::write_head(
                    run,
                    outline,
                    if has_gap && part == Part::Feed { Tick::MAX } else { floor },
                ),
            ));
        }
        self.memory.review_order(handle);
        for (part, number, body) in bodies.into_iter().filter(|_| !self.orders[handle].is_blind) {
            let head = Head { bytes: body.len() as u32, at: self.now, ..Head::default() };
            puts.push(Self::put(
                part_key(&self.orders[handle].key, part, number),
                self.order_owner(handle),
                head,
                J::from_text(&body),
            ));
        }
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
        self.note_evictions("disk", evicted);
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
        if commit.erase.is_none() {
            self.sync(before);
        } else {
            self.enter_epoch(before.epoch);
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
        self.counts.disk_bytes = bytes as f64;
        if self.disk.notices.is_empty()
            && self.disk.erase.is_none()
            && std::mem::take(&mut self.disk.distrust) != Distrust::None
        {
            self.effect(Effect::Distrust(Distrust::None));
        }
        self.note_evictions("disk", evicted);
        jobs.into_iter().for_each(|(job, _)| self.effect(Effect::Done(job, None)));
    }

    pub(super) fn storage_answered(&mut self) {
        let was = std::mem::replace(&mut self.disk.health, Health::Working);
        if was != Health::Working {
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
        let distrust = if self.disk.is_erasing() { Distrust::Erase } else { Distrust::Stale };
        if self.disk.is_in_use() {
            self.disk.distrust = distrust;
            self.effect(Effect::Distrust(distrust));
        }
        self.effect(Effect::Broadcast(message.write()));
    }

    /// Lets all that waits for the disk go on without it. The notices are kept for later.
    fn give_up_writing(&mut self) {
        let disk = &mut self.disk;
        let cleared = disk.erase.is_some() && disk.distrust != Distrust::Erase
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

    /// Forgets what was to be written.
    pub(super) fn drop_dirty(&mut self) {
        while let Some(dirty) = self.disk.dirty.pop_front() {
            match dirty {
                Dirty::Flush(job) => self.effect(Effect::Done(job, None)),
                Dirty::Item(item) => {
                    self.items[item].dirty = false;
                    self.memory.review_item(item);
                }
                Dirty::Order(order) => {
                    self.orders[order].dirty = false;
                    self.memory.review_order(order);
                }
            }
        }
    }
}
