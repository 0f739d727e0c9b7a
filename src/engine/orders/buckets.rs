//! Reading a range of time from the buckets that it touches, one after another.

use super::composite::{Child, Progress};
use super::reading::{READ_SIZE, Reading};
use super::{Listing, Orders, Rows};
use crate::base::{Entry, Error, Millis, Paging, Side};
use crate::engine::handles::OrderId;
use crate::json::Json;
use crate::list::bucket::Unit;
use crate::list::{MAX_IDS, Span};

/// A range with no `to` reaches this far past now, since the server's clock may be ahead.
const CLOCK_SKEW: Millis = 60_000.0;

/// The range of time that a view wants.
#[derive(Clone, Copy)]
struct Interval {
    low: Millis,
    high: Millis,
    descending: bool,
}

impl Interval {
    fn has(self, entry: &Entry) -> bool {
        entry.score >= Some(self.low) && entry.score < Some(self.high)
    }

    /// Whether the list has the entry before the interval.
    fn follows(self, entry: &Entry) -> bool {
        if self.descending { entry.score >= Some(self.high) } else { entry.score < Some(self.low) }
    }
}

impl<J: Json> Reading<'_, J> {
    pub(super) fn read_buckets(
        &mut self,
        orders: &mut Orders<J>,
        (list, query): Listing<J>,
        unit: Unit,
        need: usize,
        progress: &mut Progress,
    ) -> Result<(), Error> {
        let from = query
            .value
            .number_at("from")
            .ok_or_else(|| Error::config(&["a bucketed list needs the param `from`"]))?;
        let (to, now, descending) =
            (query.value.number_at("to"), self.cx.io.now(), self.cx.catalog[list].descending);
        let (first, count) = unit.range(from, to.unwrap_or(now + 1.0))?;
        let number_at =
            |index: usize| if descending { first + count - 1 - index as i64 } else { first + index as i64 };
        let (count, to) = (count as usize, to.unwrap_or(now + CLOCK_SKEW));
        progress.rebase(count as i64);
        let newest = progress.children.get(if descending { 0 } else { count.saturating_sub(1) });
        let held = newest.map_or(&[][..], |child| child.progress.known(orders).entries);
        if query.value.member("to").is_none()
            && [held.first(), held.last()].into_iter().flatten().any(|entry| entry.score > Some(now))
        {
            // An entry from the future comes into the range as time passes.
            progress.start_anew();
        }

        let (mut index, mut empties) = (0, 0);
        while index < count {
            let number = number_at(index);
            if index == progress.children.len() {
                progress.children.push(Child::default());
            }
            let child = &mut progress.children[index];
            // A bucket's edition is its own, so it shows that the handle still stands for it.
            let is_same = child.is_spent && child.progress.known(orders).edition == child.edition.as_ref();
            let order = match child.progress.leaf.filter(|_| is_same) {
                Some(handle) => &mut orders[handle],
                None => orders.leaf(self.cx, (list, query), Some(number))?,
            };
            let handle = order.handle;
            self.read_child(order, child.used.max(1), &mut child.progress)?;
            if child.has_changed(orders) && (child.used > 0 || child.is_spent) {
                progress.start_anew();
                (index, empties) = (0, 0);
                continue;
            }
            if !child.is_spent {
                let interval = Interval { low: from, high: to, descending };
                self.take_from_bucket(orders, (handle, interval), child, &mut progress.span, need)?;
            }
            index += 1;
            if child.is_spent {
                empties = if child.used == 0 { empties + 1 } else { 0 };
            }
            let is_last_begun = !child.is_spent
                || progress.children.get(index).is_none_or(|next| next.used == 0 && !next.is_spent);
            let (is_spent, has_enough) =
                (progress.children[index - 1].is_spent, progress.span.count() >= need);
            if !is_spent || (has_enough && is_last_begun) {
                // The longer a stretch of empty buckets, the more of the next are asked for at once.
                // So too where all of them are needed.
                let at_once = if has_enough {
                    0
                } else if need > MAX_IDS {
                    index
                } else {
                    empties / 4
                };
                for later in (index..count).take(at_once) {
                    let order = orders.find_or_add(self.cx, (list, query), Some(number_at(later)));
                    self.read_child(order, 1, &mut Progress::default())?;
                }
                progress.span.ends[Side::After] = is_spent && index == count;
                return Ok(());
            }
        }
        progress.span.ends[Side::After] = true;
        Ok(())
    }

    /// Adds a bucket's next entries to `span`, until that has `need`, and asks for more if they run out.
    fn take_from_bucket(
        &mut self,
        orders: &mut Orders<J>,
        (handle, interval): (OrderId, Interval),
        child: &mut Child,
        span: &mut Span,
        need: usize,
    ) -> Result<(), Error> {
        let known = child.progress.known(orders);
        let is_after = |entry: &Entry| !interval.has(entry) && !interval.follows(entry);
        let has_passed = known.entries.last().is_some_and(is_after);
        let mut rest = known.entries[child.used..].iter().peekable();
        while let Some(entry) = rest.next_if(|entry| {
            !(has_passed && is_after(entry)) && (span.count() < need || !interval.has(entry))
        }) {
            if interval.has(entry) {
                span.insert(span.count(), entry);
            }
            child.used += 1;
        }
        child.is_spent = rest.peek().map_or(known.ended, |entry| is_after(entry));
        let is_early = known.entries.last().is_some_and(|last| interval.follows(last));
        let lacking =
            if child.is_spent { usize::from(has_passed) } else { need.saturating_sub(span.count()) };

        // The entries before the range are passed over in ever larger pages.
        let order = &mut orders[handle];
        let (size, shape) = (self.size, order.source(self.cx, Rows::Ids)?.1);
        if is_early && shape.paging != Paging::Numbered {
            self.size = size.max(shape.max_limit.unwrap_or(READ_SIZE).min(4 * child.used as u32));
        }
        let result = self.read_child(order, child.used.saturating_add(lacking), &mut child.progress);
        self.size = size;
        result
    }
}
