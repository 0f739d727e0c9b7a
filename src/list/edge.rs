//! Growing a span: what to ask at one of its edges, and how to take the reply.
//!
//! Every request for a span comes through here, so this is where a walk that does not get on is stopped.

use super::seam::{Join, Search};
use super::{Identity, MAX_IDS, Segment, Span, Stretch};
use crate::base::{Ask, Entry, Error, Paging, Side, Stamp, Token};

/// After this many pages in a row that hold only known IDs, the cursors are taken to loop.
const MAX_REPEATS: u32 = 3;
/// A backend that filters after paging may send empty pages, but not this many in a row.
const MAX_EMPTY_PAGES: u32 = 100;
/// How many requests by position may look for the seam, beside those that pass over known rows.
const MAX_SEARCH: u32 = 30;

/// Makes the token that goes on from a row, for a source that pages by ID.
pub type TokenAt<'a> = &'a dyn Fn(&Entry, Side) -> Option<Token>;

/// Going back over known rows, because the span's own token is lacking or has been refused.
#[derive(Clone, Default)]
struct Detour {
    /// How many rows behind the edge it starts.
    back: usize,
    /// The token that was refused, and how.
    refused: Option<(Token, Error)>,
}

/// How the growth of one side of a span stands.
#[derive(Clone, Default)]
pub(super) struct Edge {
    /// Lets a reply find the edge that asked for it, in whichever span that is by then.
    pub(super) id: Identity,
    /// Whether the list may well end here, so that it is worth asking.
    pub(super) seems_last: bool,
    /// The token to ask with, in the place of the span's own.
    pub(super) resume: Option<Token>,
    pub(super) search: Search,
    detour: Option<Detour>,
    /// How many replies in a row have not made the span longer than it had been.
    barren: u32,
    /// By how many entries replies have left it shorter than it had been. Rows that go otherwise do not count.
    shortfall: usize,
}

impl Edge {
    pub(super) fn is_detour(&self) -> bool {
        self.detour.is_some()
    }
}

/// Where a span goes on.
pub struct Next {
    /// The edge, for [`Spans::take`](super::Spans::take).
    pub edge: Identity,
    /// Its side.
    pub side: Side,
    /// None for the head, or for a list that is paged by position.
    pub token: Option<Token>,
    /// The position.
    pub offset: u64,
    /// Whether to ask for a few known rows too.
    pub overlaps: bool,
}

impl Span {
    /// Whether the list is not known to end on this side, but may well.
    pub fn seems_to_end(&self, side: Side) -> bool {
        self.edges[side].seems_last && !self.ends[side]
    }

    /// No request follows the last at once, so the next must look for the seam.
    pub fn rest(&mut self) {
        self.edges[Side::After].search.rest();
    }

    /// The nearest token that leads on from `back` rows behind an edge, and how far behind that is.
    fn token_behind(&self, side: Side, back: usize, token_at: TokenAt) -> Option<(Option<Token>, usize)> {
        let distance = |start, end| if side == Side::Before { start } else { self.count() - end };
        let of_segment = self
            .placed_segments()
            .filter_map(|(own, segment)| Some((segment.tokens[side].as_ref()?, distance(own.start, own.end))))
            .filter(|(_, distance)| *distance >= back)
            .min_by_key(|(_, distance)| *distance)
            .map(|(token, distance)| (Some(token.clone()), distance));
        let of_row = || {
            let index = if side == Side::Before { back } else { self.count().checked_sub(back + 1)? };
            Some((Some(token_at(self.entries().get(index)?, side)?), back))
        };
        let of_head = (side == Side::After && self.ends[Side::Before]).then_some((None, self.count()));
        of_segment
            .clone()
            .filter(|(_, distance)| *distance == back)
            .or_else(of_row)
            .or(of_segment)
            .or(of_head)
    }

    /// Where it goes on, on this side. `None` if no request is known to lead there.
    pub(super) fn next(&mut self, side: Side, paging: Paging, token_at: TokenAt) -> Option<Next> {
        let (edge, mut token) = (&self.edges[side], None);
        let (mut offset, overlaps) = edge.search.aim(self.offset());
        if paging.has_positions() && side == Side::Before {
            return None;
        } else if !paging.has_positions() {
            token.clone_from(&edge.resume);
            if token.is_none() && !self.segments().is_empty() {
                let back;
                (token, back) =
                    self.token_behind(side, edge.detour.as_ref().map_or(0, |own| own.back), token_at)?;
                if back > 0 {
                    self.edges[side].detour.get_or_insert_default().back = back;
                }
            }
            offset = if token.is_some() && self.ends[Side::Before] { self.count() as u64 } else { 0 };
        }
        Some(Next { edge: self.edges[side].id.clone(), side, token, offset, overlaps })
    }

    /// The backend has refused `token`, perhaps because the row that it names is gone. So the next
    /// request starts further back. Where none can, gives what the refusal means.
    pub(super) fn step_back(
        &mut self,
        side: Side,
        token: &Token,
        error: &Error,
        token_at: TokenAt,
    ) -> Result<(), Error> {
        let is_first = self.edges[side].detour.is_none();
        if is_first && self.token_behind(side, 1, token_at).is_none() {
            return self.accept_refusal(side, error.clone());
        }
        let edge = &mut self.edges[side];
        let detour = edge.detour.get_or_insert_default();
        detour.refused.get_or_insert_with(|| (token.clone(), error.clone()));
        (detour.back, edge.resume, edge.barren) =
            (detour.back.saturating_mul(4).max(1), None, edge.barren + 1);
        self.check_budget(side, MAX_SEARCH, "the backend refuses each cursor that it gives;")
    }

    /// A token that is still good has been refused. With 404, that is the end.
    fn accept_refusal(&mut self, side: Side, error: Error) -> Result<(), Error> {
        let edge = &mut self.edges[side];
        (edge.detour, edge.resume, self.ends[side]) = (None, None, error.status == 404);
        if self.ends[side] { Ok(()) } else { Err(error) }
    }

    /// Fails once more than `budget` requests in a row have brought nothing. The app may try again.
    fn check_budget(&mut self, side: Side, budget: u32, cause: &str) -> Result<(), Error> {
        let edge = &mut self.edges[side];
        if edge.barren < budget {
            return Ok(());
        }
        *edge = Edge { id: edge.id.clone(), shortfall: edge.shortfall, ..Edge::default() };
        Err(Error::bad(&[cause]))
    }

    /// Takes the reply to [`Span::next`]. After an error, it keeps the rows that came.
    pub(super) fn grow(
        &mut self,
        paging: Paging,
        ask: &Ask,
        stretch: &Stretch,
        stamp: Stamp,
    ) -> Result<(), Error> {
        if self.count() + stretch.entries.iter().filter(|entry| !self.has(&entry.id)).count() > MAX_IDS {
            return Err(Error::limit(&["the list has more than 2,000,000 IDs"]));
        }
        let (side, segment) =
            (ask.side(), Segment { tokens: stretch.tokens.clone(), stamp, ..Segment::default() });
        if self.segments().is_empty() {
            self.ends[side.opposite()] = stretch.starts;
        }
        let (is_detour, longest) = (self.edges[side].is_detour(), self.count() + self.edges[side].shortfall);
        let ending = if paging.has_positions() {
            self.join_by_position(paging, ask, stretch, segment)
        } else {
            self.join_by_token(ask, stretch, segment)
        };

        let (count, edge) = (self.count(), &mut self.edges[side]);
        edge.barren = if count > longest { 0 } else { edge.barren + 1 };
        (edge.shortfall, edge.seems_last) = (longest.saturating_sub(count), stretch.seems_last);
        ending?;
        let passing = (count
            / ask.limit.saturating_sub(ask.overlap).clamp(1, stretch.entries.len().max(1) as u32) as usize)
            as u32;
        let loops = "the cursor loops: following it brings no new IDs;";
        match () {
            _ if self.ends[side] => Ok(()),
            _ if paging.has_positions() => {
                self.check_budget(side, MAX_SEARCH + passing, "paging on brings no new IDs;")
            }
            _ if stretch.tokens[side] == ask.token => self.check_budget(side, 1, loops),
            _ if stretch.entries.is_empty() => self.check_budget(side, MAX_EMPTY_PAGES, loops),
            _ => self.check_budget(side, if is_detour { MAX_SEARCH + passing } else { MAX_REPEATS }, loops),
        }
    }

    fn join_by_token(&mut self, ask: &Ask, stretch: &Stretch, mut segment: Segment) -> Result<(), Error> {
        let (side, mut entries) = (ask.side(), &stretch.entries[..]);
        let mut detour = self.edges[side].detour.take();
        if detour.is_some() && ask.is_head() && !entries.iter().any(|entry| self.has(&entry.id)) {
            // Nothing says where the known rows are now, if they are anywhere.
            (*self, detour) = (Self::default(), None);
            self.ends[Side::Before] = true;
        }
        if detour.is_some() {
            segment.tokens[side.opposite()] = None;
            // What is new among the known rows does not belong at the edge.
            let is_known = |entry: &Entry| self.has(&entry.id);
            entries = match side {
                Side::Before => entries.split(is_known).next(),
                Side::After => entries.rsplit(is_known).next(),
            }
            .unwrap_or_default();
        }
        let has_news = entries.iter().any(|entry| !self.has(&entry.id));
        (self.ends[side], self.edges[side].resume) = (stretch.ended, None);
        match detour.filter(|_| !has_news && !stretch.ended) {
            Some(Detour { refused: Some((token, error)), .. })
                if stretch.tokens[side].as_ref() == Some(&token) =>
            {
                return self.accept_refusal(side, error);
            }
            Some(detour) => {
                (self.edges[side].detour, self.edges[side].resume) =
                    (Some(detour), stretch.tokens[side].clone())
            }
            None => {
                // With no word from the backend, nothing new means that the last page came again.
                let is_stuck = stretch.entries.is_empty()
                    && stretch.tokens[side].as_ref().is_none_or(|token| Some(token) == ask.token.as_ref());
                self.ends[side] |= !has_news && (stretch.unbounded || is_stuck);
                self.add(side, entries, segment);
            }
        }
        Ok(())
    }

    fn join_by_position(
        &mut self,
        paging: Paging,
        ask: &Ask,
        stretch: &Stretch,
        segment: Segment,
    ) -> Result<(), Error> {
        let mut search = std::mem::take(&mut self.edges[Side::After].search);
        let join = search.judge(self, paging, ask, stretch);
        let is_unstable = search.is_unstable();
        self.edges[Side::After].search = search;
        let (keep, entries) = match join {
            Join::Elsewhere => return Ok(()),
            Join::End => (self.count(), &[][..]),
            Join::At { keep, from } => (keep, &stretch.entries[from..]),
        };
        // From the seam on, the page is the truth. If it stops among known rows, the rest stay.
        let agreed = entries.iter().zip(&self.entries()[keep..]).take_while(|(new, old)| new == old).count();
        let rest = self.slice(keep + agreed..self.count());
        self.truncate(keep + agreed);
        self.add(Side::After, entries, segment);
        self.set_offset(stretch.offset + stretch.span);
        let ended = stretch.ended || matches!(join, Join::End);
        if let Some(rest) = rest.filter(|_| !ended) {
            let last = self.entries().last().map(|last| rest.position(&last.id).map(|index| index + 1));
            let from = if agreed == entries.len() { Some(0) } else { last.flatten() };
            for (own, segment) in from.iter().flat_map(|from| rest.segments_at(*from..rest.count())) {
                let entries = &rest.entries()[own.start.max(from.unwrap_or(0))..own.end];
                self.add(Side::After, entries, Segment { chunk: None, ..segment.clone() });
            }
            self.set_offset(stretch.offset + stretch.span);
        }
        if ended && is_unstable && stretch.total.is_none_or(|total| total > self.count() as u64) {
            return Err(Error::bad(&["some rows may be lacking: ", Search::UNSTABLE]));
        }
        self.ends[Side::After] = ended;
        Ok(())
    }
}
