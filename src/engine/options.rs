//! The options of a cache, its collections and its lists. The TypeScript layer has checked their
//! names and types, because it must throw before the wasm has loaded.

use std::rc::Rc;

use super::Engine;
use super::batch::Lock;
use crate::base::time::DAY;
use crate::base::{Map, Millis, Paging, Tick};
use crate::json::Json;
use crate::list::bucket::Unit;
use crate::source::path::Path;
use crate::source::{Fields, Source};

/// The options that a collection or a list may override.
#[derive(Clone, Copy)]
pub(super) struct Policy {
    pub(super) stale_time: Millis,
    pub(super) max_age: Millis,
    pub(super) min_refresh: Millis,
    /// 0 for off.
    pub(super) poll: Millis,
    pub(super) persist: bool,
}

impl Policy {
    fn with<J: Json>(self, options: &J) -> Self {
        Self {
            stale_time: options.number_at("staleTime").unwrap_or(self.stale_time),
            max_age: options.number_at("maxAge").unwrap_or(self.max_age),
            min_refresh: options.number_at("minRefreshInterval").unwrap_or(self.min_refresh),
            poll: options
                .member("refetchInterval")
                .map_or(self.poll, |_| options.number_at("refetchInterval").unwrap_or(0.0)),
            persist: options.flag_at("persist").unwrap_or(self.persist),
        }
    }
}

pub(super) struct Settings {
    pub(super) policy: Policy,
    pub(super) retry: u32,
    pub(super) timeout: Millis,
    pub(super) max_memory_bytes: usize,
    pub(super) max_disk_bytes: u64,
    pub(super) on_focus: bool,
    pub(super) on_reconnect: bool,
    pub(super) can_authorize: bool,
}

impl Settings {
    pub(super) fn new<J: Json>(options: &J) -> Self {
        const MIB: f64 = 1024.0 * 1024.0;
        let number = |key, default| options.number_at(key).unwrap_or(default);
        let policy = Policy {
            stale_time: 300_000.0,
            max_age: 7.0 * DAY as f64,
            min_refresh: 5000.0,
            poll: 0.0,
            persist: true,
        };
        Self {
            policy: policy.with(options),
            retry: number("retry", 3.0) as u32,
            timeout: number("timeout", 30_000.0),
            max_memory_bytes: number("maxMemoryBytes", 16.0 * MIB) as usize,
            max_disk_bytes: number("maxDiskBytes", 128.0 * MIB) as u64,
            on_focus: options.flag_at("refetchOnFocus").unwrap_or(true),
            on_reconnect: options.flag_at("refetchOnReconnect").unwrap_or(true),
            can_authorize: options.member("onUnauthorized").is_some(),
        }
    }
}

/// A collection's options and state. One that another tab names exists before it is defined.
pub(super) struct Collection<J> {
    pub(super) name: String,
    /// The start of its keys.
    pub(super) prefix: String,
    pub(super) policy: Policy,
    pub(super) source: Option<Rc<Source<J>>>,
    pub(super) fields: Fields,
    pub(super) replica_lag: Millis,
    pub(super) trust_version_for: Millis,
    /// Deletions that are read from the disk with an earlier lease have been lifted since.
    pub(super) lifted_at: Tick,
    /// From ID to item.
    pub(super) index: Map<crate::base::Id, u32>,
    /// The tick at which items that are not in memory count as revoked.
    pub(super) floor: Tick,
    /// Whether the backend spells its IDs as numbers.
    pub(super) numeric: bool,
    /// The items to fetch: for visible work, then for pre-warming.
    pub(super) queues: [std::collections::VecDeque<u32>; 2],
    pub(super) lock: Lock,
    /// What was read from the disk before this tick must be read again.
    pub(super) reread: Tick,
    /// The items that wait for a replica to catch up.
    pub(super) lagging: Vec<u32>,
    /// How many ID pages in a row mostly missed.
    pub(super) cold_pages: u32,
}

pub(super) struct List<J> {
    pub(super) collection: u32,
    pub(super) name: String,
    pub(super) policy: Policy,
    pub(super) options: J,
    /// How its functions are paged.
    pub(super) paging: Paging,
    pub(super) score: Option<Path>,
    pub(super) descending: bool,
    pub(super) bucket: Option<Unit>,
    pub(super) bucket_stale_time: Millis,
    /// The list that it merges, and `over`.
    pub(super) merge: Option<(u32, J)>,
    /// The tick at which orders that are not in memory count as revoked.
    pub(super) floor: Tick,
}

impl<J: Json> Engine<J> {
    /// The handle of the collection with this name.
    pub(super) fn collection_named(&mut self, name: &str) -> u32 {
        let known = self.collections.iter().position(|collection| collection.name == name);
        known.unwrap_or_else(|| {
            self.collections.push(Collection {
                name: name.into(),
                prefix: self.keys.collection::<J>(name),
                policy: self.settings.policy,
                source: None,
                fields: Fields { warnings: self.warnings.clone(), ..Fields::default() },
                trust_version_for: Millis::INFINITY,
                lifted_at: 0,
                replica_lag: 0.0,
                index: Map::default(),
                floor: self.disk.revoked_at,
                numeric: false,
                queues: Default::default(),
                lock: Lock::Free,
                reread: 0,
                lagging: Vec::new(),
                cold_pages: 0,
            });
            self.collections.len() - 1
        }) as u32
    }

    pub(super) fn list_named(&self, collection: &str, name: &str) -> Option<u32> {
        let is_it = |list: &List<J>| {
            list.name == name && self.collections[list.collection as usize].name == collection
        };
        self.lists.iter().position(is_it).map(|index| index as u32)
    }

    /// Defines a collection, or replaces its options.
    pub fn define_collection(&mut self, name: &str, options: &J) {
        let handle = self.collection_named(name);
        let collection = &mut self.collections[handle as usize];
        collection.policy = self.settings.policy.with(options);
        collection.source = options.member("items").map(|source| Rc::new(Source::new(&source, None)));
        collection.fields = Fields {
            id: Path::new(&options.text_at("idField").unwrap_or_else(|| "id".into())),
            version: options.text_at("versionField").map(Path),
            score: None,
            warnings: self.warnings.clone(),
        };
        collection.replica_lag = options.number_at("replicaLag").unwrap_or(0.0);
        collection.trust_version_for = options.number_at("trustVersionFor").unwrap_or(Millis::INFINITY);
        let persist = collection.policy.persist;
        self.use_disk(persist);
    }

    /// Defines a list, or replaces its options. `merge.list` is `{ collection, name }`.
    pub fn define_list(&mut self, collection: &str, name: &str, options: &J) {
        let known = self.list_named(collection, name);
        let collection = self.collection_named(collection);
        let merge = options.member("merge").and_then(|merge| {
            let list = merge.member("list")?;
            Some((
                self.list_named(&list.text_at("collection")?, &list.text_at("name")?)?,
                merge.member("over")?,
            ))
        });
        let list = List {
            collection,
            name: name.into(),
            policy: Policy { stale_time: 0.0, ..self.collections[collection as usize].policy }.with(options),
            options: options.clone(),
            paging: match options.text_at("paging").as_deref() {
                Some("cursor") => Paging::Token,
                Some("all") => Paging::Whole,
                _ => Paging::Offset,
            },
            score: options.text_at("scoreField").map(Path),
            descending: options.text_at("order").as_deref() != Some("asc"),
            bucket: options.text_at("bucket").map(|unit| Unit::named(&unit)),
            bucket_stale_time: options.number_at("bucketStaleTime").unwrap_or(DAY as f64),
            merge,
            floor: known.map_or(self.disk.last_event, |known| self.lists[known as usize].floor),
        };
        self.use_disk(list.policy.persist);
        let Some(known) = known else { return self.lists.push(list) };
        self.lists[known as usize] = list;
        for order in self.orders.handles() {
            if self.orders[order].list == known {
                self.orders[order].sources = None;
                self.orders[order].failure = None;
            }
        }
    }
}
