//! All the spans that are held of one list. Two may share an ID: one alone does not show that they meet.

use std::ops::Range;

use super::push::recount;
use super::{Push, Span};
use crate::base::{Entry, Id, Side, Tick};

/// How many spans that no reader is in are kept.
const SPARE_SPANS: usize = 8;
/// How many entries are kept on either side of a reader's.
const SPARE_ENTRIES: usize = 500;

/// The spans of a list.
#[derive(Default)]
pub struct Spans {
    /// The most recently changed last.
    pub all: Vec<Span>,
    /// The length of the list, as the backend gave it.
    pub total: Option<u64>,
}

impl Spans {
    /// The span that has this ID, and its index there.
    pub fn find(&self, id: &str) -> Option<(usize, usize)> {
        self.all.iter().enumerate().rev().find_map(|(number, span)| Some((number, span.position(id)?)))
    }

    /// The span that starts the list.
    pub fn head(&self) -> Option<usize> {
        self.all.iter().position(|span| span.ends[Side::Before])
    }

    /// Adds a span. It is the truth wherever it overlaps older ones, and joins those that it meets.
    pub fn put(&mut self, mut new: Span) {
        let olds = std::mem::take(&mut self.all);
        for old in olds {
            if new.ends != [true; 2] {
                self.all.extend(new.absorb(old));
            }
        }
        self.all.retain(|_| new.ends != [true; 2]);
        for span in &mut self.all {
            Side::BOTH.into_iter().for_each(|side| span.ends[side] &= !new.ends[side]);
        }
        self.all.push(new);
    }

    /// Forgets where these IDs are. They may still be there, so their neighbours do not close up.
    pub fn cut_out(&mut self, goes: impl Fn(&Id) -> bool) {
        self.all = std::mem::take(&mut self.all).into_iter().flat_map(|span| span.split(&goes)).collect();
    }

    /// Applies a push. Gives whether the entry has come or gone, or may have moved.
    pub fn push(&mut self, push: &Push) -> bool {
        let segments = self.all.iter_mut().flat_map(|span| &mut span.segments);
        let old = segments.flat_map(|segment| &mut segment.entries).find(|entry| entry.id == push.entry.id);
        let was_held = old.is_some();
        // An entry that keeps its score keeps its place, however the backend breaks ties.
        if let Some(old) =
            old.filter(|old| !push.delete && old.score.is_some() && old.score == push.entry.score)
        {
            *old = push.entry.clone();
            return false;
        }
        let mut is_added = false;
        for span in &mut self.all {
            span.remove(|id| *id == push.entry.id);
            is_added |= !push.delete && span.insert(push);
        }
        self.all.retain(|span| span.count() > 0 || span.ends == [true; 2]);
        self.total = self.total.map(|total| recount(total, was_held && push.delete, !was_held && is_added));
        true
    }

    /// Whether a pushed entry belongs above all that is held.
    pub fn is_on_top(&self, push: &Push) -> bool {
        let first = |span| Span::entries(span).find(|entry: &&Entry| entry.id != push.entry.id);
        !push.delete && self.all.iter().filter_map(first).all(|first| push.precedes(first))
    }

    /// Drops what is far from the entries that are `shown`, and the segments beside those whose
    /// lease is below `floor`.
    pub fn prune(&mut self, shown: &[(usize, Range<usize>)], floor: Tick) {
        let mut excess = self.all.len().saturating_sub(SPARE_SPANS);
        for (number, span) in std::mem::take(&mut self.all).into_iter().enumerate() {
            let ranges = || shown.iter().filter(|(span, _)| *span == number).map(|(_, range)| range);
            match ranges().map(|range| range.start).min().zip(ranges().map(|range| range.end).max()) {
                Some((start, end)) => self.all.push(near(span, start..end, floor)),
                None if excess > 0 => excess -= 1,
                None => self.all.push(span),
            }
        }
    }

    /// About their size in JSON.
    pub fn bytes(&self) -> usize {
        self.all.iter().flat_map(Span::entries).map(Entry::bytes).sum()
    }
}

/// The segments of `span` that are worth keeping around the `shown` entries.
fn near(span: Span, shown: Range<usize>, floor: Tick) -> Span {
    let mut kept = 0..span.count();
    for (range, segment) in span.placed_segments().filter(|(range, _)| !range.is_empty()) {
        let spare = if segment.stamp.lease < floor { 0 } else { SPARE_ENTRIES };
        if range.end + spare <= shown.start {
            kept.start = range.end;
        } else if range.start >= shown.end + spare {
            kept.end = kept.end.min(range.start);
        }
    }
    if kept == (0..span.count()) { span } else { span.slice(kept).unwrap_or(span) }
}
