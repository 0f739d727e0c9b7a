//! Items that are the same things in two collections, as a summary and its detail are.

use super::{Item, Items};
use crate::base::{Check, Tick, Version};
use crate::engine::context::Context;
use crate::engine::handles::ItemId;
use crate::json::Json;
use crate::store::{Head, Owner, Reach, Target};

/// After this many fetches in a row that were each for the version of the one before, it is plain
/// that the version moves faster than a round trip.
const MAX_HOPS: u32 = 3;

/// How an item came to be behind a partner.
#[derive(Clone, Copy, Default)]
pub(super) struct Chase {
    hops: u32,
    since: Tick,
}

impl<J> Item<J> {
    /// Whether it only lags a partner that it cannot catch up with, and so waits for a later `check`.
    pub(super) fn is_chasing(&mut self, check: &Check) -> bool {
        let is_invalidated = self.copy.as_ref().is_some_and(|copy| copy.stamp.lease < self.revoked_at);
        if self.is_behind() && (self.chase.since < check.tick || is_invalidated) {
            self.chase.hops = 0;
        }
        self.is_behind() && self.chase.hops >= MAX_HOPS
    }

    /// A copy with `version` is arriving. Unless it overtakes the one that it was fetched for, the chase is over.
    pub(super) fn end_chase(&mut self, version: &Option<Version>) {
        if !self.is_behind() || *version == self.announced {
            self.chase.hops = 0;
        }
    }
}

impl<J: Json> Items<J> {
    /// Takes in the versions that memory knows of the item's partners. Gives whether one is news.
    pub(super) fn hear_partners(&mut self, cx: &Context<J>, handle: ItemId) -> bool {
        let (own, mut is_news) = (self.items[handle].collection, false);
        for &collection in
            cx.catalog[own].partners.iter().filter(|&&other| cx.catalog.share_versions(own, other))
        {
            let Some(partner) = self.find(collection, &self.items[handle].id) else { continue };
            let (version, hops) = (self.items[partner].highest_version(), self.items[partner].chase.hops + 1);
            let (at, item) = (self.items[partner].patience_ends(0.0), &mut self.items[handle]);
            if item.announce(&version, at, cx.catalog[own].patience) {
                is_news = true;
                if item.is_behind() {
                    item.chase = Chase { hops, since: cx.io.tick() };
                }
            }
        }
        is_news
    }

    /// The item has turned out to have a higher version than `before`. Its partners know
    /// of that if an invalidation has announced it. If not, they are told.
    pub(super) fn note_version(
        &mut self,
        cx: &mut Context<J>,
        handle: ItemId,
        before: Option<Version>,
        partners_know: bool,
    ) {
        let partners = cx.catalog[self.items[handle].collection].partners.clone();
        let version = self.items[handle].highest_version();
        if partners.is_empty() || version <= before {
            return;
        } else if before.is_some() && !partners_know {
            let detail = Version::stored(&version).into();
            self.newer_versions.push(Target { detail, ..self.target(cx, handle, Reach::Item) });
        }
        for partner in partners {
            // Its rows take the version up.
            if let Some(partner) = self.find(partner, &self.items[handle].id) {
                self.touch(cx, partner);
            }
        }
    }

    pub(crate) fn has_newer_versions(&self) -> bool {
        !self.newer_versions.is_empty()
    }

    pub(crate) fn take_newer_versions(&mut self) -> Vec<Target> {
        std::mem::take(&mut self.newer_versions)
    }

    /// A page that had not defined this collection may have changed the partner since the record was written.
    pub(super) fn judge_by_partner(&self, cx: &Context<J>, item: ItemId, head: &mut Head) {
        let item = &self.items[item];
        if let Some(partner) = cx.catalog[item.collection].changes_with {
            let owner = Owner { collection: &cx.catalog[partner].name, name: &item.id, params: None };
            head.stale |= cx.storage.ledger().revokes::<J>(head.seq, owner);
        }
    }
}
