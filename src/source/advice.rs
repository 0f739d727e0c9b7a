//! What an option most likely should have been, for the errors of a first attempt.

use super::Source;
use crate::base::{Code, Error};
use crate::json::{Json, Kind};

/// How many members of a reply are looked at.
const MAX_MEMBERS: usize = 500;

/// The path of the shallowest value that passes, with its key in lower case. It enters no array.
fn search<J: Json>(root: &J, passes: &dyn Fn(&str, &J) -> bool) -> Option<String> {
    let mut members = vec![(String::new(), root.clone())];
    for index in 0..MAX_MEMBERS {
        let (path, value) = members.get(index)?.clone();
        if passes(&path.to_ascii_lowercase(), &value) {
            return Some(path);
        } else if value.kind() == Kind::Object && members.len() < MAX_MEMBERS {
            let dot = if path.is_empty() { "" } else { "." };
            for key in value.keys().iter().take(MAX_MEMBERS) {
                members.extend(value.get(key).map(|member| ([&path, dot, key].concat(), member)));
            }
        }
    }
    None
}

fn suggest(option: &str, path: Option<String>) -> String {
    path.map_or_else(String::new, |path| format!(" (try `{option}: '{path}'`)"))
}

fn is_scalar<J: Json>(value: &J) -> bool {
    matches!(value.kind(), Kind::Number(_)) || value.text().is_some_and(|text| !text.is_empty())
}

pub(super) fn for_id<J: Json>(row: &J) -> String {
    let named = |ends: &[&str]| {
        search(row, &|path, value| is_scalar(value) && ends.iter().any(|end| path.ends_with(end)))
    };
    let is_plain =
        |path: &str, value: &J| is_scalar(value) && matches!(path, "_id" | "id" | "pk" | "uuid" | "objectid");
    suggest(
        "idField",
        search(row, &is_plain).or_else(|| named(&[".id"])).or_else(|| named(&["id", "key", "slug"])),
    )
}

pub(super) fn for_total<J: Json>(body: &J) -> String {
    let is_count = |value: &J| matches!(value.kind(), Kind::Number(_));
    let named = |word: &str| {
        search(body, &|path, value| is_count(value) && path.contains(word) && !path.ends_with("pages"))
    };
    suggest("total", ["total", "count", "nbhits", "found"].into_iter().find_map(named))
}

/// Only a value whose key has one of the `words` is taken for a cursor.
pub(super) fn for_cursor<J: Json>(option: &str, body: &J, words: &[&str]) -> String {
    suggest(
        option,
        search(body, &|path, value| {
            is_scalar(value)
                && value.kind() != Kind::Number(0.0)
                && words.iter().any(|word| path.contains(word))
        }),
    )
}

impl<J: Json> Source<J> {
    /// Says in an error about a reply whose it is and, where `path` finds no array in one that `has_rows`, which would.
    pub(super) fn explain(&self, error: Error, owner: &str, body: Option<&J>, has_rows: bool) -> Error {
        if !matches!(error.code, Code::BadResponse | Code::Config) {
            return error;
        }
        let is_good = |body: &J| self.ok.iter().all(|ok| ok.passes(body));
        let lacks_rows = |body: &&J| {
            self.function.is_none()
                && is_good(body)
                && self.path.find(*body).is_none_or(|rows| rows.kind() != Kind::Array)
        };
        let rows = body.filter(lacks_rows).filter(|_| has_rows).and_then(|body| {
            let array = |least| {
                search(body, &|path, value| {
                    value.kind() == Kind::Array && value.values().len() >= least && path != "errors"
                })
            };
            array(1).or_else(|| array(0))
        });
        match rows {
            Some(_) => {
                let got = body.map(J::excerpt).unwrap_or_default();
                Error::bad(&[
                    owner,
                    ": `path` finds no rows at \"",
                    &self.path.0,
                    "\"",
                    &suggest("path", rows),
                    "; got ",
                    &got,
                ])
            }
            None => Error::new(error.code, &[owner, ": ", &error.message]),
        }
    }
}
