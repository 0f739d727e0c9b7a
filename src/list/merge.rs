//! Merging sorted lists, each of which is known only up to some point.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use super::Span;
use crate::base::{Entry, Side};

/// The start of one sorted list.
pub struct Input<'a> {
    /// Its known entries.
    pub entries: &'a [Entry],
    /// If they had to be sorted, how many it has loaded: any of those may be among the first.
    pub sorted_from: Option<usize>,
    /// Whether they are all.
    pub ended: bool,
    /// How many of them have been merged.
    pub used: usize,
}

impl Input<'_> {
    /// Whether it must be read further before a merge can go on.
    pub fn has_run_out(&self) -> bool {
        self.used >= self.entries.len() && !self.ended
    }

    /// How many of its entries `merged` rests on. Unless it gave the last one, that takes in
    /// its next entry or its end, which is why no other of its entries came earlier.
    pub fn needed(&self, merged: &Span, is_blocked: bool) -> usize {
        let last = self.entries[..self.used].last().map(|entry| &entry.id);
        let gave_last = last.is_some() && last == merged.entries().last().map(|entry| &entry.id);
        match self.sorted_from {
            _ if self.has_run_out() => self.sorted_from.unwrap_or(self.used) + usize::from(is_blocked),
            Some(loaded) => loaded,
            None => self.used + usize::from(!gave_last),
        }
    }
}

/// A list's entries by score, where the backend has some out of their place, as it has a pinned post.
#[derive(Default)]
pub struct Sorted {
    /// How many entries it has looked at.
    count: usize,
    /// None while they are in order.
    entries: Option<Vec<Entry>>,
}

impl Sorted {
    /// Takes in a list that has at most grown. Gives whether any entry may have changed its index.
    pub fn follow(&mut self, all: &[Entry], descending: bool) -> bool {
        let is_above = |a: &Entry, b: &Entry| if descending { a.score > b.score } else { a.score < b.score };
        let mut has_moved = false;
        for index in std::mem::replace(&mut self.count, all.len())..all.len() {
            if self.entries.is_none() && index > 0 && is_above(&all[index], &all[index - 1]) {
                self.entries = Some(all[..index].to_vec());
            }
            if let Some(entries) = &mut self.entries {
                let place = entries.partition_point(|other| !is_above(&all[index], other));
                has_moved |= place < entries.len();
                entries.insert(place, all[index].clone());
            }
        }
        has_moved
    }

    /// `all` as an input to a merge. An entry that belongs below the last that has come must wait for more.
    pub fn input<'a>(&'a self, all: &'a [Entry], ended: bool, used: usize) -> Input<'a> {
        let Some((entries, last)) = self.entries.as_ref().zip(all.last()) else {
            return Input { entries: all, sorted_from: None, ended, used };
        };
        let count =
            entries.iter().rposition(|entry| ended || entry.id == last.id).map_or(0, |index| index + 1);
        Input { entries: &entries[..count], sorted_from: Some(all.len()), ended, used }
    }
}

/// A child's next entry. The one that comes first is the greatest.
struct Head<'a> {
    entry: &'a Entry,
    child: usize,
    descending: bool,
}

impl Ord for Head<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.entry
            .precedes(other.entry, self.descending)
            .cmp(&other.entry.precedes(self.entry, self.descending))
    }
}

impl PartialOrd for Head<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Head<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Head<'_> {}

/// Adds to `merged` until it has `need` entries. Gives true if it stops before that because an input
/// has run out, whose next entry might come first.
pub fn merge(inputs: &mut [Input], merged: &mut Span, need: usize, descending: bool) -> bool {
    let (mut heads, mut is_blocked) = (BinaryHeap::new(), false);
    let mut advance = 0..inputs.len();
    loop {
        for child in advance {
            let Input { entries, used, .. } = inputs[child];
            heads.extend(entries.get(used).map(|entry| Head { entry, child, descending }));
            is_blocked |= inputs[child].has_run_out();
        }
        merged.ends[Side::After] = heads.is_empty() && !is_blocked;
        if merged.entries().len() >= need {
            return false;
        }
        let Some(Head { entry, child, .. }) = heads.pop().filter(|_| !is_blocked) else { return is_blocked };
        merged.insert(merged.count(), entry);
        inputs[child].used += 1;
        advance = child..child + 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_merge_rests_on_the_entries_that_it_passed_over() {
        let entries = |ids: &[&str]| ids.iter().map(|id| Entry::new(id, true)).collect::<Vec<_>>();
        let lists = [entries(&["9", "1"]), entries(&["8", "7", "6"]), entries(&[])];
        let mut inputs =
            lists.each_ref().map(|entries| Input { entries, sorted_from: None, ended: true, used: 0 });
        let mut merged = Span::default();
        let is_blocked = merge(&mut inputs, &mut merged, 3, true);
        assert_eq!(merged.entries().iter().map(|entry| &*entry.id).collect::<String>(), "987");
        assert_eq!(inputs.map(|input| input.needed(&merged, is_blocked)), [2, 2, 1]);
    }
}
