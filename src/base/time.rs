//! ISO 8601 and the UTC calendar, in integers. Days are counted in eras of 400 years that start
//! in March, so that the leap day comes last.

use super::fields::{after, digits, span};

/// Milliseconds in a day.
pub const DAY: i64 = 86_400_000;
const DAYS_IN_ERA: i64 = 146_097;
const DAYS_TO_1970: i64 = 719_468;

/// A point in time, as exact as it was written.
pub struct Instant<'a> {
    /// Whole seconds since 1970.
    pub seconds: i64,
    /// The digits after the decimal point.
    pub fraction: &'a str,
}

impl Instant<'_> {
    /// Milliseconds since 1970, with microseconds as a fraction.
    pub fn millis(&self) -> f64 {
        let padded = self.fraction.bytes().chain(std::iter::repeat(b'0')).take(6);
        let micros = padded.fold(0, |micros, digit| micros * 10 + u32::from(digit - b'0'));
        self.seconds as f64 * 1000.0 + f64::from(micros) / 1000.0
    }
}

/// Takes a number of exactly `width` digits, at most `max`, after an optional `separator`.
fn take(text: &mut &str, separator: char, width: usize, max: u64) -> Option<i64> {
    let rest = text.strip_prefix(separator).unwrap_or(text);
    let number = digits(rest.get(..width)?).filter(|&number| number <= max)?;
    *text = after(rest, width);
    Some(number as i64)
}

/// What follows an offset, less a zone's name that adds nothing to it: Java's `[Europe/Paris]`, or
/// Go's ` CET` with any reading of its monotonic clock.
fn without_zone_name(text: &str) -> &str {
    let is_name = (text.starts_with('[') && text.ends_with(']')) || text.starts_with(' ');
    if is_name { "" } else { text }
}

/// Reads a date, with or without a time. A space may stand for `T`; no zone means UTC.
pub fn parse(mut text: &str) -> Option<Instant<'_>> {
    if text.as_bytes().get(4) != Some(&b'-') {
        return None;
    }
    let rest = &mut text;
    let (year, month, day) = (take(rest, '\0', 4, 9999)?, take(rest, '-', 2, 12)?, take(rest, '-', 2, 31)?);
    let days = days_from_date(year, month, day);
    if date_from_days(days) != (year, month, day) {
        return None;
    }
    let mut instant = Instant { seconds: days * 86_400, fraction: "" };
    if let Some(b'T' | b't' | b' ') = rest.bytes().next() {
        *rest = after(rest, 1);
        instant.seconds += take(rest, '\0', 2, 24)? * 3600 + take(rest, ':', 2, 59)? * 60;
        if rest.starts_with(':') {
            instant.seconds += take(rest, ':', 2, 60)?;
        }
        if let Some(b'.' | b',') = rest.bytes().next() {
            (instant.fraction, *rest) = span(after(rest, 1), u8::is_ascii_digit);
        }
        *rest = rest.strip_prefix(' ').unwrap_or(rest);
        if let Some(sign @ (b'+' | b'-')) = rest.bytes().next() {
            let hours = take(rest, sign.into(), 2, 23)?;
            let offset = hours * 3600 + take(rest, ':', 2, 59).unwrap_or(0) * 60;
            instant.seconds += if sign == b'+' { -offset } else { offset };
            *rest = without_zone_name(rest);
        } else if let Some(following) = ["Z", "z", "UTC"].iter().find_map(|zone| rest.strip_prefix(zone)) {
            *rest = without_zone_name(following);
        }
    }
    rest.is_empty().then_some(instant)
}

/// `millis` as `2026-01-31T23:00:00.000Z`, for the years 0 to 9999.
pub fn format(millis: i64) -> String {
    let (year, month, day) = date_from_days(millis.div_euclid(DAY));
    let time = millis.rem_euclid(DAY);
    let parts = [
        (year, 4, '-'),
        (month, 2, '-'),
        (day, 2, 'T'),
        (time / 3_600_000, 2, ':'),
        (time / 60_000 % 60, 2, ':'),
        (time / 1000 % 60, 2, '.'),
        (time % 1000, 3, 'Z'),
    ];
    let mut text = String::new();
    for (number, width, separator) in parts {
        text.push_str(&format!("{:0width$}", number as u64));
        text.push(separator);
    }
    text
}

/// Days since 1970 of a date.
pub fn days_from_date(year: i64, month: i64, day: i64) -> i64 {
    let (year, month) = if month <= 2 { (year - 1, month + 9) } else { (year, month - 3) };
    let (era, year) = (year.div_euclid(400), year.rem_euclid(400));
    era * DAYS_IN_ERA + days_in_years(year) + days_in_months(month) + day - 1 - DAYS_TO_1970
}

/// The year, month and day of a count of days since 1970.
pub fn date_from_days(days: i64) -> (i64, i64, i64) {
    let days = days + DAYS_TO_1970;
    let (era, days) = (days.div_euclid(DAYS_IN_ERA), days.rem_euclid(DAYS_IN_ERA));
    let guess = (days / 365).min(399);
    let year = guess - i64::from(days_in_years(guess) > days);
    let days = days - days_in_years(year);
    let month = (5 * days + 2) / 153;
    (era * 400 + year + i64::from(month >= 10), (month + 2) % 12 + 1, days - days_in_months(month) + 1)
}

fn days_in_years(years: i64) -> i64 {
    years * 365 + years / 4 - years / 100
}

fn days_in_months(months_since_march: i64) -> i64 {
    (153 * months_since_march + 2) / 5
}
