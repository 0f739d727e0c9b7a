//! One write transaction. It holds the disk alone while it runs, so this is where a tab's copies
//! meet the invalidations of other tabs that it has not heard of yet.

use super::budget::{USAGE, Usage};
use super::terms::{self, TERMS};
use super::{Head, Hits, Keys, Ledger, Notice, Owner, Presence, Reach, RecentView, Record, Target};
use crate::base::{Map, Millis, Version};
use crate::json::Json;

/// What the keys of the outbox's calls start with, before their scope. `js/outbox/store.ts` writes them.
pub(super) const OUTBOX: &str = "outbox:";

/// An open transaction. A write that fails aborts it, which the next read or its end reports.
#[allow(async_fn_in_trait, reason = "there is one thread")]
pub trait Transaction<J> {
    /// Why a read failed.
    type Error;
    /// The records with these keys.
    async fn get(&self, keys: &[String]) -> Result<Vec<Option<Record<J>>>, Self::Error>;
    /// The records whose keys start with `prefix`.
    async fn under(&self, prefix: &str) -> Result<Vec<Record<J>>, Self::Error>;
    /// The first `count` records by rank, from the rank `from` on.
    async fn ranked(&self, from: u64, count: u32) -> Result<Vec<Record<J>>, Self::Error>;
    /// Writes a record.
    fn put(&self, record: &Record<J>);
    /// Deletes the record with this key or, if it is a `prefix`, all that start with it.
    fn delete(&self, key: &str, prefix: bool);
}

/// A record to write.
#[derive(Clone)]
pub struct Put<J> {
    /// Its key.
    pub key: String,
    /// The collection's name.
    pub collection: String,
    /// The item's ID, or the list's name.
    pub name: String,
    /// The order's params, for a list.
    pub params: Option<String>,
    /// Its head, as the tab sees it.
    pub head: Head,
    /// Its body.
    pub body: J,
    /// For how long a stored version outranks a lower one.
    pub patience: Millis,
    /// The queue of the base that it belongs to, or 0.
    pub queue: u64,
}

impl<J> Put<J> {
    /// The record of `owner` under `key`. The key counts towards its bytes.
    pub fn new(key: String, owner: Owner, mut head: Head, body: J) -> Self {
        head.bytes += key.len() as u32;
        Self {
            key,
            collection: owner.collection.into(),
            name: owner.name.into(),
            params: owner.params.map(Into::into),
            head,
            body,
            patience: 0.0,
            queue: 0,
        }
    }
}

/// All that a tab has to write.
#[derive(Clone)]
pub struct Commit<J> {
    /// The tab's scope and buster.
    pub keys: Keys,
    /// The ledger as the tab knows it. The puts' heads take all of it into account, so they
    /// are good as of its sequence number.
    pub known: Ledger,
    /// A random number, should the ledger need a birth or another epoch.
    pub birth: u64,
    /// The new epoch, if the scope is to be erased first.
    pub erase: Option<u64>,
    /// Applied before the puts.
    pub notices: Vec<Notice>,
    /// The records to write.
    pub puts: Vec<Put<J>>,
    /// What views have shown since the last commit.
    pub recent: Vec<RecentView>,
    /// The keys hit since the last commit.
    pub hits: Hits,
    /// The time.
    pub now: Millis,
    /// `maxDiskBytes`, or less after the quota was hit.
    pub budget: u64,
}

/// What a commit found and did.
pub struct Committed {
    /// The ledger before.
    pub before: Ledger,
    /// The ledger after.
    pub after: Ledger,
    /// The bytes stored under the cache's name.
    pub bytes: u64,
    /// How many records were evicted.
    pub evicted: u32,
    /// Whether the tab's term was over, so that only its notices were taken.
    pub is_superseded: bool,
}

impl<J: Json> Commit<J> {
    fn item_key(&self, target: &Target) -> String {
        Keys::item(&self.keys.collection::<J>(&target.collection), &target.name)
    }

    /// Does the work, inside `disk`, for a tab that has fetched in `term`.
    pub async fn run<T: Transaction<J>>(&self, disk: &T, term: f64) -> Result<Committed, T::Error> {
        let targets: Vec<&Target> = self.notices.iter().filter_map(Notice::target).collect::<Vec<_>>();
        let mut keys = vec![self.keys.scope.clone(), USAGE.into(), TERMS.into()];
        let mut places = Map::default();
        let mut place_of = |key: String| {
            *places.entry(key).or_insert_with_key(|key| {
                keys.push(key.clone());
                keys.len() - 1
            })
        };
        let dropped: Vec<String> = targets
            .iter()
            .filter(|target| target.removes_rows())
            .map(|target| self.keys.collection::<J>(&target.collection))
            .collect();
        let recent = (!self.recent.is_empty() || !dropped.is_empty()).then(|| place_of(self.keys.recent()));
        let (mut flags, mut puts) = (Vec::new(), Vec::new());
        for notice in &self.notices {
            if let Notice::Stale(target) | Notice::Lift(target) = notice
                && target.is_item()
            {
                flags.push((place_of(self.item_key(target)), target, matches!(notice, Notice::Lift(_))));
            }
        }
        for put in &self.puts {
            puts.push((place_of(put.key.clone()), put));
        }
        let mut records = disk.get(&keys).await?;
        let is_superseded = !terms::is_running(records[2].as_ref(), term);
        let mut usage = match Usage::read(records[1].as_ref()) {
            Some(usage) => usage,
            None => Usage::recount(disk).await?,
        };
        let before = match &records[0] {
            Some(record) if self.known.is_in(record) => self.known.clone(),
            record => record.as_ref().and_then(Ledger::read).unwrap_or_default(),
        };

        let mut ledger = before.clone();
        if self.erase.is_some() {
            disk.delete(&[OUTBOX, &self.keys.scope].concat(), true);
        }
        if self.erase.is_some() || ledger.birth == 0 {
            // Records without a ledger cannot be judged, so they go too.
            disk.delete(&self.keys.scope, true);
            usage.forget(&self.keys.scope);
            records.iter_mut().for_each(|record| *record = None);
            let birth = if ledger.birth == 0 { self.birth } else { ledger.birth };
            ledger = Ledger {
                birth,
                epoch: self.erase.map_or(0, |wanted| before.epoch_after_erasure(wanted, self.birth)),
                seq: ledger.seq,
                floor: ledger.seq,
                ..Ledger::default()
            };
        }
        if !self.notices.is_empty() || ledger != before {
            let kept = self.notices.iter().filter(|_| is_superseded).filter_map(Notice::without_data);
            let kept: Vec<Notice> = kept.collect();
            ledger.apply(if is_superseded { &kept } else { &self.notices }, self.now);
            disk.put(&ledger.write(&self.keys.scope));
        }
        for target in targets.iter().filter(|target| target.reach == Reach::Dropped) {
            let collection = self.keys.collection::<J>(&target.collection);
            let prefix =
                if target.name.is_empty() { collection } else { Keys::list::<J>(&collection, &target.name) };
            for record in disk.under(&(prefix + &target.detail)).await? {
                usage.delete(disk, &record);
                if let Some(&place) = places.get(&record.key) {
                    records[place] = None;
                }
            }
        }
        for (place, target, lifts) in flags {
            let Some(mut record) = records[place].take() else { continue };
            let version = Version::restore(&target.detail);
            let is_outranked = |head: &Head| {
                Version::below(&version, &head.version) || Version::below(&version, &head.announced)
            };
            match Head::read(&record.head) {
                Some(head) if lifts && is_outranked(&head) => usage.delete(disk, &record),
                Some(head) if lifts && head.presence == Presence::Present => records[place] = Some(record),
                Some(mut head) if target.reach != Reach::Denied => {
                    if lifts {
                        (head.presence, head.stale) = (Presence::Absent, true);
                    }
                    record.head = self.flag(head, target, &ledger).write();
                    disk.put(&record);
                    records[place] = Some(record);
                }
                _ => usage.delete(disk, &record),
            }
        }
        // Another tab's `clear()` fences everything that this one held before it.
        let fenced = is_superseded || (before.epoch != self.known.epoch && before.epoch != 0);
        for (place, put) in puts.into_iter().filter(|_| !fenced) {
            let old = records[place].as_ref();
            if let Some(head) = self.admit(put, old, &before, &ledger) {
                let record = Record {
                    key: put.key.clone(),
                    rank: put.queue,
                    head: head.write(),
                    body: put.body.clone(),
                };
                usage.put(disk, record, old);
            }
        }
        if let Some(place) = recent {
            let old = records[place].as_ref().and_then(|record| record.body.text()).unwrap_or_default();
            let is_current =
                |view: &&RecentView| !fenced && !before.has_removed_rows(self.known.seq, &view.collection);
            let body = super::recent::merge(
                &old,
                &dropped,
                &self.recent.iter().filter(is_current).collect::<Vec<_>>(),
            );
            disk.put(&Record {
                key: self.keys.recent(),
                rank: 0,
                head: String::new(),
                body: J::from_text(&body),
            });
        }
        let evicted = usage.enforce(disk, self.budget, &self.hits).await?;
        disk.put(&usage.write());
        Ok(Committed { before, after: ledger, bytes: usage.bytes(), evicted, is_superseded })
    }

    /// Marks a stored item as stale, unless it has the version that `target` announces.
    fn flag(&self, mut head: Head, target: &Target, ledger: &Ledger) -> Head {
        let owner = Owner { collection: &target.collection, name: &target.name, params: None };
        ledger.apply_to::<J>(&mut head, owner, &self.keys.buster);
        let version = Version::restore(&target.detail);
        head.stale |= version.is_none() || version > head.version || target.reach == Reach::Gone;
        if version > head.announced {
            (head.announced, head.announced_at) = (version, self.now);
        }
        Head { seq: ledger.seq, ..head }
    }

    /// The head to store `put` with, or `None` if what is stored is better.
    fn admit(&self, put: &Put<J>, old: Option<&Record<J>>, before: &Ledger, ledger: &Ledger) -> Option<Head> {
        let owner = Owner { collection: &put.collection, name: &put.name, params: put.params.as_deref() };
        let same_ledger = self.known.birth == before.birth || self.known.birth == 0;
        let revoked = self.erase.is_none() && (!same_ledger || before.revokes::<J>(self.known.seq, owner));
        let held = ledger.intents().any(|intent| intent.target.covers::<J>(owner));
        let mut head = Head { seq: ledger.seq, stale: put.head.stale || held, ..put.head.clone() };
        // It may have been denied, dropped or reset meanwhile.
        if revoked || u64::from(head.bytes) > self.budget / 4 {
            return None;
        }
        if let Some(mut old) = old.and_then(|old| Head::read(&old.head)).filter(|_| put.params.is_none()) {
            ledger.apply_to::<J>(&mut old, owner, &self.keys.buster);
            if head.at - old.at > put.patience && old.version > head.version {
                old.version = None;
            }
            let newer = Version::below(&old.version, &head.version);
            let undeletes = old.presence == Presence::Deleted && head.presence == Presence::Present;
            if Version::below(&head.version, &old.version)
                || (head.stale && !newer && (!old.stale || undeletes))
            {
                return None;
            }
            if old.announced > head.announced && head.at - old.announced_at <= put.patience {
                (head.announced, head.announced_at) = (old.announced, old.announced_at);
            }
        }
        Some(head)
    }
}
