//! Orders. An order is the IDs of a list under one set of params, or of one bucket of that.
//!
//! | File | Job |
//! |---|---|
//! | `reading.rs` | What a view wants of an order, and whether what is held will do |
//! | `ranges.rs` | Reading pages and windows of a list that can be jumped into |
//! | `supply.rs` | Reading from spans, and asking for what a view lacks next |
//! | `feeds.rs`, `readers.rs` | Reading feeds; where each of them is |
//! | `composite.rs`, `merges.rs`, `buckets.rs` | Reading merges, and ranges of buckets |
//! | `asks.rs`, `requests.rs` | The requests that are wanted; starting and failing them |
//! | `replies.rs` | Taking a page in |
//! | `rules.rs` | Which orders a change concerns, and which can prove the rows of another |
//! | `stored.rs` | From and to records |
//! | `changes.rs`, `seed.rs` | Invalidations and pushes; `initialData` |

mod asks;
mod buckets;
mod changes;
mod composite;
mod feeds;
mod merges;
mod placed;
mod ranges;
mod readers;
mod reading;

mod replies;
mod requests;
mod rules;
mod seed;
mod stored;
mod supply;
mod watchers;

pub(crate) use placed::Placed;
pub(crate) use reading::{FeedWant, OrderState, Steps, Want};
pub(crate) use requests::PageRequest;
pub(crate) use rules::Prefix;
pub(crate) use watchers::Watch;

use std::collections::VecDeque;
use std::rc::Rc;

use super::context::Context;
use super::eviction::Weight;
use super::handles::{Cached, ListId, OrderId, ViewId};
use super::stats::Held;
use crate::base::{Error, Map, Millis, Paging, Shape, Side, Slab, Stamp, Table, Tick, hash};
use crate::json::Json;
use crate::list::{BLOCK, Grid, Pager, Segment, Span, Spans};
use crate::rule::{Moves, Rule};
use crate::source::Source;
use crate::store::Owner;
use crate::store::lists::ListMeta;

/// How many blocks that no view reads an order keeps in memory.
const SPARE_BLOCKS: usize = 32;
/// What each list of a merge weighs, and each move.
const CHILD_BYTES: usize = 32;

/// A list's params, as the TypeScript layer prepares them.
#[derive(Clone)]
pub(crate) struct Query<J> {
    /// The params as JSON with sorted keys, less a bucketed list's `from` and `to`.
    key: Rc<str>,
    /// Has `params`; `idsUrl` and `pagesUrl` where those are functions; `from` and `to` as times.
    value: J,
    /// What the list's `rule` has given for them.
    rule: Option<J>,
    /// Numbers an order that one view has to itself. That is not stored, and no invalidation reaches it.
    private: Option<u32>,
}

impl<J: Json> Query<J> {
    pub(crate) fn new(value: J) -> Self {
        Self {
            key: value.text_at("key").unwrap_or_default().into(),
            rule: value.member("rule"),
            value,
            private: None,
        }
    }

    pub(crate) fn private(value: J, number: u32) -> Self {
        Self { private: Some(number), ..Self::new(value) }
    }

    /// The same params in an order of their own, which no rule follows.
    pub(crate) fn apart(&self, number: u32) -> Self {
        Self { rule: None, ..Self::private(self.value.clone(), number) }
    }

    pub(crate) fn has_since(&self) -> bool {
        self.value.member("since").is_some()
    }

    /// The name of the list of what has changed after `mark`, and its query.
    pub(crate) fn since(&self, mark: &J, number: u32) -> Option<(String, Self)> {
        let with = |object: J, key: &str, value: &J| {
            object.encode()?.merged(&J::parse(&["{\"", key, "\":", &value.json(), "}"].concat())?)
        };
        let since = self.value.member("since")?;
        let query = with(since.clone(), "params", &with(self.params(), "since", mark)?)?;
        Some((since.text_at("list")?, Self::private(query, number)))
    }

    pub(crate) fn key(&self) -> &str {
        &self.key
    }

    fn params(&self) -> J {
        self.value.get("params").unwrap_or_else(|| self.value.clone())
    }

    /// A bucketed list's `from` and `to`, as text.
    pub(crate) fn range(&self) -> [String; 2] {
        ["from", "to"].map(|edge| self.value.get(edge).map_or_else(String::new, |edge| edge.json()))
    }
}

/// The ways in which an order is held.
#[derive(Clone, Copy, PartialEq, Debug)]
enum Part {
    Grid,
    Spans,
    /// A merge's sets of params.
    Children,
}

/// Which of a list's two sources to ask.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Rows {
    Ids,
    Whole,
}

/// A compiled source, and how it is paged.
type Paged<J> = (Rc<Source<J>>, Shape);

struct Sources<J> {
    ids: Option<Paged<J>>,
    pages: Option<Paged<J>>,
}

impl<J> Sources<J> {
    fn iter(&self) -> impl Iterator<Item = &Paged<J>> {
        self.ids.iter().chain(&self.pages)
    }

    /// The one for `rows`, or whichever the list has.
    fn pick(&self, rows: Rows) -> Result<&Paged<J>, Error> {
        let (wanted, other) =
            if rows == Rows::Whole { (&self.pages, &self.ids) } else { (&self.ids, &self.pages) };
        wanted
            .as_ref()
            .or(other.as_ref())
            .ok_or_else(|| Error::config(&["a list needs `ids`, `pages` or `merge`"]))
    }
}

struct Order<J> {
    list: ListId,
    query: Query<J>,
    bucket: Option<i64>,
    /// The start of its records' keys.
    key: Rc<str>,
    /// Compiled when first needed.
    sources: Option<Sources<J>>,
    pager: Pager,
    rule: Option<Rc<Rule>>,
    moves: Moves<J>,

    spans: Spans,
    grid: Grid,
    readers: readers::Readers,
    meta: Option<ListMeta>,
    /// The stamp of its latest reply.
    latest: Option<Stamp>,
    /// A merge's sets of params, and when they are from.
    children: Option<(composite::Queries<J>, Stamp)>,

    /// IDs with an earlier lease are stale.
    revoked_at: Tick,
    /// The same, leaving out the invalidations that writes make as they begin and end.
    urged_at: Tick,
    /// The same, leaving out the changes that its rule has followed.
    unfollowed_at: Tick,
    /// An end that was seen with an earlier lease says nothing of the length.
    end_revoked_at: Tick,
    /// The leases of what was last fetched for a view that was about to open.
    warmed: std::ops::Range<Tick>,
    /// When the backend last refused it, so that its records may not be shown.
    denied_at: Tick,
    pushes: changes::Pushes,
    stored: stored::Stored,

    asks: asks::Asks,

    watchers: watchers::Watchers,
}

impl<J> Order<J> {
    fn has_positions(&self) -> bool {
        self.sources.iter().flat_map(Sources::iter).any(|(_, shape)| shape.paging.has_positions())
    }

    /// The length of the list, for a view of `span` that was checked at `checked_at`, and to which IDs with a
    /// lease below `floor` are stale.
    fn length(&self, span: &Span, floor: Tick, checked_at: Millis) -> Option<u64> {
        // After a refresh of the head alone, the old tail says nothing of the length.
        let (first, last) = (span.segments().first(), span.segments().last());
        let since = first.map_or(0.0, |first| first.stamp.at.min(checked_at));
        let is_outdated = |segment: &Segment| {
            segment.joined().lease < self.end_floor().max(floor) || segment.joined().at < since
        };
        let is_of_one_walk = first
            .zip(last)
            .is_some_and(|(first, last)| is_outdated(first) && first.stamp.lease <= last.joined().lease);
        let knows_end = || is_of_one_walk || !span.segments().iter().any(is_outdated);
        let count = span.count() as u64;
        if span.ends[Side::Before] && span.ends[Side::After] && knows_end() {
            Some(count)
        } else {
            self.spans.total
        }
    }

    fn holds_ids(&self) -> bool {
        !self.spans.all().is_empty()
            || self.readers.bytes() > 0
            || self.grid.blocks.iter().any(|block| !block.slots.is_empty())
    }

    /// The newest meta wins. Of two from the disk, that is the later one.
    fn offer_meta(&mut self, (text, stamp): ListMeta) {
        let rank = |stamp: &Stamp| (stamp.arrived > 0, stamp.lease, stamp.at);
        if self.meta.as_ref().is_none_or(|(_, held)| rank(held) <= rank(&stamp)) {
            self.meta = Some((text, stamp));
        }
    }

    /// IDs with an earlier lease say nothing of where the list ends.
    fn end_floor(&self) -> Tick {
        self.revoked_at.max(self.end_revoked_at)
    }

    /// See [`Span::rest`].
    fn rest(&mut self) {
        self.asks.early.clear();
        self.rest_spans(None);
    }

    /// See [`Spans::rest`].
    fn rest_spans(&mut self, view: Option<u32>) {
        // With no total, each numbered page is checked after it has come.
        let is_numbered =
            self.sources.iter().flat_map(Sources::iter).all(|(_, shape)| shape.paging == Paging::Numbered);
        if !is_numbered || self.spans.total.is_some() {
            self.spans.rest(view, |edge| self.asks.find(|pending| pending.edges.contains(edge)).is_some());
        }
    }

    fn drop_spare_blocks(&mut self, is_unsaved: bool) {
        let mut excess = self.grid.blocks.len().saturating_sub(SPARE_BLOCKS);
        self.grid.blocks.retain(|block| {
            let start = block.number * BLOCK;
            let is_read = excess > 0 && self.watchers.in_range(start, start + BLOCK).next().is_some();
            let goes = excess > 0 && block.loaded && !(block.dirty && is_unsaved) && !is_read;
            excess -= usize::from(goes || is_read);
            !goes
        });
    }
}

pub(crate) struct Orders<J> {
    orders: Slab<OrderId, Order<J>>,
    by_key: Map<Rc<str>, OrderId>,
    /// For each list, the tick at which its orders that are not in memory count as revoked.
    revoked_at: Table<ListId, Tick>,
    /// The same, for when they count as refused.
    dropped_at: Table<ListId, Tick>,
    /// The orders with a request to start, once for each: at once, and as there is room.
    asking: [VecDeque<OrderId>; 2],
    /// The orders with pushes that have not been applied.
    pushed: Vec<OrderId>,
    /// The views that must read their order again.
    touched: Vec<ViewId>,
    /// Whether some request may have lost its last watcher.
    has_abandoned: bool,
    /// The shapes of rules that the backend has contradicted, each with its list.
    wrong_rules: Vec<(ListId, String)>,
}

impl<J: Json> Orders<J> {
    pub(crate) fn new() -> Self {
        let (orders, by_key, revoked_at, asking, pushed, touched) = Default::default();
        Self {
            orders,
            by_key,
            revoked_at,
            asking,
            pushed,
            touched,
            dropped_at: Table::default(),
            has_abandoned: false,
            wrong_rules: Vec::new(),
        }
    }

    /// Forgets every order, but not when they were last invalidated.
    pub(crate) fn clear(&mut self) {
        (self.orders, self.by_key, self.asking, self.pushed) = Default::default();
    }

    /// A list has been defined, perhaps anew.
    pub(crate) fn define(&mut self, cx: &Context<J>, list: ListId) {
        if self.revoked_at[list] == 0 {
            return self.revoked_at[list] = cx.freshness.last_notice();
        }
        self.wrong_rules.retain(|(own, _)| *own != list);
        for order in self.orders.handles() {
            let order = &mut self.orders[order];
            if order.list == list {
                (order.sources, order.rule) = (None, None);
                order.asks.failures_mut().for_each(|failure| *failure = None);
            }
        }
    }

    fn find_or_add(
        &mut self,
        cx: &mut Context<J>,
        list: ListId,
        query: &Query<J>,
        bucket: Option<i64>,
    ) -> OrderId {
        let options = &cx.catalog[list];
        let mut key = [&*options.prefix, &query.key].concat();
        match (options.bucket, bucket) {
            (Some(unit), Some(number)) => key.push_str(&unit.label(number)),
            // A feed over a range of buckets, which is not stored.
            (Some(_), None) => key.extend(query.range()),
            (None, _) => {}
        }
        key.extend(query.private.map(|number| format!("#{number}")));
        if let Some(&handle) = self.by_key.get(key.as_str()) {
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
            rule: None,
            moves: Moves::default(),
            spans: Spans::default(),
            grid: Grid::default(),
            readers: readers::Readers::default(),
            meta: None,
            latest: None,
            children: None,
            revoked_at: self.revoked_at[list],
            urged_at: self.revoked_at[list],
            unfollowed_at: self.revoked_at[list],
            end_revoked_at: 0,
            warmed: 0..0,
            denied_at: self.dropped_at[list],
            pushes: changes::Pushes::default(),
            stored: stored::Stored::default(),
            asks: asks::Asks::default(),

            watchers: watchers::Watchers::default(),
        });
        cx.eviction.add(Cached::Order(handle), hash(&key));
        self.by_key.insert(key, handle);
        handle
    }

    /// An order with sources of its own, for a view. Params that differ only in what is
    /// `undefined` share an order, so each view's are checked, and good ones are kept for its requests.
    fn leaf(
        &mut self,
        cx: &mut Context<J>,
        list: ListId,
        query: &Query<J>,
        bucket: Option<i64>,
    ) -> Result<OrderId, Error> {
        let (order, params) = (self.find_or_add(cx, list, query, bucket), query.params());
        for (source, _) in self.sources(cx, order)?.iter() {
            source.check_params(&params, bucket.is_some())?;
        }
        self.orders[order].query = query.clone();
        self.read_rule(cx, order)?;
        self.reread_if_unread(cx, order);
        Ok(order)
    }

    fn sources(&mut self, cx: &Context<J>, order: OrderId) -> Result<&Sources<J>, Error> {
        let order = &mut self.orders[order];
        let list = &cx.catalog[order.list];
        let compile = |key, url_key| {
            let source = Source::new(&list.sources.member(key)?, order.query.value.text_at(url_key));
            Some(source.shape(list.paging).map(|shape| (Rc::new(source), shape)))
        };
        let sources = match order.sources.take() {
            Some(sources) => sources,
            None => Sources {
                ids: compile("ids", "idsUrl").transpose()?,
                pages: compile("pages", "pagesUrl").transpose()?,
            },
        };
        if let (Some((_, a)), Some((_, b))) = (&sources.ids, &sources.pages)
            && a.paging != b.paging
            && !(a.paging.has_positions() && b.paging.has_positions())
        {
            return Err(Error::config(&[
                "`ids` and `pages` of the list ",
                &list.name,
                " must be paged alike",
            ]));
        }
        Ok(order.sources.insert(sources))
    }

    fn shape(&mut self, cx: &Context<J>, order: OrderId, rows: Rows) -> Result<Shape, Error> {
        Ok(self.sources(cx, order)?.pick(rows)?.1)
    }

    pub(crate) fn owner<'a>(&'a self, cx: &'a Context<J>, order: OrderId) -> Owner<'a> {
        let order = &self.orders[order];
        Owner {
            collection: &cx.catalog.collection_of(order.list).name,
            name: &cx.catalog[order.list].name,
            params: Some(&order.query.key),
        }
    }

    /// Whether memory has this ID anywhere in the order that a view `watches`.
    pub(crate) fn has(&self, watches: &[Watch], id: &str) -> bool {
        let mut orders = watches.iter().map(|watch| &self.orders[watch.order]);
        orders.any(|order| order.spans.has(id) || order.grid.has(id))
    }

    /// Has every view of the order read it again.
    fn touch(&mut self, cx: &mut Context<J>, order: OrderId) {
        self.orders[order].watchers.all().for_each(|watcher| self.touched.push(watcher.view));
        cx.eviction.review(Cached::Order(order));
    }

    /// The views that are to read their order again, once for each change.
    /// The disk's queue for the one order that a view `watches`.
    pub(crate) fn queue(&self, watches: &[Watch]) -> Option<u64> {
        watches.first().map(|watch| self.orders[watch.order].stored.queue)
    }

    pub(crate) fn take_touched(&mut self) -> Vec<ViewId> {
        std::mem::take(&mut self.touched)
    }

    /// Whether a request may have lost its last watcher, since this was last asked.
    pub(crate) fn take_abandoned(&mut self) -> bool {
        std::mem::take(&mut self.has_abandoned)
    }

    /// Gives `None` for an order that has gone.
    pub(crate) fn weigh(&mut self, cx: &Context<J>, handle: OrderId) -> Option<Weight> {
        let (order, is_unsaved) =
            (self.orders.get_mut(handle)?, cx.storage.is_unsaved(Cached::Order(handle)));
        order.drop_spare_blocks(is_unsaved);
        order
            .spans
            .drop_walks(&|view| order.watchers.others().all(|watcher| u32::from(watcher.view) != view));
        let is_in_use =
            !order.watchers.is_empty() || !order.asks.is_empty() || order.stored.is_reading() || is_unsaved;
        let has_content = order.query.private.is_none() && (order.holds_ids() || order.children.is_some());
        let children = order.children.as_ref().map_or(0, |(queries, _)| queries.len() * CHILD_BYTES);
        let bytes = order.key.len()
            + order.spans.bytes()
            + order.grid.bytes()
            + order.readers.bytes()
            + order.moves.count() * CHILD_BYTES
            + order.meta.as_ref().map_or(0, |(text, _)| text.len())
            + children;
        Some(Weight { bytes: if has_content { bytes } else { 0 }, is_in_use, has_content })
    }

    pub(crate) fn forget(&mut self, order: OrderId) {
        self.by_key.remove(&self.orders[order].key);
        self.orders.remove(order);
    }

    /// Every order that has been answered, for devtools.
    pub(crate) fn inspect(&self, cx: &Context<J>) -> Vec<Held> {
        let describe = |handle| {
            let order = &self.orders[handle];
            let span = order.spans.head().or(order.spans.all().last());
            let stamp = span.map_or(order.grid.extent.stamp, |span| span.segments()[0].stamp);
            (stamp.at > 0.0).then(|| Held {
                at: stamp.at,
                stale: stamp.lease < order.revoked_at,
                watched: !order.watchers.is_empty(),
                stored: self.is_stored(cx, handle) && cx.storage.is_working(),
                ..Held::of(self.owner(cx, handle))
            })
        };
        self.orders.handles().into_iter().filter_map(describe).collect()
    }
}
