//! For how long a version outranks the backend's word. A lower one may be from a replica that lags, or
//! a reply that is late. But an ID may also be reused, or a database restored, so it is refused only
//! for the collection's `patience`, counted from when the higher one was seen.

use super::{Item, Items};
use crate::base::{Millis, Stamp, Version};
use crate::engine::context::Context;
use crate::engine::handles::{CollectionId, ItemId};
use crate::json::Json;

impl<J> Item<J> {
    /// Notes that `version` existed at the time `at`, and gives whether that is news.
    pub(super) fn announce(&mut self, version: &Option<Version>, at: Millis, patience: Millis) -> bool {
        let is_overruled =
            self.copy.as_ref().is_some_and(|copy| copy.stamp.arrived > 0 && copy.stamp.at - at > patience);
        let is_news = *version > self.announced && !is_overruled;
        if is_news {
            (self.announced, self.announced_at) = (version.clone(), at);
            if self.is_behind() {
                (self.failure, self.read_at) = (None, 0);
                self.fetch.forget_lag();
            }
        }
        is_news
    }

    /// The backend has answered with `stamp`. Forgets the versions above `version` that are too old to outrank that.
    pub(super) fn forget_old_versions(&mut self, version: &Option<Version>, stamp: Stamp, patience: Millis) {
        // If the clock has jumped back, that counts as time too.
        let is_over =
            |at: Millis| stamp.at - at > patience || (stamp.arrived > 0 && at - stamp.at > 2.0 * patience);
        if self.announced > *version && is_over(self.announced_at) {
            self.announced = None;
        }
        // A patch gives an old copy a new version, which is as young as its announcement.
        let held = self.copy.as_mut().filter(|held| {
            held.version >= *version
                && is_over(held.stamp.at)
                && (self.announced < held.version || is_over(self.announced_at))
        });
        if let Some(held) = held.filter(|held| held.version > *version || held.body.is_none()) {
            held.version = None;
        }
    }

    /// When the highest version known stops outranking a lower one.
    pub(super) fn patience_ends(&self, patience: Millis) -> Millis {
        let held_at = self.copy.as_ref().map_or(0.0, |copy| copy.stamp.at);
        let is_announced = self.copy.as_ref().is_none_or(|copy| self.announced >= copy.version);
        patience
            + if self.announced.is_some() && is_announced { self.announced_at.max(held_at) } else { held_at }
    }
}

impl<J: Json> Items<J> {
    /// Whether a change with this `version` may be one that the version alone would pass for known. Two
    /// edits can have the same time, as they cannot have the same count.
    pub(crate) fn may_share_time(
        &self,
        collection: CollectionId,
        id: &str,
        version: &Option<Version>,
    ) -> bool {
        let highest = self.find(collection, id).and_then(|item| self.items[item].highest_version());
        version.as_ref().is_some_and(Version::is_time) && highest <= *version
    }

    /// The version of the copy that is held, and when it was first seen.
    pub(crate) fn version(&self, collection: CollectionId, id: &str) -> Option<(&Version, Millis)> {
        let item = &self.items[self.find(collection, id)?];
        let copy = item.copy.as_ref().filter(|copy| copy.body.is_some())?;
        let heard_at = if item.announced == copy.version { item.announced_at } else { Millis::INFINITY };
        Some((copy.version.as_ref()?, copy.stamp.at.min(heard_at)))
    }

    /// The same version, as the backend has spelt it.
    pub(crate) fn spelt_version(&self, cx: &Context<J>, collection: CollectionId, id: &str) -> Option<J> {
        let item = self.items[self.find(collection, id)?].body()?.handle.item()?;
        cx.catalog[collection].fields.version.as_ref()?.value(&item)
    }

    /// Whether all that is known of the item is from before `began`, and so is of an earlier one with its ID.
    pub(crate) fn predates(&self, cx: &Context<J>, item: ItemId, began: u64) -> bool {
        let item = &self.items[item];
        let is_versioned = cx.catalog[item.collection].fields.version.is_some();
        is_versioned
            && item.revoked_at <= began
            && item.copy.as_ref().is_none_or(|copy| copy.stamp.answered() <= began)
    }
}
