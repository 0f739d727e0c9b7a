//! The content of a [`Token`]: which way a request goes, and from where.

use super::template::Value;
use crate::base::fields::{FieldReader, FieldWriter};
use crate::base::{Entry, Side, Token};
use crate::json::Json;

/// Which way a request goes from its cursor or row.
#[derive(Clone, Copy, PartialEq, Default)]
pub(super) enum Way {
    /// To the rows after it, or from the head.
    #[default]
    Forward,
    /// To the rows before it.
    Backward,
    /// To the rows on both sides, and itself.
    Around,
}

impl Way {
    /// The one side that it goes to, if there is one.
    pub(super) fn side(self) -> Option<Side> {
        match self {
            Self::Forward => Some(Side::After),
            Self::Backward => Some(Side::Before),
            Self::Around => None,
        }
    }

    /// The names of the placeholders for its cursor, its ID and its score.
    pub(super) fn names(self) -> [&'static str; 3] {
        match self {
            Self::Forward => ["cursor", "lastId", "lastScore"],
            Self::Backward => ["previousCursor", "firstId", "firstScore"],
            Self::Around => ["", "aroundId", ""],
        }
    }

    /// The token that goes this way from a row of which only the ID is known.
    pub(super) fn token_at<J: Json>(self, row: &Entry) -> Token {
        let values = [Value::default(), Value::scalar::<J>(&row.id, row.numeric), Value::default()];
        Resume { way: self, values, ..Resume::default() }.token()
    }
}

#[derive(Default)]
pub(super) struct Resume {
    /// Whether whole pages gave it. Their cursors and URLs are not those of ID pages.
    pub(super) whole: bool,
    /// The URL that a relative URL in the cursor's place is relative to.
    pub(super) base: String,
    pub(super) way: Way,
    /// The cursor, the ID and the score.
    pub(super) values: [Value; 3],
}

impl Resume {
    pub(super) fn token(&self) -> Token {
        let mut out = FieldWriter::default();
        out.number(self.whole.into()).text(&self.base).number(self.way as u64).end();
        for value in &self.values {
            out.text(&value.json);
            for text in &value.texts {
                out.text(text);
            }
            out.end();
        }
        out.0.into()
    }

    /// The token's `whole`, with no need to read the rest: it is the first field, one digit.
    pub(super) fn is_whole(token: &str) -> bool {
        token.starts_with('1')
    }

    pub(super) fn read(token: &str) -> Option<Self> {
        let from = &mut FieldReader(token);
        let mut resume = Self { whole: from.number()? == 1, base: from.text()?, ..Self::default() };
        resume.way = *[Way::Forward, Way::Backward, Way::Around].get(from.number()? as usize)?;
        for value in &mut resume.values {
            from.next_line();
            value.json = from.text()?;
            while from.has_field() {
                value.texts.push(from.text()?);
            }
        }
        Some(resume)
    }
}
