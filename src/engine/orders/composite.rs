//! Reading lists that are made of other lists: merges (`merges.rs`) and ranges of buckets (`buckets.rs`).
//!
//! A view keeps its [`Progress`], so each further page costs only its own rows. When a list inside
//! changes in any way but growing, the progress starts anew.

use std::rc::Rc;

use super::reading::{FeedWant, Reading};
use super::{Orders, Part, Placed, Query};
use crate::base::{Entry, Error, Side};
use crate::engine::context::Context;
use crate::engine::handles::{ListId, OrderId};
use crate::engine::options::ViewKind;
use crate::json::Json;
use crate::list::merge::Sorted;
use crate::list::{Identity, MAX_IDS, Reader, Span};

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
}

/// The queries of a merge's lists.
pub(super) type Queries<J> = Rc<Vec<Query<J>>>;

impl<J: Json> Orders<J> {
    pub(super) fn read_composite(
        &mut self,
        cx: &mut Context<J>,
        reading: &mut Reading,
        list: (ListId, &Query<J>),
        end: u64,
        placed: &mut Placed,
    ) -> Result<(), Error> {
        let (mut progress, want) = (placed.take_progress(), reading.want);
        let mut above = 0;
        if let Some(feed) = &want.feed {
            let order = self.find_or_add(cx, list.0, list.1, None);
            if !want.is_ahead() {
                self.watch(cx, reading, order, Part::Spans, (0, 0));
                let mut reader = self.take_reader(reading, order, feed);
                let result = self.read_composite_feed(
                    cx,
                    reading,
                    (list, order),
                    (feed, &mut reader),
                    &mut progress,
                    placed,
                );
                if !want.is_peek() {
                    self.orders[order].readers.keep(feed.key, want.view, reader);
                }
                placed.keep_progress(progress);
                return result;
            }
            above = self.orders[order]
                .readers
                .get(feed.key)
                .map_or(0, |reader| reader.new_count() + reader.shown().len()) as u64;
        }
        let (start, need) = (above + want.first(), (above + end.min(MAX_IDS as u64 + 1)) as usize);
        if need + (reading.size as usize) < progress.span.count() {
            // A window has moved back, and need not keep the later entries fresh.
            *progress = Progress::default();
        }
        self.read_start(cx, reading, list, need, &mut progress)?;
        let (span, state) = (&progress.span, &mut reading.out.state);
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
    fn read_composite_feed(
        &mut self,
        cx: &mut Context<J>,
        reading: &mut Reading,
        (list, order): ((ListId, &Query<J>), OrderId),
        (feed, reader): (&FeedWant, &mut Reader),
        progress: &mut Progress,
        placed: &mut Placed,
    ) -> Result<(), Error> {
        let (pushed, size) = (self.orders[order].spans.pushed, feed.options.size);
        let wanted = |reader: &Reader| {
            (reader.new_count() + reader.shown().len() + reader.more()[Side::After]).max(size)
        };
        // Only a read past the last row finds the end again, where empty buckets follow it.
        let mut need = wanted(reader) + usize::from(reader.reaches_end());
        let location = loop {
            self.read_start(cx, reading, list, need, progress)?;
            progress.span.ends[Side::Before] = true;
            let (span, is_live) =
                (&progress.span, reading.out.state.oldest.is_some_and(|(_, lease)| lease >= feed.live_from));
            let (ended, (lacking, is_lost)) = (span.ends[Side::After], reader.lack_in(span));
            let is_waiting = !ended && span.count() < need;
            if lacking > 0 || (is_waiting && span.count() < size) {
                need = span.count() + lacking.min(size);
            } else if is_lost && !ended && !reader.fall_behind(span.count(), pushed, is_live) {
                break None;
            } else {
                let location = reader.update(std::slice::from_ref(span), pushed, is_live);
                if is_waiting || ended || wanted(reader) <= span.count() {
                    break location;
                }
                need = wanted(reader);
            }
            if is_waiting {
                break None;
            }
        };
        let (span, state) = (&progress.span, &mut reading.out.state);
        let end = location.as_ref().map_or(0, |(_, range)| range.end);
        state.show_reader(
            reader,
            if location.is_some() {
                end < span.count() || !span.ends[Side::After]
            } else {
                !reader.is_new() && !reader.reaches_end()
            },
        );
        state.is_complete = location.is_some() || !reader.shown().is_empty();
        state.total = span.ends[Side::After].then_some(span.count() as u64);
        match location {
            Some((_, range)) => placed.set_span(span, range.start, range.len(), 0),
            None => placed.set_slice(reader.shown(), 0),
        }
        Ok(())
    }

    /// Brings the start of any list up to date, and asks for `need` entries of it.
    pub(super) fn read_start(
        &mut self,
        cx: &mut Context<J>,
        reading: &mut Reading,
        (list, query): (ListId, &Query<J>),
        need: usize,
        progress: &mut Progress,
    ) -> Result<(), Error> {
        if cx.catalog[list].merge.is_some() {
            self.read_merge(cx, reading, (list, query), need, progress)
        } else if let Some(unit) = cx.catalog[list].bucket {
            self.read_buckets(cx, reading, (list, query), unit, need, progress)
        } else {
            let order = self.leaf(cx, list, query, None)?;
            self.read_child(cx, reading, order, need, progress)
        }
    }

    pub(super) fn read_child(
        &mut self,
        cx: &mut Context<J>,
        reading: &mut Reading,
        order: OrderId,
        need: usize,
        progress: &mut Progress,
    ) -> Result<(), Error> {
        progress.leaf = self.read_head(cx, reading, order, 0..need as u64)?.then_some(order);
        Ok(())
    }

    pub(super) fn known<'a>(&'a self, progress: &'a Progress) -> Known<'a> {
        let span = progress
            .leaf
            .and_then(|order| self.orders.get(order))
            .map_or(Some(&progress.span), |order| order.spans.head());
        Known {
            entries: span.map_or(&[], Span::entries),
            ended: span.is_some_and(|span| span.ends[Side::After]),
            edition: span.map(Span::edition),
        }
    }

    /// Notes the edition of a child that has just been read, and gives whether it has changed.
    pub(super) fn has_changed(&self, child: &mut Child) -> bool {
        let edition = self.known(&child.progress).edition.cloned();
        std::mem::replace(&mut child.edition, edition) != child.edition
    }
}
