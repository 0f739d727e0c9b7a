//! The start of an order, as far as it is held with no hole. It can prove the rows of a narrower one.

use std::rc::Rc;

use super::{Order, Orders, Query};
use crate::base::{Entry, Side, Stamp, Tick};
use crate::engine::context::Context;
use crate::engine::handles::{CollectionId, ListId, OrderId};
use crate::json::Json;
use crate::rule::{Moves, Rule};

/// One that is stale still proves, and so are the rows that it proves.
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
type FromHead<'a> = (Vec<&'a Entry>, bool, Stamp);

impl<J: Json> Order<J> {
    pub(super) fn is_whole(&self) -> bool {
        self.spans.head().is_some_and(|head| head.ends[Side::After])
            || (self.grid.extent.exact && self.prefix().is_some_and(|(_, is_whole, _)| is_whole))
    }

    /// Whether all that it holds from its head on was requested after `lease`.
    pub(crate) fn is_from_after(&self, lease: Tick) -> bool {
        self.prefix().is_some_and(|(.., stamp)| stamp.answered() > lease)
    }

    /// The entry at a position and its lease, unless an invalidation has revoked it that the rule has not followed.
    pub(crate) fn entry_at(&self, position: u64) -> Option<(&Entry, Tick)> {
        let (entry, stamp) = if self.sources.have_positions() {
            let slot = self.grid.get(position).filter(|_| self.grid.reaches(position))?;
            (slot.entry.as_ref()?, slot.stamp)
        } else {
            let head = self.spans.head()?;
            (head.entries().get(position as usize)?, head.stamp_of(position as usize))
        };
        self.validity.is_followed(stamp).then_some((entry, stamp.lease))
    }

    /// The lease of the reply that has given its total, to a feed or to any other view.
    pub(crate) fn total_lease(&self, is_feed: bool) -> Tick {
        if self.sources.have_positions() && !is_feed {
            self.grid.extent.stamp.lease
        } else {
            self.spans.total_lease
        }
    }

    fn prefix(&self) -> Option<FromHead<'_>> {
        let of_spans = self.prefix_of_spans();
        if of_spans.as_ref().is_some_and(|(_, is_whole, _)| *is_whole) {
            return of_spans;
        }
        let rank =
            |own: &Option<FromHead>| own.as_ref().map(|(entries, is_whole, _)| (*is_whole, entries.len()));
        let of_grid = self.prefix_of_grid();
        if rank(&of_spans) > rank(&of_grid) { of_spans } else { of_grid }
    }

    /// Parts from before and after a change that the rule has not followed may have a hole between them.
    fn may_join(&self, a: Stamp, b: Stamp) -> bool {
        self.validity.is_followed(a) == self.validity.is_followed(b)
    }

    fn prefix_of_spans(&self) -> Option<FromHead<'_>> {
        let head = self.spans.head()?;
        let (mut count, mut stamp) = (0, head.segments().first()?.stamp);
        for (own, next) in head.stamps_at(0..head.count()) {
            if !self.may_join(stamp, next) {
                break;
            }
            (count, stamp) = (own.end, stamp.oldest(next));
        }
        let is_whole = count == head.count() && head.ends[Side::After];
        Some((head.entries()[..count].iter().collect(), is_whole, stamp))
    }

    fn prefix_of_grid(&self) -> Option<FromHead<'_>> {
        let (grid, extent) = (&self.grid, self.grid.extent);
        let slot_at = |position| grid.get(position).filter(|_| grid.reaches(position));
        let first = slot_at(0)?.stamp;
        let (mut entries, mut count, mut stamp, mut last) = (Vec::new(), 0, first, first.lease);
        while let Some(slot) = slot_at(count).filter(|slot| self.may_join(first, slot.stamp)) {
            // So may pages from before and after a shift, or a move.
            let lease = slot.stamp.lease;
            let is_still = || {
                (lease < grid.shifted) == (first.lease < grid.shifted)
                    && (first.lease.min(lease) >= self.validity.revoked_at()
                        || !self.moves().has_between(first.lease, lease))
            };
            if lease != last && !is_still() {
                break;
            }
            entries.extend(&slot.entry);
            (count, stamp, last) = (count + 1, stamp.oldest(slot.stamp), lease);
        }
        let is_whole = extent.exact && extent.end == Some(count) && self.may_join(first, extent.stamp);
        Some((entries, is_whole, stamp))
    }
}

impl<J: Json> Orders<J> {
    /// The starts of the orders that have every row of `rule`.
    pub(crate) fn prefixes<'a>(
        &'a self,
        cx: &'a Context<J>,
        collection: CollectionId,
        rule: &'a Rule,
    ) -> impl Iterator<Item = Prefix<'a, J>> {
        self.with_rules(cx, collection).into_iter().filter_map(move |handle| {
            let order = &self[handle];
            let wider = order.rule().filter(|wider| rule.narrows(wider))?;
            let (entries, is_whole, stamp @ Stamp { lease, .. }) = order.prefix()?;
            let (policy, age) = (cx.catalog[order.list].policy, cx.io.now() - stamp.at);
            let is_stale = (age >= policy.stale_time && (order.watchers.is_empty() || stamp.arrived == 0))
                || lease < order.validity.revoked_at()
                || cx.intents.is_being_written::<J>(order.owner(cx));
            let prefix = Prefix {
                order: handle,
                rule: wider,
                moves: order.moves(),
                entries,
                is_whole,
                lease,
                is_stale,
            };
            (age <= policy.max_age && (is_whole || rule.sorts_like(wider))).then_some(prefix)
        })
    }

    /// The list and the params of the order with this `rule`, if that is whole and lacks `id`.
    pub(crate) fn witness(&self, handle: OrderId, rule: &Rc<Rule>, id: &str) -> Option<(ListId, Query<J>)> {
        let order = self.orders.get(handle)?;
        (Rc::ptr_eq(order.rule()?, rule) && order.is_whole() && !order.has(id))
            .then(|| (order.list, order.query.clone()))
    }
}
