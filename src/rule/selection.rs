//! A filter and sort of rows that are all held. Only as many are sorted as a view shows, and a change of
//! one row costs the same however many there are.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::ops::Range;
use std::rc::Rc;

use super::{Facts, Rule};
use crate::base::Entry;
use crate::json::Json;

/// How many more rows are sorted than are wanted, so that some may leave before all are looked at again.
const SPARE_ROWS: usize = 32;

/// A row of a base.
#[derive(Clone)]
pub struct Candidate<J> {
    /// Its ID.
    pub entry: Entry,
    /// Its item.
    pub facts: Rc<Facts<J>>,
    /// Its place in the base, which breaks ties.
    pub rank: u32,
}

impl<J> PartialEq for Candidate<J> {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.facts, &other.facts) && self.rank == other.rank
    }
}

fn compare<J: Json>(rule: &Rule, a: &Candidate<J>, b: &Candidate<J>) -> Ordering {
    // A draft has no ID yet, nor perhaps a time, and those will be the highest so far.
    let by_keys = if b.rank == 0 {
        rule.order(&b.facts, &a.facts, true).reverse()
    } else {
        rule.order(&a.facts, &b.facts, a.rank == 0)
    };
    by_keys.then_with(|| (a.rank, &a.entry.id).cmp(&(b.rank, &b.entry.id)))
}

/// The rule of a list with `within`, and its `test`.
pub struct Selector<J> {
    /// All of it that is data.
    pub rule: Rule,
    /// See [`Json::passes`].
    pub test: Option<J>,
}

impl<J: Json> Selector<J> {
    fn takes(&self, row: &Candidate<J>) -> bool {
        self.rule.matches(&row.facts) == Some(true)
            && self.test.as_ref().is_none_or(|test| row.facts.passes(test))
    }
}

/// A row, and what [`Rule::measure`] gives for it.
struct Sorted<'a, J>(&'a Rule, &'a Candidate<J>, Option<f64>);

impl<J: Json> Ord for Sorted<'_, J> {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self.2, other.2) {
            (Some(own), Some(other)) if own != other => own.total_cmp(&other),
            _ => compare(self.0, self.1, other.1),
        }
    }
}

impl<J: Json> PartialOrd for Sorted<'_, J> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<J: Json> PartialEq for Sorted<'_, J> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl<J: Json> Eq for Sorted<'_, J> {}

/// How many rows pass a rule, and the first of them.
pub struct Selection<J> {
    first: Vec<Candidate<J>>,
    total: usize,
    /// How many it keeps sorted, at most.
    most: usize,
}

impl<J: Json> Selection<J> {
    /// That of `rows`, with the first `count` at least.
    pub fn new(selector: &Selector<J>, rows: &mut dyn Iterator<Item = &Candidate<J>>, count: usize) -> Self {
        let most = if count == 0 { 0 } else { count.saturating_mul(2).saturating_add(SPARE_ROWS) };
        let (mut heap, mut total) = (BinaryHeap::new(), 0);
        for row in rows.filter(|row| selector.takes(row)) {
            total += 1;
            let row = Sorted(&selector.rule, row, selector.rule.measure(&row.facts));
            if heap.len() < most {
                heap.push(row);
            } else if let Some(mut last) = heap.peek_mut().filter(|last| row < **last) {
                *last = row;
            }
        }
        Self { first: heap.into_sorted_vec().into_iter().map(|row| row.1.clone()).collect(), total, most }
    }

    /// How many rows pass.
    pub fn total(&self) -> usize {
        self.total
    }

    /// Whether it has the first `count`.
    pub fn has(&self, count: usize) -> bool {
        self.first.len() >= count.min(self.total)
    }

    /// The entries at these positions.
    pub fn entries(&self, range: Range<usize>) -> Vec<Entry> {
        self.first.iter().take(range.end).skip(range.start).map(|row| row.entry.clone()).collect()
    }

    /// Takes in rows that have changed, each as it was and as it is. Gives false if they are so many that
    /// making it anew is quicker.
    pub fn follow(&mut self, selector: &Selector<J>, changes: &[[Option<Candidate<J>>; 2]]) -> bool {
        // Taking a row out looks through all the sorted ones.
        let leaving = changes.iter().filter(|[old, _]| old.is_some()).count();
        if leaving > SPARE_ROWS && leaving * self.first.len() > 8 * self.total {
            return false;
        }
        for change in changes {
            let [old, new] = change.each_ref().map(|row| row.as_ref().filter(|row| selector.takes(row)));
            if let Some(old) = old {
                self.first.retain(|row| row.entry.id != old.entry.id);
                self.total -= 1;
            }
            if let Some(new) = new {
                let precedes = |row: &Candidate<J>| compare(&selector.rule, row, new).is_lt();
                if self.first.len() == self.total || self.first.last().is_some_and(|last| !precedes(last)) {
                    self.first.insert(self.first.partition_point(precedes), new.clone());
                    self.first.truncate(self.most);
                }
                self.total += 1;
            }
        }
        true
    }
}
