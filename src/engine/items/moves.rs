//! Moves: the changes of items that the orders held may not have yet, for the lists that have a rule.

use std::collections::VecDeque;
use std::rc::Rc;

use super::{Body, ItemCopy, Items};
use crate::base::{Entry, Id, Map, Tick};
use crate::engine::context::Context;
use crate::engine::handles::{CollectionId, ItemId};
use crate::json::Json;
use crate::rule::{Facts, Rule};

/// How many ended moves a collection remembers.
const MAX_MOVES: usize = 500;

/// How an item has changed.
#[derive(Clone)]
pub(crate) struct Move<J> {
    pub(crate) entry: Entry,
    /// What it was, if that is known.
    pub(crate) before: Option<Rc<Facts<J>>>,
    /// What it is, unless it is gone.
    pub(crate) after: Option<Rc<Facts<J>>>,
    /// Whether it did not exist before.
    pub(crate) is_new: bool,
    /// Whether a write of this tab's has made it.
    pub(crate) is_own: bool,
    /// Orders with an earlier lease lack it.
    pub(crate) at: Tick,
}

impl<J: Json> Move<J> {
    /// By how many rows it makes a list longer, as far as the rule alone can tell.
    pub(crate) fn growth(&self, rule: &Rule) -> i64 {
        let count = |facts: &Option<Rc<Facts<J>>>| {
            facts.as_ref().map_or(Some(0), |facts| rule.matches(facts).map(i64::from))
        };
        let is_known = !rule.is_partial && (self.before.is_some() || self.is_new);
        count(&self.after)
            .zip(count(&self.before))
            .filter(|_| is_known)
            .map_or(0, |(after, before)| after - before)
    }
}

pub(super) struct Moves<J> {
    ended: VecDeque<Move<J>>,
    /// The optimistic ones, whose writes are under way.
    pending: Map<Id, Move<J>>,
    /// Orders with an earlier lease lack a move that has been forgotten.
    floor: Tick,
}

impl<J> Default for Moves<J> {
    fn default() -> Self {
        Self { ended: VecDeque::new(), pending: Map::default(), floor: 0 }
    }
}

impl<J: Json> Body<J> {
    pub(super) fn facts(&self) -> Rc<Facts<J>> {
        self.facts.get_or_init(|| Facts::new(self.handle.clone())).clone()
    }
}

/// The facts of a value that is no copy.
pub(super) fn facts_of<J: Json>(item: &J) -> Option<Rc<Facts<J>>> {
    item.encode()?.handle("", false).map(Facts::new)
}

impl<J: Json> Items<J> {
    /// The facts of the copy that is held, unless that is invalidated or past `maxAge`.
    pub(crate) fn facts(&self, cx: &Context<J>, collection: CollectionId, id: &str) -> Option<Rc<Facts<J>>> {
        let item = &self.items[self.find(collection, id)?];
        let copy = item
            .copy
            .as_ref()
            .filter(|copy| cx.io.now() - copy.stamp.at <= cx.catalog[collection].policy.max_age);
        copy.filter(|_| !item.is_revoked())?.body.as_ref().map(Body::facts)
    }

    /// The facts of the copy that is held, however stale, and the lease of that copy.
    pub(crate) fn last_facts(&self, collection: CollectionId, id: &str) -> Option<(Rc<Facts<J>>, Tick)> {
        let copy = self.items[self.find(collection, id)?].copy.as_ref()?;
        Some((copy.body.as_ref()?.facts(), copy.stamp.answered()))
    }

    /// For each item that an order with this `lease` may have in the wrong place: all that has
    /// happened to it since, as one move.
    pub(crate) fn moves_since(&self, collection: CollectionId, lease: Tick) -> Vec<Move<J>> {
        let (moves, mut all, mut places) = (&self.moves[collection], Vec::<Move<J>>::new(), Map::default());
        for one in moves.ended.iter().filter(|one| one.at > lease).chain(moves.pending.values()) {
            let place = *places.entry(&one.entry.id).or_insert(all.len());
            match all.get_mut(place) {
                Some(sum) => (sum.after, sum.is_own) = (one.after.clone(), sum.is_own || one.is_own),
                None => all.push(one.clone()),
            }
        }
        all
    }

    /// Whether an item has moved between two leases.
    pub(crate) fn has_moves_between(&self, collection: CollectionId, a: Tick, b: Tick) -> bool {
        let mut ended = self.moves[collection].ended.iter();
        !self.remembers_moves(collection, a.min(b)) || ended.any(|one| (one.at > a) != (one.at > b))
    }

    /// Whether [`Items::moves_since`] has every move since this lease.
    pub(crate) fn remembers_moves(&self, collection: CollectionId, lease: Tick) -> bool {
        lease >= self.moves[collection].floor
    }

    /// The moves that have ended since this was last asked.
    pub(crate) fn take_ended_moves(&mut self) -> Vec<(CollectionId, Move<J>)> {
        std::mem::take(&mut self.ended_moves)
    }

    /// Says whether the moves from now on are those of a write of this tab's.
    pub(crate) fn set_writing(&mut self, is_writing: bool) {
        self.is_writing = is_writing;
    }

    pub(super) fn end_move(&mut self, collection: CollectionId, one: Move<J>) {
        let moves = &mut self.moves[collection];
        if moves.ended.len() == MAX_MOVES {
            moves.floor = moves.floor.max(moves.ended.pop_front().map_or(0, |oldest| oldest.at));
        }
        moves.ended.push_back(one.clone());
        self.ended_moves.push((collection, one));
        self.have_predictions_changed = true;
    }

    /// The item's copy has taken the place of `old`, in answer to an invalidation.
    pub(super) fn note_move(&mut self, cx: &Context<J>, handle: ItemId, old: Option<&ItemCopy<J>>) {
        let item = &self.items[handle];
        let before = old.and_then(|old| old.body.as_ref());
        if cx.catalog[item.collection].has_rules
            && before.map(|body| body.revision) != item.body().map(|body| body.revision)
        {
            let (before, after) = (before.map(Body::facts), item.body().map(Body::facts));
            let one = Move {
                entry: self.entry(handle),
                before,
                after,
                is_new: false,
                is_own: self.is_writing,
                at: item.revoked_at,
            };
            self.end_move(item.collection, one);
        }
    }

    /// A write has made this item, which is like `item`.
    pub(crate) fn note_insert(&mut self, cx: &Context<J>, collection: CollectionId, entry: &Entry, item: &J) {
        if cx.catalog[collection].has_rules {
            let (entry, at) = (Entry::new(&entry.id, entry.numeric), cx.freshness.last_notice());
            self.end_move(
                collection,
                Move { entry, before: None, after: facts_of(item), is_new: true, is_own: true, at },
            );
        }
    }

    /// Takes what the item's optimistic edits make of it, now that one has begun or ended.
    pub(crate) fn predict(
        &mut self,
        cx: &mut Context<J>,
        collection: CollectionId,
        id: &str,
        edited: Option<&J>,
    ) {
        let Some(handle) = self.find(collection, id) else { return };
        self.items[handle].edits.result = edited.cloned();
        self.touch(cx, handle);
        if !cx.catalog[collection].has_rules {
            return;
        }
        let (item, entry) = (&self.items[handle], self.entry(handle));
        self.have_predictions_changed |= self.moves[collection].pending.remove(id).is_some();
        let after = edited.and_then(facts_of).filter(|_| !item.edits.removes());
        if item.edits.is_empty() || (after.is_none() && !item.edits.removes()) {
            return;
        }
        let one = Move {
            entry,
            before: item.body().map(Body::facts),
            after,
            is_new: false,
            is_own: true,
            at: item.revoked_at,
        };
        if item.edits.is_under_way() {
            self.moves[collection].pending.insert(id.into(), one);
            self.have_predictions_changed = true;
        } else {
            self.end_move(collection, one);
        }
    }
}
