//! The plain model: a table of posts, served in every way of paging, with a replica for items.

use std::collections::{BTreeMap, HashMap};

use pagefill::base::time;
use serde_json::{Value, json};

/// One state of a post.
#[derive(Clone, Copy)]
pub(crate) struct Post {
    pub(crate) version: u64,
    pub(crate) score: u64,
    pub(crate) deleted: bool,
    /// When the replica has it.
    pub(crate) replicated: u64,
}

#[derive(Default)]
pub(crate) struct Backend {
    /// Every state of each post, the present one last.
    pub(crate) posts: BTreeMap<u64, Vec<Post>>,
    /// Whether ID pages carry versions.
    pub(crate) lists_versions: bool,
    /// The largest page served, whatever is asked for.
    pub(crate) cap: Option<usize>,
}

/// The author of a post.
pub(crate) fn user(id: u64) -> u64 {
    id % 4
}

impl Backend {
    pub(crate) fn post(&self, id: u64) -> Post {
        *self.posts[&id].last().unwrap()
    }

    /// Creates, moves or, with no score, deletes a post.
    pub(crate) fn write(&mut self, id: u64, score: Option<u64>, replicated: u64) {
        let states = self.posts.entry(id).or_default();
        let (version, old, since) =
            states.last().map_or((1, 0, 0), |last| (last.version + 1, last.score, last.replicated));
        states.push(Post {
            version,
            score: score.unwrap_or(old),
            deleted: score.is_none(),
            replicated: replicated.max(since),
        });
    }

    /// The IDs by falling score, with ties as in Redis.
    pub(crate) fn order(&self) -> Vec<u64> {
        let mut ids: Vec<u64> = self.posts.keys().copied().filter(|&id| !self.post(id).deleted).collect();
        ids.sort_by_cached_key(|&id| std::cmp::Reverse((self.post(id).score, id.to_string())));
        ids
    }

    /// `asked` is the step at which the request for it began.
    pub(crate) fn item(id: u64, post: Post, asked: u64) -> Value {
        json!({ "id": id, "version": post.version, "score": post.score, "asked": asked, "mark": id })
    }

    /// A page around, before or after a post or a cursor.
    fn serve_both_ways(&self, ids: &[u64], query: &HashMap<&str, &str>) -> Value {
        let key = |id: u64| (self.post(id).score, id.to_string());
        let mark = |name| {
            query.get(name).map(|text| match text.split_once('-') {
                Some((score, id)) => (score.parse().unwrap(), id.to_string()),
                None => key(text.parse().unwrap()),
            })
        };
        let limit = query["limit"].parse::<usize>().unwrap().min(self.cap.unwrap_or(usize::MAX));
        let above = |mark: (u64, String)| ids.partition_point(|&id| key(id) > mark);
        let range = match (mark("around"), mark("before"), mark("after")) {
            (Some(mark), ..) => {
                above(mark.clone()).saturating_sub(limit / 2)..above(mark) + limit - limit / 2
            }
            (_, Some(mark), _) => above(mark.clone()).saturating_sub(limit)..above(mark),
            (_, _, Some(mark)) => {
                let start = ids.partition_point(|&id| key(id) >= mark);
                start..start + limit
            }
            _ => 0..limit,
        };
        let page = &ids[range.start..range.end.min(ids.len())];
        let cursor = |id: &u64| format!("{}-{id}", self.post(*id).score);
        let [previous, next] =
            [page.first().filter(|_| range.start > 0), page.last().filter(|_| range.end < ids.len())];
        let rows: Value = page.iter().map(|&id| json!({ "id": id, "score": self.post(id).score })).collect();
        json!({ "rows": rows, "previous": previous.map(cursor), "next": next.map(cursor) })
    }

    pub(crate) fn serve(&self, url: &str, now: u64, asked: u64) -> Value {
        let (path, query) = url.split_once('?').unwrap_or((url, ""));
        let query: HashMap<_, _> = query.split('&').filter_map(|pair| pair.split_once('=')).collect();
        let number = |key| query.get(key).map(|text| text.parse::<u64>().unwrap());
        if path == "/items" {
            let found = query["ids"].split(',').filter_map(|id| id.parse().ok()).filter_map(|id| {
                let post = self.posts.get(&id)?.iter().rfind(|post| post.replicated <= now)?;
                (!post.deleted).then(|| Self::item(id, *post, asked))
            });
            return found.rev().collect();
        }
        let edge =
            |key| query.get(key).map(|text| time::parse(&text.replace("%3A", ":")).unwrap().millis() as u64);
        let range = edge("from").unwrap_or(0)..edge("to").unwrap_or(u64::MAX);
        let mut ids = self.order();
        ids.retain(|&id| {
            range.contains(&self.post(id).score) && number("user").is_none_or(|its| its == user(id))
        });
        let total = ids.len();
        if path == "/both-ways" {
            return self.serve_both_ways(&ids, &query);
        }
        let cursor = query.get("cursor").map(|cursor| cursor.split_once('-').unwrap());
        let after = cursor.map(|(score, id)| (score.parse().unwrap(), id.to_string()));
        if let Some(after) = after.or(number("score").map(|score| (score, query["last"].into()))) {
            ids.retain(|&id| (self.post(id).score, id.to_string()) < after);
        }
        let limit =
            number("limit").map_or(usize::MAX, |limit| (limit as usize).min(self.cap.unwrap_or(usize::MAX)));
        let offset =
            number("page").map_or(number("offset").unwrap_or(0) as usize, |page| (page as usize - 1) * limit);
        let page: Vec<u64> = ids.iter().copied().skip(offset).take(limit).collect();
        let next = page
            .last()
            .filter(|_| offset + page.len() < ids.len())
            .map(|&id| format!("{}-{id}", self.post(id).score));
        let row = |&id: &u64| match self.post(id) {
            post if path == "/pages" => Self::item(id, post, asked),
            post if self.lists_versions => json!({ "id": id, "score": post.score, "version": post.version }),
            post => json!({ "id": id, "score": post.score }),
        };
        let link = next.as_ref().map(|next| format!("/ids?limit={limit}&cursor={next}"));
        json!({ "rows": page.iter().map(row).collect::<Value>(), "total": total, "next": next, "link": link })
    }
}

/// The lists that every tab defines, by name. The last two are made of other lists.
pub(crate) const LISTS: [&str; 10] =
    ["offset", "bare", "numbered", "cursor", "link", "last", "whole", "both", "buckets", "merge"];

/// Those that can go both ways: by ID with and without `{aroundId}`, and by cursor with and without.
pub(crate) const TWO_WAY_LISTS: [&str; 4] = ["around", "pair", "cursors", "no-anchor"];

fn two_way_options(name: &str) -> Value {
    let by_cursor = matches!(name, "cursors" | "no-anchor");
    let around = if matches!(name, "around" | "cursors") { "around={aroundId}&" } else { "" };
    let place =
        if by_cursor { "before={previousCursor}&after={cursor}" } else { "before={firstId}&after={lastId}" };
    let url = format!("/both-ways?{around}{place}&limit={{limit}}&list={name}");
    let [previous, next] = ["previous", "next"].map(|path| by_cursor.then_some(path));
    json!({ "ids": { "url": url, "path": "rows", "previous": previous, "next": next }, "scoreField": "score" })
}

pub(crate) fn list_options(name: &str) -> Value {
    if TWO_WAY_LISTS.contains(&name) {
        return two_way_options(name);
    }
    let (url, total, next) = match name {
        "offset" | "both" => ("/ids?offset={offset}&limit={limit}", true, None),
        "bare" => ("/ids?offset={offset}&limit={limit}", false, None),
        "numbered" => ("/ids?page={page}&limit={limit}", true, None),
        "cursor" => ("/ids?cursor={cursor}&limit={limit}", false, Some("next")),
        "link" => ("/ids?limit={limit}", false, Some("link")),
        "last" => ("/ids?last={lastId}&score={lastScore}&limit={limit}", false, None),
        "whole" => ("/ids", false, None),
        "user" => ("/ids?user={user}&cursor={cursor}&limit={limit}", false, Some("next")),
        "buckets" => ("/ids?from={bucketStart}&to={bucketEnd}&offset={offset}&limit={limit}", true, None),
        _ => {
            return json!({ "merge": { "list": { "collection": "posts", "name": "user" }, "over": { "$fn": "over" } } });
        }
    };
    // The last parameter tells the lists apart in the log of requests.
    let source = |url: &str| json!({ "url": format!("{url}{}list={name}", if url.contains('?') { '&' } else { '?' }), "path": "rows", "total": total.then_some("total"), "next": next });
    json!({
        "ids": source(url),
        "pages": (name == "both").then(|| source(&url.replace("/ids", "/pages"))),
        "scoreField": "score",
        "bucket": (name == "buckets").then_some("hour"),
    })
}
