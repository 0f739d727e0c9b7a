//! Choosing what to ask a source for, and judging what stretch of the list a page covers. A page
//! may be short because the list ends, because the server caps it, or because the server filters
//! rows after paging.

use super::push::{Push, recount};
use crate::base::{Ask, Entry, Page, Paging, Shape, Token};

/// How many known rows a request asks for again, to show that the list has not shifted.
const OVERLAP: u32 = 5;
/// With no total and no `next`, a short page ends the list, unless it could be a server's cap:
/// at least this long, with no longer page seen.
const LEAST_CAP: u32 = 10;

/// Whether a page of `count` rows, where `wanted` were asked for, is short enough to end its list.
fn is_short(count: u32, wanted: u32, could_be_cap: bool) -> bool {
    count < wanted && !(could_be_cap && count >= LEAST_CAP)
}

/// A page, placed in its list.
#[derive(Clone, Default)]
pub struct Stretch {
    /// The position of the first entry.
    pub offset: u64,
    /// How many positions it covers: more than it has entries, where rows were filtered out.
    pub span: u64,
    /// Whether the list ends with it.
    pub ended: bool,
    /// Whether the backend gave neither a total nor a `next`.
    pub unbounded: bool,
    /// The entries.
    pub entries: Vec<Entry>,
    /// The places among them at which the backend sent `null`, in order.
    pub holes: Vec<u32>,
    /// The length of the list.
    pub total: Option<u64>,
    /// Where to go on.
    pub token: Option<Token>,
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

    /// A request that covers position `start`, and as much up to `end` as it can. Numbered
    /// pages are of `size` where the server allows.
    pub fn ask_at(&self, shape: Shape, start: u64, end: u64, size: u32) -> Ask {
        let cap = self.cap(shape);
        let (offset, limit) = match (shape.paging, self.fixed(shape)) {
            _ if self.needs_head(shape) => (0, size.min(cap)),
            (Paging::Offset, _) => (start, (end - start).min(cap.into()) as u32),
            (_, None) if !shape.sized => (0, size),
            (_, fixed) => {
                let limit = fixed.unwrap_or(size.min(cap));
                (start - start % u64::from(limit), limit)
            }
        };
        Ask { offset, limit, ..Ask::default() }
    }

    /// A request for `size` entries from position `from`, which starts a little earlier if it is
    /// to `overlap`. Numbered pages keep their size, so there that is the page before.
    pub fn ask_from(&self, shape: Shape, from: u64, size: u32, overlap: bool) -> Ask {
        let cap = self.cap(shape);
        if !shape.paging.has_positions() {
            return Ask { offset: from, limit: size.min(cap), ..Ask::default() };
        }
        let most = if shape.paging == Paging::Numbered { 1 } else { OVERLAP };
        let back = if overlap { u64::from(most.min(cap / 2).max(1)).min(from) } else { 0 };
        let (start, end) = (from - back, from + u64::from(size));
        let mut ask = self.ask_at(shape, start, end, size);
        ask.overlap = (from - ask.offset).min(ask.limit.into()) as u32;
        ask
    }

    /// Whether the list ends with a page of `count` rows by token, of which the backend does not say.
    pub fn is_last(&mut self, shape: Shape, ask: &Ask, count: u32) -> bool {
        let could_be_cap = self.note_length(count);
        if shape.sized { is_short(count, ask.limit, could_be_cap) } else { !could_be_cap }
    }

    /// Takes in the length of a page, and gives whether that could be the server's cap.
    fn note_length(&mut self, count: u32) -> bool {
        self.longest = self.longest.max(count);
        count > 0 && count == self.longest
    }

    /// Places `page` in the list. Gives `None` if it cannot be placed, having learnt to ask better.
    pub fn place(&mut self, shape: Shape, ask: &Ask, page: Page) -> Option<Stretch> {
        let Page { mut entries, mut holes, is_refusal, total, more, token, .. } = page;
        let numbered = shape.paging == Paging::Numbered;
        let (mut offset, mut limit) = (ask.offset, ask.limit);
        if numbered && more != Some(true) && total.is_some_and(|total| offset >= total) && offset > 0 {
            // Some servers answer with the last page again.
            (entries, holes) = Default::default();
        }
        let count = (entries.len() + holes.len()) as u32;
        // A short page may be of another size than was asked for, and a refusal may be of the params.
        let is_doubtful = if total
            .is_some_and(|total| total == offset + u64::from(count) || (count == 0 && total <= offset))
        {
            false
        } else {
            is_refusal || (numbered && shape.sized && count < limit)
        };
        self.head_limit = self.head_limit.max(if offset == 0 { limit } else { 0 });
        // A refusal is explained by any page that has come, and a short page by one of its size.
        let is_explained = self.longest.max(self.head_limit) >= if is_refusal { 1 } else { limit };
        self.wants_head = is_doubtful && shape.paging.has_positions() && !is_explained;
        if self.wants_head {
            return None;
        }
        if numbered && (count > limit || (!shape.sized && self.fixed(shape).is_none() && count > 0)) {
            (offset, limit) = (offset / u64::from(limit) * u64::from(count), count);
            self.fixed = Some(count);
        }
        let reached = offset + u64::from(count);
        let total = total.filter(|&total| count == 0 || total >= reached || !shape.paging.has_positions());
        let could_be_cap = self.note_length(count);
        let span = if could_be_cap { count } else { count.max(limit.min(self.longest)) };
        let span = u64::from(if span == 0 { limit } else { span });

        let ended = match (more, total) {
            _ if shape.paging == Paging::All => true,
            (Some(more), _) => !more,
            // A total may count only what is left after the token.
            (None, Some(total)) if shape.paging.has_positions() => offset + span >= total,
            (None, Some(total)) if reached == total && offset == 0 => true,
            _ if !shape.sized => !could_be_cap,
            (None, Some(_)) => count == 0,
            _ => is_short(count, (limit - ask.overlap.min(limit)).max(1), could_be_cap),
        };
        if !ended && could_be_cap && count < limit && shape.sized && shape.paging.has_positions() {
            self.cap = Some(count);
            if numbered && offset > 0 {
                return None;
            }
        }
        let span = if ended { count.into() } else { span };
        Some(Stretch {
            offset,
            span,
            ended,
            unbounded: more.is_none() && total.is_none(),
            entries,
            holes,
            total,
            token,
        })
    }
}

impl Stretch {
    /// Applies a push that the reply predates.
    pub fn push(&mut self, push: &Push) {
        self.holes.clear();
        let (removed, added) = push.apply(&mut self.entries, self.ended);
        let recount = |count| recount(count, removed.is_some(), added.is_some());
        (self.span, self.total) = (recount(self.span), self.total.map(recount));
    }

    /// For each position that the backend sent something for, its entry.
    pub fn places(&self) -> Vec<Option<&Entry>> {
        let mut places: Vec<_> = self.entries.iter().map(Some).collect();
        self.holes.iter().for_each(|&at| places.insert(places.len().min(at as usize), None));
        places
    }
}
