//! The app's writes, and the drafts of its inserts.

use crate::base::Error;
use crate::engine::items::{Destination, Draft, Stage};
use crate::engine::{Engine, Job, WriteOutcome};
use crate::json::Json;
use crate::store::Origin;

impl<J: Json> Engine<J> {
    /// Takes a write in, and shows its optimistic edit. `spec` is a `WriteSpec` of `js/base/spec.ts`.
    /// Gives the write's number.
    pub fn queue_write(&mut self, spec: &J) -> Result<Job, Error> {
        self.writes.queue(&mut self.cx, &mut self.items, spec)
    }

    /// Begins a write. Gives the job after which the app may send it.
    pub fn begin_write(&mut self, write: Job) -> Job {
        let notices = self.writes.begin(&self.cx, &mut self.items, write);
        // Its intent keeps the orders with a rule from passing for fresh. Which of them it changes shows at its end.
        self.announce_from(notices, Origin::WriteBeginning, self.writes.collection(write));
        self.writes.began(write, self.cx.io.tick());
        self.catch_up()
    }

    /// An attempt to send a write has failed, perhaps after it arrived. Its edit stays until it begins again.
    pub fn pause_write(&mut self, write: Job) {
        let notices = self.writes.pause(&mut self.cx, write);
        self.announce_unexplained(notices);
    }

    /// Ends a write. Gives the job that ends when the second invalidation is durable.
    pub fn end_write(&mut self, write: Job, outcome: WriteOutcome<J>) -> Job {
        if let Some((rounds, ending)) = self.writes.end(&mut self.cx, &mut self.items, write, outcome) {
            let draft = self
                .items
                .drafts()
                .iter()
                .find(|draft| draft.write == write && draft.into.is_empty())
                .map(|draft| draft.copy.clone());
            let placings = ending.placings(&mut self.cx, &mut self.items);
            self.place(placings);
            self.items.set_writing(true);
            for notices in rounds {
                match ending.is_unexplained() {
                    true => self.announce_unexplained(notices),
                    false => self.announce_from(notices, Origin::Here, ending.known_in()),
                }
            }
            ending.note_inserts(&self.cx, &mut self.items, draft);
            self.writes.finish(&mut self.cx, &mut self.items, ending);
            self.items.set_writing(false);
            self.follow_moves();
        }
        self.catch_up()
    }

    /// The handle of the copy that an item's optimistic edits apply to, and then those edits.
    pub fn edits(&self, collection: &str, id: &str) -> Vec<J> {
        let item = self
            .cx
            .catalog
            .find_collection(collection)
            .and_then(|collection| self.items.find(collection, id));
        let edits = item.and_then(|item| self.items.edits(&self.cx, item));
        edits.map_or_else(Vec::new, |(handle, edits)| [&[handle], edits].concat())
    }

    /// Takes what those edits make of the item, for rules and for its holders. The app's code
    /// cannot run inside the engine, so this must follow whenever a write with one begins or ends.
    pub fn predict(&mut self, collection: &str, id: &str, edited: Option<&J>) {
        let collection = self.cx.catalog.collection_named(collection);
        self.items.predict(&mut self.cx, collection, &id.into(), edited);
    }

    /// Tells the orders of the latest moves.
    pub(in crate::engine) fn follow_moves(&mut self) {
        for moved in self.items.take_moved(&mut self.cx) {
            self.orders.follow_move(&mut self.cx, moved.collection, &moved.change, moved.is_announced);
        }
    }

    /// An item has changed. If no copy is going to say how, a rule cannot place it, so its orders go stale.
    pub(super) fn follow_unseen_change(&mut self, collection: &str, id: &str) {
        let collection = self.cx.catalog.collection_named(collection);
        if self.cx.catalog[collection].has_rules && self.items.is_out_of_sight(collection, id) {
            let tick = self.cx.io.next_tick();
            self.orders.follow_unknown_move(&mut self.cx, collection, tick);
        }
    }

    /// Takes out the row of an insert that has failed.
    pub fn discard(&mut self, key: &str) {
        self.items.remove_drafts(&mut self.cx, &|draft| {
            *draft.key == *key && matches!(draft.stage, Stage::Failed(_))
        });
    }

    /// Pushes the items of an insert into its lists, where they stay until a refresh says otherwise.
    fn place(&mut self, placings: Vec<Destination<J>>) {
        for Destination { list, query, push, .. } in placings {
            // With no score, it has no bucket. The refresh finds its place.
            if self.cx.catalog[list].bucket.is_none() || push.entry.score.is_some() {
                self.push_into(list, query, push).unwrap_or_else(|error| self.cx.io.report(error));
            }
        }
        self.orders.apply_pushes(&mut self.cx);
    }

    fn found_drafts(&self) -> Vec<Job> {
        let is_found = |draft: &&Draft<J>| {
            draft.real.is_some()
                && !matches!(draft.stage, Stage::Saving)
                && !self.items.waits_its_turn(draft.write)
        };
        self.items.drafts().iter().filter(is_found).map(|draft| draft.write).collect()
    }

    /// A draft whose write has ended has no more use once `matchBy` has found its item.
    pub(in crate::engine) fn match_drafts(&mut self) {
        let found = self.found_drafts();
        for draft in self.items.remove_drafts(&mut self.cx, &|draft| found.contains(&draft.write)) {
            self.place(draft.placings());
        }
    }

    /// Drops the drafts that refreshes have overtaken. Gives whether views are to be looked at again.
    pub(in crate::engine) fn retire_drafts(&mut self) -> bool {
        let is_overtaken = |draft: &Draft<J>| matches!(draft.stage, Stage::Saved(tick) if draft.real.is_none() && !self.views.awaits(draft, tick));

        let is_any_found = !self.found_drafts().is_empty();
        is_any_found || !self.items.remove_drafts(&mut self.cx, &is_overtaken).is_empty()
    }
}
