//! Terms. Tabs share a cookie, so only the scope that was opened last is known to fetch its own
//! user's data. A term is the time for which a scope may store, and has a random number that is
//! never used again. `js/api/terms.ts` keeps the record of those that are running.

use super::Record;
use crate::json::Json;

/// The record's key.
pub const TERMS: &str = "terms";

/// Whether a tab may store that has fetched in `term`. With no record, nobody has been superseded.
pub(super) fn is_running<J: Json>(record: Option<&Record<J>>, term: f64) -> bool {
    let terms = record.and_then(|record| J::parse(&record.body.text()?));
    terms.is_none_or(|terms| terms.values().iter().any(|own| own.number_at("number") == Some(term)))
}
