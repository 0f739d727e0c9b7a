//! A run from the head, and its refresh. A refresh walks the list from the head into a second
//! run, page by page, while readers go on seeing the first.

use super::{Pager, Push, Run, Stretch};
use crate::base::{Ask, Error, Paging, Shape, Stamp, Tick};

/// A run that can be refreshed.
#[derive(Default)]
pub struct Chain {
    /// What readers see.
    pub run: Option<Run>,
    /// The refresh under way, or the first load.
    pub walk: Option<Run>,
    /// How many entries the walk must have before readers see it.
    pub goal: usize,
}

impl Chain {
    /// The run that the next reply is for.
    pub fn growing(&mut self) -> &mut Run {
        if self.run.is_none() || self.walk.is_some() {
            return self.walk.get_or_insert_default();
        }
        self.run.get_or_insert_default()
    }

    /// The next request.
    pub fn ask(&mut self, pager: &Pager, shape: Shape, size: u32) -> Ask {
        self.growing().ask(pager, shape, size)
    }

    /// Takes the reply to [`Chain::ask`]. A reply may predate the `pushes`, which it must not undo.
    pub fn grow(
        &mut self,
        paging: Paging,
        ask: &Ask,
        stretch: &Stretch,
        stamp: Stamp,
        pushes: &[(Tick, Push)],
    ) -> Result<(), Error> {
        let run = self.growing();
        run.grow(paging, ask, stretch, stamp)?;
        let began = run.marks.first().map_or(0, |mark| mark.stamp.lease);
        let since = if self.walk.is_some() { began } else { stamp.lease };
        for (_, push) in pushes.iter().filter(|(tick, _)| *tick > since) {
            let run = self.growing();
            let total = run.total;
            // An entry that belongs on top is on top already, unless this is the first page.
            if push.delete || push.entry.score.is_some() || push.is_last || ask.offset == 0 {
                run.push(push);
            }
            if ask.offset > 0 {
                run.total = total;
            }
        }
        Ok(())
    }

    /// Shows the walk to readers, if it has gone far enough.
    pub fn settle(&mut self) {
        let done = |walk: &mut Run| self.run.is_none() || walk.ended || walk.entries().len() >= self.goal;
        if let Some(mut walk) = self.walk.take_if(done) {
            if let Some(old) = &self.run {
                walk.adopt_tail(old);
            }
            self.replace(walk);
        }
    }

    /// Puts `run` in the place of what readers see.
    pub fn replace(&mut self, mut run: Run) {
        run.saved = self.run.as_ref().map_or(0, |old| {
            old.entries().iter().zip(run.entries()).take(old.saved).take_while(|(a, b)| a == b).count()
        });
        self.run = Some(run);
        self.goal = 0;
    }

    /// About its size in JSON.
    pub fn bytes(&self) -> usize {
        self.run.as_ref().map_or(0, Run::bytes)
    }
}
