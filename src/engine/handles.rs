//! The handles by which the parts name each other's things, and the few words that they share.

macro_rules! handle {
    ($name:ident, $doc:literal) => {
        #[doc = $doc]
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
        pub struct $name(u32);

        impl From<u32> for $name {
            fn from(number: u32) -> Self {
                Self(number)
            }
        }

        impl From<$name> for u32 {
            fn from(handle: $name) -> Self {
                handle.0
            }
        }
    };
}

handle!(CollectionId, "A collection in the catalog.");
handle!(ListId, "A list in the catalog.");
handle!(ItemId, "An item in memory.");
handle!(OrderId, "An order in memory.");
handle!(ViewId, "A view that is watched.");

/// The number of something that the app waits for. [`Effect::Done`](super::Effect::Done) ends it.
pub type Job = u32;

/// Something that takes up memory, and that may be stored.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Cached {
    Item(ItemId),
    Order(OrderId),
}

/// Whether somebody waits for a request.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(crate) enum Priority {
    Visible,
    /// It goes only when nothing visible is under way.
    Background,
}

/// How many of a page's items are likely to be held.
#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) enum Holding {
    Nothing,
    Some,
    All,
}

/// How a view uses its items.
#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) enum Mode {
    /// It shows a stale copy while that is refreshed.
    Watch,
    /// `get` and `getMany` take no stale copy.
    Read,
    /// It only looks at memory, and starts nothing.
    Peek,
    /// It reads ahead, and so fetches only what could not be shown.
    Ahead,
}
