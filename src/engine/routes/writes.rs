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
        let notices = self.writes.begin(&self.cx, &self.items, write);
        self.announce_from(notices, Origin::WriteBeginning);
        self.writes.began(write, self.cx.io.tick());
        self.catch_up()
    }

    /// Ends a write. Gives the job that ends when the second invalidation is durable.
    pub fn end_write(&mut self, write: Job, outcome: WriteOutcome<J>) -> Job {
        if let Some((rounds, ending)) = self.writes.end(&mut self.cx, &mut self.items, write, outcome) {
            let placings = ending.placings(&mut self.cx, &mut self.items);
            self.place(placings);
            rounds.into_iter().for_each(|notices| self.announce(notices));
            self.writes.finish(&mut self.cx, &mut self.items, ending);
        }
        self.catch_up()
    }

    /// Takes out the row of an insert that has failed.
    pub fn discard(&mut self, key: &str) {
        self.items.remove_drafts(&mut self.cx, |draft| {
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
        for draft in self.items.remove_drafts(&mut self.cx, |draft| found.contains(&draft.write)) {
            self.place(draft.placings());
        }
    }

    /// Drops the drafts that refreshes have overtaken. Gives whether views are to be looked at again.
    pub(in crate::engine) fn retire_drafts(&mut self) -> bool {
        let is_overtaken = |draft: &Draft<J>| matches!(draft.stage, Stage::Saved(tick) if draft.real.is_none() && !self.views.awaits(draft, tick));

        let is_any_found = !self.found_drafts().is_empty();
        is_any_found || !self.items.remove_drafts(&mut self.cx, is_overtaken).is_empty()
    }
}
