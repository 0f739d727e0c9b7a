//! A record, its key, and the head that every item and list record has.

use crate::base::fields::{FieldReader, FieldWriter};
use crate::base::{Code, Error, Millis, Version};
use crate::json::Json;

/// One value in the object store.
#[derive(Clone)]
pub struct Record<J> {
    /// See [`Keys`].
    pub key: String,
    /// Its place in the eviction queues, or 0 if it is never evicted.
    pub rank: u64,
    /// A line of fields.
    pub head: String,
    /// A string value: an item's JSON, or lines of fields.
    pub body: J,
}

/// Makes the keys of one scope and buster. Their parts are JSON strings, so none is the start of
/// another. `js/head-start/stored.ts` makes the same keys.
#[derive(Clone)]
pub struct Keys {
    /// The start of every key of the scope, and the key of its ledger.
    pub scope: String,
    /// The buster, as the app gave it.
    pub buster: String,
    space: String,
}

impl Keys {
    /// The keys of a scope and buster.
    pub fn new<J: Json>(scope: &str, buster: &str) -> Self {
        let scope = J::quote(scope);
        Self { space: [&*scope, &J::quote(buster)].concat(), scope, buster: buster.into() }
    }

    /// The start of the keys of a collection.
    pub fn collection<J: Json>(&self, name: &str) -> String {
        [&*self.space, &J::quote(name)].concat()
    }

    /// The key of the scope's recent views.
    pub fn recent(&self) -> String {
        format!("{}@", self.scope)
    }

    /// An item's key.
    pub fn item(collection: &str, id: &str) -> String {
        [collection, "#", id].concat()
    }

    /// The start of the keys of a list. Those of one of its orders go on with the params.
    pub fn list<J: Json>(collection: &str, list: &str) -> String {
        [collection, &J::quote(list)].concat()
    }
}

/// Whether an item exists.
#[derive(Clone, Copy, PartialEq, Default, Debug)]
pub enum Presence {
    /// It does.
    #[default]
    Present,
    /// The backend did not know it.
    Absent,
    /// It was deleted, so its own version cannot bring it back.
    Deleted,
}

/// What is known about a record's body.
#[derive(Clone, Default, PartialEq, Debug)]
pub struct Head {
    /// What it counts against the budget.
    pub bytes: u32,
    /// The ledger's sequence number when it was written.
    pub seq: u64,
    /// Whether it has been invalidated.
    pub stale: bool,
    /// When it came from the backend.
    pub at: Millis,
    /// Whether it is an item or a tombstone.
    pub presence: Presence,
    /// The item's version.
    pub version: Option<Version>,
    /// A higher version that is known to exist.
    pub announced: Option<Version>,
    /// When that was heard of.
    pub announced_at: Millis,
    /// For an item that is a row of a page: a hash of its list's name.
    pub list: Option<u64>,
    /// For a record that other items embed: the time and the JSON of each of its layers.
    pub layers: Vec<(Millis, String)>,
}

impl Head {
    /// The stored form.
    pub fn write(&self) -> String {
        let mut out = FieldWriter::default();
        out.number(self.bytes.into()).number(self.seq).number(self.stale.into()).number(self.at as u64);
        out.number(self.presence as u64)
            .text(Version::stored(&self.version))
            .text(Version::stored(&self.announced));
        let has_more = self.announced.is_some() || !self.layers.is_empty();
        if has_more || self.list.is_some() {
            out.maybe(self.list);
        }
        if has_more {
            out.number(self.announced_at as u64);
        }
        for (at, fields) in &self.layers {
            out.number(*at as u64).text(fields);
        }
        out.0
    }

    /// The inverse of [`Head::write`].
    pub fn read(text: &str) -> Option<Self> {
        let from = &mut FieldReader(text);
        Some(Self {
            bytes: from.number()?.try_into().ok()?,
            seq: from.number()?,
            stale: from.number()? == 1,
            at: from.number()? as f64,
            presence: *[Presence::Present, Presence::Absent, Presence::Deleted]
                .get(from.number()? as usize)?,
            version: Version::restore(&from.text()?),
            announced: Version::restore(&from.text()?),
            list: from.number(),
            announced_at: from.number().unwrap_or(0) as f64,
            layers: std::iter::from_fn(|| Some((from.number()? as f64, from.text()?))).collect(),
        })
    }
}

impl<J> Record<J> {
    /// The error for a record that cannot be read.
    pub fn damaged(&self) -> Error {
        Error::new(Code::Storage, &["the stored record ", &self.key, " is damaged, and is fetched again"])
    }
}
