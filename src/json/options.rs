//! Reads options from any [`Json`]. JavaScript has checked them and worded its own errors, so a failure
//! here needs no text. That keeps serde's formatting of every kind of value out of the download.

use std::fmt;

use serde::de::value::MapDeserializer;
use serde::de::{self, Deserializer, IntoDeserializer, Visitor};

use super::{Json, Kind};

/// The value is not of the type.
#[derive(Debug)]
pub(super) struct Mismatch;

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("wrong options")
    }
}

impl std::error::Error for Mismatch {}

impl de::Error for Mismatch {
    fn custom<T>(_: T) -> Self {
        Self
    }
}

pub(super) struct Options<J>(pub(super) J);

impl<J: Json> IntoDeserializer<'_, Mismatch> for Options<J> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de, J: Json> Deserializer<'de> for Options<J> {
    type Error = Mismatch;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        match self.0.kind() {
            Kind::Bool(flag) => visitor.visit_bool(flag),
            Kind::Number(number) if number as u64 as f64 == number => visitor.visit_u64(number as u64),
            Kind::Number(number) => visitor.visit_f64(number),
            Kind::Text => visitor.visit_string(self.0.text().unwrap_or_default()),
            Kind::Null | Kind::Array | Kind::Object | Kind::Function => Err(Mismatch),
        }
    }

    /// A member that is null is left out, so what is read is there.
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        visitor.visit_some(self)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Mismatch> {
        let members = fields.iter().filter_map(|field| Some((*field, Options(self.0.member(field)?))));
        visitor.visit_map(MapDeserializer::new(members))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Mismatch> {
        visitor.visit_enum(self.0.text().ok_or(Mismatch)?.into_deserializer())
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct
        newtype_struct seq tuple tuple_struct map identifier ignored_any
    }
}
