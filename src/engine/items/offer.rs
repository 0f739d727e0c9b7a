//! Which of two copies stands. Every copy comes in through here, wherever it is from.

use super::overlay::Layer;
use super::{Body, ItemCopy, Items};
use crate::base::stamp::FIRST_TICK;
use crate::base::{Millis, Stamp, Tick, Version};
use crate::engine::context::Context;
use crate::engine::effect::Served;
use crate::engine::handles::ItemId;
use crate::json::Json;
use crate::source::Found;
use crate::store::Presence;

/// What becomes of a new copy.
#[derive(Clone, Copy, PartialEq, Debug)]
enum Ruling {
    Wins,
    /// It has a higher version.
    Outranks,
    Loses,
    /// It has a lower version.
    Lags,
    /// It has a version that was deleted: a replica still has it, or it has been restored.
    WasDeleted,
}

fn rule<J>(old: &ItemCopy<J>, new: &ItemCopy<J>, served: Served, revoked_at: Tick, now: Millis) -> Ruling {
    if old.presence == Presence::Deleted
        && new.body.is_some()
        && new.version.is_some()
        && new.version <= old.version
    {
        return Ruling::WasDeleted;
    } else if Version::below(&new.version, &old.version) {
        return Ruling::Lags;
    } else if Version::below(&old.version, &new.version) {
        return Ruling::Outranks;
    }
    // After a reset has taken its version, only the time tells whether the disk's copy is the later one.
    let may_be_later =
        old.body.is_some() && old.version.is_none() && new.version.is_some() && old.stamp.at > new.stamp.at;
    let (old, new) = (old.stamp, new.stamp);
    let wins = match served {
        Served::Disk => {
            new.lease >= revoked_at
                && ((old.lease < revoked_at && !may_be_later) || (new.at > old.at && new.at <= now))
        }
        // The app's word is shown, even where it is not trusted to be fresh.
        Served::Memory if new.lease == 0 => true,
        // This is why a slow reply cannot undo a write: the write's result has the later lease.
        Served::Network | Served::Memory => new.replaces(&old, revoked_at),
    };
    if wins { Ruling::Wins } else { Ruling::Loses }
}

impl<J: Json> ItemCopy<J> {
    /// A copy of the JSON `text`, if that is readable. Only a stored one comes with its `bytes`.
    pub(super) fn of(
        cx: &mut Context<J>,
        id: &str,
        text: J,
        bytes: Option<u32>,
        version: Option<Version>,
        stamp: Stamp,
    ) -> Option<Self> {
        let body = Some(Body::of(cx, id, text, bytes)?);
        Some(Self { body, ..Self::tombstone(Presence::Present, version, stamp) })
    }
}

impl<J: Json> Body<J> {
    pub(super) fn of(cx: &mut Context<J>, id: &str, text: J, bytes: Option<u32>) -> Option<Self> {
        Some(Self {
            handle: text.handle(id, bytes.is_some())?,
            bytes: bytes.unwrap_or_else(|| text.byte_len()),
            text,
            revision: cx.io.next_serial(),
            facts: Default::default(),
        })
    }
}

impl<J> ItemCopy<J> {
    pub(super) fn tombstone(presence: Presence, version: Option<Version>, stamp: Stamp) -> Self {
        Self { body: None, presence, version, stamp, list: None, is_refused: false, confirmed_at: 0.0 }
    }
}

impl<J: Json> Items<J> {
    /// Offers an item that has arrived, and then the records in it. Gives false if its version lags.
    pub(super) fn offer_found(
        &mut self,
        cx: &mut Context<J>,
        handle: ItemId,
        found: Found<J>,
        stamp: Stamp,
        served: Served,
    ) -> bool {
        let text = found.text.clone();
        let is_current = self.offer_alone(cx, handle, found, stamp, served);
        self.take_embedded(cx, handle, || J::parse(&text.text().filter(|_| is_current)?), stamp);
        is_current
    }

    /// The same, without those records.
    pub(super) fn offer_alone(
        &mut self,
        cx: &mut Context<J>,
        handle: ItemId,
        Found { entry, text, list }: Found<J>,
        stamp: Stamp,
        served: Served,
    ) -> bool {
        let version = entry.version.filter(|_| stamp.lease == 0 || stamp.lease > cx.freshness.reset_at());
        let item = &mut self.items[handle];
        item.numeric = Some(entry.numeric);
        self.groups[item.collection].numeric = entry.numeric;
        ItemCopy::of(cx, &entry.id, text, None, version, stamp)
            .is_some_and(|copy| self.offer(cx, handle, ItemCopy { list, ..copy }, served))
    }

    /// Offers a tombstone. A deletion has the highest version known. Mere absence is behind that,
    /// since a replica may not have the item yet.
    pub(super) fn offer_tombstone(
        &mut self,
        cx: &mut Context<J>,
        handle: ItemId,
        presence: Presence,
        stamp: Stamp,
    ) {
        let item = &mut self.items[handle];
        let is_deletion = presence == Presence::Deleted;
        if !is_deletion {
            item.forget_old_versions(&None, stamp, cx.catalog[item.collection].patience);
        }
        if let Some(fields) =
            J::parse("null").filter(|_| is_deletion && cx.catalog.is_embedded(item.collection))
        {
            item.add_layer(Layer { stamp, fields });
        }
        let (was, mut version) =
            item.copy.as_ref().map(|copy| (copy.presence, copy.version.clone())).unwrap_or_default();
        if item.announced > version {
            version = if is_deletion { item.announced.clone() } else { version.or(Version::parse("0")) };
        }
        let presence = if was == Presence::Deleted && item.announced <= version { was } else { presence };
        let served = if is_deletion { Served::Memory } else { Served::Network };
        self.offer(cx, handle, ItemCopy::tombstone(presence, version, stamp), served);
    }

    /// Keeps the better of `new` and the copy held. Gives false if the version of `new` lags.
    pub(super) fn offer(
        &mut self,
        cx: &mut Context<J>,
        handle: ItemId,
        mut new: ItemCopy<J>,
        served: Served,
    ) -> bool {
        let (tick, now, item) = (cx.io.next_tick(), cx.io.now(), &mut self.items[handle]);
        if new.version.is_some() && (served == Served::Network || new.stamp.lease > 0) {
            item.forget_old_versions(&new.version, new.stamp, cx.catalog[item.collection].patience);
        }
        let ruling =
            item.copy.as_ref().map_or(Ruling::Wins, |old| rule(old, &new, served, item.revoked_at, now));
        let (before, partners_know) = (item.highest_version(), item.is_revoked());
        let was_first_hand = item.copy.as_ref().is_some_and(|copy| !copy.is_second_hand());
        let is_open = matches!(ruling, Ruling::Wins | Ruling::Loses);
        let preferred = is_open.then(|| item.prefer_first_hand(cx, &mut new)).flatten();
        let wins = preferred.unwrap_or(matches!(ruling, Ruling::Wins | Ruling::Outranks));
        let is_demoted = was_first_hand && item.copy.as_ref().is_some_and(ItemCopy::is_second_hand);
        match (&mut item.copy, ruling) {
            (None, _) => {
                item.origin = (served, tick);
                self.groups[item.collection].holding.add_copy();
            }
            // What is newer than a good copy is good. An absence has no version of its own.
            (Some(old), Ruling::Outranks) if old.body.is_some() => {
                new.stamp.lease = new.stamp.lease.max(old.stamp.lease)
            }
            (Some(old), Ruling::WasDeleted) if served == Served::Network => {
                (old.stamp.lease, old.stamp.arrived) =
                    (old.stamp.lease.max(new.stamp.lease), new.stamp.arrived);
            }
            // The backend has contradicted it, so it is stale until one of them gives way.
            (Some(old), Ruling::Lags)
                if served == Served::Network
                    && !new.is_second_hand()
                    && new.stamp.lease > old.stamp.lease.max(old.stamp.arrived) =>
            {
                old.stamp.lease = 0;
            }
            _ => {}
        }
        // Its holders that are older than the first-hand copy go on showing that.
        if let Some(old) = item.copy.as_ref().filter(|_| cx.catalog.is_embedded(item.collection)) {
            let (winner, loser) = if wins { (&new, old) } else { (old, &new) };
            if winner.is_second_hand() && ruling != Ruling::Lags {
                item.keep_as_layer(&loser.clone());
            } else if let Some(own) =
                item.embedding.as_mut().filter(|_| wins && new.body.is_some() && new.list.is_none())
            {
                own.layers.retain(|layer| layer.stamp.at >= new.stamp.at);
            }
        }
        if wins {
            item.end_chase(&new.version);
            let old = item.copy.take();
            // Only an invalidation says when the item has changed.
            let answers =
                |old: &ItemCopy<J>| old.stamp.lease < item.revoked_at && new.stamp.lease >= item.revoked_at;
            let is_change = (served == Served::Memory
                && item.revoked_at >= cx.freshness.last_notice().max(FIRST_TICK + 1))
                || old.as_ref().is_some_and(answers);
            let was_refused = old.as_ref().is_some_and(|old| old.is_refused);
            // The same JSON keeps its handle, so that the row keeps its identity.
            if let (Some(old), Some(body)) = (old.as_ref().and_then(|old| old.body.as_ref()), &mut new.body)
                && old.text.same_text(&body.text)
            {
                body.clone_from(old);
                new.is_refused = was_refused;
            }
            if item.edits.offer_base(&new.body, if served == Served::Disk { 0 } else { new.stamp.lease }) {
                self.news.rebased.push(handle);
            }
            (item.copy, item.failure) = (Some(new), None);
            if let Some(inherited) = &mut item.inherited {
                inherited.item = None;
            }
            let has_grown = old.as_ref().and_then(|old| self.keep_fields(cx, handle, old)).is_some();
            self.note_copy(cx, handle, old.as_ref(), is_change);
            self.match_draft(cx, handle);
            if served != Served::Disk || has_grown {
                self.save(cx, handle);
            }
        } else if self.keep_fields(cx, handle, &new).is_some() || is_demoted {
            self.save(cx, handle);
        }
        if !partners_know
            && self.items[handle].copy.as_ref().is_some_and(|copy| copy.stamp.lease == 0)
            && served == Served::Network
        {
            // Its record does not say yet that it is stale, and must not be taken for a better copy.
            self.items[handle].read_at = self.items[handle].read_at.max(tick);
        }
        self.note_version(cx, handle, before, partners_know || served == Served::Disk);
        self.touch(cx, handle);
        ruling != Ruling::Lags
    }
}

#[cfg(test)]
mod tests {
    use super::Ruling::*;
    use super::Served::*;
    use super::*;

    fn copy(version: &str, lease: Tick, at: Millis) -> ItemCopy<()> {
        let body = Some(Body { text: (), handle: (), bytes: 0, revision: 0, facts: Default::default() });
        ItemCopy {
            body,
            ..ItemCopy::tombstone(
                Presence::Present,
                Version::parse(version),
                Stamp { at, lease, arrived: 99 },
            )
        }
    }

    #[test]
    fn the_rulings() {
        let deleted = ItemCopy { body: None, presence: Presence::Deleted, ..copy("2", 5, 0.0) };
        for (case, old, new, served, ruling) in [
            ("a later request", copy("", 5, 0.0), copy("", 6, 0.0), Network, Wins),
            ("a slow reply after a write's result", copy("", 6, 0.0), copy("", 4, 9.0), Network, Loses),
            (
                "a higher version from an earlier request",
                copy("1", 6, 0.0),
                copy("2", 4, 0.0),
                Network,
                Outranks,
            ),
            ("a replica that lags", copy("2", 5, 0.0), copy("1", 6, 0.0), Network, Lags),
            ("a replica that has not deleted it", deleted.clone(), copy("2", 6, 0.0), Network, WasDeleted),
            ("a higher version than was deleted", deleted, copy("3", 6, 0.0), Network, Outranks),
            ("another tab's younger copy", copy("", 5, 1.0), copy("", 6, 2.0), Disk, Wins),
            ("an older stored copy", copy("", 5, 2.0), copy("", 6, 1.0), Disk, Loses),
            ("a good stored copy for a revoked one", copy("", 4, 2.0), copy("", 6, 1.0), Disk, Wins),
            ("the app's own copy", copy("", 6, 0.0), copy("", 0, 0.0), Memory, Wins),
        ] {
            assert_eq!(rule(&old, &new, served, 5, 10.0), ruling, "{case}");
        }
    }
}
