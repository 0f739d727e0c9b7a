//! Views of a list that gains or loses many rows at once, so that what is held lies far below the head.

use pagefill::engine::ViewId;
use serde_json::json;

use crate::lists::{invalidate, push, slice};
use crate::rude::{await_list_request, list_requests, next_page, open, run_to_request, world_of};
use crate::world::backend::Manners;
use crate::world::{HOUR, START, World, for_seeds};

/// Those that are read page by page, from a source of their own.
const LISTS: [&str; 10] =
    ["offset", "bare", "numbered", "bare-numbered", "cursor", "link", "last", "pair", "around", "cursors"];

/// The default `maxAge`.
const WEEK: u64 = 7 * 24 * HOUR;

/// Puts `count` posts on top, and pushes them to the list `pushed_to`.
pub(crate) fn burst(world: &mut World, tab: usize, count: u64, pushed_to: Option<&str>) {
    for _ in 0..count {
        let id = world.backend.posts.len() as u64 + 1;
        let score = START - 2 * HOUR + id;
        world.backend.write(id, Some(score), 0);
        if let Some(list) = pushed_to {
            push(world, tab, list, "list-add", id, Some(score));
        }
    }
}

#[test]
fn a_refresh_ends_wherever_another_view_has_left_the_head() {
    for (list, new) in LISTS.iter().flat_map(|list| (8..32).map(move |new| (list, new))) {
        for depth in new - 2..new + 3 {
            let mut world = world_of(20, Manners::default());
            let feed = open(&mut world, json!({ "kind": "feed", "list": list, "count": 2 }));
            burst(&mut world, 0, new, None);
            open(&mut world, json!({ "kind": "window", "list": list, "start": depth - 2, "count": 2 }));
            world.requests.clear();
            invalidate(&mut world, 0);
            world.settle();
            let (shown, case) = (world.shown(0, feed), format!("{list}, {new} new, {depth} held"));
            assert_eq!((shown.ids(), shown.status.stale), (vec![20, 19], false), "{case}");
            assert!(list_requests(&world) < 60, "{case}: {:?}", world.requests);
        }
    }
}

#[test]
fn a_refresh_keeps_the_rows_below_any_number_of_pushed_ones() {
    for (list, new) in LISTS.iter().flat_map(|list| [10, 30, 60, 300].map(|new| (list, new))) {
        let mut world = world_of(20, Manners::default());
        let feed = open(&mut world, json!({ "kind": "feed", "list": list, "count": 5 }));
        burst(&mut world, 0, new, Some(list));
        invalidate(&mut world, 0);
        world.settle();
        let shown = world.shown(0, feed);
        assert_eq!(
            (shown.ids(), u64::from(shown.status.new_count), shown.status.stale),
            (vec![20, 19, 18, 17, 16], new, false),
            "{list}"
        );
    }
}

#[test]
fn a_feed_past_max_age_starts_from_the_head_however_much_is_new() {
    for (list, new) in LISTS.iter().flat_map(|list| [0, 3, 7, 40].map(|new| (list, new))) {
        let (mut world, spec) =
            (world_of(20, Manners::default()), json!({ "kind": "feed", "list": list, "count": 5 }));
        open(&mut world, spec.clone());
        world.kill(0);
        world.now += WEEK + HOUR;
        burst(&mut world, 0, new, None);
        let tab = world.open_tab();
        let feed = world.watch(tab, spec);
        world.settle();
        let shown = world.shown(tab, feed);
        assert!(shown.status.error.is_none() && shown.rows.len() >= 5, "{list}: {shown}");
        let start = shown.status.new_count.into();
        assert_eq!(shown.ids(), slice(&world.backend.order(), start, shown.rows.len() as u64), "{list}");
    }
}

#[test]
fn a_feed_around_an_anchor_goes_to_the_head_when_all_its_rows_are_refused() {
    for list in ["pair", "around", "cursors"] {
        let mut world = world_of(200, Manners { refuses_deleted: Some(400), ..Manners::default() });
        let feed = open(&mut world, json!({ "kind": "feed", "list": list, "count": 4, "around": 50 }));
        (30..70).for_each(|id| world.backend.write(id, None, 0));
        invalidate(&mut world, 0);
        world.settle();
        let shown = world.shown(0, feed);
        assert!(shown.status.error.is_none() && shown.ids().starts_with(&[200, 199]), "{list}: {shown}");
    }
}

#[test]
fn a_feed_with_one_row_left_goes_on_when_that_is_refused() {
    for (list, status) in ["pair", "around"].iter().flat_map(|list| [400, 404].map(|status| (list, status))) {
        let mut world = world_of(200, Manners { refuses_deleted: Some(status), ..Manners::default() });
        let feed = open(&mut world, json!({ "kind": "feed", "list": list, "count": 4, "around": 50 }));
        (30..70).for_each(|id| world.backend.write(id, None, 0));
        let query = json!({ "key": "{}", "params": {} });
        let delete = |id| json!({ "op": "list-delete", "collection": "posts", "list": list, "query": query, "id": id });
        let changes = json!((30..70).filter(|id| *id != 50).map(delete).collect::<Vec<_>>());
        world.act(0, |engine| engine.apply(&changes.into(), true)).unwrap();
        next_page(&mut world, feed);
        let shown = world.shown(0, feed);
        assert!(
            shown.status.error.is_none() && shown.ids().starts_with(&[200, 199]),
            "{list}, {status}: {shown}"
        );
    }
}

#[test]
fn new_rows_on_page_zero_do_not_pass_for_pages_that_count_from_zero() {
    let mut world = world_of(20, Manners::default());
    open(&mut world, json!({ "kind": "page", "list": "bare-numbered", "count": 5 }));
    burst(&mut world, 0, 7, None);
    let last = open(&mut world, json!({ "kind": "page", "list": "bare-numbered", "start": 25, "count": 5 }));
    let shown = world.shown(0, last);
    assert!(shown.status.error.is_none() && shown.ids() == [2, 1], "{shown}");
}

#[test]
fn rows_that_go_between_page_zero_and_page_one_do_not_pass_for_that_either() {
    let mut world = world_of(7, Manners::default());
    let feed = open(&mut world, json!({ "kind": "feed", "list": "bare-numbered", "count": 5 }));
    world.act(0, |engine| engine.next_page(feed, 0));
    while !world.requests.iter().any(|url| url.contains("page=0")) && world.advance(u64::MAX) {}
    burst(&mut world, 0, 5, None);
    await_list_request(&mut world);
    (8..=12).for_each(|id| world.backend.write(id, None, 0));
    world.settle();
    let shown = world.shown(0, feed);
    assert_eq!((shown.ids(), &shown.status.error), (world.backend.order(), &None));
}

#[test]
fn a_row_is_not_skipped_between_two_parts_that_are_refreshed_apart() {
    for (anchor, is_lower_first) in (90..97).flat_map(|anchor| [(anchor, true), (anchor, false)]) {
        let mut world = world_of(100, Manners::default());
        let upper = json!({ "kind": "feed", "list": "around", "count": 4, "maxRows": 100 });
        let lower = json!({ "kind": "feed", "list": "around", "count": 4, "around": anchor });
        let window = open(&mut world, json!({ "kind": "window", "list": "around", "count": 20 }));
        world.unwatch(0, window);
        let score = world.backend.post(97).score - 1;
        world.backend.write(101, Some(score), 0);
        invalidate(&mut world, 0);
        let views =
            if is_lower_first { [lower, upper] } else { [upper, lower] }.map(|spec| open(&mut world, spec));
        let feed = views[usize::from(is_lower_first)];
        next_page(&mut world, feed);
        let shown = world.shown(0, feed);
        assert!(shown.ids().starts_with(&slice(&world.backend.order(), 0, 8)), "around {anchor}: {shown}");
    }
}

#[test]
fn a_merge_that_is_read_far_does_not_begin_its_refresh_anew_at_each_page() {
    let mut world = world_of(400, Manners::default());
    let view = world.watch(0, json!({ "kind": "window", "list": "merge", "start": 300, "count": 1 }));
    run_to_request(&mut world, 40, 0);
    invalidate(&mut world, 0);
    world.settle();
    let shown = world.shown(0, view);
    assert_eq!((shown.ids(), &shown.status.error, shown.status.stale), (vec![100], &None, false));
    assert!(list_requests(&world) < 400, "{}", list_requests(&world));
}

fn open_any(world: &mut World, tab: usize, list: &str, place: u64) -> ViewId {
    let (count, start) = (world.random.pick(&[1, 2, 2, 5, 10, 20]), world.random.below(30));
    let goes_back = matches!(list, "pair" | "around" | "cursors");
    let mut spec = match world.random.below(6) {
        0 => json!({ "kind": "window", "start": start }),
        1 => json!({ "kind": "page", "start": start / count * count }),
        2 if goes_back => json!({ "kind": "feed", "maxRows": count * 2 }),
        3 if goes_back => json!({ "kind": "feed", "around": 1 + start % 3 }),
        _ => json!({ "kind": "feed", "live": world.random.percent(20) }),
    };
    (spec["list"], spec["count"], spec["place"]) = (list.into(), count.into(), place.into());
    world.watch(tab, spec)
}

#[test]
fn views_come_to_rest_on_the_backends_rows_after_any_bursts() {
    for_seeds(3000, |seed| {
        let mut world = World::new(seed, [3, 7, 30][seed as usize / 14 % 3]);
        let list = [&LISTS[..], &["whole", "both", "buckets", "merge"]].concat()[seed as usize % 14];
        world.backend.manners.refuses_deleted = world.random.pick(&[None, None, Some(400)]);
        world.backend.cap = world.random.pick(&[None, None, Some(6)]);
        world.faults.failed_replies = world.random.pick(&[0, 10]);
        world.options[0] = json!({ "minRefreshInterval": 0, "readAhead": world.random.below(2) });
        let (mut tab, mut views) = (world.open_tab(), Vec::new());
        for place in 0..20 {
            let view = (!views.is_empty()).then(|| world.random.pick(&views));
            let count = world.random.pick(&[1, 5, 11, 20]);
            match (world.random.below(16), view) {
                (0..3, _) | (_, None) => views.push(open_any(&mut world, tab, list, place)),
                (3..6, _) => burst(&mut world, tab, count, None),
                (6, _) => burst(&mut world, tab, count, Some(list).filter(|list| *list != "merge")),
                (7..10, Some(view)) => world.act(tab, |engine| engine.next_page(view, 0)),
                (10 | 11, Some(view)) => {
                    let gone = world.shown(tab, view).ids();
                    gone.iter().take(count as usize).for_each(|id| world.backend.write(*id, None, 0));
                }
                (12, _) => {
                    world.kill(tab);
                    world.now += world.random.pick(&[0, WEEK + HOUR]);
                    (tab, views) = (world.open_tab(), Vec::new());
                }
                _ => invalidate(&mut world, tab),
            }
            let until = world.now + world.random.pick(&[0, 30, 300]);
            while world.advance(until) {}
        }
        world.faults.failed_replies = 0;
        world.settle();
        for shown in world.tabs[tab].views.values() {
            assert!(
                shown.status.error.as_ref().is_none_or(|error| !error.message.contains("no new IDs")),
                "{shown}"
            );
        }
        invalidate(&mut world, tab);
        world.settle();
        // A feed whose next page is refused has its refresh only once it has jumped.
        for &view in views.iter().chain(&views) {
            world.act(tab, |engine| engine.show_new(view));
            world.settle();
        }
        let order = world.backend.order();
        for shown in views.iter().map(|view| world.shown(tab, *view)) {
            let (start, count) =
                (shown.spec["start"].as_u64().unwrap_or(0), shown.spec["count"].as_u64().unwrap());
            let count = if shown.spec["kind"] == "feed" { count.max(shown.rows.len() as u64) } else { count };
            let case = format!("{}: {shown}", shown.spec);
            assert_eq!(shown.ids(), slice(&order, start, count), "{case}");
            assert!(shown.status.error.is_none() && !shown.status.fetching, "{case}");
        }
    });
}
