//! Requests under way: leases, timeouts, retries, and signing in again.

use std::rc::Rc;

use super::gates::{Gates, MAX_RETRY_AFTER, Passage};
use crate::base::{Code, Entry, Error, Millis, Stamp, Table, Tick};
use crate::engine::context::Context;
use crate::engine::effect::{Effect, Event, Timer};
use crate::engine::handles::{CollectionId, ItemId, Priority};
use crate::engine::items::Carrier;
use crate::engine::orders::PageRequest;
use crate::json::Json;
use crate::source::{Request, Source};

const FIRST_BACKOFF: Millis = 300.0;
/// After a 429 that does not say how long to wait, the backoff starts this many doublings later.
const THROTTLED_DOUBLINGS: u32 = 4;
const MAX_BACKOFF: Millis = 30_000.0;

/// What a request is for.
pub(crate) enum Purpose<J> {
    Items {
        collection: CollectionId,
        source: Rc<Source<J>>,
        batch: Vec<ItemId>,
        asked: Vec<Entry>,
        /// Whether the head start has sent it, for a view that may not have its IDs again yet.
        is_early: bool,
        /// If it is half of a batch that was refused, the number that it shares with the other half.
        pair: Option<u32>,
    },
    Page(PageRequest<J>),
}

impl<J: Json> Purpose<J> {
    pub(super) fn source(&self) -> Carrier {
        match self {
            Self::Items { collection, .. } => Carrier::Collection(*collection),
            Self::Page(page) => Carrier::List(page.list),
        }
    }

    pub(super) fn pair(&self) -> Option<u32> {
        if let Self::Items { pair, .. } = self { *pair } else { None }
    }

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
    /// It waits for as long as the backend has asked, until this time.
    RetryAfter(Millis),
    /// It has had a 401, or waits behind a request to its source that has.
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
    /// With whether it went well.
    EndedAt(Tick, bool),
}

pub(super) struct Flights<J> {
    flights: Vec<Flight<J>>,
    failed: Vec<Failed<J>>,
    pub(super) gates: Gates,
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
            failed: Vec::new(),
            gates: Gates::default(),
            auth: if can_authorize { Auth::EndedAt(0, true) } else { Auth::Absent },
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

    pub(super) fn has_half_of(&self, pair: u32) -> bool {
        self.flights.iter().any(|flight| flight.purpose.pair() == Some(pair))
    }

    /// The requests that have failed for good.
    pub(super) fn take_failed(&mut self) -> Vec<Failed<J>> {
        std::mem::take(&mut self.failed)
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

    /// Sends a request, unless its source's gate holds it back.
    fn attempt(&mut self, cx: &mut Context<J>, index: usize) {
        let source = self.flights[index].purpose.source();
        let is_behind_401 = self.auth == Auth::Running
            && self
                .flights
                .iter()
                .any(|other| other.state == State::Authorizing && other.purpose.source() == source);
        match self.gates.passage(source, cx.io.now()) {
            Passage::Fail(error) => {
                self.flights[index].lease = cx.io.next_tick();
                self.give_up(cx, index, error);
            }
            Passage::Wait(wait) => self.wait(cx, index, State::RetryAfter(cx.io.now() + wait), wait),
            Passage::Go if is_behind_401 => {
                self.wait(cx, index, State::Authorizing, cx.catalog.settings().timeout)
            }
            Passage::Go => {
                let number = self.begin_attempt(cx, index);
                cx.io.effect(Effect::Send(number, self.flights[index].request.clone()));
            }
        }
    }

    fn wait(&mut self, cx: &mut Context<J>, index: usize, state: State, delay: Millis) {
        let flight = &mut self.flights[index];
        if flight.number == 0 {
            flight.number = cx.io.next_serial();
        }
        flight.state = state;
        cx.io.arm(Timer::Flight(flight.number), delay);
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
    ) {
        let (settings, now, flight) = (cx.catalog.settings(), cx.io.now(), &mut self.flights[index]);
        if error.status == 401 && flight.refusal.replace(error.clone()).is_none() {
            match self.auth {
                Auth::EndedAt(tick, true) if flight.lease < tick => return self.attempt(cx, index),
                Auth::EndedAt(tick, false) if flight.lease < tick => {}
                Auth::Absent => {}
                _ => {
                    if std::mem::replace(&mut self.auth, Auth::Running) != Auth::Running {
                        cx.io.effect(Effect::Authorize);
                    }
                    return self.wait(cx, index, State::Authorizing, settings.timeout);
                }
            }
        }
        let is_throttled = error.status == 429;
        let doublings =
            flight.retries + if is_throttled && retry_after.is_none() { THROTTLED_DOUBLINGS } else { 0 };
        let wait = backoff(doublings, cx.io.next_random()).max(retry_after.unwrap_or(0.0));
        let (source, may_retry) =
            (flight.purpose.source(), error.is_transient() && flight.retries < settings.retry);
        if may_retry && wait <= MAX_RETRY_AFTER {
            flight.retries += 1;
            if is_throttled {
                self.gates.shut(source, now + wait, error, false);
            }
            let is_asked = is_throttled || retry_after.is_some();
            return self.wait(
                cx,
                index,
                if is_asked { State::RetryAfter(now + wait) } else { State::Backoff },
                wait,
            );
        } else if may_retry {
            error =
                Error::limit(&["Retry-After asks for a wait of more than 60 s"]).at(&error.url, error.status);
        }
        self.give_up(cx, index, error.clone());
        if matches!(error.status, 401 | 429) {
            self.gates.shut(source, now + retry_after.filter(|_| is_throttled).unwrap_or(0.0), error, true);
            self.attempt_all(cx, |flight| flight.state != State::Live && flight.purpose.source() == source);
        }
    }

    pub(super) fn give_up(&mut self, cx: &mut Context<J>, index: usize, error: Error) {
        let Flight { purpose, priority, lease, .. } = self.end(cx, index);
        self.failed.push(Failed { purpose, priority, error, stamp: cx.io.stamp(lease) });
    }

    /// Has each request that passes go on, once.
    fn attempt_all(&mut self, cx: &mut Context<J>, passes: impl Fn(&Flight<J>) -> bool) {
        for index in (0..self.flights.len()).rev() {
            if passes(&self.flights[index]) {
                self.attempt(cx, index);
            }
        }
    }

    pub(super) fn handle_timer(&mut self, cx: &mut Context<J>, number: u32) {
        let Some(index) = self.flights.iter().position(|flight| flight.number == number) else { return };
        match self.flights[index].state {
            State::Backoff => self.attempt(cx, index),
            State::RetryAfter(until) => {
                self.gates.open(self.flights[index].purpose.source(), until + 1.0);
                self.attempt(cx, index);
            }
            State::Authorizing => self.handle_authorized(cx, false),
            State::Live => {
                cx.io.effect(Effect::Abort(number));
                let timeout = (cx.catalog.settings().timeout as u64).to_string();
                let error = Error::new(Code::Timeout, &["no reply within ", &timeout, " ms"]);
                self.attempt_failed(cx, index, error.at(self.flights[index].request.url(), 0), None);
            }
        }
    }

    pub(super) fn handle_authorized(&mut self, cx: &mut Context<J>, succeeded: bool) {
        self.auth = Auth::EndedAt(cx.io.next_tick(), succeeded);
        for flight in self.flights.iter().filter(|flight| flight.state == State::Authorizing && !succeeded) {
            if let Some(error) = flight.refusal.clone() {
                self.gates.shut(flight.purpose.source(), cx.io.now(), error, true);
            }
        }
        self.attempt_all(cx, |flight| flight.state == State::Authorizing);
    }

    /// Ends the backoffs, but not the waits that a backend asked for.
    pub(super) fn end_backoffs(&mut self, cx: &mut Context<J>) {
        self.attempt_all(cx, |flight| flight.state == State::Backoff);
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
