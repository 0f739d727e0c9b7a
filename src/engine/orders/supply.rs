//! Reading from spans: judging some of their rows, and asking for what a view lacks next. Pages of
//! a list that can only be walked read the span at the head, as does a read of all of a list.

use std::ops::Range;

use super::asks::{Pending, add_once};
use super::reading::{Need, Reading};
use super::{Orders, Part, Placed, Rows, Watch};
use crate::base::{Ask, Entry, Error, Paging, Side, Stamp};
use crate::engine::context::Context;
use crate::engine::handles::{OrderId, Priority, ViewId};
use crate::engine::options::ViewKind;
use crate::json::Json;
use crate::list::{Identity, Location, Next, Route, Segment, Span, Walk};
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
}

/// What a view lacks, beside fresh rows.
pub(super) struct Lack {
    /// The span that it wants more of, and on which side.
    pub(super) more: Option<(usize, Side)>,
    /// Whether that goes before a refresh.
    pub(super) is_urgent: bool,
}

impl<J: Json> Orders<J> {
    /// Reads a page, a window or all of a list.
    pub(super) fn read_walked(
        &mut self,
        cx: &mut Context<J>,
        reading: &mut Reading,
        handle: OrderId,
        end: u64,
        placed: &mut Placed,
    ) -> Result<(), Error> {
        let (want, start) = (reading.want, reading.want.first());
        let spans = &self.orders[handle].spans;
        if want.kind == ViewKind::Base
            && spans.total.max(spans.head().map(|head| head.count() as u64)) > Some(MAX_BASE)
            && self.orders[handle].latest.is_some()
        {
            self.watch(cx, reading, handle, Part::Spans, (0, 0));
            return Err(Error::limit(&["the base of a list with `within` has more than 100,000 rows"]));
        }
        let may_show = self.read_head(cx, reading, handle, start..end)?;
        let (order, state) = (&self.orders[handle], &mut reading.out.state);
        let growing = order.spans.walk(want.view.into()).map(Walk::span).or(order.spans.head());
        state.loaded =
            growing.filter(|_| want.kind == ViewKind::AllIds).map_or(0, |span| span.count() as u32);
        let Some(head) = order.spans.head().filter(|_| may_show) else {
            placed.clear();
            return Ok(());
        };
        let (len, ended) = (head.count() as u64, head.ends[Side::After]);
        state.is_complete = ended || len >= end;
        state.total = order.length(head, reading.floor, want.check.at);
        state.has_next = len > end || !ended;
        let count = if want.kind == ViewKind::AllIds && state.waits > 0 { 0 } else { (end - start).min(len) };
        placed.set_span(head, start.min(len) as usize, count as usize, start);
        Ok(())
    }

    /// Brings the list up to date from its head to the end of `range`. Gives whether it may be shown.
    pub(super) fn read_head(
        &mut self,
        cx: &mut Context<J>,
        reading: &mut Reading,
        handle: OrderId,
        range: Range<u64>,
    ) -> Result<bool, Error> {
        self.watch(cx, reading, handle, Part::Spans, (range.start, range.end));
        let (want, end) = (reading.want, range.end.min(u32::MAX.into()) as usize);
        let is_loaded = want.is_peek() || self.load_spans(cx, handle);
        if !want.is_peek() {
            self.land(cx, want.view, handle);
            let spans = &mut self.orders[handle].spans;
            spans.depth = spans.depth.max(end);
        }
        let spans = &self.orders[handle].spans;
        let (number, len) = (spans.head_number(), spans.head().map_or(0, Span::count));
        let is_short = spans.head().is_some_and(|head| {
            (len < end && !head.ends[Side::After]) || (len == end && head.seems_to_end(Side::After))
        });
        // An invalidation does not turn back a view that is on its way to its rows.
        let horizon = reading.horizon;
        reading.horizon = if is_short { horizon.min(want.check.tick) } else { horizon };
        let survey = number.map_or(Survey::NOTHING_HELD, |number| {
            self.survey_span(cx, reading, handle, &(number, 0..end), range.start as usize)
        });
        reading.horizon = horizon;
        if !is_loaded {
            reading.out.state.is_stale |= survey.need.is_stale();
            self.ask_for_head_early(cx, reading, handle)?;
            reading.out.state.wait_for_disk();
            return Ok(survey.hidden_from.is_none());
        }
        let need = if is_short && survey.need == Need::Replace { Need::Fetch } else { survey.need };
        reading.out.state.is_stale |= survey.need.is_stale();
        let is_renewable = |stamp: &Stamp| {
            want.renews
                && !is_short
                && need.is_stale()
                && (want.refetch_before == 0 || stamp.answered() >= want.refetch_before)
        };
        if let Some(stamp) =
            survey.stamp.filter(is_renewable).filter(|_| !self.orders[handle].spans.is_walking())
        {
            if self.may_fetch(cx, reading, handle, need, (stamp.arrived > 0).then_some(stamp.at)) {
                reading.out.state.wants_renewal = true;
                reading.out.state.wait_for_network(stamp.answered());
            }
            return Ok(true);
        }
        let lack = Lack { more: number.filter(|_| is_short).zip(Some(Side::After)), is_urgent: false };
        self.supply(cx, reading, handle, Survey { need, ..survey }, &lack, |orders, cx, reading| {
            let goal = survey.hidden_from.unwrap_or(len).min(end);
            match number.and_then(|number| orders.fresh_start(cx, reading, handle, &(number, 0..end))) {
                Some((start, fresh)) => {
                    Walk::to_count(goal.saturating_sub(start).max(fresh.count() + 1)).after(start, fresh)
                }
                None => Walk::to_count(goal),
            }
        })?;
        Ok(survey.hidden_from.is_none())
    }

    /// The one order that a view `watches` has just these entries, as of `stamp`.
    pub(crate) fn renew(&mut self, cx: &mut Context<J>, watches: &[Watch], entries: &[Entry], stamp: Stamp) {
        let Some(&Watch { order: handle, .. }) = watches.first() else { return };
        let (order, mut span) = (&mut self.orders[handle], Span::default());
        span.add(Side::After, entries, Segment { stamp, ..Segment::default() });
        span.ends = [true; 2];
        order.spans.put(span);
        (order.spans.total, order.spans.total_lease, order.latest) =
            (Some(entries.len() as u64), stamp.lease, Some(stamp));
        order.forget_old_moves();
        self.save_spans(cx, handle);
        self.touch(cx, handle);
    }

    /// What a view has tried by itself for the order that it `watches` has failed.
    pub(crate) fn fail_view(&mut self, cx: &mut Context<J>, watches: &[Watch], error: Error, stamp: Stamp) {
        for watch in watches {
            self.stop(cx, watch.order, &[watch.watcher.view], error.clone(), stamp);
        }
    }

    /// Asks for the list's head while the disk is read, if it would be asked for whatever the disk has.
    pub(super) fn ask_for_head_early(
        &mut self,
        cx: &Context<J>,
        reading: &mut Reading,
        handle: OrderId,
    ) -> Result<(), Error> {
        if self.orders[handle].spans.all().is_empty() && self.may_ask_early(cx, reading, handle) {
            let next =
                Next { edge: Identity::default(), side: Side::After, token: None, offset: 0, overlap: 0 };
            reading.out.state.is_fetching = true;
            self.ask_for_next(cx, reading, handle, &next, 0, true)?.edges.clear();
        }
        Ok(())
    }

    /// Puts the view's walk among the spans if it is done, and gives its entries.
    pub(super) fn land(&mut self, cx: &mut Context<J>, view: ViewId, handle: OrderId) -> Option<Vec<Entry>> {
        let loaded = self.orders[handle].spans.land(view.into())?;
        self.save_spans(cx, handle);
        self.touch(cx, handle);
        Some(loaded)
    }

    /// Judges the segments at `location`. Paging forward goes on from the last cursor, so the age
    /// of those before `start` counts only if they are from an earlier visit.
    pub(super) fn survey_span(
        &self,
        cx: &Context<J>,
        reading: &mut Reading,
        handle: OrderId,
        location @ (number, range): &Location,
        start: usize,
    ) -> Survey {
        let (span, now) = (&self.orders[handle].spans.all()[*number], cx.io.now());
        // They may be thousands, so three stamps stand for them: for those whose age does not count,
        // for those from the future, and for the rest.
        let mut stamps: [Option<Stamp>; 3] = [None; 3];
        for (own, stamp) in span.stamps_at(range.clone()) {
            let is_passed =
                own.end <= start && stamp.arrived > 0 && !(span.ends[Side::After] && own.end == span.count());
            let oldest = &mut stamps[if is_passed { 0 } else { 1 + usize::from(stamp.at <= now) }];
            *oldest = Some(oldest.map_or(stamp, |oldest| oldest.oldest(stamp)));
        }
        let mut survey = Survey { need: Need::Nothing, stamp: None, hidden_from: None };
        for (index, stamp) in
            stamps.into_iter().enumerate().filter_map(|(index, stamp)| Some((index, stamp?)))
        {
            let need = self.need(cx, reading, handle, stamp);
            if need > Need::Refresh || (need == Need::Refresh && index > 0) {
                survey.need = survey.need.max(need);
                survey.stamp = Some(survey.stamp.map_or(stamp, |other| other.oldest(stamp)));
            }
            if self.is_hidden(cx, reading, handle, stamp) {
                survey.hidden_from = self.first_hidden(cx, reading, handle, location);
            }
        }
        if survey.hidden_from.is_some() {
            Survey { need: Need::Fetch, stamp: None, ..survey }
        } else {
            survey
        }
    }

    /// The index of the first entry at a location that is past `maxAge`.
    pub(super) fn first_hidden(
        &self,
        cx: &Context<J>,
        reading: &Reading,
        handle: OrderId,
        (number, range): &Location,
    ) -> Option<usize> {
        let mut stamps = self.orders[handle].spans.all()[*number].stamps_at(range.clone());
        let (own, _) = stamps.find(|(_, stamp)| self.is_hidden(cx, reading, handle, *stamp))?;
        Some(own.start.max(range.start))
    }

    /// The last few of the fresh rows that `location` starts with, and their index. A refresh goes on from those.
    pub(super) fn fresh_start(
        &self,
        cx: &Context<J>,
        reading: &mut Reading,
        handle: OrderId,
        (number, range): &Location,
    ) -> Option<(usize, Span)> {
        let order = &self.orders[handle];
        let (span, has_positions) = (&order.spans.all()[*number], order.has_positions());
        let mut last = None;
        for ((own, segment), (_, stamp)) in span.segments_at(range.clone()).zip(span.stamps_at(range.clone()))
        {
            if self.is_hidden(cx, reading, handle, stamp)
                || self.need(cx, reading, handle, stamp) > Need::Nothing
            {
                break;
            } else if has_positions || segment.tokens[Side::After].is_some() {
                last = Some(own);
            }
        }
        let own = last?;
        // It takes two rows to join them to the rest, and a page to find the seam by position.
        let start = own
            .start
            .min(own.end.saturating_sub(reading.size.max(2) as usize))
            .max(range.start.min(own.start));
        Some((start, span.slice(start..own.end).filter(|fresh| fresh.count() > 1 || start == 0)?))
    }

    /// Asks for the view's rows once more, or for more rows. `begin` makes the walk for the former.
    pub(super) fn supply(
        &mut self,
        cx: &mut Context<J>,
        reading: &mut Reading,
        handle: OrderId,
        Survey { need, stamp, .. }: Survey,
        lack: &Lack,
        begin: impl FnOnce(&Self, &Context<J>, &mut Reading) -> Walk,
    ) -> Result<(), Error> {
        let (want, view) = (reading.want, u32::from(reading.want.view));
        let refreshes = self.may_fetch(
            cx,
            reading,
            handle,
            need,
            stamp.filter(|stamp| stamp.arrived > 0).map(|stamp| stamp.at),
        );
        let is_walking = need > Need::Nothing && self.orders[handle].spans.walk(view).is_some();
        let goes_on = refreshes
            || ((is_walking || lack.more.is_some())
                && self.may_fetch(cx, reading, handle, Need::Fetch, None));
        if !goes_on {
            if !want.is_peek() && want.priority() == Priority::Visible {
                self.orders[handle].rest();
            }
            return Ok(());
        }
        let more = lack.more.filter(|_| lack.is_urgent || !(refreshes || is_walking));
        // A read of all the IDs has its answer only once nothing is left to ask.
        let answered = stamp.filter(|_| lack.more.is_none() && want.kind != ViewKind::AllIds);
        reading.out.state.wait_for_network(answered.map_or(0, |stamp| stamp.answered()));
        if want.is_moving && want.kind == ViewKind::Count {
            return Ok(());
        }
        reading.supplied.insert(handle);
        if more.is_some() {
            self.orders[handle].rest_spans(Some(view));
        }
        if more.is_none() && !is_walking {
            let walk = begin(self, cx, reading);
            let order = &mut self.orders[handle];
            order.spans.begin_walk(view, walk);
            order.asks.early.clear();
        }
        let (source, shape) = self.sources(cx, handle)?.pick(Rows::Ids)?.clone();
        let route = Route {
            shape,
            token_at: &|row, side| source.token_at(row, side),
            cause: self.cause(reading, handle),
        };
        let spans = &mut self.orders[handle].spans;
        let next = match more {
            Some((number, side)) => spans.next_of_span(number, side, route).map(|next| (next, 0)),
            None => spans.next_of_walk(view, route),
        };
        let is_unknown = more.is_some() || spans.all().is_empty() || (need == Need::Fetch && stamp.is_none());
        match next {
            Some((next, lacking)) => {
                let pending = self.ask_for_next(cx, reading, handle, &next, lacking, is_unknown)?;
                if want.kind == ViewKind::Base {
                    let (ask, rows) = (pending.ask.clone(), pending.rows);
                    self.ask_beyond(cx, reading, handle, &ask, rows)?;
                }
            }
            None => self.touch(cx, handle),
        }
        Ok(())
    }

    /// For a base, asks for the pages that are to follow `ask` if the list stands still.
    fn ask_beyond(
        &mut self,
        cx: &Context<J>,
        reading: &Reading,
        handle: OrderId,
        ask: &Ask,
        rows: Rows,
    ) -> Result<(), Error> {
        let (shape, order) = (self.shape(cx, handle, rows)?, &mut self.orders[handle]);
        let Some(step) = order.pager.stride(shape, ask) else { return Ok(()) };
        order.asks.early.retain(|early| early.ask.offset >= ask.offset);
        let offsets = (ask.offset + step..order.spans.total.unwrap_or(0)).step_by(step as usize);
        for offset in offsets.take(EARLY_PAGES) {
            let ask = Ask { offset, ..ask.clone() };
            if self.orders[handle].asks.early.iter().all(|early| early.ask != ask) {
                self.ask(reading, handle, Part::Spans, ask, rows);
            }
        }
        Ok(())
    }

    /// `is_unknown` says that no order is held for the rows.
    fn ask_for_next(
        &mut self,
        cx: &Context<J>,
        reading: &Reading,
        handle: OrderId,
        next: &Next,
        lacking: usize,
        is_unknown: bool,
    ) -> Result<&mut Pending, Error> {
        let want = reading.want;
        // The pages on the way to a later one are not going to show.
        let is_wanted = want.kind == ViewKind::Feed
            || reading.is_composite
            || next.offset + u64::from(reading.size) > want.start;
        // A cursor is good only for the source that gave it.
        let rows = match next.token.as_deref().filter(|token| !Source::<J>::is_bare_token(token)) {
            Some(token) if Source::<J>::is_whole_token(token) => Rows::Whole,
            Some(_) => Rows::Ids,
            None => self.choose_rows(reading, handle, is_unknown && is_wanted),
        };
        let (shape, order) = (self.shape(cx, handle, rows)?, &self.orders[handle]);
        let reads_all = matches!(want.kind, ViewKind::AllIds | ViewKind::Base)
            && want.count == 0
            && shape.paging == Paging::Numbered;
        let size = if reads_all { NUMBERED_READ_SIZE } else { reading.size };
        let lacking = if want.kind == ViewKind::Feed && !reading.is_composite { lacking } else { 0 };
        let ask = order.pager.ask_for(shape, next, size, lacking);

        // Any reply from the same place will do, whatever its size.
        let is_from_there = |other: &Ask| {
            other.token == ask.token
                && (ask.token.is_some()
                    || (other.is_head() && ask.is_head() && !shape.paging.has_positions()))
        };
        let known = order.asks.find(|pending| pending.edges.contains(&next.edge));
        let known = known.or_else(|| {
            order.asks.find(|pending| {
                is_from_there(&pending.ask)
                    || (pending.ask.is_head() && ask.is_head() && pending.edges.is_empty())
            })
        });
        let (ask, rows) = known.map_or((ask, rows), |pending| (pending.ask.clone(), pending.rows));
        // What is read by position also serves pages and windows.
        let fills_grid = shape.paging.has_positions()
            && order.bucket.is_none()
            && (reading.is_composite
                || !matches!(want.kind, ViewKind::Feed | ViewKind::Sweep | ViewKind::Base));
        let pending = self.ask(reading, handle, Part::Spans, ask, rows);
        add_once(&mut pending.edges, next.edge.clone());
        if fills_grid {
            add_once(&mut pending.parts, Part::Grid);
        }
        Ok(pending)
    }
}
