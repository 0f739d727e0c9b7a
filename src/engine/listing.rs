//! Reading the IDs of a view from a stored list, and asking for those that are missing or stale.

use super::Engine;
use super::order::{Part, Pending, Watcher};
use super::view::Kind;
use crate::base::stamp::remaining;
use crate::base::{Ask, Entry, Error, Gather, Keep, Map, Millis, Shape, Stamp, Tick};
use crate::json::Json;
use crate::list::{BLOCK, Mark, Run, Slot};

/// A window asks for whole multiples of this, so that scrolling by a row is not a request a row.
const WINDOW_STEP: u32 = 25;
/// The page size in which all of a list is read. With the overlap, it is a common largest one.
pub(super) const LISTING_SIZE: u32 = 95;

/// How a view's order stands.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Listing {
    /// Whether all the IDs wanted are known.
    pub(super) complete: bool,
    pub(super) total: Option<u64>,
    pub(super) has_next: bool,
    pub(super) stale: bool,
    pub(super) revoked: bool,
    /// How many reads and requests it waits for.
    pub(super) waits: u32,
    pub(super) fetching: bool,
    /// Whether a refresh is held back, by `minRefreshInterval` or by a write.
    pub(super) deferred: bool,
    /// Whether it waits for more than a refresh after an invalidation. If not, the oldest lease
    /// among what is being refreshed.
    pub(super) answered: Option<Tick>,
    /// The oldest time and lease among the IDs shown.
    pub(super) oldest: Option<(Millis, Tick)>,
    pub(super) error: Option<Error>,
    pub(super) new_count: u32,
    pub(super) wants_more: bool,
}

impl Listing {
    pub(super) fn wait(&mut self, fetching: bool, answered: Tick) {
        self.waits += 1;
        self.fetching |= fetching;
        self.answered = Some(self.answered.map_or(answered, |other| other.min(answered)));
    }
}

/// One reading of a view's order.
pub(super) struct Reading {
    pub(super) view: u32,
    pub(super) size: u32,
    /// Runs with an earlier lease count as revoked, for reasons of the view's or a merge's.
    pub(super) floor: Tick,
    pub(super) listing: Listing,
}

/// What a stamp calls for.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Need {
    Nothing,
    /// It is too old.
    Refresh,
    /// It has been invalidated.
    Replace,
    /// The view insists, or there is nothing to show.
    Fetch,
}

/// Entries with their positions.
pub(super) type Placed = Vec<(u64, Entry)>;

pub(super) fn place(entries: &[Entry], start: u64, end: u64) -> Placed {
    (0..end)
        .zip(entries)
        .skip(start.min(entries.len() as u64) as usize)
        .map(|(at, entry)| (at, entry.clone()))
        .gather()
}

impl<J: Json> Engine<J> {
    /// The view's entries, and how they stand.
    pub(super) fn list_view(&mut self, handle: u32) -> (Placed, Listing) {
        let view = &self.views[handle];
        let Some((list, query)) = view.list.clone().filter(|_| !view.cleared) else {
            let ids = if view.cleared { &[][..] } else { &view.ids };
            let total = Some(ids.len() as u64).filter(|_| !view.cleared);
            return (
                place(ids, 0, u64::MAX),
                Listing { complete: !view.cleared, total, ..Listing::default() },
            );
        };
        let (kind, start) = (view.kind, view.start);
        let (size, end) = if kind == Kind::Listing {
            (LISTING_SIZE, u64::MAX)
        } else {
            (view.count.max(1), start + u64::from(view.count))
        };
        let mut reading = Reading { view: handle, size, floor: view.mend, listing: Listing::default() };
        let options = &self.lists[list as usize];
        let entries = if options.merge.is_some() || options.bucket.is_some() {
            self.read_composite(&mut reading, list, &query, start, end)
        } else {
            let order = self.order(list, &query, None);
            self.read_leaf(&mut reading, order, start, end)
        };
        let mut listing = reading.listing;
        let entries = entries.unwrap_or_else(|error| {
            (listing.error, listing.complete) = (Some(error), false);
            Vec::new()
        });
        (if kind == Kind::Listing && listing.waits > 0 { Vec::new() } else { entries }, listing)
    }

    fn read_leaf(
        &mut self,
        reading: &mut Reading,
        order: u32,
        start: u64,
        end: u64,
    ) -> Result<Placed, Error> {
        let kind = self.views[reading.view].kind;
        if kind == Kind::Feed {
            self.read_chain(reading, order, Part::Feed, 0, 0)?;
            return Ok(self.show_feed(reading, order));
        }
        if matches!(kind, Kind::Page | Kind::Window) && self.shape(order, false)?.paging.has_positions() {
            return self.read_grid(reading, order, start, end);
        }
        let shown = self.read_chain(reading, order, Part::Chain, start, end)?;
        let Some(run) = self.orders[order].chain.run.as_ref().filter(|_| shown) else {
            return Ok(Vec::new());
        };
        let len = self.chain_len(order, Part::Chain) as u64;
        let listing = &mut reading.listing;
        listing.complete = run.entries().len() as u64 >= end.min(len) && (run.ended || len >= end);
        // After a refresh of the head alone, the old tail says nothing of the length.
        let is_revoked = |mark: Option<&Mark>| {
            mark.is_some_and(|mark| mark.stamp.lease < self.orders[order].revoked_at.max(reading.floor))
        };
        let knows_end = run.ended && (is_revoked(run.marks.first()) || !is_revoked(run.marks.last()));
        listing.total = if knows_end { Some(len) } else { run.total };
        listing.has_next = len > end || !run.ended;
        Ok(if kind == Kind::Listing && listing.waits > 0 {
            Vec::new()
        } else {
            place(run.entries(), start, end)
        })
    }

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

    pub(super) fn watch_order(&mut self, view: u32, order: u32, part: Part, start: u64, end: u64) {
        let state = &mut self.orders[order];
        if !self.views[view].is_peek && self.views[view].published.is_none() && state.resident.hit() {
            self.disk.note_hit(&state.key);
        }
        state.watchers.push(Watcher { view, part, start, end });
        self.views[view].orders.push(order);
    }

    pub(super) fn leave_orders(&mut self, view: u32) {
        for order in std::mem::take(&mut self.views[view].orders) {
            self.orders[order].watchers.keep(&mut |watcher| watcher.view != view);
            self.memory.review_order(order);
            self.abandoned = true;
        }
    }

    /// What `stamp` calls for. Notes it as shown.
    pub(super) fn judge(&self, reading: &mut Reading, order: u32, stamp: &Stamp, by_age: bool) -> Need {
        let (order, check) = (&self.orders[order], &self.views[reading.view].check);
        let list = &self.lists[order.list as usize];
        let has_ended =
            list.bucket.zip(order.bucket).is_some_and(|(unit, number)| stamp.at >= unit.start(number + 1));
        let stale_time = if has_ended { list.bucket_stale_time } else { list.policy.stale_time };
        let (at, lease) = reading.listing.oldest.unwrap_or((stamp.at, stamp.lease));
        reading.listing.oldest = Some((at.min(stamp.at), lease.min(stamp.lease)));
        if stamp.is_forced(check)
            || (stamp.arrived == 0 && reading.floor > 0 && reading.floor == self.views[reading.view].mend)
        {
            Need::Fetch
        } else if stamp.lease < order.revoked_at.max(reading.floor) {
            Need::Replace
        } else if by_age && stamp.is_older(stale_time.min(list.policy.max_age), check, self.now) {
            Need::Refresh
        } else {
            Need::Nothing
        }
    }

    /// Whether `stamp` is past `maxAge`, and no view shows what it stamps.
    fn has_expired(&self, view: u32, order: u32, stamp: &Stamp) -> bool {
        let (order, view) = (&self.orders[order], &self.views[view]);
        let shows_it = view.listing.complete && view.wanted_at <= view.check.tick;
        !shows_it
            && stamp.arrived < view.check.tick
            && view.check.at - stamp.at > self.lists[order.list as usize].policy.max_age
    }

    /// Whether to act on `need` now. `fetched_at` is when this instance last fetched the same.
    pub(super) fn may_fetch(
        &mut self,
        reading: &mut Reading,
        order: u32,
        need: Need,
        fetched_at: Option<Millis>,
    ) -> bool {
        let held = self.is_held(self.order_owner(order));
        let (state, view, listing) = (&self.orders[order], &self.views[reading.view], &mut reading.listing);
        listing.stale |= held || matches!(need, Need::Refresh | Need::Replace);
        listing.revoked |= held || need == Need::Replace;
        if need == Need::Nothing || view.is_peek {
            return false;
        }
        let mut last = fetched_at;
        if let Some(failure) = &state.failure {
            let floor = state.revoked_at.max(reading.floor).max(view.check.force);
            let since =
                if view.kind == Kind::Window { view.wanted_at.max(view.check.tick) } else { view.check.tick };
            if failure.stamp.arrived > since && failure.stamp.lease >= floor {
                listing.error = listing.error.take().or(failure.error.clone());
                return false;
            }
            last = Some(failure.stamp.at);
        }
        let interval = self.lists[state.list as usize].policy.min_refresh;
        let wait =
            last.filter(|_| need == Need::Refresh).map_or(0.0, |last| remaining(interval, last, self.now));
        if wait > 0.0 {
            self.wake_later(reading.view, wait);
        }
        let deferred = wait > 0.0 || (held && need < Need::Fetch);
        reading.listing.deferred |= deferred;
        !deferred
    }

    /// The shape of `ids` or of `pages`, or of whichever the list has.
    pub(super) fn shape(&mut self, order: u32, whole: bool) -> Result<Shape, Error> {
        let sources = self.sources(order)?;
        let source = sources[usize::from(whole)].as_ref().or(sources[usize::from(!whole)].as_ref());
        source
            .map(|(_, shape)| *shape)
            .ok_or_else(|| Error::config(&["a list needs `ids`, `pages` or `merge`"]))
    }

    /// Whether to ask for whole pages. `cold` says that no order is held for the rows wanted.
    fn wants_whole(&mut self, view: u32, order: u32, cold: bool) -> bool {
        let state = &self.orders[order];
        let Some([ids, Some(_)]) = &state.sources else { return false };
        if ids.is_none() || !cold || self.views[view].kind == Kind::Listing {
            return ids.is_none();
        }
        let collection = &mut self.collections[self.views[view].collection as usize];
        let is_stored = self.disk.has_stored(&collection.name);
        let is_empty = !is_stored && !collection.index.values().any(|item| self.items[item].copy.is_some());
        // Every fourth cold page asks for IDs, to see whether they still miss. So does a new sort.
        let goes_on = state.answered_at.is_some() && collection.cold_pages >= 2;
        collection.cold_pages += u32::from(goes_on);
        is_empty || (goes_on && !collection.cold_pages.is_multiple_of(4))
    }

    /// Queues a request, or joins the same one.
    pub(super) fn ask(&mut self, reading: &Reading, order: u32, part: Part, ask: Ask, whole: bool) {
        let state = &mut self.orders[order];
        let direct =
            self.views[reading.view].kind != Kind::Warm && self.views[reading.view].orders.len() <= 1;
        let index = state.pending.iter().position(|pending| pending.ask == ask).unwrap_or_else(|| {
            state.pending.push(Pending { ask, whole, parts: [false; 4], size: reading.size, started: false });
            self.asking[usize::from(!direct)].push_back(order);
            state.pending.len() - 1
        });
        state.pending[index].parts[part as usize] = true;
    }

    /// How many entries a chain has, read or not.
    fn chain_len(&self, order: u32, part: Part) -> usize {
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
                answered = answered.min(mark.stamp.lease);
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
            let ask = chain.ask(&state.pager, shape, reading.size);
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

    fn read_grid(
        &mut self,
        reading: &mut Reading,
        order: u32,
        start: u64,
        end: u64,
    ) -> Result<Placed, Error> {
        self.watch_order(reading.view, order, Part::Grid, start, end);
        let view = &self.views[reading.view];
        let (is_window, is_peek, coalescing) = (view.kind == Kind::Window, view.is_peek, view.coalescing);
        let mut loaded = true;
        for number in (start / BLOCK..end.div_ceil(BLOCK)).filter(|_| !is_peek) {
            loaded &= self.load_block(order, number);
        }
        if loaded
            && !is_peek
            && self.orders[order].grid.get(start).is_some_and(|slot| slot.stamp.arrived == 0)
        {
            // The next page's IDs share the transaction of this one's items.
            self.load_block(order, (end + u64::from(reading.size) - 1) / BLOCK);
        }
        let grid = &self.orders[order].grid;
        let (mut entries, mut seen): (Placed, _) =
            (Vec::with_capacity(reading.size as usize), Map::with_room(reading.size as usize));
        let (mut need, mut hull, mut gaps, mut clash) = (Need::Nothing, None, false, false);
        let (mut fetched_at, mut answered, mut leases, mut last) =
            (Some(Millis::INFINITY), Tick::MAX, (Tick::MAX, 0), None);
        for position in start..end {
            // Past the end, the last reply that said so speaks for the slot.
            let past_end = !grid.reaches(position) && grid.extent.end.is_some();
            let says_more = |slot: &&Slot| {
                !past_end || (slot.entry.is_none() && slot.stamp.lease > grid.extent.stamp.lease)
            };
            let slot = grid.get(position).filter(says_more);
            let stamp = slot.map(|slot| slot.stamp).or(past_end.then_some(grid.extent.stamp));
            if stamp.is_none() && !grid.reaches(position) && position > start {
                break;
            }
            let its = match (stamp, last) {
                (Some(stamp), Some((same, its))) if stamp == same => its,
                (Some(stamp), _) if !self.has_expired(reading.view, order, &stamp) => {
                    Some(self.judge(reading, order, &stamp, true))
                }
                _ => None,
            };
            last = stamp.map(|stamp| (stamp, its));
            gaps |= its.is_none();
            if its != Some(Need::Nothing) {
                hull = Some((
                    hull.map_or(position, |(from, _)| from),
                    if past_end { end } else { position + 1 },
                ));
                need = if its.is_none_or(|its| its > need) { its.unwrap_or(Need::Fetch) } else { need };
                reading.listing.stale |= matches!(its, Some(Need::Refresh | Need::Replace));
                answered = answered.min(its.and(stamp).map_or(0, |stamp| stamp.lease));
                fetched_at = fetched_at
                    .zip(stamp.filter(|stamp| stamp.arrived > 0))
                    .map(|(at, stamp)| at.min(stamp.at));
            }
            if past_end {
                break;
            }
            let Some((entry, stamp)) =
                slot.filter(|_| its.is_some()).and_then(|slot| Some((slot.entry.as_ref()?, slot.stamp)))
            else {
                continue;
            };
            leases = (leases.0.min(stamp.lease), leases.1.max(stamp.lease));
            if !seen.insert(&entry.id, 0) {
                clash = true;
            } else if is_window || !gaps {
                entries.push((position, entry.clone()));
            }
        }
        let listing = &mut reading.listing;
        (listing.complete, listing.total, listing.has_next) =
            (!gaps, grid.length(), grid.reaches(end) && (!gaps || grid.length().is_some()));
        if need == Need::Nothing && grid.extent.stamp.lease < self.orders[order].revoked_at {
            // The rows have been refreshed, but the end has not been seen since.
            listing.total = grid.extent.total;
        }
        if !loaded {
            listing.wait(false, 0);
            return Ok(entries);
        }
        // Runs from before and after a shift do not join: once, the whole range is fetched again.
        let is_torn = leases.0 < leases.1 && (clash || (leases.0 < grid.shifted && grid.shifted <= leases.1));
        if is_torn && need == Need::Nothing && !is_peek {
            self.mend_view(reading.view);
        }
        let Some((mut from, mut to)) = hull.filter(|_| self.may_fetch(reading, order, need, fetched_at))
        else {
            reading.listing.stale |= self.is_held(self.order_owner(order));
            return Ok(entries);
        };
        reading.listing.wait(true, answered);
        if is_window {
            // Taking in a known row on either side shows whether the list has shifted.
            let step = u64::from(reading.size.min(WINDOW_STEP));
            let (before, after) = (u64::from(from > start), u64::from(to < end));
            (from, to) = (
                if before > 0 { from - 1 } else { from - from % step },
                if after > 0 { to + 1 } else { to.next_multiple_of(step) },
            );
        }
        let (first, last) = hull.unwrap_or_default();
        let mut at = first;
        while at < last && !coalescing {
            let covers = |ask: &Ask| (ask.offset..ask.offset + u64::from(ask.limit)).contains(&at);
            let state = &mut self.orders[order];
            if let Some(pending) = state.pending.iter_mut().find(|pending| covers(&pending.ask)) {
                pending.parts[Part::Grid as usize] = true;
                at = pending.ask.offset + u64::from(pending.ask.limit);
                at = if state.grid.length().is_some() { at } else { last };
                continue;
            }
            let whole = self.wants_whole(reading.view, order, gaps && entries.is_empty());
            let (shape, pager) = (self.shape(order, whole)?, &self.orders[order].pager);
            let ask = Some(pager.ask_at(shape, if at == first { from } else { at }, to, reading.size))
                .filter(covers);
            let ask = ask.unwrap_or_else(|| pager.ask_at(shape, at, to, reading.size));
            // Where the list may end with any page, the next is asked for only after it.
            let goes_on = covers(&ask) && self.orders[order].grid.length().is_some();
            at = if goes_on { ask.offset + u64::from(ask.limit) } else { last };
            self.ask(reading, order, Part::Grid, ask, whole);
        }
        Ok(entries)
    }

    /// Has the view's order fetched again, once between checks. Gives whether it will be.
    pub(super) fn mend_view(&mut self, handle: u32) -> bool {
        let tick = self.next_tick();
        let view = &mut self.views[handle];
        if std::mem::replace(&mut view.mended, true) {
            return false;
        }
        (view.mend, view.relist) = (tick, true);
        true
    }
}
