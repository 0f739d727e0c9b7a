//! Writes: invalidate durably, let the app write, then invalidate again.

use super::invalidate::INTENT_LIFE;
use super::item::Edit;
use super::{Engine, Served, Timer};
use crate::base::{Error, Id, Set, Stamp, Tick, Version};
use crate::json::{Json, Kind};
use crate::source::{Found, read_id};
use crate::store::{Intent, Notice, Reach, Target};

/// A write of more items than this holds its whole collection.
const MAX_HELD_ITEMS: usize = 1000;

/// A write under way, or one that waits out `replicaLag`.
pub(super) struct Write {
    number: u32,
    /// Its name among the writes of all tabs.
    pub(super) name: u64,
    collection: u32,
    ids: Vec<Id>,
    /// The lists that it may change.
    lists: Vec<Target>,
    removes: bool,
    began: Tick,
    /// Whether the scope has been cleared since.
    pub(super) cleared: bool,
}

impl<J: Json> Engine<J> {
    fn item_target(&self, collection: u32, reach: Reach, id: &str, version: &Option<Version>) -> Target {
        Target::new(reach, &self.collections[collection as usize].name, id, Version::stored(version))
    }

    /// All that a write may change.
    fn write_targets(&self, write: &Write) -> Vec<Target> {
        let mut targets = write.lists.clone();
        if write.ids.len() > MAX_HELD_ITEMS {
            targets.push(self.item_target(write.collection, Reach::Items, "", &None));
        } else {
            targets.extend(
                write.ids.iter().map(|id| self.item_target(write.collection, Reach::Item, id, &None)),
            );
        }
        targets
    }

    /// Begins a write. `spec` has `collection` and `ids`, and may have `remove`, `optimistic` and
    /// `lists`, as `{ collection, name }`. Gives the write's number, which is also that of the
    /// job after which the app may write.
    pub fn begin_write(&mut self, spec: &J) -> Result<u32, Error> {
        let name = spec.text_at("collection").unwrap_or_default();
        let mut ids = Vec::new();
        for id in spec.values_at("ids") {
            ids.push(read_id(&id)?.id);
        }
        let list = |list: &J| {
            Target::new(
                Reach::Lists,
                &list.text_at("collection").unwrap_or_default(),
                &list.text_at("name").unwrap_or_default(),
                "",
            )
        };
        let lists = spec.member("lists").map_or_else(
            || vec![Target::new(Reach::Lists, &name, "", "")],
            |lists| lists.values().iter().map(list).collect::<Vec<_>>(),
        );
        let (number, collection, removes) =
            (self.when_durable(false), self.collection_named(&name), spec.flag_at("remove") == Some(true));
        let mut write = Write {
            number,
            name: self.next_random(),
            collection,
            ids,
            lists,
            removes,
            began: 0,
            cleared: false,
        };
        let mut notices = Vec::new();
        for target in self.write_targets(&write) {
            notices.push(Notice::Hold(Intent {
                write: write.name,
                expires: self.now + INTENT_LIFE,
                target: target.clone(),
            }));
            notices.push(Notice::Stale(target));
        }
        let optimistic =
            spec.member("optimistic").filter(|optimistic| optimistic.kind() != Kind::Bool(false));
        let mut overlaps = Vec::new();
        for id in &write.ids {
            let handle = self.item(collection, id);
            let item = &mut self.items[handle];
            overlaps.push((handle, item.blindly_revoked_at));
            if let Some(optimistic) = &optimistic {
                if item.edits.is_empty() {
                    item.base = item.copy.as_ref().and_then(|copy| copy.body.clone());
                }
                item.edits.push(Edit {
                    write: number,
                    function: Some(optimistic.clone()).filter(|_| !removes),
                    until: None,
                });
            }
        }
        self.announce(notices);
        // That a write begins changes nothing yet, so it does not spoil another's versioned result.
        overlaps.into_iter().for_each(|(item, revoked_at)| self.items[item].blindly_revoked_at = revoked_at);
        write.began = self.tick;
        self.writes.push(write);
        Ok(number)
    }

    /// Ends a write. `result` is what it returned, or `None` if it failed. Gives the job that
    /// ends when the second invalidation is durable.
    pub fn end_write(&mut self, number: u32, result: Option<J>, use_result: bool) -> u32 {
        let Some(index) = self.writes.iter().position(|write| write.number == number) else {
            return self.when_durable(false);
        };
        let mut write = self.writes.remove(index);
        let (collection, succeeded) = (write.collection, result.is_some());
        let (mut found, mut written, mut stored) =
            (Vec::<Found<J>>::new(), Set::<Id>::default(), Set::<Id>::default());
        write.ids.iter().for_each(|id| _ = written.insert(id.clone()));
        let results = result.map_or_else(Vec::new, |result| {
            if result.kind() == Kind::Array { result.values() } else { vec![result] }
        });
        for result in results.iter().filter(|_| !write.cleared && !write.removes) {
            match self.collections[collection as usize].fields.item(result) {
                // Without `useResult`, it may be anything. Where it is the item, its version helps.
                Ok(item) if use_result || write.ids.is_empty() || written.contains(&item.entry.id) => {
                    found.push(item)
                }
                Err(error) if use_result => self.report(error),
                _ => {}
            }
        }
        if write.ids.is_empty() && succeeded && !write.removes && !write.cleared {
            // An insert may undo a deletion: of what it returns or, if that is unknown, any.
            let mut items: Vec<u32> =
                found.iter().map(|found| self.item(collection, &found.entry.id)).collect();
            if items.is_empty() {
                let is_deleted = |item: &u32| {
                    self.items[*item]
                        .copy
                        .as_ref()
                        .is_some_and(|copy| copy.presence == crate::store::Presence::Deleted)
                };
                items = self.collections[collection as usize]
                    .index
                    .values()
                    .copied()
                    .filter(is_deleted)
                    .collect();
            }
            self.lift_items(&items);
        }
        let mut announced = Vec::new();
        let mut good = Vec::new();
        for item in &found {
            let (id, version) = (&item.entry.id, &item.entry.version);
            let handle = self.item(collection, id);
            let others = self.intents.iter().any(|intent| {
                intent.write != write.name && intent.target.covers::<J>(self.item_owner(handle))
            });
            let state = &self.items[handle];
            good.push(if version.is_some() {
                state.blindly_revoked_at <= write.began
            } else {
                state.revoked_at <= write.began && !others
            });
            if version.is_some() && use_result {
                stored.insert(id.clone());
            }
            announced.push(self.item_target(collection, Reach::Item, id, version));
        }
        let mut targets = self.write_targets(&write);
        targets.retain(|target| !target.is_item() || !stored.contains(target.name.as_str()));
        targets.append(&mut announced);
        let mut doubts = Vec::new();
        if write.removes && succeeded && !write.cleared {
            for id in &write.ids {
                // What was heard of meanwhile may have come after the deletion.
                let item = self.item(collection, id);
                if self.items[item].revoked_at > write.began {
                    doubts.push(Notice::Stale(self.item_target(collection, Reach::Item, id, &None)));
                }
            }
            targets.extend(write.ids.iter().map(|id| self.item_target(collection, Reach::Gone, id, &None)));
        }
        let mut notices: Vec<Notice> = targets.into_iter().map(Notice::Stale).collect::<Vec<_>>();
        notices.push(Notice::Release(write.name));
        self.announce(notices);
        if !doubts.is_empty() {
            self.announce(doubts);
        }

        let (tick, lag) = (self.disk.last_event, self.collections[collection as usize].replica_lag);
        let waits_for_replica = lag > 0.0 && !use_result && !write.removes;
        self.end_edits(&write, succeeded, (!waits_for_replica).then_some(tick));
        for (item, good) in found.into_iter().zip(good).filter(|_| use_result) {
            let (handle, is_versioned) =
                (self.item(collection, &item.entry.id), item.entry.version.is_some());
            if written.insert(item.entry.id.clone()) {
                write.ids.push(item.entry.id.clone());
            }
            let stamp = Stamp {
                at: self.now,
                lease: if good {
                    self.next_tick()
                } else {
                    write.began.min(self.items[handle].revoked_at - 1)
                },
                arrived: self.next_tick(),
            };
            let lags = (good || is_versioned) && !self.offer_found(handle, item, stamp, Served::Memory);
            if lags && good {
                // A later write's result came first, and stands.
                self.items[handle].copy.iter_mut().for_each(|copy| copy.stamp.lease = stamp.lease);
                self.save_item(handle);
                self.touch_item(handle);
            }
        }
        if lag > 0.0 {
            self.arm(Timer::Replica(number), lag);
            self.writes.push(write);
        }
        self.when_durable(false)
    }

    /// Takes a write's edits off or, if it succeeded, leaves them `until` a copy with that lease.
    fn end_edits(&mut self, write: &Write, succeeded: bool, until: Option<Tick>) {
        for id in &write.ids {
            let handle = self.item(write.collection, id);
            // Where a higher version is held than the write's, nothing was revoked or will be fetched.
            let until = until.min(Some(self.items[handle].revoked_at));
            let edits = &mut self.items[handle].edits;
            edits.retain(|edit| succeeded || edit.write != write.number);
            edits
                .iter_mut()
                .filter(|edit| edit.write == write.number)
                .for_each(|edit| edit.until = edit.until.or(until));
            self.touch_item(handle);
        }
    }

    pub(super) fn replica_caught_up(&mut self, number: u32) {
        if let Some(index) = self.writes.iter().position(|write| write.number == number) {
            let write = self.writes.remove(index);
            self.announce(self.write_targets(&write).into_iter().map(Notice::Stale).collect::<Vec<_>>());
            self.end_edits(&write, true, Some(self.disk.last_event));
        }
    }
}
