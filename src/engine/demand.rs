//! Whether a row's copy may be shown, whether it is stale, and whether to read or fetch it.

use super::item::Phase;
use super::rows::Shown;
use super::view::Kind;
use super::{Engine, RowState, Served};
use crate::base::stamp::remaining;
use crate::base::{Check, Error};
use crate::json::Json;

impl<J: Json> Engine<J> {
    /// What a row can show now, and whether it waits for the disk or the network, and for the network.
    pub(super) fn demand(&mut self, handle: u32, index: u32) -> (Shown, [bool; 2]) {
        let (now, item_handle) = (self.now, self.views[handle].rows[index as usize].item);
        let held = !self.intents.is_empty() && self.is_held(self.item_owner(item_handle));
        let view = &self.views[handle];
        let (row, listing, item) = (&view.rows[index as usize], &view.listing, &mut self.items[item_handle]);
        let collection = &self.collections[view.collection as usize];
        let (policy, check) =
            (collection.policy, Check { at: row.checked_at, tick: row.checked, force: view.check.force });

        let listed_before_reset = listing.oldest.is_some_and(|(_, lease)| lease < self.disk.reset_at);
        let version = if listed_before_reset { &None } else { &row.entry.version };
        let announces = !view.is_peek && item.announce(version) && item.is_behind();
        // A version in the ID page speaks for a copy that has it.
        let trust = collection.trust_version_for;
        let is_trusted = item
            .copy
            .as_ref()
            .is_none_or(|copy| trust.is_infinite() || !copy.stamp.is_older(trust, &check, now));
        let vouched = is_trusted
            && item
                .copy
                .as_ref()
                .is_some_and(|copy| copy.body.is_some() && version.is_some() && *version <= copy.version);
        if item.copy.as_ref().is_some_and(|copy| copy.stamp.is_forced(&check)) {
            item.lift();
        }
        if let (Some(copy), Some((at, _))) = (
            item.copy.as_mut().filter(|_| vouched && !listing.revoked && trust.is_infinite()),
            listing.oldest,
        ) {
            copy.stamp.at = if copy.stamp.at > now { at } else { copy.stamp.at.max(at) };
        }
        let confirmed = vouched && !listing.stale;
        let expired = item.copy.as_ref().is_some_and(|copy| {
            let too_old = copy.stamp.arrived < check.tick && check.at - copy.stamp.at > policy.max_age;
            too_old && row.shown.state == RowState::Pending && !confirmed
        });
        let copy = item.copy.as_ref().filter(|copy| {
            let may_lag = item.unchecked && copy.version.is_some() && item.origin.0 == Served::Network;
            !expired && !may_lag
        });
        let floor = if view.is_read { row.floor } else { item.revoked_at };
        let gave_up = item.failure.as_ref().filter(|failure| {
            failure.stamp.arrived > check.tick && failure.stamp.lease >= floor.max(check.force)
        });
        let forced = copy.is_some_and(|copy| copy.stamp.is_forced(&check));
        let revoked = copy.is_some_and(|copy| {
            copy.stamp.lease < floor
                || item.is_behind()
                || (view.is_read && held && copy.stamp.arrived < check.tick)
        });
        let aged = copy
            .is_some_and(|copy| copy.stamp.is_older(policy.stale_time.min(policy.max_age), &check, now))
            && !confirmed
            || (!is_trusted && version.is_some());

        let has_source = collection.source.is_some();
        let awaits_order = (vouched || !has_source)
            && view.list.is_some()
            && (listing.deferred || listing.fetching || listing.waits > 0);
        let wait = item.answered_at.map_or(0.0, |last| remaining(policy.min_refresh, last, now));
        let by_age = aged && !vouched && !held && has_source;
        let needed = (copy.is_none() && !(expired && awaits_order))
            || forced
            || (revoked && (!held || view.is_read))
            || (by_age && wait == 0.0);
        let needed = needed && gave_up.is_none() && !view.is_peek;

        let mut shown = Shown { stale: revoked || aged || held, ..Shown::default() };
        shown.error = gave_up.and_then(|failure| failure.error.clone());
        let serves = !view.is_read
            || (!needed
                && !item.unchecked
                && shown.error.as_ref().is_none_or(|error| error.is_transient() && !revoked));
        shown.state = match copy.filter(|_| serves) {
            Some(copy) if copy.body.is_some() => RowState::Ready,
            Some(_) => RowState::Missing,
            None if shown.error.is_some() => RowState::Failed,
            None => RowState::Pending,
        };
        let (has_copy, unchecked, is_list, is_warm) =
            (copy.is_some(), item.unchecked, view.list.is_some(), view.kind == Kind::Warm);
        let unread = item.read_at < floor.max(check.tick).max(collection.reread) && !(forced && has_copy);
        let order_predates = listing.oldest.is_some_and(|(_, lease)| lease < floor);
        let retries_later = by_age && wait > 0.0 && !needed && !view.is_read;
        if retries_later {
            self.wake_later(handle, wait);
        }
        if announces {
            self.save_item(item_handle);
            self.touch_item(item_handle);
        }
        if !needed {
            let waits = unchecked && shown.state != RowState::Failed;
            return (shown, [waits, false]);
        }
        if self.items[item_handle].phase == Phase::Idle && unread && self.reads_items(item_handle) {
            self.read_item(item_handle);
        }
        let item = &self.items[item_handle];
        if item.phase == Phase::Reading {
            return (shown, [true, false]);
        }
        if has_source {
            self.queue_item(item_handle, is_warm);
            return (shown, [true, true]);
        }
        // With whole pages alone, the page brings the item.
        self.views[handle].mended &= !order_predates || awaits_order;
        let waits = is_list && (awaits_order || self.views[handle].relist || self.mend_view(handle));
        if !waits && shown.state == RowState::Pending {
            let name = &self.collections[self.views[handle].collection as usize].name;
            shown.error = self.views[handle].listing.error.clone().or_else(|| {
                Some(Error::config(&[
                    "the collection ",
                    name,
                    " has no `items` source to fetch ",
                    &self.items[item_handle].id,
                    " from",
                ]))
            });
            shown.state = RowState::Failed;
        }
        if waits {
            self.views[handle].awaits_page = true;
        }
        (shown, [false, false])
    }
}
