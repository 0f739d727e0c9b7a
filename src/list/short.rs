//! A first page that is short, though the list may go on. Either the server caps its pages, or it has
//! hidden some rows of this one. The two put every later row in another place.
//!
//! It passes for a cap, which skips no row, for as long as later pages fit that. When one does not, the
//! rest of the first page is asked for by itself: only a cap would have left rows of that out.

use super::Stretch;
use crate::base::{Ask, Entry, Id, Motive, Page, Paging, Set, Shape, ids};

/// Why a page was short.
#[derive(Clone, Copy, PartialEq, Debug)]
pub(super) enum Reason {
    Cap,
    HiddenRows,
    /// It is the whole list.
    End,
}

/// Such a page.
pub(super) struct ShortHead {
    rows: Vec<Entry>,
    ids: Set<Id>,
    /// The request for it.
    pub(super) ask: Ask,
    /// The request for the positions that a cap would have cut off. A numbered page can only be halved.
    pub(super) rest: Ask,
    /// Whether there are rows after it. It is false only if the second page has come empty.
    goes_on: Option<bool>,
}

impl ShortHead {
    /// Gives `None` if the `longest` page, which may be this one, rules a cap out.
    pub(super) fn new(shape: Shape, ask: &Ask, page: &Page, longest: u32) -> Option<Self> {
        let (offset, limit) = match shape.paging {
            Paging::Offset => (longest, ask.limit.saturating_sub(longest)),
            Paging::Numbered => (ask.limit / 2, ask.limit / 2),
            Paging::Token | Paging::All => return None,
        };
        (shape.sized && offset + limit > longest).then(|| Self {
            rows: page.entries.clone(),
            ids: ids(&page.entries),
            ask: Ask { limit: ask.limit, ..Ask::default() },
            rest: Ask { offset: offset.into(), limit, motive: Motive::End, ..Ask::default() },
            goes_on: page.more.unwrap_or(page.total > Some(page.entries.len() as u64)).then_some(true),
        })
    }

    /// The request for the page after it, if nothing caps it.
    pub(super) fn second(&self) -> Ask {
        Ask { offset: self.ask.end(), motive: Motive::End, ..self.ask.clone() }
    }

    /// Takes the rows of that page, and gives whether they show that the list goes on.
    pub(super) fn take_second(&mut self, rows: &[Entry]) -> bool {
        self.goes_on = if rows.is_empty() { Some(false) } else { (!self.has_all(rows)).then_some(true) };
        self.goes_on == Some(true)
    }

    /// The ID that it ends with.
    pub(super) fn last(&self) -> Option<&Id> {
        self.rows.last().map(|row| &row.id)
    }

    fn has_all(&self, rows: &[Entry]) -> bool {
        rows.iter().all(|row| self.ids.contains(&row.id))
    }

    /// Whether a later page has just those of its rows that it would have if none were hidden.
    fn leads_to(&self, ask: &Ask, later: &Stretch) -> bool {
        let shared = later.entries.iter().map(|entry| &entry.id).filter(|id| self.ids.contains(*id));
        shared.eq(self.rows.iter().skip(later.offset as usize).take(ask.limit as usize).map(|row| &row.id))
    }

    /// Whether the reply to `ask` has rows that it would have had but for a cap.
    pub(super) fn is_cut_before(&self, ask: &Ask, later: &Stretch) -> bool {
        let is_next = later.offset <= self.rows.len() as u64 && later.entries.len() == ask.limit as usize;
        self.leads_to(ask, later) && !self.has_all(&later.entries) && (ask.end() <= self.ask.end() || is_next)
    }

    /// Whether that reply is as a server that hides nothing would give it.
    pub(super) fn fits(&self, ask: &Ask, later: &Stretch) -> bool {
        let ends = later.ended || (later.unbounded && self.has_all(&later.entries));
        self.leads_to(ask, later) && (later.entries.len() == ask.limit as usize || ends)
    }

    /// Whether that reply leaves it open if the list goes on. A short one with nothing new may have stopped among hidden rows.
    pub(super) fn leaves_open(&self, ask: &Ask, later: &Stretch) -> bool {
        let is_short = later.entries.len() < ask.limit as usize;
        let stops_short = is_short && self.has_all(&later.entries) && ask.end() < self.second().end();
        later.unbounded && (stops_short || !self.fits(ask, later))
    }

    /// Why it was short, given its `rest` and then itself `again`. If the list has changed, that stays open.
    pub(super) fn reason(&self, rest: &[Entry], again: &[Entry]) -> Option<Reason> {
        let held = ids(again);
        // With no sign of more rows, a server may only have sent its last page again.
        let Some(goes_on) = self.goes_on.filter(|_| rest.iter().all(|row| held.contains(&row.id))) else {
            return Some(Reason::Cap);
        };
        let stands = self.rows.iter().map(|row| &row.id).eq(again.iter().map(|row| &row.id));
        stands.then_some(if goes_on { Reason::HiddenRows } else { Reason::End })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::list::letters;

    #[test]
    fn it_hides_rows_only_if_it_has_all_of_its_rest_and_the_list_has_stood_still() {
        for (case, second, rest, again, reason) in [
            ("its last rows are further on", "xyz", "bc", "abc", Some(Reason::HiddenRows)),
            ("its tail is hidden", "xyz", "", "abc", Some(Reason::HiddenRows)),
            ("a cap", "xyz", "def", "abc", Some(Reason::Cap)),
            ("a cap and hidden rows", "xyz", "cd", "abc", Some(Reason::Cap)),
            ("a short list", "", "", "abc", Some(Reason::End)),
            ("the last page again", "abc", "abc", "abc", Some(Reason::Cap)),
            ("a list that has changed", "xyz", "c", "wbc", None),
        ] {
            let (ask, page) =
                (Ask { limit: 10, ..Ask::default() }, Page { entries: letters("abc"), ..Page::default() });
            let shape = Shape { paging: Paging::Offset, sized: true, ..Shape::default() };
            let mut head = ShortHead::new(shape, &ask, &page, 3).unwrap();
            head.take_second(&letters(second));
            assert_eq!(head.reason(&letters(rest), &letters(again)), reason, "{case}");
        }
    }
}
