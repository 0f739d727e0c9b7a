//! Empty pages in a row, though the total promises more. Either the backend hides their rows, or its
//! total is an estimate and the list has ended.
//!
//! No number of such pages tells which. So the longer the run, the more pages the next request skips, up
//! to the last that the total counts. If that is empty too, the list ends. If one has rows, the run is
//! read on from where the skipping began, as far as the fuel lasts.

use super::Stretch;

/// Such a run.
#[derive(Clone, Copy)]
pub(super) struct EmptyRun {
    /// The position of its first page.
    start: u64,
    /// Where the next request looks, once pages have been skipped.
    pub(super) ahead: Option<u64>,
    /// Rows have been seen in the page at this position, so none before it is skipped.
    rows_at: u64,
}

impl EmptyRun {
    /// The run that `page` starts.
    pub(super) fn new(page: &Stretch) -> Self {
        Self { start: page.offset, ahead: None, rows_at: 0 }
    }

    /// Takes the run's next page, or one from further ahead.
    pub(super) fn after(self, page: &Stretch) -> Self {
        if !page.entries.is_empty() {
            return Self { ahead: None, rows_at: page.offset, ..self };
        }
        let (size, next) = (page.span.max(1), page.offset + page.span);
        let pages = page.offset.saturating_sub(self.start) / size;
        // After the fifth page it skips one, and a dozen more requests get past any total.
        let far = next.saturating_add((pages.saturating_pow(2) / 16).saturating_mul(size));
        let at = far.min(page.total.unwrap_or(0).saturating_sub(size)).max(next);
        let may_skip = at >= next + size && next > self.rows_at && !page.has_more;
        Self { ahead: (may_skip || self.ahead.is_some()).then_some(at), ..self }
    }
}

#[cfg(test)]
mod tests {
    use crate::base::{Ask, Paging, Shape, Side, Stamp};
    use crate::list::{Arrival, Route, Span, Stretch};

    #[test]
    fn it_skips_ever_more_up_to_the_last_page_and_does_not_take_the_span_there() {
        let shape = Shape { paging: Paging::Offset, ..Shape::default() };
        let route = Route { shape, token_at: &|_, _| None, cause: 1 };
        let (mut span, mut asked) = (Span::default(), Vec::new());
        while !span.ends[Side::After] {
            let offset = span.next(Side::After, route).unwrap().offset;
            let ask = &Ask { offset, limit: 10, ..Ask::default() };
            let stretch =
                &Stretch { offset, span: 10, total: Some(2000), ended: offset == 1990, ..Stretch::default() };
            span.grow(&Arrival { route, ask, stretch, stamp: Stamp::default(), revoked_at: 0, pushes: &[] })
                .unwrap();
            asked.push(offset / 10);
        }
        assert_eq!(asked, [0, 1, 2, 3, 4, 6, 9, 15, 30, 87, 199]);
        assert!(span.offset() <= 60, "{}", span.offset());
    }
}
