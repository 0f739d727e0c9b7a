//! The one owner of an engine. It lets go of the engine before it carries an effect out.

use std::cell::{RefCell, RefMut};
use std::rc::Rc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::{JsFuture, spawn_local};
use web_sys::Url;

use super::host::to_js;
use super::timers::Timers;
use super::{Host, Js, Views, disk, http};
use crate::base::{Code, Error};
use crate::engine::{Effect, Engine, Patch};
use crate::source::{Http, Request};
use crate::store::Commit;

/// An engine and its host.
pub struct Driver {
    engine: RefCell<Engine<Js>>,
    /// The TypeScript side.
    pub host: Host,
    views: Views,
    timers: RefCell<Timers>,
}

/// Work for IndexedDB.
enum Storage {
    Read(u32, Vec<String>),
    Commit(Box<Commit<Js>>),
}

impl Driver {
    /// A driver of `engine`.
    pub fn new(engine: Engine<Js>, host: Host, views: Views) -> Rc<Self> {
        Rc::new(Self { engine: RefCell::new(engine), host, views, timers: RefCell::default() })
    }

    /// The engine, with its time set.
    pub fn engine(&self) -> RefMut<'_, Engine<Js>> {
        let mut engine = self.engine.borrow_mut();
        engine.set_time(js_sys::Date::now());
        engine
    }

    /// Hands `patches` to the host. That of a peek is for no view.
    pub fn publish(&self, patches: &[Patch<Js>], is_peek: bool) {
        for patch in patches {
            self.host.publish(&self.views, Some(patch.view.into()).filter(|_| !is_peek), patch);
        }
        let rebased = self.engine.borrow_mut().poll_rebased();
        for (collection, id) in rebased {
            self.host.rebased(&collection, &id);
        }
    }

    /// Hands over what has changed in the views, and starts nothing.
    pub fn publish_changes(self: &Rc<Self>) {
        let patches = self.engine().poll_patches();
        self.publish(&patches, false);
    }

    /// The host's timer with this number has fired.
    pub fn handle_timer(&self, number: u32) {
        let timer = self.timers.borrow_mut().take(number);
        if let Some(timer) = timer {
            self.engine().handle_timer(timer);
        }
    }

    /// Starts all that the engine has come to want.
    pub fn dispatch(self: &Rc<Self>) {
        loop {
            let patches = self.engine().dispatch();
            self.publish(&patches, false);
            let effects = self.engine().poll_effects();
            if effects.is_empty() {
                return grow_ahead();
            }
            for effect in effects {
                self.carry_out(effect);
            }
        }
    }

    fn carry_out(self: &Rc<Self>, effect: Effect<Js>) {
        let host = &self.host;
        match effect {
            Effect::Send(number, Request::Http(http)) => {
                if let Err(error) = self.send(number, &http) {
                    self.engine().handle_reply(number, Err(error));
                }
            }
            Effect::Send(number, Request::Call { function, argument, params }) => {
                host.call(
                    number,
                    function.0,
                    &argument,
                    params.map_or(JsValue::UNDEFINED, |params| params.0),
                );
            }
            Effect::Abort(number) => host.abort(number),
            Effect::Authorize => host.authorize(),
            Effect::Read(number, keys) => self.store(Storage::Read(number, keys)),
            Effect::Commit(commit) => self.store(Storage::Commit(commit)),
            Effect::Timer(timer, delay) => {
                let old = self.timers.borrow_mut().remove(timer);
                if let Some(number) = old {
                    host.clear_timer(number);
                }
                if let Some(delay) = delay {
                    host.set_timer(self.timers.borrow_mut().add(timer), delay);
                }
            }
            Effect::Lock(lock, name) => host.lock(lock, &name),
            Effect::Unlock(lock) => host.unlock(lock),
            Effect::Broadcast(message) => host.broadcast(&message),
            Effect::Missed(missed) => host.note_missed(to_js(&missed)),
            Effect::Cleared => host.cleared(),

            Effect::Superseded => host.superseded(),
            Effect::Done(job, error) => host.done(job, host.error(error.as_ref())),
            Effect::Report(error, is_shown) => host.report(host.error(Some(&error)), is_shown),
            Effect::Event(event) => host.event(to_js(&event)),
        }
    }

    fn send(&self, number: u32, http: &Http) -> Result<(), Error> {
        let locate = |url: &str, base: &str| {
            let refuse = |_| Error::config(&["not a URL that can be fetched: ", url]);
            self.host.locate(url, base).and_then(|url| Url::new(&url)).map_err(refuse)
        };
        let home = locate(&http.url, "")?;
        let next = http.next.as_ref().map_or_else(|| Ok(home.clone()), |(next, base)| locate(next, base))?;
        let is_foreign = next.origin() != home.origin() && !http.keep_origin;
        let url = if http.keep_origin {
            [home.origin(), next.pathname(), next.search()].concat()
        } else {
            next.href()
        };
        let credentials = (!is_foreign).then(|| self.host.credentials());
        let request = http::request(http, &url, credentials, Some(&self.host.signal(number)));
        self.host.send(
            number,
            &request.inspect_err(|_| self.host.abort(number))?,
            http.body.as_deref(),
            is_foreign,
        );
        Ok(())
    }

    /// Gives the engine what storage has answered, unless a panic has left it borrowed for good.
    fn answer(&self, task: impl FnOnce(&mut Engine<Js>)) {
        if self.engine.try_borrow_mut().is_ok() {
            task(&mut self.engine());
        }
    }

    fn store(self: &Rc<Self>, work: Storage) {
        let driver = self.clone();
        spawn_local(async move {
            if let Err(cause) = driver.persist(&work).await {
                driver.answer(|engine| match work {
                    Storage::Read(number, _) => engine.handle_read(number, Err(storage_error(cause))),
                    Storage::Commit(_) => engine.handle_commit(Err(storage_error(cause))),
                });
            }
            driver.host.dispatch();
        });
    }

    /// Does `work`. It gets a second try: with room made, or on a new connection, since one may be
    /// lost at any time.
    async fn persist(&self, work: &Storage) -> Result<(), JsValue> {
        let (mut database, mut is_last) = (JsValue::UNDEFINED, false);
        loop {
            let Err(cause) = self.attempt(work, &mut database).await else { return Ok(()) };
            let over_quota = describe(&cause, "name") == "QuotaExceededError";
            let erased = match work {
                Storage::Commit(commit) => commit.erase.map(|_| commit.keys.scope.as_str()),
                Storage::Read(..) => None,
            };
            let is_hopeless = over_quota && erased.is_none() && !self.engine().may_make_room();
            if is_last || database.is_undefined() || is_hopeless {
                return Err(cause);
            }
            if over_quota {
                let (bytes, evicted) = disk::make_room(&std::mem::take(&mut database), erased).await?;
                self.engine().handle_room(storage_error(cause), bytes, evicted);
            }
            is_last = true;
        }
    }

    async fn attempt(&self, work: &Storage, database: &mut JsValue) -> Result<(), JsValue> {
        *database = resolved(self.host.database(database)).await?;
        match work {
            Storage::Read(number, keys) => {
                let records = disk::read(database, keys).await?;
                self.answer(|engine| engine.handle_read(*number, Ok(records)));
            }
            Storage::Commit(commit) => {
                let term = resolved(self.host.term()).await?.as_f64().unwrap_or(0.0);
                let outcome = disk::write(database, commit, term).await?;
                self.answer(|engine| engine.handle_commit(Ok(outcome)));
            }
        }
        Ok(())
    }
}

/// `value` or, if it is a promise, what that resolves to.
async fn resolved(value: JsValue) -> Result<JsValue, JsValue> {
    match value.dyn_into::<js_sys::Promise>() {
        Ok(promise) => JsFuture::from(promise).await,
        Err(value) => Ok(value),
    }
}

/// The `name` or `message` of what the browser threw.
fn describe(cause: &JsValue, key: &str) -> String {
    js_sys::Reflect::get(cause, &key.into()).ok().and_then(|text| text.as_string()).unwrap_or_default()
}

fn storage_error(cause: JsValue) -> Error {
    let parts = ["IndexedDB failed: ", &describe(&cause, "name"), " ", &describe(&cause, "message")];
    Error::new(Code::Storage, &parts).caused_by(Rc::new(Js(cause)))
}

/// Growing wasm memory is slow, and the allocator does it 64 KiB at a time. Whenever it has, this
/// has it take a quarter more in one step.
fn grow_ahead() {
    static PAGES: AtomicUsize = AtomicUsize::new(0);
    let pages = core::arch::wasm32::memory_size::<0>();
    if pages > PAGES.load(Relaxed) {
        std::hint::black_box(Vec::<u8>::with_capacity(pages << 14));
        PAGES.store(core::arch::wasm32::memory_size::<0>(), Relaxed);
    }
}
