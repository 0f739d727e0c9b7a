//! Drafts: the rows of optimistic inserts. A draft has a temporary ID until its real item is known,
//! which then takes over its row.

use super::moves::facts_of;
use super::{Body, Items, Showing};
use crate::base::{Entry, Id, Map, Table, Tick};
use crate::engine::context::Context;
use crate::engine::effect::RowState;
use crate::engine::handles::{CollectionId, ItemId, Job, ListId};
use crate::json::Json;
use crate::list::Push;
use crate::rule::Move;
use crate::source::path::Path;

/// Every temporary ID starts with this, and so never goes into a request or a record.
const PREFIX: &str = "pagefill-draft-";

pub(crate) fn is_temporary(id: &str) -> bool {
    id.starts_with(PREFIX)
}

/// A list that a draft goes into.
#[derive(Clone)]
pub(crate) struct Destination<J> {
    pub(crate) list: ListId,
    pub(crate) query: J,
    pub(crate) params: String,
    /// Where it goes. The entry's ID is yet to be filled in.
    pub(crate) push: Push,
}

#[derive(Clone)]
pub(crate) enum Stage<J> {
    Saving,
    /// With what the write threw.
    Failed(J),
    /// At this tick, but the write has not said which item it made. Only a refresh can bring that.
    Saved(Tick),
}

pub(crate) struct Draft<J> {
    pub(crate) write: Job,
    pub(crate) collection: CollectionId,
    /// Its temporary ID.
    pub(crate) key: Id,
    /// The app's own item.
    pub(crate) item: J,
    /// A plain copy of that.
    pub(crate) copy: J,
    /// With none, it goes where the lists' rules put it.
    pub(crate) into: Vec<Destination<J>>,
    /// `matchBy`, and the item's JSON there.
    pub(crate) mark: Option<(Path, String)>,
    pub(crate) stage: Stage<J>,
    pub(crate) began: Tick,
    /// The real item, once that is known.
    pub(crate) real: Option<Entry>,
}

impl<J> Draft<J> {
    /// The ID of its row.
    pub(crate) fn id(&self) -> &Id {
        self.real.as_ref().map_or(&self.key, |real| &real.id)
    }
    /// Where its real item goes.
    pub(crate) fn placings(self) -> Vec<Destination<J>> {
        let Some(real) = self.real else { return Vec::new() };
        let place = |mut into: Destination<J>| {
            into.push.entry = Entry { score: into.push.entry.score, ..real.clone() };
            into
        };
        self.into.into_iter().map(place).collect()
    }
}

impl<J: Json> Draft<J> {
    /// What it is to the lists that have a rule.
    pub(crate) fn as_move(&self) -> Move<J> {
        let entry = self.real.clone().unwrap_or_else(|| Entry::new(&self.key, false));
        Move { is_new: true, is_own: true, ..Move::new(entry, None, facts_of(&self.copy), Tick::MAX) }
    }
}

/// What a draft has left to its real item.
pub(super) struct Inherited<J> {
    key: Id,
    /// It shows until there is a copy.
    pub(super) item: Option<J>,
}

impl<J: Json> Items<J> {
    pub(crate) fn drafts(&self) -> &[Draft<J>] {
        &self.drafts
    }

    /// Whether the drafts or the moves have changed, since this was last asked.
    pub(crate) fn take_changed_predictions(&mut self) -> bool {
        std::mem::take(&mut self.have_predictions_changed)
    }

    fn draft_changed(&mut self, cx: &mut Context<J>, collection: CollectionId, id: &str) {
        self.have_predictions_changed = true;
        self.draft_index.take();
        if let Some(item) = self.find(collection, id) {
            self.touch(cx, item);
        }
    }

    /// Adds a draft. A failed one with the same mark leaves it its row.
    pub(crate) fn add_draft(&mut self, cx: &mut Context<J>, mut draft: Draft<J>) {
        let value =
            |draft: &Draft<J>| draft.mark.as_ref().map(|(_, value)| (draft.collection, value.clone()));
        let is_retried = |old: &Draft<J>| {
            matches!(old.stage, Stage::Failed(_)) && old.mark.is_some() && value(old) == value(&draft)
        };
        let index = self.drafts.iter().position(is_retried).unwrap_or(self.drafts.len());
        if index < self.drafts.len() {
            draft.key = self.drafts.remove(index).key;
        }
        self.draft_changed(cx, draft.collection, &draft.key);
        self.drafts.insert(index, draft);
    }

    /// Whether the draft of `write` must stay one for now. With no score, its item would go on top of
    /// the list, and so change places with an earlier draft there that is still being saved.
    pub(crate) fn waits_its_turn(&self, write: Job) -> bool {
        let Some(index) = self.drafts.iter().position(|draft| draft.write == write) else { return false };
        let shares = |into: &Destination<J>, other: &Destination<J>| {
            into.push.entry.score.is_none() && (into.list, &into.params) == (other.list, &other.params)
        };
        let mut earlier = self.drafts[..index]
            .iter()
            .filter(|draft| matches!(draft.stage, Stage::Saving))
            .flat_map(|draft| &draft.into);
        earlier.any(|other| self.drafts[index].into.iter().any(|into| shares(into, other)))
    }

    /// Takes out the drafts that pass.
    pub(crate) fn remove_drafts(
        &mut self,
        cx: &mut Context<J>,
        goes: &dyn Fn(&Draft<J>) -> bool,
    ) -> Vec<Draft<J>> {
        let gone: Vec<Draft<J>> = self.drafts.extract_if(.., |draft| goes(draft)).collect();
        gone.iter().for_each(|draft| self.draft_changed(cx, draft.collection, draft.id()));
        gone
    }

    /// The write of a draft has ended, having made the item `made` if that is known. Gives the draft,
    /// if its real item is known by now. Else it goes on at `stage` or, with none, is dropped.
    pub(crate) fn end_draft(
        &mut self,
        cx: &mut Context<J>,
        write: Job,
        made: Option<&Entry>,
        stage: Option<Stage<J>>,
    ) -> Option<Draft<J>> {
        let index = self.drafts.iter().position(|draft| draft.write == write)?;
        if let Some(made) = made.filter(|_| self.drafts[index].real.is_none()) {
            self.hand_over(cx, index, made.clone());
        }
        let (waits, draft) = (self.waits_its_turn(write), &mut self.drafts[index]);
        let Some(stage) =
            stage.filter(|stage| draft.real.is_none() || (waits && matches!(stage, Stage::Saved(_))))
        else {
            return self
                .remove_drafts(cx, &|draft| draft.write == write)
                .pop()
                .filter(|draft| draft.real.is_some());
        };
        draft.stage = stage;
        let (collection, key) = (draft.collection, draft.key.clone());
        self.draft_changed(cx, collection, &key);
        None
    }

    fn hand_over(&mut self, cx: &mut Context<J>, index: usize, real: Entry) {
        let (collection, id) = (self.drafts[index].collection, real.id.clone());
        let (handle, draft) = (self.find_or_add(cx, collection, &id), &mut self.drafts[index]);
        let item = &mut self.items[handle];
        let own = item.copy.is_none().then(|| draft.item.clone());
        item.inherited = Some(Box::new(Inherited { key: draft.key.clone(), item: own }));
        draft.real = Some(real);
        self.draft_changed(cx, collection, &id);
    }

    /// A copy has come, which may be the real item of a draft.
    pub(super) fn match_draft(&mut self, cx: &mut Context<J>, handle: ItemId) -> Option<()> {
        let item = &self.items[handle];
        let is_open = |draft: &Draft<J>| draft.collection == item.collection && draft.real.is_none();
        self.drafts.iter().find(|draft| is_open(draft) && draft.mark.is_some())?;
        let value = J::parse(&item.body()?.text.text()?)?;
        let has_mark =
            |(path, mark): &(Path, String)| path.value(&value).is_some_and(|found| found.plain() == *mark);
        let index = self
            .drafts
            .iter()
            .position(|draft| is_open(draft) && draft.mark.as_ref().is_some_and(has_mark))?;
        self.hand_over(cx, index, self.entry(handle));
        Some(())
    }

    fn draft_of(&self, collection: CollectionId, id: &Id) -> Option<&Draft<J>> {
        self.drafts.first()?;
        let indexes = self.draft_index.get_or_init(|| {
            let mut indexes = Table::<CollectionId, Map<Id, usize>>::default();
            for (index, draft) in self.drafts.iter().enumerate().rev() {
                indexes[draft.collection].insert(draft.id().clone(), index);
            }
            indexes
        });
        Some(&self.drafts[*indexes[collection].get(id)?])
    }

    /// What the edits of a row apply to that has only been inserted so far.
    pub(super) fn body_of_draft(&self, cx: &mut Context<J>, handle: ItemId) -> Option<Body<J>> {
        let item = &self.items[handle];
        Body::of(cx, &item.id, self.draft_of(item.collection, &item.id)?.copy.encode()?, None)
    }

    /// Adds to what a row shows what its draft calls for, if it has or had one.
    pub(super) fn show_draft(&self, handle: ItemId, showing: &mut Showing<J>) {
        let item = &self.items[handle];
        let draft = self.draft_of(item.collection, &item.id);
        let own = item
            .inherited
            .as_ref()
            .map_or(draft.map(|draft| &draft.item), |inherited| inherited.item.as_ref());
        // One that has its own ID is absent until it is saved.
        let is_unsaved = showing.state == RowState::Missing
            && draft.is_some_and(|draft| matches!(draft.stage, Stage::Saving));
        if let Some(own) =
            own.filter(|_| is_unsaved || matches!(showing.state, RowState::Pending | RowState::Failed))
        {
            (showing.state, showing.is_stale) = (RowState::Ready, item.inherited.is_some());
            showing.writing().item = Some(own.clone()).filter(|_| item.edits.is_empty());
            item.edits.show(showing);
        } else if is_temporary(&item.id) {
            showing.state = RowState::Missing;
        }
        if let Some(inherited) = &item.inherited {
            showing.writing().key = Some(inherited.key.clone());
        }
        match draft.map(|draft| (&draft.stage, draft.write)) {
            Some((Stage::Saving, write)) => (showing.writing().is_saving, showing.draft) = (true, write),
            Some((Stage::Failed(error), write)) => {
                (showing.writing().error, showing.draft) = (Some(error.clone()), write)
            }
            _ => {}
        }
    }
}
