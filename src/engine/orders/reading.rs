//! One reading of a list for a view: which way it is read, and whether what is held will do.

use super::asks::{Pending, add_once};
use super::want::{Findings, Want};
use super::watchers::{Watch, Watcher};
use super::{Listing, Order, Orders, Part, Placed, Rows};
use crate::base::stamp::remaining;
use crate::base::{Ask, Error, Millis, Paging, Set, Stamp, Tick};
use crate::engine::context::Context;
use crate::engine::freshness::{Evidence, Verdict, judge};
use crate::engine::handles::{Cached, Holding, ListId, OrderId, Priority};
use crate::engine::options::ViewKind;
use crate::json::Json;

/// The page size in which all of a list is read. With the overlap, it is a common largest one.
pub(super) const READ_SIZE: u32 = 95;
/// The size of the page that a count asks for, which a view that comes later may share.
const COUNT_SIZE: u32 = 20;
/// For how long an order that was warmed for a view is not checked again.
const WARM_TIME: Millis = 5000.0;

pub(super) struct Reading<'a, J> {
    pub(super) cx: &'a mut Context<J>,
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

impl<J: Json> Order<J> {
    /// The most rows that one request brings with their items.
    pub(crate) fn whole_page_limit(&self) -> Option<u32> {
        let shape = self.sources.shape(Rows::Whole)?;
        Some(if shape.paging == Paging::All { u32::MAX } else { shape.max_limit.unwrap_or(READ_SIZE) })
    }
}

impl<'a, J: Json> Reading<'a, J> {
    pub(super) fn new(cx: &'a mut Context<J>, list: ListId, want: &'a Want) -> Self {
        let size = match want.kind {
            ViewKind::Count => COUNT_SIZE,
            ViewKind::AllIds | ViewKind::Base if want.count == 0 => READ_SIZE,
            _ => want.count.max(1),
        };
        // What is not on the screen is read once. Else it might never be, while writes keep coming.
        let is_followed = (want.kind.is_on_screen() || want.kind == ViewKind::Base) && !want.warms;
        let horizon = if is_followed { Tick::MAX } else { want.check.tick };
        let (is_composite, (supplied, out)) = (cx.catalog[list].is_composite(), Default::default());
        Self { cx, want, size, floor: want.refetch_before, horizon, is_composite, supplied, out }
    }

    /// Brings `placed` up to date, and asks for the IDs that are missing or stale.
    pub(super) fn run(mut self, orders: &mut Orders<J>, list: Listing<J>, placed: &mut Placed) -> Findings {
        let want = self.want;
        let end = match want.kind {
            ViewKind::Count if !self.is_composite => 1,
            // Only its end tells the length of a list that is made of others.
            ViewKind::Count | ViewKind::AllIds | ViewKind::Base => u64::MAX,
            _ => want.start + u64::from(want.count),
        };
        let result = if self.is_composite {
            self.read_composite(orders, list, end, placed)
        } else {
            orders.leaf(self.cx, list, None).and_then(|order| self.read_leaf(order, end, placed))
        };
        for watch in
            self.out.watches.iter().filter(|own| !want.is_peek() && !self.supplied.contains(&own.order))
        {
            orders[watch.order].spans.drop_walks(&|own| own == u32::from(want.view));
        }
        if let Err(error) = result {
            (self.out.state.error, self.out.state.is_complete) = (Some(error), false);
            placed.clear();
        }
        self.out
    }

    /// Where the kinds of paging part ways.
    fn read_leaf(&mut self, order: &mut Order<J>, end: u64, placed: &mut Placed) -> Result<(), Error> {
        match (self.want.kind, &self.want.feed) {
            (_, Some(feed)) => self.read_feed(order, feed, placed),
            (ViewKind::Count, _) => self.read_count(order, placed),
            (ViewKind::Page | ViewKind::Window, _) => self.read_range(order, end, placed),
            _ => self.read_walked(order, end, placed),
        }?;
        let shows = self.out.state.is_complete || !placed.entries().is_empty();
        self.out.state.meta = order.meta.as_ref().filter(|_| shows).map(|(text, _)| text.clone());
        Ok(())
    }

    fn read_range(&mut self, order: &mut Order<J>, end: u64, placed: &mut Placed) -> Result<(), Error> {
        if order.source(self.cx, Rows::Ids)?.1.paging.has_positions() {
            self.read_grid(order, end, placed)
        } else {
            self.read_walked(order, end, placed)
        }
    }

    /// A count takes the total that any view has brought. Where the backend gives none, it reads all the IDs.
    fn read_count(&mut self, order: &mut Order<J>, placed: &mut Placed) -> Result<(), Error> {
        if order.latest.is_some() && order.grid.length().or(order.spans.total).is_none() {
            self.size = READ_SIZE;
            self.read_walked(order, u64::MAX, placed)?;
        } else {
            self.read_range(order, 1, placed)?;
        }
        // A stored page with no total says nothing.
        let state = &self.out.state;
        let has_answer = state.waits == 0 && state.error.is_none() && state.is_complete;
        if has_answer && state.total.is_none() && !self.want.is_peek() {
            self.read_walked(order, u64::MAX, placed)?;
        }
        self.out.state.is_complete = self.out.state.total.is_some();
        Ok(())
    }

    pub(super) fn watch(&mut self, order: &mut Order<J>, part: Part, (start, end): (u64, u64)) {
        let (want, is_keeper) = (self.want, self.want.kind == ViewKind::Base);
        if !want.is_peek() && want.is_new && self.cx.eviction.hit(Cached::Order(order.handle)) {
            self.cx.storage.note_hit(&order.key);
        }
        order.validity.revoke_end(want.check.force);
        if is_keeper {
            order.stored.keep_as_base(&order.key);
        }
        if want.warms {
            order.validity.warm(want.check.tick..self.cx.io.tick() + 1);
        }
        let latest = &mut self.out.state.latest;
        *latest = order.latest.filter(|own| latest.is_none_or(|other| other.lease < own.lease)).or(*latest);
        let (view, priority, is_ahead) = (want.view, want.priority(), want.is_ahead());
        let watcher = Watcher { view, priority, is_ahead, is_keeper, part, start, end };
        order.watchers.add(watcher);
        self.out.watches.push(Watch { order: order.handle, watcher });
    }

    /// The tick of the latest outside event for which the view may ask for rows.
    pub(super) fn cause(&self, order: &Order<J>) -> Tick {
        let of_view = self.want.check.tick.max(self.want.wanted_at).max(self.floor);
        of_view.max(order.validity.revoked_at()).max(order.pushes.last_at())
    }

    /// Queues a request, or joins the same one. Every request for an order is asked for here, by a view's fetch.
    pub(super) fn ask<'b>(
        &self,
        order: &'b mut Order<J>,
        part: Part,
        ask: Ask,
        rows: Rows,
    ) -> &'b mut Pending {
        let want = self.want;
        order.asks.serve(want.view, self.cause(order));
        let (pending, is_new) = order.asks.join(ask, rows);
        if is_new {
            // The lists inside a merge or a range may be thousands, so they take turns.
            let takes_turns = want.priority() == Priority::Background || self.out.watches.len() > 1;
            order.agenda.queue(order.handle, takes_turns);
        }
        pending.is_awaited |= !want.is_ahead();
        add_once(&mut pending.parts, part);
        add_once(&mut pending.views, want.view);
        pending
    }

    fn evidence(&self, order: &Order<J>, stamp: Stamp) -> Evidence {
        let (list, want) = (&self.cx.catalog[order.list], self.want);
        let has_ended =
            list.bucket.zip(order.bucket).is_some_and(|(unit, number)| stamp.at >= unit.start(number + 1));
        let stale_time = if has_ended { list.bucket_stale_time } else { list.policy.stale_time };
        Evidence {
            stamp,
            check: want.check,
            now: self.cx.io.now(),
            stale_time: if order.validity.is_warm(stamp) { stale_time.max(WARM_TIME) } else { stale_time },
            max_age: list.policy.max_age,
            revoked_at: order
                .validity
                .revoked_at()
                .max(self.floor)
                .min(self.horizon.max(want.refetch_before)),
            is_shown: want.is_shown,
            ..Evidence::default()
        }
    }

    /// Whether the IDs with this stamp are past `maxAge`, and may not be shown.
    pub(super) fn is_hidden(&self, order: &Order<J>, stamp: Stamp) -> bool {
        judge(&self.evidence(order, stamp)) == Verdict::Hidden
    }

    /// What the IDs with this stamp call for. Notes them as shown.
    pub(super) fn need(&mut self, order: &Order<J>, stamp: Stamp) -> Need {
        let (want, oldest) = (self.want, &mut self.out.state.oldest);
        let (at, lease) = oldest.unwrap_or((stamp.at, stamp.lease));
        *oldest = Some((at.min(stamp.at), lease.min(stamp.lease)));
        let is_refetched = stamp.arrived == 0 && self.floor > 0 && self.floor == want.refetch_before;
        match judge(&Evidence { is_shown: true, ..self.evidence(order, stamp) }) {
            _ if want.is_ahead() && !is_refetched && stamp.lease >= want.refetch_before => Need::Nothing,
            verdict if is_refetched || stamp.is_forced(&want.check) => {
                // That the view insists does not make them any fresher.
                self.out.state.is_stale |=
                    verdict == Verdict::Revoked || (is_refetched && verdict == Verdict::Old);
                Need::Fetch
            }
            Verdict::Revoked => Need::Replace,
            Verdict::Old => Need::Refresh,
            Verdict::Fresh | Verdict::Hidden => Need::Nothing,
        }
    }

    /// Whether to act on `need` now. `fetched_at` is when this engine last fetched the same.
    pub(super) fn may_fetch(&mut self, order: &Order<J>, need: Need, fetched_at: Option<Millis>) -> bool {
        let (cx, want, out, revoked_at) = (&*self.cx, self.want, &mut self.out, order.validity.revoked_at());
        let writes = cx.intents.covering::<J>(order.owner(cx));
        out.state.is_stale |= writes.are_under_way() || need.is_stale();
        out.state.is_revoked |= writes.are_under_way() || need == Need::Replace;
        let is_excused = need == Need::Replace && cx.freshness.excuses(revoked_at, &want.check);
        if need == Need::Nothing || want.is_peek() || is_excused {
            return false;
        }
        let may_move = matches!(want.kind, ViewKind::Window | ViewKind::Feed);
        let since = want.check.tick.max(if may_move { want.wanted_at } else { 0 });
        let lease = revoked_at.max(self.floor).max(want.check.force);
        if let Some(failure) = order.asks.failure(want.view).filter(|failure| failure.stands(since, lease)) {
            out.state.error = out.state.error.take().or(failure.error.clone());
            return false;
        }
        let last = fetched_at.into_iter().chain(order.asks.failed_at()).reduce(Millis::max);
        let interval = cx.catalog[order.list].policy.min_refresh;
        let wait =
            last.filter(|_| need == Need::Refresh).map_or(0.0, |last| remaining(interval, last, cx.io.now()));
        if wait > 0.0 {
            out.wake_after = Some(out.wake_after.map_or(wait, |other| other.min(wait)));
        }
        let oldest = Stamp { lease: out.state.lease(), arrived: 1, at: 0.0 };
        let urged_at = order.validity.urged_at().max(self.floor);
        let is_deferred =
            wait > 0.0 || (need < Need::Fetch && writes.hold_back(oldest, urged_at, &want.check));
        out.state.is_deferred |= is_deferred;
        !is_deferred
    }

    /// Whether a view need not wait for the disk before it asks: it would check a stored order at
    /// once, and with the same source.
    pub(super) fn may_ask_early(&mut self, order: &Order<J>) -> bool {
        let (want, was_stale) = (self.want, self.out.state.is_stale);
        let may_ask = self.cx.catalog[order.list].policy.stale_time == 0.0
            && want.kind.is_on_screen()
            && want.kind != ViewKind::Count
            && !want.is_ahead()
            && !self.is_composite
            && self.choose_rows(order, true) == self.choose_rows(order, false)
            && self.may_fetch(order, Need::Refresh, None);
        self.out.state.is_stale = was_stale;
        may_ask
    }

    /// Whether to ask for IDs or for whole pages. What somebody waits for takes the fewest round
    /// trips, and the rest the fewest bytes. `is_unknown` says that no order is held for the rows.
    pub(super) fn choose_rows(&self, order: &Order<J>, is_unknown: bool) -> Rows {
        let want = self.want;
        let is_awaited = want.priority() == Priority::Visible && !self.is_composite;
        let shows_items = !want.is_ahead() && !matches!(want.kind, ViewKind::AllIds | ViewKind::Count);
        let lacks_items = want.holding == Holding::Nothing || (want.holding == Holding::Some && is_awaited);
        match [Rows::Ids, Rows::Whole].map(|rows| order.sources.shape(rows)) {
            [None, _] => Rows::Whole,
            [_, Some(_)] if want.needs_items || (is_unknown && shows_items && lacks_items) => Rows::Whole,
            _ => Rows::Ids,
        }
    }
}
