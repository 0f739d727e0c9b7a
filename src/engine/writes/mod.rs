//! This tab's writes. Each invalidates durably, lets the app write, and then invalidates again.

mod ending;
mod inserts;

pub use ending::{Usage, WriteOutcome};

use ending::{Ending, Returned};

use super::context::Context;
use super::effect::Timer;
use super::freshness::INTENT_LIFE;
use super::handles::{CollectionId, ItemId, Job};
use super::items::{Destination, Draft, Items};
use crate::base::{Entry, Error, Id, Map, Set, Tick, Version};
use crate::json::{Json, Kind};
use crate::source::{Found, read_ids};
use crate::store::{Intent, Notice, Reach, Target};

/// A write of more items than this is taken for a write of its whole collection.
const MAX_NAMED_ITEMS: usize = 1000;

/// A write under way, or one that waits out `replicaLag`.
pub(super) struct Write<J> {
    number: Job,
    /// Its name among the writes of all tabs.
    name: u64,
    collection: CollectionId,
    ids: Vec<Id>,
    /// The lists that it may change.
    lists: Vec<Target>,
    removes: bool,
    /// For an insert: where its item goes.
    into: Vec<Destination<J>>,
    /// The items whose copies had every change when it began.
    up_to_date: Set<ItemId>,
    began: Tick,
    /// Whether the scope has been cleared since.
    is_cleared: bool,
}

impl<J: Json> Write<J> {
    fn target(&self, cx: &Context<J>, reach: Reach, id: &str, version: &Option<Version>) -> Target {
        Target::new(reach, &cx.catalog[self.collection].name, id, Version::stored(version))
    }

    /// All that it may change.
    fn targets(&self, cx: &Context<J>) -> Vec<Target> {
        let mut targets = self.lists.clone();
        if self.ids.len() > MAX_NAMED_ITEMS {
            targets.push(self.target(cx, Reach::Items, "", &None));
        } else {
            targets.extend(self.ids.iter().map(|id| self.target(cx, Reach::Item, id, &None)));
        }
        targets
    }

    fn items(&self, cx: &mut Context<J>, items: &mut Items<J>) -> Vec<ItemId> {
        self.ids.iter().map(|id| items.find_or_add(cx, self.collection, id)).collect()
    }

    /// The items in what the write returned.
    fn read_result(&self, cx: &mut Context<J>, outcome: &WriteOutcome<J>) -> Vec<(Found<J>, J)> {
        let Some(result) = outcome.result.clone().filter(|_| !self.is_cleared && !self.removes) else {
            return Vec::new();
        };
        let use_result = outcome.usage != Usage::Ignore;
        let (written, mut found): (Set<Id>, _) = (self.ids.iter().cloned().collect(), Vec::new());
        for value in if result.kind() == Kind::Array { result.values() } else { vec![result] } {
            let fields = &cx.catalog[self.collection].fields;
            // Some fields of the one item that was written need not name it.
            let of_only_item = |error| match &self.ids[..] {
                [id] if outcome.usage == Usage::Merge && value.kind() == Kind::Object => Ok(Found {
                    entry: fields.describe(Entry::new(id, false), &value)?,
                    text: value.clone(),
                    list: None,
                }),
                _ => Err(error),
            };
            match fields.item(&value).or_else(of_only_item) {
                // Without `useResult`, it may be anything. Where it is the item, its version helps.
                Ok(item) if use_result || self.ids.is_empty() || written.contains(&item.entry.id) => {
                    found.push((item, value))
                }
                Err(error) if use_result => cx.io.report(error),
                _ => {}
            }
        }
        found
    }
}

pub(crate) struct Writes<J> {
    writes: Map<Job, Write<J>>,
}

impl<J: Json> Writes<J> {
    pub(crate) fn new() -> Self {
        Self { writes: Map::default() }
    }
    /// Whether the write with this name is this tab's.
    pub(crate) fn has(&self, name: u64) -> bool {
        self.writes.values().any(|write| write.name == name)
    }

    /// The scope has been cleared, so their results must not be stored.
    pub(crate) fn clear(&mut self) {
        self.writes.values_mut().for_each(|write| write.is_cleared = true);
    }

    /// Takes a write in, and shows what it is expected to do. Gives its number.
    pub(crate) fn queue(
        &mut self,
        cx: &mut Context<J>,
        items: &mut Items<J>,
        spec: &J,
    ) -> Result<Job, Error> {
        let text = |value: &J, key| value.text_at(key).unwrap_or_default();
        let params = |list: &J| list.member("query").map(|query| text(&query, "key")).unwrap_or_default();
        let collection = cx.catalog.collection_named(&text(spec, "collection"));
        let mut lists = Vec::new();
        for list in &spec.values_at("lists") {
            lists.push(Target::new(
                Reach::Lists,
                &text(list, "collection"),
                &text(list, "name"),
                &params(list),
            ));
        }
        if spec.member("lists").is_none() {
            for &owner in cx.catalog[collection].partners.iter().chain([&collection]) {
                lists.push(Target::new(Reach::Lists, &cx.catalog[owner].name, "", ""));
            }
        }
        let ids: Vec<Id> = read_ids(spec)?.into_iter().map(|entry| entry.id).collect();
        let into = inserts::destinations(cx, &text(spec, "collection"), spec)?;
        let draft = inserts::draft(cx, collection, &into, spec)?;
        let write = Write {
            up_to_date: Set::default(),
            ids,
            into,
            number: cx.io.next_serial(),
            name: spec.number_at("name").map_or_else(|| cx.io.next_random(), |name| name as u64),
            collection,
            lists,
            removes: spec.flag_at("remove") == Some(true),
            began: 0,
            is_cleared: false,
        };
        if let Some(optimistic) =
            spec.member("optimistic").filter(|optimistic| optimistic.kind() != Kind::Bool(false))
        {
            for item in write.items(cx, items) {
                items.begin_edit(
                    cx,
                    item,
                    write.number,
                    (!write.removes).then(|| optimistic.clone()),
                    spec.flag_at("waits") == Some(true),
                );
            }
        }
        if let Some(draft) = draft {
            items.add_draft(cx, Draft { write: write.number, ..draft });
        }
        let number = write.number;
        self.writes.insert(number, write);
        Ok(number)
    }

    /// It is the write's turn. Gives the notices to announce before the app may send it.
    pub(crate) fn begin(&mut self, cx: &Context<J>, items: &mut Items<J>, number: Job) -> Vec<Notice> {
        let Some(write) = self.writes.get_mut(&number) else { return Vec::new() };
        write.up_to_date.clear();
        for id in &write.ids {
            if let Some(item) = items.find(write.collection, id).filter(|&item| items.is_up_to_date(cx, item))
            {
                write.up_to_date.insert(item);
            }
            items.fix_base(write.collection, id);
        }
        let (mut notices, expires) = (Vec::new(), cx.io.now() + INTENT_LIFE);
        for target in write.targets(cx) {
            notices.push(Notice::Hold(Intent { write: write.name, expires, target: target.clone() }));
            notices.push(Notice::Stale(target));
        }
        notices
    }

    /// Gives the notices that end an attempt. The next has another name, since every tab knows this one to be over.
    pub(crate) fn pause(&mut self, cx: &mut Context<J>, number: Job) -> Vec<Notice> {
        let Some(write) = self.writes.get_mut(&number) else { return Vec::new() };
        let ended = std::mem::replace(&mut write.name, cx.io.next_random());
        Notice::all_stale(write.targets(cx), Some(ended))
    }

    pub(crate) fn collection(&self, number: Job) -> Option<CollectionId> {
        self.writes.get(&number).map(|write| write.collection)
    }

    /// Its first notices have been announced, at `tick`.
    pub(crate) fn began(&mut self, number: Job, tick: Tick) {
        if let Some(write) = self.writes.get_mut(&number) {
            write.began = tick;
        }
    }

    /// Ends a write. Gives the notices to announce, in rounds, and what to [`Writes::finish`] after them.
    pub(crate) fn end(
        &mut self,
        cx: &mut Context<J>,
        items: &mut Items<J>,
        number: Job,
        outcome: WriteOutcome<J>,
    ) -> Option<([Vec<Notice>; 3], Ending<J>)> {
        let write = self.writes.remove(&number)?;
        let mut results = Vec::new();
        for (found, value) in write.read_result(cx, &outcome) {
            let item = items.find_or_add(cx, write.collection, &found.entry.id);
            let may_have_crossed = match found.entry.version {
                Some(_) if outcome.usage != Usage::Merge => {
                    items.was_revoked_without_version(item, write.began)
                }
                _ => {
                    items.revoked_at(item) > write.began
                        || cx.intents.has_other_writes::<J>(items.owner(cx, item), write.name)
                }
            };
            results.push(Returned { item, found, value, may_have_crossed });
        }
        let ending = Ending { write, outcome, results };
        Some(([ending.lifts(cx, items), ending.invalidations(cx), ending.rechecks(cx, items)], ending))
    }

    /// Settles the write's optimistic edits, and stores its results.
    pub(crate) fn finish(&mut self, cx: &mut Context<J>, items: &mut Items<J>, ending: Ending<J>) {
        let done = ending.done();
        let Ending { mut write, outcome: WriteOutcome { usage, .. }, results } = ending;
        let lag = cx.catalog[write.collection].replica_lag;
        for (id, item) in write.ids.iter().zip(write.items(cx, items)) {
            if !done.contains(id) {
                items.undo_edit(cx, item, write.number);
            } else if lag == 0.0 || usage != Usage::Ignore || write.removes {
                items.confirm_edit(cx, item, write.number);
            }
        }
        let mut written: Set<Id> = write.ids.iter().cloned().collect();
        for Returned { item, found, value, may_have_crossed } in
            results.into_iter().filter(|_| usage != Usage::Ignore)
        {
            if written.insert(found.entry.id.clone()) {
                write.ids.push(found.entry.id.clone());
            }
            if usage == Usage::Store {
                items.take_result(cx, item, found, may_have_crossed.then_some(write.began));
            } else if !may_have_crossed {
                items.patch(cx, item, &value, write.up_to_date.contains(&item));
            }
        }
        if lag > 0.0 {
            cx.io.arm(Timer::Replica(write.number), lag);
            self.writes.insert(write.number, write);
        }
    }

    /// What to announce once a write's `replicaLag` is over. [`Writes::replica_caught_up`] follows.
    pub(crate) fn late_invalidations(&self, cx: &Context<J>, number: Job) -> Vec<Notice> {
        self.writes.get(&number).map_or_else(Vec::new, |write| Notice::all_stale(write.targets(cx), None))
    }

    pub(crate) fn replica_caught_up(&mut self, cx: &mut Context<J>, items: &mut Items<J>, number: Job) {
        let Some(write) = self.writes.remove(&number) else { return };
        for item in write.items(cx, items) {
            items.confirm_edit(cx, item, number);
        }
    }
}
