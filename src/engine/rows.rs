//! A view's rows: what each shows, and what must be read or fetched for it. Only rows whose item
//! has changed are looked at again, so that filling a view in takes linear time.

use super::item::Phase;
use super::listing::{Listing, Placed};
use super::view::Kind;
use super::{Effect, Engine, Event, Level, Patch, RowPatch, RowState, Served, Status};
use crate::base::{Entry, Error, Map, Millis, Tick};
use crate::json::Json;

/// A view that waits for more orders than this looks again only when half have answered.
const MANY_ORDERS: u32 = 32;

/// What a row shows, in a form that is cheap to compare.
#[derive(Clone, PartialEq, Default)]
pub(super) struct Shown {
    pub(super) state: RowState,
    pub(super) stale: bool,
    pub(super) revision: u32,
    /// The sum of the numbers of the writes whose edits apply.
    pub(super) edits: u32,
    pub(super) error: Option<Error>,
}

#[derive(Clone, Default)]
pub(super) struct Row {
    pub(super) entry: Entry,
    pub(super) position: u64,
    pub(super) item: u32,
    /// When the age of its item was checked.
    pub(super) checked_at: Millis,
    pub(super) checked: Tick,
    /// For a read: the item's `revoked_at` when it began.
    pub(super) floor: Tick,
    pub(super) shown: Shown,
    published: bool,
    /// Whether it waits for the disk or the network, and whether for the network.
    busy: [bool; 2],
    /// Set once it has counted as a hit or a miss.
    served: Option<Served>,
}

impl<J: Json> Engine<J> {
    /// Looks at a dirty view again, and gives what has changed.
    pub(super) fn evaluate(&mut self, handle: u32) -> Option<Patch<J>> {
        let mut rows = Vec::new();
        let hits = [self.counts.memory_hits, self.counts.disk_hits];
        loop {
            if std::mem::take(&mut self.views[handle].relist) {
                self.leave_orders(handle);
                let (entries, listing) = self.list_view(handle);
                self.replace_rows(handle, entries, listing);
            }
            let view = &mut self.views[handle];
            if view.touched.is_empty() && !view.relist {
                break;
            }
            let touched = std::mem::take(&mut view.touched);
            rows.reserve(touched.len());
            for index in touched {
                if (index as usize) < self.views[handle].rows.len() {
                    rows.extend(self.assess(handle, index));
                }
            }
        }
        self.note_hits(handle, hits);
        let view = &mut self.views[handle];
        view.is_dirty = false;
        let listing = &view.listing;
        let status = Status {
            listed: listing.complete,
            total: listing.total,
            has_next: listing.has_next,
            stale: listing.stale,
            fetching: listing.fetching || view.busy[1] > 0,
            reading: listing.reading || view.busy[0] > view.busy[1],
            error: listing.error.clone(),
            new_count: listing.new_count,
            wants_more: listing.wants_more,
        };
        if listing.waits == 0 && view.busy[0] == 0 {
            view.check.force = 0;
            self.end_waiters(handle, Tick::MAX);
        } else if let Some(&(_, since)) = view.waiters.first() {
            let mut answered = listing.answered.unwrap_or(Tick::MAX);
            let mut busy = view.rows.iter().rev().filter(|row| row.busy[0]);
            while let Some(row) = busy.next().filter(|_| answered > since) {
                answered = answered.min(self.items[row.item].answered);
            }
            // A refresh that has had its answers forces no row that comes later.
            if answered > since.max(view.check.force) {
                view.check.force = 0;
            }
            self.end_waiters(handle, answered);
        }
        let view = &mut self.views[handle];
        let published = Some((status.clone(), view.rows.len()));
        rows.retain(|row: &RowPatch<J>| (row.index as usize) < view.rows.len());
        let changed = !rows.is_empty() || view.published != published;
        view.published = published;
        changed.then_some(Patch { view: handle, len: view.rows.len() as u32, rows, status })
    }

    fn note_hits(&mut self, handle: u32, before: [f64; 2]) {
        let view = &mut self.views[handle];
        let collection = &mut self.collections[view.collection as usize];
        if let Some(missed) = view.missed.take_if(|_| view.busy[0] == view.busy[1]) {
            collection.cold_pages = if missed > 0 { collection.cold_pages + 1 } else { 0 };
        }
        for (level, count) in [
            (Level::Memory, self.counts.memory_hits - before[0]),
            (Level::Disk, self.counts.disk_hits - before[1]),
        ] {
            if self.listening && count > 0.0 {
                let (collection, count) = (collection.name.clone(), count as u32);
                self.effects.push(Effect::Event(Event::Hit { collection, level, count }));
            }
        }
    }

    /// Takes the rows from `keep` on out of the view.
    pub(super) fn drop_rows(&mut self, handle: u32, keep: usize) -> Vec<Row> {
        let view = &mut self.views[handle];
        let rows = view.rows.split_off(keep);
        for row in &rows {
            view.busy = [0, 1].map(|index| view.busy[index] - u32::from(row.busy[index]));
            if view.kind != Kind::Listing {
                let item = &mut self.items[row.item];
                if let Some(place) = item.watchers.iter().position(|&(view, _)| view == handle) {
                    item.watchers.swap_remove(place);
                }
                self.abandoned |= item.phase == Phase::Fetching;
                if !item.resident.listed || !item.edits.is_empty() {
                    self.memory.review_item(row.item);
                }
            }
        }
        rows
    }

    fn replace_rows(&mut self, handle: u32, entries: Placed, listing: Listing) {
        let view = &mut self.views[handle];
        let same = |(row, (position, entry)): &(&Row, &(u64, Entry))| {
            row.position == *position && row.entry == *entry
        };
        let keep = view.rows.iter().zip(&entries).take_while(same).count();
        let standing = |listing: &Listing| {
            (
                listing.stale,
                listing.revoked,
                listing.deferred,
                listing.error.is_some(),
                listing.waits > 0 && listing.stale,
            )
        };
        let page_came = listing.waits == 0 && std::mem::take(&mut view.awaits_page);
        if page_came || standing(&view.listing) != standing(&listing) || view.listing.oldest != listing.oldest
        {
            view.touched.extend(0..keep as u32);
        }
        view.patience = if listing.waits > MANY_ORDERS { listing.waits / 4 } else { 0 };
        let extent = |listing: &Listing| {
            (listing.complete, listing.total, listing.has_next, listing.new_count, listing.oldest)
        };
        let has_changed =
            keep < entries.len().max(view.rows.len()) || extent(&view.listing) != extent(&listing);
        view.listing = listing;
        let (collection, kind, is_peek) = (view.collection, view.kind, view.is_peek);
        let old = self.drop_rows(handle, keep);
        let places: Map<_, _> = old.iter().map(|row| (&row.entry.id, row)).collect();
        if has_changed {
            self.forget_recent(handle);
        }
        self.views[handle].rows.reserve(entries.len() - keep);
        for (index, (position, entry)) in entries.into_iter().enumerate().skip(keep) {
            let view = &self.views[handle];
            let known = places.get(&entry.id).map(|&row| row.clone());
            let is_new = known.is_none();
            let mut row = known.unwrap_or(Row {
                checked_at: self.now,
                checked: view.wanted_at.max(view.check.tick),
                ..Row::default()
            });
            if kind != Kind::Listing {
                row.item = self.item(collection, &entry.id);
                let item = &mut self.items[row.item];
                item.watchers.push((handle, index as u32));
                if kind != Kind::Ids || entry.numeric {
                    item.numeric.get_or_insert(entry.numeric);
                }
                if is_new {
                    row.floor = item.revoked_at;
                }
            }
            let view = &mut self.views[handle];
            if is_new && kind != Kind::Ids && !is_peek {
                view.missed.get_or_insert(0);
            }
            view.rows.push(Row { entry, position, published: false, busy: [false; 2], ..row });
            view.touched.push(index as u32);
        }
    }

    /// Decides what a row shows, and asks for what it lacks.
    fn assess(&mut self, handle: u32, index: u32) -> Option<RowPatch<J>> {
        let view = &self.views[handle];
        let row = &view.rows[index as usize];
        let mut shown = Shown::default();
        let (mut busy, mut body, mut edits) = ([false; 2], None, Vec::new());
        if view.kind == Kind::Listing || (view.is_read && row.shown.state != RowState::Pending) {
            // The first has no items, and the answer of the second stands.
            if row.published {
                return None;
            }
        } else {
            let item = row.item;
            (shown, busy) = self.demand(handle, index);
            let (item, is_read) = (&self.items[item], self.views[handle].is_read);
            body = item
                .copy
                .as_ref()
                .and_then(|copy| copy.body.as_ref())
                .filter(|_| shown.state == RowState::Ready);
            for edit in item.edits.iter().filter(|_| !is_read) {
                match (&edit.function, &item.base) {
                    (None, _) => shown.state = RowState::Removed,
                    (Some(function), Some(base)) if body.is_some() => {
                        body = Some(base);
                        edits.push(function.clone());
                        shown.edits = shown.edits.wrapping_add(edit.write);
                    }
                    _ => {}
                }
            }
            shown.revision = body.map_or(0, |body| body.revision);
        }
        let handle_of_body = body.map(|body| body.handle.clone());
        self.count_row(handle, index, shown.state, busy[1]);
        let view = &mut self.views[handle];
        let row = &mut view.rows[index as usize];
        view.busy =
            [0, 1].map(|which| view.busy[which] + u32::from(busy[which]) - u32::from(row.busy[which]));
        row.busy = busy;
        if std::mem::replace(&mut row.published, true) && row.shown == shown {
            return None;
        }
        row.shown = shown.clone();
        let (id, position, served) = (row.entry.id.clone(), row.position, row.served.unwrap_or_default());
        Some(RowPatch {
            index,
            position,
            id,
            state: shown.state,
            stale: shown.stale,
            served,
            handle: handle_of_body,
            edits,
            error: shown.error,
        })
    }

    /// Counts a row as a hit or a miss, the first time that this is clear.
    fn count_row(&mut self, handle: u32, index: u32, state: RowState, fetching: bool) {
        let view = &mut self.views[handle];
        let row = &mut view.rows[index as usize];
        if row.served.is_some() || (state == RowState::Pending && !fetching) {
            return;
        }
        let item = &mut self.items[row.item];
        let served = match state {
            RowState::Pending | RowState::Failed => Served::Network,
            _ if item.origin.1 < view.wanted_at => Served::Memory,
            _ => item.origin.0,
        };
        row.served = Some(served);
        if view.is_peek || view.kind == Kind::Warm {
            return;
        }
        *[&mut self.counts.memory_hits, &mut self.counts.disk_hits, &mut self.counts.misses]
            [served as usize] += 1.0;
        if let Some(missed) = &mut view.missed {
            *missed += if served == Served::Network { 1 } else { -1 };
        }
        if served != Served::Network && item.resident.hit() {
            self.disk.note_hit(&crate::store::Keys::item(
                &self.collections[item.collection as usize].prefix,
                &item.id,
            ));
        }
    }
}
