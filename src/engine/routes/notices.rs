//! Passing notices to the parts that they concern, whichever tab they are from.

use crate::base::Tick;
use crate::engine::freshness::Revocation;
use crate::engine::handles::{CollectionId, ItemId};
use crate::engine::items::is_temporary;
use crate::engine::storage::OnFailure;
use crate::engine::{Effect, Engine, Job};
use crate::json::Json;
use crate::store::{Ledger, Notice, Origin, Reach, Target};

impl<J: Json> Engine<J> {
    /// Takes this engine's own notices in, and queues them for the disk and the other tabs.
    pub(in crate::engine) fn announce(&mut self, notices: Vec<Notice>) {
        self.announce_from(notices, Origin::Here, None);
    }

    /// The same for invalidations that no new copy follows.
    pub(in crate::engine) fn announce_unexplained(&mut self, mut notices: Vec<Notice>) {
        let mut carriers = Vec::new();
        for notice in &notices {
            let Notice::Stale(target) = notice else { continue };
            for carrier in self.cx.catalog.carriers(target).into_iter().map(Notice::Stale) {
                if !carriers.contains(&carrier) {
                    carriers.push(carrier);
                }
            }
        }
        notices.append(&mut carriers);
        self.announce(notices);
    }

    /// See [`Revocation::followed_in`].
    pub(super) fn announce_from(
        &mut self,
        mut notices: Vec<Notice>,
        origin: Origin,
        followed_in: Option<CollectionId>,
    ) {
        notices.retain(|notice| !matches!(notice, Notice::Stale(target) | Notice::Lift(target) if is_temporary(&target.name)));
        if !notices.is_empty() {
            let notices = self.with_mirrors(notices);
            let tick = self.take_notices(&notices, origin, followed_in);
            self.queue_notices(notices, tick);
        }
    }

    /// Every notice of this engine's goes to the disk through here, so that none names what has `persist: false`.
    pub(super) fn queue_notices(&mut self, mut notices: Vec<Notice>, tick: Tick) {
        for target in notices.iter_mut().filter_map(Notice::target_mut) {
            target.is_private = self.cx.catalog.is_private(target);
        }
        self.cx.storage.queue_notices(notices, tick);
    }

    /// Adds, after each notice, what it means for the collections that change with its own. Another
    /// tab's have that already, unless it has not defined them.
    fn with_mirrors(&self, notices: Vec<Notice>) -> Vec<Notice> {
        let mut all = Vec::new();
        for notice in notices {
            let mut mirrors = notice.retargeted(|target| self.cx.catalog.mirror(target));
            all.push(notice);
            all.append(&mut mirrors);
        }
        all
    }

    /// What these targets mean for the collections that change with their own.
    fn mirrors(&self, targets: &[Target]) -> Vec<Target> {
        let mut mirrors = Vec::new();
        targets.iter().for_each(|target| mirrors.append(&mut self.cx.catalog.mirror(target)));
        mirrors
    }

    /// Tells the partners of the items that have turned out to have a newer version.
    pub(in crate::engine) fn announce_newer_versions(&mut self) {
        let newer = self.items.take_newer_versions();
        let notices = Notice::all_stale(self.mirrors(&newer), None);
        if !notices.is_empty() {
            let tick = self.take_notices(&notices, Origin::Here, None);
            self.queue_notices(notices, tick);
        }
    }

    /// Says that an item is back that was deleted.
    pub(in crate::engine) fn announce_restored(&mut self, item: ItemId) {
        self.announce(vec![Notice::Lift(self.items.target(&self.cx, item, Reach::Item))]);
    }

    /// Takes in notices that the disk may not have yet, and gives their tick.
    fn take_notices(
        &mut self,
        notices: &[Notice],
        origin: Origin,
        followed_in: Option<CollectionId>,
    ) -> Tick {
        let tick = self.cx.io.next_tick();
        let mut of_writes = Vec::new();
        for notice in notices {
            match notice {
                Notice::Hold(intent) => of_writes.push(intent.target.clone()),
                Notice::Release(write) => of_writes.extend_from_slice(self.cx.intents.targets(*write)),
                _ => {}
            }
        }
        for notice in notices {
            match notice {
                Notice::Stale(target) => self.revoke(
                    target,
                    Revocation { tick, origin, followed_in, is_of_write: false },
                    &mut of_writes,
                ),
                Notice::Lift(target) => self.items.lift(&mut self.cx, target, tick),
                Notice::Hold(intent) => _ = self.cx.intents.hold(&mut self.cx.io, intent),
                Notice::Release(write) => self.release(*write),
                Notice::Push(target, push) => {
                    self.views.record_anew(&mut self.cx, &target.collection);
                    self.orders.follow_push(&mut self.cx, target, push, tick);
                }
                Notice::Position(..) | Notice::Stored(_) => {}
            }
        }
        self.orders.apply_pushes(&mut self.cx);
        self.cx.freshness.note_notices(tick);
        tick
    }

    /// `of_writes` has a target for each invalidation yet to come that a write makes as it begins or ends.
    fn revoke(&mut self, target: &Target, revocation: Revocation, of_writes: &mut Vec<Target>) {
        let is_same = |own: &Target| {
            own == target
                || (own.is_item()
                    && (own.reach, &own.collection, &own.name)
                        == (target.reach, &target.collection, &target.name))
        };
        let is_of_write = of_writes.iter().position(is_same).map(|index| of_writes.remove(index)).is_some();
        let (revocation, tick) = (Revocation { is_of_write, ..revocation }, revocation.tick);
        self.cx.freshness.note_revocation(target.reach, tick);
        if target.reach == Reach::Dropped && target.name.is_empty() {
            let collection = self.cx.catalog.collection_named(&target.collection);
            self.network.abort_collection(&mut self.cx, &mut self.items, &mut self.orders, collection);
        }
        self.items.revoke(&mut self.cx, target, revocation);
        self.orders.revoke(&mut self.cx, target, revocation);
        if target.reach == Reach::Item && revocation.origin == Origin::OtherTab && !is_of_write {
            self.follow_unseen_change(&target.collection, &target.name);
        }
        if target.reach <= Reach::Items && revocation.origin != Origin::WriteBeginning {
            self.orders.follow_record(&mut self.cx, &target.collection, tick);
        }
        if target.removes_rows() {
            self.views.record_anew(&mut self.cx, &target.collection);
        }
    }

    /// A write has ended, so what it held back may be fetched.
    fn release(&mut self, write: u64) {
        let targets = self.cx.intents.release(&mut self.cx.io, write);
        self.touch_covered(&targets);
    }

    pub(in crate::engine) fn touch_covered(&mut self, targets: &[Target]) {
        for target in targets {
            self.items.touch_covered(&mut self.cx, target);
            self.orders.touch_covered(&mut self.cx, target);
        }
    }

    /// Another tab has left this scope or opened another, so what this one fetches may be another user's.
    /// It stores nothing more, and passes on only invalidations.
    pub fn supersede(&mut self) {
        self.cx.storage.supersede();
    }

    /// Answers another tab's [`Effect::Broadcast`].
    pub fn handle_message(&mut self, text: &str) {
        let mut heard = self.cx.storage.hear(text, self.cx.io.now());
        for notices in [&mut heard.notices, &mut heard.unwritten] {
            notices.retain(
                |notice| !matches!(notice, Notice::Hold(intent) if self.cx.intents.has_ended(intent.write)),
            );
        }
        if heard.is_cleared {
            self.forget_all();
            self.cx.io.effect(Effect::Cleared);
        }
        if !heard.notices.is_empty() {
            let tick = self.take_notices(&self.with_mirrors(heard.notices), Origin::OtherTab, None);
            if !heard.unwritten.is_empty() {
                self.cx.storage.queue_notices(heard.unwritten, tick);
            }
        }
    }

    /// The tab may have missed messages: it was frozen, or in the back/forward cache.
    pub fn handle_resume(&mut self) {
        self.cx.storage.read_ledger();
    }

    /// Takes in a ledger that has been read.
    pub(in crate::engine) fn take_ledger(&mut self, ledger: &Ledger) {
        let Some(news) = self.cx.storage.take_ledger(ledger) else { return };
        if news.is_cleared {
            self.forget_all();
            self.cx.io.effect(Effect::Cleared);
        }
        let tick = self.cx.io.next_tick();
        if news.is_first {
            self.orders.revoke_mentioned(&mut self.cx, tick);
        }
        let mirrors = self.mirrors(&news.revoked);
        let mut of_writes = Vec::new();
        let mut writes = news.writes;
        writes.retain(|intent| !self.cx.intents.is_under_way(intent.write));
        for intent in writes {
            if !self.cx.intents.has_ended(intent.write) && self.cx.intents.hold(&mut self.cx.io, &intent) {
                of_writes.push(intent.target);
            }
        }
        for target in news.revoked.iter().chain(&mirrors) {
            self.revoke(
                target,
                Revocation { tick, origin: Origin::OtherTab, followed_in: None, is_of_write: false },
                &mut of_writes,
            );
        }
        for write in news.ended_writes {
            if !self.writes.has(write) {
                self.release(write);
            }
        }
    }

    /// Takes the writes out of the ledger that are known to have ended, and that a late notice has put there.
    pub(super) fn release_ended(&mut self) {
        let writes = self.cx.storage.ledger().intents().map(|intent| intent.write);
        let ending = self.cx.storage.ending_writes();
        let ended = writes.filter(|write| !ending.contains(write) && self.cx.intents.has_ended(*write));
        self.announce(ended.map(Notice::Release).collect());
    }

    /// Erases the scope, here, on disk and in the other tabs.
    pub fn clear(&mut self) -> Job {
        self.forget_all();
        let cx = &mut self.cx;
        cx.storage.start_using();
        cx.storage.erase(&mut cx.io);
        cx.storage.when_durable(&mut cx.io, OnFailure::Fail)
    }

    fn forget_all(&mut self) {
        self.with_views(|views, below| views.clear(below));
        let cx = &mut self.cx;
        self.network.clear(cx);
        self.writes.clear();
        self.items.clear(cx);
        self.orders.clear();
        cx.storage.clear(&mut cx.io);
        cx.eviction.clear();
    }
}
