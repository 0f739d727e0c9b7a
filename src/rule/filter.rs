//! The conditions of a rule's `where`.

use std::cmp::Ordering;
use std::rc::Rc;

use super::field::{Collation, Field};
use crate::base::Error;
use crate::json::{Json, Kind};

#[derive(PartialEq)]
enum Test {
    In(Vec<Field>),
    NotIn(Vec<Field>),
    /// The value compares in this way to the bound, or is equal to it if that counts too.
    Bound(Ordering, bool, Field),
    Has(Field),
}

/// One thing that must hold of the value at a path.
#[derive(PartialEq)]
pub(super) struct Condition {
    pub(super) path: Rc<str>,
    test: Test,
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
fn any(mut answers: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    let mut is_open = false;
    let found = answers.any(|answer| {
        is_open |= answer.is_none();
        answer == Some(true)
    });
    (found || !is_open).then_some(found)
}

impl Condition {
    /// The conditions that `where` has for one path.
    pub(super) fn read<J: Json>(path: &str, given: &J) -> Result<Vec<Self>, Error> {
        let condition = |test| Self { path: path.into(), test };
        if given.kind() != Kind::Object || given.json().starts_with('"') {
            return Ok(vec![condition(Test::In(vec![value_of(given, path)?]))]);
        }
        let read = |(name, value): (String, J)| {
            let (one, is_array) = (|| value_of(&value, path), value.kind() == Kind::Array);
            let all =
                || value.values().iter().map(|value| value_of(value, path)).collect::<Result<Vec<_>, _>>();
            Ok(condition(match name.as_str() {
                "in" if is_array => Test::In(all()?),
                "not" => Test::NotIn(if is_array { all()? } else { vec![one()?] }),
                "gt" | "gte" => Test::Bound(Ordering::Greater, name == "gte", one()?),
                "lt" | "lte" => Test::Bound(Ordering::Less, name == "lte", one()?),
                "has" => Test::Has(one()?),
                _ => {
                    let takes = "; it takes `in` with an array, not, gt, gte, lt, lte and has";
                    return Err(Error::config(&["`where` has `", &name, "` for ", path, takes]));
                }
            }))
        };
        given.keys().into_iter().zip(given.values()).map(read).collect()
    }

    /// Whether it holds of `field`, if that can be told.
    pub(super) fn holds(&self, field: &Field, collation: Collation) -> Option<bool> {
        let is_among = |values: &[Field]| any(values.iter().map(|value| field.equals(value, collation)));
        match (&self.test, field) {
            (Test::In(values), _) => is_among(values),
            // SQL leaves a null out of `<>`, and Django's `exclude` keeps it.
            (Test::NotIn(values), Field::Null) => values.contains(field).then_some(false),
            (Test::NotIn(values), _) => is_among(values).map(|is_among| !is_among),
            (_, Field::Null) => Some(false),
            (Test::Bound(side, is_inclusive, bound), _) => field
                .compare(bound, collation)
                .map(|order| order == *side || (order.is_eq() && *is_inclusive)),
            (Test::Has(wanted), Field::Many(values)) => {
                any(values.iter().map(|value| value.equals(wanted, collation)))
            }
            (Test::Has(_), _) => None,
        }
    }

    /// Whether all that passes this passes `wider` too.
    pub(super) fn implies(&self, wider: &Self, collation: Collation) -> bool {
        let passes = |value: &Field| wider.holds(value, collation) == Some(true);
        self.path == wider.path
            && match (&self.test, &wider.test) {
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
