//! Patches: some of an item's fields, merged into the copy that is held.

use super::Items;
use super::overlay::Layer;
use crate::base::{Stamp, Version};
use crate::engine::context::Context;
use crate::engine::effect::Served;
use crate::engine::handles::ItemId;
use crate::json::Json;
use crate::source::Found;

impl<J: Json> Items<J> {
    /// Whether its copy is known to have every change so far.
    pub(crate) fn is_up_to_date(&self, cx: &Context<J>, handle: ItemId) -> bool {
        let item = &self.items[handle];
        item.body().is_some()
            && !item.is_revoked()
            && !cx.intents.is_being_written::<J>(self.owner(cx, handle))
    }

    pub(crate) fn has_body(&self, item: ItemId) -> bool {
        self.items[item].body().is_some()
    }

    /// Merges `fields`, whose invalidation has been announced. The result is as old as the copy, and
    /// stays invalidated unless that `was_up_to_date` and no version lies in between.
    pub(crate) fn patch(
        &mut self,
        cx: &mut Context<J>,
        handle: ItemId,
        fields: &J,
        was_up_to_date: bool,
    ) -> Option<()> {
        let item = &self.items[handle];
        let (held, paths) = (item.copy.as_ref()?, &cx.catalog[item.collection].fields);
        let version = paths.version_of(fields);
        if version.is_some() && version <= held.version {
            return None;
        }
        let found = paths
            .item(&held.body.as_ref()?.text.merged(fields)?)
            .ok()
            .filter(|found| found.entry.id == item.id)?;
        let is_next = |version: &Version| held.version.as_ref().is_some_and(|held| version.follows(held));
        let is_whole = was_up_to_date && version.as_ref().is_none_or(is_next);
        let stamp = Stamp { lease: if is_whole { cx.io.next_tick() } else { 0 }, ..held.stamp };
        // A second-hand copy stays one: only the patch is news to the items that embed it.
        let list = held.list.filter(|_| held.is_second_hand());
        let now = cx.io.fresh_stamp();
        if cx.catalog.is_embedded(item.collection) {
            self.items[handle].add_layer(Layer { stamp: now, fields: J::parse(&fields.json())? });
        }
        self.offer_alone(cx, handle, Found { list, ..found }, stamp, Served::Memory);
        self.take_embedded(cx, handle, || Some(fields.clone()), now);
        // A higher version takes on the old copy's lease, but this one may lack a change.
        if let Some(copy) = &mut self.items[handle].copy {
            copy.stamp.lease = stamp.lease;
        }
        Some(())
    }
}
