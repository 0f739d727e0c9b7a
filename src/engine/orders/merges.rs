//! Reading a merge: many sorted lists as one. None is read further than the merge needs.

use super::composite::{Child, Known, Progress, Queries};
use super::reading::{Need, Reading};
use super::{Orders, Part, Query, Rows};
use crate::base::{Ask, Error, Tick};
use crate::engine::context::Context;
use crate::engine::handles::{ListId, OrderId};
use crate::json::Json;
use crate::list::MAX_IDS;
use crate::list::merge::{Sorted, merge};

const MAX_DEPTH: u32 = 8;

/// The list that a merge is made of, and whether its scores fall.
fn merged_list<J: Json>(cx: &Context<J>, list: ListId) -> Result<(ListId, bool), Error> {
    let inner = |list: ListId| cx.catalog[list].merge.as_ref().map_or(list, |(inner, _)| *inner);
    let leaf = &cx.catalog[(0..MAX_DEPTH).fold(list, |list, _| inner(list))];
    if leaf.score.is_none() || leaf.merge.is_some() {
        return Err(Error::config(&[
            "the list ",
            &leaf.name,
            " has no `scoreField`, so it cannot be merged",
        ]));
    }
    Ok((inner(list), leaf.descending))
}

impl<J: Json> Orders<J> {
    /// What `over` has given, and the tick at which it did. Asks for it if need be.
    fn read_queries(
        &mut self,
        cx: &mut Context<J>,
        reading: &mut Reading,
        order: OrderId,
    ) -> Option<(Queries<J>, Tick)> {
        self.watch(cx, reading, order, Part::Children, (0, 0));
        let known = self.orders[order].children.clone();
        let stamp = known.as_ref().map(|(_, stamp)| *stamp);
        let need = stamp.map_or(Need::Fetch, |stamp| self.need(cx, reading, order, stamp));
        if self.may_fetch(cx, reading, order, need, stamp.map(|stamp| stamp.at)) {
            reading.out.state.wait_for_network(stamp.map_or(0, |stamp| stamp.lease));
            self.ask(reading, order, Part::Children, Ask::default(), Rows::Ids);
        }
        known.map(|(queries, stamp)| (queries, stamp.arrived))
    }

    pub(super) fn read_merge(
        &mut self,
        cx: &mut Context<J>,
        reading: &mut Reading,
        (list, query): (ListId, &Query<J>),
        need: usize,
        progress: &mut Progress,
    ) -> Result<(), Error> {
        let (inner, descending) = merged_list(cx, list)?;
        let order = self.find_or_add(cx, list, query, None);
        let (queries, arrived) = self.read_queries(cx, reading, order).unwrap_or_default();
        progress.rebase(arrived as i64);
        if arrived == 0 {
            return Ok(());
        }
        progress.children.resize_with(queries.len(), Child::default);
        // Invalidating a merge reaches its lists.
        let floor = reading.floor;
        reading.floor = floor.max(self.orders[order].revoked_at);

        let least = if need > MAX_IDS { need } else { 1 };
        let mut needs: Vec<usize> = progress.children.iter().map(|child| child.needed.max(least)).collect();
        let mut to_read: Vec<usize> = (0..queries.len()).collect();
        loop {
            let mut has_changed = false;
            for index in to_read {
                let child = &mut progress.children[index];
                let earlier = reading.out.state.error.take();
                self.read_start(cx, reading, (inner, &queries[index]), needs[index], &mut child.progress)?;
                // A list that the user may not see, or that is gone, has no rows for the merge.
                let error = &mut reading.out.state.error;
                child.is_refused = error.take_if(|error| matches!(error.status, 403 | 404 | 410)).is_some();
                *error = earlier.or(error.take());
                if self.has_changed(child) {
                    (child.sorted, has_changed) = (Sorted::default(), true);
                }
                has_changed |= child.sorted.follow(self.known(&child.progress).entries, descending);
            }
            if has_changed {
                progress.start_anew();
            }
            self.merge_further(progress, need, descending);
            let children = &progress.children;
            to_read = (0..queries.len()).filter(|&index| children[index].needed > needs[index]).collect();
            to_read.iter().for_each(|&index| needs[index] = children[index].needed);
            if to_read.is_empty() {
                reading.floor = floor;
                return Ok(());
            }
        }
    }

    /// Merges what is known, up to `need` entries.
    fn merge_further(&self, progress: &mut Progress, need: usize, descending: bool) {
        let mut inputs = Vec::new();
        for Child { progress, used, sorted, is_refused, .. } in &progress.children {
            let Known { entries, ended, .. } = self.known(progress);
            inputs.push(sorted.input(entries, ended || *is_refused, *used));
        }
        let is_blocked = merge(&mut inputs, &mut progress.span, need, descending);
        let taken: Vec<_> =
            inputs.iter().map(|input| (input.used, input.needed(&progress.span, is_blocked))).collect();
        progress.children.iter_mut().zip(taken).for_each(|(child, taken)| (child.used, child.needed) = taken);
    }
}
