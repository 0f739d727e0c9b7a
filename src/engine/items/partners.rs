//! Items that are the same things in two collections, as a summary and its detail are.

use super::Items;
use crate::base::{Error, Version};
use crate::engine::context::Context;
use crate::engine::handles::ItemId;
use crate::json::Json;
use crate::store::{Head, Owner, Reach, Target};

impl<J: Json> Items<J> {
    /// The highest version that memory knows of the item's partners.
    pub(super) fn partners_version(&self, cx: &Context<J>, item: ItemId) -> Option<Version> {
        let item = &self.items[item];
        let partners = cx.catalog[item.collection].partners.iter().copied();
        let versions = partners
            .filter(|&partner| cx.catalog.share_versions(item.collection, partner))
            .filter_map(|partner| self.find(partner, &item.id))
            .map(|partner| self.items[partner].highest_version());
        versions.fold(None, |highest, version| if version > highest { version } else { highest })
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
            self.find(partner, &self.items[handle].id)
                .into_iter()
                .for_each(|partner| self.touch(cx, partner));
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

    /// Says, once for a collection, that a row of a page is only a part of the item that `items` gave.
    pub(super) fn warn_of_lost_fields(&self, cx: &Context<J>, item: ItemId, row: &J) -> Option<()> {
        let (name, item) = (&cx.catalog[self.items[item].collection].name, &self.items[item]);
        let (subject, warnings) = (format!("fields {name}"), cx.catalog.warnings());
        let body = item.body().filter(|body| !warnings.has_had(&subject) && body.bytes > row.byte_len())?;
        let (old, new) = (J::parse(&body.text.text()?)?, J::parse(&row.text()?)?);
        let is_kept =
            |key: &String| new.get(key).map(|value| value.json()) == old.get(key).map(|value| value.json());
        let lost: Vec<String> = old.keys().into_iter().filter(|key| new.get(key).is_none()).collect();
        (!lost.is_empty() && new.keys().iter().all(is_kept)).then(|| {
            let advice = ". Keep the summary and the detail in two collections, tied by `changesWith`";
            let parts = [
                "a row from `pages` has replaced item ",
                &item.id,
                " of ",
                name,
                ", and lacks ",
                &lost.join(", "),
                advice,
            ];
            warnings.error_once(&subject, || Error::config(&parts));
        })
    }
}
