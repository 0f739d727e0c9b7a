//! Choosing what to ask a source for, and judging what stretch of the list a page covers. A page
//! may be short because the list ends, because the server caps it, or because the server filters
//! rows after paging.
//!
//! So a list ends only on evidence: the backend says so, a page is empty, or a short page reaches
//! the total. Either of those two alone makes it *seem* to end, and one more request finds out.

use super::Next;
use super::push::{Push, recount};
use super::short::ShortHead;
use crate::base::{Ask, Entry, Motive, Page, Paging, Shape, Side, Token};

/// How many known rows a request asks for again, to show that the list has not shifted.
const OVERLAP: u32 = 5;
/// The largest page that a refresh asks for, where the source names no `maxLimit`.
const LARGE_PAGE: u32 = 250;

/// A page, placed in its list.
#[derive(Clone, Default)]
pub struct Stretch {
    /// The position of the first entry.
    pub offset: u64,
    /// How many positions it covers: more than it has entries, where rows were filtered out.
    pub span: u64,
    /// Whether the list ends with it, on the side that was asked for.
    pub ended: bool,
    /// Whether the list ends on its other side.
    pub starts: bool,
    /// Whether one hint says that the list ends with it.
    pub seems_last: bool,
    /// Whether it is shorter than an earlier page, and neither a cap nor hidden rows are known to explain that.
    pub is_short: bool,
    /// Whether it stands for an earlier page that the backend has sent again, so that the rows
    /// before it are the last.
    pub is_past_end: bool,
    /// Whether the backend says that there is more.
    pub has_more: bool,
    /// Whether the backend gave neither a total nor a `next`.
    pub unbounded: bool,
    /// The entries.
    pub entries: Vec<Entry>,
    /// The places among them at which the backend sent `null`, in order.
    pub holes: Vec<u32>,
    /// The length of the list.
    pub total: Option<u64>,
    /// The total that the backend gave, which the rows may belie.
    pub claimed: Option<u64>,
    /// The total that came with the page before it, if that was read again and has ended as it had.
    pub total_at_check: Option<u64>,
    /// Where to go on from each of its edges.
    pub tokens: [Option<Token>; 2],
}

/// What replies have shown about the sizes of a list's pages.
#[derive(Default)]
pub struct Pager {
    cap: Option<u32>,
    longest: u32,
    /// The one page size of a server that takes no other.
    fixed: Option<u32>,
    /// Whether a later page could not be judged without the first.
    wants_head: bool,
    /// The largest size in which the first page has been asked for.
    head_limit: u32,
    /// The total that came with it.
    head_total: Option<u64>,
    /// That page, while it is open why it was short.
    pub(super) short_head: Option<ShortHead>,
    /// The position at which the list seems to end.
    hinted: Option<u64>,
    /// Whether the backend has been seen to hide rows.
    pub(super) hides: bool,
    /// Whether the list has once ended just where its total said.
    trusts_total: bool,
    /// A total beyond which there were rows.
    refuted: Option<u64>,
    refuses_large: bool,
    /// Whether the page before the first has been asked for.
    pub(super) has_tried_page_zero: bool,
}

impl Pager {
    fn cap(&self, shape: Shape) -> u32 {
        shape.max_limit.unwrap_or(u32::MAX).min(self.cap.unwrap_or(u32::MAX))
    }

    fn fixed(&self, shape: Shape) -> Option<u32> {
        self.fixed.or(shape.max_limit.filter(|_| !shape.sized)).filter(|_| shape.paging == Paging::Numbered)
    }

    /// Whether only the first page can be asked for, to learn how the server pages.
    pub fn needs_head(&self, shape: Shape) -> bool {
        self.wants_head
            || (shape.paging == Paging::Numbered
                && !shape.sized
                && self.fixed(shape).is_none()
                && self.head_limit == 0)
    }

    /// Whether pages of this size are known not to be capped, so that several may be asked for at once.
    pub fn serves(&self, shape: Shape, limit: u32) -> bool {
        self.longest >= limit || shape.max_limit.is_some()
    }

    /// How much later than `ask` the next request of a span starts, if that can be told before its reply.
    pub fn stride(&self, shape: Shape, ask: &Ask) -> Option<u64> {
        let is_known =
            ask.offset > 0 && ask.motive == Motive::Plain && self.serves(shape, ask.limit - ask.overlap);
        Some(u64::from(ask.limit - ask.overlap))
            .filter(|step| *step > 0 && is_known && shape.paging.has_positions())
    }

    /// The position at which the list seems to end, until a request has found out.
    pub fn hinted(&self) -> Option<u64> {
        self.hinted
    }

    /// The backend has refused a [`Motive::Large`] request.
    pub fn refuse_large(&mut self) {
        self.refuses_large = true;
    }

    /// A stretch is taken, which answers any hint in it.
    pub fn note_hint(&mut self, Stretch { offset, span, ended, seems_last, .. }: &Stretch) {
        let open = self.hinted.filter(|at| !ended && !(*offset..offset + span).contains(at));
        self.hinted = seems_last.then_some(offset + span).or(open);
    }

    /// The first page was short only because it had rows hidden.
    pub(super) fn forget_cap(&mut self) {
        (self.cap, self.longest, self.hides) = (None, self.longest.max(self.head_limit), true);
    }

    /// The rows beyond the total were only an earlier page.
    pub(super) fn forget_refuted(&mut self) {
        self.refuted = None;
    }

    /// A request that covers position `start`, and as much up to `end` as it can. Numbered
    /// pages are of `size` where the server allows.
    pub fn ask_at(&self, shape: Shape, start: u64, end: u64, size: u32) -> Ask {
        let cap = self.cap(shape);
        // One hidden row must not pass for the end, so the request that looks for that covers a page.
        let end = if self.hinted == Some(start) && end == start + 1 { start + u64::from(size) } else { end };
        let (offset, limit) = match (shape.paging, self.fixed(shape)) {
            _ if self.needs_head(shape) => (0, size.min(cap)),
            (Paging::Offset, _) => (start, (end - start).min(cap.into()) as u32),
            (_, None) if !shape.sized => (0, size),
            (_, fixed) => {
                let limit = fixed.unwrap_or(size.min(cap));
                (start - start % u64::from(limit), limit)
            }
        };
        // A short first page may reach further than its rows do. Covering the second too saves a check.
        let may_grow = self.hinted.is_some_and(|at| (start..end).contains(&at))
            && shape.paging == Paging::Offset
            && !self.refuses_large;
        let reach = self.short_head.as_ref().filter(|_| may_grow).map_or(0, |head| head.second().end());
        let (limit, motive) = match reach.saturating_sub(offset) as u32 {
            large if large > limit && large <= cap.min(LARGE_PAGE) => (large, Motive::Large),
            _ if self.hinted.is_some_and(|at| offset >= at) => (limit, Motive::End),
            _ => (limit, Motive::Plain),
        };
        Ask { offset, limit, motive, ..Ask::default() }
    }

    /// A request for the next `size` entries of a span, or for all that it is `lacking` if the
    /// backend may allow that. By offset, it starts a little earlier. Numbered pages keep their
    /// size, so there that is the page before.
    pub fn ask_for(&self, shape: Shape, next: &Next, size: u32, lacking: usize) -> Ask {
        let (cap, from) = (self.cap(shape), next.offset);
        if !shape.paging.has_positions() {
            let (token, goes_back) = (next.token.clone(), next.side == Side::Before);
            let overlap = next.overlap as u32;
            let limit = if self.refuses_large { size.max(overlap + 1) } else { size + overlap }.min(cap);
            let motive = if limit > size.max(overlap + 1) { Motive::Large } else { Motive::Plain };
            return Ask { offset: from, limit, overlap: overlap.min(limit), token, goes_back, motive };
        }
        let most = if shape.paging == Paging::Numbered { 1 } else { OVERLAP };
        let page = if self.hinted == Some(from) { self.longest.min(cap) } else { cap };
        let back = if next.overlap > 0 { u64::from(most.min(page / 2).max(1)).min(from) } else { 0 };
        let is_large =
            shape.paging == Paging::Offset && shape.sized && !self.refuses_large && lacking > size as usize;
        let large = (lacking as u32 + size).min(shape.max_limit.unwrap_or(LARGE_PAGE)).max(size);
        let mut ask =
            self.ask_at(shape, from - back, from + u64::from(if is_large { large } else { size }), size);
        ask.overlap = (from - ask.offset).min(ask.limit.into()) as u32;
        if is_large && ask.limit > size + ask.overlap {
            ask.motive = Motive::Large;
        } else if next.is_beyond {
            ask.motive = Motive::End;
        }
        ask
    }

    /// Takes in the length of a page, and gives whether that could be the server's cap.
    fn note_length(&mut self, count: u32) -> bool {
        self.longest = self.longest.max(count);
        count > 0 && count == self.longest
    }

    /// Places `page` in the list. Gives `None` if it cannot be placed, having learnt to ask better.
    pub(super) fn place(&mut self, shape: Shape, ask: &Ask, page: Page) -> Option<Stretch> {
        let Page { is_refusal, total, more, more_before, .. } = page;
        let (numbered, claimed) = (shape.paging == Paging::Numbered, total);
        let (mut offset, mut limit) = (ask.offset, ask.limit);
        let count = (page.entries.len() + page.holes.len()) as u32;
        // A short page may be of another size than was asked for, and a refusal may be of the params.
        let is_past_total = total.is_some_and(|total| count == 0 && total <= offset);
        let is_other_size = numbered && shape.sized && count < limit;
        let ends_as_told = shape.max_limit.is_some() && total == Some(offset + u64::from(count));
        let is_unclear = (is_refusal || is_other_size) && !is_past_total && !ends_as_told;
        if offset == 0 && limit >= self.head_limit {
            (self.head_limit, self.head_total) = (limit, total);
            self.short_head = ShortHead::new(shape, ask, &page, self.longest.max(count));
        } else if self.head_total.is_some_and(|then| then < offset && total > Some(offset)) {
            // The list was too short then to show a cap.
            self.head_limit = 0;
        }
        // A refusal is explained by any page that has come, and a short page by one of its size.
        let is_explained = self.longest.max(self.head_limit) >= if is_refusal { 1 } else { limit };
        self.wants_head = is_unclear && shape.paging.has_positions() && !is_explained;
        if self.wants_head || (is_other_size && offset > 0 && limit > self.cap(shape)) {
            return None;
        }
        if numbered && (count > limit || (!shape.sized && self.fixed(shape).is_none() && count > 0)) {
            (offset, limit) = (offset / u64::from(limit) * u64::from(count), count);
            self.fixed = Some(count);
        }
        let reached = offset + u64::from(count);
        if count > 0 && total.is_some_and(|total| total < reached) && shape.paging.has_positions() {
            self.refuted = total;
        }
        let total = total.filter(|_| total != self.refuted || (count == 0 && offset == 0));
        let could_be_cap = self.note_length(count);

        let span = if could_be_cap { count } else { count.max(limit.min(self.longest)) };
        let span = u64::from(if span == 0 { limit } else { span });

        let [more, more_behind] = if ask.goes_back { [more_before, more] } else { [more, more_before] };
        let is_short = if shape.sized { count < limit } else { !could_be_cap };
        // A total beside a token may count only what is left, and a token's position may be unknown.
        let reaches_total = match total {
            Some(total) if shape.paging.has_positions() => offset + span >= total,
            total => total == Some(reached) && (offset > 0 || ask.token.is_none()),
        };
        let ended = match more {
            _ if shape.paging == Paging::All => true,
            Some(more) => !more,
            // Rows that have come or gone above leave a token's position a guess.
            None if reaches_total && (offset == 0 || shape.paging.has_positions()) => {
                is_short || self.trusts_total
            }
            None => count == 0 && !(total.is_some() && shape.paging.has_positions()),
        };
        let seems_last = !ended && more.is_none() && (reaches_total || (is_short && total.is_none()));

        self.trusts_total |= ended && total == Some(reached);
        self.short_head.take_if(|_| ended && offset == 0);
        if ended && self.cap.is_some_and(|cap| reached <= cap.into()) {
            (self.cap, self.head_total) = (None, total);
        }
        // By offset, a cap need not be guessed: it shows when the list goes on where it seemed to end.
        let shows_cap = numbered || !seems_last || self.hinted.is_some_and(|at| at < reached);
        // Only a smaller size gets to the rest of a numbered page that no reply has filled.
        let may_be_capped = could_be_cap || (numbered && count > 0 && self.longest < limit);
        if !ended && may_be_capped && is_short && shows_cap && shape.sized && shape.paging.has_positions() {
            self.cap = Some(self.longest);
            if numbered && offset > 0 {
                // Its rows were not where they seemed to be, so they say nothing of the total.
                self.forget_refuted();
                return None;
            }
        }
        Some(Stretch {
            offset,
            span: if ended { count.into() } else { span },
            ended,
            starts: more_behind == Some(false) && ask.token.is_some() || ask.is_head(),
            seems_last,
            is_past_end: false,
            is_short: is_short && !could_be_cap && !self.hides,
            has_more: more == Some(true),
            unbounded: more.is_none() && total.is_none(),
            entries: page.entries,
            holes: page.holes,
            total,
            claimed,
            total_at_check: None,
            tokens: [page.token_before, page.token]
                .map(|token| token.filter(|_| shape.paging == Paging::Token)),
        })
    }
}

impl Stretch {
    /// Applies the pushes that the reply predates, as far as their place in it is clear. Gives
    /// whether it can still be trusted.
    pub fn redo<'a>(&mut self, pushes: impl Iterator<Item = &'a Push> + Clone) -> bool {
        let (is_head, slack) = (self.offset == 0, pushes.clone().count());
        let mut is_sound = is_head || slack == 0;
        for push in pushes.filter(|push| is_head || push.delete) {
            let ends = [true, self.ended];
            match push.contradicts(&self.entries, ends, slack) {
                Some(false) => continue,
                contradicts => is_sound &= contradicts.is_none(),
            }
            let old = self.entries.iter().position(|entry| entry.id == push.entry.id);
            let place = push.place(&self.entries, old, ends);
            if let Some(index) = old {
                self.entries.remove(index);
            }
            if let Some(index) = place {
                self.entries.insert(index, push.entry.clone());
            }
            let recount = |count| recount(count, old.is_some(), place.is_some());
            (self.span, self.total, self.holes) = (recount(self.span), self.total.map(recount), Vec::new());
        }
        is_sound
    }

    /// For each position that the backend sent something for, its entry.
    pub fn places(&self) -> Vec<Option<&Entry>> {
        let mut places: Vec<_> = self.entries.iter().map(Some).collect();
        self.holes.iter().for_each(|&at| places.insert(places.len().min(at as usize), None));
        places
    }
}
