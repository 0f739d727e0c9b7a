//! Orders. An order is the IDs of a list under one set of params, or of one bucket of that.
//!
//! [`Orders`] finds them, and passes on the events that concern several. Each [`Order`] is made of parts,
//! whose state is private to their files:
//!
//! | File | Owns |
//! |---|---|
//! | `sources.rs` | The compiled sources |
//! | `validity.rs` | When it was last invalidated |
//! | `asks.rs` | The requests that are wanted, and each view's fetch |
//! | `watchers.rs`, `readers.rs` | Which views read it; where each feed is |
//! | `pushes.rs` | The pushes that something has yet to take |
//! | `rules.rs` | Its rule, and the moves that it may lack |
//! | `stored.rs` | What it knows of its records |
//! | `agenda.rs` | What it leaves for the engine to do |
//!
//! The other files keep nothing from one event to the next:
//!
//! | File | Job |
//! |---|---|
//! | `reading.rs`, `want.rs` | One reading for a view, and whether what is held will do |
//! | `ranges.rs` | Reading pages and windows of a list that can be jumped into |
//! | `supply.rs`, `feeds.rs` | Reading from spans, and asking for what a view lacks next |
//! | `composite.rs`, `merges.rs`, `buckets.rs` | Reading merges, and ranges of buckets |
//! | `requests.rs`, `replies.rs`, `seed.rs` | Starting and failing requests; taking in a page, or `initialData` |
//! | `changes.rs`, `prefix.rs` | Which orders a change concerns; which can prove the rows of another |

mod agenda;
mod asks;
mod buckets;
mod changes;
mod composite;
mod feeds;
mod merges;
mod order;
mod placed;
mod prefix;
mod pushes;
mod query;
mod ranges;
mod readers;
mod reading;
mod replies;
mod requests;
mod rules;
mod seed;
mod sources;
mod stored;
mod supply;
mod validity;
mod want;
mod watchers;

pub(crate) use order::Order;
pub(crate) use placed::Placed;
pub(crate) use prefix::Prefix;
pub(crate) use query::{Listing, Query};
pub(crate) use requests::PageRequest;
pub(crate) use sources::Rows;
pub(crate) use want::{FeedWant, OrderState, Steps, Want};
pub(crate) use watchers::Watch;

use std::ops::{Index, IndexMut};
use std::rc::Rc;

use super::context::Context;
use super::eviction::Weight;
use super::handles::{Cached, ListId, OrderId, Priority, ViewId};
use super::stats::Held;
use crate::base::{Error, Map, Slab, Stamp, Table, Tick, hash};
use crate::json::Json;
use crate::source::Request;
use order::Part;

pub(crate) struct Orders<J> {
    orders: Slab<OrderId, Order<J>>,
    by_key: Map<Rc<str>, OrderId>,
    /// For each list, the tick at which its orders that are not in memory count as revoked.
    revoked_at: Table<ListId, Tick>,
    /// The same, for when they count as refused.
    dropped_at: Table<ListId, Tick>,
    agenda: Rc<agenda::Agenda>,
    /// The orders with pushes that have not been applied.
    pushed: Vec<OrderId>,
    /// Whether some request may have lost its last watcher.
    has_abandoned: bool,
    /// The shapes of rules that the backend has contradicted, each with its list.
    wrong_rules: Vec<(ListId, String)>,
}

impl<J> Index<OrderId> for Orders<J> {
    type Output = Order<J>;

    fn index(&self, handle: OrderId) -> &Order<J> {
        &self.orders[handle]
    }
}

impl<J> IndexMut<OrderId> for Orders<J> {
    fn index_mut(&mut self, handle: OrderId) -> &mut Order<J> {
        &mut self.orders[handle]
    }
}

impl<J: Json> Orders<J> {
    pub(crate) fn new() -> Self {
        let (orders, by_key, revoked_at, dropped_at, agenda, pushed, wrong_rules) = Default::default();
        Self { orders, by_key, revoked_at, dropped_at, agenda, pushed, wrong_rules, has_abandoned: false }
    }

    /// Forgets every order, but not when they were last invalidated.
    pub(crate) fn clear(&mut self) {
        (self.orders, self.by_key, self.pushed) = Default::default();
        self.agenda.forget_requests();
    }

    /// A list has been defined, perhaps anew.
    pub(crate) fn define(&mut self, cx: &Context<J>, list: ListId) {
        if self.revoked_at[list] == 0 {
            return self.revoked_at[list] = cx.freshness.last_notice();
        }
        self.wrong_rules.retain(|(own, _)| *own != list);
        for order in self.orders.values_mut().filter(|order| order.list == list) {
            order.sources = sources::Sources::NONE;
            order.ruled.forget_rule();
            order.asks.failures_mut().for_each(|failure| *failure = None);
        }
    }

    pub(crate) fn find_or_add(
        &mut self,
        cx: &mut Context<J>,
        (list, query): Listing<J>,
        bucket: Option<i64>,
    ) -> &mut Order<J> {
        let options = &cx.catalog[list];
        let mut key = [&*options.prefix, &query.key].concat();
        match (options.bucket, bucket) {
            (Some(unit), Some(number)) => key.push_str(&unit.label(number)),
            // A feed over a range of buckets, which is not stored.
            (Some(_), None) => key.extend(query.range()),
            (None, _) => {}
        }
        key.extend(query.private.map(|number| format!("#{number}")));
        if let Some(&handle) = self.by_key.get(key.as_str()) {
            if self[handle].sources.is_empty() {
                self[handle].query = query.clone();
            }
            return &mut self[handle];
        }
        let (key, handle): (Rc<str>, _) = (key.into(), self.orders.next_handle());
        cx.eviction.add(Cached::Order(handle), hash(&key));
        self.by_key.insert(key.clone(), handle);
        let (spans, grid, children, meta, latest, pager) = Default::default();
        let (validity, asks, watchers, readers, pushes, ruled, stored) = Default::default();
        let (query, sources, agenda) = (query.clone(), sources::Sources::NONE, self.agenda.clone());
        self.orders.insert(Order {
            handle,
            list,
            query,
            bucket,
            key,
            spans,
            grid,
            children,
            meta,
            latest,
            sources,
            pager,
            validity,
            asks,
            watchers,
            readers,
            pushes,
            ruled,
            stored,
            agenda,
        });
        let order = &mut self.orders[handle];
        order.validity.revoke(self.revoked_at[list]);
        order.validity.deny(self.dropped_at[list]);
        order
    }

    /// An order with sources of its own, for a view. Params that differ only in what is
    /// `undefined` share an order, so each view's are checked, and good ones are kept for its requests.
    fn leaf(
        &mut self,
        cx: &mut Context<J>,
        (list, query): Listing<J>,
        bucket: Option<i64>,
    ) -> Result<&mut Order<J>, Error> {
        let (handle, params) = (self.find_or_add(cx, (list, query), bucket).handle, query.params());
        let order = &mut self.orders[handle];
        for (source, _) in order.sources.compile(&cx.catalog[list], &order.query)?.iter() {
            source.check_params(&params, bucket.is_some())?;
        }
        order.query = query.clone();
        order.read_rule(cx, &self.wrong_rules)?;
        order.reread_if_unread(cx);
        Ok(order)
    }

    /// The first order that a view `watches`. Only a list that is made of others has more.
    pub(crate) fn of(&self, watches: &[Watch]) -> Option<&Order<J>> {
        Some(&self[watches.first()?.order])
    }

    /// The same, to be changed.
    pub(crate) fn of_mut(&mut self, watches: &[Watch]) -> Option<&mut Order<J>> {
        Some(&mut self[watches.first()?.order])
    }

    /// What a view has tried by itself for the orders that it `watches` has failed.
    pub(crate) fn fail_view(&mut self, cx: &mut Context<J>, watches: &[Watch], error: &Error, stamp: Stamp) {
        watches.iter().for_each(|own| self[own.order].stop(cx, &[own.watcher.view], error.clone(), stamp));
    }

    /// Whether memory has this ID anywhere in the orders that a view `watches`.
    pub(crate) fn has(&self, watches: &[Watch], id: &str) -> bool {
        watches.iter().any(|watch| self[watch.order].has(id))
    }

    /// Whether what a view with these watches shows may go to the disk.
    pub(crate) fn may_store(&self, cx: &Context<J>, watches: &[Watch]) -> bool {
        watches.iter().all(|watch| self[watch.order].may_store(cx))
    }

    /// What memory has now may predate a `clear()`, so it is never to be stored.
    pub(crate) fn keep_off_disk(&mut self) {
        self.orders.values_mut().for_each(|order| order.stored.keep_off_disk());
    }

    /// Brings `placed` up to date, and asks for the IDs that are missing or stale. The view has
    /// had the `old` watches until now.
    pub(crate) fn read(
        &mut self,
        cx: &mut Context<J>,
        list: Listing<J>,
        want: &Want,
        old: &[Watch],
        placed: &mut Placed,
    ) -> want::Findings {
        self.unwatch(cx, old);
        let findings = reading::Reading::new(cx, list.0, want).run(self, list, placed);
        self.has_abandoned |= !findings.watches.starts_with(old);
        findings
    }

    fn unwatch(&mut self, cx: &mut Context<J>, watches: &[Watch]) {
        for watch in watches {
            self[watch.order].watchers.remove(&watch.watcher);
            cx.eviction.review(Cached::Order(watch.order));
        }
    }

    /// A view leaves for good. No request of its follows the last at once.
    pub(crate) fn leave(&mut self, cx: &mut Context<J>, watches: &[Watch], is_peek: bool) {
        self.unwatch(cx, watches);
        for watch in watches.iter().filter(|_| !is_peek) {
            let (order, view) = (&mut self[watch.order], watch.watcher.view);
            order.asks.leave(view);
            if watch.watcher.part == Part::Spans {
                order.readers.leave(view);
                order.spans.drop_walks(&|own| own == u32::from(view));
                order.rest();
            }
            self.has_abandoned = true;
        }
    }

    /// The next request to start. Of those that take turns, it gives only one up to the priority
    /// that there is `room` for.
    pub(crate) fn next_request(
        &mut self,
        cx: &mut Context<J>,
        room: Option<Priority>,
    ) -> Option<(PageRequest<J>, Request<J>, Priority)> {
        let mut passed = if room.is_some() { 0 } else { usize::MAX };
        loop {
            let (handle, takes_turns) = self.agenda.next(passed)?;
            let Some(order) = self.orders.get_mut(handle) else { continue };
            let Some((ask, rows, priority)) = order.next_ask(cx) else { continue };
            if priority == Priority::Background && (!takes_turns || Some(priority) > room) {
                self.agenda.queue(handle, true);
                passed += usize::from(takes_turns);
                continue;
            }
            match order.start(cx, &ask, rows) {
                Ok((page, request)) => return Some((page, request, priority)),
                Err(error) => {
                    let stamp = cx.io.fresh_stamp();
                    order.fail(cx, &ask, error, stamp);
                }
            }
        }
    }

    /// The views that are to read their order again, once for each change.
    pub(crate) fn take_touched(&mut self) -> Vec<ViewId> {
        self.agenda.take_touched()
    }

    /// Whether a request may have lost its last watcher, since this was last asked.
    pub(crate) fn take_abandoned(&mut self) -> bool {
        std::mem::take(&mut self.has_abandoned)
    }

    /// Gives `None` for an order that has gone.
    pub(crate) fn weigh(&mut self, cx: &Context<J>, handle: OrderId) -> Option<Weight> {
        Some(self.orders.get_mut(handle)?.weigh(cx))
    }

    pub(crate) fn forget(&mut self, order: OrderId) {
        self.by_key.remove(&self.orders[order].key);
        self.orders.remove(order);
    }

    /// Every order that has been answered, for devtools.
    pub(crate) fn inspect(&self, cx: &Context<J>) -> Vec<Held> {
        self.orders.values().filter_map(|order| order.inspect(cx)).collect()
    }
}
