//! An order's rule, and the moves that its rows may lack.

use std::rc::Rc;

use super::Order;
use crate::base::{Error, Tick};
use crate::engine::context::Context;
use crate::engine::handles::ListId;
use crate::json::Json;
use crate::rule::{Move, Moves, Rule};

pub(super) struct Ruled<J> {
    rule: Option<Rc<Rule>>,
    moves: Moves<J>,
}

impl<J> Default for Ruled<J> {
    fn default() -> Self {
        Self { rule: None, moves: Moves::default() }
    }
}

impl<J> Ruled<J> {
    pub(super) fn forget_rule(&mut self) {
        self.rule = None;
    }
}

impl<J: Json> Order<J> {
    pub(crate) fn rule(&self) -> Option<&Rc<Rule>> {
        self.ruled.rule.as_ref()
    }

    pub(crate) fn moves(&self) -> &Moves<J> {
        &self.ruled.moves
    }

    /// Reads its rule, if it has one that is yet to be read, and whose shape is not known to be `wrong`.
    pub(super) fn read_rule(&mut self, cx: &Context<J>, wrong: &[(ListId, String)]) -> Result<(), Error> {
        let is_unread = || self.rule().is_none() && self.query.value.member("base").is_none();
        let Some(rule) = self.query.rule.as_ref().filter(|_| is_unread()) else { return Ok(()) };
        let name = &cx.catalog[self.list].name;
        let rule = Rule::read(rule)
            .map_err(|error| Error::config(&["the rule of list \"", name, "\": ", &error.message]))?;
        let is_wrong = wrong.iter().any(|(list, shape)| *list == self.list && *shape == rule.shape());
        self.ruled.rule = (!is_wrong).then(|| Rc::new(rule));
        Ok(())
    }

    /// An item is newer than the order, and belongs elsewhere.
    pub(crate) fn add_move(&mut self, one: Move<J>) {
        let asked = self.asks.started_at().unwrap_or(self.latest.map_or(0, |latest| latest.arrived));
        self.ruled.moves.add(one, asked);
    }

    /// A reply has come, after which no row may lack some of the moves.
    pub(super) fn forget_old_moves(&mut self) {
        if self.moves().count() > 0 && self.asks.is_empty() && !self.spans.is_walking() {
            let mut oldest = Tick::MAX;
            for span in self.spans.all() {
                span.segments().iter().for_each(|segment| oldest = oldest.min(segment.joined().lease));
            }
            for block in &self.grid.blocks {
                block.slots.iter().flatten().for_each(|slot| oldest = oldest.min(slot.stamp.lease));
            }
            self.ruled.moves.forget_before(if oldest == Tick::MAX { 0 } else { oldest });
        }
    }

    /// Keeps a move, if the item has left the order, entered it or moved in it.
    pub(super) fn follow_move(&mut self, cx: &mut Context<J>, one: &Move<J>, is_announced: bool) {
        let (Some(rule), id) = (self.rule(), &one.entry.id) else { return };
        let [before, after] = [&one.before, &one.after]
            .map(|facts| facts.as_ref().map_or(Some(false), |facts| rule.matches(facts)));
        // With no earlier copy, it may have left any part of the list that is not held.
        let may_have_left = one.before.is_none() && !one.is_new && !self.moves().has(id) && !self.is_whole();
        let both = one.before.as_ref().zip(one.after.as_ref());
        let is_concerned = match [before, after] {
            [Some(false), Some(false)] => may_have_left || self.has(id),
            [Some(true), Some(true)] => rule.is_partial || both.is_none_or(|(a, b)| !rule.keeps_place(a, b)),
            _ => true,
        };
        if !is_concerned {
            return self.ruled.moves.update(one);
        }
        self.add_move(one.clone());
        // Where all that reads it has every row, the move says all that a refresh would.
        let is_kept = after.is_some()
            && !self.watchers.is_empty()
            && self.watchers.all().all(|watcher| watcher.is_keeper)
            && self.asks.is_empty()
            && self.is_whole();
        if is_announced && !is_kept && self.validity.follow(one.at) {
            self.touch(cx);
        }
    }
}
