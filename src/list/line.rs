//! A grid's slots laid out for pushes. Each knows only its distance from the one before, so that
//! a push shifts all later ones by changing one number.

use std::collections::VecDeque;

use super::push::recount;
use super::{Extent, Push, Slot};
use crate::base::{Entry, Id, Set};

#[derive(Default)]
pub(super) struct Line {
    /// Each slot, after a count of the unknown positions just before it.
    slots: VecDeque<(u64, Slot)>,
    /// Every ID that is or was in it.
    ids: Set<Id>,
    /// The position after the last slot.
    end: u64,
}

impl Line {
    pub(super) fn append(&mut self, position: u64, slot: Slot) {
        self.ids.extend(slot.entry.as_ref().map(|entry| entry.id.clone()));
        self.slots.push_back((position - self.end, slot));
        self.end = position + 1;
    }

    pub(super) fn into_slots(self) -> impl Iterator<Item = (u64, Slot)> {
        self.slots.into_iter().scan(0, |next, (gap, slot)| {
            *next += gap + 1;
            Some((*next - 1, slot))
        })
    }

    fn find(&self, test: impl Fn(&Entry) -> bool) -> Option<usize> {
        self.slots.iter().position(|(_, slot)| slot.entry.as_ref().is_some_and(&test))
    }

    fn remove(&mut self, index: usize) {
        let gap = self.slots.remove(index).map_or(0, |(gap, _)| gap);
        self.end -= 1;
        match self.slots.get_mut(index) {
            Some((next_gap, _)) => *next_gap += gap,
            None => self.end -= gap,
        }
    }

    /// Puts the pushed entry in, and gives whether the list has it now. One that falls between two
    /// known stretches only shifts the later one.
    fn insert(&mut self, push: &Push, length: Option<u64>, extent: &Extent) -> bool {
        let entry = Some(push.entry.clone());
        self.ids.insert(push.entry.id.clone());
        let (index, stamp, joins) = match (self.find(|other| push.precedes(other)), length) {
            (Some(index), _) => (index, self.slots[index].1.stamp, self.slots[index].0 == 0),
            (None, None) => return false,
            (None, Some(length)) if length > self.end => return true,
            // It goes last, before the slots that say that the list has ended.
            (None, Some(length)) => {
                let (mut index, mut end) = (self.slots.len(), self.end);
                while end > length {
                    index -= 1;
                    end -= self.slots[index].0 + 1;
                }
                (index, extent.stamp, end == length)
            }
        };
        self.end += 1;
        if joins {
            self.slots.insert(index, (0, Slot { entry, stamp }));
        } else {
            self.slots[index].0 += 1;
        }
        true
    }

    pub(super) fn push(&mut self, push: &Push, extent: &mut Extent) {
        let id = &push.entry.id;
        let old = if self.ids.contains(id) { self.find(|entry| entry.id == *id) } else { None };
        if let Some(index) = old {
            // An entry that keeps its score keeps its place, however the backend breaks ties.
            let keeps_score =
                |old: &&mut Entry| !push.delete && old.score.is_some() && old.score == push.entry.score;
            if let Some(entry) = self.slots[index].1.entry.as_mut().filter(keeps_score) {
                return *entry = push.entry.clone();
            }
            self.remove(index);
        }
        let length = extent.length().map(|length| recount(length, old.is_some(), false));
        let is_added = !push.delete && self.insert(push, length, extent);
        extent.end = extent.end.map(|end| recount(recount(end, old.is_some(), false), false, is_added));
        extent.total =
            extent.total.map(|total| recount(total, old.is_some() && push.delete, old.is_none() && is_added));
    }
}
