//! Nothing of a list is lost when replies, pushes, writes and other views cross.

use pagefill::engine::{Usage, ViewId, WriteOutcome};
use serde_json::{Value, json};

use crate::lists::{invalidate, push, slice};
use crate::rude::{list_requests, next_page, open, read_all, run_to_request, world_of};
use crate::world::backend::Manners;
use crate::world::{Input, START, World};

fn polite(count: u64) -> World {
    world_of(count, Manners::default())
}

fn add_on_top(world: &mut World, list: &str, id: u64) {
    world.backend.write(id, Some(START + id), 0);
    push(world, 0, list, "list-add", id, (list != "unscored").then_some(START + id));
}

/// Whether a job of `settled()` ends while a write lands every 30 ms.
fn settles_under_writes(world: &mut World, view: ViewId) -> bool {
    let job = world.act(0, |engine| engine.settle(view));
    (0..300).any(|_| {
        let until = world.now + 30;
        while world.advance(until) && !world.tabs[0].done.iter().any(|(done, _)| *done == job) {}
        let is_done = world.tabs[0].done.iter().any(|(done, _)| *done == job);
        if !is_done {
            invalidate(world, 0);
        }
        is_done
    })
}

#[test]
fn a_run_of_writes_holds_up_no_walk() {
    for list in ["cursor", "offset"] {
        for (spec, rows) in [
            (json!({ "kind": "allids", "count": 10 }), 0..200),
            (json!({ "kind": "page", "count": 10, "start": 150 }), 150..160),
        ] {
            let (mut world, mut spec) = (polite(200), spec);
            spec["list"] = list.into();
            let view = world.watch(0, spec);
            assert!(settles_under_writes(&mut world, view), "{}", world.shown(0, view).spec);
            assert_eq!(world.shown(0, view).ids(), world.backend.order()[rows]);
        }
        let mut world = polite(200);
        let warm = world.watch(0, json!({ "kind": "warm", "list": list, "count": 10 }));
        for page in 1..=20 {
            assert!(settles_under_writes(&mut world, warm));
            world.act(0, |engine| engine.set_range(warm, page * 10, 10));
        }
        assert!(list_requests(&world) <= 22, "{:?}", world.requests);

        let mut world = polite(200);
        let feed = open(&mut world, json!({ "kind": "feed", "list": list, "count": 10 }));
        (1..15).for_each(|_| next_page(&mut world, feed));
        invalidate(&mut world, 0);
        world.act(0, |engine| engine.next_page(feed, 0));
        assert!(settles_under_writes(&mut world, feed));
        assert_eq!(world.shown(0, feed).rows.len(), 160);
    }
}

#[test]
fn a_row_pushed_at_any_moment_of_a_refresh_stays() {
    for (list, max_rows) in [("unscored", None), ("cursor", None), ("offset", None), ("around", Some(100))] {
        for (request, then) in [1, 2].into_iter().flat_map(|request| (0..3).map(move |then| (request, then)))
        {
            let mut world = polite(40);
            let view = open(
                &mut world,
                json!({ "kind": "feed", "list": list, "count": 5, "live": true, "maxRows": max_rows }),
            );
            next_page(&mut world, view);
            world.requests.clear();
            invalidate(&mut world, 0);
            run_to_request(&mut world, request, then);
            add_on_top(&mut world, list, 41);
            while world.advance(u64::MAX) {
                assert_eq!(world.shown(0, view).ids(), slice(&world.backend.order(), 0, 11), "{list}");
            }
        }
    }
}

#[test]
fn a_row_that_is_pushed_back_gets_the_place_that_the_refetch_gives_it() {
    for (kind, size) in [("page", 10), ("feed", 10), ("feed", 2)] {
        let mut world = polite(8);
        let view = open(&mut world, json!({ "kind": kind, "list": "unscored", "count": size }));
        (1..8 / size).for_each(|_| next_page(&mut world, view));
        push(&mut world, 0, "unscored", "list-delete", 4, None);
        world.requests.clear();
        invalidate(&mut world, 0);
        run_to_request(&mut world, 1, 0);
        push(&mut world, 0, "unscored", "list-add", 4, None);
        world.settle();
        assert_eq!(world.shown(0, view).ids(), world.backend.order(), "{kind} of {size}");
    }
}

#[test]
fn numbered_pages_with_no_total_skip_no_row_that_slips_into_the_page_before() {
    for kind in ["allids", "sweep", "feed"] {
        let mut world = polite(25);
        let view = world.watch(0, json!({ "kind": kind, "list": "bare-numbered", "count": 10 }));
        let mut ids = Vec::new();
        if kind == "allids" {
            run_to_request(&mut world, 2, 0);
            world.backend.write(25, None, 0);
            world.settle();
            ids = world.shown(0, view).ids();
        }
        world.unwatch(0, view);
        if kind != "allids" {
            ids =
                read_all(&mut world, kind, "bare-numbered", 10, |world, _| world.backend.write(25, None, 0))
                    .0;
        }
        ids.retain(|id| *id != 25);
        assert_eq!(ids, world.backend.order(), "{kind}");
    }
}

#[test]
fn feeds_share_rows_but_no_options() {
    let mut world = polite(100);
    let small = open(&mut world, json!({ "kind": "feed", "list": "cursor", "count": 5 }));
    let large = open(&mut world, json!({ "kind": "feed", "list": "cursor", "count": 50, "live": true }));
    add_on_top(&mut world, "cursor", 101);
    let extent = |view| (world.shown(0, view).rows.len(), world.shown(0, view).status.new_count);
    assert_eq!([extent(small), extent(large)], [(5, 1), (51, 0)]);
}

#[test]
fn the_total_of_a_feed_away_from_the_head_follows_the_list() {
    let mut world = polite(100);
    let view = open(&mut world, json!({ "kind": "feed", "list": "around", "count": 4, "around": 50 }));
    add_on_top(&mut world, "around", 101);
    assert_eq!(world.shown(0, view).status.total, Some(101));
    (1..=10).for_each(|id| world.backend.write(id, None, 0));
    invalidate(&mut world, 0);
    world.settle();
    assert_eq!(world.shown(0, view).status.total, Some(91));
}

#[test]
fn a_next_page_that_is_asked_for_while_the_disk_is_read_comes() {
    let mut world = polite(100);
    let view = world.watch(0, json!({ "kind": "feed", "list": "pair", "count": 5, "maxRows": 50 }));
    assert!(world.shown(0, view).status.reading);
    next_page(&mut world, view);
    assert_eq!(world.shown(0, view).rows.len(), 10);
}

#[test]
fn inserts_whose_replies_cross_keep_their_places() {
    let mut world = polite(3);
    let view = open(&mut world, json!({ "kind": "feed", "list": "unscored", "count": 10 }));
    let into = json!([{ "name": "unscored", "query": { "key": "{}", "params": {} } }]);
    let writes = [4, 5].map(|id| {
        let item = json!({ "mark": id });
        world.backend.write(id, Some(START + id), 0);
        world
            .begin_write(
                0,
                json!({ "collection": "posts", "ids": [], "optimistic": item, "shown": item, "key": format!("pagefill-draft-{id}"), "into": into }),
            )
            .0
    });
    let keys = |world: &World| -> Vec<_> {
        let key = |row: &pagefill::engine::RowPatch<_>| {
            row.writing.as_ref().and_then(|writing| writing.key.clone()).unwrap_or(row.id.clone())
        };
        world.shown(0, view).rows.iter().map(key).collect()
    };
    let before = keys(&world);
    for (write, id) in writes.into_iter().zip([4, 5]).rev() {
        let result: Value = json!({ "id": id });
        world.act(0, |engine| engine.end_write(write, WriteOutcome::of(Some(result.into()), Usage::Store)));
        assert_eq!(keys(&world), before);
    }
    assert_eq!(world.shown(0, view).ids(), [5, 4, 3, 2, 1]);
}

#[test]
fn numbers_with_equal_scores_compare_as_numbers() {
    let mut world = polite(0);
    let view = open(&mut world, json!({ "kind": "page", "list": "offset", "count": 10 }));
    [9, 100, 10].into_iter().for_each(|id| push(&mut world, 0, "offset", "list-add", id, Some(1)));
    assert_eq!(world.shown(0, view).ids(), [100, 10, 9]);
}

#[test]
fn max_rows_bounds_memory_under_pushes() {
    for is_live in [true, false] {
        let mut world = World::new(0, 30);
        world.options[0] = json!({ "maxMemoryBytes": 1, "persist": false });
        world.open_tab();
        let view = open(
            &mut world,
            json!({ "kind": "feed", "list": "pair", "count": 10, "maxRows": 20, "live": is_live }),
        );
        (31..8031).for_each(|id| push(&mut world, 0, "pair", "list-add", id, Some(START + id)));
        assert!(world.tabs[0].engine.stats().memory_bytes < 40_000.0);
        assert_eq!(world.shown(0, view).status.new_count, if is_live { 0 } else { 8000 });
    }
}

#[test]
fn a_first_commit_that_a_read_overtakes_does_not_pass_for_a_wiped_disk() {
    let mut world = World::new(0, 5);
    let tab = world.open_tab();
    world.watch(tab, json!({ "kind": "ids", "ids": [1] }));
    world.tabs[tab].held = Some(Vec::new());
    // Everything is delivered but the end of the commit, which comes after a later read.
    let outcome = loop {
        assert!(world.advance(u64::MAX), "nothing is committed");
        match world.tabs[tab].held.as_mut().unwrap().pop() {
            Some(Input::Commit(outcome)) => break outcome,
            Some(input) => {
                world.tabs[tab].held = None;
                world.deliver(tab, input);
                world.tabs[tab].held = Some(Vec::new());
            }
            None => {}
        }
    };
    world.tabs[tab].held = None;
    world.watch(tab, json!({ "kind": "ids", "ids": [2] }));
    let until = world.now + 500;
    while world.advance(until) {}
    world.deliver(tab, Input::Commit(outcome));
    world.settle();
    assert_eq!(world.requests, ["/items?ids=1", "/items?ids=2"]);
}
