//! Keeping a base. The views within it share a hidden one, the **keeper**, which has the whole base with
//! its items, and a table of them for `within.rs` to select from.

use std::rc::Rc;

use super::since::Renewal;
use super::{Below, Subject, View, Views};
use crate::base::{Entry, Id, Map, ids, places};
use crate::engine::handles::ViewId;
use crate::engine::items::Mode;
use crate::engine::options::ViewKind;
use crate::engine::orders::OrderState;
use crate::json::Json;
use crate::rule::{Candidate, Facts};

/// What a keeper has beside what any view does.
pub(super) struct Keeper<J> {
    users: Vec<ViewId>,
    /// The place of each ID in the base's order.
    ranks: Map<Id, usize>,
    /// The rows as they are now, with the user's own writes.
    pub(super) table: Map<Id, Candidate<J>>,
    /// The IDs that moves and drafts have last spoken for.
    moved: Vec<Id>,
    /// The IDs that are to be looked at again.
    pub(super) touched: Vec<Id>,
    pub(super) renewal: Renewal,
}

impl<J: Json> View<J> {
    /// Whether a keeper has the whole base, with all its items.
    pub(super) fn is_whole(&self) -> bool {
        self.order.is_complete && self.lacking_items == 0 && !self.lacks_rows()
    }

    /// How the order of a view stands that has its rows from this keeper.
    pub(super) fn state_for_users(&self, is_whole: bool) -> OrderState {
        let (order, status) = (&self.order, self.status());
        let is_busy = order.waits > 0 || self.has_waiting_rows() || self.is_dirty;
        OrderState {
            is_complete: is_whole,
            is_stale: order.is_stale,
            is_revoked: order.is_revoked,
            is_deferred: order.is_deferred,
            waits: is_busy.into(),
            is_fetching: status.fetching,
            is_reading: status.reading || self.published.is_none(),
            answered_lease: is_busy.then(|| order.answered_lease.filter(|_| is_whole).unwrap_or(0)),
            error: order
                .error
                .clone()
                .or_else(|| (!is_whole && !is_busy).then(|| self.errors().next().cloned()).flatten()),
            oldest: order.oldest,
            loaded: self.rows.len() as u32,
            ..OrderState::default()
        }
    }

    /// Brings a keeper's table up to date. Gives each row that has changed, as it was and as it is.
    fn update_table(&mut self, below: &Below<J>) -> Vec<[Option<Candidate<J>>; 2]> {
        let rule = self.rule_of_order(below);
        let lease = self.order.lease();
        let moves = self.moves(below, lease);
        let places = places(moves.iter().map(|one| &one.entry));
        let edited = ids(below.items.pending_moves(self.collection).map(|one| &one.entry));
        let (entries, Some(keeper)) = (self.placed.entries(), &mut self.keeper) else { return Vec::new() };
        let mut changed = std::mem::take(&mut keeper.touched);
        changed.append(&mut keeper.moved);
        moves.iter().for_each(|one| keeper.moved.push(one.entry.id.clone()));
        changed.extend_from_slice(&keeper.moved);
        let mut changes = Vec::new();
        for id in changed {
            let (rank, one) = (keeper.ranks.get(&id).copied(), places.get(&id).map(|place| &moves[*place]));
            let held = || below.items.seen(below.cx, self.collection, &id).map(|seen| seen.facts);
            let facts = match one {
                Some(one) if one.after.is_none() || edited.contains(&id) => one.after.clone(),
                Some(one) => held().or(one.after.clone()),
                None => held(),
            };
            // A row that the base lists leaves only if its rule says so, and another enters only then.
            let belongs =
                |facts: &Rc<Facts<J>>| match (rule.as_ref().and_then(|rule| rule.matches(facts)), one) {
                    (Some(false), Some(_)) => false,
                    (Some(true), Some(_)) => true,
                    (_, one) => rank.is_some() || one.is_some_and(|one| one.is_new),
                };
            let entry = rank.map(|rank| &entries[rank].1).or(one.map(|one| &one.entry));
            let new = facts.filter(belongs).zip(entry).map(|(facts, entry)| Candidate {
                entry: Entry { score: None, meta: None, ..entry.clone() },
                facts,
                rank: rank.map_or(0, |rank| rank as u32 + 1),
            });
            let is_same_entry =
                keeper.table.get(&id).map(|row| &row.entry) == new.as_ref().map(|row| &row.entry);
            let old = match &new {
                Some(new) => keeper.table.insert(id, new.clone()),
                None => keeper.table.remove(&id),
            };
            if old != new || !is_same_entry {
                changes.push([old, new]);
            }
        }
        changes
    }

    /// A keeper's order has changed from the index `kept` on. It had the `old` entries there.
    pub(super) fn rank_rows(&mut self, old: Vec<Id>) {
        let (kept, Some(keeper)) = (self.placed.kept(), &mut self.keeper) else { return };
        for id in old {
            keeper.ranks.remove(&id);
            keeper.touched.push(id);
        }
        for (rank, (_, entry)) in (kept..).zip(&self.placed.entries()[kept..]) {
            keeper.ranks.insert(entry.id.clone(), rank);
        }
    }

    /// The IDs that a keeper has ranked from the index `from` on.
    pub(super) fn ranked_from(&self, from: usize) -> Vec<Id> {
        let Some(keeper) = self.keeper.as_ref().filter(|keeper| keeper.ranks.len() > from) else {
            return Vec::new();
        };
        keeper.ranks.iter().filter(|(_, rank)| **rank >= from).map(|(id, _)| id.clone()).collect()
    }
}

impl<J: Json> Views<J> {
    /// Has a view with `within` share its base's keeper. One that only peeks makes none.
    pub(super) fn join_keeper(&mut self, below: &mut Below<J>, handle: ViewId) {
        let view = &self.views[handle];
        let Some((list, query)) =
            view.within.as_ref().filter(|within| within.keeper.is_none()).map(|within| within.base.clone())
        else {
            return;
        };
        let keeps = |other: &ViewId| {
            self.views[*other].list().is_some_and(|(own, key)| own == list && key.key() == query.key())
        };
        let keeper = match self.keepers.iter().copied().find(keeps) {
            None if view.mode == Mode::Peek => return,
            None => {
                let (users, ranks, table, moved, touched, renewal) = Default::default();
                let own = Some(Box::new(Keeper { users, ranks, table, moved, touched, renewal }));
                let hidden = View::new(
                    below.cx,
                    ViewKind::Base,
                    Mode::Watch,
                    view.collection,
                    Subject::List(list, query),
                );
                let keeper = self.views.insert(hidden);
                self.views[keeper].keeper = own;
                self.keepers.push(keeper);
                self.poll(below.cx, keeper, true);
                keeper
            }
            Some(keeper) => keeper,
        };
        if let Some(own) = &mut self.views[keeper].keeper {
            own.users.push(handle);
        }
        if let Some(within) = &mut self.views[handle].within {
            within.keeper = Some(keeper);
        }
    }

    /// The last view of a base takes its keeper with it.
    pub(super) fn leave_keeper(&mut self, below: &mut Below<J>, handle: ViewId) {
        let Some(within) = &mut self.views[handle].within else { return };
        within.selection = None;
        let Some(keeper) = within.keeper.take() else { return };
        let Some(own) = &mut self.views[keeper].keeper else { return };
        own.users.retain(|user| *user != handle);
        if own.users.is_empty() {
            self.end_renewal(below, keeper);
            self.keepers.retain(|other| *other != keeper);
            self.unwatch(below, keeper);
        }
    }

    /// Tells the views of a keeper what has changed in it.
    pub(super) fn serve_users(&mut self, below: &mut Below<J>, handle: ViewId) {
        let changes = self.views[handle].update_table(below);
        for user in self.views[handle].keeper.as_ref().map_or_else(Vec::new, |keeper| keeper.users.clone()) {
            let view = &mut self.views[user];
            if let Some(within) = &mut view.within {
                within.selection.take_if(|selection| !selection.follow(&within.selector, &changes));
            }
            view.must_read_order = true;
            self.mark_dirty(user);
        }
    }
}
