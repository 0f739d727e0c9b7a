//! A reader who scrolls to the end has seen every row that was there throughout, however the list has shifted.

use std::collections::HashSet;
use std::ops::Range;

use pagefill::engine::ViewId;
use serde_json::json;

use crate::bursts::burst;
use crate::lists::{invalidate, push, slice};
use crate::rude::{await_list_request, list_requests, next_page, open, read_all, run_to_request, world_of};
use crate::world::backend::Manners;
use crate::world::{HOUR, START, World, for_seeds};

fn delete(world: &mut World, ids: impl IntoIterator<Item = u64>) {
    ids.into_iter().for_each(|id| world.backend.write(id, None, 0));
}

fn move_below(world: &mut World, id: u64, other: u64) {
    let score = world.backend.post(other).score - 1;
    world.backend.write(id, Some(score), 0);
}

/// A world of `count` posts, with a tab that reads a page ahead.
fn reading_ahead(count: u64) -> World {
    let mut world = World::new(0, count);
    world.options[0] = json!({ "minRefreshInterval": 0, "readAhead": 1 });
    world.open_tab();
    world
}

/// Reads a feed of ten to its end, with `change` before each "see more". Holds that it has shown, with no
/// error, every row that is left of those that it began with.
#[track_caller]
fn assert_none_lost(list: &str, count: u64, change: impl Fn(&mut World, usize)) -> Vec<u64> {
    let (mut world, mut page) = (world_of(count, Manners::default()), 0);
    let (ids, error) = read_all(&mut world, "feed", list, 10, |world, _| {
        page += 1;
        change(world, page);
    });
    let lost: Vec<u64> =
        world.backend.order().into_iter().filter(|id| *id <= count && !ids.contains(id)).collect();
    assert_eq!((lost, error, &world.tabs[0].errors[..]), (vec![], None, &[][..]), "{list}: {ids:?}");
    ids
}

#[test]
fn a_feed_that_has_lost_its_seam_once_still_looks_for_the_next() {
    for list in ["offset", "bare", "numbered", "bare-numbered"] {
        assert_none_lost(list, 150, |world, page| match page {
            1 => (delete(world, 138..150), burst(world, 0, 12, None)).1,
            3 => delete(world, 125..130),
            _ => {}
        });
        assert_none_lost(list, 150, |world, page| {
            if page == 1 {
                delete(world, 141..150);
                burst(world, 0, 12, None);
            }
        });
    }
}

#[test]
fn a_feed_follows_the_total_through_one_burst_after_another() {
    let mut world = world_of(100, Manners::default());
    let feed = open(&mut world, json!({ "kind": "feed", "list": "offset", "count": 10 }));
    world.act(0, |engine| engine.next_page(feed, 0));
    for _ in 0..3 {
        burst(&mut world, 0, 45, None);
        await_list_request(&mut world);
    }
    world.settle();
    assert_eq!(world.shown(0, feed).ids(), (81..=100).rev().collect::<Vec<_>>());
}

#[test]
fn a_feed_by_offset_keeps_its_overlap_through_one_shift_after_another() {
    let mut world = world_of(100, Manners::default());
    let feed = open(&mut world, json!({ "kind": "feed", "list": "bare", "count": 10 }));
    (0..3).for_each(|_| next_page(&mut world, feed));
    // One reply stops at the last row, and the next above it. Then the list shifts the other way.
    burst(&mut world, 0, 10, None);
    world.act(0, |engine| engine.next_page(feed, 0));
    for step in 0..2 {
        await_list_request(&mut world);
        if step == 0 { burst(&mut world, 0, 15, None) } else { delete(&mut world, 101..=125) }
    }
    world.settle();
    assert_eq!(world.shown(0, feed).ids(), (51..=100).rev().collect::<Vec<_>>());
}

#[test]
fn a_sweep_gives_every_row_though_each_page_is_removed_as_it_comes() {
    for (list, count) in ["offset", "bare", "numbered", "bare-numbered", "pair", "cursor"]
        .iter()
        .flat_map(|list| [(list, 35), (list, 400)])
    {
        let mut world = world_of(count, Manners::default());
        let read = read_all(&mut world, "sweep", list, 10, |world, ids| delete(world, ids.iter().copied()));
        assert_eq!(read, ((1..=count).rev().collect(), None), "{list}");
    }
}

#[test]
fn a_shift_that_leaves_the_total_as_it_was_loses_no_row_between_any_two_requests() {
    // By offset, the page after a hidden run has no overlap either.
    let lists = [("numbered", 0..0), ("bare-numbered", 0..0), ("offset", 0..0), ("offset", 25..36)];
    for ((list, hidden), kind) in lists.iter().flat_map(|list| [(list, "allids"), (list, "feed")]) {
        for requests in 1..8 {
            let mut world = world_of(50, Manners { hidden: hidden.clone().collect(), ..Manners::default() });
            let view = world.watch(0, json!({ "kind": kind, "list": list, "count": 10 }));
            if kind == "feed" {
                world.act(0, |engine| engine.next_page(view, 50));
            }
            (0..requests).for_each(|_| await_list_request(&mut world));
            delete(&mut world, 48..=50);
            (51..=53).for_each(|id| world.backend.write(id, Some(0), 0));
            world.settle();
            let ids = world.shown(0, view).ids();
            let lost: Vec<u64> = (1..48).filter(|id| !hidden.contains(id) && !ids.contains(id)).collect();
            assert_eq!(lost, [0; 0], "{kind} of {list}, after {requests} requests");
        }
    }
}

#[test]
fn a_feed_by_page_sees_by_the_total_a_shift_that_is_undone_before_its_check() {
    let mut world = world_of(100, Manners::default());
    let feed = open(&mut world, json!({ "kind": "feed", "list": "numbered", "count": 10 }));
    delete(&mut world, 96..=98);
    world.act(0, |engine| engine.next_page(feed, 0));
    run_to_request(&mut world, 3, 0);
    burst(&mut world, 0, 3, None);
    world.settle();
    let ids = world.shown(0, feed).ids();
    assert!((81..=95).all(|id| ids.contains(&id)), "{ids:?}");
}

#[test]
fn a_feed_by_page_gets_on_though_its_total_grows_between_any_two_requests() {
    let mut world = world_of(100, Manners::default());
    let feed = open(&mut world, json!({ "kind": "feed", "list": "numbered", "count": 10 }));
    world.act(0, |engine| engine.next_page(feed, 0));
    for id in 101..200 {
        world.backend.write(id, Some(0), 0);
        await_list_request(&mut world);
    }
    assert_eq!((world.shown(0, feed).ids(), list_requests(&world)), ((81..=100).rev().collect(), 3));
}

#[test]
fn a_feed_by_id_goes_on_when_the_row_at_its_edge_has_moved_or_finds_nothing() {
    for moved in [91, 92] {
        let ids = assert_none_lost("pair", 100, |world, page| {
            if page == 1 {
                world.backend.write(moved, Some(0), 0);
            }
        });
        assert_eq!(ids.last(), Some(&moved));
        assert_none_lost("pair", 100, |world, _| {
            world.backend.manners.forgets_deleted = true;
            delete(world, [moved]);
        });
    }
}

#[test]
fn a_page_from_a_row_that_has_moved_up_does_not_end_the_list() {
    let mut world = world_of(40, Manners::default());
    let feed = open(&mut world, json!({ "kind": "feed", "list": "pair", "count": 20 }));
    // The last row is gone, so the feed names 23. The page after that ends with its old neighbour.
    world.backend.cap = Some(6);
    delete(&mut world, [21]);
    move_below(&mut world, 23, 29);
    next_page(&mut world, feed);
    assert_eq!(world.shown(0, feed).ids().last(), Some(&1));
}

#[test]
fn a_feed_by_score_alone_shows_the_rows_that_are_tied_across_an_edge() {
    for (tied, cap) in [(1, None), (7, None), (25, None), (3, Some(6)), (8, Some(6))] {
        let mut world = world_of(0, Manners::default());
        (1..=60).for_each(|id| world.backend.write(id, Some(START - HOUR + id / tied), 0));
        world.backend.cap = cap;
        let (ids, error) = read_all(&mut world, "feed", "score", 10, |_, _| ());
        match cap.filter(|cap| *cap as u64 <= tied) {
            Some(_) => assert!(error.is_some_and(|error| error.contains("add {lastId}")), "{ids:?}"),
            None => assert_eq!((ids, error), (world.backend.order(), None), "ties of {tied}"),
        }
    }
}

#[test]
fn a_numbered_page_has_its_own_rows_whatever_the_server_caps_it_at() {
    for (count, page) in (11..70).flat_map(|count| (0..4).map(move |page| (count, page))) {
        for list in ["numbered", "bare-numbered"] {
            let mut world = world_of(count, Manners::default());
            world.backend.cap = Some(10);
            let view =
                open(&mut world, json!({ "kind": "page", "list": list, "start": page * 20, "count": 20 }));
            assert_eq!(
                world.shown(0, view).ids(),
                slice(&world.backend.order(), page * 20, 20),
                "{list}, page {page} of {count} rows"
            );
        }
    }
}

#[test]
fn a_large_window_asks_for_each_page_once_in_whatever_order_they_come() {
    for_seeds(100, |seed| {
        let mut world = World::new(seed, 608);
        world.backend.cap = Some(50);
        world.open_tab();
        let view = open(&mut world, json!({ "kind": "window", "list": "numbered", "count": 2000 }));
        // One more shows that the pages do not count from 0.
        assert_eq!(
            (world.shown(0, view).rows.len(), list_requests(&world)),
            (608, 14),
            "{:?}",
            world.requests
        );
        burst(&mut world, 0, 1, None);
        world.requests.clear();
        invalidate(&mut world, 0);
        world.settle();
        assert_eq!(
            (world.shown(0, view).ids(), list_requests(&world)),
            (world.backend.order(), 13),
            "{:?}",
            world.requests
        );
    });
}

#[test]
fn a_request_that_fails_is_an_error_only_in_the_views_that_made_it() {
    let mut world = world_of(100, Manners { refuses_deleted: Some(400), ..Manners::default() });
    let [near, far] = [20, 80].map(|around| {
        open(&mut world, json!({ "kind": "feed", "list": "around", "count": 4, "around": around }))
    });
    world.backend.manners.broken = (70..90).collect();
    invalidate(&mut world, 0);
    world.settle();
    let [near, far] = [near, far].map(|view| &world.shown(0, view).status);
    assert_eq!(
        (far.error.as_ref().map(|error| error.status), &near.error, near.stale),
        (Some(409), &None, false)
    );
}

#[test]
fn a_feed_of_single_rows_gets_past_those_that_it_has_however_far_they_have_shifted() {
    let mut world = world_of(100, Manners::default());
    let feed = open(&mut world, json!({ "kind": "feed", "list": "bare", "count": 1 }));
    (1..50).for_each(|_| next_page(&mut world, feed));
    burst(&mut world, 0, 40, None);
    next_page(&mut world, feed);
    let shown = world.shown(0, feed);
    assert_eq!((shown.ids(), &shown.status.error), ((50..=100).rev().collect(), &None));
}

#[test]
fn two_feeds_that_are_refreshed_side_by_side_do_not_make_each_other_stale() {
    let mut world = world_of(15, Manners::default());
    open(&mut world, json!({ "kind": "feed", "list": "around", "count": 10, "around": 5 }));
    let views = [3, 1].map(|around| {
        world.now += 1000;
        open(&mut world, json!({ "kind": "feed", "list": "around", "count": 2, "around": around }))
    });
    world.now += 1000;
    world.requests.clear();
    world.act(0, |engine| views.map(|view| engine.check_view(view, false)));
    world.settle();
    assert_eq!(views.map(|view| world.shown(0, view).status.stale), [false; 2]);
    assert!(list_requests(&world) < 8, "{:?}", world.requests);
}

#[test]
fn two_feeds_that_only_touch_do_not_make_each_other_stale_after_a_reload() {
    let mut world = world_of(4, Manners::default());
    open(&mut world, json!({ "kind": "feed", "list": "cursors", "count": 4 }));
    world.kill(0);
    let tab = world.open_tab();
    world.requests.clear();
    let views = [json!({ "around": 1 }), json!({ "maxRows": 4 })].map(|mut spec| {
        (spec["kind"], spec["list"], spec["count"]) = ("feed".into(), "cursors".into(), 2.into());
        world.watch(tab, spec)
    });
    world.settle();
    let shown = views.map(|view| world.shown(tab, view)).map(|shown| (shown.ids(), shown.status.stale));
    assert_eq!((shown, list_requests(&world)), ([(vec![2, 1], false), (vec![4, 3], false)], 2));
}

#[test]
fn a_short_last_page_does_not_pass_for_the_servers_cap() {
    let mut world = world_of(27, Manners::default());
    open(&mut world, json!({ "kind": "page", "list": "bare", "start": 26, "count": 2 }));
    world.requests.clear();
    let first = open(&mut world, json!({ "kind": "page", "list": "bare", "count": 20 }));
    assert_eq!((world.shown(0, first).rows.len(), list_requests(&world)), (20, 1), "{:?}", world.requests);
}

#[test]
fn a_feed_by_page_goes_on_where_a_row_of_its_own_has_moved_to_the_next() {
    for (list, below) in
        ["numbered", "bare-numbered"].iter().flat_map(|list| [70, 65, 61].map(|id| (list, id)))
    {
        let ids = assert_none_lost(list, 100, |world, page| {
            if page == 3 {
                move_below(world, 98, below);
            }
        });
        assert_eq!(ids.len(), 100, "{list}: {ids:?}");
    }
}

#[test]
fn a_feed_by_page_keeps_the_rows_that_another_has_passed_to_end_a_page() {
    let mut world = world_of(100, Manners::default());
    let feed = open(&mut world, json!({ "kind": "feed", "list": "numbered", "count": 10 }));
    (0..2).for_each(|_| next_page(&mut world, feed));
    // The fourth page now ends with 73, and the fifth starts with the rows that this has passed.
    burst(&mut world, 0, 16, None);
    move_below(&mut world, 73, 78);
    next_page(&mut world, feed);
    let ids = world.shown(0, feed).ids();
    assert_eq!(ids, slice(&world.backend.order(), 16, ids.len() as u64));
}

#[test]
fn a_row_that_ends_a_page_keeps_its_place_when_those_above_it_have_gone() {
    for (list, new) in ["numbered", "offset"].iter().flat_map(|list| (15..40).map(move |new| (list, new))) {
        let mut world = world_of(60, Manners::default());
        let feed = open(&mut world, json!({ "kind": "feed", "list": list, "count": 10 }));
        burst(&mut world, 0, 5, None);
        invalidate(&mut world, 0);
        world.settle();
        next_page(&mut world, feed);
        // For some counts, the next page has rows that wait on top and then 45. That may or may not have moved.
        delete(&mut world, 46..=61);
        burst(&mut world, 0, new, None);
        (0..8).for_each(|_| next_page(&mut world, feed));
        let ids = world.shown(0, feed).ids();
        assert!(ids.ends_with(&(1..=45).rev().collect::<Vec<_>>()), "{list}, {new} new: {ids:?}");
    }
}

#[test]
fn a_row_that_was_only_read_ahead_keeps_its_place_when_those_above_it_have_gone() {
    for (list, new) in
        ["numbered", "bare-numbered"].iter().flat_map(|list| (0..40).map(move |new| (list, new)))
    {
        let mut world = reading_ahead(60);
        // So 40 to 37 are held beyond the second page.
        world.backend.cap = Some(6);
        let feed = open(&mut world, json!({ "kind": "feed", "list": list, "count": 10 }));
        burst(&mut world, 0, 5, Some(list));
        world.act(0, |engine| engine.next_page(feed, 0));
        delete(&mut world, 41..=62);
        burst(&mut world, 0, new, None);
        world.settle();
        (0..10).for_each(|_| next_page(&mut world, feed));
        let ids = world.shown(0, feed).ids();
        assert!(ids.ends_with(&(1..=40).rev().collect::<Vec<_>>()), "{list}, {new} new: {ids:?}");
    }
}

#[test]
fn a_row_keeps_showing_when_a_waiting_one_moves_just_below_it() {
    let mut world = world_of(30, Manners::default());
    let feed = open(&mut world, json!({ "kind": "feed", "list": "offset", "count": 10 }));
    burst(&mut world, 0, 3, None);
    invalidate(&mut world, 0);
    world.settle();
    move_below(&mut world, 32, 30);
    invalidate(&mut world, 0);
    world.settle();
    assert_eq!(world.shown(0, feed).ids()[..3], [30, 32, 29]);
}

#[test]
fn a_page_with_two_known_rows_that_were_no_neighbours_is_checked_like_any_other() {
    let mut world = world_of(20, Manners::default());
    let feed = open(&mut world, json!({ "kind": "feed", "list": "bare-numbered", "count": 5 }));
    next_page(&mut world, feed);
    // The third page is now 23, 22, 21, 20, 13.
    delete(&mut world, 14..20);
    burst(&mut world, 0, 13, None);
    world.act(0, |engine| engine.next_page(feed, 0));
    advance_in_order(&mut world, feed, u64::MAX, &|_| true);
}

#[test]
fn a_refresh_that_meets_only_a_moved_row_leaves_no_hole_below_the_gap() {
    let mut world = reading_ahead(60);
    let feed = open(&mut world, json!({ "kind": "feed", "list": "numbered", "count": 11 }));
    world.act(0, |engine| engine.next_page(feed, 0));
    burst(&mut world, 0, 55, None);
    let score = world.backend.post(79).score;
    world.backend.write(40, Some(score), 0);
    world.settle();
    (0..12).for_each(|_| next_page(&mut world, feed));
    let ids = world.shown(0, feed).ids();
    assert_eq!((1..=60).filter(|id| *id != 40 && !ids.contains(id)).count(), 0, "{ids:?}");
}

#[test]
fn a_page_from_beyond_a_guess_takes_no_rows_out_of_their_order() {
    for (list, gone) in ["cursor", "score"].iter().flat_map(|list| (8..20).map(move |gone| (list, gone))) {
        let mut world = reading_ahead(100);
        let feed = open(&mut world, json!({ "kind": "feed", "list": list, "count": 7 }));
        (0..2).for_each(|_| next_page(&mut world, feed));
        // The refresh passes the rows that were read ahead, all of which are gone.
        delete(&mut world, 73..73 + gone);
        invalidate(&mut world, 0);
        world.settle();
        (0..6).for_each(|_| world.act(0, |engine| engine.next_page(feed, 0)));
        advance_in_order(&mut world, feed, u64::MAX, &|_| true);
    }
}

#[test]
fn new_rows_that_push_a_short_list_past_its_end_do_not_follow_it() {
    let mut world = world_of(12, Manners::default());
    let feed = open(&mut world, json!({ "kind": "feed", "list": "bare", "count": 7 }));
    delete(&mut world, 1..=9);
    world.requests.clear();
    world.act(0, |engine| engine.next_page(feed, 0));
    run_to_request(&mut world, 3, 0);
    burst(&mut world, 0, 18, None);
    advance_in_order(&mut world, feed, u64::MAX, &|_| true);
}

#[test]
fn a_list_that_shifts_by_a_page_and_back_has_not_ended() {
    let mut world = world_of(100, Manners::default());
    let feed = open(&mut world, json!({ "kind": "feed", "list": "bare-numbered", "count": 10 }));
    next_page(&mut world, feed);
    burst(&mut world, 0, 10, None);
    world.requests.clear();
    world.act(0, |engine| engine.next_page(feed, 0));
    run_to_request(&mut world, 2, 0);
    delete(&mut world, 101..=110);
    world.settle();
    assert_eq!(world.shown(0, feed).ids(), (71..=100).rev().collect::<Vec<_>>());
}

#[test]
fn a_row_that_moves_above_the_waiting_ones_waits_with_them() {
    let mut world = world_of(30, Manners::default());
    let feed = open(&mut world, json!({ "kind": "feed", "list": "pair", "count": 5 }));
    burst(&mut world, 0, 2, Some("pair"));
    push(&mut world, 0, "pair", "list-add", 28, Some(START));
    world.settle();
    let shown = world.shown(0, feed);
    assert_eq!((&shown.ids()[..4], shown.status.new_count), (&[30, 29, 27, 26][..], 3));
}

#[test]
fn a_first_page_says_nothing_of_the_cap_once_the_list_has_outgrown_it() {
    for count in [5, 7] {
        let mut world = world_of(count, Manners::default());
        world.backend.cap = Some(6);
        let page =
            |start, count| json!({ "kind": "page", "list": "numbered", "start": start, "count": count });
        let first = open(&mut world, page(0, 10));
        delete(&mut world, 6..=count);
        invalidate(&mut world, 0);
        world.settle();
        world.unwatch(0, first);
        burst(&mut world, 0, 11, None);
        invalidate(&mut world, 0);
        open(&mut world, page(0, 1));
        let second = open(&mut world, page(10, 10));
        assert_eq!(world.shown(0, second).ids(), world.backend.order()[10..], "{count}");
    }
}

#[test]
fn a_feed_whose_last_page_has_gone_during_a_refresh_skips_none_that_the_refresh_has_read() {
    for_seeds(50, |seed| {
        let mut world = World::new(seed, 100);
        world.options[0] = json!({ "minRefreshInterval": 0 });
        world.open_tab();
        let feed = open(&mut world, json!({ "kind": "feed", "list": "cursor", "count": 10 }));
        next_page(&mut world, feed);
        burst(&mut world, 0, 30, None);
        invalidate(&mut world, 0);
        world.settle();
        invalidate(&mut world, 0);
        world.act(0, |engine| engine.next_page(feed, 0));
        while world.shown(0, feed).rows.len() < 30 && world.advance(u64::MAX) {}
        delete(&mut world, (71..100).chain([105]));
        world.settle();
        next_page(&mut world, feed);
        assert!(world.shown(0, feed).ids().contains(&70), "{}", world.shown(0, feed));
    });
}

#[test]
fn a_feed_below_a_gap_does_not_go_on_over_an_unsure_joint() {
    for list in ["pair", "cursor"] {
        let mut world = world_of(100, Manners::default());
        let feed = open(&mut world, json!({ "kind": "feed", "list": list, "count": 5 }));
        next_page(&mut world, feed);
        let other = open(&mut world, json!({ "kind": "feed", "list": list, "count": 60 }));
        world.unwatch(0, other);
        // A refresh stops among the rows that have come after the second. Then a gap opens above.
        let score = world.backend.post(99).score;
        (1..=30).for_each(|index| world.backend.write(100 + index, Some(score - index), 0));
        for new in [0, 300] {
            burst(&mut world, 0, new, None);
            invalidate(&mut world, 0);
            world.settle();
        }
        (0..10).for_each(|_| next_page(&mut world, feed));
        let ids = world.shown(0, feed).ids();
        assert_eq!(ids, slice(&world.backend.order(), 300, ids.len() as u64), "{list}");
    }
}

#[test]
fn a_feed_does_not_follow_its_last_row_to_where_that_has_moved() {
    assert_none_lost("cursor", 60, |world, page| {
        if page == 1 {
            delete(world, 51..60);
            move_below(world, 60, 30);
            invalidate(world, 0);
            world.settle();
        }
    });
}

/// Whether the view has in order each row that is left and `counts`.
fn is_in_order(world: &World, view: ViewId, counts: &dyn Fn(u64) -> bool) -> bool {
    let ids = world.shown(0, view).ids().into_iter();
    ids.filter(|id| !world.backend.post(*id).deleted && counts(*id)).is_sorted_by(|a, b| a > b)
}

/// Lets time pass, and holds that at each step, but for rows that have slipped unseen.
fn advance_in_order(world: &mut World, view: ViewId, until: u64, counts: &dyn Fn(u64) -> bool) {
    while world.advance(until) {
        if !is_in_order(world, view, counts) {
            let shown = world.shown(0, view);
            let slipped = slipped_unseen(world).concat();
            assert!(
                is_in_order(world, view, &|id| counts(id) && !slipped.contains(&id)),
                "out of order: {shown}"
            );
        }
    }
}

/// The rows that have slipped over the edge between two numbered pages, between the requests for the two,
/// and left no sign in any reply: those that went up, and those that went down. The page before was asked
/// for last, and has ended with the same row as it once did.
fn slipped_unseen(world: &World) -> [Vec<u64>; 2] {
    let (pages, [mut up, mut down]) = (world.backend.numbered_pages.borrow(), [Vec::new(), Vec::new()]);
    for (index, (upper, above)) in pages.iter().enumerate().skip(1) {
        for (lower, below) in &pages[index.saturating_sub(2)..index] {
            let ends_alike = |(order, range): &(Vec<u64>, Range<usize>)| {
                order.get(range.end - 1) == upper.get(above.end - 1)
            };
            if above.end == below.start && pages[..index].iter().any(ends_alike) {
                let was_below = |id: &&u64| upper.iter().skip(above.end).any(|own| own == *id);
                let was_above = |id: &&u64| upper.iter().take(above.end).any(|own| own == *id);
                up.extend(lower.iter().take(below.start).filter(was_below));
                down.extend(lower.iter().skip(below.start).filter(was_above));
            }
        }
    }
    [up, down]
}

/// Bursts, deletions, a move, invalidations and outages at any moment, with no last refresh to heal a loss.
#[test]
fn no_row_is_lost_in_any_bursts() {
    const LISTS: [&str; 12] = [
        "offset",
        "bare",
        "numbered",
        "bare-numbered",
        "cursor",
        "link",
        "last",
        "pair",
        "around",
        "score",
        "both",
        "merge",
    ];
    for_seeds(3600, |seed| {
        let (mut world, list) =
            (World::new(seed, [12, 60, 150][seed as usize / 12 % 3]), LISTS[seed as usize % 12]);
        let (size, first) = (5 + world.random.below(16), world.backend.order());
        let kind = world.random.pick(&["feed", "feed", "feed", "sweep"]);
        world.backend.manners.refuses_deleted = world.random.pick(&[None, None, Some(400)]);
        world.backend.manners.forgets_deleted = world.random.percent(30);
        world.backend.cap = world.random.pick(&[None, None, Some(6)]);
        world.options[0] = json!({ "minRefreshInterval": 0, "readAhead": world.random.below(2) });
        world.open_tab();
        let view =
            open(&mut world, json!({ "kind": kind, "list": list, "count": size, "read": kind == "sweep" }));
        let (mut seen, mut moved, mut has_failed) = (HashSet::new(), HashSet::new(), false);

        let is_old = |id: u64, moved: &HashSet<u64>| id <= first.len() as u64 && !moved.contains(&id);
        for page in 1.. {
            let shown = world.shown(0, view);
            let (ids, status) = (shown.ids(), shown.status.clone());
            assert!(status.error.is_none() || has_failed, "{list}: {shown}");
            assert!(is_in_order(&world, view, &|id| is_old(id, &moved)), "{list} is out of order: {shown}");

            seen.extend(ids.iter().copied());
            if !status.has_next && status.error.is_none() {
                break;
            }
            has_failed = kind == "feed" && world.random.percent(5);
            world.faults.failed_replies = if has_failed { 100 } else { 0 };
            for step in 0..4 {
                let (count, order) = (1 + world.random.below(30), world.backend.order());
                match world.random.below(if page < 8 { 10 } else { 100 }) {
                    0 | 1 => burst(&mut world, 0, count, None),
                    2 => delete(&mut world, ids.iter().rev().copied().take(count as usize)),
                    3 => {
                        let start = world.random.below(order.len() as u64 / 2 + 1);
                        delete(&mut world, slice(&order, start, count));
                    }
                    4 => invalidate(&mut world, 0),
                    // Two that move may stay neighbours, which no client can tell from a shift.
                    5 if moved.is_empty() && !order.is_empty() => {
                        let [id, other] = [0; 2].map(|_| world.random.pick(&order));
                        move_below(&mut world, id, other);
                        moved.insert(id);
                    }
                    _ => {}
                }
                match (step, kind) {
                    (1, "feed") => world.act(0, |engine| engine.next_page(view, 0)),
                    (1, _) => world.act(0, |engine| engine.set_range(view, page * size, size as u32)),
                    _ => {}
                }
                let until = world.now + world.random.below(30);
                advance_in_order(&mut world, view, until, &|id| is_old(id, &moved));
            }
            advance_in_order(&mut world, view, u64::MAX, &|id| is_old(id, &moved));
            world.faults.failed_replies = 0;
            if has_failed {
                seen.extend(world.shown(0, view).ids());
                world.act(0, |engine| engine.check_view(view, false));
                next_page(&mut world, view);
                has_failed = false;
            }
        }
        seen.extend(moved);

        let [up, _] = slipped_unseen(&world);
        seen.extend(up);
        let lost: Vec<u64> =
            first.into_iter().filter(|id| !world.backend.post(*id).deleted && !seen.contains(id)).collect();
        assert!(lost.is_empty(), "{kind} of {list} by {size} has lost {lost:?}: {}", world.shown(0, view));
    });
}
