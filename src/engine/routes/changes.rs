//! What the app changes: writes, items that it has, and the backend's log.

use crate::base::{Error, Version};
use crate::engine::orders::Query;
use crate::engine::storage::OnFailure;
use crate::engine::{Engine, Job};
use crate::json::Json;
use crate::list::Push;
use crate::source::read_id;
use crate::store::{Notice, Origin, Reach, Target};

fn member<J: Json>(change: &J, key: &str) -> Result<J, Error> {
    change.member(key).ok_or_else(|| Error::bad(&["it has no `", key, "`: ", &change.excerpt()]))
}

impl<J: Json> Engine<J> {
    /// Starts a job that ends when the notices so far are on disk and the ledger is up to date, or
    /// the disk has failed.
    pub fn catch_up(&mut self) -> Job {
        self.cx.storage.when_durable(&mut self.cx.io, OnFailure::GoOn)
    }

    /// Begins a write. `spec` has `collection` and `ids`, and may have `remove`, `optimistic` and
    /// `lists`, as `{ collection, name }`. Gives the write's number, which is also that of the
    /// job after which the app may write.
    pub fn begin_write(&mut self, spec: &J) -> Result<Job, Error> {
        let (write, notices) = self.writes.begin(&mut self.cx, &mut self.items, spec)?;
        self.announce_from(notices, Origin::WriteBeginning);
        self.writes.began(write, self.cx.io.tick());
        Ok(write)
    }

    /// Ends a write. `result` is what it returned, or `None` if it failed. Gives the job that
    /// ends when the second invalidation is durable.
    pub fn end_write(&mut self, write: Job, result: Option<J>, use_result: bool) -> Job {
        if let Some((rounds, ending)) =
            self.writes.end(&mut self.cx, &mut self.items, write, result, use_result)
        {
            rounds.into_iter().for_each(|notices| self.announce(notices));
            self.writes.finish(&mut self.cx, &mut self.items, ending);
        }
        self.catch_up()
    }

    /// Stores items that the app has. If one is unreadable, none is stored.
    pub fn set(&mut self, collection: &str, items: &J) -> Result<(), Error> {
        let (collection, now) = (self.cx.catalog.collection_named(collection), self.cx.io.now());
        let fields = &self.cx.catalog[collection].fields;
        for found in items.values().iter().map(|item| fields.item(item)).collect::<Result<Vec<_>, _>>()? {
            let item = self.items.find_or_add(&mut self.cx, collection, &found.entry.id);
            if self.items.undelete(item) {
                self.announce_restored(item);
            }
            self.items.set(&mut self.cx, item, found, now);
        }
        Ok(())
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
            "reset" => stale(Reach::Reset, "", ""),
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
                if op == "invalidate" && version.is_none() {
                    notices.push(Notice::Lift(Target::new(Reach::Item, &name, &id, "")));
                }
                notices
            }
            _ => return Err(Error::bad(&["its `op` is unknown: ", &change.excerpt()])),
        };
        self.announce(notices);
        Ok(())
    }

    fn put(&mut self, name: &str, item: &J) -> Result<(), Error> {
        let collection = self.cx.catalog.collection_named(name);
        let found = self.cx.catalog[collection].fields.item(item)?;
        let target = Target::new(Reach::Item, name, &found.entry.id, Version::stored(&found.entry.version));
        self.announce(vec![Notice::Stale(target)]);
        let item = self.items.find_or_add(&mut self.cx, collection, &found.entry.id);
        self.items.put(&mut self.cx, item, found);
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
        let push = Push {
            entry,
            delete,
            reveal: change.flag_at("reveal") == Some(true),
            descending: cx.catalog[list].descending,
        };
        let tick = cx.io.next_tick();
        let notice = self.orders.push(cx, list, &Query::new(member(change, "query")?), push, tick)?;
        self.views.record_anew(cx, collection);
        cx.storage.queue_notices(vec![notice], tick);
        Ok(())
    }

    /// The last event ID applied from the change stream at `url`, if it has been followed before.
    pub fn position(&self, url: &str) -> Option<&str> {
        self.cx.storage.ledger().position(url)
    }
}
