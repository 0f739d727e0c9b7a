//! All that a part has of the world outside: the time comes in, and effects go out.

use super::effect::{Effect, Event, Timer};
use crate::base::stamp::FIRST_TICK;
use crate::base::{Error, Millis, Stamp, Tick};

pub(crate) struct Io<J> {
    now: Millis,
    tick: Tick,
    random: u64,
    serial: u32,
    is_listening: bool,
    last_failure: Option<Error>,
    effects: Vec<Effect<J>>,
}

impl<J> Io<J> {
    pub(crate) fn new(seed: u64) -> Self {
        Self {
            now: 0.0,
            tick: FIRST_TICK + 1,
            random: seed,
            serial: 0,
            is_listening: false,
            last_failure: None,
            effects: Vec::new(),
        }
    }

    pub(crate) fn now(&self) -> Millis {
        self.now
    }

    pub(crate) fn set_time(&mut self, now: Millis) {
        self.now = now;
    }

    pub(crate) fn tick(&self) -> Tick {
        self.tick
    }

    pub(crate) fn next_tick(&mut self) -> Tick {
        self.tick += 1;
        self.tick
    }

    /// The stamp of something that arrives now, from a request that began at `lease`.
    pub(crate) fn stamp(&mut self, lease: Tick) -> Stamp {
        Stamp { at: self.now, lease, arrived: self.next_tick() }
    }

    /// The stamp of something that no invalidation so far can have revoked.
    pub(crate) fn fresh_stamp(&mut self) -> Stamp {
        let lease = self.next_tick();
        self.stamp(lease)
    }

    /// A number for a request, a transaction, a job or a revision. It is never 0.
    pub(crate) fn next_serial(&mut self) -> u32 {
        self.serial = self.serial % u32::MAX + 1;
        self.serial
    }

    /// SplitMix64, but never 0.
    pub(crate) fn next_random(&mut self) -> u64 {
        self.random = self.random.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.random ^ (self.random >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ (mixed >> 31)).max(1)
    }

    pub(crate) fn effect(&mut self, effect: Effect<J>) {
        self.effects.push(effect);
    }

    /// Sets a timer, in place of the same one if that is running.
    pub(crate) fn arm(&mut self, timer: Timer, delay: Millis) {
        self.effect(Effect::Timer(timer, Some(delay.min(f64::from(i32::MAX)))));
    }

    pub(crate) fn disarm(&mut self, timer: Timer) {
        self.effect(Effect::Timer(timer, None));
    }

    pub(crate) fn report(&mut self, error: Error) {
        self.effect(Effect::Report(error, false));
    }

    /// Reports the failure of a request, which the views that wait for it show if it `is_awaited`.
    pub(crate) fn report_failure(&mut self, error: Error, is_awaited: bool) {
        // The requests behind a gate share one failure.
        if self.last_failure.replace(error.clone()).as_ref() != Some(&error) {
            self.effect(Effect::Report(error, is_awaited));
        }
    }

    pub(crate) fn listen(&mut self, is_listening: bool) {
        self.is_listening = is_listening;
    }

    pub(crate) fn is_listening(&self) -> bool {
        self.is_listening
    }

    /// Tells `onEvent`, if anybody listens.
    pub(crate) fn event(&mut self, event: impl FnOnce() -> Event) {
        if self.is_listening {
            self.effect(Effect::Event(event()));
        }
    }

    pub(crate) fn take_effects(&mut self) -> Vec<Effect<J>> {
        std::mem::take(&mut self.effects)
    }
}
