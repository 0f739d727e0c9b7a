//! Finding the seam in a list that is paged by position, and shifts between two requests.
//!
//! Each request starts a few rows early. If the reply has no seam, rows were deleted or inserted above.
//! The search then looks where the change of the total points, and further and further back, up to the
//! head. If even that has no seam, it starts a new span.
//!
//! Numbered pages cannot overlap, and a total stays the same where one row has gone above and another has
//! come below. So `doubt.rs` checks each, by reading the page before it once more.

use super::empty::EmptyRun;
use super::seam::{Meeting, Seam};
use super::{Arrival, Segment, Span, Stretch};
use crate::base::{Entry, Paging, Side, Tick};

/// What to do with a page.
#[derive(Clone, Copy)]
pub(super) enum Join {
    At(Seam),
    /// It has no seam: ask again.
    Elsewhere,
    /// It starts the list, and has no seam.
    Apart,
    /// It shows that the span is the whole list.
    End,
}

#[derive(Clone, Default)]
enum Stage {
    /// The next request overlaps the last rows.
    #[default]
    Overlap,
    /// The same, after a reply that stopped at the last row.
    AtEdge,
    /// The next page follows the last with no overlap, which could make no progress.
    Follow(Option<EmptyRun>),
    /// The seam is lost, and this is where to look.
    Probe { at: u64, misses: u32, total: Option<u64> },
    /// The reply had known rows out of their order. The same request shows whether those have moved,
    /// or whether the backend has no fixed order. It interrupts the stage that it holds, which may be another
    /// such: two replies that are out of step may only have a burst of changes between them.
    Reread { at: u64, entries: Vec<Entry>, was: Box<Stage> },
    /// It has none, so the fetch with this cause takes the pages as they come.
    Unstable(Tick),
}

/// The state of the search.
#[derive(Clone, Default)]
pub(super) struct Search {
    stage: Stage,
    /// Whether a page has been taken with no seam, so that rows may be lacking.
    pub(super) has_guessed: bool,
    /// The backend's total, as of the last page that has joined.
    pub(super) total: Option<u64>,
}

/// Whether two replies to one request can be from one order, however it has shifted between them.
fn are_in_step(first: &[Entry], second: &[Entry]) -> bool {
    let mut span = Span::default();
    span.add(Side::After, first, Segment::default());
    let meeting = Meeting::new(&span, Side::After, second);
    let touches = |a: &[Entry], b: &[Entry]| a.last().map(|own| &own.id) == b.first().map(|own| &own.id);
    meeting.is_in_order()
        && (meeting.is_apart()
            || meeting.at_neighbours().is_some()
            || touches(first, second)
            || touches(second, first))
}

impl Search {
    pub(super) const UNSTABLE: &str = "the backend's order changes from one request to the next: does its sort lack a tie-breaker, such as the ID?";

    /// The position to ask from, for the fetch with this cause, and whether to overlap.
    pub(super) fn aim(&self, offset: u64, cause: Tick) -> (u64, bool) {
        match self.stage {
            Stage::Probe { at, .. } | Stage::Reread { at, .. } => (at, true),
            Stage::Follow(_) => (self.ahead().unwrap_or(offset), false),
            Stage::Unstable(own) => (offset, own != cause),
            Stage::Overlap | Stage::AtEdge => (offset, true),
        }
    }

    /// Where it looks for rows beyond a run of empty pages.
    pub(super) fn ahead(&self) -> Option<u64> {
        if let Stage::Follow(Some(run)) = self.stage { run.ahead } else { None }
    }

    /// Whether only its position would join `page` to `span`. Within a run of empty pages there is no row to
    /// check that by, so the total stands in.
    pub(super) fn needs_check(&self, span: &Span, page: &Stretch) -> bool {
        let Stage::Follow(run) = self.stage else { return false };
        let is_within =
            |run: EmptyRun| run.ahead.is_some() || (page.entries.is_empty() && self.total.is_some());
        !run.is_some_and(is_within) && Meeting::new(span, Side::After, &page.entries).by_position().is_none()
    }

    /// Whether the totals agree that the list has not shifted under `page`. It may have grown or shrunk further
    /// down, which its check has shown. But a total that goes and comes back is a shift that was undone.
    fn is_steady(&self, page: &Stretch) -> bool {
        let Some((before, total)) = self.total.zip(page.total) else { return true };
        let after = page.total_at_check.unwrap_or(before);
        (before.min(after)..=before.max(after)).contains(&total)
    }

    /// The last page was joined too long ago for the next to need no overlap.
    pub(super) fn rest(&mut self) {
        if matches!(self.stage, Stage::Follow(None)) {
            self.stage = Stage::Overlap;
        }
    }

    /// The span's position is known anew, in a list with this total.
    pub(super) fn restart(&mut self, total: Option<u64>) {
        (self.stage, self.total) = (Stage::Overlap, total);
    }

    /// Judges the reply to the request that [`Search::aim`] chose.
    /// The last page has left `left` known rows beyond it.
    pub(super) fn find_seam(&mut self, span: &Span, left: usize, arrival: &Arrival) -> Join {
        let join = self.look(span, left.min(span.count()), arrival);
        if matches!(join, Join::At(_)) {
            self.total = arrival.stretch.total;
            let is_numbered = arrival.route.shape.paging == Paging::Numbered;
            if is_numbered && matches!(self.stage, Stage::Overlap | Stage::AtEdge) {
                self.stage = Stage::Follow(None);
            }
        }
        join
    }

    fn look(&mut self, span: &Span, left: usize, arrival: &Arrival) -> Join {
        let (&Arrival { ask, stretch: page, .. }, cause) = (arrival, arrival.route.cause);
        let meeting = Meeting::new(span, Side::After, &page.entries);
        let is_repeat = matches!(&self.stage, Stage::Reread { entries, .. } if *entries == page.entries);
        let (was, is_reread) = match std::mem::take(&mut self.stage) {
            Stage::Reread { entries, was, .. } if are_in_step(&entries, &page.entries) => match *was {
                Stage::Reread { was, .. } => (*was, true),
                was => (was, true),
            },
            Stage::Reread { was, .. } if matches!(*was, Stage::Reread { .. }) => {
                (Stage::Unstable(cause), true)
            }
            was @ Stage::Reread { at, .. } => {
                self.stage = Stage::Reread { at, entries: page.entries.clone(), was: Box::new(was) };
                return Join::Elsewhere;
            }
            was => (was, false),
        };
        if page.is_past_end {
            return Join::End;
        } else if matches!(was, Stage::Unstable(own) if own == cause) {
            (self.stage, self.has_guessed) = (was, true);
            return Join::At(Seam::by_backend(0));
        }
        let is_same_total = page.total.zip(self.total).is_none_or(|(new, old)| new == old);
        let run = if let Stage::Follow(run) = was { run } else { None };
        if let Some(run) = run.filter(|run| run.ahead.is_some()) {
            let ends = is_same_total && page.ended && page.entries.is_empty();
            // If the list has shifted, the pages that were empty may have rows now.
            self.stage =
                if is_same_total && !ends { Stage::Follow(Some(run.after(page))) } else { Stage::Overlap };
            return if ends { Join::End } else { Join::Elsewhere };
        }
        let follows =
            matches!(was, Stage::Follow(_)) && (ask.overlap == 0 || is_repeat) && self.is_steady(page);
        let hides_rows = page.span > page.entries.len() as u64;
        // Hidden rows may leave a page no two known ones. Then one near the edge will do, if the total stands.
        let stands = hides_rows && is_same_total && page.total.is_some();
        let seam = meeting
            .by_position()
            .or(meeting
                .as_expected(left)
                .filter(|_| follows || (ask.overlap == 1 && !matches!(was, Stage::Probe { .. }))))
            .or(meeting
                .at_head()
                .filter(|_| page.offset == 0 || (stands && meeting.is_within(ask.limit as usize))));
        // Known rows that make no seam, in a page that stands still, have moved there.
        if span.count() == 0 || (follows && seam.is_none() && (meeting.is_within(left) || is_repeat)) {
            if page.entries.is_empty() {
                self.stage = Stage::Follow(Some(run.unwrap_or(EmptyRun::new(page)).after(page)));
            } else if follows && hides_rows {
                self.stage = Stage::Follow(None);
            }
            return Join::At(Seam::by_backend(left));
        }
        let has_order = follows || page.entries.len() > 1;
        if !is_reread && has_order && !meeting.is_apart() && (seam.is_none() || !meeting.is_in_order()) {
            let at = ask.offset + u64::from(ask.overlap.max(1));
            let was = if follows || !matches!(was, Stage::Follow(_)) { was } else { Stage::Overlap };
            self.stage = Stage::Reread { at, entries: page.entries.clone(), was: Box::new(was) };
            return Join::Elsewhere;
        }
        let Some(seam) = seam else { return self.probe(span, was, arrival) };
        let (is_again, stops) = (matches!(was, Stage::AtEdge), meeting.stops_at_edge(seam));
        // With more or fewer rows than its overlap, it is not where it was meant to be, and may stop among hidden rows.
        let is_overlap = page.offset + page.entries.len() as u64 == span.offset();
        if stops && is_overlap && page.unbounded && page.is_short {
            return Join::End;
        }
        // Where rows are hidden, or the pages are small, an overlap may take up all of a page.
        let is_stuck = page.offset + page.span <= ask.offset + u64::from(ask.overlap)
            || (is_again && stops)
            || hides_rows;
        if is_stuck && !meeting.has_news(seam) {
            self.stage = Stage::Follow(None);
        } else if stops {
            self.stage = Stage::AtEdge;
        }
        Join::At(seam)
    }

    /// Chooses where to look, after a page with no seam.
    fn probe(&mut self, span: &Span, was: Stage, Arrival { ask, stretch: page, .. }: &Arrival) -> Join {
        let (misses, last_total, least) = match was {
            Stage::Probe { misses, total, .. } => (misses, total, u64::from(ask.limit / 2).max(1)),
            _ => (0, self.total, 1),
        };
        let has_shifted = page.total.zip(last_total).is_some_and(|(new, old)| new.abs_diff(old) >= least);
        let by_total = page.total.zip(self.total).map(|(new, old)| (span.offset() + new).saturating_sub(old));
        let (at, misses) = match by_total.filter(|at| has_shifted && (page.offset > 0 || *at > page.span)) {
            Some(at) => (at, misses),
            None if page.offset == 0 => return Join::Apart,
            None => {
                (span.offset().saturating_sub(u64::from(ask.limit).div_ceil(2) << misses.min(32)), misses + 1)
            }
        };
        self.stage = Stage::Probe { at, misses, total: page.total };
        Join::Elsewhere
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::{Ask, Shape, Stamp};
    use crate::list::{Route, Stretch, letters};

    /// Whether a span of `abcdef` gives up on seams after these replies.
    fn gives_up(replies: &[&str]) -> bool {
        let (mut span, mut search) = (Span::default(), Search::default());
        span.add(Side::After, &letters("abcdef"), Segment::default());
        for reply in replies {
            let arrival = Arrival {
                route: Route { shape: Shape::default(), token_at: &|_, _| None, cause: 1 },
                ask: &Ask { offset: 3, limit: 5, overlap: 3, ..Ask::default() },
                stretch: &Stretch { offset: 3, span: 5, entries: letters(reply), ..Stretch::default() },
                stamp: Stamp::default(),
                revoked_at: 0,
                pushes: &[],
            };
            search.find_seam(&span, 0, &arrival);
        }
        search.has_guessed
    }

    #[test]
    fn two_replies_that_are_out_of_step_may_be_a_burst_and_three_are_not() {
        assert!(!gives_up(&["dghij", "dklmn", "dklmn"]));
        assert!(gives_up(&["dghij", "dklmn", "dopqr"]));
    }
}
