//! Orders from and to their records.

use super::{Order, Orders, Watch};
use crate::base::Tick;
use crate::base::fields::FieldReader;
use crate::engine::context::Context;
use crate::engine::handles::{Cached, OrderId};
use crate::engine::storage::Wanted;
use crate::json::Json;
use crate::list::BLOCK;
use crate::store::lists::{self, Chunks, Outline, Piece, block_key, chunk_key, outline_key};
use crate::store::{Head, Put, Record};

/// How many chunks are read with an outline, before it has said how many it has.
const FIRST_CHUNKS: u32 = 2;

#[derive(Clone, Copy, PartialEq, Default)]
enum Load {
    #[default]
    Unread,
    Reading,
    Done,
}

/// What an order knows of its records. Each block of the grid knows of its own.
#[derive(Default)]
pub(super) struct Stored {
    /// The disk's queue for it, once it has been kept as a base.
    pub(super) queue: u64,
    spans: Load,
    chunks: Chunks,
    have_spans_changed: bool,
    /// How many reads are under way.
    reads: u32,
    /// Whether some records were taken for absent because the disk did not answer.
    is_unread: bool,
    /// Whether it dates from before the ledger could be read, and so is not stored.
    predates_ledger: bool,
}

impl Stored {
    /// What the disk has of the spans is of no use.
    pub(super) fn ignore_spans(&mut self) {
        (self.spans, self.chunks) = (Load::Done, Chunks::default());
    }

    pub(super) fn is_reading(&self) -> bool {
        self.reads > 0
    }
}

impl<J> Order<J> {
    fn take_spans(&mut self, from: &mut FieldReader, bodies: &[Option<String>], lease: Tick) -> Option<()> {
        let (outline, mut spans, chunks) = Outline::read(from, bodies, lease)?;
        self.readers.restore(&outline.bookmarks, &spans);
        spans.retain(|span| !span.segments().is_empty());
        self.spans.put_under(spans, outline.total);
        (self.spans.depth, self.stored.chunks) = (self.spans.depth.max(outline.depth), chunks);
        Some(())
    }

    /// The keys and bodies of the records that are out of date.
    fn write(&mut self) -> Vec<(String, String)> {
        let (mut bodies, meta) = (Vec::new(), self.meta.as_ref());
        for block in self.grid.blocks.iter_mut().filter(|block| block.dirty && block.loaded) {
            block.dirty = false;
            let body = lists::write_block(block, &self.grid.extent, meta, self.revoked_at);
            bodies.push((block_key(&self.key, block.number), body));
        }
        let Self { stored, spans, key, .. } = self;
        if stored.spans == Load::Done
            && std::mem::take(&mut stored.have_spans_changed)
            && !spans.all().is_empty()
        {
            let chunks = stored.chunks.pack(spans.all_mut());
            bodies.extend(chunks.into_iter().map(|(number, body)| (chunk_key(key, number), body)));
            let outline = Outline {
                total: spans.total,
                depth: spans.depth,
                bookmarks: self.readers.bookmarks(spans.all()),
            };
            bodies
                .push((outline_key(key), outline.write(spans.all(), &stored.chunks, meta, self.revoked_at)));
        }
        bodies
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
        for order in self.orders.handles() {
            self.orders[order].stored.predates_ledger = true;
        }
    }

    /// Queues a read, unless the order is not stored. Gives whether it did.
    fn load(&mut self, cx: &mut Context<J>, handle: OrderId, piece: Piece) -> bool {
        let reads = cx.storage.is_readable() && self.is_stored(cx, handle);
        let Order { key, stored, .. } = &mut self.orders[handle];
        stored.is_unread |= cx.storage.is_hung();
        if reads {
            stored.reads += 1;
            cx.storage.read(Wanted::Order(handle, piece), piece.keys(key));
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
        if *load == Load::Unread {
            *load = Load::Reading;
            return !self.load(cx, order, Piece::Spans(FIRST_CHUNKS));
        }
        *load == Load::Done
    }

    /// Once the disk works again, forgets that it seemed to have nothing.
    pub(super) fn reread_if_unread(&mut self, cx: &Context<J>, order: OrderId) {
        let order = &mut self.orders[order];
        if !order.stored.is_unread
            || !cx.storage.is_working()
            || !order.asks.is_empty()
            || order.stored.is_reading()
        {
            return;
        }
        order.stored.is_unread = false;
        if order.spans.all().is_empty() {
            order.stored.spans = Load::Unread;
        }
        for block in order.grid.blocks.iter_mut().filter(|block| block.slots.is_empty()) {
            (block.requested, block.loaded) = (false, false);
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
        cx: &mut Context<J>,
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
            Piece::Spans(_) => std::mem::replace(&mut order.stored.spans, Load::Done) == Load::Done,
        };
        if was_dropped || order.denied_at > cx.storage.durable_tick(cx.io.tick()) {
            return Some(());
        }
        let (body, lease) = first?;
        let from = &mut FieldReader(&body);
        if let Some(meta) = lists::read_meta(from)? {
            order.offer_meta(meta);
        }
        match piece {
            Piece::Block(number) => lists::read_block(from, &mut order.grid, number, lease),
            Piece::Spans(count) => match Outline::count_chunks(from)? {
                all if all > count && count == FIRST_CHUNKS => {
                    order.stored.spans = Load::Reading;
                    self.load(cx, handle, Piece::Spans(all));
                    Some(())
                }
                _ => {
                    let bodies: Vec<_> =
                        records[1..].iter().map(|record| record.as_ref()?.body.text()).collect();
                    order.take_spans(from, &bodies, lease)
                }
            },
        }
    }

    pub(super) fn save(&self, cx: &mut Context<J>, order: OrderId) {
        if self.is_stored(cx, order) {
            cx.storage.save(Cached::Order(order));
        }
    }

    pub(super) fn save_spans(&mut self, cx: &mut Context<J>, order: OrderId) {
        self.orders[order].stored.have_spans_changed = true;
        cx.eviction.review(Cached::Order(order));
        self.save(cx, order);
    }

    /// The order's records that are out of date. `None` while the old ones are being read.
    pub(crate) fn puts(&mut self, cx: &Context<J>, handle: OrderId) -> Option<Vec<Put<J>>> {
        let order = Some(&mut self.orders[handle]).filter(|order| !order.stored.is_reading())?;
        let bodies = if order.stored.predates_ledger { Vec::new() } else { order.write() };
        let queue = order.stored.queue;
        let put = |(key, body): (String, String)| {
            let head = Head { bytes: body.len() as u32, at: cx.io.now(), ..Head::default() };
            Put { queue, ..Put::new(key, self.owner(cx, handle), head, J::from_text(&body)) }
        };
        Some(bodies.into_iter().map(put).collect())
    }
}
