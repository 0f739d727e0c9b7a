//! What a tab tells the disk and the other tabs.

use crate::base::fields::{FieldReader, FieldWriter};
use crate::base::{Entry, Millis};
use crate::json::Json;
use crate::list::Push;
use crate::source::template::Value;

/// What an invalidation is about. Those from [`Reach::Items`] on are too wide to be written into
/// each record, and are kept as marks in the ledger.
#[derive(Clone, Copy, PartialEq, PartialOrd, Debug)]
pub enum Reach {
    /// The item `name`, which now has the version `detail`, if that is given.
    Item,
    /// The same, but the item is deleted.
    Gone,
    /// The item `name`, which the user may no longer see.
    Denied,
    /// All the items of the collection or, with a `name`, only what is known of absences.
    Items,
    /// The orders of the list `name`, or of all lists, whose params include `detail`.
    Lists,
    /// The one order of the list `name` with the params `detail`.
    Order,
    /// The same, but it may no longer be shown. With no `detail` it is all the list's orders, and with
    /// no `name` all of the collection.
    Dropped,
    /// Everything.
    All,
    /// Everything, and the versions held no longer count.
    Reset,
    /// What is stored under another buster than `name`.
    OtherBusters,
}

use Reach::{All, Denied, Dropped, Gone, Item, Items, Lists, Order, OtherBusters, Reset};

const REACHES: [Reach; 10] = [Item, Gone, Denied, Items, Lists, Order, Dropped, All, Reset, OtherBusters];

/// Is added to the reach of a private target, in a message.
const PRIVATE: u64 = 100;

/// Something that is invalidated.
#[derive(Clone, PartialEq, Debug)]
pub struct Target {
    /// How to read the other fields.
    pub reach: Reach,
    /// The collection's name.
    pub collection: String,
    /// An ID, or a list's name.
    pub name: String,
    /// A version, or params as JSON text.
    pub detail: String,
    /// Whether its ID or params must stay off the disk.
    pub is_private: bool,
}

/// Whose a copy is.
#[derive(Clone, Copy)]
pub struct Owner<'a> {
    /// The collection's name.
    pub collection: &'a str,
    /// An item's ID, or a list's name.
    pub name: &'a str,
    /// An order's params as JSON text, or `None` for an item.
    pub params: Option<&'a str>,
}

impl Target {
    /// A target from its four fields.
    pub fn new(reach: Reach, collection: &str, name: &str, detail: &str) -> Self {
        Self {
            reach,
            collection: collection.into(),
            name: name.into(),
            detail: detail.into(),
            is_private: false,
        }
    }

    /// The items of a collection that were found absent or deleted.
    pub fn absences(collection: &str) -> Self {
        Self::new(Items, collection, "absent", "")
    }

    /// Whether it is [`Target::absences`].
    pub fn is_of_absences(&self) -> bool {
        self.reach == Items && !self.name.is_empty()
    }

    /// What the ledger says in its place.
    pub(super) fn stored(&self) -> Self {
        match self.reach {
            Item | Gone | Denied if self.is_private => Self::new(Items, &self.collection, "", ""),
            Lists | Order | Dropped if self.is_private => Self::new(Lists, &self.collection, &self.name, ""),
            _ => Self { is_private: false, ..self.clone() },
        }
    }

    /// Whether this is about a single item.
    pub fn is_item(&self) -> bool {
        self.reach < Items
    }

    /// Whether this is a push or a refusal, after which a list's old rows may not even show as stale.
    pub fn removes_rows(&self) -> bool {
        matches!(self.reach, Order | Dropped)
    }

    /// Whether this is about the copy of `owner`.
    pub fn covers<J: Json>(&self, owner: Owner) -> bool {
        match (self.reach, owner.params) {
            (All | Reset, _) => true,
            _ if self.collection != owner.collection => false,
            (Item | Gone | Denied, None) => self.name == owner.name,
            (Items, None) => true,
            (Lists, Some(params)) => {
                (self.name.is_empty() || self.name == owner.name) && includes::<J>(params, &self.detail)
            }
            (Order, Some(params)) => self.name == owner.name && are_alike::<J>(params, &self.detail),
            (Dropped, _) if self.name.is_empty() => true,
            (Dropped, Some(params)) => {
                self.name == owner.name && (self.detail.is_empty() || self.detail == params)
            }
            _ => false,
        }
    }

    pub(super) fn write(&self, out: &mut FieldWriter) {
        out.number(self.reach as u64 + if self.is_private { PRIVATE } else { 0 })
            .text(&self.collection)
            .text(&self.name)
            .text(&self.detail);
    }

    pub(super) fn read(from: &mut FieldReader) -> Option<Self> {
        let number = from.number()?;
        let (reach, is_private) = (*REACHES.get((number % PRIVATE) as usize)?, number >= PRIVATE);
        Some(Self { reach, collection: from.text()?, name: from.text()?, detail: from.text()?, is_private })
    }
}

/// Whether the JSON object `params` has all the members of `some`.
fn includes<J: Json>(params: &str, some: &str) -> bool {
    if some.is_empty() {
        return true;
    }
    let (Some(params), Some(some)) = (J::parse(params), J::parse(some)) else { return true };
    // `7` and `"7"` make the same URL.
    let text = |object: &J, key: &str| object.get(key).map(|value| Value::of(&value).texts);
    some.keys().iter().all(|key| text(&params, key) == text(&some, key))
}

/// Whether two sets of params make the same requests.
fn are_alike<J: Json>(a: &str, b: &str) -> bool {
    let bare = |text| str::bytes(text).filter(|&byte| byte != b'"');
    a == b || (bare(a).eq(bare(b)) && includes::<J>(a, b) && includes::<J>(b, a))
}

/// Says that a write is under way, so that no copy fetched meanwhile counts as fresh.
#[derive(Clone, PartialEq, Debug)]
pub struct Intent {
    /// Names the write, among those of all tabs.
    pub write: u64,
    /// When to take the writer for dead.
    pub expires: Millis,
    /// What it may change.
    pub target: Target,
}

/// One change to a scope's ledger.
#[derive(Clone, PartialEq, Debug)]
pub enum Notice {
    /// Copies from before now are stale.
    Stale(Target),
    /// An item that was absent or deleted may be back, with the version that it had. With a version
    /// of its own it is a new item, of which no higher version that is known says anything.
    Lift(Target),
    /// A write has begun.
    Hold(Intent),
    /// A write has ended.
    Release(u64),
    /// An order has changed in a known way.
    Push(Target, Push),
    /// The change stream at a URL has been applied up to an event ID.
    Position(String, String),
    /// Items of this collection have been stored.
    Stored(String),
}

impl Notice {
    /// An invalidation of each target, and then the release of the write that has `ended`.
    pub fn all_stale(targets: Vec<Target>, ended: Option<u64>) -> Vec<Self> {
        let mut notices: Vec<Self> = targets.into_iter().map(Self::Stale).collect();
        notices.extend(ended.map(Self::Release));
        notices
    }

    /// What this makes stale on disk.
    pub fn target(&self) -> Option<&Target> {
        match self {
            Self::Stale(target) | Self::Push(target, _) => Some(target),
            _ => None,
        }
    }

    /// What it is about.
    pub fn target_mut(&mut self) -> Option<&mut Target> {
        match self {
            Self::Stale(target) | Self::Lift(target) | Self::Push(target, _) => Some(target),
            Self::Hold(intent) => Some(&mut intent.target),
            _ => None,
        }
    }

    /// What is left of it for tabs that may be another user's: only that something is stale.
    pub fn without_data(&self) -> Option<Self> {
        match self {
            Self::Push(target, _) => Some(Self::Stale(target.clone())),
            Self::Position(..) | Self::Stored(_) => None,
            _ => Some(self.clone()),
        }
    }

    /// The same notice about each of the targets that `others` gives for its own.
    pub fn retargeted(&self, others: impl Fn(&Target) -> Vec<Target>) -> Vec<Self> {
        match self {
            Self::Stale(target) => others(target).into_iter().map(Self::Stale).collect(),
            Self::Lift(target) => others(target).into_iter().map(Self::Lift).collect(),
            Self::Hold(intent) => others(&intent.target)
                .into_iter()
                .map(|target| Self::Hold(Intent { target, ..intent.clone() }))
                .collect(),
            _ => Vec::new(),
        }
    }

    /// Writes one line.
    pub(super) fn write(&self, out: &mut FieldWriter) {
        match self {
            Self::Stale(target) => target.write(out.text("s")),
            Self::Lift(target) => target.write(out.text("u")),
            Self::Hold(intent) => {
                intent.target.write(out.text("h").number(intent.write).number(intent.expires as u64))
            }
            Self::Release(write) => _ = out.text("r").number(*write),
            Self::Push(target, push) => {
                target.write(out.text("i"));
                push.entry.write(out);
                [push.delete, push.reveal, push.descending, push.is_last]
                    .into_iter()
                    .for_each(|flag| _ = out.number(flag.into()));
            }
            Self::Position(url, id) => _ = out.text("p").text(url).text(id),
            Self::Stored(collection) => _ = out.text("c").text(collection),
        }
        out.end();
    }

    pub(super) fn read(from: &mut FieldReader) -> Option<Self> {
        Some(match from.text()?.as_bytes() {
            b"s" => Self::Stale(Target::read(from)?),
            b"u" => Self::Lift(Target::read(from)?),
            b"h" => Self::Hold(Intent {
                write: from.number()?,
                expires: from.number()? as f64,
                target: Target::read(from)?,
            }),
            b"r" => Self::Release(from.number()?),
            b"i" => {
                let (target, entry) = (Target::read(from)?, Entry::read(from)?);
                let [delete, reveal, descending, is_last] =
                    [from.flag()?, from.flag()?, from.flag()?, from.flag()?];
                Self::Push(target, Push { entry, delete, reveal, descending, is_last })
            }
            b"p" => Self::Position(from.text()?, from.text()?),
            b"c" => Self::Stored(from.text()?),
            _ => return None,
        })
    }
}

/// Where a notice comes from.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    /// This tab.
    Here,
    /// A write of this tab's that has yet to change anything.
    WriteBeginning,
    /// Another tab, or the ledger.
    OtherTab,
}

/// What a tab broadcasts after a transaction, or in place of one that failed.
#[derive(Clone, Default, PartialEq, Debug)]
pub struct Message {
    /// The ledger that took the notices, or 0 if none did.
    pub birth: u64,
    /// Its sequence number after that.
    pub seq: u64,
    /// The sender's epoch.
    pub epoch: u64,
    /// Whether the sender has just minted that epoch.
    pub cleared: bool,
    /// What happened.
    pub notices: Vec<Notice>,
}

impl Message {
    /// The form in which it is sent.
    pub fn write(&self) -> String {
        let mut out = FieldWriter::default();
        out.number(self.birth).number(self.seq).number(self.epoch).number(self.cleared.into()).end();
        self.notices.iter().for_each(|notice| notice.write(&mut out));
        out.0
    }

    /// The inverse of [`Message::write`].
    pub fn read(text: &str) -> Option<Self> {
        let from = &mut FieldReader(text);
        let (birth, seq, epoch, cleared) =
            (from.number()?, from.number()?, from.number()?, from.number()? == 1);
        let mut notices = Vec::new();
        while from.next_line() {
            notices.push(Notice::read(from)?);
        }
        Some(Self { birth, seq, epoch, cleared, notices })
    }
}
