//! The engine's side of `js/head-start/`: taking over the requests that it has sent, and keeping
//! the record of recent views that it reads.

use super::flights::Purpose;
use super::item::Phase;
use super::order::{Load, Part, Pending, Query};
use super::view::{Kind, read_ids};
use super::{Engine, Timer};
use crate::base::{Ask, Error, Millis};
use crate::json::Json;
use crate::store::{Keys, MAX_RECENT, MAX_RECENT_ROWS, RecentView};

/// How long the record of recent views waits for a commit that happens anyway.
const RECENT_DELAY: Millis = 1000.0;

impl<J: Json> Engine<J> {
    /// Takes over a request for the views of `specs`, as if it had just sent it: for the first
    /// `limit` rows of their list or, with no list, for their IDs. Gives the request's number.
    pub fn take_over(&mut self, specs: &[J], limit: u32, whole: bool) -> Result<u32, Error> {
        let spec = &specs[0];
        let name = spec.text_at("collection").unwrap_or_default();
        let list = spec.text_at("list").and_then(|list| self.list_named(&name, &list));
        let (purpose, request) = if let Some((list, query)) = list.zip(spec.member("query")) {
            let order = self.order(list, &Query::new(query), None);
            let (ask, mut parts) = (Ask { limit, ..Ask::default() }, [false; 4]);
            let by_position = self.shape(order, whole)?.paging.has_positions();
            for spec in specs {
                let is_feed = spec.text_at("kind").as_deref() == Some("feed");
                let part = if is_feed {
                    Part::Feed
                } else if by_position {
                    Part::Grid
                } else {
                    Part::Chain
                };
                parts[part as usize] = true;
            }
            let (source, request) = self.list_request(order, &ask, whole)?;
            let state = &mut self.orders[order];
            // The head start sends nothing for a list that may be stored.
            state.stored.iter_mut().for_each(|stored| stored.load = Load::All);
            state.pending.push(Pending {
                ask: ask.clone(),
                whole,
                parts,
                size: limit,
                started: true,
                echo: None,
            });
            (Purpose::Order { order, source, ask }, request)
        } else {
            let (collection, asked) = (self.collection_named(&name), read_ids(spec)?);
            let source = self.collections[collection as usize].source.clone();
            let source = source.ok_or_else(|| Error::config(&["there is no source of items"]))?;
            let (request, _) = source.request_items(&asked)?;
            let items: Vec<u32> = asked.iter().map(|entry| self.item(collection, &entry.id)).collect();
            items.iter().for_each(|&item| self.items[item].phase = Phase::Fetching);
            (Purpose::Items { collection, source, items, asked }, request)
        };
        self.abandoned = true;
        Ok(self.launch_sent(purpose, request))
    }

    /// Notes that what a view shows is not in the record of recent views.
    pub(super) fn forget_recent(&mut self, view: u32) {
        let view = &mut self.views[view];
        if self.disk.is_working()
            && !view.is_peek
            && matches!(view.kind, Kind::Page | Kind::Window | Kind::Feed)
        {
            view.is_unrecorded = true;
            if !std::mem::replace(&mut self.disk.recent_scheduled, true) {
                self.arm(Timer::Recent, RECENT_DELAY);
            }
        }
    }

    /// Rows may have been taken out of the collection's lists, so its recent views no longer count.
    pub(super) fn drop_recent(&mut self, collection: &str) {
        self.disk.recent.retain(|view| view.collection != collection);
        for view in self.views.handles() {
            if self.collections[self.views[view].collection as usize].name == collection {
                self.forget_recent(view);
            }
        }
    }

    /// Queues what a view shows for the next commit, if that is new and may be stored.
    pub(super) fn record_recent(&mut self, handle: u32) {
        let view = &self.views[handle];
        let (listing, Some((list, query))) = (&view.listing, &view.list) else { return };
        let is_stored = |&order: &u32| {
            !self.orders[order].is_blind && self.lists[self.orders[order].list as usize].policy.persist
        };
        let is_unbroken =
            view.rows.last().is_none_or(|last| last.position + 1 == view.start + view.rows.len() as u64);
        let (Some((at, _)), true) = (listing.oldest, view.is_unrecorded && listing.complete && !view.relist)
        else {
            return;
        };
        let (list, collection) = (&self.lists[*list as usize], &self.collections[view.collection as usize]);
        // A feed over other lists starts anew after a reload.
        let starts_anew = view.kind == Kind::Feed && (list.merge.is_some() || list.bucket.is_some());
        let most = if starts_anew { view.count as usize } else { MAX_RECENT_ROWS };
        let fits = view.kind == Kind::Feed || view.rows.len() <= most;
        if !fits
            || !is_unbroken
            || !view.orders.iter().all(is_stored)
            || (starts_anew && listing.new_count > 0)
        {
            return;
        }
        let [from, to] =
            ["from", "to"].map(|edge| query.value.get(edge).map_or_else(String::new, |edge| edge.json()));
        let recent = RecentView {
            collection: collection.name.clone(),
            order: format!("{}{from}/{to}", Keys::order::<J>(&collection.prefix, &list.name, &query.key)),
            kind: match view.kind {
                Kind::Feed => "feed",
                Kind::Window => "window",
                _ => "page",
            },
            start: view.start,
            count: view.count,
            at,
            total: listing.total,
            has_next: listing.has_next || view.rows.len() > most,
            new_count: listing.new_count,
            ids: view.rows.iter().take(most).map(|row| row.entry.id.clone()).collect(),
        };
        self.views[handle].is_unrecorded = false;
        if self.disk.recent.len() == MAX_RECENT {
            self.disk.recent.remove(0);
        }
        self.disk.recent.push(recent);
    }
}
