//! The memory budget: weighing items and orders, and choosing which to evict.

use super::fifo::Fifo;
use super::item::Phase;
use super::order::Part;
use super::{Effect, Engine, Event, Level};
use crate::base::hash;
use crate::json::Json;
use crate::list::BLOCK;

/// Set in the handle of an order, to tell it from an item's.
const ORDER: u32 = 1 << 31;
/// What an item with no body weighs, beside its ID.
const EMPTY_BYTES: usize = 32;
/// How many blocks that no view reads an order keeps in memory.
const SPARE_BLOCKS: usize = 32;

/// What the budget knows of an item or an order.
#[derive(Default)]
pub(super) struct Resident {
    bytes: usize,
    /// Whether it is in a queue. One that is in use leaves it on reaching the end.
    pub(super) listed: bool,
    main: bool,
    hits: u8,
    /// Whether the disk has been told of a hit.
    noted: bool,
    /// How often its handle stands in a collection's queues.
    pub(super) queued: u32,
}

impl Resident {
    /// Counts a hit, and gives whether it is the first.
    pub(super) fn hit(&mut self) -> bool {
        self.hits = (self.hits + 1).min(3);
        !std::mem::replace(&mut self.noted, true)
    }
}

#[derive(Default)]
pub(super) struct Memory {
    fifo: Fifo,
    /// The bytes in the small and the main queue.
    bytes: [usize; 2],
    /// What may have changed its weight, or gone out of use.
    review: Vec<u32>,
}

impl Memory {
    pub(super) fn review_item(&mut self, item: u32) {
        self.review.push(item);
    }

    pub(super) fn review_order(&mut self, order: u32) {
        if self.review.last() != Some(&(order | ORDER)) {
            self.review.push(order | ORDER);
        }
    }

    pub(super) fn bytes(&self) -> usize {
        self.bytes[0] + self.bytes[1]
    }
}

impl<J: Json> Engine<J> {
    /// The weight of an item or order, whether it is in use, and whether it holds anything.
    fn weigh(&mut self, handle: u32) -> Option<(usize, bool, bool)> {
        if handle & ORDER == 0 {
            self.items.get(handle)?;
            let item = &mut self.items[handle];
            item.retire_edits();
            let in_use = !item.watchers.is_empty()
                || item.phase != Phase::Idle
                || item.dirty
                || item.lagging
                || !item.edits.is_empty()
                || item.resident.queued > 0;
            let body = item.copy.as_ref().and_then(|copy| copy.body.as_ref());
            let holds =
                item.copy.is_some() || item.revoked_at > self.collections[item.collection as usize].floor;
            return Some((
                body.map_or(if holds { EMPTY_BYTES + item.id.len() } else { 0 }, |body| body.bytes as usize),
                in_use,
                holds,
            ));
        }
        self.orders.get(handle ^ ORDER)?;
        let order = &mut self.orders[handle ^ ORDER];
        let mut excess = order.grid.blocks.len().saturating_sub(SPARE_BLOCKS);
        order.grid.blocks.retain(|block| {
            let start = block.number * BLOCK;
            let is_read = order.watchers.iter().any(|watcher| {
                watcher.part == Part::Grid && watcher.start < start + BLOCK && start < watcher.end
            });
            let goes = excess > 0 && block.loaded && !(block.dirty && order.dirty) && !is_read;
            excess -= usize::from(goes || is_read).min(excess);
            !goes
        });
        let in_use =
            !order.watchers.is_empty() || !order.pending.is_empty() || order.reading > 0 || order.dirty;
        let holds = order.holds_ids() || order.children.is_some();
        let children = order.children.as_ref().map_or(0, |(queries, _)| queries.len() * EMPTY_BYTES);
        let bytes =
            order.key.len() + order.chain.bytes() + order.feed.chain.bytes() + order.grid.bytes() + children;
        Some((if holds { bytes } else { 0 }, in_use, holds))
    }

    fn resident(&mut self, handle: u32) -> (&mut Resident, u64) {
        if handle & ORDER == 0 {
            let item = &mut self.items[handle];
            let key = if item.resident.listed && item.resident.hits > 0 {
                0
            } else {
                hash(&item.id) ^ u64::from(item.collection)
            };
            (&mut item.resident, key)
        } else {
            let order = &mut self.orders[handle ^ ORDER];
            (&mut order.resident, hash(&order.key))
        }
    }

    /// Brings the weights up to date, and evicts down to the budget.
    pub(super) fn trim_memory(&mut self) {
        for handle in std::mem::take(&mut self.memory.review) {
            let Some((bytes, in_use, holds)) = self.weigh(handle) else { continue };
            let mut memory = std::mem::take(&mut self.memory);
            let (resident, key) = self.resident(handle);
            memory.bytes[usize::from(resident.main)] -= resident.bytes;
            if !resident.listed && holds && (!in_use || resident.bytes == 0) {
                resident.main |= memory.fifo.is_ghost(key);
                resident.listed = true;
                memory.fifo.push(resident.main, handle);
            }
            resident.bytes = bytes;
            memory.bytes[usize::from(resident.main)] += bytes;
            let is_waste = !resident.listed && !in_use;
            self.memory = memory;
            if is_waste {
                self.forget(handle);
            }
        }
        let (budget, mut evicted) = (self.settings.max_memory_bytes, 0);
        while self.memory.bytes() > budget {
            let Some((handle, main)) = self.memory.fifo.pop(self.memory.bytes[0] <= budget / 10) else {
                break;
            };
            let in_use = self.weigh(handle).is_some_and(|(_, in_use, _)| in_use);
            let (resident, key) = self.resident(handle);
            let bytes = resident.bytes;
            if resident.hits > 0 {
                (resident.hits, resident.main) = (if main { resident.hits - 1 } else { 0 }, true);
                self.memory.bytes[usize::from(main)] -= bytes;
                self.memory.bytes[1] += bytes;
                self.memory.fifo.push(true, handle);
            } else if in_use {
                resident.listed = false;
            } else {
                if !main {
                    self.memory.fifo.add_ghost(key);
                }
                self.memory.bytes[usize::from(main)] -= bytes;
                self.forget(handle);
                evicted += 1;
            }
        }
        self.note_evictions(Level::Memory, evicted);
    }

    pub(super) fn note_evictions(&mut self, level: Level, count: u32) {
        if self.listening && count > 0 {
            self.effect(Effect::Event(Event::Eviction { level, count }));
        }
    }

    /// Frees an item or order. What it knew of invalidations lives on in a floor.
    fn forget(&mut self, handle: u32) {
        if handle & ORDER == 0 {
            let item = &self.items[handle];
            let collection = &mut self.collections[item.collection as usize];
            collection.floor = collection.floor.max(item.revoked_at);
            collection.index.remove(&item.id);
            self.items.remove(handle);
        } else {
            self.order_keys.remove(&self.orders[handle ^ ORDER].key);
            self.orders.remove(handle ^ ORDER);
        }
    }
}
