//! Taking notices into memory, whichever tab they are from.

use super::item::Item;
use super::{Engine, Served, Timer};
use crate::base::{Millis, Stamp, Tick, Version};
use crate::json::Json;
use crate::store::{Intent, Notice, Owner, Presence, Reach, Target};

/// How long a write's intent holds, should its tab die.
pub(super) const INTENT_LIFE: Millis = 30_000.0;

/// The number of the timer of the write with this name.
pub(super) fn intent_timer(write: u64) -> u32 {
    (write % (1 << 28)) as u32
}

impl<J: Json> Engine<J> {
    /// Takes this engine's own notices in, and queues them for the disk and the other tabs.
    pub(super) fn announce(&mut self, notices: Vec<Notice>) {
        let tick = self.take_notices(&notices, true);
        self.queue_notices(notices, tick);
    }

    /// Takes in notices that the disk may not have yet, and gives their tick.
    pub(super) fn take_notices(&mut self, notices: &[Notice], own: bool) -> Tick {
        let tick = self.next_tick();
        for notice in notices {
            match notice {
                Notice::Stale(target) => self.revoke(target, tick, own),
                Notice::Lift(target) => self.lift(target, tick),
                Notice::Hold(intent) => self.hold(intent),
                Notice::Release(write) => self.release(*write),
                Notice::Push(target, push) if !own => self.follow_push(target, push, tick),
                _ => {}
            }
        }
        self.disk.last_event = tick;
        tick
    }

    /// Whether a write under way may be changing the copy of `owner`.
    pub(super) fn is_held(&self, owner: Owner) -> bool {
        self.intents.iter().any(|intent| intent.target.covers::<J>(owner))
    }

    pub(super) fn hold(&mut self, intent: &Intent) {
        if !self.intents.contains(intent) {
            if self.intents.iter().all(|other| other.write != intent.write) {
                self.arm(
                    Timer::Intent(intent_timer(intent.write)),
                    (intent.expires - self.now).clamp(0.0, INTENT_LIFE),
                );
            }
            self.intents.push(intent.clone());
        }
    }

    pub(super) fn release(&mut self, write: u64) {
        self.intents.retain(|intent| intent.write != write);
        self.disarm(Timer::Intent(intent_timer(write)));
        for view in self.views.handles() {
            self.touch_view(view);
        }
    }

    /// The writer is taken for dead, and its write for perhaps done.
    pub(super) fn intent_expired(&mut self, timer: u32) {
        let mut notices = Vec::new();
        for intent in self.intents.iter().filter(|intent| intent_timer(intent.write) == timer) {
            notices.push(Notice::Stale(intent.target.clone()));
            if !notices.contains(&Notice::Release(intent.write)) {
                notices.push(Notice::Release(intent.write));
            }
        }
        self.announce(notices);
    }

    /// The orders in memory that `target` covers. The others count as revoked at `tick`.
    pub(super) fn orders_of(&mut self, target: &Target, tick: Tick) -> Vec<u32> {
        if target.removes_rows() {
            self.drop_recent(&target.collection);
        }
        for list in &mut self.lists {
            let is_named = self.collections[list.collection as usize].name == target.collection
                && (target.name.is_empty() || target.name == list.name);
            if is_named || target.reach >= Reach::All {
                list.floor = tick;
            }
        }
        let mut orders = self.orders.handles();
        orders.retain(|&order| target.covers::<J>(self.order_owner(order)));
        orders
    }

    pub(super) fn revoke_order(&mut self, order: u32, tick: Tick) {
        self.orders[order].revoked_at = tick;
        self.touch_order(order);
    }

    /// Makes all that `target` covers stale. Requests under way go on, and bring stale copies.
    pub(super) fn revoke(&mut self, target: &Target, tick: Tick, own: bool) {
        if target.is_item() {
            return self.revoke_item(target, tick, own);
        }
        if matches!(target.reach, Reach::Items | Reach::All | Reach::Reset) {
            if target.reach == Reach::Items {
                self.collection_named(&target.collection);
            } else {
                self.disk.revoked_at = tick;
            }
            if target.reach == Reach::Reset {
                self.disk.reset_at = tick;
            }
            for collection in &mut self.collections {
                if target.reach != Reach::Items || collection.name == target.collection {
                    (collection.floor, collection.lifted_at) = (tick, tick);
                }
            }
            for handle in self.items.handles() {
                if target.covers::<J>(self.item_owner(handle)) {
                    let item = &mut self.items[handle];
                    (item.revoked_at, item.blindly_revoked_at) = (tick, tick);
                    item.lift();
                    if target.reach == Reach::Reset {
                        let was_behind = item.is_behind();
                        item.announced = None;
                        if let Some(copy) = &mut item.copy {
                            (copy.version, copy.stamp.lease) =
                                (None, if was_behind { 0 } else { copy.stamp.lease });
                        }
                    }
                    self.touch_item(handle);
                }
            }
        }
        if target.reach == Reach::Dropped {
            // A merge's feed has its own copy of the entries.
            for order in self.orders.handles() {
                if self.lists[self.orders[order].list as usize].merge.is_some()
                    && self.order_owner(order).collection == target.collection
                {
                    self.orders[order].feed = Default::default();
                    self.touch_order(order);
                }
            }
        }
        if !matches!(target.reach, Reach::Items | Reach::OtherBusters) {
            for order in self.orders_of(target, tick) {
                if target.reach == Reach::Dropped {
                    self.orders[order].empty();
                    self.orders[order].denied_at = tick;
                    // Tabs that are both refused must not make each other ask for ever.
                    if let Some(failure) = self.orders[order].failure.as_mut().filter(|_| !own) {
                        failure.stamp.lease = tick;
                    }
                }
                self.revoke_order(order, tick);
            }
        }
    }

    fn lift(&mut self, target: &Target, tick: Tick) {
        let collection = self.collection_named(&target.collection);
        let item = self.item(collection, &target.name.as_str().into());
        self.collections[collection as usize].lifted_at = tick;
        if self.items[item].lift() {
            self.items[item].revoked_at = tick;
            self.touch_item(item);
        }
    }

    fn revoke_item(&mut self, target: &Target, tick: Tick, own: bool) {
        let collection = self.collection_named(&target.collection);
        let handle = self.item(collection, &target.name.as_str().into());
        let version = Version::restore(&target.detail);
        let item: &mut Item<J> = &mut self.items[handle];
        let held = item.copy.as_ref().and_then(|copy| copy.version.clone());
        if version.is_some()
            && (version < held
                || version < item.announced
                || (version == held && target.reach == Reach::Item))
        {
            return;
        }
        item.announce(&version);
        item.revoked_at = tick;
        if version.is_none() {
            item.blindly_revoked_at = tick;
        }
        if target.reach == Reach::Denied {
            item.copy = None;
            item.read_at = Tick::MAX;
            if let Some(failure) = item.failure.as_mut().filter(|_| !own) {
                failure.stamp.lease = tick;
            }
        } else if target.reach == Reach::Gone {
            // Another tab's deletion may be older than the copy here, so it is checked.
            let stamp = Stamp { at: self.now, lease: if own { tick } else { tick - 1 }, arrived: tick };
            self.offer_tombstone(handle, Presence::Deleted, stamp, Served::Memory);
        }
        self.touch_item(handle);
    }
}
