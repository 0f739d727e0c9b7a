//! Gathering wanted items into batches. Tabs take turns at a collection: one that had to wait
//! for its lock looks at the disk again, where the other has just stored what it fetched.

use super::flights::Purpose;
use super::item::Phase;
use super::{Effect, Engine, Timer};
use crate::base::{Entry, Millis, Stamp};
use crate::json::Json;

const LOCK_WAIT: Millis = 450.0;
/// How many requests pre-warming may have under way.
const WARM_CONCURRENCY: usize = 2;

/// A collection's Web Lock.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Lock {
    Free,
    Awaited,
    /// Held, or waited for long enough.
    Held,
}

impl<J: Json> Engine<J> {
    /// Has an item fetched, unless it is being.
    pub(super) fn queue_item(&mut self, handle: u32, is_warm: bool) {
        let item = &mut self.items[handle];
        let was_wanted = std::mem::replace(&mut item.wanted[usize::from(is_warm)], true);
        if !item.lagging && (item.phase == Phase::Idle || (item.phase == Phase::Queued && !was_wanted)) {
            item.phase = Phase::Queued;
            item.resident.queued += 1;
            self.collections[item.collection as usize].queues[usize::from(is_warm)].push_back(handle);
        }
    }

    /// Takes the next item of a queue that is still wanted.
    fn dequeue(&mut self, collection: u32, queue: usize) -> Option<u32> {
        loop {
            let handle = self.collections[collection as usize].queues[queue].pop_front()?;
            let item = &mut self.items[handle];
            item.resident.queued -= 1;
            self.memory.review_item(handle);
            if item.phase == Phase::Queued && item.wanted[queue] && !item.watchers.is_empty() {
                item.phase = Phase::Fetching;
                return Some(handle);
            } else if item.phase == Phase::Queued && item.resident.queued == 0 {
                (item.phase, item.wanted) = (Phase::Idle, [false; 2]);
            }
        }
    }

    pub(super) fn start_batches(&mut self) {
        for collection in 0..self.collections.len() as u32 {
            let state = &mut self.collections[collection as usize];
            let shares = self.has_locks && state.policy.persist && self.disk.is_readable();
            if shares && state.lock == Lock::Free && !state.queues[0].is_empty() {
                state.lock = Lock::Awaited;
                let name = state.prefix.clone();
                self.effect(Effect::Lock(collection, name));
                self.arm(Timer::Lock(collection), LOCK_WAIT);
            }
            if self.collections[collection as usize].lock != Lock::Awaited {
                while self.start_batch(collection, 0) {}
            }
        }
        for collection in 0..self.collections.len() as u32 {
            while self.may_warm() && self.start_batch(collection, 1) {}
        }
    }

    /// Whether pre-warming may start a request: only behind visible work.
    pub(super) fn may_warm(&self) -> bool {
        let is_quiet = self.collections.iter().all(|collection| collection.queues[0].is_empty());
        is_quiet && self.flights.len() < WARM_CONCURRENCY && self.flights.iter().all(|flight| flight.is_warm)
    }

    /// Starts one request from a queue, if it can.
    fn start_batch(&mut self, collection: u32, queue: usize) -> bool {
        let Some(source) = self.collections[collection as usize].source.clone() else { return false };
        if self.flights.iter().filter(|flight| flight.is_of(collection)).count() >= source.concurrency {
            return false;
        }
        let mut items = Vec::new();
        while items.len() < source.max_batch()
            && let Some(item) = self.dequeue(collection, queue)
        {
            items.push(item);
        }
        if items.is_empty() {
            return false;
        }
        for item in self.fetch_items(collection, items, queue == 1).into_iter().rev() {
            let state = &mut self.items[item];
            state.phase = Phase::Queued;
            state.resident.queued += 1;
            self.collections[collection as usize].queues[queue].push_front(item);
        }
        true
    }

    /// Sends a request for as many of `items` as fit in one, and gives the rest.
    pub(super) fn fetch_items(&mut self, collection: u32, mut items: Vec<u32>, is_warm: bool) -> Vec<u32> {
        let Some(source) = self.collections[collection as usize].source.clone() else { return items };
        let mut asked: Vec<Entry> = items.iter().map(|&item| self.item_entry(item)).collect::<Vec<_>>();
        match source.request_items(&asked) {
            Ok((request, count)) => {
                let rest = items.split_off(count);
                asked.truncate(count);
                self.launch(Purpose::Items { collection, source, items, asked }, request, is_warm);
                rest
            }
            Err(error) => {
                let stamp = Stamp { at: self.now, lease: self.next_tick(), arrived: self.next_tick() };
                self.fail_item(items.remove(0), Some(error.clone()), stamp);
                self.report(error);
                items
            }
        }
    }

    /// Answers [`Effect::Lock`], saying whether another tab had it.
    pub fn handle_lock(&mut self, collection: u32, waited: bool) {
        if self.collections[collection as usize].lock != Lock::Awaited {
            return;
        }
        self.collections[collection as usize].lock = Lock::Held;
        self.disarm(Timer::Lock(collection));
        if waited {
            self.collections[collection as usize].reread = self.next_tick();
            while let Some(item) = self.dequeue(collection, 0) {
                self.items[item].phase = Phase::Idle;
                self.touch_item(item);
            }
        }
    }

    /// Releases each lock whose requests have been answered and stored.
    pub(super) fn release_locks(&mut self) {
        for collection in 0..self.collections.len() as u32 {
            let state = &mut self.collections[collection as usize];
            let is_busy = !state.queues[0].is_empty()
                || self.flights.iter().any(|flight| flight.is_of(collection) && !flight.is_warm);
            if state.lock == Lock::Held
                && !is_busy
                && self.dirty.is_empty()
                && self.reads.is_idle()
                && self.disk.is_idle()
            {
                state.lock = Lock::Free;
                self.effect(Effect::Unlock(collection));
            }
        }
    }
}
