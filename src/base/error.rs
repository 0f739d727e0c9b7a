//! The one error type. It becomes a `PagefillError`.

use std::any::Any;
use std::rc::Rc;

/// The kind of an [`Error`].
#[derive(Clone, Copy, PartialEq, Debug, serde::Serialize, serde::Deserialize, tsify::Tsify)]
#[serde(rename_all = "kebab-case")]
pub enum Code {
    /// An option or argument cannot work.
    Config,
    /// A request did not get through, or a source threw.
    Network,
    /// A request took too long.
    Timeout,
    /// The backend answered with an error status.
    Http,
    /// A reply cannot be read as described.
    BadResponse,
    /// IndexedDB failed.
    Storage,
    /// Something is past a documented limit.
    Limit,
    /// The cache was cleared or closed.
    Closed,
}

/// What went wrong.
#[derive(Clone, serde::Serialize, tsify::Tsify)]
pub struct Fault {
    /// The kind.
    pub code: Code,
    /// Names the cause, for a developer.
    pub message: String,
    /// The HTTP status, or 0.
    pub status: u16,
    /// The URL asked for, or nothing.
    pub url: String,
    /// What was thrown.
    #[serde(skip)]
    pub cause: Option<Rc<dyn Any>>,
    /// The text of the reply that failed.
    #[serde(skip)]
    pub body: Option<Rc<dyn Any>>,
}

/// A shared [`Fault`]. Two errors are equal if they are the same failure.
#[derive(Clone)]
pub struct Error(Rc<Fault>);

impl Error {
    /// An error whose message is `parts`, joined.
    pub fn new(code: Code, parts: &[&str]) -> Self {
        Self(Rc::new(Fault {
            code,
            message: parts.concat(),
            status: 0,
            url: String::new(),
            cause: None,
            body: None,
        }))
    }

    /// A [`Code::Config`] error.
    pub fn config(parts: &[&str]) -> Self {
        Self::new(Code::Config, parts)
    }

    /// A [`Code::BadResponse`] error.
    pub fn bad(parts: &[&str]) -> Self {
        Self::new(Code::BadResponse, parts)
    }

    /// A [`Code::Limit`] error.
    pub fn limit(parts: &[&str]) -> Self {
        Self::new(Code::Limit, parts)
    }

    /// Adds the request that this is about.
    pub fn at(mut self, url: &str, status: u16) -> Self {
        let fault = Rc::make_mut(&mut self.0);
        fault.url = url.into();
        fault.status = status;
        self
    }

    /// Adds what was thrown.
    pub fn caused_by(mut self, cause: Rc<dyn Any>) -> Self {
        Rc::make_mut(&mut self.0).cause = Some(cause);
        self
    }

    /// Adds the text of the reply, if there was one.
    pub fn with_body(mut self, body: Option<impl Any>) -> Self {
        Rc::make_mut(&mut self.0).body = body.map(|body| Rc::new(body) as Rc<dyn Any>);
        self
    }

    /// Whether the same request may work a little later.
    pub fn is_transient(&self) -> bool {
        match self.code {
            Code::Network | Code::Timeout => true,
            Code::Http => matches!(self.status, 408 | 429 | 500..),
            _ => false,
        }
    }
}

impl std::ops::Deref for Error {
    type Target = Fault;

    fn deref(&self) -> &Fault {
        &self.0
    }
}

impl PartialEq for Error {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?}: {}", self.code, self.message)
    }
}
