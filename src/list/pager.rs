//! Choosing what to ask a source for, and judging what stretch of the list a page covers. A page
//! may be short because the list ends, because the server caps it, or because the server filters
//! rows after paging.

use crate::base::{Ask, Entry, Page, Paging, Shape, Token};

/// How many known rows a request asks for again, to show that the list has not shifted.
const OVERLAP: u32 = 5;
/// With no total and no `next`, a short page ends the list, unless it could be a server's cap:
/// at least this long, with no longer page seen.
const LEAST_CAP: u32 = 10;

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
}

impl Pager {
    fn cap(&self, shape: Shape) -> u32 {
        shape.max_limit.unwrap_or(u32::MAX).min(self.cap.unwrap_or(u32::MAX))
    }

    fn fixed(&self, shape: Shape) -> Option<u32> {
        self.fixed.or(shape.max_limit.filter(|_| !shape.sized)).filter(|_| shape.paging == Paging::Numbered)
    }

    /// A request that covers position `start`, and as much up to `end` as it can. Numbered
    /// pages are of `size` where the server allows.
    pub fn ask_at(&self, shape: Shape, start: u64, end: u64, size: u32) -> Ask {
        let cap = self.cap(shape);
        let (offset, limit) = match (shape.paging, self.fixed(shape)) {
            (Paging::Offset, _) => (start, (end - start).min(cap.into()) as u32),
            // Only the first page can be placed before the server's page size is known.
            (_, None) if !shape.sized => (0, size),
            (_, fixed) => {
                let limit = fixed.unwrap_or(size.min(cap));
                (start - start % u64::from(limit), limit)
            }
        };
        Ask { offset, limit, ..Ask::default() }
    }

    /// A request for `size` entries from position `from`, which starts a little earlier if it is
    /// to `overlap`.
    pub fn ask_from(&self, shape: Shape, from: u64, size: u32, overlap: bool) -> Ask {
        let cap = self.cap(shape);
        if !shape.paging.has_positions() {
            return Ask { offset: from, limit: size.min(cap), ..Ask::default() };
        }
        let back = if overlap { u64::from(OVERLAP.min(cap / 2).max(1)).min(from) } else { 0 };
        let (start, end) = (from - back, from + u64::from(size));
        let mut ask = self.ask_at(shape, start, end, size);
        if shape.paging == Paging::Numbered && shape.sized && self.fixed.is_none() && from > 0 {
            // Look for a page size at which one page holds both the seam and the new rows.
            let reach = |ask: &Ask| (ask.offset + u64::from(ask.limit)).min(end);
            let largest = cap.min((2 * size + 4 * OVERLAP).min(size.max(100)));
            for limit in size.min(cap).div_ceil(2)..=largest {
                let other = self.ask_at(shape, from - back.min(2), end, limit);
                if reach(&other) > reach(&ask) {
                    ask = other;
                }
            }
        }
        ask.overlap = (from - ask.offset).min(ask.limit.into()) as u32;
        ask
    }

    /// Places `page` in the list. Gives `None` if it cannot be placed, having learnt to ask better.
    pub fn place(&mut self, shape: Shape, ask: &Ask, page: Page) -> Option<Stretch> {
        let Page { mut entries, total, more, token } = page;
        let numbered = shape.paging == Paging::Numbered;
        let (mut offset, mut limit) = (ask.offset, ask.limit);
        if numbered && more != Some(true) && total.is_some_and(|total| offset >= total) && offset > 0 {
            // Some servers answer with the last page again.
            entries.clear();
        }
        let count = entries.len() as u32;
        if numbered && (count > limit || (!shape.sized && self.fixed(shape).is_none() && count > 0)) {
            (offset, limit) = (offset / u64::from(limit) * u64::from(count), count);
            self.fixed = Some(count);
        }
        let reached = offset + u64::from(count);
        let total = total.filter(|&total| count == 0 || total >= reached || !shape.paging.has_positions());
        let could_be_cap = count > 0 && count >= self.longest;
        self.longest = self.longest.max(count);
        let span = if could_be_cap { count } else { count.max(limit.min(self.longest)) };
        let span = u64::from(if span == 0 { limit } else { span });

        let ended = match (more, total) {
            _ if shape.paging == Paging::Whole => true,
            (Some(more), _) => !more,
            // A total may count only what is left after the token.
            (None, Some(total)) if shape.paging.has_positions() => offset + span >= total,
            (None, Some(total)) if reached == total && offset == 0 => true,
            _ if !shape.sized => !could_be_cap,
            (None, Some(_)) => count == 0,
            _ => count < (limit - ask.overlap.min(limit)).max(1) && !(could_be_cap && count >= LEAST_CAP),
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
            total,
            token,
        })
    }
}
