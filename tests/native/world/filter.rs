//! The params of a list that has a rule: what the backend does with them, and the rule that says so.

use serde_json::{Value, json};

/// All of a post's fields follow from its score, so any write may change any of them.
fn status(score: u64) -> u64 {
    score % 3
}

fn due(score: u64) -> Option<u64> {
    Some(score % 7).filter(|due| *due > 1)
}

fn title(score: u64) -> &'static str {
    ["apple", "Banana", "cherry", "Apple", "date"][(score % 5) as usize]
}

/// One of the conditions with one of the sorts. The first has all posts, by falling score.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Filter {
    condition: u64,
    sort: u64,
}

impl Filter {
    const CONDITIONS: u64 = 7;
    pub(crate) const COUNT: u64 = Self::CONDITIONS * 3;

    pub(crate) fn numbered(number: u64) -> Self {
        Self { condition: number % Self::CONDITIONS, sort: number / Self::CONDITIONS }
    }

    /// That of a view.
    pub(crate) fn of(spec: &Value) -> Self {
        Self::numbered(spec["query"]["params"]["filter"].as_u64().unwrap_or(0))
    }

    /// Gives an item the fields of a post with this score.
    pub(crate) fn fill(item: &mut Value, score: u64) {
        let tags = [status(score), 7].map(|id| json!({ "id": id }));
        let fields = json!({ "score": score, "status": status(score), "due": due(score), "title": title(score), "tags": tags });
        item.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    }

    /// The IDs of those of `posts`, each with its score, that pass, in order.
    pub(crate) fn select(self, posts: impl Iterator<Item = (u64, u64)>) -> Vec<u64> {
        let passes = |&(_, score): &(u64, u64)| match self.condition {
            0 => true,
            1 => status(score) == 1,
            2 => status(score) > 0,
            3 => status(score) != 2,
            4 => due(score).is_some_and(|due| due >= 4) && status(score) == 1,
            5 => due(score).is_none(),
            _ => status(score) == 2,
        };
        let mut posts: Vec<_> = posts.filter(passes).collect();
        match self.sort {
            0 => posts.sort_by_key(|&(id, score)| std::cmp::Reverse((score, id))),
            1 => posts.sort_by_key(|&(id, score)| (due(score).unwrap_or(u64::MAX), id)),
            _ => posts.sort_by_key(|&(id, score)| (title(score).to_lowercase(), id)),
        }
        posts.into_iter().map(|(id, _)| id).collect()
    }

    /// The query of a view.
    pub(crate) fn query(self) -> Value {
        let filter = json!([
            {},
            { "status": 1 },
            { "status": { "in": [1, 2] } },
            { "status": { "not": 2 } },
            { "due": { "gte": 4 }, "status": 1 },
            { "due": null },
            { "tags.id": { "has": 2 } },
        ]);
        let sort = json!([
            [{ "score": "desc" }, { "id": "desc" }],
            [{ "due": "asc" }, { "id": "asc" }],
            [{ "title": "asc" }, { "id": "asc" }],
        ]);
        let (filter, sort) = (&filter[self.condition as usize], &sort[self.sort as usize]);
        let rule = json!({ "where": filter, "orderBy": sort, "nulls": "last", "text": "nocase" });
        let params = json!({ "filter": self.sort * Self::CONDITIONS + self.condition });
        json!({ "key": params.to_string(), "params": params, "rule": rule })
    }
}
