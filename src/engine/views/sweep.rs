//! A sweep, the view behind `list.iterate`: it shows the first rows that it has not given yet.

use super::View;
use crate::base::{Entry, Id, Set};
use crate::json::Json;

/// How far `list.iterate` has got.
#[derive(Default)]
pub(super) struct Sweep {
    yielded: Set<Id>,
    /// How many of the order's first entries are all among those.
    passed: usize,
}

impl<J: Json> View<J> {
    /// The first entries that a sweep has not given. It reads further if those are too few.
    pub(super) fn next_of_sweep(&mut self) -> Vec<(u64, Entry)> {
        let (entries, sweep) = (self.placed.entries(), &mut self.sweep);
        sweep.passed = sweep.passed.min(self.placed.kept());
        sweep.passed +=
            entries[sweep.passed..].iter().take_while(|(_, entry)| sweep.yielded.contains(&entry.id)).count();
        let mut rest = entries[sweep.passed..].iter().filter(|(_, entry)| !sweep.yielded.contains(&entry.id));
        let next: Vec<_> = rest.by_ref().take(self.count as usize).cloned().collect();
        let lacking = u64::from(self.count) - next.len() as u64;
        if lacking > 0 && self.order.is_complete && self.order.has_next {
            (self.start, self.must_read_order) = (self.start + lacking, true);
        }
        self.order.has_next |= rest.next().is_some();
        next
    }

    /// A sweep has given its rows, and goes on.
    pub(super) fn sweep_on(&mut self) {
        let yielded =
            self.overlay.iter().flat_map(|overlay| overlay.entries()).map(|(_, entry)| entry.id.clone());
        self.sweep.yielded.extend(yielded);
    }
}
