//! What orders know of their rules: which a change concerns, and which can prove the rows of another.

use std::rc::Rc;

use super::{Order, Orders, Watch};
use crate::base::{Entry, Error, Side, Stamp, Tick};
use crate::engine::context::Context;
use crate::engine::handles::{CollectionId, ListId, OrderId};
use crate::json::Json;
use crate::rule::{Facts, Rule};

/// The start of an order, with no invalidation that its rule has not followed.
pub(crate) struct Prefix<'a> {
    pub(crate) rule: &'a Rule,
    pub(crate) entries: Vec<&'a Entry>,
    pub(crate) is_whole: bool,
    pub(crate) lease: Tick,
    pub(crate) is_stale: bool,
}

/// How some orders stood before a write's invalidation.
pub(crate) struct Spared(Vec<(OrderId, Tick, Tick)>);

impl<J> Order<J> {
    /// The entries from the head on, whether they are all, and the stamp of them together.
    /// `moved` says whether any item has moved between two leases.
    fn prefix(&self, moved: impl Fn(Tick, Tick) -> bool) -> Option<(Vec<&Entry>, bool, Stamp)> {
        let is_good = |stamp: &Stamp| stamp.lease >= self.doubted_at;
        let of_spans = self.spans.head().and_then(|head| {
            let good = || head.placed_segments().take_while(|(_, segment)| is_good(&segment.stamp));
            let (count, stamp) =
                (good().last()?.0.end, good().map(|(_, own)| own.stamp).reduce(Stamp::oldest)?);
            Some((
                head.entries()[..count].iter().collect::<Vec<_>>(),
                count == head.count() && head.ends[Side::After],
                stamp,
            ))
        });
        if of_spans.as_ref().is_some_and(|(_, is_whole, _)| *is_whole) {
            return of_spans;
        }
        // Pages from before and after a shift, or a move, may have a hole between them.
        let first = self.grid.get(0).map_or(0, |slot| slot.stamp.lease);
        let mut joined = first;
        let mut joins = |lease: Tick| {
            std::mem::replace(&mut joined, lease) == lease
                || ((lease < self.grid.shifted) == (first < self.grid.shifted)
                    && (first.min(lease) >= self.revoked_at || !moved(first, lease)))
        };
        let slots =
            (0..).map_while(|position| self.grid.get(position).filter(|_| self.grid.reaches(position)));
        let slots: Vec<_> =
            slots.take_while(|slot| is_good(&slot.stamp) && joins(slot.stamp.lease)).collect();
        let extent = self.grid.extent;
        let is_whole = extent.exact && extent.end == Some(slots.len() as u64) && is_good(&extent.stamp);
        let stamp = slots.iter().map(|slot| slot.stamp).reduce(Stamp::oldest);
        let of_grid = stamp.map(|stamp| {
            (slots.iter().filter_map(|slot| slot.entry.as_ref()).collect::<Vec<_>>(), is_whole, stamp)
        });
        of_spans.into_iter().chain(of_grid).max_by_key(|(entries, is_whole, _)| (*is_whole, entries.len()))
    }
}

impl<J: Json> Orders<J> {
    /// Reads the order's rule, if it has one that is yet to be read.
    pub(super) fn read_rule(&mut self, cx: &Context<J>, handle: OrderId) -> Result<(), Error> {
        let (order, wrong) = (&mut self.orders[handle], &self.wrong_rules);
        if let Some(rule) =
            order.query.rule.as_ref().filter(|_| order.rule.is_none() && !wrong.contains(&order.list))
        {
            let name = &cx.catalog[order.list].name;
            let explain =
                |error: Error| Error::config(&["the rule of list \"", name, "\": ", &error.message]);
            order.rule = Some(Rc::new(Rule::read(rule).map_err(explain)?));
        }
        Ok(())
    }

    /// The rule of the one order that a view `watches`.
    pub(crate) fn rule(&self, watches: &[Watch]) -> Option<Rc<Rule>> {
        let [watch] = watches else { return None };
        self.orders[watch.order].rule.clone()
    }

    /// The entry at a position of that order and its lease, unless an invalidation has made it doubtful.
    pub(crate) fn entry_at(&self, watches: &[Watch], position: u64) -> Option<(&Entry, Tick)> {
        let (order, index) = (&self.orders[watches.first()?.order], position as usize);
        let (entry, stamp) = if order.has_positions() {
            let slot = order.grid.get(position).filter(|_| order.grid.reaches(position))?;
            (slot.entry.as_ref()?, slot.stamp)
        } else {
            let head = order.spans.head()?;
            (head.entries().get(index)?, head.segments_at(index..index + 1).next()?.1.stamp)
        };
        (stamp.lease >= order.doubted_at).then_some((entry, stamp.lease))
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
        moved: impl Fn(Tick, Tick) -> bool + 'a,
    ) -> impl Iterator<Item = Prefix<'a>> {
        self.with_rules(cx, collection).into_iter().filter_map(move |handle| {
            let order = &self.orders[handle];
            let wider = order.rule.as_deref().filter(|wider| rule.narrows(wider))?;
            let (entries, is_whole, stamp) = order.prefix(&moved)?;
            let (policy, age) = (cx.catalog[order.list].policy, cx.io.now() - stamp.at);
            let is_old = age >= policy.stale_time && (order.watchers.is_empty() || stamp.arrived == 0);
            let is_stale = is_old
                || stamp.lease < order.revoked_at
                || cx.intents.is_being_written::<J>(self.owner(cx, handle));
            (age <= policy.max_age && (is_whole || rule.sorts_like(wider))).then_some(Prefix {
                rule: wider,
                entries,
                is_whole,
                lease: stamp.lease,
                is_stale,
            })
        })
    }

    /// Notes how the collection's orders with a rule stand, just before a write invalidates them.
    pub(crate) fn note_standing(&self, cx: &Context<J>, collection: CollectionId) -> Spared {
        let standing = |handle| (handle, self.orders[handle].revoked_at, self.orders[handle].doubted_at);
        Spared(self.with_rules(cx, collection).into_iter().map(standing).collect())
    }

    /// Takes that invalidation back, in this tab's memory. [`Orders::follow_move`] does the rest.
    pub(crate) fn spare(&mut self, Spared(orders): Spared) {
        for (handle, revoked_at, doubted_at) in orders {
            (self.orders[handle].revoked_at, self.orders[handle].doubted_at) = (revoked_at, doubted_at);
        }
    }

    /// Makes the orders stale that an item has left, entered or moved in, at the tick `at`.
    pub(crate) fn follow_move(
        &mut self,
        cx: &mut Context<J>,
        collection: CollectionId,
        id: &str,
        [before, after]: [Option<&Facts<J>>; 2],
        at: Tick,
    ) {
        for handle in self.with_rules(cx, collection) {
            let order = &mut self.orders[handle];
            let Some(rule) = order.rule.as_deref().filter(|_| order.revoked_at < at) else { continue };
            let is_concerned =
                match [before, after].map(|facts| facts.map_or(Some(false), |facts| rule.matches(facts))) {
                    [Some(false), Some(false)] => order.spans.has(id) || order.grid.has(id),
                    [Some(true), Some(true)] => {
                        rule.is_partial || before.zip(after).is_none_or(|(a, b)| !rule.keeps_place(a, b))
                    }
                    _ => true,
                };
            if is_concerned {
                order.revoked_at = at;
                self.touch(cx, handle);
            }
        }
    }

    /// The list's rule has turned out wrong, and so may all that was spared for it.
    pub(crate) fn drop_rule(&mut self, cx: &mut Context<J>, list: ListId) {
        self.wrong_rules.insert(list);
        let tick = cx.io.next_tick();
        for handle in self.orders.handles() {
            if self.orders[handle].list == list && self.orders[handle].rule.take().is_some() {
                self.revoke_one(cx, handle, tick);
            }
        }
    }
}
