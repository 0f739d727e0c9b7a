//! Where a page joins a span. Rows are joined nowhere else: [`Span::append`] takes a [`Seam`], and only
//! this file can make one.

use std::ops::Range;

use super::{Segment, Span};
use crate::base::{Entry, Side};

/// A place at which a page is known to go on from a span, with no row between.
#[derive(Clone, Copy, PartialEq, Debug)]
pub(super) struct Seam {
    /// How many of the span's rows lie beyond it.
    behind: usize,
    /// How many of the page's rows lie before it.
    from: usize,
}

/// A page and the edge of a span, both read towards the same side.
pub(super) struct Meeting<'a> {
    span: &'a Span,
    side: Side,
    page: Vec<&'a Entry>,
    /// Each of the page's rows that the span has, as the seam that would be just before it.
    known: Vec<Seam>,
}

impl Seam {
    /// The backend has led to the page from `behind` rows within the edge: by its own cursor, by a
    /// value to compare with, or by a position that it has just shown to stand.
    pub(super) fn by_backend(behind: usize) -> Self {
        Self { behind, from: 0 }
    }

    /// The rows of a page that lie beyond it.
    pub(super) fn beyond(self, side: Side, entries: &[Entry]) -> &[Entry] {
        [&entries[..entries.len() - self.from], &entries[self.from..]][side]
    }

    /// Whether the span's row at `index` lies before it.
    pub(super) fn keeps(self, span: &Span, side: Side, index: usize) -> bool {
        [index, span.count() - 1 - index][side] >= self.behind
    }
}

impl<'a> Meeting<'a> {
    pub(super) fn new(span: &'a Span, side: Side, entries: &'a [Entry]) -> Self {
        let (page, mut next) = (outwards(entries, side), None);
        let known = (0..).zip(&page).filter(|(_, entry)| span.has(&entry.id)).filter_map(|(from, entry)| {
            // It is most likely the row after the last.
            let is_there = |depth: &usize| span.inward(side, *depth).is_some_and(|own| own.id == entry.id);
            let depth = next.filter(is_there).or_else(|| (0..span.count()).find(is_there))?;
            next = depth.checked_sub(1);
            Some(Seam { behind: depth + 1, from })
        });
        Self { span, side, known: known.collect(), page }
    }

    /// Whether the span has none of the page's rows.
    pub(super) fn is_apart(&self) -> bool {
        self.known.is_empty()
    }

    /// Whether the page has no known row but among the outermost `count`.
    pub(super) fn is_within(&self, count: usize) -> bool {
        self.known.iter().all(|known| known.behind <= count)
    }

    /// Whether the rows that both have are in the same order.
    pub(super) fn is_in_order(&self) -> bool {
        self.known.is_sorted_by(|a, b| a.behind > b.behind)
    }

    /// One known row is no seam, since it may have moved alone. Two that are still neighbours are.
    pub(super) fn at_neighbours(&self) -> Option<Seam> {
        self.known
            .windows(2)
            .find(|two| two[0].from + 1 == two[1].from && two[0].behind == two[1].behind + 1)
            .map(|two| two[0])
    }

    /// The same, for a page by position. Where the rows beyond the last page are only guessed to follow it, a
    /// seam among them would keep those that this page has passed, so it does not count.
    pub(super) fn by_position(&self) -> Option<Seam> {
        let (span, reached) = (self.span, self.span.reach(Side::After));
        let is_among_guesses = |seam: &Seam| {
            reached < span.count()
                && seam.keeps(span, Side::After, reached)
                && span.guesses().any(|index| index == reached)
        };
        self.at_neighbours().filter(|seam| !is_among_guesses(seam))
    }

    /// A cursor from beyond a guess may lead to rows that the span has before it. Then all the rows from those
    /// up to the guess belong after the cursor, and the next pages bring them. Gives their indexes.
    pub(super) fn misplaced(&self) -> Option<Range<usize>> {
        let (behind, count) = (self.at_neighbours()?.behind, self.span.count());
        let beyond = [0..behind, count - behind..count][self.side].clone();
        let mut guesses = self.span.guesses().filter(|index| beyond.contains(index));
        Some(match self.side {
            Side::Before => guesses.last()?..beyond.end,
            Side::After => beyond.start..guesses.next()?,
        })
    }

    /// The page starts with the row that is `depth` within the edge, as was expected of it: the request
    /// has named that row's neighbour, or its position.
    pub(super) fn as_expected(&self, depth: usize) -> Option<Seam> {
        self.known.first().copied().filter(|first| *first == Seam { behind: depth + 1, from: 0 })
    }

    /// The page starts the list with a known row, so that nothing unknown comes before that.
    pub(super) fn at_head(&self) -> Option<Seam> {
        self.known.first().copied().filter(|first| first.from == 0)
    }

    /// Whether the page has a row from `seam` on that the span lacks.
    pub(super) fn has_news(&self, seam: Seam) -> bool {
        self.page[seam.from..].iter().any(|entry| !self.span.has(&entry.id))
    }

    /// Whether the page goes from `seam` just to the span's edge.
    pub(super) fn stops_at_edge(&self, seam: Seam) -> bool {
        let edge = self.span.inward(self.side, 0);
        !self.has_news(seam) && self.page.last().map(|last| &last.id) == edge.map(|edge| &edge.id)
    }
}

fn outwards(entries: &[Entry], side: Side) -> Vec<&Entry> {
    let mut entries: Vec<&Entry> = entries.iter().collect();
    if side == Side::Before {
        entries.reverse();
    }
    entries
}

impl Span {
    /// The row that has `depth` others between it and the edge.
    pub(super) fn inward(&self, side: Side, depth: usize) -> Option<&Entry> {
        self.entries().get([Some(depth), self.count().checked_sub(depth + 1)][side]?)
    }

    /// From the seam on, the page is the truth. If it stops among known rows and does not end the list,
    /// the rest of those stay. Gives how many do.
    pub(super) fn append(
        &mut self,
        side: Side,
        seam: Seam,
        entries: &[Entry],
        segment: Segment,
        ends: bool,
    ) -> usize {
        let entries = seam.beyond(side, entries);
        let page = outwards(entries, side);
        let is_kept =
            |(index, new): &(usize, &&Entry)| self.inward(side, seam.behind - 1 - index) == Some(**new);
        let unsure = seam.behind - (0..seam.behind).zip(&page).take_while(is_kept).count();
        let depth_of = |last: &&Entry| {
            (0..unsure).find(|depth| self.inward(side, *depth).is_some_and(|own| own.id == last.id))
        };
        if !ends && seam.behind - unsure == page.len() && unsure > 0 {
            return unsure;
        }
        // The last row may have moved up alone, so those that it seems to have passed stay too, as a guess.
        let depth = page.last().filter(|_| !ends).and_then(depth_of);
        let before = || page.iter().rev().skip(1).find_map(depth_of).unwrap_or(unsure);
        let passed = depth.and_then(|depth| Some(before()).filter(|before| *before > depth + 1));
        let left = passed.or(depth).unwrap_or(0);
        let rest = self.slice([0..left, self.count() - left..self.count()][side].clone());
        self.shorten(side, unsure);
        self.add(side, entries, segment);
        let reached = self.count();
        for (entries, segment) in rest.as_ref().map_or_else(Vec::new, |rest| rest.pieces(side)) {
            self.add(side, entries, Segment { chunk: None, ..segment });
        }
        if passed.is_some() {
            self.make_guess([self.count() - reached, reached][side]);
        }
        self.count() - reached
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::list::letters;

    fn entries(ids: &str, side: Side) -> Vec<Entry> {
        outwards(&letters(ids), side).into_iter().cloned().collect()
    }

    #[test]
    fn a_page_joins_only_at_neighbours_and_is_the_truth_from_there() {
        for (case, page, joined) in [
            ("it goes on", "defg", Some(("abcdefg", 0))),
            ("the last row is gone", "cdfg", Some(("abcdfg", 0))),
            ("the last row has moved down", "cdfge", Some(("abcdfge", 0))),
            ("it stops among known rows", "abxc", Some(("abxcde", 2))),
            ("its last row may have moved up", "abe", Some(("abecd", 2))),
            ("it has nothing new", "bc", Some(("abcde", 2))),
            ("one known row", "efg", None),
            ("two that are not neighbours", "cefg", None),
        ] {
            for side in Side::BOTH {
                let (mut span, page) = (Span::default(), entries(page, side));
                span.add(Side::After, &entries("abcde", side), Segment::default());
                let seam = Meeting::new(&span, side, &page).at_neighbours();
                let left = seam.map(|seam| span.append(side, seam, &page, Segment::default(), false));
                let got = left.map(|left| (span.entries().to_vec(), left));
                assert!(got == joined.map(|(ids, left)| (entries(ids, side), left)), "{case}, {side:?}");
            }
        }
    }
}
