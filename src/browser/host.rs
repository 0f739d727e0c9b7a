//! What the TypeScript layer does for the driver: `Session` in `js/session.ts`. None of these
//! calls runs the app's code, so none can come back into the engine.

use wasm_bindgen::prelude::*;

use super::Js;
use crate::base::Error;
use crate::engine::{Patch, RowState};

#[wasm_bindgen]
extern "C" {
    /// The owner of a driver.
    pub type Host;

    /// Has the driver dispatched, now.
    #[wasm_bindgen(method)]
    pub(super) fn dispatch(this: &Host);
    /// The connection, or a promise of it: of a new one, if the last has `failed`.
    #[wasm_bindgen(method)]
    pub(super) fn database(this: &Host, failed: &JsValue) -> JsValue;
    /// Whether the loader's records may still serve.
    #[wasm_bindgen(method, js_name = hasEarly)]
    pub(super) fn has_early(this: &Host) -> bool;
    /// Resolves to the records with these keys, if the loader has read them all.
    #[wasm_bindgen(method, js_name = readEarly)]
    pub(super) fn read_early(this: &Host, keys: &JsValue) -> js_sys::Promise;

    /// `url` made absolute, against `base` if that is not empty.
    #[wasm_bindgen(method, catch)]
    pub(super) fn locate(this: &Host, url: &str, base: &str) -> Result<String, JsValue>;
    /// Sends `request`. `home` is the URL whose origin may have the cache's headers.
    #[wasm_bindgen(method)]
    pub(super) fn send(this: &Host, number: u32, request: &web_sys::Request, home: &str, wanted: &str);
    #[wasm_bindgen(method)]
    pub(super) fn call(this: &Host, number: u32, function: JsValue, argument: &str, params: JsValue);
    #[wasm_bindgen(method)]
    pub(super) fn abort(this: &Host, number: u32);
    #[wasm_bindgen(method)]
    pub(super) fn authorize(this: &Host);
    /// Sets a timer or, with a negative delay, cancels it.
    #[wasm_bindgen(method)]
    pub(super) fn timer(this: &Host, timer: u32, delay: f64);
    /// Takes a lock or, with no name, releases it.
    #[wasm_bindgen(method)]
    pub(super) fn lock(this: &Host, collection: u32, name: &str);
    #[wasm_bindgen(method)]
    pub(super) fn broadcast(this: &Host, message: &str);
    #[wasm_bindgen(method)]
    pub(super) fn distrust(this: &Host, distrust: u32);
    #[wasm_bindgen(method, js_name = isVisible)]
    pub(super) fn is_visible(this: &Host) -> bool;
    #[wasm_bindgen(method)]
    pub(super) fn cleared(this: &Host);
    #[wasm_bindgen(method)]
    pub(super) fn done(this: &Host, job: u32, error: JsValue);
    #[wasm_bindgen(method)]
    pub(super) fn report(this: &Host, error: JsValue);
    #[wasm_bindgen(method)]
    pub(super) fn event(this: &Host, event: JsValue);

    #[wasm_bindgen(method, js_name = error)]
    fn new_error(this: &Host, code: u32, message: &str, status: u16, url: &str, cause: JsValue) -> JsValue;
    #[wasm_bindgen(method)]
    fn patch(this: &Host, view: i32, len: u32, flags: u32, total: f64, new_count: u32, error: JsValue);
    /// A row of the last patch.
    #[wasm_bindgen(method)]
    fn row(
        this: &Host,
        index: u32,
        position: f64,
        flags: u32,
        cell: &JsValue,
        edits: &JsValue,
        error: &JsValue,
    );
}

impl Host {
    /// The `PagefillError` for `error`, or `undefined`.
    pub fn error(&self, error: Option<&Error>) -> JsValue {
        let Some(error) = error else { return JsValue::UNDEFINED };
        let cause = error.cause.as_ref().and_then(|cause| cause.downcast_ref::<Js>());
        let cause = cause.map_or(JsValue::UNDEFINED, |cause| cause.0.clone());
        self.new_error(error.code as u32, &error.message, error.status, &error.url, cause)
    }

    /// Hands over what has changed in a view. `js/rows.ts` has the meaning of the flags.
    pub(super) fn publish(&self, view: i32, patch: &Patch<Js>) {
        let status = &patch.status;
        let flags = [status.listed, status.has_next, status.stale, status.fetching, status.wants_more];
        let flags = flags.iter().rev().fold(0, |flags, &flag| flags << 1 | u32::from(flag));
        let total = status.total.map_or(-1.0, |total| total as f64);
        self.patch(view, patch.len, flags, total, status.new_count, self.error(status.error.as_ref()));
        // A batch fails as one, and an error is slow to make.
        let mut last = (&None, JsValue::UNDEFINED);
        for row in &patch.rows {
            if row.error != *last.0 {
                last = (&row.error, self.error(row.error.as_ref()));
            }
            let edits = if row.edits.is_empty() {
                JsValue::UNDEFINED
            } else {
                array(row.edits.iter().map(|edit| edit.0.clone()))
            };
            let flags = row.state as u32 | u32::from(row.stale) << 3 | (row.served as u32) << 4;
            let cell = match row.handle.as_ref().filter(|_| row.state == RowState::Ready) {
                Some(handle) => &handle.0,
                None => &JsValue::from_str(&row.id),
            };
            self.row(row.index, row.position as f64, flags, cell, &edits, &last.1);
        }
    }
}

/// An array of `values`.
pub(super) fn array(values: impl Iterator<Item = JsValue>) -> JsValue {
    let array = js_sys::Array::new();
    values.for_each(|value| _ = array.push(&value));
    array.into()
}

/// A tuple as an array. A struct would bring a hash table of its field names into the wasm.
pub fn tuple(values: &impl serde::Serialize) -> JsValue {
    serde_wasm_bindgen::to_value(values).unwrap_or_default()
}
