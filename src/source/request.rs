//! Turning a source and its values into a request.

use super::Source;
use super::path::Path;
use super::template::{Lookup, Place, Value, fill_body};
use crate::base::Error;
use crate::json::Json;

/// An HTTP request, short of the cache's own headers.
#[derive(Clone, Default)]
pub struct Http {
    /// The URL that the source describes, perhaps relative.
    pub url: String,
    /// A `next` URL to ask instead, and the URL that it is relative to. On another origin than
    /// `url`, it gets no headers and no credentials.
    pub next: Option<(String, String)>,
    /// Whether to ask for `next` on the origin of `url`, whichever one it names.
    pub keep_origin: bool,
    /// The method.
    pub method: String,
    /// JSON text.
    pub body: Option<String>,
    /// The source's headers.
    pub headers: Vec<(String, String)>,
}

/// One thing to ask of the backend.
#[derive(Clone)]
pub enum Request<J> {
    /// Through `fetch`.
    Http(Http),
    /// Through a function of the app's.
    Call {
        /// The function.
        function: J,
        /// JSON text: an array of IDs, or an object of paging arguments.
        argument: String,
        /// The list's params.
        params: Option<J>,
    },
}

impl<J> Request<J> {
    /// The URL, for messages. A call has none.
    pub fn url(&self) -> &str {
        match self {
            Self::Http(http) => http.next.as_ref().map_or(&http.url, |(next, _)| next),
            Self::Call { .. } => "",
        }
    }
}

impl<J: Json> Source<J> {
    pub(super) fn http(&self, lookup: Lookup) -> Result<Http, Error> {
        let mut http = Http {
            url: self.url.fill_url(lookup)?,
            method: self.method.clone(),
            keep_origin: self.keep_origin,
            ..Http::default()
        };
        if let Some(body) = &self.body {
            http.body = fill_body(body, lookup)?;
        }
        for (name, template) in &self.headers {
            let Some(value) = template.fill(Place::Text, lookup)? else { continue };
            if value.chars().any(|char| !matches!(char, '\t' | ' '..='~' | '\u{a0}'..='\u{ff}')) {
                return Err(Error::config(&["the header ", name, " cannot carry ", &J::quote(&value)]));
            }
            http.headers.push((name.clone(), value));
        }
        Ok(http)
    }
}

/// The value of a placeholder that paging does not provide.
pub(super) fn param<J: Json>(params: Option<&J>, name: &str) -> Result<Value, Error> {
    match params.and_then(|params| Path::new(name).find(params)) {
        Some(value) => Ok(Value::of(&value)),
        None => {
            let hint =
                format!("; to send it as text, as in a GraphQL query, write {{{{{name}}}}} or {{ {name} }}");
            Err(Error::config(&[
                "the source has the placeholder {",
                name,
                "}, but there is no such param",
                &hint,
            ]))
        }
    }
}
