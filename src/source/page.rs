//! Asking for a page of a list.

use super::edges::Arrival;
use super::params::PAGING;
use super::path::Path;
use super::request::param;
use super::template::{Place, Value};
use super::token::{Resume, Way};
use super::{Fields, Found, Locator, Reply, Request, Source, advice, headers, lists_status};
use crate::base::{Ask, Entry, Error, Motive, Page, Side, Token};
use crate::json::{Json, Kind, MAX_SAFE};

/// The placeholders that say where a page starts.
const PLACES: [&str; 5] = ["cursor", "lastId", "lastScore", "offset", "page"];

impl<J: Json> Source<J> {
    /// Whether `token` came from a source of whole pages.
    pub fn is_whole_token(token: &str) -> bool {
        Resume::is_whole(token)
    }

    /// Whether `token` goes from a bare ID, so that either of a list's sources can take it.
    pub fn is_bare_token(token: &str) -> bool {
        Resume::read(token)
            .is_some_and(|Resume { values: [cursor, ..], whole, .. }| cursor.json.is_empty() && !whole)
    }

    /// The token that goes on after `initialData`, from its `next` and its last row.
    pub fn first_token(next: Option<&J>, last: Option<&Entry>, last_score: Option<J>) -> Token {
        let last_score = last_score.as_ref().map(Value::of);
        let last_id = last.map(|last| Value::scalar::<J>(&last.id, last.numeric));
        let values = [next.map(Value::of), last_id, last_score].map(Option::unwrap_or_default);
        Resume { values, ..Resume::default() }.token()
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

    /// Where `ask` starts.
    fn resume(&self, ask: &Ask) -> Resume {
        let mut resume = ask.token.as_deref().and_then(Resume::read).unwrap_or_default();
        if let Some(first) = self.first_cursor.as_ref().filter(|_| ask.token.is_none()) {
            resume.values[0] = Value::of(first);
        }
        resume
    }

    /// The request for `ask`. `bucket` holds the placeholders of a time bucket.
    pub fn request_page(
        &self,
        ask: &Ask,
        params: &J,
        bucket: &[(&str, String)],
    ) -> Result<Request<J>, Error> {
        let Resume { base, way, values: place, .. } = self.resume(ask);
        let follows_urls = way.side().is_some_and(|side| self.follows_urls(side));
        let next = place[0].texts.first().filter(|_| follows_urls).map(|next| (next.clone(), base));
        let mut values = vec![("offset", Value::number::<J>(ask.offset))];
        let has_own_limit = way == Way::Backward && self.uses("previousLimit");
        values.push((
            if has_own_limit { "previousLimit" } else { "limit" },
            Value::number::<J>(ask.limit.into()),
        ));
        values.extend(way.names().into_iter().zip(place));
        if let Some(directions) = self.reversed.as_ref().filter(|[before, _]| !before.is_empty()) {
            values.push((
                "direction",
                Value::scalar::<J>(&directions[way.side().unwrap_or(Side::After)], false),
            ));
        }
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
        let page = ask.offset / u64::from(ask.limit.max(1)) + self.first_page.unwrap_or(1);
        values.push(("page", Value::number::<J>(if ask.motive == Motive::PageZero { 0 } else { page })));
        let lookup = |name: &str, _: Place, _: &str| match values.iter().find(|(key, _)| *key == name) {
            Some((_, value)) => Ok(value.clone()),
            None if PAGING.contains(&name) => Ok(Value::default()),
            None => Ok(param(Some(params), name).unwrap_or_default()),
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
        self.read_rows(fields, whole, ask, reply)
            .map_err(|error| self.explain(error, &fields.owner, reply.body.as_ref(), true))
    }

    fn read_rows(
        &self,
        fields: &Fields,
        whole: bool,
        ask: &Ask,
        reply: &Reply<J>,
    ) -> Result<(Page, Vec<Found<J>>), Error> {
        let mut items = Vec::new();
        // A later position that is not found is past the end. Only the head says that the list is
        // gone, or that the request is wrong. A token that is refused may name a row that is gone.
        let (is_listed, is_later) =
            (lists_status(&self.end_status, reply.status), ask.offset > 0 || ask.token.is_some());
        let is_refusal = match reply.status {
            404 => (is_later && ask.token.is_none()) || is_listed,
            400 | 422 if ask.motive == Motive::End && ask.offset > 0 => true,
            416 => is_later || is_listed || self.read_total(None, reply)? == Some(0),
            _ => is_later && is_listed,
        };
        if is_refusal || (reply.status == 204 && reply.body.is_none()) {
            let total = self.read_total(None, reply)?;
            return Ok((
                Page { more: Some(false), more_before: Some(false), total, is_refusal, ..Page::default() },
                items,
            ));
        }
        let body = self.open(reply)?;
        if ask.is_head()
            && self.first_page.is_none()
            && self.uses("page")
            && body.flag_at("first") == Some(false)
        {
            return Err(Error::config(&[
                "the backend says that page 1 is not its first: set `firstPage: 0`",
            ]));
        }
        let mut page = Page { total: self.read_total(Some(&body), reply)?, ..Page::default() };
        let returned_object = self.function.is_some() && body.kind() != Kind::Array;
        let path = if returned_object { &Path::new(if whole { "items" } else { "ids" }) } else { &self.path };

        let is_empty =
            page.total.is_some_and(|total| total == 0 || (total <= ask.offset && ask.token.is_none()));
        let sent = self.locate(path, &body, is_empty, reply)?;
        let mut rows = sent.as_ref().map_or(Ok(Vec::new()), |sent| Self::rows(sent, reply))?;
        if self.reversed.is_some() && ask.goes_back {
            rows.reverse();
        }
        if let Some(sent) =
            sent.filter(|sent| sent.kind() == Kind::Array && sent.get(&rows.len().to_string()).is_some())
        {
            page.holes = (0..)
                .zip(sent.values())
                .filter(|(_, row)| row.kind() == Kind::Null)
                .map(|(at, _)| at)
                .collect();
        }
        if let Some(error) = reply.complaint().filter(|_| rows.is_empty() || !page.holes.is_empty()) {
            return Err(error);
        }
        for (key, row) in &rows {
            let item = if whole { self.unwrapped(row)? } else { row.clone() };
            // A key alone is no proof of a row: `{ "error": {…} }` has one too.
            let key = key
                .as_deref()
                .filter(|_| (rows.len() > 1 && body.get("data").is_none()) || !path.0.is_empty());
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
                items.push(fields.found(entry.clone(), &item)?);
            }
            page.entries.push(entry);
        }
        page.meta = self.read_meta(&body, &rows, &mut page)?;
        let asked = ask.token.as_deref().and_then(Resume::read).unwrap_or_default();
        let arrival = Arrival { reply, body: &body, fields, asked, whole };
        let edge = |side: Side| {
            let index_at = |depth| [depth, rows.len() - 1 - depth][side];
            // More rows may have the score of the outermost, so the next page goes on from the score before.
            let is_tied = |index: usize| {
                self.goes_by_score(side) && page.entries[index].score == page.entries[index_at(0)].score
            };
            let index = (0..rows.len()).map(index_at).find(|index| !is_tied(*index));
            self.read_edge(side, index.map(|index| (&page.entries[index], &rows[index].1)), &arrival)
        };
        let (before, after) = (edge(Side::Before)?, edge(Side::After)?);
        (page.more_before, page.token_before) = before;
        (page.more, page.token) = after;
        self.warn_of_hidden_headers(fields, ask, &page, reply);
        self.warn_of_lost_total(fields, ask, &page, &body);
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

    /// A list can do without its total, so a wrong path to it is only reported.
    fn warn_of_lost_total(&self, fields: &Fields, ask: &Ask, page: &Page, body: &J) {
        let is_first = ask.offset == 0 && ask.token.is_none() && !page.entries.is_empty();
        if let Some(Locator::Body(path)) = &self.total
            && is_first
            && page.total.is_none()
            && let advice = advice::for_total(body)
            && !advice.is_empty()
        {
            fields.warnings.once(&format!("total {}", fields.owner), || {
                format!(
                    "{}: `total` finds no count at \"{}\"{advice}; got {}",
                    fields.owner,
                    path.0,
                    body.excerpt()
                )
            });
        }
    }

    /// Across origins, a header that is hidden looks like one that is absent.
    fn warn_of_hidden_headers(&self, fields: &Fields, ask: &Ask, page: &Page, reply: &Reply<J>) {
        let sent = (page.entries.len() + page.holes.len()) as u64;
        let is_short = sent == 0 || (self.uses("limit") && sent < ask.limit.min(10).into());
        // Once a header has led to a later page, it is known to be readable.
        let has_led_here = ask.token.is_some();
        let may_go_on = !is_short && !has_led_here && page.total != Some(ask.offset + sent);
        for (locator, matters) in [(&self.total, !is_short), (&self.cursors[Side::After], may_go_on)] {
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
