//! What all replies share: the envelope, and the ID, version and score of a row.

use super::meta::entry_meta;
use super::path::Path;
use super::{Key, Source, advice};
use crate::base::fields::span;
use crate::base::{Code, Entry, Error, MAX_IDS, Millis, Set, Version, Warnings, time};
use crate::json::{Json, Kind, MAX_SAFE};

const MAX_ID_BYTES: usize = 2048;
const MAX_DEPTH: u32 = 1000;

/// What a backend or a function answered.
#[derive(Clone)]
pub struct Reply<J> {
    /// The HTTP status; 200 for a function that returned.
    pub status: u16,
    /// The absolute URL that answered.
    pub url: String,
    /// The parsed body, if it was JSON.
    pub body: Option<J>,
    /// The body as it came, for an error to carry.
    pub text: Option<J>,
    /// The start of a body that was no JSON.
    pub excerpt: String,
    /// An object whose keys are the integers that were turned into strings to keep them exact.
    pub wide: Option<J>,
    /// The response headers that are readable.
    pub headers: Vec<(String, String)>,
    /// How long the backend asks to be left alone.
    pub retry_after: Option<Millis>,
    /// Whether it is from another origin, whose headers may be hidden.
    pub is_cross_origin: bool,
    /// Whether it is from a `next` URL on another origin than its source's.
    pub is_foreign: bool,
    /// What a function threw.
    pub thrown: Option<J>,
}

impl<J: Json> Reply<J> {
    /// A reply with just a status and a body.
    pub fn new(status: u16, body: Option<J>) -> Self {
        let (url, excerpt, headers) = Default::default();
        Self {
            status,
            url,
            body,
            excerpt,
            text: None,
            wide: None,
            headers,
            retry_after: None,
            is_cross_origin: false,
            is_foreign: false,
            thrown: None,
        }
    }

    pub(super) fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }

    /// Whether the string `text` was a number in the reply.
    pub(super) fn was_number(&self, text: &str) -> bool {
        self.wide.as_ref().is_some_and(|wide| wide.get(text).is_some())
    }

    fn shown(&self) -> String {
        self.body.as_ref().map_or_else(|| self.excerpt.clone(), J::excerpt)
    }

    /// A `bad-response` error that shows what came.
    pub(super) fn unreadable(&self, parts: &[&str]) -> Error {
        let shown = self.shown();
        Error::bad(&[&parts.concat(), "; got ", if shown.is_empty() { "an empty body" } else { &shown }])
    }

    /// The error that it is as far as it lacks anything, if it has `errors` or an `error` at its top.
    pub(super) fn complaint(&self) -> Option<Error> {
        let says_something = |value: J| match value.kind() {
            Kind::Array | Kind::Object => value.count() > 0,
            _ => !matches!(value.plain().as_str(), "" | "0" | "false"),
        };
        let key = ["errors", "error"]
            .into_iter()
            .find(|key| self.body.as_ref().and_then(|body| body.member(key)).is_some_and(says_something))?;
        Some(self.unreadable(&["the backend reports an error at \"", key, "\""]))
    }

    /// The error that this reply is, if its status says so.
    pub fn failure(&self) -> Option<Error> {
        if (200..300).contains(&self.status) {
            return None;
        }
        let error = Error::new(Code::Http, &["status ", &self.status.to_string(), " ", &self.shown()]);
        Some(match &self.thrown {
            Some(thrown) => error.caused_by(std::rc::Rc::new(thrown.clone())),
            None => error,
        })
    }
}

/// Where a row's ID, version and score stand.
#[derive(Clone, Default)]
pub struct Fields {
    /// The list or collection, as messages name it.
    pub owner: String,
    /// For a list: a hash of its name.
    pub list: Option<u64>,
    /// `idField`.
    pub id: Key,
    /// `versionField`.
    pub version: Option<Path>,
    /// `scoreField`.
    pub score: Option<Path>,
    /// `entryMeta`, for an entry that is pushed.
    pub entry_meta: Option<Path>,
    /// Where to say what is odd about a reply.
    pub warnings: Warnings,
}

/// An item as it arrived.
#[derive(Clone)]
pub struct Found<J> {
    /// Its ID and version.
    pub entry: Entry,
    /// Its JSON text, as a string value.
    pub text: J,
    /// For a row of a list: a hash of that list's name.
    pub list: Option<u64>,
}

impl Fields {
    /// Reads a bare ID, or an object that has one.
    pub fn entry<J: Json>(&self, row: &J) -> Result<Entry, Error> {
        if row.kind() != Kind::Object {
            return self.id.read_bare(row);
        }
        let entry = self.id.find(row).map_err(|path| lack_of_id(path, row))??;
        let meta = entry_meta(self.entry_meta.as_ref().and_then(|path| path.value(row)))?;
        self.describe(Entry { meta, ..entry }, row)
    }

    /// Adds the version and score of `row` to `entry`.
    pub fn describe<J: Json>(&self, mut entry: Entry, row: &J) -> Result<Entry, Error> {
        entry.version = self.version_of(row).or(entry.version);
        if let Some(score) = self.score.as_ref().and_then(|path| path.value(row)) {
            entry.score = Some(read_score(&score)?);
        }
        Ok(entry)
    }

    /// The version of `row`, if it has one.
    pub fn version_of<J: Json>(&self, row: &J) -> Option<Version> {
        self.read_version(&self.version.as_ref()?.value(row)?)
    }

    /// Reads a version: a number or a timestamp. Any other is as good as none.
    pub fn read_version<J: Json>(&self, value: &J) -> Option<Version> {
        let text =
            if value.kind() == Kind::Array { time_from_parts(&value.values()) } else { Some(value.plain()) };
        let version = text.as_deref().and_then(Version::parse);
        if version.is_none() {
            let field = self.version.as_ref().map_or("version", |path| &path.0);
            self.warnings.once(field, || {
                format!(
                    "the version at \"{field}\" is {}, no number from 0 up and no time, so that row has none",
                    value.excerpt()
                )
            });
        }
        version
    }

    /// Reads a whole item.
    pub fn item<J: Json>(&self, item: &J) -> Result<Found<J>, Error> {
        if item.kind() != Kind::Object {
            return Err(Error::bad(&["an item must be an object; got ", &item.excerpt()]));
        }
        self.found(self.entry(item)?, item)
    }

    pub(super) fn found<J: Json>(&self, entry: Entry, item: &J) -> Result<Found<J>, Error> {
        let text = item.encode();
        if text.as_ref().is_none_or(|text| text.may_nest(MAX_DEPTH)) && nests_deeper(item, MAX_DEPTH) {
            return Err(Error::limit(&[
                "item ",
                &entry.id,
                " is nested more than 1,000 deep, or holds a cycle",
            ]));
        }
        let text = text.ok_or_else(|| Error::bad(&["item ", &entry.id, " is no JSON: it holds a BigInt"]))?;
        Ok(Found { entry, text, list: self.list })
    }
}

fn lack_of_id<J: Json>(path: &Path, row: &J) -> Error {
    Error::bad(&[
        "a row has no ID at \"",
        &path.0,
        "\": ",
        &row.excerpt(),
        "; check `idField`",
        &advice::for_id(row),
    ])
}

fn nests_deeper<J: Json>(value: &J, depth: u32) -> bool {
    matches!(value.kind(), Kind::Array | Kind::Object)
        && (depth == 0 || value.values().iter().any(|member| nests_deeper(member, depth - 1)))
}

/// Reads an ID: a string or an exact integer.
pub fn read_id<J: Json>(value: &J) -> Result<Entry, Error> {
    match (value.kind(), value.text()) {
        (Kind::Number(number), _) if number.abs() <= MAX_SAFE && number as i64 as f64 == number => {
            Ok(Entry::new(&(number as i64).to_string(), true))
        }
        (_, Some(text)) if text.len() > MAX_ID_BYTES => {
            Err(Error::limit(&["an ID is longer than 2 KiB: ", &value.excerpt()]))
        }
        (_, Some(text)) => Ok(Entry::new(&text, false)),
        _ => Err(Error::bad(&["an ID must be a string or an exact integer; got ", &value.excerpt()])),
    }
}

/// Reads the member `ids`, and gives each ID once.
pub fn read_ids<J: Json>(value: &J) -> Result<Vec<Entry>, Error> {
    let (mut entries, mut seen) = (Vec::new(), Set::default());
    for id in value.values_at("ids") {
        let entry = read_id(&id)?;
        if seen.insert(entry.id.clone()) {
            entries.push(entry);
        }
    }
    Ok(entries)
}

/// Jackson's `[2026, 1, 2, 3, 4, 5, nanoseconds]` in ISO 8601. It leaves out the zeros at the end.
fn time_from_parts<J: Json>(parts: &[J]) -> Option<String> {
    let mut numbers = [0; 7];
    for (index, part) in parts.iter().enumerate() {
        *numbers.get_mut(index)? = crate::base::fields::digits(&part.json())?;
    }
    let [year, month, day, hour, minute, second, nanos] = numbers;
    Some(format!("{year}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}.{nanos:09}"))
}

fn read_score<J: Json>(value: &J) -> Result<f64, Error> {
    if let Kind::Number(score) = value.kind()
        && !score.is_nan()
    {
        return Ok(score);
    }
    let text = value.plain();
    match (time::parse(&text), J::parse(&text).map(|parsed| parsed.kind())) {
        (Some(instant), _) => Ok(instant.millis()),
        (_, Some(Kind::Number(score))) => Ok(score),
        _ if span(&text, |byte| b"+-".contains(byte)).1 == "inf" => {
            Ok(if text.starts_with('-') { f64::NEG_INFINITY } else { f64::INFINITY })
        }
        _ => Err(Error::bad(&["a score must be a number or an ISO 8601 time; got ", &value.excerpt()])),
    }
}

impl<J: Json> Source<J> {
    /// Checks the status and `ok`, and gives the body.
    pub(super) fn open(&self, reply: &Reply<J>) -> Result<J, Error> {
        if let Some(error) = reply.failure() {
            return Err(error);
        }
        let body = reply.body.clone().ok_or_else(|| reply.unreadable(&["the reply is no JSON"]))?;
        match self.ok.iter().find(|ok| !ok.passes(&body)) {
            Some(ok) => Err(reply.unreadable(&["the backend reports an error at \"", &ok.path.0, "\""])),
            _ => Ok(body),
        }
    }

    /// The value at `path` in the body. There need be none if it `is_empty` by its total.
    pub(super) fn locate(
        &self,
        path: &Path,
        body: &J,
        is_empty: bool,
        reply: &Reply<J>,
    ) -> Result<Option<J>, Error> {
        let rows = path.find(body);
        if rows.is_some() || ((is_empty || self.omits_empty) && body.kind() == Kind::Object) {
            return Ok(rows);
        }
        let hint =
            if self.function.is_some() { "" } else { " (if that means no rows, set `omitsEmpty: true`)" };
        Err(reply.unreadable(&["the reply has nothing at \"", &path.0, "\"", hint]))
    }

    /// The rows of an array, or of a map by ID with their keys. A map's extra members, such as a
    /// list of its keys, are passed over, but one of nothing else is an error in disguise.
    pub(super) fn rows(rows: &J, reply: &Reply<J>) -> Result<Vec<(Option<String>, J)>, Error> {
        if rows.count() > MAX_IDS {
            return Err(Error::limit(&["the reply has more than 2,000,000 IDs"]));
        }
        let (keys, values) =
            (if rows.kind() == Kind::Object { rows.keys() } else { Vec::new() }, rows.values());
        let mut found = Vec::new();
        let mut strange = !matches!(rows.kind(), Kind::Null | Kind::Array | Kind::Object);
        for (index, value) in values.into_iter().enumerate() {
            let key = keys.get(index).cloned();
            match value.kind() {
                Kind::Null => {}
                Kind::Object => found.push((key, value)),
                _ if key.is_none() => found.push((key, value)),
                kind => strange |= kind != Kind::Array || !value.values().is_empty(),
            }
        }
        if strange && found.is_empty() {
            return Err(reply.unreadable(&["expected an array or a map of rows: check `path`"]));
        }
        Ok(found)
    }

    /// Reads a row's entry, from the item in it or else from around it. A map's `key` serves
    /// where there is no ID.
    pub(super) fn row_entry(
        &self,
        fields: &Fields,
        key: Option<&str>,
        row: &J,
        item: &J,
        reply: &Reply<J>,
    ) -> Result<Entry, Error> {
        let id = self.id_field.as_ref().unwrap_or(&fields.id);
        let mut entry = match (id.find(item).or_else(|_| id.find(row)), key) {
            _ if row.kind() != Kind::Object => id.read_bare(row)?,
            (Ok(entry), _) => entry?,
            (Err(_), Some(key)) => read_id(&J::from_text(key))?,
            (Err(path), None) => return Err(lack_of_id(path, row)),
        };
        entry.numeric |= reply.was_number(&entry.id);
        let entry = if self.unwrap.is_some() { fields.describe(entry, row)? } else { entry };
        fields.describe(entry, item)
    }

    /// The item in a row.
    pub(super) fn unwrapped(&self, row: &J) -> Result<J, Error> {
        let item = self.unwrap.as_ref().map_or_else(|| Some(row.clone()), |path| path.value(row));
        item.filter(|item| item.kind() == Kind::Object)
            .ok_or_else(|| Error::bad(&["a row holds no item: ", &row.excerpt()]))
    }
}
