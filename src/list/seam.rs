//! Finding where a run goes on, in a list that shifts between two requests by offset.
//!
//! Each request starts a few rows early. If those rows are in the reply, it joins the run there.
//! If not, rows were deleted or inserted above, and a bounded search looks for any loaded rows:
//! where the change of the total points, then a page back, then from the head down.
//!
//! Numbered pages cannot overlap. After a rest, the last one is read again, and the next follows at once.

use super::{Run, Stretch};
use crate::base::{Ask, Paging};

/// How many pages from the head are searched before the run goes on from the head.
const SCAN_PAGES: u32 = 5;
/// How many empty pages in a row end a list whose total promises more.
const EMPTY_PAGES: u32 = 5;
/// How many searches may begin without the run having grown. After a reshuffle, each may find the
/// same rows at the head, and lose them again further down.
const FUTILE_SEARCHES: u32 = 3;

/// What to do with a page.
pub(super) enum Join {
    /// Keep `keep` entries of the run, then take the page's from `from` on.
    At { keep: usize, from: usize },
    /// It does not join the run: ask again.
    Elsewhere,
    /// It shows that the run is the whole list.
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
    /// Whether the last reply stopped at the run's last row.
    at_tail: bool,
    /// Whether the next page is to be taken without overlap, which would make no progress.
    blind: bool,
    /// Whether the search gave up, and the run takes any rows that it lacks.
    lost: bool,
    empties: u32,
    /// The greatest length of the run at which a search began, and how many have since it grew.
    searches: (usize, u32),
}

impl Search {
    /// The position to ask from, and whether to overlap.
    pub(super) fn aim(&self, offset: u64) -> (u64, bool) {
        (self.probe.unwrap_or(offset), !self.blind)
    }

    /// A page has just been joined, so the next page needs no overlap.
    pub(super) fn go_on(&mut self) {
        self.blind |= self.probe.is_none() && !self.lost;
    }

    /// That was too long ago.
    pub(super) fn rest(&mut self) {
        self.blind &= self.lost || self.empties > 0;
    }

    /// Judges the reply to the request that [`Search::aim`] chose.
    pub(super) fn judge(&mut self, run: &Run, paging: Paging, ask: &Ask, page: &Stretch) -> Join {
        let entries = run.entries();
        let append = Join::At { keep: entries.len(), from: 0 };
        let was = std::mem::take(self);
        self.searches = was.searches;
        let news = page.entries.iter().any(|entry| !run.has(&entry.id));
        let same_total = page.total == run.total;
        let stops_at_tail =
            !news && page.entries.last().map(|entry| &entry.id) == entries.last().map(|entry| &entry.id);
        let anchor = anchor(run, ask, page);
        if entries.is_empty()
            || (was.blind && same_total && (paging != Paging::Numbered || anchor.is_none()))
            || was.lost
        {
            self.empties = if news { 0 } else { was.empties + 1 };
            self.lost = was.lost && !news;
            self.blind = !news;
            let repeats = was.blind && stops_at_tail && page.unbounded;
            return if repeats || (self.empties >= EMPTY_PAGES && !was.lost) { Join::End } else { append };
        }
        if let Some((keep, from)) = anchor {
            if stops_at_tail && was.at_tail && same_total && page.unbounded {
                return Join::End;
            }
            self.at_tail = stops_at_tail;
            self.blind = !news
                && (page.offset + page.span <= ask.offset + u64::from(ask.overlap)
                    || was.at_tail
                    || page.span > page.entries.len() as u64);
            return Join::At { keep, from };
        }

        if was.misses == 0 {
            let (len, count) = was.searches;
            self.searches = if entries.len() > len { (entries.len(), 1) } else { (len, count + 1) };
        }
        let step = u64::from(ask.limit);
        let scanning = was.scanned > 0 || page.offset == 0;
        self.misses = was.misses + 1;
        self.scanned = if scanning { was.scanned + 1 } else { 0 };
        self.probe = Some(match (run.total, page.total) {
            _ if page.offset == 0 && page.ended => {
                *self = Self::default();
                return append;
            }
            _ if self.searches.1 > FUTILE_SEARCHES => return self.give_up(),
            (Some(old), Some(new)) if old != new && was.misses == 0 && !(scanning && new < old) => {
                self.scanned = 0;
                (run.offset + new).saturating_sub(old)
            }
            _ if scanning && (page.ended || self.scanned >= SCAN_PAGES) => return self.give_up(),
            _ if scanning => page.offset + page.span,
            _ if was.misses < 2 => page.offset.saturating_sub(step / 2),
            _ => 0,
        });
        Join::Elsewhere
    }

    fn give_up(&mut self) -> Join {
        *self = Self { lost: true, probe: Some(0), ..Self::default() };
        Join::Elsewhere
    }
}

/// Where `page` joins `run`: an index into each. One known row is not enough, since it may have
/// moved there alone, so it takes two that are still neighbours, or a page that starts at the head.
fn anchor(run: &Run, ask: &Ask, page: &Stretch) -> Option<(usize, usize)> {
    let entries = run.entries();
    let mut single = None;
    for (from, entry) in page.entries.iter().enumerate().filter(|(_, entry)| run.has(&entry.id)) {
        let keep = entries.iter().rposition(|known| known.id == entry.id)?;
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
