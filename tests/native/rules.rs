//! Lists with a rule, against a plain backend: whatever a view shows before the backend has said so
//! is what the backend then says.

use std::cell::Cell;
use std::collections::BTreeMap;

use pagefill::engine::{RowState, Usage, ViewId, WriteOutcome};
use serde_json::{Value, json};

use crate::world::{Backend, Filter, World, for_seeds};

/// A write that the backend has yet to answer. With no score, it removes its post.
struct Write {
    number: u32,
    id: u64,
    score: Option<u64>,
}

struct Model {
    world: World,
    writes: Vec<Write>,
    next_id: u64,
    /// The orders that have been opened, and the views that have just opened on one of those again.
    /// Such an order may be from long ago, and is only as good as any stale one.
    orders: Vec<Value>,
    revisits: Vec<ViewId>,
}

impl Model {
    fn new(seed: u64) -> Self {
        let mut world = World::new(seed, 0);
        let count = world.random.pick(&[3, 12, 40]);
        for id in 1..=count {
            let score = world.random.below(1000);
            world.backend.write(id, Some(score), 0);
        }
        world.options[0] = json!({ "minRefreshInterval": 0 });
        world.open_tab();
        Self { world, writes: Vec::new(), next_id: count + 1, orders: Vec::new(), revisits: Vec::new() }
    }

    fn open(&mut self, filter: Filter, count: u64) -> ViewId {
        let random = &mut self.world.random;
        let kind = random.pick(&["page", "window", "feed"]);
        let start = if kind == "feed" { 0 } else { count * random.pick(&[0, 0, 0, 1]) };
        let list = random.pick(&["ruled", "ruled-pages"]);
        let view = self.world.watch(0, json!({ "kind": kind, "list": list, "query": filter.query(), "start": start, "count": count, "live": true }));
        let order = json!([list, filter.query()]);
        self.revisits.extend(self.orders.contains(&order).then_some(view));
        self.orders.push(order);
        view
    }

    /// The backend's order, were every write under way to succeed.
    fn expected(&self, filter: Filter) -> Vec<u64> {
        let backend = &self.world.backend;
        let mut scores: BTreeMap<_, _> =
            backend.order().into_iter().map(|id| (id, Some(backend.post(id).score))).collect();
        scores.extend(self.writes.iter().map(|write| (write.id, write.score)));
        filter.select(scores.into_iter().filter_map(|(id, score)| Some((id, score?))))
    }

    /// Checks every view. One may lack its last rows, unless it is `at_rest`.
    fn check(&self, at_rest: bool) {
        for (_, shown) in self.world.tabs[0].views.iter().filter(|(view, _)| !self.revisits.contains(view)) {
            let (order, spec) = (self.expected(Filter::of(&shown.spec)), &shown.spec);
            let place = format!(
                "{} from {} of {}: {shown} of {order:?}",
                spec["kind"], spec["start"], spec["query"]["key"]
            );
            let rows =
                shown.rows.iter().filter(|row| !matches!(row.state, RowState::Removed | RowState::Missing));
            for row in rows.clone() {
                let id = row.id.trim_start_matches("pagefill-draft-").parse().unwrap();
                assert_eq!(order.get(row.position as usize), Some(&id), "{place}");
            }
            let wanted = order.get(spec["start"].as_u64().unwrap() as usize..).unwrap_or(&[]);
            assert!(
                shown.status.total.is_none_or(|total| total == order.len() as u64 || !shown.status.listed),
                "{place}"
            );
            let least = wanted.len().min(spec["count"].as_u64().unwrap() as usize);
            assert!(!at_rest || (rows.count() >= least && !shown.status.stale), "{place}");
        }
        assert!(self.world.tabs[0].errors.is_empty(), "{:?}", self.world.tabs[0].errors);
    }

    /// A post that some view shows, and that no write is changing.
    fn shown_post(&mut self) -> Option<u64> {
        let ready = self.world.tabs[0].views.values().flat_map(|view| view.ready()).map(|(id, ..)| id);
        let ids: Vec<u64> = ready.filter(|id| self.writes.iter().all(|write| write.id != *id)).collect();
        (!ids.is_empty()).then(|| self.world.random.pick(&ids))
    }

    fn begin(&mut self) {
        let (score, choice) = (self.world.random.below(1000), self.world.random.below(10));
        let (id, score, spec) = match self.shown_post() {
            Some(id) if choice < 7 => {
                (id, Some(score), json!({ "ids": [id], "optimistic": { "$fn": "edit", "score": score } }))
            }
            Some(id) if choice < 8 => (id, None, json!({ "ids": [id], "remove": true, "optimistic": true })),
            _ => {
                let (id, mut item) = (self.next_id, json!({ "id": self.next_id }));
                self.next_id += 1;
                Filter::fill(&mut item, score);
                (
                    id,
                    Some(score),
                    json!({ "ids": [], "optimistic": item, "shown": item, "key": format!("pagefill-draft-{id}") }),
                )
            }
        };
        let mut spec: Value = spec;
        spec["collection"] = "posts".into();
        self.world.trace(0, || format!("begins {spec}"));
        let number = self.world.begin_write(0, spec).0;
        self.writes.push(Write { number, id, score });
    }

    fn item(&self, id: u64) -> Value {
        Backend::item(id, self.world.backend.post(id), 0)
    }

    fn end(&mut self) {
        let Write { number, id, score } =
            self.writes.remove(self.world.random.below(self.writes.len() as u64) as usize);
        let outcome = if self.world.random.percent(30) {
            WriteOutcome {
                is_refused: self.world.random.percent(50),
                ..WriteOutcome::of(None, Usage::Ignore)
            }
        } else {
            self.world.backend.write(id, score, 0);
            WriteOutcome::of(
                Some(self.item(id).into()),
                if score.is_some() { Usage::Store } else { Usage::Ignore },
            )
        };
        self.world.trace(0, || format!("ends the write of {id}: {}", outcome.result.is_some()));
        self.world.end_write(0, number, id, outcome);
    }

    /// Someone else changes a post, and the change feed says so.
    fn push(&mut self) {
        let (Some(id), score) = (self.shown_post(), self.world.random.below(1000)) else { return };
        self.world.backend.write(id, Some(score), 0);
        let (item, op) = (self.item(id), self.world.random.pick(&["put", "patch"]));
        let change = json!([{ "op": op, "collection": "posts", "id": id, "item": item, "fields": item }]);
        self.world.trace(0, || format!("applies {change}"));
        self.world.act(0, |engine| engine.apply(&change.into(), true)).unwrap();
    }
}

#[test]
fn every_row_shown_early_is_the_backends() {
    let (opened, proven) = (Cell::new(0), Cell::new(0));
    for_seeds(400, |seed| {
        let mut model = Model::new(seed);
        let count = model.world.random.pick(&[4, 10, 50]);
        model.open(Filter::numbered(0), count);
        model.world.settle();
        for _ in 0..8 {
            let views: Vec<ViewId> = model.world.tabs[0].views.keys().copied().collect();
            if views.len() > 3 {
                let view = model.world.random.pick(&views);
                model.world.unwatch(0, view);
            }
            // The backend answers nothing until all of these are done.
            for _ in 0..6 {
                match model.world.random.below(10) {
                    0..2 => {
                        let filter = Filter::numbered(model.world.random.below(Filter::COUNT));
                        let view = model.open(filter, 4);
                        opened.set(opened.get() + 1);
                        proven.set(proven.get() + u64::from(!model.world.shown(0, view).rows.is_empty()));
                    }
                    2..6 => model.begin(),
                    6..9 if !model.writes.is_empty() => model.end(),
                    _ => model.push(),
                }
                model.check(false);
            }
            while !model.writes.is_empty() {
                model.end();
                model.check(false);
            }
            model.world.settle();
            model.revisits.clear();
            model.check(true);
        }
    });
    assert!(proven.get() * 4 > opened.get(), "{} of {} views were proven", proven.get(), opened.get());
}
