//! Taking a page into an order.

use std::rc::Rc;

use super::asks::{Early, Pending};
use super::feeds::SPARE_SPANS;
use super::{Order, Orders, PageRequest, Part, Query};
use crate::base::{Ask, Entry, Error, Page, Paging, Shape, Side, Stamp, Tick};
use crate::engine::context::Context;
use crate::engine::handles::{Cached, OrderId};
use crate::json::Json;
use crate::list::{Arrival, BLOCK, Landmarks, Resolution, Span, Step, Stretch, Taken};

/// What has come of a page.
#[derive(Default)]
struct Placement {
    /// The positions that it covers.
    covered: (u64, u64),
    /// Its entries, if they have found their place.
    entries: Option<Vec<Entry>>,
    has_grown: bool,
}

/// What any view of a grid may depend on, wherever its rows are.
#[derive(PartialEq)]
pub(super) struct Bounds {
    total: Option<u64>,
    end: Option<u64>,
    is_exact: bool,
    is_outdated: bool,
    shifted: u64,
}

impl<J> Order<J> {
    pub(super) fn bounds(&self) -> Bounds {
        let (extent, shifted) = (self.grid.extent, self.grid.shifted);
        let is_outdated = extent.end.is_some() && extent.stamp.lease < self.end_floor();
        Bounds { total: extent.total, end: extent.end, is_exact: extent.exact, is_outdated, shifted }
    }

    /// What to make of `page`, which answers the request itself or the check of its reply.
    fn resolution_of(
        &mut self,
        shape: Shape,
        pending: &mut Pending,
        page: Page,
        stamp: Stamp,
    ) -> Result<Resolution, Error> {
        let (ask, span) = (&pending.ask, self.spans.with_edge(&pending.edges));
        let entries = span.map_or(&[][..], Span::entries);
        let head = entries.first().filter(|_| span.is_some_and(|span| span.ends[Side::Before]));
        let known = Landmarks {
            head: head.map(|head| &head.id).or(self.grid.id_at(0)),
            before: self.grid.id_at(ask.offset.saturating_sub(ask.limit.into())).filter(|_| span.is_none()),
            last: span.and_then(Span::last_reached).map(|last| &last.id),
            has_total: self.spans.total.is_some(),
            has: &|id| span.map_or_else(|| self.grid.has(id), |span| span.has(id)),
        };
        match pending.doubt.take() {
            Some(doubt) => self.pager.resolve(shape, ask, *doubt, (page, stamp), &known),
            None => Ok(self.pager.examine(shape, ask, page, stamp, &known)),
        }
    }
}

impl<J: Json> Orders<J> {
    /// Takes what a merge's `over` has given.
    pub(crate) fn take_children(
        &mut self,
        cx: &mut Context<J>,
        request: &PageRequest<J>,
        queries: Vec<Query<J>>,
        stamp: Stamp,
    ) {
        self.end_request(request.order, &request.ask);
        self.orders[request.order].children = Some((Rc::new(queries), stamp));
        self.touch(cx, request.order);
    }

    /// Takes the reply to a request for `url`.
    pub(crate) fn take_page(
        &mut self,
        cx: &mut Context<J>,
        handle: OrderId,
        ask: &Ask,
        page: Page,
        stamp: Stamp,
        url: &str,
    ) {
        let Some(mut pending) = self.end_request(handle, ask) else { return };
        if pending.is_early() {
            self.touched.extend(&pending.views);
            return self.orders[handle].asks.early.push(Early {
                ask: pending.ask,
                page,
                stamp,
                url: url.into(),
            });
        }
        let bounds = self.orders[handle].bounds();
        let result = self.place_page(cx, handle, &mut pending, page, stamp);

        self.orders[handle].forget_old_moves();
        self.touched.extend(&pending.views);
        let (start, end) = result.as_ref().map_or((0, 0), |placement| placement.covered);
        let step = match &result {
            Ok(Placement { entries: Some(entries), has_grown: true, .. }) => Step::Grown(entries),
            Ok(Placement { entries: Some(entries), .. }) => Step::Placed(entries),
            _ => Step::Wasted,
        };
        let spent = self.orders[handle].asks.take_step(&pending.views, step);
        if !spent.is_empty() && result.is_ok() {
            let error = self.blame(cx, handle, &pending, None);
            self.stop(cx, handle, &spent, error.at(url, 0), stamp);
        }
        self.touch_range(cx, handle, start.min(ask.offset), end.max(ask.end()), &bounds);
        if pending.doubt.is_some() {
            self.asking[0].push_back(handle);
        }
        if pending.doubt.is_some() || result.is_err() {
            self.orders[handle].asks.put_back(pending);
        }
        if let Err(error) = result {
            self.fail(cx, handle, ask, if error.url.is_empty() { error.at(url, 0) } else { error }, stamp);
        }
    }

    /// The error for requests that do not get on, which is most likely the source's fault.
    fn blame(&mut self, cx: &Context<J>, handle: OrderId, pending: &Pending, sign: Option<&str>) -> Error {
        let (source, shape) = match self.sources(cx, handle).and_then(|sources| sources.pick(pending.rows)) {
            Ok(paged) => paged,
            Err(error) => return error,
        };
        let (usual, other) = match shape.paging {
            Paging::Token => ("the cursor loops: following it brings no new IDs", "?"),
            _ => ("paging on brings no new IDs", ", or lack a fixed order?"),
        };
        Error::bad(&[sign.unwrap_or(usual), "; does the backend ignore ", &source.paging_parameter(), other])
    }

    fn place_page(
        &mut self,
        cx: &mut Context<J>,
        handle: OrderId,
        pending: &mut Pending,
        mut page: Page,
        stamp: Stamp,
    ) -> Result<Placement, Error> {
        let shape = self.shape(cx, handle, pending.rows)?;
        if stamp.lease <= self.orders[handle].denied_at {
            pending.doubt = None;
            return Ok(Placement::default());
        }
        self.orders[handle].latest = Some(stamp);
        if let Some(meta) = page.meta.take().filter(|_| pending.doubt.is_none()) {
            if self.orders[handle].meta.as_ref().is_none_or(|(held, _)| *held != meta) {
                self.touch(cx, handle);
            }
            self.orders[handle].offer_meta((meta, stamp));
        }
        let order = &mut self.orders[handle];
        if let Some((unit, number)) = cx.catalog[order.list].bucket.zip(order.bucket) {
            page.entries
                .iter_mut()
                .for_each(|entry| entry.score = entry.score.map(|score| unit.in_millis(number, score)));
            let bucket = unit.start(number)..=unit.start(number + 1);
            if let Some(stray) =
                page.entries.iter().find(|entry| entry.score.is_some_and(|at| !bucket.contains(&at)))
            {
                let name = &cx.catalog[order.list].name;
                cx.catalog.warnings().once(&format!("bucket {name}"), || {
                    format!("list \"{name}\": the time of {} is outside its bucket, {}, so a range may lack rows at its edges: buckets are in UTC", stray.id, unit.label(number))
                });
            }
        }
        let (descending, ends) =
            (cx.catalog[order.list].descending, page.entries.first().zip(page.entries.last()));
        if pending.ask.goes_back
            && ends.is_some_and(|(first, last)| first.score != last.score && last.precedes(first, descending))
        {
            return Err(Error::config(&[
                "the page before comes in reverse order: set `reversed` on the source",
            ]));
        }
        let is_probe = pending.ask.offset == 0 && order.pager.needs_head(shape);
        let (ask, stretch, stamp) = match order.resolution_of(shape, pending, page, stamp)? {
            Resolution::Take(ask, stretch, stamp) => (ask, stretch, stamp),
            Resolution::Check(doubt) => {
                pending.doubt = Some(doubt);
                return Ok(Placement::default());
            }
            Resolution::Drop => return Ok(Placement::default()),
            Resolution::Stuck => {
                return Err(self.blame(cx, handle, pending, Some("a later page has the rows of the first")));
            }
        };
        order.pager.note_hint(&stretch);
        // A first page that only shows how the server pages is not where a longer span goes on.
        if is_probe && order.spans.with_edge(&pending.edges).is_some_and(|span| span.count() > 0) {
            pending.edges.clear();
        }
        let covered = (stretch.offset, stretch.offset + stretch.span.max(ask.limit.into()));
        let (mut length, mut entries) = (covered.0 + stretch.span, Some(stretch.entries.clone()));
        let mut has_grown = false;
        if pending.parts.contains(&Part::Spans) {
            self.save_spans(cx, handle);
            let taken = self.put_in_spans(cx, handle, pending, &ask, &stretch, stamp)?;
            if taken.is_stuck {
                return Err(self.blame(cx, handle, pending, None));
            }
            has_grown = taken.has_grown;
            let spans = &self.orders[handle].spans;
            let whole =
                spans.with_edge(&pending.edges).or(spans.head()).filter(|span| span.ends == [true; 2]);
            (length, entries) =
                (whole.map_or(0, |span| span.count() as u64), entries.filter(|_| taken.is_placed));
        }
        self.warn_of_early_end(cx, handle, pending, &stretch, length)?;
        if pending.parts.contains(&Part::Grid) {
            let cause = self.orders[handle].asks.cause_of(&pending.views);
            self.put_in_grid(cx, handle, stretch, ask.limit, stamp, cause);
            self.save(cx, handle);
        }
        Ok(Placement { covered, entries, has_grown })
    }

    fn put_in_spans(
        &mut self,
        cx: &Context<J>,
        handle: OrderId,
        pending: &Pending,
        ask: &Ask,
        stretch: &Stretch,
        stamp: Stamp,
    ) -> Result<Taken, Error> {
        let (source, Shape { paging, by_score, .. }) = self.sources(cx, handle)?.pick(pending.rows)?.clone();
        let order = &mut self.orders[handle];
        let (revoked_at, pushes, cause) =
            (order.revoked_at, order.pushes.since_requests(), order.asks.cause_of(&pending.views));
        let token_at = &|row: &_, side| source.token_at(row, side);
        let arrival = Arrival { paging, ask, stretch, stamp, revoked_at, pushes, token_at, by_score, cause };
        let (taken, name) = (order.spans.take(&pending.edges, &arrival)?, &cx.catalog[order.list].name);
        if let Some(warning) = taken.warning {
            cx.catalog.warnings().once(&format!("order {name}"), || format!("list \"{name}\": {warning}"));
        }
        if taken.is_apart {
            order.spans.drop_unread(&order.readers.locations(order.spans.all()), SPARE_SPANS);
        }
        Ok(taken)
    }

    fn warn_of_early_end(
        &mut self,
        cx: &Context<J>,
        handle: OrderId,
        pending: &Pending,
        stretch: &Stretch,
        length: u64,
    ) -> Result<(), Error> {
        let (order, is_of_spans) = (&self.orders[handle], pending.parts.contains(&Part::Spans));
        let total = if is_of_spans {
            order.spans.total
        } else {
            stretch.total.filter(|_| stretch.ended && !stretch.entries.is_empty())
        };
        if let Some(total) = total.filter(|total| length > 0 && length + 5 < total - total / 10) {
            let name = &cx.catalog[order.list].name;
            let parameter = self.sources(cx, handle)?.pick(pending.rows)?.0.paging_parameter();
            cx.catalog.warnings().once(&format!("end {name}"), || {
                format!("the list {name} ends after {length} rows, but its total is {total}: the backend may ignore {parameter}, cap how deep it pages, hide rows that it counts, or give an estimate")
            });
        }
        Ok(())
    }

    pub(super) fn put_in_grid(
        &mut self,
        cx: &mut Context<J>,
        handle: OrderId,
        mut stretch: Stretch,
        limit: u32,
        mut stamp: Stamp,
        cause: Tick,
    ) {
        let order = &mut self.orders[handle];
        let predated = order.pushes.since_requests().iter().filter(|(tick, _)| *tick > stamp.lease);
        if !stretch.redo(predated.map(|(_, push)| push)) {
            stamp.lease = 0;
        }
        order.grid.put(&stretch, limit, stamp, order.revoked_at, cause);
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
        watchers.for_each(|watcher| self.touched.push(watcher.view));
        cx.eviction.review(Cached::Order(handle));
    }
}
