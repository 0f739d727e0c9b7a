//! The requests that views want for an order, from when they are asked for until they have ended.

use std::rc::Rc;

use super::reading::Reading;
use super::replies::Echo;
use super::stored::Stored;
use super::{Order, Orders, Part, Query, RUN_KINDS, Rows};
use crate::base::{Ask, Error, Failure, Stamp, Tick};
use crate::engine::context::Context;
use crate::engine::handles::{ListId, OrderId, Priority, ViewId};
use crate::engine::options::ViewKind;
use crate::json::Json;
use crate::source::{Request, Source};
use crate::store::lists::RunKind;

/// A request for an order that is queued or under way.
pub(super) struct Pending {
    pub(super) ask: Ask,
    pub(super) rows: Rows,
    /// The parts and the views that wait for it.
    pub(super) parts: Vec<Part>,
    pub(super) views: Vec<ViewId>,
    /// The page size of the view that wanted it first.
    pub(super) size: u32,
    pub(super) is_started: bool,
    /// Whether more waits for it than reading ahead.
    is_awaited: bool,
    /// Whether it only refreshes, so that another tab's reply will do.
    is_shareable: bool,
    /// A reply that waits while an earlier position is asked for again.
    pub(super) echo: Option<Box<Echo>>,
}

impl Pending {
    /// Where its request starts.
    fn offset(&self) -> u64 {
        self.echo.as_ref().map_or(self.ask.offset, |echo| echo.earlier)
    }

    pub(super) fn runs(&self) -> impl Iterator<Item = RunKind> {
        RUN_KINDS.into_iter().filter(|kind| self.parts.contains(&Part::Run(*kind)))
    }
}

/// What the network needs to know of a request for an order.
#[derive(Clone)]
pub(crate) struct PageRequest<J> {
    pub(crate) order: OrderId,
    pub(crate) list: ListId,
    pub(crate) ask: Ask,
    pub(crate) rows: Rows,
    /// With none, it calls a merge's `over`.
    pub(crate) source: Option<Rc<Source<J>>>,
    /// The name under which tabs share it, if they may.
    pub(crate) shared_as: Option<String>,
}

impl<J> Order<J> {
    pub(super) fn is_asking(&self, part: Part) -> bool {
        self.pending.iter().any(|pending| pending.parts.contains(&part))
    }

    pub(super) fn find_pending(&self, test: impl Fn(&Ask) -> bool) -> Option<(Ask, Rows)> {
        self.pending
            .iter()
            .find(|pending| test(&pending.ask))
            .map(|pending| (pending.ask.clone(), pending.rows))
    }

    pub(super) fn pending_index(&self, ask: &Ask) -> Option<usize> {
        self.pending.iter().position(|pending| pending.ask == *ask)
    }

    /// Whether the same request is under way for another purpose, so that this one must wait.
    fn is_blocked(&self, pending: &Pending) -> bool {
        // A request by token does not depend on its position.
        let request = |pending: &Pending| {
            (pending.ask.token.is_none().then(|| pending.offset()), pending.ask.limit, pending.rows)
        };
        let is_same =
            |other: &Pending| request(other) == request(pending) && other.ask.token == pending.ask.token;
        self.pending.iter().any(|other| other.is_started && is_same(other))
    }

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
        let has_asked = |view| pending.views.is_empty() || pending.views.contains(&view);
        waiting
            .map(|watcher| if has_asked(watcher.view) { watcher.priority } else { Priority::Background })
            .min()
    }
}

impl<J: Json> Orders<J> {
    /// Queues a request, or joins the same one.
    pub(super) fn ask(&mut self, reading: &Reading, handle: OrderId, part: Part, ask: Ask, rows: Rows) {
        let (order, want) = (&mut self.orders[handle], reading.want);
        let index = order.pending_index(&ask).unwrap_or_else(|| {
            let (parts, views) = Default::default();
            let is_shareable = reading.out.listing.is_stale
                && want.check.force == 0
                && reading.floor == 0
                && rows == Rows::Ids
                && part != Part::Spans;
            order.pending.push(Pending {
                ask,
                rows,
                parts,
                views,
                size: reading.size,
                is_started: false,
                is_awaited: false,
                is_shareable,
                echo: None,
            });
            // The lists inside a merge or a range may be thousands, so they take turns.
            let takes_turns = want.priority == Priority::Background || reading.out.watches.len() > 1;
            self.asking[usize::from(takes_turns)].push_back(handle);
            order.pending.len() - 1
        });
        let pending = &mut order.pending[index];
        pending.is_awaited |= !want.is_ahead;
        if !pending.parts.contains(&part) {
            pending.parts.push(part);
        }
        if !pending.views.contains(&want.view) {
            pending.views.push(want.view);
        }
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
            let queued = order
                .pending
                .iter()
                .enumerate()
                .filter(|(_, pending)| !pending.is_started && !order.is_blocked(pending));
            let mut queued = queued.map(|(index, pending)| (index, order.priority(pending)));
            let Some(first) = queued.next() else {
                order.blocked += 1;
                continue;
            };
            let is_due = |(_, priority): &(usize, Option<Priority>)| *priority != Some(Priority::Background);
            let (index, priority) =
                Some(first).filter(is_due).or_else(|| queued.find(is_due)).unwrap_or(first);
            let pending = &mut order.pending[index];
            let Some(priority) = priority else {
                let ask = pending.ask.clone();
                self.cancel(cx, handle, &ask);
                continue;
            };
            if priority == Priority::Background && (!takes_turns || Some(priority) > room) {
                self.asking[1].push_back(handle);
                passed += usize::from(takes_turns);
                continue;
            }
            pending.is_started = true;
            let is_shareable = pending.is_shareable && pending.echo.is_none();
            let (ask, rows) = (pending.ask.clone(), pending.rows);
            let offset = pending.offset();
            match self.request(cx, handle, ask.clone(), rows, offset) {
                Ok((mut page, request)) => {
                    let Ask { offset, limit, token, .. } = &ask;
                    let name = || {
                        format!(
                            "{}#{offset}+{limit}#{}",
                            self.orders[handle].key,
                            token.as_deref().unwrap_or("")
                        )
                    };
                    page.shared_as = (is_shareable && self.is_stored(cx, handle)).then(name);
                    return Some((page, request, priority));
                }
                Err(error) => {
                    let stamp = cx.io.fresh_stamp();
                    self.fail(cx, handle, &ask, error, stamp);
                }
            }
        }
    }

    /// The request for `ask`, but from `offset`.
    fn request(
        &mut self,
        cx: &Context<J>,
        handle: OrderId,
        ask: Ask,
        rows: Rows,
        offset: u64,
    ) -> Result<(PageRequest<J>, Request<J>), Error> {
        let Order { list, bucket, ref query, .. } = self.orders[handle];
        let (options, params) = (&cx.catalog[list], query.params());
        let (source, request) = if let Some((_, over)) = &options.merge {
            (None, Request::Call { function: over.clone(), argument: "{}".into(), params: Some(params) })
        } else {
            let source = self.sources(cx, handle)?.pick(rows)?.0.clone();
            let bucket =
                options.bucket.zip(bucket).map_or_else(Vec::new, |(unit, number)| unit.placeholders(number));
            let request = source.request_page(&Ask { offset, ..ask.clone() }, &params, &bucket)?;
            (Some(source), request)
        };
        Ok((PageRequest { order: handle, list, ask, rows, source, shared_as: None }, request))
    }

    /// Notes that the head start has asked for the first `limit` rows, for views of these `kinds`.
    pub(crate) fn take_over(
        &mut self,
        cx: &mut Context<J>,
        (list, query): (ListId, &Query<J>),
        kinds: &[ViewKind],
        limit: u32,
        rows: Rows,
    ) -> Result<(PageRequest<J>, Request<J>), Error> {
        let (handle, ask) = (self.find_or_add(cx, list, query, None), Ask { limit, ..Ask::default() });
        let has_positions = self.shape(cx, handle, rows)?.paging.has_positions();
        let part = |kind: &ViewKind| match kind {
            ViewKind::Feed => Part::Run(RunKind::Feed),
            _ if has_positions => Part::Grid,
            _ => Part::Run(RunKind::Chain),
        };
        let request = self.request(cx, handle, ask.clone(), rows, 0)?;
        let (order, parts) = (&mut self.orders[handle], kinds.iter().map(part).collect());
        // The head start sends nothing for a list that may be stored.
        order.stored = Stored::absent();
        order.pending.push(Pending {
            ask,
            rows,
            parts,
            views: Vec::new(),
            size: limit,
            is_started: true,
            is_awaited: true,
            is_shareable: false,
            echo: None,
        });
        self.has_abandoned = true;
        Ok(request)
    }

    /// The priority of the most urgent view that still wants the request, if any does.
    pub(crate) fn priority(&self, order: OrderId, ask: &Ask) -> Option<Priority> {
        let order = &self.orders[order];
        order.priority(&order.pending[order.pending_index(ask)?])
    }

    /// Whether more waits for the request than reading ahead.
    pub(crate) fn is_awaited(&self, order: OrderId, ask: &Ask) -> bool {
        self.orders[order].pending.iter().any(|pending| pending.ask == *ask && pending.is_awaited)
    }

    /// Whether nothing has happened to the order since a request began at `lease`.
    pub(crate) fn is_current(&self, cx: &Context<J>, request: &PageRequest<J>, lease: Tick) -> bool {
        let is_same =
            |order: &&Order<J>| request.shared_as.as_ref().is_some_and(|name| name.starts_with(&*order.key));
        self.orders.get(request.order).filter(is_same).is_some_and(|order| {
            lease >= order.revoked_at.max(order.pushes.last_at())
                && !cx.freshness.is_being_written::<J>(self.owner(cx, request.order))
        })
    }

    /// A request of the order has ended, so those that it blocked may start.
    pub(super) fn unblock(&mut self, order: OrderId) {
        self.asking[0].extend(std::iter::repeat_n(order, std::mem::take(&mut self.orders[order].blocked)));
    }

    /// Takes a request off its order. That ends the refresh that it was part of.
    pub(crate) fn cancel(&mut self, cx: &mut Context<J>, handle: OrderId, ask: &Ask) {
        let order = &mut self.orders[handle];
        if let Some(index) = order.pending_index(ask) {
            for kind in order.pending.remove(index).runs() {
                order.chain_mut(kind).walk = None;
                order.rest(kind);
            }
        }
        self.unblock(handle);
        self.touch(cx, handle);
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
        let (is_awaited, order) = (self.is_awaited(handle, ask), &mut self.orders[handle]);
        let failure = if is_awaited { &mut order.failure } else { &mut order.ahead_failure };
        *failure = Some(Failure { error: Some(error.clone()), stamp });
        self.cancel(cx, handle, ask);
        cx.io.report_failure(error, is_awaited);
    }
}
