//! Passing notices to the parts that they concern, whichever tab they are from.

use crate::base::Tick;
use crate::engine::handles::ItemId;
use crate::engine::items::is_temporary;
use crate::engine::storage::OnFailure;
use crate::engine::{Effect, Engine, Job};
use crate::json::Json;
use crate::store::{Ledger, Notice, Origin, Reach, Target};

impl<J: Json> Engine<J> {
    /// Takes this engine's own notices in, and queues them for the disk and the other tabs.
    pub(in crate::engine) fn announce(&mut self, notices: Vec<Notice>) {
        self.announce_from(notices, Origin::Here);
    }

    /// The same for invalidations that no new copy follows.
    pub(in crate::engine) fn announce_doubts(&mut self, mut notices: Vec<Notice>) {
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

    pub(super) fn announce_from(&mut self, mut notices: Vec<Notice>, origin: Origin) {
        notices.retain(|notice| !matches!(notice, Notice::Stale(target) | Notice::Lift(target) if is_temporary(&target.name)));
        if !notices.is_empty() {
            let notices = self.with_mirrors(notices);
            let tick = self.take_notices(&notices, origin);
            self.cx.storage.queue_notices(notices, tick);
        }
    }

    /// Adds, after each notice, what it means for the collections that change with its own. Another
    /// tab's have that already, unless it has not defined them.
    fn with_mirrors(&self, notices: Vec<Notice>) -> Vec<Notice> {
        let mirrored = |notice: Notice| {
            let mirrors = notice.retargeted(|target| self.cx.catalog.mirror(target));
            std::iter::once(notice).chain(mirrors)
        };
        notices.into_iter().flat_map(mirrored).collect()
    }

    /// Tells the partners of the items that have turned out to have a newer version.
    pub(in crate::engine) fn announce_newer_versions(&mut self) {
        let newer = self.items.take_newer_versions();
        let notices: Vec<_> =
            newer.iter().flat_map(|target| self.cx.catalog.mirror(target)).map(Notice::Stale).collect();
        if !notices.is_empty() {
            let tick = self.take_notices(&notices, Origin::Here);
            self.cx.storage.queue_notices(notices, tick);
        }
    }

    /// Says that an item is back that was deleted.
    pub(in crate::engine) fn announce_restored(&mut self, item: ItemId) {
        self.announce(vec![Notice::Lift(self.items.target(&self.cx, item, Reach::Item))]);
    }

    /// Takes in notices that the disk may not have yet, and gives their tick.
    fn take_notices(&mut self, notices: &[Notice], origin: Origin) -> Tick {
        let tick = self.cx.io.next_tick();
        for notice in notices {
            match notice {
                Notice::Stale(target) => self.revoke(target, tick, origin),
                Notice::Lift(target) => self.items.lift(&mut self.cx, target, tick),
                Notice::Hold(intent) => self.cx.freshness.hold(&mut self.cx.io, intent),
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

    fn revoke(&mut self, target: &Target, tick: Tick, origin: Origin) {
        self.cx.freshness.note_revocation(target.reach, tick);
        self.items.revoke(&mut self.cx, target, tick, origin);
        self.orders.revoke(&mut self.cx, target, tick, origin);
        if target.removes_rows() {
            self.views.record_anew(&mut self.cx, &target.collection);
        }
    }

    /// A write has ended, so what it held back may be fetched.
    fn release(&mut self, write: u64) {
        for target in self.cx.freshness.release(&mut self.cx.io, write) {
            self.items.touch_covered(&mut self.cx, &target);
            self.orders.touch_covered(&mut self.cx, &target);
        }
    }

    /// Answers another tab's [`Effect::Broadcast`].
    pub fn handle_message(&mut self, text: &str) {
        let heard = self.cx.storage.hear(text);
        if heard.is_cleared {
            self.forget_all();
            self.cx.io.effect(Effect::Cleared);
        }
        if !heard.notices.is_empty() {
            let tick = self.take_notices(&self.with_mirrors(heard.notices), Origin::OtherTab);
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
        let mirrors: Vec<Target> =
            news.revoked.iter().flat_map(|target| self.cx.catalog.mirror(target)).collect();
        news.revoked.iter().chain(&mirrors).for_each(|target| self.revoke(target, tick, Origin::OtherTab));
        for write in news.ended_writes {
            if self.cx.freshness.is_under_way(write) && !self.writes.has(write) {
                self.release(write);
            }
        }
        news.writes.iter().for_each(|intent| self.cx.freshness.hold(&mut self.cx.io, intent));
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
