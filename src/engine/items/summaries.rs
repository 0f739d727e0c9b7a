//! A list's rows may be summaries, with fewer fields than its items have. One must not take those away.

use super::{ItemCopy, Items};
use crate::base::{Failure, Map, Stamp};
use crate::engine::context::Context;
use crate::engine::handles::ItemId;
use crate::json::{Json, Kind, array_text, object_text};

/// The JSON of `row` with what only `full` has, in the order of `full`. `lacks` is set if that is anything.
/// Only an `id` shows that an element of one's array is an element of the other's.
pub(super) fn complete<J: Json>(row: &J, full: &J, lacks: &mut bool) -> String {
    let id = |value: &J| value.member("id").map(|id| id.plain());
    match (row.kind(), full.kind()) {
        (Kind::Object, Kind::Object) if id(row).zip(id(full)).is_none_or(|(a, b)| a == b) => {
            let own = row.keys().into_iter().filter(|key| full.get(key).is_none());
            object_text::<J>(full.keys().into_iter().chain(own).map(|key| {
                let json = match (row.get(&key), full.get(&key)) {
                    (Some(row), Some(full)) => complete(&row, &full, lacks),
                    (row, full) => {
                        *lacks |= row.is_none();
                        row.or(full).map(|value| value.json()).unwrap_or_default()
                    }
                };
                (key, json)
            }))
        }
        (Kind::Array, Kind::Array) => {
            let mut known = Map::<String, J>::default();
            for old in full.values() {
                id(&old).and_then(|id| known.insert(id, old));
            }
            array_text(row.values().iter().map(|new| {
                id(new)
                    .and_then(|id| known.get(&id))
                    .map_or_else(|| new.json(), |old| complete(new, old, lacks))
            }))
        }
        _ => row.json(),
    }
}

impl<J: Json> Items<J> {
    /// The item's copy has won over `other`. If it is a row that lacks some of that one's fields, it
    /// takes them over, and is no fresher than they are. Once they are stale and there is no `items` to
    /// ask, the row stands alone. Gives whether it has taken any.
    ///
    /// Where the same list gave both, a field that has gone was taken away by the backend.
    pub(super) fn keep_fields(
        &mut self,
        cx: &mut Context<J>,
        handle: ItemId,
        other: &ItemCopy<J>,
    ) -> Option<()> {
        let item = &mut self.items[handle];
        let collection = &cx.catalog[item.collection];
        let row = item.copy.as_mut().filter(|row| row.list.is_some() && row.list != other.list)?;
        let (text, full) = (&row.body.as_ref()?.text, other.body.as_ref()?);
        let (has_source, age) = (collection.source.is_some(), row.stamp.at - other.stamp.at);
        let is_confirmed = row.version.as_ref().is_some_and(|version| !version.is_recent(other.stamp.at))
            && row.version == other.version
            && age < collection.trust_version_for;
        let is_stale = other.stamp.lease < item.revoked_at
            || (row.version.is_some() && row.version != other.version)
            || (age >= collection.policy.stale_time && !is_confirmed);
        if text.same_text(&full.text)
            || other.is_refused
            || age > collection.policy.max_age
            || (is_stale && !has_source)
        {
            return None;
        }
        let mut lacks = false;
        let json = complete(&J::parse(&text.text()?)?, &J::parse(&full.text.text()?)?, &mut lacks);
        let text = lacks.then(|| J::from_text(&json))?;
        let (agrees, answer) = (text.same_text(&full.text), row.stamp);
        let stamp = match &row.version {
            // A version does not vouch for a copy that was invalidated though it had it.
            Some(_) if is_confirmed && agrees && !is_stale => Stamp { lease: answer.lease, ..other.stamp },
            Some(_) if agrees && row.version == other.version => other.stamp.oldest(answer),
            // The item has changed, and the other fields may have too.
            version if has_source && (version.is_some() || !agrees) => Stamp { lease: 0, ..answer },
            _ => other.stamp.oldest(answer),
        };
        let version = row.version.clone().or(other.version.clone());
        // It counts as the fuller copy, unless it has taken in what only a second-hand one has said.
        let list = if row.is_second_hand() && !agrees { row.list.max(other.list) } else { other.list };
        let list = if row.is_private() { list.max(row.list) } else { list };
        let confirmed_at = if is_confirmed { answer.at } else { 0.0 };
        *row = match agrees {
            true => ItemCopy { version, stamp, list, confirmed_at, ..other.clone() },
            false => ItemCopy { list, ..ItemCopy::of(cx, &item.id, text, None, version, stamp)? },
        };
        if !has_source && answer.arrived > 0 {
            // Asking for the page again would bring no more.
            item.failure = Some(Failure { error: None, stamp: answer });
        }
        Some(())
    }
}
