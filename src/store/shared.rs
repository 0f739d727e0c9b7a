//! A page of IDs that one tab has fetched, as it is sent to the tabs that wait for the same.

use crate::base::fields::{FieldReader, FieldWriter};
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
        let (mut out, page) = (FieldWriter::default(), &self.page);
        out.text(TAG).number(self.birth).number(self.epoch).text(&self.name).number(self.seq);
        out.maybe(page.total).maybe(page.more.map(u64::from)).optional(page.token.as_deref());
        out.maybe(page.more_before.map(u64::from)).optional(page.token_before.as_deref());
        out.optional(page.meta.as_deref()).end();
        for entry in &page.entries {
            entry.write(&mut out);
            out.end();
        }
        out.0
    }

    /// The inverse of [`SharedPage::write`].
    pub fn read(text: &str) -> Option<Self> {
        let from = &mut FieldReader(text);
        from.text().filter(|tag| tag == TAG)?;
        let (birth, epoch, name, seq) = (from.number()?, from.number()?, from.text()?, from.number()?);
        let flag = |from: &mut FieldReader| Some(from.maybe()?.map(|more| more == 1));
        let mut page =
            Page { total: from.maybe()?, more: flag(from)?, token: from.optional()?, ..Page::default() };
        (page.more_before, page.token_before, page.meta) = (flag(from)?, from.optional()?, from.optional()?);
        while from.next_line() {
            page.entries.push(Entry::read(from)?);
        }
        Some(Self { name, birth, epoch, seq, page })
    }
}
