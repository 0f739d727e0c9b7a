//! What a row shows of its item now, and what must happen next for it.

use std::rc::Rc;

use super::decide::{Disk, Situation, Step, Supply, decide};
use super::{Fullness, Item, Items, Mode, Phase, is_temporary};
use crate::base::stamp::remaining;
use crate::base::{Check, Error, Failure, Millis, Stamp, Tick, Version};
use crate::engine::context::Context;
use crate::engine::effect::{RowState, Served, Writing};
use crate::engine::freshness::{Evidence, Verdict, judge};
use crate::engine::handles::{ItemId, Job};
use crate::json::Json;
use crate::store::Presence;

/// What a view knows of one row.
#[derive(Clone, Copy)]
pub(crate) struct RowFacts<'a> {
    pub(crate) mode: Mode,
    pub(crate) check: Check,
    /// The item's `revoked_at` when the row began. A read does not chase later invalidations.
    pub(crate) began_revoked_at: Tick,
    pub(crate) is_shown: bool,
    /// The least full copy that will do.
    pub(crate) takes: Fullness,
    /// The version in the ID page, and the latest time that this may be from.
    pub(crate) version: &'a Option<Version>,
    pub(crate) version_at: Millis,
    /// The stamp of its order's latest reply, when the row came into the view.
    pub(crate) named: Option<Stamp>,
    /// When the ID page was fetched, unless it has been invalidated since.
    pub(crate) listed_at: Option<Millis>,
    pub(crate) is_order_stale: bool,
    pub(crate) is_order_coming: bool,
}

/// What a row shows.
pub(crate) struct Showing<J> {
    pub(crate) state: RowState,
    pub(crate) is_stale: bool,
    pub(crate) error: Option<Error>,
    /// The item's handle, and a number that stands for as long as its JSON does.
    pub(crate) body: Option<(J, u32)>,
    /// The optimistic edits to apply to it, and a number that stands for as long as they do.
    pub(crate) edits: Option<(Rc<Vec<J>>, u32)>,
    pub(crate) writing: Option<Box<Writing<J>>>,
    /// The write whose draft it shows, or 0.
    pub(crate) draft: Job,
    /// Whether it is deleted, or being deleted, so that its list is shorter than the backend has said.
    pub(crate) is_gone: bool,
    /// The records in it that are to be fetched.
    pub(crate) records: Vec<ItemId>,
}

impl<J> Default for Showing<J> {
    fn default() -> Self {
        Self {
            state: RowState::Pending,
            is_stale: false,
            error: None,
            body: None,
            edits: None,
            writing: None,
            draft: 0,
            is_gone: false,
            records: Vec::new(),
        }
    }
}

impl<J> Showing<J> {
    pub(super) fn writing(&mut self) -> &mut Writing<J> {
        self.writing
            .get_or_insert_with(|| Box::new(Writing { key: None, is_saving: false, item: None, error: None }))
    }
}

impl<J: Json> Items<J> {
    /// Looks at an item for a row. It starts the read of its record, if that is the next step.
    pub(crate) fn demand(
        &mut self,
        cx: &mut Context<J>,
        handle: ItemId,
        row: &RowFacts,
    ) -> (Showing<J>, Step) {
        if is_temporary(&self.items[handle].id) {
            let mut showing = Showing::default();
            self.show_draft(handle, &mut showing);
            return (showing, Step::Nothing);
        }
        let has_new_version = row.mode != Mode::Peek && self.hear_of_versions(cx, handle, row);
        let (lag, item) = (cx.catalog[self.items[handle].collection].replica_lag, &mut self.items[handle]);
        // An order that names it after it was found absent, and after any replica has caught up, has the last word.
        if let Some((named, copy)) = row.named.zip(item.copy.as_ref()).filter(|_| row.mode != Mode::Peek)
            && copy.body.is_none()
            && !copy.stamp.is_newer_than(&named)
            && (lag == 0.0 || named.at - copy.stamp.at > lag)
        {
            item.revoke_if_absent();
        }
        let is_holder = !cx.catalog[self.items[handle].collection].embeds.is_empty();
        if is_holder {
            self.follow_losses(cx, handle);
        }
        let (situation, error) = self.situation(cx, handle, row);
        let mut step = decide(&situation);
        let item = &self.items[handle];
        let mut showing = item.showing(&situation, step, error);
        if row.mode != Mode::Read {
            self.show_draft(handle, &mut showing);
        }
        let is_comparing = item.phase == Phase::Comparing && showing.state != RowState::Failed;

        if has_new_version && item.is_behind() {
            self.save(cx, handle);
            self.touch(cx, handle);
        }
        if step == Step::ReadDisk {
            self.read(cx, handle);
        }
        if is_comparing && step.is_idle() {
            step = Step::AwaitDisk;
        }
        if is_holder {
            step = self.show_records(cx, handle, row, &mut showing, step);
        }
        (showing, step)
    }

    /// Looks at a record for the row of a holder with the stamp `since`. Only an invalidation that the holder
    /// may predate has it fetched, never its age. Gives the step, whether that row is stale, and any error.
    pub(super) fn demand_record(
        &mut self,
        cx: &mut Context<J>,
        handle: ItemId,
        since: Stamp,
        row: &RowFacts,
    ) -> (Step, bool, Option<Error>) {
        let (item, check) = (&self.items[handle], Check { at: 0.0, force: 0, ..row.check });
        let is_outdated = item.is_behind() || (item.is_revoked() && since.answered() < item.revoked_at);
        let (began_revoked_at, takes) = (item.revoked_at, Fullness::Embedded);
        let is_unread = item.read_at < item.revoked_at && (item.copy.is_none() || item.is_revoked());
        let facts =
            RowFacts { check, began_revoked_at, takes, is_shown: true, version: &None, named: None, ..*row };
        let (situation, error) = self.situation(cx, handle, &facts);
        let is_outdated = is_outdated && situation.supply == Supply::Items;
        let step = match situation.disk {
            _ if is_outdated => decide(&situation),
            Disk::Unread if is_unread && row.mode != Mode::Peek => Step::ReadDisk,
            Disk::Reading => Step::AwaitDisk,
            _ => Step::Nothing,
        };
        if step == Step::ReadDisk {
            self.read(cx, handle);
        }
        (step, is_outdated || situation.is_being_written, error.filter(|_| is_outdated))
    }

    /// Takes in the version that is `listed`, and those of the item's partners. Gives whether one is news.
    fn hear_of_versions(&mut self, cx: &mut Context<J>, handle: ItemId, row: &RowFacts) -> bool {
        let collection = &cx.catalog[self.items[handle].collection];
        let (listed, patience) = (row.version, collection.patience);
        if collection.fields.version.is_none() && listed.is_none() {
            return false;
        }
        let is_news = self.hear_partners(cx, handle);
        let item = &mut self.items[handle];
        let (before, partners_know) = (item.highest_version(), item.is_revoked());
        let is_listed_news = item.announce(listed, row.version_at, patience);
        if is_listed_news {
            self.note_version(cx, handle, before, partners_know);
        }
        is_news || is_listed_news
    }

    /// The situation, and the error of the request that has failed, if one has.
    fn situation(&mut self, cx: &Context<J>, handle: ItemId, row: &RowFacts) -> (Situation, Option<Error>) {
        let writes = cx.intents.covering::<J>(self.owner(cx, handle));
        let is_being_written = writes.are_under_way();
        let can_read = self.can_read(cx, handle);
        let item = &mut self.items[handle];
        let (collection, check) = (&cx.catalog[item.collection], row.check);
        let revoked_at = if row.mode == Mode::Read { row.began_revoked_at } else { item.revoked_at };
        // A reply since the refresh began has answered it, even if the disk's copy was better.
        let is_forced = item.copy.as_ref().is_some_and(|copy| copy.stamp.is_forced(&check))
            && item.fetch.answered_lease() < check.force;
        if is_forced {
            item.lift();
        }
        let (verdict, is_version_listed) = item.verdict(cx, row, revoked_at, is_being_written);
        let is_forced = is_forced && verdict.is_some_and(|verdict| verdict != Verdict::Hidden);

        let is_chasing = item.is_chasing(&check);
        let is_unread = item.read_at < revoked_at.max(check.tick).max(self.groups[item.collection].reread_at);
        let failure =
            item.failure.as_ref().filter(|failure| failure.stands(check.tick, revoked_at.max(check.force)));
        // A backend that has kept to a lower version is asked again once that would be taken.
        let patience_ends = item.patience_ends(collection.patience);
        let is_lagging = |failure: &Failure| {
            failure.error.is_none() && collection.source.is_some() && failure.stamp.at <= patience_ends
        };
        let failure = failure.filter(|failure| !is_lagging(failure) || cx.io.now() <= patience_ends);
        let situation = Situation {
            retry_wait: failure
                .filter(|failure| is_lagging(failure))
                .map(|_| patience_ends + 1.0 - cx.io.now()),
            mode: row.mode,
            verdict,
            supply: match collection.source {
                None => Supply::Pages,
                Some(_) if is_version_listed => Supply::ListedVersion,
                Some(_) => Supply::Items,
            },
            disk: match item.phase {
                Phase::Reading | Phase::Comparing => Disk::Reading,
                Phase::Idle if is_unread && !is_forced && can_read => Disk::Unread,
                _ => Disk::Exhausted,
            },
            is_forced,
            is_being_written,
            awaits_write: item
                .copy
                .as_ref()
                .is_some_and(|copy| writes.hold_back(copy.stamp, item.urged_at, &check))
                && !item.is_behind(),
            is_excused: row.mode == Mode::Watch && (is_chasing || cx.freshness.excuses(revoked_at, &check)),
            has_failed: failure.is_some(),
            is_order_coming: row.is_order_coming && !item.copy.as_ref().is_some_and(|copy| copy.is_refused),
            refresh_wait: (item.fetch.answered_at())
                .map_or(0.0, |last| remaining(collection.policy.min_refresh, last, cx.io.now())),
        };
        (situation, failure.and_then(|failure| failure.error.clone()))
    }
}

impl<J: Json> Item<J> {
    /// The verdict on the copy, and whether the ID page has its version. If it has, the copy is as
    /// young as that page from now on.
    fn verdict(
        &mut self,
        cx: &Context<J>,
        row: &RowFacts,
        revoked_at: Tick,
        is_being_written: bool,
    ) -> (Option<Verdict>, bool) {
        let (collection, check, now) = (&cx.catalog[self.collection], row.check, cx.io.now());
        let is_behind = self.is_behind();
        let Some(copy) = &mut self.copy else { return (None, false) };

        let (trust, stamp) = (collection.trust_version_for, copy.stamp);
        let has_lost_trust =
            (row.version.is_some() || copy.confirmed_at > 0.0) && stamp.is_older(trust, &check, now);
        // A page may lag behind the copy, but not for long.
        let has_fallen = Version::below(row.version, &copy.version)
            && stamp.arrived < check.tick.max(row.named.map_or(0, |named| named.lease))
            && row.listed_at.is_some_and(|at| at - stamp.at > collection.patience);
        let is_listed = !has_lost_trust
            && copy.body.is_some()
            && row.version.as_ref().is_some_and(|version| !version.is_recent(stamp.at))
            && *row.version <= copy.version;
        if let Some(at) = row.listed_at.filter(|_| is_listed && !has_fallen) {
            copy.confirmed_at = copy.confirmed_at.max(at);
        }
        let verdict = judge(&Evidence {
            stamp: Stamp {
                at: if has_lost_trust { stamp.at } else { stamp.at.max(copy.confirmed_at) },
                ..stamp
            },
            check,
            now,
            stale_time: collection.policy.stale_time.min(if has_lost_trust {
                trust
            } else {
                Millis::INFINITY
            }),
            max_age: collection.policy.max_age,
            revoked_at,
            is_behind: is_behind
                || has_fallen
                || (copy.fullness() > row.takes && collection.source.is_some())
                || (row.mode == Mode::Read && is_being_written && copy.stamp.arrived < check.tick),
            is_confirmed: is_listed && !row.is_order_stale,
            is_shown: row.is_shown,
        });
        // What `parse` has refused answers only the views that were waiting for it.
        let verdict =
            if copy.is_refused && copy.stamp.arrived < check.tick { Verdict::Hidden } else { verdict };
        // A whole page may be from a replica that is behind the disk.
        let may_lag = self.phase == Phase::Comparing
            && (copy.version.is_some() || copy.is_second_hand())
            && self.origin.0 == Served::Network;
        ((!may_lag).then_some(verdict), is_listed)
    }

    fn showing(&self, situation: &Situation, step: Step, error: Option<Error>) -> Showing<J> {
        let Situation { mode, verdict, .. } = *situation;
        let is_revoked = verdict == Some(Verdict::Revoked);
        // A read takes an old copy only if the backend cannot be reached.
        let answers_read = step == Step::Nothing
            && self.phase != Phase::Comparing
            && error.as_ref().is_none_or(|error| error.is_transient() && !is_revoked);
        let may_show =
            verdict.is_some_and(|verdict| verdict != Verdict::Hidden) && (mode != Mode::Read || answers_read);
        let mut showing = Showing {
            state: match self.body() {
                Some(_) if may_show => RowState::Ready,
                None if may_show => RowState::Missing,
                _ if error.is_some() => RowState::Failed,
                _ => RowState::Pending,
            },
            is_stale: is_revoked || verdict == Some(Verdict::Old) || situation.is_being_written,
            error,
            body: self.body().filter(|_| may_show).map(|body| (body.handle.clone(), body.revision)),
            ..Showing::default()
        };
        if mode != Mode::Read {
            self.edits.show(&mut showing);
        }
        let is_deleted = self.copy.as_ref().is_some_and(|copy| copy.presence == Presence::Deleted);
        showing.is_gone =
            showing.state == RowState::Removed || (showing.state == RowState::Missing && is_deleted);
        showing
    }
}
