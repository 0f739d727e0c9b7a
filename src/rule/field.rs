//! The values that rules look at, and how they compare.

use std::cell::RefCell;
use std::cmp::Ordering;
use std::rc::Rc;

use crate::base::fields::split;
use crate::base::time;
use crate::json::{Json, Kind};
use crate::source::path::Path;

/// The value at a path of an item, or in a rule.
#[derive(Clone, PartialEq, Debug)]
pub(super) enum Field {
    /// The item lacks the path, or has an object there, so nothing can be said of it.
    Unknown,
    /// `null`, also on the way.
    Null,
    /// A number, a boolean, or a time in milliseconds.
    Number(f64),
    /// Any other string.
    Text(Rc<str>),
    /// The values in an array, or at the rest of the path in each of its elements.
    Many(Rc<[Field]>),
}

/// How a backend compares text.
#[derive(Clone, Copy, PartialEq, Debug)]
pub(super) enum Collation {
    /// The rule does not say, so only what all agree on is known.
    Any,
    /// By code points.
    Binary,
    /// The same, with `A` to `Z` taken for `a` to `z`.
    NoCase,
}

impl Field {
    pub(super) fn of<J: Json>(value: &J) -> Self {
        match value.kind() {
            Kind::Null => Self::Null,
            Kind::Bool(flag) => Self::Number(u8::from(flag).into()),
            Kind::Number(number) => Self::Number(number),
            Kind::Array => Self::Many(value.values().iter().map(Self::of).collect()),
            _ => value.text().map_or(Self::Unknown, |text| {
                time::parse(&text)
                    .map_or_else(|| Self::Text(text.as_str().into()), |time| Self::Number(time.millis()))
            }),
        }
    }

    fn at<J: Json>(root: &J, path: &str) -> Self {
        match (Path::new(path).find(root), root.kind(), split(path, b'.')) {
            (Some(value), ..) => Self::of(&value),
            (_, Kind::Null, _) => Self::Null,
            (_, Kind::Array, _) => {
                Self::Many(root.values().iter().map(|element| Self::at(element, path)).collect())
            }
            (_, _, (key, Some(rest))) => {
                root.get(key).map_or(Self::Unknown, |member| Self::at(&member, rest))
            }
            _ => Self::Unknown,
        }
    }

    /// Its value as a number, also where it is spelt as text, as params and decimals often are.
    fn number(&self) -> Option<f64> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Text(text) => {
                let (sign, digits) = text.strip_prefix('-').map_or((1.0, &**text), |rest| (-1.0, rest));
                let (whole, fraction) = split(digits, b'.');
                let value = |digits| crate::base::fields::digits(digits).map(|value| value as f64);
                let fraction = fraction
                    .map_or(Some(0.0), |digits| Some(value(digits)? / 10f64.powi(digits.len() as i32)));
                Some(sign * (value(whole)? + fraction?))
            }
            _ => None,
        }
    }

    /// Whether the two are the same value, if that can be told.
    pub(super) fn equals(&self, other: &Self, collation: Collation) -> Option<bool> {
        match (self, other) {
            (Self::Unknown | Self::Many(_), _) | (_, Self::Unknown | Self::Many(_)) => None,
            (Self::Null, _) | (_, Self::Null) => Some(self == other),
            (Self::Text(a), Self::Text(b)) if a != b && a.eq_ignore_ascii_case(b) => {
                (collation != Collation::Any).then_some(collation == Collation::NoCase)
            }
            (Self::Text(a), Self::Text(b)) => Some(a == b),
            _ => Some(self.number()? == other.number()?),
        }
    }

    /// How the two compare, if that can be told. Neither is null.
    pub(super) fn compare(&self, other: &Self, collation: Collation) -> Option<Ordering> {
        let by_value = || self.number()?.partial_cmp(&other.number()?);
        let (Self::Text(a), Self::Text(b)) = (self, other) else { return by_value() };
        let fold = |byte: u8| if collation == Collation::NoCase { byte.to_ascii_lowercase() } else { byte };
        let Some((a, b)) = a.bytes().map(fold).zip(b.bytes().map(fold)).find(|(a, b)| a != b) else {
            return Some(a.len().cmp(&b.len()));
        };
        let are_alike = [u8::is_ascii_digit, u8::is_ascii_lowercase, u8::is_ascii_uppercase]
            .iter()
            .any(|is| is(&a) && is(&b));
        let is_clear =
            collation != Collation::Any || (are_alike && by_value().is_none_or(|order| order == a.cmp(&b)));
        is_clear.then(|| a.cmp(&b))
    }
}

/// One state of an item, as rules see it. Each path is read from its JSON once.
pub struct Facts<J> {
    handle: J,
    fields: RefCell<Vec<(Rc<str>, Field)>>,
}

impl<J: Json> Facts<J> {
    /// Those of the item with this [`Json::handle`].
    pub fn new(handle: J) -> Rc<Self> {
        Rc::new(Self { handle, fields: RefCell::default() })
    }

    pub(super) fn get(&self, path: &Rc<str>) -> Field {
        let mut fields = self.fields.borrow_mut();
        if let Some((_, field)) = fields.iter().find(|(own, _)| own == path) {
            return field.clone();
        }
        let field = self.handle.item().map_or(Field::Unknown, |item| Field::at(&item, path));
        fields.push((path.clone(), field.clone()));
        field
    }
}
