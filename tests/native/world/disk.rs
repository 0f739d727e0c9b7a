//! An object store with transactions that apply whole or not at all.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use pagefill::store::{Commit, Outcome, Record, Transaction};

use super::Native;

#[derive(Default)]
pub(crate) struct Disk(pub(crate) RefCell<BTreeMap<String, Record<Native>>>);

impl Transaction<Native> for Disk {
    type Error = ();

    async fn get(&self, keys: &[String]) -> Result<Vec<Option<Record<Native>>>, ()> {
        Ok(self.read(keys))
    }

    async fn under(&self, prefix: &str) -> Result<Vec<Record<Native>>, ()> {
        Ok(self.0.borrow().values().filter(|record| record.key.starts_with(prefix)).cloned().collect())
    }

    async fn ranked(&self, from: u64, count: u32) -> Result<Vec<Record<Native>>, ()> {
        let mut records: Vec<_> =
            self.0.borrow().values().filter(|record| record.rank >= from).cloned().collect();
        records.sort_by_key(|record| record.rank);
        records.truncate(count as usize);
        Ok(records)
    }

    fn put(&self, record: &Record<Native>) {
        self.0.borrow_mut().insert(record.key.clone(), record.clone());
    }

    fn delete(&self, key: &str, prefix: bool) {
        self.0.borrow_mut().retain(|its, _| if prefix { !its.starts_with(key) } else { its != key });
    }
}

impl Disk {
    pub(crate) fn read(&self, keys: &[String]) -> Vec<Option<Record<Native>>> {
        keys.iter().map(|key| self.0.borrow().get(key).cloned()).collect()
    }

    pub(crate) fn commit(&self, commit: &Commit<Native>) -> Outcome {
        match pin!(commit.run(self)).poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(Ok(outcome)) => outcome,
            _ => unreachable!("this disk neither waits nor fails"),
        }
    }
}
