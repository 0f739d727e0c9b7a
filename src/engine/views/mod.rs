//! Views: what the app watches. Reads and pre-warming are views too, which end by themselves.
//!
//! This file has what the app does with a view. `rows.rs` works out what it shows, with
//! `drafts.rs` and `sweep.rs`, and for a list with a rule `predict.rs`, `prove.rs` and `audit.rs`.
//! `kept.rs` and `since.rs` keep a whole list, from which `within.rs` answers.
//! `ahead.rs` reads ahead of it, and `recent.rs` keeps the record of that which the head start reads.

mod ahead;
mod audit;
mod drafts;
mod kept;
mod predict;
mod prove;
mod recent;
mod rows;
mod since;
mod sweep;
mod within;

use super::context::Context;
use super::effect::{Effect, Patch, Status, Timer};
use super::handles::{CollectionId, ItemId, Job, ListId, Priority, ViewId};
use super::items::{Fullness, Items, Mode};
use super::network::Network;
use super::options::{ViewKind, ViewSpec};
use super::orders::{FeedWant, OrderState, Orders, Placed, Query, Steps, Watch};
use super::stats::Counts;
use crate::base::{Check, Entry, Error, Millis, Slab, Tick};
use crate::json::Json;
use crate::list::FeedOptions;
use crate::source::{read_id, read_ids};

/// How long a window waits for its range to rest, after it left one that had not loaded.
const MOVE_DELAY: Millis = 40.0;

/// The parts that views read from and ask.
pub(crate) struct Below<'a, J> {
    pub(crate) cx: &'a mut Context<J>,
    pub(crate) items: &'a mut Items<J>,
    pub(crate) orders: &'a mut Orders<J>,
    pub(crate) network: &'a mut Network<J>,
}

/// Where a view's IDs come from.
enum Subject<J> {
    Ids(Vec<Entry>),
    List(ListId, Query<J>),
}

struct View<J> {
    // What it wants.
    kind: ViewKind,
    mode: Mode,
    collection: CollectionId,
    subject: Subject<J>,
    start: u64,
    count: u32,
    /// Whether it is a feed that shows its new rows at once.
    is_live: bool,
    feed: Option<FeedWant>,
    /// Whether it warms rows that a view is about to show.
    warms: bool,
    takes: Fullness,
    check: Check,
    /// The tick at which it came to want its newest rows.
    wanted_at: Tick,
    /// Whether the scope was cleared under it, so that it wants nothing.
    is_cleared: bool,
    /// Whether it is a window whose range has yet to rest.
    is_moving: bool,
    /// IDs with an earlier lease are to be fetched again, to repair something.
    refetch_before: Tick,

    within: Option<Box<within::Within<J>>>,
    keeper: Option<Box<kept::Keeper<J>>>,

    // What it shows.
    watches: Vec<Watch>,
    order: OrderState,
    placed: Placed,
    /// What it shows in the place of that, if anything.
    overlay: Option<Placed>,
    sweep: sweep::Sweep,
    has_rule: bool,
    /// Whether a write of this tab's has moved a row to its top, which is not to wait behind `newCount`.
    shows_own_move: bool,
    /// Whether its items say otherwise than its order, which is thus stale.
    is_ahead_of_order: bool,
    /// The items that have come since its rule last looked for rows among them. At first, that is all.
    newcomers: Option<Vec<ItemId>>,
    audit: audit::Audit<J>,
    /// How many of its rows are deleted, or being deleted.
    gone: u64,
    /// How many are pending, or have failed.
    lacking_items: u32,
    rows: Vec<rows::Row>,
    waits: rows::Waits,
    published: Option<(Status, usize)>,

    // What is left to do.
    is_dirty: bool,
    must_read_order: bool,
    /// How many changes of its orders to let pass before it reads them again.
    changes_to_skip: u32,
    touched_rows: Vec<u32>,
    /// Whether some row waits for a whole page to bring its item.
    awaits_page: bool,
    /// The rows whose items are to be fetched, by ID or in whole pages.
    lacking: Vec<u32>,
    /// When its timer fires, if that is set.
    wakes_at: Option<Millis>,
    /// Whether what it shows has yet to go into the record of recent views.
    is_unrecorded: bool,
    /// The jobs that wait for it to settle, and since when.
    waiters: Vec<(Job, Tick)>,
    ahead: ahead::Ahead,
    /// The view that it reads ahead of or fetches for, if it is a hidden one.
    parent: Option<ViewId>,
}

impl<J: Json> View<J> {
    fn new(
        cx: &mut Context<J>,
        kind: ViewKind,
        mode: Mode,
        collection: CollectionId,
        subject: Subject<J>,
    ) -> Self {
        let tick = cx.io.next_tick();
        Self {
            kind,
            mode,
            collection,
            subject,
            start: 0,
            count: 0,
            is_live: false,
            feed: None,
            warms: false,
            takes: Fullness::Whole,
            check: Check { at: cx.io.now(), tick, force: 0 },
            wanted_at: tick,
            is_cleared: false,
            is_moving: false,
            refetch_before: 0,

            watches: Vec::new(),
            order: OrderState::default(),
            placed: Placed::default(),
            overlay: None,
            sweep: sweep::Sweep::default(),
            has_rule: false,
            shows_own_move: false,
            is_ahead_of_order: false,
            newcomers: None,
            audit: audit::Audit::default(),
            within: None,
            keeper: None,
            gone: 0,
            lacking_items: 0,
            rows: Vec::new(),
            waits: rows::Waits::default(),
            published: None,
            is_dirty: false,
            must_read_order: true,
            changes_to_skip: 0,
            touched_rows: Vec::new(),
            awaits_page: false,
            lacking: Vec::new(),
            wakes_at: None,
            is_unrecorded: false,
            waiters: Vec::new(),
            ahead: ahead::Ahead::default(),
            parent: None,
        }
    }

    fn list(&self) -> Option<(ListId, &Query<J>)> {
        if let Subject::List(list, query) = &self.subject { Some((*list, query)) } else { None }
    }

    /// Whether it is a feed with `around` or `maxRows`.
    fn goes_back(&self) -> bool {
        self.feed.as_ref().is_some_and(|feed| feed.options.goes_back())
    }

    fn priority(&self) -> Priority {
        self.kind.priority(self.mode)
    }

    fn poll_interval(&self, cx: &Context<J>) -> Option<Millis> {
        let of_list = self.list().map(|(list, _)| cx.catalog[list].policy.poll);
        let intervals = of_list.into_iter().chain([cx.catalog[self.collection].policy.poll]);
        intervals.filter(|interval| *interval > 0.0 && self.mode == Mode::Watch).reduce(Millis::min)
    }

    /// Has it looked at again after `delay`, or sooner.
    fn wake_after(&mut self, cx: &mut Context<J>, handle: ViewId, delay: Millis) {
        let at = cx.io.now() + delay;
        if self.mode != Mode::Peek && self.wakes_at.is_none_or(|wakes_at| at < wakes_at) {
            self.wakes_at = Some(at);
            cx.io.arm(Timer::View(handle), delay);
        }
    }

    /// Has its order fetched again, once for each cause: a check, a move, or an invalidation at the tick
    /// `revoked_at`. A request that has failed since the cause has answered it. Gives whether it will be read again.
    fn refetch_order(&mut self, cx: &mut Context<J>, revoked_at: Tick) -> bool {
        let cause = revoked_at.max(self.check.tick).max(self.wanted_at);
        let is_new = self.refetch_before < cause;
        if is_new {
            self.refetch_before = if self.order.error.is_some() { cause } else { cx.io.next_tick() };
            self.must_read_order = true;
        }
        is_new
    }

    /// Ends the jobs that began before the tick `answered`.
    fn end_waiters(&mut self, cx: &mut Context<J>, answered: Tick) {
        for (job, _) in self.waiters.extract_if(.., |(_, since)| *since < answered) {
            cx.io.effect(Effect::Done(job, None));
        }
    }
}

pub(crate) struct Views<J> {
    views: Slab<ViewId, View<J>>,
    /// Those that must be looked at again.
    dirty: Vec<ViewId>,
    keepers: Vec<ViewId>,
    /// The hits and misses so far.
    counts: Counts,
    typing: ahead::Typing,
    is_visible: bool,
    /// Whether the page is visible, online and not saving data.
    may_read_ahead: bool,
}

impl<J: Json> Views<J> {
    pub(crate) fn new() -> Self {
        Self {
            views: Slab::default(),
            dirty: Vec::new(),
            keepers: Vec::new(),
            counts: Counts::default(),
            typing: ahead::Typing::default(),
            is_visible: true,
            may_read_ahead: true,
        }
    }

    pub(crate) fn counts(&self) -> &Counts {
        &self.counts
    }

    pub(crate) fn set_page_state(&mut self, is_visible: bool, may_read_ahead: bool) {
        (self.is_visible, self.may_read_ahead) = (is_visible, may_read_ahead);
    }

    pub(crate) fn is_visible(&self) -> bool {
        self.is_visible
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.dirty.is_empty()
    }

    fn open(&mut self, cx: &mut Context<J>, value: &J, is_peek: bool) -> Result<ViewId, Error> {
        let spec: ViewSpec = value.decode()?;
        let list = spec.list.and_then(|list| cx.catalog.list_named(&spec.collection, &list));
        let within = list
            .zip(value.member("query"))
            .map(|(list, query)| within::Within::read(cx, list, &query))
            .transpose()?
            .flatten();
        let subject = match list.zip(value.member("query")) {
            Some((list, query)) if spec.kind == ViewKind::Sweep => {
                Subject::List(list, Query::private(query, cx.io.next_serial()))
            }
            Some((list, query)) => Subject::List(list, Query::new(query)),
            None => Subject::Ids(read_ids(value)?),
        };
        let mode = match spec.read {
            _ if is_peek => Mode::Peek,
            Some(true) => Mode::Read,
            _ => Mode::Watch,
        };
        let collection = cx.catalog.collection_named(&spec.collection);
        let (start, count) = (spec.start.unwrap_or(0.0) as u64, spec.count.unwrap_or(0.0) as u32);
        let anchor = value.member("around").map(|id| read_id(&id)).transpose()?;
        let options = FeedOptions {
            size: count.max(1) as usize,
            anchor,
            max_rows: spec.max_rows.map(|rows| rows as usize),
        };
        let key = spec.place.unwrap_or_else(|| !cx.io.next_serial());
        let feed = (spec.kind == ViewKind::Feed).then_some(FeedWant {
            key,
            options,
            steps: Steps::default(),
            live_from: 0,
        });
        let handle = self.views.insert(View::new(cx, spec.kind, mode, collection, subject));
        let view = &mut self.views[handle];
        (view.start, view.count, view.feed, view.within) = (start, count, feed, within);
        (view.is_live, view.warms) = (spec.live == Some(true), spec.warms == Some(true));
        view.refetch_before = if spec.fresh == Some(true) { cx.io.next_tick() } else { 0 };
        view.takes = if spec.included == Some(true) { Fullness::SideLoaded } else { Fullness::Whole };
        Ok(handle)
    }

    /// Adds a view that reads ahead of `parent`, or fetches for it.
    fn add_hidden(&mut self, parent: ViewId, view: View<J>) -> ViewId {
        let handle = self.views.insert(view);
        self.views[handle].parent = Some(parent);
        handle
    }

    /// Starts to watch what `spec` describes.
    pub(crate) fn watch(&mut self, below: &mut Below<J>, spec: &J) -> Result<ViewId, Error> {
        let view = self.open(below.cx, spec, false)?;
        if let Some(Err(error)) = spec.member("initialData").map(|data| self.seed(below, view, &data)) {
            below.cx.io.report(error);
        }
        self.note_typing(below.cx, view);
        self.join_keeper(below, view);
        if self.views[view].kind == ViewKind::Count && self.views[view].within.is_none() {
            // The pages of the same moment go first, and may well bring the total.
            self.views[view].is_moving = true;
            self.views[view].wake_after(below.cx, view, 0.0);
        }
        self.poll(below.cx, view, false);
        let is_forced = self.views[view].refetch_before > 0
            && (self.views[view].kind == ViewKind::AllIds || self.views[view].within.is_some());
        self.check(below.cx, view, is_forced);
        Ok(view)
    }

    fn seed(
        &mut self,
        Below { cx, items, orders, .. }: &mut Below<J>,
        view: ViewId,
        data: &J,
    ) -> Result<(), Error> {
        let view = &mut self.views[view];
        let fields = view.list().map_or_else(
            || cx.catalog[view.collection].fields.clone(),
            |(list, _)| cx.catalog.list_fields(list),
        );
        let mut entries = Vec::new();
        for item in data.values_at("items") {
            let found = fields.item(&item)?;
            entries.push(found.entry.clone());
            items.seed(cx, view.collection, found, data.number_at("updatedAt"));
        }
        if view.goes_back() || view.within.is_some() {
            return Ok(());
        }
        if let Some(feed) = &mut view.feed {
            feed.steps.least = entries.len();
        }
        let list = view.list().filter(|(list, _)| !cx.catalog[*list].is_composite());
        list.map_or(Ok(()), |list| orders.find_or_add(cx, list, None).seed(cx, view.kind, entries, data))
    }

    /// What a view of `spec` would show from memory. Starts nothing.
    pub(crate) fn peek(&mut self, below: &mut Below<J>, spec: &J) -> Result<Option<Patch<J>>, Error> {
        let view = self.open(below.cx, spec, true)?;
        let patch = self.evaluate(below, view);
        self.unwatch(below, view);
        Ok(patch)
    }

    pub(crate) fn unwatch(&mut self, below: &mut Below<J>, handle: ViewId) {
        self.stop_ahead(below, handle);
        self.close_audit(below, handle);
        self.leave_keeper(below, handle);
        self.take_changes(below);
        self.record(below.cx, below.orders, handle);
        let view = &mut self.views[handle];
        view.empty(below, handle);
        if view.wakes_at.is_some() {
            below.cx.io.disarm(Timer::View(handle));
        }
        if view.poll_interval(below.cx).is_some() {
            below.cx.io.disarm(Timer::Poll(handle));
        }
        view.end_waiters(below.cx, Tick::MAX);
        self.views.remove(handle);
    }

    /// Leaves every view empty, until it is refreshed or subscribed to anew.
    pub(crate) fn clear(&mut self, below: &mut Below<J>) {
        for handle in self.views.handles() {
            if self.views.get(handle).is_some() {
                self.stop_ahead(below, handle);
                self.close_audit(below, handle);
                self.leave_keeper(below, handle);
            }
        }
        for handle in self.views.handles() {
            let view = &mut self.views[handle];
            view.empty(below, handle);
            view.is_cleared = true;
            self.touch(handle);
        }
    }

    fn mark_dirty(&mut self, view: ViewId) {
        if !std::mem::replace(&mut self.views[view].is_dirty, true) {
            self.dirty.push(view);
        }
    }

    /// Has the view's order and all its rows looked at again.
    fn touch(&mut self, handle: ViewId) {
        let view = &mut self.views[handle];
        (view.must_read_order, view.touched_rows) = (true, (0..view.rows.len() as u32).collect());
        self.mark_dirty(handle);
    }

    pub(crate) fn touch_all(&mut self) {
        for view in self.views.handles() {
            self.touch(view);
        }
    }

    /// Checks the age of all that the view shows. With `force`, it is all fetched again.
    pub(crate) fn check(&mut self, cx: &mut Context<J>, handle: ViewId, force: bool) {
        // A new filter does not check its base again, unless that has failed.
        let keeper = self.views[handle].within.as_ref().and_then(|within| within.keeper);
        if let Some(keeper) = keeper.filter(|keeper| {
            force || (self.views[*keeper].order.error.is_some() && !self.views[*keeper].order.is_complete)
        }) {
            self.check(cx, keeper, force);
        }
        let (at, tick, view) = (cx.io.now(), cx.io.next_tick(), &mut self.views[handle]);
        view.check = Check { at, tick, force: if force { tick } else { view.check.force } };
        (view.is_cleared, view.audit.steps, view.audit.has_failed) = (false, 0, false);
        view.rows.iter_mut().for_each(|row| row.check(at, tick));
        // A disk that has failed may work again.
        if force && !cx.storage.is_working() {
            cx.storage.read_ledger();
        }
        self.touch(handle);
    }

    /// A further subscriber has come, which wakes a view that `clear()` emptied.
    pub(crate) fn rejoin(&mut self, cx: &mut Context<J>, view: ViewId) {
        if self.views[view].is_cleared {
            self.check(cx, view, false);
        }
    }

    /// Checks a view if the page `is_visible`, and starts its next `refetchInterval`.
    pub(crate) fn poll(&mut self, cx: &mut Context<J>, handle: ViewId, is_visible: bool) {
        let Some(view) = self.views.get(handle) else { return };
        if let Some(interval) = view.poll_interval(cx) {
            cx.io.arm(Timer::Poll(handle), interval);
        }
        if is_visible && !view.is_cleared && view.mode == Mode::Watch {
            self.check(cx, handle, false);
        }
    }

    pub(crate) fn poll_all(&mut self, cx: &mut Context<J>) {
        for view in self.views.handles() {
            self.poll(cx, view, true);
        }
    }

    /// Checks the views whose order, or some of whose rows, could not be fetched for a passing reason.
    pub(crate) fn retry_failed(&mut self, cx: &mut Context<J>) {
        for handle in self.views.handles() {
            let view = &self.views[handle];
            if view.mode == Mode::Watch && view.errors().any(Error::is_transient) {
                self.check(cx, handle, false);
            }
        }
    }

    /// Takes [`Timer::View`].
    pub(crate) fn wake(&mut self, handle: ViewId) {
        if let Some(view) = self.views.get_mut(handle) {
            (view.wakes_at, view.is_moving) = (None, false);
            self.touch(handle);
        }
    }

    /// Notes that the view wants other rows than it did.
    fn retarget(&mut self, cx: &mut Context<J>, handle: ViewId) -> &mut View<J> {
        self.mark_dirty(handle);
        let view = &mut self.views[handle];
        (view.wanted_at, view.must_read_order) = (cx.io.next_tick(), true);
        view
    }

    /// Moves a window, or pre-warming.
    pub(crate) fn set_range(&mut self, below: &mut Below<J>, handle: ViewId, start: u64, count: u32) {
        self.stop_ahead(below, handle);
        let cx = &mut *below.cx;
        let view = self.retarget(cx, handle);
        view.ahead.note_move(view.start, start);
        if view.kind == ViewKind::Sweep {
            view.sweep_on();
        }
        (view.start, view.count) = (start, count);
        if view.kind == ViewKind::Window && view.order.is_fetching && !view.order.is_complete {
            view.is_moving = true;
            view.wake_after(cx, handle, MOVE_DELAY);
        }
    }

    pub(crate) fn set_ids(&mut self, cx: &mut Context<J>, view: ViewId, ids: Vec<Entry>) {
        self.retarget(cx, view).subject = Subject::Ids(ids);
    }

    /// Has a feed take a step at its next reading.
    pub(crate) fn step(&mut self, below: &mut Below<J>, view: ViewId, step: impl FnOnce(&mut Steps, usize)) {
        self.stop_ahead(below, view);
        let view = self.retarget(below.cx, view);
        if let Some(feed) = &mut view.feed {
            feed.steps.gives_up |= view.order.error.is_some();
            step(&mut feed.steps, feed.options.size);
        }
    }

    pub(crate) fn set_live(&mut self, view: ViewId, is_live: bool) {
        (self.views[view].is_live, self.views[view].must_read_order) = (is_live, true);
        self.mark_dirty(view);
    }

    /// Starts a job that ends when the view has nothing in flight, or when all that it has in
    /// flight has been tried once since now.
    pub(crate) fn settle(&mut self, cx: &mut Context<J>, view: ViewId) -> Job {
        let job = cx.io.next_serial();
        self.views[view].waiters.push((job, cx.io.next_tick()));
        self.mark_dirty(view);
        job
    }

    /// Marks the views and rows whose orders and items have changed.
    pub(crate) fn take_changes(&mut self, below: &mut Below<J>) {
        let arrived = below.items.take_arrived();
        for handle in if below.items.take_changed_predictions() { self.views.handles() } else { Vec::new() } {
            let view = &mut self.views[handle];
            if view.keeper.is_some() {
                self.mark_dirty(handle);
            } else if view.has_rule {
                if let Some(newcomers) = &mut view.newcomers {
                    newcomers.extend(&arrived);
                }
                view.must_read_order = true;
                self.mark_dirty(handle);
            } else if view.overlay.is_some() || view.drafts(below.items).next().is_some() {
                self.touch(handle);
            }
        }
        for handle in below.orders.take_touched() {
            let Some(view) = self.views.get_mut(handle) else { continue };
            view.changes_to_skip = view.changes_to_skip.saturating_sub(1);
            if view.changes_to_skip == 0 {
                view.must_read_order = true;
                self.mark_dirty(handle);
            }
        }
        for (handle, row) in below.items.take_touched() {
            if let Some(view) = self.views.get_mut(handle) {
                view.touched_rows.push(row);
                self.mark_dirty(handle);
            }
        }
    }

    /// Brings the views up to date, and gives what has changed in them.
    pub(crate) fn poll_patches(&mut self, below: &mut Below<J>) -> Vec<Patch<J>> {
        let mut patches = Vec::new();
        self.take_changes(below);
        while !self.dirty.is_empty() {
            // Keepers go first, so that the views of one base all show one state of it.
            let keeper = self.keepers.iter().copied().find(|keeper| self.views[*keeper].is_dirty);
            if let Some(keeper) = keeper {
                self.evaluate(below, keeper);
                self.advance_renewal(below, keeper);
                self.take_changes(below);
                self.serve_users(below, keeper);
                continue;
            }
            for view in std::mem::take(&mut self.dirty) {
                if self.views.get(view).is_some_and(|view| view.is_dirty && view.keeper.is_some()) {
                    self.dirty.push(view);
                } else if self.views.get(view).is_some_and(|view| view.is_dirty) {
                    let patch = self.evaluate(below, view);
                    patches.extend(patch.filter(|_| self.views[view].parent.is_none()));
                    self.advance_ahead(below, view);
                    self.audit(below, view);
                }
            }
        }
        patches
    }
}
