//! How a write has ended, and what follows from that.

use super::Write;
use crate::base::{Entry, Id, Set};
use crate::engine::context::Context;
use crate::engine::handles::{CollectionId, ItemId};
use crate::engine::items::{Destination, Draft, Items, Stage};
use crate::json::Json;
use crate::list::Push;
use crate::source::Found;
use crate::store::{Notice, Reach, Target};

/// What to do with the items that a write returns.
#[derive(Clone, Copy, PartialEq, Default)]
pub enum Usage {
    /// They only tell their IDs and versions.
    #[default]
    Ignore,
    /// They are stored.
    Store,
    /// Their fields are merged into the copies that are held.
    Merge,
}

/// How a write has ended.
pub struct WriteOutcome<J> {
    /// What it returned, or `None` if it failed.
    pub result: Option<J>,
    /// What to do with that.
    pub usage: Usage,
    /// For a removal that has removed only some of its items: their IDs.
    pub removed: Option<Vec<Entry>>,
    /// For an insert whose row is to stay though it has failed: what it threw.
    pub kept_error: Option<J>,
    /// Whether the backend has refused it, so that it has changed nothing.
    pub is_refused: bool,
}

impl<J> WriteOutcome<J> {
    /// The outcome of a write that only has a `result`, or none.
    pub fn of(result: Option<J>, usage: Usage) -> Self {
        Self { result, usage, removed: None, kept_error: None, is_refused: false }
    }
}

/// An item that a write has returned.
pub(super) struct Returned<J> {
    pub(super) item: ItemId,
    pub(super) found: Found<J>,
    pub(super) value: J,
    /// Whether another change may have come in between.
    pub(super) may_have_crossed: bool,
}

/// A write that has ended, but whose notices have yet to be announced.
pub(crate) struct Ending<J> {
    pub(super) write: Write<J>,
    pub(super) outcome: WriteOutcome<J>,
    pub(super) results: Vec<Returned<J>>,
}

impl<J: Json> Ending<J> {
    fn has_effect(&self) -> bool {
        self.outcome.result.is_some() && !self.write.is_cleared
    }

    /// Whether it may have changed its items, and has not said how.
    pub(crate) fn is_unexplained(&self) -> bool {
        let has_removed_all = self.write.removes && self.done().len() == self.write.ids.len();
        !self.outcome.is_refused
            && !has_removed_all
            && (self.outcome.usage == Usage::Ignore || self.results.is_empty())
    }

    /// The collection, if all that the write has done to its items is known, so that rules can tell
    /// which orders it concerns.
    pub(crate) fn known_in(&self) -> Option<CollectionId> {
        let Self { write, outcome, results } = self;
        let is_returned = |id: &Id| results.iter().any(|returned| returned.found.entry.id == *id);
        let is_sure = |returned: &Returned<J>| {
            !returned.may_have_crossed && (write.ids.is_empty() || write.up_to_date.contains(&returned.item))
        };
        let has_results = outcome.usage != Usage::Ignore
            && !results.is_empty()
            && results.iter().all(is_sure)
            && write.ids.iter().all(is_returned);
        let is_known = if write.removes {
            outcome.result.is_some() && write.up_to_date.len() == write.ids.len()
        } else {
            has_results
        };
        (outcome.is_refused || is_known).then_some(write.collection)
    }

    /// Tells the lists that have a rule of what an insert has made. Its `draft` stands in for an item that is not stored.
    pub(crate) fn note_inserts(&self, cx: &Context<J>, items: &mut Items<J>, draft: Option<J>) {
        for made in self.results.iter().filter(|_| self.write.ids.is_empty()) {
            let item = if self.outcome.usage == Usage::Store { Some(&made.value) } else { draft.as_ref() };
            if let Some(item) = item {
                items.note_insert(cx, self.write.collection, &made.found.entry, item);
            }
        }
    }

    /// The IDs for which it has succeeded.
    pub(super) fn done(&self) -> Set<Id> {
        match &self.outcome.removed {
            Some(removed) => removed.iter().map(|entry| entry.id.clone()).collect(),
            None => self.write.ids.iter().filter(|_| self.outcome.result.is_some()).cloned().collect(),
        }
    }

    /// Ends an insert's draft. Gives where its real items go, as far as they are known.
    pub(crate) fn placings(&self, cx: &mut Context<J>, items: &mut Items<J>) -> Vec<Destination<J>> {
        let stage = match &self.outcome.result {
            Some(_) => Some(Stage::Saved(cx.io.next_tick())),
            None => self.outcome.kept_error.clone().map(Stage::Failed),
        };
        let made = self.results.first().map(|made| &made.found.entry);
        let matched = items.end_draft(cx, self.write.number, made, stage).filter(|_| made.is_none());
        let mut placings = matched.map_or_else(Vec::new, Draft::placings);
        let results = self.results.iter().skip(items.waits_its_turn(self.write.number).into());
        for (into, made) in
            self.write.into.iter().flat_map(|into| results.clone().map(move |made| (into, made)))
        {
            let entry = Entry { score: into.push.entry.score, ..made.found.entry.clone() };
            let entry =
                cx.catalog.list_fields(into.list).describe(entry.clone(), &made.value).unwrap_or(entry);
            placings.push(Destination { push: Push { entry, ..into.push.clone() }, ..into.clone() });
        }
        placings
    }

    /// An insert ends an absence: of what it returns or, if that is unknown, of any item. What it has
    /// made is a new item, whatever an earlier one with its ID was.
    pub(super) fn lifts(&self, cx: &Context<J>, items: &Items<J>) -> Vec<Notice> {
        let write = &self.write;
        if write.is_cleared || self.outcome.is_refused || !write.ids.is_empty() || write.removes {
            return Vec::new();
        } else if self.results.is_empty() {
            return vec![Notice::Stale(Target::absences(&cx.catalog[write.collection].name))];
        }
        let lift = |Returned { item, found, .. }: &Returned<J>| {
            let version = found.entry.version.clone().filter(|_| items.predates(cx, *item, write.began));
            Notice::Lift(write.target(cx, Reach::Item, &found.entry.id, &version))
        };
        self.results.iter().map(lift).collect()
    }

    pub(super) fn invalidations(&self, cx: &Context<J>) -> Vec<Notice> {
        let (write, entries) = (&self.write, self.results.iter().map(|returned| &returned.found.entry));
        // A result that is stored with its version needs no invalidation without one.
        let mut stored = Set::<Id>::default();
        for entry in
            entries.clone().filter(|entry| self.outcome.usage == Usage::Store && entry.version.is_some())
        {
            stored.insert(entry.id.clone());
        }
        let mut targets = write.targets(cx);
        targets.retain(|target| !target.is_item() || !stored.contains(target.name.as_str()));
        targets.extend(entries.map(|entry| write.target(cx, Reach::Item, &entry.id, &entry.version)));
        if write.removes && self.has_effect() {
            let done = self.done();
            targets.extend(
                write
                    .ids
                    .iter()
                    .filter(|id| done.contains(*id))
                    .map(|id| write.target(cx, Reach::Gone, id, &None)),
            );
        }
        Notice::all_stale(targets, Some(write.name))
    }

    /// What was heard of an item during its removal may have come after the deletion.
    pub(super) fn rechecks(&self, cx: &mut Context<J>, items: &mut Items<J>) -> Vec<Notice> {
        let removed =
            if self.write.removes && self.has_effect() { self.write.items(cx, items) } else { Vec::new() };
        let changed = removed.into_iter().filter(|&item| items.revoked_at(item) > self.write.began);
        changed.map(|item| Notice::Stale(items.target(cx, item, Reach::Item))).collect()
    }
}
