//! `serde_json` as the engine's JSON.

use std::rc::Rc;

use pagefill::json::{Json, Kind};
use serde_json::Value;

/// An object with the member `$fn` stands for a function.
#[derive(Clone, Debug)]
pub(crate) struct Native(pub(crate) Rc<Value>);

impl From<Value> for Native {
    fn from(value: Value) -> Self {
        Self(Rc::new(value))
    }
}

impl Json for Native {
    fn kind(&self) -> Kind {
        match &*self.0 {
            Value::Null => Kind::Null,
            Value::Bool(flag) => Kind::Bool(*flag),
            Value::Number(number) => Kind::Number(number.as_f64().unwrap()),
            Value::String(_) => Kind::Text,
            Value::Array(_) => Kind::Array,
            Value::Object(members) if members.contains_key("$fn") => Kind::Function,
            Value::Object(_) => Kind::Object,
        }
    }

    fn get(&self, key: &str) -> Option<Self> {
        match &*self.0 {
            Value::Array(values) => values.get(key.parse::<usize>().ok()?),
            value => value.get(key),
        }
        .map(|value| value.clone().into())
    }

    fn keys(&self) -> Vec<String> {
        self.0.as_object().map_or_else(Vec::new, |members| members.keys().cloned().collect())
    }

    fn values(&self) -> Vec<Self> {
        match &*self.0 {
            Value::Array(values) => values.iter().cloned().map(Self::from).collect(),
            Value::Object(members) => members.values().cloned().map(Self::from).collect(),
            _ => Vec::new(),
        }
    }

    fn count(&self) -> usize {
        self.0.as_array().map(Vec::len).or(self.0.as_object().map(|members| members.len())).unwrap_or(0)
    }

    fn text(&self) -> Option<String> {
        self.0.as_str().map(String::from)
    }

    fn from_text(text: &str) -> Self {
        Value::from(text).into()
    }

    fn parse(json: &str) -> Option<Self> {
        serde_json::from_str::<Value>(json).ok().map(Self::from)
    }

    fn encode(&self) -> Option<Self> {
        Some(Value::from(self.0.to_string()).into())
    }

    fn merged(&self, fields: &Self) -> Option<Self> {
        let mut own: Value = serde_json::from_str(self.0.as_str()?).ok()?;
        own.as_object_mut()?.extend(fields.0.as_object()?.clone());
        Some(own.into())
    }

    fn byte_len(&self) -> u32 {
        self.0.as_str().map_or(0, str::len) as u32
    }

    fn may_nest(&self, depth: u32) -> bool {
        self.byte_len() > 2 * depth
    }

    fn collate(_: &str, a: &str, b: &str) -> Option<std::cmp::Ordering> {
        Some((a.to_lowercase(), b).cmp(&(b.to_lowercase(), a)))
    }

    fn lowercase(text: &str) -> String {
        text.to_lowercase()
    }

    fn same_text(&self, other: &Self) -> bool {
        self.0 == other.0
    }

    fn handle(&self, _: &str, _: bool) -> Option<Self> {
        Self::parse(self.0.as_str()?)
    }

    fn item(&self) -> Option<Self> {
        Some(self.clone())
    }

    fn passes(&self, _: &Self) -> bool {
        unreachable!("only JavaScript has tests")
    }

    fn excerpt(&self) -> String {
        self.0.to_string().chars().take(200).collect()
    }
}
