//! A reader: which entries one feed shows. It remembers them by their IDs, so that its place
//! outlasts any change of the spans, and nothing that it does shows in another feed.

use std::ops::Range;

use super::walk::Goal;
use super::{Identity, Pushed, Span};
use crate::base::{Entry, Side, ids};

/// How a feed is to behave.
#[derive(Clone, Default)]
pub struct FeedOptions {
    /// Rows in a page.
    pub size: usize,
    /// Where it opens, or none for the head.
    pub anchor: Option<Entry>,
    /// The most rows that it shows.
    pub max_rows: Option<usize>,
}

impl FeedOptions {
    /// Whether it may be away from the list's start, and load the rows before its own.
    pub fn goes_back(&self) -> bool {
        self.anchor.is_some() || self.max_rows.is_some()
    }
}

/// The number of a span, and indexes into it.
pub type Location = (usize, Range<usize>);

/// A feed's place in its list.
#[derive(Clone, Default)]
pub struct Reader {
    options: FeedOptions,
    shown: Vec<Entry>,
    /// The edition of the span that those were taken from, and from which index.
    source: Option<(Identity, usize)>,
    /// How many more rows are to be shown on each side, once they are loaded.
    more: [usize; 2],
    /// How many rows it is to have once it has opened.
    least: usize,
    /// For each side, whether the reader has got to the list's end there.
    reaches: [bool; 2],
    /// How many rows wait for `showNew()`.
    new_count: usize,
    /// What pushes had done at the last update.
    seen: Option<Pushed>,
    /// Whether the new rows are to show at the next update.
    reveals: bool,
    /// Whether it has jumped to the head, and has yet to see that refreshed.
    has_jumped: bool,
    /// Whether it has left its anchor, and opens at the head from now on.
    has_left: bool,
    /// Whether `more` is only for its first page.
    is_opening: bool,
}

impl Reader {
    /// A reader that has yet to open.
    pub fn new(options: FeedOptions) -> Self {
        Self { options, ..Self::default() }
    }

    /// How it behaves.
    pub fn options(&self) -> &FeedOptions {
        &self.options
    }

    /// The entries that it shows.
    pub fn shown(&self) -> &[Entry] {
        &self.shown
    }

    /// Where it is to open, unless that is the head.
    pub fn anchor(&self) -> Option<&Entry> {
        self.options.anchor.as_ref().filter(|_| !self.has_left)
    }

    /// Whether it has never shown anything.
    pub fn is_new(&self) -> bool {
        self.shown.is_empty() && self.source.is_none() && !self.has_left
    }

    /// Has a new reader start with the rows that an earlier one had.
    pub fn resume(&mut self, shown: Vec<Entry>) {
        (self.shown, self.reaches) = (shown, [!self.options.goes_back(), false]);
    }

    /// Whether its rows start the list, but for those that wait for `showNew()`.
    pub fn reaches_start(&self) -> bool {
        self.reaches[Side::Before]
    }

    /// Whether a gap has opened between the list's start and its rows, which are in `span`.
    pub fn is_below_gap(&self, span: &Span) -> bool {
        self.reaches_start() && !span.ends[Side::Before]
    }

    /// Whether its rows end the list.
    pub fn reaches_end(&self) -> bool {
        self.reaches[Side::After]
    }

    /// How many rows wait for `showNew()`.
    pub fn new_count(&self) -> usize {
        self.new_count
    }

    /// How many more rows it wants on each side.
    pub fn more(&self) -> [usize; 2] {
        self.more
    }

    /// For each side, whether the app has asked for rows that it lacks.
    pub fn awaits(&self) -> [bool; 2] {
        self.more.map(|more| more > 0 && !self.is_opening)
    }

    /// Asks for a page more on this side, unless the list ends there.
    pub fn want_more(&mut self, side: Side) {
        if !self.reaches[side] && (side == Side::After || self.options.goes_back()) {
            (self.more[side], self.is_opening) = (self.more[side].max(self.options.size), false);
        }
    }

    /// Has it show this many rows, at least, once it has opened.
    pub fn want_rows(&mut self, count: usize) {
        self.least = self.least.max(count);
    }

    /// Forgets the pages that it has been asked for.
    pub fn want_nothing(&mut self) {
        self.more = [0; 2];
    }

    /// Has it start again from the head.
    pub fn jump(&mut self) {
        let has_jumped = !self.reaches_start();
        *self = Self { has_jumped, has_left: true, ..Self::new(std::mem::take(&mut self.options)) };
    }

    /// Has it start again from the head, with as many rows as it was to have.
    pub fn start_over(&mut self) {
        let count = self.shown.len() + self.more[Side::After];
        self.jump();
        self.want_rows(count);
    }

    /// Shows the new rows. A reader who is elsewhere jumps to the head. Gives whether it has.
    pub fn show_new(&mut self) -> bool {
        let jumps = self.options.goes_back() && !self.reaches_start();
        if jumps {
            self.jump()
        } else {
            self.reveals = true
        }
        jumps
    }

    /// Its walk has loaded these entries, and they are among the `spans`. If its own rows are gone,
    /// it goes on where the backend has led.
    pub fn land(&mut self, spans: &[Span], loaded: &[Entry]) {
        self.reveals |= std::mem::take(&mut self.has_jumped);
        let has_anchor = self.anchor().is_none_or(|anchor| loaded.iter().any(|entry| entry.id == anchor.id));
        if self.locate(spans).is_none() && !self.reaches_start() && (!self.shown.is_empty() || !has_anchor) {
            self.shown = loaded.iter().take(self.options.size * 2).cloned().collect();
            (self.source, self.reaches, self.has_left) = (None, [false; 2], loaded.is_empty());
        }
    }

    /// How many more entries `span`, which starts the list, must have before it can be shown in the
    /// place of the reader's rows. Also whether it has none of those.
    pub fn lack_in(&self, span: &Span) -> (usize, bool) {
        if self.source.as_ref().is_some_and(|(edition, _)| edition == span.edition()) {
            return (0, false);
        }
        let goal = Goal::new(&self.shown, self.options.size);
        (
            if span.ends[Side::After] { 0 } else { goal.lacks(span, Side::After, 0)[Side::After] },
            goal.is_lost_in(span),
        )
    }

    /// Its rows are out of reach, below `count` new ones. It jumps to those if it is to show them.
    pub fn fall_behind(&mut self, count: usize, pushed: Pushed, is_live: bool) -> bool {
        let jumps = self.catch_up(pushed) || is_live || self.more[Side::After] > 0;
        self.new_count = count;
        if jumps {
            self.jump();
        }
        jumps
    }

    /// Where its rows are: from the first to the last, in the span that has most of them. Of two,
    /// that is the head if the reader was there, and else the newer.
    pub fn locate(&self, spans: &[Span]) -> Option<Location> {
        if let Some((edition, start)) = &self.source
            && let Some(number) = spans.iter().position(|span| span.edition() == edition)
            && (spans.len() == 1 || !self.shown.is_empty() && number + 1 == spans.len())
        {
            return Some((number, *start..start + self.shown.len()));
        }
        let hits = |span: &Span| self.shown.iter().filter(|entry| span.has(&entry.id)).count();
        let rank = |(number, span): (usize, &Span)| {
            (hits(span), self.reaches_start() && span.ends[Side::Before], number)
        };
        let (count, _, number) = spans.iter().enumerate().map(rank).max().filter(|(count, ..)| *count > 0)?;
        let ids = ids(&self.shown);
        let found = (0..).zip(spans[number].entries()).filter(|(_, entry)| ids.contains(&entry.id));
        let indexes: Vec<usize> = found.map(|(index, _)| index).take(count).collect();
        // A row that has moved far away alone does not take the reader with it, unless to the top.
        let (mut rest, size) = (&indexes[..], self.options.size);
        while let [.., before, last] = rest
            && last - before > size
            && rest.len() > 2
        {
            rest = &rest[..rest.len() - 1];
        }
        while let [first, after, ..] = rest
            && after - first > size
            && !self.reaches_start()
        {
            rest = &rest[1..];
        }
        let is_in_head = spans[number].ends[Side::Before] && self.reaches_start();
        // One that has moved above rows that wait for `showNew()` waits with them, unless that is a guess.
        // It is one where it has passed a single row, which may as well have moved down.
        if let ([first, after, ..], Some((_, waiting))) = (rest, &self.source)
            && is_in_head
            && first < waiting
            && first + 2 < *after
            && spans[number].guesses().all(|index| index != first + 1)
        {
            rest = &rest[1..];
        }
        // The only row that is left may have moved, past rows that the reader has yet to see.
        let start = if is_in_head && count == 1 && self.shown.len() > 1 { 0 } else { rest[0] };
        // Of a list that has changed beyond recognition, it keeps as many rows as it had.
        let least = if count * 2 < self.shown.len() { self.shown.len() } else { 0 };
        Some((number, start..(rest[rest.len() - 1] + 1).max(start + least).min(spans[number].count())))
    }

    fn open(&mut self, spans: &[Span]) -> Option<Location> {
        let (size, mut numbered) = (self.options.size, spans.iter().enumerate().rev());
        let (location, more) = match self.anchor() {
            Some(anchor) => {
                let (number, index) =
                    numbered.find_map(|(number, span)| Some((number, span.position(&anchor.id)?)))?;
                ((number, index..index + 1), [size / 2, size - size / 2 - 1])
            }
            None => ((numbered.find(|(_, span)| span.ends[Side::Before])?.0, 0..0), [0, size]),
        };
        (self.reaches, self.is_opening, self.new_count) = ([false; 2], self.more == [0; 2], 0);
        self.more = Side::BOTH.map(|side| self.more[side] + more[side]);
        Some(location)
    }

    /// Takes in the pushes since the last update. Gives whether new rows are to show.
    fn catch_up(&mut self, pushed: Pushed) -> bool {
        let seen = self.seen.replace(pushed).unwrap_or(pushed);
        self.new_count = (self.new_count + pushed.on_top).saturating_sub(seen.on_top);
        std::mem::take(&mut self.reveals) || seen.reveals != pushed.reveals
    }

    /// Shows what has been asked for, as far as it is held, and gives where that is. A reader that
    /// `is_live` shows new rows without `showNew()`.
    pub fn update(&mut self, spans: &[Span], pushed: Pushed, is_live: bool) -> Option<Location> {
        let reveals = self.catch_up(pushed) || is_live;
        let is_lost = |(_, range): &Location| range.is_empty() && self.more == [0; 2];
        let (number, mut range) =
            self.locate(spans).filter(|at| !is_lost(at)).or_else(|| self.open(spans))?;
        let (span, size) = (&spans[number], self.options.size);
        if self.is_below_gap(span) {
            let head = spans.iter().find(|span| span.ends[Side::Before]);
            if reveals && head.is_some() {
                self.jump();
                return self.update(spans, pushed, is_live);
            }
            self.new_count =
                head.map_or(0, Span::count).max(self.new_count * usize::from(self.options.goes_back()));
        } else if self.reaches_start() && reveals {
            range.start = 0;
        }
        self.reaches[Side::After] &= span.ends[Side::After] && span.count() - range.end <= size;
        if self.reaches[Side::After] {
            range.end = span.count();
        }
        let lacking = std::mem::take(&mut self.least)
            .saturating_sub(range.len() + self.more[Side::Before].min(range.start));
        if lacking > self.more[Side::After] {
            (self.more[Side::After], self.is_opening) = (lacking, false);
        }
        let (far, most) = (self.extend(span, &mut range), self.options.max_rows.unwrap_or(usize::MAX));
        let was_at_start = self.reaches_start() && (far == Side::After || range.len() <= most);
        match far {
            Side::Before => range.start = range.start.max(range.end.saturating_sub(most)),
            Side::After => range.end = range.end.min(range.start.saturating_add(most)),
        }
        let starts = span.ends[Side::Before] && (range.start == 0 || was_at_start);
        self.reaches =
            [starts || !self.options.goes_back(), span.ends[Side::After] && range.end == span.count()];
        if starts {
            (self.new_count, self.has_left) = (range.start, true);
        }
        let source = Some((span.edition().clone(), range.start));
        self.shown.truncate(if self.source == source { range.len() } else { 0 });
        self.shown.extend_from_slice(&span.entries()[range.start + self.shown.len()..range.end]);
        self.source = source;
        Some((number, range))
    }

    /// Takes in the rows that are wanted and held, and a page's worth at least. Gives the side to drop rows from.
    fn extend(&mut self, span: &Span, range: &mut Range<usize>) -> Side {
        let mut far = Side::After;
        for (side, fills_up) in
            [(Side::Before, false), (Side::After, false), (Side::After, true), (Side::Before, true)]
        {
            if fills_up && self.more == [0; 2] && !self.reaches[side] && range.len() < self.options.size {
                let may_go = side == Side::After || self.options.goes_back();
                (self.more[side], self.is_opening) =
                    (usize::from(may_go) * (self.options.size - range.len()), true);
            }
            let held = if side == Side::Before { range.start } else { span.count() - range.end };
            let taken = held.min(self.more[side]);
            match side {
                Side::Before => range.start -= taken,
                Side::After => range.end += taken,
            }
            self.more[side] = if span.ends[side] { 0 } else { self.more[side] - taken };
            far = if taken > 0 && !self.is_opening { side.opposite() } else { far };
        }
        far
    }
}
