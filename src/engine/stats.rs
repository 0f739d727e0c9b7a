//! What the engine tells of itself.

use serde::Serialize;

use super::Engine;
use crate::json::Json;

/// The counts behind `cache.stats()`.
#[derive(Serialize, Default, Clone)]
#[serde(rename_all = "camelCase")]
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
    /// `indexeddb` or `memory`.
    pub storage: &'static str,
}

/// What devtools show.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Inspection {
    held: Vec<Held>,
    max_memory_bytes: f64,
    max_disk_bytes: f64,
}

/// An item or an order in memory.
#[derive(Serialize)]
struct Held {
    collection: String,
    /// An item's ID, or a list's name.
    name: String,
    /// An order's params.
    params: Option<String>,
    /// When it came from the backend.
    at: f64,
    stale: bool,
    watched: bool,
    stored: bool,
}

impl<J: Json> Engine<J> {
    /// The counts so far.
    pub fn stats(&mut self) -> Stats {
        self.trim_memory();
        let storage = if self.disk.is_working() { "indexeddb" } else { "memory" };
        Stats { memory_bytes: self.memory.bytes() as f64, storage, ..self.counts.clone() }
    }

    /// All that memory holds.
    pub fn inspect(&self) -> Inspection {
        let mut all = Vec::new();
        let mut add = |owner: crate::store::Owner, at, stale, watched, stored: bool| {
            let (collection, name, params) =
                (owner.collection.into(), owner.name.into(), owner.params.map(Into::into));
            all.push(Held {
                collection,
                name,
                params,
                at,
                stale,
                watched,
                stored: stored && self.disk.is_working(),
            });
        };
        for handle in self.orders.handles() {
            let order = &self.orders[handle];
            let runs = [&order.chain.run, &order.feed.chain.run].into_iter().flatten();
            let stamp = runs
                .filter_map(|run| run.marks.first())
                .map(|mark| mark.stamp)
                .next()
                .unwrap_or(order.grid.extent.stamp);
            if stamp.at > 0.0 {
                add(
                    self.order_owner(handle),
                    stamp.at,
                    stamp.lease < order.revoked_at,
                    !order.watchers.is_empty(),
                    self.stores_order(handle),
                );
            }
        }
        for handle in self.items.handles() {
            let item = &self.items[handle];
            let policy = self.collections[item.collection as usize].policy;
            if let Some(copy) = item.copy.as_ref().filter(|copy| copy.body.is_some()) {
                let stale = item.is_revoked() || self.now - copy.stamp.at >= policy.stale_time;
                add(self.item_owner(handle), copy.stamp.at, stale, !item.watchers.is_empty(), policy.persist);
            }
        }
        Inspection {
            held: all,
            max_memory_bytes: self.settings.max_memory_bytes as f64,
            max_disk_bytes: self.settings.max_disk_bytes as f64,
        }
    }
}
