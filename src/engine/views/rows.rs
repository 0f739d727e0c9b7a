//! What a view shows: it reads its order, and then looks at each row whose item has changed. So
//! filling a view in takes linear time.

use super::{Below, Subject, View, Views};
use crate::base::{Check, Error, Map, Millis, Stamp, Tick};
use crate::engine::context::Context;
use crate::engine::effect::{Event, Level, Patch, RowPatch, RowState, Served, Status};
use crate::engine::handles::{ItemId, Priority, ViewId};
use crate::engine::items::{Mode, RowFacts, Showing, Step};
use crate::engine::options::ViewKind;
use crate::engine::orders::{FeedWant, Order, OrderState, Placed, Want};
use crate::engine::stats::Counts;
use crate::json::Json;

/// A view that waits for more orders than this looks again only when a quarter have answered.
const MANY_ORDERS: u32 = 32;

/// How many rows a keeper takes on while earlier ones wait for the disk, so that no task is long.
const KEEPER_STEP: usize = 2000;

/// What a row waits for.
#[derive(Clone, Copy, PartialEq)]
enum Wait {
    Nothing,
    Disk,
    Network,
}

/// How many of a view's rows wait for each.
#[derive(Default)]
pub(super) struct Waits([u32; 3]);

impl Waits {
    fn any(&self, wait: Wait) -> bool {
        self.0[wait as usize] > 0
    }

    fn change(&mut self, from: Option<Wait>, to: Option<Wait>) {
        if let Some(wait) = from {
            self.0[wait as usize] -= 1;
        }
        if let Some(wait) = to {
            self.0[wait as usize] += 1;
        }
    }
}

/// What a row has told the app, in a form that is cheap to compare.
#[derive(Clone, PartialEq, Default)]
struct Published {
    state: RowState,
    is_stale: bool,
    revision: u32,
    /// The numbers that stand for its edits, and for its draft.
    edits: [u32; 2],
    /// Whether it has a key of its own, is saving, shows the app's item, and has failed to save.
    writing: [bool; 4],
    is_gone: bool,
    error: Option<Error>,
}

/// The state behind an entry of a view's [`Placed`].
#[derive(Clone)]
pub(super) struct Row {
    /// A read of all the IDs has none.
    item: Option<ItemId>,
    /// When the age of its item was checked.
    checked: (Millis, Tick),
    /// The item's `revoked_at` when the row began.
    began_revoked_at: Tick,
    wait: Wait,
    published: Published,
    /// Whether the app has yet to hear of it at this index.
    is_new_here: bool,
    /// Set once it has counted as a hit or a miss.
    served: Option<Served>,
    /// The tick at which it came into the view.
    came_at: Tick,
    /// The stamp of its order's latest reply then.
    named: Option<Stamp>,
}

impl Published {
    fn lacks_item(&self) -> bool {
        matches!(self.state, RowState::Pending | RowState::Failed)
    }
}

impl Row {
    pub(super) fn check(&mut self, at: Millis, tick: Tick) {
        self.checked = (at, tick);
    }
}

impl<J: Json> Views<J> {
    /// Looks at a view again, and gives what has changed.
    pub(super) fn evaluate(&mut self, below: &mut Below<J>, handle: ViewId) -> Option<Patch<J>> {
        let (mut rows, before) = (Vec::new(), self.counts.clone());
        self.views[handle].is_dirty = true;
        loop {
            if self.views[handle].must_read_order {
                self.answer_within(below, handle);
            }
            let view = &mut self.views[handle];
            if std::mem::take(&mut view.must_read_order) {
                view.read_order(below, handle);
            } else if view.touched_rows.is_empty() && view.lacks_rows() && !view.is_reading_items() {
                view.add_rows(below, handle, Map::default());
            } else if view.touched_rows.is_empty() {
                break;
            }
            rows.reserve(view.touched_rows.len());
            for index in std::mem::take(&mut view.touched_rows) {
                rows.extend(
                    view.look_at_row(below, handle, index, &mut self.counts)
                        .filter(|_| view.keeper.is_none()),
                );
                if let Some((keeper, (_, entry))) =
                    view.keeper.as_mut().zip(view.placed.entries().get(index as usize))
                {
                    keeper.touched.push(entry.id.clone());
                }
            }
            view.fetch_lacking(below);
            self.take_changes(below);
        }
        let view = &mut self.views[handle];
        view.is_dirty = false;
        view.report_hits(below.cx, &before, &self.counts);
        view.end_settled_jobs(below);

        let (status, len) = (view.status(), view.rows.len());
        rows.retain(|row: &RowPatch<J>| (row.index as usize) < len);
        let was = view.published.replace((status.clone(), len));
        (!rows.is_empty() || was != view.published).then_some(Patch {
            view: handle,
            len: len as u32,
            rows,
            status,
        })
    }
}

impl<J: Json> View<J> {
    fn want(&mut self, below: &Below<J>, handle: ViewId) -> Want {
        let live_from = self.live_from(below.items);
        let feed = self.feed.as_mut().map(|feed| FeedWant {
            steps: std::mem::take(&mut feed.steps),
            live_from,
            ..feed.clone()
        });
        Want {
            view: handle,
            kind: self.kind,
            mode: self.mode,
            start: self.start,
            count: self.count,
            check: self.check,
            wanted_at: self.wanted_at,
            refetch_before: self.refetch_before,
            is_new: self.published.is_none(),
            is_shown: self.order.is_complete && self.wanted_at <= self.check.tick,
            is_moving: self.is_moving,
            holding: below.items.holding(below.cx, self.collection),
            needs_items: self.awaits_page,
            warms: self.warms,
            renews: self.keeper.is_some() && self.list().is_some_and(|(_, query)| query.has_since()),
            feed,
        }
    }

    fn read_order(&mut self, below: &mut Below<J>, handle: ViewId) {
        let want = self.want(below, handle);
        let answer = self.within.as_mut().and_then(|within| within.answer.take());
        let order = match &self.subject {
            _ if self.is_cleared => OrderState::default(),
            _ if answer.is_some() => {
                let (entries, state) = answer.unwrap_or_default();
                below.orders.leave(below.cx, &std::mem::take(&mut self.watches), self.mode == Mode::Peek);
                self.placed.set_slice(&entries, want.first());
                state
            }
            Subject::Ids(ids) => {
                self.placed.set_slice(ids, 0);
                OrderState { is_complete: true, total: Some(ids.len() as u64), ..OrderState::default() }
            }
            Subject::List(list, query) => {
                let outcome =
                    below.orders.read(below.cx, (*list, query), &want, &self.watches, &mut self.placed);
                self.watches = outcome.watches;
                if let Some(delay) = outcome.wake_after {
                    self.wake_after(below.cx, handle, delay);
                }
                if outcome.is_torn {
                    self.refetch_order(below.cx, 0);
                }
                outcome.state
            }
        };
        let before = std::mem::replace(&mut self.order, order);
        self.rank_rows(self.ranked_from(self.placed.kept()));
        self.lay_over(below);
        self.follow_order(below.cx, &before);
        self.replace_rows(below, handle);
    }

    /// What it shows.
    pub(super) fn shown(&self) -> &Placed {
        self.overlay.as_ref().unwrap_or(&self.placed)
    }

    /// Works out what it shows in the place of its order's entries, now that those have been read.
    fn lay_over(&mut self, below: &mut Below<J>) {
        let entries = match self.kind {
            ViewKind::Sweep => Some(self.next_of_sweep()),
            _ => {
                let predicted = self.predict(below);
                self.with_drafts(below, predicted)
            }
        };
        match (entries, self.overlay.take()) {
            (Some(entries), old) => self.overlay.insert(old.unwrap_or_default()).set(entries),
            (None, Some(_)) => self.placed.forget_kept(),
            (None, None) => {}
        }
    }

    fn follow_order(&mut self, cx: &mut Context<J>, before: &OrderState) {
        let (kept, order) = (self.shown().kept(), self.order.clone());
        // What the rows' own freshness depends on.
        let is_keeper = self.keeper.is_some();
        let standing = |order: &OrderState| {
            // A keeper shows no row, so it need not look at them all for each write that passes.
            let order = &OrderState {
                is_stale: order.is_stale && !is_keeper,
                is_revoked: order.is_revoked && !is_keeper,
                ..order.clone()
            };
            let is_being_refreshed = (order.is_stale || is_keeper) && order.waits > 0;
            (
                order.is_stale,
                order.is_revoked,
                order.is_deferred,
                is_being_refreshed,
                order.error.is_some(),
                order.oldest,
            )
        };
        let page_came = order.waits == 0 && std::mem::take(&mut self.awaits_page);
        if page_came || standing(before) != standing(&order) {
            self.touched_rows.extend(0..kept as u32);
        }
        let extent = |order: &OrderState| {
            (order.is_complete, order.total, order.has_next, order.new_count, order.oldest)
        };
        if kept < self.rows.len().max(self.shown().entries().len()) || extent(before) != extent(&order) {
            self.mark_unrecorded(cx);
        }
        self.changes_to_skip = if order.waits > MANY_ORDERS { order.waits / 4 } else { 0 };
    }

    /// Takes the rows from `keep` on out.
    fn drop_rows(&mut self, below: &mut Below<J>, handle: ViewId, keep: usize) -> Vec<Row> {
        let rows = self.rows.split_off(keep);
        for row in &rows {
            self.waits.change(Some(row.wait), None);
            self.gone -= u64::from(row.published.is_gone);
            self.lacking_items -= u32::from(row.published.lacks_item());
            if let Some(item) = row.item {
                below.items.unwatch(below.cx, item, handle);
            }
        }
        rows
    }

    /// Lets go of its orders and its items.
    pub(super) fn empty(&mut self, below: &mut Below<J>, handle: ViewId) {
        below.orders.leave(below.cx, &std::mem::take(&mut self.watches), self.mode == Mode::Peek);
        self.placed.clear();
        self.overlay = None;
        self.drop_rows(below, handle, 0);
    }

    /// Makes the rows follow the entries. One that has only moved keeps its state.
    fn replace_rows(&mut self, below: &mut Below<J>, handle: ViewId) {
        if self.kind == ViewKind::Count {
            return;
        }
        let mut moved = Map::default();
        for row in self.drop_rows(below, handle, self.shown().kept()) {
            row.item.and_then(|item| moved.insert(item, row));
        }
        self.add_rows(below, handle, moved);
    }

    /// Whether it is a keeper that has yet to make a row for each entry.
    pub(super) fn lacks_rows(&self) -> bool {
        self.keeper.is_some() && self.rows.len() < self.placed.entries().len()
    }

    /// Makes rows for the entries that have none, out of the `moved` ones where it can.
    fn add_rows(&mut self, below: &mut Below<J>, handle: ViewId, mut moved: Map<ItemId, Row>) {
        // The rows of a base are checked together, and not again for each view of them.
        let checked = match self.within.is_some() && self.watches.is_empty() {
            true => (self.check.at, self.check.tick),
            false => (below.cx.io.now(), self.wanted_at.max(self.check.tick)),
        };
        let added = &self.overlay.as_ref().unwrap_or(&self.placed).entries()[self.rows.len()..];
        let most = if self.keeper.is_some() { KEEPER_STEP + moved.len() } else { usize::MAX };
        let added = &added[..added.len().min(most)];
        let queue = below.orders.of(&self.watches).filter(|_| self.keeper.is_some()).map(Order::queue);
        self.rows.reserve(added.len());
        self.touched_rows.reserve(added.len());
        for (_, entry) in added {
            let index = self.rows.len() as u32;
            let item = (self.kind != ViewKind::AllIds).then(|| {
                let item = below.items.find_or_add(below.cx, self.collection, &entry.id);
                if let Some(queue) = queue {
                    below.items.keep(below.cx, item, queue);
                }
                // The app may give as a string an ID that the backend spells as a number.
                below.items.watch(
                    item,
                    handle,
                    index,
                    Some(entry).filter(|_| self.kind != ViewKind::Ids || entry.numeric),
                );
                item
            });
            let row = item.and_then(|item| moved.remove(&item)).unwrap_or_else(|| {
                let began_revoked_at = item.map_or(0, |item| below.items.revoked_at(item));
                let published = Published::default();
                Row {
                    item,
                    checked,
                    began_revoked_at,
                    wait: Wait::Nothing,
                    published,
                    is_new_here: true,
                    served: None,
                    came_at: below.cx.io.tick(),
                    named: self.order.latest.filter(|_| self.overlay.is_none()),
                }
            });
            self.waits.change(None, Some(row.wait));
            self.gone += u64::from(row.published.is_gone);
            self.lacking_items += u32::from(row.published.lacks_item());
            self.rows.push(Row { is_new_here: true, ..row });
            self.touched_rows.push(index);
        }
    }

    /// Works out what a row shows, asks for what it lacks, and gives its patch if it has changed.
    fn look_at_row(
        &mut self,
        below: &mut Below<J>,
        handle: ViewId,
        index: u32,
        counts: &mut Counts,
    ) -> Option<RowPatch<J>> {
        let row = self.rows.get(index as usize)?;
        // A read's answer stands.
        let is_answered =
            self.mode == Mode::Read && row.published.state != RowState::Pending && !row.is_new_here;
        let came_at = row.came_at;
        let (mut showing, wait) = match row.item {
            Some(item) if is_answered && !below.items.is_refused(item) => return None,
            Some(item) => self.demand(below, handle, index as usize, item),
            None => (Showing::default(), Wait::Nothing),
        };
        self.count_row(below, index as usize, showing.state, wait, counts);

        if showing.state == RowState::Pending && self.may_double_a_draft(below.items, came_at) {
            showing.state = RowState::Removed;
        }
        let row = &mut self.rows[index as usize];
        self.waits.change(Some(std::mem::replace(&mut row.wait, wait)), Some(wait));
        let Showing { state, is_stale, error, body, edits, writing, draft, is_gone, .. } = showing;
        self.gone = self.gone + u64::from(is_gone) - u64::from(row.published.is_gone);
        let published = Published {
            state,
            is_stale,
            revision: body.as_ref().map_or(0, |(_, revision)| *revision),
            edits: [edits.as_ref().map_or(0, |(_, revision)| *revision), draft],
            writing: writing.as_ref().map_or([false; 4], |marks| {
                [marks.key.is_some(), marks.is_saving, marks.item.is_some(), marks.error.is_some()]
            }),
            is_gone,
            error: error.clone(),
        };
        if !std::mem::take(&mut row.is_new_here) && row.published == published {
            return None;
        }
        self.lacking_items =
            self.lacking_items + u32::from(published.lacks_item()) - u32::from(row.published.lacks_item());
        row.published = published;
        let (served, (position, entry)) =
            (row.served.unwrap_or_default(), &self.shown().entries()[index as usize]);
        Some(RowPatch {
            index,
            position: *position,
            id: entry.id.clone(),
            meta: entry.meta.clone(),
            state,
            stale: is_stale,
            served,
            writing,
            handle: body.map(|(handle, _)| handle),
            edits: edits.map(|(functions, _)| functions),
            error,
        })
    }

    /// Asks the items what the row shows, and takes the step that they name.
    fn demand(
        &mut self,
        below: &mut Below<J>,
        handle: ViewId,
        index: usize,
        item: ItemId,
    ) -> (Showing<J>, Wait) {
        let (row, order) = (&self.rows[index], &self.order);
        let predates = |tick| order.oldest.is_some_and(|(_, lease)| lease < tick);
        let facts = RowFacts {
            mode: self.mode,
            check: Check { at: row.checked.0, tick: row.checked.1, force: self.check.force },
            began_revoked_at: row.began_revoked_at,
            takes: self.takes,
            named: row.named,
            // While it is stale, its rows may be from any of its replies.
            version_at: match (order.oldest, order.latest) {
                (Some((at, _)), _) if order.is_stale => at,
                (oldest, latest) => {
                    latest.map(|latest| latest.at).or(oldest.map(|(at, _)| at)).unwrap_or(0.0)
                }
            },
            is_shown: row.published.state != RowState::Pending,
            version: if predates(below.cx.freshness.reset_at()) {
                &None
            } else {
                &self.shown().entries()[index].1.version
            },
            listed_at: order.oldest.filter(|_| !order.is_revoked).map(|(at, _)| at),
            is_order_stale: order.is_stale,
            is_order_coming: order.is_deferred || order.waits > 0,
        };
        let (mut showing, step) = below.items.demand(below.cx, item, &facts);
        for &record in &showing.records {
            below.network.queue(below.items, below.items.collection(record), record, self.priority());
        }
        let wait = match step {
            _ if !showing.records.is_empty() => Wait::Network,
            Step::Nothing => Wait::Nothing,
            Step::ReadDisk | Step::AwaitDisk => Wait::Disk,
            Step::Fetch => {
                self.lacking.push(index as u32);
                Wait::Network
            }
            Step::RefreshAfter(delay) => {
                self.wake_after(below.cx, handle, delay);
                Wait::Nothing
            }
            Step::FetchPage => {
                if !self.await_page(below, item) && showing.state == RowState::Pending {
                    (showing.state, showing.error) =
                        (RowState::Failed, Some(self.lack_of_source(below.cx, index)));
                }
                Wait::Nothing
            }
        };
        (showing, wait)
    }

    /// Has a whole page bring the item, unless one has come or failed since its cause. Gives whether one is coming.
    fn await_page(&mut self, below: &mut Below<J>, item: ItemId) -> bool {
        if self.within.is_some() && self.watches.is_empty() {
            return true;
        }
        let is_coming = self.list().is_some()
            && (self.order.waits > 0
                || self.must_read_order
                || self.refetch_order(below.cx, below.items.revoked_at(item)));
        self.awaits_page |= is_coming;
        is_coming
    }

    /// Has the items that rows lack fetched in the way that takes fewer requests: by ID, or in whole pages.
    fn fetch_lacking(&mut self, below: &mut Below<J>) {
        let lacking = std::mem::take(&mut self.lacking);
        let batch = below.cx.catalog[self.collection].source.as_ref().map_or(1, |source| source.max_batch());
        let limit = below.orders.of(&self.watches).and_then(Order::whole_page_limit).filter(|_| {
            self.watches.len() == 1
                && (self.kind.is_on_screen() || self.keeper.is_some())
                && self.mode == Mode::Watch
                && self.overlay.is_none()
        });
        let size = if self.keeper.is_some() { u32::MAX } else { self.count };
        let pages = limit.map(|limit| self.rows.len().div_ceil(limit.min(size).max(1) as usize));
        let prefers_pages = pages.is_some_and(|pages| pages < lacking.len().div_ceil(batch));
        for index in lacking {
            let Some(item) = self.rows[index as usize].item else { continue };
            let has_copy = self.rows[index as usize].published.state == RowState::Ready;
            let may_wait = prefers_pages && !below.items.is_on_its_way(item);
            if may_wait && (self.await_page(below, item) || (self.order.error.is_some() && has_copy)) {
                let wait = std::mem::replace(&mut self.rows[index as usize].wait, Wait::Nothing);
                self.waits.change(Some(wait), Some(Wait::Nothing));
            } else {
                below.network.queue(below.items, self.collection, item, self.priority());
            }
        }
    }

    fn lack_of_source(&self, cx: &Context<J>, index: usize) -> Error {
        let (name, id) = (&cx.catalog[self.collection].name, &self.shown().entries()[index].1.id);
        let lack =
            || Error::config(&["the collection ", name, " has no `items` source to fetch ", id, " from"]);
        self.order.error.clone().unwrap_or_else(lack)
    }

    /// Counts a row as a hit or a miss, the first time that this is clear.
    fn count_row(
        &mut self,
        below: &mut Below<J>,
        index: usize,
        state: RowState,
        wait: Wait,
        counts: &mut Counts,
    ) {
        let row = &mut self.rows[index];
        let is_clear = state != RowState::Pending || wait == Wait::Network;
        let Some(item) = row.item.filter(|_| is_clear && row.served.is_none()) else { return };
        let served = *row.served.insert(match state {
            RowState::Pending | RowState::Failed => Served::Network,
            _ => below.items.served(item, self.wanted_at),
        });
        if self.mode == Mode::Peek || self.priority() == Priority::Background || self.keeper.is_some() {
            return;
        }
        *match served {
            Served::Memory => &mut counts.memory_hits,
            Served::Disk => &mut counts.disk_hits,
            Served::Network => &mut counts.misses,
        } += 1.0;
        if served != Served::Network {
            below.items.count_hit(below.cx, item);
        }
    }

    fn report_hits(&self, cx: &mut Context<J>, before: &Counts, after: &Counts) {
        for (level, count) in [
            (Level::Memory, after.memory_hits - before.memory_hits),
            (Level::Disk, after.disk_hits - before.disk_hits),
        ] {
            if count > 0.0 {
                cx.io.event(|| Event::Hit {
                    collection: cx.catalog[self.collection].name.clone(),
                    level,
                    count: count as u32,
                });
            }
        }
    }

    pub(super) fn errors(&self) -> impl Iterator<Item = &Error> {
        self.order.error.iter().chain(self.rows.iter().filter_map(|row| row.published.error.as_ref()))
    }

    pub(super) fn is_reading_items(&self) -> bool {
        self.waits.any(Wait::Disk)
    }

    /// Has a view with `within` judge the age of its rows as its keeper does.
    pub(super) fn follow_check(&mut self, check: Check) {
        if self.watches.is_empty() && self.check.tick != check.tick {
            self.rows.iter_mut().for_each(|row| row.check(check.at, check.tick));
            self.touched_rows.extend(0..self.rows.len() as u32);
            self.check = check;
        }
    }

    pub(super) fn has_waiting_rows(&self) -> bool {
        self.waits.any(Wait::Disk) || self.waits.any(Wait::Network)
    }

    /// Whether it shows all that it is to show, fresh or not.
    pub(super) fn is_complete(&self) -> bool {
        let is_pending = |row: &Row| row.published.state == RowState::Pending;
        self.order.is_complete
            && !self.order.wants_more
            && !(self.has_waiting_rows() && self.rows.iter().rev().any(is_pending))
    }

    /// Ends the jobs of `settled()` whose wait is over.
    fn end_settled_jobs(&mut self, below: &mut Below<J>) {
        let has_waiting_rows = self.has_waiting_rows();
        let mut answered =
            if self.awaits_audit() { 0 } else { self.order.answered_lease.unwrap_or(Tick::MAX) };
        let since = match self.waiters.first() {
            Some(&(_, since)) => since,
            None if answered == Tick::MAX && !has_waiting_rows => 0,
            None => return,
        };
        let mut waiting =
            self.rows.iter().rev().filter(|row| row.wait != Wait::Nothing).filter_map(|row| row.item);
        while has_waiting_rows
            && answered > since
            && let Some(item) = waiting.next()
        {
            answered = answered.min(below.items.answered_lease(item));
        }
        // A refresh that has had its answers forces no row that comes later.
        if answered > since.max(self.check.force) {
            self.check.force = 0;
        }
        self.end_waiters(below.cx, answered);
    }

    pub(super) fn status(&self) -> Status {
        let (order, progress) = (&self.order, self.within.as_ref().and_then(|within| within.progress));
        Status {
            base_items: progress.map(|(items, _)| items),
            base_total: progress.and_then(|(_, total)| total),
            // A read of all the IDs never gives those that were invalidated.
            listed: order.is_complete
                && !(self.kind == ViewKind::AllIds && order.is_revoked && order.error.is_some()),
            total: order
                .total
                .map(|total| total.saturating_sub(if self.watches.is_empty() { 0 } else { self.gone })),
            loaded: order.loaded,
            has_next: order.has_next,
            stale: order.is_stale || self.is_ahead_of_order,
            fetching: order.is_fetching || self.awaits_audit() || self.waits.any(Wait::Network),
            reading: order.is_reading || self.waits.any(Wait::Disk),
            error: order.error.clone(),
            new_count: order.new_count,
            wants_more: order.wants_more,
            has_previous: order.has_previous,
            wants_previous: order.wants_previous,
            meta: order.meta.clone(),
        }
    }
}
