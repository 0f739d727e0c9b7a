//! The browser layer against real IndexedDB and `fetch`. `wasm-pack test` runs these.

#![cfg(target_arch = "wasm32")]

use js_sys::{Array, Function, Promise};
use pagefill::base::{Code, Entry};
use pagefill::browser::{Js, disk, http};
use pagefill::json::{Json, Kind};
use pagefill::source::{Batch, Fields, Http, Source};
use pagefill::store::{Commit, Head, Keys, Ledger, Notice, Put, Reach, Target};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use wasm_bindgen_test::{wasm_bindgen_test, wasm_bindgen_test_configure};

wasm_bindgen_test_configure!(run_in_browser);

/// Runs the body of an async function of `it`.
async fn run(body: &str, it: &JsValue) -> JsValue {
    let function = Function::new_with_args("it", &format!("return (async () => {{ {body} }})()"));
    let promise: Promise = function.apply(&JsValue::NULL, &Array::of1(it)).unwrap().into();
    JsFuture::from(promise).await.unwrap()
}

async fn new_database() -> JsValue {
    let body = "const request = indexedDB.open(crypto.randomUUID());
        request.onupgradeneeded = () => request.result.createObjectStore('records', { keyPath: 'key' }).createIndex('rank', 'rank');
        return new Promise((resolve) => (request.onsuccess = () => resolve(request.result)));";
    run(body, &JsValue::NULL).await
}

fn key(scope: &str, id: u32) -> String {
    Keys::item(&Keys::new::<Js>(scope, "").collection::<Js>("posts"), &id.to_string())
}

/// A commit of the posts with these IDs, of 100 bytes each.
fn commit(scope: &str, known: &Ledger, ids: impl IntoIterator<Item = u32>) -> Commit<Js> {
    let put = |id: u32| Put {
        queue: 0,
        key: key(scope, id),
        collection: "posts".into(),
        name: id.to_string(),
        params: None,
        patience: 0.0,
        head: Head { bytes: 100, ..Head::default() },
        body: Js::from_text(&format!("{{\"id\":{id}}}")),
    };
    Commit {
        keys: Keys::new::<Js>(scope, ""),
        known: known.clone(),
        birth: 1,
        erase: None,
        notices: Vec::new(),
        puts: ids.into_iter().map(put).collect(),
        recent: Vec::new(),
        hits: Default::default(),
        now: 0.0,
        budget: 1000,
    }
}

async fn stored(database: &JsValue, scope: &str, ids: &[u32]) -> Vec<Option<String>> {
    let keys: Vec<String> = ids.iter().map(|&id| key(scope, id)).collect();
    disk::read(database, &keys).await.unwrap().into_iter().map(|record| record?.body.text()).collect()
}

#[wasm_bindgen_test]
async fn what_is_written_is_read_in_the_order_asked() {
    let database = new_database().await;
    let outcome = disk::write(&database, &commit("", &Ledger::default(), [1, 2]), 0.0).await.unwrap();
    assert_eq!(outcome.bytes, 200);
    assert_eq!(
        stored(&database, "", &[2, 3, 1]).await,
        [Some("{\"id\":2}".into()), None, Some("{\"id\":1}".into())]
    );
}

#[wasm_bindgen_test]
async fn a_put_with_a_revoked_lease_is_refused() {
    let database = new_database().await;
    let lease = disk::write(&database, &commit("", &Ledger::default(), []), 0.0).await.unwrap().after;
    let notices = vec![Notice::Stale(Target::new(Reach::Item, "posts", "1", ""))];
    disk::write(&database, &Commit { notices, ..commit("", &lease, []) }, 0.0).await.unwrap();
    disk::write(&database, &commit("", &lease, [1, 2]), 0.0).await.unwrap();
    assert_eq!(stored(&database, "", &[1, 2]).await, [None, Some("{\"id\":2}".into())]);
}

#[wasm_bindgen_test]
async fn erasing_a_scope_leaves_the_others_and_fences_late_puts() {
    let database = new_database().await;
    let before = disk::write(&database, &commit("a", &Ledger::default(), [1]), 0.0).await.unwrap().after;
    disk::write(&database, &commit("ab", &Ledger::default(), [1]), 0.0).await.unwrap();
    disk::write(&database, &Commit { erase: Some(7), ..commit("a", &before, []) }, 0.0).await.unwrap();
    assert_eq!(disk::write(&database, &commit("a", &before, [2]), 0.0).await.unwrap().bytes, 100);
    assert_eq!(stored(&database, "a", &[1, 2]).await, [None, None]);
    assert!(stored(&database, "ab", &[1]).await[0].is_some());
}

#[wasm_bindgen_test]
async fn past_the_budget_the_oldest_that_was_not_hit_goes() {
    let database = new_database().await;
    let mut over = commit("", &Ledger::default(), 1..=11);
    over.hits.add(&key("", 1));
    let outcome = disk::write(&database, &over, 0.0).await.unwrap();
    assert_eq!((outcome.bytes, outcome.evicted), (900, 2));
    let kept: Vec<bool> = stored(&database, "", &[1, 2, 3, 4]).await.iter().map(Option::is_some).collect();
    assert_eq!(kept, [true, false, false, true]);
}

#[wasm_bindgen_test]
async fn a_failed_put_aborts_the_whole_commit_and_names_its_cause() {
    let database = new_database().await;
    let mut bad = commit("", &Ledger::default(), [1, 2]);
    bad.puts[1].body = Js(Function::new_no_args("").into());
    let cause = disk::write(&database, &bad, 0.0).await.err().unwrap();
    assert_eq!(run("return it.name", &cause).await, "DataCloneError");
    assert_eq!(stored(&database, "", &[1]).await, [None]);
}

#[wasm_bindgen_test]
async fn a_closed_connection_is_an_error() {
    let database = new_database().await;
    run("it.close()", &database).await;
    assert!(disk::read(&database, &["key".into()]).await.is_err());
}

/// Sends a request for `url`, and gives the answer as `js/host/answer.ts` does.
async fn answer(url: &str) -> Js {
    let request = http::request(&Http { method: "GET".into(), ..Http::default() }, url, None, None).unwrap();
    let body =
        "const response = await fetch(it); return { response, body: await response.json().catch(() => {}) };";
    Js(run(body, &request).await)
}

#[wasm_bindgen_test]
async fn a_fetched_batch_is_matched_by_id() {
    let url = run(
        "return URL.createObjectURL(new Blob(['[{\"id\":2},{\"id\":1}]'], { type: 'x/y' }))",
        &JsValue::NULL,
    )
    .await;
    let reply = http::reply(&answer(&url.as_string().unwrap()).await).unwrap();
    assert!(reply.headers.contains(&("content-type".into(), "x/y".into())));
    let source = Source::new(&Js::parse("{\"url\":\"?{ids}\"}").unwrap(), None);
    let fields = Fields::default();
    let answers =
        source.read_items(&fields, &["1", "2", "3"].map(|id| Entry::new(id, true)), &reply).unwrap();
    assert!(
        matches!(&answers[..], [Batch::Found(found), Batch::Found(_), Batch::Again] if found.text.text().unwrap() == "{\"id\":1}")
    );
}

#[wasm_bindgen_test]
async fn a_status_from_a_real_server_is_an_http_error() {
    let url = run("return location.origin + '/nowhere'", &JsValue::NULL).await.as_string().unwrap();
    let reply = http::reply(&answer(&url).await).unwrap();
    assert_eq!((reply.status, reply.failure().unwrap().code), (404, Code::Http));
}

#[wasm_bindgen_test]
async fn a_request_keeps_its_headers_and_its_body_at_home() {
    let headers = vec![("token".into(), "secret".into())];
    let http = Http { method: "POST".into(), body: Some("{}".into()), headers, ..Http::default() };
    for (foreign, sent) in [(false, "secret {}"), (true, "null ")] {
        let request = http::request(
            &http,
            "http://127.0.0.1/a?b=%2C",
            (!foreign).then_some(web_sys::RequestCredentials::SameOrigin),
            None,
        )
        .unwrap();
        let shown = run("return `${it.url} ${it.headers.get('token')} ${await it.text()}`", &request).await;
        assert_eq!(shown, format!("http://127.0.0.1/a?b=%2C {sent}"));
    }
}

#[wasm_bindgen_test]
fn only_own_members_are_read_and_sizes_are_utf8() {
    let value = Js::parse("{\"a\":null,\"__proto__\":1}").unwrap();
    assert!(value.get("a").unwrap().kind() == Kind::Null && value.get("toString").is_none());
    assert_eq!((value.number_at("__proto__"), Js::from_text("é😀").byte_len()), (Some(1.0), 6));
    assert_eq!(Js::from_text(&"aé😀".repeat(10_000)).byte_len(), 70_000);
}
