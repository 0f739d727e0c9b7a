//! One order: its parts, and what it weighs.

use std::rc::Rc;

use super::agenda::Agenda;
use super::asks::Asks;
use super::composite::Queries;
use super::pushes::Pushes;
use super::readers::Readers;
use super::rules::Ruled;
use super::sources::{Paged, Sources};
use super::stored::Stored;
use super::validity::Validity;
use super::watchers::Watchers;
use super::{Query, Rows};
use crate::base::{Error, Millis, Side, Stamp, Tick};
use crate::engine::context::Context;
use crate::engine::eviction::Weight;
use crate::engine::handles::{Cached, ListId, OrderId};
use crate::engine::stats::Held;
use crate::json::Json;
use crate::list::{BLOCK, Grid, Pager, Segment, Span, Spans};
use crate::store::Owner;
use crate::store::lists::ListMeta;

/// How many blocks that no view reads an order keeps in memory.
const SPARE_BLOCKS: usize = 32;
/// What each list of a merge weighs, and each move.
const CHILD_BYTES: usize = 32;

/// The ways in which an order is held.
#[derive(Clone, Copy, PartialEq, Debug)]
pub(super) enum Part {
    Grid,
    Spans,
    /// A merge's sets of params.
    Children,
}

pub(crate) struct Order<J> {
    pub(super) handle: OrderId,
    pub(super) list: ListId,
    pub(super) query: Query<J>,
    pub(super) bucket: Option<i64>,
    /// The start of its records' keys.
    pub(super) key: Rc<str>,

    pub(super) spans: Spans,
    pub(super) grid: Grid,
    /// A merge's sets of params, and when they are from.
    pub(super) children: Option<(Queries<J>, Stamp)>,
    pub(super) meta: Option<ListMeta>,
    /// The stamp of its latest reply.
    pub(super) latest: Option<Stamp>,

    pub(super) sources: Sources<J>,
    pub(super) pager: Pager,
    pub(super) validity: Validity,
    pub(super) asks: Asks,
    pub(super) watchers: Watchers,
    pub(super) readers: Readers,
    pub(super) pushes: Pushes,
    pub(super) ruled: Ruled<J>,
    pub(super) stored: Stored,
    pub(super) agenda: Rc<Agenda>,
}

impl<J: Json> Order<J> {
    pub(crate) fn owner<'a>(&'a self, cx: &'a Context<J>) -> Owner<'a> {
        let (collection, name) = (&cx.catalog.collection_of(self.list).name, &cx.catalog[self.list].name);
        Owner { collection, name, params: Some(&self.query.key) }
    }

    /// The source for `rows`, or whichever the list has.
    pub(super) fn source(&mut self, cx: &Context<J>, rows: Rows) -> Result<Paged<J>, Error> {
        self.sources.compile(&cx.catalog[self.list], &self.query)?.pick(rows)
    }

    /// Has every view of it read it again.
    pub(super) fn touch(&self, cx: &mut Context<J>) {
        self.agenda.touch(self.watchers.all().map(|watcher| watcher.view));
        cx.eviction.review(Cached::Order(self.handle));
    }

    pub(super) fn revoke(&mut self, cx: &mut Context<J>, tick: Tick) {
        self.validity.revoke(tick);
        self.touch(cx);
    }

    pub(super) fn has(&self, id: &str) -> bool {
        self.spans.has(id) || self.grid.has(id)
    }

    pub(super) fn holds_ids(&self) -> bool {
        !self.spans.all().is_empty()
            || self.readers.bytes() > 0
            || self.grid.blocks.iter().any(|block| !block.slots.is_empty())
    }

    /// The length of the list, for a view of `span` that was checked at `checked_at`, and to which IDs with a
    /// lease below `floor` are stale.
    pub(super) fn length(&self, span: &Span, floor: Tick, checked_at: Millis) -> Option<u64> {
        // After a refresh of the head alone, the old tail says nothing of the length.
        let (first, last) = (span.segments().first(), span.segments().last());
        let since = first.map_or(0.0, |first| first.stamp.at.min(checked_at));
        let floor = floor.max(self.validity.end_floor());
        let is_outdated = |stamp: Stamp| stamp.lease < floor || stamp.at < since;
        let is_of_one_walk = first.zip(last).is_some_and(|(first, last)| {
            is_outdated(first.joined()) && first.stamp.lease <= last.joined().lease
        });
        let knows_end = || is_of_one_walk || !span.segments().iter().map(Segment::joined).any(is_outdated);
        let is_whole = span.ends[Side::Before] && span.ends[Side::After] && knows_end();
        if is_whole { Some(span.count() as u64) } else { self.spans.total }
    }

    /// The newest meta wins. Of two from the disk, that is the later one.
    pub(super) fn offer_meta(&mut self, (text, stamp): ListMeta) {
        let rank = |stamp: &Stamp| (stamp.arrived > 0, stamp.lease, stamp.at);
        if self.meta.as_ref().is_none_or(|(_, held)| rank(held) <= rank(&stamp)) {
            self.meta = Some((text, stamp));
        }
    }

    /// Drops the blocks and the walks that no view needs, and gives what the rest weighs.
    pub(super) fn weigh(&mut self, cx: &Context<J>) -> Weight {
        let is_unsaved = cx.storage.is_unsaved(Cached::Order(self.handle));
        let mut excess = self.grid.blocks.len().saturating_sub(SPARE_BLOCKS);
        self.grid.blocks.retain(|block| {
            let start = block.number * BLOCK;
            let is_read = excess > 0 && self.watchers.in_range(start, start + BLOCK).next().is_some();
            let goes = excess > 0 && block.loaded && !(block.dirty && is_unsaved) && !is_read;
            excess -= usize::from(goes || is_read);
            !goes
        });
        self.spans.drop_walks(&|view| self.watchers.others().all(|watcher| u32::from(watcher.view) != view));
        let is_in_use =
            !self.watchers.is_empty() || !self.asks.is_empty() || self.stored.is_reading() || is_unsaved;
        let has_content = self.query.private.is_none() && (self.holds_ids() || self.children.is_some());
        let children = self.children.as_ref().map_or(0, |(queries, _)| queries.len());
        let bytes = self.key.len()
            + self.spans.bytes()
            + self.grid.bytes()
            + self.readers.bytes()
            + (self.moves().count() + children) * CHILD_BYTES
            + self.meta.as_ref().map_or(0, |(text, _)| text.len());
        Weight { bytes: if has_content { bytes } else { 0 }, is_in_use, has_content }
    }

    /// For devtools, once it has been answered.
    pub(super) fn inspect(&self, cx: &Context<J>) -> Option<Held> {
        let span = self.spans.head().or(self.spans.all().last());
        let stamp = span.map_or(self.grid.extent.stamp, |span| span.segments()[0].stamp);
        (stamp.at > 0.0).then(|| Held {
            at: stamp.at,
            stale: stamp.lease < self.validity.revoked_at(),
            watched: !self.watchers.is_empty(),
            stored: self.is_stored(cx) && cx.storage.is_working(),
            ..Held::of(self.owner(cx))
        })
    }
}
