//! Reading a codec as it is displayed, such as `list(struct(name: string(16), count: uinteger(8)), 4)`.

use std::str::FromStr;

use anyhow::{Context, Result};
use cityrp_net::Descriptor;
use cityrp_net::wire::{Member, limits};

/// What is still to be read.
struct Text<'t>(&'t str);

/// The codec has been checked.
pub(super) fn parse(text: &str) -> Result<Descriptor> {
    let mut rest = Text(text);
    let codec = rest.codec(1).filter(|_| rest.0.trim().is_empty());
    let codec = codec.with_context(|| format!("the codec cannot be read, at byte {}", text.len() - rest.0.len()))?;
    codec.check().context("the codec is not valid")?;
    Ok(codec)
}

impl<'t> Text<'t> {
    fn codec(&mut self, depth: usize) -> Option<Descriptor> {
        let kind = self.word();
        if depth > limits::CODEC_DEPTH || self.skip('(').is_none() {
            return Descriptor::named(kind);
        }
        let inner = |text: &mut Self| text.codec(depth + 1);
        let field = |text: &mut Self| Some((text.escaped_until(':')?, inner(text)?));
        let codec = match kind {
            "integer" => Descriptor::Integer(self.number()?),
            "uinteger" => Descriptor::UInteger(self.number()?),
            "data" => Descriptor::Data(self.number()?),
            "custom" => Descriptor::Custom(self.number()?),
            "string" => {
                let (max, truncate) = (self.number()?, self.skip(',').is_some());
                (!truncate || self.word() == "truncate").then_some(Descriptor::BoundedString { max, truncate })?
            }
            "quantized" => {
                Descriptor::Quantized { min: self.number()?, max: self.next()?.number()?, bits: self.next()?.number()? }
            }
            "optional" => Descriptor::optional(inner(self)?),
            "array" => Descriptor::array(inner(self)?, self.next()?.number()?),
            "list" => Descriptor::list(inner(self)?, self.next()?.number()?),
            "map" => Descriptor::map(inner(self)?, inner(self.next()?)?, self.next()?.number()?),
            "enum" => Descriptor::enumeration(self.items(Self::member)?),
            "struct" => Descriptor::structure(self.items(field)?),
            "variant" => Descriptor::variant(self.items(field)?),
            _ => return None,
        };
        self.skip(')').map(|()| codec)
    }

    fn member(&mut self) -> Option<Member> {
        if self.skip('"').is_some() {
            return self.escaped_until('"').map(|name| Member::Text(name.into()));
        }
        let word = self.word();
        let whole = word.parse().map(Member::Bool).ok().or_else(|| word.parse().map(Member::Int).ok());
        whole.or_else(|| word.parse().map(Member::Float).ok())
    }

    fn items<T>(&mut self, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while !self.0.starts_with(')') {
            if !items.is_empty() {
                self.next()?;
            }
            items.push(item(self)?);
        }
        Some(items)
    }

    /// Undoes `escape_debug`.
    fn escaped_until(&mut self, end: char) -> Option<String> {
        let (mut chars, mut text) = (self.0.chars(), String::new());
        loop {
            text.push(match chars.next()? {
                '\\' => match chars.next()? {
                    '0' => '\0',
                    'n' => '\n',
                    'r' => '\r',
                    't' => '\t',
                    'u' => {
                        let (digits, rest) = chars.as_str().strip_prefix('{')?.split_once('}')?;
                        chars = rest.chars();
                        char::from_u32(u32::from_str_radix(digits, 16).ok()?)?
                    }
                    itself => itself,
                },
                plain if plain != end => plain,
                _ => break,
            });
        }
        self.0 = chars.as_str().trim_start();
        Some(text)
    }

    fn number<T: FromStr>(&mut self) -> Option<T> {
        self.word().parse().ok()
    }

    fn word(&mut self) -> &'t str {
        let (word, rest) = self.0.split_at(self.0.find(['(', ',', ')']).unwrap_or(self.0.len()));
        self.0 = rest;
        word.trim()
    }

    /// Goes on to the next argument.
    fn next(&mut self) -> Option<&mut Self> {
        self.skip(',')?;
        self.0 = self.0.trim_start();
        Some(self)
    }

    fn skip(&mut self, mark: char) -> Option<()> {
        self.0.strip_prefix(mark).map(|rest| self.0 = rest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn codecs_read_back_as_they_are_displayed() {
        use Descriptor as Codec;
        let members =
            [Member::Bool(true), Member::Int(-3), Member::Float(0.5), Member::Text(" \", \\)\u{1b}é\n".into())];
        let fields = [
            ("it's (odd), \u{7}", Codec::enumeration(members)),
            ("cut", Codec::BoundedString { max: 4, truncate: true }),
            ("heat", Codec::array(Codec::Quantized { min: -0.1, max: 1e9, bits: 7 }, 3)),
            ("bag", Codec::map(Codec::string(9), Codec::list(Codec::optional(Codec::Integer(3)), 2), 5)),
            ("state", Codec::variant([("off", Codec::Nil), ("on", Codec::Custom(9)), ("id", Codec::Data(2))])),
        ];
        let codec = Codec::structure(fields);
        let text = codec.to_string();
        assert_eq!(parse(&text).unwrap(), codec);
        text.char_indices().for_each(|(at, _)| assert!(parse(&text[..at]).is_err(), "{}", &text[..at]));
    }

    #[test]
    fn what_is_not_a_codec_is_refused() {
        for text in ["uinteger(99)", "bool(1)", "bool)", "list(bool)", "string(3, cut)", &"optional(".repeat(100_000)] {
            assert!(parse(text).is_err());
        }
    }
}
