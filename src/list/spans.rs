//! All that is held of one order, and the walks that are to replace some of it.

use std::ops::Range;

use super::edge::Growth;
use super::push::recount;
use super::seam::Seam;
use super::search::Search;
use super::{Identity, Location, Next, Push, Route, Segment, Span, Stretch, TokenAt, Walk};
use crate::base::{Ask, Entry, Error, Id, Paging, Side, Stamp, Tick, Token};

/// How many entries are kept on either side of a reader's, where memory is to be bounded.
const SPARE_ENTRIES: usize = 500;
/// How many spans that no feed is in are kept for one that may open there.
const SPARE_SPANS: usize = 8;

/// What pushes have done, for the readers to catch up with.
#[derive(Clone, Copy, Default)]
pub struct Pushed {
    /// How many rows have come on top.
    pub on_top: usize,
    /// How many pushes have asked to be shown at once.
    pub reveals: u32,
}

/// A reply, with all that decides how it is taken.
pub struct Arrival<'a> {
    /// How it was asked for. Its cause is the latest among the fetches that wait for it.
    pub route: Route<'a>,
    /// The request.
    pub ask: &'a Ask,
    /// The reply.
    pub stretch: &'a Stretch,
    /// Its stamp.
    pub stamp: Stamp,
    /// The tick of the list's latest invalidation.
    pub revoked_at: Tick,
    /// The pushes since the oldest request or walk under way began, each with its tick.
    pub pushes: &'a [(Tick, Push)],
}

/// What has come of a reply.
#[derive(Default)]
pub struct Taken {
    /// Whether it has found its place in a span.
    pub is_placed: bool,
    /// Whether it has taken a span further.
    pub has_grown: bool,
    /// Whether it has started a new span, for want of a seam.
    pub is_apart: bool,
    /// Whether it leads to the same request again.
    pub is_stuck: bool,
    /// What the app should hear of.
    pub warning: Option<&'static str>,
}

impl Arrival<'_> {
    /// Adds the reply to `span`. Gives what came of that, and by how many rows the pushes that it predates have changed it.
    fn add_to(&self, span: &mut Span) -> Result<(Growth, i64), Error> {
        let redone: Vec<&Push> = self
            .pushes
            .iter()
            .filter(|(tick, push)| {
                *tick > self.stamp.lease && !(push.is_unscored() && span.has(&push.entry.id))
            })
            .map(|(_, push)| push)
            .collect();
        let mut result = span.grow(self);
        let span = if let Ok(Growth::Apart(head)) = &mut result { head } else { span };
        let count = span.count();
        for push in &redone {
            match push.contradicts(span.entries(), span.ends, redone.len()) {
                Some(false) => continue,
                Some(true) => span.lose(&push.entry.id),
                None => {}
            }
            span.push(push);
        }
        let pushed = span.count() as i64 - count as i64;
        result.map(|growth| (growth, pushed))
    }

    /// Joins the reply to `span`, and gives how many known rows are left beyond it. First it takes its rows
    /// out of where they are less sure to be: in a segment that was invalidated, or where only
    /// a push has put them. Kept there, a row that has moved would leave a hole in a page that passes for
    /// fresh. Where pages overlap or follow by position, it would hide the next seam, so there it always moves.
    pub(super) fn append_to(&self, span: &mut Span, seam: Seam, segment: Segment) -> usize {
        let (side, entries) = (self.ask.side(), &self.stretch.entries);
        let follows = self.route.shape.paging.has_positions() && !span.edges[side].search.has_guessed;
        let (overlaps, is_current) =
            (follows || seam != Seam::by_backend(0), self.stamp.lease >= self.revoked_at);
        for entry in seam.beyond(side, entries) {
            let Some(index) = span.last_position(&entry.id).filter(|index| seam.keeps(span, side, *index))
            else {
                continue;
            };
            let to_edge = [0..index + 1, index..span.count()][side].clone();
            let is_revoked = |stamp: Stamp| stamp.lease < self.revoked_at;
            let is_guessed = |(tick, push): &(Tick, Push)| {
                *tick < self.stamp.lease && push.is_unscored() && push.entry.id == entry.id
            };
            if follows && self.route.shape.paging == Paging::Numbered {
                // When it moved, another row may have slipped into a page that had been read.
                span.lose(&entry.id);
            } else if overlaps
                || (is_current && (is_revoked(span.stamp_of(index)) || self.pushes.iter().any(is_guessed)))
            {
                span.remove(index);
            } else if is_current && span.stamps_at(to_edge).any(|(_, stamp)| is_revoked(stamp)) {
                // The rows in between are unsure, so either place may be the right one.
                span.lose_at(index);
            }
        }
        span.append(side, seam, entries, segment, self.stretch.ended)
    }
}

/// The spans of an order. Two may share an ID: one alone does not show that they meet.
#[derive(Default)]
pub struct Spans {
    /// The most recently changed last.
    all: Vec<Span>,
    /// Each with the number of the view that it is for.
    walks: Vec<(u32, Walk)>,
    /// The length of the list, as the backend gave it and pushes have changed it.
    pub total: Option<u64>,
    /// The lease of the reply that gave it.
    pub total_lease: Tick,
    /// How many of the first entries have been wanted by position. Those are never pruned.
    pub depth: usize,
    /// What pushes have done.
    pub pushed: Pushed,
    /// The latest rows that were pushed on top.
    arrivals: Vec<Id>,
}

impl Spans {
    /// The spans.
    pub fn all(&self) -> &[Span] {
        &self.all
    }

    /// The same, to be changed.
    pub fn all_mut(&mut self) -> &mut [Span] {
        &mut self.all
    }

    /// The number of the span that starts the list.
    pub fn head_number(&self) -> Option<usize> {
        self.all.iter().position(|span| span.ends[Side::Before])
    }

    /// The span that starts the list.
    pub fn head(&self) -> Option<&Span> {
        self.head_number().map(|number| &self.all[number])
    }

    /// Whether a span or a walk has this ID.
    pub fn has(&self, id: &str) -> bool {
        self.with_walks().any(|span| span.has(id))
    }

    /// About their size in JSON.
    pub fn bytes(&self) -> usize {
        self.all.iter().map(Span::bytes).sum()
    }

    fn with_walks(&self) -> impl Iterator<Item = &Span> {
        self.all.iter().chain(self.walks.iter().map(|(_, walk)| &walk.span))
    }

    /// The first of the spans, those of walks too, that has one of these edges.
    pub fn with_edge(&self, edges: &[Identity]) -> Option<&Span> {
        self.with_walks().find(|span| span.edges.iter().any(|edge| edges.contains(&edge.id)))
    }

    /// Adds a span. It is the truth wherever it overlaps older ones, and joins those that it meets.
    pub fn put(&mut self, mut new: Span) {
        self.all.retain(|old| new.ends != [true; 2] && old.count() > 0 && !new.absorb(old));
        self.all.retain(|_| new.ends != [true; 2]);
        for span in &mut self.all {
            span.ends[Side::Before] &= !new.ends[Side::Before];
            // Two spans may both have nothing after them, and must not take that from each other in turn.
            let last = |span: &Span| span.entries().last().map(|last| last.id.clone());
            span.ends[Side::After] &=
                !new.ends[Side::After] || span.cause() >= new.cause().max(1) || last(span) == last(&new);
        }
        self.all.push(new);
    }

    /// Puts `stored` under what memory has.
    pub fn put_under(&mut self, stored: Vec<Span>, total: Option<u64>) {
        self.total = if self.all.is_empty() { total } else { self.total };
        let newer = std::mem::take(&mut self.all);
        for mut span in stored {
            span.edges[Side::After].search.total = total;
            self.put(span);
        }
        for span in newer {
            self.put(span);
        }
    }

    /// The walk of a view.
    pub fn walk(&self, view: u32) -> Option<&Walk> {
        self.walks.iter().find(|(own, _)| *own == view).map(|(_, walk)| walk)
    }

    /// Whether any walk is under way.
    pub fn is_walking(&self) -> bool {
        !self.walks.is_empty()
    }

    /// Starts a walk for a view.
    pub fn begin_walk(&mut self, view: u32, walk: Walk) {
        self.walks.push((view, walk));
    }

    /// Gives up the walks of the views that pass.
    pub fn drop_walks(&mut self, goes: &dyn Fn(u32) -> bool) {
        self.walks.retain(|(view, _)| !goes(*view));
    }

    /// Puts a view's walk among the spans, if it is done. Gives the entries that it has loaded.
    pub fn land(&mut self, view: u32) -> Option<Vec<Entry>> {
        let index = self.walks.iter().position(|(own, walk)| *own == view && walk.lack().is_none())?;
        let walk = self.walks.remove(index).1;
        let (gone, entries) = (walk.gone(), walk.span.entries().to_vec());
        self.put(walk.span);
        let walked = self.all.len() - 1;
        for (number, mut span) in std::mem::take(&mut self.all).into_iter().enumerate() {
            let holes: Vec<usize> =
                (0..span.count()).filter(|at| gone.contains(&span.entries()[*at].id)).collect();
            if holes.is_empty() || number == walked || span.ends[Side::Before] {
                // From the end, where taking out costs least.
                holes.iter().rev().for_each(|index| span.lose_at(*index));
                self.all.push(span);
            } else {
                // The walk has not met this span, and the next may not either. So each hole is a gap.
                let starts = [0].into_iter().chain(holes.iter().map(|hole| hole + 1));
                let ends = holes.iter().copied().chain([span.count()]);
                // It takes two rows to go on from a part.
                let parts = starts.zip(ends).filter(|(start, end)| start + 1 < *end);
                self.all.extend(parts.filter_map(|(start, end)| span.slice(start..end)));
            }
        }
        self.all.retain(|span| span.count() > 0 || span.ends[Side::Before]);
        Some(entries)
    }

    /// Makes two of a span, at the first joint after these rows that is only a guess.
    pub fn part_after(&mut self, (number, range): Location) {
        let span = &self.all[number];
        let guess = span.guesses().find(|index| *index >= range.end);
        if let Some((upper, lower)) = guess.and_then(|at| span.slice(0..at).zip(span.slice(at..span.count())))
        {
            self.all[number] = upper;
            self.all.insert(number, lower);
        }
    }

    /// Where the span with this number goes on. If nothing leads there, it is dropped.
    pub fn next_of_span(&mut self, number: usize, side: Side, route: Route) -> Option<Next> {
        let next = self.all[number].next(side, route);
        if next.is_none() {
            self.all.remove(number);
        }
        next
    }

    /// Where a view's walk goes on, and how many rows it lacks. If nothing leads there, it starts elsewhere.
    pub fn next_of_walk(&mut self, view: u32, route: Route) -> Option<(Next, usize)> {
        let (_, walk) = self.walks.iter_mut().find(|(own, _)| *own == view)?;
        loop {
            let (side, lacking) = walk.lack()?;
            match walk.span.next(side, route) {
                Some(next) => return Some((next, lacking)),
                None => walk.start_anew(),
            }
        }
    }

    /// Takes a reply that these `edges` have asked for.
    pub fn take(&mut self, edges: &[Identity], arrival: &Arrival) -> Result<Taken, Error> {
        let (ask, side) = (arrival.ask, arrival.ask.side());
        let has_asked = |span: &Span| edges.contains(&span.edges[side].id);
        let (mut result, mut taken, mut is_first) = (Ok(0), Taken::default(), ask.is_head());
        // Gives the span that the reply has started, if it has.
        let mut add_to = |span: &mut Span| {
            is_first |= span.segments().is_empty();
            let reach = span.reach(side);
            let added = arrival.add_to(span);
            taken.has_grown |= span.reach(side) > reach;
            taken.warning = taken.warning.or(span.edges[side].search.has_guessed.then_some(Search::UNSTABLE));
            let (growth, pushed) = added.inspect_err(|error| result = Err(error.clone())).ok()?;
            result = result.clone().and(Ok(pushed));
            taken.is_placed |= matches!(growth, Growth::Joined);
            taken.is_apart |= matches!(growth, Growth::Apart(_));
            taken.is_stuck |= matches!(growth, Growth::Stuck);
            if let Growth::Apart(head) = growth { Some(*head) } else { None }
        };
        let mut is_taken = false;
        for (_, walk) in self.walks.iter_mut().filter(|(_, walk)| has_asked(&walk.span)) {
            match add_to(&mut walk.span) {
                Some(head) => walk.start_from(head),
                None => walk.leave_dead_end(),
            }
            (is_taken, walk.owes_page) = (true, false);
        }
        // A reply from before an invalidation says nothing of what follows rows from after it.
        let is_overtaken = |span: &Span| {
            let edge = [span.segments().first(), span.segments().last()][side];
            arrival.stretch.entries.is_empty()
                && arrival.stamp.lease < arrival.revoked_at
                && edge.is_some_and(|edge| edge.stamp.lease >= arrival.revoked_at)
        };
        if let Some(number) = self.all.iter().position(|span| has_asked(span) && !is_overtaken(span)) {
            let mut span = self.all.remove(number);
            let head = add_to(&mut span);
            let meets = |other: &Span| arrival.stretch.entries.iter().any(|entry| other.has(&entry.id));
            if span.ends[side] || self.all.iter().any(meets) {
                self.put(span)
            } else {
                self.all.push(span)
            }
            if let Some(head) = head {
                self.put(head);
            }
        } else if ask.is_head() && !is_taken && self.head().is_none() {
            let mut span = Span::default();
            add_to(&mut span);
            self.put(span);
        }
        self.take_total(arrival, is_first, *result.as_ref().unwrap_or(&0));
        result.map(|_| taken)
    }

    /// Pushes that the reply predates have changed it by `pushed` rows.
    fn take_total(
        &mut self,
        Arrival { route, stretch, stamp, pushes, .. }: &Arrival,
        is_first: bool,
        pushed: i64,
    ) {
        // A total beside a token may count only what is left.
        let counts_rest = |new: u64| Some(new + stretch.entries.len().max(1) as u64) <= self.total;
        let predates_push = pushes.last().is_some_and(|(tick, _)| *tick > stamp.lease);
        self.total_lease = stamp.lease;
        self.total = match stretch.total {
            total if is_first => total.map(|total| total.saturating_add_signed(pushed)),
            Some(total) if !predates_push && (route.shape.paging.has_positions() || !counts_rest(total)) => {
                Some(total)
            }
            None if stretch.claimed.is_some() => None,
            _ => self.total,
        };
    }

    /// The backend has refused `token`, which these `edges` had asked with. Fails with `error` where
    /// they know no other way.
    pub fn take_refusal(
        &mut self,
        edges: &[Identity],
        ask: &Ask,
        token: &Token,
        error: &Error,
        token_at: TokenAt,
    ) -> Result<(), Error> {
        let side = ask.side();
        let has_asked = |span: &Span| edges.contains(&span.edges[side].id);
        for (_, walk) in self.walks.iter_mut().filter(|(_, walk)| has_asked(&walk.span)) {
            if walk.span.segments().is_empty() {
                walk.start_anew();
            } else {
                walk.span.take_refusal(side, token, error, token_at)?;
            }
        }
        self.all
            .iter_mut()
            .filter(|span| has_asked(span))
            .try_for_each(|span| span.take_refusal(side, token, error, token_at))
    }

    /// See [`Span::rest`]. With a `view`, it is for the walk of that alone.
    pub fn rest(&mut self, view: Option<u32>, is_asked: impl Fn(&Identity) -> bool) {
        let walks =
            self.walks.iter_mut().filter(|(own, _)| Some(*own) == view).map(|(_, walk)| &mut walk.span);
        let spans = self.all.iter_mut().filter(|_| view.is_none()).chain(walks);
        spans.filter(|span| !is_asked(&span.edges[Side::After].id)).for_each(Span::rest);
    }

    /// Applies a push, to the walks too.
    pub fn push(&mut self, push: &Push) {
        let id = &push.entry.id;
        let arrival = self.arrivals.iter().position(|arrival| arrival == id);
        let was_held = arrival.is_some() || self.all.iter().any(|span| span.has(id));
        let precedes = |span: &Span| {
            span.entries().iter().find(|own| own.id != *id).is_none_or(|own| push.precedes(own))
        };
        let is_on_top = !push.delete && !self.all.is_empty() && self.all.iter().all(precedes);
        let mut is_placed = is_on_top;
        for span in &mut self.all {
            is_placed |= span.push(push);
        }
        self.walks.iter_mut().for_each(|(_, walk)| _ = walk.span.push(push));
        self.all.retain(|span| span.count() > 0 || span.ends[Side::Before]);

        let recount = |total| recount(total, was_held && push.delete, !was_held && is_placed);
        self.total = self.total.map(recount);
        for span in self.all.iter_mut().chain(self.walks.iter_mut().map(|(_, walk)| &mut walk.span)) {
            let search = &mut span.edges[Side::After].search;
            search.total = search.total.map(recount);
        }
        if let Some(index) = arrival {
            self.arrivals.remove(index);
            self.pushed.on_top -= 1;
        }
        if is_on_top {
            self.arrivals.truncate(SPARE_ENTRIES);
            self.arrivals.insert(0, id.clone());
            self.pushed.on_top += 1;
        }
        self.pushed.reveals += u32::from(push.reveal);
    }

    /// Drops the oldest spans that nothing is `shown` of, until a few are left. The head stays.
    /// Gives whether it has dropped any.
    pub fn drop_unread(&mut self, shown: &[Location]) -> bool {
        let is_unread = |number: &usize| {
            !self.all[*number].ends[Side::Before] && shown.iter().all(|(own, _)| own != number)
        };
        let unread: Vec<usize> = (0..self.all.len()).rev().filter(is_unread).skip(SPARE_SPANS).collect();
        unread.iter().for_each(|number| _ = self.all.remove(*number));
        !unread.is_empty()
    }

    /// Drops the segments that are far from what is `shown`, and those beside it whose lease is
    /// below `floor`. Gives whether it has dropped any.
    pub fn prune(&mut self, shown: &[Location], floor: Tick) -> bool {
        let mut has_dropped = false;
        for (number, span) in std::mem::take(&mut self.all).into_iter().enumerate() {
            let head = span.ends[Side::Before].then_some(0..self.depth);
            let own = shown.iter().filter(|(own, _)| *own == number).map(|(_, range)| range.clone());
            let pins: Vec<Range<usize>> = own.chain(head).collect();
            let mut kept: Vec<Range<usize>> = Vec::new();
            for (range, segment) in span.placed_segments() {
                let spare = if segment.stamp.lease < floor { 0 } else { SPARE_ENTRIES };
                let is_near = |pin: &Range<usize>| {
                    range.end + spare > pin.start && range.start < pin.end.saturating_add(spare)
                };
                match kept.last_mut() {
                    _ if !pins.iter().any(is_near) => {}
                    Some(last) if last.end == range.start => last.end = range.end,
                    _ => kept.push(range),
                }
            }
            if pins.is_empty() || span.count() == 0 || kept.first() == Some(&(0..span.count())) {
                self.all.push(span);
            } else {
                self.all.extend(kept.into_iter().filter_map(|range| span.slice(range)));
                has_dropped = true;
            }
        }
        has_dropped
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::Shape;
    use crate::list::letters;

    fn span(ids: &str) -> Span {
        let mut span = Span::default();
        span.add(Side::After, &letters(ids), Segment::default());
        span
    }

    fn shown(spans: &Spans) -> Vec<String> {
        spans.all.iter().map(|span| span.entries().iter().map(|entry| &*entry.id).collect()).collect()
    }

    #[test]
    fn a_walk_parts_a_span_that_it_has_not_met_and_leaves_no_part_of_one_row() {
        let (mut spans, mut walk) = (Spans::default(), Walk::to_rows(&letters("cde"), 1, Vec::new()));
        spans.put(span("abcdef"));
        walk.start_from(span("cxyz"));
        spans.begin_walk(0, walk);
        spans.land(0);
        assert_eq!(shown(&spans), ["abc", "cxyz"]);
    }

    #[test]
    fn a_page_that_is_the_whole_list_takes_the_place_of_all_spans() {
        let mut spans = Spans::default();
        spans.put(span("abc"));
        let arrival = Arrival {
            route: Route { shape: Shape::default(), token_at: &|_, _| None, cause: 1 },
            ask: &Ask { limit: 5, ..Ask::default() },
            stretch: &Stretch {
                span: 1,
                starts: true,
                ended: true,
                entries: letters("a"),
                ..Stretch::default()
            },
            stamp: Stamp::default(),
            revoked_at: 0,
            pushes: &[],
        };
        spans.take(&[spans.all[0].edges[Side::After].id.clone()], &arrival).unwrap();
        assert_eq!((shown(&spans), spans.all[0].ends), (vec!["a".into()], [true; 2]));
    }

    #[test]
    fn a_span_loses_its_end_only_to_one_that_was_asked_for_a_later_cause() {
        let ending = |id, cause| {
            let mut span = span(id);
            span.next(Side::After, Route { shape: Shape::default(), token_at: &|_, _| None, cause });
            span.ends[Side::After] = true;
            span
        };
        for (cause, keeps) in [(4, true), (5, true), (6, false)] {
            let mut spans = Spans::default();
            spans.put(ending("a", 5));
            spans.put(ending("b", cause));
            assert_eq!(spans.all()[0].ends[Side::After], keeps, "cause {cause}");
        }
    }
}
