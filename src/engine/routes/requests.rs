//! What happens to requests, beside being answered.

use crate::base::{Error, Tick};
use crate::engine::Engine;
use crate::engine::handles::Priority;
use crate::engine::network::{Failed, Purpose};
use crate::json::Json;
use crate::source::read_ids;
use crate::store::{Notice, Reach, Target};

impl<J: Json> Engine<J> {
    /// Takes over the head start's request for the `ids` of a `collection`, as if it had just sent
    /// it. Gives its number.
    pub fn take_over(&mut self, batch: &J) -> Result<u32, Error> {
        let collection = self.cx.catalog.collection_named(&batch.text_at("collection").unwrap_or_default());
        self.network.take_over(&mut self.cx, &mut self.items, collection, read_ids(batch)?)
    }

    /// The lease that a request would have, were it sent now.
    pub fn tick(&mut self) -> Tick {
        self.cx.io.next_tick()
    }

    /// The request with this number was in truth sent earlier, at `lease`, by the head start.
    pub fn backdate(&mut self, number: u32, lease: Tick) {
        self.network.backdate(number, lease);
    }

    /// Answers [`Effect::Authorize`](crate::engine::Effect::Authorize), saying whether the call went well.
    pub fn handle_authorized(&mut self, succeeded: bool) {
        self.network.handle_authorized(&mut self.cx, succeeded);
    }

    /// Answers [`Effect::Lock`](crate::engine::Effect::Lock), saying whether another tab had it.
    pub fn handle_lock(&mut self, lock: u32, waited: bool) {
        self.network.handle_lock(&mut self.cx, &mut self.items, lock, waited);
    }

    /// Tells the owners of requests that have failed for good.
    pub(in crate::engine) fn fail(&mut self, failed: Vec<Failed<J>>) {
        for Failed { purpose, priority, mut error, mut stamp } in failed {
            if let Purpose::Page(page) = &purpose {
                let Err(last) = self.orders[page.order].recover(&mut self.cx, page, error, stamp) else {
                    continue;
                };
                error = last;
            }
            let refusals = if purpose.is_refused_by(&error) { self.refusals(&purpose) } else { Vec::new() };
            if !refusals.is_empty() {
                self.announce(refusals.into_iter().map(Notice::Stale).collect());
                stamp.lease = self.cx.io.next_tick();
            }
            match purpose {
                Purpose::Page(page) => self.orders[page.order].fail(&mut self.cx, &page.ask, error, stamp),
                Purpose::Items { batch, .. } => {
                    batch
                        .into_iter()
                        .for_each(|item| self.items.fail(&mut self.cx, item, Some(error.clone()), stamp));
                    self.cx.io.report_failure(error, priority == Priority::Visible);
                }
            }
        }
    }

    /// What may no longer be shown, now that the backend has refused it.
    fn refusals(&self, purpose: &Purpose<J>) -> Vec<Target> {
        match purpose {
            Purpose::Items { batch, .. } => {
                batch.iter().map(|&item| self.items.target(&self.cx, item, Reach::Denied)).collect()
            }
            Purpose::Page(page) if self.orders[page.order].is_awaited(&page.ask) => {
                let owner = self.orders[page.order].owner(&self.cx);
                vec![Target::new(Reach::Dropped, owner.collection, owner.name, owner.params.unwrap_or(""))]
            }
            Purpose::Page(_) => Vec::new(),
        }
    }
}
