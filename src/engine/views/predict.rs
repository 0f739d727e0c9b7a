//! What a view with a rule shows: for each row, the newer of its item and the order decides.
//!
//! An item that is newer is placed by the rule. A row whose item fails `where` never shows, whichever is
//! newer, so that no card is in two columns; `audit.rs` then finds out which of the two is right.
//! Predictions lie over the view's rows, and never go into its order.

use std::rc::Rc;

use super::{Below, View};
use crate::base::{Entry, Id, Set, Side, Stamp, Tick, ids, places};
use crate::engine::items::Mode;
use crate::engine::options::ViewKind;
use crate::engine::orders::Order;
use crate::json::Json;
use crate::rule::{Facts, Move, Moves, Rule};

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
    pub(super) fn rule_of_order(&self, below: &Below<J>) -> Option<Rc<Rule>> {
        below.orders.of(&self.watches)?.rule().cloned()
    }

    /// The moves that its own order lacks as of `lease`.
    pub(super) fn moves(&self, below: &Below<J>, lease: Tick) -> Vec<Move<J>> {
        self.moves_beside(below, below.orders.of(&self.watches).map(Order::moves), lease)
    }

    /// The lease of the reply that has given its total.
    fn total_lease(&self, below: &Below<J>) -> Tick {
        below.orders.of(&self.watches).map_or(0, |order| order.total_lease(self.kind == ViewKind::Feed))
    }

    /// The rule that its rows follow.
    pub(super) fn rule(&self, below: &Below<J>) -> Option<Rc<Rule>> {
        let is_on_screen = matches!(self.mode, Mode::Watch | Mode::Peek) && self.kind.is_on_screen();
        self.rule_of_order(below).filter(|_| is_on_screen && !self.is_cleared && self.within.is_none())
    }

    /// Its rows, with up to `margin` more on either side where it is a page or a window.
    pub(super) fn excerpt(&self, below: &Below<J>, margin: u64) -> Option<Excerpt<J>> {
        let (own, is_feed) = (self.placed.entries(), self.kind == ViewKind::Feed);
        let end = self.start + own.len() as u64;
        if !self.order.is_complete || own.last().is_some_and(|(position, _)| position + 1 != end) {
            return None;
        }
        // Rows from before or after some move do not join up with its own.
        let lease = self.order.lease();
        let moves = below.orders.of(&self.watches).map(Order::moves)?;
        let joins = |own: &Tick| *own == lease || !moves.has_between(*own, lease);
        let at = |position| {
            let (entry, own) = below.orders.of(&self.watches)?.entry_at(position)?;
            (joins(&own) && self.facts(below, &entry.id).is_some()).then_some(entry)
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
        let (mut seen, mut rows) = (Set::default(), Vec::new());
        for entry in above.iter().rev().copied().chain(own.iter().map(|(_, entry)| entry)).chain(beyond) {
            if seen.insert(entry.id.clone()) {
                rows.push((entry.clone(), self.facts(below, &entry.id)));
            }
        }
        Some(Excerpt {
            first,
            rows,
            ends: [first == 0 && !self.order.has_previous, is_last],
            fences: [None, None],
        })
    }

    fn facts(&self, below: &Below<J>, id: &str) -> Option<Rc<Facts<J>>> {
        below.items.seen(below.cx, self.collection, id).map(|seen| seen.facts)
    }

    /// Its entries as its rule has them, unless those are just its order's.
    pub(super) fn predict(&mut self, below: &mut Below<J>) -> Option<Vec<(u64, Entry)>> {
        let rule = self.rule(below);
        (self.has_rule, self.shows_own_move, self.is_ahead_of_order) = (rule.is_some(), false, false);
        (self.audit.has_strays, self.audit.has_moves) = (false, false);
        let rule = rule?;
        let entries = if self.order.is_complete {
            self.adopt_newcomers(below, &rule);
            let (total, moves) = (self.order.total, self.moves(below, self.order.lease()));
            let is_settled = moves.iter().all(|one| !one.is_own);
            let moved = ids(moves.iter().map(|one| &one.entry));
            let entries = self.with_moves(below, &rule, moves);
            let is_other =
                |entries: &Vec<(u64, Entry)>| entries != self.placed.entries() || total != self.order.total;
            self.audit.has_moves = is_settled && entries.as_ref().is_some_and(is_other);
            self.is_ahead_of_order = self.audit.has_moves;
            self.without_strays(below, &rule, entries, &moved)
        } else {
            let proven = self.prove(below, &rule);
            self.without_strays(
                below,
                &rule,
                proven,
                &ids(self.moves_beside(below, None, 0).iter().map(|one| &one.entry)),
            )
        }?;
        let own = self.placed.ids();
        let is_predicted = |id: &&Id| !own.contains(*id) && !below.orders.has(&self.watches, id);
        self.audit.note_predicted(entries.iter().map(|(_, entry)| &entry.id).filter(is_predicted));
        Some(entries)
    }

    /// `entries`, or its order's, less those whose item fails `where`. The `moved` ones are in their place.
    fn without_strays(
        &mut self,
        below: &Below<J>,
        rule: &Rule,
        entries: Option<Vec<(u64, Entry)>>,
        moved: &Set<Id>,
    ) -> Option<Vec<(u64, Entry)>> {
        let is_stray = |id: &Id| {
            !moved.contains(id)
                && self.facts(below, id).is_some_and(|facts| rule.matches(&facts) == Some(false))
        };
        let all = entries.as_deref().unwrap_or(self.placed.entries());
        let is_decided = self.audit.has_given_up()
            && !self.audit.has_failed
            && self.audit.hidden.is_none()
            && !self.order.is_stale
            && self.order.waits == 0;
        if is_decided || !all.iter().any(|(_, entry)| is_stray(&entry.id)) {
            return entries;
        }
        let (mut kept, mut strays) = (Vec::new(), 0);
        for (position, entry) in all {
            match is_stray(&entry.id) {
                true => strays += 1,
                false => kept.push((position - strays, entry.clone())),
            }
        }
        (self.order.total, self.is_ahead_of_order) =
            (self.order.total.map(|total| total.saturating_sub(strays)), true);
        self.audit.has_strays = true;
        Some(kept)
    }

    /// Finds the items that have no earlier copy to have moved from, but are newer than its order and
    /// belong among its rows: those that came before the order was read from the disk, or for another view.
    fn adopt_newcomers(&mut self, below: &mut Below<J>, rule: &Rule) {
        let (at, lease) = self.order.oldest.unwrap_or_default();
        let stamp = self.order.latest.filter(|latest| latest.lease == lease).unwrap_or(Stamp {
            at,
            lease,
            arrived: 0,
        });
        let (is_first, newcomers) = (self.newcomers.is_none(), self.newcomers.replace(Vec::new()));
        let mut newer = below.items.newer_than(self.collection, newcomers, stamp);
        let own = if newer.is_empty() { Set::default() } else { self.placed.ids() };
        let is_new = |id: &Id| {
            !own.contains(id)
                && below.orders.of(&self.watches).map(Order::moves).is_some_and(|moves| !moves.has(id))
        };
        newer.retain(|entry| {
            !rule.is_partial
                && is_new(&entry.id)
                && self.facts(below, &entry.id).is_some_and(|facts| rule.matches(&facts) == Some(true))
        });
        let Some(excerpt) = (!newer.is_empty()).then(|| self.excerpt(below, 0)).flatten() else { return };
        let lacks_items = excerpt.rows.iter().any(|(_, facts)| facts.is_none());
        for entry in newer {
            let Some(facts) = self.facts(below, &entry.id) else { continue };
            if matches!(excerpt.spot(rule, &facts, false), Spot::At(_))
                && !below.orders.has(&self.watches, &entry.id)
            {
                if let Some(order) = below.orders.of_mut(&self.watches) {
                    order.add_move(Move::new(entry, None, Some(facts), lease + 1));
                }
            } else if lacks_items && !is_first {
                self.newcomers.get_or_insert_default().extend(below.items.find(self.collection, &entry.id));
            } else if lacks_items {
                self.newcomers = None;
            }
        }
    }

    /// What rows with this lease lack of an order's moves, and then the optimistic ones and those of drafts.
    pub(super) fn moves_beside(
        &self,
        below: &Below<J>,
        of_order: Option<&Moves<J>>,
        lease: Tick,
    ) -> Vec<Move<J>> {
        let mut moves = of_order.map_or_else(Vec::new, |moves| moves.since(lease));
        let drafts = below.items.drafts().iter().filter(|draft| self.places_by_rule(draft));
        let saved = moves.len();
        for draft in drafts {
            if moves[..saved].iter().all(|one| one.entry.id != *draft.id()) {
                moves.push(draft.as_move());
            }
        }
        let places = places(moves.iter().map(|one| &one.entry));
        for next in below.items.pending_moves(self.collection) {
            match places.get(&next.entry.id) {
                Some(&place) => moves[place] = moves[place].then(next),
                None => moves.push(next.clone()),
            }
        }

        moves
    }

    /// By how many rows the list has grown since the backend counted it.
    pub(super) fn growth_since_total(&self, below: &Below<J>, rule: &Rule) -> i64 {
        let counted_at = self.total_lease(below);
        self.moves(below, counted_at).iter().map(|one| one.growth(rule)).sum()
    }

    fn with_moves(
        &mut self,
        below: &Below<J>,
        rule: &Rule,
        mut moves: Vec<Move<J>>,
    ) -> Option<Vec<(u64, Entry)>> {
        let (lease, passes) = (self.order.lease(), |one: &Move<J>| {
            one.after.as_ref().map_or(Some(false), |after| rule.matches(after))
        });
        // Where only the backend can say whether the user's own card has come here, it must not wait behind `newCount`.
        self.shows_own_move =
            moves.iter().any(|one| one.is_own && passes(one).is_none_or(|passes| passes && rule.is_partial));
        // What cannot be told stays as it is.
        moves.retain(|one| one.is_new || passes(one).is_some());
        if moves.is_empty() {
            return None;
        }
        let Some(mut excerpt) = self.excerpt(below, moves.len() as u64) else {
            let has_left =
                |id: &Id| moves.iter().any(|one| one.entry.id == *id && passes(one) == Some(false));
            return Some(
                self.placed.entries().iter().filter(|(_, entry)| !has_left(&entry.id)).cloned().collect(),
            );
        };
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
            let stays = one.expected.as_ref().zip(before).is_none_or(|(expected, before)| {
                rule.keeps_place(before, expected) || !rule.keeps_place(before, after.unwrap_or(before))
            }) && after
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
            // A result that takes another row's rank shows that the backend has renumbered them all.
            let is_taken = || {
                excerpt.rows.iter().flat_map(|(_, facts)| facts).any(|other| rule.share_rank(other, after))
            };
            let after = one
                .expected
                .as_ref()
                .filter(|expected| !rule.share_rank(expected, after) && is_taken())
                .unwrap_or(after);
            let spot = excerpt.spot(rule, after, one.is_new);
            self.shows_own_move |= one.is_own && spot == Spot::Open;
            let index = match (spot, &old) {
                (Spot::At(0), _) if waits && !excerpt.rows.is_empty() => None,
                (Spot::At(index), _) => Some(index),
                (Spot::Open, Some((index, _))) => Some(*index.min(&excerpt.rows.len())),
                (spot, _) => {
                    shift += i64::from(
                        spot == Spot::Above && (one.before.is_some() || one.is_new || old.is_some()),
                    );
                    None
                }
            };
            self.shows_own_move |= one.is_own && index == Some(0);
            let entry = old.map_or_else(|| one.entry.clone(), |(_, entry)| entry);
            if let Some(index) = index {
                excerpt.rows.insert(index, (entry, Some(after.clone())));
            }
        }

        let is_feed = self.kind == ViewKind::Feed;
        let counted_at = self.total_lease(below);
        if !is_whole
            && counted_at > 0
            && below
                .orders
                .of(&self.watches)
                .map(Order::moves)
                .is_some_and(|moves| moves.has_between(lease, counted_at))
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
        let mut placed = Vec::new();
        for (position, (entry, _)) in (first..end).zip(&excerpt.rows) {
            if position >= self.start {
                placed.push((position, entry.clone()));
            }
        }
        Some(placed)
    }
}
