//! This tab's writes. Each invalidates durably, lets the app write, and then invalidates again.

use super::context::Context;
use super::effect::Timer;
use super::freshness::INTENT_LIFE;
use super::handles::{CollectionId, ItemId, Job};
use super::items::Items;
use super::storage::OnFailure;
use crate::base::{Error, Id, Map, Set, Tick, Version};
use crate::json::{Json, Kind};
use crate::source::{Found, read_ids};
use crate::store::{Intent, Notice, Reach, Target};

/// A write of more items than this is taken for a write of its whole collection.
const MAX_NAMED_ITEMS: usize = 1000;

/// A write under way, or one that waits out `replicaLag`.
struct Write {
    number: Job,
    /// Its name among the writes of all tabs.
    name: u64,
    collection: CollectionId,
    ids: Vec<Id>,
    /// The lists that it may change.
    lists: Vec<Target>,
    removes: bool,
    began: Tick,
    /// Whether the scope has been cleared since.
    is_cleared: bool,
}

impl Write {
    fn target<J: Json>(&self, cx: &Context<J>, reach: Reach, id: &str, version: &Option<Version>) -> Target {
        Target::new(reach, &cx.catalog[self.collection].name, id, Version::stored(version))
    }

    /// All that it may change.
    fn targets<J: Json>(&self, cx: &Context<J>) -> Vec<Target> {
        let mut targets = self.lists.clone();
        if self.ids.len() > MAX_NAMED_ITEMS {
            targets.push(self.target(cx, Reach::Items, "", &None));
        } else {
            targets.extend(self.ids.iter().map(|id| self.target(cx, Reach::Item, id, &None)));
        }
        targets
    }

    fn items<J: Json>(&self, cx: &mut Context<J>, items: &mut Items<J>) -> Vec<ItemId> {
        self.ids.iter().map(|id| items.find_or_add(cx, self.collection, id)).collect()
    }

    /// The items in what the write returned.
    fn read_result<J: Json>(
        &self,
        cx: &mut Context<J>,
        result: Option<J>,
        use_result: bool,
    ) -> Vec<Found<J>> {
        let Some(result) = result.filter(|_| !self.is_cleared && !self.removes) else { return Vec::new() };
        let (written, mut found): (Set<&Id>, _) = (self.ids.iter().collect(), Vec::new());
        for value in if result.kind() == Kind::Array { result.values() } else { vec![result] } {
            match cx.catalog[self.collection].fields.item(&value) {
                // Without `useResult`, it may be anything. Where it is the item, its version helps.
                Ok(item) if use_result || self.ids.is_empty() || written.contains(&item.entry.id) => {
                    found.push(item)
                }
                Err(error) if use_result => cx.io.report(error),
                _ => {}
            }
        }
        found
    }
}

/// A write that has ended, but whose notices have yet to be announced.
pub(crate) struct Ending<J> {
    write: Write,
    succeeded: bool,
    use_result: bool,
    /// The items that it returned, each with whether it may have crossed another change.
    results: Vec<(ItemId, Found<J>, bool)>,
}

#[derive(Default)]
pub(crate) struct Writes {
    writes: Map<Job, Write>,
}

impl Writes {
    /// Whether the write with this name is this tab's.
    pub(crate) fn has(&self, name: u64) -> bool {
        self.writes.values().any(|write| write.name == name)
    }

    /// The scope has been cleared, so their results must not be stored.
    pub(crate) fn clear(&mut self) {
        self.writes.values_mut().for_each(|write| write.is_cleared = true);
    }

    /// Begins a write, and gives its number and the notices to announce next.
    pub(crate) fn begin<J: Json>(
        &mut self,
        cx: &mut Context<J>,
        items: &mut Items<J>,
        spec: &J,
    ) -> Result<(Job, Vec<Notice>), Error> {
        let text = |value: &J, key| value.text_at(key).unwrap_or_default();
        let list = |list: J| Target::new(Reach::Lists, &text(&list, "collection"), &text(&list, "name"), "");
        let collection = cx.catalog.collection_named(&text(spec, "collection"));
        let write = Write {
            ids: read_ids(spec)?.into_iter().map(|entry| entry.id).collect(),
            number: cx.storage.when_durable(&mut cx.io, OnFailure::GoOn),
            name: cx.io.next_random(),
            collection,
            lists: match spec.member("lists") {
                Some(lists) => lists.values().into_iter().map(list).collect(),
                None => cx
                    .catalog
                    .partners(collection)
                    .into_iter()
                    .chain([collection])
                    .map(|its| Target::new(Reach::Lists, &cx.catalog[its].name, "", ""))
                    .collect(),
            },
            removes: spec.flag_at("remove") == Some(true),
            began: 0,
            is_cleared: false,
        };
        if let Some(optimistic) =
            spec.member("optimistic").filter(|optimistic| optimistic.kind() != Kind::Bool(false))
        {
            for item in write.items(cx, items) {
                items.begin_edit(cx, item, write.number, (!write.removes).then(|| optimistic.clone()));
            }
        }
        let (mut notices, expires) = (Vec::new(), cx.io.now() + INTENT_LIFE);
        for target in write.targets(cx) {
            notices.push(Notice::Hold(Intent { write: write.name, expires, target: target.clone() }));
            notices.push(Notice::Stale(target));
        }
        let number = write.number;
        self.writes.insert(number, write);
        Ok((number, notices))
    }

    /// Its first notices have been announced, at `tick`.
    pub(crate) fn began(&mut self, number: Job, tick: Tick) {
        self.writes.entry(number).and_modify(|write| write.began = tick);
    }

    /// Ends a write. `result` is what it returned, or `None` if it failed. Gives the notices to
    /// announce, in rounds, and what to [`Writes::finish`] after them.
    pub(crate) fn end<J: Json>(
        &mut self,
        cx: &mut Context<J>,
        items: &mut Items<J>,
        number: Job,
        result: Option<J>,
        use_result: bool,
    ) -> Option<([Vec<Notice>; 3], Ending<J>)> {
        let (write, succeeded) = (self.writes.remove(&number)?, result.is_some());
        let mut results = Vec::new();
        for found in write.read_result(cx, result, use_result) {
            let item = items.find_or_add(cx, write.collection, &found.entry.id);
            let may_have_crossed = match found.entry.version {
                Some(_) => items.was_revoked_without_version(item, write.began),
                None => {
                    items.revoked_at(item) > write.began
                        || cx.freshness.has_other_writes::<J>(items.owner(cx, item), write.name)
                }
            };
            results.push((item, found, may_have_crossed));
        }
        let ending = Ending { write, succeeded, use_result, results };
        Some(([ending.lifts(cx, items), ending.invalidations(cx), ending.rechecks(cx, items)], ending))
    }

    /// Settles the write's optimistic edits, and stores its results.
    pub(crate) fn finish<J: Json>(&mut self, cx: &mut Context<J>, items: &mut Items<J>, ending: Ending<J>) {
        let Ending { mut write, succeeded, use_result, results } = ending;
        let lag = cx.catalog[write.collection].replica_lag;
        for item in write.items(cx, items) {
            if !succeeded {
                items.undo_edit(cx, item, write.number);
            } else if lag == 0.0 || use_result || write.removes {
                items.confirm_edit(cx, item, write.number);
            }
        }
        let mut written: Set<Id> = write.ids.iter().cloned().collect();
        for (item, found, may_have_crossed) in results.into_iter().filter(|_| use_result) {
            if written.insert(found.entry.id.clone()) {
                write.ids.push(found.entry.id.clone());
            }
            items.take_result(cx, item, found, may_have_crossed.then_some(write.began));
        }
        if lag > 0.0 {
            cx.io.arm(Timer::Replica(write.number), lag);
            self.writes.insert(write.number, write);
        }
    }

    /// What to announce once a write's `replicaLag` is over. [`Writes::replica_caught_up`] follows.
    pub(crate) fn late_invalidations<J: Json>(&self, cx: &Context<J>, number: Job) -> Vec<Notice> {
        self.writes.get(&number).into_iter().flat_map(|write| write.targets(cx)).map(Notice::Stale).collect()
    }

    pub(crate) fn replica_caught_up<J: Json>(
        &mut self,
        cx: &mut Context<J>,
        items: &mut Items<J>,
        number: Job,
    ) {
        let Some(write) = self.writes.remove(&number) else { return };
        write.items(cx, items).into_iter().for_each(|item| items.confirm_edit(cx, item, number));
    }
}

impl<J: Json> Ending<J> {
    fn has_effect(&self) -> bool {
        self.succeeded && !self.write.is_cleared
    }

    /// An insert may undo a deletion: of what it returns or, if that is unknown, of any item.
    fn lifts(&self, cx: &Context<J>, items: &Items<J>) -> Vec<Notice> {
        if !self.has_effect() || !self.write.ids.is_empty() || self.write.removes {
            return Vec::new();
        }
        let returned: Vec<ItemId> = self.results.iter().map(|(item, ..)| *item).collect();
        let lifted = if returned.is_empty() { items.deleted(self.write.collection) } else { returned };
        lifted.into_iter().map(|item| Notice::Lift(items.target(cx, item, Reach::Item))).collect()
    }

    fn invalidations(&self, cx: &Context<J>) -> Vec<Notice> {
        let (write, entries) = (&self.write, self.results.iter().map(|(_, found, _)| &found.entry));
        // A result that is stored with its version needs no invalidation without one.
        let stored: Set<&str> = entries
            .clone()
            .filter(|entry| self.use_result && entry.version.is_some())
            .map(|entry| &*entry.id)
            .collect();
        let mut targets = write.targets(cx);
        targets.retain(|target| !target.is_item() || !stored.contains(target.name.as_str()));
        targets.extend(entries.map(|entry| write.target(cx, Reach::Item, &entry.id, &entry.version)));
        if write.removes && self.has_effect() {
            targets.extend(write.ids.iter().map(|id| write.target(cx, Reach::Gone, id, &None)));
        }
        targets.into_iter().map(Notice::Stale).chain([Notice::Release(write.name)]).collect()
    }

    /// What was heard of an item during its removal may have come after the deletion.
    fn rechecks(&self, cx: &mut Context<J>, items: &mut Items<J>) -> Vec<Notice> {
        let removed =
            if self.write.removes && self.has_effect() { self.write.items(cx, items) } else { Vec::new() };
        let changed = removed.into_iter().filter(|&item| items.revoked_at(item) > self.write.began);
        changed.map(|item| Notice::Stale(items.target(cx, item, Reach::Item))).collect()
    }
}
