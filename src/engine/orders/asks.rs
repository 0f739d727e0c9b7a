//! The requests that views want for one order, from when they are asked for until they have ended.

use super::{Part, Rows};
use crate::base::{Ask, Failure, Map, Millis, Page, Stamp, Tick};
use crate::engine::handles::ViewId;
use crate::list::{Doubt, Fetch, Identity, Step};

/// A request for an order that is queued or under way.
pub(super) struct Pending {
    pub(super) ask: Ask,
    pub(super) rows: Rows,
    /// The parts, the views and the edges of spans that wait for it.
    pub(super) parts: Vec<Part>,
    pub(super) views: Vec<ViewId>,
    pub(super) edges: Vec<Identity>,
    is_started: bool,
    /// Whether more waits for it than reading ahead.
    pub(super) is_awaited: bool,
    /// See [`Landmarks::goes_by_total`](crate::list::Landmarks::goes_by_total).
    pub(super) goes_by_total: bool,
    /// Its reply, while another request checks that.
    pub(super) doubt: Option<Box<Doubt>>,
}

impl Pending {
    /// What is sent for it next.
    fn sent(&self) -> &Ask {
        self.doubt.as_ref().map_or(&self.ask, |doubt| &doubt.check)
    }

    /// Whether it was sent beside the pages before it, and no span has got to it yet.
    pub(super) fn is_early(&self) -> bool {
        self.parts == [Part::Spans] && self.edges.is_empty() && self.ask.offset > 0
    }
}

/// The reply to an early request. It waits until a span asks for just that, so it joins as any other would.
pub(super) struct Early {
    pub(super) ask: Ask,
    pub(super) page: Page,
    pub(super) stamp: Stamp,
    pub(super) url: String,
}

pub(super) fn add_once<T: PartialEq>(list: &mut Vec<T>, value: T) {
    if !list.contains(&value) {
        list.push(value);
    }
}

#[derive(Default)]
pub(super) struct Asks {
    pending: Vec<Pending>,
    /// How many of those wait for another to end.
    blocked: usize,
    early: Vec<Early>,
    /// The fetch of each view that has asked.
    fetches: Map<ViewId, Fetch>,
    started_at: Tick,
    failed_at: Option<Millis>,
}

impl Asks {
    pub(super) fn is_empty(&self) -> bool {
        self.pending.is_empty()
    }

    pub(super) fn find(&self, test: impl Fn(&Pending) -> bool) -> Option<&Pending> {
        self.pending.iter().find(|pending| test(pending))
    }

    pub(super) fn get(&self, ask: &Ask) -> Option<&Pending> {
        self.find(|pending| pending.ask == *ask)
    }

    /// The request for `ask`, which is added if need be, and whether it was.
    pub(super) fn join(&mut self, ask: Ask, rows: Rows) -> (&mut Pending, bool) {
        let known = self.pending.iter().position(|pending| pending.ask == ask);
        let index = known.unwrap_or_else(|| {
            let (parts, views, edges, is_started, is_awaited, goes_by_total, doubt) = Default::default();
            self.pending.push(Pending {
                ask,
                rows,
                parts,
                views,
                edges,
                is_started,
                is_awaited,
                goes_by_total,
                doubt,
            });
            self.pending.len() - 1
        });
        (&mut self.pending[index], known.is_none())
    }

    /// Notes that the request for `ask` starts at `tick`, and gives what is to be sent.
    pub(super) fn start(&mut self, ask: &Ask, rows: Rows, tick: Tick) -> Ask {
        self.started_at = tick;
        let (pending, _) = self.join(ask.clone(), rows);
        pending.is_started = true;
        pending.sent().clone()
    }

    /// The tick at which the last request started, unless none is left.
    pub(super) fn started_at(&self) -> Option<Tick> {
        (!self.is_empty()).then_some(self.started_at)
    }

    /// Takes a request off.
    pub(super) fn take(&mut self, ask: &Ask) -> Option<Pending> {
        self.pending.extract_if(.., |pending| pending.ask == *ask).next()
    }

    /// Puts one back, to be sent once more.
    pub(super) fn put_back(&mut self, pending: Pending) {
        self.pending.push(Pending { is_started: false, ..pending });
    }

    /// Those that may start. One must wait while the same is under way for another purpose.
    pub(super) fn queued(&self) -> impl Iterator<Item = &Pending> {
        let is_same = |a: &Pending, b: &Pending| a.rows == b.rows && a.sent().is_same_request(b.sent());
        self.pending.iter().filter(move |own| {
            !own.is_started && !self.pending.iter().any(|other| other.is_started && is_same(own, other))
        })
    }

    /// Notes that a request had its turn, but could not start.
    pub(super) fn block(&mut self) {
        self.blocked += 1;
    }

    /// How many have been blocked since this was last asked.
    pub(super) fn take_blocked(&mut self) -> usize {
        std::mem::take(&mut self.blocked)
    }

    pub(super) fn keep_early(&mut self, early: Early) {
        self.early.push(early);
    }

    pub(super) fn has_early(&self, ask: &Ask) -> bool {
        self.early.iter().any(|early| early.ask == *ask)
    }

    pub(super) fn take_early(&mut self, ask: &Ask) -> Option<Early> {
        self.early.extract_if(.., |early| early.ask == *ask).next()
    }

    /// Drops the early replies that start before this position.
    pub(super) fn drop_early(&mut self, before: u64) {
        self.early.retain(|early| early.ask.offset >= before);
    }

    /// See [`Fetch::serve`].
    pub(super) fn serve(&mut self, view: ViewId, cause: Tick) {
        self.fetches.entry(view).or_default().serve(cause);
    }

    /// Ends the fetches of these views.
    pub(super) fn stop(&mut self, views: &[ViewId], failure: &Failure, is_awaited: bool) {
        views.iter().for_each(|view| self.fetches.entry(*view).or_default().failure = Some(failure.clone()));
        self.failed_at = is_awaited.then_some(failure.stamp.at).or(self.failed_at);
    }

    /// When the last request was sent that was awaited, and has failed.
    pub(super) fn failed_at(&self) -> Option<Millis> {
        self.failed_at
    }

    /// The latest cause among the fetches of these views.
    pub(super) fn cause_of(&self, views: &[ViewId]) -> Tick {
        views.iter().filter_map(|view| self.fetches.get(view)).map(Fetch::cause).max().unwrap_or(0)
    }

    /// Counts a step of each of these views' fetches. Gives the views that have run out of fuel.
    pub(super) fn take_step(&mut self, views: &[ViewId], step: Step) -> Vec<ViewId> {
        let has_run_out = |view: &ViewId| self.fetches.get_mut(view).is_some_and(|fetch| !fetch.take(step));
        views.iter().copied().filter(has_run_out).collect()
    }

    /// A view has gone, and its number may become another's.
    pub(super) fn leave(&mut self, view: ViewId) {
        self.fetches.remove(&view);
        self.pending.iter_mut().for_each(|pending| pending.views.retain(|own| *own != view));
    }

    pub(super) fn failure(&self, view: ViewId) -> Option<&Failure> {
        self.fetches.get(&view)?.failure.as_ref()
    }

    pub(super) fn failures_mut(&mut self) -> impl Iterator<Item = &mut Option<Failure>> {
        self.fetches.values_mut().map(|fetch| &mut fetch.failure)
    }
}
