//! What rules see of items, and how that changes. Every new copy passes through here, wherever it is from.

use std::rc::Rc;

use super::{Body, ItemCopy, Items, Mode};
use crate::base::{Entry, Id, Map, Stamp};
use crate::engine::context::Context;
use crate::engine::handles::{CollectionId, ItemId};
use crate::json::Json;
use crate::rule::{Facts, Move};

/// A move that the orders have yet to hear of.
pub(crate) struct Moved<J> {
    pub(crate) collection: CollectionId,
    pub(crate) change: Move<J>,
    /// Whether the app or another tab has told of it. Else a reply has only shown it.
    pub(crate) is_announced: bool,
}

/// What has happened to items that lists with a rule have yet to follow.
pub(super) struct News<J> {
    moved: Vec<Moved<J>>,
    /// The items that have got their first copy.
    arrived: Vec<ItemId>,
    /// Whether a record has changed that other items may embed.
    pub(super) of_records: bool,
    /// The items with a new copy of the same JSON, over which other news of their records may lie.
    refetched: Vec<ItemId>,
    /// The items whose optimistic edits apply to something else than they did.
    pub(super) rebased: Vec<ItemId>,
    /// Where optimistic edits have put their items, for as long as they show.
    pub(super) pending: Map<ItemId, Move<J>>,
    /// Whether the copies that come are the results of a write of this tab's.
    is_writing: bool,
}

impl<J> Default for News<J> {
    fn default() -> Self {
        Self {
            moved: Vec::new(),
            arrived: Vec::new(),
            of_records: false,
            refetched: Vec::new(),
            rebased: Vec::new(),
            pending: Map::default(),
            is_writing: false,
        }
    }
}

/// An item as a rule sees it.
pub(crate) struct Seen<J> {
    pub(crate) facts: Rc<Facts<J>>,
    pub(crate) stamp: Stamp,
    pub(crate) is_revoked: bool,
}

/// The facts of a value that is no copy.
pub(super) fn facts_of<J: Json>(item: &J) -> Option<Rc<Facts<J>>> {
    item.encode()?.handle("", false).map(Facts::new)
}

/// Whether a rule may read the records that the collection's items embed.
fn has_rules_over_records<J>(cx: &Context<J>, collection: CollectionId) -> bool {
    cx.catalog[collection].has_rules && !cx.catalog[collection].embeds.is_empty()
}

impl<J: Json> Items<J> {
    /// A rule reads what a view shows, which has the news of the records that the item embeds.
    fn facts_of_body(
        &self,
        cx: &Context<J>,
        collection: CollectionId,
        body: &Body<J>,
        since: Stamp,
    ) -> Rc<Facts<J>> {
        let shown = || {
            let value = (!cx.catalog[collection].embeds.is_empty()).then(|| body.handle.item())??;
            facts_of(&self.overlaid(cx, collection, value, since, Mode::Watch))
        };
        body.facts.get_or_init(|| shown().unwrap_or_else(|| Facts::new(body.handle.clone()))).clone()
    }

    /// The handle of what the item's optimistic edits apply to, as a view shows that, and those edits.
    pub(crate) fn edits(&self, cx: &Context<J>, item: ItemId) -> Option<(J, &[J])> {
        let (item, (base, functions)) = (&self.items[item], self.items[item].edits.with_base()?);
        let since = item.copy.as_ref().map_or_else(Stamp::default, |copy| copy.stamp);
        Some((self.facts_of_body(cx, item.collection, base, since).handle().clone(), functions))
    }

    /// Whether news of its records makes the item show as something else than it came.
    pub(crate) fn is_overlaid(&self, cx: &Context<J>, collection: CollectionId, id: &str) -> bool {
        let item = self.find(collection, id).filter(|_| !cx.catalog[collection].embeds.is_empty());
        let both = item.and_then(|item| self.facts(cx, item).zip(self.items[item].body()));
        both.is_some_and(|(facts, body)| facts.differs_from(&Facts::new(body.handle.clone())))
    }

    /// Whether a write of one of its records is under way, whose optimistic edit shows in the item.
    pub(crate) fn has_edited_record(&self, collection: CollectionId, id: &str) -> bool {
        let records = self.find(collection, id).map_or(&[][..], |item| self.items[item].records());
        records.iter().any(|record| self.items[*record].edits.is_under_way())
    }

    pub(crate) fn take_rebased(&mut self, cx: &Context<J>) -> Vec<(String, String)> {
        let mut rebased = Vec::new();
        for item in std::mem::take(&mut self.news.rebased).iter().filter_map(|item| self.items.get(*item)) {
            rebased.push((cx.catalog[item.collection].name.clone(), String::from(&*item.id)));
        }
        rebased
    }

    fn facts(&self, cx: &Context<J>, item: ItemId) -> Option<Rc<Facts<J>>> {
        let copy = self.items[item].copy.as_ref()?;
        Some(self.facts_of_body(cx, self.items[item].collection, copy.body.as_ref()?, copy.stamp))
    }

    /// The copy that is held, however stale, unless it is past `maxAge`.
    pub(crate) fn seen(&self, cx: &Context<J>, collection: CollectionId, id: &str) -> Option<Seen<J>> {
        let handle = self.find(collection, id)?;
        let (item, max_age) = (&self.items[handle], cx.catalog[collection].policy.max_age);
        let stamp =
            item.copy.as_ref().map(|copy| copy.stamp).filter(|stamp| cx.io.now() - stamp.at <= max_age)?;
        // The edit of a write that has succeeded shows until a new copy is here.
        let edited = self.news.pending.get(&handle).filter(|one| !one.is_own && !item.edits.is_empty());
        let facts = edited.and_then(|one| one.after.clone()).or_else(|| self.facts(cx, handle))?;
        Some(Seen { facts, stamp, is_revoked: item.is_revoked() })
    }

    /// Those of `items`, or of all, that are of the collection and were requested after `stamp`.
    pub(crate) fn newer_than(
        &self,
        collection: CollectionId,
        items: Option<Vec<ItemId>>,
        stamp: Stamp,
    ) -> Vec<Entry> {
        let is_newer = |copy: &ItemCopy<J>| !stamp.is_newer_than(&copy.stamp);
        let is_wanted = |handle: &ItemId| {
            self.items
                .get(*handle)
                .is_some_and(|item| item.collection == collection && item.copy.as_ref().is_some_and(is_newer))
        };
        items
            .unwrap_or_else(|| self.items.handles())
            .into_iter()
            .filter(is_wanted)
            .map(|item| self.entry(item))
            .collect()
    }

    /// The moves of the optimistic edits. They are newer than every order.
    pub(crate) fn pending_moves(&self, collection: CollectionId) -> impl Iterator<Item = &Move<J>> {
        let all = self.news.pending.iter();
        all.filter(move |(item, _)| {
            self.items[**item].collection == collection && !self.items[**item].edits.is_empty()
        })
        .map(|(_, one)| one)
    }

    /// The items that have got their first copy since this was last asked.
    pub(crate) fn take_arrived(&mut self) -> Vec<ItemId> {
        std::mem::take(&mut self.news.arrived)
    }

    /// The moves since this was last asked.
    pub(crate) fn take_moved(&mut self, cx: &mut Context<J>) -> Vec<Moved<J>> {
        self.news.pending.retain(|item, _| !self.items[*item].edits.is_empty());
        let is_read = |collection| has_rules_over_records(cx, collection);
        let mut holders = std::mem::take(&mut self.news.refetched);
        if std::mem::take(&mut self.news.of_records) && cx.catalog.collections().any(is_read) {
            holders = self.items.handles();
        }
        holders.retain(|holder| self.items.get(*holder).is_some_and(|item| is_read(item.collection)));
        for holder in holders {
            self.follow_records(cx, holder);
        }
        std::mem::take(&mut self.news.moved)
    }

    /// Reads an item's facts again, if a rule has read them, since a record in it may have changed.
    fn follow_records(&mut self, cx: &mut Context<J>, handle: ItemId) -> Option<()> {
        if let Some(base) = self.items[handle].edits.forget_facts()
            && self.edits(cx, handle).is_some_and(|(now, _)| base.differs_from(&Facts::new(now)))
        {
            self.news.rebased.push(handle);
        }
        let before = self.items[handle].copy.as_mut()?.body.as_mut()?.facts.take()?;
        let after = self.facts(cx, handle).filter(|after| before.differs_from(after))?;
        let change = Move::new(self.entry(handle), Some(before), Some(after), cx.io.next_tick());
        self.tell_move(self.items[handle].collection, change, false);
        Some(())
    }

    /// Says whether the moves from now on are those of a write of this tab's.
    pub(crate) fn set_writing(&mut self, is_writing: bool) {
        self.news.is_writing = is_writing;
    }

    fn tell_move(&mut self, collection: CollectionId, change: Move<J>, is_announced: bool) {
        self.news.moved.push(Moved { collection, change, is_announced });
        self.have_predictions_changed = true;
    }

    /// The item's copy has taken the place of `old`, perhaps because an invalidation `has_announced` it.
    pub(super) fn note_copy(
        &mut self,
        cx: &Context<J>,
        handle: ItemId,
        old: Option<&ItemCopy<J>>,
        has_announced: bool,
    ) {
        let (item, is_own) = (&self.items[handle], self.news.is_writing);
        let revision = |body: &Body<J>| body.revision;
        let has_changed = old.and_then(|old| old.body.as_ref()).map(revision) != item.body().map(revision);
        if has_rules_over_records(cx, item.collection) && (!has_changed || !item.edits.is_empty()) {
            self.news.refetched.push(handle);
        }
        // An order that was fetched during a write may have missed it, whatever copy was read meanwhile.
        let pending = self.news.pending.get(&handle).filter(|_| is_own || !item.edits.is_under_way());
        if !cx.catalog[item.collection].has_rules || !(has_changed || pending.is_some()) {
            return;
        }
        let before =
            old.and_then(|old| Some(self.facts_of_body(cx, item.collection, old.body.as_ref()?, old.stamp)));
        if before.is_none() && !has_announced && !is_own {
            self.have_predictions_changed = true;
            return self.news.arrived.push(handle);
        }
        let lease = item.copy.as_ref().map_or(0, |copy| copy.stamp.lease);
        let at = if has_announced || is_own { item.revoked_at } else { lease };
        let before =
            pending.filter(|_| !has_changed || !is_own).map_or(before, |pending| pending.before.clone());
        let expected = pending.filter(|_| is_own).and_then(|pending| pending.after.clone());
        let is_new = before.is_none()
            && is_own
            && self.news.moved.iter().any(|own| own.change.is_new && own.change.entry.id == item.id);
        let change = Move {
            expected,
            is_new,
            is_own,
            ..Move::new(self.entry(handle), before, self.facts(cx, handle), at)
        };
        self.tell_move(item.collection, change, has_announced || is_own);
    }

    /// Whether a change of the item would go unseen, since nothing is going to read it again.
    pub(crate) fn is_out_of_sight(&self, collection: CollectionId, id: &str) -> bool {
        self.find(collection, id).is_none_or(|item| {
            !self.is_watched(item) && self.items[item].is_revoked() || self.items[item].copy.is_none()
        })
    }

    /// A write has made this item, which is like `item`.
    pub(crate) fn note_insert(&mut self, cx: &Context<J>, collection: CollectionId, entry: &Entry, item: &J) {
        if cx.catalog[collection].has_rules {
            let made = Move::new(
                Entry::new(&entry.id, entry.numeric),
                None,
                facts_of(item),
                cx.freshness.last_notice(),
            );
            self.tell_move(collection, Move { is_new: true, is_own: true, ..made }, true);
        }
    }

    /// Takes what the item's optimistic edits make of it, now that one has begun or ended.
    pub(crate) fn predict(
        &mut self,
        cx: &mut Context<J>,
        collection: CollectionId,
        id: &Id,
        edited: Option<&J>,
    ) {
        let Some(handle) = self.find(collection, id) else { return };
        self.items[handle].edits.result = edited.cloned();
        self.news.of_records |= cx.catalog.is_embedded(collection);

        self.touch(cx, handle);
        if !cx.catalog[collection].has_rules {
            return;
        }
        let was = self.news.pending.remove(&handle);
        self.have_predictions_changed |= was.is_some();
        let item = &self.items[handle];
        let after = edited.and_then(facts_of).filter(|_| !item.edits.removes());
        if item.edits.is_empty() || (after.is_none() && !item.edits.removes()) {
            return;
        }
        let one = Move {
            is_own: true,
            ..Move::new(self.entry(handle), self.facts(cx, handle), after, item.revoked_at)
        };
        if item.edits.is_under_way() {
            self.news.pending.insert(handle, one);
            self.have_predictions_changed = true;
        } else {
            self.news
                .pending
                .insert(handle, Move::new(one.entry.clone(), one.after.clone(), one.after.clone(), 0));
            self.tell_move(collection, one, true);
        }
    }
}
