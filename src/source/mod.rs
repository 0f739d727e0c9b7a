//! Sources: how to ask a backend, and how to read what it answers.

mod advice;
mod batch;
mod edges;
pub mod headers;
mod key;
mod meta;
mod page;
mod params;
pub mod path;
mod reply;
mod request;
pub mod template;
mod token;

pub use batch::Batch;
pub use key::Key;
pub use meta::read_page_meta;
pub use reply::{Fields, Found, Reply, read_id, read_ids};
pub use request::{Http, Request};

use crate::base::{Error, Paging, Shape, Side};
use crate::json::{Json, Kind};
use path::{Path, Test};
use template::Template;

/// Where a total or a cursor stands.
enum Locator {
    Body(Path),
    Header(String),
}

impl Locator {
    fn is_link(&self) -> bool {
        matches!(self, Self::Header(name) if name.eq_ignore_ascii_case("link"))
    }

    fn new<J: Json>(option: J) -> Self {
        match option.text_at("header") {
            Some(name) => Self::Header(name),
            None => Self::Body(Path::new(&option.plain())),
        }
    }
}

/// An entry of `also`.
pub struct SideLoad {
    /// The name of the records' collection.
    pub into: String,
    /// Whether they have all their fields.
    pub is_whole: bool,
    path: Path,
    test: Option<Test>,
}

impl SideLoad {
    fn new<J: Json>(option: J) -> Self {
        Self {
            into: option.member("into").and_then(|into| into.text_at("name")).unwrap_or_default(),
            is_whole: option.flag_at("whole") == Some(true),
            path: Path(option.text_at("path").unwrap_or_default()),
            test: option.member("where").map(Test::new),
        }
    }

    /// The records that it finds in a reply's body.
    pub fn records<J: Json>(&self, body: &J) -> Vec<J> {
        let mut records = self.path.values(body);
        records.retain(|record| self.test.as_ref().is_none_or(|test| test.passes(record)));
        records
    }
}

/// An HTTP description or a function. The TypeScript layer has checked the options' types.
pub struct Source<J> {
    function: Option<J>,
    url: Template,
    method: String,
    body: Option<J>,
    headers: Vec<(String, Template)>,
    path: Path,
    ok: Vec<Test>,
    omits_empty: bool,
    also: Vec<SideLoad>,
    first_cursor: Option<J>,
    /// For each side, the value of `{direction}`, if the page before comes as a page of the reversed list.
    reversed: Option<[String; 2]>,
    /// `hasPrevious` and `hasMore`.
    flags: [Option<Path>; 2],
    keep_origin: bool,
    id_field: Option<Key>,
    total: Option<Locator>,
    /// `previous` and `next`.
    cursors: [Option<Locator>; 2],
    meta: Option<Path>,
    entry_meta: Option<Path>,
    first_page: Option<u64>,
    max_limit: Option<u32>,
    end_status: Vec<J>,
    each: Template,
    join: String,
    max_batch: usize,
    max_url_length: usize,
    unwrap: Option<Path>,
    missing: Option<Test>,
    missing_status: Option<Vec<J>>,
    /// The names of all the placeholders.
    names: Vec<String>,
    /// Those among other braces in the body, where they may be a GraphQL query's own text.
    names_in_queries: Vec<String>,
    /// How many requests for items may be under way.
    pub concurrency: usize,
}

impl<J: Json> Source<J> {
    /// Compiles `options`. `url` stands in for a `url` that is a function.
    pub fn new(options: &J, url: Option<String>) -> Self {
        let path = |key| options.text_at(key).map(|text| Path::new(&text));
        let number = |key, default| options.number_at(key).unwrap_or(default) as usize;
        let body = options.member("body");
        let method = if body.is_some() { "POST" } else { "GET" };
        let mut source = Self {
            function: (options.kind() == Kind::Function).then(|| options.clone()),
            url: Template::new(&url.or_else(|| options.text_at("url")).unwrap_or_default()),
            method: options.text_at("method").unwrap_or_else(|| method.into()),
            body,
            headers: Vec::new(),
            path: path("path").unwrap_or_default(),
            ok: options.member("ok").map_or_else(Vec::new, |ok| {
                if ok.kind() == Kind::Array { ok.values() } else { vec![ok] }
                    .into_iter()
                    .map(Test::new)
                    .collect()
            }),
            omits_empty: options.flag_at("omitsEmpty") == Some(true),
            also: options.values_at("also").into_iter().map(SideLoad::new).collect(),
            first_cursor: options.member("firstCursor"),
            reversed: options
                .member("reversed")
                .filter(|reversed| reversed.kind() != Kind::Bool(false))
                .map(|reversed| ["previous", "next"].map(|key| reversed.text_at(key).unwrap_or_default())),
            flags: ["hasPrevious", "hasMore"].map(path),
            keep_origin: options.flag_at("keepOrigin") == Some(true),
            id_field: Key::of(options),
            total: options.member("total").map(Locator::new),
            cursors: ["previous", "next"].map(|key| options.member(key).map(Locator::new)),
            meta: path("meta"),
            entry_meta: path("entryMeta"),
            first_page: options.number_at("firstPage").map(|page| page as u64),
            max_limit: options.number_at("maxLimit").map(|limit| limit as u32),
            end_status: options.values_at("endStatus"),
            each: Template::new(&options.text_at("each").unwrap_or_else(|| "{id}".into())),
            join: options.text_at("join").unwrap_or_else(|| ",".into()),
            max_batch: number("maxBatch", 100.0),
            max_url_length: number("maxUrlLength", 2000.0),
            unwrap: path("unwrap"),
            missing: options.member("missing").map(Test::new),
            missing_status: options.member("missingStatus").map(|statuses| statuses.values()),
            names: Vec::new(),
            names_in_queries: Vec::new(),
            concurrency: number("concurrency", 6.0),
        };
        source.url.add_names(&mut source.names);
        if let Some(headers) = options.member("headers") {
            for name in headers.keys() {
                let template = Template::new(&headers.text_at(&name).unwrap_or_default());
                template.add_names(&mut source.names);
                source.headers.push((name, template));
            }
        }
        if let Some(body) = &source.body {
            for template in body_templates(body) {
                template.add_names(&mut source.names);
                if template.has_other_braces() {
                    template.add_names(&mut source.names_in_queries);
                }
            }
        }
        source
    }

    /// The entries of `also`.
    pub fn side_loads(&self) -> &[SideLoad] {
        &self.also
    }

    fn uses(&self, placeholder: &str) -> bool {
        self.names.iter().any(|name| name == placeholder)
    }

    /// Whether each item takes a request of its own.
    fn is_single(&self) -> bool {
        self.names.iter().any(|name| name == "id" || name.starts_with("id.")) && !self.uses("ids")
    }

    /// How this source is paged. `declared` is the list's `paging`, which is for functions.
    pub fn shape(&self, declared: Paging) -> Result<Shape, Error> {
        let paging = if self.function.is_some() {
            declared
        } else if self.uses("cursor") && self.cursors[Side::After].is_none() {
            return Err(Error::config(&[
                "a source with {cursor} needs `next`, to find the cursor in a reply",
            ]));
        } else if self.uses("cursor")
            || self.uses("lastId")
            || self.uses("lastScore")
            || self.follows_urls(Side::After)
        {
            Paging::Token
        } else if self.uses("offset") {
            Paging::Offset
        } else if self.uses("page") {
            Paging::Numbered
        } else if self.uses("limit") {
            return Err(Error::config(&["{limit} needs {offset}, {page}, {cursor}, {lastId} or `next`"]));
        } else {
            Paging::All
        };
        Ok(Shape {
            paging,
            max_limit: self.max_limit,
            sized: self.function.is_some() || self.uses("limit"),
            by_score: self.goes_by_score(Side::After),
            may_count_from_zero: self.first_page.is_none(),
        })
    }
}

fn body_templates<J: Json>(body: &J) -> Vec<Template> {
    let mut templates = Vec::from_iter(body.text().map(|text| Template::new(&text)));
    body.values().iter().for_each(|member| templates.append(&mut body_templates(member)));
    templates
}

fn lists_status<J: Json>(statuses: &[J], status: u16) -> bool {
    statuses.iter().any(|listed| listed.kind() == Kind::Number(status.into()))
}
