//! The plain model: a table of posts, served in every way of paging, with a replica for items.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use pagefill::base::time;
use serde_json::{Value, json};

use super::Filter;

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
    pub(crate) manners: Manners,
    /// Each numbered page that it has served: the whole order then, and the page's positions in it.
    pub(crate) numbered_pages: RefCell<Vec<(Vec<u64>, Range<usize>)>>,
}

/// What real backends do that a polite one would not.
#[derive(Clone, Default, Debug)]
pub(crate) struct Manners {
    /// Posts that are taken out of a page after it has been cut.
    pub(crate) hidden: Vec<u64>,
    pub(crate) counts_from_zero: bool,
    /// The total that it gives, whatever the list's length.
    pub(crate) estimate: Option<usize>,
    /// From this position on it refuses a page.
    pub(crate) deepest: Option<u64>,
    /// The status for a request that names a deleted post.
    pub(crate) refuses_deleted: Option<u16>,
    /// Whether a request that names a deleted post finds nothing.
    pub(crate) forgets_deleted: bool,
    /// Posts that no request may name.
    pub(crate) broken: Vec<u64>,
    /// The largest page that it does not refuse.
    pub(crate) largest_page: Option<u64>,
    /// Posts in groups of this many are tied, and come in another order each time.
    pub(crate) ties: Option<u64>,
    /// From this position on it answers with no rows and a total of 0.
    pub(crate) hit_limit: Option<usize>,
}

fn split_url(url: &str) -> (&str, HashMap<&str, &str>) {
    let (path, query) = url.split_once('?').unwrap_or((url, ""));
    (path, query.split('&').filter_map(|pair| pair.split_once('=')).collect())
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

    /// The IDs by falling score, and then by falling ID.
    pub(crate) fn order(&self) -> Vec<u64> {
        let mut ids: Vec<u64> = self.posts.keys().copied().filter(|&id| !self.post(id).deleted).collect();
        ids.sort_by_cached_key(|&id| std::cmp::Reverse((self.post(id).score, id)));
        ids
    }

    /// `asked` is the step at which the request for it began.
    pub(crate) fn item(id: u64, post: Post, asked: u64) -> Value {
        let mut item = json!({ "id": id, "version": post.version, "asked": asked, "mark": id });
        Filter::fill(&mut item, post.score);
        item
    }

    /// The IDs of a list that has a rule.
    pub(crate) fn select(&self, filter: Filter) -> Vec<u64> {
        filter.select(self.order().into_iter().map(|id| (id, self.post(id).score)))
    }

    /// A page around, before or after a post or a cursor.
    fn serve_both_ways(&self, ids: &[u64], query: &HashMap<&str, &str>) -> Value {
        let key = |id: u64| (self.post(id).score, id);
        let mark = |name| {
            query.get(name).map(|text| match text.split_once('-') {
                Some((score, id)) => (score.parse().unwrap(), id.parse().unwrap()),
                None => key(text.parse().unwrap()),
            })
        };
        let limit = query["limit"].parse::<usize>().unwrap().min(self.cap.unwrap_or(usize::MAX));
        let above = |mark: (u64, u64)| ids.partition_point(|&id| key(id) > mark);
        let range = match (mark("around"), mark("before"), mark("after")) {
            (Some(mark), ..) => above(mark).saturating_sub(limit / 2)..above(mark) + limit - limit / 2,
            (_, Some(mark), _) => above(mark).saturating_sub(limit)..above(mark),
            (_, _, Some(mark)) => {
                let start = ids.partition_point(|&id| key(id) >= mark);
                start..start + limit
            }
            _ => 0..limit,
        };
        let is_gone =
            |name| query.get(name).and_then(|id| id.parse().ok()).is_some_and(|id| self.post(id).deleted);
        let finds_nothing = self.manners.forgets_deleted && (is_gone("before") || is_gone("after"));
        let page = if finds_nothing { &[] } else { &ids[range.start..range.end.min(ids.len())] };
        let cursor = |id: &u64| format!("{}-{id}", self.post(*id).score);
        let [previous, next] =
            [page.first().filter(|_| range.start > 0), page.last().filter(|_| range.end < ids.len())];
        let shown = page.iter().filter(|id| !self.manners.hidden.contains(id));
        let rows: Value = shown.map(|&id| json!({ "id": id, "score": self.post(id).score })).collect();
        json!({ "rows": rows, "total": ids.len(), "previous": previous.map(cursor), "next": next.map(cursor) })
    }

    /// The status with which it refuses a request, if it does.
    pub(crate) fn refusal(&self, url: &str) -> Option<u16> {
        let query = split_url(url).1;
        let named = ["around", "before", "after"]
            .iter()
            .filter_map(|key| query.get(key)?.rsplit('-').next()?.parse().ok());
        if named.clone().any(|id| self.manners.broken.contains(&id)) {
            return Some(409);
        }
        let names_deleted = named.into_iter().any(|id| self.post(id).deleted);
        let number = |key| query.get(key).map_or(0, |text| text.parse::<u64>().unwrap());
        let is_large = self.manners.largest_page.is_some_and(|most| number("limit") > most);
        let offset = number("offset") + number("page").saturating_sub(1) * number("limit");
        let is_deep = self.manners.deepest.is_some_and(|deepest| offset >= deepest);
        self.manners.refuses_deleted.filter(|_| names_deleted).or((is_large || is_deep).then_some(400))
    }

    /// The order as users see it.
    pub(crate) fn visible(&self) -> Vec<u64> {
        self.order().into_iter().filter(|id| !self.manners.hidden.contains(id)).collect()
    }

    pub(crate) fn serve(&self, url: &str, now: u64, asked: u64) -> Value {
        let (path, query) = split_url(url);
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
        let mut ids = self.select(Filter::numbered(number("filter").unwrap_or(0)));
        ids.retain(|&id| {
            range.contains(&self.post(id).score) && number("user").is_none_or(|its| its == user(id))
        });
        if let Some(ties) = self.manners.ties {
            ids.sort_by_cached_key(|id| {
                (std::cmp::Reverse(id / ties), pagefill::base::hash(&format!("{id} {asked}")))
            });
        }
        let total = self.manners.estimate.unwrap_or(ids.len());
        if path == "/both-ways" {
            return self.serve_both_ways(&ids, &query);
        }
        let cursor = query.get("cursor").map(|cursor| cursor.split_once('-').unwrap());
        let after = cursor.map(|(score, id)| (score.parse().unwrap(), id.parse().unwrap()));
        if let Some(after) = after.or(number("score").map(|score| (score, number("last").unwrap_or(0)))) {
            ids.retain(|&id| (self.post(id).score, id) < after);
        }
        let limit =
            number("limit").map_or(usize::MAX, |limit| (limit as usize).min(self.cap.unwrap_or(usize::MAX)));
        let page_number =
            number("page").map(|page| page.saturating_sub((!self.manners.counts_from_zero).into()));
        let offset = page_number.map_or(number("offset").unwrap_or(0) as usize, |page| page as usize * limit);
        if page_number.is_some() {
            self.numbered_pages.borrow_mut().push((ids.clone(), offset..offset + limit));
        }
        let hit_limit = self.manners.hit_limit.unwrap_or(usize::MAX);
        if offset >= hit_limit {
            return json!({ "rows": [], "total": 0 });
        }
        let page: Vec<u64> = ids.iter().copied().take(hit_limit).skip(offset).take(limit).collect();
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
        let shown = page.iter().filter(|id| !self.manners.hidden.contains(id));
        json!({ "rows": shown.map(row).collect::<Value>(), "total": total, "next": next, "link": link })
    }
}

/// The lists that every tab defines, by name. The last two are made of other lists.
pub(crate) const LISTS: [&str; 10] =
    ["offset", "bare", "numbered", "cursor", "link", "last", "whole", "both", "buckets", "merge"];

/// Lists for single tests, and the one inside the merge.
pub(crate) const OTHER_LISTS: [&str; 6] =
    ["score", "user", "bare-numbered", "unscored", "ruled", "ruled-pages"];

/// Those that can go both ways: by ID with and without `{aroundId}`, and by cursor with and without.
pub(crate) const TWO_WAY_LISTS: [&str; 4] = ["around", "pair", "cursors", "no-anchor"];

fn two_way_options(name: &str) -> Value {
    let by_cursor = matches!(name, "cursors" | "no-anchor");
    let around = if matches!(name, "around" | "cursors") { "around={aroundId}&" } else { "" };
    let place =
        if by_cursor { "before={previousCursor}&after={cursor}" } else { "before={firstId}&after={lastId}" };
    let url = format!("/both-ways?{around}{place}&limit={{limit}}&list={name}");
    let [previous, next] = ["previous", "next"].map(|path| by_cursor.then_some(path));
    json!({ "ids": { "url": url, "path": "rows", "previous": previous, "next": next, "total": (name == "around").then_some("total") }, "scoreField": "score" })
}

pub(crate) fn list_options(name: &str) -> Value {
    if TWO_WAY_LISTS.contains(&name) {
        return two_way_options(name);
    }
    let (url, total, next) = match name {
        "offset" | "both" => ("/ids?offset={offset}&limit={limit}", true, None),
        "bare" => ("/ids?offset={offset}&limit={limit}", false, None),
        "numbered" => ("/ids?page={page}&limit={limit}", true, None),
        "bare-numbered" => ("/ids?page={page}&limit={limit}", false, None),
        "ruled" | "ruled-pages" => {
            let (key, path) = if name == "ruled" { ("ids", "/ids") } else { ("pages", "/pages") };
            let url = format!("{path}?filter={{filter}}&offset={{offset}}&limit={{limit}}&list={name}");
            return json!({ key: { "url": url, "path": "rows", "total": "total" }, "rule": { "$fn": "rule" } });
        }
        "unscored" => {
            return json!({ "ids": { "url": "/ids?cursor={cursor}&limit={limit}", "path": "rows", "next": "next" } });
        }
        "cursor" => ("/ids?cursor={cursor}&limit={limit}", false, Some("next")),
        "link" => ("/ids?limit={limit}", false, Some("link")),
        "last" => ("/ids?last={lastId}&score={lastScore}&limit={limit}", false, None),
        "score" => ("/ids?score={lastScore}&limit={limit}", false, None),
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
