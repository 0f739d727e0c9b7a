//! Every caching decision, for one scope of one cache.
//!
//! Each part owns its state. It may call the parts in the rows below its own, and hears of the
//! others only through what [`Engine`] passes on.
//!
//! | Parts | Own |
//! |---|---|
//! | `views` | What the app watches |
//! | `network`, `writes` | Requests; this tab's writes |
//! | `items`, `orders` | Copies of items; the IDs of lists |
//! | `catalog`, `freshness`, `storage`, `eviction` | Options; invalidations; the disk; the memory budget |
//! | `io` | The time, the tick, and the effects that wait to be taken |
//!
//! The engine does no I/O. Its driver repeats these steps:
//!
//! 1. [`Engine::set_time`], then one command (`watch`, `begin_write`, …) or one `handle_*` event.
//! 2. [`Engine::poll_patches`], for what changed in the views.
//! 3. [`Engine::dispatch`], which starts the I/O that has come to be wanted. It
//!    is put off to the end of the JavaScript task, so that everything begun together shares a batch.
//! 4. [`Engine::poll_effects`], and carries those out after it has let go of the engine.

mod catalog;
mod context;
mod effect;
mod eviction;
mod freshness;
mod handles;
mod io;
mod items;
mod network;
mod options;
mod orders;
mod routes;
mod stats;
mod storage;
mod views;
mod writes;

pub use effect::{Effect, Event, Level, Missed, Patch, RowPatch, RowState, Served, Status, Timer, Writing};
pub use handles::{CollectionId, Job, ViewId};
pub use options::{Surroundings, Wake};
pub use stats::{Counts, Held, Inspection, Stats};
pub use writes::{Usage, WriteOutcome};

use crate::base::{Error, Millis};
use crate::json::Json;
use crate::source::Reply;
use crate::store::Record;
use items::Taken;
use options::CacheOptions;
use storage::Wanted;
use views::{Below, Views};

/// The parts of one scope. It routes each event to its owner: those of a page here, the others in `routes/`.
pub struct Engine<J> {
    cx: context::Context<J>,
    items: items::Items<J>,
    orders: orders::Orders<J>,
    network: network::Network<J>,
    writes: writes::Writes<J>,
    views: Views<J>,
}

impl<J: Json> Engine<J> {
    /// An engine for `scope`, with the cache's `options`.
    pub fn new(options: &J, scope: &str, surroundings: Surroundings) -> Result<Self, Error> {
        let options = CacheOptions { policy: options.decode()?, ..options.decode()? };
        let mut engine = Self {
            cx: context::Context::new(&options, scope, &surroundings),
            items: items::Items::new(),
            orders: orders::Orders::new(),
            network: network::Network::new(&surroundings),
            writes: writes::Writes::new(),
            views: Views::new(),
        };
        let cx = &mut engine.cx;
        if cx.catalog.settings().policy.persist {
            cx.storage.start_using();
        }
        let notice = cx.storage.make_up_for(&mut cx.io, surroundings.missed);
        engine.announce(Vec::from_iter(notice));
        Ok(engine)
    }

    /// Sets the time, which is only ever used to judge ages.
    pub fn set_time(&mut self, now: Millis) {
        self.cx.io.set_time(now);
    }

    fn with_views<T>(&mut self, task: impl FnOnce(&mut Views<J>, &mut Below<J>) -> T) -> T {
        let Self { cx, items, orders, network, views, .. } = self;
        task(views, &mut Below { cx, items, orders, network })
    }

    /// Starts to watch. `spec` is a `ViewSpec` of `options.rs`.
    pub fn watch(&mut self, spec: &J) -> Result<ViewId, Error> {
        self.with_views(|views, below| views.watch(below, spec))
    }

    /// Takes what has changed in the views.
    pub fn poll_patches(&mut self) -> Vec<Patch<J>> {
        let mut patches = Vec::new();
        loop {
            self.announce_newer_versions();
            self.match_drafts();
            self.follow_moves();
            patches.append(&mut self.with_views(Views::poll_patches));
            if !self.retire_drafts() && !self.items.has_newer_versions() {
                return patches;
            }
        }
    }

    /// Starts the reads, requests and transactions that are wanted, and aborts those that are not.
    /// Gives what has changed in the views.
    pub fn dispatch(&mut self) -> Vec<Patch<J>> {
        let mut patches = Vec::new();
        loop {
            patches.append(&mut self.poll_patches());
            let Self { cx, items, orders, network, .. } = self;
            network.abort_unwanted(cx, items, orders);
            cx.storage.start_read(&mut cx.io);
            if cx.storage.lets_requests_start() {
                network.start(cx, items, orders);
            }
            let failed = self.network.take_failed(&mut self.cx, &mut self.items);
            let has_failures = !failed.is_empty();
            self.fail(failed);
            self.with_views(Views::take_changes);
            self.start_commit();
            if self.views.is_idle() && self.cx.storage.is_idle() {
                self.network.release_locks(&mut self.cx);
            }
            self.trim_memory();
            if self.views.is_idle() && !has_failures {
                self.network.rest(&self.cx);
                return patches;
            }
        }
    }

    /// Takes the collection and the ID of each item whose optimistic edits apply to another copy now. The app
    /// must see no patch before [`Engine::predict`] has followed, or a row would show an edit that no rule has placed.
    pub fn poll_rebased(&mut self) -> Vec<(String, String)> {
        self.items.take_rebased(&self.cx)
    }

    /// Takes what is to be done.
    pub fn poll_effects(&mut self) -> Vec<Effect<J>> {
        for warning in self.cx.catalog.warnings().take() {
            self.cx.io.report(warning);
        }
        self.cx.io.take_effects()
    }

    /// Answers [`Effect::Read`], with a record or none for each key.
    pub fn handle_read(&mut self, number: u32, result: Result<Vec<Option<Record<J>>>, Error>) {
        self.cx.io.disarm(Timer::Storage(number));
        let records = match result {
            Ok(records) if !records.is_empty() => records,
            result => {
                self.cx.storage.failed(&mut self.cx.io, result.err());
                return self.abandon_reads();
            }
        };
        // The records lack any notice that the disk did not have when the read began.
        let seen_until = self.cx.storage.read_sees_until();
        let is_current = self.cx.freshness.last_notice() <= seen_until;
        self.storage_answered();
        if let Some(ledger) = self.cx.storage.new_ledger(records[0].as_ref()) {
            self.take_ledger(&ledger);
        }
        let lease = if is_current { self.cx.io.next_tick() } else { seen_until };
        for (wanted, records) in self.cx.storage.finish_read(number, &records) {
            self.deliver(wanted, records, lease);
        }
    }

    fn deliver(&mut self, wanted: Wanted, records: &[Option<Record<J>>], lease: u64) {
        let first = records.first().and_then(Option::as_ref);
        let is_readable = match wanted {
            Wanted::Order(order, piece) => {
                self.orders[order].take_records(&mut self.cx, piece, records, lease)
            }
            Wanted::Item(item) => {
                let taken = self.items.take_record(&mut self.cx, item, first, lease);
                if taken == Taken::Restored {
                    self.announce_restored(item);
                }
                taken != Taken::Damaged
            }
        };
        if let Some(record) = first.filter(|_| !is_readable) {
            self.cx.io.report(record.damaged());
        }
    }

    /// Answers [`Effect::Send`].
    pub fn handle_reply(&mut self, number: u32, result: Result<Reply<J>, Error>) {
        self.network.handle_reply(&mut self.cx, &mut self.items, &mut self.orders, number, result);
    }

    /// A timer has fired.
    pub fn handle_timer(&mut self, timer: Timer) {
        let cx = &mut self.cx;
        match timer {
            Timer::Flight(number) => self.network.handle_timer(cx, number),
            Timer::Storage(_) | Timer::Jobs => {
                if cx.storage.handle_deadline(&mut cx.io, timer) {
                    self.abandon_reads();
                }
            }
            Timer::Commit | Timer::Recent => cx.storage.handle_commit_timer(timer),
            Timer::View(view) => self.views.wake(view),
            Timer::Ahead(view) => self.views.read_ahead(cx, view),
            Timer::Poll(view) => self.views.poll(cx, view, self.views.is_visible()),
            Timer::Intent(write) => self.announce_unexplained(self.cx.intents.expiry_notices(write)),
            Timer::Quiet(write) => {
                let targets = cx.intents.end_quiet(write);
                self.touch_covered(&targets);
            }
            Timer::Replica(write) => {
                self.announce(self.writes.late_invalidations(&self.cx, write));
                self.writes.replica_caught_up(&mut self.cx, &mut self.items, write);
            }
            Timer::Lag(collection) => self.items.retry_lagging(cx, collection),
            Timer::Lock(lock) => self.handle_lock(lock, true),
        }
    }
}
