//! The core of pagefill: it caches a list's order apart from its items, and fills pages in.
//!
//! | Module | Job |
//! |---|---|
//! | [`json`] | The trait through which JSON values are read, wherever they live. |
//! | [`base`] | Small things that everything uses: errors, entries, stamps, versions, times. |
//! | [`source`] | Templates, requests, and reading replies. |
//! | [`list`] | The IDs of a list: spans and their readers, grids, buckets and merges. |
//! | [`rule`] | What a list filters and sorts by. |
//! | [`store`] | The stored format, and what one write transaction does. |
//! | [`engine`] | Every caching decision. Events and the time go in; effects come out. |
//! | `browser` | Carries the effects out, with IndexedDB and `fetch`. |
//! | `bindings` | What the TypeScript layer calls. |
//!
//! Imports point up this table only. All but the last two modules are plain Rust, with no I/O,
//! clock or JavaScript, and are tested natively.
//!
//! `docs/architecture.md` follows a page through the code, and has a glossary.

pub mod base;
pub mod engine;
pub mod json;
pub mod list;
pub mod rule;
pub mod source;
pub mod store;

#[cfg(target_arch = "wasm32")]
pub mod bindings;
#[cfg(target_arch = "wasm32")]
pub mod browser;
