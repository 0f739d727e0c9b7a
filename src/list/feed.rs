//! A "see more" list. It has a chain of its own, because the reader's rows must stay put while
//! pages of the same list follow the backend.

use super::{Chain, Push, Run};
use crate::base::Entry;

/// How many pages a refresh reads, at least, in search of a row that the reader has.
pub(super) const SEARCH_PAGES: usize = 5;

/// A chain, and the reader's place in it.
#[derive(Default)]
pub struct Feed {
    /// The entries.
    pub chain: Chain,
    /// How many entries on top wait for `showNew()`.
    pub hidden: usize,
    /// How many rows the reader has.
    pub depth: usize,
    /// How many more are to be shown once they are loaded.
    pub more: usize,
    /// The new head of the list, where a gap lies between it and the reader's rows.
    pub ahead: Option<Run>,
}

impl Feed {
    /// The reader's rows.
    pub fn shown(&self) -> &[Entry] {
        let entries = self.chain.run.as_ref().map_or(&[][..], Run::entries);
        let rest = entries.get(self.hidden..).unwrap_or(&[]);
        &rest[..self.depth.min(rest.len())]
    }

    /// How many rows wait for `showNew()`.
    pub fn new_count(&self) -> usize {
        self.ahead.as_ref().map_or(self.hidden, |ahead| ahead.entries().len())
    }

    /// How many entries the chain must hold.
    pub fn need(&self) -> usize {
        self.hidden + self.depth + self.more
    }

    /// Whether there are rows after the reader's.
    pub fn has_next(&self) -> bool {
        self.chain
            .run
            .as_ref()
            .is_some_and(|run| !run.ended || run.entries().len() > self.hidden + self.depth)
    }

    /// Shows the rows that were asked for, if they are loaded, and `size` rows at least.
    pub fn deepen(&mut self, size: usize) {
        self.more = self.more.max(size.saturating_sub(self.depth));
        let Some(run) = &self.chain.run else { return };
        let loaded = run.entries().len().saturating_sub(self.hidden);
        if run.ended || loaded >= self.depth + self.more {
            self.depth = loaded.min(self.depth + self.more);
            self.more = 0;
        } else if self.depth < size && loaded > self.depth {
            // The first page fills in as it comes.
            self.more -= loaded - self.depth;
            self.depth = loaded;
        }
    }

    /// Shows what has come of a page that failed part of the way. Gives whether that is anything.
    pub fn show_loaded(&mut self) -> bool {
        let loaded = self.chain.run.as_ref().map_or(0, |run| run.entries().len());
        let gained = loaded.saturating_sub(self.hidden + self.depth).min(self.more.saturating_sub(1));
        (self.depth, self.more) = (self.depth + gained, self.more - gained);
        gained > 0
    }

    /// Shows the new rows. Across a gap, the feed starts again from them.
    pub fn show_new(&mut self) {
        if let Some(ahead) = self.ahead.take() {
            self.chain.replace(ahead);
            (self.hidden, self.depth, self.more) = (0, 0, 0);
        }
        self.depth += std::mem::take(&mut self.hidden);
    }

    /// Ends a refresh, if its walk covers the reader's rows or cannot find them.
    pub fn settle(&mut self, size: usize) {
        let is_long_enough = |walk: &&Run| walk.ended || walk.entries().len() >= self.shown().len();
        let Some(walk) = self.chain.walk.as_ref().filter(is_long_enough) else { return };
        let mut seen = Run::default();
        seen.append(self.shown());
        let (entries, count) = (walk.entries(), seen.entries().len());
        let top = entries.iter().position(|entry| seen.has(&entry.id));
        let bottom = entries.iter().rposition(|entry| seen.has(&entry.id)).map_or(0, |index| index + 1);
        let done = walk.ended
            || match (top, seen.entries().last()) {
                (_, None) => true,
                (None, _) => entries.len() >= count.max(SEARCH_PAGES * size),
                (Some(top), Some(last)) => {
                    entries.len() - top >= count && (walk.has(&last.id) || entries.len() - bottom >= size)
                }
            };
        let Some(walk) = self.chain.walk.take_if(|_| done) else { return };
        if top.is_none() && count > 0 && !walk.ended {
            self.ahead = Some(walk);
            return;
        }
        self.hidden = top.unwrap_or(0);
        self.depth = count.max(bottom - self.hidden).min(walk.entries().len() - self.hidden);
        self.ahead = None;
        self.chain.replace(walk);
    }

    /// Applies a push. A new row on top waits, and the reader loses no row.
    pub fn push(&mut self, push: &Push) {
        if let Some(ahead) = &mut self.ahead {
            let (_, added) = ahead.push(push);
            if push.reveal {
                return self.show_new();
            } else if added.is_some() {
                return;
            }
        }
        let Some(run) = &mut self.chain.run else { return };
        let at_end = run.ended && run.entries().len() <= self.hidden + self.depth;
        let (removed, added) = run.push(push);
        let was_shown = removed.is_some_and(|index| (self.hidden..self.hidden + self.depth).contains(&index));
        self.depth -= usize::from(was_shown);
        self.hidden -= usize::from(removed.is_some_and(|index| index < self.hidden));
        match added {
            Some(index) if index <= self.hidden && was_shown => {
                run.sink(index, self.hidden);
                self.depth += 1;
            }
            Some(index) if index <= self.hidden && self.depth > 0 => self.hidden += 1,
            Some(index) if index < self.hidden + self.depth || at_end || index == removed.unwrap_or(0) => {
                self.depth += 1
            }
            _ => {}
        }
        if push.reveal {
            self.show_new();
        }
    }
}
