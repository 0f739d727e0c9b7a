//! Reading ahead. Once a view is complete and has rested, it opens a hidden view for each page that
//! is likely to be wanted next. Those fetch only what is not held, tell nobody, and close when done.

use super::{Below, Subject, View, Views};
use crate::base::{Millis, Table};
use crate::engine::context::Context;
use crate::engine::effect::Timer;
use crate::engine::handles::{ListId, ViewId};
use crate::engine::items::Mode;
use crate::engine::options::ViewKind;
use crate::json::Json;

/// How long a complete view rests before it reads ahead.
const REST: Millis = 100.0;
/// Views of one list whose params change faster than this are taken for a search being typed.
const TYPING_GAP: Millis = 300.0;
/// The rest while somebody types, and after an invalidation, since more are likely to follow.
const LONG_REST: Millis = 600.0;

#[derive(Default)]
enum AheadStage {
    /// Its view is not complete, or the page is hidden.
    #[default]
    Waiting,
    Resting,
    /// With the hidden views that are still open.
    Reading(Vec<ViewId>),
}

/// The reading ahead of one view.
#[derive(Default)]
pub(super) struct Ahead {
    stage: AheadStage,
    rests_long: bool,
    /// Whether it has read ahead to the end. Until then an invalidation holds nothing up, or a list
    /// that keeps changing would never be read ahead.
    has_read: bool,
    /// Whether a window last moved towards the start of its list.
    goes_back: bool,
}

impl Ahead {
    pub(super) fn note_move(&mut self, from: u64, to: u64) {
        self.goes_back = if from == to { self.goes_back } else { to < from };
    }
}

/// For each list, the params of its last view, and when that opened.
#[derive(Default)]
pub(super) struct Typing(Table<ListId, (String, Millis)>);

impl<J: Json> View<J> {
    fn pages_ahead(&self, cx: &Context<J>) -> u32 {
        let is_on_screen = self.kind.is_on_screen() && self.mode == Mode::Watch;
        self.list()
            .filter(|_| is_on_screen && self.count > 0)
            .map_or(0, |(list, _)| cx.catalog[list].policy.read_ahead)
    }

    /// Where the pages start that are likely next. A feed's count from its last row.
    fn next_starts(&self, pages: u32) -> Vec<u64> {
        let (size, steps) = (u64::from(self.count), 0..u64::from(pages));
        if self.ahead.goes_back {
            let before = steps.map(|step| step * size).take_while(|distance| *distance < self.start);
            return before.map(|distance| (self.start - distance).saturating_sub(size)).collect();
        }
        let (first, rows_above) =
            if self.kind == ViewKind::Feed { (0, self.rows.len() as u64) } else { (self.start + size, 0) };
        let is_in_list =
            |start: &u64| *start == first || self.order.total.is_none_or(|total| rows_above + start < total);
        steps
            .map(|step| first + step * size)
            .take_while(|start| self.order.has_next && is_in_list(start))
            .collect()
    }
}

impl<J: Json> Views<J> {
    /// A view has been opened by the app.
    pub(super) fn note_typing(&mut self, cx: &Context<J>, view: ViewId) {
        let view = &mut self.views[view];
        if let Some((list, query)) = view.list().filter(|_| view.pages_ahead(cx) > 0) {
            let (params, at) = std::mem::replace(&mut self.typing.0[list], (query.key().into(), cx.io.now()));
            view.ahead.rests_long = params != query.key() && cx.io.now() - at < TYPING_GAP;
        }
    }

    /// Moves a view's reading ahead on, now that the view has been brought up to date.
    pub(super) fn advance_ahead(&mut self, below: &mut Below<J>, handle: ViewId) {
        let view = &mut self.views[handle];

        if let Some(parent) = view.parent {
            if view.order.waits == 0 && !view.has_waiting_rows() {
                self.close_ahead(below, parent, handle);
            }
        } else if view.pages_ahead(below.cx) == 0
            || view.within.is_some()
            || matches!(view.kind, ViewKind::Count | ViewKind::Base)
        {
        } else if view.order.is_revoked && view.ahead.has_read {
            self.stop_ahead(below, handle);
            self.views[handle].ahead.rests_long = true;
        } else if matches!(view.ahead.stage, AheadStage::Waiting)
            && view.is_complete()
            && view.order.error.is_none()
        {
            view.ahead.stage = AheadStage::Resting;
            below.cx.io.arm(Timer::Ahead(handle), if view.ahead.rests_long { LONG_REST } else { REST });
        }
    }

    /// The view has rested. It reads ahead if the page allows that, and else waits to be woken.
    pub(crate) fn read_ahead(&mut self, cx: &mut Context<J>, handle: ViewId) {
        let is_allowed = self.may_read_ahead;
        let Some(view) =
            self.views.get_mut(handle).filter(|view| matches!(view.ahead.stage, AheadStage::Resting))
        else {
            return;
        };
        (view.ahead.stage, view.ahead.rests_long) = (AheadStage::Waiting, false);
        let Some((list, query)) = view.list().filter(|_| is_allowed) else { return };
        let (query, kind, collection, count) = (query.clone(), view.kind, view.collection, view.count);
        // A window's range is read like a page: it does not move.
        let kind = if kind == ViewKind::Window { ViewKind::Page } else { kind };
        let (mut hidden, feed) = (Vec::new(), view.feed.clone());
        for start in view.next_starts(view.pages_ahead(cx)) {
            let view = View::new(cx, kind, Mode::Ahead, collection, Subject::List(list, query.clone()));
            let view = self.add_hidden(handle, View { start, count, feed: feed.clone(), ..view });
            self.mark_dirty(view);
            hidden.push(view);
        }
        self.views[handle].ahead.stage = AheadStage::Reading(hidden);
    }

    /// The page is visible or online again.
    pub(crate) fn resume_ahead(&mut self, below: &mut Below<J>) {
        for view in self.views.handles() {
            if self.views.get(view).is_some_and(|view| view.parent.is_none()) {
                self.advance_ahead(below, view);
            }
        }
    }

    fn close_ahead(&mut self, below: &mut Below<J>, parent: ViewId, hidden: ViewId) {
        if self.views[parent].audit.hidden == Some(hidden) {
            return self.close_audit(below, parent);
        }
        if self.views[parent].keeper.is_some() {
            return self.mark_dirty(parent);
        }
        let ahead = &mut self.views[parent].ahead;
        if let AheadStage::Reading(open) = &mut ahead.stage {
            open.retain(|view| *view != hidden);
            ahead.has_read |= open.is_empty();
        }
        self.unwatch(below, hidden);
    }

    /// Ends a view's reading ahead, until the view is complete again.
    pub(super) fn stop_ahead(&mut self, below: &mut Below<J>, handle: ViewId) {
        match std::mem::take(&mut self.views[handle].ahead.stage) {
            AheadStage::Waiting => {}
            AheadStage::Resting => below.cx.io.disarm(Timer::Ahead(handle)),
            AheadStage::Reading(hidden) => hidden.into_iter().for_each(|view| self.unwatch(below, view)),
        }
    }
}
