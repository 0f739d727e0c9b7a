//! Where a view's rows are not just its order's: with the drafts of optimistic inserts among them,
//! or, in a sweep, without those that it has given already.

use super::{Below, View, Views};
use crate::base::{Entry, Id, Set, Tick};
use crate::engine::items::{Destination, Draft, Items, Mode, Stage};
use crate::engine::options::ViewKind;
use crate::engine::orders::Placed;
use crate::json::Json;
use crate::list::Push;

/// How far `list.iterate` has got.
#[derive(Default)]
pub(super) struct Sweep {
    yielded: Set<Id>,
    /// How many of the order's first entries are all among those.
    passed: usize,
}

/// The index among `entries` at which a draft goes, if that is in the view.
fn index_of(push: &Push, entries: &[(u64, Entry)], [is_first, is_last]: [bool; 2]) -> Option<usize> {
    let index = entries.iter().position(|(_, other)| push.precedes(other)).unwrap_or(entries.len());
    ((index > 0 || is_first) && (index < entries.len() || is_last)).then_some(index)
}

impl<J: Json> View<J> {
    /// What it shows.
    pub(super) fn shown(&self) -> &Placed {
        self.overlay.as_ref().unwrap_or(&self.placed)
    }

    fn destination<'a>(&self, draft: &'a Draft<J>) -> Option<&'a Destination<J>> {
        let (list, query) = self
            .list()
            .filter(|_| matches!(self.mode, Mode::Watch | Mode::Peek) && self.kind.is_on_screen())?;
        draft.into.iter().find(|into| into.list == list && into.params == query.key())
    }

    pub(super) fn drafts<'a>(&self, items: &'a Items<J>) -> impl Iterator<Item = &'a Draft<J>> {
        items.drafts().iter().filter(|draft| self.destination(draft).is_some())
    }

    /// A feed must not hold back a row that is, or may be, the real item of a draft.
    pub(super) fn live_from(&self, items: &Items<J>) -> Tick {
        let since = |draft: &Draft<J>| match draft.stage {
            _ if draft.real.is_some() => 0,
            _ if draft.mark.is_some() => draft.began,
            Stage::Saved(tick) => tick,
            _ => Tick::MAX,
        };
        if self.is_live { 0 } else { self.drafts(items).map(since).min().unwrap_or(Tick::MAX) }
    }

    /// Whether a row that is new since `tick`, and still pending, may turn out to be a draft's real item.
    pub(super) fn may_double_a_draft(&self, items: &Items<J>, tick: Tick) -> bool {
        let is_open = |draft: &Draft<J>| draft.mark.is_some() || matches!(draft.stage, Stage::Saved(_));
        self.drafts(items).any(|draft| {
            draft.real.is_none() && is_open(draft) && draft.began < tick && draft.began > self.wanted_at
        })
    }

    /// Works out the overlay, now that the order has been read.
    pub(super) fn lay_over(&mut self, below: &Below<J>) {
        let entries = match self.kind {
            ViewKind::Sweep => Some(self.next_of_sweep()),
            _ => self.with_drafts(below),
        };
        match (entries, self.overlay.take()) {
            (Some(entries), old) => self.overlay.insert(old.unwrap_or_default()).set(entries),
            (None, Some(_)) => self.placed.forget_kept(),
            (None, None) => {}
        }
    }

    fn with_drafts(&mut self, Below { items, orders, .. }: &Below<J>) -> Option<Vec<(u64, Entry)>> {
        self.drafts(items).next()?;
        let (mut entries, listing, mut added) = (self.placed.entries().to_vec(), &self.listing, 0);
        let edges = [self.start == 0 && !listing.has_previous, !listing.has_next];
        for (draft, into) in items.drafts().iter().filter_map(|draft| Some((draft, self.destination(draft)?)))
        {
            if entries.iter().any(|(_, entry)| entry.id == *draft.id()) {
                continue;
            }
            // The backend's total has it if another page does, or if that is from after it was saved.
            let is_counted = orders.has(&self.watches, draft.id())
                || matches!(draft.stage, Stage::Saved(tick) if self.has_order_from(tick));
            added += u64::from(!is_counted);
            if let Some(index) = index_of(&into.push, &entries, edges) {
                let position =
                    entries.get(index).map_or(self.start + entries.len() as u64, |(position, _)| *position);
                entries[index..].iter_mut().for_each(|(position, _)| *position += 1);
                let entry = draft.real.clone().unwrap_or_else(|| Entry::new(&draft.key, false));
                entries.insert(index, (position, Entry { score: into.push.entry.score, ..entry }));
            }
        }
        self.listing.total = self.listing.total.map(|total| total + added);
        Some(entries)
    }

    fn has_order_from(&self, tick: Tick) -> bool {
        self.listing.oldest.is_some_and(|(_, lease)| lease > tick)
    }

    /// The first entries that a sweep has not given. It reads further if those are too few.
    fn next_of_sweep(&mut self) -> Vec<(u64, Entry)> {
        let (entries, sweep) = (self.placed.entries(), &mut self.sweep);
        sweep.passed = sweep.passed.min(self.placed.kept());
        sweep.passed +=
            entries[sweep.passed..].iter().take_while(|(_, entry)| sweep.yielded.contains(&entry.id)).count();
        let mut rest = entries[sweep.passed..].iter().filter(|(_, entry)| !sweep.yielded.contains(&entry.id));
        let next: Vec<_> = rest.by_ref().take(self.count as usize).cloned().collect();
        let lacking = u64::from(self.count) - next.len() as u64;
        if lacking > 0 && self.listing.is_complete && self.listing.has_next {
            (self.start, self.must_read_order) = (self.start + lacking, true);
        }
        self.listing.has_next |= rest.next().is_some();
        next
    }

    /// A sweep has given its rows, and goes on.
    pub(super) fn sweep_on(&mut self) {
        let yielded =
            self.overlay.iter().flat_map(|overlay| overlay.entries()).map(|(_, entry)| entry.id.clone());
        self.sweep.yielded.extend(yielded);
    }
}

impl<J: Json> Views<J> {
    /// Whether some view that shows the draft still lacks the rows of an order from after `tick`.
    pub(crate) fn awaits(&self, draft: &Draft<J>, tick: Tick) -> bool {
        self.views.handles().into_iter().map(|view| &self.views[view]).any(|view| {
            view.destination(draft).is_some() && (!view.has_order_from(tick) || view.has_waiting_rows())
        })
    }
}
