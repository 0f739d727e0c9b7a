//! Definitions, and the app's commands to its views.

use crate::base::Error;
use crate::engine::{Engine, Job, Patch, ViewId, Wake};
use crate::json::Json;
use crate::source::read_ids;

impl<J: Json> Engine<J> {
    /// Defines a collection, or replaces its options.
    pub fn define_collection(&mut self, name: &str, options: &J) -> Result<(), Error> {
        let collection = self.cx.catalog.define_collection(name, options)?;
        if self.cx.catalog[collection].policy.persist {
            self.cx.storage.start_using();
        }
        Ok(())
    }

    /// Defines a list, or replaces its options.
    pub fn define_list(&mut self, collection: &str, name: &str, options: &J) -> Result<(), Error> {
        let list = self.cx.catalog.define_list(collection, name, options)?;
        self.orders.define(&self.cx, list);
        if self.cx.catalog[list].policy.persist {
            self.cx.storage.start_using();
        }
        Ok(())
    }

    /// Says whether anybody wants [`Effect::Event`](crate::engine::Effect::Event)s.
    pub fn listen(&mut self, is_listening: bool) {
        self.cx.io.listen(is_listening);
    }

    /// What a view of `spec` would show from memory. Starts nothing.
    pub fn peek(&mut self, spec: &J) -> Result<Option<Patch<J>>, Error> {
        self.with_views(|views, below| views.peek(below, spec))
    }

    /// Stops watching.
    pub fn unwatch(&mut self, view: ViewId) {
        self.with_views(|views, below| views.unwatch(below, view));
    }

    /// A further subscriber has come, which wakes a view that `clear()` emptied.
    pub fn rejoin(&mut self, view: ViewId) {
        self.views.rejoin(&mut self.cx, view);
    }

    /// Checks the age of all that the view shows. With `force`, it is all fetched again.
    pub fn check_view(&mut self, view: ViewId, force: bool) {
        self.views.check(&mut self.cx, view, force);
    }

    /// Starts a job that ends when the view has nothing in flight.
    pub fn settle(&mut self, view: ViewId) -> Job {
        self.views.settle(&mut self.cx, view)
    }

    /// Moves a window, or pre-warming.
    pub fn set_range(&mut self, view: ViewId, start: u64, count: u32) {
        self.with_views(|views, below| views.set_range(below, view, start, count));
    }

    /// Gives a view of IDs the `ids` of `spec`.
    pub fn set_ids(&mut self, view: ViewId, spec: &J) -> Result<(), Error> {
        read_ids(spec).map(|ids| self.views.set_ids(&mut self.cx, view, ids))
    }

    /// Shows a feed's new rows.
    pub fn show_new(&mut self, view: ViewId) {
        self.with_views(|views, below| views.show_new(below, view));
    }

    /// Loads a feed's next page. The app has `shown` rows, which may be `initialData` alone.
    pub fn next_page(&mut self, view: ViewId, shown: usize) {
        self.with_views(|views, below| views.show_more(below, view, shown));
    }

    /// Loads a feed's previous page.
    pub fn previous_page(&mut self, view: ViewId) {
        self.with_views(|views, below| views.show_previous(below, view));
    }

    /// Says whether a feed shows its new rows at once.
    pub fn set_live(&mut self, view: ViewId, is_live: bool) {
        self.views.set_live(view, is_live);
    }

    /// Answers [`Effect::Poll`](crate::engine::Effect::Poll).
    pub fn poll(&mut self, view: ViewId, is_visible: bool) {
        self.views.poll(&mut self.cx, view, is_visible);
    }

    /// Answers [`Effect::ReadAhead`](crate::engine::Effect::ReadAhead).
    pub fn read_ahead(&mut self, view: ViewId, is_allowed: bool) {
        self.views.read_ahead(&mut self.cx, view, is_allowed);
    }

    /// Refreshes what is watched and stale, if the options say so.
    pub fn handle_wake(&mut self, wake: Wake) {
        let settings = self.cx.catalog.settings();
        self.handle_resume();
        self.with_views(|views, below| views.resume_ahead(below));
        if wake == Wake::Online {
            self.network.retry_now(&mut self.cx);
        }
        if if wake == Wake::Focus { settings.refetch_on_focus } else { settings.refetch_on_reconnect } {
            self.views.poll_all(&mut self.cx);
        }
    }
}
