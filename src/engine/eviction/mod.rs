//! Eviction: the memory budget. It knows items and orders only by their weight and their hits, and
//! says which to forget. The rule is in [`Eviction::next_candidate`] and [`Eviction::decide`].

mod fifo;

use super::handles::{Cached, ItemId, OrderId};
use crate::base::Table;
use fifo::Fifo;

/// What the owner of an item or order says of it.
#[derive(Clone, Copy)]
pub(crate) struct Weight {
    pub(crate) bytes: usize,
    /// Whether a view, a request or a commit needs it.
    pub(crate) is_in_use: bool,
    /// Whether it holds anything that is worth keeping.
    pub(crate) has_content: bool,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) enum Fate {
    Keep,
    Forget,
}

/// What the budget knows of an item or an order.
#[derive(Default)]
struct Resident {
    /// A hash of its key, by which it is known again after an eviction.
    key: u64,
    bytes: usize,
    /// Whether it is in a queue. One that is in use leaves it on reaching the end.
    is_queued: bool,
    is_main: bool,
    hits: u8,
    was_ever_hit: bool,
}

#[derive(Default)]
pub(crate) struct Eviction {
    budget: usize,
    items: Table<ItemId, Resident>,
    orders: Table<OrderId, Resident>,
    fifo: Fifo,
    /// The bytes in the small and the main queue.
    bytes: [usize; 2],
    to_review: Vec<Cached>,
}

impl Eviction {
    pub(crate) fn new(budget: usize) -> Self {
        Self { budget, ..Self::default() }
    }

    pub(crate) fn clear(&mut self) {
        *self = Self::new(self.budget);
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes[0] + self.bytes[1]
    }

    fn resident(&mut self, cached: Cached) -> &mut Resident {
        match cached {
            Cached::Item(item) => &mut self.items[item],
            Cached::Order(order) => &mut self.orders[order],
        }
    }

    pub(crate) fn add(&mut self, cached: Cached, key: u64) {
        *self.resident(cached) = Resident { key, ..Resident::default() };
        self.review(cached);
    }

    /// Counts a hit, and gives whether it is the first.
    pub(crate) fn hit(&mut self, cached: Cached) -> bool {
        let resident = self.resident(cached);
        resident.hits = (resident.hits + 1).min(3);
        !std::mem::replace(&mut resident.was_ever_hit, true)
    }

    /// Notes that its weight may have changed.
    pub(crate) fn review(&mut self, cached: Cached) {
        if self.to_review.last() != Some(&cached) {
            self.to_review.push(cached);
        }
    }

    /// Notes that it may have gone out of use.
    pub(crate) fn release(&mut self, cached: Cached) {
        if !self.resident(cached).is_queued {
            self.review(cached);
        }
    }

    /// What is to be weighed again, for [`Eviction::update`].
    pub(crate) fn take_reviews(&mut self) -> Vec<Cached> {
        std::mem::take(&mut self.to_review)
    }

    /// Takes a new weight. What is empty and unused is forgotten at once.
    pub(crate) fn update(&mut self, cached: Cached, weight: Weight) -> Fate {
        let Resident { key, bytes, mut is_queued, mut is_main, .. } = *self.resident(cached);
        self.bytes[usize::from(is_main)] -= bytes;
        if !is_queued && weight.has_content && (!weight.is_in_use || bytes == 0) {
            (is_queued, is_main) = (true, is_main || self.fifo.is_ghost(key));
            self.fifo.push(is_main, cached);
        }
        self.bytes[usize::from(is_main)] += weight.bytes;
        let resident = self.resident(cached);
        (resident.bytes, resident.is_queued, resident.is_main) = (weight.bytes, is_queued, is_main);
        if is_queued || weight.is_in_use { Fate::Keep } else { Fate::Forget }
    }

    /// The next to [`Eviction::decide`] on, for as long as memory is over the budget.
    pub(crate) fn next_candidate(&mut self) -> Option<Cached> {
        if self.bytes() <= self.budget {
            return None;
        }
        self.fifo.pop(self.bytes[0] <= self.budget / 10)
    }

    /// What has been hit goes round again, in the main queue. What is in use stays.
    pub(crate) fn decide(&mut self, cached: Cached, is_in_use: bool) -> Fate {
        let resident = self.resident(cached);
        let Resident { key, bytes, is_main, hits, .. } = *resident;
        if hits > 0 {
            (resident.hits, resident.is_main) = (if is_main { hits - 1 } else { 0 }, true);
            self.bytes[usize::from(is_main)] -= bytes;
            self.bytes[1] += bytes;
            self.fifo.push(true, cached);
            return Fate::Keep;
        }
        resident.is_queued = false;
        if is_in_use {
            return Fate::Keep;
        }
        if !is_main {
            self.fifo.add_ghost(key);
        }
        self.bytes[usize::from(is_main)] -= bytes;
        Fate::Forget
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn item(number: u32) -> Cached {
        Cached::Item(number.into())
    }

    /// Adds items of 10 bytes, and gives those that are evicted. Item 1 is in use.
    fn fill(eviction: &mut Eviction, numbers: std::ops::Range<u32>) -> Vec<Cached> {
        for number in numbers {
            eviction.add(item(number), u64::from(number) << 32 | u64::from(number));
            eviction.update(item(number), Weight { bytes: 10, is_in_use: false, has_content: true });
        }
        let mut gone = Vec::new();
        while let Some(cached) = eviction.next_candidate() {
            if eviction.decide(cached, cached == item(1)) == Fate::Forget {
                gone.push(cached);
            }
        }
        gone
    }

    #[test]
    fn a_scan_evicts_neither_what_was_hit_nor_what_is_in_use() {
        let mut eviction = Eviction::new(100);
        assert_eq!(fill(&mut eviction, 0..10), []);
        eviction.hit(item(0));
        assert_eq!(fill(&mut eviction, 10..40), (2..32).map(item).collect::<Vec<_>>());
        assert_eq!(eviction.bytes(), 100);
    }

    #[test]
    fn what_is_empty_goes_once_it_is_unused() {
        let mut eviction = Eviction::new(100);
        eviction.add(item(0), 0);
        let fates = [true, false]
            .map(|is_in_use| eviction.update(item(0), Weight { bytes: 0, is_in_use, has_content: false }));
        assert_eq!(fates, [Fate::Keep, Fate::Forget]);
    }
}
