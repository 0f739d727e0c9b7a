//! Merging sorted lists, each of which is known only up to some point.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use super::Run;
use crate::base::Entry;

/// The start of one sorted list.
pub struct Child {
    /// Its known entries.
    pub entries: Vec<Entry>,
    /// Whether they are all.
    pub ended: bool,
}

/// The start of a merged list.
#[derive(Default)]
pub struct Merged {
    /// The entries whose place is certain.
    pub run: Run,
    /// How many entries of each child went into it.
    pub used: Vec<usize>,
    /// The children that must be read further before it can go on.
    pub blocked: Vec<usize>,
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

/// Merges up to `need` entries. It stops where an unfinished child runs out, since that child's
/// next entry might come first.
pub fn merge(children: &[Child], need: usize, descending: bool) -> Merged {
    let mut merged = Merged { used: vec![0; children.len()], ..Merged::default() };
    let mut heads = BinaryHeap::new();
    let mut advance = 0..children.len();
    loop {
        for child in advance {
            match children[child].entries.get(merged.used[child]) {
                Some(entry) => heads.push(Head { entry, child, descending }),
                None if children[child].ended => {}
                None => merged.blocked.push(child),
            }
        }
        merged.run.ended = heads.is_empty() && merged.blocked.is_empty();
        if merged.run.entries().len() >= need {
            merged.blocked.clear();
            return merged;
        }
        let Some(Head { entry, child, .. }) = heads.pop().filter(|_| merged.blocked.is_empty()) else {
            return merged;
        };
        merged.run.append(std::slice::from_ref(entry));
        merged.used[child] += 1;
        advance = child..child + 1;
    }
}
