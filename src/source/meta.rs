//! What a list says beside its IDs: `meta` of the whole list, and `entryMeta` of each entry.

use super::Source;
use crate::base::{Entry, Error, Meta, Page};
use crate::json::{Json, Kind};

const MAX_META_BYTES: u32 = 256 * 1024;
const MAX_ENTRY_META_BYTES: u32 = 16 * 1024;

fn text_of<J: Json>(value: Option<J>, what: &str, most: u32) -> Result<Option<Meta>, Error> {
    let Some(value) = value.filter(|value| value.kind() != Kind::Null) else { return Ok(None) };
    match value.encode() {
        None => Err(Error::bad(&[what, " is no JSON: it holds a cycle or a BigInt"])),
        Some(text) if text.byte_len() > most => {
            Err(Error::limit(&[what, " is larger than ", &(most / 1024).to_string(), " KiB"]))
        }
        Some(text) => Ok(text.text().map(Into::into)),
    }
}

pub(super) fn entry_meta<J: Json>(value: Option<J>) -> Result<Option<Meta>, Error> {
    text_of(value, "an `entryMeta`", MAX_ENTRY_META_BYTES)
}

/// Reads the members `meta` and `entryMeta` of what a function or `initialData` gives. The latter
/// has a value for each of `entries`, and for each of the `holes` between them.
pub fn read_page_meta<J: Json>(
    page: &J,
    entries: &mut [Entry],
    holes: &[u32],
) -> Result<Option<Meta>, Error> {
    if let Some(metas) = page.member("entryMeta") {
        if metas.kind() != Kind::Array || metas.values().len() != entries.len() + holes.len() {
            return Err(Error::config(&[
                "`entryMeta` must be an array with a value for each row; got ",
                &metas.excerpt(),
            ]));
        }
        let of_entries = (0..).zip(metas.values()).filter(|(at, _)| !holes.contains(at));
        for (entry, (_, meta)) in entries.iter_mut().zip(of_entries) {
            entry.meta = entry_meta(Some(meta))?;
        }
    }
    text_of(page.member("meta"), "`meta`", MAX_META_BYTES)
}

impl<J: Json> Source<J> {
    /// Gives the page's entries their metas, and gives the list's.
    pub(super) fn read_meta(
        &self,
        body: &J,
        rows: &[(Option<String>, J)],
        page: &mut Page,
    ) -> Result<Option<Meta>, Error> {
        if self.function.is_some() {
            return read_page_meta(body, &mut page.entries, &page.holes);
        }
        if let Some(path) = &self.entry_meta {
            for (entry, (_, row)) in page.entries.iter_mut().zip(rows) {
                entry.meta = entry_meta(path.value(row))?;
            }
        }
        text_of(self.meta.as_ref().and_then(|path| path.value(body)), "`meta`", MAX_META_BYTES)
    }
}
