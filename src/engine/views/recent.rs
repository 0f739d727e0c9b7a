//! Keeping the record of recent views, which `js/head-start/` reads on a reload.

use super::{View, Views};
use crate::engine::context::Context;
use crate::engine::handles::ViewId;
use crate::engine::items::Mode;
use crate::engine::options::ViewKind;
use crate::engine::orders::Orders;
use crate::json::Json;
use crate::store::{MAX_RECENT_ROWS, RecentView};

impl<J: Json> View<J> {
    /// Notes that what it shows is not in the record.
    pub(super) fn mark_unrecorded(&mut self, cx: &mut Context<J>) {
        let is_on_screen = self.mode == Mode::Watch && self.kind.is_on_screen();
        self.is_unrecorded |= is_on_screen && cx.storage.expect_recent(&mut cx.io);
    }

    /// Its line for the record, if what it shows is whole and can be shown again.
    fn line(&self, cx: &Context<J>) -> Option<RecentView> {
        let ((list, query), order, entries) = (self.list()?, &self.order, self.placed.entries());
        let (list, collection, is_feed) =
            (&cx.catalog[list], &cx.catalog[self.collection], self.kind == ViewKind::Feed);
        // A feed over other lists starts anew after a reload.
        let starts_anew = is_feed && list.is_composite();
        let most = if starts_anew { self.count as usize } else { MAX_RECENT_ROWS };
        let is_unbroken =
            entries.last().is_none_or(|(position, _)| position + 1 == self.start + entries.len() as u64);
        let is_whole = order.is_complete && !self.must_read_order && is_unbroken;
        // The record has no room for metas, or for a place.
        let has_meta = order.meta.is_some() || entries.iter().any(|(_, entry)| entry.meta.is_some());
        if !is_whole
            || has_meta
            || self.kind == ViewKind::Count
            || self.overlay.is_some()
            || self.goes_back()
            || (!is_feed && entries.len() > most)
            || (starts_anew && order.new_count > 0)
        {
            return None;
        }
        let range = if list.is_composite() { query.range() } else { Default::default() };
        Some(RecentView {
            collection: collection.name.clone(),
            order: [&list.prefix, query.key(), &range.join("/")].concat(),
            kind: match self.kind {
                ViewKind::Feed => "feed",
                ViewKind::Window => "window",
                _ => "page",
            },
            start: self.start,
            count: self.count,
            at: order.oldest?.0,
            total: order.total,
            has_next: order.has_next || entries.len() > most,
            new_count: order.new_count,
            ids: entries.iter().take(most).map(|(_, entry)| entry.id.clone()).collect(),
        })
    }
}

impl<J: Json> Views<J> {
    /// Queues what a view shows for the next commit, if that is new and may be stored.
    pub(super) fn record(&mut self, cx: &mut Context<J>, orders: &Orders<J>, view: ViewId) {
        let view = &mut self.views[view];
        if view.is_unrecorded
            && orders.may_store(cx, &view.watches)
            && let Some(line) = view.line(cx)
        {
            view.is_unrecorded = false;
            cx.storage.add_recent(line);
        }
    }

    pub(crate) fn record_all(&mut self, cx: &mut Context<J>, orders: &Orders<J>) {
        for view in self.views.handles() {
            self.record(cx, orders, view);
        }
    }

    /// Rows may have been taken out of the collection's lists, so its recent views no longer count.
    pub(crate) fn record_anew(&mut self, cx: &mut Context<J>, collection: &str) {
        cx.storage.drop_recent(collection);
        for view in self.views.handles() {
            let view = &mut self.views[view];
            if cx.catalog[view.collection].name == collection {
                view.mark_unrecorded(cx);
            }
        }
    }
}
