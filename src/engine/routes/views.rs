//! Definitions, and the app's commands to its views.

use crate::base::{Error, Side};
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
        self.with_views(|views, below| views.step(below, view, |steps, _| steps.shows_new = true));
    }

    /// Loads a feed's next page. The app has `shown` rows, which may be `initialData` alone.
    pub fn next_page(&mut self, view: ViewId, shown: usize) {
        self.with_views(|views, below| {
            views.step(below, view, |steps, size| {
                (steps.pages[Side::After], steps.least) = (true, if shown > 0 { shown + size } else { 0 })
            })
        });
    }

    /// Loads a feed's previous page.
    pub fn previous_page(&mut self, view: ViewId) {
        self.with_views(|views, below| views.step(below, view, |steps, _| steps.pages[Side::Before] = true));
    }

    /// Says whether a feed shows its new rows at once.
    pub fn set_live(&mut self, view: ViewId, is_live: bool) {
        self.views.set_live(view, is_live);
    }

    /// Says how the page stands, which decides whether views poll and read ahead.
    pub fn set_page_state(&mut self, is_visible: bool, may_read_ahead: bool) {
        self.views.set_page_state(is_visible, may_read_ahead);
    }

    /// Refreshes what is watched and stale, if the options say so.
    pub fn handle_wake(&mut self, wake: Wake) {
        let settings = self.cx.catalog.settings();
        if wake == Wake::Stream {
            return self.views.retry_failed(&mut self.cx);
        }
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
