//! Which views read an order. Those of the grid are kept by position, so that a page that arrives
//! finds its own among thousands.

use super::Part;
use crate::engine::handles::{OrderId, Priority, ViewId};

/// A view's interest in the positions from `start` up to `end`.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Watcher {
    pub(super) view: ViewId,
    pub(super) priority: Priority,
    /// Whether it only reads ahead.
    pub(super) is_ahead: bool,
    /// Whether it keeps the whole list for those within it.
    pub(super) is_keeper: bool,
    pub(super) part: Part,
    pub(super) start: u64,
    pub(super) end: u64,
}

/// A view's receipt for that, with which it leaves again.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Watch {
    pub(super) order: OrderId,
    pub(super) watcher: Watcher,
}

#[derive(Default)]
pub(super) struct Watchers {
    /// Sorted by their start.
    of_grid: Vec<Watcher>,
    /// The length of the longest of those, or more.
    longest: u64,
    others: Vec<Watcher>,
}

impl Watchers {
    pub(super) fn len(&self) -> usize {
        self.of_grid.len() + self.others.len()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &Watcher> {
        self.of_grid.iter().chain(&self.others)
    }

    /// Those that do not read the grid.
    pub(super) fn others(&self) -> impl Iterator<Item = &Watcher> {
        self.others.iter()
    }

    fn first_from(&self, start: u64) -> usize {
        self.of_grid.partition_point(|watcher| watcher.start < start)
    }

    /// Those that read any position of the grid from `start` up to `end`.
    pub(super) fn in_range(&self, start: u64, end: u64) -> impl Iterator<Item = &Watcher> {
        let near = &self.of_grid[self.first_from(start.saturating_sub(self.longest))..];
        near.iter().take_while(move |watcher| watcher.start < end).filter(move |watcher| watcher.end > start)
    }

    pub(super) fn add(&mut self, watcher: Watcher) {
        if watcher.part == Part::Grid {
            self.longest = self.longest.max(watcher.end - watcher.start);
            self.of_grid.insert(self.first_from(watcher.start), watcher);
        } else {
            self.others.push(watcher);
        }
    }

    pub(super) fn remove(&mut self, watcher: &Watcher) {
        let first = self.first_from(watcher.start);
        let (list, first) =
            if watcher.part == Part::Grid { (&mut self.of_grid, first) } else { (&mut self.others, 0) };
        if let Some(index) = list[first..].iter().position(|other| other == watcher) {
            list.remove(first + index);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_finds_just_the_views_that_overlap_it() {
        let watcher = |view: u32, start, end| Watcher {
            view: view.into(),
            priority: Priority::Visible,
            is_ahead: false,
            is_keeper: false,
            part: Part::Grid,
            start,
            end,
        };
        let mut watchers = Watchers::default();
        for (view, (start, end)) in (0..).zip([(40, 60), (0, 500), (20, 40), (60, 80), (20, 41)]) {
            watchers.add(watcher(view, start, end));
        }
        let views = |watchers: &Watchers| {
            watchers.in_range(40, 60).map(|watcher| watcher.view.into()).collect::<Vec<u32>>()
        };
        assert_eq!(views(&watchers), [1, 4, 0]);
        watchers.remove(&watcher(4, 20, 41));
        assert_eq!(views(&watchers), [1, 0]);
    }
}
