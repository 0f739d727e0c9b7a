//! Changing a cached list with no request.

use super::Engine;
use super::order::{Load, Part, Query};
use crate::base::{Error, Tick};
use crate::json::Json;
use crate::list::Push;
use crate::store::{Notice, Reach, Target};

/// No time in seconds is this large, and no time in milliseconds since 1974 is this small.
const LEAST_MILLIS: f64 = 1e11;

impl<J: Json> Engine<J> {
    /// Takes `list.add` or `list.delete`.
    pub(super) fn push(&mut self, list: u32, query: &Query<J>, mut push: Push) -> Result<(), Error> {
        let options = &self.lists[list as usize];
        if options.merge.is_some() {
            return Err(Error::config(&[
                "push into the lists that ",
                &options.name,
                " merges, not into the merge",
            ]));
        } else if options.score.is_some() && push.entry.score.is_none() && !push.delete {
            return Err(Error::bad(&["the entry ", &push.entry.id, " has no score"]));
        }
        let target = Target::new(
            Reach::Order,
            &self.collections[options.collection as usize].name,
            &options.name,
            &query.key,
        );
        let bucket = options.bucket.zip(push.entry.score.as_mut()).map(|(unit, score)| {
            *score *= if score.abs() < LEAST_MILLIS { 1000.0 } else { 1.0 };
            unit.number(*score)
        });
        let home = (options.bucket.is_some() == bucket.is_some()).then(|| self.order(list, query, bucket));
        let tick = self.next_tick();
        for order in self.orders_of(&target, tick) {
            // An entry that moves to another bucket leaves its old one.
            if home.is_some() && bucket.is_none() || self.orders[order].bucket.is_some() {
                let push =
                    Push { delete: push.delete || self.orders[order].bucket != bucket, ..push.clone() };
                self.orders[order].queued_pushes.push((push.clone(), [false; 3]));
                self.note_push(order, push);
                self.apply_pushes(order);
            } else if push.reveal {
                self.orders[order].reveals = true;
                self.touch_order(order);
            }
        }
        self.queue_notices(vec![Notice::Push(target, push)], tick);
        Ok(())
    }

    /// Takes another tab's push. What is only partly in memory goes stale instead.
    pub(super) fn follow_push(&mut self, target: &Target, push: &Push, tick: Tick) {
        for order in self.orders_of(target, tick) {
            let state = &self.orders[order];
            let unit = self.lists[state.list as usize].bucket;
            let bucket = unit.zip(push.entry.score).map(|(unit, score)| unit.number(score));
            if state.stored.iter().any(|stored| stored.load == Load::Head) || state.reading > 0 {
                self.revoke_order(order, tick);
            } else if push.delete || bucket.is_none() || state.bucket.is_some() {
                // An entry that moves to another bucket leaves its old one.
                let push = Push { delete: push.delete || bucket != state.bucket, ..push.clone() };
                self.apply_push(order, &push, [true; 3]);
                self.note_push(order, push);
            }
        }
    }

    /// Applies the queued pushes to each part that has been read.
    pub(super) fn apply_pushes(&mut self, handle: u32) {
        if self.orders[handle].queued_pushes.is_empty() {
            return;
        }
        let loaded = [
            self.load_chain(handle, Part::Chain, true),
            self.load_chain(handle, Part::Feed, true),
            self.load_block(handle, 0)
                && self.orders[handle].grid.blocks.iter().all(|block| block.loaded || !block.requested),
        ];
        for (push, had) in std::mem::take(&mut self.orders[handle].queued_pushes) {
            self.apply_push(handle, &push, [0, 1, 2].map(|part| loaded[part] && !had[part]));
            let had = [0, 1, 2].map(|part| loaded[part] || had[part]);
            if had.contains(&false) {
                self.orders[handle].queued_pushes.push((push, had));
            }
        }
        self.orders[handle].stored.iter_mut().for_each(|stored| stored.dirty = true);
        self.save_order(handle);
    }

    fn apply_push(&mut self, handle: u32, push: &Push, [chain, feed, grid]: [bool; 3]) {
        let order = &mut self.orders[handle];
        if let Some(run) = order.chain.run.as_mut().filter(|_| chain) {
            run.push(push);
        }
        if feed {
            order.feed.push(push);
        }
        if grid {
            order.grid.push(push);
        }
        self.touch_order(handle);
    }

    /// Keeps a push for the replies that may predate it.
    fn note_push(&mut self, handle: u32, push: Push) {
        let tick = self.next_tick();
        let order = &mut self.orders[handle];
        order.pushed_at = tick;
        if order.pending.is_empty() && order.chain.walk.is_none() && order.feed.chain.walk.is_none() {
            order.pushes.clear();
        } else {
            order.pushes.push((tick, push));
        }
    }
}
