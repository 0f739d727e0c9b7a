//! Tabs over one disk and one backend, in virtual time. The world plays the part of the browser
//! driver, and what it does wrong on purpose is in [`Faults`].

pub(crate) mod backend;
mod disk;
mod filter;
mod json;
mod random;
mod tab;

use std::collections::{BTreeMap, HashMap, VecDeque};

use pagefill::base::{Code, Error};
use pagefill::engine::{Effect, Engine, Missed, Surroundings, Timer, ViewId, WriteOutcome};
use pagefill::source::{Reply, Request};
use pagefill::store::{Commit, Committed, Ledger, Notice, Record, TERMS};
use serde_json::{Value, json};

pub(crate) use backend::Backend;
pub(crate) use filter::Filter;
pub(crate) use json::Native;
pub(crate) use random::{Random, assert_caught, for_seeds};
pub(crate) use tab::{Shown, Tab};

/// When the world begins.
pub(crate) const START: u64 = 1_767_225_600_000;
pub(crate) const HOUR: u64 = 3_600_000;
/// No test takes this many steps, unless something goes round in circles.
const MAX_STEPS: u64 = 60_000;

/// Chances in percent, and delays in milliseconds.
#[derive(Clone, Copy, Default)]
pub(crate) struct Faults {
    pub(crate) latency: u64,
    pub(crate) failed_replies: u64,
    pub(crate) aborted_transactions: u64,
    pub(crate) hung_transactions: u64,
    /// Whether no transaction ever ends.
    pub(crate) is_disk_dead: bool,
    /// The bytes that the browser lets the disk have.
    pub(crate) quota: Option<usize>,
}

/// A safeguard that is taken out, to show that the simulation notices.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sabotage {
    /// A new view asks for its items whether or not they are fresh.
    Freshness,
    /// A request that is replaced is not aborted.
    Abort,
    Lease,
    Intent,
    /// The engine is not told of `versionField`.
    Version,
    /// A failed batch is taken for an empty one.
    Failure,
    /// Storage has no deadline.
    Deadline,
    /// Nothing is read from the disk.
    Disk,
    Epoch,
    /// Keys do not name their scope.
    Scope,
    /// The disk takes the data of a tab whose term is over.
    Term,
    /// A request's backoff never ends.
    Backoff,
}

/// Something that reaches a tab.
pub(crate) enum Input {
    Reply(u32, Result<Reply<Native>, Error>),
    Read(u32, Result<Vec<Option<Record<Native>>>, Error>),
    Commit(Result<Committed, Error>),
    Timer(Timer, u64),
    Lock(u32, bool),
    Message(String),
    /// A note of the test's own, which comes after all messages sent before it.
    Note(u64),
}

enum Event {
    Serve(u32, String, u64),
    Read(u32, Vec<String>),
    Commit(Box<Commit<Native>>),
    Input(Input),
}

pub(crate) struct World {
    pub(crate) random: Random,
    pub(crate) now: u64,
    /// How far the tabs' clock is from `now`.
    pub(crate) skew: i64,
    pub(crate) step: u64,
    pub(crate) faults: Faults,
    pub(crate) sabotage: Option<Sabotage>,
    pub(crate) backend: Backend,
    pub(crate) disk: disk::Disk,
    /// Options for the cache, the collection and each list.
    pub(crate) options: [Value; 3],
    pub(crate) tabs: Vec<Tab>,
    /// The URLs asked for.
    pub(crate) requests: Vec<String>,
    /// The scope of the tabs that are opened.
    pub(crate) scope: &'static str,
    /// Whose cookie the tabs share, if they do, and whose data the request made at each step has got.
    pub(crate) cookie: Option<&'static str>,
    pub(crate) askers: HashMap<u64, &'static str>,
    /// The note in localStorage, and the tabs that may take it back, as `js/base/missed.ts` keeps it.
    pub(crate) missed: Missed,
    missed_owners: Vec<usize>,
    events: BTreeMap<(u64, u64), (usize, Event)>,
    disk_free: u64,
    /// For each lock, the tabs that want it, its holder first.
    locks: BTreeMap<String, VecDeque<(usize, u32)>>,
    serial: u64,
    traces: bool,
}

impl World {
    /// A world whose backend has the posts from 1 to `count`, in falling order.
    pub(crate) fn new(seed: u64, count: u64) -> Self {
        let mut backend = Backend::default();
        (1..=count).for_each(|id| backend.write(id, Some(Self::score(count, id)), 0));
        Self {
            random: Random::new(seed),
            now: START,
            skew: 0,
            step: 0,
            faults: Faults { latency: 20, ..Faults::default() },
            sabotage: None,
            backend,
            disk: Default::default(),
            options: [json!({}), json!({}), json!({})],
            tabs: Vec::new(),
            requests: Vec::new(),
            scope: "",
            cookie: None,
            askers: HashMap::new(),
            missed: Missed::Nothing,
            missed_owners: Vec::new(),
            events: BTreeMap::new(),
            disk_free: 0,
            locks: BTreeMap::new(),
            serial: 0,
            traces: std::env::var("TRACE").is_ok(),
        }
    }

    /// Scores are times: the first posts are spread over hours 12 to 3 before the start.
    fn score(count: u64, id: u64) -> u64 {
        START - 12 * HOUR + 9 * HOUR * id / (count + 1)
    }

    pub(crate) fn trace(&self, tab: usize, text: impl FnOnce() -> String) {
        if self.traces {
            println!("{:>5} {:>7} tab {tab}: {}", self.step, self.now - START, text());
        }
    }

    fn lacks(&self, safeguard: Sabotage) -> bool {
        self.sabotage == Some(safeguard)
    }

    pub(crate) fn open_tab(&mut self) -> usize {
        let with = |mut options: Value, more: &Value| {
            options.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
            Native::from(options)
        };
        let surroundings = Surroundings {
            seed: self.random.below(u64::MAX),
            has_disk: true,
            has_locks: true,
            can_authorize: false,
            missed: self.missed,
            is_disk_empty: false,
        };
        let scope = if self.lacks(Sabotage::Scope) { "" } else { self.scope };
        let mut engine = Engine::new(&self.options[0].clone().into(), scope, surroundings).unwrap();
        let collection = if self.lacks(Sabotage::Version) { &json!({}) } else { &self.options[1] };
        engine
            .define_collection("posts", &with(json!({ "items": { "url": "/items?ids={ids}" } }), collection))
            .unwrap();
        for name in backend::OTHER_LISTS.iter().chain(&backend::LISTS).chain(&backend::TWO_WAY_LISTS) {
            engine.define_list("posts", name, &with(backend::list_options(name), &self.options[2])).unwrap();
        }
        self.tabs.push(Tab::new(engine, self.scope));
        let tab = self.tabs.len() - 1;
        self.missed_owners.push(tab);
        self.trace(tab, || "opens".into());
        self.act(tab, |_| ());
        tab
    }

    pub(crate) fn kill(&mut self, tab: usize) {
        self.trace(tab, || "dies".into());
        self.tabs[tab].is_alive = false;
        self.tabs[tab].views.clear();
        self.unlock(tab, None);
    }

    pub(crate) fn supersede(&mut self, tab: usize) {
        self.trace(tab, || "is superseded".into());
        self.tabs[tab].is_superseded = true;
        self.tabs[tab].engine.supersede();
    }

    pub(crate) fn freeze(&mut self, tab: usize) {
        self.trace(tab, || "freezes".into());
        self.tabs[tab].held.get_or_insert_default();
        self.unlock(tab, None);
    }

    /// Resumes a tab, which may have `missed` the other tabs' messages.
    pub(crate) fn thaw(&mut self, tab: usize, missed: bool) {
        let Some(held) = self.tabs[tab].held.take() else { return };
        self.trace(tab, || format!("thaws; missed messages: {missed}"));
        self.act(tab, Engine::handle_resume);
        if missed {
            self.tabs[tab].behind_until = self.disk_free.max(self.now) + 4 * self.faults.latency;
        }
        for input in
            held.into_iter().filter(|input| !missed || !matches!(input, Input::Message(_) | Input::Note(_)))
        {
            self.deliver(tab, input);
        }
    }

    /// Runs a command, and all that follows in the same tick.
    pub(crate) fn act<T>(&mut self, tab: usize, command: impl FnOnce(&mut Engine<Native>) -> T) -> T {
        let result = self.command(tab, command);
        self.dispatch(tab);
        result
    }

    fn command<T>(&mut self, tab: usize, command: impl FnOnce(&mut Engine<Native>) -> T) -> T {
        self.step += 1;
        assert!(self.step < MAX_STEPS, "livelock");
        self.tabs[tab].engine.set_time(self.now.saturating_add_signed(self.skew) as f64);
        command(&mut self.tabs[tab].engine)
    }

    /// Watches a view of the posts.
    pub(crate) fn watch(&mut self, tab: usize, mut spec: Value) -> ViewId {
        spec["collection"] = "posts".into();
        if spec.get("list").is_some() && spec.get("query").is_none() {
            spec["query"] = json!({ "key": "{}", "params": {}, "from": START - 13 * HOUR, "to": START });
        }
        let view = self.command(tab, |engine| engine.watch(&spec.clone().into())).unwrap();
        self.trace(tab, || format!("watches {view:?}: {spec}"));
        self.tabs[tab].views.insert(view, Shown::new(spec));
        self.dispatch(tab);
        if self.lacks(Sabotage::Freshness) {
            self.act(tab, |engine| engine.check_view(view, true));
        }
        view
    }

    pub(crate) fn unwatch(&mut self, tab: usize, view: ViewId) {
        self.trace(tab, || format!("unwatches {view:?}"));
        self.tabs[tab].views.remove(&view);
        self.act(tab, |engine| engine.unwatch(view));
    }

    /// Gives the write's number, and the job after which it may be sent.
    pub(crate) fn begin_write(&mut self, tab: usize, spec: Value) -> (u32, u32) {
        self.act(tab, |engine| {
            let number = engine.queue_write(&spec.clone().into()).unwrap();
            spec["ids"][0].as_u64().into_iter().for_each(|id| predict(engine, id));
            (number, engine.begin_write(number))
        })
    }

    /// Ends a write of the post `id`. Gives the job that ends when that is durable.
    pub(crate) fn end_write(
        &mut self,
        tab: usize,
        number: u32,
        id: u64,
        outcome: WriteOutcome<Native>,
    ) -> u32 {
        self.act(tab, |engine| (engine.end_write(number, outcome), predict(engine, id)).0)
    }

    pub(crate) fn shown(&self, tab: usize, view: ViewId) -> &Shown {
        &self.tabs[tab].views[&view]
    }

    /// Sends the other tabs a note, behind the messages under way.
    pub(crate) fn note(&mut self, from: usize, note: u64) {
        self.tell_others(from, || Input::Note(note));
    }

    fn tell_others(&mut self, from: usize, input: impl Fn() -> Input) {
        for tab in 0..self.tabs.len() {
            if tab == from || self.tabs[tab].scope != self.tabs[from].scope {
                continue;
            }
            let at = self.tabs[tab].channel_free.max(self.now + self.random.below(self.faults.latency));
            self.tabs[tab].channel_free = at;
            self.schedule(at, tab, Event::Input(input()));
        }
    }

    fn schedule(&mut self, at: u64, tab: usize, event: Event) {
        self.serial += 1;
        self.events.insert((at, self.serial), (tab, event));
    }

    fn dispatch(&mut self, tab: usize) {
        for patch in self.tabs[tab].engine.dispatch() {
            let shown = self.tabs[tab].views.get_mut(&patch.view).unwrap();
            shown.patch(&patch);
            self.trace(tab, || format!("view {:?} shows {}", patch.view, self.shown(tab, patch.view)));
        }
        for effect in self.tabs[tab].engine.poll_effects() {
            self.carry_out(tab, effect);
        }
        for (_, id) in self.tabs[tab].engine.poll_rebased() {
            self.act(tab, |engine| predict(engine, id.parse().unwrap()));
        }
    }

    fn carry_out(&mut self, tab: usize, effect: Effect<Native>) {
        match effect {
            Effect::Abort(_) if self.lacks(Sabotage::Abort) => {}
            Effect::Timer(Timer::Storage(_) | Timer::Jobs, _) if self.lacks(Sabotage::Deadline) => {}
            Effect::Timer(Timer::Flight(_), _) if self.lacks(Sabotage::Backoff) => {}
            Effect::Read(..) | Effect::Commit(_) if self.faults.is_disk_dead => {}
            Effect::Send(number, request) => {
                let url = if let Request::Call { .. } = request { "over" } else { request.url() }.to_string();
                self.trace(tab, || format!("asks {number}: {url}"));
                self.tabs[tab].begin_request(number, &url);
                self.requests.push(url.clone());
                self.askers.insert(self.step, self.cookie.unwrap_or(self.tabs[tab].scope));
                let at = self.now + self.random.below(self.faults.latency);
                self.schedule(at, tab, Event::Serve(number, url, self.step));
            }
            Effect::Abort(number) => _ = self.tabs[tab].live.remove(&number),
            Effect::Read(number, keys) => self.transact(tab, Event::Read(number, keys)),
            Effect::Commit(commit) => self.transact(tab, Event::Commit(commit)),
            Effect::Timer(timer, delay) => {
                self.tabs[tab].timers.insert(timer, self.serial + 1);
                let event = Event::Input(Input::Timer(timer, self.serial + 1));
                match delay {
                    Some(delay) => self.schedule(self.now + delay.ceil() as u64, tab, event),
                    None => _ = self.tabs[tab].timers.remove(&timer),
                }
            }
            Effect::Lock(lock, name) => {
                let line = self.locks.entry(name).or_default();
                line.push_back((tab, lock));
                if line.len() == 1 {
                    self.schedule(self.now, tab, Event::Input(Input::Lock(lock, false)));
                }
            }
            Effect::Unlock(lock) => self.unlock(tab, Some(lock)),
            Effect::Broadcast(message) => self.tell_others(tab, || Input::Message(message.clone())),
            Effect::Missed(missed) => {
                self.trace(tab, || format!("missed {missed:?}"));
                let is_own = self.missed == Missed::Nothing || self.missed_owners.contains(&tab);
                if missed != Missed::Nothing {
                    self.missed_owners = if is_own { vec![tab] } else { Vec::new() };
                }
                if missed > self.missed || (missed == Missed::Nothing && is_own) {
                    self.missed = missed;
                }
            }
            Effect::Done(job, error) => self.tabs[tab].done.push((job, error)),
            Effect::Report(error, _) => {
                self.trace(tab, || format!("reports {error:?}"));
                self.tabs[tab].errors.push(error);
            }
            Effect::Superseded => self.supersede(tab),
            Effect::Cleared => self.trace(tab, || "is cleared".into()),

            Effect::Authorize | Effect::Event(_) => {}
        }
    }

    /// Releases one of the tab's locks, or all.
    fn unlock(&mut self, tab: usize, lock: Option<u32>) {
        let goes = |&(owner, number): &(usize, u32)| owner == tab && lock.is_none_or(|lock| lock == number);
        let mut heirs = Vec::new();
        for line in self.locks.values_mut() {
            let was_held = line.front().is_some_and(goes);
            line.retain(|wish| !goes(wish));
            heirs.extend(line.front().copied().filter(|_| was_held));
        }
        for (next, number) in heirs {
            self.schedule(self.now, next, Event::Input(Input::Lock(number, true)));
        }
    }

    /// Transactions run one at a time, in the order in which they began.
    fn transact(&mut self, tab: usize, event: Event) {
        let hang = if self.random.percent(self.faults.hung_transactions) { 5000 } else { 0 };
        self.disk_free = self.disk_free.max(self.now) + self.random.below(self.faults.latency / 4) + hang;
        self.schedule(self.disk_free, tab, event);
    }

    fn tamper(&self, commit: &mut Commit<Native>) {
        let stored = self.disk.read(std::slice::from_ref(&commit.keys.scope)).pop().flatten();
        let stored = stored.and_then(|record| Ledger::read(&record)).unwrap_or_default();
        let is_fenced = stored.epoch != commit.known.epoch;
        match self.sabotage {
            Some(Sabotage::Term) => _ = self.disk.0.borrow_mut().remove(TERMS),
            Some(Sabotage::Lease) if !is_fenced => commit.known = stored,
            Some(Sabotage::Epoch) if is_fenced => commit.known = stored,
            Some(Sabotage::Intent) => commit.notices.retain(|notice| !matches!(notice, Notice::Hold(_))),
            _ => {}
        }
    }

    /// Commits as the browser's driver does: over the quota, it makes room and tries once more.
    fn commit(&mut self, tab: usize, commit: &Commit<Native>) -> Result<Committed, Error> {
        let full = || Error::new(Code::Storage, &["over the quota"]);
        if let Some(outcome) = self.disk.commit(commit, self.tabs[tab].term, self.faults.quota) {
            return Ok(outcome);
        }
        let erased = commit.erase.map(|_| commit.keys.scope.as_str());
        if erased.is_none() && !self.tabs[tab].engine.may_make_room() {
            return Err(full());
        }
        let (bytes, evicted) = self.disk.make_room(erased);
        self.tabs[tab].engine.handle_room(full(), bytes, evicted);
        self.disk.commit(commit, self.tabs[tab].term, self.faults.quota).ok_or_else(full)
    }

    fn answer(&mut self, url: &str, asked: u64) -> Result<Reply<Native>, Error> {
        if self.random.percent(self.faults.failed_replies) {
            if self.lacks(Sabotage::Failure) && url.starts_with("/items") {
                return Ok(Reply::new(200, Some(json!([]).into())));
            }
            let unreadable =
                Reply::new(if url == "over" { 500 } else { 200 }, Some(json!({ "error": "down" }).into()));
            return self.random.pick(&[
                Err(Error::new(Code::Network, &["offline"])),
                Ok(Reply::new(503, None)),
                Ok(Reply::new(400, None)),
                Ok(unreadable),
            ]);
        }
        if let Some(status) = self.backend.refusal(url) {
            return Ok(Reply::new(status, None));
        }
        let query = |user| json!({ "key": format!("{{\"user\":{user}}}"), "params": { "user": user } });
        let body = if url == "over" {
            (0..4).map(query).collect()
        } else {
            self.backend.serve(url, self.now, asked)
        };
        Ok(Reply::new(200, Some(body.into())))
    }

    /// Takes the next event, unless it is after `limit`. Gives whether there was one.
    pub(crate) fn advance(&mut self, limit: u64) -> bool {
        let Some(entry) = self.events.first_entry().filter(|entry| entry.key().0 <= limit) else {
            return false;
        };
        let ((at, _), (tab, event)) = entry.remove_entry();
        if matches!(&event, Event::Input(Input::Timer(timer, serial)) if self.tabs[tab].timers.get(timer) != Some(serial))
        {
            return true;
        }
        self.now = self.now.max(at);
        let is_aborted = !self.tabs[tab].is_alive || self.random.percent(self.faults.aborted_transactions);
        let aborted = || Error::new(Code::Storage, &["aborted"]);
        let input = match event {
            Event::Serve(number, url, asked) => {
                let reply = Input::Reply(number, self.answer(&url, asked));
                let slow = if self.random.percent(self.faults.failed_replies) { 20 } else { 1 };
                let at = self.now + self.random.below(self.faults.latency * slow);
                self.schedule(at, tab, Event::Input(reply));
                return true;
            }
            Event::Read(number, _) if is_aborted => Input::Read(number, Err(aborted())),
            Event::Read(number, keys) if self.lacks(Sabotage::Disk) => {
                Input::Read(number, Ok(vec![None; keys.len()]))
            }
            Event::Read(number, keys) => Input::Read(number, Ok(self.disk.read(&keys))),
            Event::Commit(_) if is_aborted => Input::Commit(Err(aborted())),
            Event::Commit(mut commit) => {
                self.tamper(&mut commit);
                let puts = || {
                    commit
                        .puts
                        .iter()
                        .map(|put| format!("{}{}", put.key, if put.head.stale { "~" } else { "" }))
                        .collect::<Vec<_>>()
                        .join(" ")
                };
                self.trace(tab, || {
                    format!(
                        "commits at {}, erase {:?}: {:?} {}",
                        commit.known.seq,
                        commit.erase,
                        commit.notices,
                        puts()
                    )
                });
                Input::Commit(self.commit(tab, &commit))
            }
            Event::Input(input) => input,
        };
        self.deliver(tab, input);
        true
    }

    pub(crate) fn deliver(&mut self, tab: usize, input: Input) {
        if !self.tabs[tab].is_alive {
            return;
        } else if let Some(held) = &mut self.tabs[tab].held {
            return held.push(input);
        }
        self.trace(tab, || match &input {
            Input::Reply(number, reply) => format!(
                "reply {number}: {:?}",
                reply
                    .as_ref()
                    .map(|reply| (reply.status, reply.body.as_ref().map(|body| body.0.to_string())))
            ),
            Input::Read(_, result) => format!(
                "read {:?}",
                result.as_ref().map(|records| records
                    .iter()
                    .flatten()
                    .map(|record| format!("{} {}", record.key, record.head).replace(['\t', '"'], " "))
                    .collect::<Vec<_>>())
            ),
            Input::Commit(result) => {
                format!("committed {:?}", result.as_ref().map(|outcome| outcome.after.seq))
            }
            Input::Timer(timer, _) => format!("{timer:?}"),
            Input::Lock(_, waited) => format!("lock; waited: {waited}"),
            Input::Message(message) => format!("message {message:?}"),
            Input::Note(note) => format!("note {note}"),
        });
        match input {
            Input::Reply(number, reply) => {
                if self.tabs[tab].end_request(number, reply.as_ref().is_ok_and(|reply| reply.status == 200)) {
                    self.act(tab, |engine| engine.handle_reply(number, reply));
                }
            }
            Input::Read(number, result) => self.act(tab, |engine| engine.handle_read(number, result)),
            Input::Commit(result) => self.act(tab, |engine| engine.handle_commit(result)),
            Input::Timer(timer, serial) if self.tabs[tab].timers.get(&timer) == Some(&serial) => {
                self.act(tab, |engine| engine.handle_timer(timer));
            }
            Input::Timer(..) => {}
            Input::Lock(lock, waited) => self.act(tab, |engine| engine.handle_lock(lock, waited)),
            Input::Message(message) => self.act(tab, |engine| engine.handle_message(&message)),
            Input::Note(_) if self.now <= self.tabs[tab].behind_until => {}
            Input::Note(note) => self.tabs[tab].notes.push(note),
        }
    }

    /// Runs until nothing more happens.
    pub(crate) fn settle(&mut self) {
        while self.advance(u64::MAX) {}
    }
}

/// Runs a post's optimistic edits, as `js/host/optimistic.ts` does. Each may give it another score.
fn predict(engine: &mut Engine<Native>, id: u64) {
    let edits = engine.edits("posts", &id.to_string());
    let edited = edits.split_first().map(|(base, edits)| {
        let mut item = (*base.0).clone();
        edits
            .iter()
            .filter_map(|edit| edit.0["score"].as_u64())
            .for_each(|score| Filter::fill(&mut item, score));
        Native::from(item)
    });
    engine.predict("posts", &id.to_string(), edited.as_ref());
}

/// For each ID, a version.
pub(crate) type Versions = HashMap<u64, u64>;
