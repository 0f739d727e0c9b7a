//! Totals and next pages in response headers.

use crate::base::fields::{digits, span, split};

/// The total in a plain count, or in a `Content-Range` such as `0-24/357`.
pub fn total(value: &str) -> Option<u64> {
    digits(split(value, b'/').1.unwrap_or(value).trim_ascii())
}

/// The target of the `next` relation in a `Link` header (RFC 8288).
pub fn next_link(mut value: &str) -> Option<&str> {
    loop {
        let (target, rest) = split(split(value, b'<').1?, b'>');
        value = rest?;
        while let Some(rest) = value.trim_ascii_start().strip_prefix(';') {
            let (name, argument);
            (name, value) = span(rest, |byte| !b"=;,".contains(byte));
            (argument, value) = parameter_value(value);
            let is_next = |relation: &[u8]| relation.eq_ignore_ascii_case(b"next");
            if name.trim_ascii().eq_ignore_ascii_case("rel")
                && argument.as_bytes().split(u8::is_ascii_whitespace).any(is_next)
            {
                return Some(target.trim_ascii());
            }
        }
    }
}

/// Takes `=value` or `="value"`, and gives the value and the rest.
fn parameter_value(text: &str) -> (&str, &str) {
    let Some(text) = text.strip_prefix('=') else { return ("", text) };
    match text.trim_ascii_start().strip_prefix('"') {
        Some(quoted) => {
            let (value, rest) = split(quoted, b'"');
            (value, rest.unwrap_or(""))
        }
        None => span(text, |byte| !b";,".contains(byte)),
    }
}
