//! The spans of an order, and the place of each feed that reads them.

use crate::base::{Entry, Error, Tick};
use crate::engine::handles::ViewId;
use crate::list::{Location, Place, Push, Spans, Step};

/// How many places an order remembers that no view has.
const SPARE_PLACES: usize = 4;

/// What a view says of its place.
#[derive(Clone)]
pub(crate) struct BothWays {
    /// Stays the same for as long as the app holds the view.
    pub(crate) key: u32,
    pub(crate) anchor: Option<Entry>,
    pub(crate) max_rows: usize,
}

struct Reader {
    key: u32,
    view: Option<ViewId>,
    place: Place,
}

/// An order's spans, and its readers' places in them.
#[derive(Default)]
pub(super) struct Readers {
    pub(super) spans: Spans,
    readers: Vec<Reader>,
}

impl Readers {
    pub(super) fn place_of(&mut self, view: ViewId) -> Option<(&mut Place, &mut Spans)> {
        let reader = self.readers.iter_mut().find(|reader| reader.view == Some(view))?;
        Some((&mut reader.place, &mut self.spans))
    }

    /// Ends the walks that are done. Gives the lease of their earliest reply.
    pub(super) fn land_walks(&mut self, size: usize) -> Tick {
        let mut began = Tick::MAX;
        for place in self.readers.iter_mut().map(|reader| &mut reader.place) {
            let is_done = place.walk.as_ref().is_some_and(|walk| walk.next(place.shown(), size).is_none());
            if let Some(walk) = place.walk.take_if(|_| is_done) {
                began = began.min(walk.lease());
                place.land(&mut self.spans, walk, size);
            }
        }
        began
    }

    pub(super) fn place(&self, both: &BothWays) -> Place {
        let known = self.readers.iter().find(|reader| reader.key == both.key);
        known.map_or_else(|| Place::at(both.anchor.clone()), |reader| reader.place.clone())
    }

    pub(super) fn keep(&mut self, key: u32, view: ViewId, place: Place) {
        self.readers.retain(|reader| reader.key != key);
        self.readers.push(Reader { key, view: Some(view), place });
    }

    pub(super) fn leave(&mut self, view: ViewId) {
        for reader in self.readers.iter_mut().filter(|reader| reader.view == Some(view)) {
            (reader.view, reader.place.walk, reader.place.more) = (None, None, [0; 2]);
        }
        if self.readers.iter().filter(|reader| reader.view.is_none()).count() > SPARE_PLACES {
            self.readers.extract_if(.., |reader| reader.view.is_none()).next();
        }
    }

    pub(super) fn is_walking(&self) -> bool {
        self.readers.iter().any(|reader| reader.place.walk.is_some())
    }

    pub(super) fn push(&mut self, push: &Push) {
        let is_on_top = self.spans.is_on_top(push);
        if self.spans.push(push) {
            self.readers.iter_mut().for_each(|reader| reader.place.follow(push, is_on_top));
        }
    }

    pub(super) fn prune(&mut self, floor: Tick) {
        let watched = self.readers.iter().filter(|reader| reader.view.is_some());
        let shown: Vec<Location> = watched.filter_map(|reader| reader.place.locate(&self.spans)).collect();
        self.spans.prune(&shown, floor);
    }

    /// A reply may predate the `pushes`, which it must not undo.
    pub(super) fn redo(&mut self, pushes: &[(Tick, Push)], lease: Tick) {
        let total = self.spans.total;
        for (_, push) in pushes.iter().filter(|(tick, _)| *tick > lease) {
            if push.delete || self.spans.find(&push.entry.id).is_none() {
                self.spans.push(push);
            }
        }
        self.spans.total = total;
    }

    /// Whether no reader is in this span any more, and another has rows of `step`. Grown, it would displace that one.
    fn is_left_behind(&self, number: usize, step: &Step) -> bool {
        let is_here = |reader: &Reader| reader.place.locate(&self.spans).is_some_and(|(at, _)| at == number);
        let is_elsewhere = |entry: &Entry| self.spans.find(&entry.id).is_some_and(|(at, _)| at != number);
        self.spans.all[number].count() > 0
            && !self.readers.iter().any(is_here)
            && step.segment.entries.iter().any(is_elsewhere)
    }

    pub(super) fn take(&mut self, step: &Step) -> Result<(), Error> {
        for walk in self.readers.iter_mut().filter_map(|reader| reader.place.walk.as_mut()) {
            walk.take(step)?;
        }
        for number in 0..self.spans.all.len() {
            let Some(side) = step.side_of(&self.spans.all[number]) else { continue };
            if !self.is_left_behind(number, step) {
                step.grow(&mut self.spans.all[number], side)?;
                let grown = self.spans.all.remove(number);
                self.spans.put(grown);
                break;
            }
        }
        Ok(())
    }
}
