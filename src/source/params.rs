//! A placeholder with no param is an optional param that was left out, unless it is plainly a mistake.

use super::Source;
use super::path::Path;
use super::request::param;
use crate::base::Error;
use crate::base::fields::split;
use crate::json::Json;

/// The placeholders that paging fills in.
pub(super) const PAGING: [&str; 11] = [
    "cursor",
    "lastId",
    "lastScore",
    "offset",
    "page",
    "limit",
    "aroundId",
    "firstId",
    "firstScore",
    "previousCursor",
    "previousLimit",
];
const BUCKETS: [&str; 3] = ["bucket", "bucketStart", "bucketEnd"];

/// Whether two names differ only in case and underscores, and by one letter or by two that are swapped.
fn are_alike(a: &str, b: &str) -> bool {
    let [a, b] = [a, b].map(|name| name.replace(['_', '-'], "").to_ascii_lowercase().into_bytes());
    let same = a.iter().zip(&b).take_while(|(a, b)| a == b).count();
    let rest = |name: &[u8], skipped: usize| name.get(same + skipped..).map(<[u8]>::to_vec);
    let is_swap =
        a.get(same) == b.get(same + 1) && a.get(same + 1) == b.get(same) && rest(&a, 2) == rest(&b, 2);
    let is_slip =
        [(0, 1), (1, 0), (1, 1)].iter().any(|&(x, y)| rest(&a, x).is_some() && rest(&a, x) == rest(&b, y));
    a == b || (same > 0 && (is_swap || is_slip))
}

impl<J: Json> Source<J> {
    /// Fails if a placeholder that nothing fills in looks like the name of something that nothing uses.
    pub fn check_params(&self, params: &J, has_buckets: bool) -> Result<(), Error> {
        let is_filled = |name: &str| {
            PAGING.contains(&name)
                || (name == "direction" && self.reversed.is_some())
                || (has_buckets && BUCKETS.contains(&name))
        };
        let is_taken = |name: &&String| is_filled(name) && params.member(name).is_some();
        if let Some(name) = self.names.iter().find(is_taken) {
            return Err(Error::config(&[
                "pagefill fills in {",
                name,
                "} itself, so give the param `",
                name,
                "` another name",
            ]));
        }
        let is_used = |key: &String| self.names.iter().any(|name| name == key || split(name, b'.').0 == key);
        for name in
            self.names.iter().filter(|name| !is_filled(name) && Path::new(name).find(params).is_none())
        {
            if BUCKETS.contains(&name.as_str()) || self.names_in_queries.contains(name) {
                param::<J>(None, name)?;
            }
            let root = split(name, b'.').0;
            let is_part =
                |key: &str| key.len().min(root.len()) > 2 && (key.starts_with(root) || root.starts_with(key));
            let given = params.keys().into_iter().filter(|key| are_alike(key, root) || is_part(key));
            let reserved = PAGING.into_iter().filter(|key| are_alike(key, root)).map(String::from);
            if let Some(meant) = given.chain(reserved).find(|key| !is_used(key)) {
                return Err(Error::config(&[
                    "the source has the placeholder {",
                    name,
                    "}, but there is no such param: is it {",
                    &meant,
                    "}? If not, give it as `undefined`",
                ]));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::are_alike;

    #[test]
    fn a_slip_of_the_finger_is_told_from_another_word() {
        for (a, b) in [
            ("ofset", "offset"),
            ("limti", "limit"),
            ("lastID", "lastId"),
            ("last_id", "lastId"),
            ("tags", "tag"),
        ] {
            assert!(are_alike(a, b), "{a}");
        }
        for (a, b) in [("age", "page"), ("q", "a"), ("sort", "status"), ("from", "first")] {
            assert!(!are_alike(a, b), "{a}");
        }
    }
}
