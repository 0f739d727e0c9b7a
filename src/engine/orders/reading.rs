//! One reading of a list for a view: what the view wants, and whether what is held will do.

use super::watchers::{Watch, Watcher};
use super::{Orders, Part, Placed, Query, Rows, Sources};
use crate::base::stamp::remaining;
use crate::base::{Check, Error, Meta, Millis, Paging, Set, Side, Stamp, Tick};
use crate::engine::context::Context;
use crate::engine::freshness::{Evidence, Verdict, awaits_write, judge};
use crate::engine::handles::{Cached, Holding, ListId, Mode, OrderId, Priority, ViewId};
use crate::engine::options::ViewKind;
use crate::json::Json;
use crate::list::{FeedOptions, Reader};
use crate::store::queue_of_base;

/// The page size in which all of a list is read. With the overlap, it is a common largest one.
pub(super) const READ_SIZE: u32 = 95;

/// The size of the page that a count asks for, which a view that comes later may share.
const COUNT_SIZE: u32 = 20;
/// For how long an order that was warmed for a view is not checked again.
const WARM_TIME: Millis = 5000.0;

/// What the app has asked of a feed since it was last read.
#[derive(Clone, Copy, Default)]
pub(crate) struct Steps {
    /// A page more, on each side.
    pub(crate) pages: [bool; 2],
    /// This many rows at least.
    pub(crate) least: usize,
    pub(crate) shows_new: bool,
    /// That a page which has failed is to hold up no other.
    pub(crate) gives_up: bool,
}

impl Steps {
    /// Has `reader` want the rows that they ask for.
    pub(crate) fn ask_of(self, reader: &mut Reader) {
        if self.gives_up {
            reader.want_nothing();
        }
        reader.want_rows(self.least);
        // A plain feed that has no rows yet has no next page either.
        let may_go_on = !reader.is_new() || reader.options().goes_back();
        for side in Side::BOTH.into_iter().filter(|side| self.pages[*side] && may_go_on) {
            reader.want_more(side);
        }
    }
}

/// What a feed wants, beside what any view does.
#[derive(Clone)]
pub(crate) struct FeedWant {
    /// Names its reader, for as long as the app holds the feed.
    pub(crate) key: u32,
    pub(crate) options: FeedOptions,
    pub(crate) steps: Steps,
    /// It shows its new rows at once if its head has this lease, or a later one.
    pub(crate) live_from: Tick,
}

/// What a view wants of a list.
pub(crate) struct Want {
    pub(crate) view: ViewId,
    pub(crate) kind: ViewKind,
    pub(crate) mode: Mode,
    pub(crate) start: u64,
    pub(crate) count: u32,
    pub(crate) check: Check,
    /// The tick at which it came to want these rows.
    pub(crate) wanted_at: Tick,
    /// IDs with an earlier lease are to be fetched again, to repair something.
    pub(crate) refetch_before: Tick,
    /// Whether this is its first reading.
    pub(crate) is_new: bool,
    /// Whether it shows these rows already.
    pub(crate) is_shown: bool,
    /// Whether it is a window that is still moving, and so asks for nothing.
    pub(crate) is_moving: bool,
    pub(crate) holding: Holding,
    /// Whether it has its rows fetched again for the sake of their items.
    pub(crate) needs_items: bool,
    pub(crate) feed: Option<FeedWant>,
    /// Whether it warms rows that a view is about to show.
    pub(crate) warms: bool,
    /// Whether it refreshes a whole list by itself, with `since`.
    pub(crate) renews: bool,
}

/// How a view's order stands.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct OrderState {
    /// Whether all the IDs wanted are known.
    pub(crate) is_complete: bool,
    pub(crate) total: Option<u64>,
    pub(crate) has_next: bool,
    pub(crate) is_stale: bool,
    pub(crate) is_revoked: bool,
    /// How many reads and requests it waits for.
    pub(crate) waits: u32,
    pub(crate) is_fetching: bool,
    pub(crate) is_reading: bool,
    /// Whether it is time for that view to do so.
    pub(crate) wants_renewal: bool,
    /// Whether a refresh is held back, by `minRefreshInterval` or by a write.
    pub(crate) is_deferred: bool,
    /// The oldest lease among what it waits to have refreshed, or 0 where it has nothing yet.
    pub(crate) answered_lease: Option<Tick>,
    /// The oldest time and lease among the IDs shown.
    pub(crate) oldest: Option<(Millis, Tick)>,
    /// The stamp of the latest reply of its orders.
    pub(crate) latest: Option<Stamp>,
    pub(crate) error: Option<Error>,
    pub(crate) new_count: u32,
    pub(crate) wants_more: bool,
    /// How many IDs a read of them all has so far.
    pub(crate) loaded: u32,
    pub(crate) has_previous: bool,
    pub(crate) wants_previous: bool,
    pub(crate) meta: Option<Meta>,
}

impl Want {
    /// Whether it only looks, and starts nothing.
    pub(super) fn is_peek(&self) -> bool {
        self.mode == Mode::Peek
    }

    /// Whether it reads ahead, and so takes any IDs that are held, however stale.
    pub(super) fn is_ahead(&self) -> bool {
        self.mode == Mode::Ahead
    }

    pub(super) fn priority(&self) -> Priority {
        self.kind.priority(self.mode)
    }

    /// The position of the first entry that it takes. A sweep looks through them all.
    pub(crate) fn first(&self) -> u64 {
        if self.kind == ViewKind::Sweep { 0 } else { self.start }
    }
}

impl OrderState {
    pub(crate) fn show_reader(&mut self, reader: &Reader, has_next: bool) {
        (self.has_previous, self.has_next, self.new_count) =
            (!reader.reaches_start(), has_next, reader.new_count() as u32);
        (self.wants_previous, self.wants_more) =
            (reader.awaits()[Side::Before], reader.awaits()[Side::After]);
    }

    fn wait(&mut self, answered_lease: Tick) {
        self.waits += 1;
        self.answered_lease =
            Some(self.answered_lease.map_or(answered_lease, |other| other.min(answered_lease)));
    }

    pub(super) fn wait_for_disk(&mut self) {
        self.is_reading = true;
        self.wait(0);
    }

    pub(super) fn wait_for_network(&mut self, answered_lease: Tick) {
        self.is_fetching = true;
        self.wait(answered_lease);
    }
}

/// What comes of a reading, beside the entries.
#[derive(Default)]
pub(crate) struct Findings {
    pub(crate) state: OrderState,
    /// The orders that the view now watches.
    pub(crate) watches: Vec<Watch>,
    /// When to read again, for a refresh that had to wait.
    pub(crate) wake_after: Option<Millis>,
    /// Whether the rows are from before and after a shift, and so must be fetched again as one.
    pub(crate) is_torn: bool,
}

pub(super) struct Reading<'a> {
    pub(super) want: &'a Want,
    /// How many entries to ask for at a time.
    pub(super) size: u32,
    /// IDs with an earlier lease count as revoked, for reasons of the view's or a merge's.
    pub(super) floor: Tick,
    /// Invalidations after this tick do not concern the view.
    pub(super) horizon: Tick,
    /// Whether the list is made of others, most of whose rows are not going to show.
    pub(super) is_composite: bool,
    /// The orders that the view still asks for rows. In any other, its walk is over.
    pub(super) supplied: Set<OrderId>,
    pub(super) out: Findings,
}

/// What some IDs call for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Need {
    Nothing,
    /// It is too old.
    Refresh,
    /// It has been invalidated.
    Replace,
    /// The view insists, or there is nothing to show.
    Fetch,
}

impl Need {
    pub(super) fn is_stale(self) -> bool {
        matches!(self, Self::Refresh | Self::Replace)
    }
}

impl<J: Json> Orders<J> {
    /// Brings `placed` up to date, and asks for the IDs that are missing or stale. The view has
    /// had the `old` watches until now.
    pub(crate) fn read(
        &mut self,
        cx: &mut Context<J>,
        (list, query): (ListId, &Query<J>),
        want: &Want,
        old: &[Watch],
        placed: &mut Placed,
    ) -> Findings {
        self.unwatch(cx, old);
        let (size, end) = match want.kind {
            ViewKind::Count => (COUNT_SIZE, 1),
            ViewKind::AllIds | ViewKind::Base => {
                (if want.count > 0 { want.count } else { READ_SIZE }, u64::MAX)
            }
            _ => (want.count.max(1), want.start + u64::from(want.count)),
        };
        let is_composite = cx.catalog[list].is_composite();
        // What is not on the screen is read once. Else it might never be, while writes keep coming.
        let horizon = if (want.kind.is_on_screen() || want.kind == ViewKind::Base) && !want.warms {
            Tick::MAX
        } else {
            want.check.tick
        };
        let mut reading = Reading {
            want,
            size,
            floor: want.refetch_before,
            horizon,
            is_composite,
            supplied: Set::default(),
            out: Findings::default(),
        };
        let result = if is_composite && want.feed.as_ref().is_some_and(|feed| feed.options.goes_back()) {
            Err(Error::config(&[
                "a feed over a merge or buckets takes no `around` or `maxRows`: use `window()`",
            ]))
        } else if is_composite {
            // Only its end tells the length of a list that is made of others.
            self.read_composite(
                cx,
                &mut reading,
                (list, query),
                if want.kind == ViewKind::Count { u64::MAX } else { end },
                placed,
            )
        } else {
            self.leaf(cx, list, query, None)
                .and_then(|order| self.read_leaf(cx, &mut reading, order, end, placed))
        };
        let mut out = reading.out;
        for watch in
            out.watches.iter().filter(|watch| !want.is_peek() && !reading.supplied.contains(&watch.order))
        {
            self.orders[watch.order].spans.drop_walks(&|own| own == u32::from(want.view));
        }
        if let Err(error) = result {
            (out.state.error, out.state.is_complete) = (Some(error), false);
            placed.clear();
        }
        self.has_abandoned |= !out.watches.starts_with(old);
        out
    }

    /// Where the kinds of paging part ways.
    fn read_leaf(
        &mut self,
        cx: &mut Context<J>,
        reading: &mut Reading,
        order: OrderId,
        end: u64,
        placed: &mut Placed,
    ) -> Result<(), Error> {
        match (reading.want.kind, &reading.want.feed) {
            (_, Some(feed)) => self.read_feed(cx, reading, (order, feed), placed),
            (ViewKind::Count, _) => self.read_count(cx, reading, order, placed),
            (ViewKind::Page | ViewKind::Window, _)
                if self.shape(cx, order, Rows::Ids)?.paging.has_positions() =>
            {
                self.read_grid(cx, reading, order, end, placed)
            }
            _ => self.read_walked(cx, reading, order, end, placed),
        }?;
        let shows = reading.out.state.is_complete || !placed.entries().is_empty();
        reading.out.state.meta =
            self.orders[order].meta.as_ref().filter(|_| shows).map(|(text, _)| text.clone());
        Ok(())
    }

    /// A count takes the total that any view has brought. Where the backend gives none, it reads all the IDs.
    fn read_count(
        &mut self,
        cx: &mut Context<J>,
        reading: &mut Reading,
        handle: OrderId,
        placed: &mut Placed,
    ) -> Result<(), Error> {
        let order = &self.orders[handle];
        if order.latest.is_some() && order.grid.length().or(order.spans.total).is_none() {
            reading.size = READ_SIZE;
            self.read_walked(cx, reading, handle, u64::MAX, placed)?;
        } else if self.shape(cx, handle, Rows::Ids)?.paging.has_positions() {
            self.read_grid(cx, reading, handle, 1, placed)?;
        } else {
            self.read_walked(cx, reading, handle, 1, placed)?;
        }
        // A stored page with no total says nothing.
        let state = &reading.out.state;
        if state.total.is_none()
            && state.waits == 0
            && state.error.is_none()
            && state.is_complete
            && !reading.want.is_peek()
        {
            self.read_walked(cx, reading, handle, u64::MAX, placed)?;
        }
        reading.out.state.is_complete = reading.out.state.total.is_some();
        Ok(())
    }

    pub(super) fn watch(
        &mut self,
        cx: &mut Context<J>,
        reading: &mut Reading,
        handle: OrderId,
        part: Part,
        (start, end): (u64, u64),
    ) {
        let (order, want) = (&mut self.orders[handle], reading.want);
        if !want.is_peek() && want.is_new && cx.eviction.hit(Cached::Order(handle)) {
            cx.storage.note_hit(&order.key);
        }
        order.end_revoked_at = order.end_revoked_at.max(want.check.force);
        if want.kind == ViewKind::Base {
            order.stored.queue = queue_of_base(&order.key);
        }
        if want.warms {
            order.warmed = want.check.tick..cx.io.tick() + 1;
        }
        let latest = &mut reading.out.state.latest;
        *latest = order.latest.filter(|own| latest.is_none_or(|other| other.lease < own.lease)).or(*latest);
        let watcher = Watcher {
            view: want.view,
            priority: want.priority(),
            is_ahead: want.is_ahead(),
            is_keeper: want.kind == ViewKind::Base,
            part,
            start,
            end,
        };
        order.watchers.add(watcher);
        reading.out.watches.push(Watch { order: handle, watcher });
    }

    /// The tick of the latest outside event for which the view may ask for rows.
    pub(super) fn cause(&self, reading: &Reading, handle: OrderId) -> Tick {
        let (order, want) = (&self.orders[handle], reading.want);
        want.check
            .tick
            .max(want.wanted_at)
            .max(reading.floor)
            .max(order.revoked_at)
            .max(order.pushes.last_at())
    }

    fn unwatch(&mut self, cx: &mut Context<J>, watches: &[Watch]) {
        for watch in watches {
            self.orders[watch.order].watchers.remove(&watch.watcher);
            cx.eviction.review(Cached::Order(watch.order));
        }
    }

    /// A view leaves for good. No request of its follows the last at once.
    pub(crate) fn leave(&mut self, cx: &mut Context<J>, watches: &[Watch], is_peek: bool) {
        self.unwatch(cx, watches);
        for watch in watches.iter().filter(|_| !is_peek) {
            let (order, view) = (&mut self.orders[watch.order], watch.watcher.view);
            order.asks.leave(view);
            if watch.watcher.part == Part::Spans {
                order.readers.leave(view);
                order.spans.drop_walks(&|own| own == u32::from(view));
                order.rest();
            }
            self.has_abandoned = true;
        }
    }

    fn evidence(&self, cx: &Context<J>, reading: &Reading, order: OrderId, stamp: Stamp) -> Evidence {
        let order = &self.orders[order];
        let list = &cx.catalog[order.list];
        let has_ended =
            list.bucket.zip(order.bucket).is_some_and(|(unit, number)| stamp.at >= unit.start(number + 1));
        let stale_time = if has_ended { list.bucket_stale_time } else { list.policy.stale_time };
        let is_warm = stamp.arrived > 0 && order.warmed.contains(&stamp.lease);
        Evidence {
            stamp,
            check: reading.want.check,
            now: cx.io.now(),
            stale_time: if is_warm { stale_time.max(WARM_TIME) } else { stale_time },
            max_age: list.policy.max_age,
            revoked_at: order
                .revoked_at
                .max(reading.floor)
                .min(reading.horizon.max(reading.want.refetch_before)),
            is_shown: reading.want.is_shown,
            ..Evidence::default()
        }
    }

    /// Whether the IDs with this stamp are past `maxAge`, and may not be shown.
    pub(super) fn is_hidden(&self, cx: &Context<J>, reading: &Reading, order: OrderId, stamp: Stamp) -> bool {
        judge(&self.evidence(cx, reading, order, stamp)) == Verdict::Hidden
    }

    /// What the IDs with this stamp call for. Notes them as shown.
    pub(super) fn need(&self, cx: &Context<J>, reading: &mut Reading, order: OrderId, stamp: Stamp) -> Need {
        let (want, oldest) = (reading.want, &mut reading.out.state.oldest);
        let (at, lease) = oldest.unwrap_or((stamp.at, stamp.lease));
        *oldest = Some((at.min(stamp.at), lease.min(stamp.lease)));
        let is_refetched = stamp.arrived == 0 && reading.floor > 0 && reading.floor == want.refetch_before;
        match judge(&Evidence { is_shown: true, ..self.evidence(cx, reading, order, stamp) }) {
            _ if want.is_ahead() && !is_refetched && stamp.lease >= want.refetch_before => Need::Nothing,
            verdict if is_refetched || stamp.is_forced(&want.check) => {
                // That the view insists does not make them any fresher.
                reading.out.state.is_stale |=
                    verdict == Verdict::Revoked || (is_refetched && verdict == Verdict::Old);
                Need::Fetch
            }
            Verdict::Revoked => Need::Replace,
            Verdict::Old => Need::Refresh,
            Verdict::Fresh | Verdict::Hidden => Need::Nothing,
        }
    }

    /// Whether to act on `need` now. `fetched_at` is when this engine last fetched the same.
    pub(super) fn may_fetch(
        &self,
        cx: &Context<J>,
        reading: &mut Reading,
        handle: OrderId,
        need: Need,
        fetched_at: Option<Millis>,
    ) -> bool {
        let is_being_written = cx.intents.is_being_written::<J>(self.owner(cx, handle));
        let quiet_since = cx.intents.quiet_since::<J>(self.owner(cx, handle));
        let (order, want, out) = (&self.orders[handle], reading.want, &mut reading.out);
        out.state.is_stale |= is_being_written || need.is_stale();
        out.state.is_revoked |= is_being_written || need == Need::Replace;
        let is_excused = need == Need::Replace && cx.freshness.excuses(order.revoked_at, &want.check);
        if need == Need::Nothing || want.is_peek() || is_excused {
            return false;
        }
        let last = fetched_at.into_iter().chain(order.asks.failed_at).reduce(Millis::max);
        if let Some(failure) = order.asks.failure(want.view) {
            let since = if matches!(want.kind, ViewKind::Window | ViewKind::Feed) {
                want.wanted_at.max(want.check.tick)
            } else {
                want.check.tick
            };
            if failure.stands(since, order.revoked_at.max(reading.floor).max(want.check.force)) {
                out.state.error = out.state.error.take().or(failure.error.clone());
                return false;
            }
        }
        let interval = cx.catalog[order.list].policy.min_refresh;
        let wait =
            last.filter(|_| need == Need::Refresh).map_or(0.0, |last| remaining(interval, last, cx.io.now()));
        if wait > 0.0 {
            out.wake_after = Some(out.wake_after.map_or(wait, |other| other.min(wait)));
        }
        let oldest = Stamp { lease: out.state.oldest.map_or(0, |(_, lease)| lease), arrived: 1, at: 0.0 };
        let awaits_write = awaits_write(quiet_since, oldest, order.urged_at.max(reading.floor), &want.check);
        let is_deferred = wait > 0.0 || (awaits_write && need < Need::Fetch);
        out.state.is_deferred |= is_deferred;
        !is_deferred
    }

    /// Whether a view need not wait for the disk before it asks: it would check a stored order at
    /// once, and with the same source.
    pub(super) fn may_ask_early(&self, cx: &Context<J>, reading: &mut Reading, order: OrderId) -> bool {
        let (want, policy) = (reading.want, cx.catalog[self.orders[order].list].policy);
        let is_checked = policy.stale_time == 0.0
            && want.kind.is_on_screen()
            && want.kind != ViewKind::Count
            && !want.is_ahead()
            && !reading.is_composite;
        let was_stale = reading.out.state.is_stale;
        let may_ask = is_checked
            && self.choose_rows(reading, order, true) == self.choose_rows(reading, order, false)
            && self.may_fetch(cx, reading, order, Need::Refresh, None);
        reading.out.state.is_stale = was_stale;
        may_ask
    }

    /// The most rows that one request brings with their items, in the one order that a view `watches`.
    pub(crate) fn whole_page_limit(&self, watches: &[Watch]) -> Option<u32> {
        let [watch] = watches else { return None };
        let (_, shape) = self.orders[watch.order].sources.as_ref()?.pages.as_ref()?;
        Some(if shape.paging == Paging::All { u32::MAX } else { shape.max_limit.unwrap_or(READ_SIZE) })
    }

    /// Whether to ask for IDs or for whole pages. What somebody waits for takes the fewest round
    /// trips, and the rest the fewest bytes. `is_unknown` says that no order is held for the rows.
    pub(super) fn choose_rows(&self, reading: &Reading, order: OrderId, is_unknown: bool) -> Rows {
        let want = reading.want;
        let is_awaited = want.priority() == Priority::Visible && !reading.is_composite;
        let takes_whole = match self.orders[order].sources {
            Some(Sources { ids: None, .. }) => true,
            Some(Sources { pages: Some(_), .. }) if want.needs_items => true,
            Some(Sources { pages: Some(_), .. })
                if is_unknown
                    && !want.is_ahead()
                    && !matches!(want.kind, ViewKind::AllIds | ViewKind::Count) =>
            {
                want.holding == Holding::Nothing || (want.holding == Holding::Some && is_awaited)
            }
            _ => false,
        };
        if takes_whole { Rows::Whole } else { Rows::Ids }
    }
}
