//! Whether a copy is fresh, stale or hidden.

use crate::base::{Check, Millis, Stamp, Tick};

/// All that is known for and against a copy of an item, or of a run of IDs.
#[derive(Clone, Copy, Default)]
pub(crate) struct Evidence {
    pub(crate) stamp: Stamp,
    /// When the view last looked at the age of its data.
    pub(crate) check: Check,
    pub(crate) now: Millis,
    pub(crate) stale_time: Millis,
    pub(crate) max_age: Millis,
    /// The tick of the last invalidation that covers it.
    pub(crate) revoked_at: Tick,
    /// Whether something newer is known to exist.
    pub(crate) is_behind: bool,
    /// Whether a fresh ID page has its version, so that its age does not count.
    pub(crate) is_confirmed: bool,
    /// Whether it is on the screen, from which nothing is taken for its age.
    pub(crate) is_shown: bool,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) enum Verdict {
    Fresh,
    /// Stale, because it is past `staleTime`.
    Old,
    /// Stale, because it was invalidated after its request began.
    Revoked,
    /// Past `maxAge`, and not to be shown.
    Hidden,
}

pub(crate) fn judge(evidence: &Evidence) -> Verdict {
    let Evidence { stamp, check, now, stale_time, max_age, .. } = *evidence;
    let has_expired = stamp.arrived < check.tick && check.at - stamp.at > max_age;
    if has_expired && !evidence.is_shown && !evidence.is_confirmed {
        Verdict::Hidden
    } else if stamp.lease < evidence.revoked_at || evidence.is_behind {
        Verdict::Revoked
    } else if stamp.is_older(stale_time.min(max_age), &check, now) && !evidence.is_confirmed {
        Verdict::Old
    } else {
        Verdict::Fresh
    }
}

#[cfg(test)]
mod tests {
    use super::Verdict::*;
    use super::*;

    #[test]
    fn the_verdicts() {
        let fresh = Evidence {
            stamp: Stamp { at: 995.0, lease: 5, arrived: 9 },
            check: Check { at: 1000.0, tick: 10, force: 0 },
            now: 1000.0,
            stale_time: 10.0,
            max_age: 100.0,
            revoked_at: 5,
            ..Evidence::default()
        };
        let from = |at| Evidence { stamp: Stamp { at, ..fresh.stamp }, ..fresh };
        for (case, evidence, verdict) in [
            ("young", fresh, Fresh),
            ("at staleTime", from(990.0), Old),
            ("from the future", from(2000.0), Old),
            ("old, but its version is listed", Evidence { is_confirmed: true, ..from(0.0) }, Fresh),
            ("past maxAge", from(0.0), Hidden),
            ("past maxAge, but on the screen", Evidence { is_shown: true, ..from(0.0) }, Old),
            ("asked for before a write, and answered after", Evidence { revoked_at: 7, ..fresh }, Revoked),
            ("a higher version exists", Evidence { is_behind: true, is_confirmed: true, ..fresh }, Revoked),
            (
                "arrived since the check",
                Evidence { check: Check { tick: 8, ..fresh.check }, ..from(0.0) },
                Fresh,
            ),
        ] {
            assert_eq!(judge(&evidence), verdict, "{case}");
        }
    }
}
