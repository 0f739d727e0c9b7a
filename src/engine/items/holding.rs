//! Guessing whether the items of a page are held, before its IDs are known.

use crate::engine::handles::Holding;

/// After this many whole pages in a row that brought nothing new, the next is expected not to.
const STREAK: u32 = 2;

/// What has been seen of one collection.
#[derive(Default)]
pub(super) struct Record {
    /// How many copies memory has.
    copies: u64,
    /// The length of its longest list.
    longest_list: u64,
    /// Whether an item has missed although there were as many copies as that.
    has_disjoint_lists: bool,
    needless_pages: u32,
}

impl Record {
    fn holds_longest_list(&self) -> bool {
        self.longest_list > 0 && self.copies >= self.longest_list
    }

    pub(super) fn guess(&self, is_any_stored: bool) -> Holding {
        if self.needless_pages >= STREAK || (self.holds_longest_list() && !self.has_disjoint_lists) {
            Holding::All
        } else if self.copies > 0 || is_any_stored {
            Holding::Some
        } else {
            Holding::Nothing
        }
    }

    pub(super) fn add_copy(&mut self) {
        self.copies += 1;
    }

    pub(super) fn remove_copy(&mut self) {
        self.copies -= 1;
    }

    pub(super) fn note_length(&mut self, length: u64) {
        self.longest_list = self.longest_list.max(length);
    }

    pub(super) fn note_whole_page(&mut self, was_all_held: bool) {
        self.needless_pages = if was_all_held { self.needless_pages + 1 } else { 0 };
    }

    /// An item with no copy has to be fetched by its ID.
    pub(super) fn note_miss(&mut self) {
        self.has_disjoint_lists |= self.holds_longest_list();
        self.needless_pages = 0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_that_is_all_held_speaks_for_the_next_until_that_proves_wrong() {
        let mut record = Record::default();
        assert_eq!([record.guess(false), record.guess(true)], [Holding::Nothing, Holding::Some]);
        record.note_length(2);
        record.add_copy();
        assert_eq!(record.guess(true), Holding::Some);
        record.add_copy();
        assert_eq!(record.guess(true), Holding::All);
        record.note_miss();
        record.note_whole_page(true);
        assert_eq!(record.guess(true), Holding::Some);
        record.note_whole_page(true);
        assert_eq!(record.guess(true), Holding::All);
    }
}
