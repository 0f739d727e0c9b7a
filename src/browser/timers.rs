//! The engine's timers that are running, under the numbers by which the host knows them.

use crate::base::{Map, Slab};
use crate::engine::Timer;

#[derive(Default)]
pub(super) struct Timers {
    by_number: Slab<u32, Timer>,
    numbers: Map<Timer, u32>,
}

impl Timers {
    pub(super) fn add(&mut self, timer: Timer) -> u32 {
        *self.numbers.entry(timer).or_insert_with(|| self.by_number.insert(timer))
    }

    /// Gives the number that the timer had, if it was running.
    pub(super) fn remove(&mut self, timer: Timer) -> Option<u32> {
        self.numbers.remove(&timer).inspect(|&number| self.by_number.remove(number))
    }

    /// Gives the timer that has fired.
    pub(super) fn take(&mut self, number: u32) -> Option<Timer> {
        self.by_number.get(number).copied().inspect(|&timer| _ = self.remove(timer))
    }
}
