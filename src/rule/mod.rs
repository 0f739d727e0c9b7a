//! A list's rule: what the backend filters and sorts by, as data.
//!
//! Nothing here guesses. Each answer is `None` where backends differ and the rule does not say, or
//! where an item lacks the field.

mod field;
mod filter;
mod moves;
mod scale;
mod selection;

use std::cmp::Ordering;
use std::rc::Rc;

pub use field::Facts;
use field::Field;
use filter::Condition;
pub use moves::{Move, Moves};
use scale::{Given, Scale};
pub use selection::{Candidate, Selection, Selector};

use crate::base::Error;
use crate::json::{Json, Kind};

/// One key of `orderBy`.
#[derive(PartialEq)]
struct SortKey {
    path: Rc<str>,
    descending: bool,
    /// How a null compares to any other value in the list's order, if the rule says.
    nulls: Option<Ordering>,
    scale: Scale,
}

/// What the backend does with one set of params.
pub struct Rule {
    conditions: Vec<Condition>,
    keys: Vec<SortKey>,
    /// Whether the backend filters further.
    pub is_partial: bool,
}

/// Checks all of a rule but what is inside `where` and `orderBy`.
fn check_options<J: Json>(rule: &J) -> Result<(), Error> {
    if rule.kind() != Kind::Object {
        return Err(Error::config(&["it must be an object; got ", &rule.excerpt()]));
    }
    for (name, value) in rule.keys().iter().zip(rule.values()) {
        let is_one_of = |names: &[&str]| value.text().is_some_and(|text| names.contains(&text.as_str()));
        let (is_right, wanted) = match name.as_str() {
            "where" | "types" => (value.kind() == Kind::Object, "an object"),
            "orderBy" => (value.kind() == Kind::Array, "an array"),
            "partial" => (matches!(value.kind(), Kind::Bool(_)), "a boolean"),
            "nulls" => (is_one_of(&["low", "high", "first", "last"]), "one of low, high, first, last"),
            "text" => {
                let is_locale =
                    value.text_at("locale").is_some_and(|locale| J::collate(&locale, "", "").is_some());
                (is_locale || is_one_of(&["binary", "nocase"]), "one of binary, nocase, { locale }")
            }
            _ => {
                let known = "\"; it takes where, orderBy, partial, nulls, text, types";
                return Err(Error::config(&["it has no option \"", name, known]));
            }
        };
        if !is_right {
            return Err(Error::config(&["`", name, "` must be ", wanted, "; got ", &value.excerpt()]));
        }
    }
    Ok(())
}

impl Rule {
    /// Reads what the option `rule` has given. It has no `undefined` in it.
    pub fn read<J: Json>(rule: &J) -> Result<Self, Error> {
        Self::read_given(Given { rule, is_exact: false })
    }

    /// The same for a list with `within`. No backend can disagree with that, so nothing is left open.
    pub fn read_exact<J: Json>(rule: &J) -> Result<Self, Error> {
        Self::read_given(Given { rule, is_exact: true })
    }

    fn read_given<J: Json>(given: Given<J>) -> Result<Self, Error> {
        let rule = given.rule;
        check_options(rule)?;
        let conditions =
            rule.member("where").map_or(Ok(Vec::new()), |filter| Condition::read(&given, &filter))?;
        let nulls = rule.text_at("nulls").or_else(|| given.is_exact.then(|| "last".into()));
        let read_key = |key: J| {
            let paths = key.keys();
            let direction = paths
                .first()
                .and_then(|path| key.text_at(path))
                .filter(|_| paths.len() == 1 && key.kind() == Kind::Object);
            let descending =
                direction.filter(|name| name == "asc" || name == "desc").map(|name| name == "desc");
            let descending = descending.ok_or_else(|| {
                Error::config(&["each of `orderBy` must be { field: 'asc' | 'desc' }; got ", &key.excerpt()])
            })?;
            let are_first = nulls.as_deref().map(|nulls| match nulls {
                "low" | "high" => (nulls == "low") != descending,
                _ => nulls == "first",
            });
            let nulls = are_first.map(|are_first| if are_first { Ordering::Less } else { Ordering::Greater });
            Ok(SortKey {
                path: paths[0].as_str().into(),
                descending,
                nulls,
                scale: Scale::read(&given, &paths[0])?,
            })
        };
        Ok(Self {
            conditions,
            keys: rule.values_at("orderBy").into_iter().map(read_key).collect::<Result<_, Error>>()?,

            is_partial: rule.flag_at("partial") == Some(true),
        })
    }

    /// Its fields and operators, without its values.
    pub fn shape(&self) -> String {
        let keys = self.keys.iter().map(|key| [&*key.path, if key.descending { "-" } else { "+" }].concat());
        self.conditions.iter().map(Condition::shape).chain(keys).collect()
    }

    /// Whether it filters or sorts by a path that passes.
    pub fn reads(&self, passes: &dyn Fn(&str) -> bool) -> bool {
        self.conditions.iter().any(|condition| condition.reads(passes))
            || self.keys.iter().any(|key| passes(&key.path))
    }

    /// The path of a condition that can never be judged on items like this one.
    pub fn misfit<J: Json>(&self, item: &Facts<J>) -> Option<&str> {
        self.conditions.iter().find(|condition| condition.is_misfit(item)).map(|condition| &*condition.path)
    }

    /// Whether two items have the same value for the first key of the sort.
    pub fn share_rank<J: Json>(&self, a: &Facts<J>, b: &Facts<J>) -> bool {
        self.keys.first().is_some_and(|key| a.get(&key.path) == b.get(&key.path))
    }

    /// Whether the item passes `where`. If it does not, the error is the path at which it fails.
    pub fn check<J: Json>(&self, item: &Facts<J>) -> Option<Result<(), &str>> {
        let mut is_open = false;
        for condition in &self.conditions {
            match condition.holds(item) {
                Some(false) => return Some(Err(&condition.path)),
                holds => is_open |= holds.is_none(),
            }
        }
        (!is_open).then_some(Ok(()))
    }

    /// Whether the item passes `where`.
    pub fn matches<J: Json>(&self, item: &Facts<J>) -> Option<bool> {
        self.check(item).map(|result| result.is_ok())
    }

    /// The first key in which two items differ, and how they compare by it. With `is_draft`, a key
    /// that `a` lacks is taken to be greater than any so far, as a new ID or time is.
    fn differ<J: Json>(
        &self,
        a: &Facts<J>,
        b: &Facts<J>,
        is_draft: bool,
    ) -> Option<(&str, Option<Ordering>)> {
        self.keys.iter().find_map(|key| {
            let turn = |order: Ordering| if key.descending { order.reverse() } else { order };
            let order = match (a.get(&key.path), key.scale.settle(b.get(&key.path))) {
                (Field::Unknown, _) if is_draft => Some(turn(Ordering::Greater)),
                (Field::Unknown, Field::Null) if key.scale.is_exact => Some(Ordering::Equal),
                (Field::Unknown, _) if key.scale.is_exact => key.nulls,
                (Field::Null, Field::Null) => Some(Ordering::Equal),
                (Field::Unknown, _) | (_, Field::Unknown) => None,
                (Field::Null, _) => key.nulls,
                (_, Field::Null) => key.nulls.map(Ordering::reverse),
                (a, b) => key.scale.compare(&a, &b).map(turn),
            };
            (order != Some(Ordering::Equal)).then_some((&*key.path, order))
        })
    }

    /// How two items compare, for a rule that leaves nothing open.
    fn order<J: Json>(&self, a: &Facts<J>, b: &Facts<J>, is_draft: bool) -> Ordering {
        self.differ(a, b, is_draft).and_then(|(_, order)| order).unwrap_or(Ordering::Equal)
    }

    /// A number by which an item sorts, if its first key gives one. That spares most comparisons of items.
    fn measure<J: Json>(&self, item: &Facts<J>) -> Option<f64> {
        let key = self.keys.first()?;
        key.scale.measure(&item.get(&key.path)).map(|number| if key.descending { -number } else { number })
    }

    /// Whether it says how the list is sorted.
    pub fn has_keys(&self) -> bool {
        !self.keys.is_empty()
    }

    /// Whether it sorts by the same paths in the same directions as `other`, or `other` leaves that to it.
    pub fn has_keys_of(&self, other: &Self) -> bool {
        !other.has_keys()
            || self
                .keys
                .iter()
                .map(|key| (&key.path, key.descending))
                .eq(other.keys.iter().map(|key| (&key.path, key.descending)))
    }

    /// Whether `a` comes before `b`. A tie leaves that open.
    pub fn precedes<J: Json>(&self, a: &Facts<J>, b: &Facts<J>, is_draft: bool) -> Option<bool> {
        self.differ(a, b, is_draft)?.1.map(Ordering::is_lt)
    }

    /// The key by which `b` should have come before `a`, if there is one.
    pub fn misordering<J: Json>(&self, a: &Facts<J>, b: &Facts<J>) -> Option<&str> {
        self.differ(a, b, false).filter(|(_, order)| *order == Some(Ordering::Greater)).map(|(path, _)| path)
    }

    /// Whether an item keeps its place when it changes from `a` to `b`.
    pub fn keeps_place<J: Json>(&self, a: &Facts<J>, b: &Facts<J>) -> bool {
        !self.keys.is_empty() && self.differ(a, b, false).is_none()
    }

    /// Whether each of its rows is among those of `wider`.
    pub fn narrows(&self, wider: &Self) -> bool {
        let is_implied = |other: &Condition| self.conditions.iter().any(|own| own.implies(other));
        !self.is_partial && !wider.is_partial && wider.conditions.iter().all(is_implied)
    }

    /// Whether the two sort in the same way.
    pub fn sorts_like(&self, other: &Self) -> bool {
        self.keys == other.keys
    }

    /// The first of `rows` in its order, up to `count`, as far as that order is certain.
    pub fn first<T, J: Json>(&self, rows: Vec<(T, Rc<Facts<J>>)>, count: usize) -> Vec<(T, Rc<Facts<J>>)> {
        let precedes = |a: usize, b: usize| self.precedes(&rows[a].1, &rows[b].1, false) == Some(true);
        // A heap with the earliest on top. Where the order is open it may be wrong, which is checked below.
        let mut heap: Vec<usize> = (0..rows.len()).collect();
        let sink = |heap: &mut [usize], mut at: usize| {
            while let Some(&left) = heap.get(2 * at + 1) {
                let child = 2 * at
                    + 1
                    + usize::from(heap.get(2 * at + 2).is_some_and(|&right| precedes(right, left)));
                if !precedes(heap[child], heap[at]) {
                    break;
                }
                heap.swap(at, child);
                at = child;
            }
        };
        (0..heap.len() / 2).rev().for_each(|at| sink(&mut heap, at));
        let mut taken: Vec<usize> = Vec::new();
        while taken.len() < count
            && heap.first().is_some_and(|&top| taken.last().is_none_or(|&last| precedes(last, top)))
        {
            taken.push(heap.swap_remove(0));
            sink(&mut heap, 0);
        }
        // Each that is taken precedes the next, so the last must precede all the rest.
        let mut index = 0;
        while let Some((&last, &other)) = taken.last().zip(heap.get(index)) {
            if precedes(last, other) { index += 1 } else { heap.extend(taken.pop()) }
        }
        let mut rows: Vec<_> = rows.into_iter().map(Some).collect();
        taken.into_iter().filter_map(|index| rows[index].take()).collect()
    }
}
