//! Growing a span: what to ask at one of its edges, and how to take the reply.

use super::seam::{Meeting, Seam};
use super::search::{Join, Search};
use super::{Arrival, Identity, MAX_IDS, Segment, Span};
use crate::base::{Entry, Error, Paging, Shape, Side, Tick, Token};

/// Makes the token that goes on from a row, for a source that pages by ID.
pub type TokenAt<'a> = &'a dyn Fn(&Entry, Side) -> Option<Token>;

/// What a reply has done to the span that asked for it.
pub(super) enum Growth {
    Joined,
    /// It has no seam, and the next request looks elsewhere.
    Missed,
    /// It leads to the same request again.
    Stuck,
    /// It starts the list and has no seam, so it is this new span.
    Apart(Box<Span>),
}

/// How the growth of one side of a span stands.
#[derive(Clone, Default)]
pub(super) struct Edge {
    /// Lets a reply find the edge that asked for it, in whichever span that is by then.
    pub(super) id: Identity,
    /// Whether the list may well end here, so that it is worth asking.
    pub(super) seems_last: bool,
    /// Whether no seam has been found up to the head, so that only a span from there can lead on.
    pub(super) is_cut_off: bool,
    /// The token to ask with, in the place of the span's own.
    pub(super) resume: Option<Token>,
    pub(super) search: Search,
    /// How many rows within the edge the next request starts. By position, its overlap comes on top.
    back: usize,
    /// The token that was refused, and how. That holds only for the fetch with this cause.
    refused: Option<(Token, Error)>,
    cause: Tick,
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
    /// By token, how many known rows the reply is to start with. By position, whether it is to have any.
    pub overlap: usize,
    /// Whether the list may well end before it.
    pub is_beyond: bool,
}

/// How a view asks.
#[derive(Clone, Copy)]
pub struct Route<'a> {
    /// How the list is paged.
    pub shape: Shape,
    /// See [`TokenAt`].
    pub token_at: TokenAt<'a>,
    /// The cause of its [`Fetch`](super::Fetch).
    pub cause: Tick,
}

impl Span {
    /// Whether the list is not known to end on this side, but may well.
    pub fn seems_to_end(&self, side: Side) -> bool {
        self.edges[side].seems_last && !self.ends[side]
    }

    /// The latest cause for which it was asked what follows it.
    pub(super) fn cause(&self) -> Tick {
        self.edges[Side::After].cause
    }

    /// Whether it can go on only once a span from the head has met it.
    pub fn is_cut_off(&self) -> bool {
        self.edges[Side::After].is_cut_off
    }

    /// How many of its rows the next request on this side leaves behind.
    pub(super) fn reach(&self, side: Side) -> usize {
        self.count().saturating_sub(self.edges[side].back)
    }

    /// Its rows, up to the one that the last page by position has ended with.
    pub(super) fn reached(&self) -> &[Entry] {
        &self.entries()[..self.reach(Side::After)]
    }

    /// No request follows the last at once, so the next must look for the seam.
    pub fn rest(&mut self) {
        self.edges[Side::After].search.rest();
    }

    fn is_paged_by_id(&self, side: Side, token_at: TokenAt) -> bool {
        self.inward(side, 0).is_some_and(|row| token_at(row, side).is_some())
    }

    /// The nearest token that leads on from `back` rows within an edge, and how far within that is. A
    /// row may have moved, so one is named only with its neighbour still to come.
    fn token_behind(&self, side: Side, back: usize, token_at: TokenAt) -> Option<(Option<Token>, usize)> {
        let of_head = (side == Side::After && self.ends[Side::Before]).then_some((None, self.count()));
        if self.is_paged_by_id(side, token_at) {
            let depth = if self.count() > 1 || of_head.is_some() { back.max(1) } else { back };
            return self.inward(side, depth).map(|row| (token_at(row, side), depth)).or(of_head);
        }
        let depth = |start, end| if side == Side::Before { start } else { self.count() - end };
        self.placed_segments()
            .filter_map(|(own, segment)| Some((segment.tokens[side].as_ref()?, depth(own.start, own.end))))
            .filter(|(_, depth)| *depth >= back)
            .min_by_key(|(_, depth)| *depth)
            .map(|(token, depth)| (Some(token.clone()), depth))
            .or(of_head)
    }

    /// Where it goes on, on this side. `None` if no request is known to lead there.
    pub(super) fn next(&mut self, side: Side, Route { shape, token_at, cause }: Route) -> Option<Next> {
        if cause > self.edges[side].cause {
            (self.edges[side].cause, self.edges[side].refused) = (cause, None);
        }
        let (edge, id) = (&self.edges[side], self.edges[side].id.clone());
        if edge.is_cut_off || (shape.paging.has_positions() && side == Side::Before) {
            return None;
        } else if shape.paging.has_positions() {
            let (offset, overlaps) = edge.search.aim(self.offset(), cause);
            let (overlap, is_beyond) = (overlaps.into(), edge.search.ahead().is_some());
            return Some(Next { edge: id, side, token: None, offset, overlap, is_beyond });
        }
        let (token, back) = match &edge.resume {
            None if !self.segments().is_empty() => self.token_behind(side, edge.back, token_at)?,
            resume => (resume.clone(), edge.back),
        };
        // A score leads back to the first row that has it.
        let score_at = |depth| self.inward(side, depth).map(|row| row.score);
        let tied =
            (back..self.count()).take_while(|depth| shape.by_score && score_at(*depth) == score_at(back));
        let overlap = if shape.by_score { back + tied.count() } else { usize::from(back == 1) };
        let offset =
            if token.is_some() && self.ends[Side::Before] { self.count() - back.max(overlap) } else { 0 };
        self.edges[side].back = back;
        Some(Next { edge: id, side, token, offset: offset as u64, overlap, is_beyond: false })
    }

    /// Has the next request start further within the edge.
    fn step_back(&mut self, side: Side) {
        let (last, edge) = (self.count().saturating_sub(1), &mut self.edges[side]);
        let further = edge.back.saturating_mul(2).max(1);
        (edge.back, edge.resume) = (if edge.back < last { further.min(last) } else { further }, None);
    }

    /// The backend has refused `token`, perhaps because the row that it names is gone. So the next
    /// request starts further back. For a cursor with none before it, gives what the refusal means.
    pub(super) fn take_refusal(
        &mut self,
        side: Side,
        token: &Token,
        error: &Error,
        token_at: TokenAt,
    ) -> Result<(), Error> {
        let is_only_way = self.edges[side].back == 0 && self.token_behind(side, 1, token_at).is_none();
        if is_only_way && !self.is_paged_by_id(side, token_at) {
            return self.accept_refusal(side, error.clone());
        }
        self.edges[side].refused.get_or_insert_with(|| (token.clone(), error.clone()));
        self.step_back(side);
        Ok(())
    }

    /// A token that is still good has been refused. With 404, that is the end.
    fn accept_refusal(&mut self, side: Side, error: Error) -> Result<(), Error> {
        let edge = &mut self.edges[side];
        (edge.back, edge.refused, edge.resume, self.ends[side]) = (0, None, None, error.status == 404);
        if self.ends[side] { Ok(()) } else { Err(error) }
    }

    /// Takes the reply to [`Span::next`]. After an error, it keeps the rows that came.
    pub(super) fn grow(&mut self, arrival: &Arrival) -> Result<Growth, Error> {
        let (&Arrival { ask, stretch, stamp, .. }, paging) = (arrival, arrival.route.shape.paging);
        if self.count() + stretch.entries.iter().filter(|entry| !self.has(&entry.id)).count() > MAX_IDS {
            return Err(Error::limit(&["the list has more than 2,000,000 IDs"]));
        }
        let (side, segment) =
            (ask.side(), Segment { tokens: stretch.tokens.clone(), stamp, ..Segment::default() });
        if self.segments().is_empty() {
            self.ends[side.opposite()] = stretch.starts;
        }
        let join = if ask.is_head() && stretch.ended && !self.ends[Side::Before] {
            // It is the whole list, whatever it shares with these rows.
            Ok(Join::Apart)
        } else if paging.has_positions() {
            self.join_by_position(arrival, segment)
        } else {
            self.join_by_token(arrival, segment)
        };
        self.edges[side].seems_last = stretch.seems_last || matches!(join, Ok(Join::Elsewhere));
        Ok(match join? {
            Join::Elsewhere => Growth::Missed,
            Join::Apart => {
                let mut head = Self::default();
                head.grow(arrival)?;
                self.edges[side].is_cut_off = true;
                Growth::Apart(Box::new(head))
            }
            _ if paging == Paging::Token
                && !self.ends[side]
                && ask.overlap == 0
                && ask.token.is_some()
                && stretch.tokens[side] == ask.token =>
            {
                Growth::Stuck
            }
            _ => Growth::Joined,
        })
    }

    fn join_by_token(&mut self, arrival: &Arrival, segment: Segment) -> Result<Join, Error> {
        let &Arrival { ask, stretch, route: Route { shape, token_at, .. }, .. } = arrival;
        let (side, by_score) = (ask.side(), shape.by_score);
        let by_id = self.is_paged_by_id(side, token_at);
        let mut meeting = Meeting::new(self, side, &stretch.entries);
        if !by_id
            && arrival.stamp.lease >= arrival.revoked_at
            && let Some(misplaced) = meeting.misplaced()
        {
            misplaced.rev().for_each(|index| self.lose_at(index));
            meeting = Meeting::new(self, side, &stretch.entries);
        }
        let back = self.edges[side].back.min(self.count());
        let named = by_id.then(|| {
            (0..self.count())
                .find(|depth| self.inward(side, *depth).and_then(|row| token_at(row, side)) == ask.token)
        });
        let seam = match named {
            _ if self.count() == 0 => Some(Seam::by_backend(0)),
            _ if ask.is_head() => meeting.at_neighbours().or(meeting.at_head()),
            // The last row is named only where it is alone, or where no page has room for its neighbour.
            Some(Some(0)) => Some(Seam::by_backend(0)),
            Some(depth) => {
                depth.and_then(|depth| meeting.as_expected(depth.checked_sub(1)?)).or(meeting.at_neighbours())
            }
            None if by_score => {
                meeting.as_expected((ask.overlap as usize).saturating_sub(1)).or(Some(Seam::by_backend(back)))
            }
            None => Some(Seam::by_backend(back)),
        };
        let Some(seam) = seam else {
            self.step_back(side);
            return Ok(if ask.is_head() { Join::Apart } else { Join::Elsewhere });
        };
        let (has_news, stops) = (meeting.has_news(seam), meeting.stops_at_edge(seam));
        let asked_at = if ask.is_head() { self.count() } else { named.flatten().unwrap_or(0) };
        let mut left = arrival.append_to(self, seam, segment);
        let (token, count) = (&stretch.tokens[side], stretch.entries.len());
        // A page with no token has one score all through. If it is as long as any, the server has capped it.
        let is_tied = by_score && token.is_none();
        let is_full = !stretch.is_short && (count < self.count() || count as u32 >= ask.limit - ask.overlap);
        if is_tied && is_full && count > 1 && !has_news && !stretch.ended {
            return Err(Error::config(&[
                "more rows have one score than a page holds, so {lastScore} cannot get past them: add {lastId}",
            ]));
        }
        // With no word from the backend, a page that has only what it had to have is the last.
        let is_last = match () {
            // That is the neighbour of the row that was named, and from some backends that row too.
            _ if by_id => count < 2 || (count == 2 && left + 1 == asked_at),
            _ if by_score => is_tied,
            _ if count == 0 => token.is_none() || *token == ask.token,
            _ => stretch.unbounded && stops && back == 0,
        };
        let is_stalled = is_last && !has_news && (left == 0 || by_id || by_score);
        let has_no_room = by_id
            && is_stalled
            && left == 0
            && count > 0
            && (stretch.has_more || (count == 1 && !stretch.is_short) || count > asked_at.max(1));
        let is_last = is_stalled && !has_no_room && !(stretch.has_more && (by_id || by_score));
        if is_last {
            self.shorten(side, std::mem::take(&mut left));
        }
        let edge = &mut self.edges[side];
        (edge.back, edge.resume) = (
            left + usize::from(by_id && left > 0),
            token.clone().filter(|_| has_no_room || (left > 0 && !by_id)),
        );
        self.ends[side] = stretch.ended || is_last;
        match edge.refused.take().filter(|_| !has_news && !stretch.ended) {
            Some((refused, error)) if !by_id && token.as_ref() == Some(&refused) => {
                self.accept_refusal(side, error)?
            }
            refused => edge.refused = refused.filter(|_| left > 0),
        }
        Ok(Join::At(seam))
    }

    fn join_by_position(&mut self, arrival: &Arrival, segment: Segment) -> Result<Join, Error> {
        let (mut search, stretch) = (std::mem::take(&mut self.edges[Side::After].search), arrival.stretch);
        let (join, has_guessed) =
            (search.find_seam(self, self.edges[Side::After].back, arrival), search.has_guessed);
        self.edges[Side::After].search = search;
        let (ends, least) =
            (stretch.ended || matches!(join, Join::End), if has_guessed { self.offset() } else { 0 });
        self.edges[Side::After].back = match join {
            Join::Elsewhere | Join::Apart => return Ok(join),
            Join::End => self.append(Side::After, Seam::by_backend(0), &[], segment, true),
            Join::At(seam) => arrival.append_to(self, seam, segment),
        };
        let least = if matches!(join, Join::At(seam) if seam == Seam::by_backend(0)) { least } else { 0 };
        // An end that was found further ahead says nothing of where its rows stop.
        let start =
            if matches!(join, Join::End) { stretch.offset.min(self.offset()) } else { stretch.offset };
        self.set_offset((start + stretch.span).max(least));
        if ends && has_guessed && stretch.total.is_none_or(|total| total > self.count() as u64) {
            return Err(Error::bad(&["some rows may be lacking: ", Search::UNSTABLE]));
        }
        self.ends[Side::After] = ends;
        Ok(join)
    }
}
