//! Requests under way: leases, timeouts, retries, and signing in again.

use std::rc::Rc;

use crate::base::{Code, Entry, Error, Millis, Stamp, Table, Tick};
use crate::engine::context::Context;
use crate::engine::effect::{Effect, Event, Timer};
use crate::engine::handles::{CollectionId, ItemId, Priority};
use crate::engine::orders::PageRequest;
use crate::json::Json;
use crate::source::{Request, Source};

const FIRST_BACKOFF: Millis = 300.0;
/// After a 429 that does not say how long to wait, the backoff starts this many doublings later.
const THROTTLED_DOUBLINGS: u32 = 4;
const MAX_BACKOFF: Millis = 30_000.0;
const MAX_RETRY_AFTER: Millis = 60_000.0;

/// What a request is for.
pub(crate) enum Purpose<J> {
    Items {
        collection: CollectionId,
        source: Rc<Source<J>>,
        batch: Vec<ItemId>,
        asked: Vec<Entry>,
        /// Whether the head start has sent it, for a view that may not have its IDs again yet.
        is_early: bool,
    },
    Page(PageRequest<J>),
}

impl<J: Json> Purpose<J> {
    /// Whether `error` says that what was asked for may no longer be shown.
    pub(crate) fn is_refused_by(&self, error: &Error) -> bool {
        let is_head = matches!(self, Self::Page(page) if page.sent.token.is_none());
        error.code == Code::Http && (error.status == 403 || (is_head && matches!(error.status, 404 | 410)))
    }

    fn event(&self, cx: &Context<J>, url: &str) -> Event {
        let (collection, list, ids) = match self {
            Self::Items { collection, asked, .. } => {
                (*collection, None, Some(asked.iter().map(|entry| entry.id.clone()).collect()))
            }
            Self::Page(page) => {
                (cx.catalog[page.list].collection, Some(cx.catalog[page.list].name.clone()), None)
            }
        };
        let url = (!url.is_empty()).then(|| url.into());
        Event::Request { collection: cx.catalog[collection].name.clone(), list, url, ids }
    }
}

/// A request that has failed for good.
pub(crate) struct Failed<J> {
    pub(crate) purpose: Purpose<J>,
    pub(crate) priority: Priority,
    pub(crate) error: Error,
    pub(crate) stamp: Stamp,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Live,
    Backoff,
    /// It waits for as long as the backend has asked.
    RetryAfter,
    Authorizing,
}

pub(super) struct Flight<J> {
    pub(super) purpose: Purpose<J>,
    pub(super) request: Request<J>,
    pub(super) priority: Priority,
    /// The tick and the time at which this attempt began.
    pub(super) lease: Tick,
    pub(super) sent_at: Millis,
    /// Each attempt has its own, so that a late reply to an earlier one is ignored.
    number: u32,
    state: State,
    retries: u32,
    /// The 401 that it has had.
    refusal: Option<Error>,
}

/// The state of `onUnauthorized`.
#[derive(Clone, Copy, PartialEq)]
enum Auth {
    Absent,
    Running,
    EndedAt(Tick),
}

pub(super) struct Flights<J> {
    flights: Vec<Flight<J>>,
    auth: Auth,
    count: u64,
    /// For each collection and priority, how many are for its items.
    batches: Table<CollectionId, [usize; 2]>,
    /// The collections that have had a batch end.
    freed: Vec<CollectionId>,
}

/// The wait before another attempt. `random` spreads the tabs and the users apart.
fn backoff(retries: u32, random: u64) -> Millis {
    let jitter = 0.5 + (random % 512) as f64 / 1024.0;
    (FIRST_BACKOFF * f64::from(1u32 << retries.min(16))).min(MAX_BACKOFF) * jitter
}

impl<J: Json> Flights<J> {
    pub(super) fn new(can_authorize: bool) -> Self {
        Self {
            flights: Vec::new(),
            auth: if can_authorize { Auth::EndedAt(0) } else { Auth::Absent },
            count: 0,
            batches: Table::default(),
            freed: Vec::new(),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.flights.len()
    }

    pub(super) fn count(&self) -> u64 {
        self.count
    }

    pub(super) fn are_all_background(&self) -> bool {
        self.flights.iter().all(|flight| flight.priority == Priority::Background)
    }

    pub(super) fn batches(&self, collection: CollectionId) -> [usize; 2] {
        self.batches[collection]
    }

    pub(super) fn take_freed(&mut self) -> Vec<CollectionId> {
        std::mem::take(&mut self.freed)
    }

    fn add(&mut self, purpose: Purpose<J>, request: Request<J>, priority: Priority) -> usize {
        if let Purpose::Items { collection, .. } = purpose {
            self.batches[collection][priority as usize] += 1;
        }
        self.flights.push(Flight {
            purpose,
            request,
            priority,
            lease: 0,
            sent_at: 0.0,
            number: 0,
            state: State::Live,
            retries: 0,
            refusal: None,
        });
        self.flights.len() - 1
    }

    pub(super) fn send(
        &mut self,
        cx: &mut Context<J>,
        purpose: Purpose<J>,
        request: Request<J>,
        priority: Priority,
    ) {
        let index = self.add(purpose, request, priority);
        self.attempt(cx, index);
    }

    /// Takes a request that has been sent already, and gives its number.
    pub(super) fn adopt(&mut self, cx: &mut Context<J>, purpose: Purpose<J>, request: Request<J>) -> u32 {
        let index = self.add(purpose, request, Priority::Visible);
        self.begin_attempt(cx, index)
    }

    pub(super) fn backdate(&mut self, number: u32, lease: Tick) {
        self.flights
            .iter_mut()
            .filter(|flight| flight.number == number)
            .for_each(|flight| flight.lease = lease);
    }

    fn attempt(&mut self, cx: &mut Context<J>, index: usize) {
        let number = self.begin_attempt(cx, index);
        cx.io.effect(Effect::Send(number, self.flights[index].request.clone()));
    }

    /// Gives the attempt its number, its lease and its timeout.
    fn begin_attempt(&mut self, cx: &mut Context<J>, index: usize) -> u32 {
        let flight = &mut self.flights[index];
        if flight.number != 0 {
            cx.io.disarm(Timer::Flight(flight.number));
        }
        (flight.number, flight.lease, flight.state) = (cx.io.next_serial(), cx.io.next_tick(), State::Live);
        flight.sent_at = cx.io.now();
        cx.io.arm(Timer::Flight(flight.number), cx.catalog.settings().timeout);
        // A merge's `over` is no request to the backend.
        if !matches!(flight.purpose, Purpose::Page(PageRequest { source: None, .. })) {
            self.count += 1;
            if cx.io.is_listening() {
                let event = flight.purpose.event(cx, flight.request.url());
                cx.io.effect(Effect::Event(event));
            }
        }
        flight.number
    }

    /// The request whose current attempt has this number, and waits for its reply.
    pub(super) fn live(&self, number: u32) -> Option<(usize, &Flight<J>)> {
        self.flights
            .iter()
            .enumerate()
            .find(|(_, flight)| flight.number == number && flight.state == State::Live)
    }

    pub(super) fn end(&mut self, cx: &mut Context<J>, index: usize) -> Flight<J> {
        let flight = self.flights.swap_remove(index);
        if let Purpose::Items { collection, .. } = flight.purpose {
            self.batches[collection][flight.priority as usize] -= 1;
            self.freed.push(collection);
        }
        cx.io.disarm(Timer::Flight(flight.number));

        flight
    }

    pub(super) fn abort(
        &mut self,
        cx: &mut Context<J>,
        is_unwanted: impl Fn(&Purpose<J>) -> bool,
    ) -> Vec<Purpose<J>> {
        let mut aborted = Vec::new();
        for index in (0..self.flights.len()).rev() {
            if is_unwanted(&self.flights[index].purpose) {
                let flight = self.end(cx, index);
                cx.io.effect(Effect::Abort(flight.number));
                aborted.push(flight.purpose);
            }
        }
        aborted
    }

    /// Tries again, after signing in or after a wait, or else gives up.
    pub(super) fn attempt_failed(
        &mut self,
        cx: &mut Context<J>,
        index: usize,
        mut error: Error,
        retry_after: Option<Millis>,
    ) -> Option<Failed<J>> {
        let (settings, flight) = (cx.catalog.settings(), &mut self.flights[index]);
        let timer = Timer::Flight(flight.number);
        if error.status == 401 && self.auth != Auth::Absent && flight.refusal.is_none() {
            (flight.refusal, flight.state) = (Some(error), State::Authorizing);
            cx.io.arm(timer, settings.timeout);
            match self.auth {
                Auth::EndedAt(tick) if flight.lease < tick => self.attempt(cx, index),
                Auth::EndedAt(_) => {
                    self.auth = Auth::Running;
                    cx.io.effect(Effect::Authorize);
                }
                _ => {}
            }
            return None;
        }
        if error.is_transient() && flight.retries < settings.retry {
            if retry_after.is_none_or(|wait| wait <= MAX_RETRY_AFTER) {
                let is_throttled = error.status == 429 && retry_after.is_none();
                let doublings = flight.retries + if is_throttled { THROTTLED_DOUBLINGS } else { 0 };
                let wait = backoff(doublings, cx.io.next_random()).max(retry_after.unwrap_or(0.0));
                flight.retries += 1;
                flight.state =
                    if retry_after.is_some() || is_throttled { State::RetryAfter } else { State::Backoff };
                cx.io.arm(timer, wait);
                return None;
            }
            error =
                Error::limit(&["Retry-After asks for a wait of more than 60 s"]).at(&error.url, error.status);
        }
        let Flight { purpose, priority, lease, .. } = self.end(cx, index);
        Some(Failed { purpose, priority, error, stamp: cx.io.stamp(lease) })
    }

    pub(super) fn handle_timer(&mut self, cx: &mut Context<J>, number: u32) -> Vec<Failed<J>> {
        let Some(index) = self.flights.iter().position(|flight| flight.number == number) else {
            return Vec::new();
        };
        match self.flights[index].state {
            State::Backoff | State::RetryAfter => {
                self.attempt(cx, index);
                Vec::new()
            }
            State::Authorizing => self.handle_authorized(cx, false),
            State::Live => {
                cx.io.effect(Effect::Abort(number));
                let timeout = (cx.catalog.settings().timeout as u64).to_string();
                let error = Error::new(Code::Timeout, &["no reply within ", &timeout, " ms"]);
                Vec::from_iter(self.attempt_failed(
                    cx,
                    index,
                    error.at(self.flights[index].request.url(), 0),
                    None,
                ))
            }
        }
    }

    pub(super) fn handle_authorized(&mut self, cx: &mut Context<J>, succeeded: bool) -> Vec<Failed<J>> {
        self.auth = Auth::EndedAt(cx.io.next_tick());
        let mut failed = Vec::new();
        while let Some(index) = self.flights.iter().position(|flight| flight.state == State::Authorizing) {
            match self.flights[index].refusal.clone().filter(|_| !succeeded) {
                Some(error) => failed.extend(self.attempt_failed(cx, index, error, None)),
                None => self.attempt(cx, index),
            }
        }
        failed
    }

    /// Ends the backoffs, but not the waits that a backend asked for.
    pub(super) fn end_backoffs(&mut self, cx: &mut Context<J>) {
        while let Some(index) = self.flights.iter().position(|flight| flight.state == State::Backoff) {
            self.attempt(cx, index);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::backoff;

    #[test]
    fn the_backoff_doubles_up_to_a_limit_and_is_spread_over_its_upper_half() {
        assert_eq!([0, 1, 2, 40].map(|retries| backoff(retries, 0)), [150.0, 300.0, 600.0, 15_000.0]);
        assert!((299.0..300.0).contains(&backoff(0, 511)));
    }
}
