//! Reading lists that are made of other lists: merges (`merges.rs`) and ranges of buckets (`buckets.rs`).
//!
//! A view keeps its [`Progress`], so each further page costs only its own rows. When a list inside
//! changes in any way but growing, the progress starts anew.

use std::rc::Rc;

use super::reading::Reading;
use super::{FeedWant, Listing, Order, Orders, Part, Placed, Query};
use crate::base::{Entry, Error, Side};
use crate::engine::handles::OrderId;
use crate::engine::options::ViewKind;
use crate::json::Json;
use crate::list::merge::Sorted;
use crate::list::{Identity, Location, MAX_IDS, Pushed, Reader, Span};

/// How far a list has been put together.
#[derive(Default)]
pub(super) struct Progress {
    /// For a list with a source of its own: its order, if that may be shown.
    pub(super) leaf: Option<OrderId>,
    /// For any other: its entries so far, and the lists that they are from.
    pub(super) span: Span,
    pub(super) children: Vec<Child>,
    /// What tells that those are still the same lists: the first bucket, or the tick at which `over` answered.
    pub(super) basis: i64,
}

#[derive(Default)]
pub(super) struct Child {
    pub(super) progress: Progress,
    /// Its span as it was when entries were taken from it, and how many were.
    pub(super) edition: Option<Identity>,
    pub(super) used: usize,
    /// How many of its entries a merge has to keep fresh.
    pub(super) needed: usize,
    /// For a list of a merge: its entries by score, and whether the backend refuses it.
    pub(super) sorted: Sorted,
    pub(super) is_refused: bool,
    /// Whether a bucket has given all its entries in the range.
    pub(super) is_spent: bool,
}

/// What is known of the start of a list.
pub(super) struct Known<'a> {
    pub(super) entries: &'a [Entry],
    pub(super) ended: bool,
    pub(super) edition: Option<&'a Identity>,
}

impl Progress {
    /// Forgets the entries, and keeps what the lists inside have put together.
    pub(super) fn start_anew(&mut self) {
        self.span = Span::default();
        self.children.iter_mut().for_each(|child| (child.used, child.is_spent) = (0, false));
    }

    pub(super) fn rebase(&mut self, basis: i64) {
        if self.basis != basis {
            *self = Self { basis, ..Self::default() };
        }
    }

    pub(super) fn known<'a, J>(&'a self, orders: &'a Orders<J>) -> Known<'a> {
        let leaf = self.leaf.and_then(|order| orders.orders.get(order));
        let span = leaf.map_or(Some(&self.span), |order| order.spans.head());
        Known {
            entries: span.map_or(&[], Span::entries),
            ended: span.is_some_and(|span| span.ends[Side::After]),
            edition: span.map(Span::edition),
        }
    }
}

impl Child {
    /// Notes its edition, now that it has been read, and gives whether that has changed.
    pub(super) fn has_changed<J>(&mut self, orders: &Orders<J>) -> bool {
        let edition = self.progress.known(orders).edition.cloned();
        std::mem::replace(&mut self.edition, edition) != self.edition
    }
}

/// The queries of a merge's lists.
pub(super) type Queries<J> = Rc<Vec<Query<J>>>;

impl<J: Json> Reading<'_, J> {
    pub(super) fn read_composite(
        &mut self,
        orders: &mut Orders<J>,
        list: Listing<J>,
        end: u64,
        placed: &mut Placed,
    ) -> Result<(), Error> {
        let (mut progress, want) = (placed.take_progress(), self.want);
        let mut above = 0;
        if let Some(feed) = &want.feed {
            if feed.options.goes_back() {
                let advice = "a feed over a merge or buckets takes no `around` or `maxRows`: use `window()`";
                return Err(Error::config(&[advice]));
            }
            let order = orders.find_or_add(self.cx, list, None);
            if !want.is_ahead() {
                self.watch(order, Part::Spans, (0, 0));
                let (handle, pushed) = (order.handle, order.spans.pushed);
                let mut reader = self.take_reader(order, feed);
                let result = self.advance_feed(orders, list, (feed, pushed), &mut reader, &mut progress);
                let result =
                    result.map(|rows| self.show_composite_feed(&reader, &progress.span, rows, placed));
                if !want.is_peek() {
                    orders[handle].readers.keep(feed.key, want.view, reader);
                }
                placed.keep_progress(progress);
                return result;
            }
            above = order.readers.get(feed.key).map_or(0, |own| own.new_count() + own.shown().len()) as u64;
        }
        let (start, need) = (above + want.first(), (above + end.min(MAX_IDS as u64 + 1)) as usize);
        if need + (self.size as usize) < progress.span.count() {
            // A window has moved back, and need not keep the later entries fresh.
            *progress = Progress::default();
        }
        self.read_start(orders, list, need, &mut progress)?;
        let (span, state) = (&progress.span, &mut self.out.state);
        let len = span.count();
        if len > MAX_IDS {
            return Err(Error::limit(&["the list has more than 2,000,000 IDs"]));
        }
        state.loaded = if want.kind == ViewKind::AllIds { len as u32 } else { 0 };
        state.is_complete = span.ends[Side::After] || len >= need;
        state.total = span.ends[Side::After].then_some(len as u64);
        state.has_next = len > need || (state.is_complete && !span.ends[Side::After]);
        let index = start.min(len as u64) as usize;
        let is_withheld = want.kind == ViewKind::AllIds && state.waits > 0;
        placed.set_span(span, index, if is_withheld { 0 } else { need.saturating_sub(index) }, start);
        placed.keep_progress(progress);
        Ok(())
    }

    /// A feed keeps its rows until the list has been put together far enough to take their place.
    fn advance_feed(
        &mut self,
        orders: &mut Orders<J>,
        list: Listing<J>,
        (feed, pushed): (&FeedWant, Pushed),
        reader: &mut Reader,
        progress: &mut Progress,
    ) -> Result<Option<Location>, Error> {
        let size = feed.options.size;
        let wanted = |reader: &Reader| {
            (reader.new_count() + reader.shown().len() + reader.more()[Side::After]).max(size)
        };
        // Only a read past the last row finds the end again, where empty buckets follow it.
        let mut need = wanted(reader) + usize::from(reader.reaches_end());
        loop {
            self.read_start(orders, list, need, progress)?;
            progress.span.ends[Side::Before] = true;
            let (span, is_live) =
                (&progress.span, self.out.state.oldest.is_some_and(|(_, lease)| lease >= feed.live_from));
            let (ended, (lacking, is_lost)) = (span.ends[Side::After], reader.lack_in(span));
            let is_waiting = !ended && span.count() < need;
            if lacking > 0 || (is_waiting && span.count() < size) {
                need = span.count() + lacking.min(size);
            } else if is_lost && !ended && !reader.fall_behind(span.count(), pushed, is_live) {
                return Ok(None);
            } else {
                let location = reader.update(std::slice::from_ref(span), pushed, is_live);
                if is_waiting || ended || wanted(reader) <= span.count() {
                    return Ok(location);
                }
                need = wanted(reader);
            }
            if is_waiting {
                return Ok(None);
            }
        }
    }

    fn show_composite_feed(
        &mut self,
        reader: &Reader,
        span: &Span,
        rows: Option<Location>,
        placed: &mut Placed,
    ) {
        let (state, ended) = (&mut self.out.state, span.ends[Side::After]);
        state.is_complete = rows.is_some() || !reader.shown().is_empty();
        state.total = ended.then_some(span.count() as u64);
        if let Some((_, range)) = rows {
            state.show_reader(reader, range.end < span.count() || !ended);
            placed.set_span(span, range.start, range.len(), 0);
        } else {
            state.show_reader(reader, !reader.is_new() && !reader.reaches_end());
            placed.set_slice(reader.shown(), 0);
        }
    }

    /// Brings the start of any list up to date, and asks for `need` entries of it.
    pub(super) fn read_start(
        &mut self,
        orders: &mut Orders<J>,
        (list, query): Listing<J>,
        need: usize,
        progress: &mut Progress,
    ) -> Result<(), Error> {
        if self.cx.catalog[list].merge.is_some() {
            self.read_merge(orders, (list, query), need, progress)
        } else if let Some(unit) = self.cx.catalog[list].bucket {
            self.read_buckets(orders, (list, query), unit, need, progress)
        } else {
            let order = orders.leaf(self.cx, (list, query), None)?;
            self.read_child(order, need, progress)
        }
    }

    pub(super) fn read_child(
        &mut self,
        order: &mut Order<J>,
        need: usize,
        progress: &mut Progress,
    ) -> Result<(), Error> {
        progress.leaf = self.read_head(order, 0..need as u64)?.then_some(order.handle);
        Ok(())
    }
}
