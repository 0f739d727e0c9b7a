//! One ID that the backend refuses must not fail the others. So a batch that is refused is halved, and a
//! half is halved again unless the other half was refused too: then it is likely the request that is.

use super::{Failed, Network, Purpose};
use crate::base::Code;
use crate::engine::context::Context;
use crate::engine::items::Items;
use crate::json::Json;

impl<J: Json> Network<J> {
    /// Gives the requests that have failed for good, and goes on with those that can be halved.
    pub(crate) fn take_failed(&mut self, cx: &mut Context<J>, items: &mut Items<J>) -> Vec<Failed<J>> {
        let is_refusal = |failed: &mut Failed<J>| {
            matches!(failed.purpose, Purpose::Items { .. })
                && failed.error.code == Code::Http
                && matches!(failed.error.status, 400 | 403 | 422)
        };
        let mut all = self.flights.take_failed();
        self.refused.extend(all.extract_if(.., is_refusal));
        let is_due =
            |failed: &mut Failed<J>| failed.purpose.pair().is_none_or(|pair| !self.flights.has_half_of(pair));
        let due: Vec<_> = self.refused.extract_if(.., is_due).collect();
        let pairs: Vec<_> = due.iter().filter_map(|failed| failed.purpose.pair()).collect();
        for failed in due {
            let is_alone = pairs.iter().filter(|pair| Some(**pair) == failed.purpose.pair()).count() < 2;
            match &failed.purpose {
                Purpose::Items { collection, batch, .. } if is_alone && batch.len() > 1 => {
                    let pair = Some(cx.io.next_serial());
                    for half in batch.chunks(batch.len().div_ceil(2)) {
                        let rest =
                            self.send_batch(cx, items, *collection, half.to_vec(), failed.priority, pair);
                        for item in rest {
                            items.cancel_fetch(cx, item);
                        }
                    }
                }
                _ => all.push(failed),
            }
        }
        all.append(&mut self.flights.take_failed());
        all
    }
}
