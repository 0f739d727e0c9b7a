//! Asking for items by ID.

use super::request::param;
use super::template::{Place, Value};
use super::{Fields, Found, Reply, Request, Source, lists_status};
use crate::base::fields::split;
use crate::base::{Entry, Error, Map, Set, places};
use crate::json::{Json, Kind};

/// What a reply says of one ID that was asked for.
pub enum Batch<J> {
    /// Here it is.
    Found(Found<J>),
    /// The backend does not know it.
    Absent,
    /// The reply may have been cut short of it: ask again.
    Again,
    /// Its place in the reply holds something else.
    Failed(Error),
}

/// `{id}`, or a value of a composite ID: `{id.0}`, `{id.1}` and so on.
fn id_part<J: Json>(id: &Value, name: &str) -> Result<Value, Error> {
    match name.strip_prefix("id.").and_then(|index| J::parse(&id.texts[0])?.get(index)) {
        Some(part) => Ok(Value::of(&part)),
        None if name == "id" => Ok(id.clone()),
        None => param::<J>(None, name),
    }
}

impl<J: Json> Source<J> {
    /// The most IDs that one request can carry.
    pub fn max_batch(&self) -> usize {
        if self.is_single() { 1 } else { self.max_batch }
    }

    /// A request for as many of `ids` as fit in one, and how many those are. An error is about
    /// the first ID alone.
    pub fn request_items(&self, ids: &[Entry]) -> Result<(Request<J>, usize), Error> {
        let attempt = |count: usize| {
            let request = self.request_all(&ids[..count])?;
            // A browser percent-encodes these in a template's fixed text.
            let widened =
                request.url().bytes().filter(|byte| !byte.is_ascii_graphic() || b"\"'<>".contains(byte));
            if request.url().len() + 2 * widened.count() > self.max_url_length {
                return Err(Error::config(&["the URL for ID ", &ids[0].id, " is longer than maxUrlLength"]));
            }
            Ok((request, count))
        };
        let mut too_many = ids.len().min(self.max_batch());
        if let Ok(all) = attempt(too_many) {
            return Ok(all);
        }
        let mut best = attempt(1)?;
        while best.1 + 1 < too_many {
            let middle = best.1.midpoint(too_many);
            match attempt(middle) {
                Ok(better) => best = better,
                Err(_) => too_many = middle,
            }
        }
        Ok(best)
    }

    fn request_all(&self, ids: &[Entry]) -> Result<Request<J>, Error> {
        let values: Vec<Value> =
            ids.iter().map(|entry| Value::scalar::<J>(&entry.id, entry.numeric)).collect::<Vec<_>>();
        let jsons: Vec<String> = values.iter().map(|value| value.json.clone()).collect::<Vec<_>>();
        let json = ["[", &jsons.join(","), "]"].concat();
        if let Some(function) = &self.function {
            return Ok(Request::Call { function: function.clone(), argument: json, params: None });
        }
        if !self.is_single() && !self.uses("ids") {
            return Err(Error::config(&["the source of items needs {ids} or {id}: ", self.url.source()]));
        }
        let lookup = |name: &str, place: Place, around: &str| match name {
            "ids" if around.is_empty() => Ok(Value { json: json.clone(), ..Value::default() }),
            "ids" => Ok(Value {
                json: json.clone(),
                texts: vec![self.spell(&values, place, around)?],
                spelt: true,
            }),

            "count" => Ok(Value::number::<J>(ids.len() as u64)),
            // Beside {ids}, it is GraphQL's `node{id}`.
            "id" if self.max_batch() > 1 => param::<J>(None, name),
            _ => id_part::<J>(&values[0], name),
        };
        self.http(&lookup).map(Request::Http)
    }

    /// Spells `{ids}` with `each` and `join`. A backend decodes a parameter before it splits it,
    /// so percent-encoding does not protect the characters that it splits at.
    fn spell(&self, ids: &[Value], place: Place, around: &str) -> Result<String, Error> {
        let each = self.each.source();
        let own_part =
            (place == Place::Query && self.join.contains('&')) || (place == Place::Path && self.join == "/");
        let value_of = |text| if place == Place::Query { split(text, b'=').1.unwrap_or(text) } else { text };
        let around = if own_part { value_of(each) } else { value_of(around) };
        let quote = [b'"', b'\''].into_iter().find(|&quote| each.contains(char::from(quote)));
        let is_syntax = |byte: u8| match quote {
            Some(quote) => byte == quote || byte == b'\\',
            None => {
                let joins = !own_part
                    && byte.is_ascii()
                    && !byte.is_ascii_alphanumeric()
                    && self.join.contains(char::from(byte));
                joins || (b"()[]\"'".contains(&byte) && around.contains(char::from(byte)))
            }
        };
        let mut spelt = Vec::new();
        for (index, id) in ids.iter().enumerate() {
            let lookup = |name: &str, _: Place, _: &str| match name {
                "i" => Ok(Value::number::<J>(index as u64)),
                _ => id_part::<J>(id, name).and_then(|part| {
                    let advice = ": choose another `each` and `join`, or send the IDs in a JSON body";
                    let refusal =
                        || Error::config(&["this spelling of {ids} cannot carry the ID ", &id.json, advice]);
                    if part.texts.iter().any(|text| text.bytes().any(is_syntax)) {
                        Err(refusal())
                    } else {
                        Ok(part)
                    }
                }),
            };
            spelt.push(self.each.fill(place, &lookup)?.unwrap_or_default());
        }
        Ok(spelt.join(&self.join))
    }

    /// What `reply` says of each of the IDs `asked` for, in their order.
    pub fn read_items(
        &self,
        fields: &Fields,
        asked: &[Entry],
        reply: &Reply<J>,
    ) -> Result<Vec<Batch<J>>, Error> {
        let explain = |error| self.explain(error, &fields.owner, reply.body.as_ref(), !self.is_single());
        let mut answers = self.read_batch(fields, asked, reply).map_err(explain)?;
        // Failures in a row are mostly one and the same.
        let mut last: Option<(Error, Error)> = None;
        for answer in &mut answers {
            if let Batch::Failed(error) = answer {
                last.take_if(|(plain, _)| plain != error);
                *error = last.get_or_insert_with(|| (error.clone(), explain(error.clone()))).1.clone();
            }
        }
        Ok(answers)
    }

    fn read_batch(&self, fields: &Fields, asked: &[Entry], reply: &Reply<J>) -> Result<Vec<Batch<J>>, Error> {
        let none_found = match &self.missing_status {
            Some(statuses) => lists_status(statuses, reply.status),
            None => self.is_single() && matches!(reply.status, 404 | 410),
        };
        if none_found {
            return Ok(asked.iter().map(|_| Batch::Absent).collect::<Vec<_>>());
        }
        let body = self.open(reply)?;
        let says_missing = |row: &J| self.missing.as_ref().is_some_and(|test| test.passes(row));
        if self.is_single() && (body.kind() == Kind::Null || says_missing(&body)) {
            return Ok(vec![Batch::Absent]);
        }
        let Some(rows) = self.locate(&self.path, &body, false, reply)? else {
            return reply.complaint().map_or_else(|| Ok(asked.iter().map(|_| Batch::Absent).collect()), Err);
        };
        let rows = if self.is_single() && rows.kind() == Kind::Object {
            vec![(None, rows)]
        } else {
            Self::rows(&rows, reply)?
        };

        let places = places(asked);
        let mut answers = asked.iter().map(|_| Batch::Again).collect::<Vec<_>>();
        let (mut brought, mut strangers, mut trouble) = (false, Vec::new(), reply.complaint());
        for (key, row) in &rows {
            let item = self.unwrapped(row);
            let entry = match self.row_entry(fields, key.as_deref(), row, item.as_ref().unwrap_or(row), reply)
            {
                Ok(entry) => entry,
                Err(_) if says_missing(row) => continue,
                Err(error) => {
                    trouble.get_or_insert(error);
                    continue;
                }
            };
            let Some(&place) = places.get(&entry.id) else {
                strangers.push(entry.id);
                continue;
            };
            brought = true;
            answers[place] = match item.and_then(|item| fields.found(entry, &item)) {
                _ if says_missing(row) => Batch::Absent,
                Ok(found) => Batch::Found(found),
                Err(error) => Batch::Failed(error),
            };
        }
        // A backend may answer `ABC` as `abc`, and `007` as `7`.
        let plain = |id: &str| {
            let mut plain = id.trim().trim_start_matches('0').to_ascii_lowercase();
            plain.retain(|char| char != '-');
            plain
        };
        let (mut respelt, mut own) = (Map::default(), Set::default());
        for (index, id) in strangers.iter().enumerate() {
            respelt.insert(plain(id), index);
        }
        for entry in asked.iter().filter(|_| !strangers.is_empty()) {
            own.insert(plain(&entry.id));
        }
        let stranger = strangers.iter().rfind(|id| !own.contains(&plain(id)));
        for (answer, Entry { id, .. }) in
            answers.iter_mut().zip(asked).filter(|(answer, _)| matches!(answer, Batch::Again))
        {
            if let Some(other) = respelt.get(&plain(id)).map(|index| &strangers[*index]) {
                let advice = ": ask for an ID as the backend spells it";
                *answer =
                    Batch::Failed(Error::bad(&["the backend answers the ID ", id, " as ", other, advice]));
            } else if let Some(id) = stranger {
                let why = ", which was not asked for, and lacks IDs that were: does the backend ignore the ID filter?";
                return Err(reply.unreadable(&["the reply has the ID ", id, why]));
            } else if let Some(error) = &trouble {
                *answer = Batch::Failed(error.clone());
            } else if !brought && strangers.is_empty() {
                *answer = Batch::Absent;
            }
        }
        Ok(answers)
    }
}
