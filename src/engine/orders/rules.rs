//! What orders know of their rules: which a change concerns, and which can prove the rows of another.

use std::rc::Rc;

use super::{Order, Orders, Query, Watch};
use crate::base::{Entry, Error, Side, Stamp, Tick};
use crate::engine::context::Context;
use crate::engine::handles::{CollectionId, ListId, OrderId};
use crate::json::Json;
use crate::rule::{Move, Moves, Rule};

/// The start of an order. One that is stale still proves, and so are the rows that it proves.
pub(crate) struct Prefix<'a, J> {
    pub(crate) order: OrderId,
    pub(crate) rule: &'a Rc<Rule>,
    pub(crate) moves: &'a Moves<J>,
    pub(crate) entries: Vec<&'a Entry>,
    pub(crate) is_whole: bool,
    pub(crate) lease: Tick,
    pub(crate) is_stale: bool,
}

/// The entries from the head on, whether they are all, and the stamp of them together.
type Start<'a> = (Vec<&'a Entry>, bool, Stamp);

impl<J: Json> Order<J> {
    fn add_move(&mut self, one: Move<J>) {
        let asked = if self.asks.is_empty() {
            self.latest.map_or(0, |latest| latest.arrived)
        } else {
            self.asks.started_at
        };
        self.moves.add(one, asked);
    }

    /// A reply has come, after which no row may lack some of the moves.
    pub(super) fn forget_old_moves(&mut self) {
        if self.moves.count() > 0 && self.asks.is_empty() && !self.spans.is_walking() {
            let mut oldest = Tick::MAX;
            for span in self.spans.all() {
                span.segments().iter().for_each(|segment| oldest = oldest.min(segment.joined().lease));
            }
            for block in &self.grid.blocks {
                block.slots.iter().flatten().for_each(|slot| oldest = oldest.min(slot.stamp.lease));
            }
            self.moves.forget_before(if oldest == Tick::MAX { 0 } else { oldest });
        }
    }

    fn is_kept(&self) -> bool {
        !self.watchers.is_empty()
            && self.watchers.all().all(|watcher| watcher.is_keeper)
            && self.asks.is_empty()
            && self.is_whole()
    }

    fn is_whole(&self) -> bool {
        self.spans.head().is_some_and(|head| head.ends[Side::After])
            || (self.grid.extent.exact && self.prefix().is_some_and(|(_, is_whole, _)| is_whole))
    }

    fn prefix(&self) -> Option<Start<'_>> {
        let of_spans = self.prefix_of_spans();
        if of_spans.as_ref().is_some_and(|(_, is_whole, _)| *is_whole) {
            return of_spans;
        }
        let rank =
            |start: &Option<Start>| start.as_ref().map(|(entries, is_whole, _)| (*is_whole, entries.len()));
        let of_grid = self.prefix_of_grid();
        if rank(&of_spans) > rank(&of_grid) { of_spans } else { of_grid }
    }

    /// Parts from before and after a change that the rule has not followed may have a hole between them.
    fn may_join(&self, a: Stamp, b: Stamp) -> bool {
        (a.lease >= self.unfollowed_at) == (b.lease >= self.unfollowed_at)
    }

    fn prefix_of_spans(&self) -> Option<Start<'_>> {
        let head = self.spans.head()?;
        let (mut count, mut stamp) = (0, head.segments().first()?.stamp);
        for (own, next) in head.stamps_at(0..head.count()) {
            if !self.may_join(stamp, next) {
                break;
            }
            (count, stamp) = (own.end, stamp.oldest(next));
        }
        Some((
            head.entries()[..count].iter().collect(),
            count == head.count() && head.ends[Side::After],
            stamp,
        ))
    }

    fn prefix_of_grid(&self) -> Option<Start<'_>> {
        let grid = &self.grid;
        let slot_at = |position| grid.get(position).filter(|_| grid.reaches(position));
        let first = slot_at(0)?.stamp;
        let (mut entries, mut count, mut stamp, mut last) = (Vec::new(), 0, first, first.lease);
        while let Some(slot) = slot_at(count).filter(|slot| self.may_join(first, slot.stamp)) {
            // So may pages from before and after a shift, or a move.
            let lease = slot.stamp.lease;
            let is_still = || {
                (lease < grid.shifted) == (first.lease < grid.shifted)
                    && (first.lease.min(lease) >= self.revoked_at
                        || !self.moves.has_between(first.lease, lease))
            };
            if lease != last && !is_still() {
                break;
            }
            entries.extend(&slot.entry);
            (count, stamp, last) = (count + 1, stamp.oldest(slot.stamp), lease);
        }
        let extent = grid.extent;
        Some((
            entries,
            extent.exact && extent.end == Some(count) && self.may_join(first, extent.stamp),
            stamp,
        ))
    }
}

impl<J: Json> Orders<J> {
    /// Reads the order's rule, if it has one that is yet to be read.
    pub(super) fn read_rule(&mut self, cx: &Context<J>, handle: OrderId) -> Result<(), Error> {
        let (order, wrong) = (&mut self.orders[handle], &self.wrong_rules);
        if let Some(rule) = order
            .query
            .rule
            .as_ref()
            .filter(|_| order.rule.is_none() && order.query.value.member("base").is_none())
        {
            let name = &cx.catalog[order.list].name;
            let explain =
                |error: Error| Error::config(&["the rule of list \"", name, "\": ", &error.message]);
            let rule = Rule::read(rule).map_err(explain)?;
            order.rule = wrong
                .iter()
                .all(|(list, shape)| *list != order.list || *shape != rule.shape())
                .then(|| Rc::new(rule));
        }
        Ok(())
    }

    /// The rule of the one order that a view `watches`.
    pub(crate) fn rule(&self, watches: &[Watch]) -> Option<Rc<Rule>> {
        let [watch] = watches else { return None };
        self.orders[watch.order].rule.clone()
    }

    /// The entry at a position of that order and its lease, unless an invalidation has revoked it that its rule has not followed.
    pub(crate) fn entry_at(&self, watches: &[Watch], position: u64) -> Option<(&Entry, Tick)> {
        let (order, index) = (&self.orders[watches.first()?.order], position as usize);
        let (entry, stamp) = if order.has_positions() {
            let slot = order.grid.get(position).filter(|_| order.grid.reaches(position))?;
            (slot.entry.as_ref()?, slot.stamp)
        } else {
            let head = order.spans.head()?;
            (head.entries().get(index)?, head.stamp_of(index))
        };
        (stamp.lease >= order.unfollowed_at).then_some((entry, stamp.lease))
    }

    /// The lease of the reply that has given the total of that order, to a feed or to any other view.
    pub(crate) fn total_lease(&self, watches: &[Watch], is_feed: bool) -> Tick {
        let of = |order: &Order<J>| {
            if order.has_positions() && !is_feed {
                order.grid.extent.stamp.lease
            } else {
                order.spans.total_lease
            }
        };
        watches.first().map_or(0, |watch| of(&self.orders[watch.order]))
    }

    fn with_rules(&self, cx: &Context<J>, collection: CollectionId) -> Vec<OrderId> {
        let mut orders = if cx.catalog[collection].has_rules { self.orders.handles() } else { Vec::new() };
        orders.retain(|&order| {
            self.orders[order].rule.is_some() && cx.catalog[self.orders[order].list].collection == collection
        });
        orders
    }

    /// The starts of the orders that have every row of `rule`.
    pub(crate) fn prefixes<'a>(
        &'a self,
        cx: &'a Context<J>,
        collection: CollectionId,
        rule: &'a Rule,
    ) -> impl Iterator<Item = Prefix<'a, J>> {
        self.with_rules(cx, collection).into_iter().filter_map(move |handle| {
            let order = &self.orders[handle];
            let wider = order.rule.as_ref().filter(|wider| rule.narrows(wider))?;
            let (entries, is_whole, stamp) = order.prefix()?;
            let (policy, age) = (cx.catalog[order.list].policy, cx.io.now() - stamp.at);
            let is_old = age >= policy.stale_time && (order.watchers.is_empty() || stamp.arrived == 0);
            let is_stale = is_old
                || stamp.lease < order.revoked_at
                || cx.intents.is_being_written::<J>(self.owner(cx, handle));
            (age <= policy.max_age && (is_whole || rule.sorts_like(wider))).then_some(Prefix {
                order: handle,
                rule: wider,
                moves: &order.moves,
                entries,
                is_whole,
                lease: stamp.lease,
                is_stale,
            })
        })
    }

    /// The moves of the one order that a view `watches`.
    pub(crate) fn moves(&self, watches: &[Watch]) -> Option<&Moves<J>> {
        Some(&self.orders[watches.first()?.order].moves)
    }

    /// A view has found that an item is newer than its order, and belongs elsewhere.
    pub(crate) fn add_move(&mut self, watches: &[Watch], one: Move<J>) {
        if let Some(watch) = watches.first() {
            self.orders[watch.order].add_move(one);
        }
    }

    /// Tells the orders that an item has left, entered or moved in. If the change `is_announced`, they go stale.
    pub(crate) fn follow_move(
        &mut self,
        cx: &mut Context<J>,
        collection: CollectionId,
        one: &Move<J>,
        is_announced: bool,
    ) {
        for handle in self.with_rules(cx, collection) {
            let (order, id) = (&mut self.orders[handle], &one.entry.id);
            let Some(rule) = order.rule.as_deref() else { continue };
            let [before, after] = [&one.before, &one.after]
                .map(|facts| facts.as_ref().map_or(Some(false), |facts| rule.matches(facts)));
            // With no earlier copy, it may have left any part of the list that is not held.
            let may_have_left =
                one.before.is_none() && !one.is_new && !order.moves.has(id) && !order.is_whole();
            let is_concerned = match [before, after] {
                [Some(false), Some(false)] => may_have_left || order.spans.has(id) || order.grid.has(id),
                [Some(true), Some(true)] => {
                    rule.is_partial
                        || one
                            .before
                            .as_ref()
                            .zip(one.after.as_ref())
                            .is_none_or(|(a, b)| !rule.keeps_place(a, b))
                }
                _ => true,
            };
            if is_concerned {
                order.add_move(one.clone())
            } else {
                order.moves.update(one)
            }
            // Where all that reads it has every row, the move says all that a refresh would.
            let is_kept = after.is_some() && order.is_kept();
            if is_concerned && is_announced && order.revoked_at < one.at && !is_kept {
                order.revoked_at = one.at;
                self.touch(cx, handle);
            }
        }
    }

    /// An item has changed, and no copy says how. So no rule can tell which orders that concerns.
    pub(crate) fn follow_unknown_move(&mut self, cx: &mut Context<J>, collection: CollectionId, tick: Tick) {
        for handle in self.with_rules(cx, collection) {
            self.revoke_one(cx, handle, tick);
        }
    }

    /// A record of this collection has changed. So have the items that embed it, whether those are held or not.
    pub(crate) fn follow_record(&mut self, cx: &mut Context<J>, name: &str, tick: Tick) {
        let Some(record) = cx.catalog.find_collection(name).filter(|own| cx.catalog.is_embedded(*own)) else {
            return;
        };
        for handle in self.orders.handles() {
            let (order, catalog) = (&self.orders[handle], &cx.catalog);
            let reads = |path: &str| catalog.leads_into(catalog[order.list].collection, path, record);
            if order.rule.as_ref().is_some_and(|rule| rule.reads(&reads)) {
                self.revoke_one(cx, handle, tick);
            }
        }
    }

    /// The list and the params of the order with this `rule`, if that is whole and lacks `id`.
    pub(crate) fn witness(&self, handle: OrderId, rule: &Rc<Rule>, id: &str) -> Option<(ListId, Query<J>)> {
        let order = self
            .orders
            .get(handle)
            .filter(|order| order.rule.as_ref().is_some_and(|own| Rc::ptr_eq(own, rule)))?;
        (order.is_whole() && !order.spans.has(id) && !order.grid.has(id))
            .then(|| (order.list, order.query.clone()))
    }

    /// Whether all that the order holds from its head on was requested after `lease`.
    pub(crate) fn is_from_after(&self, order: OrderId, lease: Tick) -> bool {
        self.orders[order].prefix().is_some_and(|(.., stamp)| stamp.answered() > lease)
    }

    /// The rule has turned out wrong for the list, and so may all that was spared for it. Filters and sorts
    /// of another shape keep theirs.
    pub(crate) fn drop_rule(&mut self, cx: &mut Context<J>, list: ListId, rule: &Rule) {
        self.wrong_rules.push((list, rule.shape()));
        let tick = cx.io.next_tick();
        for handle in self.orders.handles() {
            let order = &mut self.orders[handle];
            if order.list == list && order.rule.take_if(|own| own.shape() == rule.shape()).is_some() {
                self.revoke_one(cx, handle, tick);
            }
        }
    }
}
