//! Orders from and to their records.

use super::{Order, Orders, RUN_KINDS, Watch};
use crate::base::{Stamp, Tick};
use crate::engine::context::Context;
use crate::engine::handles::{Cached, OrderId};
use crate::engine::storage::Wanted;
use crate::json::Json;
use crate::list::BLOCK;
use crate::store::lists::{self, CHUNK, Outline, Piece, RunKind, block_key, chunk_key, spans_key};
use crate::store::{Head, Put, Record};

/// How much of a run's records has been read.
#[derive(Clone, Copy, PartialEq, Default)]
enum Load {
    #[default]
    Nothing,
    Reading,
    /// The head, but not the later chunks.
    Head,
    All,
}

#[derive(Default)]
struct StoredRun {
    load: Load,
    outline: Outline,
    has_changed: bool,
}

/// What an order knows of its records. Each block of the grid knows of its own.
#[derive(Default)]
pub(super) struct Stored {
    runs: [StoredRun; 2],
    spans: Load,
    have_spans_changed: bool,
    /// How many reads are under way.
    reads: u32,
    /// Whether some records were taken for absent because the disk did not answer.
    is_unread: bool,
    /// Whether it dates from before the ledger could be read, and so is not stored.
    predates_ledger: bool,
}

impl Stored {
    /// For an order that is known to have no runs on disk.
    pub(super) fn absent() -> Self {
        let mut stored = Self::default();
        RUN_KINDS.into_iter().for_each(|kind| stored.ignore(kind));
        stored
    }

    /// What the disk has of this run is of no use.
    pub(super) fn ignore(&mut self, kind: RunKind) {
        self.runs[kind as usize] = StoredRun { load: Load::All, ..StoredRun::default() };
    }

    pub(super) fn change(&mut self, kind: RunKind) {
        self.runs[kind as usize].has_changed = true;
    }

    pub(super) fn change_spans(&mut self) {
        self.have_spans_changed = true;
    }

    pub(super) fn is_reading(&self) -> bool {
        self.reads > 0
    }

    pub(super) fn has_all(&self, kind: RunKind) -> bool {
        self.runs[kind as usize].load == Load::All
    }

    pub(super) fn is_untouched(&self, kind: RunKind) -> bool {
        self.runs[kind as usize].load == Load::Nothing
    }

    /// Whether memory has only a part of what has been looked at.
    pub(super) fn is_partly_read(&self) -> bool {
        self.is_reading() || self.runs.iter().any(|run| run.load == Load::Head)
    }
}

impl<J> Order<J> {
    /// How many entries a run has, read or not.
    pub(super) fn stored_len(&self, kind: RunKind) -> usize {
        let unread = if self.stored.has_all(kind) { 0 } else { self.stored.runs[kind as usize].outline.len };
        self.chain(kind).run.as_ref().map_or(0, |run| run.entries().len().max(unread))
    }

    pub(super) fn drop_run(&mut self, kind: RunKind) {
        if kind == RunKind::Feed {
            self.feed = Default::default()
        } else {
            self.chain = Default::default()
        }
        self.stored.ignore(kind);
    }

    fn take_head(&mut self, kind: RunKind, body: &str, lease: Tick) -> Option<()> {
        let (run, outline) = lists::read_head(body, lease)?;
        if kind == RunKind::Feed {
            (self.feed.hidden, self.feed.depth) = (outline.hidden, outline.depth);
            // A next page that was asked for before now was counted from the top.
            self.feed.more = self.feed.more.saturating_sub(outline.depth);
        }
        self.chain_mut(kind).run = Some(run);
        let stored = &mut self.stored.runs[kind as usize];
        stored.load = if outline.digests.is_empty() { Load::All } else { Load::Head };
        stored.outline = outline;
        Some(())
    }

    fn take_chunks(&mut self, kind: RunKind, bodies: impl Iterator<Item = Option<String>>) -> Option<()> {
        let outline = self.stored.runs[kind as usize].outline.clone();
        let run = self.chain_mut(kind).run.as_mut()?;
        for (body, digest) in bodies.zip(outline.digests) {
            if body
                .filter(|body| lists::digest(body) == digest)
                .and_then(|body| lists::read_chunk(&body, run))
                .is_none()
            {
                break;
            }
        }
        run.saved = run.entries().len();
        if run.saved != outline.len {
            // What is left can be shown, but not gone on from.
            (run.ended, run.token) = (false, None);
            run.marks.iter_mut().for_each(|mark| mark.stamp.lease = 0);
            run.mark(Stamp::default());
            self.feed.depth = self.feed.shown().len();
        }
        Some(())
    }

    /// The keys and bodies of a run's records that are out of date.
    fn write_run(&mut self, kind: RunKind, bodies: &mut Vec<(String, String)>) {
        let (stored, feed) = (&mut self.stored.runs[kind as usize], &mut self.feed);
        let is_feed = kind == RunKind::Feed;
        let run = if is_feed { &mut feed.chain.run } else { &mut self.chain.run };
        let Some(run) =
            run.as_mut().filter(|_| std::mem::take(&mut stored.has_changed) && stored.load == Load::All)
        else {
            return;
        };
        let (len, outline) = (run.entries().len(), &mut stored.outline);
        outline.digests.truncate((run.saved / CHUNK).saturating_sub(1).min(len.saturating_sub(1) / CHUNK));
        for number in outline.digests.len() + 1..len.div_ceil(CHUNK) {
            let body = lists::write_chunk(run, number);
            outline.digests.push(lists::digest(&body));
            bodies.push((chunk_key(&self.key, kind, number), body));
        }
        (outline.hidden, outline.depth) = if is_feed { (feed.hidden, feed.depth) } else { (0, 0) };
        run.saved = len;
        // The rows above a gap are not stored, so those below it are stale after a reload.
        let revoked_at = if is_feed && feed.ahead.is_some() { Tick::MAX } else { self.revoked_at };
        bodies.push((
            chunk_key(&self.key, kind, 0),
            lists::with_meta(lists::write_head(run, outline, revoked_at), self.meta.as_ref()),
        ));
    }
}

impl<J: Json> Orders<J> {
    /// Whether the order is kept on disk. Only those with sources of their own are.
    pub(super) fn is_stored(&self, cx: &Context<J>, order: OrderId) -> bool {
        let order = &self.orders[order];
        let list = &cx.catalog[order.list];
        list.policy.persist
            && order.query.private.is_none()
            && list.merge.is_none()
            && list.bucket.is_some() == order.bucket.is_some()
    }

    /// Whether what a view with these watches shows may go to the disk.
    pub(crate) fn may_store(&self, cx: &Context<J>, watches: &[Watch]) -> bool {
        let mut orders = watches.iter().map(|watch| &self.orders[watch.order]);
        orders.all(|order| !order.stored.predates_ledger && cx.catalog[order.list].policy.persist)
    }

    /// What memory has now may predate a `clear()`, so it is never to be stored.
    pub(crate) fn keep_off_disk(&mut self) {
        self.orders.handles().into_iter().for_each(|order| self.orders[order].stored.predates_ledger = true);
    }

    /// Queues a read, unless the order is not stored. Gives whether it did.
    fn load(&mut self, cx: &mut Context<J>, handle: OrderId, piece: Piece) -> bool {
        let reads = cx.storage.is_readable() && self.is_stored(cx, handle);
        let Order { key, stored, .. } = &mut self.orders[handle];
        stored.is_unread |= cx.storage.is_hung();
        if reads {
            let keys = match piece {
                Piece::Block(number) => vec![block_key(key, number)],
                Piece::Head(kind) => vec![chunk_key(key, kind, 0)],
                Piece::Spans => vec![spans_key(key)],
                Piece::Chunks(kind) => (1..=stored.runs[kind as usize].outline.digests.len())
                    .map(|number| chunk_key(key, kind, number))
                    .collect(),
            };
            stored.reads += 1;
            cx.storage.read(Wanted::Order(handle, piece), keys);
        } else {
            self.take_piece(cx, handle, piece, &[], 0);
        }
        reads
    }

    /// Has a block read, and gives whether it has been.
    pub(super) fn load_block(&mut self, cx: &mut Context<J>, order: OrderId, number: u64) -> bool {
        let block = self.orders[order].grid.block(number);
        if std::mem::replace(&mut block.requested, true) {
            block.loaded
        } else {
            !self.load(cx, order, Piece::Block(number))
        }
    }

    /// Has the spans read, and gives whether they have been.
    pub(super) fn load_spans(&mut self, cx: &mut Context<J>, order: OrderId) -> bool {
        let load = &mut self.orders[order].stored.spans;
        if *load == Load::Nothing {
            *load = Load::Reading;
            return !self.load(cx, order, Piece::Spans);
        }
        *load == Load::All
    }

    /// Has the head of a run read, or `all` of it, and gives whether it has been.
    pub(super) fn load_run(
        &mut self,
        cx: &mut Context<J>,
        handle: OrderId,
        kind: RunKind,
        all: bool,
    ) -> bool {
        let order = &mut self.orders[handle];
        let piece = match order.stored.runs[kind as usize].load {
            Load::Nothing => Piece::Head(kind),
            Load::Head if all => Piece::Chunks(kind),
            Load::Reading => return !all && order.chain(kind).run.is_some(),
            Load::Head | Load::All => return true,
        };
        order.stored.runs[kind as usize].load = Load::Reading;
        !self.load(cx, handle, piece)
    }

    /// Once the disk works again, forgets that it seemed to have nothing.
    pub(super) fn reread_if_unread(&mut self, cx: &Context<J>, order: OrderId) {
        let order = &mut self.orders[order];
        if !order.stored.is_unread
            || !cx.storage.is_working()
            || !order.pending.is_empty()
            || order.stored.is_reading()
        {
            return;
        }
        order.stored.is_unread = false;
        if order.readers.spans.all.is_empty() {
            order.stored.spans = Load::Nothing;
        }
        for block in order.grid.blocks.iter_mut().filter(|block| block.slots.is_empty()) {
            (block.requested, block.loaded) = (false, false);
        }
        for kind in RUN_KINDS {
            if order.chain(kind).run.is_none() {
                order.stored.runs[kind as usize] = StoredRun::default();
            }
        }
    }

    /// Takes what has been read, whose good stamps get `lease`. Gives false if it is damaged.
    pub(crate) fn take_records(
        &mut self,
        cx: &mut Context<J>,
        handle: OrderId,
        piece: Piece,
        records: &[Option<Record<J>>],
        lease: Tick,
    ) -> bool {
        let bounds = self.orders[handle].bounds();
        let is_readable = self.take_piece(cx, handle, piece, records, lease).is_some();
        let stored = &mut self.orders[handle].stored;
        stored.reads -= 1;
        stored.is_unread |= !cx.storage.is_working();
        self.apply_own_pushes(cx, handle);
        let (start, end) =
            if let Piece::Block(number) = piece { (number * BLOCK, (number + 1) * BLOCK) } else { (0, 0) };
        self.touch_range(cx, handle, start, end, &bounds);
        is_readable
    }

    fn take_piece(
        &mut self,
        cx: &Context<J>,
        handle: OrderId,
        piece: Piece,
        records: &[Option<Record<J>>],
        lease: Tick,
    ) -> Option<()> {
        let first = records.first().and_then(Option::as_ref).and_then(|record| {
            let is_stale = cx.storage.head_of(record, self.owner(cx, handle))?.stale;
            let lacks_push = lease < self.orders[handle].pushes.last_at();
            Some((record.body.text()?, if is_stale || lacks_push { 0 } else { lease }))
        });
        let order = &mut self.orders[handle];
        let was_dropped = match piece {
            Piece::Block(number) => {
                order.grid.block(number).loaded = true;
                false
            }
            Piece::Spans => std::mem::replace(&mut order.stored.spans, Load::All) == Load::All,
            Piece::Head(kind) | Piece::Chunks(kind) => {
                std::mem::replace(&mut order.stored.runs[kind as usize].load, Load::All) == Load::All
            }
        };
        if was_dropped || order.denied_at > cx.storage.durable_tick(cx.io.tick()) {
            return Some(());
        }
        if let Piece::Chunks(kind) = piece {
            return order.take_chunks(kind, records.iter().map(|record| record.as_ref()?.body.text()));
        }
        let (body, lease) = first?;
        let (body, meta) = lists::split_meta(&body)?;
        meta.into_iter().for_each(|meta| order.offer_meta(meta));
        match piece {
            Piece::Block(number) => lists::read_block(body, &mut order.grid, number, lease),
            Piece::Head(kind) | Piece::Chunks(kind) => order.take_head(kind, body, lease),
            Piece::Spans => lists::read_spans(body, lease).map(|spans| order.readers.spans = spans),
        }
    }

    pub(super) fn save(&self, cx: &mut Context<J>, order: OrderId) {
        if self.is_stored(cx, order) {
            cx.storage.save(Cached::Order(order));
        }
    }

    pub(super) fn save_run(&mut self, cx: &mut Context<J>, order: OrderId, kind: RunKind) {
        self.orders[order].stored.change(kind);
        self.save(cx, order);
    }

    /// The order's records that are out of date. `None` while the old ones are being read.
    pub(crate) fn puts(&mut self, cx: &Context<J>, handle: OrderId) -> Option<Vec<Put<J>>> {
        let order = Some(&mut self.orders[handle]).filter(|order| !order.stored.is_reading())?;
        let mut bodies = Vec::new();
        for block in order.grid.blocks.iter_mut().filter(|block| block.dirty && block.loaded) {
            block.dirty = false;
            bodies.push((
                block_key(&order.key, block.number),
                lists::with_meta(
                    lists::write_block(block, &order.grid.extent, order.revoked_at),
                    order.meta.as_ref(),
                ),
            ));
        }
        RUN_KINDS.into_iter().for_each(|kind| order.write_run(kind, &mut bodies));
        let spans = &order.readers.spans;
        if std::mem::take(&mut order.stored.have_spans_changed) && !spans.all.is_empty() {
            let body = lists::with_meta(lists::write_spans(spans, order.revoked_at), order.meta.as_ref());
            bodies.push((spans_key(&order.key), body));
        }
        if order.stored.predates_ledger {
            bodies.clear();
        }
        let put = |(key, body): (String, String)| {
            let head = Head { bytes: body.len() as u32, at: cx.io.now(), ..Head::default() };
            Put::new(key, self.owner(cx, handle), head, J::from_text(&body))
        };
        Some(bodies.into_iter().map(put).collect())
    }
}
