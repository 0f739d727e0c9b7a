//! A page of IDs that one tab has fetched, as it is sent to the tabs that wait for the same.

use crate::base::fields::{Reader, Writer};
use crate::base::{Entry, Page};

/// Tells it from a [`Message`](super::Message), which starts with a number. Its fourth field is never
/// `1`, which the TypeScript side would take for a `clear()`.
const TAG: &str = "page";

/// A reply, and the ledger as of which it is fresh.
pub struct SharedPage {
    /// Names the order and the request.
    pub name: String,
    /// The ledger's birth.
    pub birth: u64,
    /// Its epoch.
    pub epoch: u64,
    /// Its sequence number.
    pub seq: u64,
    /// The reply. It has no holes, and is no refusal.
    pub page: Page,
}

impl SharedPage {
    /// The form in which it is sent.
    pub fn write(&self) -> String {
        let (mut out, page) = (Writer::default(), &self.page);
        out.text(TAG).number(self.birth).number(self.epoch).text(&self.name).number(self.seq);
        out.maybe(page.total).maybe(page.more.map(u64::from)).text(page.token.as_deref().unwrap_or(""));
        out.last(page.meta.as_deref()).end();
        for entry in &page.entries {
            entry.write_last(&mut out);
            out.end();
        }
        out.0
    }

    /// The inverse of [`SharedPage::write`].
    pub fn read(text: &str) -> Option<Self> {
        let from = &mut Reader(text);
        from.text().filter(|tag| tag == TAG)?;
        let (birth, epoch, name, seq) = (from.number()?, from.number()?, from.text()?, from.number()?);
        let (total, more, token) = (from.maybe()?, from.maybe()?.map(|more| more == 1), from.text()?);
        let mut page =
            Page { total, more, token: (!token.is_empty()).then(|| token.into()), ..Page::default() };
        page.meta = from.last()?.map(Into::into);
        while from.next_line() {
            page.entries.push(Entry::read_last(from)?);
        }
        Some(Self { name, birth, epoch, seq, page })
    }
}
