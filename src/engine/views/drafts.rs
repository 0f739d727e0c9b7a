//! The drafts of optimistic inserts, among the rows of a view.

use std::collections::VecDeque;

use super::{Below, View, Views};
use crate::base::{Entry, Tick, ids};
use crate::engine::items::{Destination, Draft, Items, Mode, Stage};
use crate::json::Json;
use crate::list::Push;

/// The index among `entries` at which a draft goes, if that is in the view.
fn index_of(push: &Push, entries: &VecDeque<(u64, Entry)>, [is_first, is_last]: [bool; 2]) -> Option<usize> {
    let index = entries.iter().position(|(_, other)| push.precedes(other)).unwrap_or(entries.len());
    ((index > 0 || is_first) && (index < entries.len() || is_last)).then_some(index)
}

impl<J: Json> View<J> {
    fn destination<'a>(&self, draft: &'a Draft<J>) -> Option<&'a Destination<J>> {
        let (list, query) = self
            .list()
            .filter(|_| matches!(self.mode, Mode::Watch | Mode::Peek) && self.kind.is_on_screen())?;
        draft.into.iter().find(|into| into.list == list && into.params == query.key())
    }

    /// Whether it is for the view's rule to say if the draft shows, and where.
    pub(super) fn places_by_rule(&self, draft: &Draft<J>) -> bool {
        (self.has_rule || self.keeper.is_some())
            && draft.collection == self.collection
            && draft.into.is_empty()
    }

    fn may_show(&self, draft: &Draft<J>) -> bool {
        self.places_by_rule(draft) || self.destination(draft).is_some()
    }

    pub(super) fn drafts<'a>(&self, items: &'a Items<J>) -> impl Iterator<Item = &'a Draft<J>> {
        items.drafts().iter().filter(|draft| self.may_show(draft))
    }

    /// A feed must not hold back a row that is, or may be, the real item of a draft.
    pub(super) fn live_from(&self, items: &Items<J>) -> Tick {
        let since = |draft: &Draft<J>| match draft.stage {
            _ if draft.real.is_some() => 0,
            _ if draft.mark.is_some() => draft.began,
            Stage::Saved(tick) => tick,
            _ => Tick::MAX,
        };
        if self.is_live || self.shows_own_move {
            0
        } else {
            self.drafts(items).map(since).min().unwrap_or(Tick::MAX)
        }
    }

    /// Whether a row that is new since `tick`, and still pending, may turn out to be a draft's real item.
    pub(super) fn may_double_a_draft(&self, items: &Items<J>, tick: Tick) -> bool {
        let is_open = |draft: &Draft<J>| draft.mark.is_some() || matches!(draft.stage, Stage::Saved(_));
        self.drafts(items).any(|draft| {
            draft.real.is_none() && is_open(draft) && draft.began < tick && draft.began > self.wanted_at
        })
    }

    /// Its entries, or those that are `predicted`, with the drafts that name its list.
    pub(super) fn with_drafts(
        &mut self,
        Below { items, orders, .. }: &Below<J>,
        predicted: Option<Vec<(u64, Entry)>>,
    ) -> Option<Vec<(u64, Entry)>> {
        if items.drafts().iter().all(|draft| self.destination(draft).is_none()) {
            return predicted;
        }
        let mut entries = VecDeque::from(predicted.unwrap_or_else(|| self.placed.entries().to_vec()));
        let (order, end, mut added) = (&self.order, self.start + entries.len() as u64, 0);
        let shown = ids(entries.iter().map(|(_, entry)| entry));
        let edges = [self.start == 0 && !order.has_previous, !order.has_next];
        for (draft, into) in items.drafts().iter().filter_map(|draft| Some((draft, self.destination(draft)?)))
        {
            if shown.contains(draft.id()) {
                continue;
            }
            // The backend's total has it if another page does, or if that is from after it was saved.
            let is_counted = (draft.real.is_some() && orders.has(&self.watches, draft.id()))
                || matches!(draft.stage, Stage::Saved(tick) if self.has_order_from(tick));
            added += u64::from(!is_counted);
            if let Some(index) = index_of(&into.push, &entries, edges) {
                let position = entries.get(index).map_or(end, |(position, _)| *position);
                let entry = draft.real.clone().unwrap_or_else(|| Entry::new(&draft.key, false));
                entries.insert(index, (position, Entry { score: into.push.entry.score, ..entry }));
            }
        }
        let mut drafts_above = 0;
        for (position, entry) in &mut entries {
            *position += drafts_above;
            drafts_above += u64::from(!shown.contains(&entry.id));
        }
        self.order.total = self.order.total.map(|total| total + added);
        Some(entries.into())
    }

    fn has_order_from(&self, tick: Tick) -> bool {
        self.order.oldest.is_some_and(|(_, lease)| lease > tick)
    }
}

impl<J: Json> Views<J> {
    /// Whether some view that shows the draft still lacks the rows of an order from after `tick`.
    pub(crate) fn awaits(&self, draft: &Draft<J>, tick: Tick) -> bool {
        self.views
            .handles()
            .into_iter()
            .map(|view| &self.views[view])
            .any(|view| view.may_show(draft) && (!view.has_order_from(tick) || view.has_waiting_rows()))
    }
}
