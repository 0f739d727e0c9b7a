//! Promise 7, by simulation: storage or the network breaks at a random moment, and stays broken.

use pagefill::engine::ViewId;
use pagefill::engine::{Usage, WriteOutcome};
use serde_json::json;

use crate::world::backend::LISTS;
use crate::world::{Sabotage, World, assert_caught, for_seeds};

fn page_of(world: &mut World) -> serde_json::Value {
    json!({ "kind": "page", "list": world.random.pick(&LISTS), "start": 4 * world.random.below(3), "count": 4 })
}

fn assert_shows(world: &World, tab: usize, view: ViewId) {
    let shown = world.shown(tab, view);
    let start = shown.spec["start"].as_u64().unwrap() as usize;
    let ready: Vec<u64> = shown.ready().map(|(id, ..)| id).collect();
    assert!(ready == world.backend.order()[start..start + 4], "promise 7: {} shows {shown}", shown.spec);
}

fn break_storage(seed: u64, sabotage: Option<Sabotage>) {
    let mut world = World::new(seed, 14);
    world.sabotage = sabotage;
    let (breaks_at, mut writes) = (world.random.below(10), Vec::new());
    world.open_tab();
    for step in 0..20 {
        if step == breaks_at {
            match world.random.below(4) {
                0 => world.faults.aborted_transactions = 100,
                1 => world.faults.is_disk_dead = true,
                2 => world.faults.quota = Some(world.random.below(1500) as usize),
                _ => world.disk.0.borrow_mut().clear(),
            }
        }
        let tab = world.random.below(world.tabs.len() as u64) as usize;
        match world.random.below(10) {
            0 => _ = world.open_tab(),
            1..4 => {
                let spec = json!({ "collection": "posts", "ids": [1 + world.random.below(14)] });
                writes.push((tab, world.begin_write(tab, spec)));
            }
            _ => {
                let spec = page_of(&mut world);
                world.watch(tab, spec);
            }
        }
        let until = world.now + world.random.below(100);
        while world.advance(until) {}
    }
    let deadline = world.now + 2000;
    while world.advance(deadline) {}
    for (tab, (write, begun)) in writes {
        let has_gone_out = world.tabs[tab].done.iter().any(|(job, error)| *job == begun && error.is_none());
        assert!(has_gone_out, "promise 7: write {write} of tab {tab} still waits");
        world.act(tab, |engine| engine.end_write(write, WriteOutcome::of(None, Usage::Ignore)));
    }
    world.settle();
    for (tab, its) in world.tabs.iter().enumerate() {
        its.views.keys().for_each(|&view| assert_shows(&world, tab, view));
    }
}

fn break_network(seed: u64, sabotage: Option<Sabotage>) {
    let mut world = World::new(seed, 14);
    world.sabotage = sabotage;
    let (spec, first) = (page_of(&mut world), world.open_tab());
    // A merge asks the backend which lists it is made of.
    if spec["list"] == "merge" {
        return;
    }
    world.watch(first, spec.clone());
    world.settle();
    world.kill(first);
    world.faults.failed_replies = 100;
    world.now += world.random.below(3_600_000);
    let tab = world.open_tab();
    let view = world.watch(tab, spec);
    world.settle();
    assert_shows(&world, tab, view);
}

#[test]
fn pages_load_and_writes_go_out_while_storage_is_broken() {
    for_seeds(500, |seed| break_storage(seed, None));
}

#[test]
fn stored_pages_show_while_the_network_is_broken() {
    for_seeds(200, |seed| break_network(seed, None));
}

#[test]
fn taking_the_deadline_or_the_disk_out_is_caught() {
    assert_caught("promise 7", |seed| break_storage(seed, Some(Sabotage::Deadline)));
    assert_caught("promise 7", |seed| break_network(seed, Some(Sabotage::Disk)));
}
