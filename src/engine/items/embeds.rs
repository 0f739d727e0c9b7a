//! Second-hand copies: the records inside another collection's items, or beside the rows of a reply.
//!
//! A backend often keeps such a copy for longer than the record itself, so it takes the place of a
//! first-hand one only if its version is higher, or if nothing else could ever bring a newer one.

use super::{Item, ItemCopy, Items};
use crate::base::{Stamp, hash};
use crate::engine::context::Context;
use crate::engine::effect::Served;
use crate::engine::handles::{CollectionId, ItemId, ListId};
use crate::json::{Json, Kind};
use crate::source::{Found, SideLoad};

/// The bits of a copy's `list` that say how it came. The 32 below them tell the places apart.
const SIDE_LOADED: u64 = 1 << 32;
const EMBEDDED: u64 = 1 << 33;
/// The place of a side-loaded copy that the app has called whole.
const WHOLE: u64 = SIDE_LOADED | 1;
/// It came with something that has `persist: false`, so it is never stored.
const PRIVATE: u64 = 1 << 34;

/// Whose source has brought a reply.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Carrier {
    Collection(CollectionId),
    List(ListId),
}

/// The kinds of copy that will do for a view. Each takes in those before it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Fullness {
    Whole,
    /// It came beside the rows of a reply, perhaps with only some fields. That will do for `include`.
    SideLoaded,
    /// It was inside another item.
    Embedded,
}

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

    pub(super) fn fullness(&self) -> Fullness {
        match self.list.unwrap_or(0) & !PRIVATE {
            ..SIDE_LOADED | WHOLE => Fullness::Whole,
            SIDE_LOADED..EMBEDDED => Fullness::SideLoaded,
            _ => Fullness::Embedded,
        }
    }

    pub(super) fn is_private(&self) -> bool {
        self.list >= Some(PRIVATE)
    }

    pub(super) fn value(&self) -> Option<J> {
        J::parse(&self.body.as_ref()?.text.text()?)
    }
}

impl<J: Json> Item<J> {
    /// Where only one of its copy and `new` is second-hand: whether `new` wins, if that decides it. If
    /// that one is later and contradicts the other, neither answers for the record any more.
    pub(super) fn prefer_first_hand(&mut self, cx: &Context<J>, new: &mut ItemCopy<J>) -> Option<bool> {
        let (collection, old) = (&cx.catalog[self.collection], self.copy.as_mut()?);
        let (first, second, wins) = match (old.is_second_hand(), new.is_second_hand()) {
            (false, true) => (old, &*new, false),
            (true, false) => (new, &*old, true),
            _ => return None,
        };
        if collection.source.is_none() {
            let is_young =
                cx.io.now() - first.stamp.at < collection.policy.stale_time.min(collection.patience);
            return (is_young && first.stamp.lease >= self.revoked_at).then_some(wins);
        }
        if !first.stamp.is_newer_than(&second.stamp)
            && second.version.is_none()
            && first.value().zip(second.value()).is_some_and(|(a, b)| contradict(&a, &b))
        {
            let was = first.clone();
            first.list = Some(EMBEDDED);
            self.keep_as_layer(&was);
        }
        Some(wins)
    }
}

impl<J: Json> Items<J> {
    /// Takes the records at the `embeds` paths of the item, or of some fields of one, that `read` gives.
    pub(super) fn take_embedded(
        &mut self,
        cx: &mut Context<J>,
        holder: ItemId,
        read: impl FnOnce() -> Option<J>,
        stamp: Stamp,
    ) {
        let Item { collection: owner, copy, .. } = &self.items[holder];
        let (owner, is_private) = (&cx.catalog[*owner], copy.as_ref().is_some_and(ItemCopy::is_private));
        let Some(item) = (!owner.embeds.is_empty()).then(read).flatten() else { return };
        let privacy = if owner.policy.persist && !is_private { 0 } else { PRIVATE };
        let name = owner.name.clone();
        for (path, collection) in owner.embeds.clone().iter() {
            let place = hash(&[&*name, &path.0].concat()) >> 32;
            self.take_second_hand(cx, *collection, &path.values(&item), EMBEDDED | privacy | place, stamp);
        }
    }

    /// Takes the records that came beside the rows of a reply.
    pub(crate) fn take_side_loaded(
        &mut self,
        cx: &mut Context<J>,
        carrier: Carrier,
        also: &SideLoad,
        records: &[J],
        stamp: Stamp,
    ) {
        let (name, owner) = match carrier {
            Carrier::Collection(own) => (&cx.catalog[own].prefix, &cx.catalog[own]),
            Carrier::List(own) => (&cx.catalog[own].prefix, cx.catalog.collection_of(own)),
        };
        let place = if also.is_whole { WHOLE } else { SIDE_LOADED | (hash(name) >> 33) << 1 };
        let privacy = if owner.policy.persist { 0 } else { PRIVATE };
        let collection = cx.catalog.collection_named(&also.into);
        self.take_second_hand(cx, collection, records, place | privacy, stamp);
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
            // What another tab has written must not be stored over unseen.
            if is_stored && self.items[item].read_at < self.items[item].revoked_at {
                self.compare_any_with_disk(cx, item);
            }
            // Once it has been written, only its own source can say what has come of that.
            let is_outdated = has_source
                && found.entry.version.is_none()
                && (self.revoked_at(item) > self.floor(cx, collection)
                    || (place >= EMBEDDED && self.items[item].is_revoked()));
            let stamp = Stamp { lease: if is_outdated { 0 } else { stamp.lease }, ..stamp };
            self.offer_found(cx, item, found, stamp, Served::Network);
        }
    }
}
