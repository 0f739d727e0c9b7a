//! Spans: unbroken parts of a list that may lie anywhere in it, for feeds that go both ways.

use std::ops::Range;

use super::Push;
use super::run::check_for_loop;
use crate::base::{Entry, Error, Id, Map, Set, Side, Stamp, Tick, Token};

/// The part of a span that one reply brought.
#[derive(Clone, Default)]
pub struct Segment {
    /// Its entries.
    pub entries: Vec<Entry>,
    /// The token of its request, or none for the head.
    pub origin: Option<Token>,
    /// Where to go on from each of its edges. An edge at which it has been cut has none.
    pub tokens: [Option<Token>; 2],
    /// The reply's stamp.
    pub stamp: Stamp,
}

/// Entries that follow each other with no gap, and with no ID twice.
#[derive(Clone, Default)]
pub struct Span {
    /// In the list's order. There is at least one.
    pub segments: Vec<Segment>,
    /// For each side, whether the list ends there.
    pub ends: [bool; 2],
    /// How many replies in a row brought nothing new.
    barren: u32,
}

impl Span {
    /// A span of these segments.
    pub fn new(segments: Vec<Segment>, ends: [bool; 2]) -> Self {
        Self { segments, ends, barren: 0 }
    }

    /// The entries.
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.segments.iter().flat_map(|segment| &segment.entries)
    }

    /// How many entries it has.
    pub fn count(&self) -> usize {
        self.segments.iter().map(|segment| segment.entries.len()).sum()
    }

    /// The index of an ID.
    pub fn position(&self, id: &str) -> Option<usize> {
        self.entries().position(|entry| &*entry.id == id)
    }

    /// The indexes of the entries that pass.
    pub(super) fn positions(&self, passes: impl Fn(&Id) -> bool) -> Vec<usize> {
        (0..).zip(self.entries()).filter(|(_, entry)| passes(&entry.id)).map(|(index, _)| index).collect()
    }

    /// Each segment, with the indexes of its entries.
    pub fn placed_segments(&self) -> impl Iterator<Item = (Range<usize>, &Segment)> {
        self.segments.iter().scan(0, |end, segment| {
            let start = std::mem::replace(end, *end + segment.entries.len());
            Some((start..*end, segment))
        })
    }

    fn edge(&self, side: Side) -> usize {
        if side == Side::Before { 0 } else { self.segments.len() - 1 }
    }

    /// Where to go on, unless the list ends on this side.
    pub fn token(&self, side: Side) -> Option<&Token> {
        self.segments[self.edge(side)].tokens[side].as_ref().filter(|_| !self.ends[side])
    }

    /// Takes the rows of `reply` out of the segments that were invalidated before it began. Kept
    /// there, a row that has moved would leave a gap in a page that passes for fresh.
    pub(super) fn make_way(&mut self, reply: &Segment, revoked_at: Tick) {
        let is_revoked = |segment: &Segment| segment.stamp.lease < revoked_at;
        if is_revoked(reply) {
            return;
        }
        let ids: Set<&Id> = reply.entries.iter().map(|entry| &entry.id).collect();
        for segment in self.segments.iter_mut().filter(|segment| is_revoked(segment)) {
            segment.entries.retain(|entry| !ids.contains(&entry.id));
        }
    }

    /// That an empty segment's neighbours meet is only as fresh as it was.
    fn drop_empty_segments(&mut self) {
        while let Some(index) = self.segments.iter().position(|segment| segment.entries.is_empty()) {
            let stamp = self.segments.remove(index).stamp;
            for neighbour in self.segments.iter_mut().take(index + 1).skip(index.saturating_sub(1)) {
                neighbour.stamp = neighbour.stamp.oldest(stamp);
            }
        }
    }

    /// Takes the reply to its token on this side. `is_sure` says that the backend has told whether it ends.
    pub fn grow(
        &mut self,
        side: Side,
        mut segment: Segment,
        ended: bool,
        is_sure: bool,
    ) -> Result<(), Error> {
        let (was_empty, edge) = (segment.entries.is_empty(), self.edge(side));
        let mut known: Set<Id> = self.entries().map(|entry| entry.id.clone()).collect();
        segment.entries.retain(|entry| known.insert(entry.id.clone()));
        if !segment.entries.is_empty() {
            self.segments.insert(if side == Side::Before { 0 } else { edge + 1 }, segment);
            self.drop_empty_segments();
            (self.ends[side], self.barren) = (ended, 0);
        } else if ended || !is_sure {
            self.ends[side] = true;
        } else {
            check_for_loop(self.barren, was_empty, segment.tokens[side] == segment.origin)?;
            self.segments[edge].tokens[side] = segment.tokens[side].take();
            self.barren += 1;
        }
        Ok(())
    }

    /// The entries with these indexes, as a span, unless there are none.
    pub fn slice(&self, range: Range<usize>) -> Option<Self> {
        let part = |(own, segment): (Range<usize>, &Segment)| {
            let (start, end) = (own.start.max(range.start), own.end.min(range.end));
            let is_whole = [start == own.start, end == own.end];
            (start < end).then(|| Segment {
                entries: segment.entries[start - own.start..end - own.start].to_vec(),
                tokens: Side::BOTH.map(|side| segment.tokens[side].clone().filter(|_| is_whole[side])),
                origin: segment.origin.clone(),
                stamp: segment.stamp,
            })
        };
        let segments: Vec<Segment> = self.placed_segments().filter_map(part).collect();
        let ends = [
            self.ends[Side::Before] && range.start == 0,
            self.ends[Side::After] && range.end >= self.count(),
        ];
        (!segments.is_empty()).then(|| Self::new(segments, ends))
    }

    /// Its parts between the entries that pass.
    pub(super) fn split(self, goes: impl Fn(&Id) -> bool) -> Vec<Self> {
        let cuts = self.positions(goes);
        if cuts.is_empty() {
            return vec![self];
        }
        let starts = [0].into_iter().chain(cuts.iter().map(|cut| cut + 1));
        starts
            .zip(cuts.iter().copied().chain([usize::MAX]))
            .filter_map(|(start, end)| self.slice(start..end))
            .collect()
    }

    /// Takes out the entries that pass, which are known to have left.
    pub(super) fn remove(&mut self, goes: impl Fn(&Id) -> bool) {
        self.segments.iter_mut().for_each(|segment| segment.entries.retain(|entry| !goes(&entry.id)));
    }

    /// Takes on what `old` has beyond its own edges, where the two meet. Gives the parts of `old`
    /// that it does not cover.
    ///
    /// One shared ID may have moved there alone, so meeting takes two that are neighbours in both.
    pub(super) fn absorb(&mut self, old: Self) -> Vec<Self> {
        let own: Vec<Id> = self.entries().map(|entry| entry.id.clone()).collect();
        let places: Map<&Id, usize> = old.entries().map(|entry| &entry.id).zip(0..).collect();
        let pair_at = |index: usize| {
            places
                .get(&own[index])
                .filter(|&place| places.get(&own[index + 1]) == Some(&(place + 1)))
                .map(|place| (index, *place))
        };
        let mut pairs = (0..own.len().saturating_sub(1)).filter_map(pair_at);
        let outermost = pairs.next().map(|first| (first, pairs.next_back().unwrap_or(first)));
        // Where the two have these pairs the other way round, what is above one is also below the other.
        let parts = match outermost.filter(|((_, top), (_, bottom))| top <= bottom) {
            None => vec![(old.clone(), None)],
            Some(((first, top), (last, bottom))) => {
                let above = old.slice(0..top).map(|part| (part, Side::Before, first == 0));
                let below =
                    old.slice(bottom + 2..usize::MAX).map(|part| (part, Side::After, last + 2 == own.len()));
                let beyond = above.into_iter().chain(below).filter(|(_, side, _)| !self.ends[*side]);
                beyond.map(|(part, side, meets)| (part, meets.then_some(side))).collect()
            }
        };
        let (own, mut rest): (Set<Id>, _) = (own.iter().cloned().collect(), Vec::new());
        for (mut part, joins) in parts {
            part.remove(|id| joins.is_some() && own.contains(id));
            match joins {
                _ if part.count() == 0 => {}
                None => rest.push(part),
                Some(side) => {
                    let at = if side == Side::Before { 0 } else { self.segments.len() };
                    self.ends[side] = part.ends[side];
                    self.segments.splice(at..at, part.segments);
                }
            }
        }
        rest
    }

    /// Puts a pushed entry in, if its place is known to be in this span. Gives whether it is.
    pub(super) fn insert(&mut self, push: &Push) -> bool {
        let (count, found) = (self.count(), self.entries().position(|other| push.precedes(other)));
        let index = found.unwrap_or(count);
        let is_inside = (index > 0 || self.ends[Side::Before]) && (index < count || self.ends[Side::After]);
        let home = self.placed_segments().enumerate().find(|(_, (range, _))| index <= range.end);
        if let Some((segment, start)) =
            home.filter(|_| is_inside).map(|(segment, (range, _))| (segment, range.start))
        {
            self.segments[segment].entries.insert(index - start, push.entry.clone());
        }
        is_inside
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn span(ids: &str) -> Span {
        let entries = ids.chars().map(|id| Entry::new(&id.to_string(), false)).collect();
        Span::new(vec![Segment { entries, ..Segment::default() }], [false; 2])
    }

    #[test]
    fn a_row_that_has_moved_leaves_no_gap_in_a_fresh_page() {
        let leased = |ids, lease| Segment {
            stamp: Stamp { lease, ..Stamp::default() },
            ..span(ids).segments.remove(0)
        };
        for (case, next, revoked_at, segments) in [
            ("new rows", "ef", 3, "ab1 cd5 ef9"),
            ("a cursor that includes its row", "def", 3, "ab1 cd5 ef9"),
            ("a row from a stale page", "eaf", 3, "b1 cd5 eaf9"),
            ("a row from a fresh page", "eaf", 1, "ab1 cd5 ef9"),
            ("a reply that is stale itself", "eaf", 10, "ab1 cd5 ef9"),
            ("all the rows of a stale page", "abe", 3, "cd1 abe9"),
        ] {
            let mut span = Span::new(vec![leased("ab", 1), leased("cd", 5)], [false; 2]);
            span.make_way(&leased(next, 9), revoked_at);
            span.grow(Side::After, leased(next, 9), true, true).unwrap();
            let show = |Segment { entries, stamp, .. }: &Segment| {
                entries.iter().map(|entry| &*entry.id).collect::<String>() + &stamp.lease.to_string()
            };
            assert_eq!(span.segments.iter().map(show).collect::<Vec<_>>().join(" "), segments, "{case}");
        }
    }

    #[test]
    fn a_span_takes_on_only_what_it_meets() {
        let ids = |span: &Span| span.entries().map(|entry| &*entry.id).collect::<String>();
        for (case, new, joined, rest) in [
            ("inside", "cde", "abcdefg", ""),
            ("at one edge", "fgh", "abcdefgh", ""),
            ("one shared ID", "gh", "gh", "abcdefg"),
            ("pairs that have changed places", "efab", "efab", "abcdefg"),
        ] {
            let mut new = span(new);
            let left: String = new.absorb(span("abcdefg")).iter().map(ids).collect();
            assert_eq!((&*ids(&new), &*left), (joined, rest), "{case}");
        }
    }
}
