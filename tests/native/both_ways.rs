//! Feeds that go both ways, against the plain model: a slice of the backend's order.

use pagefill::engine::ViewId;
use serde_json::json;

use crate::world::backend::TWO_WAY_LISTS;
use crate::world::{START, World, for_seeds};

const POSTS: u64 = 60;

fn assert_is_slice(world: &World, tab: usize, view: ViewId) -> (usize, usize) {
    let (shown, order) = (world.shown(tab, view), world.backend.order());
    let (ids, most) = (shown.ids(), shown.spec["maxRows"].as_u64().unwrap() as usize);
    let start = order.iter().position(|id| Some(id) == ids.first()).unwrap_or(0);
    assert!(order[start..].starts_with(&ids) && ids.len() <= most, "{}: {shown}", shown.spec);
    (start, start + ids.len())
}

/// Posts only come on top, so every row's neighbours stay the same, and any gap would show.
#[test]
fn no_gap_shows_at_any_moment_and_both_ends_are_reached() {
    for_seeds(60, |seed| {
        let mut world = World::new(seed, POSTS);
        let (list, size) = (world.random.pick(&TWO_WAY_LISTS), world.random.pick(&[1, 3, 10]));
        world.faults.failed_replies = world.random.pick(&[0, 20]);
        world.backend.cap = (size == 10 && list.contains('c')).then(|| world.random.pick(&[4, 100]));
        let (mut tab, mut views, mut newest) = (world.open_tab(), Vec::new(), POSTS);
        for place in 0..80 {
            let view = (!views.is_empty()).then(|| world.random.pick(&views));
            match (world.random.below(20), view) {
                (0, _) | (_, None) => {
                    let around = (list != "no-anchor").then(|| 1 + world.random.below(POSTS));
                    let max_rows = size * world.random.pick(&[1, 3, 1000]);
                    let spec = json!({ "kind": "feed", "list": list, "count": size, "place": place, "around": around, "maxRows": max_rows });
                    views.push(world.watch(tab, spec));
                }
                (1..8, Some(view)) => world.act(tab, |engine| engine.previous_page(view)),
                (8..15, Some(view)) => world.act(tab, |engine| engine.next_page(view, 0)),
                (15, Some(view)) => world.act(tab, |engine| engine.show_new(view)),
                (16, _) => {
                    world.kill(tab);
                    (tab, views) = (world.open_tab(), Vec::new());
                }
                _ => {
                    for _ in 0..world.random.pick(&[1, 1, 1, 2, 2, 20]) {
                        newest += 1;
                        world.backend.write(newest, Some(START + newest), 0);
                    }
                    let change = json!([{ "op": "list-invalidate", "collection": "posts" }]);
                    world.act(tab, |engine| engine.apply(&change.into(), true)).unwrap();
                }
            }
            let until = world.now + world.random.below(200);
            while world.advance(until) {
                views.iter().for_each(|&view| _ = assert_is_slice(&world, tab, view));
            }
        }
        world.faults.failed_replies = 0;
        world.settle();
        for &view in &views {
            world.tabs[tab].is_forcing = true;
            world.act(tab, |engine| engine.check_view(view, false));
            world.settle();
            for _ in 0..2 * newest {
                if world.shown(tab, view).status.has_next {
                    world.act(tab, |engine| engine.next_page(view, 0));
                    world.settle();
                }
            }
            assert_eq!(assert_is_slice(&world, tab, view).1 as u64, newest, "{list}");
            for _ in 0..2 * newest {
                if world.shown(tab, view).status.has_previous {
                    world.act(tab, |engine| engine.previous_page(view));
                    world.settle();
                }
            }
            assert_eq!(
                assert_is_slice(&world, tab, view).0,
                world.shown(tab, view).status.new_count as usize,
                "{list}"
            );
        }
    });
}
