//! Reading a merge: many sorted lists as one. None is read further than the merge needs.

use super::composite::{Child, Known, Progress, Queries};
use super::reading::{Need, Reading};
use super::{Listing, Order, Orders, Part, Rows};
use crate::base::{Ask, Error, Tick};
use crate::engine::context::Context;
use crate::engine::handles::ListId;
use crate::json::Json;
use crate::list::MAX_IDS;
use crate::list::merge::{Sorted, merge};

const MAX_DEPTH: u32 = 8;

/// The list that a merge is made of, and whether its scores fall.
fn merged_list<J: Json>(cx: &Context<J>, list: ListId) -> Result<(ListId, bool), Error> {
    let inner = |list: ListId| cx.catalog[list].merge.as_ref().map_or(list, |(inner, _)| *inner);
    let leaf = &cx.catalog[(0..MAX_DEPTH).fold(list, |list, _| inner(list))];
    if leaf.score.is_none() || leaf.merge.is_some() {
        let name = &leaf.name;
        return Err(Error::config(&["the list ", name, " has no `scoreField`, so it cannot be merged"]));
    }
    Ok((inner(list), leaf.descending))
}

impl<J: Json> Reading<'_, J> {
    /// What `over` has given, and the tick at which it did. Asks for it if need be.
    fn read_queries(&mut self, order: &mut Order<J>) -> Option<(Queries<J>, Tick)> {
        self.watch(order, Part::Children, (0, 0));
        let known = order.children.clone();
        let stamp = known.as_ref().map(|(_, stamp)| *stamp);
        let need = stamp.map_or(Need::Fetch, |stamp| self.need(order, stamp));
        if self.may_fetch(order, need, stamp.map(|stamp| stamp.at)) {
            self.out.state.wait_for_network(stamp.map_or(0, |stamp| stamp.lease));
            self.ask(order, Part::Children, Ask::default(), Rows::Ids);
        }
        known.map(|(queries, stamp)| (queries, stamp.arrived))
    }

    pub(super) fn read_merge(
        &mut self,
        orders: &mut Orders<J>,
        (list, query): Listing<J>,
        need: usize,
        progress: &mut Progress,
    ) -> Result<(), Error> {
        let (inner, descending) = merged_list(self.cx, list)?;
        let order = orders.find_or_add(self.cx, (list, query), None);
        let (queries, arrived) = self.read_queries(order).unwrap_or_default();
        progress.rebase(arrived as i64);
        if arrived == 0 {
            return Ok(());
        }
        progress.children.resize_with(queries.len(), Child::default);
        // Invalidating a merge reaches its lists.
        let floor = self.floor;
        self.floor = floor.max(order.validity.revoked_at());

        let least = if need > MAX_IDS { need } else { 1 };
        let mut needs: Vec<usize> = progress.children.iter().map(|child| child.needed.max(least)).collect();
        let mut to_read: Vec<usize> = (0..queries.len()).collect();
        loop {
            let mut has_changed = false;
            for index in to_read {
                let child = &mut progress.children[index];
                let earlier = self.out.state.error.take();
                self.read_start(orders, (inner, &queries[index]), needs[index], &mut child.progress)?;
                // A list that the user may not see, or that is gone, has no rows for the merge.
                let error = &mut self.out.state.error;
                child.is_refused = error.take_if(|error| matches!(error.status, 403 | 404 | 410)).is_some();
                *error = earlier.or(error.take());
                if child.has_changed(orders) {
                    (child.sorted, has_changed) = (Sorted::default(), true);
                }
                has_changed |= child.sorted.follow(child.progress.known(orders).entries, descending);
            }
            if has_changed {
                progress.start_anew();
            }
            merge_further(orders, progress, need, descending);
            let children = &progress.children;
            to_read = (0..queries.len()).filter(|&index| children[index].needed > needs[index]).collect();
            to_read.iter().for_each(|&index| needs[index] = children[index].needed);
            if to_read.is_empty() {
                self.floor = floor;
                return Ok(());
            }
        }
    }
}

/// Merges what is known, up to `need` entries.
fn merge_further<J>(orders: &Orders<J>, progress: &mut Progress, need: usize, descending: bool) {
    let mut inputs = Vec::new();
    for Child { progress, used, sorted, is_refused, .. } in &progress.children {
        let Known { entries, ended, .. } = progress.known(orders);
        inputs.push(sorted.input(entries, ended || *is_refused, *used));
    }
    let is_blocked = merge(&mut inputs, &mut progress.span, need, descending);
    let taken: Vec<_> =
        inputs.iter().map(|input| (input.used, input.needed(&progress.span, is_blocked))).collect();
    progress.children.iter_mut().zip(taken).for_each(|(child, taken)| (child.used, child.needed) = taken);
}
