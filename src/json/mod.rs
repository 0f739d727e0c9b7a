//! Reading JSON without owning it. In the browser a value is a JavaScript handle, so an item's
//! body never crosses into wasm memory.

mod options;

use serde::de::DeserializeOwned;

use crate::base::Error;

/// The largest integer that a JavaScript number holds exactly.
pub const MAX_SAFE: f64 = 9_007_199_254_740_991.0;

/// The JSON text of an object, from the key and the JSON text of each member.
pub fn object_text<J: Json>(members: impl Iterator<Item = (String, String)>) -> String {
    let members: Vec<_> = members.map(|(key, json)| [&J::quote(&key), ":", &json].concat()).collect();
    ["{", &members.join(","), "}"].concat()
}

/// The same for an array.
pub fn array_text(elements: impl Iterator<Item = String>) -> String {
    ["[", &elements.collect::<Vec<_>>().join(","), "]"].concat()
}

/// What a value is.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// `null` or `undefined`.
    Null,
    /// A boolean.
    Bool(bool),
    /// A number.
    Number(f64),
    /// A string.
    Text,
    /// An array.
    Array,
    /// Any other object.
    Object,
    /// A function of the app's, which is only ever handed back, or something else that is no JSON.
    Function,
}

/// A cheaply cloned JSON value.
pub trait Json: Clone + 'static {
    /// What this is.
    fn kind(&self) -> Kind;
    /// An own member of an object, or an array's element.
    fn get(&self, key: &str) -> Option<Self>;
    /// An object's keys.
    fn keys(&self) -> Vec<String>;
    /// An array's elements, or an object's values in the order of [`Json::keys`].
    fn values(&self) -> Vec<Self>;
    /// How many of those there are.
    fn count(&self) -> usize;
    /// The content of a string.
    fn text(&self) -> Option<String>;
    /// A string value.
    fn from_text(text: &str) -> Self;
    /// Parses JSON text.
    fn parse(json: &str) -> Option<Self>;
    /// This value's JSON text, as a string value.
    fn encode(&self) -> Option<Self>;
    /// For a string of an object's JSON: that object, with the members of `fields` in the place of its own.
    fn merged(&self, fields: &Self) -> Option<Self>;
    /// A string's length in UTF-8.
    fn byte_len(&self) -> u32;
    /// For a string of JSON: whether it has so many brackets that it may be nested more than `depth` deep.
    fn may_nest(&self, depth: u32) -> bool;
    /// How two texts compare in a locale, unless there is no such locale.
    fn collate(locale: &str, a: &str, b: &str) -> Option<std::cmp::Ordering>;
    /// `text` in lower case, in any script.
    fn lowercase(text: &str) -> String;
    /// Whether two strings are equal.
    fn same_text(&self, other: &Self) -> bool;
    /// Wraps an item's JSON text in the handle that rows carry. With `verify`, text that is no
    /// JSON gives `None`.
    fn handle(&self, id: &str, verify: bool) -> Option<Self>;
    /// The item behind a handle, as it came.
    fn item(&self) -> Option<Self>;
    /// For the `test` of a rule: whether the item behind `handle` passes.
    fn passes(&self, handle: &Self) -> bool;
    /// Reads options: the members that `T` names, and no others.
    fn decode<T: DeserializeOwned>(&self) -> Result<T, Error> {
        T::deserialize(options::Options(self.clone()))
            .map_err(|_| Error::config(&["wrong options: ", &self.excerpt()]))
    }
    /// The start of this value's JSON text, for an error message.
    fn excerpt(&self) -> String;

    /// A member that is there and not null.
    fn member(&self, key: &str) -> Option<Self> {
        self.get(key).filter(|value| value.kind() != Kind::Null)
    }

    /// A member that is a string.
    fn text_at(&self, key: &str) -> Option<String> {
        self.get(key)?.text()
    }

    /// A member that is a number.
    fn number_at(&self, key: &str) -> Option<f64> {
        match self.get(key)?.kind() {
            Kind::Number(number) => Some(number),
            _ => None,
        }
    }

    /// A member that is a boolean.
    fn flag_at(&self, key: &str) -> Option<bool> {
        self.member(key).map(|value| value.kind() == Kind::Bool(true))
    }

    /// The elements of a member that is an array.
    fn values_at(&self, key: &str) -> Vec<Self> {
        self.member(key).map_or_else(Vec::new, |value| value.values())
    }

    /// This value's JSON text, copied: for small values only.
    fn json(&self) -> String {
        self.encode().and_then(|json| json.text()).unwrap_or_else(|| "null".into())
    }

    /// A string's content, a date in ISO 8601, or else the JSON text.
    fn plain(&self) -> String {
        self.text().unwrap_or_else(|| {
            let json = self.json();
            let date = if json.starts_with('"') { Self::parse(&json) } else { None };
            date.and_then(|date| date.text()).unwrap_or(json)
        })
    }

    /// `text` as a JSON string literal.
    fn quote(text: &str) -> String {
        Self::from_text(text).json()
    }
}
