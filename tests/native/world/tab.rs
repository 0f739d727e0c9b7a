//! One tab: its engine, and what its views show.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;

use pagefill::base::Error;
use pagefill::engine::{Engine, Patch, RowPatch, RowState, Status, Timer, ViewId};
use serde_json::Value;

use super::{Input, Native};

/// A view, as its patches have left it.
pub(crate) struct Shown {
    pub(crate) spec: Value,
    pub(crate) rows: Vec<RowPatch<Native>>,
    pub(crate) status: Status,
}

impl Shown {
    pub(super) fn new(spec: Value) -> Self {
        Self { spec, rows: Vec::new(), status: Status::default() }
    }

    pub(super) fn patch(&mut self, patch: &Patch<Native>) {
        self.rows.truncate(patch.len as usize);
        for row in &patch.rows {
            let len = self.rows.len().max(row.index as usize + 1);
            self.rows.resize(len, row.clone());
            self.rows[row.index as usize] = row.clone();
        }
        assert!(
            self.rows.len() == patch.len as usize
                && (0..).zip(&self.rows).all(|(index, row)| row.index == index),
            "a row was not published"
        );
        let ids: HashSet<_> = self.rows.iter().map(|row| &row.id).collect();
        assert_eq!(ids.len(), self.rows.len(), "promise 3: an ID is there twice in {self}");
        self.status = patch.status.clone();
    }

    pub(crate) fn ids(&self) -> Vec<u64> {
        self.rows.iter().map(|row| row.id.parse().unwrap()).collect()
    }

    /// A draft's real item takes over its key, so the two must never show together.
    pub(crate) fn assert_no_double(&self) {
        let key = |row: &'_ RowPatch<Native>| {
            row.writing.as_ref().and_then(|writing| writing.key.clone()).unwrap_or(row.id.clone())
        };
        assert_eq!(
            self.rows.iter().map(key).collect::<HashSet<_>>().len(),
            self.rows.len(),
            "promise 3: a key is there twice in {self}"
        );
    }

    /// The ready rows, each with its ID and item.
    pub(crate) fn ready(&self) -> impl Iterator<Item = (u64, &Value, &RowPatch<Native>)> {
        let ready = self.rows.iter().filter(|row| row.state == RowState::Ready && row.handle.is_some());
        ready.map(|row| (row.id.parse().unwrap(), &*row.handle.as_ref().unwrap().0, row))
    }
}

impl fmt::Display for Shown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for row in &self.rows {
            let state = row
                .handle
                .as_ref()
                .map_or(format!("{:?}", row.state), |item| format!("v{}", item.0["version"]));
            write!(
                f,
                "{}:{state}{}{} ",
                row.id,
                if row.stale { "~" } else { "" },
                "*".repeat(row.edits.as_ref().map_or(0, |edits| edits.len()))
            )?;
        }
        let Status { listed, total, has_next, stale, fetching, error, new_count, wants_more, .. } =
            &self.status;
        let flags = [
            (listed, "listed "),
            (has_next, "next "),
            (stale, "stale "),
            (fetching, "fetching "),
            (wants_more, "more "),
        ];
        let flags: String = flags.iter().filter(|(is, _)| **is).map(|(_, name)| *name).collect();
        write!(f, "| {flags}{total:?} +{new_count} {error:?}")
    }
}

pub(crate) struct Tab {
    pub(crate) engine: Engine<Native>,
    pub(crate) scope: &'static str,
    /// The number of its term, and whether it knows that to be over.
    pub(crate) term: f64,
    pub(crate) is_superseded: bool,
    pub(crate) is_alive: bool,
    pub(crate) views: BTreeMap<ViewId, Shown>,
    /// The jobs that have ended, the errors reported and the notes heard, for the test to take.
    pub(crate) done: Vec<(u32, Option<Error>)>,
    pub(crate) errors: Vec<Error>,
    pub(crate) notes: Vec<u64>,
    /// While it is frozen, what waits for it.
    pub(crate) held: Option<Vec<Input>>,
    /// Whether a forced refresh is under way, so that fresh items may be asked for.
    pub(crate) is_forcing: bool,
    /// The keys of each live request.
    pub(super) live: HashMap<u32, Vec<String>>,
    /// The keys whose last request failed. A retry is the same request, whatever has come since.
    failed: HashSet<String>,
    pub(super) timers: HashMap<Timer, u64>,
    pub(super) channel_free: u64,
    /// Until when it may be reading up on messages that it missed.
    pub(super) behind_until: u64,
}

impl Tab {
    pub(super) fn new(engine: Engine<Native>, scope: &'static str) -> Self {
        let (views, done, errors, notes, live, failed, timers) = Default::default();
        Self {
            engine,
            scope,
            term: 0.0,
            is_superseded: false,
            is_alive: true,
            views,
            done,
            errors,
            notes,
            held: None,
            is_forcing: false,
            live,
            failed,
            timers,
            channel_free: 0,
            behind_until: 0,
        }
    }

    pub(crate) fn is_awake(&self) -> bool {
        self.is_alive && self.held.is_none()
    }

    /// Notes a request, and holds it to promises 1 and 2.
    pub(super) fn begin_request(&mut self, number: u32, url: &str) {
        assert!(!url.contains("draft"), "a temporary ID is in {url}");
        let ids = url.strip_prefix("/items?ids=").map(|ids| ids.split(',').map(String::from).collect());
        let keys: Vec<String> = ids.clone().unwrap_or_else(|| vec![url.into()]);
        for key in keys.iter().filter(|key| *key != "over") {
            assert!(
                self.live.values().flatten().all(|live| live != key),
                "promise 2: {key} is asked for twice at once"
            );
            // An answered read keeps the copy that answered it, which says nothing of the one held now.
            let current = self.views.values().flat_map(|view| {
                view.rows.iter().filter(|row| view.spec["read"].is_null() || row.state == RowState::Pending)
            });
            let mut rows = current.filter(|row| *row.id == **key).peekable();
            let is_fresh =
                rows.peek().is_some() && rows.all(|row| row.state == RowState::Ready && !row.stale);
            // Rows that contradict a rule are fetched again before the rule is blamed.
            let may_audit = self.views.values().any(|view| view.spec["query"]["rule"].is_object());
            assert!(
                !is_fresh || may_audit || self.is_forcing || self.failed.contains(key),
                "promise 1: {key} is fresh, but asked for"
            );
        }
        self.failed.extend(keys.iter().cloned());
        self.live.insert(number, keys);
    }

    /// Gives whether the request was live.
    pub(super) fn end_request(&mut self, number: u32, succeeded: bool) -> bool {
        let Some(keys) = self.live.remove(&number) else { return false };
        keys.iter().filter(|_| succeeded).for_each(|key| _ = self.failed.remove(key));
        true
    }
}
