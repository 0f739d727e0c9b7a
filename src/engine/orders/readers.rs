//! The readers of an order's feeds. Each outlasts its view for a while, so that a feed comes back
//! where it was.

use crate::base::{Entry, Side};
use crate::engine::handles::ViewId;
use crate::list::{FeedOptions, Location, Reader, Span};
use crate::store::lists::Bookmark;

/// How many readers an order remembers that no view has.
const SPARE_READERS: usize = 4;

struct Kept {
    /// Stays the same for as long as the app holds the feed. One from the disk has none.
    key: Option<u32>,
    view: Option<ViewId>,
    reader: Reader,
}

/// The most recently read last.
#[derive(Default)]
pub(super) struct Readers(Vec<Kept>);

impl Readers {
    pub(super) fn get(&self, key: u32) -> Option<&Reader> {
        self.0.iter().find(|kept| kept.key == Some(key)).map(|kept| &kept.reader)
    }

    /// The reader with this key, or a new one. Unless it `is_peek`, it must be kept again.
    pub(super) fn take(&mut self, key: u32, options: &FeedOptions, is_peek: bool) -> Reader {
        let known = if is_peek {
            self.get(key).cloned()
        } else {
            self.0.extract_if(.., |kept| kept.key == Some(key)).next().map(|kept| kept.reader)
        };
        let mut reader = known.unwrap_or_else(|| Reader::new(options.clone()));
        if reader.is_new() && !options.goes_back() {
            // A size of 0 is one that was not stored.
            let is_alike = |other: &&Reader| [0, options.size].contains(&other.options().size);
            if let Some(other) = self.plain().rfind(is_alike) {
                reader.resume(other.shown().to_vec());
            }
        }
        reader
    }

    pub(super) fn keep(&mut self, key: u32, view: ViewId, reader: Reader) {
        self.0.push(Kept { key: Some(key), view: Some(view), reader });
    }

    pub(super) fn leave(&mut self, view: ViewId) {
        for kept in self.0.iter_mut().filter(|kept| kept.view == Some(view)) {
            kept.view = None;
            kept.reader.want_nothing();
        }
        if self.0.iter().filter(|kept| kept.view.is_none()).count() > SPARE_READERS {
            self.0.extract_if(.., |kept| kept.view.is_none()).next();
        }
    }

    /// Those with no `around` or `maxRows` that have rows.
    fn plain(&self) -> impl DoubleEndedIterator<Item = &Reader> {
        self.0
            .iter()
            .map(|kept| &kept.reader)
            .filter(|reader| !reader.options().goes_back() && !reader.shown().is_empty())
    }

    pub(super) fn locations(&self, spans: &[Span]) -> Vec<Location> {
        let with_new_rows = |reader: &Reader| {
            let (number, range) = reader.locate(spans)?;
            Some((number, if reader.options().goes_back() { range } else { 0..range.end }))
        };
        let mut locations: Vec<Location> =
            self.0.iter().filter_map(|kept| with_new_rows(&kept.reader)).collect();
        // Below a gap, the head is what a reader's new rows are counted in.
        let is_below = |reader: &Reader| {
            reader.locate(spans).is_some_and(|(number, _)| reader.is_below_gap(&spans[number]))
        };
        let head = spans.iter().position(|span| span.ends[Side::Before]);
        let head = head.filter(|_| self.0.iter().any(|kept| is_below(&kept.reader)));
        locations.extend(head.map(|head| (head, 0..spans[head].count())));
        locations
    }

    /// Where the latest plain feed of each page size is.
    pub(super) fn bookmarks(&self, spans: &[Span]) -> Vec<Bookmark> {
        let mut bookmarks: Vec<Bookmark> = Vec::new();
        for reader in self.plain().rev() {
            let size = reader.options().size;
            if bookmarks.len() < SPARE_READERS && bookmarks.iter().all(|(other, ..)| *other != size) {
                bookmarks.extend(reader.locate(spans).map(|(number, range)| (size, number, range)));
            }
        }
        bookmarks
    }

    /// The inverse of [`Readers::bookmarks`].
    pub(super) fn restore(&mut self, bookmarks: &[Bookmark], spans: &[Span]) {
        for (size, number, range) in bookmarks.iter().take(SPARE_READERS) {
            let entries: &[Entry] = spans.get(*number).map_or(&[], Span::entries);
            let mut reader = Reader::new(FeedOptions { size: *size, ..FeedOptions::default() });
            reader.resume(entries.get(range.start..range.end.min(entries.len())).unwrap_or(&[]).to_vec());
            self.0.insert(0, Kept { key: None, view: None, reader });
        }
    }

    pub(super) fn bytes(&self) -> usize {
        self.0.iter().map(|kept| kept.reader.shown().len()).sum::<usize>() * 4
    }
}
