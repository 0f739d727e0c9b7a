//! Reading a feed.

use std::ops::Range;

use super::reading::{Need, Reading};
use super::supply::{Lack, Survey};
use super::{FeedWant, Order, Part, Placed, Rows};
use crate::base::{Entry, Error, Side};
use crate::json::Json;
use crate::list::{Location, Reader, Span, Spans, Start, Walk};
use crate::source::Source;

impl<J: Json> Reading<'_, J> {
    /// Takes a feed's reader out of its order, and has it hear what the app has asked of it.
    pub(super) fn take_reader(&self, order: &mut Order<J>, feed: &FeedWant) -> Reader {
        let mut reader = order.readers.take(feed.key, &feed.options, self.want.is_peek());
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
        order: &mut Order<J>,
        feed: &FeedWant,
        placed: &mut Placed,
    ) -> Result<(), Error> {
        let want = self.want;
        for (source, shape) in order.sources.iter().filter(|_| feed.options.goes_back()) {
            source.check_both_ways(*shape, feed.options.anchor.is_some())?;
        }
        self.watch(order, Part::Spans, (0, 0));
        let is_loaded = want.is_peek() || order.load_spans(self.cx);
        if want.is_ahead() {
            return self.read_beyond(order, feed, placed);
        }
        let mut reader = self.take_reader(order, feed);
        let loaded = if want.is_peek() { None } else { self.land(order) };
        if let Some(loaded) = &loaded {
            reader.land(order.spans.all(), loaded);
        }
        let before = (reader.shown().len(), reader.new_count());
        // Only the disk knows how deep the feed was.
        let may_open = is_loaded || !reader.is_new() || feed.steps.least > 0;
        let location = may_open.then(|| self.move_reader(order, feed, &mut reader)).flatten();
        let has_moved = before != (reader.shown().len(), reader.new_count());
        let survey = self.show_feed(order, &reader, location.as_ref(), placed);
        let result = if is_loaded {
            self.supply_feed(order, &reader, location.as_ref(), survey)
        } else {
            self.out.state.is_stale |= survey.need.is_stale();
            self.out.state.wait_for_disk();
            if reader.anchor().is_some() { Ok(()) } else { self.ask_for_head_early(order) }
        };
        if !want.is_peek() {
            order.readers.keep(feed.key, want.view, reader);
            if prune(order, feed, loaded.is_some()) | (has_moved && !feed.options.goes_back()) {
                order.save_spans(self.cx);
            }
        }
        result
    }

    /// Brings the reader up to date with the spans, and gives where its rows are.
    fn move_reader(&self, order: &mut Order<J>, feed: &FeedWant, reader: &mut Reader) -> Option<Location> {
        let (spans, wants_more) = (&mut order.spans, |reader: &Reader| reader.more()[Side::After] > 0);
        let below_gap = |reader: &Reader, spans: &Spans| {
            // A plain list has one span, and need not be searched.
            spans.head().filter(|_| spans.all().len() > 1)?;
            reader.locate(spans.all()).filter(|(number, _)| reader.is_below_gap(&spans.all()[*number]))
        };
        // Below a gap no refresh would mend a guess, so the reader asks what follows.
        if let Some(location) = wants_more(reader).then(|| below_gap(reader, spans)).flatten() {
            spans.part_after(location);
        }
        // A head that has come before the stored rows may yet turn out to meet them.
        let spans = &order.spans;
        let is_searched = |reader: &Reader| spans.head().is_none_or(|head| reader.lack_in(head).0 == 0);
        let is_live = spans.head().is_some_and(|head| head.segments()[0].stamp.lease >= feed.live_from)
            && (below_gap(reader, spans).is_none() || is_searched(reader));
        let update = |reader: &mut Reader| reader.update(spans.all(), spans.pushed, is_live);
        let mut location = update(reader)?;
        // Rows past `maxAge` may not show, and below a gap no refresh gets to them.
        if reader.is_below_gap(&spans.all()[location.0]) && self.first_hidden(order, &location).is_some() {
            reader.jump();
            location = update(reader)?;
        }
        // No seam leads on from its rows, and the head has been searched for them.
        if spans.all()[location.0].is_cut_off() && wants_more(reader) && is_searched(reader) {
            reader.start_over();
            return update(reader);
        }
        Some(location)
    }

    /// Gives the view the reader's rows, and says what those call for.
    fn show_feed(
        &mut self,
        order: &Order<J>,
        reader: &Reader,
        location: Option<&Location>,
        placed: &mut Placed,
    ) -> Survey {
        let Some(location @ (number, range)) = location else {
            placed.clear();
            return Survey::NOTHING_HELD;
        };
        let (span, mut survey) = (&order.spans.all()[*number], self.survey_span(order, location, 0));
        let count = survey.hidden_from.map_or(range.len(), |index| index - range.start);
        // Below a gap that a refresh has looked across, the rows can be no fresher than the head.
        if let Some(head) = order.spans.head_number().filter(|head| head != number && reader.reaches_start())
            && survey.hidden_from.is_none()
            && reader.lack_in(&order.spans.all()[head]).0 == 0
        {
            survey =
                Survey { hidden_from: None, ..self.survey_span(order, &(head, 0..reader.options().size), 0) };
        }
        // The rows that wait on top may be from before an invalidation that the reader's are from after.
        let has_waiting_rows = range.start > 0 && reader.reaches_start() && span.ends[Side::Before];
        if has_waiting_rows && survey.need <= Need::Refresh {
            let top = self.survey_span(order, &(*number, 0..1), 0);
            if top.need > Need::Refresh && top.hidden_from.is_none() {
                survey = top;
            }
        }
        let state = &mut self.out.state;
        state.show_reader(reader, range.end < span.count() || !span.ends[Side::After]);
        state.is_complete = count > 0 || (span.ends[Side::After] && survey.hidden_from.is_none());
        state.total = order.length(span, self.floor, self.want.check.at);
        placed.set_span(span, range.start, count, 0);
        survey
    }

    fn supply_feed(
        &mut self,
        order: &mut Order<J>,
        reader: &Reader,
        location: Option<&Location>,
        survey: Survey,
    ) -> Result<(), Error> {
        let source = order.source(self.cx, Rows::Ids)?.0;
        let more = location.and_then(|(number, range)| {
            let (spans, span) = (&order.spans, &order.spans.all()[*number]);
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
        self.supply(order, survey, &Lack { more, is_urgent }, &|reading, order| match location {
            Some(location) => reading.walk_to(order, &source, (reader, location), survey),
            None => {
                let starts = reader.anchor().map_or_else(Vec::new, |row| starts_at(&source, row));
                Walk::to_rows(&[], reader.options().size, starts)
            }
        })
    }

    /// The walk that loads a reader's rows again.
    fn walk_to(
        &mut self,
        order: &Order<J>,
        source: &Source<J>,
        (reader, (number, range)): (&Reader, &Location),
        survey: Survey,
    ) -> Walk {
        let (span, size, is_on_top) =
            (&order.spans.all()[*number], reader.options().size, reader.reaches_start());
        // Fresh rows after the stale ones are asked for only as far as it takes to meet them.
        let stale =
            span.stamps_at(range.clone()).filter(|(_, stamp)| self.need(order, *stamp) > Need::Nothing);
        let last = stale.last().filter(|_| reader.options().goes_back());
        let (start, end) =
            (range.start, last.map_or(range.end, |(own, _)| range.end.min(own.end + size.max(2))));
        let starts = if is_on_top { Vec::new() } else { starts_near(source, span, start..end, size) };
        let to = |rows: Range<usize>| Walk::to_rows(span.entries().get(rows).unwrap_or(&[]), size, starts);
        let fresh = self.fresh_start(order, &(*number, if is_on_top { 0 } else { start }..end));
        // Rows past `maxAge` come a page at a time. From the head, any page takes their place.
        let expired = if is_on_top { 0 } else { size.max(2) };
        let walk = match fresh.filter(|_| !is_on_top || span.ends[Side::Before]) {
            Some((index, fresh)) => to(index.max(start).min(end)..end).after(index, fresh),
            None => to(start..survey.hidden_from.map_or(end, |index| end.min(index + expired))),
        };
        walk.as_deep_as_in(order.spans.head())
    }

    /// For reading ahead: the entries after the reader's.
    fn read_beyond(
        &mut self,
        order: &mut Order<J>,
        feed: &FeedWant,
        placed: &mut Placed,
    ) -> Result<(), Error> {
        let (want, reader) = (self.want, order.readers.get(feed.key));
        let Some((number, range)) = reader.and_then(|own| own.locate(order.spans.all())) else {
            return Ok(());
        };
        let (span, start) = (&order.spans.all()[number], range.end + want.start as usize);
        placed.set_span(span, start, want.count as usize, 0);
        let is_short =
            span.count() < start + want.count as usize && !span.ends[Side::After] && !span.is_cut_off();
        let lack = Lack { more: is_short.then_some((number, Side::After)), is_urgent: true };
        self.supply(order, Survey::FRESH, &lack, &|_, _| Walk::default())
    }
}

/// Drops what no feed is near, after a walk `has_landed` or for a feed with `maxRows`. Gives whether that is anything.
fn prune<J>(order: &mut Order<J>, feed: &FeedWant, has_landed: bool) -> bool {
    let mut has_dropped = false;
    if has_landed && order.spans.all().len() > 1 {
        has_dropped = order.spans.drop_unread(&order.readers.locations(order.spans.all()));
    }
    if feed.options.max_rows.is_some() || (has_landed && feed.options.goes_back()) {
        // What an invalidation has left beside the rows would have them all fetched again when it is shown.
        let floor = if has_landed { order.validity.revoked_at() } else { 0 };
        has_dropped |= order.spans.prune(&order.readers.locations(order.spans.all()), floor);
    }
    has_dropped
}

/// The requests that lead to `row`.
fn starts_at<J: Json>(source: &Source<J>, row: &Entry) -> Vec<Start> {
    source.ways_to(row).into_iter().map(|(token, side)| Start { token, side }).collect()
}

/// The requests that lead to the rows at `range`, the likeliest first.
fn starts_near<J: Json>(source: &Source<J>, span: &Span, range: Range<usize>, size: usize) -> Vec<Start> {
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
