//! What changes orders with no request: invalidations, and pushes (`list.add` and `list.delete`).

use super::{Order, Orders, Part, Query};
use crate::base::{Error, Tick};
use crate::engine::context::Context;
use crate::engine::freshness::Revocation;
use crate::engine::handles::{ListId, OrderId};
use crate::json::Json;
use crate::list::Push;
use crate::store::{Notice, Origin, Reach, Target};

/// No time in seconds is this large, and no time in milliseconds since 1974 is this small.
const LEAST_MILLIS: f64 = 1e11;
const PUSHED_PARTS: [Part; 2] = [Part::Grid, Part::Spans];

#[derive(Default)]
pub(super) struct Pushes {
    /// For each of [`PUSHED_PARTS`], this tab's pushes that wait for it to be read.
    own: [Vec<Push>; PUSHED_PARTS.len()],
    /// Other tabs' pushes. Those have stored them, so only what is in memory takes them.
    foreign: Vec<Push>,
    /// Those that replies still to come may predate.
    since_requests: Vec<(Tick, Push)>,
    last_at: Tick,
}

impl Pushes {
    pub(super) fn since_requests(&self) -> &[(Tick, Push)] {
        &self.since_requests
    }

    /// Blocks read from the disk with an earlier lease lack a push.
    pub(super) fn last_at(&self) -> Tick {
        self.last_at
    }
}

impl<J> Order<J> {
    fn apply_pushes(&mut self, part: Part, pushes: &[Push]) {
        if part == Part::Grid {
            self.grid.push(pushes)
        } else {
            pushes.iter().for_each(|push| self.spans.push(push))
        }
    }
}

impl<J: Json> Orders<J> {
    /// The orders in memory that `target` covers. The others count as revoked at `tick`.
    fn covered(&mut self, cx: &Context<J>, target: &Target, tick: Tick) -> Vec<OrderId> {
        for list in cx.catalog.lists() {
            let is_named = cx.catalog.collection_of(list).name == target.collection
                && (target.name.is_empty() || target.name == cx.catalog[list].name);
            if is_named || target.reach >= Reach::All {
                self.revoked_at[list] = tick;
            }
            if is_named && target.reach == Reach::Dropped && target.detail.is_empty() {
                self.dropped_at[list] = tick;
            }
        }
        self.in_memory(cx, target)
    }

    /// Has the views of the orders that `target` covers read them again.
    pub(crate) fn touch_covered(&mut self, cx: &mut Context<J>, target: &Target) {
        if !target.is_item() {
            for order in self.in_memory(cx, target) {
                self.touch(cx, order);
            }
        }
    }

    fn in_memory(&self, cx: &Context<J>, target: &Target) -> Vec<OrderId> {
        let mut orders = self.orders.handles();
        orders.retain(|&order| {
            self.orders[order].query.private.is_none() && target.covers::<J>(self.owner(cx, order))
        });
        orders
    }

    pub(super) fn revoke_one(&mut self, cx: &mut Context<J>, handle: OrderId, tick: Tick) {
        let order = &mut self.orders[handle];
        (order.revoked_at, order.unfollowed_at, order.urged_at) = (tick, tick, tick);
        self.touch(cx, handle);
    }

    /// Makes the orders that `target` covers stale. Requests under way go on, and bring stale IDs.
    pub(crate) fn revoke(&mut self, cx: &mut Context<J>, target: &Target, revocation: Revocation) {
        let Revocation { tick, origin, followed_in, .. } = revocation;
        if target.is_item() || matches!(target.reach, Reach::Items | Reach::OtherBusters) {
            return;
        }
        let mut has_dropped_ids = false;
        for handle in self.covered(cx, target, tick) {
            let order = &mut self.orders[handle];
            // What the app names is refreshed, whatever a rule says.
            if order.rule.is_some()
                && target.name.is_empty()
                && followed_in == Some(cx.catalog[order.list].collection)
            {
                self.touch(cx, handle);
                continue;
            } else if target.reach == Reach::Dropped {
                has_dropped_ids |= order.holds_ids();
                order.stored.ignore_spans();
                order.grid.empty();
                (order.spans, order.readers, order.meta) = Default::default();
                (order.children, order.denied_at) = (None, tick);
                // Tabs that are both refused must not make each other ask for ever.
                for failure in order.asks.failures_mut().flatten().filter(|_| origin == Origin::OtherTab) {
                    failure.stamp.lease = tick;
                }
            }
            (order.revoked_at, order.unfollowed_at) = (tick, tick);
            revocation.urge(&mut order.urged_at);
            self.touch(cx, handle);
        }
        for handle in self.orders.handles().into_iter().filter(|_| has_dropped_ids) {
            // A merge's feed has its own copy of the entries.
            if cx.catalog[self.orders[handle].list].merge.is_some()
                && self.owner(cx, handle).collection == target.collection
            {
                self.orders[handle].readers = Default::default();
                self.touch(cx, handle);
            }
        }
    }

    /// The first ledger has been read. What memory has by now is `initialData`, or was fetched
    /// without it, and is stale if the ledger knows of any invalidation.
    pub(crate) fn revoke_mentioned(&mut self, cx: &mut Context<J>, tick: Tick) {
        for order in self.orders.handles() {
            if self.orders[order].holds_ids() && cx.storage.ledger().mentions::<J>(self.owner(cx, order)) {
                self.revoke_one(cx, order, tick);
            }
        }
    }

    /// Takes a push of this tab's, and gives its notice. [`Orders::apply_pushes`] must follow.
    pub(crate) fn push(
        &mut self,
        cx: &mut Context<J>,
        list: ListId,
        query: &Query<J>,
        mut push: Push,
        tick: Tick,
    ) -> Result<Notice, Error> {
        let options = &cx.catalog[list];
        if options.merge.is_some() {
            return Err(Error::config(&[
                "push into the lists that ",
                &options.name,
                " merges, not into the merge",
            ]));
        }
        let target =
            Target::new(Reach::Order, &cx.catalog.collection_of(list).name, &options.name, &query.key);
        let has_buckets = options.bucket.is_some();
        let bucket = options.bucket.zip(push.entry.score.as_mut()).map(|(unit, score)| {
            *score *= if score.abs() < LEAST_MILLIS { 1000.0 } else { 1.0 };
            unit.number(*score)
        });
        if has_buckets == bucket.is_some() {
            self.find_or_add(cx, list, query, bucket);
        }
        for handle in self.covered(cx, &target, tick) {
            if !has_buckets || self.orders[handle].bucket.is_some() {
                let push = self.note_push(cx, handle, &push, bucket);
                self.orders[handle].pushes.own.iter_mut().for_each(|waiting| waiting.push(push.clone()));
            } else if push.reveal {
                self.orders[handle].spans.pushed.reveals += 1;
                self.touch(cx, handle);
            }
        }
        Ok(Notice::Push(target, push))
    }

    /// Takes another tab's push. What is being read goes stale instead.
    pub(crate) fn follow_push(&mut self, cx: &mut Context<J>, target: &Target, push: &Push, tick: Tick) {
        for handle in self.covered(cx, target, tick) {
            let order = &self.orders[handle];
            let bucket =
                cx.catalog[order.list].bucket.zip(push.entry.score).map(|(unit, score)| unit.number(score));
            if order.stored.is_reading() {
                self.revoke_one(cx, handle, tick);
            } else if push.delete || bucket.is_none() || order.bucket.is_some() {
                let push = self.note_push(cx, handle, push, bucket);
                self.orders[handle].pushes.foreign.push(push);
            }
        }
    }

    /// Gives the push as this order takes it: an entry that moves to another `bucket` leaves its old one.
    fn note_push(&mut self, cx: &mut Context<J>, handle: OrderId, push: &Push, bucket: Option<i64>) -> Push {
        let order = &mut self.orders[handle];
        let push = Push { delete: push.delete || order.bucket != bucket, ..push.clone() };
        order.pushes.last_at = cx.io.next_tick();

        if order.asks.is_empty() && !order.spans.is_walking() {
            order.pushes.since_requests.clear();
        } else {
            order.pushes.since_requests.push((order.pushes.last_at, push.clone()));
        }
        if !self.pushed.contains(&handle) {
            self.pushed.push(handle);
        }
        push
    }

    /// Applies the pushes that have been taken, all of an order's in one pass.
    pub(crate) fn apply_pushes(&mut self, cx: &mut Context<J>) {
        for handle in std::mem::take(&mut self.pushed) {
            let order = &mut self.orders[handle];
            let foreign = std::mem::take(&mut order.pushes.foreign);
            for part in PUSHED_PARTS {
                order.apply_pushes(part, &foreign);
            }
            self.apply_own_pushes(cx, handle);
            self.touch(cx, handle);
        }
    }

    /// Has each part read, and applies this tab's pushes to those that have been.
    pub(super) fn apply_own_pushes(&mut self, cx: &mut Context<J>, handle: OrderId) {
        if self.orders[handle].pushes.own.iter().all(Vec::is_empty) {
            return;
        }
        for (index, part) in PUSHED_PARTS.into_iter().enumerate() {
            let is_loaded = match part {
                Part::Spans => self.load_spans(cx, handle),
                _ => {
                    self.load_block(cx, handle, 0)
                        && self.orders[handle]
                            .grid
                            .blocks
                            .iter()
                            .all(|block| block.loaded || !block.requested)
                }
            };
            if is_loaded {
                let order = &mut self.orders[handle];
                let pushes = std::mem::take(&mut order.pushes.own[index]);
                order.apply_pushes(part, &pushes);
            }
        }
        self.save_spans(cx, handle);
        self.touch(cx, handle);
    }
}
