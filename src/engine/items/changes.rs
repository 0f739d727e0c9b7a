//! What changes items with no request: invalidations, and copies that the app hands in.

use super::{Items, Phase};
use crate::base::stamp::FIRST_TICK;
use crate::base::{Millis, Stamp, Tick, Version};
use crate::engine::context::Context;
use crate::engine::effect::Served;
use crate::engine::freshness::Revocation;
use crate::engine::handles::{CollectionId, ItemId};
use crate::json::Json;
use crate::source::Found;
use crate::store::{Origin, Presence, Reach, Target};

impl<J: Json> Items<J> {
    fn named_by(&mut self, cx: &mut Context<J>, target: &Target) -> ItemId {
        let collection = cx.catalog.collection_named(&target.collection);
        self.find_or_add(cx, collection, &target.name.as_str().into())
    }

    /// They are mostly in the order in which they were first shown, and so is their next batch.
    fn of_collection(&self, collection: CollectionId) -> Vec<ItemId> {
        let mut items = self.items.handles();
        items.retain(|&item| self.items[item].collection == collection);
        items
    }

    /// Makes the items that `target` covers stale. Requests under way go on, and bring stale copies.
    pub(crate) fn revoke(&mut self, cx: &mut Context<J>, target: &Target, revocation: Revocation) {
        match target.reach {
            Reach::Item | Reach::Gone | Reach::Denied => self.revoke_one(cx, target, revocation),
            Reach::Items if target.is_of_absences() => {
                let collection = cx.catalog.collection_named(&target.collection);
                self.groups[collection].lifted_at = revocation.tick;
                for item in self.of_collection(collection) {
                    self.revoke_absence(cx, item, revocation.tick);
                }
            }
            Reach::Dropped if target.name.is_empty() => {
                let collection = cx.catalog.collection_named(&target.collection);
                self.revoke_collection(cx, collection, Reach::Reset, revocation);
                self.groups[collection].dropped_at = revocation.tick;
                for item in self.of_collection(collection) {
                    self.erase(item);
                }
            }
            Reach::Items => {
                let collection = cx.catalog.collection_named(&target.collection);
                self.revoke_collection(cx, collection, target.reach, revocation);
            }
            Reach::All | Reach::Reset => {
                cx.catalog
                    .collections()
                    .for_each(|collection| self.revoke_collection(cx, collection, target.reach, revocation));
            }
            _ => {}
        }
    }

    fn revoke_collection(
        &mut self,
        cx: &mut Context<J>,
        collection: CollectionId,
        reach: Reach,
        revocation: Revocation,
    ) {
        let (group, tick) = (&mut self.groups[collection], revocation.tick);
        (group.revoked_at, group.lifted_at) = (tick, tick);
        for handle in self.of_collection(collection) {
            let item = &mut self.items[handle];
            (item.revoked_at, item.revoked_without_version_at) = (tick, tick);
            revocation.urge(&mut item.urged_at);
            item.lift();
            if reach == Reach::Reset {
                let was_behind = item.is_behind();
                item.announced = None;
                if let Some(copy) = &mut item.copy {
                    (copy.version, copy.stamp.lease) = (None, if was_behind { 0 } else { copy.stamp.lease });
                }
            }
            self.touch(cx, handle);
        }
    }

    /// The item may exist now, whatever a reply that was requested before `tick` says.
    fn revoke_absence(&mut self, cx: &mut Context<J>, handle: ItemId, tick: Tick) {
        let item = &mut self.items[handle];
        if item.revoke_if_absent() || (item.copy.is_none() && item.phase == Phase::Fetching) {
            (item.revoked_at, item.urged_at) = (tick, tick);
            self.touch(cx, handle);
        }
    }

    /// Forgets its copy, and keeps it from being read again.
    fn erase(&mut self, item: ItemId) {
        let item = &mut self.items[item];
        if item.copy.take().is_some() {
            self.groups[item.collection].holding.remove_copy();
        }
        item.read_at = Tick::MAX;
        if let Some(embedding) = &mut item.embedding {
            embedding.layers.clear();
        }
    }

    fn revoke_one(&mut self, cx: &mut Context<J>, target: &Target, revocation: Revocation) {
        let Revocation { tick, origin, .. } = revocation;
        let (handle, version) = (self.named_by(cx, target), Version::restore(&target.detail));
        let item = &mut self.items[handle];
        let held = item.copy.as_ref().and_then(|copy| copy.version.clone());
        let is_known =
            version < held || version < item.announced || (version == held && target.reach == Reach::Item);
        if version.is_some() && is_known {
            return;
        }
        item.announce(&version, cx.io.now(), Millis::INFINITY);
        item.revoked_at = tick;
        revocation.urge(&mut item.urged_at);
        // That a write begins changes nothing yet, so it does not spoil another's versioned result.
        if version.is_none() && origin != Origin::WriteBeginning {
            item.revoked_without_version_at = tick;
        }
        let is_foreign = origin == Origin::OtherTab;
        if target.reach == Reach::Denied {
            // Tabs that are both refused must not make each other ask for ever.
            if let Some(failure) = item.failure.as_mut().filter(|_| is_foreign) {
                failure.stamp.lease = tick;
            }
            self.erase(handle);
        } else if target.reach == Reach::Gone {
            // Another tab's deletion may be older than the copy here, so it is checked.
            let stamp = Stamp { at: cx.io.now(), lease: tick - Tick::from(is_foreign), arrived: tick };
            self.offer_tombstone(cx, handle, Presence::Deleted, stamp);
        }
        self.touch(cx, handle);
    }

    /// Has the rows of the items that `target` covers looked at again.
    pub(crate) fn touch_covered(&mut self, cx: &mut Context<J>, target: &Target) {
        let collection = cx.catalog.collection_named(&target.collection);
        let covered: Vec<ItemId> = match target.reach {
            Reach::All => self.items.handles(),
            Reach::Items => self.of_collection(collection),
            _ => Vec::from_iter(self.find(collection, &target.name).filter(|_| target.is_item())),
        };
        for item in covered {
            self.touch(cx, item);
        }
    }

    /// Takes [`Notice::Lift`](crate::store::Notice::Lift).
    pub(crate) fn lift(&mut self, cx: &mut Context<J>, target: &Target, tick: Tick) {
        let handle = self.named_by(cx, target);
        let item = &mut self.items[handle];
        self.groups[item.collection].lifted_at = tick;
        if Version::below(&Version::restore(&target.detail), &item.highest_version()) {
            (item.announced, item.revoked_at) = (None, tick);
            self.erase(handle);
            self.touch(cx, handle);
        }
        self.revoke_absence(cx, handle, tick);
    }

    pub(crate) fn is_absent(&self, collection: CollectionId, id: &str) -> bool {
        self.find(collection, id)
            .is_some_and(|item| self.items[item].copy.as_ref().is_some_and(|copy| copy.body.is_none()))
    }

    /// Lets a deleted item come back, which the app is about to set. Gives whether it was deleted.
    pub(crate) fn undelete(&mut self, item: ItemId) -> bool {
        self.items[item].lift()
    }

    /// The app's `parse` has refused the item's copy, so the next view that wants it has it fetched.
    pub(crate) fn refuse(&mut self, cx: &mut Context<J>, collection: CollectionId, id: &str) {
        if let Some(item) = self.find(collection, id).filter(|&item| !self.is_refused(item)) {
            if let Some(copy) = &mut self.items[item].copy {
                copy.is_refused = true;
            }
            self.touch(cx, item);
        }
    }

    pub(crate) fn is_refused(&self, item: ItemId) -> bool {
        self.items[item].copy.as_ref().is_some_and(|copy| copy.is_refused)
    }

    /// Whether its copy is just this JSON.
    pub(crate) fn has_text(&self, item: ItemId, text: &J) -> bool {
        self.items[item].body().is_some_and(|body| body.text.same_text(text))
    }

    /// Takes a copy of the app's. Nothing says how old that is, so it is fresh only if nothing
    /// speaks against it.
    pub(crate) fn set(&mut self, cx: &mut Context<J>, handle: ItemId, found: Found<J>, at: Millis) {
        self.compare_with_disk(cx, handle);
        let (item, version) = (&self.items[handle], &found.entry.version);
        if self.has_text(handle, &found.text) {
            return;
        }
        let meets_announced = item.announced.is_some()
            && *version >= item.announced
            && item.revoked_without_version_at < item.revoked_at;
        let is_fresh = match &item.copy {
            Some(held) => {
                version.is_some()
                    && held.version.is_some()
                    && (held.stamp.lease >= item.revoked_at || meets_announced)
            }
            None => item.revoked_at <= FIRST_TICK || meets_announced,
        };
        let stamp = if is_fresh { cx.io.fresh_stamp() } else { cx.io.stamp(0) };
        self.offer_found(cx, handle, found, Stamp { at, ..stamp }, Served::Memory);
    }

    /// Takes an item of `initialData`, unless something newer is held.
    pub(crate) fn seed(
        &mut self,
        cx: &mut Context<J>,
        collection: CollectionId,
        found: Found<J>,
        at: Option<Millis>,
    ) {
        let item = self.find_or_add(cx, collection, &found.entry.id);
        let is_newer = self.items[item].copy.as_ref().is_none_or(|held| match held.version {
            Some(_) => held.version < found.entry.version,
            None => Some(held.stamp.at) < at,
        });
        if is_newer {
            self.set(cx, item, found, at.unwrap_or(cx.io.now()));
        }
    }

    /// Takes a copy from the backend's log, whose invalidation has been announced.
    pub(crate) fn put(&mut self, cx: &mut Context<J>, handle: ItemId, found: Found<J>) {
        let version = &found.entry.version;
        if version.is_some() {
            self.compare_with_disk(cx, handle);
        }
        // The log may lag behind a write of the app's. A version shows whether it does.
        let stamp = match self.items[handle]
            .copy
            .as_ref()
            .filter(|held| version.is_some() && held.version == *version)
        {
            Some(held) => cx.io.stamp(held.stamp.lease),
            None => cx.io.fresh_stamp(),
        };
        self.offer_found(cx, handle, found, stamp, Served::Memory);
    }

    /// Whether the item has been invalidated since `tick` in a way that no version can answer.
    pub(crate) fn was_revoked_without_version(&self, item: ItemId, tick: Tick) -> bool {
        self.items[item].revoked_without_version_at > tick
    }

    /// Takes what a write returned. One that may have crossed another change is `unsure_since`
    /// the tick at which its write began.
    pub(crate) fn take_result(
        &mut self,
        cx: &mut Context<J>,
        handle: ItemId,
        found: Found<J>,
        unsure_since: Option<Tick>,
    ) {
        let stamp = match unsure_since {
            None => cx.io.fresh_stamp(),
            Some(_) if found.entry.version.is_none() => return,
            Some(began) => cx.io.stamp(began.min(self.revoked_at(handle) - 1)),
        };
        if !self.offer_found(cx, handle, found, stamp, Served::Memory) && unsure_since.is_none() {
            // A later write's result came first, and stands, unless it was never trusted.
            if let Some(copy) = self.items[handle].copy.as_mut().filter(|copy| copy.stamp.lease > 0) {
                copy.stamp.lease = stamp.lease;
            }
            self.save(cx, handle);
            self.touch(cx, handle);
        }
    }
}
