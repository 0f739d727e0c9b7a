//! The rest of [`Engine`](super::Engine)'s methods. They keep no state: each takes an event to the
//! part that owns it, and that part's result on to the next.

mod changes;
mod disk;
mod memory;
mod notices;
mod requests;
mod views;
mod writes;
