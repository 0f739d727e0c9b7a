//! An entry: one ID in a list, with what the ID page says about it.

use std::rc::Rc;

use super::fields::{FieldReader, FieldWriter};
use super::{Map, Set, Version};

/// An item's ID. The number 7 and the string "7" are the same one.
pub type Id = Rc<str>;

/// What a list says beside its IDs, as JSON text. The engine never parses it.
pub type Meta = Rc<str>;

/// One ID in a list.
#[derive(Clone, Default, PartialEq, Debug)]
pub struct Entry {
    /// The item's ID.
    pub id: Id,
    /// Whether the ID was spelt as a JSON number, and so must be in requests.
    pub numeric: bool,
    /// The version that the list announces.
    pub version: Option<Version>,
    /// Its place in a sorted list.
    pub score: Option<f64>,
    /// What the list says of it, such as a highlight.
    pub meta: Option<Meta>,
}

/// The IDs of these entries.
pub fn ids<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> Set<Id> {
    let mut ids = Set::default();
    for entry in entries {
        ids.insert(entry.id.clone());
    }
    ids
}

/// For the ID of each of these entries, its index.
pub fn places<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> Map<Id, usize> {
    let mut places = Map::default();
    for (index, entry) in entries.into_iter().enumerate() {
        places.insert(entry.id.clone(), index);
    }
    places
}

impl Entry {
    /// An entry that is a bare ID.
    pub fn new(id: &str, numeric: bool) -> Self {
        Self { id: id.into(), numeric, ..Self::default() }
    }

    /// Whether this comes before `other` in a sorted list. Ties go by ID: by value where both are
    /// numbers, and else by their bytes, as in Redis.
    pub fn precedes(&self, other: &Self, descending: bool) -> bool {
        let (a, b) = if descending { (other, self) } else { (self, other) };
        if a.score != b.score {
            return a.score < b.score;
        }
        let number = |entry: &Self| entry.id.parse::<i128>().ok().filter(|_| entry.numeric);
        number(a).zip(number(b)).map_or(a.id < b.id, |(a, b)| a < b)
    }

    /// About its size in JSON.
    pub fn bytes(&self) -> usize {
        let meta = self.meta.as_deref().map_or(0, str::len);
        self.id.len() + 3 + Version::stored(&self.version).len() + self.score.map_or(0, |_| 14) + meta
    }

    /// Writes its five fields.
    pub fn write(&self, out: &mut FieldWriter) {
        out.text(&self.id).number(self.numeric.into()).text(Version::stored(&self.version));
        out.maybe(self.score.map(f64::to_bits)).optional(self.meta.as_deref());
    }

    /// The inverse of [`Entry::write`].
    pub fn read(from: &mut FieldReader) -> Option<Self> {
        Some(Self {
            id: from.text()?.into(),
            numeric: from.number()? == 1,
            version: Version::restore(&from.text()?),
            score: from.maybe()?.map(f64::from_bits),
            meta: from.optional()?,
        })
    }
}
