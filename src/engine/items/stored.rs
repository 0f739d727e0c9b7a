//! Items from and to their records.

use super::overlay::Layer;
use super::{Fullness, ItemCopy, Items, Phase};
use crate::base::{Stamp, Tick};
use crate::engine::context::Context;
use crate::engine::effect::Served;
use crate::engine::handles::{Cached, CollectionId, ItemId};
use crate::engine::storage::Wanted;
use crate::json::Json;
use crate::store::{Head, Presence, Put, Record, is_kept};

/// What came of an item's record.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Taken {
    Fine,
    Damaged,
    /// It says that the item is deleted, but the app has set it since.
    Restored,
}

impl<J: Json> Items<J> {
    pub(super) fn can_read(&self, cx: &Context<J>, item: ItemId) -> bool {
        cx.storage.is_readable() && cx.catalog[self.items[item].collection].policy.persist
    }

    pub(super) fn read(&mut self, cx: &mut Context<J>, handle: ItemId) {
        let key = self.key(cx, handle);
        cx.storage.read(Wanted::Item(handle), vec![key]);
        let item = &mut self.items[handle];
        (item.phase, item.read_at) = (Phase::Reading, cx.io.tick());
    }

    /// Has the disk's copy read, if memory has none, since one is about to come from elsewhere.
    pub(super) fn compare_with_disk(&mut self, cx: &mut Context<J>, handle: ItemId) {
        if self.items[handle].copy.is_none() {
            self.compare_any_with_disk(cx, handle);
        }
    }

    /// The same, whatever memory has.
    pub(super) fn compare_any_with_disk(&mut self, cx: &mut Context<J>, handle: ItemId) {
        let phase = self.items[handle].phase;
        if matches!(phase, Phase::Idle | Phase::Reading) && self.can_read(cx, handle) {
            if phase == Phase::Idle {
                self.read(cx, handle);
            }
            self.items[handle].phase = Phase::Comparing;
        }
    }

    /// Another tab may just have stored what this one has looked for.
    pub(crate) fn reread(&mut self, cx: &mut Context<J>, collection: CollectionId) {
        self.groups[collection].reread_at = cx.io.next_tick();
    }

    /// The disk works again, so what was taken for absent may be stored.
    pub(crate) fn reread_absent(&mut self) {
        for handle in self.items.handles() {
            let item = &mut self.items[handle];
            if item.copy.is_none() && item.read_at < Tick::MAX {
                (item.read_at, item.failure) = (0, None);
            }
        }
    }

    /// Takes the item's record, or that it has none. A good copy in it gets `lease`.
    pub(crate) fn take_record(
        &mut self,
        cx: &mut Context<J>,
        handle: ItemId,
        record: Option<&Record<J>>,
        lease: Tick,
    ) -> Taken {
        let item = &mut self.items[handle];
        let was_comparing = std::mem::replace(&mut item.phase, Phase::Idle) == Phase::Comparing;
        let has_app_copy = was_comparing && item.origin.0 == Served::Memory;
        if item.queue > 0 && record.is_some_and(|record| !is_kept(record.rank)) {
            self.save(cx, handle);
        }
        self.touch(cx, handle);
        match record.filter(|_| lease >= self.groups[self.items[handle].collection].dropped_at) {
            Some(record) => {
                self.offer_record(cx, handle, record, lease, has_app_copy).unwrap_or(Taken::Damaged)
            }
            None => {
                self.consult_ledger(cx, handle, lease, has_app_copy);
                Taken::Fine
            }
        }
    }

    /// For an item with no record, the ledger has what other tabs said of it.
    fn consult_ledger(&mut self, cx: &Context<J>, handle: ItemId, lease: Tick, has_app_copy: bool) {
        let (ledger, owner) = (cx.storage.ledger(), self.owner(cx, handle));
        let patience = cx.catalog[self.items[handle].collection].patience;
        let (announced, at) = ledger.announced::<J>(owner, cx.io.now() - patience);
        let is_outdated = has_app_copy && ledger.mentions::<J>(owner);
        let item = &mut self.items[handle];
        item.announce(&announced.filter(|_| lease > cx.freshness.reset_at()), at, patience);
        if let Some(copy) = &mut item.copy
            && is_outdated
            && (item.announced.is_none() || copy.version < item.announced)
        {
            copy.stamp.lease = 0;
        }
    }

    fn offer_record(
        &mut self,
        cx: &mut Context<J>,
        handle: ItemId,
        record: &Record<J>,
        lease: Tick,
        has_app_copy: bool,
    ) -> Option<Taken> {
        let mut head = cx.storage.head_of(record, self.owner(cx, handle))?;
        self.judge_by_partner(cx, handle, &mut head);
        let item = &mut self.items[handle];
        let is_lifted = head.presence != Presence::Present && lease < self.groups[item.collection].lifted_at;
        let stamp = Stamp { at: head.at, lease: if head.stale || is_lifted { 0 } else { lease }, arrived: 0 };
        let patience = cx.catalog[item.collection].patience;
        if item
            .copy
            .as_ref()
            .is_some_and(|own| own.stamp.at - head.at > patience && own.version < head.version)
        {
            head.version = None;
        }
        if lease < cx.freshness.reset_at() {
            (head.version, head.announced) = (None, None);
        }
        let was_deleted = head.presence == Presence::Deleted;
        if was_deleted && (has_app_copy || is_lifted) {
            head.presence = Presence::Absent;
        }
        let copy = match head.presence {
            Presence::Present => {
                let bytes = head.bytes.saturating_sub(record.key.len() as u32);
                let copy = ItemCopy::of(cx, &item.id, record.body.clone(), Some(bytes), head.version, stamp)?;
                ItemCopy { list: head.list, ..copy }
            }
            presence => ItemCopy::tombstone(presence, head.version, stamp),
        };
        item.announce(&head.announced, head.announced_at, patience);
        if item.announced == head.announced && head.announced == copy.version {
            item.announced_at = item.announced_at.min(head.announced_at);
        }
        for (at, fields) in &head.layers {
            item.add_layer(Layer { stamp: Stamp { at: *at, lease, arrived: 0 }, fields: J::parse(fields)? });
        }
        // An embedded copy cannot say what has come of an invalidation, where the record's source can.
        let is_outdated = head.stale && cx.catalog[item.collection].source.is_some();
        let is_embedded =
            |own: &&mut ItemCopy<J>| own.fullness() == Fullness::Embedded && own.version.is_none();
        if let Some(own) = item.copy.as_mut().filter(is_embedded).filter(|_| is_outdated) {
            own.stamp.lease = 0;
        }
        if let Some(own) = item.copy.as_mut().filter(|_| has_app_copy) {
            // The app's copy turns out to have gone over a known one.
            let differs = !own.body.as_ref().is_some_and(|body| body.text.same_text(&record.body));
            if head.stale || (differs && own.version.is_none()) {
                own.stamp.lease = 0;
            }
        }
        self.offer(cx, handle, copy, Served::Disk);
        Some(if was_deleted && has_app_copy { Taken::Restored } else { Taken::Fine })
    }

    /// The item belongs to the base with this `queue` on the disk.
    pub(crate) fn keep(&mut self, cx: &mut Context<J>, handle: ItemId, queue: u64) {
        let item = &mut self.items[handle];
        if std::mem::replace(&mut item.queue, queue) == 0 && item.copy.is_some() {
            self.save(cx, handle);
        }
    }

    pub(super) fn save(&self, cx: &mut Context<J>, item: ItemId) {
        if cx.catalog[self.items[item].collection].policy.persist {
            cx.storage.save(Cached::Item(item));
        }
    }

    /// The item's record, if it has a copy that may be stored. `None` while the old one is being read.
    pub(crate) fn puts(&self, cx: &Context<J>, handle: ItemId) -> Option<Vec<Put<J>>> {
        let item = Some(&self.items[handle]).filter(|item| item.phase != Phase::Comparing)?;
        let may_store = |copy: &&ItemCopy<J>| cx.storage.may_store(copy.stamp.lease) && !copy.is_private();
        let put = item.copy.as_ref().filter(may_store).map(|copy| {
            let head = Head {
                bytes: item.body().map_or(0, |body| body.bytes),
                seq: 0,
                stale: item.is_revoked(),
                at: copy.stamp.at,
                presence: copy.presence,
                version: copy.version.clone(),
                announced: item.announced.clone().filter(|_| item.is_behind() || item.queue > 0),
                announced_at: item.announced_at,
                list: copy.list,
                layers: item.layers().iter().map(|layer| (layer.stamp.at, layer.fields.json())).collect(),
            };
            let body = item.body().map_or_else(|| J::from_text(""), |body| body.text.clone());
            let patience = cx.catalog[item.collection].patience;
            Put {
                patience,
                queue: item.queue,
                ..Put::new(self.key(cx, handle), self.owner(cx, handle), head, body)
            }
        });
        Some(put.into_iter().collect())
    }
}
