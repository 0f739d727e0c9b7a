//! Optimistic edits. They are applied in order, on top of the copy that was held when the first
//! was sent, since a newer copy may already include some of them.

use std::rc::Rc;

use super::{Body, Item, Items, Showing};
use crate::base::Tick;
use crate::engine::context::Context;
use crate::engine::effect::RowState;
use crate::engine::handles::{CollectionId, ItemId, Job};
use crate::json::Json;
use crate::rule::Facts;

/// How many edits of writes that have succeeded an item keeps while nothing watches it.
const MAX_UNSEEN: usize = 16;

struct Edit {
    write: Job,
    /// Whether it removes the row, and so has no function.
    removes: bool,
    /// Once its write has succeeded, the lease of a copy that makes it needless.
    until: Option<Tick>,
}

pub(super) struct Edits<J> {
    edits: Vec<Edit>,
    /// Those of the edits, and a number that stands for as long as they do. Rows share them.
    functions: (Rc<Vec<J>>, u32),
    /// How many of them belong to writes under way.
    saving: usize,
    base: Option<Body<J>>,
    /// What they make of that, where the host has said.
    pub(super) result: Option<J>,
    /// When the first began, or `Tick::MAX` while none has been sent.
    since: Tick,
}

impl<J> Default for Edits<J> {
    fn default() -> Self {
        Self {
            edits: Vec::new(),
            functions: Default::default(),
            saving: 0,
            base: None,
            result: None,
            since: 0,
        }
    }
}

impl<J: Json> Edits<J> {
    pub(super) fn is_empty(&self) -> bool {
        self.edits.is_empty()
    }

    /// Whether one of them removes the row.
    pub(super) fn removes(&self) -> bool {
        self.functions.0.len() < self.edits.len()
    }

    /// The copy that they apply to, and their functions.
    pub(super) fn with_base(&self) -> Option<(&Body<J>, &[J])> {
        Some((self.base.as_ref()?, &self.functions.0))
    }

    /// Takes what rules have read of that copy.
    pub(super) fn forget_facts(&mut self) -> Option<Rc<Facts<J>>> {
        self.base.as_mut()?.facts.take()
    }

    /// The item with the edits, and without.
    pub(super) fn edited(&self) -> Option<(J, J)> {
        self.result.clone().zip(self.base.as_ref()?.handle.item())
    }

    /// Whether all their writes had succeeded before something with this `lease` was asked for.
    pub(super) fn precede(&self, lease: Tick) -> bool {
        self.edits.iter().rev().all(|edit| edit.until.is_some_and(|until| lease >= until))
    }

    pub(super) fn is_under_way(&self) -> bool {
        self.edits.iter().rev().any(|edit| edit.until.is_none())
    }

    /// Edits that began before the item was in memory apply to a copy from before them: one that is
    /// stored, or has an earlier `lease`. Those that have not been sent apply to any. Gives whether it is taken.
    pub(super) fn offer_base(&mut self, body: &Option<Body<J>>, lease: Tick) -> bool {
        let revision = |body: &Option<Body<J>>| body.as_ref().map(|body| body.revision);
        let is_open = self.since == Tick::MAX || (self.base.is_none() && lease <= self.since);
        let is_taken =
            is_open && !self.is_empty() && body.is_some() && revision(body) != revision(&self.base);
        if is_taken {
            self.base.clone_from(body);
        }
        is_taken
    }

    pub(super) fn show(&self, showing: &mut Showing<J>) {
        if self.saving > 0 {
            showing.writing().is_saving = true;
        }
        let count = self.functions.0.len();
        if self.removes() {
            showing.state = RowState::Removed;
        }
        if let Some(base) = self
            .base
            .as_ref()
            .filter(|_| count > 0 && (showing.body.is_some() || showing.state == RowState::Ready))
        {
            showing.body = Some((base.handle.clone(), base.revision));
            showing.edits = Some(self.functions.clone());
        }
    }
}

impl<J: Json> Item<J> {
    /// Drops the edits once a copy from after all their writes is here.
    pub(super) fn retire_edits(&mut self) {
        let lease = self.copy.as_ref().filter(|_| !self.is_behind()).map_or(0, |copy| copy.stamp.lease);
        let are_too_many = self.watchers.is_empty() && self.edits.edits.len() > MAX_UNSEEN;
        if !self.edits.is_empty() && self.edits.precede(if are_too_many { Tick::MAX } else { lease }) {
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
        waits: bool,
    ) {
        if self.items[handle].edits.is_empty() {
            let base = self.items[handle].body().cloned().or_else(|| self.body_of_draft(cx, handle));
            let edits = &mut self.items[handle].edits;
            (edits.base, edits.since) = (base, if waits { Tick::MAX } else { cx.io.tick() });
        }
        if waits {
            // A call that is made again after a reload may be the first to want its item.
            self.compare_with_disk(cx, handle);
        }
        let item = &mut self.items[handle];
        let edits = &mut item.edits;
        edits.edits.push(Edit { write, removes: function.is_none(), until: None });
        if let Some(function) = function {
            Rc::make_mut(&mut edits.functions.0).push(function);
            (edits.functions.1, edits.saving) = (cx.io.next_serial(), edits.saving + 1);
        }
        self.touch(cx, handle);
    }

    /// A write of the item is being sent, so a later copy may have its edit already.
    pub(crate) fn fix_base(&mut self, collection: CollectionId, id: &str) {
        if let Some(edits) = self
            .find(collection, id)
            .map(|item| &mut self.items[item].edits)
            .filter(|edits| edits.since == Tick::MAX)
        {
            edits.since = 0;
        }
    }

    /// Takes the edit of a write that has failed off.
    pub(crate) fn undo_edit(&mut self, cx: &mut Context<J>, item: ItemId, write: Job) {
        let edits = &mut self.items[item].edits;
        if let Some(index) = edits.edits.iter().position(|edit| edit.write == write)
            && !edits.edits.remove(index).removes
        {
            let before = edits.edits[..index].iter().filter(|edit| !edit.removes).count();
            Rc::make_mut(&mut edits.functions.0).remove(before);
            (edits.functions.1, edits.saving) = (cx.io.next_serial(), edits.saving - 1);
        }
        self.touch(cx, item);
    }

    /// Leaves the edit of a write that has succeeded until a copy from after now is here.
    pub(crate) fn confirm_edit(&mut self, cx: &mut Context<J>, handle: ItemId, write: Job) {
        let item = &mut self.items[handle];
        // Where a higher version is held than the write's, nothing was revoked or will be fetched.
        let until = cx.freshness.last_notice().min(item.revoked_at);
        // The edits are in the order of their writes' numbers.
        let index = item.edits.edits.partition_point(|edit| edit.write < write);
        if let Some(edit) =
            item.edits.edits.get_mut(index).filter(|edit| edit.write == write && edit.until.is_none())
        {
            edit.until = Some(until);
            item.edits.saving -= usize::from(!edit.removes);
        }
        self.touch(cx, handle);
    }
}
