//! What each cause of a refresh costs: beside a write, and in an outage.

use pagefill::engine::{Usage, ViewId, Wake, WriteOutcome};
use serde_json::{Value, json};

use crate::lists::invalidate;
use crate::world::World;
use crate::world::backend::{LISTS, list_options};

/// Gives how many requests there have been since the last call.
fn run_for(world: &mut World, time: u64) -> usize {
    let until = world.now + time;
    while world.advance(until) {}
    world.now = until;
    std::mem::take(&mut world.requests).len()
}

fn apply(world: &mut World, change: Value) {
    world.act(0, |engine| engine.apply(&json!([change]).into(), true)).unwrap();
}

fn write_of(id: u64) -> Value {
    json!({ "collection": "posts", "ids": [id] })
}

/// A world with one tab, in which the `list` has whole pages alone.
fn with_pages(list: &str, items: Value, retry: u64) -> World {
    let mut world = World::new(1, 300);
    world.options[0] = json!({ "retry": retry });
    world.options[1] = json!({ "items": items });
    let mut source = list_options(list)["ids"].clone();
    source["url"] = source["url"].as_str().unwrap().replace("/ids", "/pages").into();
    world.options[2] = json!({ "ids": null, "pages": source });
    world.open_tab();
    world
}

fn open(world: &mut World, tab: usize, kind: &str, list: &str, count: u64) -> ViewId {
    let view = world.watch(tab, json!({ "kind": kind, "list": list, "count": count }));
    run_for(world, 1000);
    view
}

#[test]
fn a_failure_spends_its_retries_once_for_each_cause_and_then_shows() {
    type Cause = fn(&mut World, ViewId);
    let causes: [(&str, Cause); 6] = [
        ("list.invalidate", |world, _| invalidate(world, 0)),
        ("invalidate", |world, _| apply(world, json!({ "op": "invalidate-all", "collection": "posts" }))),
        ("invalidate one", |world, _| {
            apply(world, json!({ "op": "invalidate", "collection": "posts", "id": 300 }))
        }),
        ("refresh", |world, view| world.act(0, |engine| engine.check_view(view, true))),
        ("focus", |world, _| world.act(0, |engine| engine.handle_wake(Wake::Focus))),
        ("update", |world, _| {
            let (write, _) = world.begin_write(0, write_of(300));
            world.end_write(0, write, 300, WriteOutcome::of(None, Usage::Ignore));
        }),
    ];
    let sources = [Value::Null, json!({ "url": "/items?ids={ids}" })];
    for list in LISTS.into_iter().filter(|list| !matches!(*list, "merge" | "buckets")) {
        for (kind, retry) in [("page", 0), ("page", 3), ("window", 3), ("feed", 3)] {
            for ((cause, act), items) in
                causes.iter().flat_map(|cause| sources.iter().map(move |items| (cause, items)))
            {
                let mut world = with_pages(list, items.clone(), retry);
                let view = open(&mut world, 0, kind, list, 4);
                run_for(&mut world, 10_000);
                (world.faults.failed_replies, world.tabs[0].is_forcing) = (100, true);
                act(&mut world, view);
                world.settle();
                let (shown, case) =
                    (world.shown(0, view), format!("{cause}, {kind} of {list}, items {items}"));
                // A batch that gets 400 is halved, which makes other requests.
                let count = |url: &String| world.requests.iter().filter(|other| *other == url).count() as u64;
                let most = world.requests.iter().map(count).max().unwrap_or(0);
                assert!((1..=retry + 1).contains(&most), "{case}: {:?}", world.requests);
                assert!(shown.status.error.is_some() || shown.rows[0].error.is_some(), "{case}: {shown}");
            }
        }
    }
}

#[test]
fn a_write_holds_back_only_its_own_refresh_and_only_for_two_seconds() {
    for watcher in [0, 1] {
        let mut world = World::new(1, 14);
        _ = [world.open_tab(), world.open_tab()];
        let view = open(&mut world, watcher, "page", "offset", 4);
        let (write, _) = world.begin_write(0, write_of(14));
        assert_eq!(
            [run_for(&mut world, 1900), run_for(&mut world, 1000), run_for(&mut world, 9000)],
            [0, 2, 0]
        );
        assert!(world.shown(watcher, view).rows[0].stale && world.shown(watcher, view).status.stale);
        world.end_write(0, write, 14, WriteOutcome::of(None, Usage::Ignore));
        assert_eq!(run_for(&mut world, 1000), 2);
        assert!(!world.shown(watcher, view).rows[0].stale);

        world.begin_write(0, write_of(14));
        run_for(&mut world, 100);
        invalidate(&mut world, 0);
        assert_eq!(run_for(&mut world, 200), 1, "the list is fetched at once");
        apply(&mut world, json!({ "op": "invalidate", "collection": "posts", "id": 14 }));
        assert_eq!(run_for(&mut world, 200), 1, "and so is the item");
    }
}

#[test]
fn a_reload_in_the_middle_of_a_write_fetches_at_once_and_again_when_its_intent_ends() {
    let mut world = World::new(1, 14);
    world.open_tab();
    open(&mut world, 0, "page", "offset", 4);
    world.begin_write(0, write_of(14));
    run_for(&mut world, 100);
    world.kill(0);
    world.backend.write(14, Some(1), 0);
    let tab = world.open_tab();
    let view = open(&mut world, tab, "page", "offset", 4);
    assert_eq!(
        (world.shown(tab, view).ids(), world.shown(tab, view).status.stale),
        (vec![13, 12, 11, 10], true)
    );
    assert_eq!([run_for(&mut world, 28_000), run_for(&mut world, 2000)], [0, 1]);
    assert!(!world.shown(tab, view).status.stale);
}

#[test]
fn writes_that_have_ended_while_the_disk_was_away_leave_nothing_stale() {
    for (quota, hung) in [(Some(0), 0), (None, 100)] {
        let mut world = World::new(1, 14);
        _ = [world.open_tab(), world.open_tab()];
        let views = [0, 1].map(|tab| open(&mut world, tab, "page", "offset", 4));
        let (mut write, _) = world.begin_write(0, write_of(14));
        run_for(&mut world, 100);
        (world.faults.quota, world.faults.hung_transactions) = (quota, hung);
        for turn in 0..200 {
            world.end_write(0, write, 14, WriteOutcome::of(None, Usage::Ignore));
            write = world.begin_write(0, write_of(14)).0;
            run_for(&mut world, 30);
            world.faults.hung_transactions *= u64::from(turn < 3);
        }
        world.faults.quota = None;
        world.end_write(0, write, 14, WriteOutcome::of(None, Usage::Ignore));
        run_for(&mut world, 12_000);
        let tab = world.open_tab();
        let last = open(&mut world, tab, "page", "offset", 4);
        for (tab, view) in [(0, views[0]), (1, views[1]), (tab, last)] {
            assert!(!world.shown(tab, view).status.stale, "{quota:?}, tab {tab}");
        }
    }
}

#[test]
fn settling_waits_for_the_page_that_an_invalidation_of_items_calls_for() {
    let mut world = with_pages("offset", Value::Null, 0);
    let first = open(&mut world, 0, "page", "offset", 4);
    world.unwatch(0, first);
    world.backend.write(300, Some(world.backend.post(300).score), 0);
    apply(&mut world, json!({ "op": "invalidate-all", "collection": "posts" }));
    let view = world.watch(0, json!({ "kind": "page", "list": "offset", "count": 4 }));
    let job = world.act(0, |engine| engine.settle(view));
    while !world.tabs[0].done.iter().any(|(own, _)| *own == job) {
        assert!(world.advance(u64::MAX));
    }
    assert_eq!(world.shown(0, view).ready().next().unwrap().1["version"], 2);
}

#[test]
fn stale_items_come_in_pages_where_that_takes_fewer_requests() {
    let mut world = with_pages("cursor", json!({ "url": "/items?ids={id}" }), 0);
    let view = open(&mut world, 0, "feed", "cursor", 40);
    for _ in 0..5 {
        world.act(0, |engine| engine.next_page(view, 0));
        run_for(&mut world, 1000);
    }
    let causes: [fn(&mut World); 3] = [
        |world| apply(world, json!({ "op": "invalidate-all", "collection": "posts" })),
        |world| {
            world.now += 600_000;
            world.act(0, |engine| engine.handle_wake(Wake::Focus));
        },
        |world| apply(world, json!({ "op": "invalidate", "collection": "posts", "id": 290 })),
    ];
    for (cause, requests) in causes.into_iter().zip([6, 6, 1]) {
        world.requests.clear();
        cause(&mut world);
        world.settle();
        assert_eq!(world.requests.len(), requests, "{:?}", world.requests);
        assert_eq!(world.shown(0, view).ready().filter(|(.., row)| !row.stale).count(), 240);
    }
}
