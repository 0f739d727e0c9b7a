//! Reading lists that are made of other lists: merges (`merges.rs`) and ranges of buckets (`buckets.rs`).
//!
//! A view keeps its [`Progress`], so each further page costs only its own rows. When a list inside
//! changes in any way but growing, the progress starts anew.

use std::rc::Rc;

use super::reading::Reading;
use super::{Orders, Part, Placed, Query};
use crate::base::{Entry, Error, Stamp};
use crate::engine::context::Context;
use crate::engine::handles::{ListId, OrderId};
use crate::engine::options::ViewKind;
use crate::json::Json;
use crate::list::{Edition, MAX_IDS, Run};
use crate::store::lists::RunKind;

/// How far a list has been put together.
#[derive(Default)]
pub(super) struct Progress {
    /// For a list with a source of its own: its order, if that may be shown.
    pub(super) leaf: Option<OrderId>,
    /// For any other: its entries so far, and the lists that they are from.
    pub(super) run: Run,
    pub(super) children: Vec<Child>,
    /// What tells that those are still the same lists: the first bucket, or the tick at which `over` answered.
    pub(super) basis: i64,
    /// The feed's run, while that is a copy of the start of `run`.
    feed: Option<Edition>,
}

#[derive(Default)]
pub(super) struct Child {
    pub(super) progress: Progress,
    /// Its run as it was when entries were taken from it, and how many were.
    pub(super) edition: Option<Edition>,
    pub(super) used: usize,
    /// How many of its entries a merge has to keep fresh.
    pub(super) needed: usize,
    /// Whether a bucket has given all its entries in the range.
    pub(super) is_spent: bool,
}

/// What is known of the start of a list.
pub(super) struct Known<'a> {
    pub(super) entries: &'a [Entry],
    pub(super) ended: bool,
    pub(super) edition: Option<&'a Edition>,
}

impl Progress {
    /// Forgets the entries, and keeps what the lists inside have put together.
    pub(super) fn start_anew(&mut self) {
        (self.run, self.feed) = Default::default();
        self.children.iter_mut().for_each(|child| (child.used, child.is_spent) = (0, false));
    }

    pub(super) fn rebase(&mut self, basis: i64) {
        if self.basis != basis {
            *self = Self { basis, ..Self::default() };
        }
    }
}

/// The queries of a merge's lists.
pub(super) type Queries<J> = Rc<Vec<Query<J>>>;

impl<J: Json> Orders<J> {
    pub(super) fn read_composite(
        &mut self,
        cx: &mut Context<J>,
        reading: &mut Reading,
        list: (ListId, &Query<J>),
        end: u64,
        placed: &mut Placed,
    ) -> Result<(), Error> {
        let (mut progress, want) = (placed.take_progress(), reading.want);
        let mut above = 0;
        if want.kind == ViewKind::Feed {
            let order = self.find_or_add(cx, list.0, list.1, None);
            if want.is_ahead {
                above = self.orders[order].feed.need() as u64;
            } else {
                self.read_composite_feed(cx, reading, list, order, &mut progress)?;
                self.keep_live(cx, reading, order);
                self.show_feed(reading, order, placed);
                placed.keep_progress(progress);
                return Ok(());
            }
        }
        let (start, need) = (above + want.first(), (above + end.min(MAX_IDS as u64 + 1)) as usize);
        if need + (reading.size as usize) < progress.run.entries().len() {
            // A window has moved back, and need not keep the later entries fresh.
            *progress = Progress::default();
        }
        self.read_start(cx, reading, list, need, &mut progress)?;
        let (run, listing) = (&progress.run, &mut reading.out.listing);
        let len = run.entries().len();
        if len > MAX_IDS {
            return Err(Error::limit(&["the list has more than 2,000,000 IDs"]));
        }
        listing.loaded = if want.kind == ViewKind::Listing { len as u32 } else { 0 };
        listing.is_complete = run.ended || len >= need;
        listing.total = run.ended.then_some(len as u64);
        listing.has_next = len > need || (listing.is_complete && !run.ended);
        let index = start.min(len as u64) as usize;
        let is_withheld = want.kind == ViewKind::Listing && listing.waits > 0;
        placed.set_run(run, index, if is_withheld { 0 } else { need.saturating_sub(index) }, start);
        placed.keep_progress(progress);
        Ok(())
    }

    /// A feed takes the list, as far as it is known, for more of its own run or else for a finished refresh.
    fn read_composite_feed(
        &mut self,
        cx: &mut Context<J>,
        reading: &mut Reading,
        list: (ListId, &Query<J>),
        order: OrderId,
        progress: &mut Progress,
    ) -> Result<(), Error> {
        let size = reading.size as usize;
        self.watch(cx, reading, order, Part::Run(RunKind::Feed), (0, 0));
        let feed = &self.orders[order].feed;
        // Only a read past the last row finds the end again, where empty buckets follow it.
        let mut need = feed.need().max(size) + usize::from(feed.chain.run.is_some() && !feed.has_next());
        let reveals = self.orders[order].pushes.take_reveal();
        loop {
            self.read_start(cx, reading, list, need, progress)?;
            let (feed, entries, ended) =
                (&mut self.orders[order].feed, progress.run.entries(), progress.run.ended);
            if !ended && entries.len() < need {
                feed.more = feed.more.max(size.saturating_sub(feed.depth));
                return Ok(());
            }
            match feed.chain.run.as_mut().filter(|run| Some(run.edition()) == progress.feed.as_ref()) {
                Some(run) => {
                    run.append(&entries[run.entries().len().min(entries.len())..]);
                    run.ended = ended;
                }
                None => {
                    let mut walk = progress.run.fork();
                    walk.mark(Stamp::default());
                    progress.feed = Some(walk.edition().clone());
                    feed.chain.walk = Some(walk);
                    feed.settle(size);
                }
            }
            if reveals || (feed.ahead.is_some() && feed.more > 0) {
                // The reader's rows are out of reach, so the feed goes on from the head.
                feed.show_new();
            }
            if feed.chain.walk.take().is_none() && (ended || feed.need() <= entries.len()) {
                self.deepen_feed(cx, order, reading.size);
                return Ok(());
            }
            need = feed.need().max(entries.len() + 1).max(need + size);
        }
    }

    /// Brings the start of any list up to date, and asks for `need` entries of it.
    pub(super) fn read_start(
        &mut self,
        cx: &mut Context<J>,
        reading: &mut Reading,
        (list, query): (ListId, &Query<J>),
        need: usize,
        progress: &mut Progress,
    ) -> Result<(), Error> {
        if cx.catalog[list].merge.is_some() {
            self.read_merge(cx, reading, (list, query), need, progress)
        } else if let Some(unit) = cx.catalog[list].bucket {
            self.read_buckets(cx, reading, (list, query), unit, need, progress)
        } else {
            let order = self.leaf(cx, list, query, None)?;
            self.read_child(cx, reading, order, need, progress)
        }
    }

    pub(super) fn read_child(
        &mut self,
        cx: &mut Context<J>,
        reading: &mut Reading,
        order: OrderId,
        need: usize,
        progress: &mut Progress,
    ) -> Result<(), Error> {
        progress.leaf =
            self.read_chain(cx, reading, order, RunKind::Chain, (0, need as u64))?.then_some(order);
        Ok(())
    }

    pub(super) fn known<'a>(&'a self, progress: &'a Progress) -> Known<'a> {
        let (run, is_whole) = match progress.leaf.and_then(|order| self.orders.get(order)) {
            Some(order) => (order.chain.run.as_ref(), order.stored.has_all(RunKind::Chain)),
            None => (Some(&progress.run), true),
        };
        Known {
            entries: run.map_or(&[], Run::entries),
            ended: is_whole && run.is_some_and(|run| run.ended),
            edition: run.map(Run::edition),
        }
    }

    /// Notes the edition of a child that has just been read, and gives whether it has changed.
    pub(super) fn has_changed(&self, child: &mut Child) -> bool {
        let edition = self.known(&child.progress).edition.cloned();
        std::mem::replace(&mut child.edition, edition) != child.edition
    }
}
