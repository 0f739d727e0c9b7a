//! What the engine tells of itself.

use serde::Serialize;
use tsify::Tsify;

use super::Engine;
use crate::base::Stamp;
use crate::json::Json;
use crate::store::Owner;

/// What has happened so far.
#[derive(Default, Clone, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct Counts {
    /// Items served from memory.
    pub memory_hits: f64,
    /// Items served from the disk.
    pub disk_hits: f64,
    /// Items that had to wait for the network.
    pub misses: f64,
    /// Requests sent, retries included.
    pub requests: f64,
}

/// What is behind `cache.stats()`.
#[derive(Default, Clone, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct Stats {
    /// What has happened so far.
    pub counts: Counts,
    /// Bytes of JSON in memory.
    pub memory_bytes: f64,
    /// Bytes of JSON on disk, under the cache's name.
    pub disk_bytes: f64,
    /// Whether the disk is in use, and works.
    pub has_disk: bool,
}

/// An item or an order in memory, for devtools.
#[derive(Default, Clone, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct Held {
    /// The collection's name.
    pub collection: String,
    /// An item's ID, or a list's name.
    pub name: String,
    /// A list's params, as JSON.
    pub params: Option<String>,
    /// When it came from the backend.
    pub at: f64,
    /// Whether it is old or invalidated.
    pub stale: bool,
    /// Whether a view holds it.
    pub watched: bool,
    /// Whether it goes to the disk too.
    pub stored: bool,
}

impl Held {
    fn of(Owner { collection, name, params }: Owner) -> Self {
        Self {
            collection: collection.into(),
            name: name.into(),
            params: params.map(Into::into),
            ..Self::default()
        }
    }
}

/// What devtools show.
#[derive(Default, Clone, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct Inspection {
    /// The memory's budget.
    pub max_memory_bytes: f64,
    /// The disk's budget.
    pub max_disk_bytes: f64,
    /// All that memory holds.
    pub held: Vec<Held>,
}

impl<J: Json> Engine<J> {
    /// The counts so far.
    pub fn stats(&mut self) -> Stats {
        self.trim_memory();
        Stats {
            memory_bytes: self.memory.bytes() as f64,
            has_disk: self.disk.is_working(),
            disk_bytes: self.disk_bytes,
            counts: self.counts.clone(),
        }
    }

    /// All that memory holds.
    pub fn inspect(&self) -> Inspection {
        let mut held = Vec::new();
        for handle in self.orders.handles() {
            let order = &self.orders[handle];
            let run = order.chain.run.as_ref().or(order.feed.chain.run.as_ref());
            let Stamp { at, lease, .. } =
                run.and_then(|run| run.marks.first()).map_or(order.grid.extent.stamp, |mark| mark.stamp);
            if at > 0.0 {
                let (stale, stored) =
                    (lease < order.revoked_at, self.stores_order(handle) && self.disk.is_working());
                held.push(Held {
                    at,
                    stale,
                    watched: !order.watchers.is_empty(),
                    stored,
                    ..Held::of(self.order_owner(handle))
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
                held.push(Held {
                    at,
                    stale,
                    watched: !item.watchers.is_empty(),
                    stored,
                    ..Held::of(self.item_owner(handle))
                });
            }
        }
        Inspection {
            max_memory_bytes: self.settings.max_memory_bytes as f64,
            max_disk_bytes: self.settings.max_disk_bytes as f64,
            held,
        }
    }
}
