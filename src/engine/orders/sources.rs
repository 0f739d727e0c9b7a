//! An order's sources: one of IDs, one of whole pages, or both.

use std::rc::Rc;

use super::Query;
use crate::base::{Error, Paging, Shape};
use crate::engine::catalog::List;
use crate::json::Json;
use crate::source::Source;

/// Which of the two to ask.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Rows {
    Ids,
    Whole,
}

/// A compiled source, and how it is paged.
pub(super) type Paged<J> = (Rc<Source<J>>, Shape);

/// It has none until they are first needed.
pub(super) struct Sources<J>([Option<Paged<J>>; 2]);

impl<J: Json> Sources<J> {
    pub(super) const NONE: Self = Self([None, None]);

    pub(super) fn compile(&mut self, list: &List<J>, query: &Query<J>) -> Result<&Self, Error> {
        let compile = |key, url_key| {
            let source = Source::new(&list.sources.member(key)?, query.value.text_at(url_key));
            Some(source.shape(list.paging).map(|shape| (Rc::new(source), shape)))
        };
        if self.is_empty() {
            let both = [compile("ids", "idsUrl").transpose()?, compile("pages", "pagesUrl").transpose()?];
            if let [Some((_, a)), Some((_, b))] = &both
                && a.paging != b.paging
                && !(a.paging.has_positions() && b.paging.has_positions())
            {
                let name = &list.name;
                return Err(Error::config(&["`ids` and `pages` of the list ", name, " must be paged alike"]));
            }
            self.0 = both;
        }
        Ok(self)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.iter().next().is_none()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Paged<J>> {
        self.0.iter().flatten()
    }

    /// The shape of the one for `rows`, if there is such a one.
    pub(super) fn shape(&self, rows: Rows) -> Option<Shape> {
        self.0[rows as usize].as_ref().map(|(_, shape)| *shape)
    }

    /// The one for `rows`, or whichever the list has.
    pub(super) fn pick(&self, rows: Rows) -> Result<Paged<J>, Error> {
        let paged = self.0[rows as usize].as_ref().or(self.iter().next());
        paged.cloned().ok_or_else(|| Error::config(&["a list needs `ids`, `pages` or `merge`"]))
    }

    pub(super) fn have_positions(&self) -> bool {
        self.iter().any(|(_, shape)| shape.paging.has_positions())
    }

    pub(super) fn are_numbered(&self) -> bool {
        self.iter().all(|(_, shape)| shape.paging == Paging::Numbered)
    }
}
