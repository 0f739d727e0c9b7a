//! Changes to a list that come with no request.

use crate::base::{Entry, Side};

/// `list.add` or `list.delete`.
#[derive(Clone, Default, PartialEq, Debug)]
pub struct Push {
    /// The entry to add, or the ID to take out.
    pub entry: Entry,
    /// Whether to take it out.
    pub delete: bool,
    /// Whether a feed shows it without waiting for `showNew()`.
    pub reveal: bool,
    /// Whether the list's scores fall.
    pub descending: bool,
    /// Whether an entry with no score goes last, and not on top.
    pub is_last: bool,
}

impl Push {
    /// Whether the pushed entry belongs before `other`: by score, or else by `is_last`.
    pub fn precedes(&self, other: &Entry) -> bool {
        if self.entry.score.is_none() { !self.is_last } else { self.entry.precedes(other, self.descending) }
    }

    /// Whether it adds an entry at a place that only the app vouches for.
    pub(super) fn is_unscored(&self) -> bool {
        !self.delete && self.entry.score.is_none()
    }

    /// Whether it has no score, and a reply that predates it has the row far from where it puts it.
    /// Then either may be right. `slack` is how many other pushes may lie between.
    pub(super) fn contradicts(&self, entries: &[Entry], ends: [bool; 2], slack: usize) -> Option<bool> {
        let index =
            entries.iter().position(|entry| entry.id == self.entry.id).filter(|_| self.is_unscored())?;
        let (side, distance) =
            if self.is_last { (Side::After, entries.len() - 1 - index) } else { (Side::Before, index) };
        Some(!ends[side] || distance >= slack)
    }

    /// Where the entry goes among `entries`, once it is out of its `old` place, if that is known to
    /// be among them. `ends` says on which sides they end the list.
    pub(super) fn place(&self, entries: &[Entry], old: Option<usize>, ends: [bool; 2]) -> Option<usize> {
        // An entry that keeps its score keeps its place, however the backend breaks ties.
        let keeps_score = |old: &usize| self.entry.score.is_some() && entries[*old].score == self.entry.score;
        if self.delete || old.filter(keeps_score).is_some() {
            return old.filter(|_| !self.delete);
        }
        let others = entries.iter().filter(|other| other.id != self.entry.id);
        let index = others.take_while(|other| !self.precedes(other)).count();
        let count = entries.len() - usize::from(old.is_some());
        ((index > 0 || ends[Side::Before]) && (index < count || ends[Side::After])).then_some(index)
    }
}

/// `count` after an entry was perhaps taken out, and one perhaps put in.
pub(super) fn recount(count: u64, removed: bool, added: bool) -> u64 {
    (count + u64::from(added)).saturating_sub(removed.into())
}
