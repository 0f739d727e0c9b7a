//! Why no list can loop.
//!
//! Every request for an order belongs to the [`Fetch`] of a view, and a view has one for each cause:
//! a call of the app's, an invalidation, a push or a timer. Each answer either gets the fetch further or
//! spends fuel, and it costs the more, the more often the fetch has had those rows. A list has only so
//! many IDs, so every fetch ends.

use crate::base::{Entry, Failure, Id, Map, Tick};

/// What a fetch may spend without getting further. It is the only limit on requests.
const FUEL: usize = 120;
/// What an answer costs. A page with no rows costs 1, since a backend that filters after paging sends many.
const COST: usize = 4;

/// What has come of one request.
#[derive(Clone, Copy)]
pub enum Step<'a> {
    /// These entries have found their place in the list.
    Placed(&'a [Entry]),
    /// The same, and they have taken a span further.
    Grown(&'a [Entry]),
    /// The request was refused, or its reply could not be placed.
    Wasted,
}

/// The requests that one view makes of one order, for one cause.
#[derive(Default)]
pub struct Fetch {
    cause: Tick,
    /// What it has spent since it last got further.
    spent: usize,
    /// How often it has had each ID.
    seen: Map<Id, usize>,
    /// The view's last request that has failed for good. It may outlast its cause.
    pub failure: Option<Failure>,
}

impl Fetch {
    /// The view asks for something, and its latest cause was at this tick.
    pub fn serve(&mut self, cause: Tick) {
        if cause > self.cause {
            *self = Self { cause, failure: self.failure.take(), ..Self::default() };
        }
    }

    /// The tick of its cause.
    pub fn cause(&self) -> Tick {
        self.cause
    }

    /// Counts a step, and gives whether it may take another.
    pub fn take(&mut self, step: Step) -> bool {
        let entries = if let Step::Placed(entries) | Step::Grown(entries) = step { entries } else { &[] };
        // A page is as new as its newest row, so that an overlap costs nothing.
        let times = entries.iter().map(|entry| self.seen.get(&entry.id).copied().unwrap_or(0)).min();
        for entry in entries {
            let own = self.seen.entry(entry.id.clone()).or_default();
            *own = (*own).max(times.unwrap_or(0) + 1);
        }
        let (spent, rereads) = match (step, times) {
            (Step::Wasted, _) => (self.spent + COST, 0),
            (_, None) => (self.spent + 1, 0),
            (Step::Placed(_), Some(1..)) => (self.spent + COST, 0),
            (_, Some(times)) => (0, times),
        };
        self.spent = spent;
        spent + rereads * COST < FUEL
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn steps(fetch: &mut Fetch, step: Step) -> usize {
        (0..1000).take_while(|_| fetch.take(step)).count()
    }

    #[test]
    fn only_a_new_id_or_a_new_cause_lets_it_go_on() {
        let (mut fetch, page) = (Fetch::default(), [Entry::new("a", false)]);
        fetch.serve(1);
        assert_eq!(steps(&mut fetch, Step::Placed(&page)), 30);
        fetch.serve(1);
        assert_eq!(steps(&mut fetch, Step::Wasted), 0);
        assert!(fetch.take(Step::Placed(&[Entry::new("b", false)])));
        assert_eq!(steps(&mut fetch, Step::Wasted), 29);
        fetch.serve(2);
        assert_eq!(steps(&mut fetch, Step::Placed(&[])), 119);
    }

    #[test]
    fn it_cannot_start_over_for_ever() {
        let (mut fetch, page) = (Fetch::default(), [Entry::new("a", false)]);
        assert_eq!(steps(&mut fetch, Step::Grown(&page)), 30);
    }

    #[test]
    fn it_may_read_a_long_list_twice_in_turn_or_side_by_side() {
        let pages: Vec<_> = (0..100).map(|id| [Entry::new(&id.to_string(), true)]).collect();
        let mut fetch = Fetch::default();
        assert!(pages.iter().chain(&pages).all(|page| fetch.take(Step::Grown(page))));
        fetch.serve(1);
        assert!(pages.iter().flat_map(|page| [page, page]).all(|page| fetch.take(Step::Grown(page))));
    }

    #[test]
    fn pages_that_take_turns_run_out_too() {
        let (mut fetch, pages) = (Fetch::default(), ["a", "b", "c"].map(|id| [Entry::new(id, false)]));
        assert_eq!(
            pages.iter().cycle().take(1000).take_while(|page| fetch.take(Step::Placed(*page))).count(),
            32
        );
    }
}
