//! Reading from the disk. Everything wanted in one tick shares a transaction, with the ledger.

use super::disk::STORAGE_DEADLINE;
use super::item::{Copy, Item, Phase};
use super::order::{Load, Part};
use super::{Effect, Engine, Served, Timer};
use crate::base::fields::Reader;
use crate::base::{Code, Error, Stamp, Tick};
use crate::json::Json;
use crate::store::{Head, Keys, Ledger, Presence, Record, USAGE, lists};

/// The most keys in one transaction, so that none is a long task.
const MAX_KEYS: usize = 200;

/// What a read is for.
#[derive(Clone, Copy)]
enum Wanted {
    Item(u32),
    Block(u32, u64),
    Head(u32, Part),
    /// The chunks after the head, and how many they are.
    Chunks(u32, Part, usize),
}

struct Read {
    number: u32,
    wanted: Vec<Wanted>,
    /// The tick up to which the disk had all this engine's invalidations, when the read began.
    durable: Tick,
}

#[derive(Default)]
pub(super) struct Reads {
    queue: std::collections::VecDeque<Wanted>,
    current: Option<Read>,
    /// Whether the ledger is to be read even if nothing else is.
    pub(super) sync: bool,
}

impl Reads {
    pub(super) fn is_idle(&self) -> bool {
        self.current.is_none() && self.queue.is_empty()
    }

    pub(super) fn is_current(&self, number: u32) -> bool {
        self.current.as_ref().is_some_and(|read| read.number == number)
    }
}

/// The key of a record of an order.
pub(super) fn part_key(order: &str, part: Part, number: u64) -> String {
    [order, ["#c", "#f", "#g", ""][part as usize], &number.to_string()].concat()
}

impl<J: Json> Engine<J> {
    pub(super) fn reads_items(&self, item: u32) -> bool {
        self.disk.is_readable() && self.collections[self.items[item].collection as usize].policy.persist
    }

    pub(super) fn read_item(&mut self, handle: u32) {
        let item = &mut self.items[handle];
        (item.phase, item.read_at) = (Phase::Reading, self.tick);
        self.reads.queue.push_back(Wanted::Item(handle));
    }

    /// Queues a read for an order, unless it is not stored. Gives whether it did.
    fn read_order(&mut self, order: u32, wanted: Wanted) -> bool {
        let reads = self.disk.is_readable() && self.stores_order(order);
        if reads {
            self.orders[order].reading += 1;
            self.reads.queue.push_front(wanted);
        }
        self.orders[order].is_unread |= self.disk.health == super::disk::Health::Hung;
        reads
    }

    /// Has a block read, and gives whether it has been.
    pub(super) fn load_block(&mut self, order: u32, number: u64) -> bool {
        if !std::mem::replace(&mut self.orders[order].grid.block(number).requested, true)
            && !self.read_order(order, Wanted::Block(order, number))
        {
            self.orders[order].grid.block(number).loaded = true;
        }
        self.orders[order].grid.block(number).loaded
    }

    /// Has the head of a chain read, or `all` of it, and gives whether it has been.
    pub(super) fn load_chain(&mut self, order: u32, part: Part, all: bool) -> bool {
        let stored = &self.orders[order].stored[part as usize];
        let wanted = match stored.load {
            Load::Nothing => Wanted::Head(order, part),
            Load::Head if all => Wanted::Chunks(order, part, stored.outline.digests.len()),
            Load::Reading => return !all && self.orders[order].chain(part).run.is_some(),
            _ => return true,
        };
        self.orders[order].stored[part as usize].load = Load::Reading;
        let reads = self.read_order(order, wanted);
        if !reads {
            self.take_chain(order, part, wanted, &[], 0);
        }
        !reads
    }

    pub(super) fn start_read(&mut self) {
        let wants_sync = self.reads.sync && self.disk.is_readable();
        if self.reads.current.is_some() || (self.reads.queue.is_empty() && !wants_sync) {
            return;
        }
        let (mut keys, mut wanted) = (vec![self.keys.scope.clone()], Vec::new());
        while keys.len() < MAX_KEYS
            && let Some(next) = self.reads.queue.pop_front()
        {
            match next {
                Wanted::Item(item) => keys.push(self.item_key(item)),
                Wanted::Block(order, number) => {
                    keys.push(part_key(&self.orders[order].key, Part::Grid, number))
                }
                Wanted::Head(order, part) => keys.push(part_key(&self.orders[order].key, part, 0)),
                Wanted::Chunks(order, part, count) => keys
                    .extend((1..=count as u64).map(|index| part_key(&self.orders[order].key, part, index))),
            }
            wanted.push(next);
        }
        if std::mem::take(&mut self.reads.sync) {
            keys.push(USAGE.into());
        }
        let number = self.next_serial();
        self.reads.current = Some(Read { number, wanted, durable: self.disk.durable_tick(self.tick) });
        self.arm(Timer::Storage(number), STORAGE_DEADLINE);
        self.effect(Effect::Read(number, keys));
    }

    pub(super) fn item_key(&self, item: u32) -> String {
        let item = &self.items[item];
        Keys::item(&self.collections[item.collection as usize].prefix, &item.id)
    }

    /// Answers [`Effect::Read`], with a record or none for each key.
    pub fn handle_read(&mut self, number: u32, result: Result<Vec<Option<Record<J>>>, Error>) {
        self.disarm(Timer::Storage(number));
        let records = match result {
            Ok(records) if !records.is_empty() => records,
            result => {
                self.storage_failed(result.err());
                return self.abandon_reads();
            }
        };
        let blind = self.disk.ledger_is_unknown();
        self.storage_answered();
        let undisturbed =
            self.reads.current.as_ref().is_some_and(|read| self.disk.last_event <= read.durable);
        match &records[0] {
            Some(record) if !blind && self.disk.ledger.is_in(record) => {}
            record => self.sync(record.as_ref().and_then(Ledger::read).unwrap_or_default()),
        }
        if let Some(Some(usage)) = records.last()
            && usage.key == USAGE
        {
            self.disk_bytes = Reader(&usage.head).number().unwrap_or(0) as f64;
        }
        let Some(read) = self.reads.current.take_if(|read| read.number == number) else { return };
        // Records without a ledger cannot be judged.
        let records = if self.disk.ledger.birth == 0 { &[] } else { &records[1..] };
        let lease = if undisturbed { self.next_tick() } else { read.durable };
        self.deliver(read.wanted, records, lease);
    }

    /// Goes on as if nothing were stored.
    pub(super) fn abandon_reads(&mut self) {
        let mut wanted = self.reads.current.take().map_or_else(Vec::new, |read| read.wanted);
        wanted.extend(self.reads.queue.drain(..));
        self.deliver(wanted, &[], 0);
    }

    fn deliver(&mut self, wanted: Vec<Wanted>, mut records: &[Option<Record<J>>], lease: Tick) {
        for wanted in wanted {
            let count = if let Wanted::Chunks(_, _, count) = wanted { count } else { 1 };
            let mine;
            (mine, records) = records.split_at(count.min(records.len()));
            let record = mine.first().and_then(Option::as_ref);
            let (order, readable) = match wanted {
                Wanted::Item(item) => (None, self.take_item(item, record, lease)),
                Wanted::Block(order, number) => (Some(order), self.take_block(order, number, record, lease)),
                Wanted::Head(order, part) | Wanted::Chunks(order, part, _) => {
                    (Some(order), self.take_chain(order, part, wanted, mine, lease))
                }
            };
            if let (None, Some(record)) = (readable, record) {
                self.report(Error::new(
                    Code::Storage,
                    &["the stored record ", &record.key, " is damaged, and is fetched again"],
                ));
            }
            if let Some(order) = order {
                self.orders[order].reading -= 1;
                self.orders[order].is_unread |= !self.disk.is_working();
                self.apply_pushes(order);
                self.touch_order(order);
            }
        }
    }

    fn take_item(&mut self, handle: u32, record: Option<&Record<J>>, lease: Tick) -> Option<()> {
        let item = &mut self.items[handle];
        item.phase = Phase::Idle;
        let was_set = std::mem::take(&mut item.unchecked) && item.origin.0 == Served::Memory;
        if record.is_none() && lease > self.disk.reset_at {
            let announced = self.disk.ledger.announced::<J>(self.item_owner(handle));
            self.items[handle].announce(&announced);
        }
        if was_set && record.is_none() && self.disk.ledger.mentions::<J>(self.item_owner(handle)) {
            let Item { copy, announced, .. } = &mut self.items[handle];
            copy.iter_mut()
                .filter(|copy| announced.is_none() || copy.version < *announced)
                .for_each(|copy| copy.stamp.lease = 0);
        }
        self.touch_item(handle);
        let record = record?;
        let mut head = Head::read(&record.head)?;
        self.disk.ledger.judge::<J>(&mut head, self.item_owner(handle), &self.keys.buster);
        let stamp = Stamp { at: head.at, lease: if head.stale { 0 } else { lease }, arrived: 0 };
        if lease < self.disk.reset_at {
            (head.version, head.announced) = (None, None);
        }
        if head.presence == Presence::Deleted
            && (was_set || lease < self.collections[self.items[handle].collection as usize].lifted_at)
        {
            head.presence = Presence::Absent;
            if was_set {
                self.lift_items(&[handle]);
            }
        }
        let copy = match head.presence {
            Presence::Present => {
                let (id, bytes) =
                    (self.items[handle].id.clone(), head.bytes.saturating_sub(record.key.len() as u32));
                self.copy_of(&id, record.body.clone(), Some(bytes), head.version, stamp)?
            }
            presence => Copy { body: None, presence, version: head.version, stamp },
        };
        let item = &mut self.items[handle];
        item.announce(&head.announced);
        if let Some(set) =
            item.copy.as_mut().filter(|set| was_set && (set.version <= copy.version || head.stale))
        {
            // The app's copy turns out to have gone over a known one.
            let same = set.body.as_ref().is_some_and(|body| body.text.same_text(&record.body));
            if head.stale || (!same && set.version.is_none()) {
                set.stamp.lease = 0;
            }
        }
        self.offer(handle, copy, Served::Disk);
        Some(())
    }

    /// The body of a list's record, and the lease that its good stamps get.
    fn open_record(&self, order: u32, record: Option<&Record<J>>, lease: Tick) -> Option<(String, Tick)> {
        let record = record?;
        let mut head = Head::read(&record.head)?;
        self.disk.ledger.judge::<J>(&mut head, self.order_owner(order), &self.keys.buster);
        let is_good = !head.stale && lease >= self.orders[order].pushed_at;
        Some((record.body.text()?, if is_good { lease } else { 0 }))
    }

    fn is_denied(&self, order: u32) -> bool {
        self.orders[order].denied_at > self.disk.durable_tick(self.tick)
    }

    fn take_block(&mut self, order: u32, number: u64, record: Option<&Record<J>>, lease: Tick) -> Option<()> {
        self.orders[order].grid.block(number).loaded = true;
        let (body, lease) = self.open_record(order, record, lease)?;
        if self.is_denied(order) {
            return Some(());
        }
        lists::read_block(&body, &mut self.orders[order].grid, number, lease)
    }

    fn take_chain(
        &mut self,
        order: u32,
        part: Part,
        wanted: Wanted,
        records: &[Option<Record<J>>],
        lease: Tick,
    ) -> Option<()> {
        let (head, is_denied) =
            (self.open_record(order, records.first().and_then(Option::as_ref), lease), self.is_denied(order));
        let state = &mut self.orders[order];
        if std::mem::replace(&mut state.stored[part as usize].load, Load::All) == Load::All || is_denied {
            return Some(());
        }
        if let Wanted::Chunks(..) = wanted {
            let outline = state.stored[part as usize].outline.clone();
            let run = state.chain_mut(part).run.as_mut()?;
            for (record, digest) in records.iter().zip(outline.digests) {
                let body = record
                    .as_ref()
                    .and_then(|record| record.body.text())
                    .filter(|body| lists::digest(body) == digest);
                if body.and_then(|body| lists::read_chunk(&body, run)).is_none() {
                    break;
                }
            }
            run.saved = run.entries().len();
            if run.saved != outline.len {
                // What is left can be shown, but not gone on from.
                (run.ended, run.token) = (false, None);
                run.marks.iter_mut().for_each(|mark| mark.stamp.lease = 0);
                run.mark(Stamp::default());
                state.feed.depth = state.feed.shown().len();
            }
            return Some(());
        }
        let (body, lease) = head?;
        let (run, outline) = lists::read_head(&body, lease)?;
        if part == Part::Feed {
            (state.feed.hidden, state.feed.depth) = (outline.hidden, outline.depth);
            // A next page that was asked for before now was counted from the top.
            state.feed.more = state.feed.more.saturating_sub(outline.depth);
        }
        state.chain_mut(part).run = Some(run);
        let stored = &mut state.stored[part as usize];
        stored.load = if outline.digests.is_empty() { Load::All } else { Load::Head };
        stored.outline = outline;
        Some(())
    }
}
