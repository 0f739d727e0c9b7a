//! Checking a list's replies against its rule.
//!
//! A mismatch may come from a stale copy, or from a row that has changed since the reply. So the
//! rows are fetched again, then the order, and then the rows once more. Only if they have not changed
//! meanwhile is the rule wrong.

use std::rc::Rc;

use super::predict::Spot;
use super::{Below, Subject, View, Views};
use crate::base::{Entry, Error, Id, Set, Tick, ids};
use crate::engine::handles::{ListId, OrderId, ViewId};
use crate::engine::items::{Mode, is_temporary};
use crate::engine::options::ViewKind;
use crate::json::Json;
use crate::rule::{Facts, Rule};

/// The most predicted rows that are looked for in the next reply.
const MAX_PREDICTED: usize = 100;
/// The most requests that a view makes for this, until it is checked or invalidated. Then the order wins.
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
    /// The order that has proven its rows, and whether that has been fetched again for lacking one.
    pub(super) proof: Option<(OrderId, Rc<Rule>)>,
    has_reread_proof: bool,
    /// The hidden view that fetches rows again.
    pub(super) hidden: Option<ViewId>,
    /// How many requests it has made since the invalidation at the tick `cause`.
    pub(super) steps: u32,
    cause: Tick,
    /// Whether that has failed since the view was last checked.
    pub(super) has_failed: bool,
    /// Whether the view hides a row whose item fails `where`.
    pub(super) has_strays: bool,
    /// Whether replies have shown changes that its order lacks.
    pub(super) has_moves: bool,
}

impl<J> Default for Audit<J> {
    fn default() -> Self {
        Self {
            predicted: Vec::new(),
            agreed: (0, 0),
            suspects: None,
            proof: None,
            has_reread_proof: false,
            hidden: None,
            steps: 0,
            cause: 0,
            has_failed: false,
            has_strays: false,
            has_moves: false,
        }
    }
}

impl<J> Audit<J> {
    pub(super) fn has_given_up(&self) -> bool {
        self.steps >= MAX_STEPS
    }

    pub(super) fn note_predicted<'a>(&mut self, ids: impl Iterator<Item = &'a Id>) {
        self.predicted = ids.filter(|id| !is_temporary(id)).take(MAX_PREDICTED).cloned().collect();
    }
}

impl<J: Json> View<J> {
    /// Whether it is finding out about a row that it hides or has moved.
    pub(super) fn awaits_audit(&self) -> bool {
        let (order, audit) = (&self.order, &self.audit);
        let can_audit =
            self.mode == Mode::Watch && order.is_complete && !order.is_stale && order.error.is_none();
        (audit.has_strays || audit.has_moves)
            && can_audit
            && !audit.has_failed
            && (audit.hidden.is_some() || !audit.has_given_up())
    }

    fn find_mismatch(&self, below: &Below<J>, rule: &Rule) -> Option<Mismatch<J>> {
        let moves = self.moves(below, self.order.lease());
        let own = ids(moves.iter().filter(|one| one.is_own).map(|one| &one.entry));
        let held = |id: &Id| {
            let is_edited = own.contains(id) || below.items.has_edited_record(self.collection, id);
            let seen = below.items.seen(below.cx, self.collection, id).filter(|_| !is_edited)?;
            let is_outdated = seen.is_revoked || below.items.is_overlaid(below.cx, self.collection, id);
            Some((id.clone(), seen.facts, if is_outdated { 0 } else { seen.stamp.answered() }))
        };
        let rows: Vec<_> = self.placed.entries().iter().filter_map(|(_, entry)| held(&entry.id)).collect();
        if let Some((path, (list, _))) = rows.first().and_then(|row| rule.misfit(&row.1)).zip(self.list()) {
            let name = &below.cx.catalog[list].name;
            below.cx.catalog.warnings().once(&format!("misfit {name}"), || {
        format!("the rule of list \"{name}\" can never tell at {path}: an array takes has, hasAny, hasAll or empty, and nothing else does")
    });
        }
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
            let (row, index) =
                absent.filter_map(held).find_map(|row| match excerpt.spot(rule, &row.1, false) {
                    Spot::At(index) if rule.matches(&row.1) == Some(true) => Some((row, index)),
                    _ => None,
                })?;
            // It may be a neighbour that has changed.
            let neighbours = self.placed.entries().iter().take(index + 1).skip(index.saturating_sub(1));
            let mut rows = Vec::new();
            neighbours.for_each(|(_, entry)| rows.extend(held(&entry.id)));
            rows.push(row.clone());
            Some(Mismatch {
                cause: format!(
                    "the backend does not list {}, which passes `where`: is the rule `partial`?",
                    row.0
                ),
                rows,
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
        let cause = below.cx.freshness.last_notice();
        if view.order.is_revoked && cause > view.audit.cause {
            (view.audit.cause, view.audit.steps, view.audit.has_failed) = (cause, 0, false);
        }
        let (order, audit) = (&view.order, &view.audit);
        let is_at_rest = order.is_complete
            && !order.is_stale
            && order.waits == 0
            && order.error.is_none()
            && !view.has_waiting_rows();
        let state = (order.lease(), view.placed.entries().len());
        if !is_at_rest
            || audit.hidden.is_some()
            || audit.has_failed
            || (audit.agreed == state && !view.is_ahead_of_order)
            || audit.has_given_up()
        {
            return;
        }
        let Some(rule) = view.rule(below) else { return };
        let Some(Mismatch { cause, rows }) = view.find_mismatch(below, &rule) else {
            if audit.has_moves {
                (view.audit.steps, view.refetch_before) = (audit.steps + 1, below.cx.io.next_tick());
                self.touch(handle);
            } else if !self.audit_proof(below, handle) {
                let audit = &mut self.views[handle].audit;
                let had_strays = audit.has_strays;
                // One that is hidden for an edit of the user's is nothing to wait for.
                *audit = Audit { agreed: state, steps: audit.steps, cause: audit.cause, ..Audit::default() };
                if had_strays {
                    self.mark_dirty(handle);
                }
            }
            return;
        };
        let facts: Vec<_> = rows.iter().map(|(_, facts, _)| facts.clone()).collect();
        let is_same = |(suspects, _): &&(Vec<Rc<Facts<J>>>, Tick)| {
            suspects.iter().map(Rc::as_ptr).eq(facts.iter().map(Rc::as_ptr))
        };
        let was_refetched =
            view.audit.suspects.as_ref().filter(is_same).is_some_and(|(_, since)| state.0 >= *since);
        let are_newer = rows.iter().all(|(.., lease)| *lease >= state.0);
        // A whole page has its order and its items from one moment.
        let stamp_of = |id: &Id| below.items.seen(below.cx, view.collection, id).map(|seen| seen.stamp);
        let came_together =
            rows.iter().all(|(id, _, lease)| *lease == state.0 && stamp_of(id) == view.order.latest);
        view.audit.steps += 1;
        if let Some((list, _)) = view.list().filter(|_| came_together || (was_refetched && are_newer)) {
            self.drop_rule(below, list, &rule, &cause);
        } else if are_newer {
            view.refetch_before = below.cx.io.next_tick();
            view.audit.suspects = Some((facts, view.refetch_before));
            self.touch(handle);
        } else {
            let ids = rows.iter().map(|(id, ..)| Entry::new(id, false)).collect();
            let hidden = View::new(below.cx, ViewKind::Ids, Mode::Read, view.collection, Subject::Ids(ids));
            self.fetch_again(below, handle, hidden);
        }
    }

    fn fetch_again(&mut self, below: &mut Below<J>, handle: ViewId, hidden: View<J>) {
        let hidden = self.add_hidden(handle, hidden);
        self.views[handle].audit.hidden = Some(hidden);
        self.check(below.cx, hidden, true);
    }

    fn drop_rule(&mut self, below: &mut Below<J>, list: ListId, rule: &Rule, cause: &str) {
        let name = &below.cx.catalog[list].name;
        below.cx.io.report(Error::config(&[
            "the rule of list \"",
            name,
            "\" is wrong, and is no longer used for this filter and sort: ",
            cause,
        ]));
        below.orders.drop_rule(below.cx, list, rule);
        self.take_changes(below);
    }

    /// The backend may list a row here that the wider order, which has proven the view, lacks. If that is
    /// still so once it has been fetched again, its rule is wrong. Gives whether that is yet to be seen.
    fn audit_proof(&mut self, below: &mut Below<J>, handle: ViewId) -> bool {
        let view = &mut self.views[handle];
        let Some((order, rule)) = view.audit.proof.clone() else { return false };
        let is_proven: Set<Id> = view.audit.predicted.iter().cloned().collect();
        let rows = view
            .placed
            .entries()
            .iter()
            .map(|(_, entry)| &entry.id)
            .filter(|id| !is_proven.contains(*id))
            .take(MAX_PREDICTED);
        let passes = |id: &&Id| {
            below
                .items
                .seen(below.cx, view.collection, id)
                .is_some_and(|seen| rule.matches(&seen.facts) == Some(true))
        };
        let Some((id, (list, query))) =
            rows.filter(passes).find_map(|id| Some((id.clone(), below.orders.witness(order, &rule, id)?)))
        else {
            return false;
        };
        if std::mem::replace(&mut view.audit.has_reread_proof, true) {
            if below.orders[order].is_from_after(view.order.lease()) {
                self.drop_rule(
                    below,
                    list,
                    &rule,
                    &[
                        "the backend lists ",
                        &id,
                        " only for a narrower filter: does it hide rows unless asked?",
                    ]
                    .concat(),
                );
            }
            return false;
        }
        let hidden =
            View::new(below.cx, ViewKind::AllIds, Mode::Read, view.collection, Subject::List(list, query));
        self.fetch_again(below, handle, hidden);
        true
    }

    /// Closes the hidden view of a view's audit, if it has one.
    pub(super) fn close_audit(&mut self, below: &mut Below<J>, handle: ViewId) {
        if let Some(hidden) = self.views[handle].audit.hidden.take() {
            let has_failed = self.views[hidden].errors().next().is_some();
            self.views[handle].audit.has_failed = has_failed;
            self.unwatch(below, hidden);
            self.views[handle].must_read_order = true;
            self.mark_dirty(handle);
        }
    }
}
