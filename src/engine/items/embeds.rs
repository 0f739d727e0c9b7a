//! Second-hand copies: the records inside another collection's items, or beside the rows of a reply.
//!
//! A backend often keeps such a copy for longer than the record itself, so it takes the place of a
//! first-hand one only if its version is higher, or if nothing else could ever bring a newer one.

use super::{Item, ItemCopy, Items};
use crate::base::{Stamp, hash};
use crate::engine::context::Context;
use crate::engine::effect::Served;
use crate::engine::handles::{CollectionId, ItemId};
use crate::json::{Json, Kind};
use crate::source::Found;

/// The bits of a copy's `list` that say how it came. The 32 below them tell the places apart.
const SIDE_LOADED: u64 = 1 << 32;
const EMBEDDED: u64 = 1 << 33;

/// Whether the two differ in something that both have.
fn contradict<J: Json>(a: &J, b: &J) -> bool {
    match (a.kind(), b.kind()) {
        (Kind::Object, Kind::Object) => a
            .keys()
            .iter()
            .zip(a.values())
            .any(|(key, own)| b.get(key).is_some_and(|other| contradict(&own, &other))),
        _ => a.json() != b.json(),
    }
}

impl<J: Json> ItemCopy<J> {
    pub(super) fn is_second_hand(&self) -> bool {
        self.list.is_some_and(|list| list >= SIDE_LOADED)
    }

    /// Whether it was inside another item, and so may well lack fields.
    pub(super) fn is_embedded(&self) -> bool {
        self.list.is_some_and(|list| list >= EMBEDDED)
    }

    fn value(&self) -> Option<J> {
        J::parse(&self.body.as_ref()?.text.text()?)
    }
}

impl<J: Json> Item<J> {
    /// Where only one of its copy and `new` is second-hand: whether `new` wins, if that decides it. The
    /// first-hand one goes stale if the other is later, and contradicts it.
    pub(super) fn prefer_first_hand(&mut self, cx: &Context<J>, new: &mut ItemCopy<J>) -> Option<bool> {
        let (collection, old) = (&cx.catalog[self.collection], self.copy.as_mut()?);
        let (first, second, wins) = match (old.is_second_hand(), new.is_second_hand()) {
            (false, true) => (old, &*new, false),
            (true, false) => (new, &*old, true),
            _ => return None,
        };
        if collection.source.is_none() {
            let is_young = cx.io.now() - first.stamp.at < collection.policy.stale_time;
            return (is_young && first.stamp.lease >= self.revoked_at).then_some(wins);
        }
        let is_later = second.stamp.at > first.stamp.at || second.stamp.lease > first.stamp.lease;
        if is_later
            && second.version.is_none()
            && first.value().zip(second.value()).is_some_and(|(a, b)| contradict(&a, &b))
        {
            first.stamp.lease = 0;
        }
        Some(wins)
    }
}

impl<J: Json> Items<J> {
    /// Takes the records at the `embeds` paths of the item, or of some fields of one, that `read` gives.
    pub(super) fn take_embedded(
        &mut self,
        cx: &mut Context<J>,
        owner: CollectionId,
        read: impl FnOnce() -> Option<J>,
        stamp: Stamp,
    ) {
        let embeds = cx.catalog[owner].embeds.clone();
        let Some(item) = (!embeds.is_empty()).then(read).flatten() else { return };
        for (path, collection) in embeds.iter() {
            let place = hash(&[&*cx.catalog[owner].name, &path.0].concat()) >> 32;
            self.take_second_hand(cx, *collection, &path.values(&item), EMBEDDED | place, stamp);
        }
    }

    /// Another tab may have fetched the item anew, and so stored the records in it that are stale here.
    pub(super) fn reread_embedded(&mut self, cx: &mut Context<J>, owner: ItemId) {
        let Item { collection, copy, .. } = &self.items[owner];
        let embeds = cx.catalog[*collection].embeds.clone();
        let Some(value) = copy.as_ref().filter(|_| !embeds.is_empty()).and_then(ItemCopy::value) else {
            return;
        };
        for (path, collection) in embeds.iter() {
            for record in path.values(&value) {
                let found = cx.catalog[*collection].fields.item(&record).ok();
                let held = found.and_then(|found| self.find(*collection, &found.entry.id));
                if let Some(handle) = held.filter(|&handle| self.items[handle].is_revoked()) {
                    let item = &mut self.items[handle];
                    (item.read_at, item.failure) = (0, None);
                    self.touch(cx, handle);
                }
            }
        }
    }

    /// Takes the records that came beside the rows of a reply.
    pub(crate) fn take_side_loaded(
        &mut self,
        cx: &mut Context<J>,
        collection: CollectionId,
        records: &[J],
        stamp: Stamp,
    ) {
        self.take_second_hand(cx, collection, records, SIDE_LOADED, stamp);
    }

    fn take_second_hand(
        &mut self,
        cx: &mut Context<J>,
        collection: CollectionId,
        records: &[J],
        place: u64,
        stamp: Stamp,
    ) {
        for record in records.iter().filter(|record| record.kind() == Kind::Object) {
            let options = &cx.catalog[collection];
            let (has_source, is_stored) =
                (options.source.is_some(), cx.storage.ledger().has_stored(&options.name));
            let found = match options.fields.item(record) {
                Ok(found) => Found { list: Some(place), ..found },
                Err(error) => {
                    let explain =
                        || format!("a record for {} was left out: {}", options.fields.owner, error.message);
                    cx.catalog.warnings().once(&format!("record {}", options.name), explain);
                    continue;
                }
            };
            let item = self.find_or_add(cx, collection, &found.entry.id);
            if is_stored {
                self.compare_with_disk(cx, item);
            }
            // Once it has been written, only its own source can say what has come of that.
            let is_doubted = has_source
                && found.entry.version.is_none()
                && self.revoked_at(item) > self.floor(cx, collection);
            let stamp = Stamp { lease: if is_doubted { 0 } else { stamp.lease }, ..stamp };
            self.offer_found(cx, item, found, stamp, Served::Network);
        }
    }
}
