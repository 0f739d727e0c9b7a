//! Items: the copy held of each, its version, its optimistic edits, and how far its fetching is.
//!
//! | File | Job |
//! |---|---|
//! | `demand.rs`, `decide.rs` | What a row shows of an item, and whether to read or fetch it |
//! | `offer.rs` | Which of two copies stands |
//! | `versions.rs` | For how long a version outranks a lower one |
//! | `fetching.rs` | An item's way through a batch |
//! | `stored.rs` | From and to records |
//! | `changes.rs` | Invalidations, and copies from the app |
//! | `edits.rs`, `drafts.rs` | Optimistic edits; optimistic inserts |
//! | `moves.rs` | What rules see of items, and how that changes |
//! | `summaries.rs` | A page's row that has fewer fields than the copy |
//! | `embeds.rs` | Records that come inside other items, or beside a reply's rows |
//! | `overlay.rs` | What an item shows of the records inside it |
//! | `patches.rs` | Merging some fields into a copy |
//! | `partners.rs` | `changesWith` |
//! | `holding.rs` | Whether a page's items are likely to be held |

mod changes;
mod decide;
mod demand;
mod drafts;
mod edits;
mod embeds;
mod fetching;
mod holding;
mod moves;
mod offer;
mod overlay;
mod partners;
mod patches;
mod stored;
mod summaries;
mod versions;

pub(crate) use super::handles::Mode;
pub(crate) use decide::Step;
pub(crate) use demand::{RowFacts, Showing};
pub(crate) use drafts::{Destination, Draft, Stage, is_temporary};
pub(crate) use embeds::{Carrier, Fullness};

pub(crate) use stored::Taken;

use std::cell::OnceCell;
use std::rc::Rc;

use super::context::Context;
use super::effect::Served;
use super::eviction::Weight;
use super::handles::{Cached, CollectionId, Holding, ItemId, ViewId};
use super::stats::Held;
use crate::base::{Entry, Failure, Id, Map, Millis, Slab, Stamp, Table, Tick, Version, hash};
use crate::json::Json;
use crate::rule::Facts;
use crate::store::{Keys, Owner, Presence, Reach, Target};

/// What an item with no body weighs, beside its ID.
const EMPTY_BYTES: usize = 32;

/// An item's JSON, which stays on the JavaScript side.
#[derive(Clone)]
struct Body<J> {
    text: J,
    handle: J,
    bytes: u32,
    /// Stands for as long as the JSON does.
    revision: u32,
    facts: OnceCell<Rc<Facts<J>>>,
}

/// What is known of an item: its body, or that it has none.
#[derive(Clone)]
struct ItemCopy<J> {
    body: Option<Body<J>>,
    presence: Presence,
    version: Option<Version>,
    stamp: Stamp,
    /// For a row of a page: a hash of its list's name. Such a row may lack fields. See also `embeds.rs`.
    list: Option<u64>,
    /// Whether the app's `parse` has refused it.
    is_refused: bool,
    /// When a page last listed its version. It is as young as that, for as long as versions are trusted.
    confirmed_at: Millis,
}

/// How far the getting of an item is.
#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Idle,
    Reading,
    /// Its record is being read, to be compared with a copy that came from elsewhere.
    Comparing,
    Queued,
    Fetching,
}

struct Item<J> {
    collection: CollectionId,
    id: Id,
    /// Whether the ID is spelt as a number, if that is known.
    numeric: Option<bool>,

    copy: Option<ItemCopy<J>>,
    /// Where the first copy came from, and when.
    origin: (Served, Tick),
    /// A copy with an earlier lease is stale.
    revoked_at: Tick,
    /// The same, leaving out those that writes make as they begin and end.
    urged_at: Tick,
    /// The same, leaving out the invalidations that named a version.
    revoked_without_version_at: Tick,
    /// A version that is known to exist, and when it did.
    announced: Option<Version>,
    announced_at: Millis,
    chase: partners::Chase,
    edits: edits::Edits<J>,
    inherited: Option<Box<drafts::Inherited<J>>>,
    embedding: Option<Box<overlay::Embedding<J>>>,

    phase: Phase,
    fetch: fetching::Fetch,
    /// The last attempt that brought no good copy.
    failure: Option<Failure>,
    /// The tick at which its record was last asked for.
    read_at: Tick,
    /// The disk's queue for the base that it has been kept in, or 0.
    queue: u64,

    /// The views that hold it, and at which row.
    watchers: Vec<(ViewId, u32)>,
}

impl<J> Item<J> {
    fn body(&self) -> Option<&Body<J>> {
        self.copy.as_ref()?.body.as_ref()
    }

    /// Whether a higher version is known to exist than the one held.
    fn is_behind(&self) -> bool {
        self.copy.as_ref().is_some_and(|copy| Version::below(&copy.version, &self.announced))
    }

    fn highest_version(&self) -> Option<Version> {
        let held = self.copy.as_ref().and_then(|copy| copy.version.clone());
        if held > self.announced { held } else { self.announced.clone() }
    }

    fn is_revoked(&self) -> bool {
        self.copy.as_ref().is_some_and(|copy| copy.stamp.lease < self.revoked_at) || self.is_behind()
    }

    /// Lets a copy with the version that was deleted come back. Gives whether one could not before.
    fn lift(&mut self) -> bool {
        let tombstone = self.copy.as_mut().filter(|copy| copy.presence == Presence::Deleted);
        tombstone.map(|tombstone| tombstone.presence = Presence::Absent).is_some()
    }

    /// Makes it stale if it is absent or deleted. Gives whether it is.
    fn revoke_if_absent(&mut self) -> bool {
        self.lift();
        self.copy.as_mut().filter(|copy| copy.body.is_none()).map(|copy| copy.stamp.lease = 0).is_some()
    }
}

/// What the items of one collection share.
#[derive(Default)]
struct Group {
    by_id: Map<Id, ItemId>,
    /// The tick at which the items that are not in memory count as revoked.
    revoked_at: Tick,
    /// Absences that are read from the disk with an earlier lease have been revoked since.
    lifted_at: Tick,
    /// Records that are read with an earlier lease are of another source.
    dropped_at: Tick,
    /// What was read from the disk before this tick must be read again.
    reread_at: Tick,
    /// Whether the backend spells its IDs as numbers.
    numeric: bool,
    /// The items that wait for a replica to catch up.
    lagging: Vec<ItemId>,
    holding: holding::Record,
}

pub(crate) struct Items<J> {
    items: Slab<ItemId, Item<J>>,
    groups: Table<CollectionId, Group>,
    /// The rows whose item has changed.
    touched: Vec<(ViewId, u32)>,
    /// Whether some item that is being fetched has lost a watcher.
    has_abandoned: bool,
    /// The items whose partners are yet to hear of their new version.
    newer_versions: Vec<Target>,
    drafts: Vec<Draft<J>>,
    /// Where each row's draft is among them. It is made anew after they have changed.
    draft_index: OnceCell<Table<CollectionId, Map<Id, usize>>>,
    news: moves::News<J>,
    /// Whether the drafts or the moves have changed.
    have_predictions_changed: bool,
}

impl<J: Json> Items<J> {
    pub(crate) fn new() -> Self {
        Self {
            items: Slab::default(),
            groups: Table::default(),
            touched: Vec::new(),
            has_abandoned: false,
            newer_versions: Vec::new(),
            drafts: Vec::new(),
            draft_index: OnceCell::new(),
            news: moves::News::default(),
            have_predictions_changed: false,
        }
    }

    /// Forgets every item, but not when they were last invalidated.
    pub(crate) fn clear(&mut self, cx: &Context<J>) {
        (self.items, self.drafts, self.draft_index, self.news) = Default::default();
        for collection in cx.catalog.collections() {
            let group = &mut self.groups[collection];
            (group.by_id, group.lagging, group.holding) = Default::default();
        }
    }

    /// The tick at which an item counts as revoked that is not in memory.
    fn floor(&self, cx: &Context<J>, collection: CollectionId) -> Tick {
        self.groups[collection].revoked_at.max(cx.freshness.all_revoked_at())
    }

    pub(crate) fn find(&self, collection: CollectionId, id: &str) -> Option<ItemId> {
        self.groups[collection].by_id.get(id).copied()
    }

    pub(crate) fn find_or_add(&mut self, cx: &mut Context<J>, collection: CollectionId, id: &Id) -> ItemId {
        if let Some(item) = self.find(collection, id) {
            return item;
        }
        let revoked_at = self.floor(cx, collection);
        let item = self.items.insert(Item {
            collection,
            id: id.clone(),
            numeric: None,
            copy: None,
            origin: (Served::Memory, 0),
            revoked_at,
            urged_at: revoked_at,
            revoked_without_version_at: revoked_at,
            queue: 0,
            announced: None,
            announced_at: 0.0,
            chase: partners::Chase::default(),
            edits: edits::Edits::default(),
            inherited: None,
            embedding: None,
            phase: Phase::Idle,
            fetch: fetching::Fetch::default(),
            failure: None,
            read_at: 0,
            watchers: Vec::new(),
        });
        self.groups[collection].by_id.insert(id.clone(), item);
        cx.eviction.add(Cached::Item(item), hash(id) ^ u64::from(u32::from(collection)));
        item
    }

    pub(crate) fn owner<'a>(&'a self, cx: &'a Context<J>, item: ItemId) -> Owner<'a> {
        let item = &self.items[item];
        Owner { collection: &cx.catalog[item.collection].name, name: &item.id, params: None }
    }

    /// The item, as a notice names it.
    pub(crate) fn target(&self, cx: &Context<J>, item: ItemId, reach: Reach) -> Target {
        let owner = self.owner(cx, item);
        Target::new(reach, owner.collection, owner.name, "")
    }

    fn key(&self, cx: &Context<J>, item: ItemId) -> String {
        let item = &self.items[item];
        Keys::item(&cx.catalog[item.collection].prefix, &item.id)
    }

    /// How many items of a page are likely to be held, where its IDs are not known.
    pub(crate) fn holding(&self, cx: &Context<J>, collection: CollectionId) -> Holding {
        self.groups[collection].holding.guess(cx.storage.ledger().has_stored(&cx.catalog[collection].name))
    }

    pub(crate) fn revoked_at(&self, item: ItemId) -> Tick {
        self.items[item].revoked_at
    }

    /// Where the item's first copy came from, for a view that has wanted it `since` that tick.
    pub(crate) fn served(&self, item: ItemId, since: Tick) -> Served {
        let (served, at) = self.items[item].origin;
        if at < since { Served::Memory } else { served }
    }

    /// Counts a hit towards keeping it, in memory and on disk.
    pub(crate) fn count_hit(&self, cx: &mut Context<J>, item: ItemId) {
        if cx.eviction.hit(Cached::Item(item)) {
            let key = self.key(cx, item);
            cx.storage.note_hit(&key);
        }
    }

    /// Puts the item in a view's row. `spelling` is an entry that shows how its ID is spelt.
    pub(crate) fn watch(&mut self, item: ItemId, view: ViewId, row: u32, spelling: Option<&Entry>) {
        let item = &mut self.items[item];
        item.watchers.push((view, row));
        item.numeric = item.numeric.or(spelling.map(|entry| entry.numeric));
    }

    pub(crate) fn unwatch(&mut self, cx: &mut Context<J>, handle: ItemId, view: ViewId) {
        let item = &mut self.items[handle];
        if let Some(place) = item.watchers.iter().position(|(watcher, _)| *watcher == view) {
            item.watchers.swap_remove(place);
        }
        self.has_abandoned |= item.phase == Phase::Fetching || item.embedding.is_some();
        if matches!(item.phase, Phase::Queued | Phase::Fetching) {
            // The other rows may not want it.
            self.touch(cx, handle);
        } else if item.edits.is_empty() {
            cx.eviction.release(Cached::Item(handle));
        } else {
            cx.eviction.review(Cached::Item(handle));
        }
    }

    /// Whether a row shows it, alone or inside another item.
    pub(crate) fn is_watched(&self, item: ItemId) -> bool {
        let has_rows = |item: ItemId| !self.items[item].watchers.is_empty();
        has_rows(item) || self.items[item].holders().any(has_rows)
    }

    pub(crate) fn collection(&self, item: ItemId) -> CollectionId {
        self.items[item].collection
    }

    /// Whether a request may have lost its last watcher, since this was last asked.
    pub(crate) fn take_abandoned(&mut self) -> bool {
        std::mem::take(&mut self.has_abandoned)
    }

    /// Has every row that holds the item looked at again.
    pub(crate) fn touch(&mut self, cx: &mut Context<J>, handle: ItemId) {
        let item = &mut self.items[handle];
        item.fetch.forget_wants();
        self.news.of_records |= item.has_news() && cx.catalog.is_embedded(item.collection);
        item.retire_edits();
        self.touched.extend(&item.watchers);
        for holder in self.items[handle].holders() {
            self.touched.extend(&self.items[holder].watchers);
        }
        cx.eviction.review(Cached::Item(handle));
    }

    /// The rows that are to be looked at again.
    pub(crate) fn take_touched(&mut self) -> Vec<(ViewId, u32)> {
        std::mem::take(&mut self.touched)
    }

    /// Gives `None` for an item that has gone.
    pub(crate) fn weigh(&mut self, cx: &Context<J>, handle: ItemId) -> Option<Weight> {
        self.items.get_mut(handle)?.retire_edits();
        let item = &self.items[handle];
        let has_content = item.copy.is_some() || item.revoked_at > self.floor(cx, item.collection);
        let empty_bytes = if has_content { EMPTY_BYTES + item.id.len() } else { 0 };
        let is_in_use = !item.watchers.is_empty()
            || item.holders().next().is_some()
            || item.phase != Phase::Idle
            || item.fetch.is_waiting()
            || item.edits.is_under_way()
            || cx.storage.is_unsaved(Cached::Item(handle));
        Some(Weight {
            bytes: item.body().map_or(empty_bytes, |body| body.bytes as usize),
            is_in_use,
            has_content,
        })
    }

    /// Frees an item. What it knew of invalidations lives on in its group.
    pub(crate) fn forget(&mut self, cx: &mut Context<J>, handle: ItemId) {
        self.unlink(cx, handle);
        self.have_predictions_changed |= self.news.pending.remove(&handle).is_some();
        let item = &self.items[handle];
        let group = &mut self.groups[item.collection];
        group.revoked_at = group.revoked_at.max(item.revoked_at);
        group.by_id.remove(&item.id);
        if item.copy.is_some() {
            group.holding.remove_copy();
        }
        self.items.remove(handle);
    }

    /// Every item that has a body, for devtools.
    pub(crate) fn inspect(&self, cx: &Context<J>) -> Vec<Held> {
        let describe = |handle| {
            let item = &self.items[handle];
            let at: Millis = item.copy.as_ref().filter(|copy| copy.body.is_some())?.stamp.at;
            let policy = cx.catalog[item.collection].policy;
            Some(Held {
                at,
                stale: item.is_revoked() || cx.io.now() - at >= policy.stale_time,
                watched: !item.watchers.is_empty(),
                stored: policy.persist && cx.storage.is_working(),
                ..Held::of(self.owner(cx, handle))
            })
        };
        self.items.handles().into_iter().filter_map(describe).collect()
    }
}
