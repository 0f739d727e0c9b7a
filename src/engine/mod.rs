//! Every caching decision, for one scope of one cache.
//!
//! The engine does no I/O. Its driver repeats these steps:
//!
//! 1. [`Engine::set_time`], then one command (`watch`, `begin_write`, …) or one `handle_*` event.
//! 2. [`Engine::poll_patches`], for what changed in the views.
//! 3. [`Engine::dispatch`], which starts the I/O that has come to be wanted. It
//!    is put off to the end of the tick, so that everything begun in one tick shares a batch.
//! 4. [`Engine::poll_effects`], and carries those out after it has let go of the engine.

mod batch;
mod chains;
mod changes;
mod commits;
mod composite;
mod demand;
mod disk;
mod effect;
mod fifo;
mod flights;
mod head_start;
mod invalidate;
mod item;
mod listing;
mod memory;
mod options;
mod order;
mod pushes;
mod puts;
mod ranges;
mod reads;
mod replies;
mod rows;
mod seed;
mod stats;
mod tabs;
mod view;
mod writes;

pub use disk::Missed;
pub use effect::{Effect, Event, Level, Patch, RowPatch, RowState, Served, Status, Timer};
pub use stats::{Counts, Held, Inspection, Stats};
pub use view::Wake;

use crate::base::stamp::FIRST_TICK;
use crate::base::{Error, Map, Millis, Slab, Tick};
use crate::json::Json;
use crate::store::{Intent, Keys};

/// What an engine cannot find out for itself.
#[derive(Default, serde::Deserialize, tsify::Tsify)]
#[serde(rename_all = "camelCase")]
pub struct Surroundings {
    /// Random bits, which tell this engine from the other tabs'.
    pub seed: u64,
    /// Whether there is an IndexedDB to try.
    pub has_disk: bool,
    /// Whether there are Web Locks.
    pub has_locks: bool,
    /// What an earlier failure of storage has left undone.
    pub missed: Missed,
    /// Whether the head start has seen that nothing is stored, before it sent its requests.
    pub is_disk_empty: bool,
}

/// The state of one scope.
pub struct Engine<J> {
    settings: options::Settings,
    keys: Keys,
    now: Millis,
    tick: Tick,
    random: u64,
    /// The last number given to a request, a transaction, a job or a revision.
    serial: u32,
    collections: Vec<options::Collection<J>>,
    lists: Vec<options::List<J>>,
    items: Slab<item::Item<J>>,
    orders: Slab<order::Order<J>>,
    order_keys: Map<std::rc::Rc<str>, u32>,
    views: Slab<view::View<J>>,
    /// The views that must be looked at again.
    dirty: Vec<u32>,
    /// Whether some request may have lost its last watcher.
    abandoned: bool,
    /// The orders with requests to start, each once for every request.
    asking: [std::collections::VecDeque<u32>; 2],
    flights: Vec<flights::Flight<J>>,
    auth: flights::Auth,
    disk: disk::Disk<J>,
    reads: reads::Reads,
    memory: memory::Memory,
    writes: Vec<writes::Write>,
    /// The writes under way, here and in other tabs.
    intents: Vec<Intent>,
    counts: Counts,
    disk_bytes: f64,
    warnings: crate::base::Warnings,
    has_locks: bool,
    /// Whether anybody wants [`Effect::Event`]s.
    pub listening: bool,
    effects: Vec<Effect<J>>,
}

impl<J: Json> Engine<J> {
    /// An engine for `scope`, with the cache's `options`.
    pub fn new(options: &J, scope: &str, surroundings: Surroundings) -> Self {
        let settings = options::Settings::new(options);
        let mut engine = Self {
            keys: Keys::new::<J>(scope, &options.text_at("buster").unwrap_or_default()),
            now: 0.0,
            tick: FIRST_TICK + 1,
            random: surroundings.seed,
            serial: 0,
            collections: Vec::new(),
            lists: Vec::new(),
            items: Slab::default(),
            orders: Slab::default(),
            order_keys: Default::default(),
            views: Slab::default(),
            dirty: Vec::new(),
            abandoned: false,
            asking: Default::default(),
            flights: Vec::new(),
            auth: flights::Auth::default(),
            disk: disk::Disk::new(surroundings.has_disk, settings.max_disk_bytes),
            reads: reads::Reads::default(),
            memory: memory::Memory::default(),
            writes: Vec::new(),
            intents: Vec::new(),
            counts: Counts::default(),
            disk_bytes: 0.0,
            has_locks: surroundings.has_locks,
            warnings: Default::default(),
            listening: false,
            effects: Vec::new(),
            settings,
        };
        // Whatever other tabs have done since then is taken in as news.
        engine.disk.first_seq = surroundings.is_disk_empty.then_some(0);
        engine.use_disk(engine.settings.policy.persist);
        engine.make_up_for(surroundings.missed);
        engine
    }

    /// Sets the time, which is only ever used to judge ages.
    pub fn set_time(&mut self, now: Millis) {
        self.now = now;
    }

    /// Starts the reads, requests and transactions that are wanted, and aborts those that are not.
    /// Gives what has changed in the views.
    pub fn dispatch(&mut self) -> Vec<Patch<J>> {
        let mut patches = Vec::new();
        loop {
            patches.append(&mut self.poll_patches());
            self.start_wanted();
            if self.dirty.is_empty() {
                return patches;
            }
        }
    }

    fn start_wanted(&mut self) {
        self.abort_unwanted();
        self.start_read();
        if self.disk.lets_requests_start() {
            self.start_list_requests();
            self.start_batches();
        }
        self.start_commit();
        self.release_locks();
        self.trim_memory();
    }

    /// Takes what is to be done.
    pub fn poll_effects(&mut self) -> Vec<Effect<J>> {
        self.effects.extend(self.warnings.take().into_iter().map(Effect::Report));
        std::mem::take(&mut self.effects)
    }

    /// A timer has fired.
    pub fn handle_timer(&mut self, timer: Timer) {
        match timer {
            Timer::Flight(number) => self.flight_timer(number),
            Timer::Storage(number) => self.storage_deadline(number),
            Timer::Recent => (self.disk.due, self.disk.recent_scheduled) = (true, false),
            Timer::Commit => self.disk.due = true,
            Timer::View(view) => self.wake_view(view),
            Timer::Poll(view) => self.effects.push(Effect::Poll(view)),
            Timer::Intent(write) => self.intent_expired(write),
            Timer::Replica(write) => self.replica_caught_up(write),
            Timer::Lag(collection) => self.retry_lagging(collection),
            Timer::Lock(collection) => self.handle_lock(collection, true),
        }
    }

    fn next_tick(&mut self) -> Tick {
        self.tick += 1;
        self.tick
    }

    fn next_serial(&mut self) -> u32 {
        self.serial = self.serial % ((1 << 28) - 1) + 1;
        self.serial
    }

    /// SplitMix64.
    fn next_random(&mut self) -> u64 {
        self.random = self.random.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.random ^ (self.random >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ (mixed >> 31)).max(1)
    }

    fn effect(&mut self, effect: Effect<J>) {
        self.effects.push(effect);
    }

    /// Sets a timer, in place of the same one if that is running.
    fn arm(&mut self, timer: Timer, delay: Millis) {
        self.effect(Effect::Timer(timer, Some(delay.min(f64::from(i32::MAX)))));
    }

    fn disarm(&mut self, timer: Timer) {
        self.effect(Effect::Timer(timer, None));
    }

    fn report(&mut self, error: Error) {
        self.effect(Effect::Report(error));
    }
}
