//! What an item shows of the records that it embeds. Such an item is a *holder*.
//!
//! A holder shows the copy that came in it. Only first-hand news of the record that is newer than
//! the holder, or a copy with a higher version, is laid over that. The holder's own JSON never changes.

use super::decide::Step;
use super::summaries::complete;
use super::{Body, Item, ItemCopy, Items, Mode, Phase, RowFacts, Showing};
use crate::base::{Set, Stamp, Version};
use crate::engine::context::Context;
use crate::engine::effect::RowState;
use crate::engine::handles::{Cached, CollectionId, ItemId};
use crate::json::{Json, Kind, object_text};

/// First-hand news of a record that its copy does not stand for: a patch, a deletion, or a copy that
/// a second-hand one has since replaced.
#[derive(Clone)]
pub(super) struct Layer<J> {
    pub(super) stamp: Stamp,
    /// The record's fields, or `null` if it was deleted.
    pub(super) fields: J,
}

/// An item's part in embedding, as a holder and as a record.
pub(super) struct Embedding<J> {
    /// The records in it at any depth, and the revisions of the bodies that those were found in.
    records: Vec<ItemId>,
    linked: [u32; 2],
    /// Its JSON with what is laid over it: for views, and for reads.
    overlaid: [Option<Body<J>>; 2],
    /// The items in memory that have it among their records.
    pub(super) holders: Set<ItemId>,
    /// The oldest first.
    pub(super) layers: Vec<Layer<J>>,
}

impl<J> Default for Embedding<J> {
    fn default() -> Self {
        let (records, linked, overlaid, holders, layers) = Default::default();
        Self { records, linked, overlaid, holders, layers }
    }
}

/// The fields in which `after` differs from `before`, at any depth.
fn changes<J: Json>(after: &J, before: &J) -> String {
    object_text::<J>(after.keys().into_iter().zip(after.values()).filter_map(|(key, new)| {
        match before.get(&key) {
            Some(old) if old.json() == new.json() => None,
            Some(old) if [old.kind(), new.kind()] == [Kind::Object; 2] => Some((key, changes(&new, &old))),
            _ => Some((key, new.json())),
        }
    }))
}

impl<J: Json> Item<J> {
    pub(super) fn layers(&self) -> &[Layer<J>] {
        self.embedding.as_ref().map_or(&[], |embedding| &embedding.layers)
    }

    pub(super) fn records(&self) -> &[ItemId] {
        self.embedding.as_ref().map_or(&[], |embedding| &embedding.records)
    }

    pub(super) fn holders(&self) -> impl Iterator<Item = ItemId> {
        self.embedding.iter().flat_map(|embedding| &embedding.holders).copied()
    }

    /// Adds a layer, and drops the earlier ones that it hides.
    pub(super) fn add_layer(&mut self, new: Layer<J>) {
        let layers = &mut self.embedding.get_or_insert_default().layers;
        let hides = |top: &Layer<J>, old: &Layer<J>| {
            old.stamp.at <= top.stamp.at
                && (top.fields.kind() == Kind::Null
                    || old.fields.keys().iter().all(|key| top.fields.get(key).is_some()))
        };
        if !layers.iter().any(|old| old.stamp.at == new.stamp.at && old.fields.json() == new.fields.json()) {
            layers.retain(|old| !hides(&new, old));
            layers.insert(layers.partition_point(|old| old.stamp.at <= new.stamp.at), new);
        }
    }

    /// Keeps a first-hand copy that a second-hand one is taking the place of.
    pub(super) fn keep_as_layer(&mut self, copy: &ItemCopy<J>) {
        if let Some(fields) = copy.value().filter(|_| !copy.is_second_hand()) {
            self.add_layer(Layer { stamp: copy.stamp, fields });
        }
    }

    /// Whether anything may be laid over it in any holder.
    pub(super) fn has_news(&self) -> bool {
        let is_news = |copy: &ItemCopy<J>| !copy.is_second_hand() || copy.version.is_some();
        self.copy.as_ref().is_some_and(is_news) || !self.layers().is_empty() || !self.edits.is_empty()
    }

    /// What is laid over a copy with this `version`, in a holder with the stamp `since`. The oldest first.
    fn news(&self, version: &Option<Version>, since: Stamp) -> Vec<Layer<J>> {
        let is_news = |copy: &&ItemCopy<J>| {
            Version::below(version, &copy.version)
                || (!copy.is_second_hand()
                    && !Version::below(&copy.version, version)
                    && copy.stamp.is_newer_than(&since))
        };
        let mut news = self.layers().to_vec();
        news.retain(|layer| layer.stamp.is_newer_than(&since));
        if let Some(copy) = self.copy.as_ref().filter(is_news)
            && let Some(fields) = copy.value()
        {
            let index = news.partition_point(|layer| layer.stamp.at < copy.stamp.at);
            news.insert(index, Layer { stamp: copy.stamp, fields });
        }
        news
    }
}

impl<J: Json> Items<J> {
    /// The JSON of `value`, an item of `collection` with the stamp `since`, as it is to show.
    pub(super) fn overlaid(
        &self,
        cx: &Context<J>,
        collection: CollectionId,
        value: J,
        since: Stamp,
        mode: Mode,
    ) -> J {
        cx.catalog[collection].embeds.iter().fold(value, |value, (path, inner)| {
            let text = path.replace(&value, &|record| self.overlaid_record(cx, *inner, record, since, mode));
            J::parse(&text).unwrap_or(value)
        })
    }

    /// The same for one embedded record. Gives `None` if it is deleted.
    fn overlaid_record(
        &self,
        cx: &Context<J>,
        collection: CollectionId,
        embedded: &J,
        mut since: Stamp,
        mode: Mode,
    ) -> Option<J> {
        let mut value = embedded.clone();
        let entry = cx.catalog[collection].fields.entry(embedded).ok();
        let found = entry.and_then(|entry| Some((self.find(collection, &entry.id)?, entry.version)));
        let Some((record, version)) = found.map(|(record, version)| (&self.items[record], version)) else {
            return Some(value);
        };
        let lay = |fields: &J, value: J| J::parse(&complete(fields, &value, &mut false)).unwrap_or(value);
        let news = record.news(&version, since);
        let is_deleted = news.last().is_some_and(|last| last.fields.kind() == Kind::Null);
        let shows_edits = mode != Mode::Read && !record.edits.precede(since.lease);
        if is_deleted || (shows_edits && record.edits.removes()) {
            return None;
        }
        for Layer { stamp, fields } in news.iter().filter(|layer| layer.fields.kind() != Kind::Null) {
            value = lay(fields, value);
            // The records inside it are as new as what has brought them.
            if cx.catalog[collection].embeds.iter().any(|(path, _)| !path.values(fields).is_empty()) {
                since = *stamp;
            }
        }
        if let Some((after, before)) = record.edits.edited().filter(|_| shows_edits) {
            value = lay(&J::parse(&changes(&after, &before))?, value);
        }
        Some(self.overlaid(cx, collection, value, since, mode))
    }

    /// Adds the records in `value`, an item of `collection`, at any depth.
    fn find_records(
        &mut self,
        cx: &mut Context<J>,
        collection: CollectionId,
        value: &J,
        all: &mut Vec<ItemId>,
    ) {
        for (path, inner) in cx.catalog[collection].embeds.clone().iter() {
            for record in path.values(value).iter().filter(|record| record.kind() == Kind::Object) {
                if let Ok(entry) = cx.catalog[*inner].fields.entry(record) {
                    let item = self.find_or_add(cx, *inner, &entry.id);
                    self.items[item].numeric.get_or_insert(entry.numeric);
                    all.push(item);
                    self.find_records(cx, *inner, record, all);
                }
            }
        }
    }

    /// Ties the holder to the records in its own body and in the one that it shows, so that they stay in
    /// memory with it, and it is touched with them. Gives whether those bodies are new.
    fn link(&mut self, cx: &mut Context<J>, holder: ItemId) -> bool {
        let item = &mut self.items[holder];
        let (collection, own) = (item.collection, item.body().cloned());
        let embedding = item.embedding.get_or_insert_default();
        let bodies = [own, embedding.overlaid.iter().flatten().next().cloned()];
        let revisions = bodies.each_ref().map(|body| body.as_ref().map_or(0, |body| body.revision));
        if std::mem::replace(&mut embedding.linked, revisions) == revisions {
            return false;
        }
        let mut records = Vec::new();
        for value in bodies.iter().flatten().filter_map(|body| body.handle.item()) {
            self.find_records(cx, collection, &value, &mut records);
        }
        self.unlink(cx, holder);
        for &record in &records {
            self.items[record].embedding.get_or_insert_default().holders.insert(holder);
        }
        self.items[holder].embedding.get_or_insert_default().records = records;
        true
    }

    pub(super) fn unlink(&mut self, cx: &mut Context<J>, holder: ItemId) {
        for record in self.items[holder].records().to_vec() {
            self.items[record].embedding.get_or_insert_default().holders.remove(&holder);
            cx.eviction.review(Cached::Item(record));
        }
    }

    /// Makes a holder stale that is older than the deletion of one of its records, or that is stored
    /// while the news of one may be lost.
    pub(super) fn follow_losses(&mut self, cx: &mut Context<J>, holder: ItemId) -> Option<()> {
        self.link(cx, holder);
        let (copy, mut lost_at, mut lacks_copy) = (self.items[holder].copy.clone()?, None, false);
        for &handle in self.items[holder].records() {
            let record = &self.items[handle];
            let is_loss = |layer: &&Layer<J>| {
                layer.fields.kind() == Kind::Null && layer.stamp.is_newer_than(&copy.stamp)
            };
            lost_at =
                lost_at.max(record.layers().iter().filter(is_loss).map(|layer| layer.stamp.lease).max());
            if record.copy.is_none()
                && record.phase == Phase::Idle
                && (record.read_at > 0 || !self.can_read(cx, handle))
            {
                let ledger = cx.storage.ledger();
                let is_outdated = copy.stamp.arrived == 0
                    && (ledger.floor > 0 || ledger.mentions::<J>(self.owner(cx, handle)));
                (lost_at, lacks_copy) = (lost_at.max(is_outdated.then_some(0)), true);
            }
        }
        if lacks_copy {
            self.take_embedded(cx, holder, || copy.value(), copy.stamp);
        }
        let item = &mut self.items[holder];
        item.revoked_at = item.revoked_at.max(lost_at?);
        item.copy.as_mut().map(|copy| copy.stamp.lease = 0)
    }

    /// Lays the news of its records over what a holder's row shows, and has those read or fetched that
    /// are lacking. The row's own `step` comes first. Gives the step that the row waits for.
    pub(super) fn show_records(
        &mut self,
        cx: &mut Context<J>,
        holder: ItemId,
        row: &RowFacts,
        showing: &mut Showing<J>,
        mut step: Step,
    ) -> Step {
        let Some(since) = self.items[holder].copy.as_ref().map(|copy| copy.stamp) else { return step };
        while self.lay_records(cx, holder, since, row.mode, showing.body.as_ref()).is_some()
            && self.link(cx, holder)
        {}
        let overlaid = self.items[holder]
            .embedding
            .as_ref()
            .map(|own| &own.overlaid[usize::from(row.mode == Mode::Read)]);
        if let Some(Some(body)) = overlaid.filter(|_| showing.body.is_some()) {
            showing.body = Some((body.handle.clone(), body.revision));
        }
        let is_idle = step.is_idle();
        let mut waits = false;
        for record in self.items[holder].records().to_vec() {
            let (own, is_stale, error) = self.demand_record(cx, record, since, row);
            showing.is_stale |= is_stale;
            showing.error = showing.error.take().or(error);
            // What a stored holder embeds may have changed long ago, so it must not show before that is known.
            let is_reading = matches!(self.items[record].phase, Phase::Reading | Phase::Comparing);
            waits |= is_reading && since.arrived == 0 && !row.is_shown;
            waits |= row.mode == Mode::Read && (own != Step::Nothing || showing.error.is_some() && is_stale);
            if is_idle && own == Step::Fetch {
                showing.records.push(record);
            } else if is_idle && is_reading {
                step = Step::AwaitDisk;
            }
        }
        if waits && showing.state == RowState::Ready {
            showing.state = if showing.error.is_some() { RowState::Failed } else { RowState::Pending };
            showing.body = None;
        }
        step
    }

    /// Brings the holder's overlaid body up to date with `shown`, the handle of the body that it would show.
    fn lay_records(
        &mut self,
        cx: &mut Context<J>,
        holder: ItemId,
        since: Stamp,
        mode: Mode,
        shown: Option<&(J, u32)>,
    ) -> Option<()> {
        let (item, (handle, _)) = (&self.items[holder], shown?);
        let has_news = item.records().iter().any(|&record| self.items[record].has_news());
        let text = has_news.then(|| handle.item()).flatten().and_then(|own| {
            let text = self.overlaid(cx, item.collection, own.clone(), since, mode).encode()?;
            (!text.same_text(&own.encode()?)).then_some(text)
        });
        let (id, item) = (item.id.clone(), &mut self.items[holder]);
        let bodies = &mut item.embedding.get_or_insert_default().overlaid;
        // The same JSON keeps its handle, so that the row keeps its identity.
        bodies[usize::from(mode == Mode::Read)] = text.and_then(|text| {
            let same = bodies.iter().flatten().find(|body| body.text.same_text(&text)).cloned();
            same.or_else(|| Body::of(cx, &id, text, None))
        });
        Some(())
    }
}
