//! Replies by position that may not mean what they seem to. Each waits while one more request checks it.

use super::short::{Reason, ShortHead};
use super::{Grid, Pager, Span, Stretch};
use crate::base::{Ask, Entry, Error, Id, Motive, Page, Paging, Shape, Side, Stamp};

/// What is in doubt. A reply is checked for each in turn.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Kind {
    /// The first page was short, and nothing says that the list goes on after it. The second shows that.
    Second,
    /// It does not fit a cap, so that first page may have had rows hidden. The rest of that is read.
    Cap,
    /// The rest may be from a list that had shifted, so the first page is read again.
    CapAgain,
    /// It has the rows of the page before, or rows beyond the total. Some servers answer past the end
    /// with their last page again.
    LastAgain,
    /// The page before has them too. With no total, the list may only have shifted by a page, and back.
    LastOnceMore,
    /// It has the rows of the first page. The list may have shifted by just that much.
    FirstAgain,
    /// It has no rows and a total of 0, which Algolia answers past its limit of hits.
    Emptied,
    /// The first page counts more. The list may only have been filled since.
    EmptiedAgain,
    /// It has no overlap, so a row may have slipped into the page before.
    Seam,
    /// It ends a list that may lack its first page, which the backend calls page 0.
    PageZero,
    /// Page 0 has rows that are not held. They may only be new, where page 0 is another name for page 1.
    PageOne,
    /// Page 1 lacks them. They may only have gone since.
    PageZeroAgain,
}

const KINDS: [Kind; 12] = [
    Kind::Second,
    Kind::Cap,
    Kind::CapAgain,
    Kind::LastAgain,
    Kind::LastOnceMore,
    Kind::FirstAgain,
    Kind::Emptied,
    Kind::EmptiedAgain,
    Kind::Seam,
    Kind::PageZero,
    Kind::PageOne,
    Kind::PageZeroAgain,
];

/// What is held of the list, as far as doubts depend on it.
pub struct Landmarks<'a> {
    /// The span that the reply is to go on from.
    pub span: Option<&'a Span>,
    /// The positions that are known.
    pub grid: &'a Grid,
    /// Whether only the total is to show a shift since the page before. That is so for a base, unless its load has
    /// paused: its pages go out side by side, and to read each again would double its download.
    pub goes_by_total: bool,
}

impl Landmarks<'_> {
    /// The list's first ID.
    fn head(&self) -> Option<&Id> {
        let first = self.span.filter(|span| span.ends[Side::Before]).and_then(|span| span.entries().first());
        first.map(|first| &first.id).or(self.grid.id_at(0))
    }

    /// The ID that the span's last page has ended with.
    fn last(&self) -> Option<&Id> {
        Some(&self.span?.reached().last()?.id)
    }

    /// The ID that the page before `stretch` must end with. The two may share the last row, where the
    /// list has shifted by one, or where hidden rows let a page reach further than it can tell.
    fn before(&self, stretch: &Stretch) -> Option<&Id> {
        self.span?.reached().iter().rev().map(|entry| &entry.id).find(|id| Some(*id) != first_id(stretch))
    }

    fn has(&self, id: &str) -> bool {
        self.span.map_or_else(|| self.grid.has(id), |span| span.has(id))
    }
}

/// A reply that waits for its check.
pub struct Doubt {
    /// The request that checks it.
    pub check: Ask,
    /// The reply's stamp.
    pub stamp: Stamp,
    kind: Kind,
    stretch: Stretch,
    /// The rows of an earlier check: page 0, or the rest of the first page.
    earlier: Vec<Entry>,
}

/// What becomes of a reply.
pub enum Resolution {
    /// This is taken, as the reply to that request.
    Take(Ask, Stretch, Stamp),
    /// It waits.
    Check(Doubt),
    /// It is of no use, and the next request will be a better one.
    Drop,
    /// It has the rows of the first page, as from a backend that ignores where a page is to start.
    Stuck,
}

fn first_id(stretch: &Stretch) -> Option<&Id> {
    stretch.entries.first().map(|entry| &entry.id)
}

impl Kind {
    /// The request that checks `stretch` for this, if it is in doubt.
    fn check(
        self,
        shape: Shape,
        pager: &Pager,
        ask: &Ask,
        stretch: &Stretch,
        known: &Landmarks,
    ) -> Option<Ask> {
        let (first, limit) = (first_id(stretch), u64::from(ask.limit.max(1)));
        let (is_numbered, is_later) = (shape.paging == Paging::Numbered, stretch.offset > 0);
        let total_before =
            stretch.claimed.filter(|total| *total <= stretch.offset && is_numbered && first.is_some());
        let at = |offset| Ask { offset, limit: ask.limit, ..Ask::default() };
        let before = ask.offset.saturating_sub(limit);
        let short_head = pager.short_head.as_ref().filter(|_| is_later);
        match self {
            Self::Second => short_head.filter(|head| head.leaves_open(ask, stretch)).map(ShortHead::second),
            Self::Cap => short_head.filter(|head| !head.fits(ask, stretch)).map(|head| head.rest.clone()),
            Self::LastAgain if is_later && total_before.is_some() => {
                total_before.map(|total| at(total.saturating_sub(1) / limit * limit))
            }
            Self::LastAgain => {
                let ends_alike =
                    ask.overlap == 0 && stretch.entries.last().map(|last| &last.id) == known.last();
                let repeats = before > 0
                    && stretch.unbounded
                    && first.is_some()
                    && (ends_alike
                        || (limit > 1 && known.span.is_none() && first == known.grid.id_at(before)));
                repeats.then(|| at(before))
            }
            Self::FirstAgain => {
                let is_unknown = known.head().is_none() && total_before.is_some();
                (is_later && first.is_some() && (first == known.head() || is_unknown)).then(|| at(0))
            }
            Self::Emptied => (is_later && first.is_none() && stretch.claimed == Some(0)).then(|| at(0)),
            Self::Seam => {
                let is_blind = (is_numbered || first.is_some()) && is_later && ask.overlap == 0;
                let (span, last) = (known.span.filter(|_| is_blind && !known.goes_by_total)?, known.last()?);
                // The check repeats the request that gave the last row, which a smaller one may not reach.
                let gave_last = short_head.filter(|head| before == 0 && head.last() == Some(last));
                let check = gave_last.map_or(at(before), |head| head.ask.clone());
                let needs_check = span.edges[Side::After].search.needs_check(span, stretch);
                needs_check.then_some(Ask { overlap: check.limit, ..check })
            }
            Self::PageZero => {
                let reached = stretch.offset + stretch.entries.len() as u64;
                let lacks_rows = match stretch.claimed {
                    Some(total) => total > reached && (stretch.entries.len() as u64) < limit,
                    None => stretch.ended,
                };
                let is_open = is_numbered && shape.may_count_from_zero && !pager.has_tried_page_zero;
                (is_open && lacks_rows && (!is_later || known.head().is_some()))
                    .then(|| Ask { motive: Motive::PageZero, ..at(0) })
            }
            Self::CapAgain
            | Self::LastOnceMore
            | Self::EmptiedAgain
            | Self::PageOne
            | Self::PageZeroAgain => None,
        }
    }
}

impl Pager {
    /// Judges the reply to `ask`.
    pub fn examine(
        &mut self,
        shape: Shape,
        ask: &Ask,
        page: Page,
        stamp: Stamp,
        known: &Landmarks,
    ) -> Resolution {
        let Some(stretch) = self.place(shape, ask, page) else { return Resolution::Drop };
        self.short_head.take_if(|head| head.is_cut_before(ask, &stretch));
        self.raise(&KINDS, shape, ask, (stretch, stamp), known)
    }

    fn raise(
        &self,
        kinds: &[Kind],
        shape: Shape,
        ask: &Ask,
        (stretch, stamp): (Stretch, Stamp),
        known: &Landmarks,
    ) -> Resolution {
        let mut kinds = kinds.iter().filter(|_| shape.paging.has_positions());
        match kinds.find_map(|kind| Some((*kind, kind.check(shape, self, ask, &stretch, known)?))) {
            Some((kind, check)) => {
                Resolution::Check(Doubt { check, stamp, kind, stretch, earlier: Vec::new() })
            }
            None => Resolution::Take(ask.clone(), stretch, stamp),
        }
    }

    /// Takes the first page in the place of a later one, now that the reason is known for which it was short.
    fn take_head(
        &mut self,
        shape: Shape,
        ask: Ask,
        mut page: Page,
        stamp: Stamp,
        reason: Option<Reason>,
    ) -> Resolution {
        match reason {
            Some(Reason::HiddenRows) => self.forget_cap(),
            Some(Reason::End) => page.more = Some(false),
            _ => {}
        }
        match self.place(shape, &ask, page).filter(|head| reason.is_some() && !head.entries.is_empty()) {
            Some(head) => Resolution::Take(ask, head, stamp),
            None => Resolution::Drop,
        }
    }

    /// Judges the reply to `ask` anew, now that `page` has answered its check at `checked`.
    pub fn resolve(
        &mut self,
        shape: Shape,
        ask: &Ask,
        Doubt { check, stamp, kind, mut stretch, earlier }: Doubt,
        (page, checked): (Page, Stamp),
        known: &Landmarks,
    ) -> Result<Resolution, Error> {
        let is_same = page.entries.first().map(|entry| &entry.id) == first_id(&stretch);
        let (sent, offset) = (stretch.entries.len() as u64, stretch.offset);
        let is_past_total = stretch.claimed.is_some_and(|total| total <= offset);
        let has_same_total = page.total.is_some() && page.total == stretch.claimed;
        let is_page_zero = || page.entries.iter().any(|entry| earlier.iter().any(|own| own.id == entry.id));
        let is_held =
            |entry: &Entry| known.has(&entry.id) || stretch.entries.iter().any(|own| own.id == entry.id);
        let check_next = |kind, check, stretch, earlier| {
            Ok(Resolution::Check(Doubt { check, stamp, kind, stretch, earlier }))
        };
        match (kind, &mut self.short_head) {
            // Once another request's check has settled it, this reply may have been placed wrongly.
            (Kind::Second | Kind::Cap | Kind::CapAgain, None) => return Ok(Resolution::Drop),
            (Kind::Second, Some(head)) => {
                if head.take_second(&page.entries) {
                    return check_next(Kind::Cap, head.rest.clone(), stretch, earlier);
                }
            }
            // A refusal shows no rows to be hidden.
            (Kind::Cap, head) if page.is_refusal => *head = None,
            (Kind::Cap, Some(head)) => {
                return check_next(Kind::CapAgain, head.ask.clone(), stretch, page.entries);
            }
            (Kind::CapAgain, Some(head)) => {
                let reason = head.reason(&earlier, &page.entries);
                if reason != Some(Reason::Cap) {
                    return Ok(self.take_head(shape, check, page, checked, reason));
                }
                self.short_head = None;
                // It runs on into the next page, and a hidden row would put it across that edge.
                if ask.motive == Motive::Large && known.span.is_none() {
                    return Ok(Resolution::Drop);
                }
            }
            _ => {}
        }
        match kind {
            // The rows before the first may be hidden.
            Kind::FirstAgain if self.hides && page.entries.len() as u64 + offset <= ask.limit.into() => {}
            Kind::FirstAgain
                if is_same
                    && !is_past_total
                    && (!stretch.unbounded || (sent > offset && sent >= ask.limit.into())) =>
            {
                return Ok(Resolution::Stuck);
            }
            Kind::LastAgain if is_same && stretch.unbounded => {
                let check = Ask { offset: ask.offset + u64::from(ask.limit), ..check };
                return check_next(Kind::LastOnceMore, check, stretch, earlier);
            }
            Kind::LastOnceMore if !is_same => return Ok(Resolution::Drop),
            Kind::LastAgain | Kind::LastOnceMore | Kind::FirstAgain if is_same => {
                self.forget_refuted();
                let total = stretch.claimed;
                let stretch = Stretch {
                    offset,
                    ended: true,
                    unbounded: total.is_none(),
                    total,
                    is_past_end: true,
                    ..Stretch::default()
                };
                return Ok(Resolution::Take(ask.clone(), stretch, stamp));
            }
            Kind::Emptied if page.total > Some(offset) => {
                return check_next(Kind::EmptiedAgain, ask.clone(), stretch, earlier);
            }
            Kind::EmptiedAgain if page.total != Some(0) => return Ok(Resolution::Drop),
            Kind::EmptiedAgain => {
                let parts = [
                    "the backend gives no rows from row ",
                    &(offset + 1).to_string(),
                    " on, though it counts more: it limits how deep it pages",
                ];
                return Err(Error::limit(&parts));
            }
            Kind::Emptied => stretch.total = page.total,
            // A page whose rows are all hidden has none to compare.
            Kind::Seam if page.entries.is_empty() && page.more.unwrap_or(has_same_total) => {}
            Kind::Seam if page.entries.last().map(|last| &last.id) == known.before(&stretch) => {
                stretch.total_at_check = page.total;
            }
            Kind::Seam => {
                let stretch = self.place(shape, &check, page);
                return Ok(
                    stretch.map_or(Resolution::Drop, |stretch| Resolution::Take(check, stretch, checked))
                );
            }
            Kind::PageZero if !page.entries.is_empty() && !page.entries.iter().any(is_held) => {
                let check = Ask { motive: Motive::Plain, ..check };
                return check_next(Kind::PageOne, check, stretch, page.entries);
            }
            // If page 1 has changed too, the list is only moving fast.
            Kind::PageOne
                if !is_page_zero() && (page.entries.is_empty() || page.entries.iter().any(is_held)) =>
            {
                let check = Ask { motive: Motive::PageZero, ..check };
                return check_next(Kind::PageZeroAgain, check, stretch, earlier);
            }
            Kind::PageZeroAgain if is_page_zero() => {
                return Err(Error::config(&[
                    "the backend counts its pages from 0, so the list lacks its first page: set `firstPage: 0`",
                ]));
            }
            Kind::PageZero | Kind::PageOne | Kind::PageZeroAgain => self.has_tried_page_zero = true,
            _ => {}
        }
        Ok(self.raise(&KINDS[kind as usize + 1..], shape, ask, (stretch, stamp), known))
    }
}
