//! A walk loads a span aside: a view's first rows, or its rows once more. Views see it only once it
//! is whole, so their rows change in one step. An invalidation does not stop it.

use super::Span;
use crate::base::{Entry, Id, Set, Side, Token, ids};

/// How many pages a refresh reads, at least, in search of a row that the reader has.
const SEARCH_PAGES: usize = 5;

/// A request that a walk may begin with.
#[derive(Clone)]
pub struct Start {
    /// Its token.
    pub token: Token,
    /// The side that it goes to, unless it goes around a row. The wanted rows are on the other.
    pub side: Option<Side>,
}

/// The rows that a span must have.
#[derive(Clone, Default)]
pub(super) struct Goal {
    ids: Set<Id>,
    /// The first and the last of those.
    outermost: [Option<Id>; 2],
    count: usize,
    /// Rows in a page.
    size: usize,
}

impl Goal {
    pub(super) fn new(rows: &[Entry], size: usize) -> Self {
        let id = |entry: &Entry| entry.id.clone();
        let outermost = [rows.first().map(id), rows.last().map(id)];
        Self { ids: ids(rows), outermost, count: rows.len(), size }
    }

    fn top(&self, span: &Span) -> Option<usize> {
        span.entries()
            .iter()
            .take_while(|_| !self.ids.is_empty())
            .position(|entry| self.ids.contains(&entry.id))
    }

    /// Whether `span` has none of the rows, though there are some.
    pub(super) fn is_lost_in(&self, span: &Span) -> bool {
        !self.ids.is_empty() && self.top(span).is_none()
    }

    /// For each side, how many more entries `span` needs there. While it has none of the rows, they
    /// are looked for on the side `towards`, beyond the `above` entries that are known to come first.
    pub(super) fn lacks(&self, span: &Span, towards: Side, above: usize) -> [usize; 2] {
        let lacks = |side: Side| self.outermost[side].as_ref().is_some_and(|id| !span.has(id));
        let Some(top) = self.top(span) else {
            let search = if self.ids.is_empty() { 0 } else { SEARCH_PAGES * self.size };
            return Side::BOTH.map(|side| {
                usize::from(side == towards) * (above + self.count.max(search)).saturating_sub(span.count())
            });
        };
        // A row at an edge may be gone. A page of other rows beyond shows that.
        let is_beyond =
            span.entries().iter().rev().take(self.size).all(|entry| !self.ids.contains(&entry.id));
        let short = (top + self.count).saturating_sub(span.count());
        [
            usize::from(lacks(Side::Before) && top < self.size),
            short.max(usize::from(lacks(Side::After) && !is_beyond)),
        ]
    }
}

/// The state of a walk.
#[derive(Clone, Default)]
pub struct Walk {
    pub(super) span: Span,
    pub(super) goal: Goal,
    /// The one in use, or none for the head.
    start: Option<Start>,
    /// Those to try if that one leads nowhere. The head is the last resort.
    others: Vec<Start>,
    /// Whether it was given any start, so that the head is not where its rows are expected.
    has_starts: bool,
    /// How many entries the head had above the wanted rows. A search that stopped among those would
    /// leave the rows as stale as they were, and begin again.
    depth: usize,
    /// How many entries are above the fresh rows that it was given.
    skipped: usize,
    /// Whether it has only those, and so must read a page, whatever it has.
    pub(super) owes_page: bool,
}

impl Walk {
    /// A walk from the first of `starts` that has rows, until it has the `rows` or cannot find them.
    pub fn to_rows(rows: &[Entry], size: usize, starts: Vec<Start>) -> Self {
        let mut walk = Self {
            goal: Goal::new(rows, size),
            has_starts: !starts.is_empty(),
            others: starts,
            ..Self::default()
        };
        walk.start_anew();
        walk
    }

    /// A walk from the head, until it has `count` entries.
    pub fn to_count(count: usize) -> Self {
        Self { goal: Goal { count, ..Goal::default() }, ..Self::default() }
    }

    /// Has it expect its rows no higher than the `head` has them.
    pub fn as_deep_as_in(self, head: Option<&Span>) -> Self {
        let depth = head.and_then(|head| self.goal.top(head)).unwrap_or(0);
        Self { depth: depth.max(self.depth), ..self }
    }

    /// Has it go on from `fresh`, which are at the index `skipped`, and not load those again.
    pub fn after(self, skipped: usize, fresh: Span) -> Self {
        let (mut span, mut others) = (fresh, self.others);
        (span.edges, span.ends[Side::After]) = (Default::default(), false);
        if let Some(start) = self.start {
            others.insert(0, start);
        }
        // To end with only those would be to begin again, for ever.
        Self { span, start: None, others, depth: skipped, skipped, owes_page: true, ..self }
    }

    /// The entries so far.
    pub fn span(&self) -> &Span {
        &self.span
    }

    /// Goes to the next start.
    pub(super) fn start_anew(&mut self) {
        (self.start, self.span) = ((!self.others.is_empty()).then(|| self.others.remove(0)), Span::default());
        (self.owes_page, self.skipped) = (false, 0);
        if let Some(Start { token, side }) = &self.start {
            self.span.edges[side.unwrap_or(Side::After)].resume = Some(token.clone());
        }
    }

    /// Has it try another start, if the one in use has given no rows.
    pub(super) fn leave_dead_end(&mut self) {
        if self.start.is_some() && self.span.count() == 0 {
            self.start_anew();
        }
    }

    /// The rows that it was to go on from cannot be found, so it goes on from this `head`.
    pub(super) fn start_from(&mut self, head: Span) {
        (self.span, self.start, self.skipped) = (head, None, 0);
    }

    /// The side on which it goes on and how many rows it lacks there, unless it is done.
    pub fn lack(&self) -> Option<(Side, usize)> {
        let (span, first) = (&self.span, self.start.as_ref().and_then(|start| start.side));
        if span.segments().is_empty() {
            return Some((first.unwrap_or(Side::After), self.goal.count));
        }
        let towards = first.map_or(Side::After, Side::opposite);
        let above = if self.start.is_some() { 0 } else { self.depth.saturating_sub(self.skipped) };
        let mut lacks = self.goal.lacks(span, towards, above);
        // A request from a row does not have that row, so one goes back for it.
        lacks[towards] += usize::from(first.is_some() && span.segments().len() == 1);
        lacks[Side::After] += usize::from(self.goal.count > 0 && span.seems_to_end(Side::After));
        // It takes two rows to join them to the rest.
        lacks = lacks.map(|lack| lack.max(usize::from(self.start.is_some() && span.count() < 2)));
        lacks[Side::After] = lacks[Side::After].max(self.owes_page.into());
        Side::BOTH
            .into_iter()
            .map(|side| (side, lacks[side]))
            .find(|(side, lack)| *lack > 0 && !span.ends[*side])
    }

    /// The wanted rows that it shows to be gone from their place. If more has come on top than a
    /// walk reads, that is none: the rows stay, below a gap.
    pub(super) fn gone(&self) -> Set<Id> {
        let is_gap = !self.has_starts && self.span.ends == [true, false] && self.goal.is_lost_in(&self.span);
        self.goal.ids.iter().filter(|id| !is_gap && !self.span.has(id)).cloned().collect()
    }
}
