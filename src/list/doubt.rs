//! Replies by position that may not mean what they seem to. Each waits while one more request checks it.

use super::seam::Meeting;
use super::{Grid, Pager, Span, Stretch};
use crate::base::{Ask, Entry, Error, Id, Motive, Page, Paging, Shape, Side, Stamp};

/// What is in doubt. A reply is checked for each in turn.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Kind {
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
    /// It has no overlap and no total, so a row may have slipped into the page before.
    Seam,
    /// It ends a list that may lack its first page, which the backend calls page 0.
    PageZero,
    /// Page 0 has rows that are not held. They may only be new, where page 0 is another name for page 1.
    PageOne,
    /// Page 1 lacks them. They may only have gone since.
    PageZeroAgain,
}

const KINDS: [Kind; 9] = [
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
    /// Whether an earlier reply had a total.
    pub has_total: bool,
}

impl Landmarks<'_> {
    /// The list's first ID.
    fn head(&self) -> Option<&Id> {
        let first = self.span.filter(|span| span.ends[Side::Before]).and_then(|span| span.entries().first());
        first.map(|first| &first.id).or(self.grid.id_at(0))
    }

    /// The ID that the span's last page has ended with.
    fn last(&self) -> Option<&Id> {
        Some(&self.span?.last_reached()?.id)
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
    /// The rows of page 0, once it has been asked for.
    page_zero: Vec<Entry>,
}

/// What becomes of a reply.
pub enum Resolution {
    /// This is taken, as the reply to that request.
    Take(Ask, Stretch, Stamp),
    /// It waits.
    Check(Box<Doubt>),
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
        match self {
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
                let is_blind = (is_numbered || first.is_some())
                    && is_later
                    && ask.overlap == 0
                    && known.last().is_some();
                let is_unchecked = stretch.claimed.is_none() && !known.has_total;
                let is_apart =
                    |span| Meeting::new(span, Side::After, &stretch.entries).by_position().is_none();
                (is_blind && is_unchecked && known.span.is_some_and(is_apart))
                    .then(|| Ask { overlap: ask.limit, ..at(before) })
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
            Self::LastOnceMore | Self::EmptiedAgain | Self::PageOne | Self::PageZeroAgain => None,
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
        self.place(shape, ask, page)
            .map_or(Resolution::Drop, |stretch| self.raise(&KINDS, shape, ask, (stretch, stamp), known))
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
                Resolution::Check(Box::new(Doubt { check, stamp, kind, stretch, page_zero: Vec::new() }))
            }
            None => Resolution::Take(ask.clone(), stretch, stamp),
        }
    }

    /// Judges the reply to `ask` anew, now that `page` has answered its check at `checked`.
    pub fn resolve(
        &mut self,
        shape: Shape,
        ask: &Ask,
        Doubt { check, stamp, kind, mut stretch, page_zero }: Doubt,
        (page, checked): (Page, Stamp),
        known: &Landmarks,
    ) -> Result<Resolution, Error> {
        let is_same = page.entries.first().map(|entry| &entry.id) == first_id(&stretch);
        let (sent, offset) = (stretch.entries.len() as u64, stretch.offset);
        let is_past_total = stretch.claimed.is_some_and(|total| total <= offset);
        let is_page_zero = page.entries.iter().any(|entry| page_zero.iter().any(|own| own.id == entry.id));
        let is_held =
            |entry: &Entry| known.has(&entry.id) || stretch.entries.iter().any(|own| own.id == entry.id);
        match kind {
            Kind::FirstAgain
                if is_same
                    && !is_past_total
                    && (!stretch.unbounded || (sent > offset && sent >= ask.limit.into())) =>
            {
                return Ok(Resolution::Stuck);
            }
            Kind::LastAgain if is_same && stretch.unbounded => {
                let check = Ask { offset: ask.offset + u64::from(ask.limit), ..check };
                let kind = Kind::LastOnceMore;
                return Ok(Resolution::Check(Box::new(Doubt { check, stamp, kind, stretch, page_zero })));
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
                let (check, kind) = (ask.clone(), Kind::EmptiedAgain);
                return Ok(Resolution::Check(Box::new(Doubt { check, stamp, kind, stretch, page_zero })));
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
            Kind::Seam
                if page
                    .entries
                    .last()
                    .map_or(page.more != Some(true), |last| Some(&last.id) != known.last()) =>
            {
                let stretch = self.place(shape, &check, page);
                return Ok(
                    stretch.map_or(Resolution::Drop, |stretch| Resolution::Take(check, stretch, checked))
                );
            }
            Kind::PageZero if !page.entries.is_empty() && !page.entries.iter().any(is_held) => {
                let (check, kind) = (Ask { motive: Motive::Plain, ..check }, Kind::PageOne);
                let doubt = Doubt { check, stamp, kind, stretch, page_zero: page.entries };
                return Ok(Resolution::Check(Box::new(doubt)));
            }
            // If page 1 has changed too, the list is only moving fast.
            Kind::PageOne
                if !is_page_zero && (page.entries.is_empty() || page.entries.iter().any(is_held)) =>
            {
                let (check, kind) = (Ask { motive: Motive::PageZero, ..check }, Kind::PageZeroAgain);
                return Ok(Resolution::Check(Box::new(Doubt { check, stamp, kind, stretch, page_zero })));
            }
            Kind::PageZeroAgain if is_page_zero => {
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
