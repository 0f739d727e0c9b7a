//! Reading the IDs of a view from a stored list, and asking for those that are missing or stale.

use super::Engine;
use super::order::{Part, Pending, Watcher};
use super::view::Kind;
use crate::base::stamp::remaining;
use crate::base::{Ask, Entry, Error, Millis, Shape, Stamp, Tick};
use crate::json::Json;
use crate::list::Mark;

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
    pub(super) reading: bool,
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
        self.reading |= !fetching;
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
        .collect::<Vec<_>>()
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
            self.leaf_order(list, &query, None)
                .and_then(|order| self.read_leaf(&mut reading, order, start, end))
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
            mark.is_some_and(|mark| {
                mark.stamp.lease
                    < self.orders[order].revoked_at.max(self.orders[order].end_doubted_at).max(reading.floor)
            })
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

    pub(super) fn watch_order(&mut self, view: u32, order: u32, part: Part, start: u64, end: u64) {
        let state = &mut self.orders[order];
        if !self.views[view].is_peek && self.views[view].published.is_none() && state.resident.hit() {
            self.disk.note_hit(&state.key);
        }
        state.end_doubted_at = state.end_doubted_at.max(self.views[view].check.force);
        state.watchers.push(Watcher { view, part, start, end });
        self.views[view].orders.push(order);
    }

    pub(super) fn leave_orders(&mut self, view: u32) {
        for order in std::mem::take(&mut self.views[view].orders) {
            self.orders[order].watchers.retain(|watcher| watcher.view != view);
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
    pub(super) fn has_expired(&self, view: u32, order: u32, stamp: &Stamp) -> bool {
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
            last = Some(last.map_or(failure.stamp.at, |last| last.max(failure.stamp.at)));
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
    pub(super) fn wants_whole(&mut self, view: u32, order: u32, cold: bool) -> bool {
        let state = &self.orders[order];
        let Some([ids, Some(_)]) = &state.sources else { return false };
        if ids.is_none() || !cold || self.views[view].kind == Kind::Listing {
            return ids.is_none();
        }
        let collection = &mut self.collections[self.views[view].collection as usize];
        let is_stored = self.disk.has_stored(&collection.name);
        let is_empty = !is_stored && !collection.index.values().any(|&item| self.items[item].copy.is_some());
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
            state.pending.push(Pending {
                ask,
                whole,
                parts: [false; 4],
                size: reading.size,
                started: false,
                echo: None,
            });
            self.asking[usize::from(!direct)].push_back(order);
            state.pending.len() - 1
        });
        state.pending[index].parts[part as usize] = true;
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
