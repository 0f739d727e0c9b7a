//! Entries at positions, for pages and windows of a list that can be jumped into. They are kept in
//! blocks of a fixed size, so that a range costs the same wherever it is, in memory and on disk.

use super::line::Line;
use super::{Push, Stretch};
use crate::base::{Entry, Id, Stamp, Tick};

/// Positions in a block.
pub const BLOCK: u64 = 128;

/// What a reply said of one position.
#[derive(Clone)]
pub struct Slot {
    /// `None` where the server filtered the row out, or the list has ended.
    pub entry: Option<Entry>,
    /// The reply's stamp.
    pub stamp: Stamp,
}

/// The length of a list, as of one reply.
#[derive(Clone, Copy, Default)]
pub struct Extent {
    /// The backend's total.
    pub total: Option<u64>,
    /// The position after the last entry, or one that is known to be past it.
    pub end: Option<u64>,
    /// Whether `end` is exactly the length.
    pub exact: bool,
    /// The reply's stamp.
    pub stamp: Stamp,
}

impl Extent {
    pub(super) fn length(&self) -> Option<u64> {
        self.total.or(self.end.filter(|_| self.exact))
    }
}

/// [`BLOCK`] positions.
#[derive(Default)]
pub struct Block {
    /// Its first position, divided by [`BLOCK`].
    pub number: u64,
    /// From its first position on, as far as any is known.
    pub slots: Vec<Option<Slot>>,
    /// Whether its record has been asked for.
    pub requested: bool,
    /// Whether its record has been read.
    pub loaded: bool,
    /// Whether its record is out of date.
    pub dirty: bool,
    /// The size of its entries, where that has been counted since they changed.
    bytes: Option<usize>,
}

/// The known positions of a list.
#[derive(Default)]
pub struct Grid {
    /// The most recently added last.
    pub blocks: Vec<Block>,
    /// What the newest reply said of the length.
    pub extent: Extent,
    /// Slots with an earlier lease are from before a shift, since a reply has contradicted one of them.
    pub shifted: Tick,
}

impl Grid {
    /// The block with this number, which is added if need be.
    pub fn block(&mut self, number: u64) -> &mut Block {
        let index = self.blocks.iter().rposition(|block| block.number == number).unwrap_or_else(|| {
            self.blocks.push(Block { number, ..Block::default() });
            self.blocks.len() - 1
        });
        &mut self.blocks[index]
    }

    /// What is known of a position.
    pub fn get(&self, position: u64) -> Option<&Slot> {
        let block = self.blocks.iter().rfind(|block| block.number == position / BLOCK)?;
        block.slots.get((position % BLOCK) as usize)?.as_ref()
    }

    /// The place of a position's slot.
    pub fn cell(&mut self, position: u64) -> &mut Option<Slot> {
        let (block, index) = (self.block(position / BLOCK), (position % BLOCK) as usize);
        block.bytes = None;
        block.slots.resize(block.slots.len().max(index + 1), None);
        &mut block.slots[index]
    }

    fn set(&mut self, position: u64, slot: Slot) {
        *self.cell(position) = Some(slot);
        self.block(position / BLOCK).dirty = true;
    }

    /// Takes the reply to a request for `limit` positions. Slots from later requests stay, and
    /// those with a lease below `floor` prove nothing about it. The requests since the tick `cause` were
    /// sent to replace what came before it, so they are from one side of a shift unless they contradict each other.
    pub fn put(&mut self, stretch: &Stretch, limit: u32, stamp: Stamp, floor: Tick, cause: Tick) {
        let shift_after =
            |old: Stamp| if old.lease < cause { cause.min(stamp.lease) } else { stamp.lease.max(old.lease) };
        if self.extent.stamp.lease >= cause
            && stretch.total.zip(self.extent.total).is_some_and(|(new, old)| new != old)
        {
            self.shifted = shift_after(self.extent.stamp);
        }
        let (&Stretch { offset, total, ended, .. }, entries) = (stretch, stretch.places());
        // An empty page ends the list at the last entry before it, if all in between is known.
        let before =
            (offset.saturating_sub(BLOCK * 8)..offset).rev().take_while(|_| ended && entries.is_empty());
        let before =
            before.map_while(|at| Some((at, self.get(at).filter(|slot| slot.stamp.lease >= floor)?)));
        let joins_at = before.filter(|(_, slot)| slot.entry.is_some()).map(|(at, _)| at + 1).next();
        let span = if ended { u64::from(limit).max(entries.len() as u64) } else { stretch.span };
        for index in 0..span {
            let (position, entry) = (offset + index, entries.get(index as usize).copied().flatten());
            match self.get(position) {
                Some(old) if !stamp.replaces(&old.stamp, floor) => continue,
                Some(old) if old.entry.as_ref().map(|old| &old.id) != entry.map(|entry| &entry.id) => {
                    self.shifted = self.shifted.max(shift_after(old.stamp))
                }
                _ => {}
            }
            self.set(position, Slot { entry: entry.cloned(), stamp });
        }
        let (reached, old) = (joins_at.unwrap_or(offset + entries.len() as u64), self.extent);
        let exact = ended && (offset == 0 || !entries.is_empty() || joins_at.is_some());
        // A reply that tells nothing new of the end leaves what is known of it, with its own stamp.
        let repeats_total = ended && total == old.total && old.stamp.lease >= floor;
        let adds_nothing = (total.is_none() || repeats_total)
            && old.end.is_some_and(|end| if ended { !exact && end <= reached } else { end > offset + span });
        let sharpens = exact && !old.exact && old.end >= Some(reached);
        // A refusal confirms the total that it follows.
        let total = total.or(old.total.filter(|_| exact && old.total == Some(reached)));
        if (stamp.replaces(&old.stamp, floor) && !adds_nothing) || sharpens {
            self.extent = Extent { total, end: ended.then_some(reached), exact, stamp };
        }
    }

    /// The ID at a position.
    pub fn id_at(&self, position: u64) -> Option<&Id> {
        Some(&self.get(position)?.entry.as_ref()?.id)
    }

    /// Whether it has this ID anywhere.
    pub fn has(&self, id: &str) -> bool {
        let mut slots = self.blocks.iter().flat_map(|block| block.slots.iter().flatten());
        slots.any(|slot| slot.entry.as_ref().is_some_and(|entry| &*entry.id == id))
    }

    /// The length of the list, if it is known.
    pub fn length(&self) -> Option<u64> {
        self.extent.length()
    }

    /// Whether there may be an entry at `position`.
    pub fn reaches(&self, position: u64) -> bool {
        self.extent.end.or(self.extent.total).is_none_or(|end| position < end)
    }

    /// Applies pushes in turn, shifting the slots after each.
    pub fn push(&mut self, pushes: &[Push]) {
        if pushes.is_empty() {
            return;
        }
        let mut line = Line::default();
        let mut from = 0;
        while let Some(block) =
            self.blocks.iter_mut().filter(|block| block.number >= from).min_by_key(|block| block.number)
        {
            from = block.number + 1;
            block.dirty |= !block.slots.is_empty();
            block.bytes = None;
            for (position, slot) in (block.number * BLOCK..).zip(std::mem::take(&mut block.slots)) {
                if let Some(slot) = slot {
                    line.append(position, slot);
                }
            }
        }
        pushes.iter().for_each(|push| line.push(push, &mut self.extent));
        line.into_slots().for_each(|(position, slot)| self.set(position, slot));
    }

    /// About its size in JSON.
    pub fn bytes(&mut self) -> usize {
        let of_slot =
            |slot: &Option<Slot>| slot.as_ref().and_then(|slot| slot.entry.as_ref()).map_or(0, Entry::bytes);
        let of_block =
            |block: &mut Block| *block.bytes.get_or_insert_with(|| block.slots.iter().map(of_slot).sum());
        self.blocks.iter_mut().map(of_block).sum()
    }

    /// Forgets all that it knows, but not which blocks have been read.
    pub fn empty(&mut self) {
        self.extent = Extent::default();
        self.blocks.iter_mut().for_each(|block| (block.slots, block.bytes) = (Vec::new(), None));
    }
}
