//! Templates, and filling them in so that a value stays one value.

use crate::base::Error;
use crate::base::fields::{after, before, span, split};
use crate::json::{Json, Kind};

/// What a placeholder stands for.
#[derive(Clone, Default)]
pub struct Value {
    /// As JSON text. Empty for null or `undefined`.
    pub json: String,
    /// As text: one for each element of an array, or else just one.
    pub texts: Vec<String>,
    /// Whether the text is already spelt for its place, as `{ids}` is.
    pub spelt: bool,
}

impl Value {
    /// The value of a param.
    pub fn of<J: Json>(value: &J) -> Self {
        let texts = match value.kind() {
            Kind::Null => return Self::default(),
            Kind::Array => value.values().iter().map(J::plain).collect::<Vec<_>>(),
            _ => vec![value.plain()],
        };
        Self { json: value.json(), texts, spelt: false }
    }

    /// A string, or the digits of a number.
    pub fn scalar<J: Json>(text: &str, numeric: bool) -> Self {
        Self {
            json: if numeric { text.into() } else { J::quote(text) },
            texts: vec![text.into()],
            spelt: false,
        }
    }

    /// A count or a position.
    pub fn number<J: Json>(number: u64) -> Self {
        Self::scalar::<J>(&number.to_string(), true)
    }
}

/// Where a template's text ends up.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    /// Before the `?` of a URL.
    Path,
    /// In a query parameter.
    Query,
    /// In a header, or in a string in the body.
    Text,
}

/// Gives a placeholder's value, from its name, its place and the fixed text around it.
pub type Lookup<'a> = &'a dyn Fn(&str, Place, &str) -> Result<Value, Error>;

/// Text with `{name}` placeholders, and in a URL's query `{name*}`. `{{name}}` is the text `{name}`; other braces are just text.
#[derive(Default)]
pub struct Template {
    /// Each placeholder, after the text before it.
    parts: Vec<(String, String)>,
    tail: String,
    source: String,
}

/// What a placeholder stands among, in a filter language.
#[derive(Clone, Copy, PartialEq)]
enum Setting {
    Alone,
    Brackets,
    Quotes(char),
}

/// The setting at the end of the fixed text `before`. A quote counts only if the text `after` closes it.
fn setting(before: &str, after: &str) -> Setting {
    let (mut depth, mut quote, mut is_escaped) = (0, None, false);
    for (index, char) in before.char_indices() {
        match (char, quote) {
            _ if std::mem::take(&mut is_escaped) => {}
            ('\\', _) => is_escaped = true,
            (_, Some(open)) => quote = quote.filter(|_| char != open),
            ('"' | '\'', _) if after.contains(char) || self::after(before, index + 1).contains(char) => {
                quote = Some(char)
            }
            ('(' | '[' | '{', _) => depth += 1,
            (')' | ']' | '}', _) => depth -= 1,
            _ => {}
        }
    }
    quote.map_or(if depth > 0 { Setting::Brackets } else { Setting::Alone }, Setting::Quotes)
}

/// The name in `name}…`, and what follows the brace.
fn placeholder(text: &str) -> Option<(&str, &str)> {
    let (name, rest) =
        span(text, |&byte| byte.is_ascii_alphanumeric() || b"_$.-".contains(&byte) || byte > 127);
    let (name, rest) =
        rest.strip_prefix('*').map_or((name, rest), |rest| (before(text, name.len() + 1), rest));
    let starts_well = name.bytes().next().is_some_and(|byte| !byte.is_ascii_digit() && byte != b'*');
    Some((name, rest.strip_prefix('}').filter(|_| starts_well)?))
}

impl Template {
    /// Parses `source`. Any text is a template.
    pub fn new(source: &str) -> Self {
        let mut template = Self { source: source.into(), ..Self::default() };
        let mut rest = source;
        while let (text, Some(inside)) = split(rest, b'{') {
            template.tail.push_str(text);
            let escaped =
                inside.strip_prefix('{').and_then(placeholder).filter(|(_, rest)| rest.starts_with('}'));
            if let Some((name, following)) = escaped {
                template.tail.push_str(before(inside, name.len() + 2));
                rest = after(following, 1);
            } else if let Some((name, following)) = placeholder(inside) {
                template.parts.push((std::mem::take(&mut template.tail), name.into()));
                rest = following;
            } else {
                template.tail.push('{');
                rest = inside;
            }
        }
        template.tail.push_str(rest);
        template
    }

    /// Adds the names of the placeholders to `names`.
    pub fn add_names(&self, names: &mut Vec<String>) {
        for (_, name) in &self.parts {
            names.push(name.trim_end_matches('*').into());
        }
    }

    /// Whether it has braces that are just text.
    pub fn has_other_braces(&self) -> bool {
        self.tail.contains('}')
    }

    /// The name of the placeholder that is the whole template, if one is.
    pub fn only_name(&self) -> Option<&str> {
        match self.parts.as_slice() {
            [(text, name)] if text.is_empty() && self.tail.is_empty() && !name.ends_with('*') => Some(name),
            _ => None,
        }
    }

    /// The template as it was written.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// `text` as the placeholder with this index must carry it to stay text.
    fn guard(&self, index: usize, text: &str) -> Result<String, Error> {
        let fixed = |parts: &[(String, String)], tail: &str| {
            let all: String = parts.iter().map(|(text, _)| text.as_str()).chain([tail]).collect();
            [("%22", "\""), ("%27", "'"), ("%28", "("), ("%29", ")")]
                .iter()
                .fold(all, |all, (code, char)| all.replace(code, char))
        };
        let (before, after) = (fixed(&self.parts[..=index], ""), fixed(&self.parts[index + 1..], &self.tail));
        let is_own =
            |char: char| "()[]{},\"'".contains(char) && (before.contains(char) || after.contains(char));
        let is_syntax = match setting(&before, &after) {
            Setting::Quotes('"') => return Ok(text.replace('\\', "\\\\").replace('"', "\\\"")),
            Setting::Quotes(quote) => text.contains(quote) || text.ends_with('\\'),
            Setting::Brackets => text.chars().any(is_own),
            Setting::Alone => false,
        };
        if !is_syntax {
            return Ok(text.into());
        }
        let (name, advice) = (
            &self.parts[index].1,
            ": put it between double quotes, or give `url` as a function and quote it there",
        );
        Err(Error::config(&[
            "in ",
            &self.source,
            ", {",
            name,
            "} would turn the text \"",
            text,
            "\" into syntax",
            advice,
        ]))
    }

    /// Fills the template in. Gives `None` if its values are null.
    pub fn fill(&self, place: Place, lookup: Lookup) -> Result<Option<String>, Error> {
        let (mut out, mut lacking, mut has_value) = (String::new(), None, false);
        for (part, (text, name)) in self.parts.iter().enumerate() {
            if name.ends_with('*') && place != Place::Query {
                return Err(Error::config(&[
                    "{",
                    name,
                    "} repeats a query parameter, so it cannot stand in ",
                    &self.source,
                ]));
            }
            out.push_str(text);
            let value = lookup(name, place, &self.source)?;
            if value.json.is_empty() {
                lacking = Some(name)
            } else {
                has_value = true
            }
            for (index, text) in value.texts.iter().enumerate() {
                if !value.spelt && value.json.starts_with('[') && text.contains(',') {
                    return Err(Error::config(&[
                        "{",
                        name,
                        "} joins with commas, so it cannot carry \"",
                        text,
                        "\"",
                    ]));
                }
                if index > 0 {
                    out.push(',');
                }
                let text = if value.spelt { text } else { &self.guard(part, text)? };
                if value.spelt || place == Place::Text { out.push_str(text) } else { encode(text, &mut out) }
            }
        }
        out.push_str(&self.tail);
        match lacking {
            Some(name) if has_value && place != Place::Path => {
                let advice = "} has no value, and to drop it all would drop the others: split it up, or build it in a function";
                Err(Error::config(&[&self.source, " is only partly filled: {", name, advice]))
            }
            _ => Ok(lacking.is_none().then_some(out)),
        }
    }

    /// Fills the template in as a query parameter: once or, with `{name*}`, once for each element of that array.
    fn fill_parameter(&self, lookup: Lookup) -> Result<Vec<String>, Error> {
        let Some(name) = self.parts.iter().find_map(|(_, name)| name.strip_suffix('*')) else {
            return Ok(Vec::from_iter(self.fill(Place::Query, lookup)?));
        };
        let Value { texts, spelt, .. } = lookup(name, Place::Query, &self.source)?;
        if spelt {
            return Err(Error::config(&[
                "for a parameter for each ID, write {ids}, with `each: 'id={id}'` and `join: '&'`",
            ]));
        }
        let fill = |text: String| {
            let element = Value { json: "0".into(), texts: vec![text], spelt: false };
            let own = |other: &str, place, around: &str| {
                if other.strip_suffix('*') == Some(name) {
                    Ok(element.clone())
                } else {
                    lookup(other, place, around)
                }
            };
            self.fill(Place::Query, &own).transpose()
        };
        texts.into_iter().filter_map(fill).collect()
    }

    /// Fills the template in as a URL. A null value drops its whole query parameter.
    pub fn fill_url(&self, lookup: Lookup) -> Result<String, Error> {
        let (path, mut query) = split(&self.source, b'?');
        let refuse = |why| Error::config(&["the path of ", &self.source, " cannot carry ", why]);
        let mut url =
            Self::new(path).fill(Place::Path, lookup)?.ok_or_else(|| refuse("null or undefined"))?;
        if odd_segments(&url) > odd_segments(path) {
            return Err(refuse("\".\", \"..\" or an empty value: that would name another URL"));
        }
        let mut separator = '?';
        while let Some(rest) = query {
            let parameter;
            (parameter, query) = split(rest, b'&');
            for filled in Self::new(parameter).fill_parameter(lookup)? {
                url.push(std::mem::replace(&mut separator, '&'));
                url.push_str(&filled);
            }
        }
        Ok(url)
    }
}

/// Counts the segments that name no resource of their own.
fn odd_segments(path: &str) -> usize {
    path.as_bytes()
        .split(|&byte| byte == b'/')
        .filter(|segment| matches!(*segment, b"" | b"." | b".."))
        .count()
}

/// Percent-encodes all but the unreserved characters of RFC 3986.
fn encode(text: &str, out: &mut String) {
    for byte in text.bytes() {
        if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) {
            out.push(byte.into());
        } else {
            out.push('%');
            for digit in [byte >> 4, byte & 15] {
                out.push(b"0123456789ABCDEF"[usize::from(digit)].into());
            }
        }
    }
}

/// Fills in the strings of a JSON body. Gives `None` for a value that is to be left out.
pub fn fill_body<J: Json>(body: &J, lookup: Lookup) -> Result<Option<String>, Error> {
    if let Some(text) = body.text() {
        let template = Template::new(&text);
        return Ok(match template.only_name() {
            Some(name) => Some(lookup(name, Place::Text, "")?.json).filter(|json| !json.is_empty()),
            None => template.fill(Place::Text, lookup)?.map(|text| J::quote(&text)),
        });
    }
    let (keys, open, close) = match body.kind() {
        Kind::Array => (Vec::new(), "[", "]"),
        Kind::Object => (body.keys(), "{", "}"),
        _ => return Ok(Some(body.json())),
    };
    let mut members = Vec::new();
    for (index, value) in body.values().iter().enumerate() {
        if let Some(json) = fill_body(value, lookup)? {
            members.push(
                keys.get(index).map_or_else(|| json.clone(), |key| [&J::quote(key), ":", &json].concat()),
            );
        }
    }
    Ok(Some([open, &members.join(","), close].concat()))
}
