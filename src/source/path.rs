//! Dotted paths into JSON.

use crate::base::fields::{after, before, split};
use crate::json::{Json, Kind, array_text, object_text};

/// A path such as `meta.pagination.total`. The empty one is the root, and `-1` is an array's
/// last element. A key may itself hold dots, as `@odata.nextLink` does.
#[derive(Clone, Default)]
pub struct Path(pub String);

impl Path {
    /// The path that `text` spells.
    pub fn new(text: &str) -> Self {
        Self(text.into())
    }

    /// The value at this path, null included.
    pub fn find<J: Json>(&self, root: &J) -> Option<J> {
        let mut value = root.clone();
        let mut rest = self.0.as_str();
        let mut key_len = 0;
        while !rest.is_empty() {
            let (part, more) = split(after(rest, key_len), b'.');
            key_len += part.len();
            let key = before(rest, key_len);
            let last = key == "-1" && value.kind() == Kind::Array;
            match if last { value.values().pop() } else { value.get(key) } {
                Some(found) => (value, rest, key_len) = (found, more.unwrap_or(""), 0),
                None if more.is_some() => key_len += 1,
                None => return None,
            }
        }
        Some(value)
    }

    /// The values at this path, through any arrays on the way and at its end.
    pub fn values<J: Json>(&self, root: &J) -> Vec<J> {
        let each = |array: J, rest: &str| {
            let mut all = Vec::new();
            array.values().iter().for_each(|element| all.append(&mut Self::new(rest).values(element)));
            all
        };
        match (self.value(root), split(&self.0, b'.')) {
            (Some(value), _) if value.kind() == Kind::Array => value.values(),
            (Some(value), _) => vec![value],
            _ if root.kind() == Kind::Array => each(root.clone(), &self.0),
            (_, (key, Some(rest))) => {
                root.get(key).map_or_else(Vec::new, |member| Self::new(rest).values(&member))
            }
            _ => Vec::new(),
        }
    }

    /// The JSON text of `root`, with each object that [`Path::values`] finds changed. One for which
    /// `change` gives `None` leaves its array, and elsewhere stays as it is.
    pub fn replace<J: Json>(&self, root: &J, change: &dyn Fn(&J) -> Option<J>) -> String {
        let rest_after = |key: &str| {
            let rest = self.0.strip_prefix(key)?;
            rest.strip_prefix('.').or(rest.is_empty().then_some("")).map(Self::new)
        };
        let member = |key: &str, value: &J| {
            rest_after(key).map_or_else(|| value.json(), |rest| rest.replace(value, change))
        };
        match root.kind() {
            Kind::Object if self.0.is_empty() => change(root).as_ref().unwrap_or(root).json(),
            Kind::Object => {
                object_text::<J>(root.keys().into_iter().zip(root.values()).map(|(key, value)| {
                    let json = member(&key, &value);
                    (key, json)
                }))
            }
            Kind::Array => {
                let (last, has_index) =
                    (root.count().saturating_sub(1), !self.0.is_empty() && self.find(root).is_some());
                array_text(root.values().iter().enumerate().filter_map(
                    |(index, element)| match element.kind() {
                        _ if has_index && index == last && self.0.starts_with('-') => {
                            Some(member("-1", element))
                        }
                        _ if has_index => Some(member(&index.to_string(), element)),
                        Kind::Object if self.0.is_empty() => change(element).map(|element| element.json()),
                        _ => Some(self.replace(element, change)),
                    },
                ))
            }
            _ => root.json(),
        }
    }

    /// The value at this path, unless it is null.
    pub fn value<J: Json>(&self, root: &J) -> Option<J> {
        self.find(root).filter(|value| value.kind() != Kind::Null)
    }
}

/// A `{ path, equals }` option.
pub(super) struct Test {
    pub(super) path: Path,
    equals: Option<String>,
}

impl Test {
    pub(super) fn new<J: Json>(option: J) -> Self {
        let path = Path::new(&option.text_at("path").unwrap_or_default());
        Self { path, equals: option.get("equals").map(|value| value.json()) }
    }

    /// With no `equals`, any value but null passes. An absent value equals null.
    pub(super) fn passes<J: Json>(&self, root: &J) -> bool {
        match (&self.equals, self.path.value(root)) {
            (Some(expected), Some(found)) => *expected == found.json(),
            (Some(expected), None) => expected == "null",
            (None, found) => found.is_some(),
        }
    }
}
