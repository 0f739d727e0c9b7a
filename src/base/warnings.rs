//! Troubles that do not fail a request, but that a developer should hear of.

use std::cell::RefCell;
use std::rc::Rc;

use super::{Error, Set};

/// Collects warnings, and lets each kind through once. Its clones share them.
#[derive(Clone, Default)]
pub struct Warnings(Rc<RefCell<(Set<String>, Vec<Error>)>>);

impl Warnings {
    /// Adds a `bad-response` with this message, unless there has been one about `subject`.
    pub fn once(&self, subject: &str, message: impl FnOnce() -> String) {
        self.error_once(subject, || Error::bad(&[&message()]));
    }

    /// Adds any error, unless there has been one about `subject`.
    pub fn error_once(&self, subject: &str, error: impl FnOnce() -> Error) {
        let (subjects, waiting) = &mut *self.0.borrow_mut();
        if subjects.insert(subject.into()) {
            waiting.push(error());
        }
    }

    /// Takes those that have not been reported.
    pub fn take(&self) -> Vec<Error> {
        std::mem::take(&mut self.0.borrow_mut().1)
    }
}
