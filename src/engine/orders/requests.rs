//! Starting the requests that views have asked for, and ending those that fail.

use std::rc::Rc;

use super::asks::{Pending, add_once};
use super::reading::Reading;
use super::{Order, Orders, Part, Rows};
use crate::base::{Ask, Code, Error, Failure, Motive, Page, Stamp};
use crate::engine::context::Context;
use crate::engine::handles::{ListId, OrderId, Priority, ViewId};
use crate::json::Json;
use crate::list::Step;
use crate::source::{Request, Source};

/// What the network needs to know of a request for an order.
#[derive(Clone)]
pub(crate) struct PageRequest<J> {
    pub(crate) order: OrderId,
    pub(crate) list: ListId,
    /// Names it among the order's requests.
    pub(crate) ask: Ask,
    /// What is sent for it, which may be a check of its reply.
    pub(crate) sent: Ask,
    pub(crate) rows: Rows,
    /// With none, it calls a merge's `over`.
    pub(crate) source: Option<Rc<Source<J>>>,
}

impl<J> Order<J> {
    /// The priority of the most urgent view that still wants the request, if any does.
    fn priority(&self, pending: &Pending) -> Option<Priority> {
        // A first page also shows how the server pages, which any view may be waiting to know.
        let mut shapes = self.sources.iter().flat_map(|sources| sources.iter()).map(|(_, shape)| *shape);
        let is_probe =
            pending.ask.offset == 0 && shapes.any(|shape| self.pager.needs_head(shape) || !shape.sized);
        let in_grid =
            self.watchers.in_range(pending.ask.offset, if is_probe { u64::MAX } else { pending.ask.end() });
        let waiting =
            in_grid.chain(self.watchers.others()).filter(|watcher| pending.parts.contains(&watcher.part));
        // A feed's view is always there, but waits only for the requests that it has asked for.
        let has_asked = |view| pending.views.contains(&view);
        waiting
            .map(|watcher| if has_asked(watcher.view) { watcher.priority } else { Priority::Background })
            .min()
    }
}

impl<J: Json> Orders<J> {
    /// Queues a request, or joins the same one.
    pub(super) fn ask(
        &mut self,
        reading: &Reading,
        handle: OrderId,
        part: Part,
        ask: Ask,
        rows: Rows,
    ) -> &mut Pending {
        let (cause, want) = (self.cause(reading, handle), reading.want);
        self.orders[handle].asks.fetch(want.view).serve(cause);
        let (pending, is_new) = self.orders[handle].asks.join(ask, rows);
        if is_new {
            // The lists inside a merge or a range may be thousands, so they take turns.
            let takes_turns = want.priority() == Priority::Background || reading.out.watches.len() > 1;
            self.asking[usize::from(takes_turns)].push_back(handle);
        }
        pending.is_awaited |= !want.is_ahead();
        add_once(&mut pending.parts, part);
        add_once(&mut pending.views, want.view);
        pending
    }

    /// The next request to start. Of those that take turns, it gives only one up to the priority
    /// that there is `room` for.
    pub(crate) fn next_request(
        &mut self,
        cx: &mut Context<J>,
        room: Option<Priority>,
    ) -> Option<(PageRequest<J>, Request<J>, Priority)> {
        let mut passed = 0;
        loop {
            let (handle, takes_turns) = match self.asking[0].pop_front() {
                Some(handle) => (handle, false),
                None if room.is_some() && passed < self.asking[1].len() => {
                    (self.asking[1].pop_front()?, true)
                }
                None => return None,
            };
            let Some(order) = self.orders.get_mut(handle) else { continue };
            let mut queued = order
                .asks
                .queued()
                .map(|pending| (pending.ask.clone(), pending.rows, order.priority(pending)));
            let is_urgent =
                |(.., priority): &(Ask, Rows, Option<Priority>)| *priority != Some(Priority::Background);
            let first = queued
                .next()
                .map(|first| if is_urgent(&first) { first } else { queued.find(is_urgent).unwrap_or(first) });
            drop(queued);
            let Some((ask, rows, priority)) = first else {
                order.asks.block();
                continue;
            };
            let early = order.asks.early.extract_if(.., |early| early.ask == ask).next();
            // The pushes that it predates may be forgotten by now.
            if let Some(early) = early.filter(|early| early.stamp.lease > order.pushes.last_at()) {
                self.take_page(cx, handle, &ask, early.page, early.stamp, &early.url);
                continue;
            }
            match priority {
                None => self.cancel(cx, handle, &ask),
                Some(Priority::Background) if !takes_turns || priority > room => {
                    self.asking[1].push_back(handle);
                    passed += usize::from(takes_turns);
                }
                Some(priority) => match self.start(cx, handle, ask.clone(), rows) {
                    Ok((page, request)) => return Some((page, request, priority)),
                    Err(error) => {
                        let stamp = cx.io.fresh_stamp();
                        self.fail(cx, handle, &ask, error, stamp);
                    }
                },
            }
        }
    }

    /// Notes that `ask` is under way, and gives its request.
    fn start(
        &mut self,
        cx: &Context<J>,
        handle: OrderId,
        ask: Ask,
        rows: Rows,
    ) -> Result<(PageRequest<J>, Request<J>), Error> {
        let order = &mut self.orders[handle];
        order.asks.started_at = cx.io.tick() + 1;
        let pending = order.asks.join(ask.clone(), rows).0;
        pending.is_started = true;
        let sent = pending.sent().clone();
        let (list, bucket, params) = (order.list, order.bucket, order.query.params());
        let options = &cx.catalog[list];
        let (source, request) = if let Some((_, over)) = &options.merge {
            (None, Request::Call { function: over.clone(), argument: "{}".into(), params: Some(params) })
        } else {
            let source = self.sources(cx, handle)?.pick(rows)?.0.clone();
            let bucket =
                options.bucket.zip(bucket).map_or_else(Vec::new, |(unit, number)| unit.placeholders(number));
            let request = source.request_page(&sent, &params, &bucket)?;
            (Some(source), request)
        };
        Ok((PageRequest { order: handle, list, ask, sent, rows, source }, request))
    }

    /// The priority of the most urgent view that still wants the request, if any does.
    pub(crate) fn priority(&self, order: OrderId, ask: &Ask) -> Option<Priority> {
        let order = &self.orders[order];
        order.priority(order.asks.get(ask)?)
    }

    /// Whether more waits for the request than reading ahead.
    pub(crate) fn is_awaited(&self, order: OrderId, ask: &Ask) -> bool {
        self.orders[order].asks.get(ask).is_some_and(|pending| pending.is_awaited)
    }

    /// Takes a request off its order, so that those that it has blocked may start.
    pub(super) fn end_request(&mut self, order: OrderId, ask: &Ask) -> Option<Pending> {
        let asks = &mut self.orders[order].asks;
        (0..asks.take_blocked()).for_each(|_| self.asking[0].push_back(order));
        asks.take(ask)
    }

    /// Gives a request up.
    pub(crate) fn cancel(&mut self, cx: &mut Context<J>, handle: OrderId, ask: &Ask) {
        self.end_request(handle, ask);
        self.orders[handle].rest();
        self.touch(cx, handle);
    }

    /// Goes on another way after the backend has refused a request, where there is one. Else gives
    /// the error that the request fails with.
    pub(crate) fn recover(
        &mut self,
        cx: &mut Context<J>,
        request: &PageRequest<J>,
        error: Error,
        stamp: Stamp,
    ) -> Result<(), Error> {
        let (order, ask) = (&mut self.orders[request.order], &request.sent);
        let is_refusal = error.code == Code::Http && matches!(error.status, 400 | 404 | 410 | 413 | 422);
        let (edges, views) = order
            .asks
            .get(&request.ask)
            .map(|pending| (pending.edges.clone(), pending.views.clone()))
            .unwrap_or_default();
        match (ask.motive, &ask.token, &request.source) {
            (Motive::PageZero, ..) => {
                self.take_page(cx, request.order, &request.ask, Page::default(), stamp, "");
                return Ok(());
            }
            (Motive::Large, ..) if is_refusal || error.code == Code::BadResponse => {
                order.pager.refuse_large()
            }
            (_, Some(token), Some(source)) if is_refusal => {
                let token_at = |row: &_, side| source.token_at(row, side);
                order.spans.take_refusal(&edges, ask, token, &error, &token_at)?;
                self.save_spans(cx, request.order);
            }
            _ => return Err(error),
        }
        let spent = self.orders[request.order].asks.take_step(&views, Step::Wasted);
        self.stop(cx, request.order, &spent, error, stamp);
        self.cancel(cx, request.order, &request.ask);
        Ok(())
    }

    /// A request has failed for good. No later success of another takes that back, so that the two
    /// cannot take turns for ever.
    pub(crate) fn fail(
        &mut self,
        cx: &mut Context<J>,
        handle: OrderId,
        ask: &Ask,
        error: Error,
        stamp: Stamp,
    ) {
        let order = &self.orders[handle];
        let mut views = order.asks.get(ask).map_or_else(Vec::new, |pending| pending.views.clone());
        // A list that is refused is so for all its views, which must not make each other ask again.
        if order.denied_at > stamp.arrived {
            views.extend(order.watchers.all().map(|watcher| watcher.view));
        }
        self.stop(cx, handle, &views, error, stamp);
        self.cancel(cx, handle, ask);
    }

    /// Ends the fetches of these views with an error. The order's other views go on.
    pub(super) fn stop(
        &mut self,
        cx: &mut Context<J>,
        handle: OrderId,
        views: &[ViewId],
        error: Error,
        stamp: Stamp,
    ) {
        let order = &mut self.orders[handle];
        for &view in views {
            order.asks.fetch(view).failure = Some(Failure { error: Some(error.clone()), stamp });
        }
        let is_awaited =
            order.watchers.all().any(|watcher| !watcher.is_ahead && views.contains(&watcher.view));
        if is_awaited {
            order.asks.failed_at = Some(stamp.at);
        }
        if !views.is_empty() {
            self.touched.extend(views);
            cx.io.report_failure(error, is_awaited);
        }
    }
}
