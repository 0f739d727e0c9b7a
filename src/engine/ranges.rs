//! Reading a view's IDs from the grid: pages and windows of a list that can be jumped into.

use super::Engine;
use super::listing::{Need, Placed, Reading};
use super::order::Part;
use super::view::Kind;
use crate::base::{Ask, Error, Millis, Set, Tick};
use crate::json::Json;
use crate::list::{BLOCK, Slot};

/// A window asks for whole multiples of this, so that scrolling by a row is not a request a row.
const WINDOW_STEP: u32 = 25;

impl<J: Json> Engine<J> {
    pub(super) fn read_grid(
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
        let (mut entries, mut seen): (Placed, _) = (
            Vec::with_capacity(reading.size as usize),
            Set::with_capacity_and_hasher(reading.size as usize, Default::default()),
        );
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
                answered = answered.min(its.and(stamp).map_or(0, |stamp| stamp.answered()));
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
            if !seen.insert(&*entry.id) {
                clash = true;
            } else if is_window || !gaps {
                entries.push((position, entry.clone()));
            }
        }
        let listing = &mut reading.listing;
        (listing.complete, listing.total, listing.has_next) =
            (!gaps, grid.length(), grid.reaches(end) && (!gaps || grid.length().is_some()));
        if need == Need::Nothing
            && grid.extent.stamp.lease < self.orders[order].revoked_at.max(self.orders[order].end_doubted_at)
        {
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
}
