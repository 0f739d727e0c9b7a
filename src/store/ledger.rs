//! A scope's ledger: the one record that orders what its tabs do.

use super::{Head, Intent, Notice, Owner, Presence, Reach, Record, Target};
use crate::base::fields::{FieldReader, FieldWriter};
use crate::base::{Millis, Set, Version};
use crate::json::Json;

const MAX_LOG: usize = 256;
/// Past this many marks on one list, one mark on the whole list stands for them.
const MAX_MARKS_PER_LIST: usize = 64;
/// The bits of an epoch that count.
const CLEARS: u64 = 0xffff;

/// An invalidation in the log.
#[derive(Clone, PartialEq, Debug)]
pub struct Logged {
    /// The sequence number of its transaction.
    pub seq: u64,
    /// When it was made. A version that it announces outranks the backend for a while from then.
    pub at: Millis,
    /// What it has invalidated.
    pub target: Target,
}

/// The sequence number, the invalidations behind it, and the writes under way.
#[derive(Clone, Default, PartialEq, Debug)]
pub struct Ledger {
    /// Random, and 0 until it is first written. Another birth means that storage vanished.
    pub birth: u64,
    /// Minted by `clear()`, and 0 until then. No epoch is stored again once another has followed it.
    pub epoch: u64,
    /// Goes up by one with each transaction that changes the ledger.
    pub seq: u64,
    /// The log is complete only after this sequence number.
    pub floor: u64,
    /// The latest invalidations, for judging leases and for tabs that missed a message.
    pub log: Vec<Logged>,
    /// The last of each wide invalidation, for judging records.
    pub marks: Vec<(u64, Target)>,
    /// The notices that stay in force: holds, positions, and stored collections.
    pub standing: Vec<Notice>,
}

impl Ledger {
    /// Takes the notices of one transaction.
    pub fn apply(&mut self, notices: &[Notice], now: Millis) {
        self.seq += 1;
        let mut released = Set::default();
        for notice in notices {
            match notice {
                Notice::Stale(target) | Notice::Push(target, _) => self.invalidate(&target.stored(), now),
                Notice::Release(write) => _ = released.insert(*write),
                Notice::Lift(_) => {}
                Notice::Hold(intent) => {
                    let hold = Notice::Hold(Intent { target: intent.target.stored(), ..intent.clone() });
                    if !intent.target.is_private || !self.standing.contains(&hold) {
                        self.standing.push(hold);
                    }
                }
                Notice::Position(key, _) | Notice::Stored(key) => {
                    self.standing.retain(|old| {
                        old != notice && !matches!(old, Notice::Position(url, _) if url == key)
                    });
                    self.standing.push(notice.clone());
                }
            }
        }
        self.standing.retain(|old| !matches!(old, Notice::Hold(intent) if released.contains(&intent.write)));
        if let Some(excess @ 1..) = self.log.len().checked_sub(MAX_LOG) {
            self.floor = self.log[excess - 1].seq;
            self.log = self.log.split_off(excess);
        }
    }

    fn invalidate(&mut self, target: &Target, at: Millis) {
        if target.reach != Reach::OtherBusters {
            self.log.push(Logged { seq: self.seq, at, target: target.clone() });
        }
        if target.is_item() {
            return;
        }
        let on_list = |old: &Target| {
            (Reach::Lists..=Reach::Dropped).contains(&old.reach)
                && old.collection == target.collection
                && old.name == target.name
        };
        let crowded = self.marks.iter().filter(|(_, old)| on_list(old)).count() >= MAX_MARKS_PER_LIST;
        self.marks.retain(|(_, old)| old != target && !(crowded && on_list(old)));
        self.marks.push((
            self.seq,
            if crowded {
                Target::new(Reach::Lists, &target.collection, &target.name, "")
            } else {
                target.clone()
            },
        ));
    }

    /// An epoch to follow this ledger's: `random`, with a count of the clears in its low bits.
    pub fn next_epoch(&self, random: u64) -> u64 {
        (random | (CLEARS + 1)) & !CLEARS | (self.epoch.wrapping_add(1) & CLEARS)
    }

    /// The epoch for an erasure that was meant to bring `wanted`. If another `clear()` has come
    /// between, it takes a new one: a tab that knows `wanted` would not notice that other.
    pub fn epoch_after_erasure(&self, wanted: u64, random: u64) -> u64 {
        let follows = wanted == self.epoch || self.next_epoch(wanted) == wanted;
        if follows { wanted } else { self.next_epoch(random) }
    }

    /// Whether any item of the collection has been stored.
    pub fn has_stored(&self, collection: &str) -> bool {
        self.standing.iter().any(|notice| matches!(notice, Notice::Stored(name) if name == collection))
    }

    /// The last event ID applied from the change stream at `url`.
    pub fn position(&self, url: &str) -> Option<&str> {
        self.standing.iter().find_map(|notice| match notice {
            Notice::Position(stream, id) if stream == url => Some(id.as_str()),
            _ => None,
        })
    }

    /// The writes under way.
    pub fn intents(&self) -> impl Iterator<Item = &Intent> {
        self.standing.iter().filter_map(|notice| match notice {
            Notice::Hold(intent) => Some(intent),
            _ => None,
        })
    }

    /// What the log has of the invalidations after the sequence number `lease`.
    pub fn since(&self, lease: u64) -> impl Iterator<Item = &Target> {
        self.log[self.log.partition_point(|logged| logged.seq <= lease)..].iter().map(|logged| &logged.target)
    }

    /// Whether a copy is revoked that was known to be good at the sequence number `lease`.
    pub fn revokes<J: Json>(&self, lease: u64, owner: Owner) -> bool {
        lease < self.floor || self.since(lease).any(|target| target.covers::<J>(owner))
    }

    /// Whether rows may have left a collection's lists since the sequence number `lease`.
    pub fn has_removed_rows(&self, lease: u64, collection: &str) -> bool {
        lease < self.floor
            || self.since(lease).any(|target| target.removes_rows() && target.collection == collection)
    }

    /// Whether it remembers any invalidation of `owner`. A copy of the app's own may predate that.
    pub fn mentions<J: Json>(&self, owner: Owner) -> bool {
        self.since(0)
            .chain(self.marks.iter().map(|(_, target)| target))
            .any(|target| target.covers::<J>(owner) && !target.is_of_absences())
    }

    /// The highest version of an item that the log has announced since the last reset and after the time
    /// `after`, and when it did. It speaks for an item that had no record to note it in.
    pub fn announced<J: Json>(&self, owner: Owner, after: Millis) -> (Option<Version>, Millis) {
        let mut highest = (None, 0.0);
        for Logged { at, target, .. } in
            self.log.iter().rev().take_while(|logged| logged.target.reach != Reach::Reset)
        {
            if *at > after && target.is_item() && target.covers::<J>(owner) {
                let version = Version::restore(&target.detail);
                if version > highest.0 {
                    highest = (version, *at);
                }
            }
        }
        highest
    }

    /// Brings the head of a stored record up to date with the marks.
    pub fn apply_to<J: Json>(&self, head: &mut Head, owner: Owner, buster: &str) {
        // A record that is ahead of the ledger has outlived the one that it was written under.
        head.stale |= head.seq > self.seq;
        for (_, mark) in self.marks.iter().filter(|(seq, _)| *seq > head.seq) {
            if mark.is_of_absences() && head.presence == Presence::Present {
                continue;
            }
            head.stale |=
                mark.covers::<J>(owner) || (mark.reach == Reach::OtherBusters && mark.name != buster);
            if head.presence == Presence::Deleted && mark.covers::<J>(owner) {
                head.presence = Presence::Absent;
            }
            if mark.reach == Reach::Reset {
                (head.version, head.announced) = (None, None);
            }
        }
    }

    /// Whether `record` holds this very ledger, which spares reading its body.
    pub fn is_in<J>(&self, record: &Record<J>) -> bool {
        record.head == self.head()
    }

    fn head(&self) -> String {
        let mut out = FieldWriter::default();
        out.number(self.birth).number(self.epoch).number(self.seq).number(self.floor);
        out.0
    }

    /// The stored form.
    pub fn write<J: Json>(&self, key: &str) -> Record<J> {
        let mut out = FieldWriter::default();
        for Logged { seq, at, target } in &self.log {
            target.write(out.text("l").number(*seq));
            out.number(*at as u64).end();
        }
        for (seq, target) in &self.marks {
            target.write(out.text("m").number(*seq));
            out.end();
        }
        self.standing.iter().for_each(|notice| notice.write(out.text("n")));
        Record { key: key.into(), rank: 0, head: self.head(), body: J::from_text(&out.0) }
    }

    /// The inverse of [`Ledger::write`].
    pub fn read<J: Json>(record: &Record<J>) -> Option<Self> {
        let from = &mut FieldReader(&record.head);
        let (birth, epoch, seq, floor) = (from.number()?, from.number()?, from.number()?, from.number()?);
        let mut ledger = Self { birth, epoch, seq, floor, ..Self::default() };
        let body = record.body.text()?;
        let from = &mut FieldReader(&body);
        while from.next_line() {
            match from.text()?.as_bytes() {
                b"l" => ledger.log.push(Logged {
                    seq: from.number()?,
                    target: Target::read(from)?,
                    at: from.number().unwrap_or(0) as f64,
                }),
                b"m" => ledger.marks.push((from.number()?, Target::read(from)?)),
                b"n" => ledger.standing.push(Notice::read(from)?),
                _ => return None,
            }
        }
        (seq < 1 << 53).then_some(ledger)
    }
}
