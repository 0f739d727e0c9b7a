//! Views: what the app watches. Reads and pre-warming are views too, which end by themselves.

use super::listing::Listing;
use super::order::{Part, Query};
use super::rows::Row;
use super::{Effect, Engine, Patch, Status, Timer};
use crate::base::{Check, Entry, Error, Millis, Tick};
use crate::json::Json;
use crate::source::read_id;

/// How long a window waits for its range to rest, after it left one that had not loaded.
const COALESCE: Millis = 40.0;

/// Which rows a view has.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Ids,
    Page,
    Window,
    Feed,
    /// A range of the chain, which pre-warming moves along.
    Warm,
    /// All of a list, without the items.
    Listing,
}

/// Why the age of what is watched is checked.
#[derive(Clone, Copy, PartialEq, serde::Deserialize, tsify::Tsify)]
#[serde(rename_all = "lowercase")]
pub enum Wake {
    /// The page has the focus again.
    Focus,
    /// The browser is online again.
    Online,
}

pub(super) struct View<J> {
    pub(super) kind: Kind,
    pub(super) collection: u32,
    pub(super) list: Option<(u32, Query<J>)>,
    pub(super) ids: Vec<Entry>,
    pub(super) start: u64,
    pub(super) count: u32,
    /// Whether it is `get` or `getMany`, which take no stale copy.
    pub(super) is_read: bool,
    /// Whether it only looks, and starts nothing.
    pub(super) is_peek: bool,
    /// Whether the scope was cleared under it.
    pub(super) cleared: bool,
    pub(super) check: Check,
    /// The tick at which it came to want its newest rows.
    pub(super) wanted_at: Tick,
    /// Whether it has had its order fetched again, since the check, to repair something.
    pub(super) mended: bool,
    /// Runs with an earlier lease are to be fetched again for that reason.
    pub(super) mend: Tick,
    /// Whether some row waits for a whole page to bring its item.
    pub(super) awaits_page: bool,
    pub(super) coalescing: bool,
    /// When its timer fires, if that is set.
    pub(super) wakes_at: Option<Millis>,
    pub(super) is_dirty: bool,
    /// Whether what it shows has yet to go into the record of recent views.
    pub(super) is_unrecorded: bool,
    /// Whether its order must be read again.
    pub(super) relist: bool,
    /// How many changes of its orders to let pass before that.
    pub(super) patience: u32,
    pub(super) orders: Vec<u32>,
    pub(super) listing: Listing,
    pub(super) rows: Vec<Row>,
    /// The rows to look at again.
    pub(super) touched: Vec<u32>,
    /// How many rows wait for the disk or the network, and how many for the network.
    pub(super) busy: [u32; 2],
    /// How many more rows of its newest ID page missed than hit, until all are counted.
    pub(super) missed: Option<i32>,
    pub(super) published: Option<(Status, usize)>,
    /// The jobs that wait for it to settle, and since when.
    pub(super) waiters: Vec<(u32, Tick)>,
}

impl<J: Json> Engine<J> {
    fn open_view(&mut self, spec: &J, is_peek: bool) -> Result<u32, Error> {
        let name = spec.text_at("collection").unwrap_or_default();
        let kind = match spec.text_at("kind").as_deref() {
            Some("page") => Kind::Page,
            Some("window") => Kind::Window,
            Some("feed") => Kind::Feed,
            Some("warm") => Kind::Warm,
            Some("listing") => Kind::Listing,
            _ => Kind::Ids,
        };
        let list = spec.text_at("list").and_then(|list| self.list_named(&name, &list));
        let tick = self.next_tick();
        let view = View {
            kind,
            collection: self.collection_named(&name),
            list: list.zip(spec.member("query").map(Query::new)),
            ids: if kind == Kind::Ids { read_ids(spec)? } else { Vec::new() },
            start: spec.number_at("start").unwrap_or(0.0) as u64,
            count: spec.number_at("count").unwrap_or(0.0) as u32,
            is_read: kind == Kind::Ids && spec.flag_at("read") == Some(true),
            is_peek,
            cleared: false,
            check: Check { at: self.now, tick, force: 0 },
            wanted_at: tick,
            mended: false,
            mend: 0,
            awaits_page: false,
            coalescing: false,
            wakes_at: None,
            is_dirty: false,
            is_unrecorded: false,
            relist: true,
            patience: 0,
            orders: Vec::new(),
            listing: Listing::default(),
            rows: Vec::new(),
            touched: Vec::new(),
            busy: [0; 2],
            missed: None,
            published: None,
            waiters: Vec::new(),
        };
        Ok(self.views.insert(view))
    }

    /// Starts to watch. `spec` has `kind` and `collection`; then `ids` and perhaps `read`, or
    /// `list`, `query`, `start` and `count`; and perhaps `initialData`.
    pub fn watch(&mut self, spec: &J) -> Result<u32, Error> {
        let view = self.open_view(spec, false)?;
        if let Some(data) = spec.member("initialData")
            && let Err(error) = self.seed(view, &data)
        {
            self.report(error);
        }
        self.check_view(view, false);
        self.schedule_poll(view);
        Ok(view)
    }

    /// What a view of `spec` would show from memory. Starts nothing.
    pub fn peek(&mut self, spec: &J) -> Result<Option<Patch<J>>, Error> {
        let view = self.open_view(spec, true)?;
        let patch = self.evaluate(view);
        self.unwatch(view);
        Ok(patch)
    }

    /// Stops watching.
    pub fn unwatch(&mut self, view: u32) {
        self.record_recent(view);
        for &order in self.views[view].orders.iter().filter(|_| !self.views[view].is_peek) {
            self.orders[order].rest(Part::Chain);
        }
        self.leave_orders(view);
        self.drop_rows(view, 0);
        if self.views[view].wakes_at.is_some() {
            self.disarm(Timer::View(view));
        }
        if self.poll_interval(view).is_some() {
            self.disarm(Timer::Poll(view));
        }
        self.end_waiters(view, Tick::MAX);
        self.views.remove(view);
        self.dirty.retain(|&dirty| dirty != view);
    }

    /// Takes what has changed in the views.
    pub fn poll_patches(&mut self) -> Vec<Patch<J>> {
        let mut patches = Vec::new();
        while !self.dirty.is_empty() {
            for view in std::mem::take(&mut self.dirty) {
                patches.extend(self.evaluate(view));
            }
        }
        patches
    }

    pub(super) fn mark_dirty(&mut self, view: u32) {
        if !std::mem::replace(&mut self.views[view].is_dirty, true) {
            self.dirty.push(view);
        }
    }

    /// Has the view's order and all its rows looked at again.
    pub(super) fn touch_view(&mut self, handle: u32) {
        let view = &mut self.views[handle];
        view.relist = true;
        view.touched = (0..view.rows.len() as u32).collect::<Vec<_>>();
        self.mark_dirty(handle);
    }

    /// Checks the age of all that the view shows. With `force`, it is all fetched again.
    pub fn check_view(&mut self, handle: u32, force: bool) {
        let (at, tick) = (self.now, self.next_tick());
        let view = &mut self.views[handle];
        view.check = Check { at, tick, force: if force { tick } else { view.check.force } };
        (view.cleared, view.mended) = (false, false);
        // A disk that has failed may work again.
        self.reads.sync |= force && !self.disk.is_working();
        for row in &mut view.rows {
            (row.checked_at, row.checked) = (at, tick);
        }
        self.touch_view(handle);
    }

    /// A further subscriber has come, which wakes a view that `clear()` emptied.
    pub fn rejoin(&mut self, view: u32) {
        if self.views[view].cleared {
            self.check_view(view, false);
        }
    }

    /// Refreshes what is watched and stale, if the options say so.
    pub fn handle_wake(&mut self, wake: Wake) {
        self.handle_resume();
        if wake == Wake::Online {
            self.retry_now();
        }
        if if wake == Wake::Focus { self.settings.on_focus } else { self.settings.on_reconnect } {
            for view in self.views.handles() {
                self.poll(view, true);
            }
        }
    }

    /// Answers [`Effect::Poll`].
    pub fn poll(&mut self, handle: u32, visible: bool) {
        let Some(view) = self.views.get(handle) else { return };
        if visible && !view.cleared && !view.is_read {
            self.check_view(handle, false);
        }
        self.schedule_poll(handle);
    }

    fn poll_interval(&self, view: u32) -> Option<Millis> {
        let view = &self.views[view];
        let of_items = self.collections[view.collection as usize].policy.poll;
        let of_list = view.list.as_ref().map_or(of_items, |(list, _)| self.lists[*list as usize].policy.poll);
        let interval =
            if of_items > 0.0 && (of_list == 0.0 || of_items < of_list) { of_items } else { of_list };
        (interval > 0.0 && !view.is_read && !view.is_peek).then_some(interval)
    }

    fn schedule_poll(&mut self, view: u32) {
        if let Some(interval) = self.poll_interval(view) {
            self.arm(Timer::Poll(view), interval);
        }
    }

    /// Has the view looked at again after `delay`, or sooner.
    pub(super) fn wake_later(&mut self, handle: u32, delay: Millis) {
        let (view, at) = (&mut self.views[handle], self.now + delay);
        if !view.is_peek && view.wakes_at.is_none_or(|wakes_at| at < wakes_at) {
            view.wakes_at = Some(at);
            self.arm(Timer::View(handle), delay);
        }
    }

    pub(super) fn wake_view(&mut self, view: u32) {
        if self.views.get(view).is_some() {
            (self.views[view].wakes_at, self.views[view].coalescing) = (None, false);
            self.touch_view(view);
        }
    }

    /// Notes that the view wants other rows than it did.
    fn retarget(&mut self, handle: u32) -> &mut View<J> {
        let tick = self.next_tick();
        self.mark_dirty(handle);
        let view = &mut self.views[handle];
        (view.wanted_at, view.relist, view.mended) = (tick, true, false);
        view
    }

    /// Moves a window, or pre-warming.
    pub fn set_range(&mut self, handle: u32, start: u64, count: u32) {
        let view = self.retarget(handle);
        (view.start, view.count) = (start, count);
        if view.kind == Kind::Window && view.listing.fetching && !view.listing.complete {
            view.coalescing = true;
            self.wake_later(handle, COALESCE);
        }
    }

    /// Gives a view of IDs other `ids`.
    pub fn set_ids(&mut self, view: u32, spec: &J) -> Result<(), Error> {
        self.retarget(view).ids = read_ids(spec)?;
        Ok(())
    }

    /// Shows a feed's new rows or, with `next`, its next page.
    pub fn move_feed(&mut self, handle: u32, next: bool) {
        let view = self.retarget(handle);
        let (size, Some(&order)) = (view.count as usize, view.orders.first()) else { return };
        let state = &mut self.orders[order];
        if !next {
            state.feed.show_new();
        } else if state.feed.has_next() {
            state.feed.more = state.feed.more.max(size);
        }
        state.stored[Part::Feed as usize].dirty = true;
        for order in self.views[handle].orders.clone() {
            self.orders[order].failure = None;
        }
        self.save_order(order);
        self.touch_order(order);
    }

    /// Loads a feed's next page. The app has `shown` rows, which may be `initialData` alone.
    pub fn next_page(&mut self, handle: u32, shown: usize) {
        self.move_feed(handle, true);
        let view = &self.views[handle];
        if let Some(&order) = view.orders.first()
            && self.orders[order].feed.chain.run.is_none()
            && shown > 0
        {
            self.orders[order].feed.more = shown + view.count as usize;
        }
    }

    /// Starts a job that ends when the view has nothing in flight, or when all that it has in
    /// flight has been tried once since now.
    pub fn settle(&mut self, view: u32) -> u32 {
        let (job, tick) = (self.next_serial(), self.next_tick());
        self.views[view].waiters.push((job, tick));
        self.mark_dirty(view);
        job
    }

    /// Ends the jobs that began before the tick `answered`.
    pub(super) fn end_waiters(&mut self, view: u32, answered: Tick) {
        let effects = &mut self.effects;
        self.views[view].waiters.retain(|&(job, since)| {
            if since < answered {
                effects.push(Effect::Done(job, None));
            }
            since >= answered
        });
    }
}

/// The `ids` of `spec`, each once.
pub(super) fn read_ids<J: Json>(spec: &J) -> Result<Vec<Entry>, Error> {
    let mut run = crate::list::Run::default();
    for id in spec.values_at("ids") {
        run.append(&[read_id(&id)?]);
    }
    Ok(run.entries().to_vec())
}
