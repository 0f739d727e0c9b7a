//! What the TypeScript layer calls. Each method is the [`Engine`]'s of the same name, and leaves
//! its effects for `dispatch`.

use std::cell::OnceCell;
use std::rc::Rc;

use wasm_bindgen::prelude::*;

use crate::base::Error;
use crate::browser::{Driver, Host, Js, Views, http, to_js};
use crate::engine::{Engine, Usage, WriteOutcome};
use crate::json::Json;
use crate::source::read_ids;

/// Far smaller in the download than the standard allocator.
#[global_allocator]
static ALLOCATOR: rlsf::SmallGlobalTlsf = rlsf::SmallGlobalTlsf::new();

/// Has `listener` called with the message of a panic, just before the module traps.
#[wasm_bindgen(js_name = onPanic)]
pub fn on_panic(
    #[wasm_bindgen(unchecked_param_type = "(message: string) => void")] listener: js_sys::Function,
) {
    thread_local!(static LISTENER: OnceCell<js_sys::Function> = const { OnceCell::new() });
    LISTENER.with(|cell| _ = cell.set(listener));
    std::panic::set_hook(Box::new(|panic| {
        LISTENER.with(|cell| {
            cell.get().map(|listener| listener.call1(&JsValue::NULL, &panic.to_string().into()))
        });
    }));
}

/// The digest of a stored chunk, for migrations.
#[wasm_bindgen]
pub fn digest(body: &str) -> f64 {
    crate::store::lists::digest(body) as f64
}

/// The engine of one scope.
#[wasm_bindgen]
pub struct Core(Rc<Driver>);

#[wasm_bindgen]
#[allow(missing_docs, reason = "the engine documents them")]
impl Core {
    #[wasm_bindgen(constructor)]
    pub fn new(
        host: Host,
        views: Views,
        #[wasm_bindgen(unchecked_param_type = "CacheOptions & PolicyOptions")] options: JsValue,
        scope: &str,
        #[wasm_bindgen(unchecked_param_type = "Surroundings")] surroundings: JsValue,
    ) -> Result<Self, JsValue> {
        let surroundings = Js(surroundings).decode().map_err(|error| host.error(Some(&error)))?;
        let engine =
            Engine::new(&Js(options), scope, surroundings).map_err(|error| host.error(Some(&error)))?;
        Ok(Self(Driver::new(engine, host, views)))
    }

    /// Gives nothing if the engine could not have sent that request.
    #[wasm_bindgen(js_name = takeOver)]
    pub fn take_over(&self, batch: JsValue) -> Option<u32> {
        self.0.engine().take_over(&Js(batch)).ok()
    }

    pub fn tick(&self) -> f64 {
        self.0.engine().tick() as f64
    }

    pub fn dispatch(&self) {
        self.0.dispatch();
    }

    /// Hands over what has changed in the views, and starts nothing.
    pub fn publish(&self) {
        self.0.publish_changes();
    }

    pub fn listen(&self, listening: bool) {
        self.0.engine().listen(listening);
    }

    #[wasm_bindgen(js_name = defineCollection)]
    pub fn define_collection(
        &self,
        name: &str,
        #[wasm_bindgen(unchecked_param_type = "CollectionOptions & PolicyOptions")] options: JsValue,
    ) -> Result<(), JsValue> {
        self.0.engine().define_collection(name, &Js(options)).map_err(|error| self.thrown(&error))
    }

    #[wasm_bindgen(js_name = defineList)]
    pub fn define_list(
        &self,
        collection: &str,
        name: &str,
        #[wasm_bindgen(unchecked_param_type = "ListOptions & PolicyOptions")] options: JsValue,
    ) -> Result<(), JsValue> {
        self.0.engine().define_list(collection, name, &Js(options)).map_err(|error| self.thrown(&error))
    }

    pub fn watch(
        &self,
        #[wasm_bindgen(unchecked_param_type = "ViewSpec")] spec: JsValue,
    ) -> Result<u32, JsValue> {
        self.0.engine().watch(&Js(spec)).map(u32::from).map_err(|error| self.thrown(&error))
    }

    pub fn peek(
        &self,
        #[wasm_bindgen(unchecked_param_type = "ViewSpec")] spec: JsValue,
    ) -> Result<(), JsValue> {
        let patch = self.0.engine().peek(&Js(spec)).map_err(|error| self.thrown(&error))?;
        self.0.publish(patch.as_slice(), true);
        Ok(())
    }

    pub fn unwatch(&self, view: u32) {
        self.0.engine().unwatch(view.into());
    }

    pub fn rejoin(&self, view: u32) {
        self.0.engine().rejoin(view.into());
    }

    pub fn refresh(&self, view: u32) {
        self.0.engine().check_view(view.into(), true);
    }

    pub fn settle(&self, view: u32) -> u32 {
        self.0.engine().settle(view.into())
    }

    #[wasm_bindgen(js_name = setRange)]
    pub fn set_range(&self, view: u32, start: f64, count: u32) {
        self.0.engine().set_range(view.into(), start as u64, count);
    }

    #[wasm_bindgen(js_name = setIds)]
    pub fn set_ids(&self, view: u32, spec: JsValue) -> Result<(), JsValue> {
        self.0.engine().set_ids(view.into(), &Js(spec)).map_err(|error| self.thrown(&error))
    }

    #[wasm_bindgen(js_name = showNew)]
    pub fn show_new(&self, view: u32) {
        self.0.engine().show_new(view.into());
    }

    #[wasm_bindgen(js_name = nextPage)]
    pub fn next_page(&self, view: u32, shown: usize) {
        self.0.engine().next_page(view.into(), shown);
    }

    #[wasm_bindgen(js_name = previousPage)]
    pub fn previous_page(&self, view: u32) {
        self.0.engine().previous_page(view.into());
    }

    #[wasm_bindgen(js_name = setLive)]
    pub fn set_live(&self, view: u32, is_live: bool) {
        self.0.engine().set_live(view.into(), is_live);
    }

    pub fn set(&self, collection: &str, items: JsValue) -> Result<(), JsValue> {
        self.0.engine().set(collection, &Js(items)).map_err(|error| self.thrown(&error))
    }

    pub fn refuse(&self, collection: &str, spec: JsValue) {
        self.0.engine().refuse(collection, &Js(spec));
    }

    pub fn apply(&self, changes: JsValue, strict: bool) -> Result<u32, JsValue> {
        self.0.engine().apply(&Js(changes), strict).map_err(|error| self.thrown(&error))
    }

    pub fn position(&self, url: &str) -> Option<String> {
        self.0.engine().position(url).map(Into::into)
    }

    #[wasm_bindgen(js_name = catchUp)]
    pub fn catch_up(&self) -> u32 {
        self.0.engine().catch_up()
    }

    #[wasm_bindgen(js_name = queueWrite)]
    pub fn queue_write(&self, spec: JsValue) -> Result<u32, JsValue> {
        self.0.engine().queue_write(&Js(spec)).map_err(|error| self.thrown(&error))
    }

    #[wasm_bindgen(js_name = beginWrite)]
    pub fn begin_write(&self, write: u32) -> u32 {
        self.0.engine().begin_write(write)
    }

    #[wasm_bindgen(js_name = pauseWrite)]
    pub fn pause_write(&self, write: u32) {
        self.0.engine().pause_write(write);
    }

    #[wasm_bindgen(js_name = endWrite)]
    pub fn end_write(&self, write: u32, outcome: JsValue) -> Result<u32, JsValue> {
        let outcome = Js(outcome);
        let usage = match outcome.text_at("usage").as_deref() {
            Some("store") => Usage::Store,
            Some("merge") => Usage::Merge,
            _ => Usage::Ignore,
        };
        let removed = outcome
            .member("ids")
            .map(|_| read_ids(&outcome))
            .transpose()
            .map_err(|error| self.thrown(&error))?;
        let (result, kept_error) = (outcome.get("result"), outcome.get("keptError"));
        Ok(self.0.engine().end_write(
            write,
            WriteOutcome {
                result,
                usage,
                removed,
                kept_error,
                is_refused: outcome.flag_at("isRefused") == Some(true),
            },
        ))
    }

    pub fn edits(&self, collection: &str, id: &str) -> js_sys::Array {
        self.0.engine().edits(collection, id).into_iter().map(|value| value.0).collect()
    }

    pub fn predict(&self, collection: &str, id: &str, edited: JsValue) {
        self.0.engine().predict(collection, id, Some(&Js(edited)).filter(|edited| edited.0.is_object()));
    }

    pub fn discard(&self, key: &str) {
        self.0.engine().discard(key);
    }

    pub fn flush(&self) -> u32 {
        self.0.engine().flush()
    }

    pub fn clear(&self) -> u32 {
        self.0.engine().clear()
    }

    #[wasm_bindgen(unchecked_return_type = "Stats")]
    pub fn stats(&self) -> JsValue {
        to_js(&self.0.engine().stats())
    }

    #[wasm_bindgen(unchecked_return_type = "Inspection")]
    pub fn inspect(&self) -> JsValue {
        to_js(&self.0.engine().inspect())
    }

    pub fn reply(&self, number: u32, answer: JsValue, lease: Option<f64>) {
        if let Some(lease) = lease {
            self.0.engine().backdate(number, lease as u64);
        }
        self.0.engine().handle_reply(number, http::reply(&Js(answer)));
    }

    pub fn authorized(&self, succeeded: bool) {
        self.0.engine().handle_authorized(succeeded);
    }

    pub fn timer(&self, timer: u32, is_visible: bool, may_read_ahead: bool) {
        self.0.engine().set_page_state(is_visible, may_read_ahead);
        self.0.handle_timer(timer);
    }

    pub fn locked(&self, lock: u32, waited: bool) {
        self.0.engine().handle_lock(lock, waited);
    }

    pub fn message(&self, text: &str) {
        self.0.engine().handle_message(text);
    }

    pub fn supersede(&self) {
        self.0.engine().supersede();
    }

    pub fn resume(&self) {
        self.0.engine().handle_resume();
    }

    pub fn wake(&self, #[wasm_bindgen(unchecked_param_type = "Wake")] wake: JsValue) -> Result<(), JsValue> {
        self.0.engine().handle_wake(Js(wake).decode().map_err(|error| JsValue::from_str(&error.message))?);
        Ok(())
    }
}

impl Core {
    fn thrown(&self, error: &Error) -> JsValue {
        self.0.host.error(Some(error))
    }
}
