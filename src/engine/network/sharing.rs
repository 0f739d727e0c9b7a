//! Sharing the refresh of an ID page between tabs. The tab that gets the page's lock sends the
//! request, and broadcasts the reply. The others take that, or send their own after a while.

use super::{Network, Purpose};
use crate::base::{Page, Tick};
use crate::engine::context::Context;
use crate::engine::effect::Effect;
use crate::engine::orders::{Orders, PageRequest};
use crate::json::Json;
use crate::store::SharedPage;

/// A reply that is yet to be broadcast.
pub(super) struct Unshared<J> {
    request: PageRequest<J>,
    page: Page,
    lease: Tick,
}

impl<J: Json> Network<J> {
    pub(super) fn share(&mut self, request: &PageRequest<J>, page: &Page, lease: Tick) {
        if request.shared_as.is_some() && page.holes.is_empty() && !page.is_refusal {
            self.unshared.push(Unshared { request: request.clone(), page: page.clone(), lease });
        }
    }

    /// Broadcasts the replies that are still fresh, once the ledger has what this tab knows.
    pub(super) fn broadcast_pages(&mut self, cx: &mut Context<J>, orders: &Orders<J>) {
        if cx.storage.is_working() && !cx.storage.has_all_notices() {
            return;
        }
        for Unshared { request, page, lease } in std::mem::take(&mut self.unshared) {
            let is_fresh = cx.storage.is_working()
                && cx.storage.may_store(lease)
                && orders.is_current(cx, &request, lease);
            if let Some(name) = request.shared_as.filter(|_| is_fresh) {
                let ledger = cx.storage.ledger();
                let shared =
                    SharedPage { name, birth: ledger.birth, epoch: ledger.epoch, seq: ledger.seq, page };
                cx.io.effect(Effect::Broadcast(shared.write()));
            }
        }
    }

    /// Takes another tab's reply, if a request waits for it and it is fresh by all that this tab knows.
    pub(crate) fn take_shared(&mut self, cx: &mut Context<J>, orders: &mut Orders<J>, shared: SharedPage) {
        let Some((index, order)) = self.flights.awaiting_turn(&shared.name) else { return };
        let ledger = cx.storage.ledger();
        let is_same_ledger =
            (ledger.birth, ledger.epoch) == (shared.birth, shared.epoch) && cx.storage.has_all_notices();
        if !is_same_ledger || ledger.revokes::<J>(shared.seq, orders.owner(cx, order)) {
            return;
        }
        let flight = self.flights.end(cx, index);
        if let Purpose::Page(request) = flight.purpose {
            let stamp = cx.io.stamp(flight.lease);
            orders.take_page(cx, &request, shared.page, stamp, flight.request.url());
        }
    }
}
