//! What the TypeScript layer hands in, which has checked the names and types already. Its own
//! types for these are generated from them.
//!
//! Sources, params and items are not among the fields. They may hold functions, or must stay out
//! of wasm memory, so they are read through [`Json`](crate::json::Json) from the same object.

use serde::Deserialize;
use tsify::Tsify;

use super::effect::Missed;
use super::handles::{Mode, Priority};
use crate::base::Millis;

/// What an engine cannot find out for itself.
#[derive(Default, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct Surroundings {
    /// Random bits, which tell this engine from the other tabs'.
    pub seed: u64,
    /// Whether there is an IndexedDB to try.
    pub has_disk: bool,
    /// Whether there are Web Locks.
    pub has_locks: bool,
    /// Whether the app has an `onUnauthorized`.
    pub can_authorize: bool,
    /// What an earlier failure of storage has left undone.
    pub missed: Missed,
    /// Whether the head start has seen that nothing is stored, before it sent its requests.
    pub is_disk_empty: bool,
}

/// Why the age of what is watched is checked.
#[derive(Clone, Copy, PartialEq, Deserialize, Tsify)]
#[serde(rename_all = "lowercase")]
pub enum Wake {
    /// The page has the focus again.
    Focus,
    /// The browser is online again.
    Online,
    /// A change stream has opened, so the backend can be reached.
    Stream,
}

/// The options that a cache, a collection and a list all take.
#[derive(Default, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub(crate) struct PolicyOptions {
    #[tsify(optional)]
    pub(crate) stale_time: Option<Millis>,
    #[tsify(optional)]
    pub(crate) max_age: Option<Millis>,
    #[tsify(optional)]
    pub(crate) min_refresh_interval: Option<Millis>,
    /// 0 for off.
    #[tsify(optional)]
    pub(crate) refetch_interval: Option<Millis>,
    #[tsify(optional)]
    pub(crate) persist: Option<bool>,
    #[tsify(optional)]
    pub(crate) read_ahead: Option<f64>,
}

#[derive(Default, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub(crate) struct CacheOptions {
    #[serde(skip)]
    pub(crate) policy: PolicyOptions,
    #[tsify(optional)]
    pub(crate) buster: Option<String>,
    #[tsify(optional)]
    pub(crate) retry: Option<f64>,
    #[tsify(optional)]
    pub(crate) timeout: Option<Millis>,
    #[tsify(optional)]
    pub(crate) max_memory_bytes: Option<f64>,
    #[tsify(optional)]
    pub(crate) max_disk_bytes: Option<f64>,
    #[tsify(optional)]
    pub(crate) refetch_on_focus: Option<bool>,
    #[tsify(optional)]
    pub(crate) refetch_on_reconnect: Option<bool>,
}

#[derive(Default, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub(crate) struct CollectionOptions {
    #[tsify(optional)]
    pub(crate) version_field: Option<String>,
    #[tsify(optional)]
    pub(crate) replica_lag: Option<Millis>,
    #[tsify(optional)]
    pub(crate) trust_version_for: Option<Millis>,
}

/// How the app says that a function source is paged.
#[derive(Deserialize, Tsify)]
#[serde(rename_all = "lowercase")]
pub(crate) enum PagingOption {
    Offset,
    Cursor,
    All,
}

#[derive(Default, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ListOptions {
    #[tsify(optional)]
    pub(crate) paging: Option<PagingOption>,
    #[tsify(optional)]
    pub(crate) score_field: Option<String>,
    #[tsify(type = "'asc' | 'desc'", optional)]
    pub(crate) order: Option<String>,
    #[tsify(type = "'hour' | 'day' | 'month' | 'year'", optional)]
    pub(crate) bucket: Option<String>,
    #[tsify(optional)]
    pub(crate) bucket_stale_time: Option<Millis>,
}

/// Which rows a view has.
#[derive(Clone, Copy, PartialEq, Debug, Deserialize, Tsify)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ViewKind {
    /// The items with the IDs that the app names.
    Ids,
    Page,
    Window,
    Feed,
    /// A range from the head on, which pre-warming moves along.
    Warm,
    /// All of a list, without the items.
    AllIds,
    /// All of a list with its items, a page at a time.
    Sweep,
    /// The total of a list, with no rows.
    Count,
    /// All of a list with its items at once, for the lists within it.
    Base,
}

impl ViewKind {
    pub(super) fn priority(self, mode: Mode) -> Priority {
        if self == Self::Warm || mode == Mode::Ahead { Priority::Background } else { Priority::Visible }
    }

    /// Whether it is a list on the screen.
    pub(crate) fn is_on_screen(self) -> bool {
        matches!(self, Self::Page | Self::Window | Self::Feed | Self::Count)
    }
}

/// A view. Beside these it has `ids` or a `query`, and perhaps `around` and `initialData`.
#[derive(Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ViewSpec {
    pub(crate) kind: ViewKind,
    pub(crate) collection: String,
    #[tsify(optional)]
    pub(crate) list: Option<String>,
    #[tsify(optional)]
    pub(crate) start: Option<f64>,
    #[tsify(optional)]
    pub(crate) count: Option<f64>,
    /// Whether it is `get` or `getMany`, which take no stale copy.
    #[tsify(optional)]
    pub(crate) read: Option<bool>,
    /// For a feed: a number under which its place outlasts the view.
    #[tsify(optional)]
    pub(crate) place: Option<u32>,
    #[tsify(optional)]
    pub(crate) max_rows: Option<f64>,
    /// Whether a feed shows its new rows without `showNew()`.
    #[tsify(optional)]
    pub(crate) live: Option<bool>,
    /// Whether only an order from after now will do.
    #[tsify(optional)]
    pub(crate) fresh: Option<bool>,
    /// Whether it warms rows that a view is about to show.
    #[tsify(optional)]
    pub(crate) warms: Option<bool>,
    /// Whether it has the records that another view includes.
    #[tsify(optional)]
    pub(crate) included: Option<bool>,
}
