//! Seeded randomness, and running a test for many seeds.

use std::panic::{AssertUnwindSafe, catch_unwind};

/// xorshift64*.
pub(crate) struct Random(u64);

impl Random {
    pub(crate) fn new(seed: u64) -> Self {
        Self(seed.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1)
    }

    pub(crate) fn below(&mut self, limit: u64) -> u64 {
        self.0 ^= self.0 >> 12;
        self.0 ^= self.0 << 25;
        self.0 ^= self.0 >> 27;
        (self.0.wrapping_mul(0x2545_f491_4f6c_dd1d) >> 11) % limit.max(1)
    }

    pub(crate) fn percent(&mut self, chance: u64) -> bool {
        self.below(100) < chance
    }

    pub(crate) fn pick<T: Clone>(&mut self, values: &[T]) -> T {
        values[self.below(values.len() as u64) as usize].clone()
    }
}

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|text| text.parse().expect("a number"))
}

/// Runs `test` for `count` seeds, or a fifth of them with `SHORT=1`, and names the first few that fail.
pub(crate) fn for_seeds(count: u64, test: impl Fn(u64)) {
    let count = if setting("SHORT").is_some() { count.div_ceil(5) } else { count };
    let first = setting("FIRST_SEED").unwrap_or(0);
    let seeds =
        setting("SEED").map_or(first..first + setting("SEEDS").unwrap_or(count), |seed| seed..seed + 1);
    let fails = |&seed: &u64| {
        catch_unwind(AssertUnwindSafe(|| test(seed))).inspect_err(|_| println!("SEED={seed} fails")).is_err()
    };
    let failed: Vec<u64> = seeds.filter(fails).take(setting("FAILURES").unwrap_or(5) as usize).collect();
    assert!(failed.is_empty(), "these seeds fail: {failed:?}");
}

/// Holds that some seed makes `simulate` fail with a message that starts with `promise`.
pub(crate) fn assert_caught(promise: &str, simulate: impl Fn(u64) + std::panic::RefUnwindSafe) {
    let is_caught = |seed| {
        let failure = std::panic::catch_unwind(|| simulate(seed)).err();
        failure.is_some_and(|failure| {
            failure.downcast_ref::<String>().is_some_and(|text| text.starts_with(promise))
        })
    };
    assert!((0..1000).any(is_caught), "no seed broke {promise}");
}
