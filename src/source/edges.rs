//! The two edges of a page: whether the list goes on beyond each, and how to ask for that.

use super::path::Path;
use super::template::Value;
use super::token::{Resume, Way};
use super::{Fields, Locator, Reply, Source, advice, headers};
use crate::base::{Entry, Error, Paging, Shape, Side, Token};
use crate::json::{Json, Kind};

const MAX_CURSOR_BYTES: usize = 64 * 1024;

/// For each side: the option that finds its cursor, and the one that finds its flag.
const CURSOR_OPTIONS: [&str; 2] = ["previous", "next"];
const FLAG_OPTIONS: [&str; 2] = ["hasPrevious", "hasMore"];

fn way_to(side: Side) -> Way {
    if side == Side::Before { Way::Backward } else { Way::Forward }
}

/// A cursor or score as the reply spelt it, with its wide integers as numbers again.
fn exact<J: Json>(value: &J, reply: &Reply<J>) -> Value {
    let mut exact = Value::of(value);
    for digits in reply.wide.as_ref().map_or_else(Vec::new, J::keys) {
        if exact.texts.contains(&digits) || value.kind() == Kind::Object {
            exact.json = exact.json.replace(&format!("\"{digits}\""), &digits);
        }
    }
    exact
}

/// A reply, as far as its edges depend on it.
pub(super) struct Arrival<'a, J> {
    pub(super) reply: &'a Reply<J>,
    pub(super) body: &'a J,
    pub(super) fields: &'a Fields,
    /// What the request's token said.
    pub(super) asked: Resume,
    pub(super) whole: bool,
}

impl<J: Json> Source<J> {
    /// Whether the cursor of this side is a URL to follow.
    pub(super) fn follows_urls(&self, side: Side) -> bool {
        let has_position = side == Side::After && (self.uses("offset") || self.uses("page"));
        self.cursors[side].is_some()
            && !has_position
            && !way_to(side).names().iter().any(|name| self.uses(name))
    }

    fn needs_cursor(&self, side: Side) -> bool {
        self.follows_urls(side) || self.uses(way_to(side).names()[0])
    }

    /// Fails unless it can serve a feed that goes both ways, and that perhaps `has_anchor`.
    pub fn check_both_ways(&self, shape: Shape, has_anchor: bool) -> Result<(), Error> {
        let goes_back =
            self.cursors[Side::Before].is_some() || self.uses("firstId") || self.uses("firstScore");
        let lack = if self.function.is_some() {
            (shape.paging != Paging::Token).then_some("`paging: 'cursor'`, and a function that can go back")
        } else if shape.paging.has_positions() {
            Some("a list that is paged by cursor or by ID; with {offset} or {page}, use `window()`")
        } else if self.uses("previousCursor") && self.cursors[Side::Before].is_none() {
            Some("`previous`, to find {previousCursor} in a reply")
        } else if !goes_back || shape.paging != Paging::Token {
            Some("a source that goes both ways: {firstId} beside {lastId}, or `previous` beside `next`")
        } else {
            (has_anchor && !self.can_anchor())
                .then_some("{aroundId} in the source, or {firstId} and {lastId} alone")
        };
        lack.map_or(Ok(()), |lack| Err(Error::config(&["a feed with `around` or `maxRows` needs ", lack])))
    }

    fn can_go_around(&self) -> bool {
        self.function.is_some() || self.uses("aroundId")
    }

    fn can_anchor(&self) -> bool {
        let uses_scores = self.uses("firstScore") || self.uses("lastScore");
        self.can_go_around() || (self.uses("firstId") && self.uses("lastId") && !uses_scores)
    }

    /// The token that goes on from `row` to this side, if its ID alone is enough for that.
    pub fn token_at(&self, row: &Entry, side: Side) -> Option<Token> {
        let [cursor, id, score] = way_to(side).names();
        (self.uses(id) && !self.uses(cursor) && !self.uses(score)).then(|| way_to(side).token_at::<J>(row))
    }

    /// Whether it goes on to this side from a score alone.
    pub(super) fn goes_by_score(&self, side: Side) -> bool {
        let [cursor, id, score] = way_to(side).names();
        self.uses(score) && !self.uses(cursor) && !self.uses(id)
    }

    /// The requests that lead to `row`, to be tried in turn, each with the side that it goes to.
    /// One that goes around the row has none.
    pub fn ways_to(&self, row: &Entry) -> Vec<(Token, Option<Side>)> {
        let ways: &[Way] = match self.can_anchor() {
            true if self.can_go_around() => &[Way::Around],
            true => &[Way::Forward, Way::Backward],
            false => &[],
        };
        ways.iter().map(|way| (way.token_at::<J>(row), way.side())).collect()
    }

    /// Whether the reply says that there is more on this side, if it says, and the token for that.
    /// `row` is the one at that edge.
    pub(super) fn read_edge(
        &self,
        side: Side,
        row: Option<(&Entry, &J)>,
        arrival: &Arrival<J>,
    ) -> Result<(Option<bool>, Option<Token>), Error> {
        let mut resume = Resume { whole: arrival.whole, way: way_to(side), ..Resume::default() };
        if let Some((entry, row)) = row {
            resume.values[1] = Value::scalar::<J>(&entry.id, entry.numeric);
            // Equal requests have equal tokens, so a score that none would carry is left out.
            let is_used = self.function.is_some() || self.uses(way_to(side).names()[2]);
            if let Some(score) =
                arrival.fields.score.as_ref().filter(|_| is_used).and_then(|path| path.value(row))
            {
                resume.values[2] = exact(&score, arrival.reply);
            }
        }
        let more;
        (more, resume.values[0]) = self.read_more(side, row.is_some(), arrival)?;
        if self.follows_urls(side) && !resume.values[0].json.is_empty() {
            resume.base.clone_from(&arrival.reply.url);
        }
        let leads_on = !resume.values[0].json.is_empty() || (row.is_some() && !self.needs_cursor(side));
        Ok((more, leads_on.then(|| resume.token())))
    }

    /// The side whose options say how a reply goes on to `side`. A page of the reversed list has them the other way round.
    fn as_sent(&self, side: Side, way: Way) -> Side {
        if self.reversed.is_some() && way == Way::Backward { side.opposite() } else { side }
    }

    /// A flag speaks only for the way that was asked for: Relay says `false` of the other, and
    /// Stripe has one flag for both.
    fn flag_for(&self, side: Side, way: Way) -> Option<(&Path, &str)> {
        let own = |side: Side| Some((self.flags[side].as_ref()?, FLAG_OPTIONS[side]));
        match way.side() {
            Some(asked) if asked != side => None,
            Some(Side::Before) if self.cursors[side].is_none() => own(side).or(own(Side::After)),
            _ => own(self.as_sent(side, way)),
        }
    }

    fn read_flag(
        &self,
        side: Side,
        Arrival { reply, body, asked, .. }: &Arrival<J>,
    ) -> Result<Option<bool>, Error> {
        let Some((path, option)) = self.flag_for(side, asked.way) else { return Ok(None) };
        match path.value(*body).map(|flag| flag.plain()).as_deref() {
            Some("true" | "1") => Ok(Some(true)),
            Some("false" | "0") => Ok(Some(false)),
            None if self.omits_empty => Ok(Some(false)),
            _ => Err(reply.unreadable(&["`", option, "` finds no true or false at \"", &path.0, "\""])),
        }
    }

    /// What stands in the cursor's place, unless the reply has no such place.
    fn find_cursor(&self, side: Side, Arrival { reply, body, asked, .. }: &Arrival<J>) -> Option<Option<J>> {
        let had_cursor = asked.way == way_to(side) && !asked.values[0].json.is_empty();
        let sent = self.as_sent(side, asked.way);
        match &self.cursors[sent] {
            // A header that other origins may not read is silence, not the end.
            Some(Locator::Header(name)) if reply.header(name).is_none() && !self.needs_cursor(side) => None,
            Some(locator @ Locator::Header(name)) if locator.is_link() => {
                Some(reply.header(name).and_then(|links| headers::link(links, sent)).map(J::from_text))
            }
            Some(Locator::Header(name)) => Some(reply.header(name).map(J::from_text)),
            Some(Locator::Body(path)) => Some(path.value(*body)),
            None => (self.function.is_some() && (had_cursor || body.get(CURSOR_OPTIONS[side]).is_some()))
                .then(|| body.member(CURSOR_OPTIONS[side])),
        }
    }

    /// A reply may leave out its last cursor. But one that has it elsewhere must not end the list.
    fn misplaced_cursor(&self, side: Side, Arrival { body, asked, .. }: &Arrival<J>) -> Option<String> {
        let Some(Locator::Body(path)) = &self.cursors[side] else { return None };
        // A path that has led to this page is right.
        let is_unclear = side == Side::After && asked.values[0].json.is_empty() && !self.path.0.is_empty();
        let advice = (is_unclear && path.find(*body).is_none())
            .then(|| advice::for_cursor("next", *body, &["next", "endcursor"]));
        advice.filter(|advice| !advice.is_empty())
    }

    /// Whether the reply says that there is more on this side, if it says, and its cursor or URL.
    fn read_more(
        &self,
        side: Side,
        has_rows: bool,
        arrival: &Arrival<J>,
    ) -> Result<(Option<bool>, Value), Error> {
        let flag = self.read_flag(side, arrival)?;
        let Some(cursor) = self.find_cursor(side, arrival) else { return Ok((flag, Value::default())) };
        let cursor = cursor.map(|cursor| exact(&cursor, arrival.reply)).unwrap_or_default();
        let has_cursor = !matches!(cursor.json.as_str(), "" | "\"\"" | "false" | "{}" | "[]");
        // Solr and Crossref, whose lists begin with a cursor, end them with no rows and the same cursor again.
        let asked = Some(arrival.asked.values[0].json.clone()).filter(|asked| !asked.is_empty());
        let is_stuck = self
            .first_cursor
            .as_ref()
            .is_some_and(|first| asked.unwrap_or_else(|| first.json()) == cursor.json);
        let (more, option) = (flag.unwrap_or(has_cursor && (has_rows || !is_stuck)), CURSOR_OPTIONS[side]);
        let is_url =
            self.cursors[side].as_ref().is_some_and(Locator::is_link) || cursor.json.contains(['/', '?']);
        if cursor.json.len() > MAX_CURSOR_BYTES + 2 {
            Err(Error::limit(&["a cursor is longer than 64 KiB"]))
        } else if more && self.needs_cursor(side) && !has_cursor {
            let parts = [
                "`",
                FLAG_OPTIONS[side],
                "` says that there is more, but `",
                option,
                "` finds nothing",
                &advice::for_cursor(option, arrival.body, &[&option[..4], ["start", "end"][side], "cursor"]),
            ];
            Err(arrival.reply.unreadable(&parts))
        } else if let Some(advice) = self.misplaced_cursor(side, arrival).filter(|_| flag.is_none()) {
            Err(arrival.reply.unreadable(&[
                "`",
                option,
                "` finds nothing, though the list seems to go on",
                &advice,
            ]))
        } else if more && self.follows_urls(side) && !is_url {
            let placeholder = way_to(side).names()[0];
            Err(Error::config(&[
                "`",
                option,
                "` is ",
                &cursor.json,
                ", no URL, and the source has no {",
                placeholder,
                "}",
            ]))
        } else {
            Ok((Some(more), if more || has_cursor { cursor } else { Value::default() }))
        }
    }
}
