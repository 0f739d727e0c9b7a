//! Where an item's ID stands: in one field, or in several.

use super::path::Path;
use super::read_id;
use crate::base::{Entry, Error};
use crate::json::{Json, Kind, array_text};

/// `idField`.
#[derive(Clone)]
pub enum Key {
    /// The ID is the value at this path.
    Single(Path),
    /// The ID is the JSON text of the array of the values at these paths.
    Composite(Vec<Path>),
}

impl Default for Key {
    fn default() -> Self {
        Self::Single(Path::new("id"))
    }
}

impl Key {
    /// The key that the member `idField` of `options` describes.
    pub fn of<J: Json>(options: &J) -> Option<Self> {
        let option = options.member("idField")?;
        Some(match option.text() {
            Some(path) => Self::Single(Path(path)),
            None => Self::Composite(option.values().iter().filter_map(J::text).map(Path).collect()),
        })
    }

    /// The ID of an object, unless it lacks a field of the key. Else that field's path.
    pub(super) fn find<J: Json>(&self, object: &J) -> Result<Result<Entry, Error>, &Path> {
        match self {
            Self::Single(path) => path.value(object).map(|id| read_id(&id)).ok_or(path),
            Self::Composite(paths) => {
                let parts: Result<Vec<J>, _> =
                    paths.iter().map(|path| path.value(object).ok_or(path)).collect();
                parts.map(|parts| join(&parts))
            }
        }
    }

    /// Reads a row that is no object: an ID or, for a composite key, the array of its values.
    pub(super) fn read_bare<J: Json>(&self, row: &J) -> Result<Entry, Error> {
        match self {
            Self::Composite(paths) if row.kind() == Kind::Array && row.values().len() == paths.len() => {
                join(&row.values())
            }
            _ => read_id(row),
        }
    }
}

fn join<J: Json>(parts: &[J]) -> Result<Entry, Error> {
    parts.iter().try_for_each(|part| read_id(part).map(drop))?;
    read_id(&J::from_text(&array_text(parts.iter().map(J::json))))
}
