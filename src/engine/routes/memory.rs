//! Having items and orders weighed for the memory budget, and telling what is held.

use crate::engine::eviction::{Fate, Weight};
use crate::engine::handles::Cached;
use crate::engine::{Counts, Engine, Event, Inspection, Level, Stats};
use crate::json::Json;

impl<J: Json> Engine<J> {
    fn weigh(&mut self, cached: Cached) -> Option<Weight> {
        match cached {
            Cached::Item(item) => self.items.weigh(&self.cx, item),
            Cached::Order(order) => self.orders.weigh(&self.cx, order),
        }
    }

    fn forget(&mut self, cached: Cached) {
        match cached {
            Cached::Item(item) => self.items.forget(&mut self.cx, item),
            Cached::Order(order) => self.orders.forget(order),
        }
    }

    /// Brings the weights up to date, and evicts down to the budget.
    pub(in crate::engine) fn trim_memory(&mut self) {
        for cached in self.cx.eviction.take_reviews() {
            if self
                .weigh(cached)
                .is_some_and(|weight| self.cx.eviction.update(cached, weight) == Fate::Forget)
            {
                self.forget(cached);
            }
        }
        let mut evicted = 0;
        while let Some(cached) = self.cx.eviction.next_candidate() {
            if self
                .weigh(cached)
                .is_some_and(|weight| self.cx.eviction.decide(cached, weight.is_in_use) == Fate::Forget)
            {
                self.forget(cached);
                evicted += 1;
            }
        }
        self.report_evictions(Level::Memory, evicted);
    }

    pub(super) fn report_evictions(&mut self, level: Level, count: u32) {
        if count > 0 {
            self.cx.io.event(|| Event::Eviction { level, count });
        }
    }

    /// The counts so far.
    pub fn stats(&mut self) -> Stats {
        self.trim_memory();
        Stats {
            counts: Counts { requests: self.network.request_count() as f64, ..self.views.counts().clone() },
            memory_bytes: self.cx.eviction.bytes() as f64,
            disk_bytes: self.cx.storage.bytes() as f64,
            has_disk: self.cx.storage.is_working(),
        }
    }

    /// All that memory holds.
    pub fn inspect(&self) -> Inspection {
        let (settings, mut held) = (self.cx.catalog.settings(), self.orders.inspect(&self.cx));
        held.append(&mut self.items.inspect(&self.cx));
        Inspection {
            max_memory_bytes: settings.max_memory_bytes as f64,
            max_disk_bytes: settings.max_disk_bytes as f64,
            held,
        }
    }
}
