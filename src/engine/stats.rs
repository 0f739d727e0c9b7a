//! What the engine tells of itself.

use serde::Serialize;
use tsify::Tsify;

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
    pub(crate) fn of(Owner { collection, name, params }: Owner) -> Self {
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
