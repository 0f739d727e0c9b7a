//! Promise 8 with a cookie that the tabs share. They log in and out, freeze, and miss messages.

use pagefill::json::Json;
use pagefill::store::{Record, TERMS};
use serde_json::json;

use crate::lists::push;
use crate::world::backend::LISTS;
use crate::world::{Native, START, Sabotage, World, assert_caught, for_seeds};

const USERS: [&str; 2] = ["ann", "dee"];

/// Makes `term` the one that is running, as `js/api/terms.ts` does. Only some of the tabs hear of it.
fn start_term(world: &mut World, term: f64) {
    let body = Native::from_text(&json!([{ "number": term }]).to_string());
    world
        .disk
        .0
        .borrow_mut()
        .insert(TERMS.into(), Record { key: TERMS.into(), rank: 0, head: String::new(), body });
    for tab in 0..world.tabs.len() {
        if world.tabs[tab].is_awake() && world.tabs[tab].term != term && world.random.percent(50) {
            world.supersede(tab);
        }
    }
}

/// No record has an item that was fetched with another's cookie, and no order a row that was pushed with one.
fn assert_apart(world: &World, term: f64, strays: &[(&str, u64)]) {
    for record in world.disk.0.borrow().values().filter(|record| record.rank > 0) {
        let (body, scope) = (record.body.text().unwrap(), &record.key[1..4]);
        let asked = Native::parse(&body).and_then(|item| item.0["asked"].as_u64());
        assert!(
            asked.is_none_or(|asked| world.askers[&asked] == scope),
            "promise 8: {} has {body}",
            record.key
        );
        let has = |(own, id): &(&str, u64)| *own == scope && body.contains(&format!("\t{id}\t1\t"));
        assert!(!strays.iter().any(has), "promise 8: {} has another's row", record.key);
    }
    for tab in world.tabs.iter().filter(|tab| tab.term == term) {
        for view in tab.views.values() {
            let is_own =
                view.ready().all(|(_, item, _)| world.askers[&item["asked"].as_u64().unwrap()] == tab.scope);
            let has_stray = view.ids().iter().any(|id| strays.contains(&(tab.scope, *id)));
            assert!(is_own && !has_stray, "promise 8: {} is shown {view}", tab.scope);
        }
    }
}

fn simulate(seed: u64, sabotage: Option<Sabotage>) {
    let mut world = World::new(seed, 14);
    (world.sabotage, world.cookie) = (sabotage, Some("nobody"));
    let (mut term, mut strays) = (0.5, Vec::new());
    for turn in 1..40u32 {
        let awake: Vec<usize> = (0..world.tabs.len()).filter(|&tab| world.tabs[tab].is_awake()).collect();
        let tab = (!awake.is_empty()).then(|| world.random.pick(&awake));
        match (world.random.below(14), tab) {
            (0..3, _) | (_, None) => {
                // A login, or one more tab of the user who is there.
                world.scope = world.random.pick(&USERS);
                if world.cookie.replace(world.scope) != Some(world.scope) {
                    term = turn.into();
                    start_term(&mut world, term);
                }
                let tab = world.open_tab();
                world.tabs[tab].term = term;
            }
            (3, Some(tab)) => {
                (world.cookie, term) = (Some("nobody"), turn.into());
                start_term(&mut world, term);
                if world.random.percent(50) {
                    world.act(tab, |engine| engine.clear());
                }
            }
            (4, Some(tab)) => world.freeze(tab),
            (5 | 6, _) => {
                let (tab, missed) = (world.random.below(world.tabs.len() as u64), world.random.percent(50));
                world.thaw(tab as usize, missed);
            }
            (7, Some(tab)) if world.cookie != Some(world.tabs[tab].scope) => {
                let id = 9000 + u64::from(turn);
                strays.push((world.tabs[tab].scope, id));
                push(&mut world, tab, "offset", "list-add", id, Some(START));
            }
            (_, Some(tab)) => {
                let (any, start) = (world.random.pick(&LISTS), 4 * world.random.below(3));
                let list = world.random.pick(&["offset", any]);
                world.watch(tab, json!({ "kind": "page", "list": list, "start": start, "count": 4 }));
            }
        }
        let until = world.now + world.random.below(200);
        while world.advance(until) {}
        assert_apart(&world, term, &strays);
    }
}

#[test]
fn no_scope_takes_what_was_fetched_with_the_cookie_of_another() {
    for_seeds(300, |seed| simulate(seed, None));
}

#[test]
fn taking_the_disks_check_of_terms_out_is_caught() {
    assert_caught("promise 8", |seed| simulate(seed, Some(Sabotage::Term)));
}
