//! One order of a list in memory: the list under one set of params, or one bucket of that.

use std::rc::Rc;

use super::Engine;
use super::item::Failure;
use super::memory::Resident;
use crate::base::{Ask, Error, Millis, Shape, Tick};
use crate::json::Json;
use crate::list::{Chain, Feed, Grid, Pager, Push};
use crate::source::Source;
use crate::store::lists::Outline;
use crate::store::{Keys, Owner};

/// A list's params, as the TypeScript layer prepares them.
#[derive(Clone)]
pub(super) struct Query<J> {
    /// The params as JSON with sorted keys, less a bucketed list's `from` and `to`.
    pub(super) key: Rc<str>,
    /// Has `params`; `idsUrl` and `pagesUrl` where those are functions; `from` and `to` as times.
    pub(super) value: J,
}

impl<J: Json> Query<J> {
    pub(super) fn new(value: J) -> Self {
        Self { key: value.text_at("key").unwrap_or_default().into(), value }
    }
}

/// The ways in which an order is held.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Part {
    Chain,
    Feed,
    Grid,
    /// A merge's param sets.
    Children,
}

/// A view's interest in an order.
#[derive(Clone, Copy)]
pub(super) struct Watcher {
    pub(super) view: u32,
    pub(super) part: Part,
    pub(super) start: u64,
    pub(super) end: u64,
}

/// A request for an order that is queued or under way.
pub(super) struct Pending {
    pub(super) ask: Ask,
    /// Whether it is for whole pages.
    pub(super) whole: bool,
    /// For each [`Part`], whether that waits for it.
    pub(super) parts: [bool; 4],
    /// The page size of the view that wanted it.
    pub(super) size: u32,
    pub(super) started: bool,
    /// A reply that waits while an earlier position is asked for again.
    pub(super) echo: Option<Box<Echo>>,
}

/// A reply that starts with the ID of an `earlier` position. Either the list has shifted by just that
/// much, or the backend has sent the same rows again.
pub(super) struct Echo {
    pub(super) earlier: u64,
    pub(super) stretch: crate::list::Stretch,
    pub(super) stamp: crate::base::Stamp,
}

/// How much of a chain's records has been read.
#[derive(Clone, Copy, PartialEq, Default)]
pub(super) enum Load {
    #[default]
    Nothing,
    Reading,
    /// The head, but not the later chunks.
    Head,
    All,
}

/// The stored side of a chain.
#[derive(Default)]
pub(super) struct Stored {
    pub(super) load: Load,
    pub(super) outline: Outline,
    pub(super) dirty: bool,
}

/// The compiled `ids` and `pages`, each with its shape.
pub(super) type Sources<J> = [Option<(Rc<Source<J>>, Shape)>; 2];

pub(super) struct Order<J> {
    pub(super) list: u32,
    pub(super) query: Query<J>,
    pub(super) bucket: Option<i64>,
    /// The start of its records' keys.
    pub(super) key: Rc<str>,
    pub(super) sources: Option<Sources<J>>,
    pub(super) pager: Pager,
    pub(super) chain: Chain,
    pub(super) feed: Feed,
    /// For the chain and the feed.
    pub(super) stored: [Stored; 2],
    pub(super) grid: Grid,
    /// A merge's param sets, and when they are from.
    pub(super) children: Option<(Rc<Vec<Query<J>>>, crate::base::Stamp)>,
    /// Runs with an earlier lease are stale.
    pub(super) revoked_at: Tick,
    /// An end that was seen with an earlier lease says nothing of the length.
    pub(super) end_doubted_at: Tick,
    /// Whether some of its records were taken for absent because the disk did not answer.
    pub(super) is_unread: bool,
    /// Blocks read from the disk with an earlier lease lack a push.
    pub(super) pushed_at: Tick,
    /// When the backend last refused it, so that its records may not be shown.
    pub(super) denied_at: Tick,
    /// Whether it dates from when the ledger could not be read, and so is not stored.
    pub(super) is_blind: bool,
    /// Whether a feed over buckets is to show its new rows at once.
    pub(super) reveals: bool,
    /// Pushes that wait for its records to be read, each with the parts that have had it.
    pub(super) queued_pushes: Vec<(Push, [bool; 3])>,
    /// Pushes that replies still to come may predate.
    pub(super) pushes: Vec<(Tick, Push)>,
    pub(super) pending: Vec<Pending>,
    pub(super) failure: Option<Failure>,
    /// When the last request for it was answered or gave up.
    pub(super) answered_at: Option<Millis>,
    pub(super) watchers: Vec<Watcher>,
    /// How many reads of its records are under way.
    pub(super) reading: u32,
    /// Whether it is in the queue of things to write.
    pub(super) dirty: bool,
    pub(super) resident: Resident,
}

impl<J> Order<J> {
    pub(super) fn chain_mut(&mut self, part: Part) -> &mut Chain {
        if part == Part::Feed { &mut self.feed.chain } else { &mut self.chain }
    }

    pub(super) fn chain(&self, part: Part) -> &Chain {
        if part == Part::Feed { &self.feed.chain } else { &self.chain }
    }

    pub(super) fn is_asking(&self, part: Part) -> bool {
        self.pending.iter().any(|pending| pending.parts[part as usize])
    }

    pub(super) fn holds_ids(&self) -> bool {
        self.chain.run.is_some()
            || self.feed.chain.run.is_some()
            || self.grid.blocks.iter().any(|block| !block.slots.is_empty())
    }

    /// See [`Run::rest`](crate::list::Run::rest).
    pub(super) fn rest(&mut self, part: Part) {
        if matches!(part, Part::Chain | Part::Feed) && !self.is_asking(part) {
            self.chain_mut(part).run.iter_mut().for_each(|run| run.rest());
        }
    }

    /// Forgets all its IDs.
    pub(super) fn empty(&mut self) {
        (self.chain, self.feed, self.children) = Default::default();
        self.stored = [Load::All; 2].map(|load| Stored { load, ..Stored::default() });
        self.grid.empty();
    }
}

impl<J: Json> Engine<J> {
    /// The order of `list` for `query`, which is added if need be.
    pub(super) fn order(&mut self, list: u32, query: &Query<J>, bucket: Option<i64>) -> u32 {
        let options = &self.lists[list as usize];
        let mut key = Keys::order::<J>(
            &self.collections[options.collection as usize].prefix,
            &options.name,
            &query.key,
        );
        if let Some((unit, number)) = options.bucket.zip(bucket) {
            key.push_str(&unit.label(number));
        } else if options.bucket.is_some() {
            // A feed over a range of buckets, which is not stored.
            ["from", "to"].iter().for_each(|edge| {
                key.push_str(&query.value.get(edge).map_or_else(String::new, |edge| edge.json()))
            });
        }
        if let Some(&handle) = self.order_keys.get(key.as_str()) {
            if self.orders[handle].sources.is_none() {
                self.orders[handle].query = query.clone();
            }
            return handle;
        }
        let key: Rc<str> = key.into();
        let handle = self.orders.insert(Order {
            list,
            query: query.clone(),
            bucket,
            key: key.clone(),
            sources: None,
            pager: Pager::default(),
            chain: Chain::default(),
            feed: Feed::default(),
            stored: Default::default(),
            grid: Grid::default(),
            children: None,
            revoked_at: options.floor,
            end_doubted_at: 0,
            is_unread: false,
            pushed_at: 0,
            denied_at: 0,
            is_blind: false,
            reveals: false,
            queued_pushes: Vec::new(),
            pushes: Vec::new(),
            pending: Vec::new(),
            failure: None,
            answered_at: None,
            watchers: Vec::new(),
            reading: 0,
            dirty: false,
            resident: Resident::default(),
        });
        self.order_keys.insert(key, handle);
        self.memory.review_order(handle);
        handle
    }

    /// Like [`Engine::order`], for a view. Params that differ only in what is `undefined` share an
    /// order, so each view's are checked, and good ones are kept for its requests.
    pub(super) fn leaf_order(
        &mut self,
        list: u32,
        query: &Query<J>,
        bucket: Option<i64>,
    ) -> Result<u32, Error> {
        let order = self.order(list, query, bucket);
        let params = query.value.get("params").unwrap_or_else(|| query.value.clone());
        for (source, _) in self.sources(order)?.iter().flatten() {
            source.check_params(&params, bucket.is_some())?;
        }
        let state = &mut self.orders[order];
        state.query = query.clone();
        if state.is_unread && self.disk.is_working() && state.pending.is_empty() && state.reading == 0 {
            state.is_unread = false;
            for block in state.grid.blocks.iter_mut().filter(|block| block.slots.is_empty()) {
                (block.requested, block.loaded) = (false, false);
            }
            for part in [Part::Chain, Part::Feed] {
                if state.chain(part).run.is_none() {
                    state.stored[part as usize] = Stored::default();
                }
            }
        }
        Ok(order)
    }

    pub(super) fn order_owner(&self, order: u32) -> Owner<'_> {
        let order = &self.orders[order];
        let list = &self.lists[order.list as usize];
        Owner {
            collection: &self.collections[list.collection as usize].name,
            name: &list.name,
            params: Some(&order.query.key),
        }
    }

    /// Whether the order is kept on disk. Only leaves are.
    pub(super) fn stores_order(&self, order: u32) -> bool {
        let order = &self.orders[order];
        let list = &self.lists[order.list as usize];
        list.policy.persist && list.merge.is_none() && list.bucket.is_some() == order.bucket.is_some()
    }

    /// The order's sources.
    pub(super) fn sources(&mut self, order: u32) -> Result<&Sources<J>, Error> {
        let order = &mut self.orders[order];
        let list = &self.lists[order.list as usize];
        if order.sources.is_none() {
            let mut sources: Sources<J> = [None, None];
            for (slot, (key, url)) in sources.iter_mut().zip([("ids", "idsUrl"), ("pages", "pagesUrl")]) {
                if let Some(options) = list.options.member(key) {
                    let source = Source::new(&options, order.query.value.text_at(url));
                    let shape = source.shape(list.paging)?;
                    *slot = Some((Rc::new(source), shape));
                }
            }
            if let [Some((_, a)), Some((_, b))] = &sources
                && a.paging != b.paging
                && !(a.paging.has_positions() && b.paging.has_positions())
            {
                return Err(Error::config(&[
                    "`ids` and `pages` of the list ",
                    &list.name,
                    " must be paged alike",
                ]));
            }
            order.sources = Some(sources);
        }
        Ok(order.sources.get_or_insert_default())
    }

    /// Has every view of the order look at it again.
    pub(super) fn touch_order(&mut self, order: u32) {
        for index in 0..self.orders[order].watchers.len() {
            let handle = self.orders[order].watchers[index].view;
            let view = &mut self.views[handle];
            view.patience = view.patience.saturating_sub(1);
            if view.patience == 0 {
                view.relist = true;
                self.mark_dirty(handle);
            }
        }
        self.memory.review_order(order);
    }
}
