//! What is asked of a list's source, and what it answers: the words that `source` and `list` share.

use std::rc::Rc;

use super::{Entry, Meta};

/// Where a list goes on. Only the source that made it can read it.
pub type Token = Rc<str>;

/// One of the two directions of a list. It indexes the pairs that have a value for each.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Side {
    /// Towards the list's start.
    Before,
    /// Towards its end.
    After,
}

impl Side {
    /// Both, in the list's order.
    pub const BOTH: [Self; 2] = [Self::Before, Self::After];

    /// The other one.
    pub fn opposite(self) -> Self {
        if self == Self::Before { Self::After } else { Self::Before }
    }
}

impl<T> std::ops::Index<Side> for [T; 2] {
    type Output = T;

    fn index(&self, side: Side) -> &T {
        &self[side as usize]
    }
}

impl<T> std::ops::IndexMut<Side> for [T; 2] {
    fn index_mut(&mut self, side: Side) -> &mut T {
        &mut self[side as usize]
    }
}

/// How a source is paged.
#[derive(Clone, Copy, PartialEq, Default)]
pub enum Paging {
    /// From any position.
    #[default]
    Offset,
    /// From multiples of the limit.
    Numbered,
    /// By a cursor, a `next` URL or the last ID. An app calls each of them `'cursor'`.
    Token,
    /// Not at all: one reply has every row.
    All,
}

impl Paging {
    /// Whether a page can be asked for by its position.
    pub fn has_positions(self) -> bool {
        matches!(self, Self::Offset | Self::Numbered)
    }
}

/// What a source's description says about its pages.
#[derive(Clone, Copy, Default)]
pub struct Shape {
    /// How it is paged.
    pub paging: Paging,
    /// The largest page that it serves.
    pub max_limit: Option<u32>,
    /// Whether requests carry the page size.
    pub sized: bool,
    /// Whether a token is a score alone, which several rows may have.
    pub by_score: bool,
    /// Whether the app has left it open which number the first page has.
    pub may_count_from_zero: bool,
}

/// One request for entries.
#[derive(Clone, PartialEq, Default, Debug)]
pub struct Ask {
    /// The position of the first entry.
    pub offset: u64,
    /// How many to ask for.
    pub limit: u32,
    /// How many of those are there only to find the seam.
    pub overlap: u32,
    /// Where to go on from.
    pub token: Option<Token>,
    /// Whether the token leads towards the list's start.
    pub goes_back: bool,
    /// Why it is asked, where that changes what a reply or a refusal means.
    pub motive: Motive,
}

/// What is special about an [`Ask`].
#[derive(Clone, Copy, PartialEq, Default, Debug)]
pub enum Motive {
    /// Nothing.
    #[default]
    Plain,
    /// The list seems to end before its rows, so a refusal says that it does.
    End,
    /// It has a larger page than the app has named, which the backend may not allow.
    Large,
    /// It is for the page before the first, which must not exist.
    PageZero,
}

impl Ask {
    /// The side of the known rows that it is for.
    pub fn side(&self) -> Side {
        if self.goes_back { Side::Before } else { Side::After }
    }

    /// Whether the backend gets the same request for `other`. One by token does not depend on its position.
    pub fn is_same_request(&self, other: &Self) -> bool {
        let place = |ask: &Self| {
            (ask.token.is_none().then_some(ask.offset), ask.limit, ask.motive == Motive::PageZero)
        };
        place(self) == place(other) && self.token == other.token
    }

    /// Whether it is for the list's first rows.
    pub fn is_head(&self) -> bool {
        self.offset == 0 && self.token.is_none()
    }

    /// The position after the last that it asks for.
    pub fn end(&self) -> u64 {
        self.offset + u64::from(self.limit)
    }
}

/// The answer to an [`Ask`].
#[derive(Clone, Default)]
pub struct Page {
    /// In the backend's order.
    pub entries: Vec<Entry>,
    /// The places in the reply at which the backend sent `null`, in order.
    pub holes: Vec<u32>,
    /// Whether it is only an error status that is taken to mean "past the end".
    pub is_refusal: bool,
    /// The length of the whole list, perhaps as an estimate.
    pub total: Option<u64>,
    /// Whether the backend says that there is more, if it says.
    pub more: Option<bool>,
    /// Where to go on.
    pub token: Option<Token>,
    /// Whether the backend says that there are rows before these, if it says.
    pub more_before: Option<bool>,
    /// Where to go back.
    pub token_before: Option<Token>,
    /// What it says of the whole list, such as facets.
    pub meta: Option<Meta>,
}
