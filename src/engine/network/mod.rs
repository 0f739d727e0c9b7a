//! The network: which request starts when. An item or a page is in at most one request at a time.
//!
//! Tabs take turns at a collection's items. One that had to wait for the lock looks at the disk
//! again, where the other has just stored what it fetched.

mod flights;
mod gates;
mod halves;
mod replies;

pub(crate) use flights::{Failed, Purpose};

use std::collections::VecDeque;

use super::context::Context;
use super::effect::{Effect, Timer};
use super::handles::{CollectionId, ItemId, Priority};
use super::items::{Carrier, Items};
use super::options::Surroundings;
use super::orders::Orders;
use crate::base::{Entry, Error, Millis, Table, Tick};
use crate::json::Json;
use crate::source::Request;

const LOCK_WAIT: Millis = 450.0;
/// How many requests background work may have under way.
const BACKGROUND_CONCURRENCY: usize = 2;
/// How many the lists inside merges and ranges may have.
const CHILD_CONCURRENCY: usize = 12;

/// A collection's Web Lock.
#[derive(Clone, Copy, PartialEq, Default)]
enum Lock {
    #[default]
    Free,
    Awaited,
    /// Held, or waited for long enough.
    Held(u32),
}

/// The items of one collection that wait to be fetched.
#[derive(Default)]
struct Waiting {
    /// One for each priority.
    queues: [VecDeque<ItemId>; 2],
    lock: Lock,
}

impl Waiting {
    fn has_visible(&self) -> bool {
        !self.queues[Priority::Visible as usize].is_empty()
    }
}

pub(crate) struct Network<J> {
    waiting: Table<CollectionId, Waiting>,
    /// The collections that may have a visible batch to start.
    due: Vec<CollectionId>,
    /// Those that have background work queued.
    in_background: VecDeque<CollectionId>,
    /// Those whose lock may be free to go.
    releasable: Vec<CollectionId>,
    /// The collection of each lock that is waited for.
    awaited: Vec<(u32, CollectionId)>,
    flights: flights::Flights<J>,
    /// The halves of batches that have been refused, while their other halves are under way.
    refused: Vec<Failed<J>>,

    has_locks: bool,
}

impl<J: Json> Network<J> {
    pub(crate) fn new(surroundings: &Surroundings) -> Self {
        let flights = flights::Flights::new(surroundings.can_authorize);
        let (waiting, due, in_background, releasable, awaited) = Default::default();
        Self {
            waiting,
            due,
            in_background,
            releasable,
            awaited,
            flights,
            refused: Vec::new(),
            has_locks: surroundings.has_locks,
        }
    }

    /// Has an item fetched, unless it is being.
    pub(crate) fn queue(
        &mut self,
        items: &mut Items<J>,
        collection: CollectionId,
        item: ItemId,
        priority: Priority,
    ) {
        if !items.want(item, priority) {
            return;
        }
        let queue = &mut self.waiting[collection].queues[priority as usize];
        match priority {
            _ if !queue.is_empty() => {}
            Priority::Visible => self.due.push(collection),
            Priority::Background => self.in_background.push_back(collection),
        }
        queue.push_back(item);
    }

    /// Takes the next item of a queue that is still wanted.
    fn dequeue(
        &mut self,
        cx: &mut Context<J>,
        items: &mut Items<J>,
        collection: CollectionId,
        priority: Priority,
    ) -> Option<ItemId> {
        let queue = &mut self.waiting[collection].queues[priority as usize];
        std::iter::from_fn(|| queue.pop_front()).find(|&item| items.claim(cx, item, priority))
    }

    /// Background work starts only when nothing visible is queued or under way.
    fn has_room_for_background(&self) -> bool {
        self.flights.len() < BACKGROUND_CONCURRENCY
            && self.flights.are_all_background()
            && self.awaited.is_empty()
            && !self.due.iter().any(|&collection| self.waiting[collection].has_visible())
    }

    /// Starts the requests that are wanted.
    pub(crate) fn start(&mut self, cx: &mut Context<J>, items: &mut Items<J>, orders: &mut Orders<J>) {
        self.due.append(&mut self.flights.take_freed());
        loop {
            let priority =
                if self.has_room_for_background() { Priority::Background } else { Priority::Visible };
            let room = (self.flights.len() < CHILD_CONCURRENCY).then_some(priority);
            let Some((page, request, priority)) = orders.next_request(cx, room) else { break };
            self.flights.send(cx, Purpose::Page(page), request, priority);
        }
        for collection in std::mem::take(&mut self.due) {
            while self.has_turn(cx, collection) && self.start_batch(cx, items, collection, Priority::Visible)
            {
            }
            self.releasable.push(collection);
        }
        for _ in 0..self.in_background.len() {
            let Some(&collection) = self.in_background.front().filter(|_| self.has_room_for_background())
            else {
                break;
            };
            while self.has_room_for_background()
                && self.start_batch(cx, items, collection, Priority::Background)
            {}
            self.in_background.pop_front();
            if !self.waiting[collection].queues[Priority::Background as usize].is_empty() {
                self.in_background.push_back(collection);
            }
        }
    }

    /// Whether this tab may fetch the collection's items now. It asks for the lock if need be.
    fn has_turn(&mut self, cx: &mut Context<J>, collection: CollectionId) -> bool {
        let shares = self.has_locks
            && cx.catalog[collection].policy.persist
            && cx.storage.is_readable()
            && cx.storage.shares_data();
        let waiting = &mut self.waiting[collection];
        if shares && waiting.lock == Lock::Free && waiting.has_visible() {
            let lock = cx.io.next_serial();
            waiting.lock = Lock::Awaited;
            self.awaited.push((lock, collection));
            cx.io.effect(Effect::Lock(lock, cx.catalog[collection].prefix.clone()));
            cx.io.arm(Timer::Lock(lock), LOCK_WAIT);
        }
        waiting.lock != Lock::Awaited
    }

    /// Starts one request from a queue, if it can.
    fn start_batch(
        &mut self,
        cx: &mut Context<J>,
        items: &mut Items<J>,
        collection: CollectionId,
        priority: Priority,
    ) -> bool {
        let has_items = !self.waiting[collection].queues[priority as usize].is_empty();
        let Some(source) = cx.catalog[collection].source.clone().filter(|_| has_items) else { return false };
        if self.flights.batches(collection).iter().sum::<usize>() >= source.concurrency {
            return false;
        }
        let batch: Vec<ItemId> = std::iter::from_fn(|| self.dequeue(cx, items, collection, priority))
            .take(source.max_batch())
            .collect();
        if batch.is_empty() {
            return false;
        }
        for item in self.send_batch(cx, items, collection, batch, priority, None).into_iter().rev() {
            items.unclaim(item);
            self.waiting[collection].queues[priority as usize].push_front(item);
        }
        true
    }

    /// Sends a request for as many of `batch` as fit in one, and gives the rest.
    fn send_batch(
        &mut self,
        cx: &mut Context<J>,
        items: &mut Items<J>,
        collection: CollectionId,
        mut batch: Vec<ItemId>,
        priority: Priority,
        pair: Option<u32>,
    ) -> Vec<ItemId> {
        let asked = batch.iter().map(|&item| items.entry(item)).collect();
        match batch_request(cx, collection, &mut batch, asked, pair) {
            Ok((purpose, request)) => self.flights.send(cx, purpose, request, priority),
            Err(error) => {
                let stamp = cx.io.fresh_stamp();
                items.fail(cx, batch.remove(0), Some(error.clone()), stamp);
                cx.io.report_failure(error, priority == Priority::Visible);
            }
        }
        batch
    }

    pub(crate) fn backdate(&mut self, number: u32, lease: Tick) {
        self.flights.backdate(number, lease);
    }

    /// Takes over a request for items that the head start has sent, and gives its number.
    pub(crate) fn take_over(
        &mut self,
        cx: &mut Context<J>,
        items: &mut Items<J>,
        collection: CollectionId,
        asked: Vec<Entry>,
    ) -> Result<u32, Error> {
        let batch: Vec<ItemId> =
            asked.iter().map(|entry| items.find_or_add(cx, collection, &entry.id)).collect();
        let mut rest = batch.clone();
        let (mut purpose, request) = batch_request(cx, collection, &mut rest, asked, None)?;
        if let Purpose::Items { is_early, .. } = &mut purpose {
            *is_early = true;
        }
        batch[..batch.len() - rest.len()].iter().for_each(|&item| items.mark_fetching(item));
        Ok(self.flights.adopt(cx, purpose, request))
    }

    /// Aborts the requests that nobody wants any more.
    pub(crate) fn abort_unwanted(
        &mut self,
        cx: &mut Context<J>,
        items: &mut Items<J>,
        orders: &mut Orders<J>,
    ) {
        if !(items.take_abandoned() | orders.take_abandoned()) {
            return;
        }
        let is_unwanted = |purpose: &Purpose<J>| match purpose {
            Purpose::Items { batch, is_early, .. } => {
                !is_early && !batch.iter().any(|&item| items.is_watched(item))
            }
            Purpose::Page(page) => orders[page.order].priority(&page.ask).is_none(),
        };
        let aborted = self.flights.abort(cx, is_unwanted);
        cancel(cx, items, orders, aborted);
    }

    /// Aborts the requests of a collection whose source has changed.
    pub(crate) fn abort_collection(
        &mut self,
        cx: &mut Context<J>,
        items: &mut Items<J>,
        orders: &mut Orders<J>,
        own: CollectionId,
    ) {
        let lists = cx.catalog[own].lists.clone();
        let aborted = self.flights.abort(cx, |purpose| match purpose.source() {
            Carrier::Collection(collection) => collection == own,
            Carrier::List(list) => lists.contains(&list),
        });
        cancel(cx, items, orders, aborted);
    }

    /// Aborts every request, and empties the queues.
    pub(crate) fn clear(&mut self, cx: &mut Context<J>) {
        self.flights.abort(cx, |_| true);
        self.flights.take_failed();
        self.refused.clear();

        cx.catalog.collections().for_each(|collection| self.waiting[collection].queues = Default::default());
    }

    /// A lock is this tab's. It has `waited` if another tab had it.
    pub(crate) fn handle_lock(&mut self, cx: &mut Context<J>, items: &mut Items<J>, lock: u32, waited: bool) {
        let Some(index) = self.awaited.iter().position(|(own, _)| *own == lock) else { return };
        let (_, collection) = self.awaited.swap_remove(index);
        self.waiting[collection].lock = Lock::Held(lock);
        self.due.push(collection);
        cx.io.disarm(Timer::Lock(lock));
        if waited {
            items.reread(cx, collection);
            while let Some(item) = self.dequeue(cx, items, collection, Priority::Visible) {
                items.cancel_fetch(cx, item);
            }
        }
    }

    /// Releases each lock whose requests have been answered. Their items have been stored.
    pub(crate) fn release_locks(&mut self, cx: &mut Context<J>) {
        for collection in std::mem::take(&mut self.releasable) {
            let waiting = &mut self.waiting[collection];
            if let Lock::Held(lock) = waiting.lock
                && !waiting.has_visible()
                && self.flights.batches(collection)[Priority::Visible as usize] == 0
            {
                waiting.lock = Lock::Free;
                cx.io.effect(Effect::Unlock(lock));
            }
        }
    }

    /// Takes [`Timer::Flight`].
    pub(crate) fn handle_timer(&mut self, cx: &mut Context<J>, number: u32) {
        self.flights.handle_timer(cx, number);
    }

    /// `onUnauthorized` has ended.
    pub(crate) fn handle_authorized(&mut self, cx: &mut Context<J>, succeeded: bool) {
        self.flights.handle_authorized(cx, succeeded);
    }

    /// All that is wanted has been started, or has failed.
    pub(crate) fn rest(&mut self, cx: &Context<J>) {
        self.flights.gates.forget_failures(cx.io.now());
    }

    /// The browser is online again.
    pub(crate) fn retry_now(&mut self, cx: &mut Context<J>) {
        self.flights.end_backoffs(cx);
    }

    /// How many requests have been sent, retries included.
    pub(crate) fn request_count(&self) -> u64 {
        self.flights.count()
    }
}

/// Tells the owners of requests that have been aborted.
fn cancel<J: Json>(
    cx: &mut Context<J>,
    items: &mut Items<J>,
    orders: &mut Orders<J>,
    aborted: Vec<Purpose<J>>,
) {
    for purpose in aborted {
        match purpose {
            Purpose::Items { batch, .. } => batch.into_iter().for_each(|item| items.cancel_fetch(cx, item)),
            Purpose::Page(page) => orders[page.order].cancel(cx, &page.ask),
        }
    }
}

/// The request for as many of `batch` as fit in one. It takes those out.
fn batch_request<J: Json>(
    cx: &Context<J>,
    collection: CollectionId,
    batch: &mut Vec<ItemId>,
    mut asked: Vec<Entry>,
    pair: Option<u32>,
) -> Result<(Purpose<J>, Request<J>), Error> {
    let source = cx.catalog[collection]
        .source
        .clone()
        .ok_or_else(|| Error::config(&["there is no source of items"]))?;
    let (request, count) = source.request_items(&asked)?;
    asked.truncate(count);
    let rest = batch.split_off(count);
    Ok((
        Purpose::Items {
            collection,
            source,
            batch: std::mem::replace(batch, rest),
            asked,
            is_early: false,
            pair,
        },
        request,
    ))
}
