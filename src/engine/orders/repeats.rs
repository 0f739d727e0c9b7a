//! The last guard against requests without end. However views come to go round in circles, one of
//! their requests then gets the same reply again and again, though nothing new has called for it.

use crate::base::{Ask, Error, Map, Page, Tick, hash};

/// How often one request may get one reply, for one cause.
const MAX_REPEATS: u32 = 20;

/// The replies that an order has had since the latest cause to ask: a view that came to want rows,
/// a check, an invalidation or a push.
#[derive(Default)]
pub(super) struct Repeats {
    cause: Tick,
    counts: Map<u64, u32>,
}

impl Repeats {
    /// There was a cause to ask at this tick.
    pub(super) fn note_cause(&mut self, tick: Tick) {
        if tick > self.cause {
            *self = Self { cause: tick, ..Self::default() };
        }
    }

    /// Counts a reply, and fails if it has come too often.
    pub(super) fn count(&mut self, ask: &Ask, page: &Page) -> Result<(), Error> {
        let (token, first) = (ask.token.as_deref(), page.entries.first().map(|entry| &*entry.id));
        let key = format!("{} {} {} {}", ask.offset, ask.limit, token.unwrap_or(""), first.unwrap_or(""));
        let count = self.counts.entry(hash(&key)).or_default();
        *count += 1;
        if *count > MAX_REPEATS {
            return Err(Error::limit(&[
                "one request got the same page 20 times, and the list did not settle",
            ]));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_request_is_stopped_until_there_is_a_new_cause() {
        let mut repeats = Repeats::default();
        let mut is_taken = |cause, offset| {
            repeats.note_cause(cause);
            repeats.count(&Ask { offset, ..Ask::default() }, &Page::default()).is_ok()
        };
        assert!((1..100).all(|offset| is_taken(1, offset)), "these get on");
        assert_eq!((0..100).filter(|_| is_taken(1, 0)).count(), 20);
        assert!(is_taken(2, 0));
    }
}
