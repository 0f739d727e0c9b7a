//! Finding where a span goes on, in a list that shifts between two requests by offset.
//!
//! Each request starts a few rows early. If those rows are in the reply, it joins the span there.
//! If not, rows were deleted or inserted above, and a bounded search looks for any loaded rows:
//! where the change of the total points, then a page back, then from the head down.
//!
//! Numbered pages cannot overlap. After a rest, the last one is read again, and the next follows at
//! once. With no total to show a shift between those two, `doubt.rs` reads them the other way round.

use super::{Span, Stretch};
use crate::base::{Ask, Entry, Paging};

/// How many pages from the head are searched before the span goes on from the head.
const SCAN_PAGES: u32 = 5;
/// How many empty pages in a row end a list whose total promises more.
const EMPTY_PAGES: u32 = 5;
/// How many searches may begin without the span having grown. After a reshuffle, each may find the
/// same rows at the head, and lose them again further down.
const FUTILE_SEARCHES: u32 = 3;

/// How much disorder in a row shows that the backend has no fixed order. A search that fails counts twice.
const MAX_DISORDER: u32 = 3;

/// What to do with a page.
#[derive(Clone, Copy)]
pub(super) enum Join {
    /// Keep `keep` entries of the span, then take the page's from `from` on.
    At { keep: usize, from: usize },
    /// It does not join the span: ask again.
    Elsewhere,
    /// It shows that the span is the whole list.
    End,
}

/// The state of the search.
#[derive(Clone, Default)]
pub(super) struct Search {
    /// Where to look, while the seam is lost.
    probe: Option<u64>,
    /// How many replies in a row held no loaded rows.
    misses: u32,
    /// How many of those were from the head down.
    scanned: u32,
    /// Whether the last reply stopped at the span's last row.
    at_tail: bool,
    /// Whether the next page is to be taken without overlap, which would make no progress.
    blind: bool,
    /// Whether the search gave up, and the span takes any rows that it lacks.
    lost: bool,
    empties: u32,
    /// The greatest length of the span at which a search began, and how many have since it grew.
    searches: (usize, u32),
    /// How many replies in a row had known rows in another order.
    disorder: u32,
    /// The backend's total, as of the last reply.
    pub(super) total: Option<u64>,
}

impl Search {
    pub(super) const UNSTABLE: &str = "the backend's order changes from one request to the next: does its sort lack a tie-breaker, such as the ID?";

    /// Whether looking for seams is no use, so that pages are taken as they come.
    pub(super) fn is_unstable(&self) -> bool {
        self.disorder >= MAX_DISORDER
    }

    /// Whether the span is about to take rows from the head down, having no seam to go on from.
    pub(super) fn has_given_up(&self) -> bool {
        self.lost
    }

    /// The position to ask from, and whether to overlap.
    pub(super) fn aim(&self, offset: u64) -> (u64, bool) {
        (self.probe.unwrap_or(offset), !self.blind)
    }

    /// The last page was joined too long ago for the next to need no overlap.
    pub(super) fn rest(&mut self) {
        self.blind &= self.lost || self.empties > 0 || self.is_unstable();
    }

    /// Judges the reply to the request that [`Search::aim`] chose.
    pub(super) fn judge(&mut self, span: &Span, paging: Paging, ask: &Ask, page: &Stretch) -> Join {
        let was = std::mem::take(self);
        (self.searches, self.disorder, self.total) = (was.searches, was.disorder, page.total);
        let join = self.look(&was, span, paging, ask, page);
        let goes_on = paging == Paging::Numbered && matches!(join, Join::At { .. }) && !self.lost;
        self.blind |= goes_on || self.is_unstable();
        join
    }

    fn look(&mut self, was: &Self, span: &Span, paging: Paging, ask: &Ask, page: &Stretch) -> Join {
        let entries = span.entries();
        let append = Join::At { keep: entries.len(), from: 0 };
        let news = page.entries.iter().any(|entry| !span.has(&entry.id));
        let same_total = page.total == was.total || was.total.is_none() || page.total.is_none();
        let known = known_places(span, page);
        let anchor = anchor(span, ask, page, &known);
        // What the page has above the seam is not taken, so it is no sign that the list goes on.
        let taken = &page.entries[anchor.map_or(0, |(_, from)| from)..];
        let stops_at_tail = taken.iter().all(|entry| span.has(&entry.id))
            && taken.last().map(|entry| &entry.id) == entries.last().map(|entry| &entry.id);
        if page.is_past_end {
            return Join::End;
        }
        let is_blind = was.blind && (ask.overlap == 0 || paging != Paging::Numbered);
        if entries.is_empty()
            || (is_blind && same_total && (paging != Paging::Numbered || anchor.is_none()))
            || was.lost
            || was.is_unstable()
        {
            self.empties = if news || (was.is_unstable() && !known.is_empty()) { 0 } else { was.empties + 1 };
            self.lost = was.lost && !news;
            self.blind = !news;
            let repeats = was.blind && stops_at_tail && page.unbounded;
            return if repeats || (self.empties >= EMPTY_PAGES && !was.lost) { Join::End } else { append };
        }
        if !known.is_sorted_by_key(|(keep, _)| *keep)
            && known.iter().any(|(keep, _)| keep + 1 == entries.len())
        {
            // It reaches the seam, but one row or more has moved. No known row goes for that.
            self.disorder += 1;
            self.blind = !news;
            return append;
        }
        if let Some((keep, from)) = anchor {
            self.disorder *= u32::from(!news || was.misses > 0);
            if stops_at_tail && page.is_short && page.unbounded {
                return Join::End;
            }
            if stops_at_tail && was.at_tail && same_total && page.unbounded {
                return Join::End;
            }
            self.at_tail = stops_at_tail;
            self.blind = !news
                && (page.offset + page.span <= ask.offset + u64::from(ask.overlap)
                    || was.at_tail
                    || page.span > page.entries.len() as u64);
            let is_sorted = known.iter().skip_while(|place| place.1 < from).is_sorted_by_key(|place| place.0);
            self.disorder += u32::from(!is_sorted);
            return if is_sorted { Join::At { keep, from } } else { append };
        }

        if was.misses == 0 {
            let (len, count) = was.searches;
            self.searches = if entries.len() > len { (entries.len(), 1) } else { (len, count + 1) };
        }
        let step = u64::from(ask.limit);
        let scanning = was.scanned > 0 || page.offset == 0;
        self.misses = was.misses + 1;
        self.scanned = if scanning { was.scanned + 1 } else { 0 };
        self.probe = Some(match (was.total, page.total) {
            _ if page.offset == 0 && page.ended => {
                (self.misses, self.scanned) = (0, 0);
                return append;
            }
            _ if self.searches.1 > FUTILE_SEARCHES => return self.give_up(),
            (Some(old), Some(new)) if old != new && was.misses == 0 && !(scanning && new < old) => {
                self.scanned = 0;
                (span.offset() + new).saturating_sub(old)
            }
            _ if scanning && (page.ended || self.scanned >= SCAN_PAGES) => return self.give_up(),
            _ if scanning => page.offset + page.span,
            _ if was.misses < 2 => page.offset.saturating_sub(step / 2),
            _ => 0,
        });
        Join::Elsewhere
    }

    fn give_up(&mut self) -> Join {
        *self = Self { disorder: self.disorder + 2, total: self.total, ..Self::default() };
        if !self.is_unstable() {
            (self.lost, self.probe) = (true, Some(0));
        }
        Join::Elsewhere
    }
}

/// For each of the page's rows that `span` has: its index there, and in the page.
fn known_places(span: &Span, page: &Stretch) -> Vec<(usize, usize)> {
    let known = (0..).zip(&page.entries).filter(|(_, entry)| span.has(&entry.id));
    let mut next = usize::MAX;
    let place = |(from, entry): (usize, &Entry)| {
        let is_next = span.entries().get(next).is_some_and(|own| own.id == entry.id);
        let keep = if is_next { next } else { span.entries().iter().rposition(|own| own.id == entry.id)? };
        next = keep + 1;
        Some((keep, from))
    };
    known.filter_map(place).collect()
}

/// Where `page` joins `span`: an index into each. One known row is not enough, since it may have
/// moved there alone, so it takes two that are still neighbours, or a page that starts at the head.
fn anchor(span: &Span, ask: &Ask, page: &Stretch, known: &[(usize, usize)]) -> Option<(usize, usize)> {
    let entries = span.entries();
    let mut single = None;
    for &(keep, from) in known {
        let next = page.entries.get(from + 1).zip(entries.get(keep + 1));
        if page.offset == 0 || next.is_some_and(|(a, b)| a.id == b.id) {
            return Some((keep, from));
        }
        let is_tail = keep + 1 == entries.len();
        if is_tail && (entries.len() == 1 || (ask.overlap == 1 && from == 0)) {
            single = Some((keep, from));
        }
    }
    single
}
