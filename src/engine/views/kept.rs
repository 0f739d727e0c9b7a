//! Lists with `within`. Their views share a hidden one, the **keeper**, which has the whole base with its
//! items. Each is a [`Selection`] of the keeper's table, and asks for nothing.

use std::rc::Rc;

use super::since::Renewal;
use super::{Below, Subject, View, Views};
use crate::base::{Entry, Error, Id, Map, Set, Side};
use crate::engine::handles::{ListId, ViewId};
use crate::engine::items::Mode;
use crate::engine::options::ViewKind;
use crate::engine::orders::{OrderState, Query};
use crate::json::Json;
use crate::rule::{Candidate, Facts, Move, Rule, Selection};

/// What a keeper has beside what any view does.
pub(super) struct Keeper<J> {
    users: Vec<ViewId>,
    /// The place of each ID in the base's order.
    ranks: Map<Id, u32>,
    /// The rows as they are now, with the user's own writes.
    table: Map<Id, Candidate<J>>,
    /// The IDs that moves and drafts have last spoken for.
    moved: Vec<Id>,
    /// The IDs that are to be looked at again.
    pub(super) touched: Vec<Id>,
    pub(super) renewal: Renewal,
}

/// What a view of a list with `within` has.
pub(super) struct Within<J> {
    base: (ListId, Query<J>),
    rule: Rc<Rule>,
    pub(super) keeper: Option<ViewId>,
    selection: Option<Selection<J>>,
    /// Whether its own source is to answer, since the base has yet to be whole.
    asks_itself: bool,
    /// How many rows a feed has been asked for.
    depth: usize,
    /// What the keeper has given it for its next reading.
    pub(super) answer: Option<(Vec<Entry>, OrderState)>,
    /// How many items the base has so far, and is to have.
    pub(super) progress: Option<(u32, Option<u64>)>,
}

impl<J: Json> Within<J> {
    /// That of a view of `list`, if its `query` names a base.
    pub(super) fn read(
        cx: &crate::engine::context::Context<J>,
        list: ListId,
        query: &J,
    ) -> Result<Option<Box<Self>>, Error> {
        let (own, Some(base)) = (&cx.catalog[list], query.member("base")) else { return Ok(None) };
        let explain = |message: &str| Error::config(&["the rule of list \"", &own.name, "\": ", message]);
        let given = query.member("rule").ok_or_else(|| explain("with `within`, it must not be null"))?;
        let rule = Rule::read_exact(&given).map_err(|error| explain(&error.message))?;
        let named = base
            .text_at("list")
            .and_then(|name| cx.catalog.list_named(&cx.catalog.collection_of(list).name, &name));
        Ok(named.map(|named| {
            Box::new(Self {
                base: (named, Query::new(base)),
                rule: Rc::new(rule),
                keeper: None,
                selection: None,
                asks_itself: own.sources.member("ids").or(own.sources.member("pages")).is_some(),
                depth: 0,
                answer: None,
                progress: None,
            })
        }))
    }
}

impl<J: Json> View<J> {
    /// Whether a keeper has the whole base, with all its items.
    fn is_whole(&self) -> bool {
        self.order.is_complete && self.lacking_items == 0
    }

    /// How the order of a view stands that has its rows from this keeper.
    fn state_for_users(&self, is_whole: bool) -> OrderState {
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
        let rule = below.orders.rule(&self.watches);
        let lease = self.order.oldest.map_or(0, |(_, lease)| lease);
        let moves = self.moves(below, below.orders.moves(&self.watches), lease);
        let moves: Map<&Id, &Move<J>> = moves.iter().map(|one| (&one.entry.id, one)).collect();
        let edited: Set<&Id> = below.items.pending_moves(self.collection).map(|one| &one.entry.id).collect();
        let (entries, Some(keeper)) = (self.placed.entries(), &mut self.keeper) else { return Vec::new() };
        let mut ids = std::mem::take(&mut keeper.touched);
        ids.extend(std::mem::replace(&mut keeper.moved, moves.keys().map(|id| (*id).clone()).collect()));
        ids.extend(keeper.moved.iter().cloned());
        let mut changes = Vec::new();
        for id in ids {
            let (rank, one) = (keeper.ranks.get(&id).copied(), moves.get(&id));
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
            let entry = rank.map(|rank| &entries[rank as usize].1).or(one.map(|one| &one.entry));
            let new = facts.filter(belongs).zip(entry).map(|(facts, entry)| Candidate {
                entry: Entry { score: None, meta: None, ..entry.clone() },
                facts,
                rank: rank.map_or(0, |rank| rank + 1),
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
        keeper.ranks.extend(
            (0..).zip(self.placed.entries()).skip(kept).map(|(rank, (_, entry))| (entry.id.clone(), rank)),
        );
    }

    /// The IDs that a keeper has ranked from the index `from` on.
    pub(super) fn ranked_from(&self, from: usize) -> Vec<Id> {
        let ranks =
            self.keeper.iter().filter(|keeper| keeper.ranks.len() > from).flat_map(|keeper| &keeper.ranks);
        ranks.filter(|(_, rank)| **rank as usize >= from).map(|(id, _)| id.clone()).collect()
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
                let keeper = Some(Box::new(Keeper { users, ranks, table, moved, touched, renewal }));
                let hidden = View::new(
                    below.cx,
                    ViewKind::Base,
                    Mode::Watch,
                    view.collection,
                    Subject::List(list, query),
                );
                let keeper = self.views.insert(View { keeper, ..hidden });
                self.keepers.push(keeper);
                self.poll(below.cx, keeper, true);
                keeper
            }
            Some(keeper) => keeper,
        };
        self.views[keeper].keeper.iter_mut().for_each(|own| own.users.push(handle));
        self.views[handle].within.iter_mut().for_each(|within| within.keeper = Some(keeper));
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
                let rule = &within.rule;
                within.selection.take_if(|selection| !selection.follow(rule, &changes));
            }
            view.must_read_order = true;
            self.mark_dirty(user);
        }
    }

    /// Works out the entries of a view with `within`, unless its own source is to answer.
    pub(super) fn answer_within(&mut self, below: &mut Below<J>, handle: ViewId) {
        if self.views[handle].within.is_none() || self.views[handle].is_cleared {
            return;
        }
        self.join_keeper(below, handle);
        let Some(mut within) = self.views[handle].within.take() else { return };
        let is_answered =
            !within.asks_itself || within.keeper.is_some_and(|keeper| self.views[keeper].is_whole());
        let view = &mut self.views[handle];
        let steps = view
            .feed
            .as_mut()
            .filter(|_| is_answered)
            .map(|feed| std::mem::take(&mut feed.steps))
            .unwrap_or_default();
        let awaited = usize::from(steps.pages[Side::After] || (within.asks_itself && view.order.wants_more));
        let size = view.count as usize;
        within.depth =
            within.depth.max(size).max(steps.least).max(view.placed.entries().len() + size * awaited);
        let (start, end) = match view.kind {
            ViewKind::Feed => (0, within.depth),
            ViewKind::AllIds => (0, usize::MAX),
            ViewKind::Count => (0, 0),
            kind => (
                if kind == ViewKind::Sweep { 0 } else { view.start as usize },
                (view.start + u64::from(view.count)).min(u32::MAX.into()) as usize,
            ),
        };
        let mut state = OrderState::default();
        let mut entries = Vec::new();
        if let Some((base, keeper)) = within
            .keeper
            .map(|keeper| &self.views[keeper])
            .and_then(|base| Some((base, base.keeper.as_ref()?)))
        {
            let is_whole = base.is_whole();
            within.asks_itself &= !is_whole;
            within.progress = (!is_whole).then_some((keeper.table.len() as u32, base.order.total));
            // What has come of a base in the same order is the start of the view too.
            let is_prefix = base.lacking_items == 0
                && below.orders.rule(&base.watches).is_some_and(|rule| rule.has_keys_of(&within.rule));
            if is_whole || is_prefix {
                let selection = within.selection.take().filter(|selection| selection.has(end));
                let selection =
                    within
                        .selection
                        .insert(selection.unwrap_or_else(|| {
                            Selection::new(&within.rule, &mut keeper.table.values(), end)
                        }));
                entries = selection.entries(start..end);
                state.total = is_whole.then_some(selection.total() as u64);
            }
            state = OrderState {
                total: state.total,
                has_next: state.total.is_some_and(|total| total > end as u64),
                ..base.state_for_users(is_whole)
            };
            let check = base.check;
            self.views[handle].follow_check(check);
        }
        within.answer = (!within.asks_itself).then_some((entries, state));
        self.views[handle].within = Some(within);
    }
}
