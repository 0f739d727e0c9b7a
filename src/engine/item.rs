//! An item in memory, and the rule for which of two copies stands.

use super::memory::Resident;
use super::{Engine, Served};
use crate::base::{Entry, Error, Id, Millis, Stamp, Tick, Version};
use crate::json::Json;
use crate::source::Found;
use crate::store::{Owner, Presence};

/// An item's JSON, which stays on the JavaScript side.
#[derive(Clone)]
pub(super) struct Body<J> {
    pub(super) text: J,
    pub(super) handle: J,
    pub(super) bytes: u32,
    /// Stands for as long as the JSON does.
    pub(super) revision: u32,
}

/// What is known of an item: its body, or that it has none.
#[derive(Clone)]
pub(super) struct Copy<J> {
    pub(super) body: Option<Body<J>>,
    pub(super) presence: Presence,
    pub(super) version: Option<Version>,
    pub(super) stamp: Stamp,
}

/// How far the fetching of an item has got.
#[derive(Clone, std::marker::Copy, PartialEq, Default)]
pub(super) enum Phase {
    #[default]
    Idle,
    Reading,
    Queued,
    Fetching,
}

/// The last attempt that brought no good copy.
#[derive(Clone)]
pub(super) struct Failure {
    /// `None` where a replica never caught up.
    pub(super) error: Option<Error>,
    pub(super) stamp: Stamp,
}

/// An optimistic edit.
pub(super) struct Edit<J> {
    pub(super) write: u32,
    /// `None` removes the row.
    pub(super) function: Option<J>,
    /// Once its write has succeeded, the lease of a copy that makes it needless.
    pub(super) until: Option<Tick>,
}

pub(super) struct Item<J> {
    pub(super) collection: u32,
    pub(super) id: Id,
    /// Whether the ID is spelt as a number, if that is known.
    pub(super) numeric: Option<bool>,
    pub(super) copy: Option<Copy<J>>,
    /// Where the first copy came from, and when.
    pub(super) origin: (Served, Tick),
    /// A copy with an earlier lease is stale.
    pub(super) revoked_at: Tick,
    /// The same, leaving out what came with a version to judge by.
    pub(super) blindly_revoked_at: Tick,
    /// A version that is known to exist.
    pub(super) announced: Option<Version>,
    /// How many replies in a row lagged behind the version held or announced.
    pub(super) lags: u32,
    /// Whether it waits to be asked for again for that reason.
    pub(super) lagging: bool,
    pub(super) failure: Option<Failure>,
    /// The lease of the last request that was answered or gave up.
    pub(super) answered: Tick,
    /// When that was.
    pub(super) answered_at: Option<Millis>,
    pub(super) phase: Phase,
    /// Whether some row wants it fetched: visibly, or for pre-warming.
    pub(super) wanted: [bool; 2],
    /// The tick at which its record was last asked for.
    pub(super) read_at: Tick,
    /// Whether its copy has yet to be compared with the disk's.
    pub(super) unchecked: bool,
    /// Whether its record is out of date.
    pub(super) dirty: bool,
    /// The views that hold it, and at which row.
    pub(super) watchers: Vec<(u32, u32)>,
    pub(super) edits: Vec<Edit<J>>,
    /// What the edits apply to. It is pinned, since a newer copy may already include them.
    pub(super) base: Option<Body<J>>,
    pub(super) resident: Resident,
}

impl<J> Item<J> {
    /// Whether a higher version is known to exist than the one held.
    pub(super) fn is_behind(&self) -> bool {
        self.copy.as_ref().is_some_and(|copy| Version::below(&copy.version, &self.announced))
    }

    pub(super) fn is_revoked(&self) -> bool {
        self.copy.as_ref().is_some_and(|copy| copy.stamp.lease < self.revoked_at) || self.is_behind()
    }

    /// Lets a copy with the version that was deleted come back. Gives whether one could not before.
    pub(super) fn lift(&mut self) -> bool {
        let tombstone = self.copy.as_mut().filter(|copy| copy.presence == Presence::Deleted);
        tombstone.map(|tombstone| tombstone.presence = Presence::Absent).is_some()
    }

    /// Notes that `version` exists.
    pub(super) fn announce(&mut self, version: &Option<Version>) -> bool {
        let is_news = *version > self.announced;
        if is_news {
            self.announced.clone_from(version);
            if self.is_behind() {
                (self.lags, self.failure, self.read_at) = (0, None, 0);
            }
        }
        is_news
    }

    /// Drops the edits once a copy from after all their writes is here.
    pub(super) fn retire_edits(&mut self) {
        let lease = self.copy.as_ref().filter(|_| !self.is_behind()).map_or(0, |copy| copy.stamp.lease);
        let needless =
            |edit: &Edit<J>| edit.until.is_some_and(|until| lease >= until || self.watchers.is_empty());
        if self.edits.iter().all(needless) {
            self.edits.clear();
            self.base = None;
        }
    }
}

impl<J: Json> Engine<J> {
    /// The item with this ID, which is added if need be.
    pub(super) fn item(&mut self, collection: u32, id: &Id) -> u32 {
        let owner = &mut self.collections[collection as usize];
        if let Some(&handle) = owner.index.get(id) {
            return handle;
        }
        let handle = self.items.insert(Item {
            collection,
            id: id.clone(),
            numeric: None,
            copy: None,
            origin: (Served::Memory, 0),
            revoked_at: owner.floor,
            blindly_revoked_at: owner.floor,
            announced: None,
            lags: 0,
            lagging: false,
            failure: None,
            answered: 0,
            answered_at: None,
            phase: Phase::Idle,
            wanted: [false; 2],
            read_at: 0,
            unchecked: false,
            dirty: false,
            watchers: Vec::new(),
            edits: Vec::new(),
            base: None,
            resident: Resident::default(),
        });
        owner.index.insert(id.clone(), handle);
        self.memory.review_item(handle);
        handle
    }

    pub(super) fn item_owner(&self, item: u32) -> Owner<'_> {
        let item = &self.items[item];
        Owner { collection: &self.collections[item.collection as usize].name, name: &item.id, params: None }
    }

    /// The item's ID, as requests spell it.
    pub(super) fn item_entry(&self, item: u32) -> Entry {
        let item = &self.items[item];
        let is_integer = !item.id.starts_with('0')
            && !item.id.is_empty()
            && item.id.bytes().all(|byte| byte.is_ascii_digit());
        let numeric =
            item.numeric.unwrap_or(self.collections[item.collection as usize].numeric && is_integer);
        Entry { id: item.id.clone(), numeric, version: None, score: None }
    }

    /// Has every row that holds the item looked at again.
    pub(super) fn touch_item(&mut self, handle: u32) {
        let item = &mut self.items[handle];
        item.wanted = [false; 2];
        item.retire_edits();
        for index in 0..item.watchers.len() {
            let (view, row) = self.items[handle].watchers[index];
            self.views[view].touched.push(row);
            self.mark_dirty(view);
        }
        self.memory.review_item(handle);
    }

    /// A copy of JSON `text`, if that is readable.
    pub(super) fn copy_of(
        &mut self,
        id: &str,
        text: J,
        bytes: Option<u32>,
        version: Option<Version>,
        stamp: Stamp,
    ) -> Option<Copy<J>> {
        let handle = text.handle(id, bytes.is_some())?;
        let body = Body {
            bytes: bytes.unwrap_or_else(|| text.byte_len()),
            text,
            handle,
            revision: self.next_serial(),
        };
        Some(Copy { body: Some(body), presence: Presence::Present, version, stamp })
    }

    /// Offers an item that has arrived. Gives false if its version lags.
    pub(super) fn offer_found(&mut self, item: u32, found: Found<J>, stamp: Stamp, served: Served) -> bool {
        let version = found.entry.version.filter(|_| stamp.lease == 0 || stamp.lease > self.disk.reset_at);
        self.items[item].numeric = Some(found.entry.numeric);
        self.collections[self.items[item].collection as usize].numeric = found.entry.numeric;
        self.copy_of(&found.entry.id, found.text, None, version, stamp)
            .is_some_and(|copy| self.offer(item, copy, served))
    }

    /// Offers a tombstone. A deletion has the highest version known. Mere absence is behind that,
    /// since a replica may not have the item yet.
    pub(super) fn offer_tombstone(&mut self, handle: u32, presence: Presence, stamp: Stamp, served: Served) {
        let item = &self.items[handle];
        let held = item.copy.as_ref().map(|copy| (copy.presence, copy.version.clone()));
        let (was, mut version) = held.unwrap_or_default();
        if item.announced > version {
            version = if presence == Presence::Deleted {
                item.announced.clone()
            } else {
                version.or(Version::parse("0"))
            };
        }
        let presence = if was == Presence::Deleted && item.announced <= version { was } else { presence };
        self.offer(handle, Copy { body: None, presence, version, stamp }, served);
    }

    /// Keeps the better of `new` and the copy held. Gives false if the version of `new` lags.
    pub(super) fn offer(&mut self, handle: u32, mut new: Copy<J>, served: Served) -> bool {
        let tick = self.next_tick();
        let stale_time = self.collections[self.items[handle].collection as usize].policy.stale_time;
        let item = &mut self.items[handle];
        let mut lags = false;
        let wins = match &mut item.copy {
            None => {
                item.origin = (served, tick);
                true
            }
            Some(old)
                if old.presence == Presence::Deleted
                    && new.body.is_some()
                    && new.version.is_some()
                    && new.version <= old.version =>
            {
                // A replica still has it, or it has been restored. Time tells the two apart.
                let restored = new.version == old.version
                    && new.stamp.lease > old.stamp.lease
                    && self.now - old.stamp.at > stale_time.max(60_000.0);
                if served == Served::Network {
                    old.stamp = Stamp {
                        at: old.stamp.at,
                        lease: old.stamp.lease.max(new.stamp.lease),
                        arrived: new.stamp.arrived,
                    };
                }
                restored
            }
            Some(old) if Version::below(&new.version, &old.version) => {
                lags = true;
                false
            }
            Some(old) if Version::below(&old.version, &new.version) => {
                // What is newer than a good copy is good. An absence has no version of its own.
                if old.body.is_some() {
                    new.stamp.lease = new.stamp.lease.max(old.stamp.lease);
                }
                true
            }
            Some(old) if served == Served::Disk => {
                new.stamp.lease >= item.revoked_at
                    && (old.stamp.lease < item.revoked_at
                        || (new.stamp.at > old.stamp.at && new.stamp.at <= self.now))
            }
            Some(old) => {
                new.stamp.lease >= old.stamp.lease
                    || (served == Served::Memory && new.stamp.lease == 0)
                    || old.stamp.arrived == 0 && new.stamp.lease >= item.revoked_at
            }
        };
        if wins {
            let old = item.copy.take().and_then(|old| old.body);
            if let (Some(old), Some(body)) = (old, &mut new.body)
                && old.text.same_text(&body.text)
            {
                *body = old;
            }
            if item.base.is_none() && served == Served::Disk && !item.edits.is_empty() {
                item.base.clone_from(&new.body);
            }
            item.copy = Some(new);
            item.failure = None;
            if served != Served::Disk {
                self.save_item(handle);
            }
        }
        self.touch_item(handle);
        !lags
    }
}
