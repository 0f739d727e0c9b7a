//! Gathering a commit from the parts, and telling them when the disk fails or is back.

use crate::base::Error;
use crate::engine::handles::Cached;
use crate::engine::storage::Recovery;
use crate::engine::{Engine, Job, Level};
use crate::json::Json;
use crate::store::Committed;

impl<J: Json> Engine<J> {
    /// Starts a job that ends when all so far has been written, or the disk has failed.
    pub fn flush(&mut self) -> Job {
        self.cx.storage.flush(&mut self.cx.io)
    }

    pub(in crate::engine) fn start_commit(&mut self) {
        let cx = &mut self.cx;
        if cx.storage.cannot_write() {
            let dropped = cx.storage.give_up_writing(&mut cx.io);
            return dropped.into_iter().for_each(|cached| cx.eviction.review(cached));
        } else if !cx.storage.is_commit_due(&mut cx.io) {
            return;
        }
        let mut puts = Vec::new();
        if cx.storage.takes_puts() {
            while let Some(cached) = cx.storage.next_unsaved(puts.len()) {
                let more = match cached {
                    Cached::Item(item) => self.items.puts(cx, item),
                    Cached::Order(order) => self.orders[order].puts(cx),
                };
                let Some(mut more) = more else { break };
                puts.append(&mut more);
                cx.storage.saved(cached);
                cx.eviction.review(cached);
            }
            self.views.record_all(cx, &self.orders);
        }
        cx.storage.start_commit(&mut cx.io, puts);
    }

    /// Answers [`Effect::Commit`](crate::engine::Effect::Commit).
    pub fn handle_commit(&mut self, result: Result<Committed, Error>) {
        match result {
            _ if !self.cx.storage.is_committing() => {}
            Ok(outcome) => {
                self.storage_answered();
                // WebKit may answer a later read first, which has then shown the ledger that this has made.
                let birth = self.cx.storage.ledger().birth;
                if birth == outcome.before.birth || birth != outcome.after.birth {
                    self.take_ledger(&outcome.before);
                }
                self.report_evictions(Level::Disk, outcome.evicted);
                self.cx.storage.finish_commit(&mut self.cx.io, outcome);
                self.release_ended();
            }
            Err(error) => {
                let dropped = self.cx.storage.commit_failed(&mut self.cx.io, error);
                for cached in dropped {
                    self.cx.eviction.review(cached);
                }
            }
        }
    }

    /// Whether to answer a commit that the quota has refused with
    /// [`make_room`](crate::store::make_room), and another try.
    pub fn may_make_room(&mut self) -> bool {
        self.cx.storage.may_make_room()
    }

    /// Room has been made after `error`, and `bytes` are left.
    pub fn handle_room(&mut self, error: Error, bytes: u64, evicted: u32) {
        self.cx.storage.lower_budget(bytes);
        self.cx.io.report(error);
        self.report_evictions(Level::Disk, evicted);
    }

    pub(in crate::engine) fn storage_answered(&mut self) {
        let recovery = self.cx.storage.answered(&mut self.cx.io);
        if recovery != Recovery::None {
            self.items.reread_absent();
            self.views.touch_all();
        }
        if recovery == Recovery::FirstAnswer {
            self.orders.keep_off_disk();
        }
    }

    /// Goes on as if nothing were stored.
    pub(in crate::engine) fn abandon_reads(&mut self) {
        for wanted in self.cx.storage.abandon_reads() {
            self.deliver(wanted, &[], 0);
        }
    }
}
