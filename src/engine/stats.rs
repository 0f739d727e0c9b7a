//! What the engine tells of itself.

use super::Engine;
use crate::base::{Millis, Stamp};
use crate::json::Json;
use crate::store::Owner;

/// The counts behind `cache.stats()`.
#[derive(Default, Clone)]
pub struct Stats {
    /// Items served from memory.
    pub memory_hits: f64,
    /// Items served from the disk.
    pub disk_hits: f64,
    /// Items that had to wait for the network.
    pub misses: f64,
    /// Requests sent, retries included.
    pub requests: f64,
    /// Bytes of JSON in memory.
    pub memory_bytes: f64,
    /// Bytes of JSON on disk, under the cache's name.
    pub disk_bytes: f64,
    /// Whether the disk is in use, and works.
    pub has_disk: bool,
}

/// An item or an order in memory, for devtools.
pub struct Held<'a> {
    /// Which it is.
    pub owner: Owner<'a>,
    /// When it came from the backend.
    pub at: Millis,
    /// Whether it is old or invalidated.
    pub stale: bool,
    /// Whether a view holds it.
    pub watched: bool,
    /// Whether it goes to the disk too.
    pub stored: bool,
}

impl<J: Json> Engine<J> {
    /// The counts so far.
    pub fn stats(&mut self) -> Stats {
        self.trim_memory();
        Stats {
            memory_bytes: self.memory.bytes() as f64,
            has_disk: self.disk.is_working(),
            ..self.counts.clone()
        }
    }

    /// The budgets of memory and of the disk.
    pub fn budgets(&self) -> (f64, f64) {
        (self.settings.max_memory_bytes as f64, self.settings.max_disk_bytes as f64)
    }

    /// Calls `visit` with all that memory holds.
    pub fn inspect(&self, visit: &mut dyn FnMut(Held)) {
        for handle in self.orders.handles() {
            let order = &self.orders[handle];
            let run = order.chain.run.as_ref().or(order.feed.chain.run.as_ref());
            let Stamp { at, lease, .. } =
                run.and_then(|run| run.marks.first()).map_or(order.grid.extent.stamp, |mark| mark.stamp);
            if at > 0.0 {
                let (stale, stored) =
                    (lease < order.revoked_at, self.stores_order(handle) && self.disk.is_working());
                visit(Held {
                    owner: self.order_owner(handle),
                    at,
                    stale,
                    watched: !order.watchers.is_empty(),
                    stored,
                });
            }
        }
        for handle in self.items.handles() {
            let item = &self.items[handle];
            let policy = self.collections[item.collection as usize].policy;
            if let Some(at) = item.copy.as_ref().filter(|copy| copy.body.is_some()).map(|copy| copy.stamp.at)
            {
                let (stale, stored) = (
                    item.is_revoked() || self.now - at >= policy.stale_time,
                    policy.persist && self.disk.is_working(),
                );
                visit(Held {
                    owner: self.item_owner(handle),
                    at,
                    stale,
                    watched: !item.watchers.is_empty(),
                    stored,
                });
            }
        }
    }
}
