//! Promise 8's scopes, by simulation: tabs of several users share one disk and its budget.

use serde_json::json;

use crate::world::backend::LISTS;
use crate::world::{Sabotage, World, assert_caught, for_seeds};

/// One is the start of another, and one looks like the end of a key's first part.
const SCOPES: [&str; 4] = ["", "a", "ab", "a\""];

fn assert_apart(world: &World) {
    for tab in &world.tabs {
        for (_, item, _) in tab.views.values().flat_map(|view| view.ready()) {
            let owner = world.askers[&item["asked"].as_u64().unwrap()];
            assert!(owner == tab.scope, "promise 8: scope {:?} shows {item} of {owner:?}", tab.scope);
        }
    }
}

fn simulate(seed: u64, sabotage: Option<Sabotage>) {
    let mut world = World::new(seed, 14);
    world.sabotage = sabotage;
    world.options[0] = json!({ "maxDiskBytes": world.random.pick(&[1e9, 2500.0]) });
    for _ in 0..30 {
        let alive: Vec<usize> = (0..world.tabs.len()).filter(|&tab| world.tabs[tab].is_alive).collect();
        if alive.is_empty() || world.random.percent(25) {
            world.scope = world.random.pick(&SCOPES);
            world.open_tab();
            continue;
        }
        let tab = world.random.pick(&alive);
        match world.random.below(10) {
            0 => world.kill(tab),
            1 => _ = world.act(tab, |engine| engine.clear()),
            _ => {
                let (list, start) = (world.random.pick(&LISTS), 4 * world.random.below(3));
                world.watch(tab, json!({ "kind": "page", "list": list, "start": start, "count": 4 }));
            }
        }
        let until = world.now + world.random.below(500);
        while world.advance(until) {
            assert_apart(&world);
        }
    }
}

#[test]
fn no_scope_sees_the_data_of_another() {
    for_seeds(300, |seed| simulate(seed, None));
}

#[test]
fn taking_the_scope_out_of_the_keys_is_caught() {
    assert_caught("promise 8", |seed| simulate(seed, Some(Sabotage::Scope)));
}
