//! Versions, compared exactly: never through floats or whole milliseconds.

use std::rc::Rc;

use super::fields::{before, digits, span, split};
use super::{Millis, time};

/// Added to a timestamp's seconds, so that the years from 0 on are positive.
const SECONDS_BEFORE_1970: i64 = 70_000_000_000;

/// A number or timestamp, spelt so that byte order is numeric order: a letter for the count of
/// whole digits, those digits, and then the fraction's, with no zeros at the end.
#[derive(Clone, PartialEq, PartialOrd, Debug)]
pub struct Version(pub Rc<str>);

impl Version {
    /// Reads a decimal number that is not negative, or a time in ISO 8601.
    pub fn parse(text: &str) -> Option<Self> {
        if let Some(instant) = time::parse(text) {
            return Self::spell(
                &((instant.seconds + SECONDS_BEFORE_1970) as u64).to_string(),
                instant.fraction,
            );
        }
        let (whole, fraction) = split(text, b'.');
        Self::spell(whole, fraction.unwrap_or(""))
    }

    fn spell(whole: &str, fraction: &str) -> Option<Self> {
        digits(before(whole, 1))?;
        let whole = span(whole, |&byte| byte == b'0').1;
        let zeros = fraction.bytes().rev().take_while(|&byte| byte == b'0').count();
        let all = [whole, before(fraction, fraction.len() - zeros)].concat();
        if all.len() > 50 || !span(&all, u8::is_ascii_digit).1.is_empty() {
            return None;
        }
        let mut text = String::from(char::from(b'A' + whole.len() as u8));
        text.push_str(&all);
        Some(Self(text.into()))
    }

    /// The inverse of [`Version::stored`].
    pub fn restore(text: &str) -> Option<Self> {
        (!text.is_empty()).then(|| Self(text.into()))
    }

    /// The stored form, which is empty for no version.
    pub fn stored(version: &Option<Self>) -> &str {
        version.as_ref().map_or("", |version| &version.0)
    }

    /// Whether it is the whole number after `earlier`, so that no version can lie between them.
    pub fn follows(&self, earlier: &Self) -> bool {
        let whole = |version: &Self| {
            let (length, number) = version.0.split_at_checked(1)?;
            (usize::from(length.as_bytes()[0].wrapping_sub(b'A')) == number.len())
                .then(|| digits(number).unwrap_or(0))
        };
        whole(self).zip(whole(earlier)).is_some_and(|(own, earlier)| own.checked_sub(1) == Some(earlier))
    }

    /// The time that it may stand for: that of ISO 8601, or seconds or milliseconds since 1970. No
    /// count of edits is as large.
    pub fn time(&self) -> Option<Millis> {
        let (length, number) = self.0.split_at_checked(1)?;
        let whole = digits(before(number, usize::from(length.as_bytes()[0].wrapping_sub(b'A'))))? as i64;
        match whole {
            1_000_000_000..10_000_000_000 => Some(whole as f64 * 1000.0),
            SECONDS_BEFORE_1970..100_000_000_000 => Some((whole - SECONDS_BEFORE_1970) as f64 * 1000.0),
            1_000_000_000_000..10_000_000_000_000 => Some(whole as f64),
            _ => None,
        }
    }

    /// Whether it is a time, which two edits may share.
    pub fn is_time(&self) -> bool {
        self.time().is_some()
    }

    /// Whether a copy that was fetched `at` may have been edited again within its time.
    pub fn is_recent(&self, at: Millis) -> bool {
        self.time().is_some_and(|time| at - time < 60_000.0)
    }

    /// Whether both versions are known, and `a` is the lower.
    pub fn below(a: &Option<Self>, b: &Option<Self>) -> bool {
        a.is_some() && a < b
    }
}
