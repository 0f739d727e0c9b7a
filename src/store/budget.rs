//! The disk budget of one cache name, across its scopes and busters.
//!
//! Eviction follows S3-FIFO (Yang and others, SOSP 2023). A record's rank is its place in one of
//! two queues. New records enter the small queue, and move to the main one only if they have been
//! hit by the time they reach its end, so that a long scroll flushes nothing but itself. Hits are
//! noted in one Bloom filter, which rides along with transactions that happen anyway.
//!
//! The records of a kept base have a queue of their own. It goes only when those two are empty, and whole.

use super::{Head, Record, Transaction};
use crate::base::fields::{FieldReader, FieldWriter};
use crate::base::hash;
use crate::json::Json;

/// The key of the record that counts the bytes. Its head is their sum.
pub const USAGE: &str = "usage";
/// The key of the Bloom filter.
const HITS: &str = "hits";
/// Ranks from here up are the main queue.
const MAIN: u64 = 1 << 50;
/// From here up, each [`BASE_RANKS`] are the queue of one base.
const KEPT: u64 = 2 * MAIN;
const BASE_RANKS: u64 = 1 << 30;
const FILTER_CHARS: usize = 16 * 1024;
/// Each character of the filter is `@` plus six bits.
const EMPTY_CHAR: u8 = b'@';
const EVICTION_STEP: u32 = 32;

/// The keys that have been hit, as a Bloom filter. It is empty until the first one.
#[derive(Clone, Default)]
pub struct Hits(Vec<u8>);

impl Hits {
    fn bits(key: &str) -> [(usize, u8); 2] {
        let hash = hash(key);
        [hash as u32, (hash >> 32) as u32].map(|half| (half as usize / 6 % FILTER_CHARS, 1 << (half % 6)))
    }

    /// Notes a hit.
    pub fn add(&mut self, key: &str) {
        self.0.resize(FILTER_CHARS, EMPTY_CHAR);
        for (index, bit) in Self::bits(key) {
            self.0[index] |= bit;
        }
    }

    /// Whether no hit has been noted.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn has(&self, key: &str) -> bool {
        Self::bits(key).iter().all(|&(index, bit)| self.0.get(index).is_some_and(|char| char & bit != 0))
    }

    /// Adds the stored hits, unless they are so many that they say little.
    fn absorb<J: Json>(&mut self, record: Option<&Record<J>>) {
        let stored = record.and_then(|record| record.body.text()).unwrap_or_default();
        let set: u32 = stored.bytes().map(|char| (char & 63).count_ones()).sum();
        if stored.len() == FILTER_CHARS && (set as usize) < FILTER_CHARS * 6 / 3 {
            self.0.resize(FILTER_CHARS, EMPTY_CHAR);
            self.0.iter_mut().zip(stored.bytes()).for_each(|(char, stored)| *char |= stored & 63);
        }
    }
}

/// The first rank of the queue of the base whose order has this key.
pub fn queue_of_base(key: &str) -> u64 {
    KEPT + hash(key) % (MAIN / BASE_RANKS) * BASE_RANKS
}

/// Whether a record with this rank belongs to a base.
pub fn is_kept(rank: u64) -> bool {
    rank >= KEPT
}

/// The first rank of the queue that `rank` is in.
fn queue_of(rank: u64) -> u64 {
    rank - rank % if is_kept(rank) { BASE_RANKS } else { MAIN }
}

/// The bytes of one scope in one queue.
struct Share {
    scope: String,
    queue: u64,
    bytes: u64,
}

/// The bytes stored.
#[derive(Default)]
pub(super) struct Usage {
    /// The last rank given out.
    clock: u64,
    /// The most recently changed last.
    shares: Vec<Share>,
}

impl Usage {
    pub(super) fn read<J: Json>(record: Option<&Record<J>>) -> Option<Self> {
        let body = record?.body.text()?;
        let from = &mut FieldReader(&body);
        let mut usage = Self { clock: from.number().filter(|&clock| clock < MAIN)?, shares: Vec::new() };
        while from.next_line() {
            let (scope, small, other) = (from.text()?, from.number()?, from.number()?);
            for (queue, bytes) in [(0, small), (from.number().map_or(MAIN, queue_of), other)] {
                if bytes > 0 {
                    usage.shares.push(Share { scope: scope.clone(), queue, bytes: bytes % MAIN });
                }
            }
        }
        Some(usage)
    }

    pub(super) fn write<J: Json>(&self) -> Record<J> {
        let mut out = FieldWriter::default();
        out.number(self.clock).end();
        for Share { scope, queue, bytes } in self.shares.iter().filter(|share| share.bytes > 0) {
            let [small, other] = if *queue == 0 { [*bytes, 0] } else { [0, *bytes] };
            out.text(scope).number(small).number(other);
            if is_kept(*queue) {
                out.number(*queue);
            }
            out.end();
        }
        let mut head = FieldWriter::default();
        head.number(self.bytes());
        Record { key: USAGE.into(), rank: 0, head: head.0, body: J::from_text(&out.0) }
    }

    /// Counts the bytes anew, where their record is lost.
    pub(super) async fn recount<J: Json, T: Transaction<J>>(disk: &T) -> Result<Self, T::Error> {
        let (mut usage, mut from) = (Self::default(), 1);
        loop {
            let records = disk.ranked(from, 256).await?;
            for record in &records {
                usage.clock = usage.clock.max(record.rank - queue_of(record.rank));
                usage.count(record, true);
            }
            let Some(last) = records.last() else { return Ok(usage) };
            from = last.rank + 1;
        }
    }

    fn queue_bytes(&self, queue: u64) -> u64 {
        self.shares.iter().filter(|share| share.queue == queue).map(|share| share.bytes).sum()
    }

    pub(super) fn bytes(&self) -> u64 {
        self.shares.iter().map(|share| share.bytes).sum()
    }

    pub(super) fn forget(&mut self, scope: &str) {
        self.shares.retain(|share| share.scope != scope);
    }

    /// Counts a record in, or out.
    pub(super) fn count<J: Json>(&mut self, record: &Record<J>, added: bool) {
        let queue = queue_of(record.rank);
        let is_own = |share: &Share| share.queue == queue && record.key.starts_with(&share.scope);
        let mut share = match self.shares.iter().position(is_own) {
            Some(index) => self.shares.remove(index),
            None => Share { scope: scope_of(&record.key), queue, bytes: 0 },
        };
        let bytes = Head::read(&record.head).map_or_else(|| record.body.byte_len(), |head| head.bytes).into();
        share.bytes = if added { share.bytes + bytes } else { share.bytes.saturating_sub(bytes) };
        self.shares.push(share);
    }

    /// Writes `record` in place of `old`, at the back of the queue that its rank names, or else of that of `old`.
    pub(super) fn put<J: Json>(
        &mut self,
        disk: &impl Transaction<J>,
        mut record: Record<J>,
        old: Option<&Record<J>>,
    ) {
        if let Some(old) = old {
            self.count(old, false);
        }
        self.clock += 1;
        let queue = old.filter(|_| record.rank == 0).map_or(record.rank, |old| queue_of(old.rank));
        record.rank = queue + if is_kept(queue) { self.clock % BASE_RANKS } else { self.clock };
        self.count(&record, true);
        disk.put(&record);
    }

    pub(super) fn delete<J: Json>(&mut self, disk: &impl Transaction<J>, record: &Record<J>) {
        self.count(record, false);
        disk.delete(&record.key, false);
    }

    /// Stores `hits`, and if the budget is exceeded, evicts down to nine tenths of it. Gives the
    /// number of records evicted.
    pub(super) async fn enforce<J: Json, T: Transaction<J>>(
        &mut self,
        disk: &T,
        budget: u64,
        hits: &Hits,
    ) -> Result<u32, T::Error> {
        let (over, changed, mut hits, mut evicted) =
            (self.bytes() > budget, !hits.is_empty(), hits.clone(), 0);
        if over || changed {
            hits.absorb(disk.get(&[HITS.into()]).await?[0].as_ref());
        }
        if changed {
            let mut text = String::new();
            hits.0.iter().for_each(|&char| text.push(char.into()));
            let body = J::from_text(&text);
            disk.put(&Record { key: HITS.into(), rank: 0, head: String::new(), body });
        }
        while let Some(queue) = self.next_queue(budget).filter(|_| over) {
            evicted += self.evict_from(disk, queue, budget, &hits).await?;
        }
        Ok(evicted)
    }

    /// The queue to evict from, if any is to lose a record.
    fn next_queue(&self, budget: u64) -> Option<u64> {
        let [small, main] = [0, MAIN].map(|queue| self.queue_bytes(queue));
        let room = budget.saturating_sub(self.bytes() - small - main);
        match () {
            _ if self.bytes() <= budget / 10 * 9 => None,
            _ if main > room / 4 * 3 || (small == 0 && main > 0) => Some(MAIN),
            _ if small > 0 => Some(0),
            _ => self.shares.iter().find(|share| share.bytes > 0 && room == 0).map(|share| share.queue),
        }
    }

    /// Evicts from the front of `queue`, for as long as that is its turn. Gives how many records have gone.
    async fn evict_from<J: Json, T: Transaction<J>>(
        &mut self,
        disk: &T,
        queue: u64,
        budget: u64,
        hits: &Hits,
    ) -> Result<u32, T::Error> {
        let mut evicted = 0;
        loop {
            let records = disk.ranked(queue.max(1), EVICTION_STEP).await?;
            if records.first().is_none_or(|record| queue_of(record.rank) != queue) {
                // The queue is empty, whatever its count says.
                self.shares.retain(|share| share.queue != queue);
                return Ok(evicted);
            }
            for record in records.iter().filter(|record| queue_of(record.rank) == queue) {
                if !is_kept(queue) && self.next_queue(budget) != Some(queue) {
                    return Ok(evicted);
                } else if queue == 0 && hits.has(&record.key) {
                    self.put(disk, Record { rank: MAIN, ..record.clone() }, Some(record));
                } else {
                    self.delete(disk, record);
                    evicted += 1;
                }
            }
        }
    }
}

/// Evicts a quarter of what is stored, after the browser's quota has been hit. Gives the bytes that
/// are left, and the number of records evicted. Over the quota, a browser takes only a transaction
/// that writes nothing, so the count of bytes is deleted, for the next commit to make anew.
/// The scope that is to be `erased` goes first.
pub async fn make_room<J: Json, T: Transaction<J>>(
    disk: &T,
    erased: Option<&str>,
) -> Result<(u64, u32), T::Error> {
    let records = disk.get(&[USAGE.into(), HITS.into()]).await?;
    let (mut usage, mut hits) = (Usage::read(records[0].as_ref()).unwrap_or_default(), Hits::default());
    hits.absorb(records[1].as_ref());
    let (goal, mut from, mut evicted) = (usage.bytes() / 4 * 3, 1, 0);
    disk.delete(USAGE, false);
    if let Some(scope) = erased {
        disk.delete(&[scope, "\""].concat(), true);
        disk.delete(&[scope, "@"].concat(), false);
        disk.delete(&[super::commit::OUTBOX, scope].concat(), true);
        usage.forget(scope);
    }
    // A base that has lost one record loses them all.
    let mut base = 0;
    while usage.bytes() > goal || queue_of(from) == base && is_kept(base) {
        let records = disk.ranked(from, EVICTION_STEP).await?;
        let Some(last) = records.last() else { break };
        from = last.rank + 1;
        for record in records.iter().filter(|record| record.rank >= MAIN || !hits.has(&record.key)) {
            if usage.bytes() > goal || (is_kept(base) && queue_of(record.rank) == base) {
                usage.delete(disk, record);
                (base, evicted) = (queue_of(record.rank), evicted + 1);
            }
        }
    }
    Ok((usage.bytes(), evicted))
}

/// The JSON string that a key starts with.
fn scope_of(key: &str) -> String {
    let (mut scope, mut escaped) = (String::new(), false);
    for char in key.chars() {
        scope.push(char);
        if char == '"' && !escaped && scope.len() > 1 {
            break;
        }
        escaped = char == '\\' && !escaped;
    }
    scope
}
