//! One gate for each source. A 429 or a 401 is about the source, not about one request, so it holds
//! back every other request to it.

use crate::base::{Error, Millis};
use crate::engine::items::Carrier;

/// The longest that a request waits because the backend has asked it to.
pub(super) const MAX_RETRY_AFTER: Millis = 60_000.0;

struct Gate {
    source: Carrier,
    /// The time before which the backend wants no request.
    opens_at: Millis,
    error: Error,
    /// Whether a request has just given up, so that those behind it share its failure.
    has_failed: bool,
}

/// What becomes of a request that is about to be sent.
pub(super) enum Passage {
    Go,
    Wait(Millis),
    Fail(Error),
}

#[derive(Default)]
pub(super) struct Gates(Vec<Gate>);

impl Gates {
    pub(super) fn shut(&mut self, source: Carrier, opens_at: Millis, error: Error, has_failed: bool) {
        let old = self.0.extract_if(.., |gate| gate.source == source).next();
        let opens_at = old.as_ref().map_or(opens_at, |old| old.opens_at.max(opens_at));
        let has_failed = has_failed || old.is_some_and(|old| old.has_failed);
        self.0.push(Gate { source, opens_at, error, has_failed });
    }

    pub(super) fn passage(&self, source: Carrier, now: Millis) -> Passage {
        match self.0.iter().find(|gate| gate.source == source) {
            Some(gate) if gate.has_failed || gate.opens_at - now > MAX_RETRY_AFTER => {
                Passage::Fail(gate.error.clone())
            }
            Some(gate) if gate.opens_at > now => Passage::Wait(gate.opens_at - now),
            _ => Passage::Go,
        }
    }

    /// A wait is over, whatever the clock says.
    pub(super) fn open(&mut self, source: Carrier, opens_at: Millis) {
        self.0.retain(|gate| gate.source != source || gate.has_failed || gate.opens_at > opens_at);
    }

    /// All that was waiting has had its turn. A later request has a cause of its own.
    pub(super) fn forget_failures(&mut self, now: Millis) {
        self.0.retain_mut(|gate| {
            gate.has_failed = false;
            gate.opens_at > now
        });
    }
}
