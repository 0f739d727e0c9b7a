//! Requests under way: leases, timeouts, retries, and signing in again.

use std::rc::Rc;

use super::item::Phase;
use super::order::Part;
use super::view::Kind;
use super::{Effect, Engine, Event, Timer};
use crate::base::{Ask, Code, Entry, Error, Millis, Stamp, Tick};
use crate::json::Json;
use crate::source::{Reply, Request, Source};

const FIRST_BACKOFF: Millis = 300.0;
const MAX_BACKOFF: Millis = 30_000.0;
const MAX_RETRY_AFTER: Millis = 60_000.0;
/// How many requests the lists inside merges and ranges may have under way.
const CHILD_CONCURRENCY: usize = 12;

pub(super) enum Purpose<J> {
    Items {
        collection: u32,
        source: Rc<Source<J>>,
        items: Vec<u32>,
        asked: Vec<Entry>,
    },
    /// With no source, it asks a merge's `over`.
    Order {
        order: u32,
        source: Option<Rc<Source<J>>>,
        ask: Ask,
    },
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Live,
    /// With whether the backend chose the wait.
    Backoff(bool),
    Authorizing,
}

pub(super) struct Flight<J> {
    /// Each attempt has its own, so that a late reply to an earlier one is ignored.
    number: u32,
    purpose: Purpose<J>,
    request: Request<J>,
    pub(super) is_warm: bool,
    state: State,
    /// The tick at which this attempt began.
    lease: Tick,
    retries: u32,
    /// The 401 that it has had.
    refused: Option<Error>,
}

impl<J> Flight<J> {
    pub(super) fn is_of(&self, collection: u32) -> bool {
        matches!(self.purpose, Purpose::Items { collection: its, .. } if its == collection)
    }
}

/// The state of `onUnauthorized`.
#[derive(Default)]
pub(super) struct Auth {
    running: bool,
    finished_at: Tick,
}

impl<J: Json> Engine<J> {
    pub(super) fn start_list_requests(&mut self) {
        while let Some(order) = self.asking[0].pop_front() {
            self.start_list_request(order);
        }
        for _ in 0..self.asking[1].len() {
            let Some(order) =
                self.asking[1].front().copied().filter(|_| self.flights.len() < CHILD_CONCURRENCY)
            else {
                break;
            };
            self.asking[1].pop_front();
            if self.is_only_warmed(order) && !self.may_warm() {
                self.asking[1].push_back(order);
            } else {
                self.start_list_request(order);
            }
        }
    }

    fn is_only_warmed(&self, order: u32) -> bool {
        self.orders.get(order).is_some_and(|order| {
            !order.watchers.is_empty()
                && order.watchers.iter().all(|watcher| self.views[watcher.view].kind == Kind::Warm)
        })
    }

    fn start_list_request(&mut self, order: u32) {
        let Some(index) = self
            .orders
            .get(order)
            .and_then(|state| state.pending.iter().position(|pending| !pending.started))
        else {
            return;
        };
        let (ask, whole) =
            (self.orders[order].pending[index].ask.clone(), self.orders[order].pending[index].whole);
        if !self.is_wanted(order, &ask) {
            return self.forget_ask(order, &ask);
        }
        self.orders[order].pending[index].started = true;
        let offset = self.orders[order].pending[index].echo.as_ref().map_or(ask.offset, |echo| echo.earlier);
        match self.list_request(order, &Ask { offset, ..ask.clone() }, whole) {
            Ok((source, request)) => {
                self.launch(Purpose::Order { order, source, ask }, request, self.is_only_warmed(order))
            }
            Err(error) => {
                let stamp = Stamp { at: self.now, lease: self.next_tick(), arrived: self.next_tick() };
                self.fail(Purpose::Order { order, source: None, ask }, error, stamp);
            }
        }
    }

    #[allow(clippy::type_complexity, reason = "it is used once")]
    pub(super) fn list_request(
        &mut self,
        order: u32,
        ask: &Ask,
        whole: bool,
    ) -> Result<(Option<Rc<Source<J>>>, Request<J>), Error> {
        let sources = self.sources(order)?.clone();
        let state = &self.orders[order];
        let list = &self.lists[state.list as usize];
        let params = state.query.value.get("params").unwrap_or_else(|| state.query.value.clone());
        if let Some((_, over)) = &list.merge {
            return Ok((
                None,
                Request::Call { function: over.clone(), argument: "{}".into(), params: Some(params) },
            ));
        }
        let source = sources[usize::from(whole)].clone().or(sources[usize::from(!whole)].clone());
        let (source, _) = source.ok_or_else(|| Error::config(&["a list needs `ids`, `pages` or `merge`"]))?;
        let bucket =
            list.bucket.zip(state.bucket).map_or_else(Vec::new, |(unit, number)| unit.placeholders(number));
        let request = source.request_page(ask, &params, &bucket)?;
        Ok((Some(source), request))
    }

    fn is_wanted(&self, order: u32, ask: &Ask) -> bool {
        let state = &self.orders[order];
        let Some(pending) = state.pending.iter().find(|pending| pending.ask == *ask) else { return false };
        state.watchers.iter().any(|watcher| {
            let overlaps = watcher.start < ask.offset + u64::from(ask.limit) && (ask.offset < watcher.end);
            pending.parts[watcher.part as usize]
                && (watcher.part != Part::Grid
                    || overlaps
                    || (ask.offset == 0
                        && state
                            .sources
                            .iter()
                            .flatten()
                            .flatten()
                            .any(|(_, shape)| state.pager.needs_head(*shape) || !shape.sized)))
        })
    }

    fn forget_ask(&mut self, order: u32, ask: &Ask) {
        self.take_ask(order, ask, true);
        self.touch_order(order);
    }

    pub(super) fn launch(&mut self, purpose: Purpose<J>, request: Request<J>, is_warm: bool) {
        self.flights.push(Flight {
            number: 0,
            purpose,
            request,
            is_warm,
            state: State::Live,
            lease: 0,
            retries: 0,
            refused: None,
        });
        self.attempt(self.flights.len() - 1);
    }

    /// Like [`Engine::launch`], for a request that has been sent. Gives its number.
    pub(super) fn launch_sent(&mut self, purpose: Purpose<J>, request: Request<J>) -> u32 {
        self.launch(purpose, request, false);
        self.effects.pop_if(|effect| matches!(effect, Effect::Send(..)));
        self.serial
    }

    fn attempt(&mut self, index: usize) {
        let (number, lease) = (self.next_serial(), self.next_tick());
        let flight = &mut self.flights[index];
        let (earlier, request) = (std::mem::replace(&mut flight.number, number), flight.request.clone());
        (flight.state, flight.lease) = (State::Live, lease);
        let is_over = matches!(flight.purpose, Purpose::Order { source: None, .. });
        self.counts.requests += f64::from(u8::from(!is_over));
        if self.listening && !is_over {
            let url = Some(request.url().to_string()).filter(|url| !url.is_empty());
            let (collection, list, ids) = match &flight.purpose {
                Purpose::Items { collection, asked, .. } => {
                    (*collection, None, Some(asked.iter().map(|entry| entry.id.clone()).collect()))
                }
                Purpose::Order { order, .. } => {
                    let list = &self.lists[self.orders[*order].list as usize];
                    (list.collection, Some(list.name.clone()), None)
                }
            };
            let event = Event::Request {
                collection: self.collections[collection as usize].name.clone(),
                list,
                url,
                ids,
            };
            self.effect(Effect::Event(event));
        }
        if earlier != 0 {
            self.disarm(Timer::Flight(earlier));
        }
        self.arm(Timer::Flight(number), self.settings.timeout);
        self.effect(Effect::Send(number, request));
    }

    /// Aborts the requests that nobody wants any more.
    pub(super) fn abort_unwanted(&mut self) {
        if !std::mem::take(&mut self.abandoned) {
            return;
        }
        for index in (0..self.flights.len()).rev() {
            let is_wanted = match &self.flights[index].purpose {
                Purpose::Items { items, .. } => {
                    items.iter().any(|&item| !self.items[item].watchers.is_empty())
                }
                Purpose::Order { order, ask, .. } => self.is_wanted(*order, ask),
            };
            if !is_wanted {
                self.abort(index);
            }
        }
    }

    pub(super) fn abort(&mut self, index: usize) {
        let flight = self.land(index);
        self.effect(Effect::Abort(flight.number));
        match flight.purpose {
            Purpose::Items { items, .. } => {
                for item in items {
                    self.items[item].phase = Phase::Idle;
                    self.touch_item(item);
                }
            }
            Purpose::Order { order, ask, .. } => self.forget_ask(order, &ask),
        }
    }

    fn land(&mut self, index: usize) -> Flight<J> {
        let flight = self.flights.remove(index);
        self.disarm(Timer::Flight(flight.number));
        flight
    }

    /// Answers [`Effect::Send`].
    pub fn handle_reply(&mut self, number: u32, result: Result<Reply<J>, Error>) {
        let Some(index) =
            self.flights.iter().position(|flight| flight.number == number && flight.state == State::Live)
        else {
            return;
        };
        let stamp = Stamp { at: self.now, lease: self.flights[index].lease, arrived: self.next_tick() };
        let (status, retry_after) =
            result.as_ref().map_or((0, None), |reply| (reply.status, reply.retry_after));
        match result.and_then(|reply| self.read_reply(&self.flights[index].purpose, &reply)) {
            Ok(answer) => {
                let flight = self.land(index);
                let url = flight.request.url();
                self.take_answer(flight.purpose, answer, stamp, url, flight.is_warm);
            }
            Err(error) => {
                let error = error.at(self.flights[index].request.url(), status);
                self.attempt_failed(index, error, retry_after);
            }
        }
    }

    fn attempt_failed(&mut self, index: usize, mut error: Error, retry_after: Option<Millis>) {
        let jitter = 0.5 + (self.next_random() % 512) as f64 / 1024.0;
        let flight = &mut self.flights[index];
        let timer = Timer::Flight(flight.number);
        if error.status == 401 && self.settings.can_authorize && flight.refused.is_none() {
            (flight.refused, flight.state) = (Some(error), State::Authorizing);
            if flight.lease < self.auth.finished_at {
                return self.attempt(index);
            } else if !std::mem::replace(&mut self.auth.running, true) {
                self.effect(Effect::Authorize);
            }
            return self.arm(timer, self.settings.timeout);
        }
        if error.is_transient() && flight.retries < self.settings.retry {
            if retry_after.is_none_or(|wait| wait <= MAX_RETRY_AFTER) {
                let backoff =
                    (FIRST_BACKOFF * f64::from(1u32 << flight.retries.min(16))).min(MAX_BACKOFF) * jitter;
                (flight.retries, flight.state) = (flight.retries + 1, State::Backoff(retry_after.is_some()));
                return self.arm(timer, retry_after.map_or(backoff, |wait| wait.max(backoff)));
            }
            error =
                Error::limit(&["Retry-After asks for a wait of more than 60 s"]).at(&error.url, error.status);
        }
        let flight = self.land(index);
        let stamp = Stamp { at: self.now, lease: flight.lease, arrived: self.next_tick() };
        self.fail(flight.purpose, error, stamp);
    }

    pub(super) fn flight_timer(&mut self, number: u32) {
        let Some(index) = self.flights.iter().position(|flight| flight.number == number) else { return };
        match self.flights[index].state {
            State::Backoff(_) => self.attempt(index),
            State::Authorizing => self.handle_authorized(false),
            State::Live => {
                self.effect(Effect::Abort(number));
                let error = Error::new(
                    Code::Timeout,
                    &["no reply within ", &(self.settings.timeout as u64).to_string(), " ms"],
                );
                let error = error.at(self.flights[index].request.url(), 0);
                self.attempt_failed(index, error, None);
            }
        }
    }

    /// Answers [`Effect::Authorize`], saying whether the call went well.
    pub fn handle_authorized(&mut self, succeeded: bool) {
        self.auth = Auth { running: false, finished_at: self.next_tick() };
        while let Some(index) = self.flights.iter().position(|flight| flight.state == State::Authorizing) {
            match self.flights[index].refused.clone().filter(|_| !succeeded) {
                Some(error) => self.attempt_failed(index, error, None),
                None => self.attempt(index),
            }
        }
    }

    /// Ends the backoffs, but not the waits that a backend asked for.
    pub(super) fn retry_now(&mut self) {
        while let Some(index) = self.flights.iter().position(|flight| flight.state == State::Backoff(false)) {
            self.attempt(index);
        }
    }
}
