//! What comes out of the engine.

use std::rc::Rc;

use serde::{Deserialize, Serialize};
use tsify::Tsify;

use super::handles::{CollectionId, Job, ViewId};
use crate::base::{Error, Id, Meta, Millis};
use crate::source::Request;
use crate::store::Commit;

/// Something for the driver to do.
pub enum Effect<J> {
    /// Send a request, and answer with `handle_reply`.
    Send(u32, Request<J>),
    /// Abort a request.
    Abort(u32),
    /// Call `onUnauthorized`, and answer with `handle_authorized`.
    Authorize,
    /// Read these keys in one transaction, and answer with `handle_read`.
    Read(u32, Vec<String>),
    /// Run this in one transaction, and answer with `handle_commit`.
    Commit(Box<Commit<J>>),
    /// Set a timer or, with no delay, cancel it. Answer with `handle_timer`.
    Timer(Timer, Option<Millis>),
    /// Take the Web Lock with this name, and answer with `handle_lock` and the number.
    Lock(u32, String),
    /// Release it, or stop waiting for it.
    Unlock(u32),
    /// Give this to `handle_message` in the scope's other tabs.
    Broadcast(String),
    /// Leave this where the next start-up sees it, without IndexedDB.
    Missed(Missed),
    /// Another tab has cleared the scope.
    Cleared,
    /// The disk has found this tab's term over, and has stored none of its data.
    Superseded,
    /// A job has ended.
    Done(Job, Option<Error>),
    /// Tell `onEvent` of a failure, and whether a view shows it too.
    Report(Error, bool),
    /// Tell `onEvent` of something else.
    Event(Event),
}

/// What a timer is for.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Timer {
    /// A request's timeout, or the end of its backoff.
    Flight(u32),
    /// The deadline of a read or a commit.
    Storage(u32),
    /// The deadline of the jobs that wait behind a commit.
    Jobs,
    /// The end of the wait for more to write.
    Commit,
    /// The end of a wait of a view's.
    View(ViewId),
    /// A view's `refetchInterval`.
    Poll(ViewId),
    /// The expiry of a write's intent.
    Intent(u64),
    /// The end of the time for which a write's start causes no request.
    Quiet(u64),
    /// The end of `replicaLag` after a write.
    Replica(u32),
    /// The next try for a collection's items whose version lags.
    Lag(CollectionId),
    /// The end of the wait for a lock.
    Lock(u32),
    /// The end of a view's rest before it reads ahead.
    Ahead(ViewId),
    /// The end of the wait to store the recent views.
    Recent,
}

/// What the disk is known to lack.
#[derive(Clone, Copy, PartialEq, PartialOrd, Default, Debug, Serialize, Deserialize, Tsify)]
#[serde(rename_all = "lowercase")]
pub enum Missed {
    /// Nothing.
    #[default]
    Nothing,
    /// An invalidation, so all of it is stale.
    Invalidation,
    /// A `clear()`, so none of it may be shown.
    Clear,
}

/// Something that `onEvent` hears of.
#[derive(Serialize, Tsify)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Event {
    /// A request has been sent.
    Request {
        /// The collection's name.
        collection: String,
        /// The list's name, for a page.
        #[serde(skip_serializing_if = "Option::is_none")]
        list: Option<String>,
        /// The URL asked for.
        #[serde(skip_serializing_if = "Option::is_none")]
        url: Option<String>,
        /// The IDs asked for.
        #[serde(skip_serializing_if = "Option::is_none")]
        ids: Option<Vec<Id>>,
    },
    /// Rows were served with no wait for the network.
    Hit {
        /// The collection's name.
        collection: String,
        /// From where.
        level: Level,
        /// How many.
        count: u32,
    },
    /// Room was made.
    Eviction {
        /// Where.
        level: Level,
        /// How many items, orders or records went.
        count: u32,
    },
}

/// A level of the cache.
#[derive(Clone, Copy, Serialize, Tsify)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// Memory.
    Memory,
    /// IndexedDB.
    Disk,
}

/// Where a view first got a row's item from.
#[derive(Clone, Copy, PartialEq, Default, Debug, Serialize, Tsify)]
#[serde(rename_all = "lowercase")]
pub enum Served {
    /// From memory. What the app hands in, such as a write's result, counts as this too.
    #[default]
    Memory,
    /// From IndexedDB.
    Disk,
    /// From the backend.
    Network,
}

/// What a row shows.
#[derive(Clone, Copy, PartialEq, Default, Debug, Serialize, Tsify)]
#[serde(rename_all = "lowercase")]
pub enum RowState {
    /// Nothing yet.
    #[default]
    Pending,
    /// Its item.
    Ready,
    /// Why there is no item.
    Failed,
    /// Nothing: the backend does not know the ID.
    Missing,
    /// Nothing: it is being removed.
    Removed,
}

/// What this tab's writes do to a row, beside editing it.
#[derive(Clone)]
pub struct Writing<J> {
    /// The temporary ID that it had, if an optimistic insert has brought it.
    pub key: Option<Id>,
    /// Whether an optimistic insert or edit of it is under way.
    pub is_saving: bool,
    /// The app's own item, which shows while there is no copy.
    pub item: Option<J>,
    /// Why its insert has failed.
    pub error: Option<J>,
}

/// A row that is new or has changed.
#[derive(Clone)]
pub struct RowPatch<J> {
    /// Its index among the view's rows.
    pub index: u32,
    /// Its position in the list.
    pub position: u64,
    /// Its ID.
    pub id: Id,
    /// What it shows.
    pub state: RowState,
    /// Whether the copy is stale.
    pub stale: bool,
    /// Where the copy came from.
    pub served: Served,
    /// The item's handle, which is the same for as long as its JSON is.
    pub handle: Option<J>,
    /// The optimistic edits to apply to it, in order.
    pub edits: Option<Rc<Vec<J>>>,
    /// What writes do to it, if anything.
    pub writing: Option<Box<Writing<J>>>,
    /// What the list says of it.
    pub meta: Option<Meta>,
    /// Why it could not be fetched or refreshed.
    pub error: Option<Error>,
}

/// The state of a view, beside its rows.
#[derive(Clone, Default, PartialEq, Debug, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    /// Whether the IDs of all its rows are known.
    pub listed: bool,
    /// The length of the list.
    pub total: Option<u64>,
    /// Whether there are rows after its own.
    pub has_next: bool,
    /// Whether the order is stale.
    pub stale: bool,
    /// Whether a request for it is wanted or under way.
    pub fetching: bool,
    /// Whether it waits for the disk.
    pub reading: bool,
    /// Why the order could not be fetched or refreshed.
    #[serde(skip)]
    pub error: Option<Error>,
    /// How many rows wait for `showNew()`.
    pub new_count: u32,
    /// Whether a feed has been asked for more rows than it has.
    pub wants_more: bool,
    /// Whether a feed has rows before its own.
    pub has_previous: bool,
    /// Whether it has been asked for those.
    pub wants_previous: bool,
    /// How many IDs a read of them all has so far.
    pub loaded: u32,
    /// What the list says of itself, as JSON.
    #[tsify(type = "string | undefined")]
    pub meta: Option<Meta>,
    /// While the base of a list with `within` is loading: how many items it has.
    #[tsify(optional)]
    pub base_items: Option<u32>,
    /// How many it is to have.
    #[tsify(optional)]
    pub base_total: Option<u64>,
}

/// What has changed in a view.
pub struct Patch<J> {
    /// The view.
    pub view: ViewId,
    /// How many rows it has now.
    pub len: u32,
    /// Those that are new or have changed.
    pub rows: Vec<RowPatch<J>>,
    /// The rest.
    pub status: Status,
}
