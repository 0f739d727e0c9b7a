//! What to do for a row, as a pure function of its situation.

use crate::base::Millis;
use crate::engine::freshness::Verdict;
use crate::engine::handles::Mode;

/// Where a fresh copy would come from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Supply {
    /// The collection's `items`.
    Items,
    /// The same, but the ID page has the copy's version, so that page is what keeps it fresh.
    ListedVersion,
    /// Only whole pages.
    Pages,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Disk {
    /// It may have a better copy.
    Unread,
    Reading,
    /// It has nothing more to give.
    Exhausted,
}

#[derive(Clone, Copy)]
pub(super) struct Situation {
    pub(super) mode: Mode,
    /// On the copy held, if there is one.
    pub(super) verdict: Option<Verdict>,
    pub(super) supply: Supply,
    pub(super) disk: Disk,
    /// Whether `refresh()` was called since the copy was asked for.
    pub(super) is_forced: bool,
    /// Whether a write under way may be changing the item.
    pub(super) is_being_written: bool,
    /// Whether it is stale only for a write that has just begun, and whose end will have it fetched.
    pub(super) awaits_write: bool,
    /// Whether it is stale for a reason that waits for the view's next check.
    pub(super) is_excused: bool,
    /// Whether a request has failed for good since the view last checked.
    pub(super) has_failed: bool,
    /// How long that stands, if it ends by itself.
    pub(super) retry_wait: Option<Millis>,
    /// Whether the view's order is about to be fetched again.
    pub(super) is_order_coming: bool,
    /// What is left of `minRefreshInterval`.
    pub(super) refresh_wait: Millis,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) enum Step {
    Nothing,
    /// Look again after this long.
    RefreshAfter(Millis),
    ReadDisk,
    AwaitDisk,
    Fetch,
    /// Only a whole page can bring the item.
    FetchPage,
}

impl Step {
    /// Whether the row waits for nothing.
    pub(super) fn is_idle(self) -> bool {
        matches!(self, Self::Nothing | Self::RefreshAfter(_))
    }
}

pub(super) fn decide(situation: &Situation) -> Step {
    let Situation { mode, verdict, supply, refresh_wait, .. } = *situation;
    if mode == Mode::Peek || situation.has_failed {
        return situation
            .retry_wait
            .filter(|_| mode == Mode::Watch)
            .map_or(Step::Nothing, Step::RefreshAfter);
    }
    match verdict {
        None => {}
        // The next ID page may confirm it, and the next whole page replaces it.
        Some(Verdict::Hidden) if situation.is_order_coming && supply != Supply::Items => {
            return Step::Nothing;
        }
        Some(Verdict::Hidden) => {}
        _ if mode == Mode::Ahead => return Step::Nothing,
        _ if situation.is_forced => {}
        _ if situation.is_excused => return Step::Nothing,
        _ if situation.awaits_write && mode != Mode::Read => return Step::Nothing,
        Some(Verdict::Revoked) => {}
        Some(Verdict::Old) if supply == Supply::Items => match mode {
            _ if refresh_wait == 0.0 => {}
            Mode::Watch => return Step::RefreshAfter(refresh_wait),
            _ => return Step::Nothing,
        },
        _ => return Step::Nothing,
    }
    match (situation.disk, supply) {
        (Disk::Unread, _) => Step::ReadDisk,
        (Disk::Reading, _) => Step::AwaitDisk,
        (Disk::Exhausted, Supply::Pages) => Step::FetchPage,
        (Disk::Exhausted, _) => Step::Fetch,
    }
}

#[cfg(test)]
mod tests {
    use super::Step::*;
    use super::Verdict::*;
    use super::*;

    #[test]
    fn the_steps() {
        let none = Situation {
            mode: Mode::Watch,
            verdict: None,
            supply: Supply::Items,
            disk: Disk::Exhausted,
            is_forced: false,
            is_being_written: false,
            awaits_write: false,
            is_excused: false,
            has_failed: false,
            retry_wait: None,
            is_order_coming: false,
            refresh_wait: 0.0,
        };
        let [fresh, old, revoked, hidden] =
            [Fresh, Old, Revoked, Hidden].map(|verdict| Situation { verdict: Some(verdict), ..none });
        let listed = Supply::ListedVersion;
        for (case, situation, step) in [
            ("no copy, the disk unread", Situation { disk: Disk::Unread, ..none }, ReadDisk),
            ("no copy, the disk being read", Situation { disk: Disk::Reading, ..none }, AwaitDisk),
            ("no copy anywhere", none, Fetch),
            ("no copy, and no `items`", Situation { supply: Supply::Pages, ..none }, FetchPage),
            ("no copy, in a peek", Situation { mode: Mode::Peek, ..none }, Nothing),
            ("no copy, after a failure", Situation { has_failed: true, ..none }, Nothing),
            ("no copy, during a write", Situation { is_being_written: true, ..none }, Fetch),
            ("fresh", Situation { disk: Disk::Unread, ..fresh }, Nothing),
            ("fresh, but refreshed", Situation { is_forced: true, ..fresh }, Fetch),
            ("no copy, reading ahead", Situation { mode: Mode::Ahead, ..none }, Fetch),
            ("revoked, reading ahead", Situation { mode: Mode::Ahead, ..revoked }, Nothing),
            ("old", old, Fetch),
            ("old, just fetched", Situation { refresh_wait: 9.0, ..old }, RefreshAfter(9.0)),
            (
                "old, just fetched, in a read",
                Situation { refresh_wait: 9.0, mode: Mode::Read, ..old },
                Nothing,
            ),
            ("old, with its version listed", Situation { supply: listed, ..old }, Nothing),
            ("old, as a write begins", Situation { awaits_write: true, ..old }, Nothing),
            ("revoked, just fetched", Situation { refresh_wait: 9.0, ..revoked }, Fetch),
            ("revoked, but excused", Situation { is_excused: true, ..revoked }, Nothing),
            ("revoked, during a write", Situation { is_being_written: true, ..revoked }, Fetch),
            ("revoked, as a write begins", Situation { awaits_write: true, ..revoked }, Nothing),
            ("the same in a read", Situation { awaits_write: true, mode: Mode::Read, ..revoked }, Fetch),
            ("hidden", Situation { is_order_coming: true, ..hidden }, Fetch),
            (
                "hidden, to be confirmed",
                Situation { is_order_coming: true, supply: listed, ..hidden },
                Nothing,
            ),
            ("hidden, and not confirmed", Situation { supply: listed, ..hidden }, Fetch),
        ] {
            assert_eq!(decide(&situation), step, "{case}");
        }
    }
}
