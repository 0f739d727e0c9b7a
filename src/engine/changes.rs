//! What the app tells the cache without a write: items that it has, and the backend's changes.

use super::order::Query;
use super::{Engine, Served};
use crate::base::{Error, Millis, Stamp, Version};
use crate::json::Json;
use crate::list::Push;
use crate::source::{Found, read_id};
use crate::store::{Notice, Reach, Target};

impl<J: Json> Engine<J> {
    /// Stores items that the app has. If one is unreadable, none is stored.
    pub fn set(&mut self, collection: &str, items: &J) -> Result<(), Error> {
        let collection = self.collection_named(collection);
        let mut all = Vec::new();
        for item in items.values() {
            all.push(self.collections[collection as usize].fields.item(&item)?);
        }
        for found in all {
            let item = self.item(collection, &found.entry.id);
            if self.items[item].lift() {
                self.lift_items(&[item]);
            }
            self.set_item(item, found, self.now);
        }
        Ok(())
    }

    /// Says that these items may be back, if they were deleted.
    pub(super) fn lift_items(&mut self, items: &[u32]) {
        let lift = |&item: &u32| {
            let owner = self.item_owner(item);
            Notice::Lift(Target::new(Reach::Item, owner.collection, owner.name, ""))
        };
        if !items.is_empty() {
            self.announce(items.iter().map(lift).collect());
        }
    }

    /// Nothing says how old the app's copy is, so it is fresh only if nothing speaks against it.
    pub(super) fn set_item(&mut self, handle: u32, found: Found<J>, at: Millis) {
        self.check_against_disk(handle);
        let (item, version) = (&self.items[handle], &found.entry.version);
        let meets_announced = item.announced.is_some()
            && *version >= item.announced
            && item.blindly_revoked_at < item.revoked_at;
        let is_good = match &item.copy {
            Some(held) if held.body.as_ref().is_some_and(|body| body.text.same_text(&found.text)) => return,
            Some(held) => {
                version.is_some()
                    && held.version.is_some()
                    && (held.stamp.lease >= item.revoked_at || meets_announced)
            }
            None => item.revoked_at <= crate::base::stamp::FIRST_TICK || meets_announced,
        };
        let stamp =
            Stamp { at, lease: if is_good { self.next_tick() } else { 0 }, arrived: self.next_tick() };
        self.offer_found(handle, found, stamp, Served::Memory);
    }

    /// Applies changes, as `cache.apply` takes them but with a `query` for `params`. One that is
    /// malformed is reported and loses no other or, if `strict`, is an error. Gives the job that
    /// ends when they are durable.
    pub fn apply(&mut self, changes: &J, strict: bool) -> Result<u32, Error> {
        for change in changes.values() {
            if let Err(error) = self.apply_change(&change) {
                if strict {
                    return Err(error);
                }
                self.report(Error::new(error.code, &["a change was left out: ", &error.message]));
            }
        }
        Ok(self.when_durable(false))
    }

    fn apply_change(&mut self, change: &J) -> Result<(), Error> {
        let text = |key| change.text_at(key).unwrap_or_default();
        let (op, name) = (text("op"), text("collection"));
        let member = |key| {
            change.member(key).ok_or_else(|| Error::bad(&["it has no `", key, "`: ", &change.excerpt()]))
        };
        let stale =
            |reach, id: &str, detail: &str| vec![Notice::Stale(Target::new(reach, &name, id, detail))];
        let notices = match op.as_str() {
            "reset" => stale(Reach::Reset, "", ""),
            "position" => vec![Notice::Position(text("url"), text("id"))],
            "invalidate-all" => stale(Reach::Items, "", ""),
            "invalidate" | "delete" => {
                let (collection, id) = (self.collection_named(&name), read_id(&member("id")?)?.id);
                let fields = &self.collections[collection as usize].fields;
                let version = change.member("version").and_then(|version| fields.read_version(&version));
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
            "list-invalidate" => stale(
                Reach::Lists,
                &text("list"),
                &change.member("query").map_or_else(|| "".into(), |query| Query::new(query).key),
            ),
            "put" => return self.put_item(&name, &member("item")?),
            "list-add" | "list-delete" => {
                let list = self
                    .list_named(&name, &text("list"))
                    .ok_or_else(|| Error::config(&["there is no list ", &text("list")]))?;
                let delete = op == "list-delete";
                let entry = if delete {
                    read_id(&member("id")?)?
                } else {
                    self.list_fields(list).entry(&member("entry")?)?
                };
                let descending = self.lists[list as usize].descending;
                return self.push(
                    list,
                    &Query::new(member("query")?),
                    Push { entry, delete, reveal: change.flag_at("reveal") == Some(true), descending },
                );
            }
            _ => return Err(Error::bad(&["its `op` is unknown: ", &change.excerpt()])),
        };
        self.announce(notices);
        Ok(())
    }

    fn put_item(&mut self, name: &str, item: &J) -> Result<(), Error> {
        let collection = self.collection_named(name);
        let found = self.collections[collection as usize].fields.item(item)?;
        let item = self.item(collection, &found.entry.id);
        if found.entry.version.is_some() {
            self.check_against_disk(item);
        }
        self.announce(vec![Notice::Stale(Target::new(
            Reach::Item,
            name,
            &found.entry.id,
            Version::stored(&found.entry.version),
        ))]);
        // The log may lag behind a write of the app's. A version shows whether it does.
        let state = &self.items[item];
        let is_old = found.entry.version.is_some()
            && state.copy.as_ref().is_some_and(|held| held.version == found.entry.version);
        let lease = state.copy.as_ref().filter(|_| is_old).map(|held| held.stamp.lease);
        let stamp = Stamp {
            at: self.now,
            lease: lease.unwrap_or_else(|| self.next_tick()),
            arrived: self.next_tick(),
        };
        self.offer_found(item, found, stamp, Served::Memory);
        Ok(())
    }

    /// The last event ID applied from the change stream at `url`, if it has been followed before.
    pub fn position(&self, url: &str) -> Option<&str> {
        self.disk.ledger.standing.iter().find_map(|notice| match notice {
            Notice::Position(its, id) if its == url => Some(id.as_str()),
            _ => None,
        })
    }

    /// Starts a job that ends when the ledger is up to date, or the disk has failed.
    pub fn catch_up(&mut self) -> u32 {
        // A job makes a commit, even an empty one, and a commit reads the ledger.
        self.when_durable(false)
    }
}
