//! How the values at one path compare. Where databases differ and the rule does not say, there is no answer.

use std::cmp::Ordering;
use std::rc::Rc;

use super::field::Field;
use crate::base::Error;
use crate::json::{Json, Kind};

const DAY: f64 = 86_400_000.0;

/// How a backend compares text.
#[derive(Clone, PartialEq)]
pub(super) enum Collation {
    /// The rule does not say, so only what all agree on is known.
    Any,
    /// By code points.
    Binary,
    /// The same, with `A` to `Z` taken for `a` to `z`.
    NoCase,
    /// As in this locale or, with no name, in the user's.
    Locale(Rc<str>),
}

/// What a rule's `types` says of a path.
#[derive(Clone, PartialEq)]
enum Type {
    Unsaid,
    Number,
    Date,
    /// These values, from the lowest.
    Enum(Vec<Field>),
}

/// A rule as the app has given it.
pub(super) struct Given<'a, J> {
    pub(super) rule: &'a J,
    /// Whether nothing is to be left open.
    pub(super) is_exact: bool,
}

/// The type and the collation of a path.
#[derive(Clone)]
pub(super) struct Scale {
    pub(super) is_exact: bool,
    kind: Type,
    collation: Collation,
    /// [`Json::collate`] and [`Json::lowercase`].
    collate: fn(&str, &str, &str) -> Option<Ordering>,
    lowercase: fn(&str) -> String,
}

impl PartialEq for Scale {
    fn eq(&self, other: &Self) -> bool {
        self.kind == other.kind && self.collation == other.collation
    }
}

impl Scale {
    /// That of `path` in `rule`.
    pub(super) fn read<J: Json>(&Given { rule, is_exact }: &Given<J>, path: &str) -> Result<Self, Error> {
        let given = rule.member("types").and_then(|types| types.member(path));
        let kind = match given.as_ref().map(|given| (given.kind(), given.plain())) {
            None => Type::Unsaid,
            Some((Kind::Text, name)) if name == "number" => Type::Number,
            Some((Kind::Text, name)) if name == "date" => Type::Date,
            Some((Kind::Array, _)) => {
                Type::Enum(given.as_ref().map_or_else(Vec::new, J::values).iter().map(Field::of).collect())
            }
            Some((_, other)) => {
                return Err(Error::config(&[
                    "the type of ",
                    path,
                    " must be number, date or an array; got ",
                    &other,
                ]));
            }
        };
        let collation = match rule.member("text").map(|text| (text.text_at("locale"), text.plain())) {
            Some((Some(locale), _)) => Collation::Locale(locale.into()),
            Some((_, name)) if name == "binary" => Collation::Binary,
            Some(_) => Collation::NoCase,
            None if is_exact => Collation::Locale("".into()),
            None => Collation::Any,
        };
        Ok(Self { is_exact, kind, collation, collate: J::collate, lowercase: J::lowercase })
    }

    /// Where nothing is left open, a field that is lacking counts as null.
    pub(super) fn settle(&self, field: Field) -> Field {
        if self.is_exact && field == Field::Unknown { Field::Null } else { field }
    }

    /// A number that sorts as `field` does among those that have one.
    pub(super) fn measure(&self, field: &Field) -> Option<f64> {
        match (&self.kind, field) {
            (Type::Enum(values), _) => values.iter().position(|value| value == field).map(|at| at as f64),
            (_, Field::Number(number)) => Some(*number),
            _ => None,
        }
    }

    /// Whether the two are the same value.
    pub(super) fn equals(&self, a: &Field, b: &Field) -> Option<bool> {
        match (a, b) {
            (Field::Number(a), Field::Number(b)) => Some(a == b),
            (Field::Unknown | Field::Many(_), _) | (_, Field::Unknown | Field::Many(_)) => None,
            (Field::Null, _) | (_, Field::Null) => Some(a == b),
            _ if a == b => Some(true),
            (Field::Text(_), Field::Text(_)) if a.number().is_some() && a.number() == b.number() => {
                (self.kind == Type::Number).then_some(true)
            }
            (Field::Text(a), Field::Text(b)) if a.eq_ignore_ascii_case(b) => {
                (self.collation != Collation::Any).then_some(self.collation == Collation::NoCase)
            }
            (Field::Text(_), Field::Text(_)) => Some(false),
            _ => self.by_value(a, b).map(Ordering::is_eq),
        }
    }

    fn by_value(&self, a: &Field, b: &Field) -> Option<Ordering> {
        let (x, y) = (a.number()?, b.number()?);
        // Against a time, a date may stand for its midnight or for all of its day.
        let is_during = |time: &Field, day: &Field, gap: f64| {
            matches!((time, day), (Field::Number(_), Field::Day(_))) && gap > 0.0 && gap < DAY
        };
        if (is_during(a, b, x - y) || is_during(b, a, y - x)) && (!self.is_exact || self.kind == Type::Date) {
            return (self.kind == Type::Date).then_some(Ordering::Equal);
        }
        x.partial_cmp(&y)
    }

    /// How the two compare. Neither is null.
    pub(super) fn compare(&self, a: &Field, b: &Field) -> Option<Ordering> {
        let (x, y) = match (&self.kind, a, b) {
            (Type::Enum(values), ..) => {
                let [a, b] = [a, b].map(|field| values.iter().position(|value| value == field));
                return Some(a?.cmp(&b?));
            }
            // Where nothing is left open, numbers that come as text go by their value, all in the place of "0".
            (Type::Unsaid, Field::Text(x), Field::Text(y)) if matches!(&self.collation, Collation::Locale(name) if name.is_empty()) => {
                match (a.number(), b.number()) {
                    (Some(a), Some(b)) => return a.partial_cmp(&b),
                    (a, b) => (a.map_or(&**x, |_| "0"), b.map_or(&**y, |_| "0")),
                }
            }
            (Type::Unsaid, Field::Text(x), Field::Text(y)) => (&**x, &**y),
            _ => return self.by_value(a, b),
        };
        let fold =
            |byte: u8| if self.collation == Collation::NoCase { byte.to_ascii_lowercase() } else { byte };
        let are_alike = |a, b| {
            [u8::is_ascii_digit, u8::is_ascii_lowercase, u8::is_ascii_uppercase]
                .iter()
                .any(|is| is(&a) && is(&b))
        };
        let as_text =
            match (&self.collation, x.bytes().map(fold).zip(y.bytes().map(fold)).find(|(a, b)| a != b)) {
                (Collation::Locale(locale), _) => (self.collate)(locale, x, y)?,
                (Collation::Any, Some((a, b))) if !are_alike(a, b) => return None,
                (_, Some((a, b))) => a.cmp(&b),
                (_, None) => x.len().cmp(&y.len()),
            };
        // Decimals and long integers come as text.
        (self.is_exact || self.by_value(a, b).is_none_or(|as_numbers| as_numbers == as_text))
            .then_some(as_text)
    }

    /// Whether `text` has `part` in it, in either case. Beyond `A` to `Z`, SQLite minds the case and PostgreSQL does not.
    pub(super) fn contains(&self, text: &str, part: &str) -> Option<bool> {
        let has = |text: &str, part: &str| {
            text.as_bytes().windows(part.len().max(1)).any(|own| own.eq_ignore_ascii_case(part.as_bytes()))
        };
        if has(text, part) || part.is_ascii() {
            return Some(has(text, part));
        }
        let has_folded = has(&(self.lowercase)(text), &(self.lowercase)(part));
        (!has_folded || matches!(self.collation, Collation::Locale(_))).then_some(has_folded)
    }
}
