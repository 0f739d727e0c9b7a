//! Reading from the disk. Everything wanted together shares a transaction, with the ledger.

use std::collections::VecDeque;

use super::{DEADLINE, Storage};
use crate::base::Tick;
use crate::base::fields::FieldReader;
use crate::engine::effect::{Effect, Timer};
use crate::engine::handles::{ItemId, OrderId};
use crate::engine::io::Io;
use crate::json::Json;
use crate::store::lists::Piece;
use crate::store::{Head, Ledger, Owner, Record, USAGE};

/// The most keys in one transaction, so that none is a long task.
const MAX_KEYS: usize = 200;

/// What a read is for.
#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) enum Wanted {
    Item(ItemId),
    Order(OrderId, Piece),
}

/// What was wanted, and the record or none for each of its keys.
pub(crate) type Delivery<'a, J> = (Wanted, &'a [Option<Record<J>>]);

struct Read {
    number: u32,
    /// Each with how many keys it has.
    wanted: Vec<(Wanted, usize)>,
    /// The tick up to which the disk had all this engine's invalidations, when the read began.
    durable: Tick,
}

#[derive(Default)]
pub(super) struct Reads {
    queue: VecDeque<(Wanted, Vec<String>)>,
    current: Option<Read>,
    /// Whether the ledger is to be read even if nothing else is.
    wants_ledger: bool,
}

impl Reads {
    pub(super) fn is_idle(&self) -> bool {
        self.current.is_none() && self.queue.is_empty()
    }

    pub(super) fn is_current(&self, number: u32) -> bool {
        self.current.as_ref().is_some_and(|read| read.number == number)
    }
}

impl<J: Json> Storage<J> {
    /// Has the records with these keys read. Orders go first, since their items wait for them.
    pub(crate) fn read(&mut self, wanted: Wanted, keys: Vec<String>) {
        match wanted {
            Wanted::Item(_) => self.reads.queue.push_back((wanted, keys)),
            Wanted::Order(..) => self.reads.queue.push_front((wanted, keys)),
        }
    }

    /// Has the ledger read, to hear of what other tabs have done.
    pub(crate) fn read_ledger(&mut self) {
        self.reads.wants_ledger = true;
    }

    pub(crate) fn start_read(&mut self, io: &mut Io<J>) {
        let wants_ledger = self.reads.wants_ledger && self.is_readable();
        if self.reads.current.is_some() || (self.reads.queue.is_empty() && !wants_ledger) {
            return;
        }
        let (mut keys, mut wanted) = (vec![self.keys.scope.clone()], Vec::new());
        while keys.len() < MAX_KEYS
            && let Some((next, mut more_keys)) = self.reads.queue.pop_front()
        {
            wanted.push((next, more_keys.len()));
            keys.append(&mut more_keys);
        }
        if std::mem::take(&mut self.reads.wants_ledger) {
            keys.push(USAGE.into());
        }
        let number = io.next_serial();
        self.reads.current = Some(Read { number, wanted, durable: self.durable_tick(io.tick()) });
        io.arm(Timer::Storage(number), DEADLINE);
        io.effect(Effect::Read(number, keys));
    }

    /// The tick up to which the read under way sees this engine's notices.
    pub(crate) fn read_sees_until(&self) -> Tick {
        self.reads.current.as_ref().map_or(0, |read| read.durable)
    }

    /// The ledger in the first record of a read, unless it is the one that is known.
    pub(crate) fn new_ledger(&self, record: Option<&Record<J>>) -> Option<Ledger> {
        let is_known = self.first_seq.is_some() && record.is_some_and(|record| self.ledger.is_in(record));
        (!is_known).then(|| record.and_then(Ledger::read).unwrap_or_default())
    }

    /// Ends a read, whose ledger has been taken in, and shares its records out.
    pub(crate) fn finish_read<'a>(
        &mut self,
        number: u32,
        records: &'a [Option<Record<J>>],
    ) -> Vec<Delivery<'a, J>> {
        if let Some(Some(usage)) = records.last()
            && usage.key == USAGE
        {
            self.bytes = FieldReader(&usage.head).number().unwrap_or(0);
        }
        let Some(read) = self.reads.current.take_if(|read| read.number == number) else { return Vec::new() };
        // Records without a ledger cannot be judged.
        let mut rest = if self.ledger.birth == 0 { &[] } else { &records[1..] };
        let share = |(wanted, count): (Wanted, usize)| {
            let own;
            (own, rest) = rest.split_at(count.min(rest.len()));
            (wanted, own)
        };
        read.wanted.into_iter().map(share).collect()
    }

    /// Ends all reads as if nothing were stored.
    pub(crate) fn abandon_reads(&mut self) -> Vec<Wanted> {
        let current = self.reads.current.take().map_or_else(Vec::new, |read| read.wanted);
        let mut all: Vec<Wanted> = current.iter().map(|(wanted, _)| *wanted).collect();
        while let Some((wanted, _)) = self.reads.queue.pop_front() {
            all.push(wanted);
        }
        all
    }

    /// The head of a record, brought up to date with the ledger. A damaged one gives `None`.
    pub(crate) fn head_of(&self, record: &Record<J>, owner: Owner) -> Option<Head> {
        let mut head = Head::read(&record.head)?;
        self.ledger.apply_to::<J>(&mut head, owner, &self.keys.buster);
        Some(head)
    }
}
