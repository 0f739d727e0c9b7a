//! Carries the engine's effects out. What needs no knowledge of the stored format or of a source,
//! such as timers and locks, is passed on to the [`Host`], which is TypeScript.

pub mod disk;
mod driver;
mod host;
pub mod http;
mod timers;
mod value;

pub use driver::Driver;
pub use host::{Host, Views, to_js};
pub use value::Js;
