//! A list ends on evidence, and every walk gets on or stops with an error, however rude the backend is.

use pagefill::engine::ViewId;
use serde_json::{Value, json};

use crate::lists::{invalidate, mutate, push, slice};
use crate::world::backend::Manners;
use crate::world::{World, for_seeds};

pub(crate) fn world_of(count: u64, manners: Manners) -> World {
    let mut world = World::new(0, count);
    world.backend.manners = manners;
    world.options[0] = json!({ "minRefreshInterval": 0 });
    world.open_tab();
    world
}

pub(crate) fn open(world: &mut World, spec: Value) -> ViewId {
    let view = world.watch(0, spec);
    world.settle();
    view
}

pub(crate) fn next_page(world: &mut World, view: ViewId) {
    world.act(0, |engine| engine.next_page(view, 0));
    world.settle();
}

/// Runs until this many requests for IDs have been sent, and `then` more events have happened.
pub(crate) fn run_to_request(world: &mut World, count: usize, then: usize) {
    while list_requests(world) < count && world.advance(u64::MAX) {}
    (0..then).for_each(|_| _ = world.advance(u64::MAX));
}

/// Lets time pass until one more request for a list has gone out.
pub(crate) fn await_list_request(world: &mut World) {
    run_to_request(world, list_requests(world) + 1, 0);
}

pub(crate) fn list_requests(world: &World) -> usize {
    world.requests.iter().filter(|url| !url.starts_with("/items")).count()
}

/// Reads a list to its end in this way. Gives the IDs and the message of the error, if one comes.
/// `between` is called after each page.
pub(crate) fn read_all(
    world: &mut World,
    kind: &str,
    list: &str,
    size: u64,
    mut between: impl FnMut(&mut World, &[u64]),
) -> (Vec<u64>, Option<String>) {
    let mut view = open(world, json!({ "kind": kind, "list": list, "count": size, "read": kind == "sweep" }));
    let mut all = Vec::new();
    for page in 1..1000 {
        let (ids, status) = (world.shown(0, view).ids(), world.shown(0, view).status.clone());
        all.truncate(if matches!(kind, "feed" | "allids") { 0 } else { usize::MAX });
        all.extend(&ids);
        if !status.has_next || status.error.is_some() {
            return (all, status.error.map(|error| error.message.clone()));
        }
        between(world, &ids);
        match kind {
            "feed" => next_page(world, view),
            "page" => {
                world.unwatch(0, view);
                view =
                    open(world, json!({ "kind": kind, "list": list, "count": size, "start": page * size }));
            }
            _ => world.act(0, |engine| engine.set_range(view, page * size, size as u32)),
        }
        world.settle();
    }
    panic!("{kind} of {list} never ends");
}

const KINDS: [&str; 4] = ["feed", "allids", "sweep", "page"];

#[track_caller]
fn assert_whole(count: u64, cap: Option<usize>, manners: &Manners, lists: &[&str]) {
    for (list, kind, size) in lists
        .iter()
        .flat_map(|list| KINDS.iter().flat_map(move |kind| [10, 20, 40].map(|size| (list, kind, size))))
    {
        let mut world = world_of(count, manners.clone());
        world.backend.cap = cap;
        assert_eq!(
            read_all(&mut world, kind, list, size, |_, _| ()),
            (world.backend.visible(), None),
            "{kind} of {list} by {size}"
        );
    }
}

#[test]
fn a_page_that_a_hidden_row_has_shortened_does_not_end_the_list() {
    let manners = Manners { hidden: vec![170, 149], ..Manners::default() };
    assert_whole(200, None, &manners, &["pair", "last", "bare", "bare-numbered", "offset", "cursor"]);
}

#[test]
fn a_list_by_position_is_whole_whichever_rows_its_pages_hide() {
    for_seeds(2400, |seed| {
        let mut world = World::new(seed, [7, 25, 60][seed as usize / 16 % 3]);
        let list = ["offset", "numbered", "bare", "bare-numbered"][seed as usize % 4];
        let (kind, size) = (KINDS[seed as usize / 4 % 4], world.random.pick(&[4, 10, 11, 20]));
        let (share, start) = (world.random.pick(&[0, 10, 50, 80]), world.random.below(2 * size));
        let hidden_run = start..start + world.random.below(4 * size);
        // With no total an empty page ends a list, and with one, pages are skipped after five. No run is that long.
        let (longest, mut run) = (if list.starts_with("bare") { size.max(7) - 6 } else { 4 * size }, 0);
        for (index, id) in (0..).zip(world.backend.order()) {
            let hides = run < longest && (hidden_run.contains(&index) || world.random.percent(share));
            run = if hides { run + 1 } else { 0 };
            world.backend.manners.hidden.extend(hides.then_some(id));
        }
        world.open_tab();
        assert_eq!(
            read_all(&mut world, kind, list, size, |_, _| ()),
            (world.backend.visible(), None),
            "{kind} of {list} by {size}: {:?}",
            world.requests.iter().filter(|url| url.starts_with("/ids")).collect::<Vec<_>>()
        );
    });
}

/// The kinds of view that go from page to page by themselves, each with the lists that have a total.
fn walks_with_a_total() -> impl Iterator<Item = (&'static str, &'static str)> {
    ["feed", "allids", "sweep"].into_iter().flat_map(|kind| ["offset", "numbered"].map(|list| (kind, list)))
}

#[test]
fn a_list_with_a_total_gets_past_a_long_run_of_empty_pages() {
    for (kind, list) in walks_with_a_total() {
        // The IDs fall from 700. Only the first and the last pages may have rows, or the last may have none.
        for runs in [[630..671, 0..0], [620..671, 0..0], [2..671, 0..0], [300..701, 0..0], [400..671, 1..40]]
        {
            let hidden = runs.clone().into_iter().flatten().collect();
            let mut world = world_of(700, Manners { hidden, ..Manners::default() });
            let read = read_all(&mut world, kind, list, 10, |_, _| ());
            assert_eq!(read, (world.backend.visible(), None), "{kind} of {list} without {runs:?}");
        }
    }
}

#[test]
fn a_page_that_follows_hidden_rows_is_taken_though_the_total_is_too_low() {
    let mut world =
        world_of(60, Manners { hidden: (12..32).collect(), estimate: Some(20), ..Manners::default() });
    assert_eq!(read_all(&mut world, "sweep", "offset", 10, |_, _| ()), (world.backend.visible(), None));
}

#[test]
fn a_list_with_a_total_is_whole_whatever_it_hides_before_its_last_row() {
    let walks: Vec<_> = walks_with_a_total().collect();
    for_seeds(600, |seed| {
        let ((kind, list), mut world) = (walks[seed as usize % 6], World::new(seed, 150 + seed % 97));
        let (size, share) = (world.random.pick(&[4, 10, 11, 20]), world.random.pick(&[0, 50, 95]));
        let hidden_run = 2 + world.random.below(100)..world.random.below(250);
        for id in world.backend.order() {
            let hides = id > 1 && (hidden_run.contains(&id) || world.random.percent(share));
            world.backend.manners.hidden.extend(hides.then_some(id));
        }
        world.open_tab();
        let read = read_all(&mut world, kind, list, size, |_, _| ());
        assert_eq!(read, (world.backend.visible(), None), "{kind} of {list} by {size}: {:?}", world.requests);
    });
}

#[test]
fn a_run_of_empty_pages_that_outlasts_the_fuel_is_an_error_and_the_feed_can_go_on() {
    let mut world = world_of(2000, Manners { hidden: (11..1991).collect(), ..Manners::default() });
    let view = open(&mut world, json!({ "kind": "feed", "list": "offset", "count": 10 }));
    next_page(&mut world, view);
    let shown = world.shown(0, view);
    assert!(shown.rows.len() == 10 && shown.status.has_next && shown.status.error.is_some(), "{shown}");
    next_page(&mut world, view);
    assert_eq!(world.shown(0, view).ids(), world.backend.visible());
}

#[test]
fn a_list_whose_total_is_too_high_ends_in_a_few_requests() {
    for ((kind, list), deepest) in walks_with_a_total().flat_map(|walk| [(walk, None), (walk, Some(1000))]) {
        for (count, total) in [(35, 36), (35, 70), (40, 1000), (0, 1000), (35, 1_000_000_000)] {
            let mut world = world_of(count, Manners { estimate: Some(total), deepest, ..Manners::default() });
            let read = read_all(&mut world, kind, list, 10, |_, _| ());
            let case = format!("{kind} of {list}, {count} as {total}: {:?}", world.requests);
            assert_eq!(read, (world.backend.order(), None), "{case}");
            // Each numbered page with rows is read twice.
            let checks = if list == "numbered" { count.div_ceil(10) as usize } else { 0 };
            assert!(list_requests(&world) <= 22 + checks, "{case}");
        }
    }
}

#[test]
fn rows_that_move_into_pages_that_have_come_empty_are_not_lost() {
    for list in ["offset", "numbered"] {
        let mut world = world_of(200, Manners { hidden: (6..171).collect(), ..Manners::default() });
        let view = open(&mut world, json!({ "kind": "feed", "list": list, "count": 10 }));
        (0..2).for_each(|_| next_page(&mut world, view));
        world.act(0, |engine| engine.next_page(view, 0));
        (0..8).for_each(|_| await_list_request(&mut world));
        (6..161).for_each(|id| world.backend.write(id, None, 0));
        world.settle();
        assert_eq!(world.shown(0, view).ids(), world.backend.visible(), "{:?}", world.requests);
    }
}

#[test]
fn a_list_goes_on_where_two_pages_share_their_only_row() {
    let mut world = world_of(60, Manners::default());
    world.backend.manners.hidden = (4..44).filter(|id| id % 6 != 2).collect();
    assert_eq!(read_all(&mut world, "sweep", "bare", 11, |_, _| ()), (world.backend.visible(), None));
}

#[test]
fn a_cap_stays_one_if_the_rest_of_the_first_page_is_refused() {
    let mut world = world_of(9, Manners::default());
    world.backend.cap = Some(6);
    let view = world.watch(0, json!({ "kind": "page", "list": "bare-numbered", "count": 10 }));
    while !world.requests.iter().any(|url| url.contains("limit=5")) && world.advance(u64::MAX) {}
    world.backend.manners.largest_page = Some(0);
    await_list_request(&mut world);
    world.backend.manners.largest_page = None;
    world.settle();
    assert_eq!(world.shown(0, view).ids(), world.backend.order(), "{:?}", world.requests);
}

#[test]
fn a_feed_of_small_pages_is_refreshed_after_a_larger_first_page_has_come_short() {
    let mut world = world_of(8, Manners::default());
    let feed = |count| json!({ "kind": "feed", "list": "bare-numbered", "count": count });
    let large = open(&mut world, feed(10));
    (4..=8).for_each(|id| world.backend.write(id, None, 0));
    let small = open(&mut world, feed(2));
    invalidate(&mut world, 0);
    world.settle();
    for shown in [large, small].map(|view| world.shown(0, view)) {
        assert!(shown.status.error.is_none() && shown.ids().starts_with(&[3, 2]), "{shown}");
    }
}

#[test]
fn pages_within_a_short_first_page_need_no_check() {
    let mut world = world_of(40, Manners::default());
    open(&mut world, json!({ "kind": "page", "list": "bare", "count": 50 }));
    world.requests.clear();
    let feed = open(&mut world, json!({ "kind": "feed", "list": "bare", "count": 10 }));
    (0..2).for_each(|_| next_page(&mut world, feed));
    assert_eq!(world.shown(0, feed).ids(), slice(&world.backend.order(), 0, 30));
    assert!(list_requests(&world) <= 3, "{:?}", world.requests);
}

#[test]
fn a_cap_of_six_does_not_end_the_list() {
    assert_whole(
        50,
        Some(6),
        &Manners::default(),
        &["pair", "last", "bare", "bare-numbered", "offset", "numbered"],
    );
}

#[test]
fn no_row_is_on_two_pages_where_a_capped_page_hides_one() {
    for hidden in 1..=25 {
        let manners = Manners { hidden: vec![hidden], ..Manners::default() };
        assert_whole(25, Some(6), &manners, &["bare", "offset"]);
    }
}

#[test]
fn rows_beyond_the_total_are_kept() {
    for total in [15, 20] {
        assert_whole(
            45,
            None,
            &Manners { estimate: Some(total), ..Manners::default() },
            &["offset", "numbered"],
        );
    }
}

#[test]
fn pages_that_count_from_zero_are_an_error_that_names_the_option() {
    for (list, kind, count) in ["numbered", "bare-numbered"]
        .iter()
        .flat_map(|list| KINDS.iter().flat_map(move |kind| [7, 40, 45].map(|count| (list, kind, count))))
    {
        let mut world = world_of(count, Manners { counts_from_zero: true, ..Manners::default() });
        let (_, error) = read_all(&mut world, kind, list, 10, |_, _| ());
        assert!(
            error.as_ref().is_some_and(|error| error.contains("firstPage")),
            "{kind} of {count} by {list}: {error:?}"
        );
    }
}

#[test]
fn a_walk_goes_on_when_the_row_that_it_names_is_deleted() {
    for (status, list, kind) in [400, 404].iter().flat_map(|status| {
        ["pair", "cursors"].iter().flat_map(move |list| ["feed", "sweep"].map(|kind| (*status, list, kind)))
    }) {
        for deleted in [1, 3, 10] {
            let mut world = world_of(60, Manners { refuses_deleted: Some(status), ..Manners::default() });
            let (ids, error) = read_all(&mut world, kind, list, 10, |world, ids| {
                ids.iter().rev().take(deleted).for_each(|id| world.backend.write(*id, None, 0));
            });
            let case = format!("{kind} of {list}, {status} for {deleted}: {ids:?}");
            assert!(
                error.is_none() && ids.is_sorted_by(|a, b| a > b) && ids.ends_with(&[1]),
                "{case}: {error:?}"
            );
            assert!(
                world.backend.order().iter().all(|id| ids.contains(id))
                    && (kind == "feed" || ids.len() == 60),
                "{case}"
            );
        }
    }
}

#[test]
fn a_feed_around_an_anchor_outlasts_the_rows_that_it_names() {
    for list in ["around", "pair"] {
        let mut world = world_of(100, Manners { refuses_deleted: Some(400), ..Manners::default() });
        let view = open(&mut world, json!({ "kind": "feed", "list": list, "count": 10, "around": 50 }));
        [55, 50, 46].into_iter().for_each(|id| world.backend.write(id, None, 0));
        next_page(&mut world, view);
        world.act(0, |engine| engine.previous_page(view));
        invalidate(&mut world, 0);
        world.settle();
        let shown = world.shown(0, view);
        assert!(
            shown.status.error.is_none() && [60, 40].iter().all(|id| shown.ids().contains(id)),
            "{shown}"
        );
        assert!(world.backend.order().windows(shown.rows.len()).any(|part| part == shown.ids()), "{shown}");
    }
}

#[test]
fn unstable_ties_show_each_row_once_and_are_reported() {
    for ties in [30, 100, 1000] {
        let mut world = world_of(300, Manners { ties: Some(ties), ..Manners::default() });
        let (ids, _) = read_all(&mut world, "feed", "offset", 20, |_, _| ());
        assert!(
            ids.len() > 150 && list_requests(&world) < 80,
            "{} rows in {} requests",
            ids.len(),
            list_requests(&world)
        );
        assert!(
            world.tabs[0].errors.iter().any(|error| error.message.contains("tie-breaker")),
            "ties of {ties}"
        );
    }
}

#[test]
fn a_limit_of_hits_is_an_error_and_leaves_the_total() {
    for (list, kind) in ["offset", "numbered"].iter().flat_map(|list| KINDS.map(|kind| (list, kind))) {
        let mut world = world_of(300, Manners { hit_limit: Some(60), ..Manners::default() });
        let first = open(&mut world, json!({ "kind": "page", "list": list, "count": 20 }));
        let (_, error) = read_all(&mut world, kind, list, 20, |_, _| ());
        assert!(
            error.as_ref().is_some_and(|error| error.contains("limits how deep")),
            "{kind} of {list}: {error:?}"
        );
        assert_eq!(world.shown(0, first).status.total, Some(300));
        assert!(list_requests(&world) < 15, "{kind} of {list}: {:?}", world.requests);
    }
}

#[test]
fn a_deep_feed_by_offset_is_refreshed_in_large_pages_where_the_backend_allows() {
    for (largest_page, most) in [(None, 5), (Some(30), 30)] {
        let mut world = world_of(1000, Manners { largest_page, ..Manners::default() });
        let view = open(&mut world, json!({ "kind": "feed", "list": "offset", "count": 20 }));
        (1..25).for_each(|_| next_page(&mut world, view));
        world.requests.clear();
        invalidate(&mut world, 0);
        world.settle();
        let shown = world.shown(0, view);
        assert_eq!((shown.ids(), shown.status.stale), (slice(&world.backend.order(), 0, 500), false));
        assert!(list_requests(&world) <= most, "{:?}", world.requests);
    }
}

#[test]
fn many_feeds_around_anchors_do_not_evict_each_other() {
    let mut world = world_of(1000, Manners::default());
    let feed = |index| json!({ "kind": "feed", "list": "around", "count": 4, "around": index * 50 });
    let views: Vec<ViewId> = (1..20).map(|index| world.watch(0, feed(index))).collect();
    world.settle();
    assert!(views.iter().all(|view| world.shown(0, *view).rows.len() == 4));
    assert_eq!(list_requests(&world), views.len());
}

#[test]
fn views_of_one_fresh_list_fetch_its_head_once() {
    let mut world = World::new(0, 100);
    world.options[2] = json!({ "staleTime": 1e6 });
    world.open_tab();
    for (kind, max_rows) in [("feed", None), ("feed", Some(50)), ("page", None)] {
        let view =
            open(&mut world, json!({ "kind": kind, "list": "no-anchor", "count": 10, "maxRows": max_rows }));
        assert_eq!(world.shown(0, view).rows.len(), 10);
    }
    assert_eq!(list_requests(&world), 1);
}

/// Every kind of view and walk on one order at once, while the list changes.
#[test]
fn all_views_of_one_order_agree_with_a_rude_backend() {
    for_seeds(900, |seed| {
        let mut world = World::new(seed, [3, 20, 45, 130][seed as usize / 9 % 4]);
        let list =
            ["offset", "bare", "numbered", "bare-numbered", "cursor", "last", "pair", "around", "cursors"]
                [seed as usize % 9];
        let random = &mut world.random;
        world.backend.cap = random.pick(&[None, None, Some(6), Some(25)]);
        world.backend.manners.refuses_deleted = random.pick(&[None, Some(400), Some(404)]);
        world.options[0] = json!({ "minRefreshInterval": 0, "readAhead": random.below(2) });
        world.open_tab();
        let mut specs = vec![
            json!({ "kind": "feed", "count": 5 }),
            json!({ "kind": "feed", "count": 20, "live": true }),
            json!({ "kind": "page", "count": 10, "start": 10 }),
            json!({ "kind": "window", "count": 7, "start": 30 }),
            json!({ "kind": "warm", "count": 20 }),
            json!({ "kind": "allids" }),
        ];
        if matches!(list, "pair" | "around" | "cursors") {
            specs.push(json!({ "kind": "feed", "count": 4, "maxRows": 12, "around": 2 }));
        }
        let mut views = Vec::new();
        for _ in 0..40 {
            match world.random.below(8) {
                0 | 1 if !specs.is_empty() => {
                    let mut spec = specs.remove(world.random.below(specs.len() as u64) as usize);
                    spec["list"] = list.into();
                    views.push(world.watch(0, spec));
                }
                2..5 if !views.is_empty() => {
                    let view = world.random.pick(&views);
                    world.act(0, |engine| engine.next_page(view, 0));
                }
                _ => {
                    mutate(&mut world, true);
                    invalidate(&mut world, 0);
                }
            }
            let until = world.now + world.random.below(60);
            while world.advance(until) {}
        }
        world.settle();
        for &view in &views {
            world.act(0, |engine| (engine.check_view(view, false), engine.show_new(view)));
            world.settle();
        }
        let order = world.backend.order();
        for shown in views.iter().map(|view| world.shown(0, *view)) {
            let (start, count) =
                (shown.spec["start"].as_u64().unwrap_or(0), shown.spec["count"].as_u64().unwrap_or(u64::MAX));
            let count = if shown.spec["kind"] == "feed" { count.max(shown.rows.len() as u64) } else { count };
            let case = format!("{}: {shown}", shown.spec);
            assert_eq!(shown.ids(), slice(&order, start, count), "{case}");
            assert!(shown.status.error.is_none() && !shown.status.fetching, "{case}");
            assert!(shown.status.total.is_none_or(|total| total == order.len() as u64), "{case}");
        }
        assert!(list_requests(&world) < 1200, "{list} took {} requests", list_requests(&world));
    });
}

#[test]
fn a_numbered_page_with_no_total_follows_a_list_that_shrinks() {
    for (kind, start) in [("page", 0), ("window", 0), ("window", 15)] {
        let mut world = world_of(15, Manners::default());
        let view =
            open(&mut world, json!({ "kind": kind, "list": "bare-numbered", "start": start, "count": 20 }));
        world.backend.write(7, None, 0);
        invalidate(&mut world, 0);
        world.settle();
        let shown = world.shown(0, view);
        assert_eq!((shown.ids(), shown.status.has_next), (slice(&world.backend.order(), start, 20), false));
    }
}

#[test]
fn a_feed_goes_on_after_most_of_its_rows_are_deleted() {
    let mut world = world_of(100, Manners::default());
    let view = open(&mut world, json!({ "kind": "feed", "list": "cursor", "count": 5 }));
    (1..8).for_each(|_| next_page(&mut world, view));
    for id in 66..96 {
        world.backend.write(id, None, 0);
        push(&mut world, 0, "cursor", "list-delete", id, None);
    }
    (0..5).for_each(|_| next_page(&mut world, view));
    assert!(world.tabs[0].errors.is_empty(), "{:?}", world.tabs[0].errors);
    assert_eq!(world.shown(0, view).ids(), slice(&world.backend.order(), 0, 35));
}

#[test]
fn a_capped_page_past_the_end_does_not_discredit_the_total() {
    let mut world = world_of(10, Manners::default());
    world.backend.cap = Some(10);
    let page = |start| json!({ "kind": "page", "list": "numbered", "start": start, "count": 20 });
    let first = open(&mut world, page(0));
    world.unwatch(0, first);
    let past = open(&mut world, page(20));
    [11, 12].into_iter().for_each(|id| world.backend.write(id, Some(0), 0));
    invalidate(&mut world, 0);
    world.settle();
    assert_eq!((world.shown(0, past).ids(), world.shown(0, past).status.total), (vec![], Some(12)));
}
