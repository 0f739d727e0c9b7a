//! Turning what has changed in memory into records.

use super::disk::Dirty;
use super::order::{Load, Part};
use super::reads::part_key;
use super::{Effect, Engine};
use crate::base::Tick;
use crate::json::Json;
use crate::store::{Head, Owner, Put, lists};

/// The most records in one transaction, so that none is a long task.
const MAX_PUTS: usize = 100;

impl<J: Json> Engine<J> {
    pub(super) fn save_item(&mut self, handle: u32) {
        let item = &mut self.items[handle];
        if self.disk.is_in_use()
            && self.collections[item.collection as usize].policy.persist
            && !std::mem::replace(&mut item.dirty, true)
        {
            self.disk.dirty.push_back(Dirty::Item(handle));
        }
    }

    pub(super) fn save_order(&mut self, order: u32) {
        if self.disk.is_in_use()
            && self.stores_order(order)
            && !std::mem::replace(&mut self.orders[order].dirty, true)
        {
            self.disk.dirty.push_back(Dirty::Order(order));
        }
    }

    pub(super) fn collect_puts(&mut self, puts: &mut Vec<Put<J>>, jobs: &mut Vec<(u32, bool)>) {
        // A change goes to the disk with its notice, so that other tabs find it there.
        let most = if self.disk.notices.is_empty() { MAX_PUTS } else { 10 * MAX_PUTS };
        while let Some(dirty) = self.disk.dirty.front().copied().filter(|_| puts.len() < most) {
            match dirty {
                Dirty::Flush(job) => jobs.push((job, false)),
                Dirty::Item(item) if self.items[item].unchecked => return,
                Dirty::Item(item) => puts.extend(self.item_put(item)),
                Dirty::Order(order) if self.orders[order].reading > 0 => return,
                Dirty::Order(order) => self.order_puts(order, puts),
            }
            self.disk.dirty.pop_front();
        }
    }

    fn put(key: String, owner: Owner, mut head: Head, body: J) -> Put<J> {
        head.bytes += key.len() as u32;
        Put {
            key,
            collection: owner.collection.into(),
            name: owner.name.into(),
            params: owner.params.map(Into::into),
            head,
            body,
        }
    }

    fn item_put(&mut self, handle: u32) -> Option<Put<J>> {
        self.items[handle].dirty = false;
        self.memory.review_item(handle);
        let item = &self.items[handle];
        let copy = item.copy.as_ref().filter(|copy| copy.stamp.lease >= self.disk.blind_until)?;
        let head = Head {
            bytes: copy.body.as_ref().map_or(0, |body| body.bytes),
            seq: 0,
            stale: item.is_revoked(),
            at: copy.stamp.at,
            presence: copy.presence,
            version: copy.version.clone(),
            announced: item.announced.clone().filter(|_| item.is_behind()),
        };
        let body = copy.body.as_ref().map_or_else(|| J::from_text(""), |body| body.text.clone());
        Some(Self::put(self.item_key(handle), self.item_owner(handle), head, body))
    }

    fn order_puts(&mut self, handle: u32, puts: &mut Vec<Put<J>>) {
        let order = &mut self.orders[handle];
        order.dirty = false;
        let floor = order.revoked_at;
        let mut bodies = Vec::new();
        for block in order.grid.blocks.iter_mut().filter(|block| block.dirty && block.loaded) {
            block.dirty = false;
            bodies.push((Part::Grid, block.number, lists::write_block(block, &order.grid.extent, floor)));
        }
        for (part, stored) in [Part::Chain, Part::Feed].into_iter().zip(&mut order.stored) {
            let (hidden, depth, has_gap) = (order.feed.hidden, order.feed.depth, order.feed.ahead.is_some());
            let run = if part == Part::Feed { &mut order.feed.chain.run } else { &mut order.chain.run };
            let Some(run) =
                run.as_mut().filter(|_| std::mem::take(&mut stored.dirty) && stored.load == Load::All)
            else {
                continue;
            };
            let (len, outline) = (run.entries().len(), &mut stored.outline);
            outline.digests.truncate(
                (run.saved / lists::CHUNK).saturating_sub(1).min(len.saturating_sub(1) / lists::CHUNK),
            );
            for number in outline.digests.len() + 1..len.div_ceil(lists::CHUNK) {
                let body = lists::write_chunk(run, number);
                outline.digests.push(lists::digest(&body));
                bodies.push((part, number as u64, body));
            }
            (outline.hidden, outline.depth) = if part == Part::Feed { (hidden, depth) } else { (0, 0) };
            run.saved = len;
            bodies.push((
                part,
                0,
                lists::write_head(
                    run,
                    outline,
                    if has_gap && part == Part::Feed { Tick::MAX } else { floor },
                ),
            ));
        }
        self.memory.review_order(handle);
        for (part, number, body) in bodies.into_iter().filter(|_| !self.orders[handle].is_blind) {
            let head = Head { bytes: body.len() as u32, at: self.now, ..Head::default() };
            puts.push(Self::put(
                part_key(&self.orders[handle].key, part, number),
                self.order_owner(handle),
                head,
                J::from_text(&body),
            ));
        }
    }

    /// Forgets what was to be written.
    pub(super) fn drop_dirty(&mut self) {
        while let Some(dirty) = self.disk.dirty.pop_front() {
            match dirty {
                Dirty::Flush(job) => self.effect(Effect::Done(job, None)),
                Dirty::Item(item) => {
                    self.items[item].dirty = false;
                    self.memory.review_item(item);
                }
                Dirty::Order(order) => {
                    self.orders[order].dirty = false;
                    self.memory.review_order(order);
                }
            }
        }
    }
}
