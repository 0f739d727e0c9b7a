//! Asking for a page of a list.

use super::path::Path;
use super::reply::found;
use super::request::param;
use super::template::{Place, Value};
use super::{Fields, Found, Locator, Reply, Request, Source, headers, lists_status};
use crate::base::fields::{Reader, Writer, concat, holds, join};
use crate::base::{Ask, Entry, Error, Page, Token};
use crate::json::{Json, Kind, MAX_SAFE};

const MAX_CURSOR_BYTES: usize = 64 * 1024;

/// The content of a [`Token`].
#[derive(Default)]
struct Resume {
    /// Whether whole pages gave it. Their cursors and URLs are not those of ID pages.
    whole: bool,
    /// The URL that a relative `next` URL is relative to.
    base: String,
    /// `{cursor}`, `{lastId}` and `{lastScore}`.
    values: [Value; 3],
}

impl Resume {
    fn token(&self) -> Token {
        let mut out = Writer::default();
        out.number(self.whole.into()).text(&self.base).end();
        for value in &self.values {
            out.text(&value.json);
            for text in &value.texts {
                out.text(text);
            }
            out.end();
        }
        out.0.into()
    }

    fn read(token: &str) -> Option<Self> {
        let from = &mut Reader(token);
        let mut resume = Self { whole: from.number()? == 1, base: from.text()?, ..Self::default() };
        for value in &mut resume.values {
            from.next_line();
            value.json = from.text()?;
            while from.has_field() {
                value.texts.push(from.text()?);
            }
        }
        Some(resume)
    }
}

/// A cursor or score as the reply spelt it, with its wide integers as numbers again.
fn exact<J: Json>(value: &J, reply: &Reply<J>) -> Value {
    let mut exact = Value::of(value);
    for digits in reply.wide.as_ref().map_or_else(Vec::new, J::keys) {
        if exact.texts.contains(&digits) || value.kind() == Kind::Object {
            exact.json = unquote(&exact.json, &digits);
        }
    }
    exact
}

/// Takes the quotes off each string in `json` that is just `digits`.
fn unquote(json: &str, digits: &str) -> String {
    let quoted = concat(&["\"", digits, "\""]);
    let (mut out, mut rest) = (String::new(), json.chars());
    loop {
        if let Some(following) = rest.as_str().strip_prefix(quoted.as_str()) {
            out.push_str(digits);
            rest = following.chars();
        }
        let Some(char) = rest.next() else { return out };
        out.push(char);
    }
}

impl<J: Json> Source<J> {
    /// Whether `token` came from a source of whole pages.
    pub fn is_whole_token(token: &str) -> bool {
        token.starts_with('1')
    }

    /// The token that goes on after `initialData`, from its `next` and its last entry.
    pub fn first_token(next: Option<&J>, last: Option<&Entry>) -> Token {
        let last_id = last.map(|last| Value::scalar::<J>(&last.id, last.numeric));
        let values = [next.map(Value::of), last_id, None].map(Option::unwrap_or_default);
        Resume { values, ..Resume::default() }.token()
    }

    /// The request for `ask`. `bucket` holds the placeholders of a time bucket.
    pub fn request_page(
        &self,
        ask: &Ask,
        params: &J,
        bucket: &[(&str, String)],
    ) -> Result<Request<J>, Error> {
        let Resume { base, values: [cursor, last_id, last_score], .. } =
            ask.token.as_deref().and_then(Resume::read).unwrap_or_default();
        let next = cursor.texts.first().filter(|_| self.follows_urls()).map(|next| (next.clone(), base));
        let mut values = vec![
            ("offset", Value::number::<J>(ask.offset)),
            ("limit", Value::number::<J>(ask.limit.into())),
            ("cursor", cursor),
            ("lastId", last_id),
            ("lastScore", last_score),
        ];
        for (name, text) in bucket {
            values.push((name, Value::scalar::<J>(text, false)));
        }
        if let Some(function) = &self.function {
            let mut members = Vec::new();
            for (name, value) in values.iter().filter(|(_, value)| !value.json.is_empty()) {
                members.push(concat(&["\"", name, "\":", &value.json]));
            }
            let argument = concat(&["{", &join(&members, ","), "}"]);
            return Ok(Request::Call { function: function.clone(), argument, params: Some(params.clone()) });
        }
        values.push(("page", Value::number::<J>(ask.offset / u64::from(ask.limit.max(1)) + self.first_page)));
        let lookup = |name: &str, _: Place, _: &str| match values.iter().find(|(key, _)| *key == name) {
            Some((_, value)) => Ok(value.clone()),
            None => param(Some(params), name),
        };
        let mut http = self.http(&lookup)?;
        http.next = next;
        Ok(Request::Http(http))
    }

    /// Reads the reply to `ask`. With `whole`, its rows are items, and are given too.
    pub fn read_page(
        &self,
        fields: &Fields,
        whole: bool,
        ask: &Ask,
        reply: &Reply<J>,
    ) -> Result<(Page, Vec<Found<J>>), Error> {
        let (mut page, mut items) = (Page::default(), Vec::new());
        let follows = self.follows_urls();
        // A later page that is not found is past the end. Only the head says that the list is gone.
        let is_past_end = ask.offset > 0 && matches!(reply.status, 404 | 416);
        if is_past_end
            || lists_status(&self.end_status, reply.status)
            || (reply.status == 204 && reply.body.is_none())
        {
            page.more = Some(false);
            return Ok((page, items));
        }
        let body = self.open(reply)?;
        let returned_object = self.function.is_some() && body.kind() != Kind::Array;
        let path = if returned_object { &Path::new(if whole { "items" } else { "ids" }) } else { &self.path };
        let mut resume = Resume { whole, ..Resume::default() };
        let rows = Self::rows(&Self::locate(path, &body, reply)?, reply)?;
        for (key, row) in &rows {
            let item = if whole { self.unwrapped(row)? } else { row.clone() };
            // A key alone is no proof of a row: `{ "error": {…} }` has one too.
            let key = key.as_deref().filter(|_| rows.len() > 1 || !path.0.is_empty());
            let entry = self.row_entry(fields, key, row, &item, reply)?;
            if let (Some(path), None) = (&fields.score, entry.score) {
                return Err(reply.unreadable(&[
                    "the entry ",
                    &entry.id,
                    " has no score at \"",
                    &path.0,
                    "\"",
                ]));
            }
            if whole {
                items.push(found(entry.clone(), &item)?);
            }
            page.entries.push(entry);
        }
        if let (Some(last), Some((_, row))) = (page.entries.last(), rows.last()) {
            resume.values[1] = Value::scalar::<J>(&last.id, last.numeric);
            if let Some(score) = fields.score.as_ref().and_then(|path| path.value(row)) {
                resume.values[2] = exact(&score, reply);
            }
        }

        let total = match &self.total {
            Some(Locator::Header(name)) => reply.header(name).map(String::from),
            Some(Locator::Body(path)) => path.value(&body).map(|total| total.plain()),
            None => body.member("total").filter(|_| returned_object).map(|total| total.plain()),
        };
        page.total = total.as_deref().and_then(headers::total);
        if page.total.is_some_and(|total| total > MAX_SAFE as u64) {
            return Err(Error::limit(&["the total is above 2^53 - 1"]));
        }

        let had_cursor =
            ask.token.as_deref().and_then(Resume::read).is_some_and(|at| !at.values[0].json.is_empty());
        let next = match &self.next {
            Some(Locator::Header(name)) if name.eq_ignore_ascii_case("link") => {
                Some(reply.header(name).and_then(headers::next_link).map(J::from_text))
            }
            Some(Locator::Header(name)) => Some(reply.header(name).map(J::from_text)),
            Some(Locator::Body(path)) => Some(path.value(&body)),
            None if self.function.is_some() && (had_cursor || body.get("next").is_some()) => {
                Some(body.member("next"))
            }
            None => None,
        };
        if let Some(next) = next {
            let cursor = next.map(|next| exact(&next, reply)).unwrap_or_default();
            let more = !matches!(cursor.json.as_str(), "" | "\"\"" | "false");
            if cursor.json.len() > MAX_CURSOR_BYTES + 2 {
                return Err(Error::limit(&["a cursor is longer than 64 KiB"]));
            }
            if follows && more {
                if !holds(&cursor.json, b'/') && !holds(&cursor.json, b'?') {
                    return Err(Error::config(&[
                        "`next` is ",
                        &cursor.json,
                        ", no URL, and the source has no {cursor}",
                    ]));
                }
                resume.base.clone_from(&reply.url);
            }
            // A header that other origins may not read is silence, not the end.
            let hidden = matches!(&self.next, Some(Locator::Header(name)) if reply.header(name).is_none());
            if !hidden || follows || self.uses("cursor") {
                page.more = Some(more);
            }
            resume.values[0] = cursor;
        }
        page.token = Some(resume.token());
        Ok((page, items))
    }
}
