//! A run of entries from the head of a list, with no ID twice.

use std::rc::Rc;

use super::push::recount;
use super::seam::{Join, Search};
use super::{MAX_IDS, Pager, Push, Stretch};
use crate::base::{Ask, Entry, Error, Id, Paging, Set, Shape, Stamp, Token};

/// After this many pages in a row that hold only known IDs, the cursors are taken to loop.
const MAX_REPEATS: u32 = 3;
/// A backend that filters after paging may send empty pages, but not this many in a row.
const MAX_EMPTY_PAGES: u32 = 100;

/// Refuses to follow a cursor any further after `barren` replies in a row that brought nothing new.
pub(super) fn check_for_loop(barren: u32, was_empty: bool, is_same_token: bool) -> Result<(), Error> {
    if is_same_token || barren >= if was_empty { MAX_EMPTY_PAGES } else { MAX_REPEATS } {
        return Err(Error::bad(&["the cursor loops: following it brings no new IDs"]));
    }
    Ok(())
}

/// Says where the entries before `end`, and after the mark before, are from.
#[derive(Clone, Copy)]
pub struct Mark {
    /// The index after the last such entry.
    pub end: usize,
    /// Their stamp.
    pub stamp: Stamp,
}

/// Stays the same for as long as a run only grows at its end, so that a reader who has seen its
/// first entries need not compare them again.
#[derive(Clone, Default)]
pub struct Edition(Rc<()>);

impl PartialEq for Edition {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

/// The start of a list, or all of it.
#[derive(Clone, Default)]
pub struct Run {
    entries: Vec<Entry>,
    known: Set<Id>,
    bytes: usize,
    edition: Edition,
    /// One for each page that was loaded. A run that holds anything has at least one.
    pub marks: Vec<Mark>,
    /// The backend's position of the entry after the last.
    pub offset: u64,
    /// Where to go on.
    pub token: Option<Token>,
    /// Whether this is all of the list.
    pub ended: bool,
    /// The length of the list, as the backend last gave it.
    pub total: Option<u64>,
    /// How many leading entries are on disk just as they are here.
    pub saved: usize,
    search: Search,
    /// How many pages in a row brought nothing new.
    barren: u32,
}

impl Run {
    /// The entries.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// A copy that goes its own way, and is not on disk yet.
    pub fn fork(&self) -> Self {
        Self { saved: 0, edition: Edition::default(), ..self.clone() }
    }

    /// See [`Edition`].
    pub fn edition(&self) -> &Edition {
        &self.edition
    }

    /// Whether it has an entry with this ID.
    pub fn has(&self, id: &str) -> bool {
        self.known.contains(id)
    }

    /// About its size in JSON.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Appends those of `entries` that it does not have yet.
    pub fn append(&mut self, entries: &[Entry]) {
        for entry in entries {
            if self.known.insert(entry.id.clone()) {
                self.bytes += entry.bytes();
                self.entries.push(entry.clone());
            }
        }
    }

    /// Takes off the entries from `index` on.
    fn cut(&mut self, index: usize) -> Vec<Entry> {
        let rest = self.entries.split_off(index);
        for entry in &rest {
            self.known.remove(&entry.id);
            self.bytes -= entry.bytes();
        }
        if !rest.is_empty() {
            (self.saved, self.edition) = (self.saved.min(index), Edition::default());
        }
        rest
    }

    /// Says that the entries after the last mark are from `stamp`.
    pub fn mark(&mut self, stamp: Stamp) {
        let end = self.entries.len();
        self.marks.iter_mut().for_each(|mark| mark.end = mark.end.min(end));
        if self.marks.last().is_none_or(|last| last.end < end) {
            self.marks.push(Mark { end, stamp });
        }
    }

    /// The request that makes this run longer by about `size`.
    pub fn ask(&self, pager: &Pager, shape: Shape, size: u32) -> Ask {
        let (from, overlap) = self.search.aim(self.offset);
        Ask { token: self.token.clone(), ..pager.ask_from(shape, from, size, overlap) }
    }

    /// No request follows the last at once, so the next must look for the seam.
    pub fn rest(&mut self) {
        self.search.rest();
    }

    /// Takes the reply to [`Run::ask`]. On an error, the run stays as it was.
    pub fn grow(&mut self, paging: Paging, ask: &Ask, stretch: &Stretch, stamp: Stamp) -> Result<(), Error> {
        let news = stretch.entries.iter().filter(|entry| !self.has(&entry.id)).count();
        if self.entries.len() + news > MAX_IDS {
            return Err(Error::limit(&["the list has more than 2,000,000 IDs"]));
        }
        let barren = if news == 0 { self.barren + 1 } else { 0 };
        if paging.has_positions() {
            self.join(paging, ask, stretch);
        } else {
            self.follow(stretch, barren)?;
        }
        self.barren = barren;
        self.mark(stamp);
        Ok(())
    }

    fn follow(&mut self, stretch: &Stretch, barren: u32) -> Result<(), Error> {
        let (empty, same_token) = (stretch.entries.is_empty(), stretch.token == self.token);
        // With no word from the backend, nothing new means that the last page came again.
        let ended = stretch.ended || (barren > 0 && (stretch.unbounded || (empty && same_token)));
        if !ended && barren > 0 {
            check_for_loop(barren, empty, same_token)?;
        }
        self.append(&stretch.entries);
        // A total beside a token may count only what is left.
        self.total = if self.token.is_none() { stretch.total } else { self.total.max(stretch.total) };
        (self.ended, self.offset, self.token) = (ended, self.entries.len() as u64, stretch.token.clone());
        Ok(())
    }

    fn join(&mut self, paging: Paging, ask: &Ask, stretch: &Stretch) {
        let mut search = std::mem::take(&mut self.search);
        let join = search.judge(self, paging, ask, stretch);
        self.search = search;
        self.total = stretch.total;
        let (keep, from) = match join {
            Join::Elsewhere => return,
            Join::End => return self.ended = true,
            Join::At { keep, from } => (keep, from),
        };
        // From the seam on, the page is the truth. If it stops among known rows, the rest stay.
        let agrees = stretch.entries[from..].starts_with(&self.entries[keep..]);
        let rest = if agrees { Vec::new() } else { self.cut(keep) };
        self.append(&stretch.entries[from..]);
        let last = self.entries.last().filter(|_| !stretch.ended);
        if let Some(index) = rest.iter().position(|entry| last.is_some_and(|last| last.id == entry.id)) {
            self.append(&rest[index..]);
        }
        if paging == Paging::Numbered {
            self.search.go_on();
        }
        (self.ended, self.offset) = (stretch.ended, stretch.offset + stretch.span);
    }

    /// Goes on with the rest of `old`, an older run of the same list, from where this one stops.
    /// That rest keeps its stamps only if the list has not changed up to here.
    pub fn adopt_tail(&mut self, old: &Self) {
        let (len, last) = (self.entries.len(), self.entries.last());
        let Some(index) = old.entries.iter().position(|entry| last.is_some_and(|last| last.id == entry.id))
        else {
            return;
        };
        if self.ended || index + 1 == old.entries.len() {
            return;
        }
        let unchanged = index + 1 == len && self.entries.iter().zip(&old.entries).all(|(a, b)| a.id == b.id);
        self.append(&old.entries[index..]);
        if self.entries.len() == len {
            return;
        }
        if unchanged {
            self.marks.extend(old.marks.iter().filter(|mark| mark.end > len));
        } else if let Some(mark) = old.marks.last() {
            self.mark(Stamp { lease: 0, ..mark.stamp });
        }
        (self.offset, self.token, self.ended) = (old.offset, old.token.clone(), old.ended);
    }

    /// Applies a push, and gives the positions at which an entry was taken out, and put in.
    pub fn push(&mut self, push: &Push) -> (Option<usize>, Option<usize>) {
        let is_known = self.known.remove(&push.entry.id);
        let old = self.entries.iter().take_while(|_| is_known).position(|entry| entry.id == push.entry.id);
        self.bytes -= old.map_or(0, |index| self.entries[index].bytes());
        let (removed, added) = (old, push.replace(&mut self.entries, old, self.ended));
        if added.is_some() {
            self.known.insert(push.entry.id.clone());
            self.bytes += push.entry.bytes();
        }
        self.edition = Edition::default();
        self.saved = [removed, added].into_iter().flatten().fold(self.saved, usize::min);

        for mark in &mut self.marks {
            let end = mark.end;
            mark.end =
                recount(end as u64, removed.is_some_and(|at| at < end), added.is_some_and(|at| at < end))
                    as usize;
        }
        if let Some(last) = self.marks.last_mut() {
            last.end = self.entries.len();
        }
        self.offset = recount(self.offset, removed.is_some(), added.is_some());
        self.total = self.total.map(|total| {
            recount(total, removed.is_some() && push.delete, removed.is_none() && added.is_some())
        });
        (removed, added)
    }

    /// Moves the entry at `from` down to `to`.
    pub(super) fn sink(&mut self, from: usize, to: usize) {
        let entry = self.entries.remove(from);
        self.entries.insert(to, entry);
        self.edition = Edition::default();
    }

    /// The length of the list, if it is known.
    pub fn length(&self) -> Option<u64> {
        if self.ended { Some(self.entries.len() as u64) } else { self.total }
    }
}
