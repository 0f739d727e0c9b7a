//! What the TypeScript layer does for the driver: `Effects` in `js/host/effects.ts`. None of these
//! calls runs the app's code, so none can come back into the engine.

use wasm_bindgen::prelude::*;

use super::Js;
use crate::base::Error;
use crate::engine::{Patch, RowState, Writing};

#[wasm_bindgen]
extern "C" {
    /// The owner of a driver.
    pub type Host;
    /// What takes the views' patches: `Views` in `js/host/views.ts`.
    pub type Views;

    /// Has the driver dispatched, now.
    #[wasm_bindgen(method)]
    pub(super) fn dispatch(this: &Host);
    /// The connection, or a promise of it: of a new one, if the last has `failed`.
    #[wasm_bindgen(method)]
    pub(super) fn database(this: &Host, failed: &JsValue) -> JsValue;

    /// `url` made absolute, against `base` if that is not empty.
    #[wasm_bindgen(method, catch)]
    pub(super) fn locate(this: &Host, url: &str, base: &str) -> Result<String, JsValue>;
    #[wasm_bindgen(method)]
    pub(super) fn credentials(this: &Host) -> web_sys::RequestCredentials;
    #[wasm_bindgen(method)]
    pub(super) fn signal(this: &Host, number: u32) -> web_sys::AbortSignal;
    /// Sends `request`. One for a foreign origin gets none of the cache's headers.
    #[wasm_bindgen(method)]
    pub(super) fn send(
        this: &Host,
        number: u32,
        request: &web_sys::Request,
        body: Option<&str>,
        is_foreign: bool,
    );
    #[wasm_bindgen(method)]
    pub(super) fn call(this: &Host, number: u32, function: JsValue, argument: &str, params: JsValue);
    #[wasm_bindgen(method)]
    pub(super) fn abort(this: &Host, number: u32);
    #[wasm_bindgen(method)]
    pub(super) fn authorize(this: &Host);
    #[wasm_bindgen(method, js_name = setTimer)]
    pub(super) fn set_timer(this: &Host, timer: u32, delay: f64);
    #[wasm_bindgen(method, js_name = clearTimer)]
    pub(super) fn clear_timer(this: &Host, timer: u32);
    #[wasm_bindgen(method)]
    pub(super) fn unlock(this: &Host, lock: u32);
    #[wasm_bindgen(method)]
    pub(super) fn lock(this: &Host, lock: u32, name: &str);
    #[wasm_bindgen(method)]
    pub(super) fn broadcast(this: &Host, message: &str);
    #[wasm_bindgen(method, js_name = noteMissed)]
    pub(super) fn note_missed(this: &Host, missed: JsValue);
    #[wasm_bindgen(method)]
    pub(super) fn cleared(this: &Host);
    /// The number of the tab's term, or a promise of it.
    #[wasm_bindgen(method)]
    pub(super) fn term(this: &Host) -> JsValue;
    #[wasm_bindgen(method)]
    pub(super) fn superseded(this: &Host);
    #[wasm_bindgen(method)]
    pub(super) fn rebased(this: &Host, collection: &str, id: &str);
    #[wasm_bindgen(method)]
    pub(super) fn done(this: &Host, job: u32, error: JsValue);
    #[wasm_bindgen(method)]
    pub(super) fn report(this: &Host, error: JsValue, is_shown: bool);
    #[wasm_bindgen(method)]
    pub(super) fn event(this: &Host, event: JsValue);

    #[wasm_bindgen(method, js_name = error)]
    fn new_error(this: &Host, fault: JsValue, cause: JsValue, body: JsValue) -> JsValue;
    #[wasm_bindgen(method)]
    fn patch(this: &Views, view: Option<u32>, len: u32, status: JsValue, error: JsValue);
    /// A row of the last patch.
    #[wasm_bindgen(method)]
    fn row(
        this: &Views,
        index: u32,
        position: f64,
        state: &JsValue,
        stale: bool,
        served: &JsValue,
        cell: &JsValue,
        edits: &JsValue,
        error: &JsValue,
        meta: Option<&str>,
    );
    /// What writes do to the last row.
    #[wasm_bindgen(method)]
    fn writing(this: &Views, index: u32, key: Option<&str>, saving: bool, item: &JsValue, error: &JsValue);
}

impl Host {
    /// The `PagefillError` for `error`, or `undefined`.
    pub fn error(&self, error: Option<&Error>) -> JsValue {
        let Some(error) = error else { return JsValue::UNDEFINED };
        let [cause, body] = [&error.cause, &error.body].map(|value| {
            value
                .as_ref()
                .and_then(|value| value.downcast_ref::<Js>())
                .map_or(JsValue::UNDEFINED, |value| value.0.clone())
        });
        self.new_error(to_js(&**error), cause, body)
    }

    /// Hands over what has changed in a view or, with none, what a peek has found.
    pub(super) fn publish(&self, views: &Views, view: Option<u32>, patch: &Patch<Js>) {
        views.patch(view, patch.len, to_js(&patch.status), self.error(patch.status.error.as_ref()));
        // Rows in a run are mostly alike, so each of these is converted once for the run.
        let (mut error, mut state, mut served) = (None, None, None);
        for row in &patch.rows {
            let edits = row.edits.as_ref().map_or(JsValue::UNDEFINED, |edits| {
                edits.iter().map(|edit| &edit.0).collect::<js_sys::Array>().into()
            });
            let cell = match row.handle.as_ref().filter(|_| row.state == RowState::Ready) {
                Some(handle) => &handle.0,
                None => &JsValue::from_str(&row.id),
            };
            views.row(
                row.index,
                row.position as f64,
                converted(&mut state, &row.state, to_js),
                row.stale,
                converted(&mut served, &row.served, to_js),
                cell,
                &edits,
                converted(&mut error, &row.error, |error| self.error(error.as_ref())),
                row.meta.as_deref(),
            );
            if let Some(Writing { key, is_saving, item, error }) = row.writing.as_deref() {
                let [item, error] = [item, error]
                    .map(|value| value.as_ref().map_or(JsValue::UNDEFINED, |value| value.0.clone()));
                views.writing(row.index, key.as_deref(), *is_saving, &item, &error);
            }
        }
    }
}

/// What `convert` makes of `value`, unless `last` has that already.
fn converted<'a, 'b, T: PartialEq>(
    last: &'a mut Option<(&'b T, JsValue)>,
    value: &'b T,
    convert: impl FnOnce(&T) -> JsValue,
) -> &'a JsValue {
    last.take_if(|(known, _)| *known != value);
    &last.get_or_insert_with(|| (value, convert(value))).1
}

/// `value`, as the TypeScript type that is generated from its own.
pub fn to_js(value: &impl serde::Serialize) -> JsValue {
    serde_wasm_bindgen::to_value(value).unwrap_or_default()
}
