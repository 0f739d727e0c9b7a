//! Reading from spans: judging some of their rows, and asking for what a view lacks next. Pages of
//! a list that can only be walked read the span at the head, as does a read of all of a list.

use std::ops::Range;

use super::asks::{Pending, add_once};
use super::reading::{Need, Reading};
use super::{Order, Part, Placed, Rows};
use crate::base::{Ask, Entry, Error, Paging, Side, Stamp};
use crate::engine::handles::Priority;
use crate::engine::options::ViewKind;
use crate::json::Json;
use crate::list::{Location, Next, Route, Span, Walk};
use crate::source::Source;

/// The page size in which all of a numbered list is read: those have no overlap to leave room for.
const NUMBERED_READ_SIZE: u32 = 100;

/// How many pages of a base are asked for beside the next, where the list can be jumped into.
const EARLY_PAGES: usize = 4;

/// The most rows that the base of a list with `within` may have.
const MAX_BASE: u64 = 100_000;

/// What some segments call for.
#[derive(Clone, Copy)]
pub(super) struct Survey {
    pub(super) need: Need,
    /// The stamp of all of them together.
    pub(super) stamp: Option<Stamp>,
    /// The index of the first entry that is past `maxAge`.
    pub(super) hidden_from: Option<usize>,
}

impl Survey {
    /// Of rows that are not held.
    pub(super) const NOTHING_HELD: Self = Self { need: Need::Fetch, stamp: None, hidden_from: None };
    pub(super) const FRESH: Self = Self { need: Need::Nothing, ..Self::NOTHING_HELD };
}

/// What a view lacks, beside fresh rows.
pub(super) struct Lack {
    /// The span that it wants more of, and on which side.
    pub(super) more: Option<(usize, Side)>,
    /// Whether that goes before a refresh.
    pub(super) is_urgent: bool,
}

impl<J: Json> Reading<'_, J> {
    /// Reads a page, a window or all of a list.
    pub(super) fn read_walked(
        &mut self,
        order: &mut Order<J>,
        end: u64,
        placed: &mut Placed,
    ) -> Result<(), Error> {
        let (want, start) = (self.want, self.want.first());
        let spans = &order.spans;
        if want.kind == ViewKind::Base
            && spans.total.max(spans.head().map(|head| head.count() as u64)) > Some(MAX_BASE)
            && order.latest.is_some()
        {
            self.watch(order, Part::Spans, (0, 0));
            return Err(Error::limit(&["the base of a list with `within` has more than 100,000 rows"]));
        }
        let may_show = self.read_head(order, start..end)?;
        let state = &mut self.out.state;
        let growing = order.spans.walk(want.view.into()).map(Walk::span).or(order.spans.head());
        state.loaded =
            growing.filter(|_| want.kind == ViewKind::AllIds).map_or(0, |span| span.count() as u32);
        let Some(head) = order.spans.head().filter(|_| may_show) else {
            placed.clear();
            return Ok(());
        };
        let (len, ended) = (head.count() as u64, head.ends[Side::After]);
        state.is_complete = ended || len >= end;
        state.total = order.length(head, self.floor, want.check.at);
        state.has_next = len > end || !ended;
        let count = if want.kind == ViewKind::AllIds && state.waits > 0 { 0 } else { (end - start).min(len) };
        placed.set_span(head, start.min(len) as usize, count as usize, start);
        Ok(())
    }

    /// Brings the list up to date from its head to the end of `range`. Gives whether it may be shown.
    pub(super) fn read_head(&mut self, order: &mut Order<J>, range: Range<u64>) -> Result<bool, Error> {
        self.watch(order, Part::Spans, (range.start, range.end));
        let (want, end) = (self.want, range.end.min(u32::MAX.into()) as usize);
        let is_loaded = want.is_peek() || order.load_spans(self.cx);
        if !want.is_peek() {
            self.land(order);
            order.spans.depth = order.spans.depth.max(end);
        }
        let spans = &order.spans;
        let (number, len) = (spans.head_number(), spans.head().map_or(0, Span::count));
        let is_short = spans.head().is_some_and(|head| {
            (len < end && !head.ends[Side::After]) || (len == end && head.seems_to_end(Side::After))
        });
        // An invalidation does not turn back a view that is on its way to its rows.
        let horizon = self.horizon;
        self.horizon = if is_short { horizon.min(want.check.tick) } else { horizon };
        let survey = number.map_or(Survey::NOTHING_HELD, |number| {
            self.survey_span(order, &(number, 0..end), range.start as usize)
        });
        self.horizon = horizon;
        if !is_loaded {
            self.out.state.is_stale |= survey.need.is_stale();
            self.ask_for_head_early(order)?;
            self.out.state.wait_for_disk();
            return Ok(survey.hidden_from.is_none());
        }
        let need = if is_short && survey.need == Need::Replace { Need::Fetch } else { survey.need };
        self.out.state.is_stale |= survey.need.is_stale();
        let is_renewable = |stamp: &Stamp| {
            want.renews
                && !is_short
                && need.is_stale()
                && (want.refetch_before == 0 || stamp.answered() >= want.refetch_before)
        };
        if let Some(stamp) = survey.stamp.filter(is_renewable).filter(|_| !order.spans.is_walking()) {
            if self.may_fetch(order, need, stamp.fetched_at()) {
                self.out.state.wants_renewal = true;
                self.out.state.wait_for_network(stamp.answered());
            }
            return Ok(true);
        }
        let lack = Lack { more: number.filter(|_| is_short).zip(Some(Side::After)), is_urgent: false };
        self.supply(order, Survey { need, ..survey }, &lack, &|reading, order| {
            let goal = survey.hidden_from.unwrap_or(len).min(end);
            match number.and_then(|number| reading.fresh_start(order, &(number, 0..end))) {
                Some((start, fresh)) => {
                    Walk::to_count(goal.saturating_sub(start).max(fresh.count() + 1)).after(start, fresh)
                }
                None => Walk::to_count(goal),
            }
        })?;
        Ok(survey.hidden_from.is_none())
    }

    /// Asks for the list's head while the disk is read, if it would be asked for whatever the disk has.
    pub(super) fn ask_for_head_early(&mut self, order: &mut Order<J>) -> Result<(), Error> {
        if order.spans.all().is_empty() && self.may_ask_early(order) {
            let (edge, token, offset, overlap, is_beyond) = Default::default();
            let next = Next { edge, side: Side::After, token, offset, overlap, is_beyond };
            self.out.state.is_fetching = true;
            self.ask_for_next(order, &next, 0, true)?.edges.clear();
        }
        Ok(())
    }

    /// Puts the view's walk among the spans if it is done, and gives its entries.
    pub(super) fn land(&mut self, order: &mut Order<J>) -> Option<Vec<Entry>> {
        let loaded = order.spans.land(self.want.view.into())?;
        order.save_spans(self.cx);
        order.touch(self.cx);
        Some(loaded)
    }

    /// Judges the segments at `location`. Paging forward goes on from the last cursor, so the age
    /// of those before `start` counts only if they are from an earlier visit.
    pub(super) fn survey_span(
        &mut self,
        order: &Order<J>,
        location @ (number, range): &Location,
        start: usize,
    ) -> Survey {
        let (span, now) = (&order.spans.all()[*number], self.cx.io.now());
        // They may be thousands, so three stamps stand for them: for those whose age does not count,
        // for those from the future, and for the rest.
        let mut stamps: [Option<Stamp>; 3] = [None; 3];
        for (own, stamp) in span.stamps_at(range.clone()) {
            let is_passed =
                own.end <= start && stamp.arrived > 0 && !(span.ends[Side::After] && own.end == span.count());
            let oldest = &mut stamps[if is_passed { 0 } else { 1 + usize::from(stamp.at <= now) }];
            *oldest = Some(oldest.map_or(stamp, |oldest| oldest.oldest(stamp)));
        }
        let mut survey = Survey::FRESH;
        for (index, stamp) in stamps.into_iter().enumerate() {
            let Some(stamp) = stamp else { continue };
            let need = self.need(order, stamp);
            if need > Need::Refresh || (need == Need::Refresh && index > 0) {
                survey.need = survey.need.max(need);
                survey.stamp = Some(survey.stamp.map_or(stamp, |other| other.oldest(stamp)));
            }
            if self.is_hidden(order, stamp) {
                survey.hidden_from = self.first_hidden(order, location);
            }
        }
        if survey.hidden_from.is_some() {
            Survey { need: Need::Fetch, stamp: None, ..survey }
        } else {
            survey
        }
    }

    /// The index of the first entry at a location that is past `maxAge`.
    pub(super) fn first_hidden(&self, order: &Order<J>, (number, range): &Location) -> Option<usize> {
        let mut stamps = order.spans.all()[*number].stamps_at(range.clone());
        let (own, _) = stamps.find(|(_, stamp)| self.is_hidden(order, *stamp))?;
        Some(own.start.max(range.start))
    }

    /// The last few of the fresh rows that `location` starts with, and their index. A refresh goes on from those.
    pub(super) fn fresh_start(
        &mut self,
        order: &Order<J>,
        (number, range): &Location,
    ) -> Option<(usize, Span)> {
        let span = &order.spans.all()[*number];
        let mut last = None;
        for ((own, segment), (_, stamp)) in span.segments_at(range.clone()).zip(span.stamps_at(range.clone()))
        {
            if self.is_hidden(order, stamp) || self.need(order, stamp) > Need::Nothing {
                break;
            } else if order.sources.have_positions() || segment.tokens[Side::After].is_some() {
                last = Some(own);
            }
        }
        let own = last?;
        // It takes two rows to join them to the rest, and a page to find the seam by position.
        let start =
            own.start.min(own.end.saturating_sub(self.size.max(2) as usize)).max(range.start.min(own.start));
        Some((start, span.slice(start..own.end).filter(|fresh| fresh.count() > 1 || start == 0)?))
    }

    /// Asks for the view's rows once more, or for more rows. `begin` makes the walk for the former.
    pub(super) fn supply(
        &mut self,
        order: &mut Order<J>,
        Survey { need, stamp, .. }: Survey,
        lack: &Lack,
        begin: &dyn Fn(&mut Self, &Order<J>) -> Walk,
    ) -> Result<(), Error> {
        let (want, view) = (self.want, u32::from(self.want.view));
        let refreshes = self.may_fetch(order, need, stamp.and_then(Stamp::fetched_at));
        let is_walking = need > Need::Nothing && order.spans.walk(view).is_some();
        let goes_on =
            refreshes || ((is_walking || lack.more.is_some()) && self.may_fetch(order, Need::Fetch, None));
        if !goes_on {
            if !want.is_peek() && want.priority() == Priority::Visible {
                order.rest();
            }
            return Ok(());
        }
        let more = lack.more.filter(|_| lack.is_urgent || !(refreshes || is_walking));
        // A read of all the IDs has its answer only once nothing is left to ask.
        let answered = stamp.filter(|_| lack.more.is_none() && want.kind != ViewKind::AllIds);
        self.out.state.wait_for_network(answered.map_or(0, |stamp| stamp.answered()));
        if want.is_moving && want.kind == ViewKind::Count {
            return Ok(());
        }
        self.supplied.insert(order.handle);
        if more.is_some() {
            order.rest_spans(Some(view));
        }
        if more.is_none() && !is_walking {
            let walk = begin(self, order);
            order.spans.begin_walk(view, walk);
            order.asks.drop_early(u64::MAX);
        }
        let (source, shape) = order.source(self.cx, Rows::Ids)?;
        let route =
            Route { shape, token_at: &|row, side| source.token_at(row, side), cause: self.cause(order) };
        let spans = &mut order.spans;
        let next = match more {
            Some((number, side)) => spans.next_of_span(number, side, route).map(|next| (next, 0)),
            None => spans.next_of_walk(view, route),
        };
        let is_unknown = more.is_some() || spans.all().is_empty() || (need == Need::Fetch && stamp.is_none());
        match next {
            Some((next, lacking)) => {
                let has_paused = order.latest.is_none_or(|latest| latest.lease < route.cause);
                let goes_by_total = order.spans.total.is_some() && !has_paused;
                let pending = self.ask_for_next(order, &next, lacking, is_unknown)?;
                if want.kind == ViewKind::Base {
                    pending.goes_by_total = goes_by_total;
                    let (ask, rows) = (pending.ask.clone(), pending.rows);
                    self.ask_beyond(order, &ask, rows)?;
                }
            }
            None => order.touch(self.cx),
        }
        Ok(())
    }

    /// For a base, asks for the pages that are to follow `ask` if the list stands still.
    fn ask_beyond(&mut self, order: &mut Order<J>, ask: &Ask, rows: Rows) -> Result<(), Error> {
        let (_, shape) = order.source(self.cx, rows)?;
        let Some(step) = order.pager.stride(shape, ask) else { return Ok(()) };
        order.asks.drop_early(ask.offset);
        let offsets = (ask.offset + step..order.spans.total.unwrap_or(0)).step_by(step as usize);
        for offset in offsets.take(EARLY_PAGES) {
            let ask = Ask { offset, ..ask.clone() };
            if !order.asks.has_early(&ask) {
                self.ask(order, Part::Spans, ask, rows);
            }
        }
        Ok(())
    }

    /// `is_unknown` says that no order is held for the rows.
    fn ask_for_next<'b>(
        &mut self,
        order: &'b mut Order<J>,
        next: &Next,
        lacking: usize,
        is_unknown: bool,
    ) -> Result<&'b mut Pending, Error> {
        let want = self.want;
        // The pages on the way to a later one are not going to show.
        let is_wanted = want.kind == ViewKind::Feed
            || self.is_composite
            || next.offset + u64::from(self.size) > want.start;
        // A cursor is good only for the source that gave it.
        let rows = match next.token.as_deref().filter(|token| !Source::<J>::is_bare_token(token)) {
            Some(token) if Source::<J>::is_whole_token(token) => Rows::Whole,
            Some(_) => Rows::Ids,
            None => self.choose_rows(order, is_unknown && is_wanted),
        };
        let (_, shape) = order.source(self.cx, rows)?;
        let reads_all = matches!(want.kind, ViewKind::AllIds | ViewKind::Base)
            && want.count == 0
            && shape.paging == Paging::Numbered;
        let size = if reads_all { NUMBERED_READ_SIZE } else { self.size };
        let lacking = if want.kind == ViewKind::Feed && !self.is_composite { lacking } else { 0 };
        let ask = order.pager.ask_for(shape, next, size, lacking);

        // Any reply from the same place will do, whatever its size.
        let is_from_there = |other: &Pending| {
            let are_heads = other.ask.is_head() && ask.is_head();
            (ask.token.is_some() && other.ask.token == ask.token)
                || (are_heads && (!shape.paging.has_positions() || other.edges.is_empty()))
        };
        let known = order.asks.find(|pending| pending.edges.contains(&next.edge));
        let known = known.or_else(|| order.asks.find(is_from_there));
        let (ask, rows) = known.map_or((ask, rows), |pending| (pending.ask.clone(), pending.rows));
        // What is read by position also serves pages and windows.
        let fills_grid = shape.paging.has_positions()
            && order.bucket.is_none()
            && (self.is_composite || !matches!(want.kind, ViewKind::Feed | ViewKind::Sweep | ViewKind::Base));
        let pending = self.ask(order, Part::Spans, ask, rows);
        add_once(&mut pending.edges, next.edge.clone());
        if fills_grid {
            add_once(&mut pending.parts, Part::Grid);
        }
        Ok(pending)
    }
}
