//! Reading from a chain: feeds, and pages of a list that can only be walked from its head.

use super::reading::{Need, Reading};
use super::{Orders, Part, Placed, Rows, Watch};
use crate::base::{Error, Millis, Paging, Side, Tick};
use crate::engine::context::Context;
use crate::engine::handles::{OrderId, Priority};
use crate::engine::options::ViewKind;
use crate::json::Json;
use crate::list::Mark;
use crate::source::Source;
use crate::store::lists::RunKind;

/// The page size in which all of a numbered list is read: those have no overlap to leave room for.
const NUMBERED_LISTING_SIZE: u32 = 100;

/// What the pages of a chain call for, as far as a view reads.
struct Survey {
    need: Need,
    /// Whether any is past `maxAge`.
    is_hidden: bool,
    /// When this engine last fetched the head.
    fetched_at: Option<Millis>,
    answered_lease: Option<Tick>,
}

impl<J: Json> Orders<J> {
    /// Reads a page, a window or a listing.
    pub(super) fn read_walked(
        &mut self,
        cx: &mut Context<J>,
        reading: &mut Reading,
        handle: OrderId,
        end: u64,
        placed: &mut Placed,
    ) -> Result<(), Error> {
        let start = reading.want.first();
        let may_show = self.read_chain(cx, reading, handle, RunKind::Chain, (start, end))?;
        let (order, listing) = (&self.orders[handle], &mut reading.out.listing);
        listing.loaded = order
            .chain
            .walk
            .as_ref()
            .or(order.chain.run.as_ref())
            .filter(|_| reading.want.kind == ViewKind::Listing)
            .map_or(0, |run| run.entries().len() as u32);
        let Some(run) = order.chain.run.as_ref().filter(|_| may_show) else {
            placed.clear();
            return Ok(());
        };
        let len = order.stored_len(RunKind::Chain) as u64;
        listing.is_complete = run.entries().len() as u64 >= end.min(len) && (run.ended || len >= end);
        // After a refresh of the head alone, the old tail says nothing of the length.
        let is_doubted = |mark: Option<&Mark>| {
            mark.is_some_and(|mark| mark.stamp.lease < order.end_floor().max(reading.floor))
        };
        let knows_end = run.ended && (is_doubted(run.marks.first()) || !is_doubted(run.marks.last()));
        listing.total = if knows_end { Some(len) } else { run.total };
        listing.has_next = len > end || !run.ended;
        let count = if reading.want.kind == ViewKind::Listing && listing.waits > 0 {
            0
        } else {
            (end - start).min(len)
        };
        placed.set_run(run, start.min(len) as usize, count as usize, start);
        Ok(())
    }

    pub(super) fn read_feed(
        &mut self,
        cx: &mut Context<J>,
        reading: &mut Reading,
        order: OrderId,
        placed: &mut Placed,
    ) -> Result<(), Error> {
        let (start, count) =
            if reading.want.is_ahead { (reading.want.start, reading.want.count) } else { (0, 0) };
        self.read_chain(cx, reading, order, RunKind::Feed, (0, start + u64::from(count)))?;
        self.keep_live(cx, reading, order);
        let feed = &self.orders[order].feed;
        match &feed.chain.run {
            Some(run) if reading.want.is_ahead => {
                placed.set_run(run, feed.need() + start as usize, count as usize, 0)
            }
            _ => self.show_feed(reading, order, placed),
        }
        Ok(())
    }

    /// A live feed shows its new rows as soon as it has them.
    pub(super) fn keep_live(&mut self, cx: &mut Context<J>, reading: &Reading, order: OrderId) {
        let feed = &mut self.orders[order].feed;
        let head = feed.ahead.as_ref().or(feed.chain.run.as_ref()).and_then(|run| run.marks.first());
        let is_live = head.is_some_and(|head| head.stamp.lease >= reading.want.live_from);
        if is_live && !reading.want.is_peek && feed.new_count() > 0 {
            feed.show_new();
            self.deepen_feed(cx, order, reading.size);
            self.save_run(cx, order, RunKind::Feed);
            self.touch(cx, order);
        }
    }

    pub(super) fn show_feed(&self, reading: &mut Reading, order: OrderId, placed: &mut Placed) {
        let (feed, len) = (&self.orders[order].feed, self.orders[order].stored_len(RunKind::Feed));
        let Some(run) =
            feed.chain.run.as_ref().filter(|run| run.entries().len() >= (feed.hidden + feed.depth).min(len))
        else {
            return placed.clear();
        };
        let listing = &mut reading.out.listing;
        listing.is_complete = feed.depth > 0 || run.ended;
        listing.total = feed.ahead.as_ref().unwrap_or(run).length().map(|total| total.max(len as u64));
        listing.has_next = feed.has_next() || len > feed.need();
        listing.new_count = feed.new_count() as u32;
        listing.wants_more = feed.more > 0 && feed.depth >= reading.size as usize;
        placed.set_run(run, feed.hidden, feed.depth, 0);
    }

    /// Brings a chain up to date from `start` to `end`, or a feed to `end` rows past its depth. Gives whether it
    /// may be shown.
    pub(super) fn read_chain(
        &mut self,
        cx: &mut Context<J>,
        reading: &mut Reading,
        order: OrderId,
        kind: RunKind,
        (start, end): (u64, u64),
    ) -> Result<bool, Error> {
        self.watch(cx, reading, order, Part::Run(kind), (start, end));
        let (want, is_feed) = (reading.want, kind == RunKind::Feed);
        let mut is_loaded = want.is_peek || self.load_run(cx, order, kind, false);
        if is_feed && is_loaded {
            is_loaded = self.start_feed(cx, order, want.is_peek);
        }
        let state = &self.orders[order];
        let end = if is_feed {
            state.feed.need().max(reading.size as usize) + end as usize
        } else {
            end.min(u32::MAX.into()) as usize
        };
        let (len, survey) =
            (state.stored_len(kind), self.survey_chain(cx, reading, order, kind, (start, end)));
        if survey.is_hidden
            && !want.is_peek
            && is_loaded
            && state.watchers.len() == 1
            && !state.is_asking(Part::Run(kind))
        {
            self.orders[order].drop_run(kind);
        }

        let held = self.orders[order].chain(kind).run.as_ref().map_or(0, |run| run.entries().len());
        if is_loaded && !want.is_peek && (survey.need > Need::Nothing || held < end) {
            is_loaded = self.load_run(cx, order, kind, true);
        }
        if is_feed && !want.is_ahead && (is_loaded || held >= end) {
            self.deepen_feed(cx, order, reading.size);
        }
        if is_loaded {
            self.refresh_or_grow(cx, reading, order, kind, &survey, (end, len))?;
        } else {
            reading.out.listing.is_stale |= survey.need > Need::Nothing;
            reading.out.listing.wait_for_disk();
        }
        Ok(!survey.is_hidden)
    }

    /// A new feed starts from what pre-warming has left. Gives whether that has been read.
    fn start_feed(&mut self, cx: &mut Context<J>, handle: OrderId, is_peek: bool) -> bool {
        let chain = &self.orders[handle].feed.chain;
        if chain.run.is_some() || chain.walk.is_some() {
            return true;
        }
        let is_loaded = is_peek || self.load_run(cx, handle, RunKind::Chain, true);
        if is_loaded {
            let order = &mut self.orders[handle];
            order.feed.chain.run = order.chain.run.as_ref().map(|run| run.fork());
            order.rest(RunKind::Feed);
        }
        is_loaded
    }

    fn survey_chain(
        &self,
        cx: &Context<J>,
        reading: &mut Reading,
        handle: OrderId,
        kind: RunKind,
        (start, end): (u64, usize),
    ) -> Survey {
        let mut survey =
            Survey { need: Need::Nothing, is_hidden: false, fetched_at: None, answered_lease: None };
        let order = &self.orders[handle];
        let ahead = order.feed.ahead.as_ref().filter(|_| kind == RunKind::Feed);
        let Some(run) = ahead.or(order.chain(kind).run.as_ref()) else { return survey };
        for &Mark { end: mark_end, stamp } in &run.marks {
            // Paging forward goes on from the last cursor, unless that is from an earlier visit.
            let age_counts = mark_end as u64 > start
                || stamp.arrived == 0
                || (run.ended && mark_end == order.stored_len(kind));
            let need = self.need(cx, reading, handle, stamp);
            survey.is_hidden |= self.is_hidden(cx, reading, handle, stamp);
            if need > Need::Refresh || (need == Need::Refresh && age_counts) {
                survey.need = survey.need.max(need);
                survey.answered_lease =
                    Some(survey.answered_lease.unwrap_or(Tick::MAX).min(stamp.answered()));
                survey.fetched_at =
                    Some(run.marks[0].stamp).filter(|head| head.arrived > 0).map(|head| head.at);
            }
            if mark_end >= end.max(1) {
                break;
            }
        }
        survey
    }

    /// Asks for the next page of a chain that must have `end` entries, and has had `len`.
    fn refresh_or_grow(
        &mut self,
        cx: &mut Context<J>,
        reading: &mut Reading,
        handle: OrderId,
        kind: RunKind,
        survey: &Survey,
        (end, len): (usize, usize),
    ) -> Result<(), Error> {
        let (chain, want) = (self.orders[handle].chain(kind), reading.want);
        let is_short = chain.run.as_ref().is_none_or(|run| !run.ended && run.entries().len() < end);
        let need = if survey.is_hidden || (is_short && survey.need == Need::Replace) {
            Need::Fetch
        } else {
            survey.need
        };
        let refreshes = chain.run.is_some() && self.may_fetch(cx, reading, handle, need, survey.fetched_at);
        reading.out.listing.is_stale |= survey.need.is_stale();
        let goes_on = refreshes
            || ((is_short || (chain.walk.is_some() && !want.is_ahead))
                && self.may_fetch(cx, reading, handle, Need::Fetch, None));

        let order = &mut self.orders[handle];
        if !goes_on {
            if !want.is_peek && want.priority == Priority::Visible {
                order.rest(kind);
            }
            if kind == RunKind::Feed
                && !want.is_ahead
                && reading.out.listing.error.is_some()
                && order.feed.show_loaded()
            {
                self.touch(cx, handle);
            }
            return Ok(());
        }
        reading.out.listing.wait_for_network(survey.answered_lease.filter(|_| !is_short).unwrap_or(0));
        if want.is_ahead && order.chain(kind).walk.is_some() && order.chain(kind).run.is_some() {
            // A view on the screen is refreshing it.
            return Ok(());
        }
        let asked = order.pending.iter().find(|pending| pending.parts.contains(&Part::Run(kind)));
        let asked = asked.map(|pending| (pending.ask.clone(), pending.rows));
        let chain = order.chain_mut(kind);
        chain.goal = chain.goal.max(end.min(len));
        if let Some((ask, rows)) = asked {
            self.ask(reading, handle, Part::Run(kind), ask, rows);
            return Ok(());
        } else if refreshes {
            chain.walk.get_or_insert_default();
        }
        self.ask_for_next(cx, reading, handle, kind)
    }

    fn ask_for_next(
        &mut self,
        cx: &Context<J>,
        reading: &Reading,
        handle: OrderId,
        kind: RunKind,
    ) -> Result<(), Error> {
        let has_positions = self.shape(cx, handle, Rows::Ids)?.paging.has_positions();
        let chain = self.orders[handle].chain_mut(kind);
        // The pages on the way to a later one are not going to show.
        let is_wanted = kind == RunKind::Feed
            || chain.growing().entries().len() as u64 + u64::from(reading.size) > reading.want.start;
        let is_unknown = (is_wanted || reading.is_composite) && (chain.run.is_none() || chain.walk.is_none());
        // A cursor is good only for the source that gave it.
        let rows = match chain.growing().token.as_deref().filter(|_| !has_positions) {
            Some(token) if Source::<J>::is_whole_token(token) => Rows::Whole,
            Some(_) => Rows::Ids,
            None => self.choose_rows(reading, handle, is_unknown),
        };
        let shape = self.shape(cx, handle, rows)?;
        let is_numbered_listing = reading.want.kind == ViewKind::Listing
            && reading.want.count == 0
            && shape.paging == Paging::Numbered;
        let size = if is_numbered_listing { NUMBERED_LISTING_SIZE } else { reading.size };
        let order = &mut self.orders[handle];
        let chain = if kind == RunKind::Feed { &mut order.feed.chain } else { &mut order.chain };
        let ask = chain.ask(&order.pager, shape, size);
        self.ask(reading, handle, Part::Run(kind), ask, rows);
        Ok(())
    }

    pub(super) fn deepen_feed(&mut self, cx: &mut Context<J>, order: OrderId, size: u32) {
        let feed = &mut self.orders[order].feed;
        let depth = feed.depth;
        feed.deepen(size as usize);
        if feed.depth != depth {
            self.save_run(cx, order, RunKind::Feed);
            self.touch(cx, order);
        }
    }

    /// Shows the new rows of the feed that a view `watches`.
    pub(crate) fn show_new(&mut self, cx: &mut Context<J>, watches: &[Watch]) {
        if let Some(watch) = watches.first().filter(|_| !self.show_new_in_place(cx, watches)) {
            self.orders[watch.order].feed.show_new();
            self.feed_moved(cx, watches);
        }
    }

    /// Has that feed show `size` more rows. The app has `shown` rows, which may be `initialData` alone.
    pub(crate) fn show_more(&mut self, cx: &mut Context<J>, watches: &[Watch], size: usize, shown: usize) {
        let Some(watch) = watches.first().filter(|_| !self.widen(cx, watches, Side::After, size)) else {
            return;
        };
        let feed = &mut self.orders[watch.order].feed;
        if feed.has_next() {
            feed.more = feed.more.max(size);
        } else if feed.chain.run.is_none() && shown > 0 {
            feed.more = shown + size;
        }
        self.feed_moved(cx, watches);
    }

    /// The reader has asked for something, so what has failed is tried again.
    fn feed_moved(&mut self, cx: &mut Context<J>, watches: &[Watch]) {
        watches.iter().for_each(|watch| self.orders[watch.order].failure = None);
        self.save_run(cx, watches[0].order, RunKind::Feed);
        self.touch(cx, watches[0].order);
    }
}
