//! Changes to a list that come with no request.

use crate::base::Entry;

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

    /// Applies this to `entries`, which start at the head of a list and perhaps reach its end.
    /// Gives the positions at which an entry was taken out, and put in.
    pub fn apply(&self, entries: &mut Vec<Entry>, ended: bool) -> (Option<usize>, Option<usize>) {
        let removed = entries.iter().position(|entry| entry.id == self.entry.id);
        (removed, self.replace(entries, removed, ended))
    }

    /// The same, where the entry is known to be at `removed`. Gives where it is put in.
    pub(super) fn replace(
        &self,
        entries: &mut Vec<Entry>,
        removed: Option<usize>,
        ended: bool,
    ) -> Option<usize> {
        let old = removed.map(|index| entries.remove(index));
        // An entry that keeps its score keeps its place, however the backend breaks ties.
        let unmoved = removed
            .filter(|_| self.entry.score.is_some() && old.is_some_and(|old| old.score == self.entry.score));
        let place = unmoved.or_else(|| entries.iter().position(|other| self.precedes(other)));
        let added = place.or(ended.then_some(entries.len())).filter(|_| !self.delete);
        if let Some(index) = added {
            entries.insert(index, self.entry.clone());
        }
        added
    }
}

/// `count` after an entry was perhaps taken out, and one perhaps put in.
pub(super) fn recount(count: u64, removed: bool, added: bool) -> u64 {
    (count + u64::from(added)).saturating_sub(removed.into())
}
