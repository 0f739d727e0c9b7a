//! Time buckets: spans of the UTC calendar, numbered from 1970.

use crate::base::fields::before;
use crate::base::time::{self, DAY};
use crate::base::{Error, Millis};

const MAX_BUCKETS: i64 = 100_000;

/// The length of a bucket.
#[derive(Clone, Copy)]
pub struct Unit {
    /// In milliseconds, or 0 for a unit that is counted in months.
    millis: i64,
    months: i64,
    /// How much of an ISO 8601 time names the bucket.
    label_len: usize,
}

impl Unit {
    /// The unit with this name.
    pub fn named(name: &str) -> Self {
        let (millis, months, label_len) = match name {
            "hour" => (DAY / 24, 0, 13),
            "day" => (DAY, 0, 10),
            "month" => (0, 1, 7),
            _ => (0, 12, 4),
        };
        Self { millis, months, label_len }
    }

    /// The number of the bucket that holds `time`.
    pub fn number(self, time: Millis) -> i64 {
        let time = time.clamp(-1e15, 1e15).floor() as i64;
        if self.millis > 0 {
            return time.div_euclid(self.millis);
        }
        let (year, month, _) = time::date_from_days(time.div_euclid(DAY));
        ((year - 1970) * 12 + month - 1).div_euclid(self.months)
    }

    /// When a bucket starts.
    pub fn start(self, number: i64) -> Millis {
        let months = number * self.months;
        let days = time::days_from_date(1970 + months.div_euclid(12), months.rem_euclid(12) + 1, 1);
        (number * self.millis + days * DAY) as f64
    }

    /// A bucket's name, such as `2026-01`.
    pub fn label(self, number: i64) -> String {
        before(&time::format(self.start(number) as i64), self.label_len).into()
    }

    /// The placeholders that a bucket's requests have.
    pub fn placeholders(self, number: i64) -> Vec<(&'static str, String)> {
        let edge = |number| time::format(self.start(number) as i64);
        vec![("bucket", self.label(number)), ("bucketStart", edge(number)), ("bucketEnd", edge(number + 1))]
    }

    /// The first bucket of the range from `from` up to `to`, and how many it has.
    pub fn range(self, from: Millis, to: Millis) -> Result<(i64, i64), Error> {
        let first = self.number(from);
        let count = if to > from { self.number(to - 1.0) - first + 1 } else { 0 };
        if count > MAX_BUCKETS {
            return Err(Error::limit(&["the range has more than 100,000 buckets"]));
        }
        Ok((first, count))
    }

    /// `score` in milliseconds, where it is in seconds: only then is it anywhere near its bucket.
    pub fn in_millis(self, number: i64, score: f64) -> f64 {
        let distance = |time: f64| (time - self.start(number)).abs();
        if self.number(score) != number && distance(score * 1000.0) < distance(score) {
            score * 1000.0
        } else {
            score
        }
    }
}
