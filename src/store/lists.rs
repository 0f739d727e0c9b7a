//! The bodies of list records: a grid's blocks, and the outline and chunks of an order's spans.

use std::ops::Range;

use crate::base::fields::{FieldReader, FieldWriter};
use crate::base::{Entry, Map, Meta, Millis, Side, Stamp, Tick, hash};
use crate::list::{BLOCK, Block, Extent, Grid, MAX_IDS, MAX_SEGMENT, Segment, Slot, Span};

const MAX_POSITION: u64 = 1 << 53;
/// Neighbouring segments that were fetched within this time of each other are stored with one stamp.
const SAME_TIME: Millis = 1000.0;

/// Some of the records of an order.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Piece {
    /// A block of the grid.
    Block(u64),
    /// The outline of the spans, and this many chunks.
    Spans(u32),
}

impl Piece {
    /// Its keys, in the order whose keys start with `order`.
    pub fn keys(self, order: &str) -> Vec<String> {
        match self {
            Self::Block(number) => vec![block_key(order, number)],
            Self::Spans(count) => [outline_key(order)]
                .into_iter()
                .chain((0..count).map(|number| chunk_key(order, number)))
                .collect(),
        }
    }
}

/// The key of a block of the order whose keys start with `order`.
pub fn block_key(order: &str, number: u64) -> String {
    format!("{order}#g{number}")
}

/// The key of its outline.
pub fn outline_key(order: &str) -> String {
    format!("{order}#o")
}

/// The key of one of its chunks.
pub fn chunk_key(order: &str, number: u32) -> String {
    format!("{order}#k{number}")
}

/// A list's `meta`, and the stamp of the reply that had it.
pub type ListMeta = (Meta, Stamp);

/// The first line of a block or an outline.
fn write_meta(meta: Option<&ListMeta>) -> FieldWriter {
    let mut out = FieldWriter::default();
    out.maybe(meta.map(|(_, stamp)| stamp.at as u64)).optional(meta.map(|(text, _)| &**text)).end();
    out
}

/// The inverse of [`write_meta`].
pub fn read_meta(from: &mut FieldReader) -> Option<Option<ListMeta>> {
    let (at, text) = (from.maybe()?, from.optional()?);
    from.next_line();
    Some(text.zip(at.map(|at| Stamp { at: at as f64, ..Stamp::default() })))
}

/// A stamp is stored as its time, and whether it was revoked at `floor`.
fn write_stamp(out: &mut FieldWriter, stamp: &Stamp, floor: Tick) {
    out.number(stamp.at as u64).number((stamp.lease < floor).into());
}

fn read_stamp(from: &mut FieldReader, lease: Tick) -> Option<Stamp> {
    Some(Stamp { at: from.number()? as f64, lease: if from.flag()? { 0 } else { lease }, arrived: 0 })
}

fn read_position(from: &mut FieldReader) -> Option<Option<u64>> {
    from.maybe().filter(|position| *position < Some(2 * MAX_POSITION))
}

fn read_count(from: &mut FieldReader) -> Option<usize> {
    from.number().filter(|&count| count <= 2 * MAX_IDS as u64).map(|count| count as usize)
}

/// The body of a block's record: the list's meta and extent, then a line for each known slot.
pub fn write_block(block: &Block, extent: &Extent, meta: Option<&ListMeta>, floor: Tick) -> String {
    let mut out = write_meta(meta);
    write_stamp(out.maybe(extent.total).maybe(extent.end).number(extent.exact.into()), &extent.stamp, floor);
    out.end();
    for (index, slot) in block.slots.iter().enumerate() {
        let Some(slot) = slot else { continue };
        write_stamp(out.number(index as u64), &slot.stamp, floor);
        if let Some(entry) = &slot.entry {
            entry.write(&mut out);
        }
        out.end();
    }
    out.0
}

/// Fills the empty slots of block `number` from its record, whose good stamps get `lease`.
pub fn read_block(from: &mut FieldReader, grid: &mut Grid, number: u64, lease: Tick) -> Option<()> {
    let (total, end, exact) = (read_position(from)?, read_position(from)?, from.flag()?);
    let extent = Extent { total, end, exact, stamp: read_stamp(from, lease)? };
    let mut slots = Vec::with_capacity(BLOCK as usize);
    while from.next_line() {
        let (index, stamp) = (from.number().filter(|&index| index < BLOCK)?, read_stamp(from, lease)?);
        slots.push((
            index,
            Slot { stamp, entry: if from.has_field() { Some(Entry::read(from)?) } else { None } },
        ));
    }
    for (index, slot) in slots {
        grid.cell(number * BLOCK + index).get_or_insert(slot);
    }
    if grid.extent.stamp.arrived == 0 && extent.stamp.at >= grid.extent.stamp.at {
        grid.extent = extent;
    }
    Some(())
}

/// Identifies a chunk's body. Tabs overwrite each other's chunks, and eviction takes single ones,
/// so an outline names the very chunks that belong to it.
pub fn digest(body: &str) -> u64 {
    hash(body) >> 16
}

/// The chunks of an order that are on disk: for each number, its digest and how many segments it has.
#[derive(Default)]
pub struct Chunks(Map<u32, (u64, usize)>);

impl Chunks {
    /// Packs the segments that have changed into chunks. Gives the numbers and bodies of those.
    pub fn pack(&mut self, spans: &mut [Span]) -> Vec<(u32, String)> {
        let (old, mut loose, mut bodies) = (std::mem::take(&mut self.0), Vec::new(), Vec::new());
        for (number, span) in spans.iter().enumerate() {
            let mut groups: Vec<(Option<u32>, Range<usize>, Range<usize>)> = Vec::new();
            for group in span.segments().chunk_by(|a, b| a.chunk.is_some() && a.chunk == b.chunk) {
                let (first, start) =
                    groups.last().map_or((0, 0), |(_, segments, entries)| (segments.end, entries.end));
                let (last, end) =
                    (first + group.len(), start + group.iter().map(|segment| segment.len).sum::<usize>());
                let is_intact = |chunk: &u32| old.get(chunk).is_some_and(|(_, count)| *count == group.len());
                let chunk = group[0].chunk.filter(is_intact);
                match groups.last_mut() {
                    // Else each page would make a record of its own.
                    Some((own, segments, entries))
                        if chunk.is_none() && end - entries.start <= MAX_SEGMENT =>
                    {
                        (*own, segments.end, entries.end) = (None, last, end)
                    }
                    _ => groups.push((chunk, first..last, start..end)),
                }
            }
            for (chunk, segments, entries) in groups {
                if chunk.is_none_or(|chunk| self.0.insert(chunk, old[&chunk]).is_some()) {
                    loose.push((number, segments, entries.start));
                }
            }
        }
        let mut chunk = 0;
        for (number, segments, start) in loose {
            while self.0.contains_key(&chunk) {
                chunk += 1;
            }
            let span = &mut spans[number];
            let body = write_chunk(&span.segments()[segments.clone()], &span.entries()[start..]);
            self.0.insert(chunk, (digest(&body), segments.len()));
            span.set_chunk(segments, Some(chunk));
            bodies.push((chunk, body));
        }
        bodies
    }
}

/// For each segment: a line with its count of entries, its skew and its tokens, and one for each entry.
fn write_chunk(segments: &[Segment], entries: &[Entry]) -> String {
    let (mut out, mut entries) = (FieldWriter::default(), entries.iter());
    for Segment { len, tokens: [before, after], skew, .. } in segments {
        out.number(*len as u64)
            .text(&skew.to_string())
            .optional(before.as_deref())
            .optional(after.as_deref())
            .end();
        for entry in entries.by_ref().take(*len) {
            entry.write(&mut out);
            out.end();
        }
    }
    out.0
}

/// Adds a chunk's segments to `span`, each with the stamp of its index there. Gives how many they are.
fn read_chunk(
    body: &str,
    chunk: u32,
    span: &mut Span,
    stamps: &mut impl Iterator<Item = Stamp>,
) -> Option<usize> {
    let (from, mut count) = (&mut FieldReader(body), 0);
    while from.next_line() {
        let (len, skew) = (read_count(from)?, from.text()?.parse::<i32>().ok()?.into());
        let segment = Segment {
            len,
            skew,
            tokens: [from.optional()?, from.optional()?],
            stamp: stamps.next()?,
            joint: None,
            chunk: Some(chunk),
        };
        let entries: Option<Vec<Entry>> =
            (0..len).map(|_| from.next_line().then(|| Entry::read(from))?).collect();
        span.add(Side::After, &entries?, segment);
        count += 1;
    }
    Some(count)
}

/// The rows that a plain feed of this page size had: the number of their span, and their indexes there.
pub type Bookmark = (usize, usize, Range<usize>);

/// What an outline has beside the spans.
#[derive(Default)]
pub struct Outline {
    /// See [`Spans`](crate::list::Spans).
    pub total: Option<u64>,
    /// Likewise.
    pub depth: usize,
    /// Where the latest feeds were.
    pub bookmarks: Vec<Bookmark>,
}

impl Outline {
    /// The body of its record. The `spans` have been packed into `chunks`.
    pub fn write(&self, spans: &[Span], chunks: &Chunks, meta: Option<&ListMeta>, floor: Tick) -> String {
        let mut out = write_meta(meta);
        let count = chunks.0.keys().max().map_or(0, |last| last + 1);
        out.number(count.into()).maybe(self.total).number(self.depth.min(MAX_IDS) as u64).end();
        for (size, span, range) in &self.bookmarks {
            [*size, *span, range.start, range.end]
                .into_iter()
                .for_each(|number| _ = out.number(number as u64));
        }
        out.end();
        for span in spans {
            out.number(span.ends[Side::Before].into()).number(span.ends[Side::After].into());
            for chunk in
                span.segments().chunk_by(|a, b| a.chunk == b.chunk).filter_map(|group| group[0].chunk)
            {
                out.number(chunk.into()).number(chunks.0[&chunk].0);
            }
            out.end();
            let mut segments = span.segments();
            while let Some(first) = segments.first().map(Segment::joined) {
                let is_alike = |stamp: &Stamp| {
                    (stamp.lease < floor) == (first.lease < floor)
                        && (0.0..SAME_TIME).contains(&(stamp.at - first.at))
                };
                let count = segments.iter().map(Segment::joined).take_while(is_alike).count().max(1);
                write_stamp(out.number(count as u64), &first, floor);
                segments = &segments[count..];
            }
            out.end();
        }
        out.0
    }

    /// How many chunks must be read with the outline that `from` has.
    pub fn count_chunks(from: &FieldReader) -> Option<u32> {
        read_count(&mut FieldReader(from.0)).map(|count| count.min(MAX_IDS / 8) as u32)
    }

    /// The inverse of [`Outline::write`]. `bodies` are the chunks by number, and good stamps get
    /// `lease`. A span ends before the first of its chunks that is lacking.
    pub fn read(
        from: &mut FieldReader,
        bodies: &[Option<String>],
        lease: Tick,
    ) -> Option<(Self, Vec<Span>, Chunks)> {
        from.number()?;
        let mut outline =
            Self { total: read_position(from)?, depth: read_count(from)?, bookmarks: Vec::new() };
        from.next_line();
        while from.has_field() {
            outline.bookmarks.push((
                read_count(from)?,
                read_count(from)?,
                read_count(from)?..read_count(from)?,
            ));
        }
        let (mut spans, mut chunks) = (Vec::new(), Chunks::default());
        while from.next_line() {
            let (mut span, mut named, mut stamps) = (Span::default(), Vec::new(), Vec::new());
            span.ends = [from.flag()?, from.flag()?];
            while from.has_field() {
                named.push((read_count(from)?, from.number()?));
            }
            from.next_line();
            while from.has_field() {
                stamps.push((read_count(from)?, read_stamp(from, lease)?));
            }
            let mut stamps = stamps.into_iter().flat_map(|(count, stamp)| std::iter::repeat_n(stamp, count));
            for (chunk, wanted) in named {
                let Some(body) =
                    bodies.get(chunk).and_then(Option::as_ref).filter(|body| digest(body) == wanted)
                else {
                    span.ends[Side::After] = false;
                    break;
                };
                chunks
                    .0
                    .insert(chunk as u32, (wanted, read_chunk(body, chunk as u32, &mut span, &mut stamps)?));
            }
            spans.push(span);
        }
        Some((outline, spans, chunks))
    }
}
