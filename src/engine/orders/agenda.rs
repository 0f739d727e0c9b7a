//! What orders leave for the engine to do. They all share one agenda.

use std::cell::RefCell;
use std::collections::VecDeque;

use crate::engine::handles::{OrderId, ViewId};

#[derive(Default)]
pub(super) struct Agenda {
    /// The orders with a request to start, once for each: at once, and as there is room.
    asking: RefCell<[VecDeque<OrderId>; 2]>,
    /// The views that must read their order again.
    touched: RefCell<Vec<ViewId>>,
}

impl Agenda {
    pub(super) fn queue(&self, order: OrderId, takes_turns: bool) {
        self.asking.borrow_mut()[usize::from(takes_turns)].push_back(order);
    }

    /// The next order with a request, and whether that takes turns. None does once all that do have been `passed`.
    pub(super) fn next(&self, passed: usize) -> Option<(OrderId, bool)> {
        let [at_once, in_turn] = &mut *self.asking.borrow_mut();
        let takes_turns = at_once.is_empty() && passed < in_turn.len();
        Some((if takes_turns { in_turn } else { at_once }.pop_front()?, takes_turns))
    }

    pub(super) fn forget_requests(&self) {
        self.asking.take();
    }

    pub(super) fn touch(&self, views: impl IntoIterator<Item = ViewId>) {
        self.touched.borrow_mut().extend(views);
    }

    pub(super) fn take_touched(&self) -> Vec<ViewId> {
        self.touched.take()
    }
}
