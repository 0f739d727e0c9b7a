//! Totals and next pages in response headers.

use crate::base::Side;
use crate::base::fields::digits;

/// The total in a plain count, or in a `Content-Range` such as `0-24/357`.
pub fn total(value: &str) -> Option<u64> {
    digits(value.split_once('/').map_or(value, |(_, total)| total).trim_ascii())
}

/// The target of the `next` or the `prev` relation in a `Link` header (RFC 8288).
pub fn link(mut value: &str, side: Side) -> Option<&str> {
    let names: &[&str] = if side == Side::After { &["next"] } else { &["prev", "previous"] };
    let is_wanted = |name: &str| names.iter().any(|wanted| name.eq_ignore_ascii_case(wanted));
    loop {
        let target;
        (target, value) = value.split_once('<')?.1.split_once('>')?;
        // Only a link's first `rel` counts.
        let mut relations = None;
        while let Some(rest) = value.trim_ascii_start().strip_prefix(';') {
            let (name, rest) = rest.split_at(rest.find(['=', ';', ',']).unwrap_or(rest.len()));
            let argument;
            (argument, value) = parameter_value(rest);
            if name.trim_ascii().eq_ignore_ascii_case("rel") {
                relations.get_or_insert(argument);
            }
        }
        if relations.unwrap_or("").split_ascii_whitespace().any(is_wanted) {
            return Some(target.trim_ascii());
        }
    }
}

/// Takes `=value` or `="value"`, and gives the value and the rest.
fn parameter_value(text: &str) -> (&str, &str) {
    let Some(text) = text.strip_prefix('=') else { return ("", text) };
    let Some(quoted) = text.trim_ascii_start().strip_prefix('"') else {
        return text.split_at(text.find([';', ',']).unwrap_or(text.len()));
    };
    let mut is_escaped = false;
    let is_end = |byte: u8| {
        let was_escaped = is_escaped;
        is_escaped = byte == b'\\' && !was_escaped;
        byte == b'"' && !was_escaped
    };
    quoted.bytes().position(is_end).map_or((quoted, ""), |end| (&quoted[..end], &quoted[end + 1..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_are_read_as_the_standard_has_them() {
        for (header, next) in [
            (r#"</a>; title="x\"; rel=next"; rel=prev, </b>; rel=next"#, Some("/b")),
            (r#"</a>; title="x\\"; rel=next"#, Some("/a")),
            ("</a>; rel=prev; rel=next", None),
            ("</a>; rel=next; rel=prev", Some("/a")),
            ("<page2>; rel=\"next\"", Some("page2")),
        ] {
            assert_eq!(link(header, Side::After), next, "{header}");
        }
    }

    #[test]
    fn a_range_with_no_length_has_no_total() {
        assert_eq!(["items 0-9/*", "0-9", "*/0", "items 0-9/57"].map(total), [None, None, Some(0), Some(57)]);
    }
}
