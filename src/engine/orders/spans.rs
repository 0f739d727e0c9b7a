//! Reading a feed that goes both ways: one with `around` or `maxRows`.

use super::reading::{Need, Reading};
use super::{BothWays, Orders, Part, Placed, Rows, Watch};
use crate::base::{Ask, Entry, Error, Page, Set, Shape, Side, Stamp, Token};
use crate::engine::context::Context;
use crate::engine::handles::OrderId;
use crate::json::Json;
use crate::list::{Location, Manner, Origin, Place, Segment, Span, Spans, Step, Walk};
use crate::source::{Source, Way};
use crate::store::lists::RunKind;

/// How many of a plain feed's entries on either side of an anchor are taken over.
const BORROWED: usize = 100;

/// The segments that the entries at `location` are from.
fn segments_at<'a>(spans: &'a Spans, (number, range): &'a Location) -> impl Iterator<Item = &'a Segment> {
    let placed = spans.all[*number].placed_segments();
    placed
        .filter(|(own, _)| range.is_empty() || (own.start < range.end && own.end > range.start))
        .map(|(_, segment)| segment)
}

impl<J: Json> Orders<J> {
    pub(super) fn read_spans(
        &mut self,
        cx: &mut Context<J>,
        reading: &mut Reading,
        (handle, both): (OrderId, &BothWays),
        placed: &mut Placed,
    ) -> Result<(), Error> {
        let want = reading.want;
        for (source, shape) in self.sources(cx, handle)?.iter() {
            source.check_both_ways(*shape, both.anchor.is_some())?;
        }
        self.watch(cx, reading, handle, Part::Spans, (0, 0));
        let mut place = self.orders[handle].readers.place(both);
        if !want.is_peek && !self.load_around(cx, reading, handle, &place) {
            reading.out.listing.wait_for_disk();
            placed.clear();
            return Ok(());
        } else if want.is_ahead {
            self.read_beyond(cx, reading, handle, &place, placed)?;
            return Ok(());
        }
        let spans = &self.orders[handle].readers.spans;
        let is_live =
            spans.head().is_some_and(|head| spans.all[head].segments[0].stamp.lease >= want.live_from);
        let manner = Manner { size: reading.size as usize, max_rows: both.max_rows, is_live };
        let mut location = place.update(spans, manner);
        let is_hidden = |at: &mut Location| {
            segments_at(spans, at).any(|segment| self.is_hidden(cx, reading, handle, segment.stamp))
        };
        if let Some((number, _)) = location.take_if(is_hidden).filter(|_| !want.is_peek) {
            self.orders[handle].readers.spans.all.remove(number);
            (place.more, place.walk) = ([0; 2], None);
        }
        self.show_place(reading, handle, &place, location.as_ref(), placed);
        let result = self.load_for(cx, reading, handle, &mut place, location.as_ref());
        if !want.is_peek {
            let readers = &mut self.orders[handle].readers;
            readers.keep(both.key, want.view, place);
            readers.prune(0);
        }
        result
    }

    /// Has the spans read and, for an anchor that they lack, the plain feed. Gives whether they have been.
    fn load_around(
        &mut self,
        cx: &mut Context<J>,
        reading: &Reading,
        handle: OrderId,
        place: &Place,
    ) -> bool {
        let is_loaded = self.load_spans(cx, handle);
        let is_lacking = |anchor: &&Entry| {
            place.shown().is_empty() && self.orders[handle].readers.spans.find(&anchor.id).is_none()
        };
        let Some(anchor) = place.anchor.as_ref().filter(is_lacking) else { return is_loaded };
        if !(self.load_run(cx, handle, RunKind::Feed, true)
            && self.orders[handle].stored.has_all(RunKind::Feed)
            && is_loaded)
        {
            return false;
        }
        let span = self.orders[handle].feed.chain.run.as_ref().and_then(|run| {
            let stamp = run.marks.iter().map(|mark| mark.stamp).reduce(Stamp::oldest)?;
            let index = run.entries().iter().position(|entry| entry.id == anchor.id)?;
            let segment = Segment {
                entries: run.entries().to_vec(),
                origin: None,
                tokens: [None, run.token.clone()],
                stamp,
            };
            let whole = Span::new(vec![segment], [true, run.ended]);
            whole
                .slice(index.saturating_sub(BORROWED)..index + BORROWED)
                .filter(|_| !self.is_hidden(cx, reading, handle, stamp))
        });
        if let Some(span) = span {
            self.orders[handle].readers.spans.put(span);
            self.touch(cx, handle);
        }
        true
    }

    fn show_place(
        &self,
        reading: &mut Reading,
        order: OrderId,
        place: &Place,
        location: Option<&Location>,
        placed: &mut Placed,
    ) {
        let Some(location @ (number, range)) = location else { return placed.clear() };
        let (spans, listing) = (&self.orders[order].readers.spans, &mut reading.out.listing);
        let span = &spans.all[*number];
        listing.is_complete = true;
        listing.total = if span.ends == [true; 2] { Some(span.count() as u64) } else { spans.total };
        listing.has_previous = !place.reaches_start();
        listing.has_next = range.end < span.count() || !span.ends[Side::After];
        listing.new_count = place.new_count(location) as u32;
        [listing.wants_previous, listing.wants_more] = place.more.map(|more| more > 0);
        placed.set((0..).zip(span.entries().skip(range.start).take(range.len()).cloned()).collect());
    }

    /// Asks for what the place lacks next: its first rows, more rows, or its rows once more.
    fn load_for(
        &mut self,
        cx: &mut Context<J>,
        reading: &mut Reading,
        handle: OrderId,
        place: &mut Place,
        location: Option<&Location>,
    ) -> Result<(), Error> {
        let source = self.sources(cx, handle)?.pick(Rows::Ids)?.0.clone();
        let (spans, size) = (&self.orders[handle].readers.spans, reading.size as usize);
        let stamps: Vec<Stamp> =
            location.into_iter().flat_map(|at| segments_at(spans, at)).map(|segment| segment.stamp).collect();
        let need =
            stamps.iter().map(|stamp| self.need(cx, reading, handle, *stamp)).max().unwrap_or(Need::Fetch);
        let wanted = location.zip(Side::BOTH.into_iter().find(|side| place.more[*side] > 0));
        let onward = wanted.map(|((number, _), side)| spans.all[*number].token(side).cloned());
        let fetched_at =
            stamps.iter().filter(|stamp| stamp.arrived > 0).map(|stamp| stamp.at).reduce(f64::max);
        let refreshes = self.may_fetch(cx, reading, handle, need, fetched_at);
        if !refreshes
            && !((place.walk.is_some() || wanted.is_some())
                && self.may_fetch(cx, reading, handle, Need::Fetch, None))
        {
            return Ok(());
        }
        let answered = stamps.iter().map(Stamp::answered).min().filter(|_| wanted.is_none());
        reading.out.listing.wait_for_network(answered.unwrap_or(0));
        // The reader's next page goes before a refresh that is only for age.
        let token = match onward
            .flatten()
            .filter(|_| place.walk.is_none() && (!refreshes || need == Need::Refresh))
        {
            Some(token) => Some(token),
            None => {
                let walk =
                    place.walk.take().unwrap_or_else(|| begin_walk(&source, spans, place, location, size));
                let next = walk.next(place.shown(), size);
                place.walk = Some(walk);
                next.flatten()
            }
        };
        self.ask_by_token(cx, reading, handle, token, location.is_none() || wanted.is_some())
    }

    /// For reading ahead: the entries after the reader's.
    fn read_beyond(
        &mut self,
        cx: &Context<J>,
        reading: &mut Reading,
        handle: OrderId,
        place: &Place,
        placed: &mut Placed,
    ) -> Result<(), Error> {
        let (spans, want) = (&self.orders[handle].readers.spans, reading.want);
        let Some((number, range)) = place.locate(spans) else { return Ok(()) };
        let (span, start) = (&spans.all[number], range.end + want.start as usize);
        placed.set((0..).zip(span.entries().skip(start).take(want.count as usize).cloned()).collect());
        match span.token(Side::After).cloned().filter(|_| span.count() < start + want.count as usize) {
            Some(token) if self.may_fetch(cx, reading, handle, Need::Fetch, None) => {
                reading.out.listing.wait_for_network(0);
                self.ask_by_token(cx, reading, handle, Some(token), true)
            }
            _ => Ok(()),
        }
    }

    fn ask_by_token(
        &mut self,
        cx: &Context<J>,
        reading: &Reading,
        handle: OrderId,
        token: Option<Token>,
        is_unknown: bool,
    ) -> Result<(), Error> {
        // A cursor is good only for the source that gave it.
        let rows = match token.as_deref().filter(|token| !Source::<J>::is_bare_token(token)) {
            Some(token) if Source::<J>::is_whole_token(token) => Rows::Whole,
            Some(_) => Rows::Ids,
            None => self.choose_rows(reading, handle, is_unknown),
        };
        let shape = self.shape(cx, handle, rows)?;
        let ask = Ask { token, ..self.orders[handle].pager.ask_from(shape, 0, reading.size, false) };
        self.ask(reading, handle, Part::Spans, ask, rows);
        Ok(())
    }

    /// Takes a reply for the spans, whose readers read `size` rows at a time.
    pub(super) fn take_step(
        &mut self,
        handle: OrderId,
        (shape, ask, size): (Shape, &Ask, u32),
        page: Page,
        stamp: Stamp,
    ) -> Result<(), Error> {
        let order = &mut self.orders[handle];
        let side = Way::of(ask.token.as_deref()).side();
        let (more, count) = ([page.more_before, page.more], (page.entries.len() + page.holes.len()) as u32);
        let mut ends = more.map(|more| more == Some(false));
        if let Some(side) = side {
            let is_last = order.pager.is_last(shape, ask, count);
            ends[side] = more[side].map_or(is_last, |more| !more);
        }
        ends[Side::Before] |= ask.token.is_none();
        let (readers, mut seen) = (&mut order.readers, Set::default());
        // A total beside a token may count only what is left.
        readers.spans.total =
            if ask.token.is_none() { page.total } else { readers.spans.total.max(page.total) };
        let entries = page.entries.into_iter().filter(|entry| seen.insert(entry.id.clone())).collect();
        let segment =
            Segment { entries, origin: ask.token.clone(), tokens: [page.token_before, page.token], stamp };
        readers.take(&Step {
            segment,
            side,
            ends,
            is_sure: side.is_some_and(|side| more[side].is_some()),
            revoked_at: order.revoked_at,
        })?;
        let began = readers.land_walks(size as usize).min(stamp.lease);
        readers.redo(order.pushes.since_requests(), began);
        // What an invalidation has left beside the rows would have them all fetched again when it is shown.
        readers.prune(order.revoked_at);
        order.stored.change_spans();
        Ok(())
    }

    /// Changes the place of the view with these watches, if it has one. Gives whether it has.
    fn move_place(
        &mut self,
        cx: &mut Context<J>,
        watches: &[Watch],
        change: impl FnOnce(&mut Place, &mut Spans, bool),
    ) -> bool {
        let Some(watch) = watches.first().filter(|watch| watch.watcher.part == Part::Spans) else {
            return false;
        };
        let order = &mut self.orders[watch.order];
        if let Some((place, spans)) = order.readers.place_of(watch.watcher.view) {
            change(place, spans, order.failure.take().is_some());
        }
        self.touch(cx, watch.order);
        true
    }

    /// Has the view show `size` more rows on this side, if it goes both ways. Gives whether it does.
    pub(crate) fn widen(&mut self, cx: &mut Context<J>, watches: &[Watch], side: Side, size: usize) -> bool {
        self.move_place(cx, watches, |place, _, has_failed| {
            // A page that has failed on one side must not hold up the other.
            place.more = if has_failed { [0; 2] } else { place.more };
            place.want_more(side, size);
        })
    }

    pub(super) fn show_new_in_place(&mut self, cx: &mut Context<J>, watches: &[Watch]) -> bool {
        self.move_place(cx, watches, |place, spans, _| {
            // What is held of the head may be from long before the reader left it.
            let has_jumped = place.show_new();
            if let Some(head) = spans.head().filter(|_| has_jumped) {
                spans.all[head].segments[0].stamp.lease = 0;
            }
        })
    }
}

/// The walk that opens `place`, or that loads its rows at `location` once more.
fn begin_walk<J: Json>(
    source: &Source<J>,
    spans: &Spans,
    place: &Place,
    location: Option<&Location>,
    size: usize,
) -> Walk {
    let ways_to = |row: &Entry| {
        source.ways_to(row).into_iter().map(|(token, side)| (Some(token), side)).collect::<Vec<Origin>>()
    };
    let Some(location @ (number, range)) = location else {
        return Walk::new(place.anchor.iter().flat_map(ways_to));
    };
    if place.reaches_start() {
        return Walk::from_start();
    }
    let row = spans.all[*number].entries().nth(range.start + (size / 2).min(range.len() / 2));
    let mut origins = row.map_or_else(Vec::new, ways_to);
    for segment in segments_at(spans, location).take(1) {
        if origins.is_empty() && segment.origin.is_none() && spans.all[*number].ends[Side::Before] {
            return Walk::from_start();
        }
        origins.extend(segment.origin.clone().map(|token| (Some(token), None)));
        origins.extend(segment.tokens[Side::After].clone().map(|token| (Some(token), Some(Side::Before))));
    }
    Walk::new(origins)
}
