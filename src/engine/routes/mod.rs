//! The rest of [`Engine`](super::Engine)'s methods. They keep no state, and only pass events and
//! results from one part to another.

mod changes;
mod disk;
mod memory;
mod notices;
mod requests;
mod views;
mod writes;
