//! What the app changes with no write: items that it has, and the backend's log.

use crate::base::{Error, Version};
use crate::engine::handles::{CollectionId, ListId};
use crate::engine::items::is_temporary;
use crate::engine::orders::Query;
use crate::engine::storage::OnFailure;
use crate::engine::{Engine, Job};
use crate::json::{Json, Kind};
use crate::list::Push;
use crate::source::read_id;
use crate::store::{Notice, Reach, Target};

fn member<J: Json>(change: &J, key: &str) -> Result<J, Error> {
    change.member(key).ok_or_else(|| Error::bad(&["it has no `", key, "`: ", &change.excerpt()]))
}

impl<J: Json> Engine<J> {
    /// Starts a job that ends when the notices so far are on disk and the ledger is up to date, or
    /// the disk has failed.
    pub fn catch_up(&mut self) -> Job {
        self.cx.storage.when_durable(&mut self.cx.io, OnFailure::GoOn)
    }

    /// Stores items that the app has. If one is unreadable, none is stored.
    pub fn set(&mut self, collection: &str, items: &J) -> Result<(), Error> {
        let (collection, now) = (self.cx.catalog.collection_named(collection), self.cx.io.now());
        let fields = &self.cx.catalog[collection].fields;
        let mut all = Vec::new();
        for item in &items.values() {
            all.push(fields.item(item)?);
        }
        for found in all {
            let item = self.items.find_or_add(&mut self.cx, collection, &found.entry.id);
            if self.items.undelete(item) {
                self.announce_restored(item);
            }
            self.items.set(&mut self.cx, item, found, now);
        }
        Ok(())
    }

    /// The app's `parse` has refused the copies of the `ids` of `spec`.
    pub fn refuse(&mut self, collection: &str, spec: &J) {
        let collection = self.cx.catalog.collection_named(collection);
        for id in spec.values_at("ids").iter().filter_map(J::text) {
            self.items.refuse(&mut self.cx, collection, &id);
        }
    }

    /// Applies changes, as `cache.apply` takes them but with a `query` for `params`. One that is
    /// malformed is reported and loses no other or, if `strict`, is an error. Gives the job that
    /// ends when they are durable.
    pub fn apply(&mut self, changes: &J, strict: bool) -> Result<Job, Error> {
        let result = changes.values().iter().try_for_each(|change| match self.apply_change(change) {
            Err(error) if !strict => {
                self.cx.io.report(Error::new(error.code, &["a change was left out: ", &error.message]));
                Ok(())
            }
            result => result,
        });
        self.orders.apply_pushes(&mut self.cx);
        result.map(|()| self.catch_up())
    }

    fn apply_change(&mut self, change: &J) -> Result<(), Error> {
        let text = |key| change.text_at(key).unwrap_or_default();
        let (op, name) = (text("op"), text("collection"));
        let stale =
            |reach, id: &str, detail: &str| vec![Notice::Stale(Target::new(reach, &name, id, detail))];
        let notices = match op.as_str() {
            "put" => return self.put(&name, &member(change, "item")?),
            "list-add" | "list-delete" => return self.push(&name, change, op == "list-delete"),
            "patch" => return self.patch(&name, change),
            "reset" => stale(Reach::Reset, "", ""),
            "invalidate-everything" => stale(Reach::All, "", ""),
            "drop" => stale(Reach::Dropped, &text("list"), ""),
            "position" => vec![Notice::Position(text("url"), text("id"))],
            "invalidate-all" => stale(Reach::Items, "", ""),
            "list-invalidate" => stale(
                Reach::Lists,
                &text("list"),
                change.member("query").map(Query::new).as_ref().map_or("", Query::key),
            ),
            "invalidate" | "delete" => {
                let (collection, id) =
                    (self.cx.catalog.collection_named(&name), read_id(&member(change, "id")?)?.id);
                let version = change
                    .member("version")
                    .and_then(|version| self.cx.catalog[collection].fields.read_version(&version));
                let mut notices = stale(
                    if op == "delete" { Reach::Gone } else { Reach::Item },
                    &id,
                    Version::stored(&version),
                );
                if op == "invalidate" && self.items.may_share_time(collection, &id, &version) {
                    notices.append(&mut stale(Reach::Item, &id, ""));
                }
                if op == "invalidate" && version.is_none() {
                    notices.push(Notice::Lift(Target::new(Reach::Item, &name, &id, "")));
                }
                notices
            }
            _ => return Err(Error::bad(&["its `op` is unknown: ", &change.excerpt()])),
        };
        self.announce_unexplained(notices);
        if change.flag_at("lazy") == Some(true) {
            self.cx.freshness.make_lazy();
        }
        Ok(())
    }

    fn put(&mut self, name: &str, item: &J) -> Result<(), Error> {
        let collection = self.cx.catalog.collection_named(name);
        let found = self.cx.catalog[collection].fields.item(item)?;
        let item = self.items.find_or_add(&mut self.cx, collection, &found.entry.id);
        let mut notices = self.notices_of_change(collection, &found.entry.id, &found.entry.version);
        // The echo of what is held is no second edit.
        notices.truncate(if self.items.has_text(item, &found.text) { 1 } else { 2 });
        self.announce(notices);
        self.items.put(&mut self.cx, item, found);
        Ok(())
    }

    /// That the item has this version and, where that may not show it, that it has changed.
    fn notices_of_change(
        &self,
        collection: CollectionId,
        id: &str,
        version: &Option<Version>,
    ) -> Vec<Notice> {
        let stale =
            |detail| Notice::Stale(Target::new(Reach::Item, &self.cx.catalog[collection].name, id, detail));
        let mut notices = vec![stale(Version::stored(version))];
        notices.extend(self.items.may_share_time(collection, id, version).then(|| stale("")));
        notices
    }

    fn patch(&mut self, name: &str, change: &J) -> Result<(), Error> {
        let (id, fields) = (read_id(&member(change, "id")?)?.id, member(change, "fields")?);
        if fields.kind() != Kind::Object {
            return Err(Error::bad(&["its `fields` must be an object: ", &change.excerpt()]));
        }
        let collection = self.cx.catalog.collection_named(name);
        let (item, version) = (
            self.items.find_or_add(&mut self.cx, collection, &id),
            self.cx.catalog[collection].fields.version_of(&fields),
        );
        let was_up_to_date = self.items.is_up_to_date(&self.cx, item);
        let announce = if self.items.has_body(item) { Self::announce } else { Self::announce_unexplained };
        announce(self, self.notices_of_change(collection, &id, &version));
        self.items.patch(&mut self.cx, item, &fields, was_up_to_date);
        self.follow_unseen_change(name, &id);
        Ok(())
    }

    fn push(&mut self, collection: &str, change: &J, delete: bool) -> Result<(), Error> {
        let (cx, name) = (&mut self.cx, change.text_at("list").unwrap_or_default());
        let list = cx
            .catalog
            .list_named(collection, &name)
            .ok_or_else(|| Error::config(&["there is no list ", &name]))?;
        let entry = if delete {
            read_id(&member(change, "id")?)?
        } else {
            cx.catalog.list_fields(list).entry(&member(change, "entry")?)?
        };
        if cx.catalog[list].score.is_some() && entry.score.is_none() && !delete {
            return Err(Error::bad(&["the entry ", &entry.id, " has no score"]));
        }
        let push = Push {
            entry,
            delete,
            reveal: change.flag_at("reveal") == Some(true),
            descending: cx.catalog[list].descending,
            is_last: false,
        };
        self.push_into(list, member(change, "query")?, push)
    }

    /// [`Orders::apply_pushes`](crate::engine::orders::Orders::apply_pushes) must follow.
    pub(super) fn push_into(&mut self, list: ListId, query: J, push: Push) -> Result<(), Error> {
        if is_temporary(&push.entry.id) {
            return Err(Error::config(&["a temporary ID cannot be pushed"]));
        }
        let collection = self.cx.catalog.collection_of(list).name.clone();
        if !push.delete && self.items.is_absent(self.cx.catalog[list].collection, &push.entry.id) {
            self.announce(vec![Notice::Lift(Target::new(Reach::Item, &collection, &push.entry.id, ""))]);
        }
        let cx = &mut self.cx;
        let tick = cx.io.next_tick();
        let notice = self.orders.push(cx, (list, &Query::new(query)), push, tick)?;
        self.views.record_anew(cx, &collection);
        self.queue_notices(vec![notice], tick);
        Ok(())
    }

    /// The last event ID applied from the change stream at `url`, if it has been followed before.
    pub fn position(&self, url: &str) -> Option<&str> {
        self.cx.storage.ledger().position(url)
    }
}
