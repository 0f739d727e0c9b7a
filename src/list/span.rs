//! A span: an unbroken part of a list, anywhere in it.

use std::ops::Range;
use std::rc::Rc;

use super::Push;
use super::edge::Edge;
use crate::base::{Entry, Id, Map, Set, Side, Stamp, Token};

/// The most entries in a segment. A longer reply makes several.
pub const MAX_SEGMENT: usize = 256;

/// Equal only to its own clones.
#[derive(Clone, Default)]
pub struct Identity(Rc<()>);

impl PartialEq for Identity {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

/// What is known of the entries that one reply brought.
#[derive(Clone, Default)]
pub struct Segment {
    /// How many entries it has.
    pub len: usize,
    /// Where to go on from each of its edges. An edge at which it has been cut has none.
    pub tokens: [Option<Token>; 2],
    /// The backend's position after it, less the span's index there. Pushes leave that as it is.
    pub skew: i64,
    /// The reply's stamp.
    pub stamp: Stamp,
    /// Where it was not read on from the segment before it: as of when nothing is known to lie between the two.
    /// Only who reads across the joint is stale for that, so a reply never makes the rows beside it stale.
    pub joint: Option<Stamp>,
    /// The stored chunk that has it just as it is.
    pub chunk: Option<u32>,
}

impl Segment {
    /// The stamp of its entries together with its joint.
    pub fn joined(&self) -> Stamp {
        self.joint.map_or(self.stamp, |joint| joint.oldest(self.stamp))
    }

    fn weaken_joint(&mut self, stamp: Stamp) {
        self.joint = Some(self.joined().oldest(stamp));
    }

    /// The entries `part` of its own, as a segment.
    fn cut(&self, part: Range<usize>) -> Self {
        let is_whole = [part.start == 0, part.end == self.len];
        Self {
            len: part.len(),
            tokens: Side::BOTH.map(|side| self.tokens[side].clone().filter(|_| is_whole[side])),
            joint: self.joint.filter(|_| is_whole[Side::Before]),
            chunk: self.chunk.filter(|_| is_whole == [true; 2]),
            ..*self
        }
    }
}

/// Puts `new` on this side of `all`.
fn attach<T>(all: &mut Vec<T>, side: Side, mut new: Vec<T>) {
    if side == Side::Before {
        std::mem::swap(all, &mut new);
    }
    all.append(&mut new);
}

/// Entries that follow each other with no gap, and with no ID twice.
#[derive(Clone, Default)]
pub struct Span {
    entries: Vec<Entry>,
    ids: Set<Id>,
    bytes: usize,
    edition: Identity,
    /// Only a span with no entries has an empty one.
    segments: Vec<Segment>,
    /// For each side, whether the list ends there.
    pub ends: [bool; 2],
    pub(super) edges: [Edge; 2],
}

impl Span {
    /// The entries.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// How many entries it has.
    pub fn count(&self) -> usize {
        self.entries.len()
    }

    /// Whether it has an entry with this ID.
    pub fn has(&self, id: &str) -> bool {
        self.ids.contains(id)
    }

    /// The index of an ID.
    pub fn position(&self, id: &str) -> Option<usize> {
        self.has(id).then(|| self.entries.iter().position(|entry| &*entry.id == id))?
    }

    /// The same, for an ID that is likely near the end.
    pub(super) fn last_position(&self, id: &str) -> Option<usize> {
        self.has(id).then(|| self.entries.iter().rposition(|entry| &*entry.id == id))?
    }

    /// About its size in JSON.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Stays the same for as long as it only grows at its end, so that who has seen its first
    /// entries need not compare them again.
    pub fn edition(&self) -> &Identity {
        &self.edition
    }

    /// Its segments, in the list's order.
    pub fn segments(&self) -> &[Segment] {
        &self.segments
    }

    /// Says of each segment in `range` that this chunk has it.
    pub fn set_chunk(&mut self, range: Range<usize>, chunk: Option<u32>) {
        self.segments[range].iter_mut().for_each(|segment| segment.chunk = chunk);
    }

    /// Each segment, with the indexes of its entries.
    pub fn placed_segments(&self) -> impl Iterator<Item = (Range<usize>, &Segment)> {
        self.segments.iter().scan(0, |end, segment| {
            let start = std::mem::replace(end, *end + segment.len);
            Some((start..*end, segment))
        })
    }

    /// The segments that say what is at `range`. For a range past its end, that is the last.
    pub fn segments_at(&self, range: Range<usize>) -> impl Iterator<Item = (Range<usize>, &Segment)> {
        let start = range.start.min(self.count().saturating_sub(1));
        self.placed_segments()
            .skip_while(move |(own, _)| own.end <= start && !own.is_empty())
            .take_while(move |(own, _)| own.start < range.end.max(start + 1))
    }

    /// The stamps that the entries at `range` rest on: those of their segments, and of the joints among them.
    pub fn stamps_at(&self, range: Range<usize>) -> impl Iterator<Item = (Range<usize>, Stamp)> {
        self.segments_at(range.clone()).map(move |(own, segment)| {
            let stamp = if own.start > range.start { segment.joined() } else { segment.stamp };
            (own, stamp)
        })
    }

    /// Makes two of the segment with this number, the first with `len` entries.
    fn split(&mut self, number: usize, len: usize) {
        let whole = &mut self.segments[number];
        if len < whole.len {
            let rest = whole.cut(len..whole.len);
            *whole = whole.cut(0..len);
            self.segments.insert(number + 1, rest);
        }
    }

    /// The index of the segment that has the entry at `index`, or else of the last.
    fn segment_of(&self, index: usize) -> usize {
        let passed = self.placed_segments().take_while(|(own, _)| own.end <= index).count();
        passed.min(self.segments.len().saturating_sub(1))
    }

    /// The stamp of the entry at `index`.
    pub fn stamp_of(&self, index: usize) -> Stamp {
        self.segments[self.segment_of(index)].stamp
    }

    /// Makes the segment of the entry at `index` stale.
    pub fn make_stale(&mut self, index: usize) {
        let number = self.segment_of(index);
        if let Some(segment) = self.segments.get_mut(number) {
            segment.stamp.lease = 0;
        }
    }

    /// Makes the joint before the entry at `index` a guess.
    pub(super) fn make_guess(&mut self, index: usize) {
        let number = self.segment_of(index);
        let segment = &mut self.segments[number];
        segment.weaken_joint(Stamp { lease: 0, ..segment.stamp });
    }

    /// The indexes of the entries that are only guessed to follow the one before.
    pub(super) fn guesses(&self) -> impl Iterator<Item = usize> {
        let guesses =
            self.placed_segments().filter(|(_, own)| own.joint.is_some_and(|joint| joint.lease == 0));
        guesses.map(|(range, _)| range.start)
    }

    /// The backend's position after its last entry.
    pub(super) fn offset(&self) -> u64 {
        (self.count() as i64 + self.segments.last().map_or(0, |last| last.skew)).max(0) as u64
    }

    pub(super) fn set_offset(&mut self, offset: u64) {
        let skew = offset as i64 - self.count() as i64;
        if let Some(last) = self.segments.last_mut().filter(|last| last.skew != skew) {
            (last.skew, last.chunk) = (skew, None);
        }
    }

    fn admit(&mut self, entry: &Entry) -> bool {
        let is_new = self.ids.insert(entry.id.clone());
        self.bytes += if is_new { entry.bytes() } else { 0 };
        is_new
    }

    /// Adds those of `entries` that it lacks on this side. If that is none, only the token counts.
    pub fn add(&mut self, side: Side, entries: &[Entry], mut segment: Segment) {
        let new: Vec<Entry> = entries.iter().filter(|entry| self.admit(entry)).cloned().collect();
        segment.len = new.len();
        if new.len() < entries.len() {
            // It would lead on from beyond the entries that this segment is left with.
            segment.tokens[side.opposite()] = None;
        }
        if self.entries.is_empty() {
            segment.stamp = self.segments.pop().map_or(segment.stamp, |old| old.stamp.oldest(segment.stamp));
            segment.joint = None;
        } else if new.is_empty() {
            let index = if side == Side::Before { 0 } else { self.segments.len() - 1 };
            let edge = &mut self.segments[index];
            if segment.tokens[side].is_some() {
                (edge.tokens[side], edge.chunk) = (segment.tokens[side].take(), None);
            }
            return;
        }
        if side == Side::Before && self.count() > 0 {
            self.edition = Identity::default();
        }
        let first = [0, self.segments.len()][side];
        let cuts = first..first + segment.len / MAX_SEGMENT;
        attach(&mut self.entries, side, new);
        attach(&mut self.segments, side, vec![segment]);
        cuts.for_each(|number| self.split(number, MAX_SEGMENT));
    }

    /// Puts an entry in at `index`, unless it has that ID.
    pub fn insert(&mut self, index: usize, entry: &Entry) {
        if !self.admit(entry) {
            return;
        } else if self.segments.is_empty() {
            self.segments.push(Segment::default());
        }
        let number = if index < self.count() { self.segment_of(index) } else { self.segments.len() - 1 };
        if index < self.count() {
            self.edition = Identity::default();
        }
        self.entries.insert(index, entry.clone());
        let segment = &mut self.segments[number];
        (segment.len, segment.chunk) = (segment.len + 1, None);
        if segment.len > MAX_SEGMENT {
            self.split(number, MAX_SEGMENT / 2 + 1);
        }
    }

    /// Takes the entry at `index` out.
    pub(super) fn remove(&mut self, index: usize) {
        let (number, entry) = (self.segment_of(index), self.entries.remove(index));
        self.ids.remove(&entry.id);
        (self.bytes, self.edition) = (self.bytes - entry.bytes(), Identity::default());
        let segment = &mut self.segments[number];
        (segment.len, segment.chunk) = (segment.len - 1, None);
        if segment.len > 0 || self.entries.is_empty() {
            return;
        }
        // What its neighbours now meet, each other or the span's edge, is only as fresh as it was.
        let mut gone = self.segments.remove(number);
        if (1..self.segments.len()).contains(&number) {
            return self.segments[number].weaken_joint(gone.joined());
        }
        let (side, heir) = if number > 0 { (Side::After, number - 1) } else { (Side::Before, 0) };
        let heir = &mut self.segments[heir];
        // Across a joint, its token may lead to rows that come before the heir's.
        if [heir.joint, gone.joint][side].is_none() {
            (heir.tokens[side], heir.chunk) = (gone.tokens[side].take(), None);
        }
        heir.stamp = heir.stamp.oldest(gone.joined());
    }

    /// Takes out `count` entries at an edge, which leaves the others as fresh as they were.
    pub(super) fn shorten(&mut self, side: Side, count: usize) {
        let edge = |span: &Self| [0, span.segments.len().saturating_sub(1)][side];
        let heir = self.count().checked_sub(count + 1).filter(|_| count > 0).map(|last| [count, last][side]);
        let stamp = heir.map(|index| self.stamp_of(index));
        for _ in 0..count {
            self.remove([0, self.count() - 1][side]);
        }
        if let Some(stamp) = stamp {
            let number = edge(self);
            self.segments[number].stamp = stamp;
        }
    }

    /// Takes out an entry that may only have moved, which makes its neighbours stale.
    pub(super) fn lose(&mut self, id: &str) {
        if let Some(index) = self.last_position(id) {
            self.lose_at(index);
        }
    }

    /// The same, by its index.
    pub(super) fn lose_at(&mut self, index: usize) {
        self.make_stale(index);
        self.remove(index);
    }

    /// Applies a push. Gives whether the entry is in it now.
    pub(super) fn push(&mut self, push: &Push) -> bool {
        let old = self.position(&push.entry.id);
        let place = push.place(&self.entries, old, self.ends);
        if let Some(index) = old {
            self.remove(index);
        }
        if let Some(index) = place {
            self.insert(index, &push.entry);
        }
        self.edition = Identity::default();
        place.is_some()
    }

    /// The entries with these indexes, as a span, unless there are none.
    pub fn slice(&self, range: Range<usize>) -> Option<Self> {
        let range = range.start..range.end.min(self.count());
        let mut part = Self::default();
        for (own, segment) in self.segments_at(range.clone()).filter(|_| !range.is_empty()) {
            let (start, end) = (own.start.max(range.start), own.end.min(range.end));
            let segment = segment.cut(start - own.start..end - own.start);
            let skew = segment.skew + range.start as i64;
            part.add(Side::After, &self.entries[start..end], Segment { skew, ..segment });
        }
        for (side, is_kept) in [(Side::Before, range.start == 0), (Side::After, range.end == self.count())] {
            if is_kept {
                (part.ends[side], part.edges[side]) = (self.ends[side], self.edges[side].clone());
            }
        }
        (part.count() > 0).then_some(part)
    }

    /// Takes on what the older span `old` has beyond its own edges. Gives whether the two meet.
    ///
    /// One shared ID may have moved there alone, so meeting takes two that are neighbours in both.
    pub(super) fn absorb(&mut self, old: &Self) -> bool {
        let mut places = Map::default();
        for (place, entry) in old.entries.iter().enumerate().filter(|(_, entry)| self.has(&entry.id)) {
            places.insert(entry.id.clone(), place);
        }
        let place_of = |index: usize| places.get(&self.entries.get(index)?.id).copied();
        let are_heads = self.ends[Side::Before] && old.ends[Side::Before];
        let mut meetings = (0..self.count()).filter_map(|index| {
            let place = place_of(index)?;
            let follows = if index > 0 {
                place_of(index - 1).is_some_and(|before| before + 1 == place)
            } else {
                are_heads && place == 0
            };
            (follows || place_of(index + 1) == Some(place + 1)).then_some((index, place))
        });
        let Some((first, top)) = meetings.next() else { return false };
        let (last, bottom) = meetings.next_back().unwrap_or((first, top));
        if top > bottom {
            // They have these pairs the other way round, so what is above one is also below the other.
            return false;
        }
        let unmet = [first, self.count() - 1 - last];
        for (side, range) in [(Side::Before, 0..top), (Side::After, bottom + 1..old.count())] {
            // Where it has more new rows beyond the meeting than `old` has, those are likely gone.
            match old.slice(range.clone()).filter(|part| !self.ends[side] && part.count() > unmet[side]) {
                Some(part) => {
                    let outer = [top, bottom + 1][side];
                    let across = old.stamps_at(outer - 1..outer + 1).map(|(_, stamp)| stamp);
                    let joint = across.reduce(Stamp::oldest).unwrap_or_default();
                    // New rows beyond the meeting leave it open what follows them.
                    self.join(
                        side,
                        &part,
                        Stamp { lease: if unmet[side] == 0 { joint.lease } else { 0 }, ..joint },
                    );
                }
                None if range.is_empty() && unmet[side] == 0 && !self.ends[side] && old.ends[side] => {
                    self.take_end(side, old)
                }
                None => {}
            }
        }
        true
    }

    /// It has the row with which `old` ends the list on this side.
    fn take_end(&mut self, side: Side, old: &Self) {
        if side == Side::After {
            return self.edges[side].seems_last = true;
        }
        // That this row is the first is only as fresh as `old` was.
        self.split(0, 1);
        self.segments[0].stamp = self.segments[0].stamp.oldest(old.segments[0].stamp);
        self.ends[side] = true;
    }

    /// Its segments with their entries, in the order in which they are added on this side of another span.
    pub(super) fn pieces(&self, side: Side) -> Vec<(&[Entry], Segment)> {
        let mut pieces: Vec<_> =
            self.placed_segments().map(|(own, segment)| (&self.entries[own], segment.clone())).collect();
        if side == Side::Before {
            pieces.reverse();
        }
        pieces
    }

    /// Adds `part` on this side, at a joint with this stamp.
    fn join(&mut self, side: Side, part: &Self, joint: Stamp) {
        let shift = self.segments.last().map_or(0, |last| last.skew) - part.segments[0].skew;
        let (count, mut joint) = (self.count(), Some(joint));
        let oldest = self.segments.iter().map(|own| own.stamp.lease).min();
        for (entries, mut segment) in part.pieces(side) {
            let moved = entries.iter().filter(|entry| self.has(&entry.id)).count();
            if side == Side::After && shift != 0 {
                (segment.skew, segment.chunk) = (segment.skew + shift, None);
            }
            segment.chunk = segment.chunk.filter(|_| moved == 0);
            // A row that only an older segment has elsewhere may well belong here.
            if moved > 0 && oldest < Some(segment.stamp.lease) {
                segment.stamp.lease = 0;
            }
            if moved == entries.len() {
                joint = Some(segment.joined().oldest(joint.unwrap_or(segment.stamp)));
                continue;
            } else if let Some(joint) = joint.take() {
                let later = if side == Side::Before { &mut self.segments[0] } else { &mut segment };
                later.weaken_joint(joint);
            }
            self.add(side, entries, segment);
        }
        if side == Side::Before {
            self.shift_skews(count);
        }
        if self.count() > count {
            // Its position is as of this span's last reply now.
            let mut edge = part.edges[side].clone();
            if std::mem::take(&mut edge.is_cut_off) || shift != 0 {
                edge.search.restart(self.edges[side].search.total);
            }
            (self.ends[side], self.edges[side]) = (part.ends[side], edge);
        }
    }

    /// Entries have been put before its last `count`, which keep their positions in the backend's list.
    fn shift_skews(&mut self, count: usize) {
        let added = (self.count() - count) as i64;
        let first = self.segment_of(added as usize);
        self.segments[first..].iter_mut().for_each(|segment| segment.skew -= added);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::list::letters;

    fn span(ids: &str) -> Span {
        let (mut span, stamp) = (Span::default(), Stamp { lease: 1, ..Stamp::default() });
        span.add(Side::After, &letters(ids), Segment { stamp, ..Segment::default() });
        span
    }

    #[test]
    fn a_span_takes_on_only_what_it_meets() {
        for (case, new, joined) in [
            ("inside", "cde", "ab1 cde1 fg1"),
            ("at one edge", "fgh", "abcde1 fgh1"),
            ("a new row at its edge", "abx", "abx1 cdefg0"),
            ("more new rows than are left", "defxy", "abc1 defxy1"),
            ("one shared ID", "gh", "gh1"),
            ("pairs that have changed places", "efab", "efab1"),
        ] {
            let mut new = span(new);
            new.absorb(&span("abcdefg"));
            let show = |(range, segment): (Range<usize>, &Segment)| {
                let ids: String = new.entries[range].iter().map(|entry| &*entry.id).collect();
                format!("{ids}{}", segment.joined().lease)
            };
            assert_eq!(new.placed_segments().map(show).collect::<Vec<_>>().join(" "), joined, "{case}");
        }
    }

    #[test]
    fn a_stale_joint_concerns_only_those_who_read_across_it() {
        let mut old = span("abc");
        old.make_stale(0);
        let fresh = span("def");
        old.add(Side::After, fresh.entries(), fresh.segments[0].clone());
        let mut new = span("abc");
        new.absorb(&old);
        let oldest = |range| new.stamps_at(range).map(|(_, stamp)| stamp.lease).min().unwrap();
        assert_eq!([0..3, 3..6, 2..4].map(oldest), [1, 1, 0]);
    }

    #[test]
    fn a_segment_that_is_emptied_hands_its_token_on_but_not_across_a_joint() {
        for (joint, token) in [(None, "after c"), (Some(Stamp::default()), "after b")] {
            let mut span = Span::default();
            for (id, joint) in [("b", None), ("c", joint)] {
                let tokens = [None, Some(format!("after {id}").into())];
                span.add(
                    Side::After,
                    &[Entry::new(id, false)],
                    Segment { tokens, joint, ..Segment::default() },
                );
            }
            span.remove(1);
            assert_eq!(span.segments[0].tokens[Side::After].as_deref(), Some(token));
        }
    }

    #[test]
    fn no_segment_outgrows_its_bound() {
        let mut span = span("ab");
        (0..1000).for_each(|id| span.insert(0, &Entry::new(&id.to_string(), true)));
        assert_eq!(span.segments.iter().map(|segment| segment.len).sum::<usize>(), 1002);
        assert!(span.segments.iter().all(|segment| segment.len <= MAX_SEGMENT));
    }
}
