//! The text form of all that is stored or sent between tabs, item bodies aside: lines of fields,
//! each field ended by a tab. A backslash escapes tabs, newlines and itself.

/// Builds lines of fields.
#[derive(Default)]
pub struct FieldWriter(pub String);

impl FieldWriter {
    /// Adds a text field.
    pub fn text(&mut self, text: &str) -> &mut Self {
        for char in text.chars() {
            match char {
                '\t' => self.0.push_str("\\t"),
                '\n' => self.0.push_str("\\n"),
                '\\' => self.0.push_str("\\\\"),
                _ => self.0.push(char),
            }
        }
        self.0.push('\t');
        self
    }

    /// Adds a number field.
    pub fn number(&mut self, number: u64) -> &mut Self {
        self.text(&number.to_string())
    }

    /// Adds a number field that is empty for `None`.
    pub fn maybe(&mut self, number: Option<u64>) -> &mut Self {
        match number {
            Some(number) => self.number(number),
            None => self.text(""),
        }
    }

    /// Adds a text field that is empty for `None`.
    pub fn optional(&mut self, text: Option<&str>) -> &mut Self {
        self.text(text.unwrap_or(""))
    }

    /// Ends the line.
    pub fn end(&mut self) {
        self.0.push('\n');
    }
}

/// Reads lines of fields. Each method gives `None` where the text is damaged.
pub struct FieldReader<'a>(pub &'a str);

impl FieldReader<'_> {
    /// The next field.
    pub fn text(&mut self) -> Option<String> {
        let (plain, rest) = span(self.0, |byte| !matches!(byte, b'\t' | b'\n' | b'\\'));
        let (mut text, mut chars) = (String::from(plain), rest.chars());
        loop {
            text.push(match chars.next()? {
                '\t' => break,
                '\n' => return None,
                '\\' => match chars.next()? {
                    't' => '\t',
                    'n' => '\n',
                    other => other,
                },
                other => other,
            });
        }
        self.0 = chars.as_str();
        Some(text)
    }

    /// The next field, as a number.
    pub fn number(&mut self) -> Option<u64> {
        self.maybe()?
    }

    /// The next field, as a number unless it is empty.
    pub fn maybe(&mut self) -> Option<Option<u64>> {
        let (number, len) = leading_digits(self.0)?;
        self.0 = after(self.0, len).strip_prefix('\t')?;
        Some((len > 0).then_some(number))
    }

    /// The next field, unless it is empty.
    pub fn optional(&mut self) -> Option<Option<std::rc::Rc<str>>> {
        self.text().map(|text| (!text.is_empty()).then(|| text.into()))
    }

    /// The next field, as a flag.
    pub fn flag(&mut self) -> Option<bool> {
        self.number().map(|number| number == 1)
    }

    /// Whether the line has another field.
    pub fn has_field(&self) -> bool {
        !self.0.is_empty() && !self.0.starts_with('\n')
    }

    /// Moves to the start of a line, and says whether there is one.
    pub fn next_line(&mut self) -> bool {
        self.0 = self.0.strip_prefix('\n').unwrap_or(self.0);
        !self.0.is_empty()
    }
}

/// The value of text that is all digits.
pub fn digits(text: &str) -> Option<u64> {
    leading_digits(text).filter(|&(_, len)| len > 0 && len == text.len()).map(|(number, _)| number)
}

/// The value of the digits that `text` starts with, unless it overflows, and how many they are.
fn leading_digits(text: &str) -> Option<(u64, usize)> {
    let (mut sum, mut len) = (0u64, 0);
    while let Some(&byte @ b'0'..=b'9') = text.as_bytes().get(len) {
        // `checked_mul` is slow in wasm, which has no wide multiplication.
        if sum > u64::MAX / 10 {
            return None;
        }
        (sum, len) = ((sum * 10).checked_add(u64::from(byte - b'0'))?, len + 1);
    }
    Some((sum, len))
}

/// The text on either side of the first `separator`, which is ASCII.
pub fn split(text: &str, separator: u8) -> (&str, Option<&str>) {
    match text.bytes().position(|byte| byte == separator) {
        Some(at) => (before(text, at), Some(after(text, at + 1))),
        None => (text, None),
    }
}

/// The text before byte `at`. It is empty if no character starts there.
pub fn before(text: &str, at: usize) -> &str {
    text.get(..at).unwrap_or("")
}

/// The text from byte `at` on.
pub fn after(text: &str, at: usize) -> &str {
    text.get(at..).unwrap_or("")
}

/// The longest start of `text` whose bytes all pass `test`, and the rest.
pub fn span(text: &str, test: fn(&u8) -> bool) -> (&str, &str) {
    let at = text.bytes().take_while(test).count();
    (before(text, at), after(text, at))
}
