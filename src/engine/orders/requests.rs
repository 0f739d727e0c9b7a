//! Starting the requests that views have asked for, and ending those that fail.

use std::rc::Rc;

use super::asks::Pending;
use super::{Order, Rows};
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

impl<J: Json> Order<J> {
    /// The priority of the most urgent view that still wants the request, if any does.
    pub(crate) fn priority(&self, ask: &Ask) -> Option<Priority> {
        self.priority_of(self.asks.get(ask)?)
    }

    fn priority_of(&self, Pending { ask, parts, views, .. }: &Pending) -> Option<Priority> {
        // A first page also shows how the server pages, which any view may be waiting to know.
        let is_probe = ask.offset == 0
            && self.sources.iter().any(|(_, shape)| self.pager.needs_head(*shape) || !shape.sized);
        let in_grid = self.watchers.in_range(ask.offset, if is_probe { u64::MAX } else { ask.end() });
        let waiting = in_grid.chain(self.watchers.others()).filter(|watcher| parts.contains(&watcher.part));
        // A feed's view is always there, but waits only for the requests that it has asked for.
        waiting.map(|own| if views.contains(&own.view) { own.priority } else { Priority::Background }).min()
    }

    /// Whether more waits for the request than reading ahead.
    pub(crate) fn is_awaited(&self, ask: &Ask) -> bool {
        self.asks.get(ask).is_some_and(|pending| pending.is_awaited)
    }

    /// It is the order's turn. Gives its next request, unless that is blocked, answered or no longer wanted.
    pub(super) fn next_ask(&mut self, cx: &mut Context<J>) -> Option<(Ask, Rows, Priority)> {
        let is_urgent = |pending: &&Pending| self.priority_of(pending) != Some(Priority::Background);
        let next = self.asks.queued().find(is_urgent).or_else(|| self.asks.queued().next());
        let Some((ask, rows, priority)) = next.map(|own| (own.ask.clone(), own.rows, self.priority_of(own)))
        else {
            self.asks.block();
            return None;
        };
        // The pushes that an early reply predates may be forgotten by now.
        match (self.asks.take_early(&ask).filter(|early| early.stamp.lease > self.pushes.last_at()), priority)
        {
            (Some(early), _) => self.take_page(cx, &ask, early.page, early.stamp, &early.url),
            (None, None) => self.cancel(cx, &ask),
            (None, Some(priority)) => return Some((ask, rows, priority)),
        }
        None
    }

    /// Notes that `ask` is under way, and gives its request.
    pub(super) fn start(
        &mut self,
        cx: &Context<J>,
        ask: &Ask,
        rows: Rows,
    ) -> Result<(PageRequest<J>, Request<J>), Error> {
        let sent = self.asks.start(ask, rows, cx.io.tick() + 1);
        let (list, params) = (&cx.catalog[self.list], self.query.params());
        let (source, request) = if let Some((_, over)) = &list.merge {
            (None, Request::Call { function: over.clone(), argument: "{}".into(), params: Some(params) })
        } else {
            let (source, _) = self.source(cx, rows)?;
            let bucket = list.bucket.zip(self.bucket).map(|(unit, number)| unit.placeholders(number));
            let request = source.request_page(&sent, &params, &bucket.unwrap_or_default())?;
            (Some(source), request)
        };
        Ok((
            PageRequest { order: self.handle, list: self.list, ask: ask.clone(), sent, rows, source },
            request,
        ))
    }

    /// Takes a request off, so that those that it has blocked may start.
    pub(super) fn end_request(&mut self, ask: &Ask) -> Option<Pending> {
        (0..self.asks.take_blocked()).for_each(|_| self.agenda.queue(self.handle, false));
        self.asks.take(ask)
    }

    /// Gives a request up.
    pub(crate) fn cancel(&mut self, cx: &mut Context<J>, ask: &Ask) {
        self.end_request(ask);
        self.rest();
        self.touch(cx);
    }

    /// No request follows the last at once.
    pub(super) fn rest(&mut self) {
        self.asks.drop_early(u64::MAX);
        self.rest_spans(None);
    }

    /// See [`Spans::rest`](crate::list::Spans::rest).
    pub(super) fn rest_spans(&mut self, view: Option<u32>) {
        // Each numbered page is checked after it has come.
        if !self.sources.are_numbered() {
            self.spans.rest(view, |edge| self.asks.find(|pending| pending.edges.contains(edge)).is_some());
        }
    }

    /// Goes on another way after the backend has refused a request, where there is one. Else gives
    /// the error that the request fails with.
    pub(crate) fn recover(
        &mut self,
        cx: &mut Context<J>,
        PageRequest { ask, sent, source, .. }: &PageRequest<J>,
        error: Error,
        stamp: Stamp,
    ) -> Result<(), Error> {
        let is_refusal = error.code == Code::Http && matches!(error.status, 400 | 404 | 410 | 413 | 422);
        let (edges, views) =
            self.asks.get(ask).map(|own| (own.edges.clone(), own.views.clone())).unwrap_or_default();
        match (sent.motive, &sent.token, source) {
            (Motive::PageZero, ..) => {
                self.take_page(cx, ask, Page::default(), stamp, "");
                return Ok(());
            }
            (Motive::Large, ..) if is_refusal || error.code == Code::BadResponse => self.pager.refuse_large(),
            (_, Some(token), Some(source)) if is_refusal => {
                self.spans
                    .take_refusal(&edges, sent, token, &error, &|row, side| source.token_at(row, side))?;
                self.save_spans(cx);
            }
            _ => return Err(error),
        }
        let spent = self.asks.take_step(&views, Step::Wasted);
        self.stop(cx, &spent, error, stamp);
        self.cancel(cx, ask);
        Ok(())
    }

    /// A request has failed for good. No later success of another takes that back, so that the two
    /// cannot take turns for ever.
    pub(crate) fn fail(&mut self, cx: &mut Context<J>, ask: &Ask, error: Error, stamp: Stamp) {
        let mut views = self.asks.get(ask).map_or_else(Vec::new, |pending| pending.views.clone());
        // A list that is refused is so for all its views, which must not make each other ask again.
        if self.validity.denied_at() > stamp.arrived {
            views.extend(self.watchers.all().map(|watcher| watcher.view));
        }
        self.stop(cx, &views, error, stamp);
        self.cancel(cx, ask);
    }

    /// Ends the fetches of these views with an error. The order's other views go on.
    pub(super) fn stop(&mut self, cx: &mut Context<J>, views: &[ViewId], error: Error, stamp: Stamp) {
        let is_awaited =
            self.watchers.all().any(|watcher| !watcher.is_ahead && views.contains(&watcher.view));
        self.asks.stop(views, &Failure { error: Some(error.clone()), stamp }, is_awaited);
        if !views.is_empty() {
            self.agenda.touch(views.iter().copied());
            cx.io.report_failure(error, is_awaited);
        }
    }
}
