//! The entries that a view shows, each with its position in the list.

use super::composite::Progress;
use crate::base::{Entry, Id, Set, ids};
use crate::list::{Identity, Span};

#[derive(Default)]
pub(crate) struct Placed {
    entries: Vec<(u64, Entry)>,
    /// How many of the first are as they were before the last change.
    kept: usize,
    /// The span that they were last taken from, and from which index.
    source: Option<(Identity, usize)>,
    /// For a list that is made of others.
    progress: Option<Box<Progress>>,
}

impl Placed {
    pub(crate) fn entries(&self) -> &[(u64, Entry)] {
        &self.entries
    }

    pub(crate) fn ids(&self) -> Set<Id> {
        ids(self.entries.iter().map(|(_, entry)| entry))
    }

    pub(crate) fn kept(&self) -> usize {
        self.kept
    }

    pub(crate) fn clear(&mut self) {
        self.set(Vec::new());
    }

    pub(super) fn take_progress(&mut self) -> Box<Progress> {
        self.progress.take().unwrap_or_default()
    }

    pub(super) fn keep_progress(&mut self, progress: Box<Progress>) {
        self.progress = Some(progress);
    }

    /// The view has shown something else meanwhile.
    pub(crate) fn forget_kept(&mut self) {
        self.kept = 0;
    }

    pub(crate) fn set(&mut self, entries: Vec<(u64, Entry)>) {
        let kept = self.entries.iter().zip(&entries).take_while(|(old, new)| old == new).count();
        *self = Self { entries, kept, source: None, progress: None };
    }

    /// Takes `entries`, the first of which is at the position `start`.
    pub(crate) fn set_slice(&mut self, entries: &[Entry], start: u64) {
        self.set((start..).zip(entries.iter().cloned()).collect());
    }

    /// Takes up to `count` entries of `span` from `index` on, the first at the position `start`. If
    /// the span has only grown since the last time, that costs as much as the new entries.
    pub(super) fn set_span(&mut self, span: &Span, index: usize, count: usize, start: u64) {
        let rest = span.entries().get(index..).unwrap_or(&[]);
        let (entries, source) = (&rest[..count.min(rest.len())], Some((span.edition().clone(), index)));
        if self.source == source && self.entries.first().is_none_or(|(first, _)| *first == start) {
            self.entries.truncate(entries.len());
            self.kept = self.entries.len();
            self.entries.extend((start + self.kept as u64..).zip(entries[self.kept..].iter().cloned()));
        } else {
            self.set_slice(entries, start);
            self.source = source;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_knows_how_many_entries_stand() {
        let (mut span, mut placed) = (Span::default(), Placed::default());
        let mut read = |span: &Span| {
            placed.set_span(span, 0, usize::MAX, 0);
            (
                placed.kept(),
                placed.entries().iter().map(|(at, entry)| format!("{at}{}", entry.id)).collect::<String>(),
            )
        };
        for id in ["b", "a"] {
            span.insert(0, &Entry::new(id, false));
        }
        assert_eq!(read(&span), (0, "0a1b".into()));
        span.insert(2, &Entry::new("c", false));
        assert_eq!(read(&span), (2, "0a1b2c".into()));
        span.insert(1, &Entry::new("x", false));
        assert_eq!(read(&span), (1, "0a1x2b3c".into()));
    }
}
