//! Which orders a change concerns: an invalidation, a push, or the move of an item.

use super::{Listing, Order, Orders};
use crate::base::{Error, Tick};
use crate::engine::context::Context;
use crate::engine::freshness::Revocation;
use crate::engine::handles::{CollectionId, ListId, OrderId};
use crate::json::Json;
use crate::list::Push;
use crate::rule::{Move, Rule};
use crate::store::{Notice, Origin, Reach, Target};

/// No time in seconds is this large, and no time in milliseconds since 1974 is this small.
const LEAST_MILLIS: f64 = 1e11;

impl<J: Json> Orders<J> {
    /// The orders in memory that pass.
    pub(super) fn select(&self, passes: &dyn Fn(&Order<J>) -> bool) -> Vec<OrderId> {
        self.orders.values().filter(|order| passes(order)).map(|order| order.handle).collect()
    }

    fn in_memory(&self, cx: &Context<J>, target: &Target) -> Vec<OrderId> {
        self.select(&|order| order.query.private.is_none() && target.covers::<J>(order.owner(cx)))
    }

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

    pub(super) fn with_rules(&self, cx: &Context<J>, collection: CollectionId) -> Vec<OrderId> {
        let has_rule =
            |order: &Order<J>| order.rule().is_some() && cx.catalog[order.list].collection == collection;
        if cx.catalog[collection].has_rules { self.select(&has_rule) } else { Vec::new() }
    }

    fn revoke_each(&mut self, cx: &mut Context<J>, orders: Vec<OrderId>, tick: Tick) {
        orders.into_iter().for_each(|order| self[order].revoke(cx, tick));
    }

    /// Has the views of the orders that `target` covers read them again.
    pub(crate) fn touch_covered(&mut self, cx: &mut Context<J>, target: &Target) {
        if !target.is_item() {
            self.in_memory(cx, target).into_iter().for_each(|order| self[order].touch(cx));
        }
    }

    /// Makes the orders that `target` covers stale. Requests under way go on, and bring stale IDs.
    pub(crate) fn revoke(&mut self, cx: &mut Context<J>, target: &Target, revocation: Revocation) {
        let Revocation { tick, origin, followed_in, .. } = revocation;
        if target.is_item() || matches!(target.reach, Reach::Items | Reach::OtherBusters) {
            return;
        }
        let mut has_dropped_ids = false;
        for handle in self.covered(cx, target, tick) {
            let order = &mut self[handle];
            // What the app names is refreshed, whatever a rule says.
            let is_followed = order.rule().is_some()
                && target.name.is_empty()
                && followed_in == Some(cx.catalog[order.list].collection);
            if !is_followed && target.reach == Reach::Dropped {
                has_dropped_ids |= order.holds_ids();
                order.stored.ignore_spans();
                order.grid.empty();
                (order.spans, order.readers, order.meta, order.children) = Default::default();
                order.validity.deny(tick);
                // Tabs that are both refused must not make each other ask for ever.
                for failure in order.asks.failures_mut().flatten().filter(|_| origin == Origin::OtherTab) {
                    failure.stamp.lease = tick;
                }
            }
            if !is_followed {
                order.validity.take(revocation);
            }
            order.touch(cx);
        }
        for order in self.orders.values_mut().filter(|_| has_dropped_ids) {
            // A merge's feed has its own copy of the entries.
            if cx.catalog[order.list].merge.is_some() && order.owner(cx).collection == target.collection {
                order.readers = Default::default();
                order.touch(cx);
            }
        }
    }

    /// The first ledger has been read. What memory has by now is `initialData`, or was fetched
    /// without it, and is stale if the ledger knows of any invalidation.
    pub(crate) fn revoke_mentioned(&mut self, cx: &mut Context<J>, tick: Tick) {
        let orders =
            self.select(&|order| order.holds_ids() && cx.storage.ledger().mentions::<J>(order.owner(cx)));
        self.revoke_each(cx, orders, tick);
    }

    /// Takes a push of this tab's, and gives its notice. [`Orders::apply_pushes`] must follow.
    pub(crate) fn push(
        &mut self,
        cx: &mut Context<J>,
        (list, query): Listing<J>,
        mut push: Push,
        tick: Tick,
    ) -> Result<Notice, Error> {
        let (options, name) = (&cx.catalog[list], &cx.catalog[list].name);
        if options.merge.is_some() {
            return Err(Error::config(&["push into the lists that ", name, " merges, not into the merge"]));
        }
        let target = Target::new(Reach::Order, &cx.catalog.collection_of(list).name, name, &query.key);
        let has_buckets = options.bucket.is_some();
        let bucket = options.bucket.zip(push.entry.score.as_mut()).map(|(unit, score)| {
            *score *= if score.abs() < LEAST_MILLIS { 1000.0 } else { 1.0 };
            unit.number(*score)
        });
        if has_buckets == bucket.is_some() {
            self.find_or_add(cx, (list, query), bucket);
        }
        for handle in self.covered(cx, &target, tick) {
            if !has_buckets || self[handle].bucket.is_some() {
                self.pushing(handle).note_push(cx.io.next_tick(), &push, bucket, true);
            } else if push.reveal {
                self[handle].spans.pushed.reveals += 1;
                self[handle].touch(cx);
            }
        }
        Ok(Notice::Push(target, push))
    }

    /// Takes another tab's push. What is being read goes stale instead.
    pub(crate) fn follow_push(&mut self, cx: &mut Context<J>, target: &Target, push: &Push, tick: Tick) {
        for handle in self.covered(cx, target, tick) {
            let order = &mut self[handle];
            let bucket =
                cx.catalog[order.list].bucket.zip(push.entry.score).map(|(unit, score)| unit.number(score));
            if order.stored.is_reading() {
                order.revoke(cx, tick);
            } else if push.delete || bucket.is_none() || order.bucket.is_some() {
                self.pushing(handle).note_push(cx.io.next_tick(), push, bucket, false);
            }
        }
    }

    fn pushing(&mut self, handle: OrderId) -> &mut Order<J> {
        super::asks::add_once(&mut self.pushed, handle);
        &mut self[handle]
    }

    /// Applies the pushes that have been taken.
    pub(crate) fn apply_pushes(&mut self, cx: &mut Context<J>) {
        std::mem::take(&mut self.pushed).into_iter().for_each(|order| self[order].apply_pushes(cx));
    }

    /// Tells the orders that an item has left, entered or moved in. If the change `is_announced`, they go stale.
    pub(crate) fn follow_move(
        &mut self,
        cx: &mut Context<J>,
        of: CollectionId,
        one: &Move<J>,
        is_announced: bool,
    ) {
        for order in self.with_rules(cx, of) {
            self[order].follow_move(cx, one, is_announced);
        }
    }

    /// An item has changed, and no copy says how. So no rule can tell which orders that concerns.
    pub(crate) fn follow_unknown_move(&mut self, cx: &mut Context<J>, collection: CollectionId, tick: Tick) {
        self.revoke_each(cx, self.with_rules(cx, collection), tick);
    }

    /// A record of this collection has changed. So have the items that embed it, whether those are held or not.
    pub(crate) fn follow_record(&mut self, cx: &mut Context<J>, name: &str, tick: Tick) {
        let catalog = &cx.catalog;
        let Some(record) = catalog.find_collection(name).filter(|own| catalog.is_embedded(*own)) else {
            return;
        };
        let orders = self.select(&|order| {
            let reads = |path: &str| catalog.leads_into(catalog[order.list].collection, path, record);
            order.rule().is_some_and(|rule| rule.reads(&reads))
        });
        self.revoke_each(cx, orders, tick);
    }

    /// The rule has turned out wrong for the list, and so may all that was spared for it. Filters and sorts
    /// of another shape keep theirs.
    pub(crate) fn drop_rule(&mut self, cx: &mut Context<J>, list: ListId, rule: &Rule) {
        let (shape, tick) = (rule.shape(), cx.io.next_tick());
        let orders =
            self.select(&|order| order.list == list && order.rule().is_some_and(|own| own.shape() == shape));
        orders.iter().for_each(|order| self[*order].ruled.forget_rule());
        self.revoke_each(cx, orders, tick);
        self.wrong_rules.push((list, shape));
    }
}
