//! What tells the orders of one list apart.

use std::rc::Rc;

use crate::engine::handles::ListId;
use crate::json::Json;

/// A list with its params.
pub(crate) type Listing<'a, J> = (ListId, &'a Query<J>);

/// A list's params, as the TypeScript layer prepares them.
#[derive(Clone)]
pub(crate) struct Query<J> {
    /// The params as JSON with sorted keys, less a bucketed list's `from` and `to`.
    pub(super) key: Rc<str>,
    /// Has `params`; `idsUrl` and `pagesUrl` where those are functions; `from` and `to` as times.
    pub(super) value: J,
    /// What the list's `rule` has given for them.
    pub(super) rule: Option<J>,
    /// Numbers an order that one view has to itself. That is not stored, and no invalidation reaches it.
    pub(super) private: Option<u32>,
}

impl<J: Json> Query<J> {
    pub(crate) fn new(value: J) -> Self {
        Self {
            key: value.text_at("key").unwrap_or_default().into(),
            rule: value.member("rule"),
            value,
            private: None,
        }
    }

    pub(crate) fn private(value: J, number: u32) -> Self {
        Self { private: Some(number), ..Self::new(value) }
    }

    /// The same params in an order of their own, which no rule follows.
    pub(crate) fn apart(&self, number: u32) -> Self {
        Self { rule: None, ..Self::private(self.value.clone(), number) }
    }

    pub(crate) fn has_since(&self) -> bool {
        self.value.member("since").is_some()
    }

    /// The name of the list of what has changed after `mark`, and its query.
    pub(crate) fn since(&self, mark: &J, number: u32) -> Option<(String, Self)> {
        let with = |object: J, key: &str, value: &J| {
            object.encode()?.merged(&J::parse(&["{\"", key, "\":", &value.json(), "}"].concat())?)
        };
        let since = self.value.member("since")?;
        let query = with(since.clone(), "params", &with(self.params(), "since", mark)?)?;
        Some((since.text_at("list")?, Self::private(query, number)))
    }

    pub(crate) fn key(&self) -> &str {
        &self.key
    }

    pub(super) fn params(&self) -> J {
        self.value.get("params").unwrap_or_else(|| self.value.clone())
    }

    /// A bucketed list's `from` and `to`, as text.
    pub(crate) fn range(&self) -> [String; 2] {
        ["from", "to"].map(|edge| self.value.get(edge).map_or_else(String::new, |edge| edge.json()))
    }
}
