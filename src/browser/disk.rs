//! IndexedDB, through idb. The host opens the connection, so that it can do so while the wasm
//! compiles.
//!
//! Requests are awaited through a promise on the raw request, not through idb's futures: only the
//! last of a batch needs a callback, and the futures hide why a transaction aborted.

use std::cell::Cell;

use idb::{Database, KeyRange, ObjectStore, Query, TransactionMode};
use js_sys::{Array, Object, Promise};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{IdbDatabase, IdbRequest, IdbTransaction};

use super::Js;
use crate::json::Json;
use crate::store::{self, Commit, Committed, Record, Transaction};

/// The names of the object store and its index, which `js/base/database.ts` creates.
const STORE: &str = "records";
const RANK: &str = "rank";

#[wasm_bindgen]
extern "C" {
    /// An `IDBDatabase`, for the one option that idb lacks: durability.
    type Connection;
    #[wasm_bindgen(method, catch)]
    fn transaction(
        this: &Connection,
        store: &str,
        mode: &str,
        options: &JsValue,
    ) -> Result<IdbTransaction, JsValue>;

    /// A [`Record`] as it is stored. A damaged one may have anything in its members.
    type Stored;
    #[wasm_bindgen(method, getter)]
    fn key(this: &Stored) -> JsValue;
    #[wasm_bindgen(method, getter)]
    fn rank(this: &Stored) -> JsValue;
    #[wasm_bindgen(method, getter)]
    fn head(this: &Stored) -> JsValue;
    #[wasm_bindgen(method, getter)]
    fn body(this: &Stored) -> JsValue;
    #[wasm_bindgen(method, setter)]
    fn set_key(this: &Stored, key: &str);
    #[wasm_bindgen(method, setter)]
    fn set_rank(this: &Stored, rank: f64);
    #[wasm_bindgen(method, setter)]
    fn set_head(this: &Stored, head: &str);
    #[wasm_bindgen(method, setter)]
    fn set_body(this: &Stored, body: &JsValue);
}

fn record(value: JsValue, key: Option<&String>) -> Option<Record<Js>> {
    let stored: Stored = Some(value).filter(JsValue::is_object)?.unchecked_into();
    Some(Record {
        key: key.cloned().or_else(|| stored.key().as_string())?,
        rank: stored.rank().as_f64().unwrap_or(0.0) as u64,
        head: stored.head().as_string().unwrap_or_default(),
        body: Js(Some(stored.body()).filter(JsValue::is_string).unwrap_or_else(|| "".into())),
    })
}

/// The records in `values`, which were read with `keys`.
fn records(values: Vec<Js>, keys: &[String]) -> Vec<Option<Record<Js>>> {
    values.into_iter().zip(keys).map(|(value, key)| record(value.0, Some(key))).collect::<Vec<_>>()
}

/// What the browser threw.
fn thrown(error: idb::Error) -> JsValue {
    use idb::Error::{DeleteFailed, GetFailed, TransactionOpenFailed, UpdateFailed};
    match error {
        TransactionOpenFailed(cause) | GetFailed(cause) | UpdateFailed(cause) | DeleteFailed(cause) => cause,
        _ => JsValue::UNDEFINED,
    }
}

/// The keys that start with `prefix`, which ends in ASCII.
fn under(prefix: &str) -> Result<Query, idb::Error> {
    let mut end = String::from(prefix);
    let last = end.pop().map_or(0, |last| last as u8);
    end.push((last + 1).into());
    KeyRange::bound(&prefix.into(), &end.into(), None, Some(true)).map(Query::KeyRange)
}

/// An open transaction.
struct Open {
    raw: IdbTransaction,
    store: ObjectStore,
    /// Resolves at its end, whichever that is, or when its connection is lost: Chromium may then never end it.
    ended: Promise,
    on_end: js_sys::Function,
    /// What a write threw.
    failure: Cell<Option<JsValue>>,
}

impl Open {
    fn new(database: &JsValue, mode: TransactionMode) -> Result<Self, JsValue> {
        let database = Database::from(database.clone().unchecked_into::<IdbDatabase>());
        Self::of(database.transaction(&[STORE], mode).map_err(thrown)?)
    }

    /// A transaction that writes. One that `erases` must outlast a power cut.
    fn writing(database: &JsValue, erases: bool) -> Result<Self, JsValue> {
        if !erases {
            return Self::new(database, TransactionMode::ReadWrite);
        }
        let options = js_sys::JSON::parse(r#"{"durability":"strict"}"#)?;
        Self::of(database.unchecked_ref::<Connection>().transaction(STORE, "readwrite", &options)?.into())
    }

    fn of(transaction: idb::Transaction) -> Result<Self, JsValue> {
        let store = transaction.object_store(STORE).map_err(thrown)?;
        let raw: IdbTransaction = transaction.into();
        let mut on_end = JsValue::UNDEFINED.unchecked_into();
        let ended = Promise::new(&mut |resolve, _| on_end = resolve);
        raw.set_onabort(Some(&on_end));
        raw.set_oncomplete(Some(&on_end));
        raw.db().add_event_listener_with_callback("close", &on_end)?;
        Ok(Self { raw, store, ended, on_end, failure: Cell::new(None) })
    }

    /// Waits for `request` or, with none, for the end of the transaction.
    async fn wait(&self, request: Option<&IdbRequest>) -> Result<(), JsValue> {
        let answered = Promise::new(&mut |resolve, _| {
            request.inspect(|request| request.set_onsuccess(Some(&resolve)));
        });
        let event = JsFuture::from(Promise::race(&Array::of2(&self.ended, &answered))).await?;
        if matches!(
            js_sys::Reflect::get(&event, &"type".into())?.as_string().as_deref(),
            Some("success" | "complete")
        ) {
            return Ok(());
        }
        _ = self.raw.abort();
        Err(self.raw.error().map(Into::into).or(self.failure.take()).unwrap_or_default())
    }

    async fn all(
        &self,
        request: Result<impl Into<IdbRequest>, idb::Error>,
    ) -> Result<Vec<Record<Js>>, JsValue> {
        let request = request.map_err(thrown)?.into();
        self.wait(Some(&request)).await?;
        Ok(Js(request.result()?)
            .values()
            .into_iter()
            .filter_map(|value| record(value.0, None))
            .collect::<Vec<_>>())
    }

    /// Commits or aborts. Left to commit by itself, it would block other tabs while this one is frozen.
    async fn finish(&self, commits: bool) -> Result<(), JsValue> {
        if !commits {
            _ = self.raw.abort();
            return Ok(());
        }
        _ = idb::Transaction::from(self.raw.clone()).commit();
        self.wait(None).await
    }

    fn check(&self, error: Option<idb::Error>) {
        if let Some(error) = error {
            self.failure.set(self.failure.take().or(Some(thrown(error))));
            _ = self.raw.abort();
        }
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        _ = self.raw.db().remove_event_listener_with_callback("close", &self.on_end);
    }
}

impl Transaction<Js> for Open {
    type Error = JsValue;

    async fn get(&self, keys: &[String]) -> Result<Vec<Option<Record<Js>>>, JsValue> {
        let mut requests: Vec<IdbRequest> = Vec::new();
        for key in keys {
            requests.push(self.store.get(JsValue::from_str(key)).map_err(thrown)?.into());
        }
        self.wait(requests.last()).await?;
        Ok(records(
            requests.iter().map(|request| Js(request.result().unwrap_or_default())).collect::<Vec<_>>(),
            keys,
        ))
    }

    async fn under(&self, prefix: &str) -> Result<Vec<Record<Js>>, JsValue> {
        self.all(under(prefix).and_then(|range| self.store.get_all(Some(range), None))).await
    }

    async fn ranked(&self, from: u64, count: u32) -> Result<Vec<Record<Js>>, JsValue> {
        let range = KeyRange::lower_bound(&(from as f64).into(), None).map_err(thrown)?;
        self.all(self.store.index(RANK).and_then(|index| index.get_all(Some(range.into()), Some(count))))
            .await
    }

    fn put(&self, record: &Record<Js>) {
        let stored: Stored = Object::new().unchecked_into();
        stored.set_key(&record.key);
        stored.set_rank(record.rank as f64);
        stored.set_head(&record.head);
        stored.set_body(&record.body.0);
        self.check(self.store.put(&stored, None).err());
    }

    fn delete(&self, key: &str, prefix: bool) {
        let query = if prefix { under(key) } else { Ok(Query::Key(key.into())) };
        self.check(query.and_then(|query| self.store.delete(query)).err());
    }
}

/// Reads `keys` in one transaction of the `IDBDatabase`.
pub async fn read(database: &JsValue, keys: &[String]) -> Result<Vec<Option<Record<Js>>>, JsValue> {
    Open::new(database, TransactionMode::ReadOnly)?.get(keys).await
}

/// Runs `commit` in one transaction of the `IDBDatabase`.
pub async fn write(database: &JsValue, commit: &Commit<Js>, term: f64) -> Result<Committed, JsValue> {
    let open = Open::writing(database, commit.erase.is_some())?;
    let outcome = commit.run(&open, term).await;
    open.finish(outcome.is_ok()).await.and(outcome)
}

/// Runs [`store::make_room`] in one transaction of the `IDBDatabase`.
pub(super) async fn make_room(database: &JsValue, erased: Option<&str>) -> Result<(u64, u32), JsValue> {
    let open = Open::writing(database, erased.is_some())?;
    let outcome = store::make_room(&open, erased).await;
    open.finish(outcome.is_ok()).await.and(outcome)
}
