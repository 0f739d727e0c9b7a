//! The real engine, run natively in a simulated world.
//!
//! Seeded tests print the seed that fails. `SEED=7` runs that one alone, with `TRACE=1` step by
//! step; `SEEDS=100000` runs more of them.

#![cfg(not(target_arch = "wasm32"))]

mod boards;
mod both_ways;
mod bursts;
mod cases;
mod causes;
mod lists;
mod logins;
mod outages;
mod parsers;
mod races;
mod rude;
mod rules;
mod scopes;
mod seams;
mod simulation;
mod world;
