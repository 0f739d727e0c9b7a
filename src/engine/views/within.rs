//! The views of a list with `within`. Each is a [`Selection`] of its keeper's table, and asks for nothing.

use std::ops::Range;

use super::{Below, View, Views};
use crate::base::{Entry, Error, Side};
use crate::engine::context::Context;
use crate::engine::handles::{ListId, ViewId};
use crate::engine::options::ViewKind;
use crate::engine::orders::{FeedWant, OrderState, Query, Steps};
use crate::json::Json;
use crate::list::{Pushed, Reader, Segment, Span};
use crate::rule::{Rule, Selection, Selector};

/// What a view of a list with `within` has.
pub(super) struct Within<J> {
    pub(super) base: (ListId, Query<J>),
    pub(super) selector: Selector<J>,
    pub(super) keeper: Option<ViewId>,
    pub(super) selection: Option<Selection<J>>,
    /// Whether its own source is to answer, since the base has yet to be whole.
    asks_itself: bool,
    /// How many rows a feed has been asked for.
    depth: usize,
    /// The place of a feed with `around` or `maxRows`.
    reader: Option<Reader>,
    /// What the keeper has given it for its next reading.
    pub(super) answer: Option<(Vec<Entry>, OrderState)>,
    /// How many items the base has so far, and is to have.
    pub(super) progress: Option<(u32, Option<u64>)>,
}

impl<J: Json> Within<J> {
    /// That of a view of `list`, if its `query` names a base.
    pub(super) fn read(cx: &Context<J>, list: ListId, query: &J) -> Result<Option<Box<Self>>, Error> {
        let (own, Some(base)) = (&cx.catalog[list], query.member("base")) else { return Ok(None) };
        let explain = |message: &str| Error::config(&["the rule of list \"", &own.name, "\": ", message]);
        let given = query.member("rule").ok_or_else(|| explain("with `within`, it must not be null"))?;
        let rule = Rule::read_exact(&given).map_err(|error| explain(&error.message))?;
        let named = base
            .text_at("list")
            .and_then(|name| cx.catalog.list_named(&cx.catalog.collection_of(list).name, &name));
        Ok(named.map(|named| {
            Box::new(Self {
                base: (named, Query::new(base)),
                selector: Selector { rule, test: query.member("test") },
                keeper: None,
                selection: None,
                asks_itself: own.sources.member("ids").or(own.sources.member("pages")).is_some(),
                depth: 0,
                reader: None,
                answer: None,
                progress: None,
            })
        }))
    }

    /// The positions that `view` wants, now that it has been asked for these `steps`.
    fn range(&mut self, view: &View<J>, steps: Steps) -> Range<usize> {
        let size = view.count as usize;
        let is_awaited = steps.pages[Side::After] || (self.asks_itself && view.order.wants_more);
        let wanted = view.placed.entries().len() + if is_awaited { size } else { 0 };
        self.depth = self.depth.max(size).max(steps.least).max(wanted);
        let end = (view.start + u64::from(view.count)).min(u32::MAX.into()) as usize;
        match view.kind {
            ViewKind::Feed if !view.goes_back() => 0..self.depth,
            ViewKind::Feed | ViewKind::AllIds => 0..usize::MAX,
            ViewKind::Count => 0..0,
            ViewKind::Sweep => 0..end,
            _ => view.start as usize..end,
        }
    }

    /// Those of `all` the rows that a feed with `around` or `maxRows` shows. It has `shown` those until now.
    fn read_feed(
        &mut self,
        (feed, steps): (&FeedWant, Steps),
        shown: &[(u64, Entry)],
        all: &[Entry],
        state: &mut OrderState,
    ) -> Vec<Entry> {
        let mut spans = [Span::default()];
        spans[0].add(Side::After, all, Segment::default());
        spans[0].ends = [true; 2];
        // Where its own source has answered, it stays among those rows.
        let reader = self.reader.get_or_insert_with(|| {
            let mut reader = Reader::new(feed.options.clone());
            reader.resume(shown.iter().map(|(_, entry)| entry.clone()).collect());
            reader
        });
        if steps.shows_new {
            reader.show_new();
        }
        steps.ask_of(reader);
        if reader.update(&spans, Pushed::default(), true).is_none() {
            reader.jump();
            reader.update(&spans, Pushed::default(), true);
        }
        state.show_reader(reader, !reader.reaches_end());
        reader.shown().to_vec()
    }
}

impl<J: Json> Views<J> {
    /// Works out the entries of a view with `within`, unless its own source is to answer.
    pub(super) fn answer_within(&mut self, below: &mut Below<J>, handle: ViewId) {
        if self.views[handle].within.is_none() || self.views[handle].is_cleared {
            return;
        }
        self.join_keeper(below, handle);
        let Some(mut within) = self.views[handle].within.take() else { return };
        let is_whole = within.keeper.is_some_and(|keeper| self.views[keeper].is_whole());
        let feed = self.views[handle].feed.as_mut().filter(|_| is_whole || !within.asks_itself);
        let steps = feed.map(|feed| std::mem::take(&mut feed.steps)).unwrap_or_default();
        let view = &self.views[handle];
        let range = within.range(view, steps);
        within.asks_itself &= !is_whole;
        let (mut entries, mut state) = (Vec::new(), OrderState::default());
        if let Some(base) = within.keeper.map(|keeper| &self.views[keeper])
            && let Some(keeper) = &base.keeper
        {
            state = base.state_for_users(is_whole);
            within.progress = (!is_whole).then_some((keeper.table.len() as u32, base.order.total));
            // What has come of a base in the same order is the start of the view too.
            let is_prefix = base.lacking_items == 0
                && !view.goes_back()
                && base.rule_of_order(below).is_some_and(|rule| rule.has_keys_of(&within.selector.rule));
            // It follows the base as that loads, so that no one task has to look at every row.
            let held = within.selection.take().filter(|selection| selection.has(range.end));
            let selection =
                within.selection.insert(held.unwrap_or_else(|| {
                    Selection::new(&within.selector, &mut keeper.table.values(), range.end)
                }));
            if is_whole || is_prefix {
                state.total = is_whole.then_some(selection.total() as u64);
                state.has_next = is_whole && selection.total() > range.end;
                entries = selection.entries(range);
            }
            if let Some(feed) = view.feed.as_ref().filter(|_| is_whole && view.goes_back()) {
                entries = within.read_feed((feed, steps), view.placed.entries(), &entries, &mut state);
            }
            let check = base.check;
            self.views[handle].follow_check(check);
        }
        within.answer = (!within.asks_itself).then_some((entries, state));
        self.views[handle].within = Some(within);
    }
}
