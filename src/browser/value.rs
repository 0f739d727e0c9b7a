//! JavaScript values as [`Json`].

use std::cell::RefCell;

use js_sys::{Array, JSON, Object, Reflect, Uint8Array};
use wasm_bindgen::prelude::*;

use crate::base::Map;
use crate::json::{Json, Kind};

const EXCERPT_CHARS: u32 = 200;
const MAX_KEYS: usize = 256;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = Object, js_name = hasOwn)]
    fn has_own(object: &JsValue, key: &JsValue) -> bool;

    #[wasm_bindgen(catch, js_namespace = JSON, js_name = parse)]
    fn parse_value(text: &JsValue) -> Result<JsValue, JsValue>;

    type Text;

    #[wasm_bindgen(catch, method, js_name = localeCompare)]
    fn locale_compare(this: &Text, other: &str, locale: &JsValue) -> Result<i32, JsValue>;

    #[wasm_bindgen(js_name = TextEncoder)]
    type Encoder;
    #[wasm_bindgen(constructor, js_class = TextEncoder)]
    fn new() -> Encoder;
    #[wasm_bindgen(method, js_class = TextEncoder, js_name = encodeInto)]
    fn encode_into(this: &Encoder, text: &JsValue, buffer: &Uint8Array) -> Encoded;

    type Encoded;
    #[wasm_bindgen(method, getter)]
    fn read(this: &Encoded) -> u32;
    #[wasm_bindgen(method, getter)]
    fn written(this: &Encoded) -> u32;
}

thread_local! {
    /// One buffer serves to measure every text. A new one for each would keep the garbage collector busy.
    static ENCODER: (Encoder, Uint8Array) = (Encoder::new(), Uint8Array::new_with_length(1 << 14));
    static KEYS: RefCell<Map<String, JsValue>> = RefCell::default();
}

/// `key` as a JavaScript string. Making one costs more than the lookup that it is for, and the same few
/// come again and again.
fn js_key(key: &str) -> JsValue {
    KEYS.with_borrow_mut(|keys| {
        keys.get(key).cloned().unwrap_or_else(|| {
            let made = JsValue::from_str(key);
            if keys.len() < MAX_KEYS {
                keys.insert(key.into(), made.clone());
            }
            made
        })
    })
}

/// A handle of a JavaScript value.
#[derive(Clone)]
pub struct Js(pub JsValue);

impl Json for Js {
    fn kind(&self) -> Kind {
        let value = &self.0;
        if value.is_object() {
            if Array::is_array(value) { Kind::Array } else { Kind::Object }
        } else if let Some(number) = value.as_f64() {
            Kind::Number(number)
        } else if value.is_string() {
            Kind::Text
        } else if let Some(flag) = value.as_bool() {
            Kind::Bool(flag)
        } else if value.is_null_or_undefined() {
            Kind::Null
        } else {
            Kind::Function
        }
    }

    fn get(&self, key: &str) -> Option<Self> {
        let key = js_key(key);
        (self.0.is_object() && has_own(&self.0, &key)).then(|| Reflect::get(&self.0, &key).ok().map(Self))?
    }

    fn member(&self, key: &str) -> Option<Self> {
        self.get(key).filter(|value| !value.0.is_null_or_undefined())
    }

    fn number_at(&self, key: &str) -> Option<f64> {
        self.get(key)?.0.as_f64()
    }

    fn keys(&self) -> Vec<String> {
        let keys =
            if self.0.is_object() { Object::keys(self.0.unchecked_ref::<Object>()) } else { Array::new() };
        Self(keys.into()).values().iter().filter_map(Self::text).collect::<Vec<_>>()
    }

    fn values(&self) -> Vec<Self> {
        let array = match self.kind() {
            Kind::Array => self.0.clone().unchecked_into(),
            Kind::Object => Object::values(self.0.unchecked_ref::<Object>()),
            _ => return Vec::new(),
        };
        (0..array.length()).map(|index| Self(array.get(index))).collect::<Vec<_>>()
    }

    fn count(&self) -> usize {
        match self.kind() {
            Kind::Array => self.0.unchecked_ref::<Array>().length() as usize,
            Kind::Object => Object::keys(self.0.unchecked_ref::<Object>()).length() as usize,
            _ => 0,
        }
    }

    fn text(&self) -> Option<String> {
        self.0.as_string()
    }

    fn from_text(text: &str) -> Self {
        Self(text.into())
    }

    fn parse(json: &str) -> Option<Self> {
        parse_value(&json.into()).ok().map(Self)
    }

    fn encode(&self) -> Option<Self> {
        JSON::stringify(&self.0).ok().map(JsValue::from).filter(JsValue::is_string).map(Self)
    }

    fn merged(&self, fields: &Self) -> Option<Self> {
        // With no prototype, `__proto__` is a key like any other. A field that is `undefined` is no JSON.
        let [own, fields] = [self, &fields.encode()?].map(|text| parse_value(&text.0).ok().map(Object::from));
        let merged = Object::assign(&Object::create(&JsValue::NULL.into()), &own?);
        Some(Self(Object::assign(&merged, &fields?).into()))
    }

    fn byte_len(&self) -> u32 {
        let (text, mut read, mut bytes) = (self.0.unchecked_ref::<js_sys::JsString>(), 0, 0);
        let length = text.length();
        while read < length {
            let part =
                ENCODER.with(|(encoder, buffer)| encoder.encode_into(&text.slice(read, length), buffer));
            (read, bytes) = (read + part.read(), bytes + part.written());
        }
        bytes
    }

    fn may_nest(&self, depth: u32) -> bool {
        let text = self.0.unchecked_ref::<js_sys::JsString>();
        let count = |bracket| text.split_limit(bracket, depth + 1).length() - 1;
        text.length() > 2 * depth && count("[") + count("{") >= depth
    }

    fn collate(locale: &str, a: &str, b: &str) -> Option<std::cmp::Ordering> {
        let a: Text = JsValue::from_str(a).unchecked_into();
        let locale = if locale.is_empty() { JsValue::UNDEFINED } else { js_key(locale) };
        Some(a.locale_compare(b, &locale).ok()?.cmp(&0))
    }

    fn lowercase(text: &str) -> String {
        js_sys::JsString::from(text).to_lower_case().into()
    }

    fn same_text(&self, other: &Self) -> bool {
        self.0 == other.0
    }

    /// A `Cell` of `js/base/rows.ts`: the ID, the text, and the value if that has been parsed.
    fn handle(&self, id: &str, verify: bool) -> Option<Self> {
        let value =
            if verify { parse_value(&self.0).ok().filter(JsValue::is_object)? } else { JsValue::UNDEFINED };
        Some(Self(Array::of3(&id.into(), &self.0, &value).into()))
    }

    fn item(&self) -> Option<Self> {
        let cell = self.0.unchecked_ref::<Array>();
        let (value, is_raw) = (cell.get(2), cell.get(3).is_undefined());
        if is_raw && value.is_object() {
            return Some(Self(value));
        }
        let value = parse_value(&cell.get(1)).ok()?;
        if is_raw {
            cell.set(2, value.clone());
        }
        Some(Self(value))
    }

    fn passes(&self, handle: &Self) -> bool {
        let test = self.0.unchecked_ref::<js_sys::Function>();
        test.call1(&JsValue::UNDEFINED, &handle.0).is_ok_and(|passes| passes.is_truthy())
    }

    fn excerpt(&self) -> String {
        let Some(json) = self.encode() else { return "a value that is no JSON".into() };
        json.0.unchecked_into::<js_sys::JsString>().slice(0, EXCERPT_CHARS).into()
    }
}
