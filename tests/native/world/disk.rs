//! An object store with transactions that apply whole or not at all.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use pagefill::json::Json;
use pagefill::store::{Commit, Committed, Record, Transaction, make_room};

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

    /// Commits, unless that would leave more than `quota` bytes of JSON.
    pub(crate) fn commit(
        &self,
        commit: &Commit<Native>,
        term: f64,
        quota: Option<usize>,
    ) -> Option<Committed> {
        let Some(quota) = quota else { return Some(finish(commit.run(self, term))) };
        let before = self.0.borrow().clone();
        let outcome = finish(commit.run(self, term));
        let bytes = |record: &Record<Native>| record.body.text().map_or(0, |text| text.len());
        if self.0.borrow().values().filter(|record| record.rank > 0).map(bytes).sum::<usize>() <= quota {
            return Some(outcome);
        }
        self.0.replace(before);
        None
    }

    pub(crate) fn make_room(&self, erased: Option<&str>) -> (u64, u32) {
        finish(make_room(self, erased))
    }
}

fn finish<T>(work: impl Future<Output = Result<T, ()>>) -> T {
    match pin!(work).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(Ok(result)) => result,
        _ => unreachable!("this disk neither waits nor fails"),
    }
}
