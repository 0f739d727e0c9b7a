//! Reading a feed.

use super::reading::{FeedWant, Need, Reading};
use super::supply::{Lack, Survey};
use super::{Orders, Part, Placed, Rows};
use crate::base::{Entry, Error, Side};
use crate::engine::context::Context;
use crate::engine::handles::OrderId;
use crate::json::Json;
use crate::list::{Location, Reader, Span, Start, Walk};
use crate::source::Source;

/// How many spans that no feed is in are kept for one that may open there.
pub(super) const SPARE_SPANS: usize = 8;

impl<J: Json> Orders<J> {
    /// Takes a feed's reader out of its order, and has it hear what the app has asked of it.
    pub(super) fn take_reader(&mut self, reading: &Reading, handle: OrderId, feed: &FeedWant) -> Reader {
        let order = &mut self.orders[handle];
        let mut reader = order.readers.take(feed.key, &feed.options, reading.want.is_peek());
        if feed.steps.shows_new
            && reader.show_new()
            && let Some(head) = order.spans.head_number()
        {
            // What is held of the head may be from long before the reader left it.
            order.spans.all_mut()[head].make_stale(0);
        }
        feed.steps.ask_of(&mut reader);
        reader
    }

    pub(super) fn read_feed(
        &mut self,
        cx: &mut Context<J>,
        reading: &mut Reading,
        (handle, feed): (OrderId, &FeedWant),
        placed: &mut Placed,
    ) -> Result<(), Error> {
        let want = reading.want;
        for (source, shape) in self.sources(cx, handle)?.iter().filter(|_| feed.options.goes_back()) {
            source.check_both_ways(*shape, feed.options.anchor.is_some())?;
        }
        self.watch(cx, reading, handle, Part::Spans, (0, 0));
        let is_loaded = want.is_peek() || self.load_spans(cx, handle);
        if want.is_ahead() {
            return self.read_beyond(cx, reading, (handle, feed), placed);
        }
        let mut reader = self.take_reader(reading, handle, feed);
        let loaded = if want.is_peek() { None } else { self.land(cx, want.view, handle) };
        let spans = &mut self.orders[handle].spans;
        if let Some(loaded) = &loaded {
            reader.land(spans.all(), loaded);
        }
        // Below a gap no refresh would mend a guess, so the reader asks what follows.
        if reader.reaches_start()
            && reader.more()[Side::After] > 0
            && let Some(location) = reader.locate(spans.all())
            && spans.head_number().is_some_and(|head| head != location.0)
        {
            spans.part_after(location);
        }
        let spans = &self.orders[handle].spans;
        // A head that has come before the stored rows may yet turn out to meet them.
        let is_searching = |head: &Span| {
            let is_elsewhere =
                reader.locate(spans.all()).is_some_and(|(number, _)| Some(number) != spans.head_number());
            is_elsewhere && reader.reaches_start() && reader.lack_in(head).0 > 0
        };
        let is_live = spans
            .head()
            .is_some_and(|head| head.segments()[0].stamp.lease >= feed.live_from && !is_searching(head));
        let before = (reader.shown().len(), reader.new_count());
        // Only the disk knows how deep the feed was.
        let may_open = is_loaded || !reader.is_new() || feed.steps.least > 0;
        let mut location = may_open.then(|| reader.update(spans.all(), spans.pushed, is_live)).flatten();
        // Rows past `maxAge` may not show, and below a gap no refresh gets to them.
        if let Some((number, range)) = location.clone()
            && reader.reaches_start()
            && Some(number) != spans.head_number()
            && self.first_hidden(cx, reading, handle, &(number, range)).is_some()
        {
            reader.jump();
            location = reader.update(spans.all(), spans.pushed, is_live);
        }
        // No seam leads on from its rows, and the head has been searched for them.
        if location.as_ref().is_some_and(|(number, _)| spans.all()[*number].is_cut_off())
            && reader.more()[Side::After] > 0
            && spans.head().is_none_or(|head| reader.lack_in(head).0 == 0)
        {
            reader.start_over();
            location = reader.update(spans.all(), spans.pushed, is_live);
        }
        let has_moved = before != (reader.shown().len(), reader.new_count());

        let survey = self.show_feed(cx, reading, handle, &reader, location.as_ref(), placed);
        let result = if is_loaded {
            self.supply_feed(cx, reading, handle, &reader, location.as_ref(), survey)
        } else {
            reading.out.state.is_stale |= survey.need.is_stale();
            reading.out.state.wait_for_disk();
            if reader.anchor().is_some() { Ok(()) } else { self.ask_for_head_early(cx, reading, handle) }
        };
        if !want.is_peek() {
            self.orders[handle].readers.keep(feed.key, want.view, reader);
            if self.prune(handle, feed, loaded.is_some()) | (has_moved && !feed.options.goes_back()) {
                self.save_spans(cx, handle);
            }
        }
        result
    }

    /// Drops what no feed is near, after a walk `has_landed` or for a feed with `maxRows`. Gives whether that is anything.
    fn prune(&mut self, handle: OrderId, feed: &FeedWant, has_landed: bool) -> bool {
        let order = &mut self.orders[handle];
        let mut has_dropped = false;
        if has_landed && order.spans.all().len() > 1 {
            has_dropped = order.spans.drop_unread(&order.readers.locations(order.spans.all()), SPARE_SPANS);
        }
        if feed.options.max_rows.is_some() || (has_landed && feed.options.goes_back()) {
            // What an invalidation has left beside the rows would have them all fetched again when it is shown.
            let floor = if has_landed { order.revoked_at } else { 0 };
            has_dropped |= order.spans.prune(&order.readers.locations(order.spans.all()), floor);
        }
        has_dropped
    }

    /// Gives the view the reader's rows, and says what those call for.
    fn show_feed(
        &self,
        cx: &Context<J>,
        reading: &mut Reading,
        handle: OrderId,
        reader: &Reader,
        location: Option<&Location>,
        placed: &mut Placed,
    ) -> Survey {
        let Some(location @ (number, range)) = location else {
            placed.clear();
            return Survey::NOTHING_HELD;
        };
        let order = &self.orders[handle];
        let (span, mut survey) =
            (&order.spans.all()[*number], self.survey_span(cx, reading, handle, location, 0));
        let count = survey.hidden_from.map_or(range.len(), |index| index - range.start);
        // Below a gap that a refresh has looked across, the rows can be no fresher than the head.
        if let Some(head) = order.spans.head_number().filter(|head| head != number && reader.reaches_start())
            && survey.hidden_from.is_none()
            && reader.lack_in(&order.spans.all()[head]).0 == 0
        {
            survey = Survey {
                hidden_from: None,
                ..self.survey_span(cx, reading, handle, &(head, 0..reader.options().size), 0)
            };
        }
        // The rows that wait on top may be from before an invalidation that the reader's are from after.
        if range.start > 0
            && reader.reaches_start()
            && span.ends[Side::Before]
            && survey.need <= Need::Refresh
        {
            let top = self.survey_span(cx, reading, handle, &(*number, 0..1), 0);
            if top.need > Need::Refresh && top.hidden_from.is_none() {
                survey = top;
            }
        }
        let state = &mut reading.out.state;
        state.show_reader(reader, range.end < span.count() || !span.ends[Side::After]);
        state.is_complete = count > 0 || (span.ends[Side::After] && survey.hidden_from.is_none());
        state.total = order.length(span, reading.floor, reading.want.check.at);
        placed.set_span(span, range.start, count, 0);
        survey
    }

    fn supply_feed(
        &mut self,
        cx: &mut Context<J>,
        reading: &mut Reading,
        handle: OrderId,
        reader: &Reader,
        location: Option<&Location>,
        survey: Survey,
    ) -> Result<(), Error> {
        let source = self.sources(cx, handle)?.pick(Rows::Ids)?.0.clone();
        let more = location.and_then(|(number, range)| {
            let (spans, span) = (&self.orders[handle].spans, &self.orders[handle].spans.all()[*number]);
            if span.is_cut_off() {
                return spans.head_number().filter(|_| reader.more()[Side::After] > 0).zip(Some(Side::After));
            }
            let is_at_edge = [range.start == 0 && !reader.reaches_start(), range.end == span.count()];
            let lacks =
                |side: &Side| reader.more()[*side] > 0 || (is_at_edge[*side] && span.seems_to_end(*side));
            Some((*number, Side::BOTH.into_iter().find(lacks)?))
        });
        // The reader's next page goes before a refresh, so that no run of writes can hold it up.
        let is_urgent =
            survey.need <= Need::Refresh || (survey.need == Need::Replace && reader.awaits() != [false; 2]);
        self.supply(cx, reading, handle, survey, &Lack { more, is_urgent }, |orders, cx, reading| {
            let (spans, size) = (orders.orders[handle].spans.all(), reader.options().size);
            let Some((number, range)) = location else {
                return Walk::to_rows(
                    &[],
                    size,
                    reader.anchor().map_or_else(Vec::new, |row| starts_at(&source, row)),
                );
            };
            let span = &spans[*number];
            // Fresh rows after the stale ones are asked for only as far as it takes to meet them.
            let stale = span
                .stamps_at(range.clone())
                .filter(|(_, stamp)| orders.need(cx, reading, handle, *stamp) > Need::Nothing);
            let end = stale.last().map_or(range.end, |(own, _)| own.end + size.max(2));
            let range =
                &(range.start..if reader.options().goes_back() { range.end.min(end) } else { range.end });
            let starts = if reader.reaches_start() {
                Vec::new()
            } else {
                starts_near(&source, span, range.clone(), size)
            };
            // Rows past `maxAge` come a page at a time. From the head, any page takes their place.
            let expired = if reader.reaches_start() { 0 } else { size.max(2) };
            let goal =
                range.start..survey.hidden_from.map_or(range.end, |index| range.end.min(index + expired));
            let is_below_gap = reader.reaches_start() && !span.ends[Side::Before];
            let from = if reader.reaches_start() { 0 } else { range.start };
            let walk = match orders
                .fresh_start(cx, reading, handle, &(*number, from..range.end))
                .filter(|_| !is_below_gap)
            {
                Some((start, fresh)) => Walk::to_rows(
                    &span.entries()[start.max(range.start).min(range.end)..range.end],
                    size,
                    starts,
                )
                .after(start, fresh),
                None => Walk::to_rows(span.entries().get(goal).unwrap_or(&[]), size, starts),
            };
            walk.as_deep_as_in(orders.orders[handle].spans.head())
        })
    }

    /// For reading ahead: the entries after the reader's.
    fn read_beyond(
        &mut self,
        cx: &mut Context<J>,
        reading: &mut Reading,
        (handle, feed): (OrderId, &FeedWant),
        placed: &mut Placed,
    ) -> Result<(), Error> {
        let (order, want) = (&self.orders[handle], reading.want);
        let Some((number, range)) =
            order.readers.get(feed.key).and_then(|reader| reader.locate(order.spans.all()))
        else {
            return Ok(());
        };
        let (span, start) = (&order.spans.all()[number], range.end + want.start as usize);
        placed.set_span(span, start, want.count as usize, 0);
        let is_short =
            span.count() < start + want.count as usize && !span.ends[Side::After] && !span.is_cut_off();
        let lack = Lack { more: is_short.then_some((number, Side::After)), is_urgent: true };
        self.supply(
            cx,
            reading,
            handle,
            Survey { need: Need::Nothing, ..Survey::NOTHING_HELD },
            &lack,
            |_, _, _| Walk::default(),
        )
    }
}

/// The requests that lead to `row`.
fn starts_at<J: Json>(source: &Source<J>, row: &Entry) -> Vec<Start> {
    source.ways_to(row).into_iter().map(|(token, side)| Start { token, side }).collect()
}

/// The requests that lead to the rows at `range`, the likeliest first.
fn starts_near<J: Json>(
    source: &Source<J>,
    span: &Span,
    range: std::ops::Range<usize>,
    size: usize,
) -> Vec<Start> {
    let rows = [range.start + (size / 2).min(range.len() / 2), range.start, range.end.saturating_sub(1)];
    let mut starts = Vec::new();
    for row in rows.iter().filter_map(|index| span.entries().get(*index)) {
        starts.append(&mut starts_at(source, row));
    }
    if starts.is_empty() && span.ends[Side::Before] && span.segments()[0].len > range.start {
        return starts;
    }
    for (own, segment) in span.segments_at(range.start.saturating_sub(1)..range.end) {
        for side in [Side::After, Side::Before] {
            let is_end = span.ends[side] && [own.start == 0, own.end == span.count()][side];
            if let Some(token) = segment.tokens[side].clone().filter(|_| !is_end) {
                starts.push(Start { token, side: Some(side) });
            }
        }
    }
    starts.truncate(8);
    starts
}
