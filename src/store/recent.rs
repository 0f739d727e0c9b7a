//! What the latest views showed, in a form that `js/head-start/stored.ts` reads with no engine.
//! It is one record for each scope, with a line for each view.

use crate::base::fields::{FieldReader, FieldWriter};
use crate::base::{Id, Millis};

/// How many views are remembered.
pub const MAX_RECENT: usize = 20;
/// How many rows of each.
pub const MAX_RECENT_ROWS: usize = 500;
const MAX_BYTES: usize = 128 * 1024;

/// What one view showed.
#[derive(Clone, Default)]
pub struct RecentView {
    /// The collection's name.
    pub collection: String,
    /// The start of its order's keys, and then its range of time as `from/to`.
    pub order: String,
    /// `page`, `window` or `feed`.
    pub kind: &'static str,
    /// The position of its first row.
    pub start: u64,
    /// Its `size` or `count`.
    pub count: u32,
    /// When the oldest part of its order came from the backend.
    pub at: Millis,
    /// The length of the list.
    pub total: Option<u64>,
    /// Whether there are rows after its own.
    pub has_next: bool,
    /// How many rows wait for `showNew()`.
    pub new_count: u32,
    /// Its rows.
    pub ids: Vec<Id>,
}

impl RecentView {
    fn line(&self) -> String {
        let mut out = FieldWriter::default();
        out.text(&self.order).text(self.kind).number(self.start).number(self.count.into());
        out.number(self.at as u64).maybe(self.total).number(self.has_next.into());
        out.number(self.new_count.into());
        self.ids.iter().for_each(|id| _ = out.text(id));
        out.0
    }
}

/// What a line is about. A window that scrolls would push all else out, so it has just two lines:
/// one for the top of its list, and one for anywhere else.
fn subject(line: &str) -> Option<(String, String, u64, u64)> {
    let from = &mut FieldReader(line);
    let (order, kind, start, count) = (from.text()?, from.text()?, from.number()?, from.number()?);
    Some(if kind == "window" { (order, kind, start.min(1), 0) } else { (order, kind, start, count) })
}

/// The record's next body: the `new` views, the newest first, and then the lines of `old`, but for
/// those whose order starts with one of the `dropped` prefixes.
pub(super) fn merge(old: &str, dropped: &[String], new: &[&RecentView]) -> String {
    let new: Vec<String> = new.iter().rev().map(|view| view.line()).collect();
    let is_kept = |line: &&str| {
        subject(line).is_some_and(|(order, ..)| dropped.iter().all(|prefix| !order.starts_with(prefix)))
    };
    let (mut body, mut subjects) = (String::new(), Vec::new());
    for line in new.iter().map(String::as_str).chain(old.split('\n').filter(is_kept)) {
        let subject = subject(line);
        if subjects.len() < MAX_RECENT && body.len() + line.len() < MAX_BYTES && !subjects.contains(&subject)
        {
            body.extend([line, "\n"]);
        }
        subjects.extend((!subjects.contains(&subject)).then_some(subject));
    }
    body
}

#[cfg(test)]
mod tests {
    use super::*;

    fn view(order: &str, kind: &'static str, start: u64) -> RecentView {
        RecentView {
            order: order.into(),
            kind,
            start,
            count: 2,
            ids: vec!["a\tb".into()],
            ..Default::default()
        }
    }

    fn starts(body: &str) -> Vec<&str> {
        body.lines().map(|line| line.split('\t').nth(2).unwrap()).collect()
    }

    #[test]
    fn a_view_replaces_its_own_line_and_the_oldest_go() {
        let pages: Vec<_> = (0..30).map(|start| view("list", "page", start)).collect();
        let body = merge("", &[], &pages.iter().collect::<Vec<_>>());
        let body = merge(&body, &[], &[&pages[28]]);
        assert_eq!((&starts(&body)[..3], starts(&body).len()), (&["28", "29", "27"][..], MAX_RECENT));
    }

    #[test]
    fn a_window_keeps_its_top_and_its_latest_range() {
        let ranges = [0, 50, 100].map(|start| view("list", "window", start));
        assert_eq!(starts(&merge("", &[], &ranges.iter().collect::<Vec<_>>())), ["100", "0"]);
    }

    #[test]
    fn dropped_and_damaged_lines_go() {
        let old = merge("", &[], &[&view("posts", "page", 1), &view("users", "page", 2)]) + "damaged\n";
        assert_eq!(starts(&merge(&old, &["posts".into()], &[])), ["2"]);
    }
}
