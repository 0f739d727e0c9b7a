//! Following the other tabs, through their messages and through the ledger.

use super::{Effect, Engine, Missed};
use crate::json::Json;
use crate::store::{Ledger, Message, Notice, Reach, Target};

impl<J: Json> Engine<J> {
    /// Answers another tab's [`Effect::Broadcast`].
    pub fn handle_message(&mut self, text: &str) {
        let Some(message) = Message::read(text) else { return self.handle_resume() };
        let (ledger, is_durable) = (&self.disk.ledger, message.birth != 0);
        let is_same_ledger = is_durable && message.birth == ledger.birth;
        if is_same_ledger
            && message.seq <= ledger.seq
            && self.disk.first_seq.is_some_and(|first| message.seq > first)
        {
            return;
        }
        let is_next = is_same_ledger && message.seq == ledger.seq + 1 && message.epoch == ledger.epoch;
        // What was fetched before the ledger was first seen may predate even the epoch found there.
        let was_blind = self.disk.blind_until > 0 && self.disk.first_seq >= Some(message.seq);
        if message.cleared && (!is_durable || was_blind || !self.disk.epochs.contains(&message.epoch)) {
            self.disk.epochs.push(message.epoch);
            self.wipe();
            self.effect(Effect::Cleared);
        }
        // Out of order, only what makes things stale is safe to take. The ledger has the rest.
        let is_in_order = is_next || !is_durable || !self.disk.is_working();
        let safe = |notice: &Notice| match notice {
            _ if is_in_order => Some(notice.clone()),
            Notice::Push(target, _) => Some(Notice::Stale(target.clone())),
            Notice::Stale(target) if target.reach == Reach::Gone => {
                Some(Notice::Stale(Target { reach: Reach::Item, ..target.clone() }))
            }
            Notice::Stale(_) | Notice::Lift(_) => Some(notice.clone()),
            _ => None,
        };
        let notices: Vec<Notice> = message.notices.iter().filter_map(safe).collect::<Vec<_>>();
        if !notices.is_empty() {
            let tick = self.take_notices(&notices, false);
            if !is_durable && self.disk.is_in_use() && !message.cleared {
                // The sender's disk failed it, but this tab's may not. If it does, they come back.
                let mut notices = notices;
                notices.retain(|notice| !self.disk.notices.contains(notice));
                if !notices.is_empty() {
                    self.queue_notices(notices, tick);
                }
            }
        }
        if is_next {
            self.disk.ledger.apply(&message.notices);
        } else if is_durable {
            self.handle_resume();
        } else if message.cleared && self.disk.is_in_use() {
            // The sender has told every tab, so this one need not, should its disk fail too.
            self.disk.missed = Missed::Clear;
            self.disk.erase.get_or_insert(message.epoch.max(1));
            self.disk.epochs.push(message.epoch.max(1));
            self.disk.due = true;
        }
    }

    /// The tab may have missed messages: it was frozen, or in the back/forward cache.
    pub fn handle_resume(&mut self) {
        self.reads.sync = true;
    }

    /// Takes in a ledger that has been read.
    pub(super) fn sync(&mut self, ledger: Ledger) {
        let known = &self.disk.ledger;
        let (is_first, vanished, seq) =
            (self.disk.ledger_is_unknown(), known.birth != 0 && known.birth != ledger.birth, known.seq);
        if !is_first && !vanished && ledger.seq <= seq {
            return;
        }
        if !self.disk.epochs.contains(&ledger.epoch) {
            self.disk.epochs.push(ledger.epoch);
            if !is_first {
                self.wipe();
                self.effect(Effect::Cleared);
            }
        }
        self.disk.first_seq.get_or_insert(ledger.seq);
        let tick = self.next_tick();
        if is_first {
            // What memory has by now is `initialData`, or was fetched blindly.
            for order in self.orders.handles() {
                let state = &self.orders[order];
                if state.holds_ids() && ledger.mentions::<J>(self.order_owner(order)) {
                    self.revoke_order(order, tick);
                }
            }
        } else {
            if vanished || seq < ledger.floor {
                let was_reset = ledger
                    .marks
                    .iter()
                    .any(|(at, mark)| mark.reach == Reach::Reset && (vanished || *at > seq));
                self.revoke(
                    &Target::new(if was_reset { Reach::Reset } else { Reach::All }, "", "", ""),
                    tick,
                    false,
                );
            }
            for (_, target) in ledger.log.iter().filter(|(at, _)| vanished || *at > seq) {
                self.revoke(target, tick, false);
            }
        }
        let is_mine = |write| self.writes.iter().any(|own| own.name == write);
        let mut ended: Vec<u64> = self.intents.iter().map(|intent| intent.write).collect::<Vec<_>>();
        ended.retain(|&write| {
            !is_mine(write)
                && self.disk.ledger.intents().any(|intent| intent.write == write)
                && ledger.intents().all(|intent| intent.write != write)
        });
        ended.into_iter().for_each(|write| self.release(write));
        for intent in ledger.intents() {
            if !self.disk.is_releasing(intent.write) {
                self.hold(intent);
            }
        }
        if vanished {
            self.disk.first_seq = Some(ledger.seq);
        }
        self.disk.ledger = ledger;
    }

    /// Erases the scope, here, on disk and in the other tabs. Gives the job.
    pub fn clear(&mut self) -> u32 {
        self.wipe();
        self.use_disk(true);
        self.begin_erase();
        self.when_durable(true)
    }

    /// Forgets everything, and leaves the views empty.
    fn wipe(&mut self) {
        while !self.flights.is_empty() {
            self.abort(self.flights.len() - 1);
        }
        self.drop_dirty();
        for view in self.views.handles() {
            self.leave_orders(view);
            self.drop_rows(view, 0);
            self.views[view].cleared = true;
            self.touch_view(view);
        }
        self.reads = Default::default();
        self.reads.sync = true;
        (self.items, self.orders, self.order_keys, self.memory, self.asking) = Default::default();
        for collection in &mut self.collections {
            (collection.index, collection.queues, collection.lagging) = Default::default();
        }
        self.writes.iter_mut().for_each(|write| write.cleared = true);
        self.disk.notices.retain(|notice| !matches!(notice, Notice::Push(..) | Notice::Position(..)));
        self.disk.told = 0;
        self.disk.recent.clear();
    }
}
