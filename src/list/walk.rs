//! A walk loads a new span: the first rows of a feed that goes both ways, or its rows once more.

use std::collections::VecDeque;

use super::feed::SEARCH_PAGES;
use super::{Segment, Span};
use crate::base::{Error, Id, Set, Side, Tick, Token};

/// A request that a walk may begin with, or `None` for the head, and the side of its reply on which
/// the wanted rows are, if they are not in it.
pub type Origin = (Option<Token>, Option<Side>);

/// A reply for a span.
#[derive(Clone)]
pub struct Step {
    /// Its entries and tokens.
    pub segment: Segment,
    /// The side that was asked for, if it was only one.
    pub side: Option<Side>,
    /// For each side, whether the list ends there.
    pub ends: [bool; 2],
    /// Whether the backend has told whether it ends on the side that was asked for.
    pub is_sure: bool,
    /// The tick of the list's latest invalidation.
    pub revoked_at: Tick,
}

impl Step {
    /// The side of `span` that it goes on from, if it does.
    pub fn side_of(&self, span: &Span) -> Option<Side> {
        self.side
            .filter(|side| span.token(*side).is_some_and(|token| Some(token) == self.segment.origin.as_ref()))
    }

    /// Adds it to `span`, on the side that [`Self::side_of`] gave.
    pub fn grow(&self, span: &mut Span, side: Side) -> Result<(), Error> {
        span.make_way(&self.segment, self.revoked_at);
        span.grow(side, self.segment.clone(), self.ends[side], self.is_sure)
    }
}

/// The state of a walk.
#[derive(Clone)]
pub struct Walk {
    /// The first is the one in use. The next is tried if that has no rows.
    origins: VecDeque<Origin>,
    span: Option<Span>,
    is_from_start: bool,
}

impl Walk {
    /// A walk that tries these origins, and then the head.
    pub fn new(origins: impl IntoIterator<Item = Origin>) -> Self {
        Self {
            origins: origins.into_iter().chain([(None, None)]).collect(),
            span: None,
            is_from_start: false,
        }
    }

    /// A refresh of rows that start the list.
    pub fn from_start() -> Self {
        Self { is_from_start: true, ..Self::new([]) }
    }

    /// The lease of its earliest reply.
    pub fn lease(&self) -> Tick {
        self.span
            .iter()
            .flat_map(|span| &span.segments)
            .map(|segment| segment.stamp.lease)
            .min()
            .unwrap_or(Tick::MAX)
    }

    pub(super) fn is_from_start(&self) -> bool {
        self.is_from_start
    }

    pub(super) fn into_span(self) -> Option<Span> {
        self.span
    }

    /// The token of its next request, unless it is done: it covers the `wanted` IDs, or cannot find them.
    pub fn next(&self, wanted: &[Id], size: usize) -> Option<Option<Token>> {
        let (origin, towards) = self.origins.front()?;
        let Some(span) = &self.span else { return Some(origin.clone()) };
        let ids: Set<&Id> = wanted.iter().collect();
        let hits = span.positions(|id| ids.contains(id));
        let count = span.count();
        let has = |id: Option<&Id>| id.is_some_and(|id| span.position(id).is_some());
        let lacks = match (hits.first(), hits.last()) {
            _ if count == 0 => [false, true],
            // A wanted row at an edge may be gone. A page of other rows beyond shows that.
            (Some(top), Some(bottom)) => {
                [!has(wanted.first()) && *top < size, !has(wanted.last()) && count - bottom <= size]
            }
            _ if wanted.is_empty() => {
                Side::BOTH.map(|side| *towards == Some(side) && span.segments.len() == 1)
            }
            _ => Side::BOTH.map(|side| towards.unwrap_or(Side::After) == side && count < SEARCH_PAGES * size),
        };
        Side::BOTH
            .into_iter()
            .filter(|side| lacks[*side])
            .find_map(|side| span.token(side))
            .cloned()
            .map(Some)
    }

    /// Takes a reply, if it is one that the walk waits for.
    pub fn take(&mut self, step: &Step) -> Result<(), Error> {
        if let Some(span) = &mut self.span {
            return step.side_of(span).map_or(Ok(()), |side| step.grow(span, side));
        }
        if self.origins.front().is_some_and(|(origin, _)| *origin == step.segment.origin) {
            if step.segment.entries.is_empty() && step.segment.origin.is_some() {
                self.origins.pop_front();
            } else {
                self.span = Some(Span::new(vec![step.segment.clone()], step.ends));
            }
        }
        Ok(())
    }
}
