//! What happens to requests, beside being answered.

use crate::base::Error;
use crate::engine::Engine;
use crate::engine::handles::Priority;
use crate::engine::network::{Failed, Purpose};
use crate::engine::options::ViewSpec;
use crate::engine::orders::{Query, Rows};
use crate::json::Json;
use crate::source::read_ids;
use crate::store::{Notice, Reach, Target};

impl<J: Json> Engine<J> {
    /// Takes over the head start's request for the views of `specs`, as if it had just sent it: for
    /// the first `limit` rows of their list or, with no list, for their IDs. Gives its number.
    pub fn take_over(&mut self, specs: &[J], limit: u32, is_whole: bool) -> Result<u32, Error> {
        let (cx, ViewSpec { collection, list, .. }) = (&mut self.cx, specs[0].decode()?);
        let list = list.and_then(|list| cx.catalog.list_named(&collection, &list));
        let Some((list, query)) = list.zip(specs[0].member("query")) else {
            let collection = cx.catalog.collection_named(&collection);
            return self.network.take_over_batch(cx, &mut self.items, collection, read_ids(&specs[0])?);
        };
        let kinds: Vec<_> =
            specs.iter().filter_map(|spec| Some(spec.decode::<ViewSpec>().ok()?.kind)).collect();
        let rows = if is_whole { Rows::Whole } else { Rows::Ids };
        let (page, request) = self.orders.take_over(cx, (list, &Query::new(query)), &kinds, limit, rows)?;
        Ok(self.network.take_over(cx, Purpose::Page(page), request))
    }

    /// Answers [`Effect::Authorize`](crate::engine::Effect::Authorize), saying whether the call went well.
    pub fn handle_authorized(&mut self, succeeded: bool) {
        let failed = self.network.handle_authorized(&mut self.cx, succeeded);
        self.fail(failed);
    }

    /// Answers [`Effect::Lock`](crate::engine::Effect::Lock), saying whether another tab had it.
    pub fn handle_lock(&mut self, lock: u32, waited: bool) {
        self.network.handle_lock(&mut self.cx, &mut self.items, lock, waited);
    }

    /// Tells the owners of requests that have failed for good.
    pub(in crate::engine) fn fail(&mut self, failed: Vec<Failed<J>>) {
        for Failed { purpose, priority, mut error, mut stamp } in failed {
            if let Purpose::Page(page) = &purpose {
                let Err(last) = self.orders.recover(&mut self.cx, page, error, stamp) else { continue };
                error = last;
            }
            let refusals = if purpose.is_refused_by(&error) { self.refusals(&purpose) } else { Vec::new() };
            if !refusals.is_empty() {
                self.announce(refusals.into_iter().map(Notice::Stale).collect());
                stamp.lease = self.cx.io.next_tick();
            }
            match purpose {
                Purpose::Page(page) => self.orders.fail(&mut self.cx, page.order, &page.ask, error, stamp),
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
            Purpose::Page(page) if self.orders.is_awaited(page.order, &page.ask) => {
                let owner = self.orders.owner(&self.cx, page.order);
                vec![Target::new(Reach::Dropped, owner.collection, owner.name, owner.params.unwrap_or(""))]
            }
            Purpose::Page(_) => Vec::new(),
        }
    }
}
