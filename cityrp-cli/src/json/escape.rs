//! Keeping a peer's text from driving a terminal or reordering what it shows.

use std::borrow::Cow;
use std::fmt::{self, Display, Write as _};
use std::io;

use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

/// Escapes, as JSON would, whatever could drive a terminal or reorder its text.
pub fn escape_controls(text: &str) -> Cow<'_, str> {
    let is_unsafe = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let mut escaped = String::new();
    for c in text.chars() {
        if is_unsafe(c) { write!(escaped, "\\u{:04x}", u32::from(c)) } else { escaped.write_char(c) }.ok();
    }
    escaped.into()
}

/// Displays with [`escape_controls`], piece by piece.
pub struct Escaped<T>(pub T);

impl<T: Display> Display for Escaped<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(EscapingText(f), "{}", self.0)
    }
}

struct EscapingText<W>(W);

impl<W: fmt::Write> fmt::Write for EscapingText<W> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.write_str(&escape_controls(text))
    }
}

/// Writes compact JSON, with [`escape_controls`].
pub fn write(out: &mut dyn io::Write, json: &impl Serialize) -> io::Result<()> {
    Ok(json.serialize(&mut Serializer::with_formatter(out, EscapingJson))?)
}

struct EscapingJson;

impl Formatter for EscapingJson {
    fn write_string_fragment<W: ?Sized + io::Write>(&mut self, out: &mut W, fragment: &str) -> io::Result<()> {
        out.write_all(escape_controls(fragment).as_bytes())
    }
}
