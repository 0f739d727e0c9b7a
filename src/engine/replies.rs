//! Taking in what the backend answered, or that it did not.

use std::rc::Rc;

use super::flights::Purpose;
use super::item::{Failure, Phase};
use super::order::{Echo, Part, Pending, Query};
use super::{Engine, Served, Timer};
use crate::base::{Ask, Code, Error, Millis, Page, Stamp};
use crate::json::Json;
use crate::list::{BLOCK, Stretch};
use crate::source::{Batch, Fields, Found, Reply};
use crate::store::{Notice, Presence, Reach, Target};

const MAX_MERGED_LISTS: usize = 10_000;
/// How often an item is asked for again while a replica lags, and how long the first wait is.
const LAG_RETRIES: u32 = 3;
const FIRST_LAG_WAIT: Millis = 250.0;

/// A reply that has been read.
pub(super) enum Answer<J> {
    Items(Vec<Batch<J>>),
    Page(Page, Vec<Found<J>>),
    Children(Vec<Query<J>>),
}

impl<J: Json> Engine<J> {
    pub(super) fn list_fields(&self, list: u32) -> Fields {
        let list = &self.lists[list as usize];
        Fields { score: list.score.clone(), ..self.collections[list.collection as usize].fields.clone() }
    }

    pub(super) fn read_reply(&self, purpose: &Purpose<J>, reply: &Reply<J>) -> Result<Answer<J>, Error> {
        match purpose {
            Purpose::Items { collection, source, asked, .. } => source
                .read_items(&self.collections[*collection as usize].fields, asked, reply)
                .map(Answer::Items),
            Purpose::Order { order, source: Some(source), ask } => {
                let state = &self.orders[*order];
                let whole = state.pending.iter().any(|pending| pending.ask == *ask && pending.whole);
                let (page, items) = source.read_page(&self.list_fields(state.list), whole, ask, reply)?;
                Ok(Answer::Page(page, items))
            }
            Purpose::Order { .. } => {
                reply.failure().map_or(Ok(()), Err)?;
                let queries = reply.body.as_ref().map_or_else(Vec::new, J::values);
                if queries.len() > MAX_MERGED_LISTS {
                    return Err(Error::limit(&["a merge has more than 10,000 lists"]));
                }
                Ok(Answer::Children(queries.into_iter().map(Query::new).collect::<Vec<_>>()))
            }
        }
    }

    pub(super) fn take_answer(
        &mut self,
        purpose: Purpose<J>,
        answer: Answer<J>,
        stamp: Stamp,
        url: &str,
        is_warm: bool,
    ) {
        match (purpose, answer) {
            (Purpose::Items { collection, items, .. }, Answer::Items(answers)) => {
                let (mut again, mut trouble) = (Vec::new(), None);
                for (item, answer) in items.into_iter().zip(answers) {
                    match answer {
                        Batch::Again if self.items[item].wanted == [false; 2] => {
                            self.items[item].phase = Phase::Idle;
                            self.touch_item(item);
                        }
                        Batch::Again => again.push(item),
                        Batch::Failed(error) => {
                            self.fail_item(item, Some(trouble.insert(error.at(url, 0)).clone()), stamp)
                        }
                        Batch::Absent => self.take_found(item, None, stamp),
                        Batch::Found(found) => self.take_found(item, Some(found), stamp),
                    }
                }
                while !again.is_empty() {
                    again = self.fetch_items(collection, again, is_warm);
                }
                trouble.into_iter().for_each(|error| self.report(error));
            }
            (Purpose::Order { order, ask, .. }, Answer::Page(page, items)) => {
                self.take_page_items(order, items, stamp);
                match self.take_page(order, &ask, page, stamp) {
                    Ok(()) => self.order_answered(order, None),
                    Err(error) => {
                        self.fail(Purpose::Order { order, source: None, ask }, error.at(url, 0), stamp)
                    }
                }
            }
            (Purpose::Order { order, ask, .. }, Answer::Children(queries)) => {
                self.take_ask(order, &ask, false);
                self.orders[order].children = Some((Rc::new(queries), stamp));
                self.order_answered(order, None);
            }
            _ => {}
        }
    }

    fn item_answered(&mut self, item: u32, stamp: Stamp) {
        let item = &mut self.items[item];
        (item.phase, item.answered, item.answered_at) = (Phase::Idle, stamp.lease, Some(stamp.at));
    }

    /// Takes an item or its absence, and asks again a few times if that lags.
    fn take_found(&mut self, handle: u32, found: Option<Found<J>>, stamp: Stamp) {
        let answered = self.items[handle].answered;
        self.item_answered(handle, stamp);
        let is_absent = found.is_none();
        let is_current = found.is_none_or(|found| self.offer_found(handle, found, stamp, Served::Network));
        if is_absent {
            self.offer_tombstone(handle, Presence::Absent, stamp, Served::Network);
        }
        let item = &mut self.items[handle];
        if is_current && !item.is_behind() {
            item.lags = 0;
        } else if item.lags >= LAG_RETRIES {
            item.lags = 0;
            match item.copy.as_mut().filter(|_| is_absent) {
                // It must have been deleted since that version.
                Some(copy) => {
                    copy.version.clone_from(&item.announced);
                    self.save_item(handle);
                }
                None => self.fail_item(handle, None, stamp),
            }
        } else {
            (item.lags, item.lagging, item.answered) = (item.lags + 1, true, answered);
            let (collection, wait) = (item.collection, FIRST_LAG_WAIT * f64::from(1u32 << (item.lags - 1)));
            let lagging = &mut self.collections[collection as usize].lagging;
            lagging.push(handle);
            if lagging.len() == 1 {
                self.arm(Timer::Lag(collection), wait);
            }
        }
    }

    pub(super) fn retry_lagging(&mut self, collection: u32) {
        for item in std::mem::take(&mut self.collections[collection as usize].lagging) {
            self.items[item].lagging = false;
            self.touch_item(item);
        }
    }

    pub(super) fn fail_item(&mut self, item: u32, error: Option<Error>, stamp: Stamp) {
        self.item_answered(item, stamp);
        self.items[item].failure = Some(Failure { error, stamp });
        self.touch_item(item);
    }

    /// A request has failed for good.
    pub(super) fn fail(&mut self, purpose: Purpose<J>, error: Error, mut stamp: Stamp) {
        let status = if error.code == Code::Http { error.status } else { 0 };
        match purpose {
            Purpose::Items { items, .. } => {
                if status == 403 {
                    let target = |&item: &u32| {
                        let owner = self.item_owner(item);
                        Notice::Stale(Target::new(Reach::Denied, owner.collection, owner.name, ""))
                    };
                    self.announce(items.iter().map(target).collect::<Vec<_>>());
                    stamp.lease = self.next_tick();
                }
                for item in items {
                    self.fail_item(item, Some(error.clone()), stamp);
                }
            }
            Purpose::Order { order, ask, .. } => {
                self.take_ask(order, &ask, true);
                if matches!(status, 403 | 404 | 410) {
                    let owner = self.order_owner(order);
                    let target = Target::new(
                        Reach::Dropped,
                        owner.collection,
                        owner.name,
                        &self.orders[order].query.key,
                    );
                    self.announce(vec![Notice::Stale(target)]);
                    stamp.lease = self.next_tick();
                }
                self.order_answered(order, Some(Failure { error: Some(error.clone()), stamp }));
            }
        }
        self.report(error);
    }

    fn order_answered(&mut self, order: u32, failure: Option<Failure>) {
        let state = &mut self.orders[order];
        // A success leaves the failure of another request, so that the two cannot take turns for ever.
        if failure.is_some() {
            state.failure = failure;
        }
        state.answered_at = Some(self.now);
        self.touch_order(order);
    }

    /// Takes a request off its order. One that came to nothing ends the refresh that it was part of.
    pub(super) fn take_ask(&mut self, order: u32, ask: &Ask, failed: bool) -> Option<Pending> {
        let state = &mut self.orders[order];
        let pending = state.pending.remove(state.pending.iter().position(|pending| pending.ask == *ask)?);
        for part in
            [Part::Chain, Part::Feed].into_iter().filter(|&part| failed && pending.parts[part as usize])
        {
            state.chain_mut(part).walk = None;
            state.rest(part);
        }
        Some(pending)
    }

    fn take_page_items(&mut self, order: u32, items: Vec<Found<J>>, stamp: Stamp) {
        let collection = self.lists[self.orders[order].list as usize].collection;
        for found in items {
            let item = self.item(collection, &found.entry.id);
            // The disk may hold a higher version.
            if found.entry.version.is_some()
                && self.disk.has_stored(&self.collections[collection as usize].name)
            {
                self.check_against_disk(item);
            }
            self.items[item].answered_at = Some(stamp.at);
            self.offer_found(item, found, stamp, Served::Network);
        }
    }

    /// Has the disk's copy of an item read, if memory has none.
    pub(super) fn check_against_disk(&mut self, handle: u32) {
        let item = &self.items[handle];
        if item.copy.is_none()
            && matches!(item.phase, Phase::Idle | Phase::Reading)
            && self.reads_items(handle)
        {
            if item.phase == Phase::Idle {
                self.read_item(handle);
            }
            self.items[handle].unchecked = true;
        }
    }

    fn take_page(&mut self, order: u32, ask: &Ask, mut page: Page, mut stamp: Stamp) -> Result<(), Error> {
        let Some(index) = self.orders[order].pending.iter().position(|pending| pending.ask == *ask) else {
            return Ok(());
        };
        let Pending { whole, parts, size, .. } = self.orders[order].pending[index];
        let shape = self.shape(order, whole)?;
        let state = &mut self.orders[order];
        if let Some((unit, number)) = self.lists[state.list as usize].bucket.zip(state.bucket) {
            page.entries
                .iter_mut()
                .for_each(|entry| entry.score = entry.score.map(|score| unit.in_millis(number, score)));
        }
        let source = state.sources.iter().flatten().flatten().last().filter(|_| whole).or(state
            .sources
            .iter()
            .flatten()
            .flatten()
            .next());
        let parameter = source.map_or_else(String::new, |(source, _)| source.paging_parameter());
        let was_probe = ask.offset == 0 && state.pager.needs_head(shape);
        let placed = match state.pending[index].echo.take() {
            Some(echo) => {
                let Echo { mut stretch, stamp: first_stamp, earlier } = *echo;
                stamp = first_stamp;
                if page.entries.first().map(|entry| &entry.id)
                    == stretch.entries.first().map(|entry| &entry.id)
                {
                    let sent = stretch.entries.len() as u64;
                    if earlier == 0
                        && (!stretch.unbounded || (sent > stretch.offset && sent >= ask.limit.into()))
                    {
                        return Err(Error::bad(&[
                            "a later page has the rows of the first: does the backend ignore ",
                            &parameter,
                            "?",
                        ]));
                    }
                    // It answers past the end with its last page again.
                    stretch = Stretch {
                        offset: stretch.offset,
                        ended: true,
                        unbounded: true,
                        ..Stretch::default()
                    };
                    [Part::Chain, Part::Feed]
                        .into_iter()
                        .filter(|&part| parts[part as usize])
                        .for_each(|part| state.chain_mut(part).growing().ended = true);
                }
                Some(stretch)
            }
            None => {
                let stretch = state.pager.place(shape, ask, page);
                let earlier = stretch.as_ref().filter(|_| shape.paging.has_positions()).and_then(|stretch| {
                    let first = &stretch.entries.first().filter(|_| stretch.offset > 0)?.id;
                    let starts_run = [Part::Chain, Part::Feed]
                        .into_iter()
                        .filter(|&part| parts[part as usize])
                        .any(|part| {
                            state
                                .chain_mut(part)
                                .growing()
                                .entries()
                                .first()
                                .is_some_and(|head| head.id == *first)
                        });
                    let before = ask.offset.saturating_sub(ask.limit.into());
                    let repeats = stretch.unbounded
                        && parts[Part::Grid as usize]
                        && ask.limit > 1
                        && state.grid.id_at(before) == Some(first);
                    if starts_run || state.grid.id_at(0) == Some(first) {
                        Some(0)
                    } else {
                        repeats.then_some(before)
                    }
                });
                if let (Some(earlier), Some(stretch)) = (earlier, stretch.clone()) {
                    (state.pending[index].echo, state.pending[index].started) =
                        (Some(Box::new(Echo { earlier, stretch, stamp })), false);
                    self.asking[0].push_back(order);
                    return Ok(());
                }
                stretch
            }
        };
        if let Some(stretch) = placed.filter(|_| stamp.lease > state.denied_at) {
            let mut ending = stretch
                .total
                .filter(|_| stretch.ended && !stretch.entries.is_empty() && shape.paging.has_positions())
                .map(|total| (stretch.offset + stretch.span, total));
            for part in [Part::Chain, Part::Feed].into_iter().filter(|&part| parts[part as usize]) {
                let chain = if part == Part::Feed { &mut state.feed.chain } else { &mut state.chain };
                let total = chain.growing().total.max(stretch.total);
                if !(chain.growing().ended || (was_probe && !chain.growing().entries().is_empty())) {
                    chain.grow(shape.paging, ask, &stretch, stamp, &state.pushes).map_err(|error| {
                        if error.code == Code::BadResponse {
                            Error::bad(&[&error.message, "; does the backend ignore ", &parameter, "?"])
                        } else {
                            error
                        }
                    })?;
                }
                let run = chain.growing();
                ending = stretch
                    .total
                    .or(total)
                    .filter(|_| run.ended)
                    .map(|total| (run.entries().len() as u64, total));
                if part == Part::Feed {
                    state.feed.settle(size as usize)
                } else {
                    chain.settle()
                }
                state.stored[part as usize].dirty = true;
            }
            if let Some((length, total)) = ending.filter(|&(length, total)| length + 5 < total - total / 10) {
                let name = &self.lists[state.list as usize].name;
                self.warnings.once(&format!("end {name}"), || format!("the list {name} ends after {length} rows, but its total is {total}: the backend may ignore {parameter}, cap how deep it pages, hide rows that it counts, or give an estimate"));
            }
            if shape.paging.has_positions()
                && state.bucket.is_none()
                && (parts[Part::Grid as usize] || parts[Part::Chain as usize])
            {
                self.put_in_grid(order, stretch, ask.limit, stamp);
            }
            self.save_order(order);
        }
        self.take_ask(order, ask, false);
        Ok(())
    }

    pub(super) fn put_in_grid(&mut self, order: u32, mut stretch: Stretch, limit: u32, mut stamp: Stamp) {
        let state = &mut self.orders[order];
        let lease = stamp.lease;
        for (_, push) in state.pushes.iter().filter(|(tick, _)| *tick > lease) {
            // The reply predates this push. Only at the head is it clear where that belongs.
            if stretch.offset > 0 {
                stamp.lease = 0;
            }
            if stretch.offset == 0 || push.delete {
                stretch.holes.clear();
                let (removed, added) = push.apply(&mut stretch.entries, stretch.ended);
                let recount = |count: u64| {
                    (count + u64::from(added.is_some())).saturating_sub(removed.is_some().into())
                };
                (stretch.span, stretch.total) = (recount(stretch.span), stretch.total.map(recount));
            }
        }
        state.grid.put(&stretch, limit, stamp, state.revoked_at);
        let end = stretch.offset + stretch.span.max(limit.into());
        for number in stretch.offset / BLOCK..end.div_ceil(BLOCK) {
            self.load_block(order, number);
        }
    }
}
