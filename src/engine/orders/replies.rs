//! Taking a page into an order.

use std::rc::Rc;

use super::asks::{PageRequest, Pending};
use super::{Order, Orders, Part, Query};
use crate::base::{Code, Error, Page, Paging, Stamp};
use crate::engine::context::Context;
use crate::engine::handles::{Cached, OrderId};
use crate::json::Json;
use crate::list::{BLOCK, Stretch};
use crate::store::lists::RunKind;

/// A reply that starts with the ID of an `earlier` position. Either the list has shifted by just that
/// much, or the backend has sent the same rows again. Asking for that position tells which.
pub(super) struct Echo {
    pub(super) earlier: u64,
    stretch: Stretch,
    stamp: Stamp,
}

/// What any view of a grid may depend on, wherever its rows are.
#[derive(PartialEq)]
pub(super) struct Bounds {
    total: Option<u64>,
    end: Option<u64>,
    is_exact: bool,
    is_doubted: bool,
    shifted: u64,
}

impl<J> Order<J> {
    pub(super) fn bounds(&self) -> Bounds {
        let (extent, shifted) = (self.grid.extent, self.grid.shifted);
        let is_doubted = extent.end.is_some() && extent.stamp.lease < self.end_floor();
        Bounds { total: extent.total, end: extent.end, is_exact: extent.exact, is_doubted, shifted }
    }

    /// The earlier position at which the stretch's first ID is held, if that makes it an [`Echo`].
    fn echoed_position(&mut self, pending: &Pending, stretch: &Stretch) -> Option<u64> {
        let (first, ask) = (&stretch.entries.first().filter(|_| stretch.offset > 0)?.id, &pending.ask);
        let starts_run = pending.runs().any(|kind| {
            self.chain_mut(kind).growing().entries().first().is_some_and(|head| head.id == *first)
        });
        if starts_run || self.grid.id_at(0) == Some(first) {
            return Some(0);
        }
        let before = ask.offset.saturating_sub(ask.limit.into());
        let may_repeat = stretch.unbounded && pending.parts.contains(&Part::Grid) && ask.limit > 1;
        (may_repeat && self.grid.id_at(before) == Some(first)).then_some(before)
    }

    /// What to take of an echo, now that `page` has come from its earlier position.
    fn resolve_echo(&mut self, pending: &Pending, echo: Echo, page: &Page) -> Result<Stretch, Error> {
        let Echo { stretch, earlier, .. } = echo;
        if page.entries.first().map(|entry| &entry.id) != stretch.entries.first().map(|entry| &entry.id) {
            return Ok(stretch);
        }
        let sent = stretch.entries.len() as u64;
        if earlier == 0 && (!stretch.unbounded || (sent > stretch.offset && sent >= pending.ask.limit.into()))
        {
            return Err(Error::bad(&["a later page has the rows of the first:"]));
        }
        // It answers past the end with its last page again.
        pending.runs().for_each(|kind| self.chain_mut(kind).growing().ended = true);
        Ok(Stretch { offset: stretch.offset, ended: true, unbounded: true, ..Stretch::default() })
    }

    /// Adds a stretch to the runs that wait for it. Where the list ends, gives its length and its total.
    fn grow_runs(
        &mut self,
        pending: &Pending,
        paging: Paging,
        stretch: &Stretch,
        stamp: Stamp,
        is_probe: bool,
    ) -> Result<Option<(u64, u64)>, Error> {
        let has_ended = stretch.ended && !stretch.entries.is_empty() && paging.has_positions();
        let mut ending =
            stretch.total.filter(|_| has_ended).map(|total| (stretch.offset + stretch.span, total));
        for kind in pending.runs() {
            let chain = if kind == RunKind::Feed { &mut self.feed.chain } else { &mut self.chain };
            let run = chain.growing();
            let total = stretch.total.or(run.total);
            if !run.ended && (!is_probe || run.entries().is_empty()) {
                chain.grow(paging, &pending.ask, stretch, stamp, self.pushes.since_requests()).map_err(
                    |error| match error.code {
                        Code::BadResponse => Error::bad(&[&error.message, ";"]),
                        _ => error,
                    },
                )?;
            }
            let run = chain.growing();
            ending = total.filter(|_| run.ended).map(|total| (run.entries().len() as u64, total));
            if kind == RunKind::Feed {
                self.feed.settle(pending.size as usize)
            } else {
                chain.settle()
            }
            self.stored.change(kind);
        }
        Ok(ending)
    }
}

impl<J: Json> Orders<J> {
    /// Takes what a merge's `over` has given.
    pub(crate) fn take_children(
        &mut self,
        cx: &mut Context<J>,
        handle: OrderId,
        queries: Vec<Query<J>>,
        stamp: Stamp,
    ) {
        let order = &mut self.orders[handle];
        order.pending.clear();
        order.children = Some((Rc::new(queries), stamp));
        self.touch(cx, handle);
    }

    /// Takes the reply to a request for `url`.
    pub(crate) fn take_page(
        &mut self,
        cx: &mut Context<J>,
        request: &PageRequest<J>,
        page: Page,
        stamp: Stamp,
        url: &str,
    ) {
        let (handle, ask) = (request.order, &request.ask);
        let Some(index) = self.orders[handle].pending_index(ask) else { return };
        let mut pending = self.orders[handle].pending.remove(index);
        let bounds = self.orders[handle].bounds();
        let result = self.place_page(cx, handle, &mut pending, page, stamp);

        self.unblock(handle);
        self.touched.extend(&pending.views);
        let (start, end) = *result.as_ref().unwrap_or(&(0, 0));
        self.touch_range(cx, handle, start.min(ask.offset), end.max(ask.end()), &bounds);
        if pending.echo.is_some() {
            pending.is_started = false;
            self.asking[0].push_back(handle);
        }
        if pending.echo.is_some() || result.is_err() {
            self.orders[handle].pending.insert(index, pending);
        }
        if let Err(error) = result {
            self.fail(cx, handle, ask, error.at(url, 0), stamp);
        }
    }

    /// Gives the positions that the page covers.
    fn place_page(
        &mut self,
        cx: &mut Context<J>,
        handle: OrderId,
        pending: &mut Pending,
        mut page: Page,
        mut stamp: Stamp,
    ) -> Result<(u64, u64), Error> {
        let (source, shape) = self.sources(cx, handle)?.pick(pending.rows)?.clone();
        let blame_paging = |error: Error| match error.code {
            Code::BadResponse => {
                Error::bad(&[&error.message, " does the backend ignore ", &source.paging_parameter(), "?"])
            }
            _ => error,
        };
        let (ask, is_denied) = (pending.ask.clone(), stamp.lease <= self.orders[handle].denied_at);
        if let Some(meta) = page.meta.take().filter(|_| !is_denied) {
            if self.orders[handle].meta.as_ref().is_none_or(|(held, _)| *held != meta) {
                self.touch(cx, handle);
            }
            self.orders[handle].offer_meta((meta, stamp));
        }
        if pending.parts.contains(&Part::Spans) && !is_denied {
            self.take_step(handle, (shape, &ask, pending.size), page.clone(), stamp).map_err(blame_paging)?;
            self.save(cx, handle);
        }
        if pending.parts == [Part::Spans] {
            return Ok((0, 0));
        }
        let order = &mut self.orders[handle];
        let list = &cx.catalog[order.list];
        if let Some((unit, number)) = list.bucket.zip(order.bucket) {
            page.entries
                .iter_mut()
                .for_each(|entry| entry.score = entry.score.map(|score| unit.in_millis(number, score)));
        }
        let is_probe = ask.offset == 0 && order.pager.needs_head(shape);

        let stretch = if let Some(echo) = pending.echo.take() {
            stamp = echo.stamp;
            order.resolve_echo(pending, *echo, &page).map_err(blame_paging)?
        } else {
            let Some(stretch) = order.pager.place(shape, &ask, page) else {
                return Ok((ask.offset, ask.end()));
            };
            if let Some(earlier) =
                shape.paging.has_positions().then(|| order.echoed_position(pending, &stretch)).flatten()
            {
                pending.echo = Some(Box::new(Echo { earlier, stretch, stamp }));
                return Ok((ask.offset, ask.end()));
            }
            stretch
        };
        let covered = (stretch.offset, stretch.offset + stretch.span.max(ask.limit.into()));
        if stamp.lease <= order.denied_at {
            return Ok(covered);
        }

        let ending =
            order.grow_runs(pending, shape.paging, &stretch, stamp, is_probe).map_err(blame_paging)?;
        if let Some((length, total)) = ending.filter(|&(length, total)| length + 5 < total - total / 10) {
            cx.catalog.warnings().once(&format!("end {}", list.name), || {
                let (name, parameter) = (&list.name, source.paging_parameter());
                format!("the list {name} ends after {length} rows, but its total is {total}: the backend may ignore {parameter}, cap how deep it pages, hide rows that it counts, or give an estimate")
            });
        }
        let is_for_pages =
            pending.parts.iter().any(|part| matches!(part, Part::Grid | Part::Run(RunKind::Chain)));
        if is_for_pages && shape.paging.has_positions() && order.bucket.is_none() {
            self.put_in_grid(cx, handle, stretch, ask.limit, stamp);
        }
        self.save(cx, handle);
        Ok(covered)
    }

    pub(super) fn put_in_grid(
        &mut self,
        cx: &mut Context<J>,
        handle: OrderId,
        mut stretch: Stretch,
        limit: u32,
        mut stamp: Stamp,
    ) {
        let (order, lease) = (&mut self.orders[handle], stamp.lease);
        for (_, push) in order.pushes.since_requests().iter().filter(|(tick, _)| *tick > lease) {
            // The reply predates this push. Only at the head is it clear where that belongs.
            if stretch.offset > 0 {
                stamp.lease = 0;
            }
            if stretch.offset == 0 || push.delete {
                stretch.push(push);
            }
        }
        order.grid.put(&stretch, limit, stamp, order.revoked_at);
        let end = stretch.offset + stretch.span.max(limit.into());
        for number in stretch.offset / BLOCK..end.div_ceil(BLOCK) {
            self.load_block(cx, handle, number);
        }
    }

    /// Has the views read again that a change of the positions from `start` up to `end` concerns.
    /// The order had the bounds `before` it.
    pub(super) fn touch_range(
        &mut self,
        cx: &mut Context<J>,
        handle: OrderId,
        start: u64,
        end: u64,
        before: &Bounds,
    ) {
        let order = &self.orders[handle];
        if order.bounds() != *before {
            return self.touch(cx, handle);
        }
        let past_end = order.watchers.in_range(order.grid.extent.end.unwrap_or(u64::MAX), u64::MAX);
        let watchers = order.watchers.in_range(start, end).chain(past_end).chain(order.watchers.others());
        self.touched.extend(watchers.map(|watcher| watcher.view));
        cx.eviction.review(Cached::Order(handle));
    }
}
