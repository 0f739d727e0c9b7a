//! Reading a view's IDs from a chain: feeds, and pages of a list that cannot be jumped into.

use super::Engine;
use super::listing::{Need, Placed, Reading, place};
use super::order::Part;
use crate::base::{Error, Tick};
use crate::json::Json;
use crate::list::Run;

impl<J: Json> Engine<J> {
    pub(super) fn show_feed(&self, reading: &mut Reading, order: u32) -> Placed {
        let (feed, listing) = (&self.orders[order].feed, &mut reading.listing);
        let Some(run) = feed.chain.run.as_ref().filter(|run| {
            run.entries().len() >= (feed.hidden + feed.depth).min(self.chain_len(order, Part::Feed))
        }) else {
            return Vec::new();
        };
        listing.complete = feed.depth > 0 || run.ended;
        listing.total = feed
            .ahead
            .as_ref()
            .unwrap_or(run)
            .length()
            .map(|total| total.max(self.chain_len(order, Part::Feed) as u64));
        listing.has_next = feed.has_next() || self.chain_len(order, Part::Feed) > feed.need();
        listing.new_count = feed.new_count() as u32;
        listing.wants_more = feed.more > 0 && feed.depth >= reading.size as usize;
        place(feed.shown(), 0, u64::MAX)
    }

    /// How many entries a chain has, read or not.
    pub(super) fn chain_len(&self, order: u32, part: Part) -> usize {
        let order = &self.orders[order];
        let unread = order.stored[part as usize].load != super::order::Load::All;
        order.chain(part).run.as_ref().map_or(0, |run| {
            if unread {
                order.stored[part as usize].outline.len.max(run.entries().len())
            } else {
                run.entries().len()
            }
        })
    }

    /// Brings a chain up to date from `start` to `end`, or a feed to its depth. Gives whether it
    /// may be shown.
    pub(super) fn read_chain(
        &mut self,
        reading: &mut Reading,
        order: u32,
        part: Part,
        start: u64,
        end: u64,
    ) -> Result<bool, Error> {
        self.watch_order(reading.view, order, part, start, end);
        let (shape, is_peek) = (self.shape(order, false)?, self.views[reading.view].is_peek);
        let is_feed = part == Part::Feed;
        let mut loaded = is_peek || self.load_chain(order, part, false);
        if is_feed
            && loaded
            && self.orders[order].feed.chain.run.is_none()
            && self.orders[order].feed.chain.walk.is_none()
        {
            // A new feed starts from what pre-warming has left.
            loaded = is_peek || self.load_chain(order, Part::Chain, true);
            if loaded {
                let state = &mut self.orders[order];
                state.feed.chain.run = state.chain.run.clone();
                state.feed.chain.run.iter_mut().for_each(|run| run.saved = 0);
                state.rest(Part::Feed);
            }
        }
        let (mut need, mut fetched_at, mut answered) = (Need::Nothing, None, Tick::MAX);
        let state = &self.orders[order];
        let end = if is_feed {
            state.feed.need().max(reading.size as usize)
        } else {
            end.min(u32::MAX.into()) as usize
        };
        let (len, mut from, mut expired) = (self.chain_len(order, part), 0, false);
        let head = if is_feed { state.feed.ahead.as_ref() } else { None }.or(state.chain(part).run.as_ref());
        for mark in head
            .map_or(&[][..], |run| &run.marks)
            .iter()
            .take_while(|mark| std::mem::replace(&mut from, mark.end) < end.max(1))
        {
            // Paging forward goes on from the last cursor, unless that is from an earlier visit.
            let by_age = mark.end as u64 > start
                || mark.stamp.arrived == 0
                || head.is_some_and(|run| run.ended && mark.end == len);
            let its = self.judge(reading, order, &mark.stamp, by_age);
            expired |= self.has_expired(reading.view, order, &mark.stamp);
            if its > Need::Nothing {
                answered = answered.min(mark.stamp.answered());
                fetched_at = head
                    .and_then(|run| run.marks.first())
                    .filter(|mark| mark.stamp.arrived > 0)
                    .map(|mark| mark.stamp.at);
            }
            if its > need {
                need = its;
            }
        }
        if expired && !is_peek && loaded && state.watchers.len() == 1 && !state.is_asking(part) {
            let state = &mut self.orders[order];
            if is_feed {
                state.feed = Default::default()
            } else {
                state.chain = Default::default()
            }
            state.stored[part as usize] =
                super::order::Stored { load: super::order::Load::All, ..Default::default() };
        }
        let held = self.orders[order].chain(part).run.as_ref().map_or(0, |run| run.entries().len());
        if loaded && !is_peek && (need > Need::Nothing || held < end) {
            loaded = self.load_chain(order, part, true);
        }
        if is_feed && (loaded || held >= end) {
            self.deepen_feed(order, reading.size);
        }
        let chain = self.orders[order].chain(part);
        let is_short = chain.run.as_ref().is_none_or(|run: &Run| !run.ended && run.entries().len() < end);
        let (is_first, is_walking) = (chain.run.is_none(), chain.walk.is_some());
        if !loaded {
            reading.listing.stale |= need > Need::Nothing;
            reading.listing.wait(false, 0);
            return Ok(!expired);
        }
        let refreshes = !is_first
            && self.may_fetch(
                reading,
                order,
                if expired || (is_short && need == Need::Replace) { Need::Fetch } else { need },
                fetched_at,
            );
        reading.listing.stale |= need > Need::Nothing && need < Need::Fetch;
        if !(refreshes || ((is_short || is_walking) && self.may_fetch(reading, order, Need::Fetch, None))) {
            if !is_peek && self.views[reading.view].kind != super::view::Kind::Warm {
                self.orders[order].rest(part);
            }
            if is_feed && reading.listing.error.is_some() && self.orders[order].feed.show_loaded() {
                self.touch_order(order);
            }
            return Ok(!expired);
        }
        reading.listing.wait(true, if is_short || answered == Tick::MAX { 0 } else { answered });
        let state = &mut self.orders[order];
        let is_asking = state.is_asking(part);
        let chain = state.chain_mut(part);
        if refreshes && !is_asking {
            chain.walk.get_or_insert_default();
        }
        chain.goal = chain.goal.max(end.min(len));
        if !is_asking {
            let cold = chain.run.is_none() || chain.walk.is_none();
            let token = chain.growing().token.clone().filter(|_| !shape.paging.has_positions());
            let whole = match token {
                Some(token) => crate::source::Source::<J>::is_whole_token(&token),
                None => self.wants_whole(reading.view, order, cold),
            };
            let shape = self.shape(order, whole)?;
            let state = &mut self.orders[order];
            let chain = if is_feed { &mut state.feed.chain } else { &mut state.chain };
            let is_listing = self.views[reading.view].kind == super::view::Kind::Listing;
            // Numbered pages have no overlap to leave room for.
            let size =
                if is_listing && shape.paging == crate::base::Paging::Numbered { 100 } else { reading.size };
            let ask = chain.ask(&state.pager, shape, size);
            self.ask(reading, order, part, ask, whole);
        }
        Ok(!expired)
    }

    pub(super) fn deepen_feed(&mut self, order: u32, size: u32) {
        let state = &mut self.orders[order];
        let depth = state.feed.depth;
        state.feed.deepen(size as usize);
        if state.feed.depth != depth {
            state.stored[Part::Feed as usize].dirty = true;
            self.save_order(order);
            self.touch_order(order);
        }
    }
}
