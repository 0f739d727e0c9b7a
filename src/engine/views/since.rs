//! Refreshing a whole base by its `since` source: a hidden view reads what has changed, and then another
//! reads the total. If the two add up, the base is as good as read again.

use super::{Below, Subject, View, Views};
use crate::base::{Entry, Id, Millis, Stamp, Version, places};
use crate::engine::handles::ViewId;
use crate::engine::items::Mode;
use crate::engine::options::ViewKind;
use crate::json::Json;

/// How late a change may commit, where the collection has no `replicaLag`.
const DEFAULT_OVERLAP: Millis = 60_000.0;

/// A keeper's hidden views, and when the first began.
#[derive(Default)]
pub(super) struct Renewal {
    views: Vec<ViewId>,
    began: Stamp,
}

impl<J: Json> View<J> {
    /// The item whose version is the latest after which no change can be lacking.
    ///
    /// The base has every change from before it was last read. A version that was seen before then is
    /// thus safe, but for a slow transaction, which commits with an earlier one. So it must also have
    /// been seen a while before. A time also tells what the backend's clock said at least, when that read
    /// began, and any time is safe that lies a while before that.
    fn mark(&self, below: &Below<J>) -> Option<Id> {
        let (read_at, lag) = (self.order.oldest?.0, below.cx.catalog[self.collection].replica_lag);
        let overlap = if lag > 0.0 { lag } else { DEFAULT_OVERLAP };
        let held = || {
            self.placed
                .entries()
                .iter()
                .filter_map(|(_, entry)| Some((below.items.version(self.collection, &entry.id)?, &entry.id)))
        };
        let clocks = held().filter_map(|((version, at), _)| Some(version.time()? - (at - read_at).max(0.0)));
        let latest = clocks.reduce(Millis::max);
        let is_safe = |(version, at): &(&Version, Millis)| {
            *at <= read_at - overlap
                || version.time().zip(latest).is_some_and(|(own, latest)| own <= latest - overlap)
        };
        held()
            .filter(|(own, _)| is_safe(own))
            .reduce(|a, b| if b.0.0 > a.0.0 { b } else { a })
            .map(|(_, id)| id.clone())
    }

    /// Its order with the rows that have `changed`, unless its rule cannot place one.
    fn with_changes(&self, below: &Below<J>, changed: &[(u64, Entry)]) -> Option<Vec<Entry>> {
        let rule = self.rule_of_order(below).filter(|rule| rule.has_keys());
        let facts =
            |entry: &Entry| below.items.seen(below.cx, self.collection, &entry.id).map(|seen| seen.facts);
        let (mut left, mut entries) = (places(changed.iter().map(|(_, entry)| entry)), Vec::new());
        for (_, entry) in self.placed.entries() {
            if rule.is_none() {
                entries.push(left.remove(&entry.id).map_or(entry, |index| &changed[index].1).clone());
            } else if !left.contains_key(&entry.id) {
                entries.push(entry.clone());
            }
        }
        // What the user has deleted is known to be gone.
        entries.retain(|entry| !below.items.is_absent(self.collection, &entry.id));
        for (_, entry) in changed.iter().filter(|(_, entry)| left.contains_key(&entry.id)) {
            let (rule, own) = (rule.as_ref()?, facts(entry)?);
            let follows = |other: &Entry| rule.precedes(&*facts(other)?, &own, false);
            let index = entries.partition_point(|other| follows(other) == Some(true));
            entries.get(index).map_or(Some(false), follows)?;
            entries.insert(index, entry.clone());
        }
        Some(entries)
    }
}

impl<J: Json> Views<J> {
    /// Moves a keeper's refresh by `since` on. Where that cannot be done, it has all read again.
    pub(super) fn advance_renewal(&mut self, below: &mut Below<J>, handle: ViewId) {
        if !self.views[handle].order.wants_renewal {
            self.end_renewal(below, handle);
        } else if self.renew(below, handle).is_none() {
            self.end_renewal(below, handle);
            let view = &mut self.views[handle];
            (view.refetch_before, view.must_read_order) = (below.cx.io.next_tick(), true);
            self.mark_dirty(handle);
        }
    }

    fn renew(&mut self, below: &mut Below<J>, handle: ViewId) -> Option<()> {
        let view = &self.views[handle];
        let (renewal, (list, query)) = (&view.keeper.as_ref()?.renewal, view.list()?);
        let last = renewal.views.last().map(|last| &self.views[*last]);
        if view.is_reading_items() || last.is_some_and(|last| last.is_dirty || last.order.waits > 0) {
            return Some(());
        } else if let Some(error) =
            last.and_then(|last| last.order.error.clone()).filter(|error| error.is_transient())
        {
            let stamp = Stamp { arrived: below.cx.io.next_tick(), ..renewal.began };
            below.orders.fail_view(below.cx, &view.watches, &error, stamp);
            self.end_renewal(below, handle);
            return Some(());
        }
        let (kind, subject) = match renewal.views[..] {
            [] => {
                let mark = below.items.spelt_version(below.cx, view.collection, &view.mark(below)?)?;
                let (name, query) = query.since(&mark, below.cx.io.next_serial())?;
                (
                    ViewKind::AllIds,
                    Subject::List(
                        below.cx.catalog.list_named(&below.cx.catalog[view.collection].name, &name)?,
                        query,
                    ),
                )
            }
            [_] => (ViewKind::Count, Subject::List(list, query.apart(below.cx.io.next_serial()))),
            [changes, count, ..] => {
                let changes = Some(&self.views[changes])
                    .filter(|changes| changes.order.is_complete && changes.order.error.is_none())?;
                let entries = view.with_changes(below, changes.placed.entries())?;
                (self.views[count].order.total? == entries.len() as u64).then_some(())?;
                let stamp = Stamp { arrived: below.cx.io.next_tick(), ..renewal.began };
                if let Some(order) = below.orders.of_mut(&view.watches) {
                    order.renew(below.cx, &entries, stamp);
                }
                self.end_renewal(below, handle);
                return Some(());
            }
        };
        let hidden = View::new(below.cx, kind, Mode::Read, view.collection, subject);
        let hidden = self.add_hidden(handle, hidden);
        self.views[hidden].count = u32::from(kind == ViewKind::Count);
        let renewal = &mut self.views[handle].keeper.as_mut()?.renewal;
        if renewal.views.is_empty() {
            renewal.began = below.cx.io.fresh_stamp();
        }
        renewal.views.push(hidden);
        self.mark_dirty(hidden);
        Some(())
    }

    pub(super) fn end_renewal(&mut self, below: &mut Below<J>, handle: ViewId) {
        for hidden in self.views[handle]
            .keeper
            .as_mut()
            .map_or_else(Vec::new, |keeper| std::mem::take(&mut keeper.renewal.views))
        {
            self.unwatch(below, hidden);
        }
    }
}
