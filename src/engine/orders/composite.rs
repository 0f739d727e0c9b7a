//! Reading lists that are made of other lists: ranges of time buckets, and merges.

use super::reading::{LISTING_SIZE, Need, Reading};
use super::{Orders, Part, Placed, Query, Rows};
use crate::base::{Ask, Entry, Error, Millis, Paging, Stamp};
use crate::engine::context::Context;
use crate::engine::handles::{ListId, OrderId};
use crate::engine::options::ViewKind;
use crate::json::Json;
use crate::list::merge::{Child, merge};
use crate::list::{MAX_IDS, Run};
use crate::store::lists::RunKind;

/// A range with no `to` reaches this far past now, since the server's clock may be ahead.
const CLOCK_SKEW: Millis = 60_000.0;
const MAX_DEPTH: u32 = 8;

impl<J: Json> Orders<J> {
    pub(super) fn read_composite(
        &mut self,
        cx: &mut Context<J>,
        reading: &mut Reading,
        list: ListId,
        query: &Query<J>,
        end: u64,
        placed: &mut Placed,
    ) -> Result<(), Error> {
        if reading.want.kind == ViewKind::Feed {
            return self.read_composite_feed(cx, reading, list, query, placed);
        }
        let need = end.min(MAX_IDS as u64 + 1) as usize;
        let Child { entries, ended } = self.read_start(cx, reading, list, query, need, 0)?;
        if entries.len() > MAX_IDS {
            return Err(Error::limit(&["the list has more than 2,000,000 IDs"]));
        }
        let listing = &mut reading.out.listing;
        listing.is_complete = ended || entries.len() >= need;
        listing.total = ended.then_some(entries.len() as u64);
        listing.has_next = entries.len() > need || (listing.is_complete && !ended);
        let is_withheld = reading.want.kind == ViewKind::Listing && listing.waits > 0;
        let to = if is_withheld { 0 } else { entries.len().min(need) };
        placed.set_slice(&entries[reading.want.start.min(to as u64) as usize..to], reading.want.start);
        Ok(())
    }

    /// A feed over a composite list takes the list, as far as it is known, for a finished refresh.
    fn read_composite_feed(
        &mut self,
        cx: &mut Context<J>,
        reading: &mut Reading,
        list: ListId,
        query: &Query<J>,
        placed: &mut Placed,
    ) -> Result<(), Error> {
        let (order, size) = (self.find_or_add(cx, list, query, None), reading.size as usize);
        self.watch(cx, reading, order, Part::Run(RunKind::Feed), (0, 0));
        let feed = &self.orders[order].feed;
        // Only a read past the last row finds the end again, where empty buckets follow it.
        let mut need = feed.need().max(size) + usize::from(feed.chain.run.is_some() && !feed.has_next());
        let reveals = self.orders[order].pushes.take_reveal();
        loop {
            let Child { entries, ended } = self.read_start(cx, reading, list, query, need, 0)?;
            let feed = &mut self.orders[order].feed;
            if !ended && entries.len() < need {
                feed.more = feed.more.max(size.saturating_sub(feed.depth));
                break;
            }
            let mut run = Run::default();
            run.append(&entries);
            run.mark(Stamp::default());
            run.ended = ended;
            feed.chain.walk = Some(run);
            feed.settle(size);
            if reveals || (feed.ahead.is_some() && feed.more > 0) {
                // The reader's rows are out of reach, so the feed goes on from the head.
                feed.show_new();
            }
            if feed.chain.walk.take().is_none() && (ended || feed.need() <= entries.len()) {
                self.deepen_feed(cx, order, reading.size);
                break;
            }
            need = feed.need().max(entries.len() + 1).max(need + size);
        }
        self.show_feed(reading, order, placed);
        Ok(())
    }

    /// What is known of the start of any list, having asked for `need` entries of it.
    fn read_start(
        &mut self,
        cx: &mut Context<J>,
        reading: &mut Reading,
        list: ListId,
        query: &Query<J>,
        need: usize,
        depth: u32,
    ) -> Result<Child, Error> {
        let options = &cx.catalog[list];
        if options.merge.is_some() {
            self.read_merge(cx, reading, list, query, need, depth)
        } else if options.bucket.is_some() {
            self.read_buckets(cx, reading, list, query, need)
        } else {
            let order = self.leaf(cx, list, query, None)?;
            let (entries, ended) = self.read_child(cx, reading, order, need)?;
            let len = entries.len().min(need.max(reading.size as usize).saturating_mul(2));
            Ok(Child { ended: ended && len == entries.len(), entries: entries[..len].to_vec() })
        }
    }

    fn read_child(
        &mut self,
        cx: &mut Context<J>,
        reading: &mut Reading,
        order: OrderId,
        need: usize,
    ) -> Result<(&[Entry], bool), Error> {
        let shown = self.read_chain(cx, reading, order, RunKind::Chain, (0, need as u64))?;
        let state = &self.orders[order];
        let is_read = state.stored.has_all(RunKind::Chain);
        Ok(state
            .chain
            .run
            .as_ref()
            .filter(|_| shown)
            .map_or((&[][..], false), |run| (run.entries(), run.ended && is_read)))
    }

    fn read_buckets(
        &mut self,
        cx: &mut Context<J>,
        reading: &mut Reading,
        list: ListId,
        query: &Query<J>,
        need: usize,
    ) -> Result<Child, Error> {
        let options = &cx.catalog[list];
        let (Some(unit), descending) = (options.bucket, options.descending) else {
            return Err(Error::config(&[]));
        };
        let from = query
            .value
            .number_at("from")
            .ok_or_else(|| Error::config(&["a bucketed list needs the param `from`"]))?;
        let to = query.value.number_at("to");
        let (first, count) = unit.range(from, to.unwrap_or(cx.io.now() + 1.0))?;
        let to = to.unwrap_or(cx.io.now() + CLOCK_SKEW);
        let number_at = |index: i64| if descending { first + count - 1 - index } else { first + index };
        let (mut run, mut empties) = (Run::default(), 0);
        for index in 0..count {
            let number = number_at(index);
            let order = self.leaf(cx, list, query, Some(number))?;
            let (low, high) = (from.max(unit.start(number)), to.min(unit.start(number + 1)));
            let is_early =
                |entry: &&Entry| if descending { entry.score >= Some(high) } else { entry.score < Some(low) };
            let is_inside = |entry: &&Entry| entry.score >= Some(low) && entry.score < Some(high);
            let held = self.orders[order].chain.run.as_ref().map_or(&[][..], Run::entries);
            let (early, inside) =
                (held.iter().take_while(is_early).count(), held.iter().filter(is_inside).count());
            // A row that has moved here from a bucket read earlier takes up a place, and adds nothing.
            let repeated = held.iter().filter(is_inside).filter(|entry| run.has(&entry.id)).count();
            let room = (need - run.entries().len()).saturating_add(repeated);
            let wanted = early + if early + inside < held.len() { room.min(inside + 1) } else { room };
            // The entries before the range are passed over in ever larger pages.
            let (size, shape) = (reading.size, self.shape(cx, order, Rows::Ids)?);
            if shape.paging != Paging::Numbered {
                reading.size = size.max(shape.max_limit.unwrap_or(LISTING_SIZE).min(4 * early as u32));
            }
            let (entries, ended) = self.read_child(cx, reading, order, wanted)?;
            reading.size = size;
            let finished = ended || entries.last().is_some_and(|last| !is_early(&last) && !is_inside(&last));
            let before = run.entries().len();
            entries
                .iter()
                .filter(is_inside)
                .take(room.saturating_add(1))
                .for_each(|entry| run.append(std::slice::from_ref(entry)));
            let len = run.entries().len();
            if !finished || len >= need {
                // The longer a stretch of empty buckets, the more of the next are asked for at once.
                // So too where all of them are needed.
                for ahead in (index + 1..count).take(if len >= need {
                    0
                } else if need > MAX_IDS {
                    index as usize + 1
                } else {
                    empties / 4
                }) {
                    let order = self.find_or_add(cx, list, query, Some(number_at(ahead)));
                    self.read_child(cx, reading, order, 1)?;
                }
                return Ok(Child {
                    entries: run.entries().to_vec(),
                    ended: finished && index + 1 == count && len <= need,
                });
            }
            empties = if len == before { empties + 1 } else { 0 };
        }
        Ok(Child { entries: run.entries().to_vec(), ended: true })
    }

    fn read_merge(
        &mut self,
        cx: &mut Context<J>,
        reading: &mut Reading,
        list: ListId,
        query: &Query<J>,
        need: usize,
        depth: u32,
    ) -> Result<Child, Error> {
        let child = cx.catalog[list].merge.as_ref().map_or(list, |(child, _)| *child);
        let mut leaf = child;
        for _ in 0..MAX_DEPTH {
            leaf = cx.catalog[leaf].merge.as_ref().map_or(leaf, |(inner, _)| *inner);
        }
        let leaf = &cx.catalog[leaf];
        if leaf.score.is_none() || depth >= MAX_DEPTH {
            return Err(Error::config(&[
                "the list ",
                &leaf.name,
                " has no `scoreField`, so it cannot be merged",
            ]));
        }
        let descending = leaf.descending;
        let order = self.find_or_add(cx, list, query, None);
        self.watch(cx, reading, order, Part::Children, (0, 0));
        let known = self.orders[order].children.clone();
        let children_need =
            known.as_ref().map_or(Need::Fetch, |(_, stamp)| self.need(cx, reading, order, *stamp));
        if self.may_fetch(cx, reading, order, children_need, known.as_ref().map(|(_, stamp)| stamp.at)) {
            reading.out.listing.wait_for_network(known.as_ref().map_or(0, |(_, stamp)| stamp.lease));
            self.ask(reading, order, Part::Children, Ask::default(), Rows::Ids);
        }
        let Some((queries, _)) = known else { return Ok(Child { entries: Vec::new(), ended: false }) };

        // Invalidating a merge reaches its lists.
        let floor = reading.floor;
        reading.floor = floor.max(self.orders[order].revoked_at);
        let mut needs = vec![if need > MAX_IDS { need } else { 1 }; queries.len()];
        let mut children = Vec::new();
        for (query, need) in queries.iter().zip(&needs) {
            children.push(self.read_start(cx, reading, child, query, *need, depth + 1)?);
        }
        let merged = loop {
            let merged = merge(&children, need, descending);
            let mut grew = false;
            for (index, query) in queries.iter().enumerate() {
                let used = merged.used[index];
                let is_blocked =
                    used == children[index].entries.len() && merged.blocked.binary_search(&index).is_ok();
                let wanted = used + usize::from(is_blocked);
                if wanted > needs[index] {
                    needs[index] = wanted;
                    let longer = self.read_start(cx, reading, child, query, wanted, depth + 1)?;
                    grew |= is_blocked && (longer.entries.len() > used || longer.ended);
                    children[index] = longer;
                }
            }
            if !grew {
                break merged;
            }
        };
        reading.floor = floor;
        Ok(Child { entries: merged.run.entries().to_vec(), ended: merged.run.ended })
    }
}
