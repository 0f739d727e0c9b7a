//! Showing what a list's rule predicts: rows that have moved since its order was fetched.
//!
//! Predictions lie over the view's rows, and never go into its order. They show only while that is
//! stale, so the backend's next answer replaces them.

use std::rc::Rc;

use super::{Below, View};
use crate::base::{Entry, Id, Set, Side, Tick};
use crate::engine::items::{Mode, Move};
use crate::engine::options::ViewKind;
use crate::json::Json;
use crate::rule::{Facts, Rule};

/// Where an item belongs, among some of a list's rows.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Spot {
    Above,
    At(usize),
    Below,
    /// The rule leaves it open, or a neighbour is not held.
    Open,
}

/// An unbroken part of a list.
pub(super) struct Excerpt<J> {
    /// The position of its first row.
    first: u64,
    rows: Vec<(Entry, Option<Rc<Facts<J>>>)>,
    /// For each side, whether the list ends there.
    ends: [bool; 2],
    /// For each side, what its outermost row was, if that has been taken out. Nothing else lies in between.
    fences: [Option<Rc<Facts<J>>>; 2],
}

impl<J: Json> Excerpt<J> {
    pub(super) fn spot(&self, rule: &Rule, item: &Facts<J>, is_draft: bool) -> Spot {
        let precedes = |index: usize| rule.precedes(item, self.rows[index].1.as_ref()?, is_draft);
        let count = self.rows.len();
        let index = (0..count).find(|&index| precedes(index) == Some(true)).unwrap_or(count);
        let is_inside = |side: Side| {
            let is_within =
                |fence: &Rc<Facts<J>>| rule.precedes(item, fence, is_draft) == Some(side == Side::After);
            self.ends[side] || self.fences[side].as_ref().is_some_and(is_within)
        };
        match index {
            _ if index > 0 && precedes(index - 1).is_none() => Spot::Open,
            0 if !is_inside(Side::Before) && count == 0 && self.fences[Side::Before].is_none() => Spot::Open,
            0 if !is_inside(Side::Before) => Spot::Above,
            _ if index == count && !is_inside(Side::After) => Spot::Below,
            _ => Spot::At(index),
        }
    }

    fn index_of(&self, id: &str) -> Option<usize> {
        self.rows.iter().position(|(entry, _)| &*entry.id == id)
    }

    fn remove(&mut self, index: usize) -> Entry {
        let (entry, facts) = self.rows.remove(index);
        for side in Side::BOTH.into_iter().filter(|side| index == [0, self.rows.len()][*side]) {
            self.fences[side] = self.fences[side].take().or(facts.clone());
        }
        entry
    }
}

impl<J: Json> View<J> {
    /// The rule that its rows follow.
    pub(super) fn rule(&self, below: &Below<J>) -> Option<Rc<Rule>> {
        let is_on_screen = matches!(self.mode, Mode::Watch | Mode::Peek) && self.kind.is_on_screen();
        below.orders.rule(&self.watches).filter(|_| is_on_screen && !self.is_cleared)
    }

    /// Its rows, with up to `margin` more on either side where it is a page or a window.
    pub(super) fn excerpt(&self, below: &Below<J>, margin: u64) -> Option<Excerpt<J>> {
        let (own, is_feed) = (self.placed.entries(), self.kind == ViewKind::Feed);
        let end = self.start + own.len() as u64;
        if !self.order.is_complete || own.last().is_some_and(|(position, _)| position + 1 != end) {
            return None;
        }
        // Rows from before or after some move do not join up with its own.
        let lease = self.order.oldest.map_or(0, |(_, lease)| lease);
        let joins =
            |own: &Tick| *own == lease || !below.items.has_moves_between(self.collection, *own, lease);
        let at = |position| {
            let (entry, own) = below.orders.entry_at(&self.watches, position)?;
            (joins(&own) && below.items.last_facts(self.collection, &entry.id).is_some()).then_some(entry)
        };
        let margin = if is_feed { 0 } else { margin };
        let above: Vec<&Entry> =
            (self.start.saturating_sub(margin)..self.start).rev().map_while(at).collect();
        let beyond: Vec<&Entry> = (end..end + margin).map_while(at).collect();
        let first = self.start - above.len() as u64;
        let is_last = if beyond.is_empty() {
            !self.order.has_next
        } else {
            self.order.total == Some(end + beyond.len() as u64)
        };
        let entries = above.into_iter().rev().chain(own.iter().map(|(_, entry)| entry)).chain(beyond);
        let mut seen = Set::default();
        let row = |entry: &Entry| {
            (entry.clone(), below.items.last_facts(self.collection, &entry.id).map(|(facts, _)| facts))
        };
        let rows = entries.filter(|entry| seen.insert(&entry.id)).map(row).collect();
        Some(Excerpt {
            first,
            rows,
            ends: [first == 0 && !self.order.has_previous, is_last],
            fences: [None, None],
        })
    }

    /// Its entries as its rule has them, unless those are just its order's.
    pub(super) fn predict(&mut self, below: &Below<J>) -> Option<Vec<(u64, Entry)>> {
        let rule = self.rule(below);
        (self.has_rule, self.shows_own_move) = (rule.is_some(), false);
        let rule = rule?;
        let entries =
            if self.order.is_complete { self.with_moves(below, &rule) } else { self.prove(below, &rule) }?;
        let is_predicted = |id: &&Id| !below.orders.has(&self.watches, id);
        self.audit.note_predicted(entries.iter().map(|(_, entry)| &entry.id).filter(is_predicted));
        Some(entries)
    }

    /// The moves that an order with this lease lacks, those of drafts too.
    pub(super) fn moves(&self, below: &Below<J>, lease: Tick) -> Vec<Move<J>> {
        let mut moves = below.items.moves_since(self.collection, lease);
        let drafts = below.items.drafts().iter().filter(|draft| self.places_by_rule(draft));
        let new: Vec<Move<J>> = drafts
            .filter(|draft| moves.iter().all(|one| one.entry.id != *draft.id()))
            .map(|draft| draft.as_move())
            .collect();
        moves.extend(new);
        moves
    }

    /// By how many rows the list has grown since the backend counted it.
    pub(super) fn growth_since_total(&self, below: &Below<J>, rule: &Rule) -> i64 {
        let counted_at = below.orders.total_lease(&self.watches, self.kind == ViewKind::Feed);
        self.moves(below, counted_at).iter().map(|one| one.growth(rule)).sum()
    }

    fn with_moves(&mut self, below: &Below<J>, rule: &Rule) -> Option<Vec<(u64, Entry)>> {
        let lease =
            if self.order.is_stale { self.order.oldest.map_or(0, |(_, lease)| lease) } else { Tick::MAX };
        let mut moves = self.moves(below, lease);
        // A fresh order has the last word on all but the drafts, and what cannot be told stays as it is.
        moves.retain(|one| {
            (self.order.is_stale || one.is_new)
                && one.after.as_ref().is_none_or(|after| one.is_new || rule.matches(after).is_some())
        });
        let mut excerpt = self.excerpt(below, moves.len() as u64).filter(|_| !moves.is_empty())?;
        let (mut shift, mut growth, is_whole) = (0, 0, excerpt.ends == [true; 2]);

        // Where each was is judged by the rows as they were.
        for one in &moves {
            if let Some(index) = excerpt.index_of(&one.entry.id).filter(|_| one.before.is_some()) {
                excerpt.rows[index].1 = one.before.clone();
            }
        }
        let old_spot = |one: &Move<J>| {
            let before = one.before.as_ref().filter(|before| rule.matches(before) == Some(true))?;
            (excerpt.index_of(&one.entry.id).is_none() && !rule.is_partial)
                .then(|| excerpt.spot(rule, before, false))
        };
        let old_spots: Vec<Option<Spot>> = moves.iter().map(old_spot).collect();

        // First they all leave, so that none is placed by another's old place.
        let mut entering = Vec::new();
        for (one, old_spot) in moves.iter().zip(old_spots) {
            let index = excerpt.index_of(&one.entry.id);
            let before = one.before.as_ref().filter(|before| rule.matches(before) == Some(true));
            let after = one.after.as_ref().filter(|after| rule.matches(after) == Some(true));
            let was_in = index.is_some() || matches!(old_spot, Some(Spot::Above | Spot::Below | Spot::Open));
            let stays = after
                .is_some_and(|after| was_in && before.is_some_and(|before| rule.keeps_place(before, after)));
            if stays || (index.is_none() && rule.is_partial) {
                continue;
            }
            // A row that was not held before may have been in the list already, further down.
            let is_counted = one.before.is_none()
                && index.is_none()
                && (below.orders.has(&self.watches, &one.entry.id) || !(one.is_new || is_whole));
            growth += i64::from(after.is_some() && !is_counted) - i64::from(was_in);
            shift -= i64::from(old_spot == Some(Spot::Above));
            let old = index.map(|index| (index, excerpt.remove(index)));
            entering.extend(after.map(|after| (one, after, old)));
        }
        for (one, after, old) in entering {
            let waits = self.kind == ViewKind::Feed && !self.is_live && !one.is_own && old.is_none();
            let index = match (excerpt.spot(rule, after, one.is_new), &old) {
                (Spot::At(0), _) if waits && !excerpt.rows.is_empty() => None,
                (Spot::At(index), _) => Some(index),
                (Spot::Open, Some((index, _))) => Some(*index.min(&excerpt.rows.len())),
                (spot, _) => {
                    shift += i64::from(spot == Spot::Above);
                    None
                }
            };
            self.shows_own_move |= one.is_own && index == Some(0);
            let entry = old.map_or_else(|| one.entry.clone(), |(_, entry)| entry);
            index
                .into_iter()
                .for_each(|index| excerpt.rows.insert(index, (entry.clone(), Some(after.clone()))));
        }

        let is_feed = self.kind == ViewKind::Feed;
        let counted_at = below.orders.total_lease(&self.watches, is_feed);
        if self.order.is_stale
            && !is_whole
            && counted_at > 0
            && below.items.has_moves_between(self.collection, lease, counted_at)
        {
            growth = self.growth_since_total(below, rule);
        }
        self.order.total = self.order.total.map(|total| total.saturating_add_signed(growth));
        let (first, count) = if is_feed {
            (0, u64::MAX)
        } else {
            (excerpt.first.saturating_add_signed(shift), self.count.into())
        };
        let end = self.start.saturating_add(count);
        self.order.has_next = !excerpt.ends[Side::After] || first + excerpt.rows.len() as u64 > end;
        let placed = (first..).zip(excerpt.rows.into_iter().map(|(entry, _)| entry));
        Some(placed.filter(|(position, _)| (self.start..end).contains(position)).collect())
    }
}
