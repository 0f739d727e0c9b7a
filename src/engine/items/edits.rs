//! Optimistic edits. They are applied in order, on top of the copy that was held when the first
//! began, since a newer copy may already include some of them.

use super::{Body, Item, Items, Showing};
use crate::base::Tick;
use crate::engine::context::Context;
use crate::engine::effect::RowState;
use crate::engine::handles::{ItemId, Job};
use crate::json::Json;

struct Edit<J> {
    write: Job,
    /// `None` removes the row.
    function: Option<J>,
    /// Once its write has succeeded, the lease of a copy that makes it needless.
    until: Option<Tick>,
}

pub(super) struct Edits<J> {
    edits: Vec<Edit<J>>,
    base: Option<Body<J>>,
}

impl<J> Default for Edits<J> {
    fn default() -> Self {
        Self { edits: Vec::new(), base: None }
    }
}

impl<J: Json> Edits<J> {
    pub(super) fn is_empty(&self) -> bool {
        self.edits.is_empty()
    }

    /// Edits that began before the item was in memory apply to its stored copy.
    pub(super) fn offer_base(&mut self, stored: &Option<Body<J>>) {
        if self.base.is_none() && !self.is_empty() {
            self.base.clone_from(stored);
        }
    }

    pub(super) fn show(&self, showing: &mut Showing<J>) {
        for edit in &self.edits {
            if edit.until.is_none() && edit.function.is_some() {
                showing.writing().is_saving = true;
            }
            match (&edit.function, &self.base) {
                (None, _) => showing.state = RowState::Removed,
                (Some(function), Some(base)) if showing.body.is_some() => {
                    showing.body = Some((base.handle.clone(), base.revision));
                    showing.edits.push((function.clone(), edit.write));
                }
                _ => {}
            }
        }
    }
}

impl<J> Item<J> {
    /// Drops the edits once a copy from after all their writes is here.
    pub(super) fn retire_edits(&mut self) {
        let lease = self.copy.as_ref().filter(|_| !self.is_behind()).map_or(0, |copy| copy.stamp.lease);
        let is_needless =
            |edit: &Edit<J>| edit.until.is_some_and(|until| lease >= until || self.watchers.is_empty());
        if self.edits.edits.iter().all(is_needless) {
            self.edits = Edits::default();
        }
    }
}

impl<J: Json> Items<J> {
    /// Shows the item through `function` or, with none, not at all.
    pub(crate) fn begin_edit(
        &mut self,
        cx: &mut Context<J>,
        handle: ItemId,
        write: Job,
        function: Option<J>,
    ) {
        let item = &mut self.items[handle];
        if item.edits.is_empty() {
            item.edits.base = item.body().cloned();
        }
        item.edits.edits.push(Edit { write, function, until: None });
        self.touch(cx, handle);
    }

    /// Takes the edit of a write that has failed off.
    pub(crate) fn undo_edit(&mut self, cx: &mut Context<J>, item: ItemId, write: Job) {
        self.items[item].edits.edits.retain(|edit| edit.write != write);
        self.touch(cx, item);
    }

    /// Leaves the edit of a write that has succeeded until a copy from after now is here.
    pub(crate) fn confirm_edit(&mut self, cx: &mut Context<J>, handle: ItemId, write: Job) {
        let item = &mut self.items[handle];
        // Where a higher version is held than the write's, nothing was revoked or will be fetched.
        let until = cx.freshness.last_notice().min(item.revoked_at);
        for edit in item.edits.edits.iter_mut().filter(|edit| edit.write == write) {
            edit.until.get_or_insert(until);
        }
        self.touch(cx, handle);
    }
}
