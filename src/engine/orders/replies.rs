//! Taking a page into an order.

use std::rc::Rc;

use super::asks::{Early, Pending};
use super::sources::Paged;
use super::{Order, Part, Query};
use crate::base::{Ask, Entry, Error, Page, Paging, Shape, Stamp, Tick};
use crate::engine::context::Context;
use crate::engine::handles::Cached;
use crate::json::Json;
use crate::list::{Arrival, BLOCK, Landmarks, Resolution, Route, Step, Stretch};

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

/// The error for requests that do not get on, which is most likely the source's fault.
fn blame<J: Json>((source, shape): &Paged<J>, sign: Option<&str>) -> Error {
    let (usual, other) = match shape.paging {
        Paging::Token => ("the cursor loops: following it brings no new IDs", "?"),
        _ => ("paging on brings no new IDs", ", or lack a fixed order?"),
    };
    Error::bad(&[sign.unwrap_or(usual), "; does the backend ignore ", &source.paging_parameter(), other])
}

impl<J: Json> Order<J> {
    pub(super) fn bounds(&self) -> Bounds {
        let (extent, shifted) = (self.grid.extent, self.grid.shifted);
        let is_outdated = extent.end.is_some() && extent.stamp.lease < self.validity.end_floor();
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
        let known = Landmarks { span, grid: &self.grid, goes_by_total: pending.goes_by_total };
        match pending.doubt.take() {
            Some(doubt) => self.pager.resolve(shape, ask, *doubt, (page, stamp), &known),
            None => Ok(self.pager.examine(shape, ask, page, stamp, &known)),
        }
    }

    /// Takes what a merge's `over` has given.
    pub(crate) fn take_children(&mut self, cx: &mut Context<J>, queries: Vec<Query<J>>, stamp: Stamp) {
        self.end_request(&Ask::default());
        self.children = Some((Rc::new(queries), stamp));
        self.touch(cx);
    }

    /// Takes the reply to a request for `url`.
    pub(crate) fn take_page(&mut self, cx: &mut Context<J>, ask: &Ask, page: Page, stamp: Stamp, url: &str) {
        let Some(mut pending) = self.end_request(ask) else { return };
        if pending.is_early() {
            self.agenda.touch(pending.views);
            return self.asks.keep_early(Early { ask: pending.ask, page, stamp, url: url.into() });
        }
        let (bounds, paged) = (self.bounds(), self.source(cx, pending.rows));
        let result = paged.clone().and_then(|paged| self.place_page(cx, &paged, &mut pending, page, stamp));
        self.forget_old_moves();
        self.agenda.touch(pending.views.iter().copied());
        let (start, end) = result.as_ref().map_or((0, 0), |placement| placement.covered);
        let step = match &result {
            Ok(Placement { entries: Some(entries), has_grown: true, .. }) => Step::Grown(entries),
            Ok(Placement { entries: Some(entries), .. }) => Step::Placed(entries),
            _ => Step::Wasted,
        };
        let spent = self.asks.take_step(&pending.views, step);
        if let Some(paged) = paged.ok().filter(|_| !spent.is_empty() && result.is_ok()) {
            self.stop(cx, &spent, blame(&paged, None).at(url, 0), stamp);
        }
        self.touch_range(cx, start.min(ask.offset), end.max(ask.end()), &bounds);
        if pending.doubt.is_some() {
            self.agenda.queue(self.handle, false);
        }
        if pending.doubt.is_some() || result.is_err() {
            self.asks.put_back(pending);
        }
        if let Err(error) = result {
            self.fail(cx, ask, if error.url.is_empty() { error.at(url, 0) } else { error }, stamp);
        }
    }

    fn place_page(
        &mut self,
        cx: &mut Context<J>,
        paged @ (source, shape): &Paged<J>,
        pending: &mut Pending,
        mut page: Page,
        stamp: Stamp,
    ) -> Result<Placement, Error> {
        if stamp.lease <= self.validity.denied_at() {
            pending.doubt = None;
            return Ok(Placement::default());
        }
        self.latest = Some(stamp);
        if let Some(meta) = page.meta.take().filter(|_| pending.doubt.is_none()) {
            if self.meta.as_ref().is_none_or(|(held, _)| *held != meta) {
                self.touch(cx);
            }
            self.offer_meta((meta, stamp));
        }
        self.check_scores(cx, &pending.ask, &mut page.entries)?;
        let is_probe = pending.ask.offset == 0 && self.pager.needs_head(*shape);
        let (ask, stretch, stamp) = match self.resolution_of(*shape, pending, page, stamp)? {
            Resolution::Take(ask, stretch, stamp) => (ask, stretch, stamp),
            Resolution::Check(doubt) => {
                pending.doubt = Some(Box::new(doubt));
                return Ok(Placement::default());
            }
            Resolution::Drop => return Ok(Placement::default()),
            Resolution::Stuck => return Err(blame(paged, Some("a later page has the rows of the first"))),
        };
        self.pager.note_hint(&stretch);
        // A first page that only shows how the server pages is not where a longer span goes on.
        if is_probe && self.spans.with_edge(&pending.edges).is_some_and(|span| span.count() > 0) {
            pending.edges.clear();
        }
        let covered = (stretch.offset, stretch.offset + stretch.span.max(ask.limit.into()));
        let mut placement = Placement { covered, entries: Some(stretch.entries.clone()), has_grown: false };
        let (cause, mut length) = (self.asks.cause_of(&pending.views), covered.0 + stretch.span);
        let mut total = stretch.total.filter(|_| stretch.ended && !stretch.entries.is_empty());
        if pending.parts.contains(&Part::Spans) {
            self.save_spans(cx);
            let (revoked_at, pushes) = (self.validity.revoked_at(), self.pushes.since_requests());
            let (ask, stretch, token_at) = (&ask, &stretch, &|row: &_, side| source.token_at(row, side));
            let route = Route { shape: *shape, token_at, cause };
            let taken = self
                .spans
                .take(&pending.edges, &Arrival { route, ask, stretch, stamp, revoked_at, pushes })?;
            if let Some(warning) = taken.warning {
                self.warn(cx, "order", &|name| format!("list \"{name}\": {warning}"));
            }
            if taken.is_apart {
                self.spans.drop_unread(&self.readers.locations(self.spans.all()));
            }
            if taken.is_stuck {
                return Err(blame(paged, None));
            }
            (placement.has_grown, placement.entries) =
                (taken.has_grown, placement.entries.filter(|_| taken.is_placed));
            let span = self.spans.with_edge(&pending.edges).or(self.spans.head());
            length = span.filter(|span| span.ends == [true; 2]).map_or(0, |whole| whole.count() as u64);
            total = self.spans.total;
        }
        if let Some(total) = total.filter(|total| length > 0 && length + 5 < total - total / 10) {
            let parameter = source.paging_parameter();
            self.warn(cx, "end", &|name| {
                format!("the list {name} ends after {length} rows, but its total is {total}: the backend may ignore {parameter}, cap how deep it pages, hide rows that it counts, or give an estimate")
            });
        }
        if pending.parts.contains(&Part::Grid) {
            self.put_in_grid(cx, stretch, ask.limit, stamp, cause);
            self.save(cx);
        }
        Ok(placement)
    }

    /// Gives a bucket's times in milliseconds, and holds the scores against what the list says of them.
    fn check_scores(&self, cx: &Context<J>, ask: &Ask, entries: &mut [Entry]) -> Result<(), Error> {
        let list = &cx.catalog[self.list];
        if let Some((unit, number)) = list.bucket.zip(self.bucket) {
            let bucket = unit.start(number)..=unit.start(number + 1);
            for Entry { id, score, .. } in entries.iter_mut() {
                *score = score.map(|score| unit.in_millis(number, score));
                if score.is_some_and(|at| !bucket.contains(&at)) {
                    self.warn(cx, "bucket", &|name| {
                        format!("list \"{name}\": the time of {id} is outside its bucket, {}, so a range may lack rows at its edges: buckets are in UTC", unit.label(number))
                    });
                }
            }
        }
        match entries {
            [first, .., last]
                if ask.goes_back && first.score != last.score && last.precedes(first, list.descending) =>
            {
                Err(Error::config(&["the page before comes in reverse order: set `reversed` on the source"]))
            }
            _ => Ok(()),
        }
    }

    /// Warns once for each list and `topic`. The `message` is given the list's name.
    fn warn(&self, cx: &Context<J>, topic: &str, message: &dyn Fn(&str) -> String) {
        let name = &cx.catalog[self.list].name;
        cx.catalog.warnings().once(&format!("{topic} {name}"), || message(name));
    }

    pub(super) fn put_in_grid(
        &mut self,
        cx: &mut Context<J>,
        mut stretch: Stretch,
        limit: u32,
        mut stamp: Stamp,
        cause: Tick,
    ) {
        let predated = self.pushes.since_requests().iter().filter(|(tick, _)| *tick > stamp.lease);
        if !stretch.redo(predated.map(|(_, push)| push)) {
            stamp.lease = 0;
        }
        self.grid.put(&stretch, limit, stamp, self.validity.revoked_at(), cause);
        let end = stretch.offset + stretch.span.max(limit.into());
        for number in stretch.offset / BLOCK..end.div_ceil(BLOCK) {
            self.load_block(cx, number);
        }
    }

    /// Has the views read again that a change of the positions from `start` up to `end` concerns.
    /// The order had the bounds `before` it.
    pub(super) fn touch_range(&mut self, cx: &mut Context<J>, start: u64, end: u64, before: &Bounds) {
        if self.bounds() != *before {
            return self.touch(cx);
        }
        let past_end = self.watchers.in_range(self.grid.extent.end.unwrap_or(u64::MAX), u64::MAX);
        let watchers = self.watchers.in_range(start, end).chain(past_end).chain(self.watchers.others());
        self.agenda.touch(watchers.map(|watcher| watcher.view));
        cx.eviction.review(Cached::Order(self.handle));
    }
}
