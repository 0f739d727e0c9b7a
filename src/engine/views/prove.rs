//! Answering a view whose order is not held from another order of its collection, where that proves its rows.

use std::rc::Rc;

use super::{Below, View};
use crate::base::{Entry, ids};
use crate::engine::handles::OrderId;
use crate::engine::orders::Prefix;
use crate::json::Json;
use crate::rule::Rule;

/// The start of a list, as another proves it.
struct Proof {
    entries: Vec<Entry>,
    /// The length of the list, if all of it is proven.
    total: Option<u64>,
    is_stale: bool,
    /// The order that proves it, and the rule of that.
    by: (OrderId, Rc<Rule>),
}

impl<J: Json> View<J> {
    /// Its proven entries, if those are more than its order has.
    pub(super) fn prove(&mut self, below: &Below<J>, rule: &Rule) -> Option<Vec<(u64, Entry)>> {
        if self.feed.as_ref().is_some_and(|feed| feed.options.anchor.is_some()) || self.is_refused() {
            return None;
        }
        let (end, mut best) = (self.start + u64::from(self.count), None::<Proof>);
        let collection = self.collection;

        for prefix in below.orders.prefixes(below.cx, collection, rule) {
            let rank = |proof: &Proof| (proof.entries.len(), proof.total.is_some(), !proof.is_stale);
            let proof = self.prove_from(below, rule, &prefix, end as usize);
            if proof.as_ref().map(rank) >= best.as_ref().map(rank) {
                best = proof;
            }
            if best.as_ref().is_some_and(|proof| {
                proof.total.is_some_and(|total| proof.entries.len() as u64 >= total.min(end))
            }) {
                break;
            }
        }
        let Proof { entries, total, is_stale, by } = best?;
        self.audit.proof = Some(by);
        let is_complete = entries.len() as u64 >= total.unwrap_or(end).min(end);
        let own = entries.get(self.start as usize..).unwrap_or(&[]);
        let entries: Vec<(u64, Entry)> = (self.start..).zip(own.iter().cloned()).collect();
        if !is_complete && entries.len() <= self.placed.entries().len() {
            return None;
        }
        let own_total =
            self.order.total.map(|total| total.saturating_add_signed(self.growth_since_total(below, rule)));
        let order = &mut self.order;
        (order.is_complete, order.is_stale, order.total) = (is_complete, is_stale, total.or(own_total));
        order.has_next = order.total.is_none_or(|total| total > end);
        Some(entries)
    }

    /// Whether the backend has said that the user may not see the list, or that there is none.
    fn is_refused(&self) -> bool {
        self.order.error.as_ref().is_some_and(|error| matches!(error.status, 403 | 404 | 410))
    }

    fn prove_from(&self, below: &Below<J>, rule: &Rule, prefix: &Prefix<J>, count: usize) -> Option<Proof> {
        let (moves, mut is_stale) =
            (self.moves_beside(below, Some(prefix.moves), prefix.lease), prefix.is_stale);
        let moved = ids(moves.iter().map(|one| &one.entry));
        let (mut rows, mut last, mut is_whole) = (Vec::new(), None, prefix.is_whole);
        for &entry in prefix.entries.iter().filter(|entry| moved.is_empty() || !moved.contains(&entry.id)) {
            // An item that is not held, or has changed its place unseen, ends the proof.
            let seen = below.items.seen(below.cx, self.collection, &entry.id);
            is_stale |= seen.as_ref().is_some_and(|seen| seen.is_revoked);
            let facts = seen.map(|seen| seen.facts);
            let is_in_order = |facts: &_| {
                is_whole || last.as_deref().is_none_or(|last| prefix.rule.misordering(last, facts).is_none())
            };
            let Some((matches, facts)) = facts
                .filter(|facts| is_in_order(facts))
                .and_then(|facts| Some((rule.matches(&facts)?, facts)))
            else {
                is_whole = false;
                break;
            };
            rows.extend(matches.then(|| (entry, facts.clone())));
            last = Some(facts);
        }
        if !is_whole && !rule.sorts_like(prefix.rule) {
            return None;
        }
        let mut drafts = 0;
        for (one, after) in moves.iter().filter_map(|one| Some((one, one.after.as_ref()?))) {
            match rule.matches(after) {
                // Its place is open until it is saved.
                _ if crate::engine::items::is_temporary(&one.entry.id) => {
                    drafts += u64::from(rule.matches(after) == Some(true))
                }
                Some(matches) => rows.extend(matches.then(|| (&one.entry, after.clone()))),
                None => return None,
            }
        }
        let total = is_whole.then_some(rows.len() as u64 + drafts);
        let mut first = rule.first(rows, count);
        // Past the last row that is held, any other may come.
        let is_held = |facts: &_| {
            last.as_deref().is_some_and(|last| {
                std::ptr::eq(last, facts) || rule.precedes(facts, last, false) == Some(true)
            })
        };
        first.truncate(if is_whole {
            count
        } else {
            first.iter().take_while(|(_, facts)| is_held(facts)).count()
        });
        let entries = first.into_iter().map(|(entry, _)| Entry {
            id: entry.id.clone(),
            numeric: entry.numeric,
            ..Entry::default()
        });
        (drafts == 0).then(|| Proof {
            entries: entries.collect(),
            total,
            is_stale,
            by: (prefix.order, prefix.rule.clone()),
        })
    }
}
