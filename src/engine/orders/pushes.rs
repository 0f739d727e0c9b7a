//! The pushes (`list.add` and `list.delete`) that some part of an order has yet to take.

use super::{Order, Part};
use crate::base::Tick;
use crate::engine::context::Context;
use crate::json::Json;
use crate::list::Push;

const PUSHED_PARTS: [Part; 2] = [Part::Grid, Part::Spans];

#[derive(Default)]
pub(super) struct Pushes {
    /// For each of [`PUSHED_PARTS`], this tab's pushes that wait for it to be read.
    own: [Vec<Push>; PUSHED_PARTS.len()],
    /// Other tabs' pushes. Those have stored them, so only what is in memory takes them.
    foreign: Vec<Push>,
    /// Those that replies still to come may predate.
    since_requests: Vec<(Tick, Push)>,
    last_at: Tick,
}

impl Pushes {
    pub(super) fn since_requests(&self) -> &[(Tick, Push)] {
        &self.since_requests
    }

    /// Blocks read from the disk with an earlier lease lack a push.
    pub(super) fn last_at(&self) -> Tick {
        self.last_at
    }
}

impl<J: Json> Order<J> {
    /// Takes a push into `bucket`. An entry that moves to another bucket leaves this one.
    pub(super) fn note_push(&mut self, tick: Tick, push: &Push, bucket: Option<i64>, is_own: bool) {
        let (pushes, push) =
            (&mut self.pushes, Push { delete: push.delete || self.bucket != bucket, ..push.clone() });
        pushes.last_at = tick;
        if self.asks.is_empty() && !self.spans.is_walking() {
            pushes.since_requests.clear();
        } else {
            pushes.since_requests.push((tick, push.clone()));
        }
        if is_own {
            pushes.own.iter_mut().for_each(|waiting| waiting.push(push.clone()));
        } else {
            pushes.foreign.push(push);
        }
    }

    /// Applies the pushes that have been taken, all in one pass.
    pub(super) fn apply_pushes(&mut self, cx: &mut Context<J>) {
        let foreign = std::mem::take(&mut self.pushes.foreign);
        PUSHED_PARTS.into_iter().for_each(|part| self.push_into(part, &foreign));
        self.apply_own_pushes(cx);
        self.touch(cx);
    }

    /// Has each part read, and applies this tab's pushes to those that have been.
    pub(super) fn apply_own_pushes(&mut self, cx: &mut Context<J>) {
        if self.pushes.own.iter().all(Vec::is_empty) {
            return;
        }
        for (index, part) in PUSHED_PARTS.into_iter().enumerate() {
            let is_loaded = match part {
                Part::Spans => self.load_spans(cx),
                _ => {
                    self.load_block(cx, 0) && self.grid.blocks.iter().all(|own| own.loaded || !own.requested)
                }
            };
            if is_loaded {
                let pushes = std::mem::take(&mut self.pushes.own[index]);
                self.push_into(part, &pushes);
            }
        }
        self.save_spans(cx);
        self.touch(cx);
    }

    fn push_into(&mut self, part: Part, pushes: &[Push]) {
        if part == Part::Grid {
            self.grid.push(pushes)
        } else {
            pushes.iter().for_each(|push| self.spans.push(push))
        }
    }
}
