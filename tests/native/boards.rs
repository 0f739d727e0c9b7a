//! A board in two tabs, while many things happen at once. No card is ever in two columns, or in one that
//! its item contradicts, and at rest each column is the backend's.

use pagefill::engine::{RowState, Usage, ViewId, WriteOutcome};
use serde_json::json;

use crate::world::{Backend, Filter, World, for_seeds};

/// Two columns that share no card, and one that overlaps the first.
const COLUMNS: [u64; 3] = [1, 6, 3];

struct Write {
    tab: usize,
    number: u32,
    job: u32,
    id: u64,
    score: u64,
    /// What the backend has answered, once it has.
    answer: Option<WriteOutcome<crate::world::Native>>,
}

struct Board {
    world: World,
    tabs: Vec<(usize, Vec<ViewId>)>,
    writes: Vec<Write>,
    list: &'static str,
    kind: &'static str,
}

impl Board {
    fn open_tab(&mut self) {
        let tab = self.world.open_tab();
        let spec = |column| json!({ "kind": self.kind, "list": self.list, "query": Filter::numbered(column).query(), "start": 0, "count": 6, "live": true });
        let views = COLUMNS.map(spec).map(|spec| self.world.watch(tab, spec));
        self.tabs.push((tab, views.to_vec()));
    }

    fn check(&self) {
        for (tab, views) in &self.tabs {
            let mut cards = Vec::new();
            for (view, column) in views.iter().zip(COLUMNS) {
                let shown = self.world.shown(*tab, *view);
                for (id, item, row) in shown.ready() {
                    let edited =
                        row.edits.iter().flat_map(|edits| edits.last()).map(|edit| &edit.0["score"]).next();
                    let score = edited.unwrap_or(&item["score"]).as_u64().unwrap();
                    let passing = Filter::numbered(column).select([(id, score)].into_iter());
                    assert_eq!(passing, [id], "tab {tab}: card {id} contradicts column {column}: {shown}");
                    assert!(column == 3 || !cards.contains(&id), "tab {tab}: card {id} is in two columns");
                    cards.push(id);
                }
            }
        }
    }

    fn run_for(&mut self, millis: u64) {
        let until = self.world.now + millis;
        while self.world.advance(until) {
            self.check();
        }
    }

    fn begin(&mut self, tab: usize, score: u64) {
        let ready = self.world.tabs[tab].views.values().flat_map(|view| view.ready()).map(|(id, ..)| id);
        let ids: Vec<u64> = ready.filter(|id| self.writes.iter().all(|write| write.id != *id)).collect();
        if !ids.is_empty() {
            let id = self.world.random.pick(&ids);
            self.world.trace(tab, || format!("moves {id} to {}", score % 3));
            let spec = json!({ "collection": "posts", "ids": [id], "optimistic": { "$fn": "edit", "score": score } });
            let (number, job) = self.world.begin_write(tab, spec);
            self.writes.push(Write { tab, number, job, id, score, answer: None });
        }
    }

    /// The backend takes a write or, if it has, its answer arrives.
    fn step_write(&mut self, index: usize) {
        let (world, write) = (&mut self.world, &mut self.writes[index]);
        if let Some(outcome) = write.answer.take() {
            world.trace(write.tab, || format!("ends the move of {}: {}", write.id, outcome.result.is_some()));
            world.end_write(write.tab, write.number, write.id, outcome);
            self.writes.remove(index);
        } else if world.tabs[write.tab].done.iter().any(|(job, _)| *job == write.job) {
            write.answer = Some(if world.random.percent(20) || world.faults.failed_replies > 0 {
                WriteOutcome { is_refused: world.random.percent(50), ..WriteOutcome::of(None, Usage::Ignore) }
            } else {
                world.backend.write(write.id, Some(write.score), 0);
                let item = Backend::item(write.id, world.backend.post(write.id), 0);
                WriteOutcome::of(
                    Some(item.into()),
                    world.random.pick(&[Usage::Store, Usage::Store, Usage::Ignore]),
                )
            });
        }
    }
}

#[test]
fn no_card_is_in_a_wrong_column_whatever_happens_at_once() {
    for_seeds(1500, |seed| {
        let mut world = World::new(seed, 0);
        let count = world.random.pick(&[6, 14, 30]);
        for id in 1..=count {
            let score = world.random.below(1000);
            world.backend.write(id, Some(score), 0);
        }
        world.options[0] = json!({ "minRefreshInterval": 0 });
        world.options[1] = if seed % 2 == 0 { json!({ "versionField": "version" }) } else { json!({}) };
        let (list, kind) =
            (world.random.pick(&["ruled", "ruled-pages"]), world.random.pick(&["page", "feed"]));
        // In the other runs, nothing calls for a last refresh, which would heal what went wrong.
        let is_harsh = seed % 4 < 2;
        let mut board = Board { world, tabs: Vec::new(), writes: Vec::new(), list, kind };
        (0..2).for_each(|_| board.open_tab());
        for _ in 0..30 {
            let random = &mut board.world.random;
            let (place, id, score) = (random.below(2) as usize, 1 + random.below(count), random.below(1000));
            let (tab, view) = (board.tabs[place].0, random.pick(&board.tabs[place].1));
            let is_free = board.writes.iter().all(|write| write.id != id);
            match random.below(14) {
                0..3 => board.begin(tab, score),
                3..8 if !board.writes.is_empty() => {
                    let index = random.below(board.writes.len() as u64);
                    board.step_write(index as usize);
                }
                8 if is_free => {
                    board.world.backend.write(id, Some(score), 0);
                    let (item, op) = (
                        Backend::item(id, board.world.backend.post(id), 0),
                        board.world.random.pick(&["put", "patch"]),
                    );
                    board.world.trace(tab, || format!("{op} of {id} to {}", score % 3));
                    let change =
                        json!([{ "op": op, "collection": "posts", "id": id, "item": item, "fields": item }]);
                    board.world.act(tab, |engine| engine.apply(&change.into(), true)).unwrap();
                }
                9 if is_harsh => board.world.backend.write(id, Some(score), 0),
                10 => board.world.act(tab, |engine| engine.check_view(view, score % 2 == 0)),
                11 if is_harsh || board.writes.iter().all(|write| write.tab != tab) => {
                    board.writes.retain(|write| write.tab != tab);
                    if !is_harsh {
                        board.run_for(200);
                    }
                    board.world.kill(tab);
                    board.tabs.remove(place);
                    board.open_tab();
                }
                12 if is_harsh => board.world.faults.failed_replies = random.pick(&[0, 0, 100]),
                _ => {}
            }
            board.check();
            let pause = board.world.random.pick(&[0, 5, 20, 100]);
            board.run_for(pause);
        }
        board.world.faults.failed_replies = 0;
        while !board.writes.is_empty() {
            board.step_write(0);
            board.run_for(50);
        }
        board.run_for(100_000);
        for (tab, view) in board
            .tabs
            .clone()
            .into_iter()
            .flat_map(|(tab, views)| views.into_iter().map(move |view| (tab, view)))
        {
            if is_harsh {
                board.world.act(tab, |engine| engine.check_view(view, false));
                board.run_for(100_000);
            }
            let shown = board.world.shown(tab, view);
            let order = board.world.backend.select(Filter::of(&shown.spec));
            let wanted = &order[..order.len().min(shown.rows.len().max(6))];
            let case = format!("tab {tab}, {view:?}, {kind} of {list}: {shown} of {order:?}");
            assert_eq!((&shown.ids()[..], shown.status.total), (wanted, Some(order.len() as u64)), "{case}");
            assert!(
                shown.rows.iter().all(|row| row.state == RowState::Ready) && !shown.status.stale,
                "{case}"
            );
        }
        let errors = board.world.tabs.iter().flat_map(|tab| &tab.errors);
        assert_eq!(errors.filter(|error| error.message.contains("is wrong")).count(), 0);
    });
}
