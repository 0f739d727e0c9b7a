//! Checking a list's replies against its rule.
//!
//! A mismatch may come from a stale copy, or from a row that has changed since the reply. So the
//! rows are fetched again, then the order, and then the rows once more. Only if they have not changed
//! meanwhile is the rule wrong.

use std::rc::Rc;

use super::predict::Spot;
use super::{Below, Subject, View, Views};
use crate::base::{Entry, Error, Id, Tick};
use crate::engine::handles::ViewId;
use crate::engine::items::{Mode, is_temporary};
use crate::engine::options::ViewKind;
use crate::json::Json;
use crate::rule::{Facts, Rule};

/// The most predicted rows that are looked for in the next reply.
const MAX_PREDICTED: usize = 100;
/// The most requests that a view makes for this between two checks of its age.
const MAX_STEPS: u32 = 6;

/// What is wrong, and with which rows.
struct Mismatch<J> {
    cause: String,
    rows: Vec<(Id, Rc<Facts<J>>, Tick)>,
}

pub(super) struct Audit<J> {
    /// The rows that it has shown on the word of the rule alone.
    predicted: Vec<Id>,
    /// The lease of the order that was last found to agree, and its count of rows.
    agreed: (Tick, usize),
    /// The rows of the last mismatch as they were before the order was fetched again, and since when.
    suspects: Option<(Vec<Rc<Facts<J>>>, Tick)>,
    /// The hidden view that fetches rows again.
    pub(super) hidden: Option<ViewId>,
    pub(super) steps: u32,
}

impl<J> Default for Audit<J> {
    fn default() -> Self {
        Self { predicted: Vec::new(), agreed: (0, 0), suspects: None, hidden: None, steps: 0 }
    }
}

impl<J> Audit<J> {
    pub(super) fn note_predicted<'a>(&mut self, ids: impl Iterator<Item = &'a Id>) {
        self.predicted = ids.filter(|id| !is_temporary(id)).take(MAX_PREDICTED).cloned().collect();
    }
}

impl<J: Json> View<J> {
    fn find_mismatch(&self, below: &Below<J>, rule: &Rule) -> Option<Mismatch<J>> {
        let held = |id: &Id| {
            below.items.facts(below.cx, self.collection, id)?;
            below.items.last_facts(self.collection, id).map(|(facts, lease)| (id.clone(), facts, lease))
        };
        let rows: Vec<_> = self.placed.entries().iter().filter_map(|(_, entry)| held(&entry.id)).collect();
        let stray = rows.iter().find_map(|row| {
            let cause =
                format!("the backend lists {}, which fails `where` at {}", row.0, rule.check(&row.1)?.err()?);
            Some(Mismatch { cause, rows: vec![row.clone()] })
        });
        let swapped = || {
            rows.windows(2).find_map(|pair| {
                let path = rule.misordering(&pair[0].1, &pair[1].1)?;
                let cause = format!(
                    "the backend lists {} before {}, against `orderBy` at {path}",
                    pair[0].0, pair[1].0
                );
                Some(Mismatch { cause, rows: pair.to_vec() })
            })
        };
        let lacking = || {
            let excerpt = self
                .excerpt(below, 0)
                .filter(|_| !self.audit.predicted.is_empty() && self.order.new_count == 0)?;
            let absent = self.audit.predicted.iter().filter(|id| !below.orders.has(&self.watches, id));
            let row = absent.filter_map(held).find(|(_, facts, _)| {
                rule.matches(facts) == Some(true) && matches!(excerpt.spot(rule, facts, false), Spot::At(_))
            })?;
            Some(Mismatch {
                cause: format!(
                    "the backend does not list {}, which passes `where`: is the rule `partial`?",
                    row.0
                ),
                rows: vec![row],
            })
        };
        stray.or_else(swapped).or_else(lacking)
    }
}

impl<J: Json> Views<J> {
    /// Checks a view's rows against its rule, once it has come to rest on a fresh order.
    pub(super) fn audit(&mut self, below: &mut Below<J>, handle: ViewId) {
        let Some(view) = self.views.get_mut(handle).filter(|view| view.has_rule && view.mode == Mode::Watch)
        else {
            return;
        };
        let (order, audit) = (&view.order, &view.audit);
        let is_at_rest = order.is_complete
            && !order.is_stale
            && order.waits == 0
            && order.error.is_none()
            && !view.has_waiting_rows();
        let state = (order.oldest.map_or(0, |(_, lease)| lease), view.placed.entries().len());
        if !is_at_rest
            || view.overlay.is_some()
            || audit.hidden.is_some()
            || audit.agreed == state
            || audit.steps >= MAX_STEPS
        {
            return;
        }
        let Some(Mismatch { cause, rows }) =
            view.rule(below).and_then(|rule| view.find_mismatch(below, &rule))
        else {
            return view.audit = Audit { agreed: state, steps: view.audit.steps, ..Audit::default() };
        };
        let facts: Vec<_> = rows.iter().map(|(_, facts, _)| facts.clone()).collect();
        let is_same = |(suspects, _): &&(Vec<Rc<Facts<J>>>, Tick)| {
            suspects.iter().map(Rc::as_ptr).eq(facts.iter().map(Rc::as_ptr))
        };
        let was_refetched =
            view.audit.suspects.as_ref().filter(is_same).is_some_and(|(_, since)| state.0 >= *since);
        let are_newer = rows.iter().all(|(.., lease)| *lease >= state.0);
        // A whole page has its order and its items from one moment.
        let came_together = rows.iter().all(|(.., lease)| *lease == state.0);
        view.audit.steps += 1;
        if let Some((list, _)) = view.list().filter(|_| came_together || (was_refetched && are_newer)) {
            let parts = [
                "the rule of list \"",
                &below.cx.catalog[list].name,
                "\" is wrong, and is no longer used: ",
                &cause,
            ];
            below.cx.io.report(Error::config(&parts));
            below.orders.drop_rule(below.cx, list);
            self.take_changes(below);
        } else if are_newer {
            view.refetch_before = below.cx.io.next_tick();
            view.audit.suspects = Some((facts, view.refetch_before));
            self.touch(handle);
        } else {
            let ids = rows.iter().map(|(id, ..)| Entry::new(id, false)).collect();
            let hidden = View::new(below.cx, ViewKind::Ids, Mode::Read, view.collection, Subject::Ids(ids));
            let hidden = self.views.insert(View { parent: Some(handle), ..hidden });
            self.views[handle].audit.hidden = Some(hidden);
            self.check(below.cx, hidden, true);
        }
    }

    /// Closes the hidden view of a view's audit, if it has one.
    pub(super) fn close_audit(&mut self, below: &mut Below<J>, handle: ViewId) {
        if let Some(hidden) = self.views[handle].audit.hidden.take() {
            self.unwatch(below, hidden);
            self.mark_dirty(handle);
        }
    }
}
