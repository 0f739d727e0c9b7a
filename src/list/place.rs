//! A reader's place in a list's spans: which entries a feed that goes both ways shows.

use std::ops::Range;

use super::{Push, Span, Spans, Walk};
use crate::base::{Entry, Id, Set, Side};

/// How a feed is to behave.
#[derive(Clone, Copy)]
pub struct Manner {
    /// Rows in a page.
    pub size: usize,
    /// The most rows that it shows.
    pub max_rows: usize,
    /// Whether new rows show without `showNew()`.
    pub is_live: bool,
}

/// The number of a span, and indexes into it.
pub type Location = (usize, Range<usize>);

/// The entries are remembered by their IDs, so that the place outlasts any change of the spans.
#[derive(Clone, Default)]
pub struct Place {
    /// Where it opens, or none for the head.
    pub anchor: Option<Entry>,
    /// How many more rows are to be shown on each side, once they are loaded.
    pub more: [usize; 2],
    /// The first load or the refresh under way.
    pub walk: Option<Walk>,
    shown: Vec<Id>,
    /// For each side, whether the reader has got to the list's end there.
    reaches: [bool; 2],
    /// The rows that have come on top while the reader was elsewhere.
    arrivals: Vec<Id>,
    /// Whether the new rows are to show at the next update.
    reveals: bool,
    /// Whether it has jumped to the head, and has yet to see that refreshed.
    has_jumped: bool,
    /// Whether `more` is only for its first page.
    is_opening: bool,
}

impl Place {
    /// A place that opens at `anchor`.
    pub fn at(anchor: Option<Entry>) -> Self {
        Self { anchor, ..Self::default() }
    }

    /// The IDs that it shows.
    pub fn shown(&self) -> &[Id] {
        &self.shown
    }

    /// Whether its rows start the list, but for those that wait for `showNew()`.
    pub fn reaches_start(&self) -> bool {
        self.reaches[Side::Before]
    }

    /// Where its rows are: from the first to the last, in the span that has most of them. Of two,
    /// that is the head if the reader was there, and else the newer.
    pub fn locate(&self, spans: &Spans) -> Option<Location> {
        let shown: Set<&Id> = self.shown.iter().collect();
        let hits = |(number, span): (usize, &Span)| {
            let indexes = span.positions(|id| shown.contains(id));
            Some((
                (indexes.len(), self.reaches_start() && span.ends[Side::Before]),
                (number, *indexes.first()?..indexes.last()? + 1),
            ))
        };
        spans
            .all
            .iter()
            .enumerate()
            .filter_map(hits)
            .max_by_key(|(rank, _)| *rank)
            .map(|(_, location)| location)
    }

    fn open(&mut self, spans: &Spans, size: usize) -> Option<Location> {
        let (location, more) = match &self.anchor {
            Some(anchor) => {
                let (number, index) = spans.find(&anchor.id)?;
                ((number, index..index + 1), [size / 2, size - size / 2 - 1])
            }
            None => ((spans.head()?, 0..0), [0, size]),
        };
        (self.reaches, self.is_opening) = ([false; 2], true);
        self.more = Side::BOTH.map(|side| self.more[side] + more[side]);
        Some(location)
    }

    /// Shows what has been asked for, as far as it is held, and gives where that is.
    pub fn update(&mut self, spans: &Spans, manner: Manner) -> Option<Location> {
        let (number, mut range) = self.locate(spans).or_else(|| self.open(spans, manner.size))?;
        let (span, reveals) = (&spans.all[number], std::mem::take(&mut self.reveals) || manner.is_live);
        if self.reaches_start() && !span.ends[Side::Before] {
            // A gap has opened above the rows.
            let head = spans.head().map(|head| &spans.all[head]);
            if reveals && head.is_some() {
                self.jump();
                return self.update(spans, manner);
            }
            self.arrivals = head.into_iter().flat_map(Span::entries).map(|entry| entry.id.clone()).collect();
        } else if self.reaches_start() && reveals {
            range.start = 0;
        }
        self.reaches[Side::After] &= span.ends[Side::After];
        if self.reaches[Side::After] {
            range.end = span.count();
        }
        let far = self.extend(span, &mut range, manner.size);
        let was_at_start = self.reaches_start() && (far == Side::After || range.len() <= manner.max_rows);
        match far {
            Side::Before => range.start = range.start.max(range.end.saturating_sub(manner.max_rows)),
            Side::After => range.end = range.end.min(range.start.saturating_add(manner.max_rows)),
        }
        self.reaches = [
            span.ends[Side::Before] && (range.start == 0 || was_at_start),
            span.ends[Side::After] && range.end == span.count(),
        ];
        self.shown =
            span.entries().skip(range.start).take(range.len()).map(|entry| entry.id.clone()).collect();
        let is_at_start = self.reaches_start();
        self.arrivals.retain(|id| !is_at_start && !self.shown.contains(id));
        Some((number, range))
    }

    /// Takes in the rows that are wanted and held, and a page's worth at least. Gives the side to drop rows from.
    fn extend(&mut self, span: &Span, range: &mut Range<usize>, size: usize) -> Side {
        let mut far = Side::After;
        for (side, fills_up) in
            [(Side::Before, false), (Side::After, false), (Side::After, true), (Side::Before, true)]
        {
            if fills_up && self.more == [0; 2] && !self.reaches[side] {
                self.more[side] = size.saturating_sub(range.len());
            }
            let held = if side == Side::Before { range.start } else { span.count() - range.end };
            let taken = held.min(self.more[side]);
            match side {
                Side::Before => range.start -= taken,
                Side::After => range.end += taken,
            }
            self.more[side] = if span.ends[side] { 0 } else { self.more[side] - taken };
            far = if taken > 0 && !self.is_opening { side.opposite() } else { far };
        }
        far
    }

    /// How many rows wait for `showNew()`, where its rows are at `location`.
    pub fn new_count(&self, (_, range): &Location) -> usize {
        if self.reaches_start() { range.start } else { self.arrivals.len() }
    }

    /// Asks for `size` more rows on this side, unless the list ends there.
    pub fn want_more(&mut self, side: Side, size: usize) {
        if !self.reaches[side] {
            (self.more[side], self.is_opening) = (self.more[side].max(size), false);
        }
    }

    fn jump(&mut self) {
        *self = Self { has_jumped: true, ..Self::default() };
    }

    /// Shows the new rows. A reader who is elsewhere jumps to the head. Gives whether it has.
    pub fn show_new(&mut self) -> bool {
        let jumps = !self.reaches_start();
        if jumps {
            self.jump()
        } else {
            self.reveals = true
        }
        jumps
    }

    /// Follows a push that has changed the spans.
    pub fn follow(&mut self, push: &Push, is_on_top: bool) {
        let (id, count) = (&push.entry.id, self.shown.len());
        self.shown.retain(|shown| shown != id || count == 1);
        self.arrivals.retain(|arrival| arrival != id);
        self.arrivals.extend(is_on_top.then(|| id.clone()));
        self.reveals |= push.reveal;
    }

    /// Puts a finished walk in the place of what it showed.
    pub fn land(&mut self, spans: &mut Spans, walk: Walk, size: usize) {
        let is_from_start = walk.is_from_start();
        self.reveals |= std::mem::take(&mut self.has_jumped);
        let Some(span) = walk.into_span() else { return };
        let (old, new): (Set<Id>, Vec<Id>) =
            (self.shown.iter().cloned().collect(), span.entries().map(|entry| entry.id.clone()).collect());
        let has_lost_rows = !new.iter().any(|id| old.contains(id));
        if has_lost_rows && is_from_start && !span.ends[Side::After] {
            // More has come on top than a walk reads, so the rows stay, below a gap.
            spans.cut_out(|id| new.contains(id));
            return spans.put(span);
        }
        let has_anchor = self.anchor.as_ref().is_some_and(|anchor| new.contains(&anchor.id));
        if has_lost_rows && (!old.is_empty() || (self.anchor.is_some() && !has_anchor)) {
            (self.shown, self.reaches) = (new.iter().take(size.max(1) * 2).cloned().collect(), [false; 2]);
        }
        if new.is_empty() {
            self.anchor = None;
        }
        let new: Set<&Id> = new.iter().collect();
        spans.put(span);
        spans.cut_out(|id| old.contains(id) && !new.contains(id));
    }
}
