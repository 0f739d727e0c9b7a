//! Taking in rows that no request of the order's has brought: a view's `initialData`, or a renewed base.

use super::{Order, Rows};
use crate::base::stamp::FIRST_TICK;
use crate::base::{Entry, Error, Paging, Side, Stamp};
use crate::engine::context::Context;

use crate::engine::options::ViewKind;
use crate::json::{Json, Kind};
use crate::list::{Segment, Span, Stretch};
use crate::source::{Source, read_page_meta};

impl<J: Json> Order<J> {
    /// `data` has the view's `start` and `count`, beside its `total`, `next` and `updatedAt`.
    pub(crate) fn seed(
        &mut self,
        cx: &mut Context<J>,

        view_kind: ViewKind,
        mut entries: Vec<Entry>,
        data: &J,
    ) -> Result<(), Error> {
        let meta = read_page_meta(data, &mut entries, &[])?;
        let [start, size] = ["start", "count"].map(|key| data.number_at(key).unwrap_or(0.0) as u64);
        let (len, total, next) =
            (entries.len() as u64, data.number_at("total").map(|total| total as u64), data.get("next"));
        let ended = match (&next, total) {
            (Some(next), _) => next.kind() == Kind::Null,
            (None, Some(total)) => start + len >= total,
            (None, None) => len < size,
        };
        let stretch = Stretch { offset: start, span: len, ended, entries, total, ..Stretch::default() };

        let paging = self.source(cx, Rows::Ids)?.1.paging;
        let is_outdated =
            self.validity.revoked_at() > FIRST_TICK || cx.storage.ledger().mentions::<J>(self.owner(cx));
        let at = data.number_at("updatedAt").unwrap_or(cx.io.now());
        let stamp = Stamp { at, lease: if is_outdated { 0 } else { cx.io.next_tick() }, arrived: 0 };
        if let Some(meta) = meta {
            self.offer_meta((meta, Stamp { lease: 0, ..stamp }));
        }
        if view_kind != ViewKind::Feed && paging.has_positions() {
            if self.grid.get(start).is_none() {
                self.put_in_grid(cx, stretch, size as u32, stamp, stamp.lease);
            }
        } else if start == 0 && self.spans.head().is_none() {
            let last_score = cx.catalog[self.list]
                .score
                .as_ref()
                .zip(data.values_at("items").pop())
                .and_then(|(path, item)| path.value(&item));
            let token = Some(Source::first_token(next.as_ref(), stretch.entries.last(), last_score));
            // Without a way to go on, it is shown only until the first page has come.
            let can_go_on = ended || paging.has_positions() || (paging == Paging::Token && next.is_some());
            let stamp = Stamp { lease: if can_go_on { stamp.lease } else { 0 }, ..stamp };
            let mut span = Span::default();
            let tokens = [None, token.filter(|_| paging == Paging::Token)];
            span.add(Side::After, &stretch.entries, Segment { tokens, stamp, ..Segment::default() });
            span.ends = [true, ended];
            self.spans.put_under(vec![span], total);
        }
        Ok(())
    }

    /// A keeper has worked out that the order has just these entries, as of `stamp`.
    pub(crate) fn renew(&mut self, cx: &mut Context<J>, entries: &[Entry], stamp: Stamp) {
        let mut span = Span::default();
        span.add(Side::After, entries, Segment { stamp, ..Segment::default() });
        span.ends = [true; 2];
        self.spans.put(span);
        (self.spans.total, self.spans.total_lease) = (Some(entries.len() as u64), stamp.lease);
        self.latest = Some(stamp);
        self.forget_old_moves();
        self.save_spans(cx);
        self.touch(cx);
    }
}
