//! An item's way through a batch: wanted, queued, fetched, answered.

use super::{Items, Phase};
use crate::base::{Entry, Error, Failure, Millis, Stamp, Tick};
use crate::engine::context::Context;
use crate::engine::effect::{Served, Timer};
use crate::engine::handles::{Cached, CollectionId, ItemId, Priority};
use crate::json::Json;
use crate::source::Found;
use crate::store::Presence;

/// How often an item is asked for again while a replica lags, and how long the first wait is.
const LAG_RETRIES: u32 = 3;
const FIRST_LAG_WAIT: Millis = 250.0;

#[derive(Default)]
pub(super) struct Fetch {
    /// For each priority, whether some row wants it fetched.
    is_wanted: [bool; 2],
    /// How often it stands in the network's queues.
    queued: u32,
    /// How many replies in a row lagged behind the version held or announced.
    lags: u32,
    /// Whether it waits to be asked for again for that reason.
    is_lagging: bool,
    /// The lease of the last request that was answered or gave up.
    answered_lease: Tick,
    answered_at: Option<Millis>,
}

impl Fetch {
    pub(super) fn is_waiting(&self) -> bool {
        self.is_lagging || self.queued > 0
    }

    pub(super) fn answered_at(&self) -> Option<Millis> {
        self.answered_at
    }

    pub(super) fn answered_lease(&self) -> Tick {
        self.answered_lease
    }

    pub(super) fn forget_lag(&mut self) {
        self.lags = 0;
    }

    /// Its rows are about to say again whether they want it.
    pub(super) fn forget_wants(&mut self) {
        self.is_wanted = [false; 2];
    }
}

impl<J: Json> Items<J> {
    /// A row wants the item fetched. Gives whether it must be put in the queue for that.
    pub(crate) fn want(&mut self, item: ItemId, priority: Priority) -> bool {
        let item = &mut self.items[item];
        let was_wanted = std::mem::replace(&mut item.fetch.is_wanted[priority as usize], true);
        let queues = !item.fetch.is_lagging
            && (item.phase == Phase::Idle || (item.phase == Phase::Queued && !was_wanted));
        if queues {
            item.phase = Phase::Queued;
            item.fetch.queued += 1;
        }
        if queues && item.copy.is_none() {
            self.groups[item.collection].holding.note_miss();
        }
        queues
    }

    pub(crate) fn is_on_its_way(&self, item: ItemId) -> bool {
        self.items[item].phase != Phase::Idle
    }

    pub(crate) fn is_wanted(&self, item: ItemId) -> bool {
        self.items[item].fetch.is_wanted.contains(&true)
    }

    /// The item has left a queue. Gives whether it is still wanted, and so is now being fetched.
    pub(crate) fn claim(&mut self, cx: &mut Context<J>, handle: ItemId, priority: Priority) -> bool {
        let (is_watched, item) = (self.is_watched(handle), &mut self.items[handle]);
        item.fetch.queued -= 1;
        cx.eviction.review(Cached::Item(handle));
        if item.phase != Phase::Queued {
            return false;
        } else if item.fetch.is_wanted[priority as usize] && is_watched {
            item.phase = Phase::Fetching;
        } else if item.fetch.queued == 0 {
            item.phase = Phase::Idle;
            item.fetch.forget_wants();
        }
        item.phase == Phase::Fetching
    }

    /// Undoes [`Items::claim`], for an item that did not fit in its batch.
    pub(crate) fn unclaim(&mut self, item: ItemId) {
        let item = &mut self.items[item];
        item.phase = Phase::Queued;
        item.fetch.queued += 1;
    }

    /// The head start is fetching it.
    pub(crate) fn mark_fetching(&mut self, item: ItemId) {
        self.items[item].phase = Phase::Fetching;
    }

    /// It is not going to be fetched after all. Its rows decide anew.
    pub(crate) fn cancel_fetch(&mut self, cx: &mut Context<J>, item: ItemId) {
        self.items[item].phase = Phase::Idle;
        self.touch(cx, item);
    }

    /// The item's ID, as requests spell it.
    pub(crate) fn entry(&self, item: ItemId) -> Entry {
        let item = &self.items[item];
        let is_integer =
            item.id.starts_with(|first| first != '0') && item.id.bytes().all(|byte| byte.is_ascii_digit());
        let numeric = item.numeric.unwrap_or(self.groups[item.collection].numeric && is_integer);
        Entry { id: item.id.clone(), numeric, ..Entry::default() }
    }

    /// The lease of the last request that was answered or gave up: for it, or for a record in it that is wanted.
    pub(crate) fn answered_lease(&self, item: ItemId) -> Tick {
        let wanted =
            self.items[item].records().iter().filter(|&&record| self.items[record].phase != Phase::Idle);
        wanted.chain([&item]).map(|&own| self.items[own].fetch.answered_lease).min().unwrap_or(0)
    }

    fn answered(&mut self, item: ItemId, stamp: Stamp) {
        let item = &mut self.items[item];
        (item.phase, item.fetch.answered_lease, item.fetch.answered_at) =
            (Phase::Idle, stamp.lease, Some(stamp.at));
    }

    /// Takes an item or its absence from a batch, and asks again a few times if that lags.
    pub(crate) fn take_answer(
        &mut self,
        cx: &mut Context<J>,
        handle: ItemId,
        found: Option<Found<J>>,
        stamp: Stamp,
    ) {
        let earlier_lease = self.items[handle].fetch.answered_lease;
        self.answered(handle, stamp);
        let is_absent = found.is_none();
        let is_current =
            found.is_none_or(|found| self.offer_found(cx, handle, found, stamp, Served::Network));
        if is_absent {
            self.offer_tombstone(cx, handle, Presence::Absent, stamp);
        }

        let item = &mut self.items[handle];
        let lags = std::mem::take(&mut item.fetch.lags);
        if is_current && !item.is_behind() {
            return;
        }
        if lags < LAG_RETRIES {
            (item.fetch.lags, item.fetch.is_lagging, item.fetch.answered_lease) =
                (lags + 1, true, earlier_lease);
            let lagging = &mut self.groups[item.collection].lagging;
            if lagging.is_empty() {
                cx.io.arm(Timer::Lag(item.collection), FIRST_LAG_WAIT * f64::from(1u32 << lags));
            }
            lagging.push(handle);
        } else if let Some(copy) = item.copy.as_mut().filter(|_| is_absent) {
            // It must have been deleted since that version.
            copy.version.clone_from(&item.announced);
            self.save(cx, handle);
        } else {
            self.fail(cx, handle, None, stamp);
        }
    }

    /// Takes the items of a page, which has none if it is of IDs. `length` is that of its list, if it says.
    pub(crate) fn take_page(
        &mut self,
        cx: &mut Context<J>,
        collection: CollectionId,
        items: Vec<Found<J>>,
        length: Option<u64>,
        stamp: Stamp,
    ) {
        let is_held = |found: &Found<J>| {
            self.find(collection, &found.entry.id).is_some_and(|item| self.items[item].copy.is_some())
        };
        let (was_all_held, holding) = (items.iter().all(is_held), &mut self.groups[collection].holding);
        holding.note_length(length.unwrap_or(0));
        if !items.is_empty() {
            holding.note_whole_page(was_all_held);
        }
        for found in items {
            self.take_from_page(cx, collection, found, stamp);
        }
    }

    fn take_from_page(
        &mut self,
        cx: &mut Context<J>,
        collection: CollectionId,
        found: Found<J>,
        stamp: Stamp,
    ) {
        let item = self.find_or_add(cx, collection, &found.entry.id);
        // The disk may hold a higher version, or more fields.
        if cx.storage.ledger().has_stored(&cx.catalog[collection].name) {
            self.compare_with_disk(cx, item);
        }
        self.items[item].fetch.answered_at = Some(stamp.at);
        self.offer_found(cx, item, found, stamp, Served::Network);
    }

    /// Takes [`Timer::Lag`].
    pub(crate) fn retry_lagging(&mut self, cx: &mut Context<J>, collection: CollectionId) {
        for item in std::mem::take(&mut self.groups[collection].lagging) {
            self.items[item].fetch.is_lagging = false;
            self.touch(cx, item);
        }
    }

    /// Its request has failed for good. There is no `error` where a replica never caught up.
    pub(crate) fn fail(&mut self, cx: &mut Context<J>, item: ItemId, error: Option<Error>, stamp: Stamp) {
        self.answered(item, stamp);
        self.items[item].failure = Some(Failure { error, stamp });
        self.touch(cx, item);
    }
}
