//! The conditions of a rule's `where`.

use std::cmp::Ordering;
use std::rc::Rc;

use super::field::{Facts, Field};
use super::scale::{Given, Scale};
use crate::base::Error;
use crate::json::{Json, Kind};

#[derive(PartialEq)]
enum Test {
    In(Vec<Field>),
    NotIn(Vec<Field>),
    /// The value compares in this way to the bound, or is equal to it if that counts too.
    Bound(Ordering, bool, Field),
    HasAny(Vec<Field>),
    HasAll(Vec<Field>),
    Empty(bool),
    Contains(Rc<str>),
    /// All the conditions of one of these hold.
    Or(Vec<Vec<Condition>>),
    /// An empty value, which one backend takes at its word and another for no filter.
    Open,
}

/// One thing that must hold of the value at a path.
#[derive(PartialEq)]
pub(super) struct Condition {
    pub(super) path: Rc<str>,
    /// The operator, as the rule spells it.
    name: String,
    test: Test,
    scale: Scale,
}

/// A value of a rule. A date is its text.
fn value_of<J: Json>(value: &J, path: &str) -> Result<Field, Error> {
    let value = if value.kind() == Kind::Object { J::parse(&value.json()) } else { Some(value.clone()) };
    let field =
        value.as_ref().map(Field::of).filter(|field| !matches!(field, Field::Unknown | Field::Many(_)));
    field.ok_or_else(|| {
        Error::config(&["`where` must compare ", path, " to a string, number, boolean, date or null"])
    })
}

/// True if any is true, and else unknown if any is.
fn any(answers: &mut dyn Iterator<Item = Option<bool>>) -> Option<bool> {
    let mut found = Some(false);
    for answer in answers {
        match answer {
            Some(true) => return answer,
            Some(false) => {}
            None => found = None,
        }
    }
    found
}

fn all(answers: &mut dyn Iterator<Item = Option<bool>>) -> Option<bool> {
    any(&mut answers.map(|answer| answer.map(|holds| !holds))).map(|fails| !fails)
}

impl Test {
    fn read<J: Json>(path: &str, name: &str, value: &J, is_exact: bool) -> Result<Self, Error> {
        let is_array = value.kind() == Kind::Array;
        let given = if is_array { value.values() } else { vec![value.clone()] };
        let values = given.iter().map(|value| value_of(value, path)).collect::<Result<Vec<_>, _>>()?;
        let first = values.first().cloned().unwrap_or(Field::Null);
        let is_empty = values.is_empty() || (values.len() == 1 && first == Field::Text("".into()));
        let is_bound = matches!(name, "gt" | "gte" | "lt" | "lte");
        // From or before a date is the same, whether that means its midnight or its day.
        let bound = match first {
            Field::Day(start) if matches!(name, "gte" | "lt") => Field::Number(start - 0.5),
            first => first,
        };
        let is_open = is_empty || (is_bound && bound == Field::Null);
        let test = match (name, is_array, value.kind()) {
            ("", false, _) | ("in", true, _) => Self::In(values),
            ("not", ..) => Self::NotIn(values),
            ("gt" | "gte", false, _) => Self::Bound(Ordering::Greater, name == "gte", bound),
            ("lt" | "lte", false, _) => Self::Bound(Ordering::Less, name == "lte", bound),
            ("has", false, _) | ("hasAny", true, _) => Self::HasAny(values),
            ("hasAll", true, _) => Self::HasAll(values),
            ("empty", _, Kind::Bool(flag)) => Self::Empty(flag),
            ("contains", _, Kind::Text) => Self::Contains(value.plain().into()),
            ("", ..) => return value_of(value, path).map(|_| Self::Open),
            _ => {
                let takes = "; it takes not, gt, gte, lt, lte, has, empty, contains and, with an array, in, hasAny and hasAll";
                return Err(Error::config(&["`where` has `", name, "` for ", path, takes]));
            }
        };
        Ok(if is_open && !is_exact && !(name == "not" && is_array) { Self::Open } else { test })
    }
}

impl Condition {
    /// The conditions of `filter`, which is the `where` of `rule` or a part of that.
    pub(super) fn read<J: Json>(rule: &Given<J>, filter: &J) -> Result<Vec<Self>, Error> {
        let mut conditions = Vec::new();
        for (path, given) in filter.keys().iter().zip(filter.values()) {
            let scale = Scale::read(rule, path)?;
            let mut add = |name: String, test| {
                conditions.push(Self { path: path.as_str().into(), name, test, scale: scale.clone() })
            };
            if path == "or"
                && given.kind() == Kind::Array
                && given.values().iter().all(|part| part.kind() == Kind::Object)
            {
                let parts = given
                    .values()
                    .iter()
                    .map(|part| Self::read(rule, part))
                    .collect::<Result<Vec<_>, _>>()?;
                let name = parts.iter().flatten().map(Self::shape).collect();
                add(name, if parts.is_empty() && !rule.is_exact { Test::Open } else { Test::Or(parts) });
            } else if given.kind() != Kind::Object || given.json().starts_with('"') {
                add(String::new(), Test::read(path, "", &given, rule.is_exact)?);
            } else {
                for (name, value) in given.keys().into_iter().zip(given.values()) {
                    let test = Test::read(path, &name, &value, rule.is_exact)?;
                    add(name, test);
                }
            }
        }
        Ok(conditions)
    }

    /// Its path and its operator, without its values.
    pub(super) fn shape(&self) -> String {
        [&*self.path, "(", &self.name, ")"].concat()
    }

    pub(super) fn reads(&self, passes: &dyn Fn(&str) -> bool) -> bool {
        match &self.test {
            Test::Or(parts) => parts.iter().flatten().any(|part| part.reads(passes)),
            _ => passes(&self.path),
        }
    }

    /// Whether it holds of the item, if that can be told.
    pub(super) fn holds<J: Json>(&self, item: &Facts<J>) -> Option<bool> {
        match &self.test {
            Test::Or(parts) => {
                any(&mut parts.iter().map(|part| all(&mut part.iter().map(|own| own.holds(item)))))
            }
            test => {
                let settled = self.scale.is_exact.then_some(matches!(test, Test::NotIn(_)));
                self.holds_of(&self.scale.settle(item.get(&self.path))).or(settled)
            }
        }
    }

    fn holds_of(&self, field: &Field) -> Option<bool> {
        let is_among = |field: &Field, values: &[Field]| {
            any(&mut values.iter().map(|value| self.scale.equals(field, value)))
        };
        match (&self.test, field) {
            (Test::Open | Test::Or(_), _) | (_, Field::Unknown) => None,
            (Test::In(values), _) => is_among(field, values),
            // SQL leaves a null out of `<>`, and Django's `exclude` keeps it.
            (Test::NotIn(values), Field::Null) => values.contains(field).then_some(false),
            (Test::NotIn(values), _) => is_among(field, values).map(|is_among| !is_among),
            (Test::Empty(wanted), Field::Many(own)) => Some(own.is_empty() == *wanted),
            (Test::Empty(wanted), _) => Some((*field == Field::Null) == *wanted),
            (_, Field::Null) => Some(false),
            (Test::Bound(side, is_inclusive, bound), _) => {
                let field = if let (Field::Day(start), Field::Number(_)) = (field, bound) {
                    &Field::Number(*start)
                } else {
                    field
                };
                self.scale
                    .compare(field, bound)
                    .map(|order| order == *side || (order.is_eq() && *is_inclusive))
            }
            (Test::HasAny(values), Field::Many(own)) => {
                any(&mut values.iter().map(|value| is_among(value, own)))
            }
            (Test::HasAll(values), Field::Many(own)) => {
                all(&mut values.iter().map(|value| is_among(value, own)))
            }
            (Test::Contains(part), Field::Text(_)) if part.is_empty() => Some(true),
            (Test::Contains(part), Field::Text(text)) => self.scale.contains(text, part),
            (Test::HasAny(_) | Test::HasAll(_) | Test::Contains(_), _) => None,
        }
    }

    /// Whether it asks of an array what only a single value can answer, or the other way round.
    pub(super) fn is_misfit<J: Json>(&self, item: &Facts<J>) -> bool {
        match (&self.test, item.get(&self.path)) {
            (Test::Open | Test::Or(_) | Test::Empty(_), _) | (_, Field::Unknown | Field::Null) => false,
            (test, field) => {
                matches!(test, Test::HasAny(_) | Test::HasAll(_)) != matches!(field, Field::Many(_))
            }
        }
    }

    /// Whether all that passes this passes `wider` too.
    pub(super) fn implies(&self, wider: &Self) -> bool {
        let passes = |value: &Field| wider.holds_of(value) == Some(true);
        self.path == wider.path
            && self.scale == wider.scale
            && match (&self.test, &wider.test) {
                (Test::Open, _) => false,
                (own, other) if own == other => true,
                (Test::In(values), _) => values.iter().all(passes),
                (Test::Bound(side, _, bound), Test::Bound(other, ..)) => side == other && passes(bound),
                (Test::NotIn(values), Test::NotIn(others)) => {
                    others.iter().all(|other| values.contains(other))
                }
                _ => false,
            }
    }
}
