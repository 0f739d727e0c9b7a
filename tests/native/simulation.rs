//! Deterministic simulation: tabs that read, write, clear, freeze and die at random, under faults
//! of the network, the disk and the clock. The promises of `docs/freshness.md` are checked after
//! every step: 1 to 3 by the world, 7 in `outages.rs`, scopes in `scopes.rs`, and the rest here.

use pagefill::engine::ViewId;
use std::collections::{BTreeMap, HashMap};

use pagefill::engine::{Missed, RowState, Usage, Wake, WriteOutcome};
use pagefill::json::Json;
use pagefill::store::Head;
use serde_json::{Value, json};

use crate::world::backend::{LISTS, TWO_WAY_LISTS};
use crate::world::{
    Backend, Faults, Filter, HOUR, Native, START, Sabotage, Versions, World, assert_caught, for_seeds,
};

const POSTS: u64 = 14;
/// Seeds from here on also have feeds that go both ways, optimistic inserts and patches.
const FIRST_SCREENS_SEED: u64 = 1_000_000;
/// Those from here on also have a rude backend.
const FIRST_RUDE_SEED: u64 = 2_000_000;
/// Those from here on also have lists with a rule.
const FIRST_RULE_SEED: u64 = 3_000_000;
/// How often all tabs together may send one request.
const MOST_REPEATS: usize = 150;
const STALE_TIME: u64 = 600_000;

/// What a tab has been promised.
#[derive(Clone, Default)]
struct Promised {
    /// No lower version is fresh.
    floors: Versions,
    /// Nothing is shown that was asked for before this step.
    cleared: u64,
}

impl Promised {
    fn add(&mut self, other: &Self) {
        for (&id, &version) in &other.floors {
            self.floors.insert(id, version.max(self.floors.get(&id).copied().unwrap_or(0)));
        }
        self.cleared = self.cleared.max(other.cleared);
    }
}

fn floor(id: u64, version: u64) -> Promised {
    Promised { floors: [(id, version)].into(), cleared: 0 }
}

/// What is to happen when a job ends.
enum Job {
    /// The app may send the write with this number, for this post: whether it removes, and the step and the count of
    /// clock jumps when it began.
    Write(u32, u64, bool, u64, u64),
    /// A promise begins to hold. With a change, that has then been taken for good.
    Promise(Promised, Option<usize>),
    Read(ViewId, Versions),
    Refresh,
    Wait,
}

/// A write on its way: to the backend and then, with its result, back.
struct Write {
    tab: usize,
    number: u32,
    id: u64,
    removes: bool,
    /// The count of clock jumps when it began.
    upsets: u64,
    began: u64,
    result: Option<(Option<Value>, Promised)>,
}

struct Simulation {
    world: World,
    /// How far the replica lags, at most. Items then have versions.
    lag: u64,
    is_versioned: bool,
    has_clears: bool,
    /// What each tab has been promised, and what a new one is.
    promised: Vec<Promised>,
    durable: Promised,
    notes: Vec<Promised>,
    jobs: BTreeMap<(usize, u32), Job>,
    writes: BTreeMap<(u64, u64), Write>,
    /// The backend's log, with `None` for the changes that a tab has taken for good.
    log: Vec<Option<Value>>,
    /// The version that each row of each view last had.
    seen: HashMap<(usize, ViewId), Versions>,
    removed: Vec<u64>,
    upsets: u64,
    /// Whether there has been a `reset`, which forgets versions.
    has_reset: bool,
    /// Whether it also does what chat and admin screens do.
    has_screens: bool,
    has_rules: bool,
    next_post: u64,
}

impl Simulation {
    fn new(seed: u64, sabotage: Option<Sabotage>) -> Self {
        let mut world = World::new(seed, POSTS);
        let random = &mut world.random;
        let is_versioned = random.percent(50);
        let lag = if is_versioned { random.pick(&[0, 300]) } else { 0 };
        world.faults = Faults {
            latency: random.pick(&[20, 100, 400]),
            failed_replies: random.pick(&[0, 5, 25]),
            // A version that neither the disk nor a new tab has heard of cannot hold a replica back.
            aborted_transactions: if lag > 0 { 0 } else { random.pick(&[0, 0, 3, 20]) },
            hung_transactions: if lag > 0 { 0 } else { random.pick(&[0, 0, 0, 2]) },
            ..Faults::default()
        };
        let (memory, disk) =
            if lag > 0 { (1e9, 1e9) } else { (random.pick(&[1e9, 500.0]), random.pick(&[1e9, 2500.0])) };
        world.backend.lists_versions = is_versioned && random.percent(50);
        world.options = [
            json!({ "staleTime": STALE_TIME, "maxMemoryBytes": memory, "maxDiskBytes": disk, "retry": random.pick(&[0, 2]) }),
            json!({ "versionField": is_versioned.then_some("version") }),
            json!({ "staleTime": random.pick(&[0, STALE_TIME]), "readAhead": seed % 3 }),
        ];
        if (FIRST_RUDE_SEED..).contains(&seed) {
            world.backend.cap = random.pick(&[None, Some(2), Some(3)]);
            world.backend.manners.refuses_deleted = random.pick(&[None, Some(400), Some(404)]);
            world.backend.manners.largest_page = random.pick(&[None, Some(9)]);
        }
        world.sabotage = sabotage;
        let has_clears = lag == 0 && world.random.percent(40);
        let (promised, durable, notes, jobs, writes, log, seen) = Default::default();
        Self {
            world,
            lag,
            is_versioned,
            has_clears,
            promised,
            durable,
            notes,
            jobs,
            writes,
            log,
            seen,
            removed: Vec::new(),
            upsets: 0,
            has_reset: false,
            next_post: POSTS + 1,
            has_rules: seed >= FIRST_RULE_SEED,
            has_screens: seed >= FIRST_SCREENS_SEED,
        }
    }

    fn open_tab(&mut self) {
        self.promised.push(self.durable.clone());
        let tab = self.world.open_tab();
        self.watch(tab);
    }

    fn some_id(&mut self) -> u64 {
        // A few posts get most of the traffic, so that things collide.
        let range = self.world.random.pick(&[3, 3, POSTS]);
        POSTS - self.world.random.below(range)
    }

    fn watch(&mut self, tab: usize) {
        let (ids, random) = ([self.some_id(), self.some_id(), self.some_id()], &mut self.world.random);
        let is_two_way = self.has_screens && random.percent(50);
        let spec = match random.pick(&["ids", "ids", "page", "page", "window", "feed"]) {
            _ if is_two_way => {
                let list = random.pick(&TWO_WAY_LISTS);
                let around = (list != "no-anchor" && random.percent(70)).then(|| 1 + random.below(POSTS));
                let (place, max_rows, live) =
                    (random.below(1 << 30), random.pick(&[4, 8, 100]), random.percent(30));
                json!({ "kind": "feed", "list": list, "count": 4, "place": place, "around": around, "maxRows": max_rows, "live": live })
            }
            "ids" => json!({ "kind": "ids", "ids": ids }),
            kind if self.has_rules && random.percent(80) => {
                let query = Filter::numbered(random.below(Filter::COUNT) * random.below(2)).query();
                let start = if kind == "feed" { 0 } else { 4 * random.below(2) };
                json!({ "kind": kind, "list": random.pick(&["ruled", "ruled-pages"]), "query": query, "start": start, "count": 4 })
            }
            kind => {
                json!({ "kind": kind, "list": random.pick(&LISTS), "start": if kind == "feed" { 0 } else { 4 * random.below(3) }, "count": 4 })
            }
        };
        let view = self.world.watch(tab, spec);
        self.seen.remove(&(tab, view));
    }

    /// Gives whether the post is now deleted.
    fn change_backend(&mut self, id: u64, removes: bool) -> bool {
        // `remove` brings no version, so its tombstone could not tell a restored post from a replica's.
        let removes = removes || (self.is_versioned && self.removed.contains(&id));
        let (post, random) = (self.world.backend.post(id), &mut self.world.random);
        let score = if random.percent(50) { post.score } else { START - 12 * HOUR + random.below(9 * HOUR) };
        let replicated = self.world.now + random.below(self.lag);
        self.world.backend.write(id, Some(score).filter(|_| !removes), replicated);
        self.world.trace(9, || format!("post {id} is now v{}, deleted: {removes}", post.version + 1));
        removes
    }

    fn apply(&mut self, tab: usize, index: usize, promise: Promised) {
        let changes = self.log[index].clone().unwrap();
        self.world.trace(tab, || format!("applies {changes}"));
        let job = self.world.act(tab, |engine| engine.apply(&changes.into(), true)).unwrap();
        self.jobs.insert((tab, job), Job::Promise(promise, Some(index)));
    }

    /// Someone else changes a post, and a tab hears of it.
    fn change_from_outside(&mut self, tab: usize) {
        let (id, removes) = (self.some_id(), self.world.random.percent(10));
        let removes = self.change_backend(id, removes);
        let post = self.world.backend.post(id);
        let version = self.is_versioned.then_some(post.version);
        let change = match self.world.random.below(if self.lag > 0 { 6 } else { 8 }) {
            6 => json!({ "op": "reset" }),
            7 => json!({ "op": "invalidate-all", "collection": "posts" }),
            _ if removes => json!({ "op": "delete", "collection": "posts", "id": id, "version": version }),
            0 | 1 => {
                json!({ "op": "put", "collection": "posts", "item": Backend::item(id, post, self.world.step + 1) })
            }
            _ => json!({ "op": "invalidate", "collection": "posts", "id": id, "version": version }),
        };
        self.has_reset |= change["op"] == "reset";
        self.log.push(Some(json!([change, { "op": "list-invalidate", "collection": "posts" }])));
        self.apply(tab, self.log.len() - 1, floor(id, post.version));
    }

    fn act(&mut self) {
        let tabs = |is_it: &dyn Fn(usize) -> bool| {
            (0..self.world.tabs.len()).filter(|&tab| is_it(tab)).collect::<Vec<_>>()
        };
        let (awake, alive) =
            (tabs(&|tab| self.world.tabs[tab].is_awake()), tabs(&|tab| self.world.tabs[tab].is_alive));
        if awake.is_empty() {
            return self.open_tab();
        }
        let tab = self.world.random.pick(&awake);
        let views: Vec<ViewId> = self.world.tabs[tab]
            .views
            .iter()
            .filter(|(_, view)| view.spec["read"].is_null())
            .map(|(view, _)| *view)
            .collect();
        let view = (!views.is_empty()).then(|| self.world.random.pick(&views));
        if let Some(view) = view.filter(|_| self.has_screens && self.world.random.percent(20)) {
            return self.act_as_screen(tab, view);
        }
        match (self.world.random.below(100), view) {
            (0..14, _) if views.len() < 4 => self.watch(tab),
            (0..20, Some(view)) => self.world.unwatch(tab, view),
            (20..40, _) => {
                // With no version for a deletion, a replica may bring the post back for a while.
                let (id, removes) = (self.some_id(), self.lag == 0 && self.world.random.percent(6));
                // The app's guess at the new score is a wrong one.
                let edit = json!({ "$fn": "edit", "score": START - 5 * HOUR + self.world.step });
                let optimistic = self.world.random.percent(50).then_some(edit);
                let spec = json!({ "collection": "posts", "ids": [id], "remove": removes, "optimistic": optimistic });
                self.world.trace(tab, || format!("begins {spec}"));
                let (number, job) = self.world.begin_write(tab, spec);
                self.jobs.insert((tab, job), Job::Write(number, id, removes, self.world.step, self.upsets));
            }
            (40..52, _) => self.change_from_outside(tab),
            (52..60, _) => {
                let ids = [self.some_id(), self.some_id()];
                let view = self.world.watch(tab, json!({ "kind": "ids", "ids": ids, "read": true }));
                let job = self.world.act(tab, |engine| engine.settle(view));
                self.jobs.insert((tab, job), Job::Read(view, self.promised[tab].floors.clone()));
            }
            (60..64, Some(view)) => {
                self.world.trace(tab, || format!("refreshes {view:?}"));
                self.world.tabs[tab].is_forcing = true;
                let job =
                    self.world.act(tab, |engine| (engine.check_view(view, true), engine.settle(view)).1);
                self.jobs.insert((tab, job), Job::Refresh);
            }
            (64..70, Some(view)) if self.world.shown(tab, view).spec["kind"] == "feed" => {
                let next = self.world.random.percent(70);
                self.world.trace(tab, || format!("moves feed {view:?}; next: {next}"));
                self.world
                    .act(tab, |engine| if next { engine.next_page(view, 0) } else { engine.show_new(view) });
            }
            (70..73, _) => self.world.act(tab, |engine| engine.handle_wake(Wake::Focus)),
            (73..81, _) if alive.len() < 4 => self.open_tab(),
            (81..87, _) => {
                self.world.kill(tab);
                self.jobs.retain(|(its, _), _| *its != tab);
            }
            (87..90, _) => self.world.freeze(tab),
            (90..94, _) => {
                let (tab, missed) = (self.world.random.pick(&alive), self.world.random.percent(50));
                // What the disk could not take lives in messages alone.
                let is_sound =
                    self.world.faults.aborted_transactions + self.world.faults.hung_transactions == 0;
                self.world.thaw(tab, missed && is_sound);
            }
            (94, _) => {
                self.world.skew += self.world.random.pick(&[-3_600_000, -20_000, 20_000, 3_600_000]);
                self.world.trace(9, || "the clock jumps".into());
                self.upsets += 1;
            }
            (95..99, _) if self.has_clears => {
                self.world.trace(tab, || "clears".into());
                let job = self.world.act(tab, |engine| engine.clear());
                self.jobs.insert(
                    (tab, job),
                    Job::Promise(Promised { cleared: self.world.step, ..Promised::default() }, None),
                );
            }
            _ => {
                let job = self.world.act(tab, |engine| engine.flush());
                self.jobs.insert((tab, job), Job::Wait);
            }
        }
    }

    fn act_as_screen(&mut self, tab: usize, view: ViewId) {
        let (is_feed, choice) =
            (self.world.shown(tab, view).spec["kind"] == "feed", self.world.random.below(10));
        self.world.trace(tab, || format!("screen action {choice} on {view:?}"));
        match choice {
            0..3 if is_feed => self.world.act(tab, |engine| engine.previous_page(view)),
            3..6 if is_feed => self.world.act(tab, |engine| engine.next_page(view, 0)),
            6 if is_feed => self.world.act(tab, |engine| engine.set_live(view, true)),
            7 | 8 => self.begin_insert(tab, view),
            9 => self.patch_from_outside(tab),
            _ => {}
        }
    }

    /// Inserts a new post, optimistically, into the list that the view shows.
    fn begin_insert(&mut self, tab: usize, view: ViewId) {
        let (shown, id) = (self.world.shown(tab, view).spec.clone(), self.next_post);
        if !shown["list"].is_string() || shown["list"] == "merge" {
            return;
        }
        self.next_post += 1;
        let (item, random) = (json!({ "mark": id, "score": START - HOUR }), &mut self.world.random);
        let into = shown["query"]["rule"]
            .is_null()
            .then(|| json!([{ "name": shown["list"], "query": shown["query"] }]));
        let spec = json!({ "collection": "posts", "ids": [], "optimistic": item, "shown": item, "key": format!("pagefill-draft-{id}"), "into": into, "matchBy": random.percent(70).then_some("mark") });
        self.world.trace(tab, || format!("begins {spec}"));
        let (number, job) = self.world.begin_write(tab, spec);
        self.jobs.insert((tab, job), Job::Write(number, id, false, self.world.step, self.upsets));
    }

    /// Someone else changes a post, and a tab hears only the fields that have changed.
    fn patch_from_outside(&mut self, tab: usize) {
        let id = self.some_id();
        if self.world.backend.post(id).deleted || self.removed.contains(&id) {
            return;
        }
        self.change_backend(id, false);
        let post = self.world.backend.post(id);
        let change = json!({ "op": "patch", "collection": "posts", "id": id, "fields": { "version": post.version, "score": post.score } });
        self.log.push(Some(json!([change, { "op": "list-invalidate", "collection": "posts" }])));
        self.apply(tab, self.log.len() - 1, floor(id, post.version));
    }

    fn send_write(&mut self, write: Write) {
        let at = self.world.now + self.world.random.below(3 * self.world.faults.latency);
        let turn = self.world.step * 1000 + self.world.random.below(1000);
        let free = (turn..).find(|&turn| !self.writes.contains_key(&(at, turn))).unwrap();
        self.writes.insert((at, free), write);
    }

    /// Whether a replica's copy may have been taken because, by the clock, a minute has passed.
    fn has_outlasted_versions(&self) -> bool {
        self.lag > 0 && self.upsets > 0
    }

    fn is_disk_sound(&self) -> bool {
        self.world.faults.aborted_transactions + self.world.faults.hung_transactions == 0
    }

    fn advance_write(&mut self, mut write: Write) {
        let (tab, id) = (write.tab, write.id);
        let Some((result, promise)) = write.result.clone() else {
            let mut fails = self.world.random.percent(self.world.faults.failed_replies);
            let is_insert = id > POSTS;
            let commits = !fails || is_insert || self.world.random.percent(50);
            if is_insert {
                self.world.backend.write(id, Some(START - HOUR), self.world.now);
            }
            if commits && !is_insert {
                self.removed.extend(write.removes.then_some(id));
                fails |= self.change_backend(id, write.removes) && !write.removes;
            }
            let post = self.world.backend.post(id);
            // Without its result, nothing tells a replica's copy from the new one.
            let promise = if commits && (!fails || self.lag == 0) {
                floor(id, post.version)
            } else {
                Promised::default()
            };
            // The intent speaks for the write from now on, even if its tab dies.
            if self.lag == 0 && write.upsets == self.upsets && self.is_disk_sound() && !self.has_clears {
                self.durable.add(&promise);
            } else {
                self.log.push(Some(json!([{ "op": "invalidate", "collection": "posts", "id": id }, { "op": "list-invalidate", "collection": "posts" }])));
            }
            write.result = Some(((!fails).then(|| Backend::item(id, post, write.began)), promise));
            return self.send_write(write);
        };
        if self.world.tabs[tab].is_awake() {
            let use_result = !write.removes && self.world.random.percent(50);
            let mut usage = if use_result { Usage::Store } else { Usage::Ignore };
            // An insert may answer with no item, and an update with only some fields.
            let is_terse = self.has_screens && self.world.random.percent(30);
            let result = result.map(|item| {
                if is_terse && id > POSTS && !use_result && self.lag == 0 { json!("ok") } else { item }
            });
            if is_terse && use_result && id <= POSTS {
                usage = Usage::Merge;
            }
            self.world.trace(tab, || format!("ends write {}: {result:?}, used: {use_result}", write.number));
            let outcome = WriteOutcome::of(result.map(Native::from), usage);
            let job = self.world.end_write(tab, write.number, id, outcome);
            self.jobs.insert((tab, job), Job::Promise(promise, None));
        } else if self.world.tabs[tab].is_alive {
            self.send_write(write);
        }
    }

    fn end_jobs(&mut self, tab: usize) {
        for note in std::mem::take(&mut self.world.tabs[tab].notes) {
            self.promised[tab].add(&self.notes[note as usize]);
        }
        for (number, error) in std::mem::take(&mut self.world.tabs[tab].done) {
            match self.jobs.remove(&(tab, number)) {
                Some(Job::Write(number, id, removes, began, upsets)) => {
                    self.send_write(Write { tab, number, id, removes, upsets, began, result: None })
                }
                Some(Job::Promise(promise, change)) if error.is_none() => {
                    self.world.trace(tab, || {
                        format!("is promised {:?}, cleared {}", promise.floors, promise.cleared)
                    });
                    self.promised[tab].add(&promise);
                    self.durable.add(&promise);
                    self.world.note(tab, self.notes.len() as u64);
                    self.notes.push(promise);
                    change.into_iter().for_each(|index| self.log[index] = None);
                }
                Some(Job::Read(view, floors)) => {
                    for (id, item, _) in self.world.shown(tab, view).ready() {
                        assert!(
                            item["version"].as_u64() >= floors.get(&id).copied() || self.lag > 0,
                            "promise 4: a read gave {item}"
                        );
                    }
                    self.world.unwatch(tab, view);
                }
                _ => {}
            }
        }
        self.world.tabs[tab].is_forcing =
            self.jobs.iter().any(|((owner, _), job)| *owner == tab && matches!(job, Job::Refresh));
    }

    fn check(&mut self) {
        for tab in 0..self.world.tabs.len() {
            if !self.world.tabs[tab].is_awake() {
                continue;
            }
            self.end_jobs(tab);
            let promised = &self.promised[tab];
            for (view, shown) in
                self.world.tabs[tab].views.iter().filter(|(_, shown)| shown.spec["read"].is_null())
            {
                let last = self.seen.remove(&(tab, *view)).unwrap_or_default();
                let mut now = Versions::new();
                for (id, item, row) in shown.ready().filter(|(.., row)| row.edits.is_none()) {
                    let version = item["version"].as_u64().unwrap();
                    let is_old = Some(version) < promised.floors.get(&id).copied();
                    assert!(
                        !is_old || row.stale || self.has_outlasted_versions(),
                        "promise 4: tab {tab}, view {view:?} shows {item} as fresh"
                    );
                    assert!(
                        !self.is_versioned
                            || (self.has_reset && row.stale)
                            || self.has_outlasted_versions()
                            || Some(&version) >= last.get(&id),
                        "promise 5: tab {tab} went back to {item}"
                    );
                    assert!(
                        item["asked"].as_u64() >= Some(promised.cleared),
                        "promise 8: tab {tab} shows {item}"
                    );
                    now.insert(id, version);
                }
                self.seen.insert((tab, *view), now);
                shown.assert_no_double();
                for row in shown.rows.iter().filter(|row| row.state == RowState::Missing) {
                    let was_deleted =
                        self.world.backend.posts[&row.id.parse().unwrap()].iter().any(|post| post.deleted);
                    assert!(was_deleted, "promise 6: {} is taken for absent", row.id);
                }
            }
        }
    }

    fn check_disk(&self) {
        let (disk, mut bytes) = (self.world.disk.0.borrow(), 0);
        for record in disk.values() {
            let text = format!("{} {:?}", record.key, record.body.text());
            assert!(!text.contains("draft"), "a temporary ID is stored: {text}");
        }
        for record in disk.values().filter(|record| record.rank > 0) {
            bytes += u64::from(Head::read(&record.head).unwrap().bytes);
            let asked = Native::parse(&record.body.text().unwrap()).and_then(|item| item.0["asked"].as_u64());
            let is_old = asked.is_some_and(|asked| asked < self.durable.cleared);
            assert!(!is_old || self.world.missed == Missed::Clear, "promise 8: {} is stored", record.key);
        }
        assert_eq!(
            disk.get("usage").map_or("0\t", |usage| &usage.head),
            format!("{bytes}\t"),
            "the bytes are miscounted"
        );
        assert!(
            bytes as f64 <= self.world.options[0]["maxDiskBytes"].as_f64().unwrap(),
            "the disk is over its budget"
        );
    }

    /// Lets things happen, until `limit` or until nothing more does.
    fn run_until(&mut self, limit: u64) {
        loop {
            self.check();
            let next = self.writes.first_key_value().map(|((at, _), _)| *at).filter(|at| *at <= limit);
            if self.world.advance(next.unwrap_or(limit)) {
                continue;
            }
            let Some(at) = next else { return self.check_disk() };
            self.world.now = self.world.now.max(at);
            let (_, write) = self.writes.pop_first().unwrap();
            self.advance_write(write);
        }
    }

    /// Ends the faults, and checks that every view comes to match the backend.
    fn converge(&mut self) {
        self.world.trace(9, || "the faults end".into());
        // The disk may have refused the intent of a write that is still on its way.
        self.upsets += u64::from(!self.is_disk_sound());
        self.world.faults = Faults { latency: 20, ..Faults::default() };
        (0..self.world.tabs.len()).for_each(|tab| self.world.thaw(tab, false));
        for tab in (0..self.world.tabs.len()).filter(|&tab| self.world.tabs[tab].is_alive).collect::<Vec<_>>()
        {
            // What the disk refused, such as an erasure, goes with the next commit.
            self.world.act(tab, |engine| engine.catch_up());
        }
        self.run_until(u64::MAX);
        assert!(self.jobs.is_empty(), "promise 9: jobs hang: {:?}", self.jobs.keys());
        self.open_tab();
        for index in 0..self.log.len() {
            // A change that no tab took for good is heard of again, as from a stream that resumes.
            if let Some(changes) = &mut self.log[index] {
                let id = changes[0]["id"].as_u64().or(changes[0]["item"]["id"].as_u64());
                id.into_iter().for_each(|id| {
                    changes[0] = json!({ "op": "invalidate", "collection": "posts", "id": id })
                });
                self.apply(self.world.tabs.len() - 1, index, Promised::default());
            }
        }
        self.run_until(u64::MAX);
        if self.lag > 0 {
            self.world.now += 2 * STALE_TIME + 2 * HOUR;
        }
        let views: Vec<(usize, ViewId)> = self
            .world
            .tabs
            .iter()
            .enumerate()
            .flat_map(|(tab, its)| its.views.keys().map(move |view| (tab, *view)))
            .collect();
        for next_step in [false, true] {
            for &(tab, view) in &views {
                let is_feed = self.world.shown(tab, view).spec["kind"] == "feed";
                self.world.trace(tab, || format!("checks {view:?}"));
                self.world.act(tab, |engine| {
                    if next_step && is_feed { engine.show_new(view) } else { engine.check_view(view, false) }
                });
            }
            self.run_until(u64::MAX);
            views.iter().for_each(|&(tab, view)| self.assert_unbroken(tab, view));
        }
        for (tab, view) in views {
            self.assert_matches(tab, view);
        }
    }

    /// A feed that goes both ways shows neighbours only, and knows where the list ends.
    fn assert_unbroken(&self, tab: usize, view: ViewId) {
        let (shown, order) = (self.world.shown(tab, view), self.world.backend.order());
        let (ids, place) =
            (shown.ids(), format!("tab {tab}, view {view:?}, {}: {shown} of {order:?}", shown.spec));
        if let Some(most) = shown.spec["maxRows"].as_u64() {
            let start = order.iter().position(|id| Some(id) == ids.first()).unwrap_or(0);
            assert!(order[start..].starts_with(&ids) && ids.len() as u64 <= most, "{place}");
            assert!(ids.len() >= order.len().min(4) || shown.status.new_count > 0, "{place}");
            assert!(shown.status.has_next || start + ids.len() == order.len(), "{place}");
            assert!(shown.status.has_previous || start == shown.status.new_count as usize, "{place}");
        }
    }

    fn assert_matches(&self, tab: usize, view: ViewId) {
        let (shown, backend) = (self.world.shown(tab, view), &self.world.backend);
        let place = format!("tab {tab}, view {view:?}, {}: {shown}", shown.spec);
        assert!(shown.status.listed && !shown.status.fetching && shown.status.error.is_none(), "{place}");
        if let Some(start) = shown.spec["start"].as_u64().or(shown.spec["place"].as_u64().map(|_| 0)) {
            let count = if shown.spec["kind"] == "feed" { shown.rows.len().max(4) } else { 4 };
            let order = backend.select(Filter::of(&shown.spec));
            assert_eq!(
                shown.ids(),
                order.iter().copied().skip(start as usize).take(count).collect::<Vec<_>>(),
                "{place}"
            );
            assert!(shown.status.total.is_none_or(|total| total == order.len() as u64), "{place}");
        }
        for row in &shown.rows {
            let post = backend.post(row.id.parse().unwrap());
            let version = row.handle.as_ref().map(|item| item.0["version"].as_u64().unwrap());
            let wanted =
                if post.deleted { (RowState::Missing, None) } else { (RowState::Ready, Some(post.version)) };
            assert_eq!(
                ((row.state, version), row.edits.is_some()),
                (wanted, false),
                "post {} in {place}",
                row.id
            );
        }
    }
}

fn simulate(seed: u64, sabotage: Option<Sabotage>) {
    let mut simulation = Simulation::new(seed, sabotage);
    for _ in 0..60 {
        simulation.act();
        let scale = simulation.world.random.pick(&[0, 1, 1, 8]) * simulation.world.faults.latency / 2;
        let until = simulation.world.now + simulation.world.random.below(scale);
        simulation.run_until(until);
        simulation.world.now = simulation.world.now.max(until);
    }
    simulation.converge();
    simulation.world.requests.sort();
    let repeated = simulation.world.requests.chunk_by(String::eq).find(|same| same.len() > MOST_REPEATS);
    assert_eq!(repeated.map(|same| &same[0]), None, "a request is sent in a loop");
}

#[test]
fn the_promises_hold_under_every_fault() {
    for_seeds(1000, |seed| simulate(seed, None));
}

#[test]
fn they_hold_on_chat_and_admin_screens() {
    for_seeds(1000, |seed| simulate(FIRST_SCREENS_SEED + seed, None));
}

#[test]
fn they_hold_against_a_rude_backend() {
    for_seeds(500, |seed| simulate(FIRST_RUDE_SEED + seed, None));
}

#[test]
fn they_hold_for_lists_with_a_rule() {
    for_seeds(500, |seed| simulate(FIRST_RULE_SEED + seed, None));
}

#[test]
fn seeds_with_rare_races_pass() {
    let seeds = [
        ("a late clear in a thawed tab", 61467),
        ("a reshuffled feed", 62214),
        ("two failing tabs", 83780),
        ("a refresh that a batch has answered", 7766),
        ("one cursor at two positions", 26852),
        ("an older copy on disk after a reset", 84717),
        ("a live feed whose rows are in two spans", FIRST_SCREENS_SEED + 255),
        ("an anchor that moves during a walk", FIRST_SCREENS_SEED + 14210),
        ("a jump to a head that has since grown", FIRST_SCREENS_SEED + 23799),
        ("a late reply at the end of a span that was left", FIRST_SCREENS_SEED + 31836),
        ("a late reply for a span that was left", FIRST_SCREENS_SEED + 64437),
        ("a row that moves up into a merged page", FIRST_SCREENS_SEED + 67501),
        ("a row that moves down during a walk", FIRST_SCREENS_SEED + 72623),
        ("a moved row in the page that a stale feed waits for", FIRST_SCREENS_SEED + 5536),
        ("a page read ahead that has only a moved row", FIRST_SCREENS_SEED + 34707),
    ];
    for (race, seed) in seeds {
        assert!(std::panic::catch_unwind(|| simulate(seed, None)).is_ok(), "{race}");
    }
}

#[test]
fn taking_a_safeguard_out_is_caught() {
    for (safeguard, promise) in [
        (Sabotage::Freshness, "promise 1"),
        (Sabotage::Abort, "promise 2"),
        (Sabotage::Lease, "promise 4"),
        (Sabotage::Intent, "promise 4"),
        (Sabotage::Version, "promise 5"),
        (Sabotage::Failure, "promise 6"),
        (Sabotage::Epoch, "promise 8"),
        (Sabotage::Backoff, "promise 9"),
    ] {
        assert_caught(promise, |seed| simulate(seed, Some(safeguard)));
    }
}
