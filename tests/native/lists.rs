//! Each kind of list against the plain model, under seeded inserts, deletes and moves.

use pagefill::engine::RowState;
use pagefill::engine::ViewId;
use serde_json::{Value, json};

use crate::world::backend::{LISTS, user};
use crate::world::{HOUR, START, World, for_seeds};

/// A world with one tab, and the name of a list to try.
fn begin(seed: u64) -> (World, &'static str) {
    let mut world = World::new(seed, [0, 1, 7, 20, 45, 130, 300][seed as usize / 10 % 7]);
    world.options[0] =
        json!({ "minRefreshInterval": 0, "readAhead": ([0, 0, 1, 2][seed as usize / 70 % 4]) });
    world.backend.cap = world.random.pick(&[None, None, Some(10), Some(25)]);
    world.open_tab();
    (world, LISTS[seed as usize % LISTS.len()])
}

/// Inserts, deletes or moves a post, and gives its ID.
pub(crate) fn mutate(world: &mut World, moves: bool) -> u64 {
    let order = world.backend.order();
    let (new, anywhere) =
        (world.backend.posts.len() as u64 + 1, START - 12 * HOUR + world.random.below(9 * HOUR));
    let (id, score) = match world.random.below(if order.is_empty() { 2 } else { 3 + u64::from(moves) }) {
        0 => (new, Some(START - 2 * HOUR + new)),
        1 => (new, Some(anywhere)),
        2 => (world.random.pick(&order), None),
        _ => (world.random.pick(&order), Some(anywhere)),
    };
    world.trace(0, || format!("post {id} gets the score {score:?}"));
    world.backend.write(id, score, 0);
    id
}

pub(crate) fn invalidate(world: &mut World, tab: usize) {
    let change = json!([{ "op": "list-invalidate", "collection": "posts" }]);
    world.act(tab, |engine| engine.apply(&change.into(), true)).unwrap();
}

pub(crate) fn push(world: &mut World, tab: usize, list: &str, op: &str, id: u64, score: Option<u64>) {
    let (query, entry) = (json!({ "key": "{}", "params": {} }), json!({ "id": id, "score": score }));
    let change =
        json!([{ "op": op, "collection": "posts", "list": list, "query": query, "id": id, "entry": entry }]);
    world.act(tab, |engine| engine.apply(&change.into(), true)).unwrap();
}

pub(crate) fn slice(order: &[u64], start: u64, count: u64) -> Vec<u64> {
    order.iter().copied().skip(start as usize).take(count as usize).collect()
}

#[track_caller]
fn assert_range(world: &World, tab: usize, view: ViewId, start: u64, count: u64) {
    let (shown, order) = (world.shown(tab, view), world.backend.order());
    assert_eq!(shown.ids(), slice(&order, start, count), "{}: {shown}", shown.spec);
    assert!(shown.status.listed && !shown.status.fetching && shown.status.error.is_none(), "{shown}");
    assert!(shown.rows.iter().all(|row| row.state == RowState::Ready), "{shown}");
    assert!(shown.status.total.is_none_or(|total| total == order.len() as u64), "{shown}");
    assert!(shown.status.has_next || start + count >= order.len() as u64, "{shown}");
}

#[test]
fn pages_follow_the_backend_over_changes_and_reloads() {
    for_seeds(700, |seed| {
        let (mut world, list) = begin(seed);
        let mut tab = 0;
        for _ in 0..8 {
            let size = world.random.pick(&[3, 10, 20, 50]);
            let start = size * world.random.below(world.backend.posts.len() as u64 / size + 2);
            let view =
                world.watch(tab, json!({ "kind": "page", "list": list, "start": start, "count": size }));
            world.settle();
            assert_range(&world, tab, view, start, size);
            for _ in 0..world.random.below(5) {
                mutate(&mut world, true);
            }
            invalidate(&mut world, tab);
            world.settle();
            assert_range(&world, tab, view, start, size);
            world.unwatch(tab, view);
            if world.random.percent(30) {
                world.kill(tab);
                tab = world.open_tab();
            }
        }
    });
}

#[test]
fn windows_show_each_range_that_they_rest_on() {
    for_seeds(700, |seed| {
        let (mut world, list) = begin(seed);
        let view = world.watch(0, json!({ "kind": "window", "list": list, "start": 0, "count": 12 }));
        for _ in 0..20 {
            let (start, count) =
                (world.random.below(world.backend.posts.len() as u64 + 10), 1 + world.random.below(30));
            world.trace(0, || format!("moves to {start} + {count}"));
            world.act(0, |engine| engine.set_range(view, start, count as u32));
            if world.random.percent(30) {
                mutate(&mut world, true);
                invalidate(&mut world, 0);
            }
            if world.random.percent(50) {
                world.settle();
                assert_range(&world, 0, view, start, count);
            } else {
                let until = world.now + world.random.below(30);
                while world.advance(until) {}
            }
        }
    });
}

#[test]
fn feeds_skip_no_row_when_the_list_shifts_between_pages() {
    for_seeds(1400, |seed| {
        let (mut world, list) = begin(seed);
        let (size, first) = (world.random.pick(&[5, 10, 20]), world.backend.order());
        let view = world.watch(0, json!({ "kind": "feed", "list": list, "count": size }));
        world.settle();
        while world.shown(0, view).status.has_next {
            for _ in 0..world.random.below(4) {
                mutate(&mut world, false);
            }
            let before = world.shown(0, view).ids();
            world.act(0, |engine| engine.next_page(view, 0));
            world.settle();
            let shown = world.shown(0, view);
            let kept = before.iter().filter(|id| !world.backend.post(**id).deleted);
            assert!(kept.clone().all(|id| shown.ids().contains(id)), "{list} lost a row: {shown}");
            assert!(shown.status.error.is_none() && !shown.status.wants_more, "{shown}");
        }
        let stayed = |id: &u64| first.contains(id) && !world.backend.post(*id).deleted;
        let seen: Vec<u64> = world.shown(0, view).ids().into_iter().filter(stayed).collect();
        assert_eq!(seen, first.iter().copied().filter(stayed).collect::<Vec<_>>(), "{list}");
    });
}

#[test]
fn feeds_come_to_an_end_after_the_list_is_reshuffled() {
    for_seeds(1400, |seed| {
        let (mut world, list) = begin(seed);
        let size = world.random.pick(&[2, 4, 10]);
        let view = world.watch(0, json!({ "kind": "feed", "list": list, "count": size }));
        world.settle();
        for step in 0..world.backend.posts.len() + 4 {
            if step < 3 {
                for _ in 0..world.backend.posts.len().min(60) {
                    let id = world.random.pick(&world.backend.order());
                    world.backend.write(id, Some(START - 12 * HOUR + world.random.below(9 * HOUR)), 0);
                }
            }
            world.act(0, |engine| engine.next_page(view, 0));
            world.settle();
        }
        let shown = world.shown(0, view);
        assert!(
            !shown.status.fetching && (!shown.status.has_next || shown.status.error.is_some()),
            "{shown}"
        );
    });
}

#[test]
fn a_refreshed_feed_keeps_its_place_and_holds_new_rows_back() {
    for_seeds(700, |seed| {
        let (mut world, list) = begin(seed);
        let spec = json!({ "kind": "feed", "list": list, "count": 10 });
        let view = world.watch(0, spec.clone());
        world.settle();
        for _ in 0..world.random.below(5) {
            world.act(0, |engine| engine.next_page(view, 0));
            world.settle();
        }
        let before = world.shown(0, view).ids();
        for _ in 0..world.random.below(8) {
            mutate(&mut world, false);
        }
        invalidate(&mut world, 0);
        world.settle();
        let (shown, order) = (world.shown(0, view), world.backend.order());
        let kept: Vec<u64> = before.iter().copied().filter(|id| order.contains(id)).collect();
        assert!(kept.iter().all(|id| shown.ids().contains(id)), "{list} lost a row: {shown}");
        assert_eq!(
            shown.ids(),
            slice(&order, shown.status.new_count.into(), shown.rows.len() as u64),
            "{list}"
        );
        // A last row that is left may have moved, so it holds no place. Lists by score keep that of a deleted top.
        if kept.len() > 1 || (kept.len() == 1 && before.len() == 1) {
            let (top, score) = (shown.ids()[0], |id| world.backend.post(id).score);
            let is_below_old_top = matches!(list, "buckets" | "merge") && score(top) < score(before[0]);
            assert!(top == kept[0] || is_below_old_top, "{list} moved: {shown}");
        }

        world.act(0, |engine| engine.show_new(view));
        world.settle();
        let depth = world.shown(0, view).rows.len() as u64;
        assert_range(&world, 0, view, 0, depth);

        // Only leaves are stored, so a feed over other lists keeps its depth in memory alone.
        if !matches!(list, "buckets" | "merge") {
            world.kill(0);
            world.faults.failed_replies = 100;
            let tab = world.open_tab();
            let view = world.watch(tab, spec);
            world.settle();
            assert_eq!(
                world.shown(tab, view).ready().map(|(id, ..)| id).collect::<Vec<_>>(),
                slice(&order, 0, depth),
                "{list}, offline"
            );
        }
    });
}

#[test]
fn pushes_keep_a_list_sorted_in_every_tab_with_no_request() {
    for_seeds(700, |seed| {
        let (mut world, list) = begin(seed);
        world.options[2] = json!({ "staleTime": 1e9 });
        world.kill(0);
        let tabs = [world.open_tab(), world.open_tab()];
        let views = tabs.map(|tab| {
            let view = world.watch(tab, json!({ "kind": "page", "list": list, "count": 1000 }));
            world.settle();
            view
        });
        world.requests.clear();
        for _ in 0..10 {
            let id = mutate(&mut world, true);
            let post = world.backend.post(id);
            let (name, params) =
                if list == "merge" { ("user", json!({ "user": user(id) })) } else { (list, json!({})) };
            let change = json!([{
                "op": if post.deleted { "list-delete" } else { "list-add" },
                "collection": "posts", "list": name, "query": { "key": params.to_string(), "params": params },
                "id": id, "entry": { "id": id, "score": post.score },
            }]);
            world.act(tabs[0], |engine| engine.apply(&change.into(), true)).unwrap();
            world.settle();
            (0..2).for_each(|index| assert_range(&world, tabs[index], views[index], 0, 1000));
        }
        assert_eq!(world.requests.iter().find(|url| !url.starts_with("/items")), None, "{list}");
    });
}

#[test]
fn a_range_of_buckets_is_trimmed_and_shares_them() {
    for_seeds(200, |seed| {
        let mut world = World::new(seed, 90);
        world.open_tab();
        for _ in 0..6 {
            let from = START - 16 * HOUR + world.random.below(14 * HOUR);
            let to = (from + world.random.below(8 * HOUR)).min(START);
            let query = json!({ "key": "{}", "params": {}, "from": from, "to": to });
            let start = 7 * world.random.below(4);
            let view = world.watch(
                0,
                json!({ "kind": "page", "list": "buckets", "query": query, "start": start, "count": 7 }),
            );
            world.settle();
            let mut order = world.backend.order();
            order.retain(|&id| (from..to).contains(&world.backend.post(id).score));
            assert_eq!(world.shown(0, view).ids(), slice(&order, start, 7));
            world.unwatch(0, view);
        }
        let mut asked: Vec<&String> = world.requests.iter().collect();
        asked.sort();
        assert!(asked.windows(2).all(|pair| pair[0] != pair[1]), "a bucket was fetched twice: {asked:?}");
    });
}

#[test]
fn a_merge_reads_no_list_further_than_the_page_needs() {
    let mut world = World::new(0, 400);
    world.open_tab();
    let view = world.watch(0, json!({ "kind": "page", "list": "merge", "count": 10 }));
    world.settle();
    assert_range(&world, 0, view, 0, 10);
    assert_eq!(world.requests.iter().filter(|url| url.contains("user=")).count(), 4);
}

#[test]
fn all_ids_come_with_no_item() {
    for_seeds(140, |seed| {
        let (mut world, list) = begin(seed);
        let view = world.watch(0, json!({ "kind": "allids", "list": list }));
        world.settle();
        assert_eq!(world.shown(0, view).ids(), world.backend.order(), "{list}");
        assert_eq!(
            world.requests.iter().find(|url| url.starts_with("/items") || url.starts_with("/pages")),
            None
        );
    });
}

#[test]
fn a_feed_asks_for_each_page_about_once() {
    for list in &LISTS[..6] {
        let mut world = World::new(0, 2000);
        world.open_tab();
        let view = world.watch(0, json!({ "kind": "feed", "list": Value::from(*list), "count": 20 }));
        for _ in 1..50 {
            world.settle();
            world.act(0, |engine| engine.next_page(view, 0));
        }
        world.settle();
        assert_range(&world, 0, view, 0, 1000);
        let asked = world.requests.iter().filter(|url| url.starts_with("/ids")).count();
        // Numbered pages cannot overlap, so each time the last one is read again to find the seam.
        assert!(
            asked <= if *list == "numbered" { 99 } else { 55 },
            "{list} made {asked} requests for 50 pages"
        );
    }
}
