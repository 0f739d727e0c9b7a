//! The bodies of list records: a grid's blocks, and a run's head and chunks.

use crate::base::fields::{Reader, Writer};
use crate::base::{Entry, Meta, Side, Stamp, Tick, Token, hash};
use crate::list::{BLOCK, Block, Extent, Grid, MAX_IDS, Mark, Run, Segment, Slot, Span, Spans};

/// Entries in a chunk of a run. The first chunk is part of the head record.
pub const CHUNK: usize = 256;
const MAX_MARKS: usize = 8;
const MAX_POSITION: u64 = 1 << 53;

/// One of the two runs from the head that an order has.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum RunKind {
    /// The run that pages read.
    Chain,
    /// The run that a feed reads.
    Feed,
}

/// Some of the records of an order.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Piece {
    /// A block of the grid.
    Block(u64),
    /// The head of a run.
    Head(RunKind),
    /// All the chunks after the head.
    Chunks(RunKind),
    /// The spans.
    Spans,
}

/// The key of a block of the order whose keys start with `order`.
pub fn block_key(order: &str, number: u64) -> String {
    format!("{order}#g{number}")
}

/// The key of a run's head, which is chunk 0, or of a later chunk.
pub fn chunk_key(order: &str, kind: RunKind, number: usize) -> String {
    format!("{order}#{}{number}", if kind == RunKind::Feed { 'f' } else { 'c' })
}

/// The key of the record of an order's spans.
pub fn spans_key(order: &str) -> String {
    format!("{order}#s0")
}

/// A list's `meta`, and the stamp of the reply that had it.
pub type ListMeta = (Meta, Stamp);

/// `body` with the list's meta, as a line that starts with `m`, before all others.
pub fn with_meta(body: String, meta: Option<&ListMeta>) -> String {
    let Some((text, stamp)) = meta else { return body };
    let mut out = Writer::default();
    out.text("m").number(stamp.at as u64).text(text).end();
    out.0 + &body
}

/// The inverse of [`with_meta`].
pub fn split_meta(body: &str) -> Option<(&str, Option<ListMeta>)> {
    let Some(line) = body.strip_prefix("m\t") else { return Some((body, None)) };
    let from = &mut Reader(line);
    let (at, text) = (from.number()? as f64, from.text()?);
    from.next_line();
    Some((from.0, Some((text.into(), Stamp { at, ..Stamp::default() }))))
}

/// A stamp is stored as its time, and whether it was revoked at `floor`.
fn write_stamp(out: &mut Writer, stamp: &Stamp, floor: Tick) {
    out.number(stamp.at as u64).number((stamp.lease < floor).into());
}

fn read_stamp(from: &mut Reader, lease: Tick) -> Option<Stamp> {
    Some(Stamp { at: from.number()? as f64, lease: if from.number()? == 1 { 0 } else { lease }, arrived: 0 })
}

fn read_position(from: &mut Reader) -> Option<Option<u64>> {
    from.maybe().filter(|position| *position < Some(2 * MAX_POSITION))
}

/// The body of a block's record: the list's extent, then a line for each known slot.
pub fn write_block(block: &Block, extent: &Extent, floor: Tick) -> String {
    let mut out = Writer::default();
    write_stamp(out.maybe(extent.total).maybe(extent.end).number(extent.exact.into()), &extent.stamp, floor);
    out.end();
    for (index, slot) in block.slots.iter().enumerate() {
        let Some(slot) = slot else { continue };
        write_stamp(out.number(index as u64), &slot.stamp, floor);
        if let Some(entry) = &slot.entry {
            entry.write_last(&mut out);
        }
        out.end();
    }
    out.0
}

/// Fills the empty slots of block `number` from its record, whose good stamps get `lease`.
pub fn read_block(body: &str, grid: &mut Grid, number: u64, lease: Tick) -> Option<()> {
    let from = &mut Reader(body);
    let (total, end, exact) = (read_position(from)?, read_position(from)?, from.number()? == 1);
    let extent = Extent { total, end, exact, stamp: read_stamp(from, lease)? };
    let mut slots = Vec::with_capacity(BLOCK as usize);
    while from.next_line() {
        let (index, stamp) = (from.number().filter(|&index| index < BLOCK)?, read_stamp(from, lease)?);
        slots.push((
            index,
            Slot { stamp, entry: if from.has_field() { Some(Entry::read_last(from)?) } else { None } },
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

/// The body of chunk `number` of a run.
pub fn write_chunk(run: &Run, number: usize) -> String {
    let mut out = Writer::default();
    for entry in run.entries().iter().skip(number * CHUNK).take(CHUNK) {
        entry.write_last(&mut out);
        out.end();
    }
    out.0
}

/// Appends a chunk's entries to `run`.
pub fn read_chunk(body: &str, run: &mut Run) -> Option<()> {
    let from = &mut Reader(body);
    while from.next_line() {
        run.append(&[Entry::read_last(from)?]);
    }
    Some(())
}

/// Identifies a chunk's body. Tabs overwrite each other's chunks, and eviction takes single ones,
/// so a head names the very chunks that belong to it.
pub fn digest(body: &str) -> u64 {
    hash(body) >> 16
}

/// A run's head record, beside the run itself.
#[derive(Default, Clone)]
pub struct Outline {
    /// A feed's hidden rows.
    pub hidden: usize,
    /// A feed's depth.
    pub depth: usize,
    /// How many entries the run has in all its chunks.
    pub len: usize,
    /// The digests of the chunks after the first.
    pub digests: Vec<u64>,
}

/// The body of a run's head record: a line on its end, one of marks, one of digests, and then
/// the first chunk.
pub fn write_head(run: &Run, outline: &Outline, floor: Tick) -> String {
    let mut out = Writer::default();
    out.maybe(run.total).number(run.ended.into()).number(run.offset).text(run.token.as_deref().unwrap_or(""));
    out.number(outline.hidden as u64).number(outline.depth as u64).number(run.entries().len() as u64).end();
    let mut merged: Option<Mark> = None;
    for (index, mark) in run.marks.iter().enumerate() {
        let stamp = merged.take().map_or(mark.stamp, |last| last.stamp.oldest(mark.stamp));
        if index + 1 >= MAX_MARKS && index + 1 < run.marks.len() {
            merged = Some(Mark { end: mark.end, stamp });
        } else {
            write_stamp(out.number(mark.end as u64), &stamp, floor);
        }
    }
    out.end();
    for digest in &outline.digests {
        out.number(*digest);
    }
    out.end();
    out.0 + &write_chunk(run, 0)
}

/// The inverse of [`write_head`]. The run has only its first chunk.
pub fn read_head(body: &str, lease: Tick) -> Option<(Run, Outline)> {
    let from = &mut Reader(body);
    let count = |from: &mut Reader| {
        from.number().filter(|&count| count <= 2 * MAX_IDS as u64).map(|count| count as usize)
    };
    let mut run = Run::default();
    (run.total, run.ended, run.offset) = (read_position(from)?, from.number()? == 1, read_position(from)??);
    run.token = read_token(from)?;
    let mut outline =
        Outline { hidden: count(from)?, depth: count(from)?, len: count(from)?, digests: Vec::new() };
    from.next_line();
    while from.has_field() {
        run.marks.push(Mark { end: count(from)?, stamp: read_stamp(from, lease)? });
    }
    from.next_line();
    while from.has_field() {
        outline.digests.push(from.number()?);
    }
    read_chunk(from.0, &mut run)?;
    run.saved = run.entries().len();
    let whole =
        run.saved == outline.len.min(CHUNK) && outline.digests.len() == outline.len.saturating_sub(1) / CHUNK;
    (whole && !run.marks.is_empty() && outline.hidden <= outline.len).then_some((run, outline))
}

/// The body of the record of spans: a line with the total, and then one for each span (`s`), each
/// of its segments (`g`) and each of their entries (`e`).
pub fn write_spans(spans: &Spans, floor: Tick) -> String {
    let mut out = Writer::default();
    out.maybe(spans.total).end();
    for span in &spans.all {
        out.text("s").number(span.ends[Side::Before].into()).number(span.ends[Side::After].into()).end();
        for Segment { entries, origin, tokens: [before, after], stamp } in &span.segments {
            write_stamp(out.text("g"), stamp, floor);
            [origin, before, after]
                .into_iter()
                .for_each(|token| _ = out.text(token.as_deref().unwrap_or("")));
            out.end();
            for entry in entries {
                entry.write_last(out.text("e"));
                out.end();
            }
        }
    }
    out.0
}

fn read_token(from: &mut Reader) -> Option<Option<Token>> {
    from.text().map(|token| (!token.is_empty()).then(|| token.into()))
}

/// The inverse of [`write_spans`]. Good stamps get `lease`.
pub fn read_spans(body: &str, lease: Tick) -> Option<Spans> {
    let from = &mut Reader(body);
    let mut spans = Spans { total: read_position(from)?, all: Vec::new() };
    while from.next_line() {
        match from.text()?.as_str() {
            "s" => spans.all.push(Span::new(Vec::new(), [from.number()? == 1, from.number()? == 1])),
            "g" => spans.all.last_mut()?.segments.push(Segment {
                stamp: read_stamp(from, lease)?,
                origin: read_token(from)?,
                tokens: [read_token(from)?, read_token(from)?],
                entries: Vec::new(),
            }),
            "e" => spans.all.last_mut()?.segments.last_mut()?.entries.push(Entry::read_last(from)?),
            _ => return None,
        }
    }
    spans.all.iter().all(|span| !span.segments.is_empty()).then_some(spans)
}
