//! Moves: where an order's items have changed since it was fetched.

use std::rc::Rc;

use super::{Facts, Rule};
use crate::base::{Entry, Id, Map, Tick};
use crate::json::Json;

/// How an item has changed.
#[derive(Clone)]
pub struct Move<J> {
    /// The item.
    pub entry: Entry,
    /// What it was, if that is known.
    pub before: Option<Rc<Facts<J>>>,
    /// What it is, unless it is gone.
    pub after: Option<Rc<Facts<J>>>,
    /// What the optimistic edit of its write had made of it.
    pub expected: Option<Rc<Facts<J>>>,
    /// Whether it did not exist before.
    pub is_new: bool,
    /// Whether a write of this tab's has made it.
    pub is_own: bool,
    /// Orders with an earlier lease lack it.
    pub at: Tick,
}

impl<J: Json> Move<J> {
    /// One that somebody else has made.
    pub fn new(entry: Entry, before: Option<Rc<Facts<J>>>, after: Option<Rc<Facts<J>>>, at: Tick) -> Self {
        Self { entry, before, after, expected: None, is_new: false, is_own: false, at }
    }

    /// By how many rows it makes a list longer, as far as the rule alone can tell.
    pub fn growth(&self, rule: &Rule) -> i64 {
        let count = |facts: &Option<Rc<Facts<J>>>| {
            facts.as_ref().map_or(Some(0), |facts| rule.matches(facts).map(i64::from))
        };
        let is_known = !rule.is_partial && (self.before.is_some() || self.is_new);
        count(&self.after)
            .zip(count(&self.before))
            .filter(|_| is_known)
            .map_or(0, |(after, before)| after - before)
    }

    /// This and then `next`, as one.
    pub fn then(&self, next: &Self) -> Self {
        Self {
            before: self.before.clone(),
            is_new: self.is_new,
            is_own: self.is_own || next.is_own,
            ..next.clone()
        }
    }
}

/// The items that are newer than some of an order, and that its rule would place otherwise. For each, it
/// has the copy that each of the order's replies knew, and the one that is held.
pub struct Moves<J>(Map<Id, Vec<Move<J>>>);

impl<J> Default for Moves<J> {
    fn default() -> Self {
        Self(Map::default())
    }
}

impl<J: Json> Moves<J> {
    /// Whether the item has moved.
    pub fn has(&self, id: &str) -> bool {
        self.0.contains_key(id)
    }

    /// How many have.
    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Takes an item's latest move. The order's newest request began at the tick `asked`.
    pub fn add(&mut self, one: Move<J>, asked: Tick) {
        let own = self.0.entry(one.entry.id.clone()).or_default();
        match own.last_mut() {
            // No reply can be from between the two.
            Some(last) if last.at > asked => *last = last.then(&one),
            _ => own.push(one),
        }
    }

    /// Takes a change that leaves the item in its place.
    pub fn update(&mut self, one: &Move<J>) {
        if let Some(last) = self.0.get_mut(&one.entry.id).and_then(|own| own.last_mut()) {
            last.after.clone_from(&one.after);
        }
    }

    /// What rows with this lease lack.
    pub fn since(&self, lease: Tick) -> Vec<Move<J>> {
        self.0
            .values()
            .filter_map(|own| Some(own.iter().find(|one| one.at > lease)?.then(own.last()?)))
            .collect()
    }

    /// Whether an item has moved between two leases.
    pub fn has_between(&self, a: Tick, b: Tick) -> bool {
        self.0.values().flatten().any(|one| (one.at > a) != (one.at > b))
    }

    /// No row of the order has a lease below `lease` any more.
    pub fn forget_before(&mut self, lease: Tick) {
        self.0.retain(|_, own| {
            own.retain(|one| one.at > lease);
            !own.is_empty()
        });
    }
}
