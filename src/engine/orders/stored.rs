//! Orders from and to their records.

use super::Order;
use crate::base::Tick;
use crate::base::fields::FieldReader;
use crate::engine::context::Context;
use crate::engine::handles::Cached;
use crate::engine::storage::Wanted;
use crate::json::Json;
use crate::list::BLOCK;
use crate::store::lists::{self, Chunks, Outline, Piece, block_key, chunk_key, outline_key};
use crate::store::{Head, Put, Record, queue_of_base};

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
    queue: u64,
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

    pub(super) fn keep_as_base(&mut self, key: &str) {
        self.queue = queue_of_base(key);
    }

    pub(super) fn keep_off_disk(&mut self) {
        self.predates_ledger = true;
    }

    pub(super) fn is_reading(&self) -> bool {
        self.reads > 0
    }
}

impl<J: Json> Order<J> {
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
        let (mut bodies, meta, revoked_at) = (Vec::new(), self.meta.as_ref(), self.validity.revoked_at());
        for block in self.grid.blocks.iter_mut().filter(|block| block.dirty && block.loaded) {
            block.dirty = false;
            let body = lists::write_block(block, &self.grid.extent, meta, revoked_at);
            bodies.push((block_key(&self.key, block.number), body));
        }
        let Self { stored, spans, key, .. } = self;
        if stored.spans == Load::Done
            && std::mem::take(&mut stored.have_spans_changed)
            && !spans.all().is_empty()
        {
            let chunks = stored.chunks.pack(spans.all_mut());
            bodies.extend(chunks.into_iter().map(|(number, body)| (chunk_key(key, number), body)));
            let bookmarks = self.readers.bookmarks(spans.all());
            let outline = Outline { total: spans.total, depth: spans.depth, bookmarks };
            bodies.push((outline_key(key), outline.write(spans.all(), &stored.chunks, meta, revoked_at)));
        }
        bodies
    }

    /// Whether the order is kept on disk. Only those with sources of their own are.
    pub(super) fn is_stored(&self, cx: &Context<J>) -> bool {
        let list = &cx.catalog[self.list];
        list.policy.persist
            && self.query.private.is_none()
            && list.merge.is_none()
            && list.bucket.is_some() == self.bucket.is_some()
    }

    /// Whether what its views show may go to the disk.
    pub(super) fn may_store(&self, cx: &Context<J>) -> bool {
        !self.stored.predates_ledger && cx.catalog[self.list].policy.persist
    }

    /// The disk's queue for it, once it has been kept as a base.
    pub(crate) fn queue(&self) -> u64 {
        self.stored.queue
    }

    /// Queues a read, unless the order is not stored. Gives whether it did.
    fn load(&mut self, cx: &mut Context<J>, piece: Piece) -> bool {
        let reads = cx.storage.is_readable() && self.is_stored(cx);
        self.stored.is_unread |= cx.storage.is_hung();
        if reads {
            self.stored.reads += 1;
            cx.storage.read(Wanted::Order(self.handle, piece), piece.keys(&self.key));
        } else {
            self.take_piece(cx, piece, &[], 0);
        }
        reads
    }

    /// Has a block read, and gives whether it has been.
    pub(super) fn load_block(&mut self, cx: &mut Context<J>, number: u64) -> bool {
        let block = self.grid.block(number);
        if std::mem::replace(&mut block.requested, true) {
            block.loaded
        } else {
            !self.load(cx, Piece::Block(number))
        }
    }

    /// Has the spans read, and gives whether they have been.
    pub(super) fn load_spans(&mut self, cx: &mut Context<J>) -> bool {
        let load = &mut self.stored.spans;
        if *load == Load::Unread {
            *load = Load::Reading;
            return !self.load(cx, Piece::Spans(FIRST_CHUNKS));
        }
        *load == Load::Done
    }

    /// Once the disk works again, forgets that it seemed to have nothing.
    pub(super) fn reread_if_unread(&mut self, cx: &Context<J>) {
        let is_idle = self.asks.is_empty() && !self.stored.is_reading();
        if !(self.stored.is_unread && is_idle && cx.storage.is_working()) {
            return;
        }
        self.stored.is_unread = false;
        if self.spans.all().is_empty() {
            self.stored.spans = Load::Unread;
        }
        for block in self.grid.blocks.iter_mut().filter(|block| block.slots.is_empty()) {
            (block.requested, block.loaded) = (false, false);
        }
    }

    /// Takes what has been read, whose good stamps get `lease`. Gives false if it is damaged.
    pub(crate) fn take_records(
        &mut self,
        cx: &mut Context<J>,
        piece: Piece,
        records: &[Option<Record<J>>],
        lease: Tick,
    ) -> bool {
        let bounds = self.bounds();
        let is_readable = self.take_piece(cx, piece, records, lease).is_some();
        self.stored.reads -= 1;
        self.stored.is_unread |= !cx.storage.is_working();
        self.apply_own_pushes(cx);
        let (start, end) =
            if let Piece::Block(number) = piece { (number * BLOCK, (number + 1) * BLOCK) } else { (0, 0) };
        self.touch_range(cx, start, end, &bounds);
        is_readable
    }

    fn take_piece(
        &mut self,
        cx: &mut Context<J>,
        piece: Piece,
        records: &[Option<Record<J>>],
        lease: Tick,
    ) -> Option<()> {
        let first = records.first().and_then(Option::as_ref).and_then(|record| {
            let is_stale = cx.storage.head_of(record, self.owner(cx))?.stale;
            let lacks_push = lease < self.pushes.last_at();
            Some((record.body.text()?, if is_stale || lacks_push { 0 } else { lease }))
        });
        let was_dropped = match piece {
            Piece::Block(number) => {
                self.grid.block(number).loaded = true;
                false
            }
            Piece::Spans(_) => std::mem::replace(&mut self.stored.spans, Load::Done) == Load::Done,
        };
        if was_dropped || self.validity.denied_at() > cx.storage.durable_tick(cx.io.tick()) {
            return Some(());
        }
        let (body, lease) = first?;
        let from = &mut FieldReader(&body);
        if let Some(meta) = lists::read_meta(from)? {
            self.offer_meta(meta);
        }
        match piece {
            Piece::Block(number) => lists::read_block(from, &mut self.grid, number, lease),
            Piece::Spans(count) => match Outline::count_chunks(from)? {
                all if all > count && count == FIRST_CHUNKS => {
                    self.stored.spans = Load::Reading;
                    self.load(cx, Piece::Spans(all));
                    Some(())
                }
                _ => {
                    let bodies: Vec<_> =
                        records[1..].iter().map(|record| record.as_ref()?.body.text()).collect();
                    self.take_spans(from, &bodies, lease)
                }
            },
        }
    }

    pub(super) fn save(&self, cx: &mut Context<J>) {
        if self.is_stored(cx) {
            cx.storage.save(Cached::Order(self.handle));
        }
    }

    pub(super) fn save_spans(&mut self, cx: &mut Context<J>) {
        self.stored.have_spans_changed = true;
        cx.eviction.review(Cached::Order(self.handle));
        self.save(cx);
    }

    /// The order's records that are out of date. `None` while the old ones are being read.
    pub(crate) fn puts(&mut self, cx: &Context<J>) -> Option<Vec<Put<J>>> {
        if self.stored.is_reading() {
            return None;
        }
        let bodies = if self.stored.predates_ledger { Vec::new() } else { self.write() };

        let put = |(key, body): (String, String)| {
            let head = Head { bytes: body.len() as u32, at: cx.io.now(), ..Head::default() };
            Put { queue: self.queue(), ..Put::new(key, self.owner(cx), head, J::from_text(&body)) }
        };
        Some(bodies.into_iter().map(put).collect())
    }
}
