//! Taking in a view's `initialData`.

use super::Engine;
use super::order::{Load, Part};
use super::view::Kind;
use crate::base::{Ask, Error, Page, Paging, Stamp};
use crate::json::Json;
use crate::list::Stretch;

impl<J: Json> Engine<J> {
    /// Takes a view's `initialData`, where nothing newer is held. It has its `start` and `count`.
    pub(super) fn seed(&mut self, view: u32, data: &J) -> Result<(), Error> {
        let state = &self.views[view];
        let (collection, kind, list) = (state.collection, state.kind, state.list.clone());
        let [start, size] = ["start", "count"].map(|key| data.number_at(key).unwrap_or(0.0));
        let (start, size, updated_at) = (start as u64, size as u32, data.number_at("updatedAt"));
        let fields = list.as_ref().map_or_else(
            || self.collections[collection as usize].fields.clone(),
            |(list, _)| self.list_fields(*list),
        );
        let at = updated_at.unwrap_or(self.now);
        let mut page = Page { total: data.number_at("total").map(|total| total as u64), ..Page::default() };
        for item in data.values_at("items") {
            let found = fields.item(&item)?;
            page.entries.push(found.entry.clone());
            let item = self.item(collection, &found.entry.id);
            if self.items[item].copy.as_ref().is_none_or(|held| {
                if held.version.is_some() {
                    held.version < found.entry.version
                } else {
                    Some(held.stamp.at) < updated_at
                }
            }) {
                self.set_item(item, found, at);
            }
        }
        let Some((list, query)) = list.filter(|(list, _)| {
            self.lists[*list as usize].bucket.is_none() && self.lists[*list as usize].merge.is_none()
        }) else {
            return Ok(());
        };
        let order = self.order(list, &query, None);
        let (paging, lease) = (self.shape(order, false)?.paging, self.next_tick());
        let is_doubted = self.disk.ledger.mentions::<J>(self.order_owner(order));
        let state = &mut self.orders[order];
        let stamp = Stamp {
            at,
            lease: if is_doubted || state.revoked_at > crate::base::stamp::FIRST_TICK { 0 } else { lease },
            arrived: 0,
        };
        let (len, next) = (page.entries.len() as u64, data.get("next"));
        let ended = match (&next, page.total) {
            (Some(next), _) => next.kind() == crate::json::Kind::Null,
            (None, Some(total)) => start + len >= total,
            (None, None) => len < size.into(),
        };
        let stretch = Stretch {
            offset: start,
            span: len,
            ended,
            unbounded: false,
            entries: page.entries,
            holes: Vec::new(),
            total: page.total,
            token: None,
        };
        let part = if kind == Kind::Feed { Part::Feed } else { Part::Chain };
        if kind != Kind::Feed && paging.has_positions() {
            if state.grid.get(start).is_none() {
                self.put_in_grid(order, stretch, size, stamp);
            }
        } else if start == 0
            && state.chain(part).run.is_none()
            && state.stored[part as usize].load == Load::Nothing
        {
            let token = crate::source::Source::<J>::first_token(next.as_ref(), stretch.entries.last());
            // Without a way to go on, it is shown only until the first page has come.
            let can_go_on = ended || paging.has_positions() || (paging == Paging::Token && next.is_some());
            let chain = state.chain_mut(part);
            chain.grow(
                Paging::Token,
                &Ask::default(),
                &Stretch { token: Some(token), ..stretch },
                Stamp { lease: if can_go_on { stamp.lease } else { 0 }, ..stamp },
                &[],
            )?;
            chain.settle();
            state.stored[part as usize].load = Load::All;
            if kind == Kind::Feed {
                state.feed.depth = len as usize;
            }
        }
        Ok(())
    }
}
