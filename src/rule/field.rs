//! The values that rules look at.

use std::cell::RefCell;
use std::rc::Rc;

use crate::base::fields::{digits, split};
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
    /// A date with no time, as its first millisecond.
    Day(f64),
    /// Any other string.
    Text(Rc<str>),
    /// The values in an array, or at the rest of the path in each of its elements.
    Many(Rc<[Field]>),
}

impl Field {
    pub(super) fn of<J: Json>(value: &J) -> Self {
        match value.kind() {
            Kind::Null => Self::Null,
            Kind::Bool(flag) => Self::Number(u8::from(flag).into()),
            Kind::Number(number) => Self::Number(number),
            Kind::Array => Self::Many(value.values().iter().map(Self::of).collect()),
            _ => value.text().map_or(Self::Unknown, |text| match time::parse(&text) {
                Some(day) if text.len() == "2000-01-01".len() => Self::Day(day.millis()),
                Some(time) => Self::Number(time.millis()),
                None => Self::Text(text.as_str().into()),
            }),
        }
    }

    fn at<J: Json>(root: &J, path: &str) -> Self {
        if let Some(value) = Path::new(path).find(root) {
            return Self::of(&value);
        }
        match (root.kind(), split(path, b'.')) {
            (Kind::Null, _) => Self::Null,
            (Kind::Array, _) => {
                Self::Many(root.values().iter().map(|element| Self::at(element, path)).collect())
            }
            (_, (key, Some(rest))) => root.get(key).map_or(Self::Unknown, |member| Self::at(&member, rest)),
            _ => Self::Unknown,
        }
    }

    /// Its value as a number, also where it is spelt as text, as params and decimals often are.
    pub(super) fn number(&self) -> Option<f64> {
        match self {
            Self::Number(number) | Self::Day(number) => Some(*number),
            Self::Text(text) => {
                let (sign, rest) = text.strip_prefix('-').map_or((1.0, &**text), |rest| (-1.0, rest));
                let (whole, fraction) = split(rest, b'.');
                let fraction = fraction.unwrap_or("").trim_end_matches('0');
                // One division rounds as the number's own spelling would.
                Some(sign * digits(&[whole, fraction].concat())? as f64 / 10f64.powi(fraction.len() as i32))
            }
            _ => None,
        }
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
        fields.reserve_exact(1);
        fields.push((path.clone(), field.clone()));
        field
    }

    /// The item's [`Json::handle`].
    pub fn handle(&self) -> &J {
        &self.handle
    }

    /// Whether it passes the `test` of a rule.
    pub(super) fn passes(&self, test: &J) -> bool {
        test.passes(&self.handle)
    }

    /// Whether `other` is another item in any way.
    pub fn differs_from(&self, other: &Self) -> bool {
        let [own, other] = [self, other].map(|facts| facts.handle.item().and_then(|item| item.encode()));
        own.zip(other).is_none_or(|(own, other)| !own.same_text(&other))
    }
}
