//! Reading from the grid: pages and windows of a list that can be jumped into.

use super::reading::{Need, Reading};
use super::{Order, Part, Placed};
use crate::base::{Ask, Entry, Error, Millis, Set, Stamp, Tick};
use crate::engine::options::ViewKind;
use crate::json::Json;
use crate::list::{BLOCK, Slot};

/// A window asks for whole multiples of this, so that scrolling by a row is not a request a row.
const WINDOW_STEP: u32 = 25;

/// What the grid has of a range.
struct Coverage {
    entries: Vec<(u64, Entry)>,
    has_gaps: bool,
    /// Whether an ID is there twice.
    has_repeats: bool,
    /// The oldest and the newest lease among the entries.
    leases: (Tick, Tick),
    /// The most that any position calls for.
    need: Need,
    /// The runs of positions that call for anything.
    lacking: Vec<(u64, u64)>,
    /// The oldest of those, if this engine has fetched them all.
    fetched_at: Option<Millis>,
    answered_lease: Tick,
}

impl Coverage {
    /// Notes that the positions up to `to` call for `need`. Unknown ones have no stamp.
    fn note_lack(&mut self, (from, to): (u64, u64), need: Need, stamp: Option<Stamp>) {
        match self.lacking.last_mut() {
            Some((_, end)) if *end == from => *end = to,
            _ => self.lacking.push((from, to)),
        }
        self.need = self.need.max(need);
        self.answered_lease = self.answered_lease.min(stamp.map_or(0, |stamp| stamp.answered()));
        self.fetched_at = self.fetched_at.zip(stamp.and_then(Stamp::fetched_at)).map(|(a, b)| a.min(b));
    }
}

impl<J: Json> Reading<'_, J> {
    pub(super) fn read_grid(
        &mut self,
        order: &mut Order<J>,
        end: u64,
        placed: &mut Placed,
    ) -> Result<(), Error> {
        let want = self.want;
        // Where the list seems to end with the view's rows, it finds out.
        let hinted = order.pager.hinted().filter(|at| *at > want.start && *at <= end && !want.is_ahead());
        self.watch(order, Part::Grid, (want.start, end + u64::from(hinted.is_some())));
        let is_loaded = want.is_peek() || self.load_range(order, end);
        let mut survey = self.survey(order, end);
        if let Some(at) = hinted.filter(|_| survey.lacking.is_empty()) {
            survey.note_lack((at, at + 1), Need::Fetch, None);
        }
        if want.kind == ViewKind::Count && order.grid.length().is_some() {
            let stamp = order.grid.extent.stamp;
            self.out.state.oldest = None;
            if !self.is_hidden(order, stamp) && self.need(order, stamp) == Need::Nothing {
                self.out.state.is_stale = false;
                (survey.entries, survey.lacking, survey.has_gaps) = Default::default();
                survey.need = Need::Nothing;
            }
        }
        let Coverage { has_gaps, leases: (oldest, newest), need, .. } = survey;
        placed.set(survey.entries);

        let (grid, state) = (&order.grid, &mut self.out.state);
        state.is_complete = !has_gaps;
        state.has_next = grid.reaches(end) && (!has_gaps || grid.length().is_some());
        // The rows may have been refreshed, and the end not seen since.
        let is_end_revoked = need == Need::Nothing && grid.extent.stamp.lease < order.validity.end_floor();
        state.total = if is_end_revoked { grid.extent.total } else { grid.length() };
        if !is_loaded {
            state.wait_for_disk();
            if has_gaps && !want.is_moving && self.may_ask_early(order) {
                self.out.state.is_fetching = true;
                self.ask_for_range(order, &survey.lacking, end, true)?;
            }
            return Ok(());
        }

        let spans_shift = survey.has_repeats || (oldest < grid.shifted && grid.shifted <= newest);
        self.out.is_torn =
            oldest < newest && spans_shift && need == Need::Nothing && !want.is_peek() && !want.is_ahead();
        let is_revoked = self.out.state.is_revoked;
        let may_fetch = self.may_fetch(order, need, survey.fetched_at);
        if survey.lacking.is_empty() {
            self.out.state.is_revoked = is_revoked;
        } else if may_fetch {
            self.out.state.wait_for_network(survey.answered_lease);
            if !want.is_moving {
                self.ask_for_range(order, &survey.lacking, end, has_gaps)?;
            }
        }
        Ok(())
    }

    /// Has the view's blocks read, and gives whether they have been.
    fn load_range(&mut self, order: &mut Order<J>, end: u64) -> bool {
        let (start, mut is_loaded) = (self.want.start, true);
        for number in start / BLOCK..end.div_ceil(BLOCK) {
            is_loaded &= order.load_block(self.cx, number);
        }
        if is_loaded && order.grid.get(start).is_some_and(|slot| slot.stamp.arrived == 0) {
            // The next page's IDs share the transaction of this one's items.
            order.load_block(self.cx, (end + u64::from(self.size) - 1) / BLOCK);
        }
        is_loaded
    }

    fn survey(&mut self, order: &Order<J>, end: u64) -> Coverage {
        let (grid, want, size) = (&order.grid, self.want, self.size as usize);
        let mut survey = Coverage {
            entries: Vec::with_capacity(size),
            has_gaps: false,
            has_repeats: false,
            leases: (Tick::MAX, 0),
            need: Need::Nothing,
            lacking: Vec::new(),
            fetched_at: Some(Millis::INFINITY),
            answered_lease: Tick::MAX,
        };
        let mut seen = Set::with_capacity_and_hasher(size, Default::default());
        // Neighbours are mostly from one reply, which is judged once.
        let mut judged: Option<(Stamp, Option<Need>)> = None;
        for position in want.start..end {
            // Past the end, the last reply that said so speaks for the slot.
            let is_past_end = !grid.reaches(position) && grid.extent.end.is_some();
            let says_more = |slot: &&Slot| {
                !is_past_end || (slot.entry.is_none() && slot.stamp.lease > grid.extent.stamp.lease)
            };
            let slot = grid.get(position).filter(says_more);
            let stamp = slot.map(|slot| slot.stamp).or(is_past_end.then_some(grid.extent.stamp));
            if stamp.is_none() && !grid.reaches(position) && position > want.start {
                break;
            }
            judged = stamp.map(|stamp| match judged {
                Some((same, need)) if same == stamp => (stamp, need),
                _ => (stamp, (!self.is_hidden(order, stamp)).then(|| self.need(order, stamp))),
            });
            let known = judged.and_then(|(stamp, need)| Some((stamp, need?)));
            let need = known.map_or(Need::Fetch, |(_, need)| need);
            survey.has_gaps |= known.is_none();
            self.out.state.is_stale |= need.is_stale();
            if need != Need::Nothing {
                let span = (position, if is_past_end { end } else { position + 1 });
                survey.note_lack(span, need, known.map(|(stamp, _)| stamp));
            }
            if is_past_end {
                break;
            }
            let Some((entry, (stamp, _))) = slot.and_then(|slot| slot.entry.as_ref()).zip(known) else {
                continue;
            };
            survey.leases = (survey.leases.0.min(stamp.lease), survey.leases.1.max(stamp.lease));
            if !seen.insert(entry.id.clone()) {
                survey.has_repeats = true;
            } else if want.kind == ViewKind::Window || !survey.has_gaps {
                survey.entries.push((position, entry.clone()));
            }
        }
        survey
    }

    /// Asks for the runs of positions that are `lacking`, or joins the requests that cover them.
    fn ask_for_range(
        &mut self,
        order: &mut Order<J>,
        lacking: &[(u64, u64)],
        end: u64,
        has_gaps: bool,
    ) -> Result<(), Error> {
        let Some((&(first, _), &(_, last))) = lacking.first().zip(lacking.last()) else { return Ok(()) };
        let (mut from, mut to) = (first, last);
        let is_past_hint = order.pager.hinted().is_some_and(|at| at <= first);
        if self.want.kind == ViewKind::Window && !is_past_hint {
            // Taking in a known row on either side shows whether the list has shifted.
            let step = u64::from(self.size.min(WINDOW_STEP));
            from = if first > self.want.start { first - 1 } else { first - first % step };
            to = if last < end { last + 1 } else { last.next_multiple_of(step) };
        }
        if self.want.kind == ViewKind::Count {
            to = to.max(self.size.into());
        }
        let mut at = first;
        while at < last {
            let covers = |ask: &Ask| (ask.offset..ask.end()).contains(&at);
            let (ask, rows) = match order
                .asks
                .find(|pending| covers(&pending.ask) || self.want.kind == ViewKind::Count)
            {
                Some(pending) => (pending.ask.clone(), pending.rows),
                None => {
                    let rows = self.choose_rows(order, has_gaps);
                    let (shape, pager) = (order.source(self.cx, rows)?.1, &order.pager);
                    let widened = pager.ask_at(shape, if at == first { from } else { at }, to, self.size);
                    (if covers(&widened) { widened } else { pager.ask_at(shape, at, to, self.size) }, rows)
                }
            };
            // Where the list may end with any page, or the server may cap it, the next is asked for only after it.
            let (_, shape) = order.source(self.cx, rows)?;
            let goes_on = order.grid.length().is_some_and(|length| ask.end() <= length)
                && order.pager.serves(shape, ask.limit);
            let next = lacking.iter().find(|(_, end)| *end > ask.end()).filter(|_| covers(&ask) && goes_on);
            at = next.map_or(last, |(start, _)| ask.end().max(*start));
            self.ask(order, Part::Grid, ask, rows);
        }
        Ok(())
    }
}
