//! Asking for a page of a list.

use super::path::Path;
use super::reply::found;
use super::request::param;
use super::template::{Place, Value};
use super::{Fields, Found, Locator, Reply, Request, Source, headers, lists_status};
use crate::base::fields::{Reader, Writer};
use crate::base::{Ask, Entry, Error, Page, Token};
use crate::json::{Json, Kind, MAX_SAFE};

const MAX_CURSOR_BYTES: usize = 64 * 1024;
/// The placeholders that say where a page starts.
pub(super) const PLACES: [&str; 5] = ["cursor", "lastId", "lastScore", "offset", "page"];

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
    let quoted = ["\"", digits, "\""].concat();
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

    /// The token that goes on after `initialData`, from its `next` and its last row.
    pub fn first_token(next: Option<&J>, last: Option<&Entry>, last_score: Option<J>) -> Token {
        let last_score = last_score.as_ref().map(Value::of);
        let last_id = last.map(|last| Value::scalar::<J>(&last.id, last.numeric));
        let values = [next.map(Value::of), last_id, last_score].map(Option::unwrap_or_default);
        Resume { values, ..Resume::default() }.token()
    }

    /// Fails if a placeholder is neither a param nor one that pagefill fills in.
    pub fn check_params(&self, params: &J, has_buckets: bool) -> Result<(), Error> {
        let is_filled = |name: &str| {
            PLACES.contains(&name)
                || name == "limit"
                || (has_buckets && matches!(name, "bucket" | "bucketStart" | "bucketEnd"))
        };
        match self.names.iter().find(|name| !is_filled(name) && Path::new(name).find(params).is_none()) {
            Some(name) => param::<J>(None, name).map(drop),
            None => Ok(()),
        }
    }

    /// How its requests say where a page starts, for a message.
    pub fn paging_parameter(&self) -> String {
        let Some(name) = PLACES.iter().find(|name| self.uses(name)) else {
            return if self.function.is_some() {
                "the function's `offset` or `cursor`"
            } else {
                "the `next` URL"
            }
            .into();
        };
        let placeholder = format!("{{{name}}}");
        let parameter = self.url.source().split(['?', '&']).skip(1).find(|part| part.contains(&placeholder));
        format!("`{}`", parameter.unwrap_or(&placeholder))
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
                members.push(["\"", name, "\":", &value.json].concat());
            }
            let argument = ["{", &members.join(","), "}"].concat();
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
        let mut items = Vec::new();
        // A later page that is not found is past the end. Only the head says that the list is gone,
        // or that the request is wrong.
        let (is_listed, is_later) =
            (lists_status(&self.end_status, reply.status), ask.offset > 0 || ask.token.is_some());
        let is_refusal = match reply.status {
            404 => is_later || is_listed,
            416 => is_later || is_listed || self.read_total(None, reply)? == Some(0),
            _ => is_later && is_listed,
        };
        if is_refusal || (reply.status == 204 && reply.body.is_none()) {
            let total = self.read_total(None, reply)?;
            return Ok((Page { more: Some(false), total, is_refusal, ..Page::default() }, items));
        }
        let body = self.open(reply)?;
        let mut page = Page { total: self.read_total(Some(&body), reply)?, ..Page::default() };
        let returned_object = self.function.is_some() && body.kind() != Kind::Array;
        let path = if returned_object { &Path::new(if whole { "items" } else { "ids" }) } else { &self.path };
        let mut resume = Resume { whole, ..Resume::default() };
        let is_empty =
            page.total.is_some_and(|total| total == 0 || (total <= ask.offset && ask.token.is_none()));
        let sent = self.locate(path, &body, is_empty, reply)?;
        let rows = sent.as_ref().map_or(Ok(Vec::new()), |sent| Self::rows(sent, reply))?;
        if let Some(sent) =
            sent.filter(|sent| sent.kind() == Kind::Array && sent.get(&rows.len().to_string()).is_some())
        {
            page.holes = (0..)
                .zip(sent.values())
                .filter(|(_, row)| row.kind() == Kind::Null)
                .map(|(at, _)| at)
                .collect();
        }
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

        (page.more, resume.values[0]) = self.read_next(ask, &body, reply)?;
        if self.follows_urls() && page.more == Some(true) {
            resume.base.clone_from(&reply.url);
        }
        page.token = Some(resume.token());
        self.warn_of_hidden_headers(fields, ask, &page, reply);
        Ok((page, items))
    }

    fn read_total(&self, body: Option<&J>, reply: &Reply<J>) -> Result<Option<u64>, Error> {
        let total = match (&self.total, body) {
            (Some(Locator::Header(name)), _) => reply.header(name).map(String::from),
            (Some(Locator::Body(path)), Some(body)) => path.value(body).map(|total| total.plain()),
            (None, Some(body)) if self.function.is_some() => body.member("total").map(|total| total.plain()),
            _ => None,
        };
        match total.as_deref().and_then(headers::total) {
            Some(total) if total > MAX_SAFE as u64 => Err(Error::limit(&["the total is above 2^53 - 1"])),
            total => Ok(total),
        }
    }

    /// Whether the reply says that there is more, if it says, and its cursor or URL.
    fn read_next(&self, ask: &Ask, body: &J, reply: &Reply<J>) -> Result<(Option<bool>, Value), Error> {
        let flag = match self.has_more.as_ref().map(|path| (path, path.value(body).map(|flag| flag.plain())))
        {
            None => None,
            Some((_, Some(flag))) if matches!(&*flag, "true" | "1" | "false" | "0") => {
                Some(flag == "true" || flag == "1")
            }
            Some((_, None)) if self.omits_empty => Some(false),
            Some((path, _)) => {
                return Err(reply.unreadable(&["`hasMore` finds no true or false at \"", &path.0, "\""]));
            }
        };
        let had_cursor =
            ask.token.as_deref().and_then(Resume::read).is_some_and(|at| !at.values[0].json.is_empty());
        let is_link = matches!(&self.next, Some(Locator::Header(name)) if name.eq_ignore_ascii_case("link"));
        let needs_cursor = self.follows_urls() || self.uses("cursor");
        let next = match &self.next {
            // A header that other origins may not read is silence, not the end.
            Some(Locator::Header(name)) if reply.header(name).is_none() && !needs_cursor => {
                return Ok((flag, Value::default()));
            }
            Some(Locator::Header(name)) if is_link => {
                reply.header(name).and_then(headers::next_link).map(J::from_text)
            }
            Some(Locator::Header(name)) => reply.header(name).map(J::from_text),
            Some(Locator::Body(path)) => path.value(body),
            None if self.function.is_some() && (had_cursor || body.get("next").is_some()) => {
                body.member("next")
            }
            None => return Ok((flag, Value::default())),
        };
        let cursor = next.map(|next| exact(&next, reply)).unwrap_or_default();
        let has_cursor = !matches!(cursor.json.as_str(), "" | "\"\"" | "false" | "{}" | "[]");
        let more = flag.unwrap_or(has_cursor);
        if cursor.json.len() > MAX_CURSOR_BYTES + 2 {
            Err(Error::limit(&["a cursor is longer than 64 KiB"]))
        } else if more && needs_cursor && !has_cursor {
            Err(reply.unreadable(&["`hasMore` says that there is more, but `next` finds nothing"]))
        } else if more && self.follows_urls() && !is_link && !cursor.json.contains(['/', '?']) {
            Err(Error::config(&["`next` is ", &cursor.json, ", no URL, and the source has no {cursor}"]))
        } else {
            Ok((Some(more), cursor))
        }
    }

    /// Across origins, a header that is hidden looks like one that is absent.
    fn warn_of_hidden_headers(&self, fields: &Fields, ask: &Ask, page: &Page, reply: &Reply<J>) {
        let sent = (page.entries.len() + page.holes.len()) as u64;
        let is_short = sent == 0 || (self.uses("limit") && sent < ask.limit.min(10).into());
        // Once a header has led to a later page, it is known to be readable.
        let has_led_here = ask.token.is_some();
        let may_go_on = !is_short && !has_led_here && page.total != Some(ask.offset + sent);
        for (locator, matters) in [(&self.total, !is_short), (&self.next, may_go_on)] {
            if let Some(Locator::Header(name)) = locator
                && matters
                && reply.is_cross_origin
                && reply.header(name).is_none()
            {
                fields.warnings.once(&format!("{name} {}", self.url.source()), || {
                    format!("the reply from another origin shows no {name} header: if the backend sends one, it must also name it in Access-Control-Expose-Headers ({})", reply.url)
                });
            }
        }
    }
}
