//! The parts that need no other, in one bundle. The parts above them take it as `cx`.

use super::catalog::Catalog;
use super::eviction::Eviction;
use super::freshness::{Freshness, Intents};
use super::io::Io;
use super::options::{CacheOptions, Surroundings};
use super::storage::Storage;
use crate::json::Json;
use crate::store::Keys;

pub(crate) struct Context<J> {
    pub(crate) io: Io<J>,
    pub(crate) catalog: Catalog<J>,
    pub(crate) freshness: Freshness,
    pub(crate) intents: Intents,
    pub(crate) storage: Storage<J>,
    pub(crate) eviction: Eviction,
}

impl<J: Json> Context<J> {
    pub(crate) fn new(options: &CacheOptions, scope: &str, surroundings: &Surroundings) -> Self {
        let keys = Keys::new::<J>(scope, options.buster.as_deref().unwrap_or(""));
        let catalog = Catalog::new(options, keys.clone());
        let settings = catalog.settings();
        Self {
            io: Io::new(surroundings.seed),
            freshness: Freshness::default(),
            intents: Intents::default(),
            storage: Storage::new(keys, settings.max_disk_bytes, surroundings),
            eviction: Eviction::new(settings.max_memory_bytes),
            catalog,
        }
    }
}
