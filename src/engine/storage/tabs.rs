//! Following the other tabs, through their messages and through the ledger.

use super::{Schedule, Storage};
use crate::base::{Millis, Set};
use crate::engine::effect::Missed;
use crate::json::Json;
use crate::store::{Intent, Ledger, Message, Notice, Reach, Target};

/// What memory must take in from another tab's message.
#[derive(Default)]
pub(crate) struct Heard {
    pub(crate) is_cleared: bool,
    pub(crate) notices: Vec<Notice>,
    /// Those that the sender's disk failed to take. This tab's may not.
    pub(crate) unwritten: Vec<Notice>,
}

/// What memory must take in from a ledger that has been read.
#[derive(Default)]
pub(crate) struct News {
    pub(crate) is_cleared: bool,
    /// Whether it is the first to be seen, so that all that it mentions is stale.
    pub(crate) is_first: bool,
    pub(crate) revoked: Vec<Target>,
    pub(crate) ended_writes: Vec<u64>,
    pub(crate) writes: Vec<Intent>,
}

/// Out of order, only what makes things stale or ends a write is safe to take. The ledger has the rest.
fn out_of_order(notice: &Notice) -> Option<Notice> {
    match notice {
        Notice::Push(target, _) => Some(Notice::Stale(target.clone())),
        Notice::Stale(target) if target.reach == Reach::Gone => {
            Some(Notice::Stale(Target { reach: Reach::Item, ..target.clone() }))
        }
        Notice::Stale(_) | Notice::Lift(_) | Notice::Release(_) => Some(notice.clone()),
        _ => None,
    }
}

impl<J: Json> Storage<J> {
    pub(crate) fn hear(&mut self, text: &str, now: Millis) -> Heard {
        let Some(message) = Message::read(text) else {
            self.read_ledger();
            return Heard::default();
        };
        let is_durable = message.birth != 0;
        let is_same_ledger = is_durable && message.birth == self.ledger.birth;
        if is_same_ledger
            && message.seq <= self.ledger.seq
            && self.first_seq.is_some_and(|first| message.seq > first)
        {
            // The start of a write may have come in a message alone, and so never have been in the ledger.
            let notices = message.notices.into_iter().filter(|notice| matches!(notice, Notice::Release(_)));
            return Heard { notices: notices.collect(), ..Heard::default() };
        }
        let is_next =
            is_same_ledger && message.seq == self.ledger.seq + 1 && message.epoch == self.ledger.epoch;

        // What was fetched before the ledger was first seen may predate even the epoch found there.
        let fetched_before = self.ledger_known_at > 0 && self.first_seq >= Some(message.seq);
        let is_cleared =
            message.cleared && (!is_durable || fetched_before || !self.epochs.contains(&message.epoch));
        if is_cleared {
            self.epochs.push(message.epoch);
        }

        if is_next {
            self.ledger.apply(&message.notices, now);
        } else if is_durable {
            self.read_ledger();
        } else if message.cleared && self.is_in_use() {
            // The sender has told every tab, so this one need not, should its disk fail too.
            self.missed = Missed::Clear;
            self.urgent.erase.get_or_insert(message.epoch.max(1));
            self.epochs.push(message.epoch.max(1));
            self.schedule = Schedule::Now;
        }

        let is_in_order = is_next || !is_durable || !self.is_working();
        let notices = if is_in_order {
            message.notices
        } else {
            message.notices.iter().filter_map(out_of_order).collect()
        };
        let is_relayed = !is_durable && self.is_in_use() && !message.cleared;
        // If this tab's disk fails too, they come back.
        let unwritten = notices.iter().filter(|notice| is_relayed && !self.urgent.notices.contains(notice));
        Heard { is_cleared, unwritten: unwritten.cloned().collect(), notices }
    }

    /// Makes `ledger` the known one, if it is newer, and gives what has happened in between.
    pub(crate) fn take_ledger(&mut self, ledger: &Ledger) -> Option<News> {
        let (is_first, seq) = (self.first_seq.is_none(), self.ledger.seq);
        let has_vanished = self.ledger.birth != 0 && self.ledger.birth != ledger.birth;
        if !is_first && !has_vanished && ledger.seq <= seq {
            return None;
        }
        let mut news = News { is_first, ..News::default() };
        if !self.epochs.contains(&ledger.epoch) {
            self.epochs.push(ledger.epoch);
            news.is_cleared = !is_first;
        }
        if let Some(writing) = self.writing.as_mut().filter(|_| news.is_cleared) {
            writing.urgent.drop_data();
        }
        if is_first || has_vanished {
            self.first_seq = Some(ledger.seq);
        }

        if !is_first {
            let known = if has_vanished { 0 } else { seq };
            if has_vanished || seq < ledger.floor {
                let was_reset =
                    ledger.marks.iter().any(|(at, mark)| *at > known && mark.reach == Reach::Reset);
                news.revoked.push(Target::new(if was_reset { Reach::Reset } else { Reach::All }, "", "", ""));
            }
            news.revoked.extend(ledger.since(known).cloned());
        }

        let under_way: Set<u64> = ledger.intents().map(|intent| intent.write).collect();
        news.ended_writes = self
            .ledger
            .intents()
            .map(|intent| intent.write)
            .filter(|write| !under_way.contains(write))
            .collect();
        let ending = self.ending_writes();
        news.writes = ledger.intents().filter(|intent| !ending.contains(&intent.write)).cloned().collect();
        self.ledger = ledger.clone();
        Some(news)
    }

    /// The writes that have ended here, but not yet on disk.
    pub(crate) fn ending_writes(&self) -> Set<u64> {
        let writing = self.writing.iter().flat_map(|writing| &writing.urgent.notices);
        let write_of =
            |notice: &Notice| if let Notice::Release(write) = notice { Some(*write) } else { None };
        writing.chain(&self.urgent.notices).filter_map(write_of).collect()
    }
}
